"""The classifier, its error estimates and its reader

Fitting is timed against scikit-learn's LDA, with its default solver, on the flattened data.
Refitting for leave-one-out is n times one fit of our own. Rows at ten times the subjects or sites
stand beside ten times the base row, so a ratio of 1 is linear; their notes give the peak memory
as a multiple of the data's. Reading includes every check and the reshaping into subjects.
"""

import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from bcs_symbolic.applied.data import BCSClassifier, estimate_error, from_long
from bcs_symbolic.applied.data.errors import train
from bcs_symbolic.applied.data.resampling import held_out_scores
from benchmarks.timing import Row, best_time


def _subjects(n: int, u: int, m: int, k: int = 2) -> tuple[np.ndarray, np.ndarray]:
    rng, y = np.random.default_rng(0), np.arange(n) % k
    return rng.normal(size=(n, u, m)) + rng.normal(size=(k, u, m))[y] / (u * m) ** 0.5, y


def _fit(X: np.ndarray, y: np.ndarray) -> None:
    BCSClassifier().fit(X, y)


def _leave_one_out(X: np.ndarray, y: np.ndarray) -> None:
    held_out_scores(*train(BCSClassifier(), X, y)[1:])


def _memory(call: Callable, X: np.ndarray, y: np.ndarray) -> str:
    tracemalloc.start()
    call(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"memory {peak / X.nbytes:.1f}x"


def _scaling() -> Iterator[Row]:
    X, y = _subjects(2000, 20, 50)
    fit, held_out = (best_time(partial(call, X, y)) for call in (_fit, _leave_one_out))
    lda = best_time(partial(LinearDiscriminantAnalysis().fit, X.reshape(2000, -1), y))
    shape = "n = 2,000, u = 20, m = 50"
    yield Row(f"Fit, {shape}", fit, "scikit-learn's LDA", lda, 10, _memory(_fit, X, y))
    note = _memory(_leave_one_out, X, y)
    yield Row(f"Leave-one-out, {shape}", held_out, "refitting", 2000 * fit, 100, note)
    for n, u in (20_000, 20), (2000, 200):
        X, y = _subjects(n, u, 50)
        for task, call, base in ("Fit", _fit, fit), ("Leave-one-out", _leave_one_out, held_out):
            ours, note = best_time(partial(call, X, y), repeats=2), _memory(call, X, y)
            yield Row(f"{task}, n = {n:,}, u = {u}", ours, "10 x base", 10 * base, note=note)


def _reading() -> Row:
    row = np.arange(10**6)
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(10**6, 5)).round(4))
    frame = frame.assign(id=np.char.add("S", (row // 10).astype(str)), visit=row % 10)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "long.csv"
        frame.assign(group=np.array(["control", "treated"])[row // 10 % 2]).to_csv(
            path, index=False
        )
        ours = best_time(partial(from_long, path, label="group", subject="id", site="visit"))
        floor = best_time(partial(pd.read_csv, path))
    return Row("Read 1,000,000 rows of 5 variables", ours, "`pandas.read_csv`", floor)


def run() -> Iterator[Row]:
    yield from _scaling()
    for n, u, m, k in (40, 1, 22, 2), (80, 3, 44, 2), (60, 4, 10, 3), (2000, 20, 50, 2):
        call = partial(estimate_error, BCSClassifier(), *_subjects(n, u, m, k))
        yield Row(f"`estimate_error`, n = {n:,}, u = {u}, m = {m}, k = {k}", best_time(call))
    yield _reading()
