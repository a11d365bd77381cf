"""Edgeworth's step: a probability from a cumulant generating function that is nearly normal."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import sympy as sp

from bcs_symbolic.notation import Phi, phi

from .taylor import common_step

# A series in 1/t whose terms are polynomials in h: {(power of 1/t, power of h): coefficient}.
Graded = Mapping[tuple[sp.Rational, int], sp.Expr]


def exponential(exponent: Graded, order: sp.Rational) -> dict[tuple[sp.Rational, int], sp.Expr]:
    """exp of the terms that vanish as t grows, from the recursion that f' = g' f gives."""
    small = {key: term for key, term in exponent.items() if key[0] > 0}
    step = common_step(*(power for power, _ in small)) or order + 1
    series: dict[tuple, sp.Expr] = defaultdict(lambda: sp.S.Zero, {(0, 0): sp.S.One})
    for k in (step * i for i in range(1, order // step + 1)):
        lower = list(series.items())
        for (j, a), g in small.items():
            for (i, b), f in lower:
                if i + j == k:
                    series[k, a + b] += sp.expand_mul(j / k * g * f)
    return dict(sorted(series.items()))


@cache
def cdf_slope(order: int, z: sp.Symbol) -> sp.Expr:
    """The polynomial that multiplies phi(z) in a derivative of Phi(z)."""
    return sp.expand(sp.diff(Phi(z), z, order) / phi(z))


z, sd = sp.Symbol("z", real=True), sp.Symbol("sd", positive=True)


@dataclass(frozen=True)
class Edgeworth:
    """A probability Phi(z) + phi(z) * (the corrections, by their power of 1/t).

    `standardise` gives z and sd.
    """

    standardise: dict[sp.Symbol, sp.Expr]
    corrections: dict[sp.Rational, sp.Expr]

    @classmethod
    def below_zero(cls, generating: Graded, order: sp.Rational) -> "Edgeworth":
        """For a variable with this log E exp(hx), whose order 0 is that of a normal one.

        The other terms act on that normal probability, with h read as the derivative in its mean.
        """
        corrections: dict[sp.Rational, sp.Expr] = defaultdict(lambda: sp.S.Zero)
        for (k, p), coefficient in exponential(generating, order).items():
            if k:
                corrections[k] += coefficient * (-1 / sd) ** p * cdf_slope(p, z)
        mean, half_variance = generating.get((0, 1), sp.S.Zero), generating[0, 2]
        return cls({sd: sp.sqrt(2 * half_variance), z: -mean / sd}, dict(corrections))

    def written_out(self, expression: sp.Expr) -> sp.Expr:
        """An expression without z and sd."""
        spread = {sd: self.standardise[sd]}
        return expression.xreplace(spread | {z: self.standardise[z].xreplace(spread)})

    @property
    def value(self) -> sp.Expr:
        return self.written_out(Phi(z) + phi(z) * sp.Add(*self.corrections.values()))


def absolute_terms(generating: Graded, order: sp.Rational) -> list[sp.Expr]:
    """The terms of E|x|, by the same step. Its slope in the mean is 1 - 2 P(x < 0)."""
    slopes = {0: sd * (2 * phi(z) + z * (2 * Phi(z) - 1)), 1: 1 - 2 * Phi(z)}
    terms: dict[sp.Rational, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for (k, p), coefficient in exponential(generating, order).items():
        slope = slopes[p] if p < 2 else -2 * (-1 / sd) ** (p - 1) * cdf_slope(p - 1, z) * phi(z)
        terms[k] += coefficient * slope
    normal = Edgeworth.below_zero(generating, sp.S.Zero)
    return [normal.written_out(term) for term in terms.values()]
