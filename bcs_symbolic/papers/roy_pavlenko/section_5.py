"""Section 5: the law of the score, and the stochastic expansions of U and V."""

from typing import Any

import sympy as sp

from bcs_symbolic.notation import Phi
from bcs_symbolic.notation.two_level import U0, V0, d2, m, n, n1, n2, q, u
from bcs_symbolic.papers.claim import Claim

from .formulas import FIRST_MOMENT, KUBOKAWA, SECOND_MOMENT, TERMS
from .setting import A1, CASES, FIXED_SITES, claim, matrix_claim
from .symbols import (
    Delta1,
    Delta1_hat,
    Gamma,
    Gamma_hat,
    U,
    V,
    delta,
    eta,
    mu1,
    mu1_hat,
    mu2_hat,
    y,
    zeta,
)

# One block's U, V and V^(1/2) Z, as the proof of Lemma 3 defines them. Our copy's Z_-1 lacks
# the factor I ⊗, without which its product is not defined.
DIRECTION = Delta1_hat**-1 * (mu1_hat - mu2_hat)
BLOCK_U = sp.Trace(DIRECTION.T * (mu1_hat - mu1)) - sp.Trace(DIRECTION.T * (mu1_hat - mu2_hat)) / 2
BLOCK_V = sp.Trace(DIRECTION.T * Delta1 * DIRECTION)
_SCALED_Z = sp.Trace(DIRECTION.T * (y - mu1))

# The weights of the errors of the two estimated means.
ZETA_WEIGHTS = n1 / sp.sqrt(n), n2 / sp.sqrt(n)
ETA_WEIGHTS = sp.sqrt(n1 * n2 / n), -sp.sqrt(n1 * n2 / n)

_PAIRS = [(delta, delta), (eta, eta), (delta, eta), (delta, zeta), (eta, zeta)]
U_FORMS = {f"{a}-{b}": sp.Trace(a.T * Gamma_hat**-1 * b) for a, b in _PAIRS}
V_FORMS = {
    f"{a}-{b}": sp.Trace(a.T * Gamma_hat**-1 * Gamma * Gamma_hat**-1 * b) for a, b in _PAIRS[:3]
}

_IMBALANCE, _NOISE = (n1 - n2) / (2 * n1 * n2), n / (n1 * n2)
_U1 = (
    -sp.sqrt(n1) / sp.sqrt(n * n2) * U_FORMS["delta-eta"]
    + U_FORMS["delta-zeta"] / sp.sqrt(n)
    + U_FORMS["eta-zeta"] / sp.sqrt(n1 * n2)
)
# Our copy has eta_2 in U2, where only eta_-1 has the right length.
_U2 = -(U_FORMS["delta-delta"] - FIRST_MOMENT * d2) / 2 - _IMBALANCE * (
    U_FORMS["eta-eta"] - FIRST_MOMENT * m * u
)
_V1 = 2 * sp.sqrt(_NOISE) * V_FORMS["delta-eta"]
_V2 = (
    V_FORMS["delta-delta"]
    - SECOND_MOMENT * d2
    + _NOISE * V_FORMS["eta-eta"]
    - _NOISE * SECOND_MOMENT * m * u
)

_ETA_TERM = (m * (n - 2) ** 2 / q**3 + m * (n - 2) * (4 * (n - 2) - q) / q**4) * (n - 2) * u
MEANS = {
    "5.19": -FIRST_MOMENT / 2 * d2,
    "5.21": -_IMBALANCE * m * u * FIRST_MOMENT,
    "5.22": SECOND_MOMENT * d2,
    "5.23": _NOISE * _ETA_TERM,
}


def moment(label: str, statement: str, printed: Any, remainder: Any = 2, **details: Any) -> Claim:
    """A moment under A1. Each uses the law given to W1."""
    shared: dict[str, Any] = {"growing": A1, "cases": CASES, "builds_on": ["5.20a"]}
    return claim(label, statement, printed, remainder=remainder, **shared | details)


def _at_one_site(label: str, statement: str, printed: sp.Expr, remainder: int) -> Claim:
    return claim(label, statement, printed, growing=FIXED_SITES, remainder=remainder, prominence=3)


CLAIMS = [
    claim(
        "lemma-3",
        "The PPMC, with U and V as the proof defines them",
        {"PPMC": Phi(-U / sp.sqrt(V)), "conditional mean": U, "conditional variance": V},
        example={U: -1, V: 4},
        correction={"PPMC": Phi(U / sp.sqrt(V)), "conditional mean": -U, "conditional variance": V},
    ),
    matrix_claim("lemma-3-proof", "One block's score is V^(1/2) Z - U", _SCALED_Z - BLOCK_U),
    claim(
        "5.16",
        "Given the training set the score is normal",
        {"mean": -U, "variance": V, "third cumulant": 0, "fourth cumulant": 0},
    ),
    claim("A1", "Under A1, q grows as n^a with a above 0", 0, relation=">", prominence=3),
    claim(
        "A2",
        "No degeneracy under A1, A2: U/V^(1/2) is n^a with a = 0",
        {"n1 = n2": 0, "n1/n2 not tending to 1": 0},
    ),
    claim(
        "A2-each-distance",
        "A2 requires D_1^2 = O(n^a) with a at most -1",
        {"section 7's design, which meets A2": -1},
        relation="<=",
        prominence=3,
    ),
    matrix_claim(
        "zeta-eta",
        "The covariances of zeta and eta",
        {"zeta": Gamma, "eta": Gamma, "zeta with eta": sp.ZeroMatrix(m * u, m * u)},
    ),
    claim(
        "5.17",
        "The coefficients of the five terms of U",
        {
            "delta-delta": -sp.S.Half,
            "eta-eta": -_IMBALANCE,
            "delta-eta": -1 / sp.sqrt(n1 * n2),
            "delta-zeta": 1 / sp.sqrt(n),
            "eta-zeta": 1 / sp.sqrt(n1 * n2),
        },
    ),
    claim(
        "5.18",
        "The coefficients of the three terms of V",
        {"delta-delta": 1, "eta-eta": _NOISE, "delta-eta": 2 * sp.sqrt(_NOISE)},
    ),
    moment("5.19", "The mean of the delta-delta term of U", MEANS["5.19"]),
    # No law is printed beside (5.20a,b). From (5.19) on, both matrices get the moments in q.
    claim(
        "5.20a",
        "The degrees of freedom of the contrasts' W1",
        n - 2,
        cases={"u = 2": CASES["u = 2"]},
        prominence=1,
    ),
    claim("5.20b", "The degrees of freedom of the mean block's W2", n - 2),
    moment("5.21", "The mean of the eta-eta term of U", MEANS["5.21"]),
    moment("U0", "U0 as the mean of U", TERMS[U0], builds_on=["5.19", "5.21"]),
    matrix_claim("U-split", "U is the sum of U0, U1 and U2", TERMS[U0] + _U1 + _U2),
    _at_one_site(
        "remark-1",
        "U0 at u = 1, to second order",
        -FIRST_MOMENT / 2 * (d2 + (n1 - n2) / (n1 * n2) * m),
        2,
    ),
    _at_one_site("remark-1-first-order", "U0 at u = 1, to first order", KUBOKAWA[U0], 1),
    moment("5.22", "The mean of the delta-delta term of V", MEANS["5.22"]),
    moment("5.23-step", "The mean of V's form in eta, just before (5.23)", _ETA_TERM, prominence=3),
    moment("5.23", "The mean of the eta-eta term of V", MEANS["5.23"]),
    moment("V0", "V0 as the mean of V", TERMS[V0], builds_on=["5.22", "5.23"]),
    matrix_claim("V-split", "V is the sum of V0, V1 and V2", TERMS[V0] + _V1 + _V2),
    _at_one_site("remark-2", "V0 at u = 1, to second order", SECOND_MOMENT * (d2 + _NOISE * m), 2),
    _at_one_site("remark-2-first-order", "V0 at u = 1, to first order", KUBOKAWA[V0], 1),
]
