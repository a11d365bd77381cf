"""Writing the paper's symbols and ours in the same terms."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import sympy as sp

from bcs_symbolic.calculus.series.asymptotics import series_terms
from bcs_symbolic.notation.two_level import d2, d2_contrast, d2_mean, log_odds, n
from bcs_symbolic.papers.roy_pavlenko import formulas
from bcs_symbolic.papers.roy_pavlenko.setting import ONE_SITE, PAPER, with_total
from bcs_symbolic.papers.roy_pavlenko.symbols import f_1, f_2, total_size
from bcs_symbolic.theory.two_level import structure
from bcs_symbolic.verify import catalogue
from bcs_symbolic.verify.catalogue import Reference

Reading = Callable[[sp.Basic], sp.Basic]


def tests(label: str) -> Callable[[Callable[[], Reference]], Callable[[], Reference]]:
    return catalogue.tests(f"{PAPER}/{label}")


def tests_each(function: Callable[[Any], Reference], arguments: dict[str, Any]) -> None:
    """Register one function for several claims, with an argument for each label."""
    for label, argument in arguments.items():
        tests(label)(partial(function, argument))


def in_sizes(expression: sp.Basic) -> sp.Basic:
    return expression.xreplace({total_size: n})


def degrees_of_freedom() -> dict[sp.Symbol, sp.Expr]:
    mean, contrasts = structure.blocks()
    return {f_1: contrasts.df, f_2: mean.df}


@cache
def in_design(expression: sp.Basic) -> sp.Basic:
    """Everything in m, u, the sizes and the two distances, at the paper's equal priors."""
    written = in_sizes(formulas.in_design(expression)).xreplace(degrees_of_freedom())
    return written.xreplace({d2: d2_mean + d2_contrast, log_odds: sp.S.Zero})


def at_one_site(expression: sp.Basic) -> sp.Basic:
    return in_design(expression).xreplace({k: sp.S(value) for k, value in ONE_SITE.items()})


def truth(derived: Any, *, reading: Reading = in_design, **details: Any) -> Reference:
    """A reference that is shown with n for n1 + n2, and by default read in the design."""
    names = with_total(degrees_of_freedom())
    return Reference(
        with_total(derived), reading=reading, writing=with_total, names=names, **details
    )


def growth(expression: sp.Expr, growing: Sequence[sp.Symbol]) -> sp.Rational:
    """The a for which a quantity is of the exact order n^a."""
    for depth in range(4):
        if terms := series_terms(expression, growing, depth):
            return -min(terms)
    raise ArithmeticError(f"{expression} is smaller than n^-3")
