"""The sizes that keep a design's proportions."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bcs_symbolic.simulate.checks import Array

_LARGEST_CLASS = 10**9


@dataclass(frozen=True)
class Allocation:
    """At step n the smallest class has n subjects, and the others their share, to the nearest."""

    shares: tuple[int, ...]

    def sizes(self, steps: ArrayLike) -> Array:
        """(..., k) for steps of any shape; halves round up."""
        return np.floor(
            np.multiply.outer(steps, np.array(self.shares, float)) / min(self.shares) + 0.5
        )

    @property
    def rounds(self) -> bool:
        """Whether the proportions wobble from step to step."""
        return any(share % min(self.shares) for share in self.shares)

    def first_step(self, dimension: int) -> int:
        """The first step that can estimate a covariance matrix of this order."""
        needed = dimension + len(self.shares)
        return bisect_left(range(needed), needed, lo=1, key=lambda step: self.sizes(step).sum())

    @property
    def last_step(self) -> int:
        return max(min(self.shares), _LARGEST_CLASS * min(self.shares) // max(self.shares))
