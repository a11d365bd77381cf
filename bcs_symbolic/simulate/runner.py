"""Run a simulation in chunks. Seeds belong to chunks, so the worker count changes nothing."""

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from itertools import pairwise
from math import ceil, prod
from operator import add
from typing import TypeVar

import numpy as np

from bcs_symbolic.runtime.engine.arguments import finite_number, whole_number
from bcs_symbolic.runtime.engine.functions import Floats
from bcs_symbolic.runtime.noise import CHUNK_FLOATS, LEAST_GROUPS, Noise
from bcs_symbolic.simulate.estimate import Moments

Progress = Callable[[int, int], object]
T = TypeVar("T")

_CHUNK_RUNS = 2**13
_MOST_KEPT = 5 * 10**8  # floats in a result: 4 GB


@dataclass(frozen=True)
class Runner:
    """Feeds `kernel`, which maps a chunk's noise to values of shape (..., q, runs).

    `width` is about the number of floats that one run holds, and sets the chunk size.
    """

    kernel: Callable[[Noise], Floats]
    width: float
    seed: int
    n_jobs: int | None
    progress: Progress | None
    group: int = 1

    @property
    def _chunk(self) -> int:
        whole_number("the count of values in one simulated sample", ceil(self.width), most=1e8)
        return self.group * max(1, int(min(CHUNK_FLOATS / self.width, _CHUNK_RUNS)) // self.group)

    def values(self, runs: int, shape: tuple[int, ...]) -> Floats:
        """The values of every run, (*shape, runs), with no pairing between runs."""
        runs, each = whole_number("runs", runs, most=1e7), prod(shape)
        if each * runs > _MOST_KEPT:
            raise ValueError(
                f"runs must be at most {_MOST_KEPT // each:,} for this design, got {runs:,}: the "
                f"result would take {8 * each * runs / 1e9:,.1f} GB of memory"
            )
        kept, start = np.empty((*shape, runs)), 0
        for chunk in self._map(
            partial(_values, self.kernel, False), 0, _round_up(runs, self.group)
        ):
            kept[..., start : start + chunk.shape[-1]] = chunk[..., : runs - start]
            start += chunk.shape[-1]
        return kept

    def stages(self, totals: Iterable[int]) -> Iterator[list[Floats]]:
        """The chunks of values, in balanced groups, that bring the runs to each total in turn."""
        for start, stop in pairwise([0, *totals]):
            yield list(self._map(partial(_values, self.kernel, True), start, stop))

    def moments(self, runs: int) -> Moments:
        return reduce(add, self._summaries(0, self._planned(runs)))

    def pilot(self, runs: int) -> Floats:
        """The values of a few runs, one chunk at most, that no other method draws."""
        seed = np.random.SeedSequence(whole_number("seed", self.seed, 0))
        return _values(self.kernel, False, seed, min(runs, self._chunk))

    def summarised(self, runs: int, summarise: Callable[[Floats], T]) -> Iterator[T]:
        """What `summarise` makes of each chunk's values, with no pairing between runs."""
        return self._map(partial(_summarised, self.kernel, summarise), 0, self._planned(runs))

    def converge(
        self, runs: int | None, tolerance: float | None, default: float, least_runs: int = 0
    ) -> Moments:
        """Run until no standard error exceeds `tolerance`, or until `runs` are done."""
        if tolerance is None and runs is not None:
            return self.moments(runs)
        target = default if tolerance is None else finite_number("tolerance", tolerance)
        if target <= 0 or (target < 1e-7 and runs is None):
            raise ValueError("tolerance must be positive, and 1e-7 or more without `runs`")
        cap = sys.maxsize if runs is None else self._planned(runs)
        first = max(LEAST_GROUPS * self.group, whole_number("least_runs", least_runs, 0))
        total = self.moments(min(cap, _round_up(first, self._chunk)))
        while total.runs < cap and (excess := total.estimate().standard_error.max() / target) > 1:
            # A margin saves a further stage; a limit keeps one wild pilot from planning too much.
            wanted = total.runs * min(1.05 * excess**2, 64)
            stop = min(cap, _round_up(wanted, self._chunk))
            total = reduce(add, self._summaries(total.runs, stop), total)
        return total

    def _planned(self, runs: int) -> int:
        runs = _round_up(whole_number("runs", runs, 2, 1e10), self.group)
        return runs if self.group == 1 else max(runs, LEAST_GROUPS * self.group)

    def _summaries(self, start: int, stop: int) -> Iterator[Moments]:
        return self._map(partial(_summary, self.kernel, self.group), start, stop)

    def _map(self, task: Callable[..., T], start: int, stop: int) -> Iterator[T]:
        seed, size = whole_number("seed", self.seed, 0), self._chunk
        starts = range(start, stop, size)
        keys = (divmod(first, size) if first % size else (first // size,) for first in starts)
        jobs = (
            (np.random.SeedSequence(seed, spawn_key=key), min(size, stop - first))
            for first, key in zip(starts, keys, strict=True)
        )
        results = _in_order(task, jobs, 1 if len(starts) == 1 else self.n_jobs)
        for first, result in zip(starts, results, strict=True):
            if self.progress is not None:
                self.progress(min(first + size, stop), stop)
            yield result


def accuracy(runs: int | None, tolerance: float | None, default: float) -> float:
    """About the standard error that `Runner.converge` will reach."""
    if tolerance is not None:
        return finite_number("tolerance", tolerance)
    return default if runs is None else min(default, 0.1 / whole_number("runs", runs) ** 0.5)


def _round_up(count: float, step: int) -> int:
    return step * ceil(count / step)


def _values(
    kernel: Callable[[Noise], Floats], paired: bool, seed: np.random.SeedSequence, runs: int
) -> Floats:
    return kernel(Noise(seed, runs, paired))


def _summary(
    kernel: Callable[[Noise], Floats], group: int, seed: np.random.SeedSequence, runs: int
) -> Moments:
    return Moments.of(_values(kernel, group > 1, seed, runs), group)


def _summarised(
    kernel: Callable[[Noise], Floats],
    summarise: Callable[[Floats], T],
    seed: np.random.SeedSequence,
    runs: int,
) -> T:
    return summarise(_values(kernel, False, seed, runs))


def _in_order(task: Callable[..., T], jobs: Iterable[tuple], n_jobs: int | None) -> Iterable[T]:
    # No parallel_config can be active unless joblib has been imported.
    if n_jobs == 1 or (n_jobs is None and "joblib" not in sys.modules):
        return (task(*job) for job in jobs)
    from joblib import Parallel, delayed

    try:
        parallel = Parallel(n_jobs=n_jobs, return_as="generator")
    except ValueError:  # the multiprocessing backend cannot stream its results
        parallel = Parallel(n_jobs=n_jobs)
    return parallel(delayed(task)(*job) for job in jobs)
