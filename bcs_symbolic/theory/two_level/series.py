"""The expected error of population 1 as a series, to any order.

Given X and d the score is N(M, S), so its cumulant generating function is
K(h) = log E exp(h M + h^2 S / 2), a sum over the blocks. Scale n1, n2 and m by t. At order 0, K is
that of a normal score, and the rest acts on its error Phi(-M / sqrt S) with h read as d/dM.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from math import factorial

import sympy as sp

from bcs_symbolic.calculus import Normal, cumulant
from bcs_symbolic.calculus.asymptotics import laurent
from bcs_symbolic.calculus.edgeworth import cdf_slope, exponential
from bcs_symbolic.calculus.rational import Field, Ratio, normal_form
from bcs_symbolic.notation import Phi, phi
from bcs_symbolic.notation.two_level import log_odds, m, n, n1, n2, q, q0, r, signal

from .score import Target, W, X, d, delta, given_direction, in_signals, noise
from .structure import Block, lost_df, over_blocks

# The series is a polynomial in these, none of which is a small difference of large numbers.
y, e, v, b, s2 = sp.symbols("y e v b s2", real=True)
z, sd = sp.Symbol("z", real=True), sp.Symbol("sd", positive=True)


# A block's dimension ratio y and small parameter e, and the sizes as v, b and s2.
VARIABLES = {y: m / q0, e: 1 / q0, v: 1 / n, b: (n1 - n2) / n, s2: noise}


def _in_shares(coefficient: sp.Expr) -> sp.Expr:
    return normal_form(coefficient.xreplace({n1: (1 + b) / (2 * v), n2: (1 - b) / (2 * v)}))


@cache
def _joint_cumulant(means: int, variances: int, target: Target) -> sp.Expr:
    """The joint cumulant of one block's M and S, with W^-1 for X."""
    laws = {X: W**-1, d: Normal("d", mean=delta, cov=s2 * sp.Identity(m))}
    mean, variance = (
        sp.Add(*(_in_shares(c) * form.xreplace(laws) for form, c in forms.items()))
        for forms in (given_direction(target).mean, given_direction(target).variance)
    )
    return in_signals(cumulant(*[mean] * means, *[variance] * variances))


@cache
def block_terms(order: int, target: Target = "error") -> dict[int, sp.Expr]:
    """The coefficient of h^power / t^order in one block's K(h), for each power.

    A cumulant of j quantities starts at the order j - 1, so finitely many contribute.
    """
    if order < 0:
        raise ValueError(f"order must not be negative, got {order}")
    small = sp.Dummy()
    generators = [small, y, e, v, b, s2, r, *map(signal, range(1, order + 2))]
    plain, scaled = Field(generators), Field(generators)
    scaling = {
        m: y / e / small,
        q: 1 / e / small - lost_df() * r,
        v: v * small,
        s2: s2 * small,
    }
    for symbol, value in scaling.items():
        scaled.define(symbol, plain.read(value))
    # X = df W^-1. Writing df through v keeps 1 + y, which is zero without columns, as a factor.
    df = plain.read((1 + y) / e / small * (1 - lost_df() * v * small))
    terms: dict[int, Ratio] = defaultdict(lambda: plain.constant(0))
    for count in range(order + 1, 0, -1):  # the calculus refuses too high an order at once
        for j in range(count, -1, -1):
            power, weight = count + j, factorial(count - j) * factorial(j) * 2**j
            value = scaled.read(_joint_cumulant(count - j, j, target)) * df**power
            terms[power] += laurent(value * plain.constant(1, weight), order).get(
                order, plain.constant(0)
            )
    return {power: plain.write(term) for power, term in sorted(terms.items())}


def shortened(term: sp.Expr) -> sp.Expr:
    """A block's term without v, since r e = (1 + y) v, unless that would divide by 1 + y."""
    shorter = normal_form(term.xreplace({v: r * e / (1 + y)}))
    return term if sp.denom(shorter).has(y) else shorter


def cumulant_symbol(order: int, power: int) -> sp.Symbol:
    """Stands for the sum over the blocks of `block_terms(order)[power]`."""
    return sp.Symbol(f"k{order}_{power}", real=True)


def cumulant_symbols(order: int) -> dict[tuple[int, int], sp.Symbol]:
    return {(k, p): cumulant_symbol(k, p) for k in range(order + 1) for p in block_terms(k)}


@dataclass(frozen=True)
class Series:
    """EPMC = Phi(z) + phi(z) * sum(corrections), with z and sd given by `standardise`."""

    standardise: dict[sp.Symbol, sp.Expr]
    corrections: tuple[sp.Expr, ...]


@cache
def series(order: int) -> Series:
    """The series in the symbols of `cumulant_symbols`."""
    symbols = cumulant_symbols(order)
    factors = exponential(symbols, order)
    corrections = tuple(
        sp.Add(*(c * (-1 / sd) ** p * cdf_slope(p, z) for (j, p), c in factors.items() if j == k))
        for k in range(1, order + 1)
    )
    standardise = {sd: sp.sqrt(2 * symbols[0, 2]), z: -(symbols[0, 1] + log_odds) / sd}
    return Series(standardise, corrections)


@cache
def epmc(order: int, design: tuple[Block, ...] = ()) -> sp.Expr:
    """The partial sum through t^-order, for any blocks; by default those of the BCS rule."""
    return written_out(Phi(z) + phi(z) * sp.Add(*series(order).corrections), order, design)


def written_out(expression: sp.Expr, order: int, design: tuple[Block, ...] = ()) -> sp.Expr:
    """An expression in the symbols of `series(order)`, written in the design."""
    for symbol in (z, sd):
        expression = expression.xreplace({symbol: series(order).standardise[symbol]})
    cumulants = {
        symbol: over_blocks(block_terms(k)[p].xreplace(VARIABLES), design)
        for (k, p), symbol in cumulant_symbols(order).items()
    }
    return expression.xreplace(cumulants)
