"""The table of matrix operations. Matrices lie on the last two axes, and the others broadcast.

The index of a sum or a product runs along an axis of its own, in front of those of the designs.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from ..engine.arguments import at_index
from ..engine.functions import Floats, Real
from .formulas import stacked
from .inverses import EPSILON, HALF_THE_DIGITS, has_gaps, inverted, log_determinant
from .watched import WATCHED

_EIGENVALUE_ROUNDINGS = 16  # for each row: an eigenvalue so little below zero is zero


def refuse(bad: Any, message: str) -> None:
    if np.any(bad):
        raise ValueError(message + at_index(np.unravel_index(np.argmax(bad), np.shape(bad))))


def _one_size(value: Real) -> int:
    sizes = np.unique(np.asarray(value)[~np.isnan(value)])
    if len(sizes) != 1 or sizes[0] % 1:
        raise ValueError(f"a matrix's size must be one whole number for all designs, got {value}")
    return int(sizes[0])


def _as_matrix(scalar: Real) -> Floats:
    return np.asarray(scalar)[..., None, None]


def _ones(rows: Real, columns: Real) -> Floats:
    return np.ones((_one_size(rows), _one_size(columns)))


def _blocks(rows: Real, columns: Real, *blocks: Floats) -> Floats:
    leading = np.broadcast_shapes(*(x.shape[:-2] for x in blocks))
    full = [np.broadcast_to(x, leading + x.shape[-2:]) for x in blocks]
    return np.block([full[i * int(columns) : (i + 1) * int(columns)] for i in range(int(rows))])


def _kronecker(a: Floats, b: Floats) -> Floats:
    both = a[..., :, None, :, None] * b[..., None, :, None, :]
    return both.reshape(*both.shape[:-4], a.shape[-2] * b.shape[-2], a.shape[-1] * b.shape[-1])


def _sliced(matrix: Floats, *ends: Real) -> Floats:
    rows, columns = (range(*map(_one_size, part)) for part in (ends[:3], ends[3:]))
    for kept, size in zip((rows, columns), matrix.shape[-2:], strict=True):
        if kept and not 0 <= kept[0] <= kept[-1] < size:
            raise ValueError(f"a slice is out of range for shape {matrix.shape[-2:]}")
    return matrix[..., slice(rows.start, rows.stop, rows.step), :][..., list(columns)]


def _inverse(name: str, matrix: Floats) -> Floats:
    found = inverted(matrix)
    refuse(found.is_singular, f"{name} is singular")
    return np.where(np.isinf(found.inverse), np.nan, found.inverse)


def _determinant(matrix: Floats) -> Real:
    sign, log, roundings = log_determinant(matrix)
    value = np.where(log == -np.inf, 0.0, sign * WATCHED.exp(log))
    return np.where(roundings == 0, np.rint(value), value)[()]


def _raised(name: str, matrix: Floats, exponent: Real) -> Floats:
    """A power that is not whole is that of a symmetric matrix, through its eigenvalues."""
    exponent = np.asarray(exponent)
    if not (exponent % 1 > 0).any():
        return _whole_power(name, matrix, exponent)
    require_symmetry(f"for this power, {name}", matrix)
    gaps = has_gaps(matrix)[..., None]
    values, vectors = np.linalg.eigh(np.where(gaps[..., None], 1.0, matrix))
    rounding = _EIGENVALUE_ROUNDINGS * EPSILON * matrix.shape[-1] * values[..., -1:]
    values = np.where(values > -rounding, np.maximum(values, 0), values)
    is_zero_to_a_negative = (values == 0) & (exponent[..., None] < 0)
    is_complex = (values < 0) & (exponent[..., None] % 1 > 0)
    refuse(((is_zero_to_a_negative | is_complex) & ~gaps).any(-1), f"{name} has no such real power")
    powers = np.where(gaps, np.nan, values) ** exponent[..., None]
    return vectors * powers[..., None, :] @ vectors.mT


def _whole_power(name: str, matrix: Floats, exponent: Floats) -> Floats:
    """By repeated squaring, with each design taking the squares that its own exponent needs."""
    identity, power = np.eye(matrix.shape[-1]), _as_matrix(exponent)
    if (power < 0).any():
        matrix = np.where(power < 0, _inverse(name, np.where(power < 0, matrix, identity)), matrix)
    result, rest = identity + 0 * power * matrix, np.abs(np.nan_to_num(power))
    while rest.any():
        result, rest = result @ np.where(rest % 2 == 1, matrix, identity), rest // 2
        if rest.any():
            matrix = matrix @ np.where(rest > 0, matrix, identity)
    return result


def correlations(matrix: Floats) -> Floats:
    """So that the units of the variables do not matter."""
    spread = np.sqrt(np.abs(np.diagonal(matrix, axis1=-2, axis2=-1)))
    spread = np.where(spread == 0, 1.0, spread)
    return matrix / spread[..., None] / spread[..., None, :]


def _is_unsymmetric(matrix: Floats) -> Any:
    """An asymmetry in the last half of the digits is rounding, as in a computed inverse."""
    with np.errstate(all="ignore"):
        scaled = correlations(matrix)
        return (np.abs(scaled - scaled.mT) > HALF_THE_DIGITS * (1 + np.abs(scaled))).any((-2, -1))


def require_symmetry(name: str, matrix: Floats) -> None:
    refuse(_is_unsymmetric(matrix), f"{name} must be symmetric")


def _if_covariance(matrix: Floats) -> Real:
    """1 for a symmetric matrix with no negative eigenvalue, beyond rounding, and otherwise NaN."""
    with np.errstate(all="ignore"):
        scaled = np.nan_to_num(correlations(matrix), nan=-1.0, posinf=-1.0, neginf=-1.0)
        try:
            np.linalg.cholesky(scaled + HALF_THE_DIGITS * np.eye(matrix.shape[-1]))
            is_positive: Any = np.True_
        except np.linalg.LinAlgError:
            is_positive = np.linalg.eigvalsh(scaled)[..., 0] > -HALF_THE_DIGITS
    return np.where(is_positive & ~_is_unsymmetric(matrix), 1.0, np.nan)[()]


def _sized(name: str, array: Floats, axis: Real, size: Real) -> Real:
    if array.shape[int(axis)] != _one_size(size):
        raise ValueError(f"{name} has shape {array.shape}, but axis {axis:g} must be {size:g} long")
    return size


def _single(name: str, matrix: Floats) -> Real:
    if matrix.shape[-2:] != (1, 1):
        raise ValueError(f"{name} is used as a scalar, but has shape {matrix.shape[-2:]}")
    return matrix[..., 0, 0]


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


def _entries(matrix: Floats, axes: Real) -> Real:
    """Its entries as scalars, along two new axes in front of so many others."""
    padded = matrix.reshape((1,) * (int(axes) + 2 - matrix.ndim) + matrix.shape)
    return np.moveaxis(padded, (-2, -1), (0, 1))


def _from_entries(entries: Real, like: Floats, axes: Real) -> Floats:
    return np.moveaxis(entries + np.zeros_like(_entries(like, axes)), (0, 1), (-2, -1))


def counted(low: Real, high: Real, axes: Real) -> Floats:
    """An index along a new first axis, with NaN past its end.

    As in SymPy, limits that cross stand for the terms between them, to be taken away.
    """
    refuse((low % 1 > 0) | (high % 1 > 0), "the limits of a sum must be whole numbers")
    first, count = np.minimum(low, high + 1), np.abs(high - low + 1)
    steps = np.arange(np.nan_to_num(count).max(initial=0)).reshape(-1, *[1] * int(axes))
    return np.where(steps < count, first + steps, np.nan)


def direction(low: Real, high: Real) -> Real:
    """1, or -1 where the limits cross."""
    return WATCHED.where(WATCHED.at_most(low, high + 1), 1.0, -1.0)


def _total(terms: Real, index: Floats, way: Real) -> Real:
    return way * np.where(np.isnan(index), 0.0, terms).sum(axis=0)


def _multiplied(terms: Real, index: Floats, way: Real) -> Real:
    return WATCHED.power(np.where(np.isnan(index), 1.0, terms).prod(axis=0), way)


def _matrix_total(terms: Floats, index: Floats, way: Real) -> Floats:
    return _total(terms, _as_matrix(index), _as_matrix(way))


def _matrix_multiplied(terms: Floats, index: Floats, way: Real) -> Floats:
    identity = np.eye(terms.shape[-1])
    factors = np.where(np.isnan(_as_matrix(index)), identity, terms)
    product = reduce(np.matmul, factors, identity)
    crossed = _inverse("the product", np.where(_as_matrix(way) < 0, product, identity))
    return WATCHED.where(_as_matrix((way + 1) / 2), product, crossed)


GIVING_MATRICES: dict[str, Callable] = {
    "identity": lambda size: np.eye(_one_size(size)),
    "ones": _ones,
    "zeros": lambda rows, columns: 0 * _ones(rows, columns),
    "stacked": stacked,
    "blocks": _blocks,
    "transposed": lambda matrix: matrix.mT,
    "added": lambda *matrices: reduce(np.add, matrices),
    "entrywise": lambda *matrices: reduce(np.multiply, matrices),
    "scaled": lambda factor, matrix: _as_matrix(factor) * matrix,
    "product": np.matmul,
    "kronecker": _kronecker,
    "inverse": _inverse,
    "raised": _raised,
    "sliced": _sliced,
    "diagonal": lambda matrix: np.diagonal(matrix, axis1=-2, axis2=-1)[..., None],
    "diagonal_matrix": lambda matrix, rows, columns: (
        np.eye(_one_size(rows), _one_size(columns)) * matrix
    ),
    "chosen": lambda truth, yes, no: WATCHED.where(_as_matrix(truth), yes, no),
    "from_entries": _from_entries,
    "matrix_total": _matrix_total,
    "matrix_multiplied": _matrix_multiplied,
}
GIVING_SCALARS: dict[str, Callable] = {
    "trace": lambda matrix: np.einsum("...ii->...", matrix),
    "determinant": _determinant,
    "entry": _entry,
    "entries": _entries,
    "single": _single,
    "if_covariance": _if_covariance,
    "sized": _sized,
    "counted": counted,
    "direction": direction,
    "total": _total,
    "multiplied": _multiplied,
}
