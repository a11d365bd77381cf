"""Two-class designs: what makes one valid, and when the series for its error can be trusted."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import add, or_
from typing import Any, NamedTuple

import numpy as np

from .arguments import Argument, checked_order, count, distance, numbers
from .elementwise import ARRAYS, Domain, Functions, Real, evaluate

# Set by sweeping random designs against the exact sampler: see `bcs-symbolic validate sweep`.
_LEAST_SPARE_DF = 4
_LEAST_SIZES = 3, 12  # of a class, and of both
_LARGEST_TERMS = 0.01, 0.0035  # of orders 2 and 3
_LARGEST_GROWING_TERM = 0.0002
_LEAST_LENGTH = 12
_LARGEST_TAIL_EXPONENT = 2
_LARGEST_TAIL = 0.01
# The remainder is typically a quarter of the last term, with the other sign.
_LAST_WEIGHT = 0.75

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


class Series(NamedTuple):
    """The generated formulas of the series, each listed by order."""

    mean_block: Sequence[Callable]
    contrast_noise: Sequence[Callable]
    contrast_signal: Sequence[Callable]
    terms: Sequence[Callable]


class _Design(NamedTuple):
    """A design seen from the population whose error is wanted, as the formulas take it."""

    m: Real
    u: Real
    n1: Real
    n2: Real
    d2_mean: Real
    log_odds: Real
    power_sums: Sequence[Real]


def _read(arguments: Sequence) -> tuple[Domain, tuple]:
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


def _oriented(xp: Functions, values: Sequence[Real], sums: int) -> _Design:
    """The rule treats the classes alike, so population 2 is 1 with the labels swapped."""
    m, u, n1, n2, d2_mean, prior1, population, *eigenvalues = values
    power_sums = [0.0] * sums
    for eigenvalue in eigenvalues:
        power = 1.0
        for j in range(sums):
            power = power * eigenvalue
            power_sums[j] = power_sums[j] + power
    own, other = xp.where(population == 1, n1, n2), xp.where(population == 1, n2, n1)
    return _Design(m, u, own, other, d2_mean, _log_odds(xp, prior1, population), power_sums)


def _terms(series: Series, order: int, xp: Functions, design: _Design) -> tuple[Real, ...]:
    """z, and the factor of phi(z) at each order from 1."""
    m, u, n1, n2, d2_mean, log_odds, power_sums = design
    has_contrasts, has_signal = xp.any(u > 1), xp.any(power_sums[0] > 0)
    cumulants: list[Real] = []
    for k in range(order + 1):
        total = series.mean_block[k](xp, m, n1, n2, d2_mean)
        if has_contrasts:
            total = map(add, total, series.contrast_noise[k](xp, m, u, n1, n2))
        if has_signal:
            signal = series.contrast_signal[k](xp, m, u, n1, n2, *power_sums[: k + 1])
            total = map(add, total, signal)
        cumulants += total
    return series.terms[order](xp, log_odds, *cumulants)


def _partial_sum(series: Series, order: int, xp: Functions, *values: Real) -> Real:
    z, *corrections = _terms(series, order, xp, _oriented(xp, values, order + 1))
    return xp.ndtr(z) + xp.density(z) * sum(corrections) if order else xp.ndtr(z)


_DOUBTS = (
    f"n1 + n2 - 2 - n_variables is below {_LEAST_SPARE_DF}, so the covariance estimate is too "
    "near singular for the series",
    "the series needs {} subjects in each class and {} in all".format(*_LEAST_SIZES),
    "with so few variables and so weak a signal the estimated direction often reverses, which "
    "the series does not see",
    "the series has not converged: the samples are too small for this many variables",
    "the error is set by rare training sets in a heavy tail, which the series does not see",
)


def _judged(series: Series, xp: Functions, values: Sequence[Real]) -> tuple[Real, tuple]:
    """The best estimate, and whether each of `_DOUBTS` applies."""
    m, u, n1, n2, d2_mean, _, power_sums = design = _oriented(xp, values, 4)
    z, first, second, third = _terms(series, 3, xp, design)
    density, n = xp.density(z), n1 + n2
    estimate = xp.ndtr(z) + density * (first + second + _LAST_WEIGHT * third)
    spare = n - 2 - m
    length = (d2_mean + power_sums[0]) * n1 * n2 / n + 2 * m * u
    # Far out, `first` is -z/2 times the variance of z over training sets. Every term then carries
    # a vanishing density, so judge the tail by a Student law of that width instead.
    widened = z * z / (1 + 2 * abs(first) / xp.maximum(abs(z), 1.0))
    log_tail = -0.5 * spare * xp.log(1 + 0.5 * widened / xp.maximum(spare, 1.0))
    # The fewer the spare degrees of freedom, the more the later terms add.
    weight = density * xp.maximum(9 / (spare + 2), 1.0)
    sizes = abs(weight * second), abs(weight * third)
    return estimate, (
        spare < _LEAST_SPARE_DF,
        (xp.minimum(n1, n2) < _LEAST_SIZES[0]) | (n < _LEAST_SIZES[1]),
        length < _LEAST_LENGTH,
        (sizes[0] > _LARGEST_TERMS[0])
        | (sizes[1] > _LARGEST_TERMS[1])
        | ((sizes[1] > _LARGEST_GROWING_TERM) & (abs(third) > abs(first)) & (abs(z) > 2)),
        (abs(z * first) > _LARGEST_TAIL_EXPONENT) & (log_tail > math.log(_LARGEST_TAIL)),
    )


def _trusted(series: Series, xp: Functions, *values: Real) -> Real:
    estimate, doubts = _judged(series, xp, values)
    answer = xp.minimum(xp.maximum(estimate, 0.0), 1.0)
    return xp.where(reduce(or_, doubts), math.nan, answer)


def _overflow(*values: Real) -> str:
    return "a distance is too large for floating point"


def _doubt(series: Series, *values: Real) -> str:
    causes = zip(_DOUBTS, _judged(series, ARRAYS, values)[1], strict=True)
    cause = next((cause for cause, applies in causes if applies), _overflow())
    return f"{cause}. bcs_symbolic.expected_error simulates such designs; order= gives a raw sum"


def epmc(series: Series, *arguments: Any) -> Any:
    domain, values = _read(arguments[:-1])
    if arguments[-1] is None:
        return evaluate(partial(_trusted, series), domain, values, partial(_doubt, series))
    order = checked_order(arguments[-1], len(series.terms) - 1)
    return evaluate(partial(_partial_sum, series, order), domain, values, _overflow)


def moments(record: Any, formula: Callable, needed_df: Sequence[int], *arguments: Any) -> Any:
    def oriented(xp: Functions, *values: Real) -> tuple:
        *design, power_sums = _oriented(xp, values, 2)
        return formula(xp, *design, *power_sums)

    def excuse(m: Real, u: Real, n1: Real, n2: Real, *rest: Real) -> str:
        spare = n1 + n2 - 2 - m
        needs = zip(record._fields, needed_df, strict=True)
        absent = [f"{name} needs {df}" for name, df in needs if spare < df]
        cause = f"a moment does not exist at n1 + n2 - 2 - n_variables = {spare:.0f}"
        return f"{cause} ({', '.join(absent)})" if absent else _overflow()

    return record(*evaluate(oriented, *_read(arguments), excuse))


def bayes_error(formula: Callable, *arguments: Any) -> Any:
    def oriented(xp: Functions, d2: Real, prior1: Real, population: Real) -> Real:
        # A distance next to zero gives the limit at zero, where the priors alone decide.
        return formula(xp, xp.maximum(d2, 1e-300), _log_odds(xp, prior1, population))

    return evaluate(oriented, _BAYES, arguments, _overflow)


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

    result = evaluate(oriented, _FIXED_DIMENSION, arguments, _overflow)
    return record(*result) if record else result


_SIZES = Domain(
    (*_SHAPE[2:], distance("d2")),
    ("n1 + n2 must be at least 3, got n1 = {n1:.0f} and n2 = {n2:.0f}",),
    lambda n1, n2, d2: (n1 + n2 < 3,),
)


def size_formula(formula: Callable, *arguments: Any) -> Any:
    return evaluate(formula, _SIZES, arguments, _overflow)
