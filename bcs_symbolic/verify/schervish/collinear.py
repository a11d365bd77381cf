"""What happens without Assumption 1."""

import sympy as sp

from bcs_symbolic.calculus import Wishart
from bcs_symbolic.calculus.exact.moments import variance
from bcs_symbolic.calculus.rational import normal_form
from bcs_symbolic.notation import Phi
from bcs_symbolic.notation.multiclass import Delta, log_odds, n, n_1, n_k, p, sigma, size
from bcs_symbolic.papers.schervish.section_2 import COLLINEAR
from bcs_symbolic.papers.schervish.section_6 import NEAR_BREACH
from bcs_symbolic.theory.multiclass.rates import first_order
from bcs_symbolic.theory.multiclass.scores import CLASSES
from bcs_symbolic.theory.multiclass.two_class import closed_forms
from bcs_symbolic.verify.catalogue import Reference, tests

# Three classes on a line, with class k at the origin and between the others.
_MEANS = {1: sp.Integer(-2), 2: sp.Integer(1)}
_DESIGN = {p: 1, size[1]: 10, size[2]: 20, n_k: 30, n: 57}


def _interval(below: sp.Expr, above: sp.Expr) -> sp.Expr:
    """The chance that a standard normal variable lies between -below and above."""
    return Phi(above) - Phi(-below)


def _direct_terms() -> dict[str, sp.Expr]:
    """The 1/N terms of the mean and the variance of PCCR, by the delta method in one variable.

    The sample rule assigns to class k the interval between two midpoints of the sample means.
    """
    left, right, own, w = sp.symbols("left right own w")
    rate = _interval((own - left) / (2 * sp.sqrt(w)), (right - own) / (2 * sp.sqrt(w)))
    truth = {left: _MEANS[1], right: _MEANS[2], own: sp.S.Zero, w: sp.S.One}
    pooled = variance(sp.Trace(Wishart("W", df=n, dim=1)) / n)
    spreads = {left: 1 / size[1], right: 1 / size[2], own: 1 / n_k, w: pooled}
    mean = sp.Add(*(spread * rate.diff(x, 2) / 2 for x, spread in spreads.items()))
    square = sp.Add(*(spread * rate.diff(x) ** 2 for x, spread in spreads.items()))
    return {"plugin_mean": mean.xreplace(truth), "plugin_var": square.xreplace(truth)}


def _general_term(name: str) -> sp.Expr:
    """The term for any k, at the singular Sigma, where F is the probability of an interval."""
    b = {a: sp.Dummy() for a in _MEANS}
    F = _interval(*(b[a] / abs(mean) for a, mean in _MEANS.items()))
    bayes = {b[a]: mean**2 / 2 for a, mean in _MEANS.items()}

    def value(entry: sp.Indexed) -> sp.Expr:
        if entry.base == sigma:
            return sp.prod(_MEANS[a] for a in entry.indices)
        return F.diff(*(b[a] for a in entry.indices)).xreplace(bayes)

    term = CLASSES.written_out(first_order()[name], len(_MEANS)).xreplace(_DESIGN)
    return term.xreplace({entry: value(entry) for entry in term.atoms(sp.Indexed)})


@tests("schervish/assumption-1")
def _necessity() -> Reference:
    """The k - 1 differences of the means are combinations of k - 2 vectors."""

    def determinant(flat: int) -> sp.Expr:
        basis = sp.Matrix(flat + 1, flat, lambda a, b: sp.Symbol(f"v{a}{b}"))
        means = basis * sp.eye(flat).row_join(sp.Matrix(sp.symbols(f"w:{flat}")))
        return normal_form((means.T * means).det(method="laplace"))

    return Reference(
        {
            "det Sigma, three means on a line": determinant(1),
            "det Sigma, four in a plane": determinant(2),
        }
    )


@tests("schervish/collinear-means")
def _extension() -> Reference:
    errors = {
        COLLINEAR[name]: normal_form(_general_term(name) - direct.xreplace(_DESIGN))
        for name, direct in _direct_terms().items()
    }
    return Reference(errors, shown_as="Q3")


@tests("schervish/6-out-of-range")
def _large_corrections() -> Reference:
    design = {p: 2, n_1: 10, n_k: 10, n: 18, Delta: sp.Rational(1, 100), log_odds: 0}
    biases = {label: closed_forms()[f"{rate}_bias"] for label, rate in NEAR_BREACH.items()}
    return Reference({label: bias.xreplace(design) for label, bias in biases.items()})


@tests("schervish/2-dimension")
def _dimension() -> Reference:
    determinants = {}
    for variables in (1, 2):
        means = sp.Matrix(variables, variables + 1, lambda a, b: sp.Symbol(f"mu{a}{b}"))
        label = f"det Sigma at p = {variables}, k = {variables + 2}"
        determinants[label] = (means.T * means).det(method="laplace")
    return Reference(determinants)
