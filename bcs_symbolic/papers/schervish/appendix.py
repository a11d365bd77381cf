"""The appendix: the steps of the proofs that can be computed."""

from functools import partial

import sympy as sp

from bcs_symbolic.notation.multiclass import A11, i, l, n, n_k, p, rho
from bcs_symbolic.notation.two_level import E
from bcs_symbolic.papers.claim import Claim

from .section_2 import LEMMA_1
from .section_3 import THEOREM_1
from .setting import I1, I2, PCCR, density_expansion, expansion, two_class_expansion

# One coordinate of U_i = W^(1/2) Z_i and of the class mean. The identities in them are linear or
# quadratic, so they hold for vectors if they hold for every coordinate.
U_1, U_2, xbar = sp.symbols("U_1 U_2 xbar", real=True)

# The inner products z_i' z_j, and y_i' Sigma^-1 y_j.
z11, z12, z22 = sp.symbols("z11 z12 z22", real=True)
B11, B12, B22 = sp.symbols("B11 B12 B22", real=True)


def deviation(number: int, observation: sp.Expr, later_mean: sp.Expr) -> sp.Expr:
    """The definition of U_1 and U_2, from the mean of the observations that come later."""
    return sp.sqrt(n_k - number) / sp.sqrt(n_k - number + 1) * (observation - later_mean)


NORMAL = (2 * sp.pi) ** -p * sp.exp(-(z11 + z22) / 2)
_CONSTANT_TERMS = 1 - p * (p + 3) / (2 * n)
_OTHER_TERMS = (p + 3) / (2 * n) * (z11 + z22) - z12**2 / (2 * n) - (z11**2 + z22**2) / (4 * n)

_EXAMPLE = {p: 3, n: 57, n_k: 20, z11: 3, z12: 1, z22: 2}
_step = partial(Claim, example=_EXAMPLE)
_expansion_in_n = partial(_step, growing=(n,), remainder=2)

CLAIMS = [
    _step(
        id="schervish/A-nW",
        statement="What two observations add to the sum of squares: nW - S_2",
        printed=U_1**2 + U_2**2,
        where="Appendix, proof of Lemma 1",
    ),
    _step(
        id="schervish/A-exponent",
        statement="The power of det B in the density of Z_1 and Z_2",
        printed=(n - p - 3) / 2,
        where="Appendix, proof of Lemma 1",
    ),
    _step(
        id="schervish/A-c_n",
        statement="The constant c_n in the density of Z_1 and Z_2",
        printed=(n * sp.pi) ** -p
        * sp.Product(sp.gamma((n - i + 1) / 2) / sp.gamma((n - i - 1) / 2), (i, 1, p)),
        where="Appendix, proof of Lemma 1",
    ),
    _step(
        id="schervish/A-det-B",
        statement="The determinant of B in the inner products of z_1 and z_2",
        printed=1 - (z11 + z22 - (z11 * z22 - z12**2) / n) / n,
        where="Appendix, proof of Lemma 1",
    ),
    Claim(
        id="schervish/A-tau",
        statement="On the set tau, det B lies between 0 and 1",
        printed={"det B": 0, "1 - det B": 0},
        relation=">",
        prominence=3,
        where="Appendix, proof of Lemma 1",
    ),
    Claim(
        id="schervish/A-tail",
        statement="The probability outside tau falls exponentially in n",
        printed={"the limit of its logarithm over n": 0},
        relation="<",
        scan="the region of integration reads R^2, which we take for the complement of tau",
        prominence=3,
        where="Appendix, proof of Lemma 1",
    ),
    _expansion_in_n(
        id="schervish/A-log-det-B",
        statement="The expansion of n log det B",
        printed=-z11 - z22 - z12**2 / n - (z11**2 + z22**2) / (2 * n),
        builds_on=["schervish/A-det-B"],
        where="Appendix, proof of Lemma 1",
    ),
    _expansion_in_n(
        id="schervish/A.1",
        statement="The expansion of the density of Z_1 and Z_2",
        printed=NORMAL * _CONSTANT_TERMS + _OTHER_TERMS,
        builds_on=["schervish/A-c_n", "schervish/A-log-det-B"],
        correction=NORMAL * (_CONSTANT_TERMS + _OTHER_TERMS),
        scan="the square bracket closes at the first line break, which may be the scan's doing",
        prominence=3,
        where="Appendix, (A.1)",
        kind="scan",
        note="Lemma 1, which follows from it, has the bracket in the right place.",
    ),
    _step(
        id="schervish/A-transformation",
        statement="The two observations in terms of their mean, Z_1 and Z_2",
        printed={
            "X_k1": xbar + sp.sqrt(n_k - 1) / sp.sqrt(n_k) * U_1,
            "X_k2": xbar
            + sp.sqrt(n_k - 2) / sp.sqrt(n_k - 1) * U_2
            - U_1 / sp.sqrt(n_k * (n_k - 1)),
        },
        where="Appendix, proof of Lemma 1",
    ),
    density_expansion(
        id="schervish/A-lemma-1",
        statement="Transforming the density of Z_1 and Z_2 gives Lemma 1",
        printed=LEMMA_1,
        reading="with the bracket of (A.1) closed at the end",
        builds_on=["schervish/A-transformation"],
        where="Appendix, proof of Lemma 1",
    ),
    # A11 stands for y' Sigma^-1 y.
    density_expansion(
        id="schervish/A.2",
        statement="The bracket in the integral for E(ACCR | T) - PCCR",
        printed=(l - A11) / (2 * n_k) + (2 * A11 * (l + 2) - l * (l + 2) - A11**2) / (4 * n),
        builds_on=["schervish/3.2"],
        where="Appendix, (A.2)",
    ),
    expansion(
        id="schervish/A.2-theorem-1",
        statement="The integral (A.2) is the difference of Theorem 1's two means",
        printed=THEOREM_1["E(ACCR)"] - THEOREM_1["E(PCCR)"],
        builds_on=["schervish/A.2"],
        where="Appendix, after (A.2)",
    ),
    two_class_expansion(
        id="schervish/A.3",
        statement="Var(PCCR) is its mean square about the Bayes rate, to O(1/N)",
        printed=E((PCCR - rho) ** 2),
        scan="the region of integration reads R, which we take for B",
        where="Appendix, (A.3)",
        reading="checked for two classes with equal priors",
    ),
    _step(
        id="schervish/A.4",
        statement="Var(ACCR) from the moments of its indicators",
        printed=(1 - 1 / n_k) * E(I1 * I2) + E(I1) / n_k - E(I1) ** 2,
        where="Appendix, (A.4)",
    ),
    density_expansion(
        id="schervish/A.5",
        statement="The bracket in the joint density of Y_1 and Y_2 given T",
        printed=1
        + l / n_k
        - l * (l + 3) / (2 * n)
        - (B11 + 2 * B12 + B22) / (2 * n_k)
        + (l + 3) / (2 * n) * (B11 + B22)
        - B12**2 / (2 * n)
        - (B11**2 + B22**2) / (4 * n),
        builds_on=["schervish/lemma-1"],
        where="Appendix, (A.5)",
    ),
]
