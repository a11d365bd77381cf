"""A design's distance from a goal as its sizes grow, at no more accuracy than a verdict needs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from bcs_symbolic.applied.planning import series
from bcs_symbolic.applied.planning.allocation import Allocation
from bcs_symbolic.applied.planning.design import Design
from bcs_symbolic.applied.planning.expected import free_rule_error, margin
from bcs_symbolic.applied.planning.goal import Goal
from bcs_symbolic.applied.planning.simulator import Simulator
from bcs_symbolic.simulate.checks import Array

_ACCURACY = 0.001  # of `expected_error`, whose verdict a rough value must not contradict
_TIE = 1e-9  # the series rounds differently on arrays and on single numbers
_PILOT_RULES = 2**10


class Point(NamedTuple):
    """The excess over each limit. It has a `doubt` only if it misses the goal by more than that."""

    excess: Array
    doubt: float = 0.0
    by_series: bool = False

    @property
    def meets(self) -> bool:
        return bool(self.excess.max() <= 0)


def assurance_runs(design: Design) -> int:
    return 2**16 if design.n_classes == 2 else 2**14


class Curve:
    """The free rule on `design`'s population, at each step of an allocation."""

    def __init__(
        self, design: Design, allocation: Allocation, goal: Goal, simulator: Simulator
    ) -> None:
        self.design, self.allocation = design, allocation
        self._goal, self._simulator = goal, simulator
        self._points: dict[int, Point] = {}

    def prepare(self, steps: Sequence[int]) -> None:
        """Settle, in one vectorised call, those of the steps that the series can."""
        if self._goal.assurance is not None:
            return
        errors, bounds = series.errors(self.design, self.allocation.sizes(steps))
        excesses = self._goal.excess(np.column_stack([errors, errors @ self.design.priors]))
        trusted = bounds <= series.TRUSTED
        doubts = np.where(trusted, 0, bounds + _ACCURACY)
        worst = excesses.max(axis=1)
        for i in np.flatnonzero(np.where(trusted, abs(worst) > _TIE, worst > doubts)).tolist():
            self._points.setdefault(steps[i], Point(excesses[i], doubts[i], by_series=True))

    def __getitem__(self, step: int) -> Point:
        if step not in self._points:
            design = self.design.with_sizes(self.allocation.sizes(step))
            level = self._goal.assurance
            self._points[step] = self._assured(design, level) if level else self._expected(design)
        return self._points[step]

    def _expected(self, design: Design) -> Point:
        pilot = self._simulator.pilot(design)
        rough = Point(self._goal.excess(pilot.mean), margin(pilot) + _ACCURACY)
        if rough.excess.max() > rough.doubt:
            return rough
        error = free_rule_error(design, self._simulator)
        return Point(self._goal.excess(np.append(error.per_class, error.overall)))

    def _assured(self, design: Design, level: float) -> Point:
        """The excess that a share `level` of trained rules stay within."""
        worst = self._sorted_excesses(design, _PILOT_RULES)
        # The true quantile lies below this order statistic once in a million.
        safe = np.argmax(bdtr(np.arange(len(worst)), len(worst), level) > 1e-6) - 1
        if safe >= 0 and worst[safe] > 0:
            return Point(_quantile(worst, level), _quantile(worst, level)[0] - worst[safe])
        return Point(_quantile(self._sorted_excesses(design, assurance_runs(design)), level))

    def _sorted_excesses(self, design: Design, runs: int) -> Array:
        return np.sort(self._goal.excess(self._simulator.actual_errors(design, runs)).max(axis=1))


def _quantile(ordered: Array, level: float) -> Array:
    return ordered[[int(np.ceil(level * len(ordered))) - 1]]
