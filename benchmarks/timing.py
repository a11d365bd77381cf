"""The stopwatch and the row that every benchmark reports."""

import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Row:
    """Our time for a task beside a peer's or a floor's, in seconds."""

    task: str
    ours: float
    peer_name: str = ""
    peer: float | None = None
    target: float | None = None  # the least acceptable peer / ours
    note: str = ""


def best_time(call: Callable[[], object], repeats: int = 5) -> float:
    """Seconds per call: the best of several batches of 20 ms or more, or of fewer slow calls."""
    start = time.perf_counter()
    call()
    first = time.perf_counter() - start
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
