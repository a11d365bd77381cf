"""One block's E exp(h score) along a ray of h, with rows of doubt that measure its error.

The covariance estimate enters one column through two independent scalars: g = df / chi2(df - m + 1)
and R = 1 + chi2(m - 1) / chi2(df - m + 2). The generated transform is for given g and R.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev, polynomial
from scipy.special import gammaincinv, loggamma, ndtri

from .designs import Block
from .functions import ARRAYS, SCALARS, Floats, Functions, Real
from .noise import lattice_points
from .scores import Score, cumulant_terms

STANDARD_ERRORS = 4  # that a sampled value is allowed


def log1p(z: np.ndarray) -> np.ndarray:
    """NumPy's own loses the digits of a small complex argument."""
    x, y, result = z.real, z.imag, np.empty_like(z)
    result.real, result.imag = np.log1p(x * (2 + x) + y * y) / 2, np.arctan2(y, 1 + x)
    return result


COMPLEX = Functions(log1p=log1p)


def stretches(m: Real, df: Real, digits: float, count: int) -> tuple[Floats, Floats]:
    """Nodes for R on a new last axis, and on a first axis two rows of weights.

    The first row is a trapezoid rule in asinh(log(R - 1)). The second gives its gap from the rule
    on every other node. `digits` says how far into the tails to go.
    """
    a, b = (np.asarray(x)[..., None] / 2 for x in (np.maximum(m - 1, 1e-300), df - m + 2))
    if count == 1:
        return np.ones_like(a), np.array([1 + 0 * a, 0 * a])
    width = 2 * np.sqrt(1 / a + 1 / b)
    low, high = (np.arcsinh(math.sqrt(digits / 2) + digits / (x * width)) for x in (a, b))
    x = (low + high) * np.linspace(0, 1, count) - low
    shift = width * np.sinh(x)
    weights = np.exp(a * shift - (a + b) * np.log1p(a / (a + b) * np.expm1(shift))) * np.cosh(x)
    coarse = weights * (np.arange(count) % 2)
    fine, coarse = (w / w.sum(axis=-1, keepdims=True) for w in (weights, coarse))
    return 1 + a / b * np.exp(shift), np.array([fine, fine - coarse])


class Ray(NamedTuple):
    """Values of h at even steps in log |h|."""

    h: np.ndarray
    step: float

    def roughness(self, values: np.ndarray) -> float:
        """What is left of a function at the highest frequencies that the grid holds."""
        changes, nodes = np.diff(values), np.arange(len(values) - 1)
        return self.step * max(abs(changes @ np.exp(1j * w * nodes)) for w in (-2.9, math.pi, 2.9))

    def averaged(self, values: np.ndarray, df: float) -> np.ndarray:
        """E values(h df / chi2(df)), which is a convolution in log |h|, for each row."""
        a, s = df / 2, -2j * np.pi * np.fft.fftfreq(len(self.h), self.step)
        if a < 1000:
            mellin = loggamma(a + s) - math.lgamma(a) - s * math.log(a)
        else:  # by Stirling's series, since the large parts cancel
            mellin = (a + s - 0.5) * log1p(s / a) - s - s / (12 * a * (a + s))
        changes = np.diff(values, prepend=values[:, :1])
        return values[:, :1] + np.fft.ifft(np.fft.fft(changes) * np.exp(mellin)).cumsum(axis=1)


class Transform(NamedTuple):
    """The first row is the value. The norm of the others' effects on a result bounds its error."""

    rows: np.ndarray
    roughness: float


def exact(
    score: Score, block: Block, sizes: tuple, ray: Ray, digits: float, level: int
) -> Transform:
    """A block with one column, or with one variable, whose columns then act as its rows."""
    m, columns, spectrum = block
    df = columns * (sum(sizes) - 2)
    R, weights = stretches(m, df, digits, 1 if m == 1 else 1 + round(digits * 1.5 ** (level + 1)))
    z = ray.h * df / (df - m + 1)
    values = weights @ np.exp(
        score.transform(COMPLEX, z, R[:, None], m * columns, sum(spectrum), *sizes)
    )
    return Transform(ray.averaged(values, df - m + 1), ray.roughness(values[0]))


def by_series(score: Score, block: Block, sizes: tuple, ray: Ray) -> Transform:
    """A block whose own series converges, though the whole design's may not."""
    orders = cumulant_terms(SCALARS, score, 3, block, *sizes)
    limit, *changes = (polynomial.polyval(ray.h, [0, *terms]) for terms in orders)
    first, second, third = score.exponential(ARRAYS, *changes)
    rows = np.exp(limit) * np.array([1 + first + second + third, 2 * third, second / 5])
    return Transform(np.nan_to_num(rows), 0.0)


def sampled(
    score: Score, block: Block, sizes: tuple, ray: Ray, digits: float, points: int
) -> Transform:
    """Given the estimate's eigenvalues and the signal's share of each, the rows are independent.

    The estimate's trace is independent of those, and is integrated exactly.
    """
    m, columns, spectrum = block
    df, size = columns * (sum(sizes) - 2), min(points // 16, 1024)
    rng, signal = np.random.default_rng(0), np.sort([x for x in spectrum if x > 0])[::-1]
    shifts = points // size
    together, groups = max(1, min(shifts, 2**20 // (size * max(len(ray.h), int(m) ** 2)))), []
    for _ in range(0, shifts, together):
        gains, shares = _spectra(rng, int(m), df, signal, size, together)
        # Each row's logarithm is smooth in log(gain), so it is interpolated from a few gains.
        logs = np.log(gains)
        centre, radius = (logs.max() + logs.min()) / 2, np.ptp(logs) / 2
        degree = math.ceil((digits + math.log(m * columns + signal.sum())) / math.asinh(1 / radius))
        nodes = chebyshev.chebpts1(degree + 1)
        z = np.exp(centre + radius * nodes)[:, None] * ray.h
        tables = [score.transform(COMPLEX, z, 1.0, *x, *sizes) for x in ((columns, 0), (0, 1))]
        table = np.vstack(np.linalg.inv(chebyshev.chebvander(nodes, degree)) @ tables)
        basis = chebyshev.chebvander((logs - centre) / radius, degree)
        sums = (np.stack([np.ones_like(shares), shares], axis=-2) @ basis).reshape(
            *logs.shape[:2], -1
        )
        # Single precision is ample beside the sampling error, and several times faster.
        size_of, angle = (
            (sums @ np.ascontiguousarray(x)).astype(np.float32) for x in (table.real, table.imag)
        )
        real, imaginary = (
            (np.exp(size_of) * f(angle)).mean(axis=0, dtype=float) for f in (np.cos, np.sin)
        )
        groups.append(real + 1j * imaginary)
    values = np.vstack(groups)
    mean, count = values.mean(axis=0), len(values)
    doubts = STANDARD_ERRORS * (values - mean) / math.sqrt(count * (count - 1))
    return Transform(ray.averaged(np.vstack([mean, doubts]), m * df), ray.roughness(mean))


def _spectra(
    rng: np.random.Generator, m: int, df: float, signal: Floats, size: int, copies: int
) -> tuple[Floats, Floats]:
    """Reciprocal eigenvalues of W over their mean, and the signal along each, (size, copies, m).

    Reflections that fix the signal's axes leave W with a banded factor of independent entries.
    """
    band = max(len(signal), 1)
    column, offset = np.nonzero(np.add.outer(np.arange(m), np.arange(band + 1)) < m)
    uniforms = np.moveaxis(lattice_points(rng, len(column), size, copies), 0, -1)
    entries = ndtri(uniforms)
    edge = (offset == 0) | (offset == band)
    dfs = np.where(offset, m - band - column, df - column)[edge]
    entries[..., edge] = np.sqrt(2 * gammaincinv(dfs / 2, uniforms[..., edge]))
    factor = np.zeros((size, copies, m, m))
    factor[..., column + offset, column] = entries
    values, vectors = np.linalg.eigh(factor @ factor.mT)
    mean = values.mean(axis=-1, keepdims=True)
    return mean / np.maximum(values, 1e-14 * mean), signal @ vectors[..., : len(signal), :] ** 2
