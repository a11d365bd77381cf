"""The first step of an allocation that meets a goal, where the errors need not be monotone.

The steps are covered by a geometric grid, dense where the covariance estimate is near singular. The
gap between two nodes is skipped only if some limit stays exceeded all through it, allowing for a
dip as steep as the fall before it. Any other gap is divided, down to single steps.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from bcs_symbolic.applied.planning.allocation import first_step, sizes_at
from bcs_symbolic.applied.planning.assurance import Trials
from bcs_symbolic.applied.planning.design import Design, blocks
from bcs_symbolic.applied.planning.expected import errors, partial_sum, tolerance
from bcs_symbolic.applied.planning.goal import Goal
from bcs_symbolic.applied.planning.work import Work
from bcs_symbolic.runtime.designs import BlockDesign
from bcs_symbolic.runtime.engine.functions import Floats
from bcs_symbolic.runtime.error_rates.convergence import STANDARD_ERRORS
from bcs_symbolic.runtime.error_rates.sampler import Sampler
from bcs_symbolic.runtime.noise import GROUP
from bcs_symbolic.simulate.runner import Runner

_LARGEST_CLASS, _GRID_RATIO = 10**9, 1.25
_ROUGH = 0.02  # a first look's tolerance
_ROUGH_RUNS = GROUP, 8 * GROUP, 32 * GROUP, 128 * GROUP  # trained rules


class Point(NamedTuple):
    """The excess over each limit. Its `uncertainty` is too small to change the verdict."""

    step: int
    excess: Floats
    uncertainty: float = 0.0


def _cut(left: Point, right: Point, depth: int) -> int:
    """The step at the crossing; but now and then in the middle half, so that gaps shrink."""
    above, below, width = left.excess.max(), right.excess.max(), right.step - left.step
    edge = 0.25 if depth % 3 == 0 else 0.0
    share = min(max(above / (above - below), edge), 1 - edge) if below <= 0 else 0.5
    return left.step + min(max(round(share * width), 1), width - 1)


@dataclass(frozen=True, eq=False)
class Search:
    """The free rule on `design`'s population, at sizes in the ratio `shares`."""

    design: Design
    shares: tuple[int, ...]
    goal: Goal
    work: Work

    def run(self) -> int | None:
        return self._scan(self._grid(), np.zeros(1))

    def _grid(self) -> Iterator[Point]:
        step = start = first_step(self.shares, self.design.n_variables)
        yield (node := Point(start - 1, np.ones(1)))  # too few subjects to train a rule
        last = node
        while node.step * max(self.shares) < _LARGEST_CLASS * min(self.shares) or step == start:
            scale = max(abs(node.excess.max()), abs(last.excess.max()))
            last, node = node, self._point(step, scale)
            yield node
            step = start + 1 + int(_GRID_RATIO * (step - start))

    def _scan(self, points: Iterable[Point], fall: Floats, depth: int = 1) -> int | None:
        """Search after the first point, into which the excess was falling by `fall` a step."""
        for left, right in pairwise(points):
            width = right.step - left.step
            dip = left.excess - left.uncertainty - fall * width
            least = np.minimum(dip, right.excess - right.uncertainty)
            if width == 1 and right.excess.max() <= 0:
                return right.step
            if width > 1 and least.max() <= self._rounding_effect(left.step):
                scale = max(left.excess.max(), abs(right.excess.max()))
                middle = self._point(_cut(left, right, depth), scale)
                if found := self._scan([left, middle, right], fall, depth + 1):
                    return found
            fall = np.maximum(left.excess - right.excess, 0) / width
        return None

    def _point(self, step: int, scale: float) -> Point:
        """Close in from the `scale` of nearby excesses, until the verdict is `expected_error`'s."""
        if self.goal.assurance:
            return Point(
                step, *self._trials.quantile(sizes_at(self.shares, step), self.goal.assurance)
            )
        uncertainty, finest = min(scale / 4, _ROUGH), tolerance(self.design)
        for point, margin in self._rough_points(step) if scale > finest else ():
            if (gap := abs(point.excess.max())) > np.hypot(point.uncertainty, margin):
                return point
            uncertainty = min(gap / 2, uncertainty)
        while uncertainty > 1.5 * finest:  # any closer costs nearly as much as the finest
            excess = self._excess(step, uncertainty)
            if (gap := abs(excess.max())) > uncertainty + finest:
                return Point(step, excess, uncertainty)
            uncertainty = min(gap, uncertainty) / 2
        return Point(step, self._excess(step, finest))

    def _rough_points(self, step: int) -> Iterator[tuple[Point, float]]:
        """Simulations that are cheaper than the evaluator's, and how far off that may be itself.

        The evaluator's sampler draws 2^13 rules or more, to bound every class's error, and very
        many beyond six classes. These measure the noise in just the errors that are limited.
        """
        design, overall = self.design, len(self.goal.limits) == 1
        sizes, k, finest = sizes_at(self.shares, step), design.n_classes, tolerance(design)
        if k == 2:
            return
        sampler = Sampler(BlockDesign([*sizes], design.priors, blocks(design)), finest, True)
        runner = Runner(sampler.errors, 2 * sampler.width, 1, **self.work, group=GROUP)
        chunks: list[Floats] = []
        for more in runner.stages(_ROUGH_RUNS):
            first, chunks = not chunks, chunks + more
            # One group has no spread, but that of its mirrored pairs overstates it.
            together = 2 if first else GROUP
            means = np.hstack([x.reshape(k, together, -1).mean(axis=1) for x in chunks]).T
            excesses, count = self.goal.excess(means, design.priors), len(means)
            excess, spread = excesses.mean(axis=0), excesses.std(axis=0, ddof=1).max()
            share = 1.0
            # Unless the series might answer otherwise, the evaluator's own noise averages out too.
            if overall and spread and not first:
                series = self.goal.excess(partial_sum(design, sizes), design.priors)
                share = (
                    1 if series[0] * excess[0] <= 0 else spread / means.std(axis=0, ddof=1).max()
                )
            # A training set too rare to be drawn can be far worse overall, but not far better.
            rare = 0 if overall and excess[0] > 0 else 2 / (count * together)
            yield Point(step, excess, STANDARD_ERRORS * spread / count**0.5 + rare), finest * share
            # Up to six classes the evaluator is soon as quick, unless one more look should do.
            if k <= 6 and not first and (count > 8 or abs(excess.max()) < 3 * finest * share):
                return

    def _excess(self, step: int, within: float) -> Floats:
        sizes = sizes_at(self.shares, step)
        values = errors(self.design, sizes, self.work["progress"], tolerance=within)
        return self.goal.excess(values, self.design.priors)

    @cached_property
    def _trials(self) -> Trials:
        return Trials(self.design, self.goal, self.work)

    def _rounding_effect(self, step: int) -> float:
        """The most by which rounding the sizes moves an error near its limit, from this step on.

        A subject in each of two classes shifts a score by m u / n^2, whose variance is at least
        d2 + m u / n.
        """
        if not any(share % min(self.shares) for share in self.shares):
            return 0.0
        noise, limits = self.design.n_variables * self.design.n_sites / step, self.goal.limits
        closest = np.sort(self.design.d2, axis=1)[:, 1].min()
        density = np.exp(-(ndtri(min(limits[limits < 1].max(), 0.5)) ** 2) / 2) / np.sqrt(2 * np.pi)
        return density * noise / step / (closest + noise) ** 0.5
