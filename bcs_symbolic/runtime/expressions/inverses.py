"""Inverses and determinants, with a test for singularity that the units cannot sway.

A matrix counts as singular if rounding its entries could make it so. For a computed inverse X, that
is ruled out if the spectral radius of |I - XA| + epsilon |X| |A| is below 1. Scaling the rows or
the columns does not change that radius. Most matrices pass a cheaper test on their norms.
"""

from typing import Any, NamedTuple

import numpy as np

from ..engine.functions import Floats

EPSILON = np.finfo(float).eps
HALF_THE_DIGITS = EPSILON**0.5
_SCALING_STEPS = 12  # each halves the range of exponents, of which floats have 2^11


class Inverted(NamedTuple):
    """`condition` bounds how much the inverse and the determinant magnify rounding."""

    inverse: Floats
    condition: Floats

    @property
    def is_singular(self) -> Any:
        return self.condition * EPSILON >= 1


class Balanced(NamedTuple):
    """A matrix is `matrix` times 2^(rows + columns), entry by entry."""

    matrix: Floats
    rows: Any
    columns: Any


def balanced(matrix: Floats) -> Balanced:
    """Ruiz's scaling, in powers of 2, brings each row's and column's largest entry near 1."""
    rows = columns = 0
    for _ in range(_SCALING_STEPS):
        size = np.abs(matrix)
        down, across = (np.frexp(size.max(axis=k, keepdims=True))[1] // 2 for k in (-1, -2))
        if not down.any() and not across.any():
            break
        matrix = np.ldexp(matrix, -down - across)
        rows, columns = rows + down, columns + across
    return Balanced(matrix, rows + np.zeros_like(down), columns + np.zeros_like(across))


def has_gaps(matrix: Floats) -> Any:
    """Whether an entry is not finite."""
    return ~np.isfinite(matrix).all(axis=(-2, -1))


def _inverted_as_it_is(matrix: Floats) -> Inverted:
    inverse: Any
    try:
        inverse = np.linalg.inv(matrix)
    except np.linalg.LinAlgError:
        has_zero_pivot = (np.linalg.slogdet(matrix).sign == 0)[..., None, None]
        regular = np.where(has_zero_pivot, np.eye(matrix.shape[-1]), matrix)
        inverse = np.where(has_zero_pivot, np.inf, np.linalg.inv(regular))
    squares = (np.einsum("...ij,...ij->...", x, x) for x in (matrix, inverse))
    return Inverted(inverse, np.nan_to_num(np.sqrt(np.multiply(*squares)), nan=np.inf))


def _componentwise_condition(matrix: Floats, inverse: Floats) -> Floats:
    identity = np.eye(matrix.shape[-1])
    doubt = np.abs(identity - inverse @ matrix) / EPSILON + np.abs(inverse) @ np.abs(matrix)
    is_lost = has_gaps(doubt)
    radius = np.abs(np.linalg.eigvals(np.where(is_lost[..., None, None], identity, doubt))).max(-1)
    return np.where(is_lost, np.inf, radius)


def inverted(matrix: Floats) -> Inverted:
    """A matrix with an entry that is not finite gives NaN."""
    with np.errstate(all="ignore"):
        if (gaps := has_gaps(matrix)).any():
            matrix = np.where(gaps[..., None, None], np.eye(matrix.shape[-1]), matrix)
        inverse, condition = _inverted_as_it_is(matrix)
        condition = np.array(condition)
        if (suspects := condition * HALF_THE_DIGITS > 1).any():
            scaled, rows, columns = balanced(matrix[suspects])
            again = _inverted_as_it_is(scaled).inverse
            inverse[suspects] = np.ldexp(again, -(rows + columns).mT)
            condition[suspects] = _componentwise_condition(scaled, again)
        inverse[gaps], condition[gaps] = np.nan, np.nan
        return Inverted(inverse, condition)


class Determinant(NamedTuple):
    """`roundings` bounds its relative error, and is 0 for a whole number that is known exactly.

    The logarithm is NaN where rounding hides the sign.
    """

    sign: Floats
    log: Floats
    roundings: Floats


def log_determinant(matrix: Floats) -> Determinant:
    with np.errstate(all="ignore"):
        sign, log = map(np.array, np.linalg.slogdet(matrix))
        # Hadamard's bound, the product of the rows' lengths, sets the scale of the rounding.
        bound = np.log(np.einsum("...ij,...ij->...i", matrix, matrix)).sum(axis=-1) / 2
        roundings = np.array(matrix.shape[-1] * np.exp(bound - log))
        if (suspects := ~(roundings * HALF_THE_DIGITS < 1) | ~np.isfinite(bound)).any():
            sign[suspects], log[suspects], roundings[suspects] = _with_care(matrix[suspects])
        # A matrix of small whole numbers has a whole determinant, which rounding cannot hide.
        if (is_small := bound < -np.log(HALF_THE_DIGITS)).any():
            is_whole = is_small & (np.rint(matrix) == matrix).all(axis=(-2, -1))
            whole = np.rint(np.linalg.det(matrix[is_whole]))
            sign[is_whole], log[is_whole] = np.copysign(1, whole + 0.0), np.log(np.abs(whole))
            roundings[is_whole] = 0
    return Determinant(sign, log, roundings)


def _with_care(matrices: Floats) -> Determinant:
    found = inverted(matrices)
    scaled, rows, columns = balanced(np.nan_to_num(matrices))
    sign, log = np.linalg.slogdet(scaled)
    log = log + np.log(2) * (rows.sum(axis=(-2, -1)) + columns.sum(axis=(-2, -1)))
    is_zero = (sign == 0) & ~has_gaps(matrices)
    log = np.where(found.condition * EPSILON < 1, log, np.where(is_zero, -np.inf, np.nan))
    return Determinant(np.where(is_zero, 1.0, sign), log, found.condition)
