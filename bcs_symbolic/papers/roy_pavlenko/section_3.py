"""Section 3: the linear score, the Helmert rotation and the pooled estimates."""

import sympy as sp

from bcs_symbolic.notation.two_level import Sigma0, Sigma1, m, n, n1, n2, u

from .setting import claim, matrix_claim
from .symbols import S1, S2, Gamma, Sigma0_hat, Sigma1_hat, Xi, class_estimates, nu, prior, x


def _pooled(factor: sp.Expr) -> sp.MatrixExpr:
    first, second = (n1 - 1) * factor, (n2 - 1) * factor
    return (first * class_estimates[0] + second * class_estimates[1]) / (first + second)


CLAIMS = [
    matrix_claim(
        "3.5",
        "The linear score of a population",
        sp.Trace(x.T * Gamma**-1 * nu) - sp.Trace(nu.T * Gamma**-1 * nu) / 2 + sp.log(prior),
    ),
    matrix_claim("3.6", "The mean of the rotated data", Xi * nu, prominence=3),
    matrix_claim(
        "3.7",
        "The blocks of the rotated covariance",
        {
            "first": Sigma0 + (u - 1) * Sigma1,
            "others": Sigma0 - Sigma1,
            "first with another": sp.ZeroMatrix(m, m),
            "two others": sp.ZeroMatrix(m, m),
        },
    ),
    matrix_claim(
        "Delta-hat",
        "The estimates of Delta1 and Delta2 in one population",
        {"Delta1": Sigma0_hat - Sigma1_hat, "Delta2": Sigma0_hat + (u - 1) * Sigma1_hat},
    ),
    claim("3.8a", "The degrees of freedom of S1 in one population", (n1 - 1) * (u - 1)),
    claim("3.8b", "The degrees of freedom of S2 in one population", n1 - 1),
    matrix_claim(
        "lemma-2",
        "The pooled estimates and their degrees of freedom",
        {
            "Delta1": S1 / ((n - 2) * (u - 1)),
            "Delta2": S2 / (n - 2),
            "degrees of freedom of S1": (n - 2) * (u - 1),
            "degrees of freedom of S2": n - 2,
        },
    ),
    matrix_claim("3.9", "The pooled estimate of Delta1 as a weighted mean", _pooled(u - 1)),
    matrix_claim("3.10", "The pooled estimate of Delta2 as a weighted mean", _pooled(1)),
    matrix_claim("3.11a", "The inverse of the estimate of Delta1", (n - 2) * (u - 1) * S1**-1),
    matrix_claim("3.11b", "The inverse of the estimate of Delta2", (n - 2) * S2**-1),
    claim("3.12a", "The mean inverse estimate of Delta1, over E(S1^-1)", (n - 2) * (u - 1)),
    claim("3.12b", "The mean inverse estimate of Delta2, over E(S2^-1)", n - 2),
]
