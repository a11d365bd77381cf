"""The conditions of a result's domain, as a factor that is 1 inside it and NaN outside."""

from collections.abc import Collection

import sympy as sp

from bcs_symbolic.calculus.domain import Domain
from bcs_symbolic.calculus.inputs import symbols_in


class IsCovariance(sp.Expr):
    """1 if a matrix is symmetric and has no negative eigenvalue, and otherwise 0."""

    is_commutative = True


def conditions(domain: Domain, names: Collection[str]) -> dict[str, sp.Basic]:
    """Those that the named arguments settle, each under the words for it."""

    def is_known(part: sp.Basic) -> bool:
        return all(x.name in names for x in symbols_in(part))

    margins = {f"{x} > 0": sp.Gt(x, 0, evaluate=False) for x in domain.margins if is_known(x)}
    laws = {
        f"{x} to be a covariance matrix": sp.Gt(IsCovariance(x), 0, evaluate=False)
        for x in domain.covariances
        if is_known(x)
    }
    return margins | laws


def guard(needs: Collection[sp.Basic]) -> sp.Expr:
    return sp.Piecewise((1, sp.And(*needs, evaluate=False)), (sp.nan, True), evaluate=False)
