"""The contrast block in the eigenbasis of its estimated precision, where rows are independent.

Eigenvalues and rotations cost far more than the rest of a run and matter far less, so several
runs of one group share them, each matching eigenvalues to rows in its own random order.
"""

import numpy as np
from scipy.linalg.lapack import dsterf

from .arguments import require
from .functions import Floats
from .noise import GROUP, Noise


def reuse_count(noise: Noise, dimension: int) -> int:
    """How many runs share a draw: a power of two, and far fewer when the runs are handed out."""
    wanted = max(dimension, 8) if noise.paired else max(dimension // 16, 1)
    return min(GROUP, 1 << (wanted.bit_length() - 1))


def precision_eigenvalues(noise: Noise, dimension: int, df: float) -> Floats:
    """Eigenvalues of df * inv(Wishart(df, I)) in random order, (dimension, runs)."""
    message = "to simulate three or more sites, n_variables must be at most 10,000, got {m:,}"
    require(dimension > 10_000, message, m=dimension)
    shared = noise.thinned(reuse_count(noise, dimension))
    steps = np.arange(dimension)[:, None]
    # The squared entries of the bidiagonal factor that Householder reflections leave.
    main = shared.chi_square(df - steps, shared.normal(dimension))
    below = shared.chi_square(dimension - 1 - steps, shared.normal(dimension))[:-1]
    beside = np.sqrt(main[:-1] * below)
    main[1:] += below
    if dimension > 1:
        main = np.array([dsterf(*bands)[0] for bands in zip(main.T, beside.T, strict=True)]).T
    orders = noise.runs // 2 if noise.paired else noise.runs
    order = noise.rng.permuted(np.broadcast_to(steps, (dimension, orders)), axis=0)
    if noise.paired:
        order = np.concatenate([order, dimension - 1 - order], axis=1)
    return (df / main)[order, np.arange(noise.runs) % shared.runs]


def random_frames(noise: Noise, dimension: int, rank: int) -> Floats:
    """Haar-distributed orthonormal columns, (runs / reuse, dimension, rank)."""
    count = noise.runs // reuse_count(noise, dimension)
    frames, triangle = np.linalg.qr(noise.rng.standard_normal((count, dimension, rank)))
    return frames * np.sign(triangle.diagonal(axis1=1, axis2=2))[:, None]


def for_every_run(noise: Noise, shared: Floats) -> Floats:
    """Spread shared draws, on the first axis, over the runs on the last."""
    return np.tile(np.moveaxis(shared, 0, -1), noise.runs // len(shared))
