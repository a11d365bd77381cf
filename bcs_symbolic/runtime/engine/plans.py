"""The way to run a formula on a batch: plain NumPy, a tape, or compiled loops.

A faster way is set up once the formula's calls, this one included, would have taken as long in
NumPy as setting it up does. Both times grow with the formula's length, so only designs are counted.
A way that cannot be set up, for whatever reason, is passed over.
"""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from .arguments import Argument
from .functions import ARRAYS, Real
from .loops import Loops
from .machine_code import compiler_switched_off, load_llvm
from .tape import Tape
from .tracing import Trace

Shapes: TypeAlias = tuple[tuple[int, ...], ...]

# Each is a time, as the number of designs that NumPy takes through one step in that time.
# `python -m benchmarks.prices` measures them, and its docstring records the figures.
CALL_PRICE = 1_500  # of calling a ufunc, whatever the size
TAPE_PRICE = 40_000  # of recording a step and laying out its buffers
COMPILE_PRICE = 150_000  # of recording a step and compiling it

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
        self.work = 0  # of all calls, in the unit of the prices
        self._shapes: Shapes = ()
        self._work_at_shapes = 0  # a tape serves one set of shapes
        self._trace: Trace | None = None
        self._loops: Loops | None = None
        self._tried_compiling = False

    def compiled(self, shapes: Shapes, size: int) -> Loops | None:
        """Note a call, and give the loops if it should use them."""
        if shapes != self._shapes:
            self._shapes, self._work_at_shapes = shapes, 0
        self.work += size + CALL_PRICE
        self._work_at_shapes += size + CALL_PRICE
        if not size:
            return None
        if self.work >= COMPILE_PRICE and not self._tried_compiling:
            self._tried_compiling = True  # Meanwhile other threads go on in NumPy.
            self._loops = self._compile()
        return self._loops

    def in_numpy(self, shapes: Shapes) -> Callable:
        """For blocks of these shapes or smaller."""
        if self._work_at_shapes < TAPE_PRICE:
            return self.plain
        return _tape_or_plain(self, shapes, threading.get_ident())

    def plain(self, *operands: Real) -> Real:
        return self.formula(ARRAYS, *self.read(lambda *args, **values: None, *operands))

    def trace(self) -> Trace:
        if self._trace is None:
            # Arithmetic on fixed inputs is done now, once. If it leaves the range of doubles there
            # is no trace, since every call must be able to report that.
            with np.errstate(all="ignore", over="raise", under="raise"):
                self._trace = Trace(self._with_validity, self.fixed)
        return self._trace

    def _with_validity(self, *operands: Real) -> tuple[Real, Real]:
        """The formula's result, and where the operands pass every check."""
        valid: Real = True

        def require(bad: Real, message: str, **values: Real) -> None:
            nonlocal valid
            valid = valid & (bad ^ True)  # `~` would turn Python's own True into -2

        for argument, x in zip(self.arguments, operands, strict=True):
            valid = valid & (argument.low <= x) & (x <= argument.high)
            if argument.whole:
                valid = valid & (np.floor(x) == x)
        return self.formula(ARRAYS, *self.read(require, *operands)), valid

    def _compile(self) -> Loops | None:
        if not compiler_switched_off():
            with suppress(Exception):
                load_llvm()  # first, so that nothing is prepared for a compiler that is absent
                return Loops(self.trace())
        return None


plan_for = lru_cache(maxsize=128)(Plan)


@lru_cache(maxsize=2)  # A long formula's tape holds tens of megabytes.
def _tape_or_plain(plan: Plan, shapes: Shapes, thread: int) -> Callable:
    """Each thread has its own tape, because a tape has buffers."""
    with suppress(Exception):
        return Tape(plan.trace(), shapes)
    return plan.plain
