"""The chance that a linear rule misclassifies a new subject, given its normal scores."""

import numpy as np
from scipy.special import ndtr, ndtri

from ..engine.functions import Floats
from ..noise import lattice_points
from .cdf import FAR, bivariate

_TINY = 1e-300
_SUBJECTS = 64
_MOST_FLOATS = 2**22  # in one array; a run of k classes holds k^3


def rule_errors(means: Floats, covariance: Floats, rng: np.random.Generator, points: int) -> Floats:
    """Each class's error, (k, runs), from score means (true class, score, runs) and covariance.

    Exact for two classes; otherwise unbiased, from `points` lattice points a run.
    """
    if (runs := means.shape[-1]) > 1 and len(means) ** 3 * runs > _MOST_FLOATS:
        halves = slice(runs // 2), slice(runs // 2, None)
        return np.hstack(
            [rule_errors(means[..., h], covariance[..., h], rng, points) for h in halves]
        )
    margins, spread = against_rivals(means, covariance)
    factor, (k, runs) = cholesky(spread), margins.shape[1:]
    if k == 2:
        return ndtr(-margins[0] / factor[0, 0])
    return 1 - _below(margins, factor, lattice_points(rng, k - 2, points, runs))


def three_class_errors(means: Floats, covariance: Floats) -> Floats:
    """The same for three classes, exactly."""
    margins, spread = against_rivals(means, covariance)
    sd = np.sqrt(np.maximum([spread[0, 0], spread[1, 1]], _TINY))
    first, second = (margins / sd).clip(-FAR, FAR)
    return 1 - bivariate(first, second, (spread[0, 1] / (sd[0] * sd[1])).clip(-1, 1)).clip(0, 1)


def counted_errors(means: Floats, covariance: Floats, rng: np.random.Generator) -> Floats:
    """The same from a few new subjects, whose noise all classes share: quicker for many."""
    k, _, runs = means.shape
    values, vectors = np.linalg.eigh(covariance.T)
    noise = (
        vectors * np.sqrt(values.clip(0))[:, None] @ rng.standard_normal((runs, k, _SUBJECTS // 2))
    )
    noise, errors = np.concatenate([noise, -noise], axis=2), np.empty((k, runs))
    for own in range(k):
        scores = noise + means[own].T[:, :, None]
        errors[own] = (scores.max(axis=1) > scores[:, own]).mean(axis=1)
    return errors


def against_rivals(means: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """The means (rival, class, runs) and covariance of each class's leads over its rivals."""
    own = np.arange(len(means))
    rivals = (own + own[1:, None]) % len(own)
    with_own = covariance[rivals, own]
    spread = covariance[rivals[:, None], rivals] - with_own[:, None] - with_own
    return means[own, own] - means[own, rivals], spread + covariance[own, own]


def cholesky(matrix: Floats) -> Floats:
    """The lower factor over the two leading axes; a floor on the pivots admits singular input."""
    factor = np.zeros_like(matrix)
    for j in range(len(matrix)):
        column = matrix[j:, j] - np.einsum("ij...,j...->i...", factor[j:, :j], factor[j, :j])
        floor = 1e-12 * np.abs(matrix[j, j]) + _TINY
        factor[j, j] = np.sqrt(np.maximum(column[0], floor))
        factor[j + 1 :, j] = np.where(column[0] > floor, column[1:] / factor[j, j], 0)
    return factor


def _below(limits: Floats, factor: Floats, uniforms: Floats) -> Floats:
    """P(factor @ z <= limits) by drawing each z in turn within its limit (the GHK simulator)."""
    draws = np.empty((*uniforms.shape[:2], *limits.shape[1:]))
    chance = product = ndtr(limits[0] / factor[0, 0])
    for j in range(1, len(limits)):
        draws[j - 1] = ndtri(np.maximum(uniforms[j - 1, :, None] * chance, _TINY))
        used = np.einsum("jkr,jpkr->pkr", factor[j, :j], draws[:j])
        chance = ndtr((limits[j] - used) / factor[j, j])
        product = product * chance
    return product.mean(axis=0)
