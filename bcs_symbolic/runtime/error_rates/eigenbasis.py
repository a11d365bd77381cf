"""A block of several columns in the eigenbasis of its estimated precision.

There the rows are independent, and rows with one eigenvalue, a bin, act as one longer row.
Eigenvalues and rotations cost far more than the rest of a run and matter far less, so several
runs of one group share them, each matching eigenvalues to rows in its own random order.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import wishart
from ..engine.functions import Floats
from ..noise import GROUP, Noise

_BINS = 4  # match seven moments of the spectrum, and so three cumulants of the scores' law
_ANGLES = 64  # midpoints that stand for the Marchenko-Pastur law
_BIAS = 4  # over dimension^2, the most by which bins move an error rate
_ACCURACY_OVER_BIAS = 5
_COARSEST = 0.01  # accuracy; a looser one allows no shorter spectrum in bins


class _Bins(NamedTuple):
    counts: Floats
    gains: Floats


def _gauss_rule(ratio: float) -> tuple[Floats, Floats]:
    """Nodes and weights for the reciprocal of a Marchenko-Pastur variable, by Golub and Welsch.

    The nodes are of that reciprocal less 1, over sqrt(ratio), which keeps their digits.
    """
    angles, root = (np.arange(_ANGLES) + 0.5) * np.pi / _ANGLES, np.sqrt(ratio)
    gains = 1 / (1 + root * root + 2 * root * np.cos(angles))
    points, root_density = -(root + 2 * np.cos(angles)) * gains, np.sin(angles) * gains**0.5
    polynomials, _ = np.linalg.qr(root_density[:, None] * np.vander(points, _BINS, increasing=True))
    nodes, vectors = np.linalg.eigh(polynomials.T * points @ polynomials)
    return nodes, vectors[0] ** 2


@dataclass(frozen=True)
class Eigenbasis:
    """Of df * inv(Wishart(df, I)). An error rate may be off by a fifth of `accuracy`.

    A long spectrum hardly varies, so a few bins can stand for it. With the exact means of its sum
    and its sum of squares, and the exact variance of its sum, an error rate is off by less than
    4 / dimension^2.
    """

    dimension: int
    df: float
    accuracy: float

    @property
    def is_binned(self) -> bool:
        is_long = self.dimension**2 * min(self.accuracy, _COARSEST) >= _ACCURACY_OVER_BIAS * _BIAS
        return is_long and self.df >= 2 * self.dimension

    @property
    def bias(self) -> float:
        return _BIAS / self.dimension**2 if self.is_binned else 0.0

    @cached_property
    def counts(self) -> Floats:
        """The rows in each bin."""
        return self._bins.counts if self.is_binned else np.ones(self.dimension)

    @cached_property
    def _bins(self) -> _Bins:
        """Gauss's rule in whole rows, shifted and scaled to the spectrum's exact moments."""
        m, df, q = float(self.dimension), self.df, self.df - self.dimension
        nodes, weights = _gauss_rule(m / df)
        counts = np.maximum(np.rint(m * weights), 1)
        counts[counts.argmax()] += m - counts.sum()
        nodes -= counts @ nodes / m
        # The common factor in `gains` supplies the rest of the mean square.
        spread = (q * (m + 1) - m + 1) / (q * (q - 3)) - self._scale_variance
        nodes *= np.sqrt(spread / (1 + self._scale_variance) * m / (counts @ nodes**2))
        return _Bins(counts, df / (q - 1) * (1 + nodes))

    @property
    def _scale_variance(self) -> float:
        """The relative variance of the sum of the eigenvalues."""
        q = self.df - self.dimension
        return 2 * (self.df - 1) / (self.dimension * q * (q - 3))

    def _reuse(self, noise: Noise, rank: int) -> int:
        """How many runs share a draw: a power of two, and fewer when the runs are handed out."""
        size = rank * rank if self.is_binned else self.dimension
        wanted = max(size, 8) if noise.paired else max(size // 16, 1)
        return min(GROUP, 1 << (wanted.bit_length() - 1))

    def gains(self, noise: Noise) -> Floats:
        """Each bin's eigenvalue, (bins, runs)."""
        if self.is_binned:
            # A common factor, (df - 2) / chi2(df), has mean 1 and variance 2 / (df - 4).
            df = 4 + 2 / self._scale_variance
            return self._bins.gains[:, None] * (df - 2) / noise.chi_square(df, noise.normal())
        m, shared = self.dimension, noise.thinned(self._reuse(noise, 0))
        values = wishart.eigenvalues(shared, self.df, m)
        orders = noise.runs // 2 if noise.paired else noise.runs
        order = noise.rng.permuted(np.broadcast_to(np.arange(m)[:, None], (m, orders)), axis=0)
        if noise.paired:
            order = np.concatenate([order, m - 1 - order], axis=1)
        return (self.df / values)[order, np.arange(noise.runs) % shared.runs]

    def frames(self, noise: Noise, rank: int) -> Floats:
        """Haar-distributed orthonormal columns, (shared draws, bins, coordinates in one, rank)."""
        shared = noise.thinned(self._reuse(noise, rank))
        if self.is_binned:
            draws = np.zeros((shared.runs, _BINS, rank, rank))
            for i, count in enumerate(self.counts):
                factor = wishart.upper_bartlett(shared, count, rank)
                draws[:, i, : len(factor)] = np.moveaxis(factor, -1, 0)
        else:
            draws = noise.rng.standard_normal((shared.runs, self.dimension, 1, rank))
        if not rank:
            return draws
        frames, triangle = np.linalg.qr(draws.reshape(shared.runs, -1, rank))
        return (frames * np.sign(triangle.diagonal(axis1=1, axis2=2))[:, None]).reshape(draws.shape)


def for_every_run(noise: Noise, shared: Floats) -> Floats:
    """Spread shared draws, on the first axis, over the runs on the last."""
    return np.tile(np.moveaxis(shared, 0, -1), noise.runs // len(shared))
