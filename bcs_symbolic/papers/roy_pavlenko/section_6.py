"""Section 6: the errors of the trained rule."""

from collections.abc import Callable

import sympy as sp

from bcs_symbolic.notation import Phi, phi
from bcs_symbolic.notation.two_level import (
    U0,
    U1,
    U2,
    V0,
    V1,
    V2,
    E,
    d2,
    d2_contrast,
    d2_mean,
    m,
    n,
    n1,
    n2,
    r,
    u,
)

from .formulas import GAMMA0, LIMIT, TERMS, U_DISTANCE, L
from .section_5 import BLOCK_U, BLOCK_V, DIRECTION, moment
from .setting import A1, EXAMPLE, FIXED_SITES, claim, matrix_claim
from .symbols import U, V, gamma0, gamma1, gamma2, mu1_hat, n0, q_2, y

_THREE_HALVES = sp.Rational(3, 2)
_RATIO = (U0 + U1 + U2) / sp.sqrt(V0)
GAMMAS = {
    gamma0: GAMMA0,
    gamma1: (U1 - U0 / (2 * V0) * V1) / sp.sqrt(V0),
    gamma2: (U2 - U0 / (2 * V0) * V2 + 3 * U0 / (8 * V0**2) * V1**2 - U1 * V1 / (2 * V0))
    / sp.sqrt(V0),
}
PPMC = Phi(gamma0) + phi(gamma0) * (gamma1 + gamma2 - gamma0 * gamma1**2 / 2)
THRESHOLD, L_SYMBOL = sp.symbols("x L", real=True)
_EPMC = Phi(gamma0) + phi(gamma0) * L_SYMBOL

_FIRST_FORM = Phi(
    -sp.sqrt(2 * n0 / (2 * n0 - m)) * d2_contrast / sp.sqrt(d2_contrast + 2 * m * u / n0) / 2
)
SITE_TERM = 4 * m * u / (n0 * d2_contrast)
SECOND_FORM = Phi(-sp.sqrt(d2_contrast) / sp.sqrt((1 + SITE_TERM) * (1 + m / (2 * n0 - m))) / 2)
_CONTRAST_DF = (2 * n0 - 2) * (u - 1)
_AMENDED_FORM = Phi(
    -sp.sqrt(1 - m / _CONTRAST_DF) * d2_contrast / sp.sqrt(d2_contrast + 2 * m * (u - 1) / n0) / 2
)
_BALANCED = EXAMPLE | {n0: 20}


def _by_block(factor: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    """A printed factor of D^2, applied to each block with its own degrees of freedom."""
    return factor(n - 2) * d2_mean + factor((n - 2) * (u - 1)) * d2_contrast


def _in_both_regimes(order: sp.Expr, *names: str) -> dict[str, sp.Expr]:
    return {f"{name}, {regime}": order for regime in ("u fixed", "under A1") for name in names}


def _alone_and_with_sites(mean: sp.Expr) -> dict[str, sp.Expr]:
    """At u = 1 there are no contrasts, so a fault there cannot come from (5.20a)."""
    return {"u = 1": mean.xreplace({u: 1, d2: d2_mean}), "any u": mean}


CLAIMS = [
    # The orders are implied by where the expansion of U/V^(1/2) is cut.
    claim(
        "order-U1",
        "U1 varies as n^-a with a at least 1/2",
        _in_both_regimes(sp.S.Half, "U1"),
        relation=">=",
    ),
    claim(
        "order-V1",
        "V1 varies as n^-a with a at least 1/2",
        _in_both_regimes(sp.S.Half, "V1"),
        relation=">=",
    ),
    claim(
        "order-U2-V2",
        "U2 and V2 vary as n^-a with a at least 1",
        _in_both_regimes(1, "U2", "V2"),
        relation=">=",
        prominence=1,
    ),
    claim(
        "taylor-series",
        "U/V^(1/2) through the squares of V1 and V2",
        _RATIO * (1 - (V1 + V2) / (2 * V0) + (3 * V1**2 + 3 * V2**2 + 6 * V1 * V2) / (8 * V0**2)),
    ),
    *(
        claim(str(symbol), f"The term {symbol} of U/V^(1/2), as formal algebra", value)
        for symbol, value in GAMMAS.items()
    ),
    claim(
        "theorem-1",
        "The distribution function of (C - U)/V^(1/2), at x",
        Phi(gamma0 + gamma1 + gamma2),
        example={U: -1, V: 4, THRESHOLD: 0},
        cases={"x = -U/V^(1/2), where it is the PPMC": {THRESHOLD: -U / sp.sqrt(V)}},
    ),
    claim(
        "6.24",
        "Theorem 1's remainder is O_P(n^-a) with a at least 3/2",
        {"u fixed": _THREE_HALVES},
        relation=">=",
        builds_on=["order-U2-V2"],
    ),
    claim("6.25", "The Taylor series of the PPMC, as formal algebra", PPMC),
    claim(
        "6.25-remainder",
        "The remainder of (6.25) is O_P(n^-a) with a at least 3/2",
        {"u fixed": _THREE_HALVES},
        relation=">=",
        builds_on=["order-U2-V2"],
    ),
    claim(
        "remark-3",
        "At u = 1, Phi(gamma0) is the limit of the expected error",
        LIMIT,
        growing=FIXED_SITES,
        remainder=1,
    ),
    claim("L", "L in the moments of U1, U2, V1 and V2, as formal algebra", L),
    claim("E-U1", "The mean of U1", TERMS[E(U1)]),
    claim("E-V1", "The mean of V1", TERMS[E(V1)]),
    claim(
        "E-U2-denominator",
        "The second-order term of (5.19) and (5.21), as E(U2) has it",
        -(n - 2) / (2 * (1 + q_2) ** 2) * U_DISTANCE,
        example=EXAMPLE | {q_2: 28},
        cases={"q_2 = q - 1": {q_2: n - m - 3}},
        scan="q_2 is defined nowhere in our copy; the tables agree with q^2",
        prominence=3,
    ),
    # Read with q^2, as the tables were computed. The claim above has the printed denominator.
    moment(
        "E-U2",
        "E(U2), what U0 leaves of the mean of U",
        _alone_and_with_sites(TERMS[E(U2)]),
        _THREE_HALVES,
        cases={},
        prominence=1,
    ),
    moment(
        "E-V2",
        "E(V2), what V0 leaves of the mean of V",
        _alone_and_with_sites(TERMS[E(V2)]),
        _THREE_HALVES,
        cases={},
        prominence=1,
    ),
    moment(
        "E-V1-squared",
        "The mean square of V1",
        TERMS[E(V1**2)],
        _THREE_HALVES,
        correction=(
            4 * n / (n1 * n2) * _by_block(lambda f: f**5 * (f * m + (f + m) ** 2) / (f - m) ** 7)
        ),
    ),
    moment("E-U1-squared", "The mean square of U1", TERMS[E(U1**2)], _THREE_HALVES),
    moment(
        "E-U1V1",
        "The mean product of U1 and V1",
        TERMS[E(U1 * V1)],
        _THREE_HALVES,
        correction=-2 / n2 * _by_block(lambda f: f**4 * (f + m) / (f - m) ** 5),
    ),
    # The theorem states no remainder, so it gets that of (6.25). The tables hold u fixed.
    claim(
        "theorem-2",
        "The expected error to second order",
        {"any u": _EPMC, "u = 1": sp.Subs(_EPMC, u, 1)},
        growing=FIXED_SITES,
        remainder=_THREE_HALVES,
        builds_on=["5.20a", "E-U2", "E-V2", "6.25-remainder"],
        prominence=1,
    ),
    claim(
        "theorem-2-A1",
        "The expected error under A1 itself, at n1 = n2",
        _EPMC,
        growing=A1,
        remainder=_THREE_HALVES,
        example=EXAMPLE | {n2: 20},
        builds_on=["theorem-2"],
    ),
    claim(
        "independent-terms",
        "The terms of C_-1 are independent: covariance at no signal",
        0,
        prominence=3,
    ),
    matrix_claim(
        "6.26",
        "The contrasts' U and V",
        {"U": sp.Trace(DIRECTION.T * (y - mu1_hat)) - d2_contrast / 2, "V": BLOCK_V},
        example=EXAMPLE | {m: 1, r: 1},
        correction={"U": BLOCK_U, "V": BLOCK_V},
        prominence=3,
    ),
    claim(
        "6.27",
        "The error of the contrasts alone, at n1 = n2 = n0",
        {"first form": _FIRST_FORM, "second form": SECOND_FORM},
        growing=(n0, m, u),
        remainder=1,
        example=_BALANCED,
        correction={"first form": _AMENDED_FORM, "second form": _AMENDED_FORM},
    ),
    claim(
        "6.27-equality",
        "The two forms are equal: the square of Phi's argument",
        _FIRST_FORM.args[0] ** 2,
        example=_BALANCED,
        prominence=3,
    ),
    claim(
        "6.27-text",
        "The term of (6.27) that grows with u, as the text quotes it",
        4 * m * u / n0 * d2_contrast,
        example=_BALANCED,
        scan="the distance may have slipped out of the denominator",
        prominence=3,
    ),
]
