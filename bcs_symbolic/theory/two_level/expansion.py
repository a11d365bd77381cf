"""The stochastic expansion of the error of one trained rule, Phi(U / sqrt V).

Orders are those of the regime where n1, n2 and m grow together, with u and the distances held.
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from bcs_symbolic.calculus.series.asymptotics import series_terms
from bcs_symbolic.notation import Phi, phi
from bcs_symbolic.notation.two_level import U0, U1, U2, V0, V1, V2, E, m, n1, n2, q, q0, r

from .moments import block_cumulant, by_signal, exact_moments
from .score import given_training
from .structure import lost_df, over_blocks


def _terms(block: sp.Expr, order: int) -> dict[sp.Rational, sp.Expr]:
    """One block's quantity in powers of 1/n."""
    terms = series_terms(block.xreplace({q: q0 - lost_df() * r}), [n1, n2, m, q0], order)
    return {power: by_signal(term) for power, term in terms.items()}


@cache
def fluctuation_orders() -> dict[sp.Expr, sp.Rational]:
    """For each term of U and of V, the a for which it differs from its mean by O_P(n^-a)."""
    conditional = given_training()
    orders = {}
    for form, coefficient in (conditional.mean | conditional.variance).items():
        variance = block_cumulant(coefficient * form, coefficient * form).block
        orders[coefficient * form] = min(_terms(variance, 2)) / 2
    return orders


@dataclass(frozen=True)
class Split:
    """One block's U or V as a limit, a centred part of order n^-1/2 and a bias of order 1/n.

    Every term fluctuates at the order n^-1/2, so all the randomness is in the middle part.
    """

    limit: sp.Expr
    centred: tuple[sp.Expr, ...]  # each term enters less its own mean
    bias: sp.Expr


@cache
def split(name: str) -> Split:
    """The parts 0, 1 and 2 of "U" or "V". Their sum is exact."""
    forms = given_training().mean if name == "U" else given_training().variance
    mean = exact_moments()[f"mean_{name.lower()}"]
    terms = [coefficient * form for form, coefficient in forms.items()]
    if any(fluctuation_orders()[term] != sp.S.Half for term in terms):
        raise ArithmeticError(f"a term of {name} does not fluctuate at the order n^-1/2")
    limit = _terms(mean.block, 0)[0]
    return Split(limit, tuple(terms), mean.block - limit)


_t = sp.Symbol("t", positive=True)
SMALL = 1 / sp.sqrt(_t)


def by_stochastic_order(expression: sp.Expr) -> list[sp.Expr]:
    """The terms of an expression in `SMALL`, of the orders 1, n^-1/2 and 1/n."""
    terms = series_terms(expression, [_t], 1)
    return [sp.expand(terms[sp.S(k) / 2].xreplace({_t: sp.S.One})) for k in range(3)]


@cache
def gammas() -> list[sp.Expr]:
    """gamma_0 to gamma_2: the terms of U / sqrt V."""
    e = SMALL
    return by_stochastic_order((U0 + e * U1 + e**2 * U2) / sp.sqrt(V0 + e * V1 + e**2 * V2))


@cache
def ppmc_terms() -> list[sp.Expr]:
    """The terms of Phi(U / sqrt V), in the symbols gamma0 to gamma2."""
    return by_stochastic_order(Phi(sum(g * SMALL**k for k, g in enumerate(sp.symbols("gamma:3")))))


@cache
def correction() -> sp.Expr:
    """L, for which EPMC = Phi(gamma_0) + phi(gamma_0) L + O(n^-2), in moments such as E(U1*V1)."""
    symbols = sp.symbols("gamma:3")
    integrand = sp.expand(sum(ppmc_terms()[1:]) / phi(symbols[0]))
    integrand = integrand.xreplace(dict(zip(symbols, gammas(), strict=True)))
    parts = (U1, U2, V1, V2)
    return sp.Add(
        *(
            sp.factor(coefficient) * E(sp.prod(map(sp.Pow, parts, powers)))
            for powers, coefficient in sp.Poly(integrand, *parts).terms()
        )
    )


@cache
def block_correction_moments() -> dict[sp.Expr, sp.Expr]:
    """One block's share of each symbol in `correction`. The moments are at their leading order."""
    first = {name: _terms(moment.block, 1)[1] for name, moment in exact_moments().items()}
    return {
        U0: split("U").limit,
        V0: split("V").limit,
        E(U1): sp.S.Zero,
        E(V1): sp.S.Zero,
        E(U2): first["mean_u"],
        E(V2): first["mean_v"],
        E(U1**2): first["var_u"],
        E(V1**2): first["var_v"],
        E(U1 * V1): first["cov_uv"],
    }


@cache
def correction_moments() -> dict[sp.Expr, sp.Expr]:
    """The same, summed over the blocks, and with the priors' part of U0."""
    totals = {symbol: over_blocks(share) for symbol, share in block_correction_moments().items()}
    return totals | {U0: totals[U0] + exact_moments()["mean_u"].offset}
