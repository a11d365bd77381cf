"""The stopwatch and the row that every benchmark reports."""

import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass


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
