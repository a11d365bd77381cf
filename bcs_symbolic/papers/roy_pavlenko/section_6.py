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

from .formulas import GAMMA0, TERMS, U_DISTANCE, L
from .section_5 import BLOCK_U, BLOCK_V, DIRECTION, moment
from .setting import A1, EXAMPLE, FIXED_SITES, claim, matrix_claim
from .symbols import U, f_1, f_2, gamma0, gamma1, gamma2, mu1_hat, n0, q_2, y

_THREE_HALVES = sp.Rational(3, 2)
_RATIO = (U0 + U1 + U2) / sp.sqrt(V0)
GAMMAS = {
    gamma0: GAMMA0,
    gamma1: (U1 - U0 / (2 * V0) * V1) / sp.sqrt(V0),
    gamma2: (U2 - U0 / (2 * V0) * V2 + 3 * U0 / (8 * V0**2) * V1**2 - U1 * V1 / (2 * V0))
    / sp.sqrt(V0),
}
PPMC = Phi(gamma0) + phi(gamma0) * (gamma1 + gamma2 - gamma0 * gamma1**2 / 2)
L_SYMBOL = sp.Symbol("L", real=True)
_UNDER_A1 = {"under A1, n1 = n2": _THREE_HALVES}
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
# A correction that has only the leading order needs large samples to show that it is right.
_LARGE = EXAMPLE | {x: 100 * EXAMPLE[x] for x in FIXED_SITES}
_SPECIALISED = "the part for u = 1 is our specialisation, and is not printed"
_LETTERS = "the W and Y of our copy are read as U and V"


def _by_block(factor: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    """A printed factor of D^2, applied to each block with its own degrees of freedom."""
    return factor(f_2) * d2_mean + factor(f_1) * d2_contrast


def _in_both_regimes(order: sp.Expr, name: str) -> dict[str, sp.Expr]:
    return {f"{name}, {regime}": order for regime in ("u fixed", "under A1")}


def _alone_and_with_sites(mean: sp.Expr) -> dict[str, sp.Expr]:
    """At u = 1 there are no contrasts, so a fault there cannot come from (5.20a)."""
    return {"u = 1": mean.xreplace({u: 1, d2: d2_mean}), "any u": mean}


CLAIMS = [
    claim(
        "order-U1",
        "U1/V0^(1/2) varies as n^-a with a at least 1/2",
        _in_both_regimes(sp.S.Half, "U1"),
        relation=">=",
        where="§6, where the series for U/V^(1/2) is cut",
        source="implied",
    ),
    claim(
        "order-V1",
        "V1/V0 varies as n^-a with a at least 1/2",
        _in_both_regimes(sp.S.Half, "V1"),
        relation=">=",
        where="§6, where the series for U/V^(1/2) is cut",
        source="implied",
    ),
    claim(
        "order-U2-V2",
        "U2/V0^(1/2) and V2/V0 vary as n^-a with a at least 1",
        {"U2, under A1": 1, "V2, under A1": 1},
        relation=">=",
        where="§6, where the series for U/V^(1/2) is cut",
        source="ours",
        reading="the paper states no order for U2 or V2; we try the one that the subscript "
        "suggests, on the spread alone",
        note="Under A1, at unequal sizes, $U_2$ varies as much as $U_1$. That does no harm: the "
        "ratio is linear in $U$, and the series keeps $U_2$ whole. The spread of $V_2/V_0$ is of "
        "order $1/n$, but its mean is not small, because of 5.20a (see E-V2). With the right "
        "centring, the terms dropped are within the remainder. The spreads matter at fixed $u$ "
        "(order-U2-V2-fixed-u).",
    ),
    claim(
        "order-U2-V2-fixed-u",
        "At fixed u, U2/V0^(1/2) and V2/V0 vary as n^-a with a at least 1",
        {"U2, u fixed": 1, "V2, u fixed": 1},
        relation=">=",
        where="§6, the series for U/V^(1/2), as §7 uses it",
        source="ours",
        reading="fixed u is outside A1, but the tables have u at most 8",
        note="At fixed $u$ both vary as much as $U_1$ and $V_1$, even at equal sizes.",
    ),
    claim(
        "taylor-series",
        "U/V^(1/2) through the squares of V1 and V2",
        _RATIO * (1 - (V1 + V2) / (2 * V0) + (3 * V1**2 + 3 * V2**2 + 6 * V1 * V2) / (8 * V0**2)),
        where="§6, first display",
    ),
    *(
        claim(
            str(symbol),
            f"The term {symbol} of U/V^(1/2), as formal algebra",
            value,
            where="§6, before Theorem 1",
        )
        for symbol, value in GAMMAS.items()
    ),
    claim(
        "theorem-1",
        "What is taken from C to normalise it",
        U,
        example={U: -1},
        where="§6, Theorem 1",
        builds_on=["5.16-sign"],
        note="(C + U)/V^(1/2) is N(0, 1). What (6.24) expands is the PPMC, as the paper goes "
        "on to use it.",
    ),
    claim(
        "6.24",
        "Theorem 1's remainder is O_P(n^-a) with a at least 3/2",
        _UNDER_A1,
        relation=">=",
        builds_on=["5.20a"],
        where="§6, Theorem 1, (6.24)",
        reading="we try n1 = n2, since at another ratio the error tends to 0 or 1",
    ),
    claim("6.25", "The Taylor series of the PPMC, as formal algebra", PPMC, where="§6, (6.25)"),
    claim(
        "6.25-remainder",
        "The remainder of (6.25) is O_P(n^-a) with a at least 3/2",
        _UNDER_A1,
        relation=">=",
        builds_on=["5.20a"],
        where="§6, (6.25)",
        reading="we try n1 = n2, since at another ratio the error tends to 0 or 1",
    ),
    *(
        claim(
            f"{label}-one-site",
            f"At u = 1, the remainder of {display} is O_P(n^-a) with a at least 3/2",
            {"u = 1": _THREE_HALVES},
            relation=">=",
            builds_on=["order-U2-V2-fixed-u"],
            where=f"§6, {display} and Remark 3",
            source="ours",
            reading="u = 1 is outside A1, and is tried because Remark 3 takes that case",
        )
        for label, display in [("6.24", "(6.24)"), ("6.25-remainder", "(6.25)")]
    ),
    claim(
        "remark-3",
        "The square of gamma0 at u = 1, to second order",
        GAMMA0**2,
        growing=FIXED_SITES,
        remainder=2,
        where="§6, Remark 3",
        reading="compared with E(U)^2/E(V), since we have not seen Kubokawa's paper",
    ),
    claim(
        "L",
        "L in the moments of U1, U2, V1 and V2, as formal algebra",
        L,
        where="§6, after Remark 3",
    ),
    claim(
        "E-U1",
        "The mean of U1",
        TERMS[E(U1)],
        where="§6, the terms of L",
        reading=_LETTERS,
    ),
    claim(
        "E-V1",
        "The mean of V1",
        TERMS[E(V1)],
        where="§6, the terms of L",
        reading=_LETTERS,
    ),
    claim(
        "E-U2-denominator",
        "E(U2) with its denominator as our copy has it",
        (n - 2) / (-2 * (1 + q_2) ** 2) * U_DISTANCE,
        scan="q_2 is defined nowhere in our copy; the tables agree with q^2",
        prominence=3,
        where="§6, the terms of L",
        illegible=[q_2],
    ),
    moment(
        "E-U2",
        "E(U2), what U0 leaves of the mean of U",
        _alone_and_with_sites(TERMS[E(U2)]),
        _THREE_HALVES,
        cases={},
        prominence=1,
        where="§6, the terms of L",
        reading=f"{_LETTERS}; our copy has (1 + q_2)^2 in the denominator, with q_2 undefined, "
        f"and we read q^2, which reproduces the tables; {_SPECIALISED}",
        implied_parts=["u = 1"],
        note="The paper's $q$ is $n - m - 2$. $U_0$ already holds the term in $1/q^2$, and "
        "$E(U_2)$ counts it again.",
    ),
    moment(
        "E-V2",
        "E(V2), what V0 leaves of the mean of V",
        _alone_and_with_sites(TERMS[E(V2)]),
        _THREE_HALVES,
        cases={},
        prominence=1,
        where="§6, the terms of L",
        reading=f"{_LETTERS}; m u is meant where our copy has m and the Greek mu; {_SPECIALISED}",
        implied_parts=["u = 1"],
        note="$V_0$ already holds the term in $1/q^4$, and $E(V_2)$ counts it again.",
    ),
    moment(
        "E-V1-squared",
        "The mean square of V1",
        TERMS[E(V1**2)],
        _THREE_HALVES,
        correction=4
        * n
        / (n1 * n2)
        * _by_block(lambda f: f**5 * (f * m + (f + m) ** 2) / (f - m) ** 7),
        example=_LARGE,
        where="§6, the terms of L",
        reading=_LETTERS,
    ),
    moment(
        "E-U1-squared",
        "The mean square of U1",
        TERMS[E(U1**2)],
        _THREE_HALVES,
        reading=_LETTERS,
        where="§6, the terms of L",
    ),
    moment(
        "E-U1V1",
        "The mean product of U1 and V1",
        TERMS[E(U1 * V1)],
        _THREE_HALVES,
        correction=-2 / n2 * _by_block(lambda f: f**4 * (f + m) / (f - m) ** 5),
        example=_LARGE,
        where="§6, the terms of L",
        reading=f"{_LETTERS}; it labels this as a product of two like factors, but works out "
        "that of U1 and V1",
    ),
    claim(
        "theorem-2-fixed-u",
        "The expected error to second order, at fixed u",
        _EPMC,
        growing=FIXED_SITES,
        remainder=_THREE_HALVES,
        builds_on=["5.20a", "E-U2", "E-V2", "order-U2-V2-fixed-u"],
        prominence=1,
        where="§6, Theorem 2, as §7 uses it",
        source="ours",
        note="At fixed u above 2, the gap from the true error does not vanish as n and m grow.",
        reading="fixed u is outside A1, but the tables have u at most 8; we try a contrast signal "
        "in one direction; the remainder is that "
        "of (6.25)",
    ),
    claim(
        "theorem-2-one-site",
        "The expected error to second order, at u = 1",
        _EPMC,
        growing=FIXED_SITES,
        remainder=_THREE_HALVES,
        builds_on=["E-U2", "E-V2", "order-U2-V2-fixed-u"],
        where="§6, Theorem 2 and Remark 3",
        source="ours",
        note="Without contrasts the leading term is right, but the next is not.",
        reading="u = 1 is outside A1; the remainder is that of (6.25)",
        prominence=1,
    ),
    claim(
        "theorem-2",
        "The expected error under A1 and A2",
        _EPMC,
        growing=A1,
        remainder=_THREE_HALVES,
        example=EXAMPLE | {n2: 20, d2_mean: 0},
        builds_on=["5.20a"],
        where="§6, Theorem 2",
        reading="the theorem states no remainder, so we take that of (6.25); we try n1 = n2, "
        "since at another ratio the error tends to 0 or 1",
        note="The formula and the error both tend to 1/2, but differ in the first term after it.",
        prominence=1,
    ),
    claim(
        "independent-terms",
        "The terms of C_-1 are uncorrelated over training sets, at no signal",
        0,
        prominence=3,
        where="§6.1",
        source="ours",
        note="Given the training set the terms are independent, which is how we read the "
        "paper. Over training sets they share one estimate, and are correlated unless "
        "n1 = n2 and there is no signal.",
    ),
    matrix_claim(
        "6.26",
        "The contrasts' U and V",
        {"U": sp.Trace(DIRECTION.T * (y - mu1_hat)) - d2_contrast / 2, "V": BLOCK_V},
        example=EXAMPLE | {m: 1, r: 1},
        correction={"U": BLOCK_U, "V": BLOCK_V},
        prominence=3,
        where="§6.1, (6.26)",
        kind="misprint",
        note="U is written with the new subject and the true distances. What is meant is the "
        "contrasts' U in the proof of Lemma 3, with the sign of (5.16): the score has mean $-U$.",
    ),
    claim(
        "6.27",
        "The error of the contrasts alone, at n1 = n2 = n0",
        {"first form": _FIRST_FORM, "second form": SECOND_FORM},
        growing=(n0, m, u),
        remainder=1,
        example=_BALANCED,
        correction={"first form": _AMENDED_FORM, "second form": _AMENDED_FORM},
        where="§6.1, (6.27)",
        builds_on=["5.20a"],
        reading="the terms that the paper ignores are read as a remainder O(1/n)",
        note="Both forms give the contrasts' estimate 2 n0 degrees of freedom. The first "
        "also has that factor upside down, and the second has 4mu for 2mu.",
    ),
    claim(
        "6.27-equality",
        "The two forms are equal: the square of Phi's argument",
        _FIRST_FORM.args[0] ** 2,
        builds_on=["6.27"],
        example=_BALANCED,
        prominence=3,
        where="§6.1, (6.27)",
        note="The forms differ by the inverted factor and the 4mu, which are both counted in 6.27.",
    ),
    claim(
        "6.27-text",
        "The term of (6.27) that grows with u, as the text quotes it",
        4 * m * u / n0 * d2_contrast,
        example=_BALANCED,
        scan="the distance may have slipped out of the denominator",
        prominence=3,
        where="§6.1, after (6.27)",
        kind="scan",
        note="The display has the distance in the denominator.",
    ),
]
