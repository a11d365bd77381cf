"""The chance that a two-class score is negative: by the series, or else by its law."""

from collections.abc import Callable
from functools import partial
from itertools import chain
from operator import add
from typing import Any

import numpy as np

from . import inversion
from .arguments import checked_order, checked_tolerance
from .convergence import TWO_CLASSES, converged
from .designs import Design
from .engine import Method, Progress, evaluate
from .functions import Functions, Real
from .scores import Score, clarity, cumulant_terms
from .two_class import seen_from


def _terms(score: Score, order: int, xp: Functions, design: Design, population: Real) -> tuple:
    """z, and the factor of phi(z) at each order from 1."""
    n1, n2, log_odds = seen_from(xp, design, population)
    total: list[Real] = []
    for block in design.blocks:
        if xp.any(block.columns > 0):
            terms = chain(*cumulant_terms(xp, score, order, block, n1, n2))
            total = [*map(add, total, terms)] if total else [*terms]
    return score.terms[order](xp, log_odds, *total)


def _partial_sum(score: Score, order: int, xp: Functions, design: Design, population: Real) -> Real:
    z, *corrections = _terms(score, order, xp, design, population)
    return xp.ndtr(z) + xp.density(z) * sum(corrections) if order else xp.ndtr(z)


def series(score: Score, tolerance: float, xp: Functions, design: Design, population: Real) -> Real:
    """The series of order 3 where it has plainly converged, and NaN elsewhere."""
    z, first, second, third = _terms(score, 3, xp, design, population)
    density = xp.density(z)
    value = xp.minimum(xp.maximum(xp.ndtr(z) + density * (first + second + third), 0.0), 1.0)
    remainder = density * xp.maximum(abs(third), abs(second) / 10)
    holds = converged(TWO_CLASSES, tolerance, *clarity(xp, design.blocks, *design.sizes), remainder)
    return xp.where(holds, value, xp.nan)


def method(score: Score, read: Callable, order: Any, tolerance: Any) -> Method:
    tolerance = checked_tolerance(tolerance, order, inversion.TOLERANCE)
    if order is not None:
        return Method(
            read, partial(_partial_sum, score, checked_order(order, len(score.terms) - 1))
        )
    solvers = [
        (partial(inversion.one_block, score, tolerance), 256),
        (partial(inversion.several_blocks, score, tolerance), 1),
    ]
    return Method(read, partial(series, score, tolerance), solvers)


def epmc(
    score: Score,
    reader: Callable,
    *,
    order: Any,
    tolerance: Any,
    progress: Progress | None,
    **design: Any,
) -> Any:
    read, inputs = reader(**design)
    return evaluate(method(score, read, order, tolerance), inputs, progress)


def auc(score: Score, reader: Callable, **arguments: Any) -> Any:
    chance = epmc(score, reader, **arguments)
    return np.subtract(1, chance, out=chance if np.ndim(chance) else None)
