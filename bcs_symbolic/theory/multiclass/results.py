"""The k-class results that can be shown by name."""

from functools import partial

import sympy as sp

from bcs_symbolic.notation import Phi, phi
from bcs_symbolic.notation.multiclass import l, n, n_1, n_k, size
from bcs_symbolic.theory.results import Accuracy, Chapter, Equation, Result, definition

from . import coefficients, high_dimensional, rates, residuals, two_class

_INDICES = "ijqt"
_COEFFICIENTS = {
    **dict.fromkeys(["C1", "C2", "C3", "C4"], "the mean of the apparent rate"),
    **dict.fromkeys(["D2", "D4"], "the mean of the plug-in rate"),
    "F2": "$R_5$, of the variance of the apparent rate",
    "G2": "$R_5^*$, of the variance of the plug-in rate",
}
_OPERATORS = {"Q1": "actual", "Q2": "apparent", "Q3": "plugin"}


def _array(name: str, value: object) -> Equation:
    indices = _INDICES[: int(name[1])]
    return Equation(f"{name}[{', '.join(indices)}]", f"{name[0]}^{name[1]}_{{{indices}}}", value)


def _first_order(name: str, value: object, *growing: sp.Basic) -> Equation:
    label = rf"\text{{{name.replace('_', ' ')}}}"
    return Equation(name, label, value, accuracy=Accuracy(growing, 1))


def _coefficient(name: str) -> list[Equation]:
    return [_array(name, coefficients.named_coefficients()[name])]


def _operator(name: str) -> list[Equation]:
    return [Equation(name, f"Q_{name[1]}", rates.first_order()[f"{_OPERATORS[name]}_mean"])]


def _variance_terms() -> list[Equation]:
    return [
        Equation(f"R{number}{star}", f"R_{number}" + "^*" * len(star), term)
        for rate, star in [("apparent", ""), ("plugin", "*")]
        for number, term in coefficients.variance_terms(rate).items()
    ]


def _two_classes() -> list[Equation]:
    z = sp.Symbol("z", real=True)
    named = {f(two_class.Z): f(z) for f in (Phi, phi)}
    terms = two_class.closed_forms().items()
    equations = [
        _first_order(name.replace("_mean", "_less_bayes"), x.xreplace(named), n, n_1, n_k)
        for name, x in terms
    ]
    return [*equations, definition(z, two_class.Z)]


def _high_dimensional() -> list[Equation]:
    limit, cov = high_dimensional.block_limit()
    return [
        Equation("b[i]", "b_i", limit),
        Equation("cov[i, j]", r"\mathrm{cov}_{ij}", cov),
        Equation("K1", "K_1", high_dimensional.block_operator(1)),
    ]


_RESULTS = {
    "lemma-1": Result(
        "The density of two training observations",
        r"Given the means and $W$, two residuals have the density of independent $N(0, W)$ vectors "
        r"times this factor, to $O(1/N)$. $A_{ij}$ are their inner products in $W^{-1}$.",
        lambda: [_first_order("factor", residuals.pair_density(), n, n_k)],
    ),
    "score-density": Result(
        "The density of one observation's scores",
        r"The factor in Schervish's (3.2), at $A_{11} = (y - \epsilon)^T S^{-1} (y - \epsilon)$.",
        lambda: [_first_order("factor", residuals.single_density(l), n, n_k)],
    ),
    **{
        name: Result(
            f"The mean of the {rate.replace('gi', 'g-i')} rate",
            rf"It is $\rho + Q_{name[1]} + O(N^{{-2}})$.",
            partial(_operator, name),
        )
        for name, rate in _OPERATORS.items()
    },
    "variances": Result(
        "The variances of the three rates",
        "The remainders are $O(N^{-2})$.",
        lambda: [
            _first_order(k, v, n, n_k, size)
            for k, v in rates.first_order().items()
            if k.endswith("var")
        ],
    ),
    "J": Result(
        "The integrals J",
        "Schervish's integrals over the region of correct classification.",
        lambda: [_array(f"J{degree}", coefficients.integral(degree)) for degree in (1, 2, 3, 4)],
    ),
    **{
        name: Result(
            f"The coefficient {name}",
            f"In Schervish's basis for {use}, made symmetric in its indices.",
            partial(_coefficient, name),
        )
        for name, use in _COEFFICIENTS.items()
    },
    "R5-R7": Result(
        "The terms R5 to R7 of the variances",
        r"The apparent rate has the variance $\rho(1 - \rho)/n_k + R_5 + R_6 + R_7$, and the "
        "plug-in rate $R_5^* + R_6^* + R_7^*$.",
        _variance_terms,
    ),
    "two-classes": Result(
        "The 1/N terms for two classes",
        r"For class 2, at the distance $\Delta$, with $\lambda = \log(\pi_1/\pi_2)$. A bias is the "
        "mean of that rate less the mean of the actual rate. The first three are means less the "
        r"Bayes rate $\Phi(z)$.",
        _two_classes,
    ),
    "k-class-series": Result(
        "The high-dimensional series of the BCS rule",
        r"One block's share, with $m$ variables, $r$ columns and $q = r \sum n_i - m$. Add the "
        r"blocks, and take $\log(\pi_i/\pi_k)$ from $b_i$. The expected rate is $(1 + K_1) F$ at "
        r"these limits and covariance, with $h_i = \partial/\partial b_i$. For whitened mean "
        r"differences $A_a$, $\Gamma_{abcd} = \mathrm{tr}\, A_a^T A_b A_c^T A_d$.",
        _high_dimensional,
    ),
}

CHAPTER = Chapter(
    "Correct-classification rates with k classes",
    r"Rates are those of class $k$, and sums run over the $l = k - 1$ others. There are $p$ "
    r"variables, $n_i$ subjects in class $i$ and $n$ pooled degrees of freedom. "
    r"$\sigma_{ij} = (\mu_i - \mu_k)^T V^{-1} (\mu_j - \mu_k)$ has the inverse $\sigma^{ij}$. The "
    r"Bayes rate is $\rho = F(b) = P(N(0, \Sigma) \le b)$ at "
    r"$b_i = \sigma_{ii}/2 - \log(\pi_i/\pi_k)$, and subscripts on $F$ are derivatives in $b$.",
    _RESULTS,
)
