"""A design's distance from a goal as its sizes grow, at no more accuracy than a verdict needs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from bcs_symbolic.applied.planning import series
from bcs_symbolic.applied.planning.allocation import Allocation
from bcs_symbolic.applied.planning.design import Design
from bcs_symbolic.applied.planning.expected import free_rule_error
from bcs_symbolic.applied.planning.goal import Goal
from bcs_symbolic.applied.planning.simulator import Simulator
from bcs_symbolic.simulate.checks import Array

_ACCURACY = 0.001  # of `expected_error`, whose verdict a rough value must not contradict
_TIE = 1e-9  # relative; the series rounds differently on arrays and on single numbers
_PILOT_RULES = 2**9, 2**12


class Point(NamedTuple):
    """The excess over each limit. A rough one has a `doubt`, too small to change the verdict."""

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
        self.design, self.allocation, self.goal = design, allocation, goal
        self._simulator = simulator
        self._points: dict[int, Point] = {}

    def prepare(self, steps: Sequence[int]) -> None:
        """Settle, in one vectorised call, those of the steps that the series can."""
        if self.goal.assurance is not None:
            return
        errors, bounds = series.errors(self.design, self.allocation.sizes(steps))
        excesses = self.goal.excess(np.column_stack([errors, errors @ self.design.priors]))
        trusted = bounds <= series.TRUSTED
        doubts = np.where(trusted, 0, bounds + _ACCURACY)
        clear = abs(excesses.max(axis=1)) > doubts + _TIE * self.goal.limits.min()
        for i in np.flatnonzero(clear).tolist():
            self._points.setdefault(steps[i], Point(excesses[i], doubts[i], by_series=True))

    def __getitem__(self, step: int) -> Point:
        if step not in self._points:
            design = self.design.with_sizes(self.allocation.sizes(step))
            level = self.goal.assurance
            self._points[step] = self._assured(design, level) if level else self._expected(design)
        return self._points[step]

    def _expected(self, design: Design) -> Point:
        if series.errors(design, np.array(design.sizes, dtype=float))[1] > series.TRUSTED:
            for pilot in self._simulator.pilots(design):
                doubt = 5 * self.goal.limited(pilot.standard_error).max() + 2 / pilot.runs
                if abs(self.goal.excess(pilot.mean).max()) > doubt:
                    return Point(self.goal.excess(pilot.mean), doubt)
        error = free_rule_error(design, self._simulator)
        return Point(self.goal.excess(np.append(error.per_class, error.overall)))

    def _assured(self, design: Design, level: float) -> Point:
        """The excess that a share `level` of trained rules stay within."""
        for runs in _PILOT_RULES:
            worst = np.pad(self._excesses(design, runs), 1, constant_values=(-np.inf, np.inf))
            # The true quantile falls beyond each of these order statistics once in a million.
            below = bdtr(np.arange(runs + 1), runs, level)
            low, high = worst[np.searchsorted(below, [1e-6, 1 - 1e-6]) + np.array([0, 1])]
            if low > 0 or high <= 0:
                middle = _quantile(worst[1:-1], level)
                return Point(middle, middle[0] - low)
        return Point(_quantile(self._excesses(design, assurance_runs(design)), level))

    def _excesses(self, design: Design, runs: int) -> Array:
        """The largest excess of each trained rule, in increasing order."""
        return np.sort(self.goal.excess(self._simulator.actual_errors(design, runs)).max(axis=1))


def _quantile(ordered: Array, level: float) -> Array:
    return ordered[[int(np.ceil(level * len(ordered))) - 1]]
