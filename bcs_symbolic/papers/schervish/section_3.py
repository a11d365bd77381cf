"""Section 3: the expansions of the means."""

from functools import partial

import sympy as sp

from bcs_symbolic.notation import Phi, phi
from bcs_symbolic.notation.multiclass import (
    A11,
    FREE,
    J,
    i,
    j,
    l,
    n,
    n_k,
    p,
    q,
    rho,
    sigma,
    sigma_inv,
    size,
    t,
)
from bcs_symbolic.papers.claim import Claim

from .setting import (
    THREE_CLASSES,
    V,
    W,
    X,
    density_expansion,
    expansion,
    form,
    mu_i,
    mu_j,
    mu_k,
    pi_i,
    pi_k,
    summed,
    xbar_i,
    xbar_j,
    xbar_k,
)

_r, _s = sp.symbols("r s", positive=True, integer=True)
_delta = sp.KroneckerDelta

C1 = (
    -p * sigma[i, i] / (2 * n)
    + (4 - p) / (2 * size[i])
    + (4 - p + 2 * l) / (2 * n_k)
    + summed(sigma[i, _r], _r) / n
    + summed(sigma_inv[_r, _r] * sigma[i, _r] / size[_r], _r)
)
C2 = (
    sigma[i, j] ** 2 / (4 * n)
    + sigma[i, j] * (1 + p) / (2 * n)
    - (l - p + 4 + sigma[i, j] * summed(sigma_inv[_r, _s], _r, _s)) / (2 * n_k)
    + _delta(i, j) * (sigma[i, j] - 4 - l + p) / (2 * size[i])
    - sigma[i, j] * summed(sigma_inv[_s, _s] / size[_s], _s) / 2
)
C3 = (
    -sigma[i, q] * sigma[i, j] / (2 * n)
    - (sigma[i, q] + sigma[i, j]) / (2 * n_k)
    - _delta(i, j) * sigma[i, q] / (2 * size[i])
    - _delta(i, q) * sigma[i, j] / (2 * size[i])
)
_OWN_SIZE = _delta(j, t) * sigma[i, q] / (8 * size[j])
C4 = (
    -sigma[i, j] * sigma[q, t] / (4 * n)
    + (sigma[i, q] * sigma[j, t] + sigma[i, t] * sigma[j, q]) / (8 * n)
    + _OWN_SIZE
    + (sigma[i, q] + sigma[j, t] + sigma[i, t] + sigma[j, q]) / (8 * n_k)
)
D2 = C2 - sigma[i, j] * ((l + 2) / (2 * n) - 1 / (2 * n_k))
D4 = C4 + sigma[i, j] * sigma[q, t] / (4 * n)
COEFFICIENTS = {"C1": C1, "C2": C2, "C3": C3, "C4": C4, "D2": D2, "D4": D4}

_AMENDED = {_OWN_SIZE: _delta(j, t) * sigma[i, q] / (2 * size[j])}


def term(name: str) -> sp.Sum:
    """The paper's R or R*: the named coefficients summed against the integrals J."""
    indices = FREE[: int(name[1])]
    return summed(sp.IndexedBase(name)[indices] * J(len(indices))[indices], *indices)


THEOREM_1 = {
    "E(ACCR)": rho + term("C1") + term("C2") + term("C3") + term("C4"),
    "E(PCCR)": rho + term("C1") + term("D2") + term("C3") + term("D4"),
}

# Two classes at the distance 2 with equal priors, and the values that the integrals have there.
_INTEGRALS = {
    **{l: 1, p: 3, n: 38, n_k: 20, size[1]: 20, rho: Phi(1)},
    **{sigma[1, 1]: 4, sigma_inv[1, 1]: sp.Rational(1, 4)},
    **{J(d)[(1,) * d]: -x * phi(1) / 2**d for d, x in enumerate([1, 1, 3, 4], 1)},
}

_SIGMA_II = form(mu_i - mu_k, V, mu_i - mu_k)
_EPSILON = _SIGMA_II / 2 - form(xbar_i - xbar_k, W, xbar_i - xbar_k) / 2
_LIMIT = _SIGMA_II / 2 - sp.log(pi_i / pi_k)

_coefficient = partial(Claim, example=THREE_CLASSES, prominence=1)
_FOURTH_ORDER_CASES = {
    "i, j, q and t all differ": {i: 1, j: 2, q: 3, t: 4},
    "the other classes' means are known": {size[index]: sp.oo for index in FREE},
}

CLAIMS = [
    Claim(
        id="schervish/3.1",
        statement="Y less the limit of the region B is the statistic (1.2)",
        printed=form(xbar_i - xbar_k, W, X - xbar_k) + _EPSILON - _LIMIT,
        builds_on=["schervish/1.2"],
        where="§3, (3.1)",
    ),
    # A11 stands for (y - epsilon)' S^-1 (y - epsilon).
    density_expansion(
        id="schervish/3.2",
        statement="The bracket in the density of one observation's Y given T",
        printed=1
        + l / (2 * n_k)
        - A11 / (2 * n_k)
        - l * (l + 2) / (4 * n)
        + (l + 2) * A11 / (2 * n)
        - A11**2 / (4 * n),
        builds_on=["schervish/lemma-1"],
        where="§3, (3.2)",
    ),
    # With sigma as the remark after Theorem 1 defines it for any V.
    Claim(
        id="schervish/3.3",
        statement="The Bayes rate is the N(0, Sigma) probability of B, for any V",
        printed={"limit of B": _LIMIT, "sigma_ij": form(mu_i - mu_k, V, mu_j - mu_k)},
        builds_on=["schervish/1.1"],
        where="§3, (3.3)",
    ),
    Claim(
        id="schervish/3.4",
        statement="PCCR is the N(epsilon, S) probability of B",
        printed={"epsilon_i": _EPSILON, "S_ij": form(xbar_i - xbar_k, W, xbar_j - xbar_k)},
        builds_on=["schervish/3.3"],
        scan="the region of integration reads R, which we take for B",
        where="§3, (3.4)",
    ),
    *(
        _coefficient(
            id=f"schervish/{name}",
            statement=f"The coefficient of J{name[1]} in {means}",
            printed=COEFFICIENTS[name],
            where="§3, Theorem 1",
            builds_on=["schervish/C2"] * (name == "D2"),
        )
        for name, means in [
            ("C1", "both means"),
            ("C2", "E(ACCR)"),
            ("C3", "both means"),
            ("D2", "E(PCCR)"),
        ]
    ),
    _coefficient(
        id="schervish/C4",
        statement="The coefficient of J4 in E(ACCR), up to the order of its indices",
        printed=C4,
        cases=_FOURTH_ORDER_CASES,
        correction=C4.xreplace(_AMENDED),
        scan="without the page image we cannot tell whether (8 n_j)^-1 is the paper's; the 8 may "
        "be a misread 2, or three like terms with the indices permuted may have been lost",
        where="§3, Theorem 1",
        kind="scan",
        note="One term of $C^4$ needs $2 n_j$ where our copy has $8 n_j$. It cancels from "
        "E(ACCR) - E(PCCR), so the check worked in §4 cannot show it. But §4 also reports that "
        "each mean agrees with McLachlan's, which suggests that the author had it right.",
    ),
    _coefficient(
        id="schervish/D4",
        statement="The coefficient of J4 in E(PCCR), up to the order of its indices",
        printed=D4,
        cases=_FOURTH_ORDER_CASES,
        builds_on=["schervish/C4"],
        correction=D4.xreplace(_AMENDED),
        where="§3, Theorem 1",
    ),
    expansion(
        id="schervish/theorem-1",
        note="In the correction, C4 and D4 stand for the coefficients as our copy has them.",
        statement="The means of the apparent and the plug-in rate to O(1/N)",
        printed=THEOREM_1,
        example=_INTEGRALS,
        builds_on=[f"schervish/{name}" for name in COEFFICIENTS],
        correction={
            label: mean + 3 * summed(sigma[i, q] * J(4)[i, j, q, j] / size[j], i, j, q) / 8
            for label, mean in THEOREM_1.items()
        },
        prominence=1,
        where="§3, Theorem 1",
    ),
    Claim(
        id="schervish/3-degree",
        statement="The expansions integrate monomials of degree at most 4",
        printed={"E(ACCR)": 4, "E(PCCR)": 4},
        relation="<=",
        prominence=3,
        where="§3, after Theorem 1",
    ),
]
