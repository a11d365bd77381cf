"""The generated series at many sizes at once, with a bound on its error.

Small last terms do not prove convergence, so the bound also holds the first neglected power of
each quantity that the series takes to be small. Its weights are set by sweeping and hill-climbing
against the exact sampler, and leave a margin over the worst designs found.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from bcs_evaluators import MAX_CLASSES, multiclass, two_level
from bcs_symbolic.applied.planning.design import Design, squared_distances
from bcs_symbolic.simulate.checks import Array
from bcs_symbolic.simulate.signals import spectrum

TRUSTED = 7e-4  # the largest bound at which the series is an answer

_CALIBRATED = 0.004  # larger bounds say nothing
# The remainder after order 3 is typically a quarter of the last term, with the other sign.
_LAST_WEIGHT = 0.75


class _Smallness(NamedTuple):
    """What must be small for the series to hold; all but the first are by pair of classes."""

    covariance: Array  # 1 / the degrees of freedom to spare
    direction: Array  # 1 / the squared length of the estimated difference, in its standard errors
    imbalance: Array  # the variance of the bias that unequal sizes give the standardised score
    exposure: Array  # 0 to 1: how far the error responds to the random scale of the scores
    lever: Array  # adds to it where priors or sizes offset the score by several deviations


def errors(design: Design, sizes: Array) -> tuple[Array, Array]:
    """Each class's error (..., k) and a bound on its miss (...), which can be infinite."""
    if _out_of_range(design):
        return np.zeros(sizes.shape), np.full(sizes.shape[:-1], np.inf)
    values, bound = (_two_classes if design.n_classes == 2 else _many_classes)(design, sizes)
    return values, np.where(bound <= _CALIBRATED, bound, np.inf)


def obstacle(design: Design) -> str:
    """Why the series is no answer for this design."""
    return _out_of_range(design) or (
        f"the series cannot be trusted to 0.001 at sizes {design.sizes}: the samples are too "
        "small for this many variables or for so weak a signal"
    )


def _out_of_range(design: Design) -> str:
    if design.n_classes > MAX_CLASSES:
        return f"the series takes at most {MAX_CLASSES} classes"
    if design.d2.max() > 1e9 or min(design.priors) < 1e-9:
        return "a distance or a prior is too extreme for the series' arithmetic"
    return ""


def _two_classes(design: Design, sizes: Array) -> tuple[Array, Array]:
    epmc = partial(
        two_level.epmc,
        n_variables=design.n_variables,
        n_sites=design.n_sites,
        n1=sizes.T[0],
        n2=sizes.T[1],
        d2_mean=(design.mean_signal[1] ** 2).sum(),
        contrast_spectrum=spectrum(design.contrast_signal[1]),
        prior1=design.priors[0] / sum(design.priors),
    )
    # Single numbers have a fast path that broadcasting over the populations would leave.
    second, third = (
        epmc(order=order, population=[[1], [2]]).T
        if sizes.ndim > 1
        else np.array([epmc(order=order, population=1), epmc(order=order, population=2)])
        for order in (2, 3)
    )
    values = (second + _LAST_WEIGHT * (third - second)).clip(0, 1)
    covariance, direction, imbalance, exposure, lever = _smallness(design, sizes, values)
    scale = (exposure + lever**4) * (20 * covariance**2 + 30 * direction**2) ** 2
    by_pair = 6 * covariance**4 + 150 * direction**4 + 0.04 * imbalance**3 + scale
    return values, 0.5 * abs(third - second).max(axis=-1) + by_pair[..., 0]


def _many_classes(design: Design, sizes: Array) -> tuple[Array, Array]:
    limit, first = (
        multiclass.epmc(
            n_variables=design.n_variables,
            n_sites=design.n_sites,
            sizes=sizes,
            d2_mean=squared_distances(design.mean_signal),
            contrast_means=design.contrast_signal,
            priors=design.priors,
            order=order,
        )
        for order in (0, 1)
    )
    values = first.clip(0, 1)
    covariance, direction, imbalance, exposure, lever = _smallness(design, sizes, values)
    scale = (exposure + lever**2) * (2.2 * covariance + 1.6 * direction) ** 2
    by_pair = 2 * covariance**2 + 0.3 * direction**2 + 0.04 * imbalance**2 + scale
    # Among nearly collinear classes, one that seldom wins can lose its region altogether.
    squeeze = 0.7 * _thinness(design, sizes) ** 2 * values.max(axis=-1) ** 3
    terms = 3 * abs(first - limit).max(axis=-1) ** 2 + 0.01 / sizes.min(axis=-1) ** 2
    return values, terms + by_pair.max(axis=-1) + squeeze


def _smallness(design: Design, sizes: Array, values: Array) -> _Smallness:
    k, m, u = design.n_classes, design.n_variables, design.n_sites
    i, j = np.nonzero(np.tri(k, k, -1))
    d2, log_priors = design.d2[i, j], np.log(design.priors)
    df, first, second = sizes.sum(axis=-1, keepdims=True) - k, 1 / sizes[..., i], 1 / sizes[..., j]
    offset = abs(log_priors[i] - log_priors[j]) + m * u * abs(first - second) / 2
    depth = abs(ndtri(values)).max(axis=-1, keepdims=True)
    return _Smallness(
        1 / (df - m + 1),
        1 / (d2 / (first + second) + 2 * m * u),
        m / df * (first - second) ** 2 / (first + second),
        np.minimum(2 * offset / (d2 + 1e-9) + (depth / 2.5) ** 4, 1),
        (offset / 2.8) ** 2 / (d2 + m * u * (first + second)),
    )


def _thinness(design: Design, sizes: Array) -> Array:
    """As `_Smallness.direction`, along the contrast in which the classes differ least."""
    root = np.sqrt(sizes)
    unit = root / np.sqrt(sizes.sum(axis=-1, keepdims=True))
    centred = root[..., None] * (np.eye(len(design.d2)) - unit[..., None] * unit[..., None, :])
    least = np.linalg.eigvalsh(centred.mT @ (-design.d2 / 2) @ centred)[..., 1]
    return 1 / (np.maximum(least, 0) + 2 * design.n_variables * design.n_sites)
