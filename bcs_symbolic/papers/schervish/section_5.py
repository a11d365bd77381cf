"""Section 5: the expansions of the variances."""

import sympy as sp

from bcs_symbolic.notation import phi
from bcs_symbolic.notation.multiclass import Delta, i, j, n, n_1, n_k, rho, sigma, size
from bcs_symbolic.papers.claim import Claim

from .setting import THREE_CLASSES, TWO_CLASSES, expansion

F2 = sigma[i, j] ** 2 / (2 * n) + sp.KroneckerDelta(i, j) * sigma[i, j] / size[i]
_BINOMIAL = rho * (1 - rho) / n_k
_LOST = "the displays that define R5 to R7 are missing"
_excess, _density = sp.Symbol("excess", nonnegative=True), sp.Symbol("density", positive=True)

R5, R6, R7, R5_star, R7_star = sp.symbols("R5 R6 R7 R_5^* R_7^*", real=True)

CLAIMS = [
    expansion(
        id="schervish/theorem-2",
        statement="The variances of the apparent and the plug-in rate to O(1/N)",
        printed={"Var(ACCR)": _BINOMIAL + R5 + R6 + R7, "Var(PCCR)": R5_star + R6 + R7_star},
        where="§5, Theorem 2",
        illegible=[R5, R6, R7, R5_star, R7_star],
        scan=_LOST,
        prominence=1,
    ),
    Claim(
        id="schervish/F2",
        statement="The coefficient of J1 J1 in Var(ACCR)",
        printed=F2,
        example=THREE_CLASSES,
        scan=f"{_LOST}, so we take R5 to be the sum of F2 J1 J1",
        prominence=1,
        where="§5, Theorem 2",
    ),
    Claim(
        id="schervish/G2",
        statement="The coefficient of J1 J1 in Var(PCCR)",
        printed=F2 + sigma[i, j] / n_k,
        example=THREE_CLASSES,
        builds_on=["schervish/F2"],
        scan=f"{_LOST}, so we take R5* to be the sum of G2 J1 J1",
        prominence=1,
        where="§5, Theorem 2",
    ),
    Claim(
        id="schervish/R6",
        statement="The two variances of Theorem 2 do not differ in the term R6",
        printed=0,
        example=THREE_CLASSES,
        scan=f"{_LOST}, so we take R6 to be the terms in J1 J2; `show R5-R7` derives all three",
        where="§5, Theorem 2",
        source="implied",
    ),
    Claim(
        id="schervish/5-binomial",
        statement="Var(ACCR) starts with the Bayes rule's binomial variance",
        printed={"in Theorem 2": _BINOMIAL, "under the Bayes rule": _BINOMIAL},
        example={rho: sp.Rational(3, 4)},
        where="§5, after Theorem 2",
    ),
    Claim(
        id="schervish/5-increase",
        statement="R5 + R6 + R7 is never negative at k = 2",
        printed=0,
        relation=">=",
        example=TWO_CLASSES,
        cases={
            "the priors are equal and n_k >= 3 n_1": {
                n_k: 3 * n_1 + _excess,
                phi(Delta / 2): _density,
            }
        },
        prominence=3,
        where="§5, after Theorem 2",
        source="ours",
        note="The sample rule can lower the variance of ACCR. The paper calls these terms an "
        "increase, which we read as naming a difference of either sign.",
    ),
]
