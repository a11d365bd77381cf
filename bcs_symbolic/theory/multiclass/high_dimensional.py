"""The expected correct-classification rate of the BCS rule with k classes, as m grows with n.

The series is defined as for two classes: scale the sizes and m by t, and hold u and the means. The
scores' cumulant generating function is a sum over the blocks. Its order 0 gives the limits and the
covariance of a normal probability F, and its order 1 is an operator on that F.
"""

from functools import cache
from math import factorial

import sympy as sp

from bcs_symbolic.calculus import Wishart
from bcs_symbolic.calculus.exact.moments import cumulant
from bcs_symbolic.calculus.indexed import by_degree, collected
from bcs_symbolic.calculus.series.asymptotics import series_terms
from bcs_symbolic.notation.multiclass import h, i, j, l
from bcs_symbolic.notation.two_level import m, q, r

from .scores import CLASSES, Scores

_t = sp.Symbol("t", positive=True)


@cache
def block_operator(order: int) -> sp.Expr:
    """The term in t^-order of log E exp(-h' scores) for one block of r columns.

    The block has r (N - k) degrees of freedom for N subjects, and here q = r N - m.
    """
    scores = Scores(rows=m, columns=r, scale=_t)
    W = Wishart("W", df=m + q, dim=m)
    exponent = scores.exponent(W.df * W**-1)
    generating = sum(cumulant(*[exponent] * c) / factorial(c) for c in range(1, order + 2))
    scaling = {m: _t * m, q: _t * q - r * (l + 1)}

    def term(coefficient: sp.Expr) -> sp.Expr:
        terms = series_terms(coefficient.xreplace(scaling), [_t], order)
        return terms.get(order, sp.S.Zero).xreplace({_t: 1})

    return collected(scores.in_indices(generating), term)


@cache
def block_limit() -> tuple[sp.Expr, sp.Expr]:
    """One block's share of the limit b[i], without the priors, and of the covariance [i, j]."""
    parts = by_degree(block_operator(0), h)
    hessian = CLASSES.derivative(CLASSES.derivative(parts[2,], h, i), h, j)
    return CLASSES.derivative(parts[1,], h, i), hessian
