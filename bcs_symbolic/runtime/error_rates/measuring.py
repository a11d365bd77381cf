"""Averages over trained rules on fixed points, each with a bound on its own miss."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..designs import BlockDesign, compound_symmetric
from ..engine.arguments import unmet
from ..engine.functions import Floats
from ..noise import CHUNK_FLOATS, GROUP, LEAST_GROUPS, Noise
from .convergence import MOST_GROWTH, RARE_RUNS, STANDARD_ERRORS
from .figures import ACTUAL_ERRORS, Figures
from .sampler import Sampler, coordinates, inner_products

_APART = 1e10  # a squared distance, for each value of a subject
_MOST_RUNS = 2**28  # enough for a tolerance of 0.0002 on any design


class Measured(NamedTuple):
    means: Floats  # (figures, k)
    bound: float  # on the miss of each


class _Bound(NamedTuple):
    """The sampler's error bound, whose square is noise / groups + rare / groups^2."""

    noise: float
    rare: float

    def after(self, groups: float) -> float:
        return math.sqrt(self.noise / groups + self.rare / groups**2)

    def groups_for(self, bound: float) -> float:
        root = math.sqrt(self.noise * self.noise + 4 * self.rare * bound**2)
        return (self.noise + root) / (2 * bound**2)


def _group_means(of_runs: Callable, sampler: Sampler, done: int, count: int) -> Floats:
    """The figures in so many further groups of runs, (figures, k, count)."""
    noise = Noise(np.random.SeedSequence(0, spawn_key=(done,)), count * GROUP, paired=True)
    values = of_runs(sampler, noise)
    return values.reshape(*values.shape[:2], GROUP, count).mean(axis=2)


def measured(
    design: BlockDesign, tolerance: float, figures: Figures = ACTUAL_ERRORS, pooled_df: float = 0
) -> Measured:
    """Each class's figures for one design, with a bound that is within `tolerance`.

    The bound is several standard errors between independent groups of points, with an allowance
    for training sets too rare to have been drawn.
    """
    sampler = Sampler(design, tolerance / len(design.blocks), True, pooled_df)
    most = max(1, min(CHUNK_FLOATS // (sampler.width * GROUP), LEAST_GROUPS))
    allowed = tolerance - sampler.bias
    groups, wanted = 0, float(LEAST_GROUPS)
    sums, squares = np.zeros((2, figures.rows, len(design.sizes)))
    while True:
        while groups < wanted:
            count = min(math.ceil(wanted - groups), most)
            means = _group_means(figures.of_runs, sampler, groups, count)
            sums += means.sum(axis=-1)
            squares += (means**2).sum(axis=-1)
            groups += count
        variance = np.maximum(squares - sums**2 / groups, 0).max() / (groups - 1)
        bound = _Bound(STANDARD_ERRORS**2 * variance, (RARE_RUNS / GROUP) ** 2)
        if not bound.after(groups) > allowed:
            return Measured(sums / groups, bound.after(groups) + sampler.bias)
        # The variance is itself an estimate, so both the refusal and the plan have a margin.
        if allowed < (least := bound.after(_MOST_RUNS / GROUP)):
            raise unmet(tolerance, 1.5 * least)
        wanted = min(1.1 * bound.groups_for(allowed), MOST_GROWTH * groups)


def _from_distances(design: BlockDesign, tolerance: float, figures: Figures) -> Measured:
    """Classes too far apart ever to be confused are taken apart, or rounding would swamp the rest.

    A class that is left alone makes no error.
    """
    (m, _, d2), (_, r, contrasts) = design.blocks
    values, bound = np.zeros((figures.rows, len(d2))), 0.0
    total = d2 + [((contrasts - own) ** 2).sum(axis=(1, 2)) for own in contrasts]
    # Whether a chain of close pairs links two classes.
    near = np.linalg.matrix_power(total < _APART * m * (1 + r), len(d2))
    for members in map(np.flatnonzero, np.unique(near[near.sum(axis=1) > 1], axis=0)):
        means = coordinates(inner_products(d2[members][:, members]), m)[:, None, : int(m)]
        blocks = compound_symmetric(m, r + 1, means, contrasts[members] - contrasts[members[0]])
        sizes, priors = np.take(design.sizes, members), np.take(design.priors, members)
        part = measured(
            BlockDesign([*sizes], [*priors], blocks), tolerance, figures, design.pooled_df
        )
        values[:, members], bound = part.means, max(bound, part.bound)
    return Measured(values, bound)


def with_remainder(
    series: Floats, design: BlockDesign, tolerance: float, figures: Figures
) -> Floats:
    """The figures of one design, whose first block's signal is its squared distances.

    A remainder within its own bound is mostly noise. It is left out if the tolerance has room for
    both, so a good series keeps all its digits. A series of NaN leaves the measurement alone.
    """
    means, bound = _from_distances(design, tolerance, figures)
    remainder = abs(means - series).max()
    return series if remainder <= min(bound, tolerance - bound) else means
