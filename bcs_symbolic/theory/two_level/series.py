"""The expected error of population 1 as a series, to any order.

Given X and d the score is N(M, S), so its cumulant generating function is
K(h) = log E exp(h M + h^2 S / 2), a sum over the blocks. Scale n1, n2 and m by t. At order 0, K is
that of a normal score, and the rest acts on its error Phi(-M / sqrt S) with h read as d/dM.
"""

from functools import cache
from math import factorial

import sympy as sp

from bcs_symbolic.calculus import Normal, Wishart
from bcs_symbolic.calculus.rational import Field, normal_form
from bcs_symbolic.calculus.series.connected import Statistics
from bcs_symbolic.calculus.series.edgeworth import Edgeworth
from bcs_symbolic.calculus.series.regime import Regime
from bcs_symbolic.notation.two_level import log_odds, m, n, n1, n2, q0, r, signal

from .score import Target, X, d, delta, given_direction, in_signals, noise, total
from .structure import Block, lost_df, over_blocks

# The series is a polynomial in these, none of which is a small difference of large numbers.
y, e, v, b, s2 = sp.symbols("y e v b s2", real=True)


# A block's dimension ratio y and small parameter e, and the sizes as v, b and s2.
VARIABLES = {y: m / q0, e: 1 / q0, v: 1 / n, b: (n1 - n2) / n, s2: noise}


_t = sp.Symbol("t", positive=True)


@cache
def _score(target: Target) -> Statistics:
    """One block's score, with the new subject and the grand mean's error as one Gaussian."""

    def in_shares(coefficient: sp.Expr) -> sp.Expr:
        sizes = {n1: (1 + b) * _t / (2 * v), n2: (1 - b) * _t / (2 * v)}
        return normal_form(coefficient.xreplace(sizes))

    conditional = given_direction(target)
    (spread,) = conditional.variance.values()
    new = Normal("y", cov=in_shares(spread) * sp.Identity(m), columns=r)
    score = total({form: in_shares(c) for form, c in conditional.mean.items()})
    # X = df W^-1. Writing df through v keeps 1 + y, which is zero without columns, as a factor.
    W = Wishart("W", df=m + q0 - lost_df() * r, dim=m)
    laws = {
        X: (m + q0) * (1 - lost_df() * v / _t) * W**-1,
        d: Normal("d", mean=delta, cov=s2 / _t * sp.Identity(m)),
    }
    return Statistics([(score + sp.Trace(new.T * X * d)).xreplace(laws)], Regime((m, q0, _t)))


@cache
def block_terms(order: int, target: Target = "error") -> dict[int, sp.Expr]:
    """The coefficient of h^power / t^order in one block's K(h), for each power."""
    if order < 0:
        raise ValueError(f"order must not be negative, got {order}")
    field = Field([y, e, v, b, s2, r, *map(signal, range(1, order + 2))])
    for symbol, value in {m: y / e, q0: 1 / e, _t: sp.S.One}.items():
        field.define(symbol, field.read(value))
    terms = {}
    for power in range(2 * order + 2, 0, -1):  # the calculus refuses too high an order at once
        term = _score(target).cumulant((power,), order).get(order, sp.S.Zero)
        terms[power] = field.write(field.read(in_signals(term) / factorial(power)))
    return dict(sorted(terms.items()))


def shortened(term: sp.Expr) -> sp.Expr:
    """A block's term without v, since r e = (1 + y) v, unless that would divide by 1 + y."""
    shorter = normal_form(term.xreplace({v: r * e / (1 + y)}))
    return term if sp.denom(shorter).has(y) else shorter


def cumulant_symbol(order: int, power: int) -> sp.Symbol:
    """Stands for the sum over the blocks of `block_terms(order)[power]`."""
    return sp.Symbol(f"k{order}_{power}", real=True)


def cumulant_symbols(order: int) -> dict[tuple[int, int], sp.Symbol]:
    return {(k, p): cumulant_symbol(k, p) for k in range(order + 1) for p in block_terms(k)}


@cache
def series(order: int) -> Edgeworth:
    """The chance that the score is negative, in the symbols of `cumulant_symbols`."""
    symbols = cumulant_symbols(order)
    return Edgeworth.below_zero(symbols | {(0, 1): symbols[0, 1] + log_odds}, order)


@cache
def epmc(order: int, design: tuple[Block, ...] = ()) -> sp.Expr:
    """The partial sum through t^-order, for any blocks; by default those of the BCS rule."""
    return written_out(series(order).value, order, design)


def written_out(expression: sp.Expr, order: int, design: tuple[Block, ...] = ()) -> sp.Expr:
    """An expression in the symbols of `series(order)`, written in the design."""
    cumulants = {
        symbol: over_blocks(block_terms(k)[p].xreplace(VARIABLES), design)
        for (k, p), symbol in cumulant_symbols(order).items()
    }
    return series(order).written_out(expression).xreplace(cumulants)
