"""The series for the two-class error: its partial sums, and when its value can be trusted."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import add, or_
from typing import Any, NamedTuple

from .arguments import checked_order
from .elementwise import evaluate
from .functions import ARRAYS, Functions, Real
from .two_class import Design, from_population, overflow, read

# Set by sweeping and hill-climbing against the exact sampler; `validate two-class-sweep` checks.
_LEAST_SPARE_DF = 4
_LEAST_SIZES = 3, 12  # of a class, and of both
_LARGEST_TERMS = 0.01, 0.0035  # of orders 2 and 3
_LARGEST_GROWING_TERM = 0.0002
_LEAST_LENGTH = 12
_LARGEST_TAIL_EXPONENT = 2
_LARGEST_TAIL = 0.01
# The remainder is typically a quarter of the last term, with the other sign.
_LAST_WEIGHT = 0.75


class Series(NamedTuple):
    """The generated formulas of the series, each listed by order."""

    mean_block: Sequence[Callable]
    contrast_noise: Sequence[Callable]
    contrast_signal: Sequence[Callable]
    terms: Sequence[Callable]


def _terms(series: Series, order: int, xp: Functions, design: Design) -> tuple[Real, ...]:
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
    z, *corrections = _terms(series, order, xp, from_population(xp, values, order + 1))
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
    m, u, n1, n2, d2_mean, _, power_sums = design = from_population(xp, values, 4)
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


def _doubt(series: Series, *values: Real) -> str:
    causes = zip(_DOUBTS, _judged(series, ARRAYS, values)[1], strict=True)
    cause = next((cause for cause, applies in causes if applies), overflow())
    return f"{cause}. bcs_symbolic.expected_error simulates such designs; order= gives a raw sum"


def epmc(series: Series, *arguments: Any) -> Any:
    domain, values = read(arguments[:-1])
    if arguments[-1] is None:
        return evaluate(partial(_trusted, series), domain, values, partial(_doubt, series))
    order = checked_order(arguments[-1], len(series.terms) - 1)
    return evaluate(partial(_partial_sum, series, order), domain, values, overflow)
