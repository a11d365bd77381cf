"""Match the user's values to an expression's symbols, and check them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy as sp

from bcs_symbolic.calculus.laws import RandomMatrix
from bcs_symbolic.runtime.engine.arguments import finite_array, finite_number
from bcs_symbolic.runtime.engine.functions import Floats

_EPSILON = np.finfo(float).eps


def matched(x: sp.Basic, values: Mapping) -> dict[sp.Basic, Any]:
    """A symbol takes its own value, or else that of its name. Spare values are ignored."""
    if not isinstance(values, Mapping):
        raise ValueError(f"values must map symbols or their names to values, got {values!r}")
    laws = x.atoms(RandomMatrix)
    names = sorted(law.name for law in laws)
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two different random matrices are named {repeated[0]}")
    indices = {i for term in x.atoms(sp.Sum, sp.Product, sp.Lambda) for i in term.variables}
    symbols = x.atoms(sp.Symbol, sp.MatrixSymbol) - laws
    known = {symbol.name for symbol in symbols}
    by_name: dict[str, list] = {}
    for key, value in values.items():
        if not isinstance(key, str | sp.Symbol | sp.MatrixSymbol):
            raise ValueError(f"a key of values must be a symbol or its name, got {key}")
        name = key if isinstance(key, str) else key.name
        if isinstance(key, RandomMatrix) or (name in names and name not in known):
            raise ValueError(f"{name} is random, so it takes no value")
        by_name.setdefault(name, []).append((key, value))
    found = {}
    for symbol in symbols:
        given = by_name.get(symbol.name, [])
        if len(given) > 1 and sum(other.name == symbol.name for other in symbols) > 1:
            given = [pair for pair in given if pair[0] == symbol] or given
        if any(not np.array_equal(value, given[0][1]) for _, value in given[1:]):
            raise ValueError(f"values gives {symbol.name} more than one value")
        if given:
            found[symbol] = given[0][1]
    if missing := sorted({symbol.name for symbol in symbols - indices - set(found)}):
        spare = ", ".join(sorted(set(by_name) - known))
        hint = f" (it gives {spare}, which the expression does not hold)" if spare else ""
        raise ValueError(f"values has no value for {', '.join(missing)}{hint}")
    return found


def _floats(name: str, value: Any) -> Floats:
    try:
        array = np.asarray(value.as_explicit() if isinstance(value, sp.MatrixExpr) else value)
        array = array.astype(float) if array.dtype == object else array
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a number or an array of numbers, got {value}") from None
    return finite_array(name, value if np.ma.is_masked(value) else array, array.ndim)


def number(symbol: sp.Symbol, value: Any) -> float:
    result = finite_number(symbol.name, _floats(symbol.name, value))
    exact = sp.Rational(result)
    for fact, holds in sorted(symbol.assumptions0.items(), key=lambda x: (not x[1], len(x[0]))):
        if "rational" not in fact and getattr(exact, f"is_{fact}", None) is (not holds):
            declared = fact if holds else f"not {fact}"
            raise ValueError(f"{symbol.name} is declared {declared}, but its value is {value}")
    return result


def matrix(symbol: sp.MatrixSymbol, value: Any, shape: tuple[int, int]) -> Floats:
    array = _floats(symbol.name, value)
    if array.ndim < 2 and 1 in shape and array.size == shape[0] * shape[1]:
        array = array.reshape(shape)
    if array.shape != shape:
        raise ValueError(f"{symbol.name} must be {shape[0]} x {shape[1]}, got shape {array.shape}")
    if symbol == symbol.T:
        _check_symmetric(symbol.name, array)
    return array


def _check_symmetric(name: str, array: Floats) -> None:
    """Entries may differ in the last half of their digits, as those of a computed inverse do."""
    spread = np.sqrt(np.abs(array.diagonal()))
    if (np.abs(array - array.T) > _EPSILON**0.5 * (np.outer(spread, spread) + abs(array))).any():
        raise ValueError(f"{name} must be symmetric")


def root(name: str, covariance: Floats, definite: bool) -> Floats:
    """C with CC' = covariance, and as many columns as its rank (one at least)."""
    _check_symmetric(name, finite_array(name, covariance, 2))
    spread = np.sqrt(np.abs(covariance.diagonal()))
    units = np.where(spread > 0, spread, 1)
    roots, vectors = np.linalg.eigh(covariance / np.outer(units, units))
    rounding = 16 * _EPSILON * len(roots)
    if roots[0] > rounding:
        return np.asarray(np.linalg.cholesky(covariance), dtype=float)
    if definite or roots[0] < -rounding:
        raise ValueError(f"{name} must be positive {'definite' if definite else 'semidefinite'}")
    kept = roots > rounding
    if not kept.any():
        return np.zeros((len(roots), 1))
    return spread[:, None] * vectors[:, kept] * np.sqrt(roots[kept])
