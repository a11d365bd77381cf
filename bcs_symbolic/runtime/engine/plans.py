"""The way to run a formula on a batch: plain NumPy, a tape, or compiled loops.

A faster way is set up once the time that it would have saved, this call included, passes its
price. So a first call waits only if it gains. Times are counted in NumPy operations on one element,
so they hardly depend on the machine.
"""

import math
import sys
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import TypeAlias

import numpy as np

from .arguments import Argument
from .functions import ARRAYS, Real
from .machine_code import Loops, compiler, is_compiled
from .tape import Tape, Trace, needed_for

Shapes: TypeAlias = tuple[tuple[int, ...], ...]

# `python -m benchmarks.prices` measures these.
CALL = 1_500  # one NumPy call
LOOP = 0.2  # one compiled operation
TAPE = 40_000  # recording one step and laying out its buffers
COMPILE = 550_000  # compiling one step
LOAD = 100_000_000  # fetching a compiled formula from disk
START = 2_000_000_000  # importing numba, and its first function

# A single number at one of these values may switch off a part of a formula, so it is held fixed.
SWITCHES = (0, 0.5, 1, 2)


class Plan:
    """What is known of one formula from its calls so far, with some of its inputs held fixed."""

    def __init__(
        self,
        read: Callable,
        formula: Callable,
        arguments: Sequence[Argument],
        fixed: Sequence[float | None],
    ) -> None:
        self.read, self.formula, self.arguments, self.fixed = read, formula, arguments, fixed
        self.shapes: Shapes = ()
        self.work = self.repeated = 0  # for each step: in all calls, and since the shapes changed
        self.forgone = 0.0

    def plain(self, *operands: Real) -> Real:
        return self.formula(ARRAYS, *self.read(lambda *args, **values: None, *operands))

    @cached_property
    def trace(self) -> Trace:
        def checked(*operands: Real) -> tuple[Real, Real]:
            valid: Real = True

            def require(bad: Real, message: str, **values: Real) -> None:
                nonlocal valid
                valid = valid & (bad ^ True)

            for argument, x in zip(self.arguments, operands, strict=True):
                valid = valid & (argument.low <= x) & (x <= argument.high)
                valid = valid & (np.floor(x) == x if argument.whole else True)
            return self.formula(ARRAYS, *self.read(require, *operands)), valid

        return Trace(checked, self.fixed)

    @cached_property
    def loops(self) -> Loops:
        return Loops(self.trace)

    @cached_property
    def steps(self) -> Counter[int]:
        """How many steps that can be compiled depend on each set of inputs."""
        steps = needed_for(self.trace.steps, self.trace.checked)
        return Counter(step.sources for step in steps if is_compiled(step))

    def compiled(self, shapes: Shapes, size: int) -> Loops | None:
        """Note a call, and give the loops if it should use them."""
        self.work += size + CALL
        self.repeated = size + CALL + self.repeated * (shapes == self.shapes)
        self.shapes = shapes
        if self.work < TAPE or size < 2 or (saving := _saving(self, shapes, size)) <= 0:
            return None
        if self.loops.kernel is None:
            self.forgone += saving
            price = LOAD + COMPILE * self.steps.total() * (not self.loops.cached)
            # numba loads that module with its first function, whoever asked for it.
            price += START * ("numba.cpython.mathimpl" not in sys.modules)
            if self.forgone < price or compiler() is None:
                return None
            self.loops.compile()
        return self.loops

    def in_numpy(self, shapes: Shapes) -> Callable:
        """For blocks of these shapes or smaller."""
        return self.plain if self.repeated < TAPE else _tape(self, shapes, threading.get_ident())


plan_for = lru_cache(maxsize=128)(Plan)


@lru_cache(maxsize=2)
def _tape(plan: Plan, shapes: Shapes, thread: int) -> Tape:
    return Tape(plan.trace, shapes)


@lru_cache(maxsize=16)
def _saving(plan: Plan, shapes: Shapes, size: int) -> float:
    """NumPy runs a step on the shape of its own inputs, and a loop on every design."""
    sizes: Counter[frozenset] = Counter()
    for sources, count in plan.steps.items():
        sizes[frozenset(x for i, x in enumerate(shapes) if sources >> i & 1)] += count
    return sum(
        count * (CALL + math.prod(np.broadcast_shapes(*own)) - LOOP * size)
        for own, count in sizes.items()
    )
