"""On each report's first page: how much the faults matter, and the corrected theorem."""

from collections.abc import Iterator

import sympy as sp

from bcs_symbolic.notation.multiclass import FREE
from bcs_symbolic.notation.two_level import d2_mean, m, n1, n2, u
from bcs_symbolic.notation.typeset import equations, latex
from bcs_symbolic.papers.roy_pavlenko.section_7 import WIDEST
from bcs_symbolic.papers.schervish.section_3 import COEFFICIENTS
from bcs_symbolic.theory import catalogue as results
from bcs_symbolic.theory.two_level import series
from bcs_symbolic.verify import describe
from bcs_symbolic.verify.catalogue import finding, reference
from bcs_symbolic.verify.checker import parts
from bcs_symbolic.verify.roy_pavlenko.section_6 import CORRECTED

from .markdown import display, prose, table, with_formulas

_LETTERS = r"The squared distances are those of (4.15), and $\lambda$ is 0 in the paper."


def _order(claim_id: str) -> str:
    order = finding(claim_id).order
    return "$1$" if order == 0 else f"$n^{{{-sp.S(order)}}}$"


def roy_pavlenko() -> Iterator[str]:
    regimes = ("theorem-2", "theorem-2-fixed-u", "theorem-2-one-site")
    own, fixed, single = (_order(f"roy-pavlenko/{label}") for label in regimes)
    gap = max(x.mean for x in reference("roy-pavlenko/work-well").derived.values())
    yield "## How much it matters"
    yield with_formulas(
        "Theorem 2 states no remainder; that of (6.25), on which it rests, is $n^{-3/2}$. Under "
        f"its own conditions A1 and A2, at equal sizes, it is off by a term of order {own}. With "
        f"$u$ fixed, which is our reading of the tables, that order is {fixed} at $u = 5$ and "
        f"{single} at $u = 1$. Over Tables 1 to 3 the largest gap from the simulated error is "
        f"{gap:.3f}. At $m = 10$, $u = 8$ and $D^2 = 2$, all of which is in $D_1^2$ as in "
        "section 7's design:"
    )
    simulated, corrected = reference("roy-pavlenko/table-errors").derived, series.epmc(1)
    rows = []
    for x, figure in WIDEST.items():
        point = {d2_mean: x.d2, m: x.m, u: x.u, n1: x.n1, n2: x.n2}
        value = corrected.xreplace({k: sp.S(point.get(k, 0)) for k in corrected.free_symbols})
        true = describe.number(simulated[str(x)])
        rows.append([f"{x.n1}, {x.n2}", str(figure), f"{float(value):.3f}", true])
    yield table(["Sizes", "Theorem 2, as tabulated", "Corrected theorem", "Simulated"], rows)
    yield "## The corrected theorem"
    yield with_formulas(f"{_LETTERS} {results.find(CORRECTED).meaning}")
    yield from map(
        display, equations((x.latex_name, x.value) for x in results.specialised(CORRECTED, {}))
    )


def schervish() -> Iterator[str]:
    study, theorem = finding("schervish/table-1"), finding("schervish/theorem-1")
    yield "## How much it matters"
    cells = (f"{label}: {describe.instance(study, label)}" for label in study.failures)
    yield prose(
        f"In Table 1, {len(study.outcomes) - len(study.failures)} of the {len(study.outcomes)} "
        f"cells reproduce, and no theorem rests on the others ({'; '.join(cells)})."
    )
    example = theorem.outcomes["E(ACCR)"].counter_example
    assert example
    yield with_formulas(
        "If $C^4$ is as our copy has it, both means in Theorem 1 are off by a term of "
        f"order $N^{{{-sp.S(theorem.order)}}}$. For two classes of 20 with $p = 3$, at the "
        f"distance 2, our copy's formula gives {describe.number(example.printed)} for E(ACCR), and "
        f"the corrected one {describe.number(example.derived)}. Theorem 2 cannot "
        "be judged, since our copy lacks its displays."
    )
    yield "## The corrected theorem"
    yield with_formulas(
        r"Class $i$ of $k = l + 1$ is $N_p(\mu_i, V)$, with prior $\pi_i$ and $n_i$ observations. "
        r"The pooled covariance has $n$ degrees of freedom, and $N = \min(n_1, \dots, n_k, n)$. "
        r"The matrix $\Sigma$ of the $\sigma_{ij} = (\mu_i - \mu_k)' V^{-1} (\mu_j - \mu_k)$ must "
        r"have an inverse, with entries $\sigma^{ij}$. Sums run from 1 to $l$, and $\delta_{ij}$ "
        r"is Kronecker's. Let $y \sim N_l(0, \Sigma)$ and $c = \Sigma^{-1} y$, and let $B$ be the "
        r"event that every $y_i \le \sigma_{ii}/2 - \log(\pi_i/\pi_k)$. Then $\rho = P(B)$, and "
        r"$J_{i \dots t} = E[1_B\, c_i \cdots c_t] - \rho\, E[c_i \cdots c_t]$. The apparent and "
        "the plug-in rate of class $k$ have the means"
    )
    for label, mean in parts(theorem.claim.printed).items():
        yield display(rf"\mathrm{{{label}}} = {latex(mean)} + O(N^{{-2}})")
    for name in COEFFICIENTS:
        found = finding(f"schervish/{name}")
        value = found.claim.printed if found.verdict == "holds" else found.correct
        yield display(f"{latex(sp.IndexedBase(name)[FREE[: int(name[1])]])} = {latex(value)}")


def reductions() -> Iterator[str]:
    yield "## Notation"
    yield with_formulas(
        r"Comparisons at two classes are in Schervish's letters. There are $p$ variables, and the "
        r"means are at the Mahalanobis distance $\Delta$. The class whose error is wanted is $k$, "
        r"with $n_k$ observations, and the other is class 1, with $n_1$. The pooled covariance has "
        r"$n = n_1 + n_k - 2$ degrees of freedom. The Bayes rule classifies class $k$ correctly "
        r"with probability $\rho$ (rho), and $Q_1$ (Q1) is the term of order $1/n$ that the "
        r"trained rule adds to it on average."
    )
    yield with_formulas(
        r"Roy and Pavlenko's population 1 is class $k$, so their first size is $n_k$ here and "
        r"their second is $n_1$. Their $m$ is $p$, their $D^2$ is $\Delta^2$, and $u = 1$. "
        r"The terms $U_0, U_1, U_2$ and $V_0, V_1, V_2$ are those of their section 5."
    )
