"""The multivariate normal CDF and its derivatives

Each point is one class of a random design with equal priors: l + 1 normal means in p variables,
a squared distance of 8 apart on average. The covariance is singular when p < l. SciPy's
`multivariate_normal.cdf` runs at its default tolerance of 1e-5 on the first four points, and its
time is scaled to the batch. It gives the CDF alone, also in the rows where we add the derivatives.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.stats import multivariate_normal

from bcs_symbolic.runtime.normal_cdf import Floats, normal_cdf
from bcs_symbolic.runtime.normal_derivatives import cdf_derivatives
from benchmarks.timing import Row, best_time

# l, p and the number of points
CDF_CASES = [
    (2, 10, 100_000),
    (3, 10, 100_000),
    (3, 3, 100_000),
    (3, 2, 100_000),
    (4, 10, 10_000),
    (4, 3, 10_000),
    (7, 10, 1000),
    (7, 3, 200),
    (7, 2, 10_000),
]
DERIVATIVE_CASES = [(1, 10, 2), (2, 10, 3), (3, 10, 4), (3, 10, 800), (7, 10, 8), (7, 3, 8)]


def _scipy_time(limits: Floats, cov: Floats) -> float:
    def call() -> None:
        for b, c in zip(limits, cov, strict=True):
            multivariate_normal.cdf(b, cov=c, allow_singular=True)

    return best_time(call, repeats=2) / len(limits)


def _row(name: str, function: Callable[..., object], l: int, p: int, points: int) -> Row:
    means = np.random.default_rng(0).normal(scale=2 / np.sqrt(p), size=(points, l + 1, p))
    normals = means[:, 1:] - means[:, :1]
    limits, cov = (normals**2).sum(axis=-1) / 2, normals @ normals.mT
    ours = best_time(partial(function, limits, cov))
    return Row(
        f"{name}, l = {l}, p = {p}, {points:,} points",
        ours,
        "SciPy",
        points * _scipy_time(limits[:4], cov[:4]),
        note=f"{1e6 * ours / points:,.2f} µs a point",
    )


def run() -> Iterator[Row]:
    for case in CDF_CASES:
        yield _row("CDF", normal_cdf, *case)
    for case in DERIVATIVE_CASES:
        yield _row("Derivatives to order 4", cdf_derivatives, *case)
