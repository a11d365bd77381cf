"""Two training observations of class k given the sample means and covariance T (Lemma 1)."""

from functools import cache

import sympy as sp

from bcs_symbolic.calculus import Normal, Wishart
from bcs_symbolic.calculus.exact.moments import expectation, variance
from bcs_symbolic.calculus.series.asymptotics import partial_sum
from bcs_symbolic.notation.multiclass import A11, A12, A22, n, n_k, p

from .scores import tidy

_a, _b = sp.MatrixSymbol("a", p, 1), sp.MatrixSymbol("b", p, 1)


def _in_products(expression: sp.Expr) -> sp.Expr:
    products = [A22, A12, A11]
    return expression.xreplace({t: products[t.count(_a)] for t in expression.atoms(sp.Trace)})


@cache
def conditional_exponent() -> sp.Expr:
    """The O(1/N) part of log E[exp(a' e1 + b' e2) | T] for residuals e1 and e2.

    Here A11, A12 and A22 stand for a'Wa, a'Wb and b'Wb. T is complete and sufficient, so this
    conditional expectation is the unbiased estimator of the unconditional one, exp(Q(V)) for a
    form Q that is linear in V. Putting W for V has the relative bias Var Q(W) / 2.
    """
    x1, x2 = Normal("x1", dim=p), Normal("x2", dim=p)
    mean = (x1 + x2 + Normal("rest", cov=(n_k - 2) * sp.Identity(p))) / n_k
    form = _in_products(variance(_a.T * (x1 - mean) + _b.T * (x2 - mean)) / 2)
    estimate = Wishart("W", df=n, dim=p) / n
    pairs = {A11: (_a, _a), A12: (_a, _b), A22: (_b, _b)}
    estimated = form.xreplace({s: sp.Trace(x.T * estimate * y) for s, (x, y) in pairs.items()})
    exponent = form - _in_products(variance(estimated)) / 2
    first, limit = (partial_sum(exponent, growing=[n, n_k], order=order) for order in (1, 0))
    return sp.expand(first - limit)


def _as_density(exponent: sp.Expr, dimension: sp.Expr) -> sp.Expr:
    """A factor P(a) of a normal generating function is the factor E P(x + iZ) of its density."""
    x, y = _a + sp.I * Normal("z1", dim=p), _b + sp.I * Normal("z2", dim=p)
    products = {A11: sp.Trace(x.T * x), A12: sp.Trace(x.T * y), A22: sp.Trace(y.T * y)}
    factor = _in_products(expectation(exponent.xreplace(products))).xreplace({p: dimension})
    return 1 + sp.collect(sp.expand(factor), [A11, A12, A22], tidy)


@cache
def pair_density(dimension: sp.Expr = p) -> sp.Expr:
    """What multiplies the density of two independent N(xbar_k, W) vectors, to O(1/N).

    The l scores are a projection of an observation, so their law has l for the dimension.
    """
    return _as_density(conditional_exponent(), dimension)


@cache
def single_density(dimension: sp.Expr = p) -> sp.Expr:
    """The same for one observation."""
    return _as_density(conditional_exponent().xreplace({A12: 0, A22: 0}), dimension)
