"""Putting numbers into formulas, to confirm that a residual is really not zero."""

from collections.abc import Mapping
from random import Random
from typing import Any

import sympy as sp

Point = dict[sp.Basic, sp.Basic]

DIGITS = 50
_TRIES = 12


def points(expression: sp.Basic, example: Mapping[sp.Basic, Any]) -> list[Point]:
    """The example, filled in several ways with small values that suit the remaining symbols.

    Points where denominators such as n - m - 1 are positive come first.
    """
    shapes = [size for matrix in expression.atoms(sp.MatrixExpr) for size in matrix.shape]
    ranges = [limit[2] for total in expression.atoms(sp.Sum) for limit in total.limits]
    sizes = sorted(sp.Tuple(*shapes, *ranges).free_symbols, key=str)
    given = dict.fromkeys(sizes, sp.Integer(2)) | {k: sp.sympify(v) for k, v in example.items()}
    rest = substituted(expression, given)
    if not _unknown(rest):
        return [given]
    found = []
    for seed in range(_TRIES):
        random, point = Random(seed), dict(given)
        while unknown := _unknown(substituted(rest, point)):
            point |= {symbol: _chosen(symbol, point, random) for symbol in unknown}
        found.append(point)
    bases = [power.base for power in rest.atoms(sp.Pow) if power.exp.is_negative]
    return sorted(found, key=lambda at: sum(bool(b.xreplace(at).is_negative) for b in bases))


def _unknown(expression: sp.Basic) -> list[sp.Basic]:
    """Indices first, since they decide which entries of an array are needed."""
    entries = expression.atoms(sp.Indexed)
    indices = {index for entry in entries for index in entry.indices if index.is_Symbol}
    return sorted(indices or entries or expression.free_symbols, key=str)


def _chosen(symbol: sp.Basic, point: Point, random: Random) -> sp.Basic:
    if isinstance(symbol, sp.MatrixSymbol):
        rows, columns = (int(sp.S(size).xreplace(point)) for size in symbol.shape)
        matrix = sp.ImmutableMatrix(rows, columns, lambda *_: random.randint(-2, 3))
        # A square one may stand for a covariance.
        return matrix * matrix.T + sp.eye(rows) if rows == columns else matrix
    value = sp.Integer(random.randint(2, 30))
    negative = symbol.is_nonpositive or (not symbol.is_nonnegative and random.random() < 0.25)
    return -value if negative else value


def substituted(expression: sp.Basic, point: Mapping[sp.Basic, Any]) -> sp.Basic:
    """Substitute, write out sums and matrix products, and substitute the entries that appear."""
    point = {key: sp.sympify(value) for key, value in point.items()}
    expression = expression.xreplace(point)
    if expression.has(sp.Sum, sp.MatrixExpr, sp.Indexed):
        # A matrix may be a key of the point only now that its shape is known.
        return expression.xreplace(point).doit().xreplace(point)
    return expression


def value_at(expression: sp.Basic, point: Point) -> sp.Basic | None:
    """The value to 50 digits, as a number or a matrix; None at a pole or off the real line."""
    try:
        value = substituted(expression, point)
    except (ValueError, ZeroDivisionError):
        return None
    if value.is_Matrix:
        value = value.as_explicit()
    value = value.evalf(DIGITS, chop=sp.Rational(1, 10**DIGITS) ** 2)
    entries = list(value) if value.is_Matrix else [value]
    return value if all(entry.is_Number and entry.is_finite for entry in entries) else None


def differ(left: sp.Basic, right: sp.Basic) -> bool:
    """Whether two values from `value_at` differ by more than their rounding."""
    pairs = zip(left, right, strict=True) if left.is_Matrix else [(left, right)]
    return any(abs(a - b) > (abs(a) + abs(b) + 1e-40) * sp.Rational(1, 10**30) for a, b in pairs)
