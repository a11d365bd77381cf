"""The first step at which a curve meets its goal, where the curve need not be monotone.

The steps are covered by a ladder, dense where the covariance estimate is near singular. The gap
between two rungs is skipped only if some limit stays exceeded all through it, allowing for a dip
as steep as the fall before it. Any other gap is divided, down to single steps.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from bcs_symbolic.applied.planning import series
from bcs_symbolic.applied.planning.curve import Curve
from bcs_symbolic.simulate.checks import Array

_RUNG_RATIO = 1.25


def first_step_meeting(curve: Curve) -> int | None:
    start = curve.allocation.first_step(curve.design.n_variables)
    rungs = [start]
    while rungs[-1] < curve.allocation.last_step:
        rungs.append(start + 1 + int(_RUNG_RATIO * (rungs[-1] - start)))
    return start if curve[start].meets else _scan(curve, rungs, np.zeros(1))


def _scan(curve: Curve, steps: Sequence[int], fall: Array) -> int | None:
    """Search after `steps[0]`, into which the excess was falling by `fall` a step."""
    batch = _batch(curve)
    for index, (low, high) in enumerate(pairwise(steps)):
        if index % batch == 0:
            curve.prepare(steps[index + 1 : index + 1 + batch])
        if high - low == 1:
            if curve[high].meets:
                return high
        elif _may_meet(curve, low, high, fall):
            pieces = batch if curve[low].by_series and curve[high].by_series else 2
            inner = np.linspace(low, high, min(pieces, high - low) + 1).round().astype(int)
            if (found := _scan(curve, inner.tolist(), fall)) is not None:
                return found
        fall = np.maximum(curve[low].excess - curve[high].excess, 0) / (high - low)
    return None


def _batch(curve: Curve) -> int:
    """As many steps as the series takes in about twice the time of one."""
    return 128 if curve.design.n_classes == 2 else 16


def _may_meet(curve: Curve, low: int, high: int, fall: Array) -> bool:
    left, right = curve[low], curve[high]
    least = np.minimum(left.excess - left.doubt - fall * (high - low), right.excess - right.doubt)
    # Where the method changes, the computed curve can jump by the series' error.
    jump = series.TRUSTED * (left.by_series != right.by_series)
    return bool(least.max() <= jump + _wobble(curve, low))


def _wobble(curve: Curve, step: int) -> float:
    """The most by which rounding the sizes moves an error, from this step on.

    One subject shifts a score by m u / (2 n^2), in a score variance of at least d2 + m u / n.
    """
    if not curve.allocation.rounds:
        return 0.0
    design, limits = curve.design, curve.goal.limits
    noise = design.n_variables * design.n_sites / step
    closest = np.sort(design.d2, axis=1)[:, 1].min()
    density = min(0.4, 10 * limits[limits < 1].max())
    return density * noise / step / (closest + noise) ** 0.5
