"""Share the blocks of a batch among threads, which last for that one call.

A lasting pool would be lost in a fork, and `concurrent.futures` refuses work once the main thread
has ended.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

_ITEMS_PER_THREAD = 4  # fewer do not repay its start; `python -m benchmarks.prices` measures this


def thread_limit() -> int:
    """Process pools such as joblib's set OMP_NUM_THREADS to give each worker its share of cores."""
    for variable in "BCS_NUM_THREADS", "OMP_NUM_THREADS":
        with suppress(ValueError):
            return max(int(os.getenv(variable, "")), 1)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def in_threads(task: Callable, items: Iterable, count: int) -> list:
    """`task` of each of about `count` items, under the caller's `np.errstate`.

    The first item runs alone, so that it can set up what the others share.
    """
    waiting = iter(items)
    first, most = task(next(waiting)), count // _ITEMS_PER_THREAD
    if most < 2:
        return [first, *map(task, waiting)]
    return [first, *_SharedWork(task, waiting).run(min(most, thread_limit()))]


class _SharedWork:
    """Each thread takes the next item, until none is left or a task has raised."""

    def __init__(self, task: Callable, items: Iterator) -> None:
        self._task, self._waiting, self._taking = task, enumerate(items), threading.Lock()
        self._results: list[Any] = []
        self._errors: list[BaseException] = []

    def run(self, threads: int) -> list:
        """The caller's thread is one of them, so the work is done even if no other will start."""
        helpers = []
        with suppress(RuntimeError):  # at the system's limit, or while Python shuts down
            for _ in range(threads - 1):
                helper = threading.Thread(target=np.errstate(**np.geterr())(self._work))
                helper.start()
                helpers.append(helper)
        self._work()
        for helper in helpers:
            helper.join()
        if self._errors:
            raise self._errors[0]
        return self._results

    def _work(self) -> None:
        try:
            while not self._errors and (job := self._next_job()):
                place, item = job
                self._results[place] = self._task(item)
        except BaseException as error:
            self._errors.append(error)

    def _next_job(self) -> tuple[int, Any] | None:
        with self._taking:
            job = next(self._waiting, None)
            if job:
                self._results.append(None)
        return job
