"""The sampler of sufficient statistics, for any classes and blocks. Sizes and columns cost nothing.

Each block adds to the scores of a new subject through three forms in its true means T, their
estimates E and its estimated precision X: T'XE, E'XE and E'XXE. They are drawn in as few
coordinates as they span, for combinations of the classes whose estimates have unit noise.
"""

from typing import NamedTuple

import numpy as np

from ..designs import BlockDesign
from ..engine.functions import Floats, Real
from ..noise import LatticeNoise, Noise
from ..normal.orthant import cholesky, rule_errors, three_class_errors
from ..wishart import upper_bartlett
from .eigenbasis import Eigenbasis, for_every_run

_BINS_AT_ONCE = 32  # to bound memory
_POINTS = 4  # of a lattice, for one rule among many that are averaged
_RANK_TOLERANCE = 1e-12  # a singular value this far below the largest is rounding error


def compressed(signal: Floats, axis: int) -> Floats:
    """The same inner products along `axis`, in as few coordinates as their rank."""
    moved = np.moveaxis(signal, axis, 0)
    if not moved.size:
        return np.moveaxis(moved[:0], 0, axis)
    _, values, vectors = np.linalg.svd(moved.reshape(len(moved), -1), full_matrices=False)
    rows = (values[:, None] * vectors)[values > _RANK_TOLERANCE * values[0]]
    return np.moveaxis(rows.reshape(len(rows), *moved.shape[1:]), 0, axis)


def inner_products(d2: Floats) -> Floats:
    """Of the class means about the last, from their squared distances (..., k, k)."""
    return d2[..., :-1, -1:] / 2 + d2[..., -1:, :-1] / 2 - d2[..., :-1, :-1] / 2


def coordinates(gram: Floats, dimensions: Real) -> Floats:
    """The nearest means (..., k, k - 1) that span at most the first so many dimensions."""
    values, vectors = (x[..., ::-1] for x in np.linalg.eigh(gram))
    lengths = np.sqrt(np.where(np.arange(gram.shape[-1]) < dimensions, values.clip(0), 0))
    return np.insert(vectors * lengths[..., None, :], gram.shape[-1], 0, axis=-2)


def _solve_lower(matrix: Floats, right: Floats) -> Floats:
    """Forward substitution for (t, t, runs) and (t, k, runs)."""
    solution = np.empty_like(right)
    for i in range(len(matrix)):
        known = np.einsum("jr,jkr->kr", matrix[i, :i], solution[:i])
        solution[i] = (right[i] - known) / matrix[i, i]
    return solution


def _products(left: Floats, right: Floats) -> Floats:
    return np.einsum("ijr,ilr->jlr", left, right)


def _forms(truth: Floats, estimate: Floats, weights: Floats) -> Floats:
    """From arrays of (coordinates, combinations, runs); the weights are XE."""
    return np.array([_products(x, weights[: len(x)]) for x in (truth, estimate, weights)])


def _one_column(noise: Noise, m: int, df: float, truth: Floats) -> Floats:
    """The estimated means span t coordinates, and their weights at most t more.

    With the Wishart matrix split there, the weights are inv(Schur complement) times the means
    in the first part, and minus the regression coefficients times those in the second.
    """
    rank, k, _ = truth.shape
    along = truth + noise.normal(rank * k).reshape(rank, k, noise.runs)
    estimate = np.concatenate([along, upper_bartlett(noise, m - rank, k)])
    t = len(estimate)
    root = upper_bartlett(noise, df - m + t, t)
    halfway = _solve_lower(root.swapaxes(0, 1), estimate)
    weights = df * _solve_lower(root[::-1, ::-1], halfway[::-1])[::-1]
    forms = _forms(truth, estimate, weights)
    # The second part is isotropic, so only the weights' inner products matter to it.
    spanned = weights if t <= k else _triangle(weights)
    normals = upper_bartlett(noise, m - t, len(spanned)).swapaxes(0, 1)
    outside = _products(normals, spanned)
    outer_root = upper_bartlett(noise, df - (m - t) + len(outside), len(outside))
    outside = _solve_lower(outer_root.swapaxes(0, 1), outside)
    forms[2] += _products(outside, outside)
    return forms


def _triangle(columns: Floats) -> Floats:
    """R of the QR decomposition of (t, k, runs), by Gram and Schmidt."""
    rest, (_, k, runs) = columns.copy(), columns.shape
    factor = np.zeros((k, k, runs))
    for i in range(k):
        unit = rest[:, i] / (np.sqrt(np.einsum("tr,tr->r", rest[:, i], rest[:, i])) + 1e-300)
        factor[i, i:] = np.einsum("tr,tkr->kr", unit, rest[:, i:])
        rest[:, i + 1 :] -= unit[:, None] * factor[i, i + 1 :]
    return factor


def _rotated_means(noise: Noise, frame: Floats, signal: Floats) -> Floats:
    """The true means in some bins, (coordinates, bins, combinations, runs), in few coordinates."""
    *_, k, populations = signal.shape
    if populations > 1:
        rows = np.einsum("bxir,ijkr->rbxjk", for_every_run(noise, frame), signal)
    else:
        rows = np.tensordot(frame, signal[..., 0], axes=1)
    rows = rows.reshape(*rows.shape[:2], -1, k)
    if rows.shape[2] > k:
        rows = np.asarray(np.linalg.qr(rows, mode="r"))
    return for_every_run(noise, rows.swapaxes(1, 2))


def _several_columns(noise: Noise, basis: Eigenbasis, columns: float, signal: Floats) -> Floats:
    """In X's eigenbasis, the estimates are normal along the true means and Wishart across them."""
    rank, _, k, _ = signal.shape
    gains, frames = basis.gains(noise), basis.frames(noise, rank)
    forms, step = np.zeros((3, k, k, noise.runs)), 1 if basis.is_binned else _BINS_AT_ONCE
    for start in range(0, len(gains), step):
        some, count = slice(start, start + step), basis.counts[start]
        truth = _rotated_means(noise, frames[:, some, : int(count)], signal)
        listed, bins = truth.shape[:2]
        normals = noise.normal(listed * k, bins).reshape(listed, k, bins, noise.runs)
        along = truth + normals.swapaxes(1, 2)
        across = upper_bartlett(noise, count * columns - listed, k, bins).swapaxes(1, 2)
        estimate = np.concatenate([along, across])
        parts = truth, estimate, estimate * gains[some, None]
        forms += _forms(*(part.reshape(-1, k, noise.runs) for part in parts))
    return forms


class _Prepared(NamedTuple):
    """A block as the sampler draws it."""

    basis: Eigenbasis
    columns: float
    signal: Floats  # (variables, columns, combinations, populations)


class Rules(NamedTuple):
    """Trained rules, with the runs on the last axis."""

    means: Floats  # of a new subject's scores, (true class, score, runs)
    covariance: Floats  # of the same, (k, k, runs)
    gram: Floats  # E'XE, (k - 1, k - 1, runs)


class Sampler:
    """Trained rules for one valid design, whose signals are (classes, columns, variables).

    With a further axis the signals list populations, and the runs are spread evenly over them.
    If `averaged`, the noise in the grand mean goes to the new subject. That leaves the expected
    errors as they are, with less variance. `accuracy` is as in `Eigenbasis`.
    `pooled_df` is for a covariance estimate that other classes have also gone into.
    """

    def __init__(
        self, design: BlockDesign, accuracy: float, averaged: bool, pooled_df: float = 0
    ) -> None:
        sizes, self.priors = np.array(design.sizes, float), np.array(design.priors, float)
        self.sizes, k, total = sizes, len(sizes), sizes.sum()
        contrasts = np.linalg.svd(np.sqrt(sizes)[None]).Vh[1:]
        self.to_classes, self.total, self.averaged = contrasts / np.sqrt(sizes), total, averaged
        self.blocks: list[_Prepared] = []
        self.width, self.bias = 2 * k**3, 0.0  # floats in one run, and what bins can cost
        for m, columns, means in design.blocks:
            if not columns:
                continue
            centred = means - np.tensordot(sizes / total, means, axes=1)
            signal = np.tensordot(contrasts * np.sqrt(sizes), centred, axes=1)
            if signal.ndim == 3:
                signal = compressed(compressed(signal, 1), 2)[..., None]
            basis = Eigenbasis(int(m), float(columns * (pooled_df or total - k)), accuracy)
            self.blocks.append(_Prepared(basis, float(columns), signal.swapaxes(0, 2)))
            if columns > 1:
                bins = len(basis.counts)
                self.width += 2 * bins + 2 * min(bins, _BINS_AT_ONCE) * (k - 1) ** 2
                self.bias += basis.bias
        # A block of several columns has few totals, and they matter most to a lattice.
        self.blocks.sort(key=lambda block: block.columns == 1)

    def scores(self, noise: Noise) -> Floats:
        """The means (true class, score) and covariance of the scores, stacked: (2, k, k, runs)."""
        rules = self.rules(noise)
        return np.array([rules.means, rules.covariance])

    def rules(self, noise: Noise) -> Rules:
        back, l = self.to_classes.T, len(self.to_classes)
        if noise.paired:
            noise = LatticeNoise(noise, 8 * l * l * len(self.blocks))
        places = (np.arange(noise.runs) + noise.rng.random()) / noise.runs
        grand_mean = None if self.averaged else noise.normal(l) / self.total**0.5
        forms = np.zeros((3, l, l, noise.runs))
        for basis, columns, signal in self.blocks:
            if (populations := signal.shape[-1]) > 1:
                signal = signal[..., (places * populations).astype(int)]
            if columns > 1:
                forms += _several_columns(noise, basis, columns, signal)
            else:
                forms += _one_column(noise, basis.dimension, basis.df, signal.sum(axis=1))
        means, lengths, covariance = np.moveaxis(np.tensordot(back, back @ forms, (1, 1)), 0, 1)
        means += np.log(self.priors)[:, None] - np.einsum("iir->ir", lengths) / 2
        if grand_mean is None:
            covariance *= 1 + 1 / self.total
        else:  # its noise moves the scores as a subject's does, in every class alike
            means += back @ np.einsum("ijr,jr->ir", cholesky(forms[2]), grand_mean)
        return Rules(means, covariance, forms[1])

    def errors(self, noise: Noise, points: int = _POINTS) -> Floats:
        means, covariance = self.scores(noise)
        return integrated_errors(means, covariance, noise.rng, points)


def integrated_errors(
    means: Floats, covariance: Floats, rng: np.random.Generator, points: int = _POINTS
) -> Floats:
    """Each class's error, (k, runs). Beyond three classes, from so many lattice points."""
    if len(means) == 3:
        return three_class_errors(means, covariance)
    return rule_errors(means, covariance, rng, points)
