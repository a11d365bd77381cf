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

PPMC = Phi(-U / sp.sqrt(V))

# One block's U, V and V^(1/2) Z, as the proof of Lemma 3 defines them.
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

ETA_TERM = (m * (n - 2) ** 2 / q**3 + m * (n - 2) * (4 * (n - 2) - q) / q**4) * (n - 2) * u
MEANS = {
    "5.19": -FIRST_MOMENT / 2 * d2,
    "5.21": -_IMBALANCE * m * u * FIRST_MOMENT,
    "5.22": SECOND_MOMENT * d2,
    "5.23": _NOISE * ETA_TERM,
}


def moment(label: str, statement: str, printed: Any, remainder: Any = 2, **details: Any) -> Claim:
    """A moment under A1. Each uses the law given to W1."""
    shared: dict[str, Any] = {"growing": A1, "cases": CASES, "builds_on": ["5.20a"]}
    return claim(label, statement, printed, remainder=remainder, **shared | details)


def _at_one_site(
    label: str, statement: str, printed: sp.Expr, remainder: int, **details: Any
) -> Claim:
    return claim(
        label, statement, printed, growing=FIXED_SITES, remainder=remainder, prominence=3, **details
    )


CLAIMS = [
    claim(
        "lemma-3",
        "The PPMC, where U and V are the score's conditional mean and variance",
        PPMC,
        where="§5, Lemma 3",
        reading="U is as the lemma defines it; from the proof on, U is minus that mean",
    ),
    matrix_claim(
        "lemma-3-proof",
        "One block's score is V^(1/2) Z - U",
        _SCALED_Z - BLOCK_U,
        where="§5, proof of Lemma 3",
        reading="Z_-1 is given the Kronecker factor I that our copy lacks",
    ),
    claim(
        "5.16",
        "Given the training set the score is normal",
        {"mean": -U, "variance": V, "third cumulant": 0, "fourth cumulant": 0},
        where="§5, (5.16)",
        reading="the law is read as univariate, where our copy has N_mu; Z_-1 is given the "
        "Kronecker factor I that our copy lacks",
    ),
    claim(
        "5.16-sign",
        "The PPMC inside the EPMC, with U and V as in (5.16)",
        PPMC,
        example={U: -1, V: 4},
        where="§5, after (5.16)",
        kind="misprint",
        note="The sign of U. Lemma 3's formula is kept, though the score's mean is now -U. "
        "§6 goes on with Phi(U/V^(1/2)).",
    ),
    claim(
        "A1",
        "Under A1, q grows as n^a with a above 0",
        0,
        relation=">",
        prominence=3,
        where="§5, after A1",
    ),
    claim(
        "A2",
        "Under A1 and A2, U/V^(1/2) is of order n^a with a = 0",
        {"n1 = n2": 0, "n1/n2 not tending to 1": 0},
        where="§5, A1 and A2",
        source="ours",
        note="Under A1 the error itself degenerates: it tends to 1/2 at equal sizes, and to "
        "0 or 1 if their ratio tends to anything but 1. The paper promises only a "
        "bounded distance.",
    ),
    claim(
        "A2-each-distance",
        "Section 7's designs have D_1^2 = O(n^a) with a at most -1",
        {"a": -1},
        relation="<=",
        prominence=3,
        where="§5, after A2, and §7",
        source="ours",
        note="The paper assumes D_1^2 = O(1/n). The designs of its tables put all of D^2 there.",
    ),
    matrix_claim(
        "zeta-eta",
        "The covariances of zeta and eta",
        {"zeta": Gamma, "eta": Gamma, "zeta with eta": sp.ZeroMatrix(m * u, m * u)},
        where="§5, before (5.17)",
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
        where="§5, (5.17)",
        kind="misprint",
        note="One coefficient. U1, in §5.1, has the right one.",
    ),
    claim(
        "5.18",
        "The coefficients of the three terms of V",
        {"delta-delta": 1, "eta-eta": _NOISE, "delta-eta": 2 * sp.sqrt(_NOISE)},
        where="§5, (5.18)",
    ),
    moment("5.19", "The mean of the delta-delta term of U", MEANS["5.19"], where="§5.1, (5.19)"),
    claim(
        "5.20a",
        "The degrees of freedom in the moments of the contrasts' W1",
        n - 2,
        cases={"u = 2": CASES["u = 2"]},
        prominence=1,
        where="§5.1, the use of (5.20a) from (5.19) on",
        source="implied",
        note="Lemma 2 rightly gives the contrasts' $S_1$ its $(n - 2)(u - 1)$ degrees of "
        "freedom. From (5.19) on, $W_1$ gets the moments of $W_2$, which has $n - 2$. The "
        "two agree only at $u = 2$.",
    ),
    claim(
        "5.20b",
        "The degrees of freedom in the moments of W2",
        n - 2,
        where="§5.1, the use of (5.20b) from (5.19) on",
        source="implied",
    ),
    moment(
        "5.21",
        "The mean of the eta-eta term of U",
        MEANS["5.21"],
        where="§5.1, (5.21)",
        note="Even with the paper's moments of W1, the factor mu makes the remainder larger "
        "than stated.",
    ),
    moment(
        "U0",
        "U0 as the mean of U",
        TERMS[U0],
        builds_on=["5.19", "5.21"],
        where="§5.1, after (5.21)",
        source="implied",
    ),
    matrix_claim(
        "U-split",
        "U is the sum of U0, U1 and U2",
        TERMS[U0] + _U1 + _U2,
        where="§5.1, after (5.21)",
        reading="eta_-1 is meant in U2, where our copy has eta_2",
    ),
    _at_one_site(
        "remark-1",
        "U0 at u = 1, to second order",
        -FIRST_MOMENT / 2 * (d2 + (n1 - n2) / (n1 * n2) * m),
        2,
        where="§5.1, Remark 1",
        reading="second order is read as a remainder O(n^-2) at u = 1",
    ),
    _at_one_site(
        "remark-1-first-order",
        "U0 at u = 1, to first order",
        KUBOKAWA[U0],
        1,
        where="§5.1, Remark 1",
        reading="compared with the true mean, since we have not seen Kubokawa's paper",
    ),
    moment("5.22", "The mean of the delta-delta term of V", MEANS["5.22"], where="§5.2, (5.22)"),
    moment(
        "5.23-step",
        "The mean of V's form in eta, just before (5.23)",
        ETA_TERM,
        where="§5.2, before (5.23)",
        note="Even with the paper's moments of W1, the factor mu makes the remainder larger "
        "than stated.",
    ),
    moment(
        "5.23",
        "The mean of the eta-eta term of V",
        MEANS["5.23"],
        where="§5.2, (5.23)",
        builds_on=["5.20a", "5.23-step"],
    ),
    moment(
        "V0",
        "V0 as the mean of V",
        TERMS[V0],
        builds_on=["5.22", "5.23"],
        where="§5.2, after (5.23)",
        source="implied",
    ),
    matrix_claim(
        "V-split",
        "V is the sum of V0, V1 and V2",
        TERMS[V0] + _V1 + _V2,
        where="§5.2, after (5.23)",
    ),
    _at_one_site(
        "remark-2",
        "V0 at u = 1, to second order",
        SECOND_MOMENT * (d2 + _NOISE * m),
        2,
        where="§5.2, Remark 2",
        reading="second order is read as a remainder O(n^-2) at u = 1",
    ),
    _at_one_site(
        "remark-2-first-order",
        "V0 at u = 1, to first order",
        KUBOKAWA[V0],
        1,
        where="§5.2, Remark 2",
        reading="compared with the true mean, since we have not seen Kubokawa's paper",
    ),
]
