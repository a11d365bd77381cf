"""The k-class evaluators

Each design has k normal means in 8 variables, a squared distance of 8 apart on average, classes of
40 to 120 and unequal priors. We compute all seven quantities of `rates` for every class, with the
input checks and the default guard. SciPy's `multivariate_normal.cdf`, at its default tolerance of
1e-5, gives the Bayes rates alone; it runs on the first four designs (one at k = 8), and its time is
scaled to the batch. `epmc` has 10 sites and signal in both blocks, and is set beside
`class_errors` run to a standard error of 0.001 on the first design, scaled likewise.
"""

import warnings
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.stats import multivariate_normal

from bcs_evaluators import ExpansionWarning, multiclass
from bcs_symbolic.simulate import class_errors
from benchmarks.timing import Row, best_time

VARIABLES = 8
# k and the number of designs
RATE_CASES = [(4, 200), (2, 200), (3, 200), (8, 20)]
RATE_CASES += [(k, 1) for k in (2, 3, 4, 8)] + [(k, 100_000) for k in (2, 3, 4)]
ERROR_CASES = [(3, 1), (5, 1), (3, 10_000), (5, 1000)]


def _designs(k: int, count: int) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
    streams = np.random.default_rng(0).spawn(3)
    means = streams[0].normal(scale=2 / np.sqrt(VARIABLES), size=(count, k, VARIABLES))
    sizes = streams[1].integers(40, 121, size=(count, k))
    priors = streams[2].dirichlet(np.full(k, 10), size=count)
    d2 = ((means[:, :, None] - means[:, None]) ** 2).sum(axis=-1)
    return means, d2, {"sizes": sizes, "priors": priors}


@cache
def _scipy_time(k: int) -> float:
    means, _, design = _designs(k, 1 if k == 8 else 4)

    def call() -> None:
        for points, priors in zip(means, design["priors"], strict=True):
            for own in range(k):
                shifts = np.delete(points - points[own], own, axis=0)
                cov = shifts @ shifts.T
                limits = cov.diagonal() / 2 - np.log(np.delete(priors, own) / priors[own])
                multivariate_normal.cdf(limits, cov=cov)

    return best_time(call, repeats=2) / len(means)


def _label(name: str, k: int, count: int) -> str:
    return f"{name}, k = {k}, {count:,} design{'s' * (count > 1)}"


def _rates(k: int, count: int) -> Row:
    _, d2, design = _designs(k, count)
    ours = best_time(partial(multiclass.rates, d2=d2, n_variables=VARIABLES, **design))
    return Row(
        _label("rates", k, count),
        ours,
        "SciPy, Bayes rates alone",
        count * _scipy_time(k),
        target=20 if (k, count) == (4, 200) else None,
        note=f"{1e6 * ours / count:,.1f} µs a design",
    )


def _errors(k: int, count: int) -> Row:
    means, d2, design = _designs(k, count)
    contrasts, shape = means[:, :, None, ::-1], {"n_variables": VARIABLES, "n_sites": 10}
    ours = best_time(
        partial(multiclass.epmc, d2_mean=d2, contrast_means=contrasts, **shape, **design)
    )
    first = {name: value[0] for name, value in design.items()}
    first |= {"mean_signal": means[0], "contrast_signal": contrasts[0], **shape}
    peer = best_time(partial(class_errors, **first, tolerance=1e-3))
    note = f"{1e6 * ours / count:,.1f} µs a design"
    return Row(_label("epmc", k, count), ours, "exact sampler", count * peer, note=note)


def run() -> Iterator[Row]:
    with warnings.catch_warnings(action="ignore", category=ExpansionWarning):
        yield from (_rates(*case) for case in RATE_CASES)
        yield from (_errors(*case) for case in ERROR_CASES)
