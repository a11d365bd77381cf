"""Means and cumulants: exact for polynomials, and as series for smooth functions of them.

The modules for series are imported only when one is asked for.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Any, TypeAlias

import sympy as sp

from .exact import moments
from .inputs import as_expression, refuse_namesakes

Growing: TypeAlias = sp.Symbol | Iterable[sp.Symbol] | None


def expectation(expression: Any, *, growing: Growing = None, order: Any = None) -> sp.Expr:
    """The mean of a scalar or matrix expression; a 1 x 1 matrix gives a scalar.

    It is exact for a polynomial in `Normal` matrices, `Wishart` matrices and their inverses, built
    with sums, products, powers, transposes, traces and entries. With `growing` and `order`, a
    scalar may be any smooth function of such polynomials, and the result is its series, as in
    `expand_in`. Anything else raises ValueError, as does a moment that cannot exist.
    """
    expression = as_expression(expression)
    if growing is None and order is None:
        return moments.expectation(expression)
    from .series.asymptotics import expand_in

    symbols = _checked(growing, order)
    if isinstance(expression, sp.MatrixBase):
        return expression.applyfunc(lambda x: expectation(x, growing=symbols, order=order))
    if expression.is_Matrix and expression.shape != (1, 1):
        return expand_in(moments.expectation(expression), growing=symbols, order=order)
    return cumulant(expression, growing=symbols, order=order)


def cumulant(*expressions: Any, growing: Growing = None, order: Any = None) -> sp.Expr:
    """The joint cumulant of scalars: `cumulant(x, x, x)` is the third cumulant of x.

    `growing` and `order` are as in `expectation`.
    """
    if (growing is None and order is None) or not expressions:
        return moments.cumulant(*expressions)
    from .series.regime import Regime
    from .series.smooth import Expansion
    from .series.tidy import Tidier

    symbols, counts = _checked(growing, order), Counter(map(as_expression, expressions))
    refuse_namesakes(*counts, *symbols)
    regime = Regime(tuple(symbols))
    series = Expansion(list(counts), regime).cumulant(tuple(counts.values()), sp.S(order))
    return Tidier(counts, regime).series(series)


def covariance(left: Any, right: Any, *, growing: Growing = None, order: Any = None) -> sp.Expr:
    """The covariance of two scalars, or the covariance matrix of two column vectors."""
    left, right = as_expression(left), as_expression(right)
    if growing is None and order is None:
        return moments.covariance(left, right)
    from .series.asymptotics import expand_in

    symbols = _checked(growing, order)
    if not all(x.is_Matrix and x.cols == 1 and x.rows != 1 for x in (left, right)):
        return cumulant(left, right, growing=symbols, order=order)
    if isinstance(left, sp.MatrixBase) and isinstance(right, sp.MatrixBase):
        return sp.ImmutableMatrix(
            [[cumulant(a, b, growing=symbols, order=order) for b in right] for a in left]
        )
    return expand_in(moments.covariance(left, right), growing=symbols, order=order)


def variance(expression: Any, *, growing: Growing = None, order: Any = None) -> sp.Expr:
    """The variance of a scalar, or the covariance matrix of a column vector."""
    return covariance(expression, expression, growing=growing, order=order)


def _checked(growing: Growing, order: Any) -> list[sp.Symbol]:
    from .series.asymptotics import checked_regime

    if growing is None or order is None:
        raise ValueError("give both growing and order for a series, or neither for the exact value")
    return checked_regime(growing, order)
