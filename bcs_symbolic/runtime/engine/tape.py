"""Record a formula's ufunc calls once, and replay them on a few reused buffers.

Plain NumPy allocates an array for every operation and holds each named one to the end, which
pushes a long formula out of the cache. Replaying is about twice as fast.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

_TESTS = {
    np.less,
    np.less_equal,
    np.greater,
    np.greater_equal,
    np.equal,
    np.not_equal,
    np.bitwise_and,
    np.bitwise_or,
    np.bitwise_xor,
}
_NEUTRAL = {np.add: 0, np.multiply: 1}


def select(condition: np.ndarray, yes: np.ndarray, no: np.ndarray, out: np.ndarray) -> None:
    out[...] = yes if condition.all() else np.where(condition, yes, no)


def _bound(function: Callable, inputs: list[np.ndarray], out: np.ndarray) -> Callable:
    """A positional `out` halves the cost of a call, but NumPy deprecates it for these two."""
    if function in (np.maximum, np.minimum):
        return partial(function, *inputs, out=out)
    return partial(function, *inputs, out)


class Value(NDArrayOperatorsMixin):
    """An array that is not computed yet: a `function` of `inputs`, which are values or numbers.

    `sources` has a bit for each of the formula's inputs on which it depends.
    """

    sources: int

    def __init__(self, record: dict, function: Any, inputs: Sequence, sources: int = 0) -> None:
        for x in inputs:
            if type(x) is Value:
                sources |= x.sources
        self.record, self.function, self.inputs = record, function, inputs
        self.sources = sources

    def __array_ufunc__(self, function: Any, method: str, *inputs: Any, **options: Any) -> Any:
        keys = [(id(x),) if type(x) is Value else float(x) for x in inputs]
        if function in _NEUTRAL and _NEUTRAL[function] in keys:
            return inputs[1 - keys.index(_NEUTRAL[function])]
        # An operation that was seen before is not repeated.
        key = function, *keys
        if key not in self.record:
            self.record[key] = Value(self.record, function, inputs)
        return self.record[key]

    def __array_function__(self, function: Any, types: Any, args: tuple, options: dict) -> Any:
        # A formula asks `any` only to skip work, so yes is always a safe answer.
        return True if function is np.any else self.__array_ufunc__(select, "", *args)


class Trace:
    """The `steps` of a formula, in order. Where `fixed` has a number, that input is held at it.

    The formula gives its `results` and whether its inputs are valid. `checked` is NaN if not.
    """

    def __init__(self, formula: Callable, fixed: Sequence[float | None]) -> None:
        record: dict[tuple, Value] = {}
        self.inputs = [
            Value(record, None, (), 1 << i) if x is None else np.float64(x)
            for i, x in enumerate(fixed)
        ]
        result, valid = formula(*self.inputs)
        self.many = type(result) is tuple
        self.results = result if self.many else (result,)
        self.checked = [np.where(valid, x, np.nan) for x in self.results]
        self.steps = list(record.values())
        record.clear()


def needed_for(steps: Sequence[Value], results: Sequence) -> list[Value]:
    wanted = set(map(id, results))
    for step in reversed(steps):
        if id(step) in wanted:
            wanted.update(map(id, step.inputs))
    return [step for step in steps if id(step) in wanted]


def _new_buffer(shape: tuple[int, ...], boolean: bool) -> np.ndarray:
    buffer = np.zeros(shape, bool)
    if boolean:
        return buffer
    # Vector instructions run fastest on data aligned to 64 bytes.
    raw = np.zeros(buffer.size + 8)
    return raw[-raw.ctypes.data % 64 // 8 :][: buffer.size].reshape(shape)


def _corner(buffer: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    index: Any = *map(slice, shape[len(shape) - buffer.ndim :]), ...
    return buffer[index]


class Tape:
    """A trace for operands of these shapes or smaller. A step has the shape of its inputs."""

    def __init__(self, trace: Trace, shapes: Sequence[tuple[int, ...]]) -> None:
        self.many = trace.many
        kinds = {id(x): (shape, False) for x, shape in zip(trace.inputs, shapes, strict=True)}
        joined = cache(np.broadcast_shapes)
        for step in trace.steps:
            shape = joined(*[kinds[id(x)][0] for x in step.inputs if type(x) is Value])
            kinds[id(step)] = shape, step.function in _TESTS

        buffers = {id(x): _new_buffer(*kinds[id(x)]) for x in trace.inputs if type(x) is Value}
        self._inputs = [buffers.get(id(x)) for x in trace.inputs]
        free: dict[tuple, list[np.ndarray]] = defaultdict(list)

        def buffer(value: Any) -> np.ndarray:
            if type(value) is not Value:
                return np.asarray(value, bool if isinstance(value, bool | np.bool_) else float)
            if id(value) not in buffers:
                spare = free[kinds[id(value)]]
                buffers[id(value)] = spare.pop() if spare else _new_buffer(*kinds[id(value)])
            return buffers[id(value)]

        # Going backwards, a value needs a buffer from its last use to the step that makes it.
        self._outputs = [buffer(value) for value in trace.results]
        self._calls: list[Callable] = []
        for step in reversed(trace.steps):
            if (out := buffers.get(id(step))) is not None:
                free[kinds[id(step)]].append(out)
                self._calls.append(_bound(step.function, [*map(buffer, step.inputs)], out))
        self._calls.reverse()

    def __call__(self, *operands: Any) -> Any:
        for buffer, operand in zip(self._inputs, operands, strict=True):
            if buffer is not None:
                _corner(buffer, operand.shape)[...] = operand
        for call in self._calls:
            call()
        shape = np.broadcast_shapes(*{operand.shape for operand in operands})
        results = tuple(_corner(output, shape) for output in self._outputs)
        return results if self.many else results[0]
