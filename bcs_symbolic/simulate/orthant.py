"""The chance that a linear rule misclassifies a new subject, given its normal scores."""

import numpy as np
from scipy.special import ndtr, ndtri

from bcs_symbolic.runtime.noise import lattice_points
from bcs_symbolic.simulate.checks import Array

_TINY = 1e-300
_MOST_FLOATS = 2**22  # in one array; a run of k classes holds k^3


def rule_errors(means: Array, covariance: Array, rng: np.random.Generator, points: int) -> Array:
    """Each class's error, (k, runs), from score means (true class, score, runs) and covariance.

    Exact for two classes; otherwise unbiased, from `points` lattice points a run.
    """
    if (runs := means.shape[-1]) > 1 and len(means) ** 3 * runs > _MOST_FLOATS:
        halves = slice(runs // 2), slice(runs // 2, None)
        return np.hstack(
            [rule_errors(means[..., h], covariance[..., h], rng, points) for h in halves]
        )
    own = np.arange(len(means))
    rivals = (own + own[1:, None]) % len(own)
    margins = means[own, own] - means[own, rivals]
    with_own = covariance[rivals, own]
    spread = covariance[rivals[:, None], rivals] - with_own[:, None] - with_own
    factor = _cholesky(spread + covariance[own, own])
    if len(own) == 2:
        return ndtr(-margins[0] / factor[0, 0])
    return 1 - _below(margins, factor, lattice_points(rng, len(own) - 2, points, means.shape[-1]))


def _cholesky(matrix: Array) -> Array:
    """The lower factor over the two leading axes; a floor on the pivots admits singular input."""
    factor = np.zeros_like(matrix)
    for j in range(len(matrix)):
        column = matrix[j:, j] - np.einsum("ij...,j...->i...", factor[j:, :j], factor[j, :j])
        floor = 1e-12 * np.abs(matrix[j, j]) + _TINY
        factor[j, j] = np.sqrt(np.maximum(column[0], floor))
        factor[j + 1 :, j] = np.where(column[0] > floor, column[1:] / factor[j, j], 0)
    return factor


def _below(limits: Array, factor: Array, uniforms: Array) -> Array:
    """P(factor @ z <= limits) by drawing each z in turn within its limit (the GHK simulator)."""
    draws = np.empty((*uniforms.shape[:2], *limits.shape[1:]))
    chance = product = ndtr(limits[0] / factor[0, 0])
    for j in range(1, len(limits)):
        draws[j - 1] = ndtri(np.maximum(uniforms[j - 1, :, None] * chance, _TINY))
        used = np.einsum("jkr,jpkr->pkr", factor[j, :j], draws[:j])
        chance = ndtr((limits[j] - used) / factor[j, j])
        product = product * chance
    return product.mean(axis=0)
