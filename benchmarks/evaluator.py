"""Compiled expressions

The peer is `lambdify(cse=True)` at its best: the fastest of several block sizes, with temporaries
kept or freed after their last use, and with the allocator primed so that it takes no page faults.
"""

import inspect
import re
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import sympy as sp

from bcs_symbolic import Normal, Phi, Wishart, cumulant, derived, evaluator
from benchmarks.timing import Row, best_time

_SIZE = 200_000


def _formulas() -> dict[str, sp.Expr]:
    m, n1, n2, d2, x = sp.symbols("m n1 n2 d2 x", positive=True)
    z, W = Normal("z", dim=m), Wishart("W", df=n1 + n2, dim=m)
    form = z.T * W**-1 * z * d2 + sp.Trace(W**-2) * sp.Identity(1)
    return {
        "The expected error through order 2": derived("epmc-2")["EPMC"],
        "The variance of V": derived("moments")["var_v"],
        "A third cumulant of inverse-Wishart forms": cumulant(form, form, form),
        "A fifth derivative of Φ(u/√v)": Phi((x - d2) / sp.sqrt(d2 * x + m / n1 + x**2)).diff(x, 5),
    }


def _freeing(function: Callable) -> Callable:
    """The same code, with each temporary deleted after its last use."""
    head, *lines = inspect.getsource(function).splitlines()
    last = {name: i for i, line in enumerate(lines) for name in re.findall(r"\bx\d+\b", line)}
    for name, i in last.items():
        lines[i] += f"; del {name}" * (i < len(lines) - 1)
    scope = dict(function.__globals__)
    exec("\n".join([head, *lines]), scope)
    return scope[function.__name__]


def _in_blocks(function: Callable, columns: list[np.ndarray], block: int) -> np.ndarray:
    np.empty(2**21)
    starts = range(0, len(columns[0]), block)
    return np.concatenate([function(*(x[i : i + block] for x in columns)) for i in starts], axis=-1)


def at_its_best(plain: Callable, columns: list[np.ndarray]) -> Callable:
    """A call of a lambdified function in its fastest arrangement, judged on the first designs."""
    ways = [
        (f, block)
        for f in (plain, _freeing(plain))
        for block in (2_000, 4_000, 8_000, 16_000, 32_000)
    ]
    first = [x[:96_000] for x in columns]
    function, block = min(
        ways, key=lambda way: best_time(partial(_in_blocks, way[0], first, way[1]), 1)
    )
    return partial(_in_blocks, function, columns, block)


def run() -> Iterator[Row]:
    random = np.random.default_rng(0)
    for task, formula in _formulas().items():
        symbols = sorted(formula.free_symbols, key=str)
        ranges = {"n1": (40, 90), "n2": (40, 90)}
        values = {
            x.name: 1.0 * random.integers(*ranges.get(x.name, (2, 6)), _SIZE) for x in symbols
        }
        start = time.perf_counter()
        ours = evaluator(formula, symbols)
        note = f"{_SIZE:,} designs; compiled in {time.perf_counter() - start:.1f} s"
        plain = sp.lambdify(symbols, formula, "scipy", cse=True, docstring_limit=0)
        best = at_its_best(plain, [*values.values()])
        np.testing.assert_allclose(ours(**values), best(), rtol=1e-6, atol=1e-9)
        times = best_time(partial(ours, **values)), best_time(best)
        yield Row(task, times[0], "`lambdify` in blocks", times[1], 2, note)
    yield from _shapes(evaluator(_formulas()["The expected error through order 2"]))


def _shapes(ours: Callable) -> Iterator[Row]:
    fixed = dict.fromkeys(inspect.signature(ours).parameters, 3.0) | {"n2": 50.0}
    grid = fixed | {"n1": np.arange(40.0, 340)[:, None], "d2_mean": np.linspace(1, 9, 300)}
    scope = ours.func.__globals__
    bare = best_time(partial(scope["_formula"], scope["ARRAYS"], **grid))
    yield Row(
        "That error on a 300 × 300 grid", best_time(partial(ours, **grid)), "no tape", bare, 1
    )
    for size in (1, 2, 5, 20, 30, 50, 200):
        sizes = np.arange(40.0, 40 + size)
        loop = best_time(lambda sizes=sizes: np.array([ours(**fixed | {"n1": n}) for n in sizes]))
        batch = best_time(lambda sizes=sizes: ours(**fixed | {"n1": sizes}))
        yield Row(f"That error on an array of {size}", batch, "a Python loop", loop, 1)
