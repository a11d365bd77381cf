"""Theorem 1: its coefficients, the two means, and what sections 4 and 6 make of them."""

from collections.abc import Mapping
from functools import cache, partial
from itertools import permutations

import sympy as sp

from bcs_symbolic.calculus import Normal
from bcs_symbolic.calculus.exact.moments import expectation
from bcs_symbolic.calculus.indexed import by_degree
from bcs_symbolic.notation.multiclass import A11, FREE, J, h, l, log_odds, rho
from bcs_symbolic.papers.schervish.formulas import MCLACHLAN
from bcs_symbolic.papers.schervish.section_3 import COEFFICIENTS, THEOREM_1
from bcs_symbolic.theory.multiclass.coefficients import integral, mean_terms, named_coefficients
from bcs_symbolic.theory.multiclass.rates import applied, first_order, inner
from bcs_symbolic.theory.multiclass.residuals import single_density
from bcs_symbolic.theory.multiclass.scores import CLASSES
from bcs_symbolic.theory.multiclass.two_class import at_two_classes, closed_forms
from bcs_symbolic.verify.catalogue import Reference, tests

_RATES = {"E(ACCR)": "apparent", "E(PCCR)": "plugin"}


@cache
def _symmetrised(array: sp.Expr, rank: int) -> sp.Expr:
    """The integrals J are symmetric, so only this part of a coefficient reaches the result."""
    indices = FREE[:rank]
    orders = [dict(zip(indices, order, strict=True)) for order in permutations(indices)]
    return CLASSES.total(sp.Add(*map(array.xreplace, orders)) / len(orders))


def _given_c4(name: str) -> sp.Expr:
    """The true coefficient, but with the printed C4 for the true one wherever it enters."""
    true = named_coefficients()
    return true[name] + (COEFFICIENTS["C4"] - true["C4"] if name in ("C4", "D4") else 0)


def _coefficient(name: str) -> Reference:
    return Reference(
        named_coefficients()[name],
        granted=_given_c4(name) if name == "D4" else None,
        reading=partial(_symmetrised, rank=int(name[1])),
        shown_as=name,
    )


for _name in [*COEFFICIENTS, "F2", "G2"]:
    tests(f"schervish/{_name}")(partial(_coefficient, _name))


def summed_out(expression: sp.Expr, coefficients: Mapping[str, sp.Expr] = COEFFICIENTS) -> sp.Expr:
    """The sums in normal form, with the names C1 to D4 replaced by their formulas."""
    names = {sp.IndexedBase(name)[FREE[: int(name[1])]]: x for name, x in coefficients.items()}
    return expression.xreplace(
        {
            total: CLASSES.total(total.function.xreplace(names), total.variables)
            for total in expression.atoms(sp.Sum)
        }
    )


def _granted_means() -> dict[str, sp.Expr]:
    coefficients = {name: _given_c4(name) for name in COEFFICIENTS}
    return {label: summed_out(mean, coefficients) for label, mean in THEOREM_1.items()}


@tests("schervish/theorem-1")
def _theorem_1() -> Reference:
    means = {k: rho + applied(sp.Add(*mean_terms(rate).values()), J) for k, rate in _RATES.items()}
    return Reference(means, granted=_granted_means(), reading=summed_out)


@tests("schervish/3-degree")
def _degree() -> Reference:
    return Reference({label: max(mean_terms(rate)) for label, rate in _RATES.items()})


@tests("schervish/A.2-theorem-1")
def _difference() -> Reference:
    """Each J leaves out rho times its monomial's mean, so rho gains the mean of the bracket."""
    bracket, y = single_density(l) - 1, Normal("y", dim=l)
    parts = by_degree(bracket.xreplace({A11: inner(h, h)}), h)
    monomials = sp.Add(*(part for (degree,), part in parts.items() if degree))
    mean = expectation(bracket.xreplace({A11: sp.Trace(y.T * y)}))
    return Reference(applied(monomials, J) + rho * mean, reading=summed_out)


@cache
def at_equal_priors(expression: sp.Expr) -> sp.Expr:
    """A formula in the coefficients and integrals, for two classes with equal priors."""
    ones = dict.fromkeys(FREE, sp.S.One)
    integrals = {J(d)[(1,) * d]: integral(d).xreplace(ones) for d in (1, 2, 3, 4)}
    scalar = CLASSES.written_out(summed_out(expression).xreplace(ones), 1).xreplace(integrals)
    return at_two_classes(scalar).xreplace({log_odds: 0})


@tests("schervish/4.1")
def _two_class_difference() -> Reference:
    difference = closed_forms()["apparent_less_plugin"].xreplace({log_odds: 0})
    return Reference(difference, shown_as="two-classes")


def _two_class_integral(degree: int) -> Reference:
    return Reference(at_equal_priors(integral(degree)), shown_as="J")


def _two_class_coefficients(degree: int) -> Reference:
    true = named_coefficients()
    return Reference(at_equal_priors(true[f"C{degree}"] - true[f"D{degree}"]))


for _d in (2, 4):
    tests(f"schervish/4-J{_d}")(partial(_two_class_integral, _d))
    tests(f"schervish/4-C{_d}-D{_d}")(partial(_two_class_coefficients, _d))


@tests("schervish/4-sum")
def _two_class_sum() -> Reference:
    return Reference(MCLACHLAN, reading=at_equal_priors)


@tests("schervish/4-means")
def _two_class_means() -> Reference:
    means = {k: at_equal_priors(rho + first_order()[f"{rate}_mean"]) for k, rate in _RATES.items()}
    return Reference(
        means, granted=_granted_means(), reading=at_equal_priors, shown_as="two-classes"
    )
