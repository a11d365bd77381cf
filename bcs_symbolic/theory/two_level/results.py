"""The two-class results that can be shown by name."""

from functools import partial

import sympy as sp

from bcs_symbolic.notation.two_level import E
from bcs_symbolic.theory.results import Chapter, Equation, Result, definition

from . import expansion, moments, score, series, structure, transform, written
from .written import TOTAL, with_total

_MOMENTS = {
    "mean_u": r"\mathrm{E}\,U",
    "mean_v": r"\mathrm{E}\,V",
    "var_u": r"\mathrm{Var}\,U",
    "var_v": r"\mathrm{Var}\,V",
    "cov_uv": r"\mathrm{Cov}(U, V)",
}


def _blocks() -> list[Equation]:
    mean, contrast = structure.covariance().blocks()
    estimates = structure.estimated_blocks()
    return [
        Equation("Delta2", r"\Delta_2", mean),
        Equation("Delta1", r"\Delta_1", contrast),
        Equation("estimated Delta2", r"\hat\Delta_2", estimates[0]),
        Equation("estimated Delta1", r"\hat\Delta_1", estimates[1]),
    ]


def _inverse() -> list[Equation]:
    inverse = structure.covariance().inverse()
    return [Equation("A", "A", inverse.identity_part), Equation("B", "B", inverse.ones_part)]


def _pair(conditional: score.Conditional, names: str) -> list[Equation]:
    forms = (with_total(score.total(x)) for x in (conditional.mean, conditional.variance))
    return [*(Equation(x, x, form) for x, form in zip(names, forms, strict=True)), TOTAL]


def _split() -> list[Equation]:
    equations, wholes = [], []
    for name in "UV":
        parts, whole = expansion.split(name), sp.Symbol(name)
        mean = moments.exact_moments()[f"mean_{name.lower()}"]
        values = parts.limit, whole - E(whole), parts.bias
        equations += [
            Equation(f"{name}{k}", f"{name}_{k}", with_total(x), mean.exists)
            for k, x in enumerate(values)
        ]
        wholes.append(definition(whole, with_total(sp.Add(*parts.centred))))
    return [*equations, *wholes, TOTAL]


def _gammas() -> list[Equation]:
    return [Equation(f"gamma{k}", rf"\gamma_{k}", x) for k, x in enumerate(expansion.gammas())]


def _correction() -> list[Equation]:
    values = [
        (x, value) for x, value in expansion.block_correction_moments().items() if x.func == E
    ]
    return (
        [Equation("L", "L", expansion.correction())]
        + [
            Equation(str(x), rf"\mathrm{{E}}({sp.latex(x.args[0])})", with_total(value))
            for x, value in values
        ]
        + [TOTAL]
    )


def _block_moments() -> list[Equation]:
    exact = moments.exact_moments()
    pairs = ((name, label, exact[name]) for name, label in _MOMENTS.items())
    return [
        *(Equation(name, label, with_total(x.block), x.exists) for name, label, x in pairs),
        TOTAL,
    ]


def _moments() -> list[Equation]:
    # The mean block has the fewest degrees of freedom, so it decides whether a total exists.
    exact, scope = moments.exact_moments(), structure.blocks()[0].specialise
    totals = [
        Equation(name, label, written.total_moment(exact[name]), scope(exact[name].exists))
        for name, label in _MOMENTS.items()
    ]
    return [*totals, *written.spare_df(), TOTAL]


def _cumulants(order: int) -> list[Equation]:
    return [
        Equation(f"k{order}_{p}", rf"\kappa_{{{order},{p}}}", written.block_term(order, p))
        for p in series.block_terms(order)
    ]


def _series() -> list[Equation]:
    """Only the Hermite polynomials are shorthands here."""
    return [
        x if x.name.startswith("H") else x._replace(defines=None) for x in written.corrections(3)
    ]


def _transform() -> list[Equation]:
    found = transform.transform()
    laws = [
        Equation(f"{symbol}{suffix}", sp.latex(symbol) + mark, value)
        for target, suffix, mark in [("error", "", ""), ("auc", " for the AUC", r"^{\mathrm{AUC}}")]
        for symbol, value in transform.row_law(target).items()
    ]
    P, Q = sp.symbols("P Q")
    value = sp.exp(transform.Transform(P, Q).logarithm)
    return [
        Equation("transform", r"\mathrm{E}\,e^{hT}", value),
        Equation("P", "P", found.P),
        Equation("Q", "Q", found.Q),
        *laws,
    ]


_SUMS = (
    r"With $\delta$ the whitened $m \times (u - 1)$ difference of the means in the contrasts, "
    r"$\tau_j = \mathrm{tr}(\delta\delta^T)^j$."
)

_RESULTS = {
    "theorem": Result(
        "The expected error to first order",
        r"The populations have $n_1$ and $n_2$ subjects, with $m$ variables at $u$ sites, and "
        r"$\lambda$ is the log of their prior odds. Their squared distance is $D_1^2$ between the "
        rf"site averages, and $D_{{-1}}^2$ in the contrasts. {_SUMS} As $n_1$, $n_2$ and $m$ grow "
        "together with $u$ fixed, the expected error for population 1 is this, with a remainder "
        "of $O(n^{-2})$.",
        partial(written.epmc, 1),
    ),
    "helmert-blocks": Result(
        "The Helmert block form and its estimates",
        r"The rotation leaves one block $\Delta_2$ and $u - 1$ blocks $\Delta_1$. $S_2$ and $S_1$ "
        "are the rotated residuals' sums of squares, and their divisors their degrees of freedom.",
        _blocks,
    ),
    "bcs-inverse": Result(
        "The inverse of the covariance", r"$\Gamma^{-1} = I \otimes A + J \otimes B$.", _inverse
    ),
    "u-v": Result(
        "U and V in delta, zeta and eta",
        r"Given the training set, the error of population 1 is $\Phi(U/\sqrt V)$. Each is a sum "
        r"of these terms over the blocks, and $U$ also has $-\lambda$.",
        lambda: _pair(score.given_training(), "UV"),
    ),
    "m-s": Result(
        "The score with zeta integrated out",
        r"Given $X$ and the estimated difference $d$, one block's score is $N(M, S)$.",
        lambda: _pair(score.given_direction(), "MS"),
    ),
    "split": Result(
        "U and V split by stochastic order",
        "The parts have the orders $1$, $n^{-1/2}$ and $1/n$, and their sum is exact. These are "
        r"one block's shares, with $q_0 = rn - m$ and $q = q_0 - 2r$. $U_0$ also has $-\lambda$.",
        _split,
    ),
    "gammas": Result(
        "gamma0 to gamma2",
        r"$U/\sqrt V = \gamma_0 + \gamma_1 + \gamma_2 + O_P(n^{-3/2})$.",
        _gammas,
    ),
    "ppmc": Result(
        "The error of one trained rule",
        "The remainder is $O_P(n^{-3/2})$.",
        lambda: [Equation("PPMC", r"\mathrm{PPMC}", sp.Add(*expansion.ppmc_terms()))],
    ),
    "L": Result(
        "The correction L and its moments",
        r"The expected error is $\Phi(\gamma_0) + \phi(\gamma_0) L + O(n^{-2})$. The moments "
        "are one block's shares at their leading order, with $q_0 = rn - m$.",
        _correction,
    ),
    "block-moments": Result(
        "One block's exact moments of U and V",
        r"The block has $r$ columns and $m + q$ degrees of freedom. Add over the blocks. A moment "
        "in $k$ factors $X$ exists for $q > 2k - 1$.",
        _block_moments,
    ),
    "moments": Result(
        "The exact moments of U and V",
        "Summed over both blocks. " + _SUMS,
        _moments,
        typeset=False,
    ),
    "bayes-error": Result(
        "The Bayes error",
        r"The error of population 1 with known parameters, where $D^2 = D_1^2 + D_{-1}^2$.",
        lambda: [Equation("error", r"\mathrm{OPMC}", moments.bayes_error())],
    ),
    "transform": Result(
        "The exact law of one column's score",
        r"The score is $T = w^T X d$, and each row of $(w, d)$ is normal with the mean "
        r"$(a, b)\delta_i$ and the covariance $C$. This is its transform at $z = gh$, given the "
        r"independent $g = \nu/\chi^2_{\nu - m + 1}$ and "
        r"$R = 1 + \chi^2_{m - 1}/\chi^2_{\nu - m + 2}$, for $\nu$ degrees of freedom. "
        r"The error is $P(T + \lambda < 0)$, and the AUC $P(T > 0)$.",
        _transform,
    ),
    "series": Result(
        "The series for the expected error",
        r"It is $\Phi(z) + \phi(z)(T_1 + T_2 + T_3) + O(n^{-4})$. Each $\kappa_{k,j}$ is the sum "
        "over the blocks of the coefficient of that name.",
        _series,
    ),
    **{
        f"cumulants-{k}": Result(
            f"One block's coefficients of order {k}",
            "With $q_0 = rn - m$, $g = rn/q_0$, $v = 1/n$, $b = (n_1 - n_2)/n$ and "
            "$s^2 = 1/n_1 + 1/n_2$.",
            partial(_cumulants, k),
        )
        for k in range(4)
    },
    **{
        f"epmc-{k}": Result(
            f"The expected error through order {k}",
            _SUMS,
            partial(written.epmc, k),
            typeset=False,
        )
        for k in range(4)
    },
}

CHAPTER = Chapter(
    "Two classes with block compound symmetric covariance",
    r"There are $m$ variables at $u$ sites, and $n = n_1 + n_2$ subjects. $D_1^2$ and $D_{-1}^2$ "
    r"are the squared distances in the mean block and the contrasts, and $\lambda$ is "
    r"$\log(\pi_1/\pi_2)$. In a whitened block of $r$ columns, $X$ is the inverse estimated "
    r"covariance, $\delta$ the true difference, $\eta$ and $\zeta$ the standardised errors of the "
    r"estimated difference and the grand mean, and $p_j = \mathrm{tr}(\delta\delta^T)^j$. Orders "
    "are as $n_1$, $n_2$ and $m$ grow together.",
    _RESULTS,
)
