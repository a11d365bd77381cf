"""The exact law of one column's score, through its moment generating function.

The score is T = w'Xd. The law of X is unchanged by rotation, so given d the vector Xd is g times
d, plus a part across d in a uniform direction. Put g^2 R for |Xd|^2 / |d|^2. Then T / g is w'd plus
the root of the Gram determinant of (w, d), times sqrt(R - 1) and one coordinate of that direction.
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from bcs_symbolic.calculus import Normal
from bcs_symbolic.calculus.exact.moments import covariance, expectation
from bcs_symbolic.calculus.rational import normal_form
from bcs_symbolic.notation.two_level import d2, m

from .score import Target, contrast, noise

z, R = sp.Symbol("z"), sp.Symbol("R", positive=True)
a, b, C_ww, C_wd, C_dd = sp.symbols("a b C_ww C_wd C_dd", real=True)


@cache
def row_law(target: Target) -> dict[sp.Symbol, sp.Expr]:
    """Each row of (w, d) is normal, with the mean (a, b) delta_i and the covariance C."""
    signal = sp.Symbol("delta", real=True)

    def standard(name: str) -> sp.Expr:
        return Normal(name, dim=1)[0, 0]

    d = signal + sp.sqrt(noise) * standard("eta")
    w = contrast(target, signal, d, standard)
    means = {a: expectation(w) / signal, b: expectation(d) / signal}
    spreads = {C_ww: covariance(w, w), C_wd: covariance(w, d), C_dd: covariance(d, d)}
    return {symbol: normal_form(value) for symbol, value in (means | spreads).items()}


@dataclass(frozen=True)
class Transform:
    """E exp(hT) = Q^(-m/2) exp(D^2 P / Q) given g and R, with P and Q polynomials in z = gh."""

    P: sp.Expr
    Q: sp.Expr

    @property
    def logarithm(self) -> sp.Expr:
        return -m / 2 * sp.log(self.Q) + d2 * self.P / self.Q


@cache
def transform() -> Transform:
    mean, cov = sp.Matrix([a, b]), sp.Matrix([[C_ww, C_wd], [C_wd, C_dd]])
    # Weighting by exp(z w'd) leaves the rows normal and independent, with this precision and mean.
    precision = cov.inv() - z * sp.Matrix([[0, 1], [1, 0]])
    tilted = precision.inv() * cov.inv() * mean
    centrality = tilted.dot(precision * tilted)
    # Their Gram determinant is chi2(m; centrality D^2) chi2(m - 1) / det(precision). The central
    # factor makes the coordinate of the direction a standard normal, which integrates to
    # exp(s chi2(m; centrality D^2)).
    s = z**2 * (R - 1) / (2 * precision.det())
    Q = (precision * cov).det() * (1 - 2 * s)
    exponent = (centrality - mean.dot(cov.inv() * mean)) / 2 + centrality * s / (1 - 2 * s)
    return Transform(
        *(sp.collect(sp.expand(normal_form(x)), z, sp.factor) for x in (exponent * Q, Q))
    )
