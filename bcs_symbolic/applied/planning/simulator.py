"""The exact samplers as planning runs them: one seed, a fixed accuracy, and a progress bar."""

import sys
import time
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Self

from bcs_symbolic.applied.planning.design import Design
from bcs_symbolic.simulate import Estimate, actual_errors, checks, class_errors
from bcs_symbolic.simulate.checks import Array

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE = 1.0  # seconds before the bar appears
# Training sets rare enough to be absent from this many cannot move an error by 0.001.
_LEAST_RUNS = 2**14


def tolerance(design: Design) -> float:
    return 1e-4 if design.n_classes == 2 else 2e-4


class Simulator:
    """Simulates the free rule. As a context, it shows one bar on stderr if that is a terminal."""

    def __init__(self, n_jobs: int | None) -> None:
        if n_jobs is not None and checks.whole("n_jobs", n_jobs, -sys.maxsize) == 0:
            raise ValueError("n_jobs must be a number of workers, or -1 for every core; got 0")
        self._n_jobs = n_jobs
        self._started = time.monotonic()
        self._bar: Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.stop()

    def errors(self, design: Design) -> Estimate:
        """Each class's expected error and the overall one, five standard errors inside 0.001."""
        arguments = self._arguments(design)
        return class_errors(**arguments, tolerance=tolerance(design), least_runs=_LEAST_RUNS)

    def pilots(self, design: Design) -> Iterator[Estimate]:
        """Ever closer looks at `errors`, each with at most a quarter of its runs."""
        runs = _LEAST_RUNS // 4
        while True:
            yield (pilot := class_errors(**self._arguments(design), runs=runs))
            if pilot.standard_error.max() < 4 * tolerance(design):
                return
            runs *= 4

    def actual_errors(self, design: Design, runs: int) -> Array:
        return actual_errors(**self._arguments(design), runs=runs)

    def _arguments(self, design: Design) -> dict[str, Any]:
        label = f"Simulating {sum(design.sizes):,} subjects"
        return {
            **asdict(design),
            "n_jobs": self._n_jobs,
            "progress": lambda done, planned: self._show(label, done, planned),
        }

    def _show(self, label: str, done: int, planned: int) -> None:
        if self._bar is None:
            if time.monotonic() - self._started < _PATIENCE:
                return
            if sys.stderr is None or not sys.stderr.isatty():
                return
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(
                console=Console(stderr=True), transient=True, redirect_stdout=False
            )
            self._task = self._bar.add_task(label)
            self._bar.start()
        self._bar.update(self._task, description=label, completed=done, total=planned)
