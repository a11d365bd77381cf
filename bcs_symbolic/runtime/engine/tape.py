"""Replay a trace in NumPy, on a few reused buffers.

Plain NumPy allocates an array for every operation and holds each named one to the end, which
pushes a long formula out of the cache. Replaying is about twice as fast.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from .tracing import Trace, Value

_CACHE_LINE = 64  # bytes; vector instructions run fastest on data that starts at one


def aligned_zeros(shape: tuple[int, ...], dtype: Any = float) -> np.ndarray:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def bound_call(function: Callable, operands: Sequence[np.ndarray], out: np.ndarray) -> Callable:
    """A positional `out` halves the cost of a call, but NumPy deprecates it for these two."""
    if function in (np.maximum, np.minimum):
        return partial(function, *operands, out=out)
    return partial(function, *operands, out)


class _BufferKind(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype


def _buffer_kinds(trace: Trace, shapes: Sequence[tuple[int, ...]]) -> dict[int, _BufferKind]:
    """By each value's number. A step has the shape to which its own operands broadcast."""
    kinds = {x.number: _BufferKind(shapes[place], x.dtype) for place, x in trace.inputs.items()}
    joined = cache(np.broadcast_shapes)
    for step in trace.steps:
        shape = joined(*[kinds[x.number].shape for x in step.sources])
        kinds[step.number] = _BufferKind(shape, step.dtype)
    return kinds


def _corner(buffer: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    index: Any = *map(slice, shape[len(shape) - buffer.ndim :]), ...
    return buffer[index]


class Tape:
    """A trace for operands of these shapes or smaller. A call overwrites the last one's results."""

    def __init__(self, trace: Trace, shapes: Sequence[tuple[int, ...]]) -> None:
        kinds = _buffer_kinds(trace, shapes)
        buffers = {x.number: aligned_zeros(*kinds[x.number]) for x in trace.inputs.values()}
        free: dict[_BufferKind, list[np.ndarray]] = defaultdict(list)

        def buffer(x: Any) -> np.ndarray:
            if type(x) is not Value:
                return x
            if x.number not in buffers:
                spare = free[kinds[x.number]]
                buffers[x.number] = spare.pop() if spare else aligned_zeros(*kinds[x.number])
            return buffers[x.number]

        self._many = trace.many
        self._inputs = {place: buffer(x) for place, x in trace.inputs.items()}
        self._outputs = [buffer(x) for x in trace.results]
        self._calls: list[Callable] = []
        # Going backwards, a value needs a buffer from its last use to the step that makes it.
        for step in reversed(trace.needed_for(trace.results)):
            out = buffers[step.number]
            free[kinds[step.number]].append(out)
            self._calls.append(bound_call(step.function, [*map(buffer, step.operands)], out))
        self._calls.reverse()

    def __call__(self, *operands: Any) -> Any:
        for place, buffer in self._inputs.items():
            _corner(buffer, operands[place].shape)[...] = operands[place]
        for call in self._calls:
            call()
        shape = np.broadcast_shapes(*{operand.shape for operand in operands})
        results = tuple(_corner(output, shape) for output in self._outputs)
        return results if self._many else results[0]
