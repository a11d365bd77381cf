"""Simulation

The peer of `monte_carlo` is written by hand, on `scipy.stats.wishart` and stacked NumPy calls, at
its best block size. The exact sampler and the vectorised raw-data simulator are timed to a standard
error of 0.0001. One process throughout.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import sympy as sp
from scipy import stats

from bcs_symbolic import Normal, Wishart, monte_carlo
from bcs_symbolic.simulate import exact_error, raw_error
from benchmarks.timing import Row, best_time

_SCORE, _RIDGE, _INVERSE = "A two-class score", "x′(W + A)⁻¹x", "The matrix W⁻¹"
_CASES = [(_SCORE, 2, 100_000), (_SCORE, 50, 4000), (_RIDGE, 5, 100_000), (_RIDGE, 50, 4000)]
_CASES += [(_INVERSE, 50, 4000)]


def _penalty(m: int) -> np.ndarray:
    return np.diag(np.arange(1.0, m + 1))


def _cases(m: int) -> dict[str, tuple[sp.Basic, Callable]]:
    """Each quantity, and the peer's code for it given Wisharts and a source of normal vectors."""
    W = Wishart("W", df=2 * m + 10, dim=m)
    x, a, b = (Normal(name, dim=m) for name in "xab")
    A = sp.MatrixSymbol("A", m, m)
    solve, dot = np.linalg.solve, partial(np.einsum, "nij,nij->n")

    def score(w: np.ndarray, normal: Callable) -> np.ndarray:
        x, a, b = normal(), normal(), normal()
        return dot(x - (a + b) / 2, solve(w, a - b)) < 0

    def ridge(w: np.ndarray, normal: Callable) -> np.ndarray:
        return dot(x := normal(), solve(w + _penalty(m), x))

    return {
        _SCORE: (((x - (a + b) / 2).T * W.I * (a - b))[0] < 0, score),
        _RIDGE: (x.T * (W + A).I * x, ridge),
        _INVERSE: (W.I, lambda w, _: np.linalg.inv(w)),
    }


def _by_hand(quantity: Callable, m: int, runs: int, blocks: int) -> tuple:
    rng, size = np.random.Generator(np.random.SFC64(0)), runs // blocks
    law, total, squares = stats.wishart(2 * m + 10, np.eye(m)), 0.0, 0.0
    for _ in range(blocks):
        values = quantity(law.rvs(size, rng), partial(rng.standard_normal, (size, m, 1)))
        total, squares = total + values.sum(axis=0), squares + (values * values).sum(axis=0)
    return total / runs, np.sqrt((squares / runs - (total / runs) ** 2) / runs)


def _against_raw(m: int, u: int, sizes: tuple[int, int], d2: float) -> Row:
    def to_goal(simulate: Callable) -> float:
        return best_time(simulate, 3) * (np.ravel(simulate().standard_error)[0] / 1e-4) ** 2

    means = np.zeros((2, u, m))
    means[0, :, 0] = (d2 / u) ** 0.5
    population = {"means": means, "sigma0": np.eye(m), "sigma1": np.zeros((m, m)), "sizes": sizes}
    raw = to_goal(partial(raw_error, **population, runs=10**7 // (sum(sizes) * m * u)))
    design = {"n_variables": m, "n_sites": u, "n1": sizes[0], "n2": sizes[1], "d2_mean": d2}
    ours = best_time(partial(exact_error, **design, tolerance=1e-4))
    return Row(f"`exact_error`, m = {m}, u = {u}, sizes {sizes}", ours, {"raw data": raw})


def run() -> Iterator[Row]:
    for name, m, runs in _CASES:
        x, quantity = _cases(m)[name]
        ours = best_time(partial(monte_carlo, x, {"A": _penalty(m)}, runs=runs), 2)
        peer = min(best_time(partial(_by_hand, quantity, m, runs, n), 1) for n in (5, 25, 100))
        yield Row(f"{name}, m = {m}, {runs:,} runs", ours, {"by hand": peer})
    yield _against_raw(2, 1, (10, 10), 2)
    yield _against_raw(10, 8, (30, 10), 4)
