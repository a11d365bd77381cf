"""Sizes that keep a ratio. At step n the smallest class has n subjects."""

from bisect import bisect_left

import numpy as np
from numpy.typing import ArrayLike

from bcs_symbolic.runtime.engine.functions import Floats


def sizes_at(shares: tuple[int, ...], steps: ArrayLike) -> Floats:
    """(..., k) for steps of any shape, to the nearest subject; halves round up."""
    return np.floor(np.multiply.outer(steps, np.array(shares, float)) / min(shares) + 0.5)


def first_step(shares: tuple[int, ...], dimension: int) -> int:
    """The first step that can estimate a covariance matrix of this order."""
    needed = dimension + len(shares)
    return bisect_left(range(needed), needed, lo=1, key=lambda step: sizes_at(shares, step).sum())
