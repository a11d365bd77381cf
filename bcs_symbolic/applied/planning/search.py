"""The first step of an allocation that meets a goal, where the errors need not be monotone.

The steps are covered by a ladder, dense where the covariance estimate is near singular. The gap
between two rungs is skipped only if some limit stays exceeded all through it, allowing for a dip
as steep as the fall before it. Any other gap is divided, down to single steps.
"""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, ndtri

from bcs_symbolic.applied.planning.allocation import first_step, sizes_at
from bcs_symbolic.applied.planning.design import Design
from bcs_symbolic.applied.planning.expected import errors, partial_sum, tolerance
from bcs_symbolic.applied.planning.goal import PILOT_RUNS, Goal, assurance_runs
from bcs_symbolic.applied.planning.work import Work
from bcs_symbolic.runtime.convergence import STANDARD_ERRORS
from bcs_symbolic.simulate import class_errors
from bcs_symbolic.simulate.checks import Array

_LARGEST_CLASS, _RUNG_RATIO = 10**9, 1.25
_ROUGH, _ROUGH_RUNS = 0.02, (2**9, 2**12)  # a first look's tolerance, or its trained rules
_GLANCE, _CLOSER = 2**7, (2**12, 2**14)  # trained rules; the evaluator samples 2**12 or more


class Point(NamedTuple):
    """The excess over each limit. A rough one has a `doubt`, too small to change the verdict."""

    step: int
    excess: Array
    doubt: float = 0.0


class Search(NamedTuple):
    """The free rule on `design`'s population, at sizes in the ratio `shares`."""

    design: Design
    shares: tuple[int, ...]
    goal: Goal
    work: Work

    def run(self) -> int | None:
        return self._scan(self._ladder(), np.zeros(1))

    def _ladder(self) -> Iterator[Point]:
        step = start = first_step(self.shares, self.design.n_variables)
        yield (rung := Point(start - 1, np.ones(1)))  # too few subjects to train a rule
        last = rung
        while rung.step * max(self.shares) < _LARGEST_CLASS * min(self.shares) or step == start:
            scale = max(abs(rung.excess.max()), abs(last.excess.max()))
            last, rung = rung, self._point(step, scale)
            yield rung
            step = start + 1 + int(_RUNG_RATIO * (step - start))

    def _scan(self, points: Iterable[Point], fall: Array) -> int | None:
        """Search after the first point, into which the excess was falling by `fall` a step."""
        for left, right in pairwise(points):
            width = right.step - left.step
            least = np.minimum(left.excess - left.doubt - fall * width, right.excess - right.doubt)
            if width == 1 and right.excess.max() <= 0:
                return right.step
            if width > 1 and least.max() <= self._wobble(left.step):
                # Cut near the crossing, but within the middle half, so that the gap must shrink.
                above, below = left.excess.max(), right.excess.max()
                share = min(max(above / (above - below), 0.25), 0.75) if below <= 0 else 0.5
                step = left.step + min(max(round(share * width), 1), width - 1)
                middle = self._point(step, max(above, abs(below)))
                if found := self._scan([left, middle, right], fall):
                    return found
            fall = np.maximum(left.excess - right.excess, 0) / width
        return None

    def _point(self, step: int, scale: float) -> Point:
        """Close in from the `scale` of nearby excesses, until the verdict is `expected_error`'s."""
        if self.goal.assurance:
            return self._assured(step, self.goal.assurance)
        doubt, finest = min(scale / 4, _ROUGH), tolerance(self.design)
        for point, margin in self._glances(step) if doubt > finest else ():
            if (gap := abs(point.excess.max())) > point.doubt + margin:
                return point
            doubt = min(gap / 2, doubt)
        while doubt > 1.5 * finest:  # a look any closer costs nearly as much as the finest
            excess = self._excess(step, doubt)
            if (gap := abs(excess.max())) > doubt + finest:
                return Point(step, excess, doubt)
            doubt = min(gap, doubt) / 2
        return Point(step, self._excess(step, finest))

    def _glances(self, step: int) -> Iterator[tuple[Point, float]]:
        """Simulations that are cheaper than the evaluator's, and how far off that may be itself.

        The evaluator's sampler bounds every class's error, which is dear beyond three classes and
        very dear beyond six. These measure the noise in just the errors that are limited.
        """
        sizes, overall = sizes_at(self.shares, step), len(self.goal.limits) == 1
        k, finest = len(sizes), tolerance(self.design)
        if k <= 3:
            return
        design = self.design.with_sizes(sizes)

        def point(excess: Array, standard_error: float, runs: int) -> Point:
            # A training set too rare to be drawn can be far worse overall, but not far better.
            rare = 0 if overall and excess[0] > 0 else 2 / runs
            return Point(step, excess, STANDARD_ERRORS * standard_error + rare)

        few = self.goal.simulated_excess(design, _GLANCE, self.work)
        yield point(few.mean(axis=0), few.std(axis=0).max() / _GLANCE**0.5, _GLANCE), finest
        for runs in _CLOSER if k > 6 and overall else ():
            found = class_errors(**asdict(design), runs=runs, **self.work)
            excess, (*each, pooled) = found.mean[-1:] - self.goal.limits, found.standard_error
            # Unless the series might answer otherwise, the evaluator's own noise averages out too.
            series = self.goal.excess(partial_sum(design, sizes), design.priors)
            share = 1 if series[0] * excess[0] <= 0 or not max(each) else pooled / max(each)
            yield point(excess, pooled, runs), finest * share

    def _excess(self, step: int, within: float) -> Array:
        sizes = sizes_at(self.shares, step)
        values = errors(self.design, sizes, self.work["progress"], tolerance=within)
        return self.goal.excess(values, self.design.priors)

    def _assured(self, step: int, level: float) -> Point:
        """The excess that a share `level` of trained rules stay within."""
        design = self.design.with_sizes(sizes_at(self.shares, step))
        rough = [runs for runs in _ROUGH_RUNS if runs < PILOT_RUNS or not design.is_estimated]
        for runs in *rough, assurance_runs(design):
            worst = np.sort(self.goal.trained_excess(design, runs, self.work))
            worst = np.pad(worst, 1, constant_values=(-np.inf, np.inf))
            # The true quantile falls beyond each of these order statistics once in a million.
            below = bdtr(np.arange(runs + 1), runs, level)
            low, high = worst[np.searchsorted(below, [1e-6, 1 - 1e-6]) + np.array([0, 1])]
            middle = worst[[int(np.ceil(level * runs))]]
            if runs in rough and (low > 0 or high <= 0):
                return Point(step, middle, middle[0] - low)
        return Point(step, middle)

    def _wobble(self, step: int) -> float:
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
