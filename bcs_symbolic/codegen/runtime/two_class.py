"""Two-class designs: what makes one valid, and drivers that hand one to a closed formula."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .arguments import Argument, count, distance, numbers
from .elementwise import Domain, evaluate
from .functions import Functions, Real

_SHAPE = count("n_variables"), count("n_sites"), count("n1"), count("n2")
_PRIOR = Argument("prior1", "strictly between 0 and 1", math.ulp(0), math.nextafter(1, 0))
_POPULATION = Argument("population", "1 or 2", 1, 2, whole=True)
_TOO_FEW = (
    "n_variables must be at most n1 + n2 - 2, or the covariance estimate is singular; "
    "got n_variables = {n_variables:.0f} with n1 = {n1:.0f} and n2 = {n2:.0f}"
)


def _conflicts(m: Real, u: Real, n1: Real, n2: Real, *rest: Real) -> tuple:
    rank = sum([eigenvalue > 0 for eigenvalue in rest[3:]], 0.0)
    return n1 + n2 - 2 < m, (rank > 0) & (u == 1), (rank > m) | (rank > u - 1)


def _design_domain(contrast: str) -> Domain:
    rules = (
        _TOO_FEW,
        f"{contrast} must be zero where n_sites = 1, which has no contrasts between sites",
        f"{contrast} has more non-zero eigenvalues than min(n_variables, n_sites - 1); "
        "got n_variables = {n_variables:.0f} and n_sites = {n_sites:.0f}",
    )
    arguments = *_SHAPE, distance("d2_mean"), _PRIOR, _POPULATION, distance(contrast)
    return Domain(arguments, rules, _conflicts)


_ONE_DIRECTION, _SPECTRUM = map(_design_domain, ("d2_contrast", "contrast_spectrum"))
_TWO_LEVEL = Domain(
    (*_SHAPE, distance("d2")), (_TOO_FEW,), lambda m, u, n1, n2, d2: (n1 + n2 - 2 < m,)
)
_ONE_LEVEL = Domain(
    (_SHAPE[0], *_SHAPE[2:], distance("d2")), (_TOO_FEW,), lambda m, n1, n2, d2: (n1 + n2 - 2 < m,)
)
_BAYES = Domain((distance("d2"), _PRIOR, _POPULATION))


class Design(NamedTuple):
    """A design seen from the population whose error is wanted, as the formulas take it."""

    m: Real
    u: Real
    n1: Real
    n2: Real
    d2_mean: Real
    log_odds: Real
    power_sums: Sequence[Real]


def read(arguments: Sequence) -> tuple[Domain, tuple]:
    """Lay the contrast signal out as one value for each eigenvalue, at the end."""
    *first, d2_contrast, spectrum, prior1, population = arguments
    if spectrum is None:
        return _ONE_DIRECTION, (
            *first,
            prior1,
            population,
            0 if d2_contrast is None else d2_contrast,
        )
    if d2_contrast is not None:
        raise ValueError("give d2_contrast or contrast_spectrum, not both")
    spectrum = numbers("contrast_spectrum", spectrum)
    if spectrum.ndim == 0:
        raise ValueError("contrast_spectrum must list eigenvalues; for one, use d2_contrast")
    eigenvalues = list(np.moveaxis(spectrum, -1, 0)) or [spectrum.sum(axis=-1)]
    return _SPECTRUM, (*first, prior1, population, *eigenvalues)


def _log_odds(xp: Functions, prior1: Real, population: Real) -> Real:
    return (3 - 2 * population) * xp.log(prior1 / (1 - prior1))


def from_population(xp: Functions, values: Sequence[Real], sums: int) -> Design:
    """The rule treats the classes alike, so population 2 is 1 with the labels swapped."""
    m, u, n1, n2, d2_mean, prior1, population, *eigenvalues = values
    power_sums = [0.0] * sums
    for eigenvalue in eigenvalues:
        power = 1.0
        for j in range(sums):
            power = power * eigenvalue
            power_sums[j] = power_sums[j] + power
    own, other = xp.where(population == 1, n1, n2), xp.where(population == 1, n2, n1)
    return Design(m, u, own, other, d2_mean, _log_odds(xp, prior1, population), power_sums)


def overflow(*values: Real) -> str:
    return "a distance is too large for floating point"


def moments(record: Any, formula: Callable, needed_df: Sequence[int], *arguments: Any) -> Any:
    def oriented(xp: Functions, *values: Real) -> tuple:
        *design, power_sums = from_population(xp, values, 2)
        return formula(xp, *design, *power_sums)

    def excuse(m: Real, u: Real, n1: Real, n2: Real, *rest: Real) -> str:
        spare = n1 + n2 - 2 - m
        needs = zip(record._fields, needed_df, strict=True)
        absent = [f"{name} needs {df}" for name, df in needs if spare < df]
        cause = f"a moment does not exist at n1 + n2 - 2 - n_variables = {spare:.0f}"
        return f"{cause} ({', '.join(absent)})" if absent else overflow()

    return record(*evaluate(oriented, *read(arguments), excuse))


def bayes_error(formula: Callable, *arguments: Any) -> Any:
    def oriented(xp: Functions, d2: Real, prior1: Real, population: Real) -> Real:
        # A distance next to zero gives the limit at zero, where the priors alone decide.
        return formula(xp, xp.maximum(d2, 1e-300), _log_odds(xp, prior1, population))

    return evaluate(oriented, _BAYES, arguments, overflow)


def _pole(*values: Real) -> str:
    return "the printed formula divides by n1 + n2 - 2 - n_variables, or by the distance: one is 0"


def two_level_formula(formula: Callable, *arguments: Any) -> Any:
    return evaluate(formula, _TWO_LEVEL, arguments, _pole)


def one_level_formula(formula: Callable, *arguments: Any) -> Any:
    return evaluate(formula, _ONE_LEVEL, arguments, _pole)


def _positive(name: str) -> Argument:
    return Argument(name, "finite and positive", math.ulp(0))


_FIXED_DIMENSION = Domain(
    (_SHAPE[0], *_SHAPE[2:], _positive("d2"), _PRIOR, _POPULATION),
    (_TOO_FEW,),
    lambda m, n1, n2, *rest: (n1 + n2 - 2 < m,),
)


def fixed_dimension_formula(record: Any, formula: Callable, *arguments: Any) -> Any:
    """For formulas about class k of two, in p, n_1, n_k, the distance and the log odds."""

    def oriented(xp: Functions, *values: Real) -> Any:
        p, n1, n2, d2, prior1, population = values
        own, other = xp.where(population == 1, n1, n2), xp.where(population == 1, n2, n1)
        return formula(xp, p, other, own, xp.sqrt(d2), -_log_odds(xp, prior1, population))

    result = evaluate(oriented, _FIXED_DIMENSION, arguments, overflow)
    return record(*result) if record else result


_SIZES = Domain(
    (*_SHAPE[2:], distance("d2")),
    ("n1 + n2 must be at least 3, got n1 = {n1:.0f} and n2 = {n2:.0f}",),
    lambda n1, n2, d2: (n1 + n2 < 3,),
)


def size_formula(formula: Callable, *arguments: Any) -> Any:
    return evaluate(formula, _SIZES, arguments, overflow)
