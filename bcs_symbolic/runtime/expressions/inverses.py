"""Inverses and determinants, with a test for singularity that the units cannot sway.

A matrix counts as singular if rounding its entries could make it so, after its rows and columns
have been scaled to a common size.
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


def inverted(matrix: Floats) -> Inverted:
    """A matrix with an entry that is not finite gives NaN. Most need no scaling."""
    with np.errstate(all="ignore"):
        gaps = has_gaps(matrix)
        if gaps.any():
            matrix = np.where(gaps[..., None, None], np.eye(matrix.shape[-1]), matrix)
        inverse, condition = _inverted_as_it_is(matrix)
        condition = np.array(condition)
        if (suspects := condition * HALF_THE_DIGITS > 1).any():
            scaled, rows, columns = balanced(matrix[suspects])
            again = _inverted_as_it_is(scaled)
            inverse[suspects] = np.ldexp(again.inverse, -(rows + columns).mT)
            condition[suspects] = again.condition
        inverse[gaps], condition[gaps] = np.nan, np.nan
        return Inverted(inverse, condition)


class Determinant(NamedTuple):
    sign: Floats
    log: Floats
    condition: Floats


def log_determinant(matrix: Floats) -> Determinant:
    """That of a singular matrix is exactly 0."""
    found = inverted(matrix)
    with np.errstate(all="ignore"):
        is_known = ~np.isnan(found.condition)
        matrix = np.where(is_known[..., None, None], matrix, 1.0)
        scaled, rows, columns = balanced(matrix)
        sign, log = np.linalg.slogdet(scaled)
        log = log + np.log(2) * (rows.sum(axis=(-2, -1)) + columns.sum(axis=(-2, -1)))
    log = np.where(found.is_singular, -np.inf, np.where(is_known, log, np.nan))
    return Determinant(np.where(found.is_singular, 1.0, sign), log, found.condition)
