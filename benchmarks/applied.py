"""Planning and data

An expected error stands beside `raw_error`, run until its standard error is our actual miss, or
0.0001. A sample size stands beside 100 fits of scikit-learn's LDA at the sizes found: less than one
step of a search by simulation. Fitting stands beside that LDA's fastest solver, on the flattened
data.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial

import numpy as np
import pandas as pd
from scipy.linalg import helmert
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from bcs_symbolic import (
    BCSClassifier,
    Design,
    Study,
    estimate_error,
    expected_error,
    from_long,
    sample_size,
)
from bcs_symbolic.simulate import class_errors, raw_error
from benchmarks.timing import Row, best_time

_CORRELATION = 0.3


def _design(k: int, m: int, u: int, effect: float, size: int) -> Design:
    study = Study(n_classes=k, n_variables=m, effect_size=effect, correlation=_CORRELATION)
    return study.design(n_sites=u, sizes=[size] * k)


def _fit(X: np.ndarray, y: np.ndarray) -> float:
    rules = [LinearDiscriminantAnalysis(solver=solver) for solver in ("svd", "lsqr")]
    return min(best_time(partial(rule.fit, X.reshape(len(y), -1), y), 2) for rule in rules)


def _against_simulation(k: int, m: int, u: int, effect: float, size: int) -> Row:
    design = _design(k, m, u, effect, size)
    answer = expected_error(design)
    truth = class_errors(**asdict(design), tolerance=1e-4).mean[:-1]
    miss = max(abs(answer.per_class - truth).max(), 1e-4)
    means = np.zeros((k, u, m))
    means[:, :, : k - 1] = effect * helmert(k).T[:, None] / np.sqrt(2)
    covariances = {"sigma0": np.eye(m), "sigma1": _CORRELATION * np.eye(m)}
    runs = 10**7 // (k * size * m * u)
    raw = partial(raw_error, means=means, **covariances, sizes=[size] * k, runs=runs)
    peer = best_time(raw, 2) * (raw().standard_error.max() / miss) ** 2
    task = f"`expected_error`, k = {k}, m = {m}, u = {u}, classes of {size} ({answer.method})"
    return Row(task, best_time(partial(expected_error, design)), {"raw data": peer})


def _against_fits(k: int, target: float, assurance: float | None) -> Row:
    search = partial(sample_size, _design(k, 10, 4, 2, 10), target=target, assurance=assurance)
    y = np.repeat(np.arange(k), search().sizes)
    fits = 100 * _fit(np.random.default_rng(0).standard_normal((len(y), 40)), y)
    task = f"`sample_size`, k = {k}, m = 10, u = 4" + f", assurance {assurance}" * bool(assurance)
    return Row(task, best_time(search, 2), {"100 fits": fits})


def _data(n: int, u: int, m: int) -> Iterator[Row]:
    rng, y = np.random.default_rng(0), np.arange(n) % 2
    X = rng.normal(size=(n, u, m)) + rng.normal(size=(2, u, m))[y] / (u * m) ** 0.5
    shape, fit = f"n = {n:,}, u = {u}, m = {m}", _fit(X, y)
    yield Row(f"Fitting, {shape}", best_time(partial(BCSClassifier().fit, X, y)), {"LDA": fit})
    ours = best_time(partial(estimate_error, BCSClassifier(), X, y))
    yield Row("`estimate_error` on the same", ours, {"10-fold LDA": 10 * 0.9 * fit})


def _reading() -> Row:
    row = np.arange(10**6)
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(10**6, 5)).round(4))
    frame = frame.assign(id=np.char.add("S", (row // 10).astype(str)), visit=row % 10)
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/long.csv"
        frame.assign(group=np.where(row // 10 % 2, "case", "control")).to_csv(path, index=False)
        ours = best_time(partial(from_long, path, label="group", subject="id", site="visit"))
        floor = best_time(partial(pd.read_csv, path))
    return Row("`from_long`, 1,000,000 rows, with its checks", ours, {"`read_csv` alone": floor})


def run() -> Iterator[Row]:
    for case in (2, 2, 1, 1.5, 20), (3, 10, 4, 1.5, 40), (3, 10, 4, 1.5, 5):
        yield _against_simulation(*case)
    for search in (2, 0.12, None), (2, 0.12, 0.9), (4, 0.24, 0.9):
        yield _against_fits(*search)
    yield from _data(40, 3, 5)
    yield from _data(2000, 20, 50)
    yield _reading()
