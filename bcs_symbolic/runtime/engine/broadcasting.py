"""Arguments that broadcast: their common shape, its blocks, and the designs in a block."""

import math
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np

from .arguments import Argument, as_floats, at_index
from .functions import Real


def take(record: Any, rows: Any) -> Any:
    """Some designs of a record whose arrays have the designs on their first axis."""
    if isinstance(record, tuple | list):
        parts = [take(part, rows) for part in record]
        return getattr(record, "_make", tuple)(parts)
    return record[rows] if getattr(record, "ndim", 0) else record


def common_shape(shapes: Collection[tuple[str, tuple[int, ...]]]) -> tuple[int, ...]:
    """What the shapes of the named arguments broadcast to."""
    distinct = {shape for _, shape in shapes if shape}
    try:
        return distinct.pop() if len(distinct) == 1 else np.broadcast_shapes(*distinct)
    except ValueError:
        named = {name: shape for name, shape in shapes if shape}
        raise ValueError(f"the arguments' shapes do not broadcast: {named}") from None


class Tile(NamedTuple):
    start: int  # its first place among the designs
    shape: tuple[int, ...]
    slices: tuple[slice, ...]


def tiled(shape: tuple[int, ...], most: int) -> Iterator[Tile]:
    """Pieces of at most so many elements, in C order."""
    if math.prod(shape) <= most:
        yield Tile(0, shape, tuple([slice(0, size) for size in shape]))
        return
    axis = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) <= most)
    length, inner = shape[axis], shape[axis + 1 :]
    step = most // math.prod(inner)
    step = math.ceil(length / math.ceil(length / step))  # so that the last is not short
    whole = [slice(0, size) for size in inner]
    for row, outer in enumerate(np.ndindex(shape[:axis])):
        for first in range(0, length, step):
            index = *(slice(i, i + 1) for i in outer), slice(first, first + step), *whole
            own = *[1] * axis, min(step, length - first), *inner
            yield Tile((row * length + first) * math.prod(inner), own, index)


def gathered(argument: Argument, operand: Real, shape: tuple, rows: np.ndarray) -> np.ndarray:
    own = np.shape(operand)[np.ndim(operand) - argument.axes :]
    if np.ndim(operand) == argument.axes:
        return operand[None].repeat(len(rows), axis=0)
    return np.broadcast_to(operand, shape + own)[np.unravel_index(rows, shape)]


def checked(argument: Argument, block: np.ndarray, index: tuple[slice, ...]) -> tuple[Real, Any]:
    """The block as float64, and the designs in which it is missing (False if none)."""
    floats = as_floats(block)
    if not floats.ndim:
        x = float(floats)
        if argument.low <= x <= argument.high and not (argument.whole and x % 1):
            return floats[()], False
    fractions = argument.whole and block.dtype.kind == "f" and np.floor(floats) != floats
    inside = not floats.size or (argument.low <= floats.min() and floats.max() <= argument.high)
    if inside and (fractions is False or not fractions.any()):
        return floats[()], False
    missing = np.isnan(floats)
    bad = (floats < argument.low) | (floats > argument.high) | (fractions & ~missing)
    if bad.any():
        local = np.unravel_index(np.argmax(bad), bad.shape)
        place = at_index(
            [*(i + s.start for i, s in zip(local, index, strict=False)), *local[len(index) :]]
        )
        raise ValueError(
            f"{argument.name} must be {argument.meaning}, got {floats[local]:.15g}{place}"
        )
    return floats[()], missing.any(axis=tuple(range(len(index), floats.ndim)))
