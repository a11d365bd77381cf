"""What is averaged over trained rules: each class's actual error, and the estimates of it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..engine.functions import Floats
from ..noise import Noise
from ..normal.orthant import cholesky, counted_errors
from .sampler import Sampler, integrated_errors

_MOST_INTEGRATED = 6  # classes; with more, counting misclassified subjects is quicker
_TRAINING_SUBJECTS = 8  # of each class, for one rule


class Figures(NamedTuple):
    """`of_runs` gives unbiased values, (rows, k, runs)."""

    of_runs: Callable[[Sampler, Noise], Floats]
    rows: int


def _errors(means: Floats, covariance: Floats, rng: np.random.Generator) -> Floats:
    if len(means) > _MOST_INTEGRATED:
        return counted_errors(means, covariance, rng)
    return integrated_errors(means, covariance, rng)


def _actual(sampler: Sampler, noise: Noise) -> Floats:
    rules = sampler.rules(noise)
    return _errors(rules.means, rules.covariance, noise.rng)[None]


def _apparent_less_plugin(
    sampler: Sampler, means: Floats, gram: Floats, rng: np.random.Generator
) -> Floats:
    """By counting subjects that are misclassified under one law and not under the other.

    The plug-in rate takes a subject's whitened residual for a normal vector z. Given the
    estimates, a training subject's is z sqrt(df (1 - 1/size) / (z'z + chi2(df - len(z)))).
    """
    basis, (k, _, runs) = sampler.blocks[0].basis, means.shape
    rank = min(k - 1, basis.dimension)
    z = rng.standard_normal((rank, _TRAINING_SUBJECTS, runs))
    rest = 2 * rng.standard_gamma((basis.df - rank) / 2, z.shape[1:])
    stretch = np.sqrt(basis.df / ((z * z).sum(axis=0) + rest))
    factor = np.tensordot(sampler.to_classes.T, cholesky(gram)[:, :rank], axes=1)
    residuals = np.einsum("kjr,jsr->ksr", factor, z)
    gaps = np.empty((k, runs))
    for own, size in enumerate(sampler.sizes):
        normal = means[own, :, None] + residuals
        training = means[own, :, None] + residuals * (stretch * np.sqrt(1 - 1 / size))
        apparent, plugin = ((x.max(axis=0) > x[own]).mean(axis=0) for x in (training, normal))
        gaps[own] = apparent - plugin
    return gaps


def _actual_and_estimated(sampler: Sampler, noise: Noise) -> Floats:
    """For one block of one column."""
    rules, back = sampler.rules(noise), sampler.to_classes.T
    covariance = np.tensordot(back, back @ rules.gram, axes=1)
    means = covariance + np.log(sampler.priors)[:, None] - np.einsum("iir->ir", covariance) / 2
    actual = _errors(rules.means, rules.covariance, noise.rng)
    plugin = _errors(means, covariance, noise.rng)
    apparent = plugin + _apparent_less_plugin(sampler, means, rules.gram, noise.rng)
    return with_biases(np.array([actual, apparent, plugin]))


def with_biases(errors: Floats) -> Floats:
    """The actual, apparent and plug-in errors, and then how far the last two fall short."""
    return np.concatenate([errors, errors[0] - errors[1:]])


ACTUAL_ERRORS = Figures(_actual, 1)
ERRORS_AND_BIASES = Figures(_actual_and_estimated, 5)
