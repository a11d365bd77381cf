"""The generated formulas of a two-class score, and one block's share of its series."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import add
from typing import NamedTuple

from ..designs import Block
from ..engine.functions import Functions, Real


@dataclass(frozen=True, eq=False)
class Score:
    """A score that is negative when the rule is wrong. The lists are by order."""

    column: Sequence[Callable]
    noise: Sequence[Callable]
    signal: Sequence[Callable]
    terms: Sequence[Callable]
    exponential: Callable
    transform: Callable
    spread: Callable


class Law(NamedTuple):
    """The last arguments of a score's `transform` and `spread`."""

    values: Real  # of one subject, that the transform covers
    d2: Real
    own_size: Real
    other_size: Real


def power_sums(block: Block, highest: int) -> list[Real]:
    sums = [0.0] * highest
    for eigenvalue in block.signal:
        power = 1.0
        for j in range(highest):
            power = power * eigenvalue
            sums[j] = sums[j] + power
    return sums


def cumulant_terms(
    xp: Functions, score: Score, order: int, block: Block, n1: Real, n2: Real
) -> list[Sequence[Real]]:
    """For each order, the coefficients of h, h^2, ... in the block's log E exp(h score)."""
    m, columns, spectrum = block
    if not xp.any(columns != 1):
        d2 = sum(spectrum[1:], spectrum[0])
        return [kernel(xp, m, n1, n2, d2) for kernel in score.column[: order + 1]]
    terms = [kernel(xp, m, columns, n1, n2) for kernel in score.noise[: order + 1]]
    if xp.any(sum(spectrum[1:], spectrum[0]) > 0):
        sums = power_sums(block, order + 1)
        for k, kernel in enumerate(score.signal[: order + 1]):
            terms[k] = [*map(add, terms[k], kernel(xp, m, columns, n1, n2, *sums[: k + 1]))]
    return terms


def clarity(xp: Functions, blocks: Sequence[Block], n1: Real, n2: Real) -> tuple[Real, Real]:
    """The fewest spare degrees of freedom in a block, and the signal-to-noise ratio of them all.

    That ratio is the squared length of the estimated difference over its variance, roughly.
    """
    spare, d2, values, df = xp.inf, 0.0, 0.0, n1 + n2 - 2
    for m, columns, spectrum in blocks:
        spare = xp.minimum(spare, xp.where(columns > 0, columns * df - m, xp.inf))
        d2, values = sum(spectrum, d2), values + m * columns
    return spare, d2 * n1 * n2 / (n1 + n2) + 2 * values
