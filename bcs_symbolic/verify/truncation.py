"""What a series can decide: a claim in its own regime, as far as its order reaches."""

from dataclasses import replace
from typing import NamedTuple

import sympy as sp

from bcs_symbolic.calculus.domain import Domain
from bcs_symbolic.calculus.results import Parts
from bcs_symbolic.calculus.series.constants import in_the_limit
from bcs_symbolic.calculus.series.reading import regime_of
from bcs_symbolic.calculus.series.regime import Regime
from bcs_symbolic.calculus.series.remainder import Remainder, error_power
from bcs_symbolic.papers.claim import Claim


class Reach(NamedTuple):
    """`testable` is as much of a claim as the series can test, if any of it.

    Unless that is the whole claim, `reason` says what is lacking.
    """

    testable: Claim | None
    reason: str = ""
    order_needed: sp.Rational | None = None


def reach(claim: Claim, error: sp.Expr, domain: Domain) -> Reach:
    """For a derived value that is off by `error`."""
    if claim.relation != "=" or error.is_Matrix:
        return Reach(None, "a series can test only an equation between scalars")
    try:
        own = regime_of(Parts(sp.S.Zero, error))
    except ValueError:
        own = None
    regime = Regime(tuple(claim.growing)) if claim.growing else own
    if regime is None:
        return Reach(None, "a series gives no exact value; test it before its sizes are put in")
    try:
        known = error_power(error, regime, in_the_limit(domain, regime))
    except ValueError as cause:
        return Reach(None, str(cause))
    if known is None and own == regime:
        return Reach(None, "no bound was found for what the series leaves out")
    if known is None:
        derived_with = f"was derived with growing=[{own}], and " if own else ""
        return Reach(None, f"the series {derived_with}says nothing with growing=[{regime}]")
    if claim.growing and claim.remainder <= known:
        return Reach(claim)
    testable = replace(claim, growing=regime.growing, remainder=known) if known.is_finite else None
    if not claim.growing:
        return Reach(testable, "a series proves no exact identity; give growing and remainder")
    order = max(_order_needed(x, claim.remainder - known, regime) for x in error.atoms(Remainder))
    reason = f"the series is known only to O(n^{-known}); derive it with order={order}"
    return Reach(testable, reason, order)


def _order_needed(remainder: Remainder, shortfall: sp.Rational, regime: Regime) -> sp.Rational:
    step = remainder.power - remainder.order
    return remainder.order + step * sp.ceiling(shortfall / remainder.speed(regime) / step)
