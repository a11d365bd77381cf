"""Exact samplers against raw-data simulation

Each time is the time to a standard error of 1e-4: the time of a fixed number of runs, times their
squared standard error over 1e-8, and for the exact sampler never less than its shortest call. The
raw-data simulator is vectorised over training sets and integrates each rule's error analytically.
The flatness rows compare the time per run at a large and a small design, and the last rows time
`class_errors` to its default standard error of 2.5e-4. One process throughout.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.linalg import helmert

from bcs_symbolic.simulate import Estimate, class_errors, exact_error, raw_error
from benchmarks.timing import Row, best_time

GOAL = 1e-4
EXACT_RUNS = 2**16
# Variables, sites, sizes, and the squared distances in the mean and contrast blocks.
DESIGNS = [
    (2, 1, (10, 10), 2, 0),
    (10, 1, (12, 8), 4, 0),
    (50, 1, (50, 30), 4, 0),
    (2, 8, (10, 10), 2, 0),
    (10, 8, (30, 10), 2, 2),
    (50, 8, (50, 30), 2, 2),
]


def _time_to_goal(simulate: Callable[[], Estimate]) -> float:
    return best_time(simulate, repeats=3) * (simulate().standard_error / GOAL) ** 2


def _against_raw(m: int, u: int, sizes: tuple[int, int], d2_mean: float, d2_contrast: float) -> Row:
    rotated = np.zeros((2, u, m))
    rotated[0, -1, 0] = d2_contrast**0.5
    rotated[0, 0, 0] = d2_mean**0.5
    population = {"means": helmert(u, full=True).T @ rotated, "sigma0": np.eye(m), "sizes": sizes}
    runs = min(50_000, 10**7 // (sum(sizes) * m * u))
    raw = _time_to_goal(lambda: raw_error(**population, sigma1=np.zeros((m, m)), runs=runs)[0])
    design = {"n_variables": m, "n_sites": u, "n1": sizes[0], "n2": sizes[1], "d2_mean": d2_mean}
    exact = partial(exact_error, **design, contrast_spectrum=[d2_contrast])
    shortest = best_time(partial(exact, tolerance=1))
    ours = max(_time_to_goal(partial(exact, runs=EXACT_RUNS)), shortest)
    return Row(f"m = {m}, u = {u}, sizes {sizes}", ours, "raw data", raw, 100 if u == 1 else 20)


def _many_classes(k: int, m: int, u: int, size: int, runs: int | None = None) -> Estimate:
    contrast = np.eye(k)[:, None] if u > 1 else None
    signals = {"mean_signal": 1.5 * np.eye(k), "contrast_signal": contrast}
    return class_errors(**signals, n_variables=m, n_sites=u, sizes=[size] * k, runs=runs)


def run() -> Iterator[Row]:
    for design in DESIGNS:
        yield _against_raw(*design)
    runs = EXACT_RUNS // 4
    for k in (2, 4):
        small = best_time(partial(_many_classes, k, 10, 8, 20, runs)) / runs
        for u, size in ((8, 10**6), (2000, 20)):
            large = best_time(partial(_many_classes, k, 10, u, size, runs)) / runs
            task = f"One run, k = {k}, m = 10, u = {u}, classes of {size:,}"
            yield Row(task, large, "u = 8, classes of 20", small)
    for k, m, u, size in ((3, 5, 1, 20), (4, 10, 8, 20), (5, 50, 4, 40), (8, 10, 4, 20)):
        task = f"`class_errors`, k = {k}, m = {m}, u = {u}, classes of {size}"
        yield Row(task, best_time(partial(_many_classes, k, m, u, size), repeats=2))
