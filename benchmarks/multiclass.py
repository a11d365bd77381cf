"""k classes and the normal CDF

The class means are random, a squared distance of 8 apart on average. The peers are SciPy and, with
`Rscript` on the path, R's mvtnorm, at the fastest setting that is within 0.0001; our own bound is
1e-8. They run on eight points, and their time is scaled to the batch. They give only the Bayes
rates, where `rates` gives seven quantities. `class_errors` runs to a standard error of 0.001.
"""

import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import multivariate_normal

from bcs_evaluators import ExpansionWarning, multiclass
from bcs_symbolic.simulate import class_errors
from benchmarks.timing import Row, best_time


def _means(k: int, m: int, count: int) -> np.ndarray:
    return np.random.default_rng(0).normal(scale=2 / np.sqrt(m), size=(count, k, m))


def _points(k: int, m: int, count: int) -> dict[str, np.ndarray]:
    means = _means(k, m, count)
    normals = means[:, 1:] - means[:, :1]
    half = np.linalg.norm(normals, axis=-1) / 2
    normals /= 2 * half[..., None]
    return {"limits": half, "cov": normals @ normals.mT}


@cache
def _peers(k: int, m: int) -> dict[str, float]:
    """Seconds a point."""
    limits, cov = _points(k, m, 8).values()
    cdf = partial(multivariate_normal.cdf, allow_singular=True, abseps=1e-4)
    times = {"SciPy": best_time(lambda: [*map(cdf, limits, 0 * limits, cov)], 2) / len(limits)}
    if shutil.which("Rscript"):
        with tempfile.TemporaryDirectory() as folder:
            np.savetxt(f"{folder}/points", np.hstack([limits, cov.reshape(len(cov), -1)]))
            command = ["Rscript", Path(__file__).with_name("mvtnorm.R"), f"{folder}/points"]
            printed = subprocess.run([*command, str(k - 1)], capture_output=True, text=True).stdout
        ours = multiclass.normal_cdf(limits=limits, cov=cov)
        for name, seconds, *values in map(str.split, printed.splitlines()):
            if np.allclose(np.array(values, float), ours, rtol=0, atol=1e-4):
                name = f"mvtnorm's {name}"
                times[name] = min(float(seconds), times.get(name, np.inf))
    return times


def _scaled(k: int, m: int, points: int) -> dict[str, float]:
    return {name: points * seconds for name, seconds in _peers(k, m).items()}


def _design(k: int, count: int) -> tuple[np.ndarray, dict[str, Any]]:
    means, sizes = _means(k, 8, count), np.random.default_rng(1).integers(40, 121, (count, k))
    d2 = ((means[:, :, None] - means[:, None]) ** 2).sum(axis=-1)
    return d2, {"sizes": sizes, "n_variables": 8}


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}s" if count > 1 else f"one {noun}"


def run() -> Iterator[Row]:
    warnings.simplefilter("ignore", ExpansionWarning)
    for k, m, count in (4, 8, 1), (4, 8, 10_000), (5, 8, 10_000), (8, 8, 1000), (5, 3, 1000):
        ours = best_time(partial(multiclass.normal_cdf, **_points(k, m, count)))
        task = f"`normal_cdf`, {k - 1} dimensions{', singular' * (m < k - 1)}"
        yield Row(f"{task}, {_counted(count, 'point')}", ours, _scaled(k, m, count))
    for k, count, order in (3, 1, None), (3, 1, 1), (4, 10_000, 1):
        d2, design = _design(k, count)
        ours = best_time(partial(multiclass.rates, d2=d2, **design, order=order))
        task = f"`rates{'(order=1)' if order else ''}`, k = {k}, {_counted(count, 'design')}"
        yield Row(task, ours, _scaled(k, 8, k * count))
    for k, count in (3, 1), (5, 20):
        d2, design = _design(k, count)
        ours = best_time(partial(multiclass.epmc, d2_mean=d2, n_sites=10, **design))
        first = design | {"sizes": design["sizes"][0], "mean_signal": _means(k, 8, 1)[0]}
        peer = count * best_time(partial(class_errors, **first, n_sites=10, tolerance=1e-3))
        task = f"`epmc`, k = {k}, u = 10, {_counted(count, 'design')}"
        yield Row(task, ours, {"our `class_errors`": peer})
