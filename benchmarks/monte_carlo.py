"""`monte_carlo` against `scipy.stats.wishart`

The peer is a simulation written by hand: `scipy.stats.wishart.rvs`, then stacked NumPy calls, with
a solve in place of each inverse that it can replace. Its time is the best over three block sizes.
Ours includes reading the expression. Both do the same number of runs in one process.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import sympy as sp
from scipy import special, stats

from bcs_symbolic import Normal, Wishart, monte_carlo
from bcs_symbolic.notation import Phi
from benchmarks.timing import Row, best_time

RUNS = {2: 100_000, 5: 100_000, 15: 20_000, 25: 10_000, 50: 4000, 150: 400}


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

    def error(w: np.ndarray, normal: Callable) -> np.ndarray:
        rule = solve(w, normal())
        return special.ndtr(dot(normal(), rule) / np.sqrt(dot(rule, rule)))

    def ridge(w: np.ndarray, normal: Callable) -> np.ndarray:
        return dot(x := normal(), solve(w + _penalty(m), x))

    return {
        "Two-class score below 0": (((x - (a + b) / 2).T * W.I * (a - b))[0] < 0, score),
        "Φ(U/√V)": (Phi((b.T * W.I * a)[0] / sp.sqrt((a.T * W**-2 * a)[0])), error),
        "x′(W + A)⁻¹x": (x.T * (W + A).I * x, ridge),
        "tr W²": (sp.trace(W**2), lambda w, _: dot(w, w)),
        "log det W": (sp.log(sp.det(W)), lambda w, _: np.linalg.slogdet(w)[1]),
        "The matrix W⁻¹": (W.I, lambda w, _: np.linalg.inv(w)),
    }


def _by_hand(quantity: Callable, m: int, runs: int, blocks: int) -> tuple:
    rng, size = np.random.Generator(np.random.SFC64(0)), runs // blocks
    law, total, squares = stats.wishart(2 * m + 10, np.eye(m)), 0.0, 0.0
    for _ in range(blocks):
        values = quantity(law.rvs(size, rng), partial(rng.standard_normal, (size, m, 1)))
        total, squares = total + values.sum(axis=0), squares + (values * values).sum(axis=0)
    return total / runs, np.sqrt((squares / runs - (total / runs) ** 2) / runs)


def run() -> Iterator[Row]:
    for m, runs in RUNS.items():
        for name, (x, quantity) in _cases(m).items():
            ours = best_time(partial(monte_carlo, x, {"A": _penalty(m)}, runs=runs), repeats=2)
            peer = min(
                best_time(partial(_by_hand, quantity, m, runs, blocks), repeats=1)
                for blocks in (5, 25, 100)
            )
            yield Row(f"{name}, m = {m}, {runs:,} runs", ours, "by hand", peer, 2)
