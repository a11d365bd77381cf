"""The table of matrix operations, where the scalars are wide numbers and matrices stay floats.

A determinant, a sum and a product may be of any size. A matrix that leaves the range of floating
point becomes NaN.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..engine.functions import Floats, Functions
from .inverses import EPSILON, log_determinant
from .matrices import GIVING_MATRICES, GIVING_SCALARS
from .wide import Wide, rounding
from .wide_functions import WIDE

# Below this, the terms that underflow in a product of matrices could outweigh its rounding.
_LEAST_PRODUCT = np.finfo(float).tiny / EPSILON


def _on_floats(function: Callable, *arguments: Any) -> Floats:
    result = function(*(x.floats() if isinstance(x, Wide) else x for x in arguments))
    return np.where(np.isinf(result), np.nan, result)


def _scalar_from_floats(function: Callable, *arguments: Any) -> Wide:
    return Wide.of(_on_floats(function, *arguments))


def _without_underflow(function: Callable, *arguments: Any) -> Floats:
    """A product, with NaN for one that is too small as a whole although some term is not zero."""
    operands = [x.floats() if isinstance(x, Wide) else x for x in arguments]
    terms = [np.isfinite(x.log) if isinstance(x, Wide) else np.asarray(x) != 0 for x in arguments]
    product, has_terms = _on_floats(function, *operands), function(*terms)
    is_lost = (np.abs(product) < _LEAST_PRODUCT).all((-2, -1)) & has_terms.any((-2, -1))
    # Terms of an ordinary size may cancel to 0.
    sizes = function(*map(np.abs, operands))
    is_lost &= (sizes < _LEAST_PRODUCT).all((-2, -1))
    return np.where(is_lost[..., None, None], np.nan, product)


def _wide_determinant(matrix: Floats) -> Wide:
    sign, log, condition = log_determinant(matrix)
    return Wide.from_log(sign, log, rounding(log, condition + np.abs(log)))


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


_PRODUCTS = "product", "scaled", "entrywise", "kronecker"
WIDE_MATRICES = Functions(
    **vars(WIDE)
    | {name: partial(_on_floats, f) for name, f in GIVING_MATRICES.items()}
    | {name: partial(_without_underflow, GIVING_MATRICES[name]) for name in _PRODUCTS}
    | {name: partial(_scalar_from_floats, f) for name, f in GIVING_SCALARS.items()}
    | {
        "determinant": _wide_determinant,
        "total": lambda terms, index, way: way * _along_index(operator.add, 0.0, terms, index),
        "multiplied": lambda terms, index, way: WIDE.power(
            _along_index(operator.mul, 1.0, terms, index), way
        ),
    }
)
