"""The classifier's score in one whitened block, and its conditional mean and variance.

X is the inverse of the block's estimated covariance, delta the true difference of the class means,
and eta and zeta the standardised errors of their estimated difference and of the grand mean.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal

import sympy as sp

from bcs_symbolic.calculus import Normal, Wishart
from bcs_symbolic.calculus.exact.moments import expectation, variance
from bcs_symbolic.notation import Symmetric
from bcs_symbolic.notation.two_level import m, n, n1, n2, q, r, signal

X = Symmetric("X", m, m)
delta, eta, zeta, d = (sp.MatrixSymbol(name, m, r) for name in ("delta", "eta", "zeta", "d"))
W = Wishart("W", df=m + q, dim=m)

noise = n / (n1 * n2)  # the variance of each entry of the estimated difference d


# What is asked of the rule: a subject's error, or the misordering of a subject from each class.
Target = Literal["error", "auc"]
TARGETS: tuple[Target, ...] = "error", "auc"


def from_midpoint(
    new: sp.Expr, signal: sp.Expr, difference: sp.Expr, grand_error: sp.Expr, population: int
) -> sp.Expr:
    """A new subject less the midpoint of the estimated means, with the sign of its population.

    `new` is the subject less its true mean. The rule is unchanged by a shift, so mu_2 = 0.
    """
    grand_mean = n1 / n * signal + grand_error / sp.sqrt(n)
    first, second = grand_mean + n2 / n * difference, grand_mean - n1 / n * difference
    subject, sign = (signal + new, 1) if population == 1 else (new, -1)
    return sign * (subject - (first + second) / 2)


def contrast(
    target: Target, signal: sp.Expr, difference: sp.Expr, standard: Callable[[str], sp.Expr]
) -> sp.Expr:
    """The w whose score w'Xd should be positive. `standard` makes independent standard normals."""
    populations = (1,) if target == "error" else (1, 2)
    first, *others = (
        from_midpoint(standard(f"y{k}"), signal, difference, standard("zeta"), k)
        for k in populations
    )
    return sum(others, first)


def standard(name: str) -> Normal:
    return Normal(name, dim=m, columns=r)


def by_form(expression: sp.Expr) -> dict[sp.Expr, sp.Expr]:
    """The coefficient of each trace in a sum of traces."""
    forms = sorted(expression.atoms(sp.Trace), key=sp.default_sort_key)
    collected = {form: sp.factor(sp.expand_mul(expression).coeff(form)) for form in forms}
    return {form: coefficient for form, coefficient in collected.items() if coefficient != 0}


@dataclass(frozen=True)
class Conditional:
    """A conditional mean and variance, each as the coefficients of its traces."""

    mean: dict[sp.Expr, sp.Expr]
    variance: dict[sp.Expr, sp.Expr]


def total(forms: dict[sp.Expr, sp.Expr]) -> sp.Expr:
    return sp.Add(*(coefficient * form for form, coefficient in forms.items()))


@cache
def given_training(population: int = 1) -> Conditional:
    """U and V: given the training set the score is N(-U, V), so the error is Phi(U / sqrt V)."""
    difference = delta + sp.sqrt(noise) * eta
    w = from_midpoint(standard("y"), delta, difference, zeta, population)
    value = sp.Trace(w.T * X * difference)
    return Conditional(by_form(-expectation(value)), by_form(variance(value)))


@cache
def given_direction(target: Target = "error") -> Conditional:
    """M and S: the score is linear in zeta too, so given X and d alone it is N(M, S)."""
    value = sp.Trace(contrast(target, delta, d, standard).T * X * d)
    return Conditional(by_form(expectation(value)), by_form(variance(value)))


def over_training(expression: sp.Expr) -> sp.Expr:
    """Give X, eta and zeta their sampling laws."""
    laws = {X: W.df * W**-1, eta: standard("eta"), zeta: standard("zeta")}
    return expression.xreplace(laws)


def in_signals(expression: sp.Expr) -> sp.Expr:
    """Once all else is integrated out, each trace is a power sum of the signal's eigenvalues."""
    return expression.xreplace({t: signal(t.count(delta) // 2) for t in expression.atoms(sp.Trace)})
