"""Series for a normal probability whose mean and variance are perturbed."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache

import sympy as sp

from bcs_symbolic.notation import Phi, phi

# A series in 1/t whose terms are polynomials in h: {(order, power of h): coefficient}.
Graded = Mapping[tuple[int, int], sp.Expr]


def exponential(exponent: Graded, order: int) -> dict[tuple[int, int], sp.Expr]:
    """exp of a series that starts at order 1, from the recursion that f' = g' f gives."""
    series: dict[tuple[int, int], sp.Expr] = defaultdict(lambda: sp.S.Zero, {(0, 0): sp.S.One})
    for k in range(1, order + 1):
        lower = list(series.items())
        for (j, a), g in exponent.items():
            for (i, b), f in lower:
                if j and i + j == k:
                    series[k, a + b] += sp.expand(sp.Rational(j, k) * g * f)
    return dict(sorted(series.items()))


@cache
def cdf_slope(order: int, z: sp.Symbol) -> sp.Expr:
    """The polynomial that multiplies phi(z) in a derivative of Phi(z)."""
    return sp.expand(sp.diff(Phi(z), z, order) / phi(z))


def taylor_terms(expression: sp.Expr, small: sp.Symbol, order: int) -> list[sp.Expr]:
    """The coefficients of small^0 to small^order."""
    return [
        sp.expand(sp.diff(expression, small, k).subs(small, 0) / sp.factorial(k))
        for k in range(order + 1)
    ]
