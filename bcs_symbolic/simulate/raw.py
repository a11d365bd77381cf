"""Simulation from raw observations, with Roy and Pavlenko's estimators taken literally."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from bcs_symbolic.runtime.engine.functions import Floats
from bcs_symbolic.runtime.noise import Noise
from bcs_symbolic.runtime.normal.orthant import rule_errors
from bcs_symbolic.simulate import checks
from bcs_symbolic.simulate.estimate import Estimate
from bcs_symbolic.simulate.runner import Progress, Runner


@dataclass(frozen=True)
class ScoreMoments:
    """Moments over training sets of Lemma 3's U and V; class 1's error is Phi(U / sqrt(V))."""

    mean_u: Estimate
    mean_v: Estimate
    var_u: Estimate
    var_v: Estimate
    cov_uv: Estimate


def centred_sample(data: Floats, sizes: Floats) -> Floats:
    """Subtract from (runs, n, p), in place, the class means (runs, k, p), and return them."""
    parts = np.split(data, np.cumsum(sizes[:-1]).astype(int), axis=1)
    centres = np.stack([np.full(part.shape[1], 1 / part.shape[1]) @ part for part in parts], axis=1)
    for index, part in enumerate(parts):
        part -= centres[:, index, None]
    return centres


def _pooled_weights(centres: Floats, residuals: Floats) -> Floats:
    df = residuals.shape[1] - centres.shape[1]
    return np.linalg.solve(residuals.mT @ residuals / df, centres.mT).mT


def _site_total(values: Floats) -> Floats:
    return np.einsum("...sm->...m", values)


def _flat(centres: Floats, residuals: Floats) -> Floats:
    runs, k = centres.shape[:2]
    flat = _pooled_weights(
        centres.reshape(runs, k, -1), residuals.reshape(runs, -1, centres[0, 0].size)
    )
    return flat.reshape(centres.shape)


def _constant(centres: Floats, residuals: Floats) -> Floats:
    weights = _pooled_weights(_site_total(centres), _site_total(residuals))
    return np.broadcast_to(weights[:, :, None], centres.shape)


def _free(centres: Floats, residuals: Floats) -> Floats:
    """Section 2.3's estimates of Sigma0 and Sigma1, inverted by Lemma 1."""
    runs, k, u, m = centres.shape
    df = residuals.shape[1] - k
    stacked, totals = residuals.reshape(runs, -1, m), _site_total(residuals)
    same_site = stacked.mT @ stacked
    sigma0 = same_site / (df * u)
    sigma1 = (totals.mT @ totals - same_site) / (df * u * (u - 1))
    within, between = np.linalg.inv(sigma0 - sigma1), np.linalg.inv(sigma0 + (u - 1) * sigma1)
    common = _site_total(centres) @ (between - within) / u
    return (centres.reshape(runs, -1, m) @ within).reshape(centres.shape) + common[:, :, None]


_RULES = {"free": _free, "constant": _constant, "flat": _flat}


class _Study:
    """A checked population, with the sizes and the rule to train on it."""

    def __init__(
        self,
        means: ArrayLike,
        sigma0: ArrayLike,
        sigma1: ArrayLike,
        sizes: ArrayLike,
        priors: ArrayLike | None,
        rule: str,
    ) -> None:
        if rule not in _RULES:
            raise ValueError(f"rule must be one of {', '.join(_RULES)}, got {rule!r}")
        means = checks.class_means(means)
        k, u, m = means.shape
        self.sizes, self.priors = checks.classes(k, sizes, priors, m * u if rule == "flat" else m)
        # Every rule ignores a common shift, which would only cost digits.
        self.means = means - means.mean(axis=0)
        self.train = _RULES[rule] if u > 1 else _flat
        self.between, self.within = map(_root, checks.block_covariances(sigma0, sigma1, m, u))
        self.width = self.sizes.sum() * u * m + 4 * k**3

    def _times_root(self, values: Floats) -> Floats:
        """Multiply (..., u, m) by the symmetric square root of the BCS covariance."""
        u, m = values.shape[-2:]
        product = (values.reshape(-1, m) @ self.within).reshape(values.shape)
        if u > 1:
            common = _site_total(values).reshape(-1, m) @ ((self.between - self.within) / u)
            product += common.reshape(*values.shape[:-2], 1, m)
        return product

    def scores(self, noise: Noise) -> tuple[Floats, Floats]:
        """Means (true class, score, runs) and covariance (k, k, runs) of a new subject's scores."""
        (k, u, m), runs, n = self.means.shape, noise.runs, int(self.sizes.sum())
        data = self._times_root(noise.rng.standard_normal((runs, n, u, m))).reshape(runs, n, -1)
        centres = self.means + centred_sample(data, self.sizes).reshape(runs, k, u, m)
        weights = self.train(centres, data.reshape(runs, n, u, m))
        offsets = np.log(self.priors)[:, None] - np.einsum("rjsm,rjsm->jr", weights, centres) / 2
        means = np.tensordot(self.means, weights, axes=([1, 2], [2, 3])).mT + offsets
        loadings = self._times_root(weights).reshape(runs, k, -1)
        return means, np.moveaxis(loadings @ loadings.mT, 0, -1)


def _root(matrix: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.sqrt(values) @ vectors.T


def _errors(study: _Study, noise: Noise) -> Floats:
    return rule_errors(*study.scores(noise), noise.rng, points=4)


def _u_and_v(study: _Study, noise: Noise) -> Floats:
    means, covariance = study.scores(noise)
    u = means[0, 1] - means[0, 0]
    v = covariance[0, 0] + covariance[1, 1] - 2 * covariance[0, 1]
    return np.array([u, v, u * u, v * v, u * v])


def raw_error(
    *,
    means: ArrayLike,
    sigma0: ArrayLike,
    sigma1: ArrayLike,
    sizes: ArrayLike,
    priors: ArrayLike | None = None,
    rule: str = "free",
    runs: int = 20_000,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Estimate:
    """Each class's expected error, shape (k,), for class means of shape (k, sites, variables).

    `sigma0` is the covariance at one site and `sigma1` that between two. The rule is "free" (the
    BCS rule), "constant" (LDA on subject means) or "flat" (LDA on all of a subject's values).
    """
    study = _Study(means, sigma0, sigma1, sizes, priors, rule)
    runner = Runner(partial(_errors, study), study.width, seed, n_jobs, progress)
    return runner.moments(runs).estimate()


def raw_moments(
    *,
    means: ArrayLike,
    sigma0: ArrayLike,
    sigma1: ArrayLike,
    sizes: ArrayLike,
    runs: int = 20_000,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> ScoreMoments:
    """Moments of U and V for the two-class BCS rule at equal priors; arguments as `raw_error`.

    Given the training set, the classifier has mean -U and variance V on a subject of class 1.
    The standard errors of the variances mean little unless n - 2 - m is well above 15.
    """
    study = _Study(means, sigma0, sigma1, sizes, None, "free")
    if len(study.sizes) != 2:
        raise ValueError(f"U and V are defined for two classes, got {len(study.sizes)}")
    moments = Runner(partial(_u_and_v, study), study.width, seed, n_jobs, progress).moments(runs)
    first = moments.estimate()
    second = (moments.covariance(*places) for places in [(0, 0, 2), (1, 1, 3), (0, 1, 4)])
    return ScoreMoments(first[0], first[1], *second)
