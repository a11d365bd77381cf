"""Seeded simulations of any number of classes, by the runtime's sampler."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bcs_symbolic.runtime.designs import BlockDesign, compound_symmetric
from bcs_symbolic.runtime.engine.arguments import whole_number
from bcs_symbolic.runtime.engine.functions import Floats
from bcs_symbolic.runtime.error_rates.sampler import Sampler
from bcs_symbolic.runtime.noise import GROUP, Noise
from bcs_symbolic.simulate import checks
from bcs_symbolic.simulate.estimate import Estimate
from bcs_symbolic.simulate.runner import Progress, Runner, accuracy
from bcs_symbolic.simulate.signals import checked_signals, spectrum
from bcs_symbolic.simulate.two_class import TwoClasses

ONE_RULE = 1e-3  # the accuracy of runs that are handed out one by one
_TOLERANCE = 2.5e-4


def lattice_size(k: int) -> int:
    """The points that integrate one rule's errors, for k classes."""
    return 32 if k < 5 else 64


class TrainedRules(NamedTuple):
    """The normal law of a new subject's k scores under each trained rule; the largest score wins.

    `means` is (runs, true class, score) and `covariance` is (runs, score, score). Only
    differences between scores have a meaning.
    """

    means: Floats
    covariance: Floats


def _design(
    mean_signal: ArrayLike,
    contrast_signal: ArrayLike | None,
    n_variables: int,
    n_sites: int,
    sizes: ArrayLike,
    priors: ArrayLike | None,
) -> BlockDesign:
    m, u = whole_number("n_variables", n_variables), whole_number("n_sites", n_sites)
    mean, contrast = checked_signals(mean_signal, contrast_signal, m, u)
    sizes, priors = checks.classes(len(mean), sizes, priors, m)
    return BlockDesign([*sizes], [*priors], compound_symmetric(m, u, mean[:, None], contrast))


def _two_classes(design: BlockDesign, accuracy: float) -> TwoClasses:
    (m, _, mean), (_, contrasts, contrast) = design.blocks
    d2_mean, values = ((mean[0] - mean[1]) ** 2).sum(), spectrum(contrast[0] - contrast[1])
    sizes, priors = np.array(design.sizes), np.array(design.priors)
    return TwoClasses(m, contrasts + 1, sizes, priors, d2_mean, values, accuracy)


def _with_overall(errors: Callable[[Noise], Floats], design: BlockDesign, noise: Noise) -> Floats:
    by_class = errors(noise)
    return np.vstack([by_class, np.array(design.priors) @ by_class])


def class_errors(
    *,
    mean_signal: ArrayLike,
    contrast_signal: ArrayLike | None = None,
    n_variables: int,
    n_sites: int = 1,
    sizes: ArrayLike,
    priors: ArrayLike | None = None,
    runs: int | None = None,
    tolerance: float | None = None,
    least_runs: int = 0,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Estimate:
    """The BCS rule's expected error for each class and then overall, shape (k + 1,).

    The signals are the class means after the Helmert rotation and whitening, in any orthonormal
    coordinates: (k, variables) for the mean block and (k, contrasts, variables) for the others.
    Coordinates left out are zero. Sampling stops when every standard error is within `tolerance`
    or after `runs` training sets, whichever comes first; with neither, at 2.5e-4. A standard error
    cannot see training sets too rare to have been drawn, so it is first judged after `least_runs`.
    """
    design = _design(mean_signal, contrast_signal, n_variables, n_sites, sizes, priors)
    aim = accuracy(runs, tolerance, _TOLERANCE)
    sampler = _two_classes(design, aim) if len(design.sizes) == 2 else Sampler(design, aim, True)
    kernel = partial(_with_overall, sampler.errors, design)
    runner = Runner(kernel, sampler.width, seed, n_jobs, progress, GROUP)
    return runner.converge(runs, tolerance, _TOLERANCE, least_runs).estimate()


def trained_rules(
    *,
    mean_signal: ArrayLike,
    contrast_signal: ArrayLike | None = None,
    n_variables: int,
    n_sites: int = 1,
    sizes: ArrayLike,
    priors: ArrayLike | None = None,
    runs: int = 10_000,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> TrainedRules:
    """The BCS rule on each of `runs` training sets; the design is given as to `class_errors`.

    Runs are independent and have the exact law, except at three or more sites: from 32 variables a
    few runs share the eigenvalues of the contrasts' covariance estimate, and from 142 those are
    put in bins, which moves an error rate by less than 4 / n_variables^2.
    """
    design = _design(mean_signal, contrast_signal, n_variables, n_sites, sizes, priors)
    k, sampler = len(design.sizes), Sampler(design, ONE_RULE, averaged=False)
    runner = Runner(sampler.scores, sampler.width, seed, n_jobs, progress, GROUP)
    scores = runner.values(runs, (2, k, k))
    return TrainedRules(*np.moveaxis(scores, -1, 1))


def actual_errors(
    *,
    mean_signal: ArrayLike,
    contrast_signal: ArrayLike | None = None,
    n_variables: int,
    n_sites: int = 1,
    sizes: ArrayLike,
    priors: ArrayLike | None = None,
    runs: int = 10_000,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Floats:
    """Each class's error and then the overall one, (runs, k + 1), for each of `trained_rules`.

    Exact for two or three classes. With more, each is an unbiased lattice integral.
    """
    design = _design(mean_signal, contrast_signal, n_variables, n_sites, sizes, priors)
    k, sampler = len(design.sizes), Sampler(design, ONE_RULE, averaged=False)
    points = lattice_size(k)
    kernel = partial(_with_overall, partial(sampler.errors, points=points), design)
    runner = Runner(kernel, sampler.width + points * k * (k - 2), seed, n_jobs, progress, GROUP)
    return runner.values(runs, (k + 1,)).T
