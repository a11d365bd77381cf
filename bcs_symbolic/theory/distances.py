"""The moments of one block's estimated inner products, G_ab = tr(Z_a' inv(S) Z_b).

Z_a, Z_b, ... are independent contrasts between the class means, each m x r, whitened and scaled
so that their noise has covariance I. S is the pooled covariance, on `df` degrees of freedom.
"""

from functools import cache
from typing import NamedTuple

import sympy as sp

from bcs_symbolic.calculus import Normal, Wishart
from bcs_symbolic.calculus.exact.moments import covariance, expectation
from bcs_symbolic.notation.two_level import m, r

df = sp.Symbol("df", positive=True)

A, B, C, D = (sp.MatrixSymbol(name, m, r) for name in "ABCD")
_PRECISION = df * Wishart("W", df=df, dim=m) ** -1


class Mean(NamedTuple):
    """E G_ab = inflation (g_ab + noise δ_ab), where g is the population's Gram matrix."""

    inflation: sp.Expr
    noise: sp.Expr


class Covariance(NamedTuple):
    """The weights in the covariance of G_ab and G_cd, each divided by the inflation.

    By the law of total covariance, it is that of their means given Z,

        signal (δ_ac g_bd + δ_ad g_bc + δ_bc g_ad + δ_bd g_ac) + noise (δ_ac δ_bd + δ_ad δ_bc),

    plus the mean of their covariance given Z,

        chained tr(Z_a Z_b' (Z_c Z_d' + Z_d Z_c')) + paired tr(Z_a Z_b') tr(Z_c Z_d').
    """

    signal: sp.Expr
    noise: sp.Expr
    chained: sp.Expr
    paired: sp.Expr


def _observed(name: str, mean: sp.MatrixExpr) -> sp.MatrixExpr:
    return Normal(name, mean=mean, cov=sp.Identity(m), columns=r)


def _product(x: sp.MatrixExpr, y: sp.MatrixExpr) -> sp.Expr:
    return sp.Trace(x * y.T)


def _estimated(x: sp.MatrixExpr, y: sp.MatrixExpr) -> sp.Expr:
    return sp.Trace(x.T * _PRECISION * y)


def _weights(moment: sp.Expr, *terms: sp.Expr) -> list[sp.Expr]:
    """The coefficients of terms that must make up the whole moment."""
    terms = tuple(map(expectation, terms))  # in the calculus's normal form
    traces = moment.atoms(sp.Trace)
    symbols = {trace: sp.Dummy() for trace in traces}
    polynomial = sp.Poly(moment.xreplace(symbols), *symbols.values())
    parts = [sp.Add.make_args(term.xreplace(symbols)) for term in terms]
    weights = [sp.factor(polynomial.coeff_monomial(part[0])) for part in parts]
    rest = moment - sum(weight * term for weight, term in zip(weights, terms, strict=True))
    if sp.cancel(rest.xreplace(symbols)) != 0:
        raise ArithmeticError(f"{moment} is no combination of {terms}")
    return weights


@cache
def mean() -> Mean:
    z = _observed("Za", A)
    inflation, constant = _weights(expectation(_estimated(z, z)), _product(A, A), sp.S.One)
    return Mean(inflation, sp.factor(constant / inflation))


@cache
def covariance_weights() -> Covariance:
    """Given Z, the mean is the plain inner product. Its covariance is symmetric in a, b and in
    c, d, so the case a = c, b = d shows both of its weights."""
    plain = _product(_observed("Za", A), _observed("Zb", B))
    of_means = _weights(covariance(plain, plain), _product(A, A) + _product(B, B), sp.S.One)
    given_means = _weights(
        covariance(_estimated(A, B), _estimated(C, D)) / mean().inflation ** 2,
        sp.Trace(A * B.T * C * D.T) + sp.Trace(A * B.T * D * C.T),
        _product(A, B) * _product(C, D),
    )
    return Covariance(*of_means, *given_means)
