"""Section 3: the linear score, the Helmert rotation and the pooled estimates."""

import sympy as sp

from bcs_symbolic.notation.two_level import Sigma0, Sigma1, m, n, n1, n2, u

from .setting import SMALL_MATRICES, claim, matrix_claim
from .symbols import S1, S2, Gamma, Sigma0_hat, Sigma1_hat, Xi, class_estimates, nu, prior, x

# With one variable Sigma0 and Sigma1 are numbers, and a Wishart matrix is a scaled chi-square.
sigma0, sigma1, t1, t2 = sp.symbols("sigma0 sigma1 t1 t2", real=True)
SMALL_SAMPLE = {n1: 3, u: 3}
_TWO_WISHARTS = (1 - 2 * t1 * (sigma0 - sigma1)) ** ((n1 - 1) * (u - 1)) * (
    1 - 2 * t2 * (sigma0 + (u - 1) * sigma1)
) ** (n1 - 1)


def _pooled(factor: sp.Expr) -> sp.MatrixExpr:
    first, second = (n1 - 1) * factor, (n2 - 1) * factor
    return (first * class_estimates[0] + second * class_estimates[1]) / (first + second)


CLAIMS = [
    matrix_claim(
        "3.5",
        "The linear score of a population",
        sp.Trace(x.T * Gamma**-1 * nu) - sp.Trace(nu.T * Gamma**-1 * nu) / 2 + sp.log(prior),
        where="§3, (3.5)",
    ),
    matrix_claim("3.6", "The mean of the rotated data", Xi * nu, prominence=3, where="§3.1, (3.6)"),
    matrix_claim(
        "3.7",
        "The blocks of the rotated covariance",
        {
            "first": Sigma0 + (u - 1) * Sigma1,
            "others": Sigma0 - Sigma1,
            "first with another": sp.ZeroMatrix(m, m),
            "two others": sp.ZeroMatrix(m, m),
        },
        where="§3.1, (3.7)",
    ),
    matrix_claim(
        "Delta-hat",
        "The estimates of Delta1 and Delta2 in one population",
        {"Delta1": Sigma0_hat - Sigma1_hat, "Delta2": Sigma0_hat + (u - 1) * Sigma1_hat},
        where="§3.2",
    ),
    claim(
        "3.8a",
        "The degrees of freedom of S1 in one population",
        (n1 - 1) * (u - 1),
        where="§3.3, (3.8a)",
    ),
    claim("3.8b", "The degrees of freedom of S2 in one population", n1 - 1, where="§3.3, (3.8b)"),
    claim(
        "3.8-law",
        "S1 and S2 are independent Wisharts: E exp(t1 S1 + t2 S2) to the power -2",
        _TWO_WISHARTS.subs(SMALL_SAMPLE),
        where="§3.3, (3.8a) and (3.8b)",
        source="implied",
        reading="checked for one variable, three sites and three subjects",
        scan="the sentence before (3.8a) names Delta1 twice, and we take the second for Delta2",
    ),
    claim(
        "normality",
        "Without a Wishart estimate the score is not normal, given the training set",
        {"sum of the squared third and fourth cumulants": 0},
        relation=">",
        where="§3, before §3.1, and §8",
        source="ours",
        note="Given the training set the score is normal whatever the estimate. We read the paper "
        "as saying that its moments need the Wishart laws, which they do.",
        prominence=3,
    ),
    claim(
        "one-site",
        "At u = 1 the model is the one-level model",
        {"contrasts": 0, "covariance": Sigma0, "degrees of freedom": n - 2},
        where="§8",
        reading="the exact reduction is taken to be of the model, not of the formulas",
        example=SMALL_MATRICES,
        prominence=3,
    ),
    matrix_claim(
        "lemma-2",
        "The pooled estimates and their degrees of freedom",
        {
            "Delta1": S1 / ((n - 2) * (u - 1)),
            "Delta2": S2 / (n - 2),
            "degrees of freedom of S1": (n - 2) * (u - 1),
            "degrees of freedom of S2": n - 2,
        },
        where="§3.3, Lemma 2",
    ),
    matrix_claim(
        "3.9",
        "The pooled estimate of Delta1 as a weighted mean",
        _pooled(u - 1),
        where="§3.3, (3.9)",
    ),
    matrix_claim(
        "3.10", "The pooled estimate of Delta2 as a weighted mean", _pooled(1), where="§3.3, (3.10)"
    ),
    matrix_claim(
        "3.11a",
        "The inverse of the estimate of Delta1",
        (n - 2) * (u - 1) * S1**-1,
        where="§3.3, (3.11a)",
    ),
    matrix_claim(
        "3.11b", "The inverse of the estimate of Delta2", (n - 2) * S2**-1, where="§3.3, (3.11b)"
    ),
    claim(
        "3.12a",
        "The mean inverse estimate of Delta1, over E(S1^-1)",
        (n - 2) * (u - 1),
        where="§3.3, (3.12a)",
    ),
    claim(
        "3.12b", "The mean inverse estimate of Delta2, over E(S2^-1)", n - 2, where="§3.3, (3.12b)"
    ),
]
