"""Random variates for one chunk of runs. Runs lie along the last axis of every array."""

import math
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from .engine.functions import Floats

# The exact samplers balance this many runs against each other. Groups are independent, and
# standard errors come from the spread between them. Of g groups, run j is in group j % g.
GROUP = 128
LEAST_GROUPS = 32  # fewer would leave the standard error itself too uncertain
CHUNK_FLOATS = 2**19  # in the arrays of one chunk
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
    return _shifted(rng, _lattice(size, dimension), copies)


def _shifted(rng: np.random.Generator, lattice: Floats, copies: int) -> Floats:
    shifted = lattice[:, :, None] + rng.random((len(lattice), 1, copies))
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
        points = _shifted(self.rng, _lattice(GROUP, count)[:, : GROUP // 2], self.runs // GROUP)
        half = ndtri(points).reshape(count, -1)
        return np.concatenate([half, -half], axis=-1)

    def chi_square(self, df: ArrayLike, normal: Floats) -> Floats:
        """Exact chi-squares, for whole df >= 0, that follow `normal` smoothly.

        This is Marsaglia and Tsang's cube of a normal. Its few rejections are redrawn from a
        second stream, which keeps the first in step between designs.
        """
        df = np.asarray(df, dtype=float)
        scale = np.maximum(df, 2) / 2 - 1 / 3
        step = np.maximum(normal * (9 * scale) ** -0.5, 1e-15 - 1)
        root, square = 1 + step, step * step
        value = 2 * scale * root * root * root
        # The deficit below is at most 0.75 step^4 / min(root, 1), which spares most logarithms.
        spare = self.rng.standard_exponential(normal.shape) / scale
        candidates = np.flatnonzero(spare * np.minimum(root, 1) < 0.75 * square * square)
        if len(candidates):
            step = step.flat[candidates]
            deficit = step * (3 + step * (step - 1.5)) - 3 * np.log1p(step)
            rejected = candidates[spare.flat[candidates] < deficit]
            dfs = np.broadcast_to(df, value.shape).flat[rejected] if df.ndim else df
            value.flat[rejected] = self._spare.chisquare(np.maximum(dfs, 2), len(rejected))
        return value if df.min() >= 2 else np.where(df >= 2, value, df * normal * normal)


class LatticeNoise(Noise):
    """Paired noise whose first normals, which matter most, lie on a lattice in each group.

    Further axes before the runs list terms of a sum, and there the lattice holds just their total.
    """

    def __init__(self, paired: Noise, dimensions: int) -> None:
        vars(self).update(vars(paired))
        self._balanced = self.balanced_normal(min(dimensions, _LATTICE_DIMENSIONS))

    def normal(self, *shape: int) -> Floats:
        count, terms = math.prod(shape[:1]), math.prod(shape[1:])
        if count > len(self._balanced) or not terms:
            return super().normal(*shape)
        taken, self._balanced = self._balanced[:count], self._balanced[count:]
        if terms > 1:
            free = super().normal(count, terms)
            taken = free + (taken / terms**0.5 - free.mean(axis=1))[:, None]
        return taken.reshape(*shape, self.runs)
