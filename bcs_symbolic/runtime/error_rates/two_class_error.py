"""The chance that a two-class score is negative: by the series, or else by its law."""

from collections.abc import Callable
from functools import lru_cache, partial
from itertools import chain
from operator import add
from typing import Any

import numpy as np

from ..designs import Block, BlockDesign
from ..engine.arguments import checked_order, checked_tolerance, unmet
from ..engine.broadcasting import take
from ..engine.evaluation import Method, Progress, evaluate
from ..engine.functions import Floats, Functions, Real
from . import inversion
from .convergence import TERM_RATIO, TWO_CLASSES, converged
from .scores import Score, clarity, cumulant_terms
from .two_class import seen_from


def _terms(score: Score, order: int, xp: Functions, design: BlockDesign, population: Real) -> tuple:
    """z, and the factor of phi(z) at each order from 1."""
    n1, n2, log_odds = seen_from(xp, design, population)
    total: list[Real] = []
    for block in design.blocks:
        if xp.any(block.columns > 0):
            terms = chain(*cumulant_terms(xp, score, order, block, n1, n2))
            total = [*map(add, total, terms)] if total else [*terms]
    return score.terms[order](xp, log_odds, *total)


def _partial_sum(
    score: Score, order: int, xp: Functions, design: BlockDesign, population: Real
) -> Real:
    z, *corrections = _terms(score, order, xp, design, population)
    return xp.ndtr(z) + xp.density(z) * sum(corrections) if order else xp.ndtr(z)


def series(
    score: Score, tolerance: float, xp: Functions, design: BlockDesign, population: Real
) -> Real:
    """The series of order 3 where it has plainly converged, and NaN elsewhere."""
    z, first, second, third = _terms(score, 3, xp, design, population)
    value = xp.minimum(xp.maximum(xp.ndtr(z) + xp.density(z) * (first + second + third), 0.0), 1.0)
    # Far out, `first` is -z/2 times the variance of z over training sets, which widens the tail.
    reach = xp.density(z / xp.sqrt(1 + 2 * abs(first) / xp.maximum(abs(z), 1.0)))
    remainder = reach * xp.maximum(abs(third), TERM_RATIO * abs(second))
    holds = converged(TWO_CLASSES, tolerance, *clarity(xp, design.blocks, *design.sizes), remainder)
    return xp.where(holds, value, xp.nan)


def _by_sampler(tolerance: float, design: BlockDesign, population: Floats) -> Floats:
    """The last resort, where offsets of thousands of standard deviations defeat every grid."""
    from .measuring import measured

    (sizes, priors, blocks), population = take((design, population), 0)
    roots = [np.diag(np.sqrt([x for x in block.signal if x > 0])) for block in blocks]
    means = [
        Block(int(m), int(r), np.array([0 * x, x]))
        for (m, r, _), x in zip(blocks, roots, strict=True)
        if r
    ]
    (errors,) = measured(BlockDesign(sizes, priors, means), tolerance).means
    return errors[[int(population) - 1]].clip(0, 1)


@lru_cache
def method(
    score: Score, read: Callable, order: int | None, tolerance: float, has_threshold: bool
) -> Method:
    if order is not None:
        return Method(read, partial(_partial_sum, score, order))
    solvers = [
        (partial(inversion.one_block, score, tolerance), 256),
        (partial(inversion.several_blocks, score, tolerance), 1),
    ]
    if has_threshold:
        solvers.append((partial(_by_sampler, tolerance), 1))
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
    tolerance = checked_tolerance(tolerance, order, inversion.TOLERANCE)
    order = checked_order(order, len(score.terms) - 1)
    # A tolerance below the floor is tried at the floor, to find whether even that can be met.
    feasible = max(tolerance, inversion.LEAST_TOLERANCE)
    result = evaluate(method(score, read, order, feasible, "prior1" in design), inputs, progress)
    if tolerance < feasible:
        raise unmet(tolerance, feasible)
    return result


def auc(score: Score, reader: Callable, **arguments: Any) -> Any:
    chance = epmc(score, reader, **arguments)
    return np.subtract(1, chance, out=chance if np.ndim(chance) else None)
