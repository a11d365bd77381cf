"""The exact means, variances and covariance of U and V, for population 1."""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from bcs_symbolic.calculus.exact.moments import cumulant, existence_condition
from bcs_symbolic.calculus.series.writing import collected
from bcs_symbolic.notation import Phi
from bcs_symbolic.notation.two_level import d2, log_odds, signal

from .score import delta, given_training, in_signals, over_training, total
from .structure import over_blocks

NAMES = {"mean_u": "U", "mean_v": "V", "var_u": "UU", "var_v": "VV", "cov_uv": "UV"}


@dataclass(frozen=True)
class Moment:
    """A cumulant of U and V: one block's share, when that exists, and the part from the priors."""

    block: sp.Expr
    exists: sp.Basic
    offset: sp.Expr = sp.S.Zero

    @property
    def total(self) -> sp.Expr:
        return over_blocks(self.block) + self.offset


@cache
def block_cumulant(*parts: sp.Expr) -> Moment:
    """The joint cumulant, over training sets, of sums of traces in X, delta, eta and zeta."""
    random = [over_training(part) for part in parts]
    value = in_signals(cumulant(*random))
    return Moment(by_signal(value), existence_condition(*random))


def by_signal(expression: sp.Expr) -> sp.Expr:
    """One fraction per product of signals, so that nothing is left to cancel in floating point."""
    signals = [x for x in map(signal, range(1, 13)) if expression.has(x)]
    return collected(expression, signals)


@cache
def exact_moments() -> dict[str, Moment]:
    """By the names in `NAMES`. The prior log odds are added to the score, so they lower U."""
    conditional = given_training()
    parts = {"U": total(conditional.mean), "V": total(conditional.variance)}
    moments = {name: block_cumulant(*map(parts.get, letters)) for name, letters in NAMES.items()}
    return moments | {
        "mean_u": Moment(moments["mean_u"].block, moments["mean_u"].exists, -log_odds)
    }


@cache
def bayes_error() -> sp.Expr:
    """With the parameters known, X = I and only the delta-delta forms remain, each equal to D^2."""
    conditional = given_training()
    u, v = (
        sum(c for form, c in forms.items() if form.count(delta) == 2) * d2
        for forms in (conditional.mean, conditional.variance)
    )
    return Phi((u - log_odds) / sp.sqrt(v))
