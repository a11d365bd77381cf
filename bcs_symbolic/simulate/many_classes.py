"""The exact sampler for any number of classes, whose cost does not depend on sizes or sites.

Each block adds to the scores of a new subject through its estimated class means and its weights,
the estimated precision times those means. Both are drawn in as few coordinates as they span.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bcs_symbolic.runtime.eigenbasis import for_every_run, precision_eigenvalues, random_frames
from bcs_symbolic.runtime.noise import GROUP, Noise
from bcs_symbolic.simulate import checks
from bcs_symbolic.simulate.checks import Array
from bcs_symbolic.simulate.estimate import Estimate
from bcs_symbolic.simulate.orthant import rule_errors
from bcs_symbolic.simulate.runner import Progress, Runner
from bcs_symbolic.simulate.signals import checked_signals, compressed, spectrum
from bcs_symbolic.simulate.two_class import TwoClasses

_SLAB = 32  # rows of the contrast block drawn at once, to bound memory


class TrainedRules(NamedTuple):
    """The normal law of a new subject's k scores under each trained rule; the largest score wins.

    `means` is (runs, true class, score) and `covariance` is (runs, score, score). Only
    differences between scores have a meaning.
    """

    means: Array
    covariance: Array


def _solve_lower(matrix: Array, right: Array) -> Array:
    """Forward substitution for (t, t, runs) and (t, k, runs)."""
    solution = np.empty_like(right)
    for i in range(len(matrix)):
        known = np.einsum("jr,jkr->kr", matrix[i, :i], solution[:i])
        solution[i] = (right[i] - known) / matrix[i, i]
    return solution


def _products(left: Array, right: Array) -> Array:
    return np.einsum("ijr,ilr->jlr", left, right)


def _score_terms(truth: Array, estimate: Array, weights: Array) -> Array:
    """A block's share of the score means and covariance, from (coordinates, k, runs) arrays."""
    offsets = np.einsum("ijr,ijr->jr", estimate, weights) / 2
    return np.array(
        [_products(truth, weights[: len(truth)]) - offsets, _products(weights, weights)]
    )


class _Design:
    """A checked design, with its signals centred and in as few coordinates as they need."""

    def __init__(
        self,
        mean_signal: ArrayLike,
        contrast_signal: ArrayLike | None,
        n_variables: int,
        n_sites: int,
        sizes: ArrayLike,
        priors: ArrayLike | None,
    ) -> None:
        m, u = checks.whole("n_variables", n_variables), checks.whole("n_sites", n_sites)
        mean, contrast = checked_signals(mean_signal, contrast_signal, m, u)
        k = len(mean)
        self.sizes, self.priors = checks.classes(k, sizes, priors, m)
        self.n_variables, self.n_sites, self.df = m, u, self.sizes.sum() - k
        self.mean = compressed(mean - mean.mean(axis=0), 1)
        self.contrast = compressed(compressed(contrast - contrast.mean(axis=0), 1), 2)
        self.scales = self.sizes[:, None] ** -0.5
        self.points = 32 if k < 5 else 64  # of the lattice that integrates one rule's error
        self.width = 4 * k**3 + (2 * m + 2 * min(m, _SLAB) * k * k if u > 2 else 0)

    def two_classes(self) -> TwoClasses:
        d2_mean = ((self.mean[0] - self.mean[1]) ** 2).sum()
        values = spectrum(self.contrast[0] - self.contrast[1])
        return TwoClasses(self.n_variables, self.n_sites, self.sizes, self.priors, d2_mean, values)

    def scores(self, noise: Noise) -> Array:
        """Score means and covariance, stacked as (2, k, k, runs)."""
        terms = self._one_column(noise, self.mean)
        if self.n_sites == 2:
            terms += self._one_column(noise, self.contrast.sum(axis=1))
        elif self.n_sites > 2:
            terms += self._contrasts(noise)
        terms[0] += np.log(self.priors)[:, None]
        return terms

    def errors(self, noise: Noise) -> Array:
        """Each class's error and then the overall one, (k + 1, runs)."""
        if len(self.sizes) == 2:
            errors = self.two_classes().errors(noise)
        else:
            means, covariance = self.scores(noise)
            errors = rule_errors(means, covariance, noise.rng, points=4)
        return np.vstack([errors, self.priors @ errors])

    def actual_errors(self, noise: Noise) -> Array:
        """As `errors`, but each run is the error of one trained rule, with nothing averaged out."""
        means, covariance = self.scores(noise)
        errors = rule_errors(means, covariance, noise.rng, points=self.points)
        return np.vstack([errors, self.priors @ errors])

    def _one_column(self, noise: Noise, signal: Array) -> Array:
        """The estimated means span t coordinates, and their weights at most t more.

        With the Wishart matrix split there, the weights are inv(Schur complement) times the means
        in the first part, and minus the regression coefficients times those in the second.
        """
        m, (k, rank), truth = self.n_variables, signal.shape, signal.T[:, :, None]
        errors = np.concatenate([noise.normal(rank, k), noise.bartlett(m - rank, k)])
        estimate = errors * self.scales
        estimate[:rank] += truth
        t = len(estimate)
        root = noise.bartlett(self.df - m + t, t)
        halfway = _solve_lower(root.swapaxes(0, 1), estimate)
        weights = self.df * _solve_lower(root[::-1, ::-1], halfway[::-1])[::-1]
        leak = _products(noise.bartlett(m - t, t).swapaxes(0, 1), weights)
        rest = noise.bartlett(self.df - (m - t) + len(leak), len(leak))
        leak = _solve_lower(rest.swapaxes(0, 1), leak)
        terms = _score_terms(truth, estimate, weights)
        terms[1] += _products(leak, leak)
        return terms

    def _contrasts(self, noise: Noise) -> Array:
        m, (k, _, rank), columns = self.n_variables, self.contrast.shape, self.n_sites - 1
        gains = precision_eigenvalues(noise, m, self.df * columns)
        frames = random_frames(noise, m, rank)
        terms = np.zeros((2, k, k, noise.runs))
        for start in range(0, m, _SLAB):
            slab = slice(start, start + _SLAB)
            rows = np.tensordot(frames[:, slab], self.contrast.T, axes=1)
            if rows.shape[2] > k:
                rows = np.asarray(np.linalg.qr(rows, mode="r"))
            truth = for_every_run(noise, rows.swapaxes(1, 2))
            listed, count = truth.shape[:2]
            unlisted = noise.bartlett(columns - listed, k, count).swapaxes(1, 2)
            estimate = np.concatenate([noise.normal(listed, count, k), unlisted])
            estimate *= self.scales
            estimate[:listed] += truth
            parts = truth, estimate, estimate * gains[slab, None]
            terms += _score_terms(*(part.reshape(-1, k, noise.runs) for part in parts))
        return terms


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
    design = _Design(mean_signal, contrast_signal, n_variables, n_sites, sizes, priors)
    width = design.two_classes().width if len(design.sizes) == 2 else design.width
    runner = Runner(design.errors, width, seed, n_jobs, progress, GROUP)
    return runner.converge(runs, tolerance, 2.5e-4, least_runs).estimate()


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

    Every run has the exact law. Runs are independent, except that with 32 or more variables and
    three or more sites a few share the eigenvalues of the contrasts' covariance estimate.
    """
    design = _Design(mean_signal, contrast_signal, n_variables, n_sites, sizes, priors)
    k = len(design.sizes)
    runner = Runner(design.scores, design.width, seed, n_jobs, progress, GROUP)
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
) -> Array:
    """Each class's error and then the overall one, (runs, k + 1), for each of `trained_rules`.

    Exact for two classes. With more, each is an unbiased lattice integral.
    """
    design = _Design(mean_signal, contrast_signal, n_variables, n_sites, sizes, priors)
    k = len(design.sizes)
    width = design.width + design.points * k * (k - 2)
    runner = Runner(design.actual_errors, width, seed, n_jobs, progress, GROUP)
    return runner.values(runs, (k + 1,)).T
