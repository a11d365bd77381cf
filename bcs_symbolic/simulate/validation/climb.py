"""Hill-climbing for the design on which an evaluator misses by most."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

Candidate = TypeVar("Candidate")


def climb(
    start: Candidate,
    miss: Callable[[Candidate], float],
    neighbour: Callable[[Candidate, np.random.Generator], Candidate],
    rng: np.random.Generator,
    steps: int,
) -> tuple[Candidate, float]:
    """Move to any random neighbour that misses by no less, and return the last with its miss."""
    best, largest = start, miss(start)
    for _ in range(steps):
        candidate = neighbour(best, rng)
        if (size := miss(candidate)) >= largest:
            best, largest = candidate, size
    return best, largest
