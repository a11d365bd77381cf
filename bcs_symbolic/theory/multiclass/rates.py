"""The O(1/N) means and variances of the three correct-classification rates, for symbolic k.

Given the training set a rate is a normal probability with perturbed limits and covariance. It
equals exp(x) F, where x is the change in `Scores.exponent`, with h read as d/db. So its mean is
(1 + E x + Var x / 2) F, and its variance is Cov(x(h), x(g)) F F, both to O(1/N).
"""

from collections.abc import Callable
from functools import cache

import sympy as sp

from bcs_symbolic.calculus import Wishart
from bcs_symbolic.calculus.exact.moments import cumulant
from bcs_symbolic.calculus.indexed import fresh, open_terms
from bcs_symbolic.calculus.series.asymptotics import series_terms
from bcs_symbolic.notation.multiclass import A11, A12, A22, F, g, h, n, n_k, p, rho, sigma

from .residuals import conditional_exponent
from .scores import CLASSES, Scores, tidy

RATES = ("actual", "apparent", "plugin")

_N = sp.Symbol("N", positive=True)


def _first_order(rate: str, *weights: sp.IndexedBase) -> sp.Expr:
    """The 1/N term of a joint cumulant of the exponent, with all sizes growing in proportion."""
    scores = Scores(rows=p, columns=sp.S.One, scale=_N)
    W = Wishart("W", df=n * _N, dim=p)
    exponents = [scores.exponent(W.df * W**-1, w, plug_in=rate == "plugin") for w in weights]
    term = series_terms(cumulant(*exponents), [_N], 1)[1]
    return scores.in_indices(term.xreplace({_N: 1}))


def inner(left: sp.IndexedBase, right: sp.IndexedBase, matrix: sp.IndexedBase = sigma) -> sp.Expr:
    a, b = fresh(2)
    return CLASSES.total(left[a] * matrix[a, b] * right[b], [a, b])


def _training_point(*weights: sp.IndexedBase) -> sp.Expr:
    """What changes when the plug-in subjects are replaced by one or two training observations."""
    products = [inner(x, y) for x, y in [(weights[0],) * 2, (h, g), (g, g)]]
    values = products if len(weights) == 2 else [products[0], 0, 0]
    return conditional_exponent().xreplace(dict(zip((A11, A12, A22), values, strict=True)))


@cache
def mean_operator(rate: str) -> sp.Expr:
    """Q, for which the mean of the rate is rho + Q F + O(N^-2)."""
    if rate == "apparent":
        return tidy(mean_operator("plugin") + _training_point(h))
    return tidy(_first_order(rate, h) + _first_order(rate, h, h) / 2)


@cache
def variance_operator(rate: str) -> sp.Expr:
    """The operator on F(b) F(b) that gives the variance, apart from `binomial_variance`."""
    if rate == "apparent":
        # Two training observations are dependent through T, beyond what each is alone.
        dependence = _training_point(h, g) - _training_point(h) - _training_point(g)
        return tidy(variance_operator("plugin") + dependence)
    return tidy(_first_order(rate, h, g))


def binomial_variance(rate: str) -> sp.Expr:
    """The apparent rate averages n_k indicators, and each one's own variance counts."""
    return rho * (1 - rho) / n_k if rate == "apparent" else sp.S.Zero


def applied(operator: sp.Expr, array: Callable[[int], sp.IndexedBase] = F) -> sp.Expr:
    """The operator acting on F: each product of h's, or of g's, becomes an entry of `array`."""
    terms = []
    for scalar, factors, bound in open_terms(operator):
        for vector in (h, g):
            indices = tuple(f.indices[0] for f in factors if f.base == vector)
            factors = [f for f in factors if f.base != vector]
            factors += [array(len(indices))[indices]] if indices else []
        terms.append(scalar * CLASSES.close(factors, bound))
    return sp.Add(*terms)


@cache
def first_order() -> dict[str, sp.Expr]:
    """The 1/N term of each mean and variance, in the derivatives of F."""
    means = {f"{rate}_mean": tidy(applied(mean_operator(rate))) for rate in RATES}
    return means | {
        f"{rate}_var": tidy(applied(variance_operator(rate))) + binomial_variance(rate)
        for rate in RATES
    }


def bias(rate: str) -> sp.Expr:
    """By how much the mean of the apparent or the plug-in rate exceeds that of the actual rate."""
    return tidy(first_order()[f"{rate}_mean"] - first_order()["actual_mean"])
