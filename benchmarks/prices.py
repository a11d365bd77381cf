"""`python -m benchmarks.prices` measures the constants of the compiled path. It needs numba."""

import os
import tempfile
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from bcs_evaluators import _two_level
from bcs_evaluators._runtime.engine import machine_code as compiled
from bcs_evaluators._runtime.engine import plans
from bcs_evaluators._runtime.engine.machine_code import Loops
from bcs_evaluators._runtime.engine.tape import Tape
from bcs_evaluators._runtime.error_rates import two_class, two_class_error
from benchmarks.timing import best_time, designs

_SIZE = 16_000


def _once(call: Callable) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _plan(order: int, size: int) -> tuple[plans.Plan, list[np.ndarray]]:
    read, inputs = two_class.with_sites(**designs(size), contrast_spectrum=None)
    formula = two_class_error.method(_two_level.ERROR, read, order, 0.1, True).formula
    fixed = [None if np.ndim(x) else x for _, x in inputs]
    plan = plans.Plan(read, formula, [argument for argument, _ in inputs], fixed)
    return plan, [np.asarray(x, float) for _, x in inputs]


def _measured() -> dict[str, float]:
    """Seconds for each thing that has a price, over those of an operation on one element."""
    plan, operands = _plan(3, _SIZE)
    shapes, few = [x.shape for x in operands], _plan(3, 2)[1]
    taping = _once(lambda: Tape(plan.trace, shapes))
    steps, tape = plan.steps.total(), Tape(plan.trace, shapes)
    unit = best_time(partial(tape, *operands)) / _SIZE / steps
    start, compiling = _once(_plan(0, 2)[0].loops.compile), _once(plan.loops.compile)
    seconds = {
        "CALL": best_time(partial(Tape(plan.trace, [x.shape for x in few]), *few)) / steps,
        "LOOP": best_time(partial(plan.loops, (_SIZE,), operands)) / _SIZE / steps,
        "TAPE": taping / steps,
        "COMPILE": compiling / steps,
        "LOAD": _once(lambda: Loops(plan.trace).compile()),
        "START": start,
    }
    return {name: value / unit for name, value in seconds.items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
        for name, value in _measured().items():
            print(f"{name}: measured {value:.2g}, in use {getattr(plans, name):.2g}")
        for compiled.WINDOW in 1, 50, 100, 200, 400, 10_000:
            plan, operands = _plan(3, _SIZE)
            plan.loops.compile()
            seconds = best_time(partial(plan.loops, (_SIZE,), operands))
            print(f"WINDOW = {compiled.WINDOW}: {seconds / _SIZE * 1e9:.0f} ns a design")
