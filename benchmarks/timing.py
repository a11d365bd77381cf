"""The stopwatch, the row that every benchmark reports, and the designs that several share."""

import time
import timeit
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Row:
    """Our time for a task, and that of each peer that ran, in seconds."""

    task: str
    ours: float
    peers: Mapping[str, float] = field(default_factory=dict)


def best_time(call: Callable[[], object], repeats: int = 5, warm_up: float = 0) -> float:
    """Seconds per call: the best of several batches of 20 ms or more, or of fewer slow calls."""
    end = time.perf_counter() + warm_up
    while time.perf_counter() < end:
        call()
    first = timeit.timeit(call, number=1)
    if first > 3:
        return first
    number = max(1, int(0.02 / max(first, 1e-6)))
    return min(timeit.repeat(call, number=number, repeat=repeats if first < 0.5 else 2)) / number


def designs(size: int) -> dict[str, np.ndarray]:
    """Random two-class designs that the series answers, with every argument an array."""
    random = np.random.default_rng(0)
    counts = {"n_variables": (2, 30), "n_sites": (2, 20), "n1": (80, 300), "n2": (80, 300)}
    drawn = {name: 1.0 * random.integers(*span, size) for name, span in counts.items()}
    return drawn | {name: random.uniform(1, 6, size) for name in ("d2_mean", "d2_contrast")}
