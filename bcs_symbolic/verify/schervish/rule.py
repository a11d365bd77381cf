"""The rule and its region, from the normal density: (1.1) to (1.3), (3.1), (3.3) and (3.4)."""

import sympy as sp

from bcs_symbolic.calculus import Normal
from bcs_symbolic.calculus.exact.moments import covariance, expectation
from bcs_symbolic.notation.multiclass import p
from bcs_symbolic.papers.schervish.setting import (
    V,
    W,
    X,
    form,
    mu_i,
    mu_j,
    mu_k,
    pi_i,
    pi_j,
    pi_k,
    xbar_i,
    xbar_j,
    xbar_k,
)
from bcs_symbolic.verify.catalogue import Reference, tests

_TRUE = {"i": (pi_i, mu_i), "j": (pi_j, mu_j), "k": (pi_k, mu_k)}
_FITTED = {"i": (pi_i, xbar_i), "j": (pi_j, xbar_j), "k": (pi_k, xbar_k)}


def _log_odds(x: sp.MatrixExpr, first: tuple, second: tuple, cov: sp.MatrixExpr) -> sp.Expr:
    """The log of the ratio of prior times density, for two classes given as (prior, mean)."""
    top, bottom = (
        sp.log(prior) - form(x - mean, cov, x - mean) / 2 for prior, mean in (first, second)
    )
    return top - bottom


def _score_law(classes: dict[str, tuple], cov: sp.MatrixExpr) -> tuple[sp.Expr, sp.Expr]:
    """For a subject of class k: the mean of the score of class i, and its covariance with j's."""
    x = Normal("x", mean=classes["k"][1], cov=cov)
    first, second = (_log_odds(x, classes[name], classes["k"], cov) for name in "ij")
    return expectation(first), covariance(first, second)


def _reference(derived: object) -> Reference:
    return Reference(derived, reading=sp.expand_log)


@tests("schervish/1.1")
def _bayes_rule() -> Reference:
    return _reference(_log_odds(X, _TRUE["i"], _TRUE["j"], V))


@tests("schervish/1.2")
@tests("schervish/3.1")
def _sample_rule() -> Reference:
    return _reference(_log_odds(X, _FITTED["i"], _FITTED["k"], W))


@tests("schervish/1.3")
def _invariance() -> Reference:
    A = sp.MatrixSymbol("A", p, p)
    mapped = _log_odds(A * X, (pi_i, A * xbar_i), (pi_k, A * xbar_k), A * W * A.T)
    return _reference(mapped)


@tests("schervish/3.3")
def _bayes_rate() -> Reference:
    mean, cov = _score_law(_TRUE, V)
    return _reference({"limit of B": -mean, "sigma_ij": cov})


@tests("schervish/3.4")
def _plugin_rate() -> Reference:
    """Y is the fitted score plus the limit of B, which is minus the mean of the true score."""
    mean, cov = _score_law(_FITTED, W)
    return _reference({"epsilon_i": mean - _score_law(_TRUE, V)[0], "S_ij": cov})
