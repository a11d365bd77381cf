"""The two-level and the k-class theory, specialised until they describe the same thing."""

from functools import cache

import sympy as sp

from bcs_symbolic.calculus.series.asymptotics import partial_sum
from bcs_symbolic.notation import two_level
from bcs_symbolic.notation.multiclass import (
    Delta,
    h,
    i,
    l,
    log_odds,
    n,
    n_1,
    n_k,
    p,
    rho,
    sigma,
    size,
)
from bcs_symbolic.notation.two_level import contrast_signal, m, n1, n2, q, q0, r, signal, u
from bcs_symbolic.papers.roy_pavlenko import formulas
from bcs_symbolic.theory.multiclass.high_dimensional import block_operator
from bcs_symbolic.theory.multiclass.rates import first_order, inner, mean_operator
from bcs_symbolic.theory.multiclass.scores import CLASSES, gram
from bcs_symbolic.theory.multiclass.two_class import at_two_classes
from bcs_symbolic.theory.two_level import series
from bcs_symbolic.verify.catalogue import Reference, tests


def _at_fixed_m(expression: sp.Expr) -> sp.Expr:
    """A two-level error at u = 1 in Schervish's letters, to O(1/N). Population 1 is his class k."""
    letters = {u: 1, m: p, n1: n_k, n2: n_1, log_odds: -log_odds}
    signals = dict.fromkeys([two_level.d2, two_level.d2_mean], Delta**2)
    signals |= {contrast_signal(j): sp.S.Zero for j in (1, 2)}
    return partial_sum(expression.xreplace(letters | signals), growing=[n_1, n_k], order=1)


@cache
def two_level_error() -> sp.Expr:

    return _at_fixed_m(series.epmc(1))


@cache
def k_class_error() -> sp.Expr:
    return 1 - at_two_classes(rho + first_order()["actual_mean"])


def pooled(expression: sp.Expr) -> sp.Expr:
    """With two classes the degrees of freedom are no longer free."""
    return expression.xreplace({n: n_1 + n_k - 2})


@tests("reduction/two-derivations")
def _two_derivations() -> Reference:
    return Reference(two_level_error() - k_class_error(), reading=pooled)


@tests("reduction/two-papers")
def _two_papers() -> Reference:
    """Schervish only cites Q1, so it is ours. Theorem 2 is what its printed premises lead to."""

    def reading(expression: sp.Expr) -> sp.Expr:
        return _at_fixed_m(pooled(formulas.in_design(expression)))

    error = k_class_error().xreplace({log_odds: 0})
    return Reference(
        error,
        granted=formulas.THEOREM_2,
        reading=reading,
        shown_as="two-classes",
        figures="both are series cut after the term in 1/n, so the first is not the value of "
        "the whole formula above",
    )


@tests("reduction/k-class-series-two-classes")
def _k_class_series_at_two_classes() -> Reference:
    """Both series are terms of one cumulant generating function in h, for a block of r columns."""
    letters = {n_k: n1, size[1]: n2, sigma[1, 1]: signal(1), gram[1, 1, 1, 1]: signal(2)}
    letters[q] = r * two_level.n - m
    variables = {k: x.xreplace({q0: letters[q]}) for k, x in series.VARIABLES.items()}
    differences = {}
    for order in (0, 1):
        general = CLASSES.written_out(block_operator(order), 1).xreplace(letters)
        special = sp.Add(*(x * h[1] ** power for power, x in series.block_terms(order).items()))
        differences[f"order {order}"] = general - special.xreplace(variables)
    return Reference(differences, shown_as="k-class-series")


def _one_column(total: sp.Sum) -> sp.Expr:
    """With one column, each trace of four means is a product of two sigmas."""
    entries = [x for x in total.atoms(sp.Indexed) if x.base == gram]
    products = {x: sigma[x.indices[:2]] * sigma[x.indices[2:]] for x in entries}
    return CLASSES.total(total.function.xreplace(products), total.variables)


@tests("reduction/k-class-series-Q1")
def _k_class_series_at_fixed_m() -> Reference:
    """Less the Bayes rule's exponent, the series is O(1/N), so its square can be dropped."""
    exponent = (block_operator(0) + block_operator(1)).xreplace({r: 1, m: p, q: n + l + 1 - p})
    exponent = exponent.xreplace({total: _one_column(total) for total in exponent.atoms(sp.Sum)})
    bayes = CLASSES.total(h[i] * sigma[i, i] / 2, [i]) + inner(h, h) / 2
    return Reference(exponent - bayes - mean_operator("actual"), shown_as="k-class-series")
