"""Match the user's values to an expression's symbols, and check them as `evaluator` does."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from bcs_symbolic.calculus.inputs import distinct_nodes
from bcs_symbolic.calculus.law_checks import ROUNDINGS
from bcs_symbolic.calculus.laws import RandomMatrix
from bcs_symbolic.numeric.signature import Slot, measure
from bcs_symbolic.runtime.engine.arguments import numbers
from bcs_symbolic.runtime.engine.broadcasting import checked
from bcs_symbolic.runtime.engine.functions import Floats
from bcs_symbolic.runtime.expressions.inverses import EPSILON
from bcs_symbolic.runtime.expressions.matrices import correlations, require_symmetry

_NAMED = sp.Symbol | sp.MatrixSymbol | sp.IndexedBase


class Value(NamedTuple):
    array: Floats
    origin: int = 0  # an array's first index


def matched(x: sp.Basic, values: Mapping) -> dict[sp.Basic, Value]:
    """A symbol takes its own value, or else that of its name. Spare values are ignored.

    A dimension that is not given is read from a matrix that is.
    """
    if not isinstance(values, Mapping):
        raise ValueError(f"values must map symbols or their names to values, got {values!r}")
    nodes = list(distinct_nodes([x], lambda node: isinstance(node, sp.IndexedBase)))
    laws = {node for node in nodes if isinstance(node, RandomMatrix)}
    names = sorted(law.name for law in laws)
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two different random matrices are named {repeated[0]}")
    symbols = {node for node in nodes if isinstance(node, _NAMED)} - laws
    found = _by_symbol(symbols, values, set(names))
    for matrix in sorted(filter(lambda x: x.is_Matrix, found), key=str):
        lengths = _floats(matrix.name, found[matrix]).shape
        sides = matrix.shape if len(lengths) == 2 else [x for x in matrix.shape if x != 1]
        found = {x: k for x, k in zip(sides, lengths, strict=False) if x.is_Symbol} | found
    binders = (node for node in nodes if isinstance(node, sp.Sum | sp.Product | sp.Lambda))
    indices = {index for node in binders for index in node.variables}
    if missing := sorted({symbol.name for symbol in symbols - indices - set(found)}):
        spare = {getattr(key, "name", key) for key in values} - {x.name for x in symbols}
        hint = f" (it gives {', '.join(sorted(spare))}, which the expression does not hold)"
        raise ValueError(f"values has no value for {', '.join(missing)}{hint if spare else ''}")
    scalars = {x: _checked(x, value, nodes, {}) for x, value in found.items() if not x.is_Matrix}
    sizes = {
        x: sp.Rational(value.array.item()) for x, value in scalars.items() if not value.array.ndim
    }
    return scalars | {x: _checked(x, found[x], nodes, sizes) for x in found.keys() - scalars.keys()}


def _by_symbol(symbols: set[sp.Basic], values: Mapping, random: set[str]) -> dict[sp.Basic, Any]:
    known = [symbol.name for symbol in symbols]
    by_name: dict[str, dict] = {}
    for key, value in values.items():
        if not isinstance(key, str | _NAMED):
            raise ValueError(f"a key of values must be a symbol or its name, got {key}")
        name = key if isinstance(key, str) else key.name
        if isinstance(key, RandomMatrix) or (name in random and name not in known):
            raise ValueError(f"{name} is random, so it takes no value")
        by_name.setdefault(name, {})[key] = value
    found = {}
    for symbol in (x for x in symbols if x.name in by_name):
        given = by_name[symbol.name]
        is_own = symbol in given and known.count(symbol.name) > 1
        first, *others = [given[symbol]] if is_own else given.values()
        if any(not np.array_equal(other, first) for other in others):
            raise ValueError(f"values gives {symbol.name} more than one value")
        found[symbol] = first
    return found


def _floats(name: str, value: Any) -> np.ndarray:
    return numbers(name, value.as_explicit() if isinstance(value, sp.MatrixExpr) else value)


def _checked(symbol: sp.Basic, value: Any, nodes: list[sp.Basic], sizes: Mapping) -> Value:
    slot, array = Slot(symbol.name, [symbol]), _floats(symbol.name, value)
    measure(slot, nodes)
    if symbol.is_Matrix:
        shape = tuple(side.xreplace(sizes) for side in symbol.shape)
        if array.ndim < 2 and 1 in shape and array.size == shape[0] * shape[1]:
            array = array.reshape(shape)
        if array.shape != shape:
            raise ValueError(
                f"{slot.name} must be {shape[0]} x {shape[1]}, got shape {array.shape}"
            )
    if array.ndim != len(slot.shape):
        raise ValueError(f"{slot.name} must have {len(slot.shape)} axes, got shape {array.shape}")
    floats, missing = checked(slot.check(), array, ())
    if missing:
        raise ValueError(f"{slot.name} must be finite, with nothing missing")
    if slot.symmetric:
        require_symmetry(slot.name, floats)
    return Value(np.asarray(floats), slot.origin)


def covariance_root(name: str, covariance: Floats, definite: bool) -> Floats:
    """C with CC' = covariance, and as many columns as its rank (one at least)."""
    if not np.isfinite(covariance).all():
        raise ValueError(f"{name} must be finite")
    require_symmetry(name, covariance)
    roots, vectors = np.linalg.eigh(correlations(covariance))
    rounding = ROUNDINGS * EPSILON * len(roots)
    if roots[0] > rounding:
        return np.asarray(np.linalg.cholesky(covariance), dtype=float)
    if definite or roots[0] < -rounding:
        raise ValueError(f"{name} must be positive {'definite' if definite else 'semidefinite'}")
    kept = roots > rounding
    if not kept.any():
        return np.zeros((len(roots), 1))
    return np.sqrt(covariance.diagonal())[:, None] * vectors[:, kept] * np.sqrt(roots[kept])
