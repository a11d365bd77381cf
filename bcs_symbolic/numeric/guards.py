"""The conditions of a result's domain, as factors that are 1 inside it and NaN outside."""

from collections.abc import Collection

import sympy as sp

from bcs_symbolic.calculus.domain import Domain
from bcs_symbolic.calculus.inputs import symbols_in

from .operations import IfPositive


class IfCovariance(sp.Expr):
    """1 for a symmetric matrix with no negative eigenvalue, and otherwise NaN."""

    is_commutative = True


def guards(domain: Domain, names: Collection[str]) -> dict[str, sp.Expr]:
    """Those that the named arguments settle, each under the words for its condition."""

    def is_known(part: sp.Basic) -> bool:
        return all(x.name in names for x in symbols_in(part))

    margins = {f"{x} > 0": IfPositive(x) for x in domain.margins if is_known(x)}
    laws = filter(is_known, domain.covariances)
    return margins | {f"{x} to be a covariance matrix": IfCovariance(x) for x in laws}
