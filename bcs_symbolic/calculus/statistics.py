"""Means and cumulants: exact for polynomials, and as series for smooth functions of them.

The modules for series are imported only when one is asked for.
"""

from collections.abc import Iterable
from typing import Any, TypeAlias

import sympy as sp

from .domain import Domain
from .exact import moments
from .inputs import as_expression, as_sympy
from .laws import RandomMatrix
from .results import Parts, parts_of, qualified

Growing: TypeAlias = sp.Symbol | Iterable[sp.Symbol] | None


def expectation(expression: Any, *, growing: Growing = None, order: Any = None) -> sp.Expr:
    """The mean of a scalar or matrix expression; a 1 x 1 matrix gives a scalar.

    It is exact for a polynomial in `Normal` matrices, `Wishart` matrices and their inverses, built
    with sums, products, powers, transposes, traces and entries. With `growing` and `order`, a
    scalar may be any smooth function of such polynomials, and the result is its series, as in
    `expand_in`. Anything else raises ValueError, as does a moment that cannot exist.
    """
    given, expression = as_sympy(expression), as_expression(expression)
    is_constant = not expression.has(RandomMatrix)
    if growing is None and order is None:
        moment = moments.mean(expression)
        if is_constant and given != expression and moment.value.is_Matrix == given.is_Matrix:
            return qualified(parts_of(given)._replace(value=moment.value))
        return _exact(moment, [expression])
    from .series.constants import expand_in

    symbols = _checked(growing, order)
    if isinstance(expression, sp.MatrixBase) and not is_constant:
        from .series.cumulants import entrywise

        means = [cumulant(x, growing=symbols, order=order) for x in expression]
        return entrywise(expression.shape, means)
    if is_constant or (expression.is_Matrix and expression.shape != (1, 1)):
        return expand_in(expectation(given), growing=symbols, order=order)
    return cumulant(expression, growing=symbols, order=order)


def cumulant(*expressions: Any, growing: Growing = None, order: Any = None) -> sp.Expr:
    """The joint cumulant of scalars: `cumulant(x, x, x)` is the third cumulant of x.

    `growing` and `order` are as in `expectation`.
    """
    parts = [as_expression(x) for x in expressions]
    if (growing is None and order is None) or not parts:
        return _exact(moments.joint_cumulant(*parts), parts)
    from .series.cumulants import cumulant_series

    return cumulant_series(parts, _checked(growing, order), sp.S(order))


def covariance(left: Any, right: Any, *, growing: Growing = None, order: Any = None) -> sp.Expr:
    """The covariance of two scalars, or the covariance matrix of two column vectors."""
    left, right = as_expression(left), as_expression(right)
    if not all(x.is_Matrix and x.cols == 1 and x.rows != 1 for x in (left, right)):
        return cumulant(left, right, growing=growing, order=order)
    if growing is not None and all(isinstance(x, sp.MatrixBase) for x in (left, right)):
        from .series.cumulants import entrywise

        symbols = _checked(growing, order)
        entries = [cumulant(a, b, growing=symbols, order=order) for a in left for b in right]
        return entrywise((left.rows, right.rows), entries)
    centred = (left - moments.expectation(left)) * right.T
    return expectation(centred, growing=growing, order=order)


def variance(expression: Any, *, growing: Growing = None, order: Any = None) -> sp.Expr:
    """The variance of a scalar, or the covariance matrix of a column vector."""
    return covariance(expression, expression, growing=growing, order=order)


def existence_condition(*expressions: Any) -> sp.Basic:
    """When the expectation of one expression, or the joint cumulant of several, exists.

    k factors W^-1 are integrable when df > dim + 2k - 1.
    """
    return moments.existence_condition(*map(as_expression, expressions))


def _exact(moment: moments.Moment, expressions: list[sp.Basic]) -> sp.Expr:
    if not any(x.has(RandomMatrix) for x in expressions):
        return moment.value
    return qualified(Parts(moment.value, domain=Domain.of(expressions, moment.margins)))


def _checked(growing: Growing, order: Any) -> list[sp.Symbol]:
    from .series.constants import checked_regime

    if growing is None or order is None:
        raise ValueError("give both growing and order for a series, or neither for the exact value")
    return checked_regime(growing, order)
