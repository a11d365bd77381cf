"""How long work runs: on how many workers, and under one progress bar."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypedDict

from bcs_symbolic.runtime.engine.arguments import whole_number
from bcs_symbolic.simulate.runner import Progress

_PATIENCE = 1.0  # seconds before the bar appears


class Work(TypedDict):
    n_jobs: int | None
    progress: Progress


@contextmanager
def working(n_jobs: int | None) -> Iterator[Work]:
    """The samplers' options. The bar is on stderr, if that is a terminal."""
    if n_jobs is not None and (n_jobs := whole_number("n_jobs", n_jobs, -sys.maxsize)) == 0:
        raise ValueError("n_jobs must be a number of workers, or -1 for every core; got 0")

    @cache
    def bar() -> tuple[Any, int]:
        from rich import console, progress

        shown = progress.Progress(
            console=console.Console(stderr=True), transient=True, redirect_stdout=False
        )
        return stack.enter_context(shown), shown.add_task("Computing errors")

    def show(done: int, planned: int) -> None:
        if time.monotonic() >= due and sys.stderr is not None and sys.stderr.isatty():
            shown, task = bar()
            shown.update(task, completed=done, total=planned)

    due = time.monotonic() + _PATIENCE
    with ExitStack() as stack:
        yield Work(n_jobs=n_jobs, progress=show)
