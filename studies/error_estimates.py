"""`estimate_error` against the actual error: `python -m studies.error_estimates`."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.linalg import norm
from numpy.typing import NDArray

from bcs_symbolic.applied.data import resampling
from bcs_symbolic.applied.data.classifier import BCSClassifier
from bcs_symbolic.applied.data.covariance import SingularError
from bcs_symbolic.applied.data.errors import estimate_error

from .populations import POPULATIONS, Population

SIZES = (50, 100, 200)
RUNS = 300


class Figures(NamedTuple):
    """Means over training samples. Both ratios are to leave-one-out's own figure."""

    actual: float
    bias: float
    class_bias: NDArray
    class_bias_se: NDArray
    rmse_ratio: float
    coverage: float
    class_coverage: NDArray
    width_ratio: float
    auc_bias: float


def _trial(population: Population, drawn: NDArray, classifier: BCSClassifier) -> dict:
    X, y, _ = population
    found = estimate_error(classifier, X[drawn], y[drawn])
    rule = classifier.fit(X[drawn], y[drawn])._rule
    scores, rest = np.delete(classifier._scores(X), drawn, axis=0), np.delete(y, drawn)
    actual = resampling.class_errors(scores, rest)
    return {
        "actual": np.r_[actual, found.priors @ actual],
        "estimate": np.r_[found.per_class, found.overall],
        "limits": np.vstack([found.per_class_interval, found.interval]).T,
        "held_out": found.leave_one_out,
        "held_out_width": np.ptp(resampling.held_out_interval(found.leave_one_out, rule)),
        "auc_miss": np.nan if found.auc is None else found.auc - resampling.auc(scores, rest),
    }


def study(population: Population, n: int, runs: int = RUNS, **settings: str | float) -> Figures:
    """Train on samples of n subjects, and measure each rule on all the others.

    A sample that the classifier refuses as singular is left out.
    """
    rng, trials = np.random.default_rng(n), []
    classifier = BCSClassifier().set_params(**settings)
    for _ in range(runs):
        with suppress(SingularError):
            trials.append(_trial(population, population.draw(n, rng), classifier))
    found = {name: np.array([trial[name] for trial in trials]) for name in trials[0]}
    actual, (low, high) = found["actual"], found["limits"].swapaxes(0, 1)
    misses, covered = found["estimate"] - actual, ((low <= actual) & (actual <= high)).mean(axis=0)
    return Figures(
        actual=actual[:, -1].mean(),
        bias=misses[:, -1].mean(),
        class_bias=misses[:, :-1].mean(axis=0),
        class_bias_se=misses[:, :-1].std(axis=0) / len(trials) ** 0.5,
        rmse_ratio=float(norm(misses[:, -1]) / norm(found["held_out"] - actual[:, -1])),
        coverage=covered[-1],
        class_coverage=covered[:-1],
        width_ratio=(high - low)[:, -1].mean() / found["held_out_width"].mean(),
        auc_bias=found["auc_miss"].mean(),
    )


def _line(name: str, cells: list[Figures]) -> str:
    columns = [
        [f"{100 * x.actual:.0f}" for x in cells],
        [f"{100 * max(x.class_bias, key=abs):+.1f}" for x in cells],
        [f"{100 * x.coverage:.0f}" for x in cells],
        [f"{100 * x.class_coverage.min():.0f}" for x in cells],
        [f"{x.rmse_ratio:.2f}" for x in cells],
        [f"{x.width_ratio:.2f}" for x in cells],
    ]
    return f"| {name} | {' | '.join(map(', '.join, columns))} |"


def main() -> None:
    print(f"Each cell is for n = {SIZES}, from {RUNS} samples.\n")
    print("| Data | Actual error, % | Worst class bias, points | Coverage, % ", end="")
    print("| Worst class coverage, % | RMSE ratio | Width ratio |\n" + "|---" * 7 + "|")
    cells = []
    for name, load in POPULATIONS.items():
        try:
            population = load()
        except ModuleNotFoundError as error:
            print(f"| {name} | skipped: needs `pip install {error.name}` |")
            continue
        cells += [study(population, n) for n in SIZES]
        print(_line(name, cells[-len(SIZES) :]), flush=True)
    print()
    for field in ("rmse_ratio", "width_ratio", "bias", "auc_bias"):
        values = [getattr(cell, field) for cell in cells]
        mean, low, high = (f(values) for f in (np.nanmean, np.nanmin, np.nanmax))
        print(f"{field}: mean {mean:.3f}, from {low:.3f} to {high:.3f}")
    print(f"class_bias_se: at most {max(cell.class_bias_se.max() for cell in cells):.3f}")


if __name__ == "__main__":
    main()
