"""Random variates for one chunk of runs. Runs lie along the last axis of every array."""

import math
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from .functions import Floats

# The exact samplers balance this many runs against each other. Groups are independent, and
# standard errors come from the spread between them. Of g groups, run j is in group j % g.
GROUP = 128
_LATTICE_DIMENSIONS = GROUP // 4  # as many as have multipliers of their own


@cache
def _lattice(size: int, dimension: int) -> Floats:
    """A rank-1 lattice, (dimension, size), each odd multiplier chosen to minimise P2 in turn."""
    candidates = np.outer(np.arange(1, size, 2), np.arange(size)) % size / size
    factors = 1 + 2 * (candidates**2 - candidates + 1 / 6)
    product, chosen = np.ones(size), []
    for _ in range(dimension):
        # Rounding settles exact ties the same way on every machine.
        chosen.append(np.round(factors @ product, 9).argmin())
        product *= factors[chosen[-1]]
    return candidates[chosen]


def lattice_points(rng: np.random.Generator, dimension: int, size: int, copies: int) -> Floats:
    """Independent shifts of a folded lattice, (dimension, size, copies); `size` is a power of 2.

    Each point is uniform on the unit cube, and points i and i + size/2 are mirror images.
    """
    shifted = _lattice(size, dimension)[:, :, None] + rng.random((dimension, 1, copies))
    return 2 * np.abs(shifted - np.rint(shifted))


class Noise:
    """The variates of `runs` runs; if `paired`, the second half mirrors the first.

    Every variate is a function of normals whose number does not depend on degrees of freedom,
    so one seed gives nearby sample sizes nearly the same training sets.
    """

    def __init__(self, seed: np.random.SeedSequence, runs: int, paired: bool) -> None:
        self.rng, self._spare = (np.random.Generator(np.random.SFC64(s)) for s in seed.spawn(2))
        self.runs, self.paired = runs, paired

    def thinned(self, reuse: int) -> "Noise":
        """Noise for draws that serve `reuse` runs of one group each, once tiled."""
        fewer = Noise.__new__(Noise)
        fewer.rng, fewer._spare = self.rng, self._spare
        fewer.runs, fewer.paired = self.runs // reuse, self.paired and reuse < GROUP
        return fewer

    def normal(self, *shape: int) -> Floats:
        if not self.paired:
            return self.rng.standard_normal((*shape, self.runs))
        half = self.rng.standard_normal((*shape, self.runs // 2))
        return np.concatenate([half, -half], axis=-1)

    def balanced_normal(self, count: int) -> Floats:
        """Paired normals, (count, runs), that cover their space evenly within each group."""
        points = lattice_points(self.rng, count, GROUP, self.runs // GROUP)
        half = ndtri(points[:, : GROUP // 2]).reshape(count, -1)
        return np.concatenate([half, -half], axis=-1)

    def chi_square(self, df: ArrayLike, normal: Floats) -> Floats:
        """Exact chi-squares, for whole df >= 0, that follow `normal` smoothly.

        This is Marsaglia and Tsang's cube of a normal. Its few rejections are redrawn from a
        second stream, which keeps the first in step between designs.
        """
        df = np.asarray(df, dtype=float)
        scale = np.maximum(df, 2) / 2 - 1 / 3
        step = np.maximum(normal / np.sqrt(9 * scale), 1e-15 - 1)
        deficit = scale * (step * (3 + step * (step - 1.5)) - 3 * np.log1p(step))
        root = 1 + step
        value = 2 * scale * root * root * root
        rejected = self.rng.standard_exponential(normal.shape) < deficit
        value[rejected] = self._spare.chisquare(
            np.broadcast_to(np.maximum(df, 2), value.shape)[rejected]
        )
        return value if df.min() >= 2 else np.where(df >= 2, value, df * normal * normal)

    def bartlett(self, df: float, dimension: int, *shape: int) -> Floats:
        """Upper triangular R with R'R ~ Wishart(df, I): (min(df, dimension), dimension, ...)."""
        rank = int(min(df, dimension))
        factor = np.zeros((rank, dimension, *shape, self.runs))
        for row in range(rank):
            factor[row, row:] = self.normal(dimension - row, *shape)
            factor[row, row] = np.sqrt(self.chi_square(df - row, factor[row, row]))
        return factor


class LatticeNoise(Noise):
    """Paired noise whose first normals, which matter most, lie on a lattice in each group."""

    def __init__(self, seed: np.random.SeedSequence, runs: int) -> None:
        super().__init__(seed, runs, paired=True)
        self._balanced = self.balanced_normal(_LATTICE_DIMENSIONS)

    def normal(self, *shape: int) -> Floats:
        if (count := math.prod(shape)) > len(self._balanced):
            return super().normal(*shape)
        taken, self._balanced = self._balanced[:count], self._balanced[count:]
        return taken.reshape(*shape, self.runs)
