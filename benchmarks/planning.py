"""Planning a study

An expected error is timed from the arguments of `Design` to the answer. Its peer is `raw_error`, a
NumPy simulation that is vectorised over training sets and integrates each rule's error
analytically. Equal accuracy means a standard error equal to the answer's actual miss, which the
exact sampler measures, counted as no less than 1e-4. The peer's time is that of a fixed number of
runs, scaled to that standard error. A sample size is set against 100 fits of scikit-learn's
`LinearDiscriminantAnalysis` to one data set of the sizes found, with each subject's values in a
row. One process throughout.
"""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial

import numpy as np
from scipy.linalg import helmert
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from bcs_symbolic import Study, expected_error, sample_size
from bcs_symbolic.simulate import class_errors, raw_error
from benchmarks.timing import Row, best_time

CORRELATION = 0.3
# Classes, variables, sites, effect size, and the size of a class or the target.
ERRORS = [
    (2, 2, 1, 1.5, 20),
    (2, 10, 1, 2, 30),
    (2, 10, 8, 1, 20),
    (2, 50, 8, 1, 100),
    (3, 5, 1, 2, 50),
    (3, 10, 4, 1.5, 40),
    (4, 20, 4, 2, 80),
]
PAST_THE_SERIES = [(2, 10, 8, 1, 6), (3, 10, 4, 1.5, 5), (10, 10, 4, 2, 20)]
SEARCHES = [
    (2, 2, 1, 1.5, 0.25),
    (2, 5, 4, 1.5, 0.25),
    (2, 10, 1, 2, 0.2),
    (2, 10, 8, 1, 0.25),
    (2, 10, 8, 1, 0.212),
    (2, 100, 4, 2, 0.15),
]


def _study(k: int, m: int, effect: float) -> Study:
    return Study(n_classes=k, n_variables=m, effect_size=effect, correlation=CORRELATION)


def _label(k: int, m: int, u: int) -> str:
    return f"k = {k}, m = {m}, u = {u}"


def _against_simulation(k: int, m: int, u: int, effect: float, size: int) -> Row:
    design = partial(_study(k, m, effect).design, n_sites=u, sizes=[size] * k)
    answer = expected_error(design())
    truth = class_errors(**asdict(design()), tolerance=5e-5).mean[:-1]
    miss = max(abs(answer.per_class - truth).max(), 1e-4)
    means = np.zeros((k, u, m))
    means[:, :, : k - 1] = effect * helmert(k).T[:, None] / np.sqrt(2)
    covariances = {"sigma0": np.eye(m), "sigma1": CORRELATION * np.eye(m)}
    runs = 10**7 // (k * size * m * u)
    raw = partial(raw_error, means=means, **covariances, sizes=[size] * k, runs=runs)
    peer = best_time(raw, repeats=2) * (raw().standard_error.max() / miss) ** 2
    task = f"Expected error, {_label(k, m, u)}, classes of {size}"
    ours = best_time(lambda: expected_error(design()))
    return Row(task, ours, "simulation", peer, 1000, f"{answer.method}, to {miss:.0e}")


def _against_fits(k: int, m: int, u: int, effect: float, target: float) -> Row:
    design = _study(k, m, effect).design(n_sites=u, sizes=[m + 1] * k)
    search = partial(sample_size, design, target=target)
    found = search()
    labels = np.repeat(np.arange(k), found.sizes)
    data = np.random.default_rng(0).standard_normal((len(labels), m * u))
    fits = 100 * best_time(lambda: LinearDiscriminantAnalysis().fit(data, labels))
    task = f"Sample size, {_label(k, m, u)}, target {target}"
    note = f"classes of {found.sizes[0]:,}, by {expected_error(found).method}"
    return Row(task, best_time(search), "100 fits", fits, 1, note)


def run() -> Iterator[Row]:
    for case in ERRORS:
        yield _against_simulation(*case)
    for case in SEARCHES:
        yield _against_fits(*case)
    for k, m, u, effect, size in PAST_THE_SERIES:
        design = _study(k, m, effect).design(n_sites=u, sizes=[size] * k)
        task = f"Expected error, {_label(k, m, u)}, classes of {size}"
        answer = partial(expected_error, design)
        yield Row(task, best_time(answer, repeats=2), note=answer().method)
    for k, assurance in (2, 0.9), (4, None), (4, 0.9):
        design = _study(k, 10, 2).design(n_sites=4, sizes=[10] * k)
        search = partial(sample_size, design, target=0.06 * k, assurance=assurance)
        task = f"Sample size, {_label(k, 10, 4)}" + f", assurance {assurance}" * bool(assurance)
        yield Row(task, best_time(search, repeats=2))
