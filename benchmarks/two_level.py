"""Two classes, and `evaluator`

Our times include the input checks, and the peers have none. `lambdify(cse=True)` runs at its best
block size, with its temporaries freed. jax and a hand-made numba loop (parallel, `fastmath`, about
ten seconds to compile) get our own arithmetic. Rows marked `fast` use the extra, once it has
compiled. A first call is timed in a new process and includes compiling: for us also importing
llvmlite, but not for jax its own import. Past the series, times are per design in a batch, against
`exact_error` at a standard error of 0.0001.
"""

import os
import subprocess
import sys
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from unittest.mock import patch

import numpy as np
import sympy as sp

from bcs_evaluators import _two_level, two_level
from bcs_evaluators._runtime.engine import plans
from bcs_evaluators._runtime.engine.functions import Functions, Real
from bcs_evaluators._runtime.error_rates import two_class, two_class_error
from bcs_symbolic import Phi, derived, evaluator
from bcs_symbolic.notation import two_level as notation
from bcs_symbolic.papers.roy_pavlenko.formulas import in_design
from bcs_symbolic.simulate import exact_error
from bcs_symbolic.theory.two_level import series
from benchmarks import compilers
from benchmarks.timing import Row, best_time, designs

_FAST = bool(find_spec("llvmlite"))
_ROUNDS = 3  # of timing us and the peers in turn, so that a busy spell does not hit only one


def _record(*columns: Real) -> tuple:
    read, inputs = two_class.with_sites(**dict(zip(designs(0), columns)), contrast_spectrum=None)  # noqa: B905
    return read(lambda *args, **values: None, *(value for _, value in inputs))


def _terms(xp: Functions, *columns: Real) -> tuple[Real, Real]:
    z, *corrections = two_class_error._terms(_two_level.ERROR, 3, xp, *_record(*columns))
    return z, sum(corrections)


def _partial_sum(order: int, xp: Functions, *columns: Real) -> Real:
    return two_class_error._partial_sum(_two_level.ERROR, order, xp, *_record(*columns))


def _lambdify(order: int, module: str) -> Callable:
    one_direction = {notation.contrast_signal(j): notation.d2_contrast**j for j in range(2, 5)}
    formula = in_design(series.epmc(order)).xreplace(one_direction | {notation.log_odds: 0})
    symbols = [getattr(notation, x) for x in ("m", "u", "n1", "n2", "d2_mean", "d2_contrast")]
    return sp.lambdify(symbols, formula, module, cse=True, docstring_limit=0)


def _row(task: str, ours: Callable, peers: dict[str, Callable]) -> Row:
    """The peers must give our values. Unless the task says `fast`, our compiler is off."""
    plans.plan_for.cache_clear()
    with patch.dict(os.environ, BCS_DISABLE_JIT="0" if "`fast`" in task else "1"):
        best_time(ours, warm_up=0.5)
        for peer in peers.values():
            np.testing.assert_allclose(peer(), ours(), rtol=1e-6, atol=1e-9)
        calls = [ours, *peers.values()]
        rounds = [[best_time(call, 3) for call in calls] for _ in range(_ROUNDS)]
    seconds, *others = np.min(rounds, axis=0)
    return Row(task, seconds, dict(zip(peers, others, strict=True)))


def time_first_call(side: str) -> float:
    """This is meant for a process that has done nothing else."""
    columns = designs(10**6)
    if side == "jax":
        call = compilers.by_jax(partial(_partial_sum, 3), [*columns.values()])
    else:
        call = partial(two_level.epmc, **columns, order=3)
    return timeit.timeit(call, number=1)


def _first_calls() -> Row:
    def in_new_process(side: str) -> float:
        script = f"from {__name__} import time_first_call; print(time_first_call({side!r}))"
        return float(subprocess.check_output([sys.executable, "-c", script]))

    rounds = [[in_new_process("ours"), in_new_process("jax")] for _ in range(_ROUNDS)]
    ours, jax = np.min(rounds, axis=0)
    return Row("`epmc(order=3)`, a first call on 1,000,000 designs, `fast`", ours, {"jax": jax})


def _series() -> Iterator[Row]:
    loop = compilers.by_numba(_terms, 6) if _FAST and find_spec("numba") else None
    if _FAST and find_spec("jax"):
        yield _first_calls()
    for order, size in (3, 10**6), (3, 1000), (0, 10**6):
        columns = [*designs(size).values()]
        ours = partial(two_level.epmc, **designs(size), order=order)
        task = f"`epmc(order={order})`, {size:,} designs"
        yield _row(
            task, ours, {"lambdify": compilers.lambdified(_lambdify(order, "scipy"), columns)}
        )
        if _FAST and find_spec("jax"):
            jax = compilers.by_jax(partial(_partial_sum, order), columns)
            yield _row("The same, `fast`", ours, {"jax": jax})
        if loop and order:
            yield _row("The same, `fast`", ours, {"numba loop": partial(loop, *columns)})
    one = {name: x.item() for name, x in designs(1).items()}
    ours, plain = partial(two_level.epmc, **one, order=3), _lambdify(3, "math")
    yield _row("`epmc(order=3)`, one design", ours, {"lambdify": partial(plain, *one.values())})
    sizes = np.arange(80.0, 380)
    curve = {"our own loop": lambda: [ours(n1=n) for n in sizes[:10]]}
    yield _row("The same, a curve of 10 sizes", partial(ours, n1=sizes[:10]), curve)
    grid = one | {"n1": sizes[:, None], "n2": sizes[:, None], "n_sites": sizes - 78}
    peer = {"lambdify": partial(_lambdify(3, "scipy"), *grid.values())}
    yield _row("The same, a 300 × 300 grid of n and u", partial(ours, **grid), peer)
    if _FAST:
        yield _row("The same, `fast`", partial(ours, **grid), peer)


def _users_formula() -> Iterator[Row]:
    m, n, d2, x = sp.symbols("m n d2 x", positive=True)
    formula = Phi((x - d2) / sp.sqrt(d2 * x + m / n + x**2)).diff(x, 5)
    formula += derived("moments", n1=n + 40, n2=50, m=m, u=4)["var_v"].value
    names = sorted(formula.free_symbols, key=str)
    columns = [*np.random.default_rng(0).integers(2, 6, (len(names), 10**6)).astype(float)]
    arguments = dict(zip(map(str, names), columns, strict=True))
    plain = compilers.lambdified(sp.lambdify(names, formula, "scipy", cse=True), columns)
    task = "`evaluator` of a variance and a fifth derivative, 1,000,000 points"
    yield _row(task, partial(evaluator(formula, names), **arguments), {"lambdify": plain})
    if _FAST and find_spec("jax"):
        function = evaluator(formula, names)  # a new one, which has not found the compiler off
        kernel = function.func.__globals__["_formula"]
        jax = compilers.by_jax(lambda *arguments: kernel(*arguments)[0], columns)
        yield _row("The same, `fast`", partial(function, **arguments), {"jax": jax})


def _past_the_series() -> Iterator[Row]:
    rng = np.random.default_rng(1)
    for u, crowded in (1, True), (2, True), (8, True), (3, False):
        count = 2000 if u == 1 else 200
        n1, n2 = rng.integers(10, 30, (2, count))
        m = n1 + n2 - 2 - rng.integers(0, 12, count) if crowded else rng.integers(1, 4, count)
        d2 = rng.uniform(0.3, 6 if crowded else 0.8, count)
        batch = {"n_variables": m, "n1": n1, "n2": n2, "d2_mean": d2}
        ours = best_time(partial(two_level.epmc, **batch, n_sites=u), 2) / count
        first = [{name: x[i].item() for name, x in batch.items()} for i in range(10)]
        peer = np.mean([best_time(partial(exact_error, **x, n_sites=u), 1) for x in first])
        kind = "a nearly singular estimate" if crowded else "a weak signal in few variables"
        yield Row(f"`epmc` past the series, u = {u}, {kind}", ours, {"our sampler": peer})


def run() -> Iterator[Row]:
    yield from _series()
    yield from _users_formula()
    yield from _past_the_series()
