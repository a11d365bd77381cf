"""The exact samplers as planning runs them: one seed, a fixed accuracy, and a progress bar."""

import sys
import time
from typing import TYPE_CHECKING, Any, Self

from bcs_symbolic.applied.planning.design import Design
from bcs_symbolic.simulate import Estimate, actual_errors, checks, class_errors
from bcs_symbolic.simulate.checks import Array

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE = 1.0  # seconds before the bar appears
# Training sets rare enough to be absent from this many cannot move an error by 0.001.
_LEAST_RUNS = 2**14
_PILOT_RUNS = 2**12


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
        tolerance = 1e-4 if design.n_classes == 2 else 2e-4
        return class_errors(**self._arguments(design), tolerance=tolerance, least_runs=_LEAST_RUNS)

    def pilot(self, design: Design) -> Estimate:
        """A quick look at `errors`."""
        return class_errors(**self._arguments(design), runs=_PILOT_RUNS)

    def actual_errors(self, design: Design, runs: int) -> Array:
        return actual_errors(**self._arguments(design), runs=runs)

    def _arguments(self, design: Design) -> dict[str, Any]:
        label = f"Simulating {sum(design.sizes):,} subjects"
        return {
            "n_variables": design.n_variables,
            "n_sites": design.n_sites,
            "sizes": design.sizes,
            "priors": design.priors,
            "mean_signal": design.mean_signal,
            "contrast_signal": design.contrast_signal,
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
