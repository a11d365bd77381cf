"""`python -m benchmarks.prices` measures the engine's constants. It needs the extra `fast`.

They were set from this run, on two cores of an AMD EPYC (Zen 3) with llvmlite 0.50:

    Loading llvmlite: 36 ms
    CALL_PRICE: 1,539 measured, 1,500 in use
    TAPE_PRICE: 45,890 measured, 40,000 in use
    COMPILE_PRICE: 180,903 measured, 150,000 in use
    LANES = 2: 209 ns a design
    LANES = 4: 116 ns a design
    LANES = 8: 145 ns a design
    _ITEMS_PER_THREAD = 1: two threads gain 0.64 times
    _ITEMS_PER_THREAD = 2: two threads gain 0.95 times
    _ITEMS_PER_THREAD = 4: two threads gain 1.27 times
    _ITEMS_PER_THREAD = 8: two threads gain 1.50 times
"""

import timeit
from collections.abc import Callable
from functools import partial
from unittest.mock import patch

import numpy as np

from bcs_evaluators import _two_level
from bcs_evaluators._runtime.engine import llvm_ir, loops, machine_code, plans, threads
from bcs_evaluators._runtime.engine.tape import Tape
from bcs_evaluators._runtime.error_rates import two_class, two_class_error
from benchmarks.timing import best_time, designs

_BLOCK = 16_000  # designs, as the engine takes them


def _new_plan(order: int) -> plans.Plan:
    read, inputs = two_class.with_sites(**designs(1), contrast_spectrum=None)
    formula = two_class_error.method(_two_level.ERROR, read, order, 0.1, True).formula
    fixed = [None if np.ndim(x) else x for _, x in inputs]
    return plans.Plan(read, formula, [argument for argument, _ in inputs], fixed)


def _operands(size: int) -> list[np.ndarray]:
    _, inputs = two_class.with_sites(**designs(size), contrast_spectrum=None)
    return [np.asarray(x, float) for _, x in inputs]


def _new_tape(size: int) -> Callable:
    operands = _operands(size)
    return partial(Tape(_new_plan(3).trace(), [x.shape for x in operands]), *operands)


def _new_loops(order: int) -> Callable:
    return partial(loops.Loops(_new_plan(order).trace()), (_BLOCK,), _operands(_BLOCK))


def _prices() -> None:
    """Each time is for the series of order 3, over that of one design on its tape."""
    one_design = best_time(_new_tape(_BLOCK)) / _BLOCK
    seconds = {
        "CALL_PRICE": best_time(_new_tape(2)),
        "TAPE_PRICE": best_time(partial(_new_tape, _BLOCK)),
        "COMPILE_PRICE": best_time(partial(_new_loops, 3)),
    }
    for name, value in seconds.items():
        print(f"{name}: {value / one_design:,.0f} measured, {getattr(plans, name):,} in use")


def _lanes() -> None:
    for lanes in 2, 4, 8:
        with patch.object(llvm_ir, "LANES", lanes), patch.object(loops, "LANES", lanes):
            print(f"LANES = {lanes}: {best_time(_new_loops(3)) / _BLOCK * 1e9:.0f} ns a design")


def _items_per_thread() -> None:
    """For a short formula, which has the least to gain."""
    block = _new_loops(0)
    for items in 1, 2, 4, 8:
        seconds = []
        for least in np.iinfo(int).max, items:  # on one thread, then on two
            with patch.object(threads, "_ITEMS_PER_THREAD", least):
                work = partial(threads.in_threads, lambda _: block(), range(2 * items), 2 * items)
                seconds.append(best_time(work, 20))
        print(f"_ITEMS_PER_THREAD = {items}: two threads gain {seconds[0] / seconds[1]:.2f} times")


if __name__ == "__main__":
    print(f"Loading llvmlite: {timeit.timeit(machine_code.load_llvm, number=1) * 1e3:.0f} ms")
    _prices()
    _lanes()
    _items_per_thread()
