"""Record a formula's ufunc calls once, and replay them on a few reused buffers.

Plain NumPy allocates an array for every operation and holds each named one to the end, which
pushes a long formula out of the cache. Replaying is about twice as fast.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

_TESTS = {
    np.less,
    np.less_equal,
    np.greater,
    np.greater_equal,
    np.equal,
    np.bitwise_and,
    np.bitwise_or,
}
_NEUTRAL = {np.add: 0, np.multiply: 1}


def _select(condition: np.ndarray, yes: np.ndarray, no: np.ndarray, out: np.ndarray) -> None:
    out[...] = yes if condition.all() else np.where(condition, yes, no)


def _bound(function: Callable, inputs: list[np.ndarray], out: np.ndarray) -> Callable:
    """A positional `out` halves the cost of a call, but NumPy deprecates it for these two."""
    if function in (np.maximum, np.minimum):
        return partial(function, *inputs, out=out)
    return partial(function, *inputs, out)


class _Value(NDArrayOperatorsMixin):
    """An array that is not computed yet."""

    def __init__(self, record: dict, function: Any, inputs: Sequence) -> None:
        self.record, self.function, self.inputs = record, function, inputs
        self.buffer: Any = None

    def __array_ufunc__(self, function: Any, method: str, *inputs: Any, **options: Any) -> Any:
        keys = [(id(x),) if isinstance(x, _Value) else float(x) for x in inputs]
        if function in _NEUTRAL and _NEUTRAL[function] in keys:
            return inputs[1 - keys.index(_NEUTRAL[function])]
        # An operation that was seen before is not repeated.
        key = function, *keys
        if key not in self.record:
            self.record[key] = _Value(self.record, function, inputs)
        return self.record[key]

    def __array_function__(self, function: Any, types: Any, args: tuple, options: dict) -> Any:
        # A formula asks `any` only to skip work, so yes is always a safe answer.
        return True if function is np.any else self.__array_ufunc__(_select, "", *args)


class Tape:
    """`formula(*operands)` for blocks of up to `size` elements; single numbers are held fixed."""

    def __init__(self, formula: Callable, operands: Sequence, size: int) -> None:
        record: dict[tuple, _Value] = {}
        self._size = size
        self._inputs = [_Value(record, None, ()) if np.ndim(x) else x for x in operands]
        self._result = formula(*self._inputs)
        for value in self._inputs:
            if isinstance(value, _Value):
                value.buffer = self._new_buffer(False)
        self._calls = self._allocate(list(record.values()))
        record.clear()

    def _new_buffer(self, boolean: bool) -> np.ndarray:
        if boolean:
            return np.zeros(self._size, bool)
        # Vector instructions run fastest on data aligned to 64 bytes.
        raw = np.zeros(self._size + 8)
        return raw[-raw.ctypes.data % 64 // 8 :][: self._size]

    def _allocate(self, steps: list[_Value]) -> list[Callable]:
        """Going backwards, a value needs a buffer from its last use to the step that makes it."""
        free: dict[bool, list[np.ndarray]] = {False: [], True: []}

        def buffer(value: Any) -> np.ndarray:
            if not isinstance(value, _Value):
                return np.asarray(value, bool if isinstance(value, bool | np.bool_) else float)
            if value.buffer is None:
                boolean = value.function in _TESTS
                value.buffer = free[boolean].pop() if free[boolean] else self._new_buffer(boolean)
            return value.buffer

        results = self._result if type(self._result) is tuple else (self._result,)
        self._outputs = [buffer(value) for value in results]
        calls: list[Callable] = []
        for step in reversed(steps):
            if step.buffer is not None:
                free[step.function in _TESTS].append(step.buffer)
                calls.append(_bound(step.function, [*map(buffer, step.inputs)], step.buffer))
        return calls[::-1]

    def __call__(self, *operands: Any) -> Any:
        shape = np.broadcast_shapes(*{np.shape(x) for x in operands})
        size = math.prod(shape)
        for value, operand in zip(self._inputs, operands, strict=True):
            if isinstance(value, _Value):
                value.buffer[:size].reshape(shape)[...] = operand
        for call in self._calls:
            call()
        results = tuple(x[:size].reshape(shape) if x.ndim else x for x in self._outputs)
        return results if type(self._result) is tuple else results[0]
