"""Schervish's Monte Carlo study: estimators of LDA's error rate, from raw observations."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bcs_symbolic.runtime.engine.arguments import finite_array, whole_number
from bcs_symbolic.runtime.engine.functions import Floats
from bcs_symbolic.runtime.noise import Noise
from bcs_symbolic.runtime.normal.orthant import rule_errors
from bcs_symbolic.simulate import checks
from bcs_symbolic.simulate.estimate import Estimate, Moments
from bcs_symbolic.simulate.raw import centred_sample
from bcs_symbolic.simulate.runner import Progress, Runner

Corrections = Callable[[Floats], tuple[ArrayLike, ArrayLike]]

_POINTS = 16
_RUNS_PER_CONTROL = 200  # keeps the bias from fitted slopes far below the standard error
_FEATURES = 4  # of each row: value, square, squared miss, replaced


@dataclass(frozen=True)
class ErrorRow:
    """One error rate or estimator over the training sets; every field has shape (k,)."""

    value: Estimate
    variance: Estimate
    mse: Estimate  # against the actual error of the same training set
    replaced: Estimate  # the share of runs in which a correction was dropped
    value_sd: Floats  # of one run, for judging a table that rests on few
    squared_error_sd: Floats


@dataclass(frozen=True)
class EstimatorStudy:
    """Error rates in `rows`, and the same runs as correct-classification rates, each (k,).

    The rows are "actual", "apparent" and "plugin" and, when asked for, "apparent_corrected",
    "plugin_corrected", "leave_one_out" and "bootstrap".
    """

    rows: dict[str, ErrorRow]
    actual_mean: Estimate
    apparent_mean: Estimate
    plugin_mean: Estimate
    actual_var: Estimate
    apparent_var: Estimate
    plugin_var: Estimate


@dataclass(frozen=True)
class _Study:
    means: Floats
    sizes: Floats
    priors: Floats
    bootstraps: int
    leave_one_out: bool
    corrections: Corrections | None

    @property
    def names(self) -> list[str]:
        """The rows, in the order in which `features` stacks them."""
        names = ["actual", "apparent", "plugin"]
        if self.corrections is not None:
            names += ["apparent_corrected", "plugin_corrected"]
        if self.leave_one_out:
            names.append("leave_one_out")
        if self.bootstraps:
            names.append("bootstrap")
        return names

    @property
    def labels(self) -> NDArray[np.intp]:
        return np.repeat(np.arange(len(self.sizes)), self.sizes.astype(int))

    @property
    def members(self) -> Floats:
        """The (k, n) matrix that averages over each class."""
        return np.eye(len(self.sizes))[:, self.labels] / self.sizes[:, None]

    @property
    def df(self) -> float:
        return self.sizes.sum() - len(self.sizes)

    def features(self, noise: Noise) -> Floats:
        """Each row's features and then the control variates, (k, q, runs)."""
        residuals = noise.rng.standard_normal((noise.runs, len(self.labels), self.means.shape[1]))
        mean_errors = centred_sample(residuals, self.sizes)
        centres = self.means + mean_errors
        pooled = residuals.mT @ residuals / self.df
        rates, replaced = self._rates(noise.rng, centres, residuals, pooled)
        # Independent replicates keep the integration noise out of every product.
        squares, misses = rates.prod(axis=1), (rates - rates[0]).prod(axis=1)
        rows = np.stack([rates.mean(axis=1), squares, misses, replaced], axis=1)
        rows = rows.reshape(-1, *rows.shape[2:]).swapaxes(0, 1)
        controls = self._controls(mean_errors, pooled)
        return np.concatenate([rows, np.broadcast_to(controls, (len(rows), *controls.shape))], 1)

    def _controls(self, mean_errors: Floats, pooled: Floats) -> Floats:
        """The estimation errors in the span of the means, which drive each rate's linear part."""
        span = np.linalg.qr((self.means[1:] - self.means[0]).T)[0]
        rows, columns = np.triu_indices(span.shape[1])
        covariance_errors = (span.T @ pooled @ span - np.eye(span.shape[1]))[:, rows, columns]
        return np.hstack([(mean_errors @ span).reshape(len(pooled), -1), covariance_errors]).T

    def _rates(
        self, rng: np.random.Generator, centres: Floats, residuals: Floats, pooled: Floats
    ) -> tuple[Floats, Floats]:
        """Two replicates of each row, (rows, 2, k, runs), and where corrections were dropped."""
        data = residuals + centres[:, self.labels]
        weights, offsets = self._train(centres, pooled)
        gram = centres @ weights
        apparent = self._class_shares(self._mistakes(data @ weights + offsets))
        plugin = _replicates(gram + offsets, gram, rng)
        rates = [_replicates(self.means @ weights + offsets, weights.mT @ weights, rng)]
        rates += [apparent, plugin]
        replaced = np.zeros((len(self.names), *apparent.shape))
        if self.corrections is not None:
            changes = self.corrections(_distances(gram))
            for rate, change in zip((apparent, plugin), changes, strict=True):
                corrected, replaced[len(rates)] = _corrected(rate, change)
                rates.append(corrected)
        if self.leave_one_out:
            rates.append(self._held_out(data, centres, residuals, pooled))
        if self.bootstraps:
            optimism = sum(self._optimism(rng, data) for _ in range(self.bootstraps))
            rates.append(apparent + optimism / self.bootstraps)
        return np.array(np.broadcast_arrays(*rates)), replaced

    def _train(self, centres: Floats, pooled: Floats) -> tuple[Floats, Floats]:
        """Weights (runs, p, k) and offsets (runs, 1, k) of the linear scores."""
        weights = np.asarray(np.linalg.solve(pooled, centres.mT), dtype=float)
        offsets = np.log(self.priors) - np.einsum("rkp,rpk->rk", centres, weights) / 2
        return weights, offsets[:, None]

    def _mistakes(self, scores: Floats) -> Floats:
        return scores.argmax(axis=-1) != self.labels

    def _class_shares(self, values: Floats) -> Floats:
        return self.members @ values.T

    def _held_out(self, data: Floats, centres: Floats, residuals: Floats, pooled: Floats) -> Floats:
        """Lachenbruch and Mickey's estimator, by a rank-one update in place of each refit."""
        inflation = (self.sizes / (self.sizes - 1))[self.labels, None]
        gaps = data[:, :, None] - centres[:, None]
        gaps[:, np.arange(len(self.labels)), self.labels] *= inflation
        precision = np.linalg.inv(self.df * pooled)
        pulled = residuals @ precision
        leverage = inflation * np.einsum("rnp,rnp->rn", pulled, residuals)[..., None]
        d2 = np.einsum("rnkp,rnkp->rnk", gaps @ precision[:, None], gaps)
        d2 += inflation * np.einsum("rnp,rnkp->rnk", pulled, gaps) ** 2 / (1 - leverage)
        return self._class_shares(self._mistakes(np.log(self.priors) - (self.df - 1) * d2 / 2))

    def _optimism(self, rng: np.random.Generator, data: Floats) -> Floats:
        """One resample within classes: its rule's error on the sample less that on the resample."""
        runs, n, p = data.shape
        sizes = self.sizes.astype(int)
        picks = (rng.random((runs, n)) * sizes[self.labels]).astype(int)
        picks += (sizes.cumsum() - sizes)[self.labels] + n * np.arange(runs)[:, None]
        resample = data.reshape(-1, p).take(picks, axis=0)
        centres = centred_sample(resample, self.sizes)
        # Repeated subjects can leave a small resample's covariance singular.
        pooled = resample.mT @ resample / self.df + 1e-10 * np.eye(p)
        weights, offsets = self._train(centres, pooled)
        mistakes = self._mistakes(data @ weights + offsets).astype(float)
        return self._class_shares(mistakes - mistakes.take(picks))


def _replicates(means: Floats, covariance: Floats, rng: np.random.Generator) -> Floats:
    means, covariance = (np.moveaxis(part, 0, -1).copy() for part in (means, covariance))
    return np.array([rule_errors(means, covariance, rng, _POINTS) for _ in range(2)])


def _distances(gram: Floats) -> Floats:
    lengths = gram.diagonal(axis1=1, axis2=2)
    return np.maximum(lengths[:, :, None] + lengths[:, None] - (gram + gram.mT), 0)


def _corrected(rate: Floats, change: ArrayLike) -> tuple[Floats, Floats]:
    k, runs = rate.shape[-2:]
    if np.shape(change) != (runs, k):
        raise ValueError(f"corrections must return shapes {(runs, k)}, got {np.shape(change)}")
    corrected = rate + np.transpose(change)
    value = corrected.reshape(-1, k, runs).mean(axis=0)
    kept = (value >= 0) & (value <= 1)
    return np.where(kept, corrected, rate), ~kept


def _row(plain: Moments, sharpened: Moments, index: int) -> ErrorRow:
    value, square, miss, replaced = range(_FEATURES * index, _FEATURES * (index + 1))
    means, plain_means = sharpened.estimate(), plain.estimate()
    spread = plain_means.standard_error * np.sqrt(plain.runs)
    return ErrorRow(
        value=means[:, value],
        variance=sharpened.covariance(value, value, square),
        mse=means[:, miss],
        replaced=plain_means[:, replaced],
        value_sd=spread[:, value],
        squared_error_sd=spread[:, miss],
    )


def estimator_study(
    *,
    means: ArrayLike,
    sizes: ArrayLike,
    priors: ArrayLike | None = None,
    bootstraps: int = 0,
    leave_one_out: bool = False,
    corrections: Corrections | None = None,
    runs: int = 20_000,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> EstimatorStudy:
    """LDA's actual error and its estimators, for class `means` (k, p) and identity covariance.

    `corrections` maps estimated squared Mahalanobis distances (runs, k, k) to two (runs, k)
    arrays, which are added to the apparent and the plug-in error. A result that is NaN or
    outside [0, 1] is replaced by the uncorrected error, and counted.
    """
    means = finite_array("means", means, 2)
    k, p = means.shape
    sizes, priors = checks.classes(k, sizes, priors, whole_number("the number of variables", p))
    if leave_one_out and (sizes.min() < 2 or sizes.sum() - k <= p):
        raise ValueError(f"leave_one_out needs classes of two or more, and {p + k + 1} subjects")
    bootstraps = whole_number("bootstraps", bootstraps, 0)
    centred = means - means.mean(axis=0)
    study = _Study(centred, sizes, priors, bootstraps, bool(leave_one_out), corrections)
    width = sizes.sum() * (p + k) + _POINTS * k * k
    plain = Runner(study.features, width, seed, n_jobs, progress).moments(runs)
    controls = plain.mean.shape[-1] - _FEATURES * len(study.names)
    sharpened = plain.controlled(controls) if plain.runs >= _RUNS_PER_CONTROL * controls else plain
    rows = {name: _row(plain, sharpened, index) for index, name in enumerate(study.names)}
    rates = [rows[name] for name in ("actual", "apparent", "plugin")]
    correct = [Estimate(1 - row.value.mean, row.value.standard_error, plain.runs) for row in rates]
    return EstimatorStudy(rows, *correct, *(row.variance for row in rates))
