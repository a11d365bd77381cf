"""Other ways to run an elementwise formula, each at its best and without input checks."""

import inspect
import re
from collections.abc import Callable
from functools import partial
from importlib import import_module

import numpy as np
from scipy.special import ndtr

from bcs_evaluators._runtime.engine.functions import ARRAYS, Functions
from bcs_evaluators._runtime.engine.tracing import Trace, Value
from benchmarks.timing import best_time

_OPERATORS = {np.add: "+", np.subtract: "-", np.multiply: "*", np.divide: "/"}


def _freeing(function: Callable) -> Callable:
    """The same code, with each temporary deleted after its last use."""
    head, *lines = inspect.getsource(function).splitlines()
    last = {name: i for i, line in enumerate(lines) for name in re.findall(r"\bx\d+\b", line)}
    for name, i in last.items():
        if i < len(lines) - 1:
            lines[i] += f"; del {name}"
    scope = dict(function.__globals__)
    exec("\n".join([head, *lines]), scope)
    return scope[function.__name__]


def _in_blocks(function: Callable, columns: list[np.ndarray], block: int) -> np.ndarray:
    np.empty(2**21)  # so that glibc reuses its pages
    starts = range(0, len(columns[0]), block)
    return np.concatenate([function(*(x[i : i + block] for x in columns)) for i in starts], axis=-1)


def lambdified(plain: Callable, columns: list[np.ndarray]) -> Callable:
    """A call of a lambdified function in its fastest arrangement, judged on the first designs."""
    ways = [(f, 2000 * 2**k) for f in (plain, _freeing(plain)) for k in range(5)]
    first = [x[:96_000] for x in columns]
    function, block = min(
        ways, key=lambda way: best_time(partial(_in_blocks, way[0], first, way[1]), 1)
    )
    return partial(_in_blocks, function, columns, block)


def by_jax(formula: Callable, columns: list[np.ndarray]) -> Callable:
    """`formula(xp, *columns)` under `jit` in doubles, with the arrays on the device already."""
    jax, special = import_module("jax"), import_module("jax.scipy.special")
    jax.config.update("jax_enable_x64", True)
    xp = Functions(
        **{name: getattr(jax.numpy, name) for name in ("sqrt", "log", "exp", "power")},
        ndtr=special.ndtr,
        density=lambda x: jax.numpy.exp(-0.5 * x * x) * (2 * np.pi) ** -0.5,
        where=lambda c, yes, no: (yes if c else no) if type(c) is bool else xp.select(c, yes, no),
        select=jax.numpy.where,
        any=lambda condition: condition is not False,
    )
    function, arrays = jax.jit(partial(formula, xp)), [*map(jax.device_put, columns)]
    return lambda: function(*arrays).block_until_ready()


def by_numba(terms: Callable, count: int) -> Callable:
    """Φ(z) + φ(z) c, from a parallel loop with `fastmath` over `terms(xp, *columns)` = (z, c)."""
    numba = import_module("numba")
    trace = Trace(lambda *x: (terms(ARRAYS, *x), True), [None] * count)
    names = {id(x): f"a{i}[i]" for i, x in trace.inputs.items()}
    lines = []
    for i, step in enumerate(trace.needed_for(trace.results)):
        x = [names[id(x)] if type(x) is Value else repr(float(x)) for x in step.operands]
        sign, names[id(step)] = _OPERATORS.get(step.function), f"v{i}"
        lines.append(
            f"v{i} = " + (sign.join(x) if sign else f"np.{step.function.__name__}({x[0]})")
        )
    lines.append("z[i], c[i] = " + ", ".join(names[id(x)] for x in trace.results))
    head = f"def loop(z, c, {', '.join(f'a{i}' for i in range(count))}):"
    scope = {"np": np, "prange": numba.prange}
    exec("\n  ".join([f"{head}\n for i in prange(len(z)):", *lines]), scope)
    loop = numba.njit(parallel=True, fastmath=True, error_model="numpy")(scope["loop"])

    def run(*columns: np.ndarray) -> np.ndarray:
        z, c = np.empty((2, len(columns[0])))
        loop(z, c, *columns)
        return ndtr(z) + ARRAYS.density(z) * c

    return run
