"""Section 2: the covariance structure and its estimates. A matrix I ⊗ A + J ⊗ B has two parts."""

import sympy as sp

from bcs_symbolic.notation.two_level import Sigma0, Sigma1, n1, u

from .setting import matrix_claim
from .symbols import Delta1, Delta2, x_s, x_s_star

DIVISORS = (n1 - 1) * u, (n1 - 1) * u * (u - 1)
_GAMMA = {"I part": Sigma0 - Sigma1, "J part": Sigma1}
_DIFFERENCE, _SUM = sp.Inverse(Sigma0 - Sigma1), sp.Inverse(Sigma0 + (u - 1) * Sigma1)

CLAIMS = [
    matrix_claim(
        "2.1-constraints",
        "The two matrices that must be positive definite",
        {"lower bound": Sigma1 + Sigma0 / (u - 1), "upper bound": Sigma0 - Sigma1},
        where="§2.1, after (2.1)",
    ),
    matrix_claim(
        "2.2",
        "The inverse of Gamma",
        {"I part": _DIFFERENCE, "J part": (_SUM - _DIFFERENCE) / u},
        where="§2.2, (2.2)",
    ),
    matrix_claim(
        "2.3",
        "Delta1 and Delta2, the matrices that Lemma 1 inverts",
        {"Delta1": Sigma0 - Sigma1, "Delta2": Sigma0 + (u - 1) * Sigma1},
        where="§2.2, (2.3)",
    ),
    matrix_claim(
        "lemma-1",
        "The inverse of Gamma in Delta1 and Delta2, or (2.4)",
        {"I part": Delta1**-1, "J part": (Delta2**-1 - Delta1**-1) / u},
        where="§2.2, Lemma 1",
    ),
    matrix_claim(
        "Sigma0-hat",
        "One term of the unbiased estimate of Sigma0, in residuals x",
        x_s * x_s_star.T / DIVISORS[0],
        cases={"s* is read as s": {x_s_star: x_s}},
        scan="no sum runs over s*, so the star may be a stray mark",
        prominence=3,
        where="§2.3",
        kind="scan",
        note="The second factor needs s for s*.",
    ),
    matrix_claim(
        "Sigma1-hat",
        "One term of the unbiased estimate of Sigma1, in residuals x",
        x_s * x_s_star.T / DIVISORS[1],
        where="§2.3",
    ),
    matrix_claim(
        "Gamma-hat",
        "The mean of the estimate of Gamma",
        _GAMMA,
        where="§2.3",
        reading="s* is read as s in the estimate of Sigma0",
    ),
]
