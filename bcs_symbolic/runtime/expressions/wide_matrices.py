"""The table of matrix operations, where the scalars are wide numbers and matrices stay floats.

A determinant, a sum and a product may be of any size. An entry that overflows becomes NaN. One that
underflows becomes a given `floor`, so that a second run with another floor shows if it matters.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..engine.functions import Floats, Functions
from .inverses import log_determinant
from .matrices import GIVING_MATRICES, GIVING_SCALARS
from .wide import SMALLEST_NORMAL, Wide, rounding
from .wide_functions import WIDE


def _narrowed(arguments: tuple) -> list:
    return [x.floats() if isinstance(x, Wide) else x for x in arguments]


def _without_overflow(result: Floats) -> Floats:
    return np.where(np.isinf(result), np.nan, result)


def _scalar_from_floats(function: Callable, *arguments: Any) -> Wide:
    return Wide.of(_without_overflow(function(*_narrowed(arguments))))


def _wide_determinant(matrix: Floats) -> Wide:
    sign, log, roundings = log_determinant(matrix)
    found = Wide.from_log(sign, log, rounding(log, roundings + np.abs(log)))
    return Wide.of(np.rint(found.value)).where(roundings == 0, found)


def _along_index(combine: Callable, neutral: float, terms: Any, index: Wide) -> Wide:
    """By halves, so that a long sum takes few steps."""
    terms = Wide.of(neutral).where(np.isnan(index.value), Wide.of(terms))
    total = Wide.of(np.full(terms.value.shape[1:], neutral))
    while count := len(terms.value):
        if count % 2:
            total = combine(total, terms.mapped(operator.itemgetter(-1)))
        halves = slice(count // 2), slice(count // 2, 2 * (count // 2))
        terms = combine(*(terms.mapped(operator.itemgetter(half)) for half in halves))
    return total


_WIDE_SCALARS = {name: partial(_scalar_from_floats, f) for name, f in GIVING_SCALARS.items()} | {
    "determinant": _wide_determinant,
    "total": lambda terms, index, way: way * _along_index(operator.add, 0.0, terms, index),
    "multiplied": lambda terms, index, way: WIDE.power(
        _along_index(operator.mul, 1.0, terms, index), way
    ),
}


class WideMatrices(Functions):
    """The operations for one run. Afterwards `has_underflowed` tells if the floor was used."""

    def __init__(self, floor: float) -> None:
        matrices = {name: partial(self._matrix, f) for name, f in GIVING_MATRICES.items()}
        super().__init__(**vars(WIDE), **_WIDE_SCALARS, **matrices)
        self._floor, self.has_underflowed = floor, False

    def _matrix(self, function: Callable, *arguments: Any) -> Floats:
        scalars = (x for x in arguments if isinstance(x, Wide))
        losses: list = [x for x in scalars if (~x.is_float & (x.log < 0)).any()]
        with np.errstate(under="call", call=lambda *report: losses.append(report)):
            result = _without_overflow(function(*_narrowed(arguments)))
        if not losses:
            return result
        self.has_underflowed = True
        return np.where(np.abs(result) < SMALLEST_NORMAL, self._floor, result)
