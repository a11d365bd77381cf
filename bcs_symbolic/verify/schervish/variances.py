"""Theorem 2 and the moments behind it. F2 and G2 are with the other coefficients, in `means`."""

import sympy as sp

from bcs_symbolic.notation.multiclass import n_k, rho
from bcs_symbolic.notation.two_level import E
from bcs_symbolic.papers.schervish.setting import I1, I2
from bcs_symbolic.theory.multiclass.coefficients import variance_terms
from bcs_symbolic.theory.multiclass.rates import first_order
from bcs_symbolic.verify.catalogue import Reference, tests

from .means import at_equal_priors

_single, _both = sp.symbols("E_I1 E_I1I2", positive=True)


def _named_moments(expression: sp.Expr) -> sp.Expr:
    return expression.xreplace({E(I1): _single, E(I1 * I2): _both})


def _indicator_moments() -> tuple[sp.Expr, sp.Expr]:
    """The mean and the mean square of an average of n_k exchangeable indicators."""
    a, b = sp.symbols("a b", positive=True, integer=True)
    total = sp.summation(_single, (a, 1, n_k))
    pairs = sp.summation(_both, (b, 1, a - 1), (a, 1, n_k))
    # An indicator is its own square.
    return total / n_k, (total + 2 * pairs) / n_k**2


def _indicator_variance() -> sp.Expr:
    mean, square = _indicator_moments()
    return square - mean**2


@tests("schervish/2-moments")
def _moments() -> Reference:
    mean, square = _indicator_moments()
    return Reference({"E(ACCR)": mean, "E(ACCR^2)": square}, reading=_named_moments)


@tests("schervish/A.4")
def _apparent_variance() -> Reference:
    return Reference(_indicator_variance(), reading=_named_moments)


@tests("schervish/5-binomial")
def _binomial() -> Reference:
    variance = first_order()["apparent_var"]
    return Reference(
        {
            "in Theorem 2": variance.xreplace(dict.fromkeys(variance.atoms(sp.Sum), 0)),
            "under the Bayes rule": _indicator_variance().xreplace({_single: rho, _both: rho**2}),
        },
        shown_as="variances",
    )


@tests("schervish/theorem-2")
def _theorem_2() -> Reference:
    rates = {"Var(ACCR)": "apparent", "Var(PCCR)": "plugin"}
    return Reference({k: first_order()[f"{x}_var"] for k, x in rates.items()}, shown_as="R5-R7")


@tests("schervish/R6")
def _shared_term() -> Reference:
    return Reference(variance_terms("apparent")[6] - variance_terms("plugin")[6], shown_as="R5-R7")


@tests("schervish/5-increase")
def _increase() -> Reference:
    return Reference(
        at_equal_priors(sp.Add(*variance_terms("apparent").values())), shown_as="R5-R7"
    )
