"""Matrix algebra and sums on trailing axes, and the driver of a formula that has them.

Each part is computed on the broadcast shape of its own operands. The scalars that come of it go to
the elementwise engine.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from ..engine.arguments import Argument, at_index, numbers
from ..engine.broadcasting import checked, common_shape
from ..engine.evaluation import Method, evaluate
from ..engine.functions import ARRAYS, Floats, Real
from .formulas import undefined

_PART = Argument("a part", "a number", -math.inf, math.inf)
_product, _determinant = np.matmul, np.linalg.det


def _refuse(bad: Any, message: str) -> None:
    if np.any(bad):
        raise ValueError(message + at_index(np.unravel_index(np.argmax(bad), np.shape(bad))))


def _one_size(value: Real) -> int:
    sizes = np.unique(np.asarray(value)[~np.isnan(value)])
    if len(sizes) != 1 or sizes[0] % 1:
        raise ValueError(f"a matrix's size must be one whole number for all designs, got {value}")
    return int(sizes[0])


def _identity(size: Real) -> Floats:
    return np.eye(_one_size(size))


def _ones(rows: Real, columns: Real) -> Floats:
    return np.ones((_one_size(rows), _one_size(columns)))


def _zeros(rows: Real, columns: Real) -> Floats:
    return 0 * _ones(rows, columns)


def _stacked(rows: Real, columns: Real, *entries: Real) -> Floats:
    flat = np.stack(np.broadcast_arrays(*entries), axis=-1)
    return flat.reshape(*flat.shape[:-1], int(rows), int(columns))


def _trace(matrix: Floats) -> Real:
    return np.einsum("...ii->...", matrix)


def _transposed(matrix: Floats) -> Floats:
    return matrix.mT


def _added(*matrices: Floats) -> Floats:
    return reduce(np.add, matrices)


def _entrywise(*matrices: Floats) -> Floats:
    return reduce(np.multiply, matrices)


def _scaled(factor: Real, matrix: Floats) -> Floats:
    return np.asarray(factor)[..., None, None] * matrix


def _sliced(matrix: Floats, *ends: Real) -> Floats:
    return matrix[..., slice(*map(_one_size, ends[:3])), slice(*map(_one_size, ends[3:]))]


def _inverse(name: str, matrix: Floats) -> Floats:
    gaps = np.isnan(matrix).any(axis=(-2, -1), keepdims=True)
    matrix = np.where(gaps, np.eye(matrix.shape[-1]), matrix)
    try:
        return np.where(gaps, np.nan, np.linalg.inv(matrix))
    except np.linalg.LinAlgError:
        _refuse(np.linalg.slogdet(matrix).sign == 0, f"{name} is singular")
        raise


def _raised(name: str, matrix: Floats, exponent: Real) -> Floats:
    """A power that is not whole is that of a symmetric matrix, through its eigenvalues."""
    if np.ndim(exponent) == 0 and exponent % 1 == 0:
        return np.linalg.matrix_power(
            _inverse(name, matrix) if exponent < 0 else matrix, abs(int(exponent))
        )
    _require_symmetry(f"for this power, {name}", matrix)
    gaps = np.expand_dims(np.isnan(matrix).any(axis=(-2, -1)), -1)
    values, vectors = np.linalg.eigh(np.nan_to_num(matrix))
    powers = values ** np.asarray(exponent)[..., None]
    known = ~(gaps | np.isnan(exponent)[..., None])
    _refuse((~np.isfinite(powers) & known).any(axis=-1), f"{name} has no such real power")
    return vectors * np.where(gaps, np.nan, powers)[..., None, :] @ vectors.mT


def _require_symmetry(name: str, matrix: Floats) -> None:
    """An asymmetry in the last half of the digits is rounding."""
    slack = 2**-26 * np.abs(matrix).max(axis=(-2, -1), keepdims=True)
    _refuse((np.abs(matrix - matrix.mT) > slack).any(axis=(-2, -1)), f"{name} must be symmetric")


def _is_covariance(matrix: Floats) -> Floats:
    """Judged on the correlations, and allowing for rounding in the last half of their digits."""
    spread = np.sqrt(np.diagonal(matrix, axis1=-2, axis2=-1))
    spread = np.where(spread == 0, 1, spread)
    scaled = np.nan_to_num(matrix / spread[..., None] / spread[..., None, :], nan=-2)
    symmetric = (np.abs(scaled - scaled.mT) <= 2**-26).all(axis=(-2, -1))
    return 1.0 * (symmetric & (np.linalg.eigvalsh(scaled)[..., 0] >= -(2**-26)))


def _sized(name: str, array: Floats, axis: Real, size: Real) -> Real:
    if array.shape[int(axis)] != _one_size(size):
        raise ValueError(f"{name} has shape {array.shape}, but axis {axis:g} must be {size:g} long")
    return size


def _entry(name: str, origin: Real, array: Floats, *indices: Real) -> Real:
    """Where indices count from 0, a negative one counts from the end."""
    rank = array.ndim - len(indices)
    places, gaps = [], False
    for index, size in zip(indices, array.shape[rank:], strict=True):
        gaps = gaps | np.isnan(index)
        index = np.where(np.isnan(index), origin, index)
        bad = (index < (origin or -size)) | (index >= size + origin) | (index % 1 != 0)
        if bad.any():
            span = f"{origin:g} to {size + origin - 1:g}"
            raise ValueError(f"{name} has no index {index[bad][0]:g}: they run from {span}")
        places.append((index - origin).astype(int))
    return np.where(gaps, np.nan, array[(*np.indices(array.shape[:rank], sparse=True), *places)])


def _steps(low: Real, high: Real, axes: Real) -> Floats:
    """From `low` along a new first axis, as far as the longest range goes."""
    _refuse((low % 1 > 0) | (high % 1 > 0), "the limits of a sum must be whole numbers")
    longest = np.nan_to_num(high - low + 1).max(initial=0)
    return low + np.arange(longest).reshape(-1, *[1] * int(axes))


def _counted(low: Real, high: Real, axes: Real) -> Floats:
    steps = _steps(low, high, axes)
    return np.where(steps <= high, steps, np.nan)


def _total(terms: Real, low: Real, high: Real, axes: Real) -> Real:
    return np.where(_steps(low, high, axes) <= high, terms, 0.0).sum(axis=0)


class MatrixFormula:
    """`parts(xp, rank, *arguments)` gives the `scalars` that `formula` takes, then the matrices.

    `shapes` has each array's trailing sides: a number, the name of a dimension, or None for any.
    """

    def __init__(
        self,
        arguments: Sequence[Argument],
        formula: Callable | None,
        parts: Callable,
        scalars: slice,
        shapes: Mapping[str, tuple],
        symmetric: Sequence[str],
        arrange: Callable = lambda x, y: x[0],
        needs: str = "",
    ) -> None:
        self.arguments, self.parts, self.scalars = arguments, parts, scalars
        self.shapes, self.symmetric, self.arrange = shapes, symmetric, arrange
        # The first operand carries the shape of the designs, and is NaN where one is missing.
        self.method = formula and Method(
            lambda require, _, *values: values, formula, excuse=undefined(needs)
        )

    def __call__(self, /, **given: Any) -> Any:
        arrays, values, leading = self._arrays(given), {}, {}
        missing = []
        for argument in self.arguments:
            name, array = argument.name, arrays[argument.name]
            leading[name] = array.shape[: array.ndim - argument.axes]
            index = (slice(0, None),) * len(leading[name])
            values[name], gaps = checked(argument, array, index)
            missing.append(gaps)
        shape = common_shape(leading.items())
        for name in self.symmetric:
            _require_symmetry(name, values[name])
        with np.errstate(all="ignore"):
            parts = self.parts(ARRAYS, len(shape), *values.values())
        blank = np.where(reduce(np.logical_or, missing, np.False_), np.nan, 1.0)
        matrices = [_scaled(np.broadcast_to(blank, shape), x) for x in parts[self.scalars.stop :]]
        # Each array keeps its own leading shape, so that it broadcasts even if it is not used.
        for name in self.shapes:
            blank = blank * np.ones(leading[name])
        inputs = [(_PART, blank[()])]
        inputs += [(_PART, values[x.name]) for x in self.arguments if not x.axes]
        inputs += [(_PART, np.asarray(x)[()]) for x in parts[self.scalars]]
        result = evaluate(self.method, inputs) if self.method else ()
        return self.arrange(result if type(result) is tuple else (result,), matrices)

    def _arrays(self, given: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """Each argument with all its axes, and the dimensions as the arrays have them."""
        optional = {side for sides in self.shapes.values() for side in sides}
        arrays = {k: numbers(k, x) for k, x in given.items() if x is not None or k not in optional}
        sizes: dict[Any, tuple[int, str]] = {}
        # Vectors come last, as the others may tell how to read them.
        for name, sides in sorted(self.shapes.items(), key=lambda item: item[1][1:] == (1,)):
            array, shape = arrays[name], arrays[name].shape
            if sides[1:] == (1,) and shape:
                rows = sizes.get(sides[0], sides)[0]
                if len(shape) == 1 or shape[-1] != 1 or (rows == 1 and shape[-2] != 1):
                    arrays[name] = array = array[..., None]
            wanted = ", ".join("any" if side is None else str(side) for side in sides)
            refusal = f"{name} must have the shape (..., {wanted}), got {shape}"
            if array.ndim < len(sides):
                raise ValueError(refusal)
            for side, size in zip(sides, array.shape[-len(sides) :], strict=True):
                if isinstance(side, str):
                    known, source = sizes.setdefault(side, (size, name))
                    if known != size:
                        raise ValueError(f"{refusal}, where {source} has {side} = {known}")
                elif side not in (None, size):
                    raise ValueError(refusal)
        for side, (size, source) in sizes.items():
            value = arrays.setdefault(side, np.asarray(size))
            _refuse(
                np.ma.filled(abs(value - 1.0 * size) > 0, False),
                f"{side} must be {size}, as in {source}",
            )
        return arrays
