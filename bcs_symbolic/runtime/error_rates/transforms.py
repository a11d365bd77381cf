"""One block's E exp(h score) along a ray of h, with estimates of its error.

The covariance estimate enters one column through two independent scalars: g = df / chi2(df - m + 1)
and R = 1 + chi2(m - 1) / chi2(df - m + 2). The generated transform is for given g and R.
"""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.fft import fft, ifft
from numpy.polynomial import chebyshev, polynomial
from scipy.special import loggamma

from .. import wishart
from ..designs import Block
from ..engine.functions import ARRAYS, SCALARS, Floats, Functions, Real
from ..noise import lattice_points
from .convergence import SKEWNESS, STANDARD_ERRORS, TERM_RATIO
from .scores import Law, Score, cumulant_terms

GROUPS = 16  # of points, whose spread gives the standard error
REFINEMENT = 1.5  # the factor by which a quadrature's nodes grow from one level to the next

_TOP_FREQUENCIES = 1 / 8  # the share that is watched, since a few can vanish by accident
_STIRLING_FROM = 1000  # half the degrees of freedom
_MOST_ENTRIES = 2**21  # of one array while sampling
_MOST_POINTS_AT_ONCE = 2**14
_LEAST_EIGENVALUE = 1e-14  # relative to their mean; a smaller one is rounding error


def log1p(z: np.ndarray) -> np.ndarray:
    """NumPy's own loses the digits of a small complex argument."""
    x, y, result = z.real, z.imag, np.empty_like(z)
    result.real, result.imag = np.log1p(x * (2 + x) + y * y) / 2, np.arctan2(y, 1 + x)
    return result


COMPLEX = Functions(log1p=log1p)


def nodes_in_r(digits: float, level: int) -> int:
    return 1 + round(digits * REFINEMENT ** (level + 1))


def quadrature_in_r(m: Real, df: Real, digits: float, count: int) -> tuple[Floats, Floats]:
    """Nodes for R along the last axis, and on a new first axis two rows of weights.

    The first row is a trapezoid rule in asinh(log(R - 1)). The second gives its gap from the rule
    on every other node. The tails are cut where their chance is about exp(-digits).
    """
    a, b = (m - 1) / 2, (df - m + 2) / 2
    if count == 1:
        ones = np.atleast_1d(1 + a)
        return ones, np.array([ones, 0 * ones])
    width = 2 * np.sqrt(1 / a + 1 / b)
    low, high = (np.arcsinh(math.sqrt(digits / 2) + digits / (x * width)) for x in (a, b))
    x = (low + high) * (np.arange(count) / (count - 1)) - low
    shift = width * np.sinh(x)
    weights = np.exp(a * shift - (a + b) * np.log1p(a / (a + b) * np.expm1(shift))) * np.cosh(x)
    coarse = weights * (np.arange(count) % 2)
    fine, coarse = (w / w.sum(axis=-1, keepdims=True) for w in (weights, coarse))
    return 1 + a / b * np.exp(shift), np.array([fine, fine - coarse])


_cached_quadrature = lru_cache(maxsize=64)(quadrature_in_r)


class Ray:
    """Values of h at even steps in log |h|, at an angle `lean` from the imaginary axis."""

    def __init__(self, low: float, step: float, count: int, lean: float) -> None:
        self.h = np.exp(low + step * np.arange(count)) * np.exp(1j * (math.pi / 2 + lean))
        self.step, self.lean = step, lean
        self._mellin = cache(self._new_mellin)  # blocks often share their degrees of freedom

    def aliasing(self, spectrum: np.ndarray) -> Real:
        """The grid's error: the highest frequencies in the FFT of the changes between nodes."""
        middle = len(self.h) // 2
        reach = max(2, int(middle * _TOP_FREQUENCIES))
        return self.step * abs(spectrum[..., middle - reach : middle + reach + 1]).max(axis=-1)

    def _new_mellin(self, df: float) -> np.ndarray:
        """log E (chi2(df) / df)^s, at the frequencies of the grid."""
        half = len(self.h) // 2
        a, s = df / 2, -1j * np.pi / self.step / half * np.arange(half + 1)
        if a < _STIRLING_FROM:
            values = loggamma(a + s) - math.lgamma(a) - s * math.log(a)
        else:  # by Stirling's series, since the large parts cancel
            values = (a + s - 0.5) * log1p(s / a) - s - s / (12 * a * (a + s))
        return np.concatenate([values[:half], values[:0:-1].conj()])

    def averaged(self, rows: np.ndarray, df: float, given: float = 0) -> "Transform":
        """E rows(h df / chi2(df)), which is a convolution in log |h|.

        With `given`, that chi-square is part of one with so many degrees of freedom, which is held.
        """
        mellin = self._mellin(df) - (self._mellin(given) if given else 0)
        changes = rows.copy()
        changes[..., 1:] -= rows[..., :-1]
        changes[..., 0] = 0
        spectrum = fft(changes)
        averages = rows[..., :1] + ifft(spectrum * np.exp(mellin)).cumsum(axis=-1)
        return Transform(averages, self.aliasing(spectrum[..., 0, :]))


class Transform(NamedTuple):
    """The first row is the value, and the others are error estimates.

    The norm of their effects on a result bounds its error, apart from the grid's `aliasing`.
    """

    rows: np.ndarray
    aliasing: Real


def _given_gain(
    score: Score, m: float, df: float, law: Law, ray: Ray, digits: float, level: int
) -> np.ndarray:
    """A column's transform, averaged over R, at the g whose reciprocal is the mean one."""
    R, weights = _cached_quadrature(m, df, digits, 1 if m == 1 else nodes_in_r(digits, level))
    z = ray.h * (df / (df - m + 1))
    return weights @ np.exp(score.transform(COMPLEX, z, R[:, None], *law))


def is_exact(block: Block) -> bool:
    return min(block.n_variables, block.columns) == 1


def of_block(
    score: Score, sizes: Sequence[float], ray: Ray, digits: float, block: Block, effort: int
) -> Transform:
    """An exact block's `effort` is its level in R. Another's is its points, or 0 for its series."""
    if is_exact(block):
        return exact(score, block, sizes, ray, digits, effort)
    if effort:
        return sampled(score, block, sizes, ray, digits, effort)
    return by_series(score, block, sizes, ray)


def exact(
    score: Score, block: Block, sizes: Sequence[float], ray: Ray, digits: float, level: int
) -> Transform:
    """A block with one column, or with one variable, whose columns then act as its rows."""
    m, columns, spectrum = block
    df = columns * (sum(sizes) - 2)
    law = Law(m * columns, sum(spectrum), *sizes)
    return ray.averaged(_given_gain(score, m, df, law, ray, digits, level), df - m + 1)


def by_series(score: Score, block: Block, sizes: Sequence[float], ray: Ray) -> Transform:
    """A block whose own series converges, though the whole design's may not.

    Its mean and variance stay in the exponent, since a strong signal can move them far.
    """
    orders = cumulant_terms(SCALARS, score, 3, block, *sizes)
    # At each order, the part of the logarithm from the first two cumulants, and from the others.
    normal = [polynomial.polyval(ray.h, [0, *terms[:2]]) for terms in orders]
    higher = [polynomial.polyval(ray.h, [0, 0, 0, *terms[2:]]) for terms in orders]
    first, second, third = score.exponential(ARRAYS, *higher[1:])
    # The last terms are taken for the error: doubled, and in either phase.
    last = np.array([third + normal[3], TERM_RATIO * (second + normal[2])])
    rows = np.exp(sum(normal)) * np.vstack([1 + first + second + third, 2 * last, 2j * last])
    return Transform(np.nan_to_num(rows), 0.0)


class _Columns(NamedTuple):
    """A block's columns as if they were independent. The first stands for all without signal."""

    signal: Floats  # of the others
    copies: Floats
    transforms: np.ndarray  # (column, h)
    product: np.ndarray
    slopes: np.ndarray  # of the product, in each of the transforms
    error_in_r: np.ndarray  # of the product
    aliasing: float


def _independent_columns(
    score: Score, block: Block, sizes: Sequence[float], ray: Ray, digits: float
) -> _Columns:
    """Given the trace of the covariance estimate."""
    m, columns, spectrum = block
    df, signal = columns * (sum(sizes) - 2), np.sort([x for x in spectrum if x > 0])
    d2, copies = np.r_[0, signal], np.r_[columns - len(signal), np.ones(len(signal))]
    level = 2 if df < 2 * m + 8 else 1  # with few spare degrees of freedom R has a long tail
    given_gain = _given_gain(score, m, df, Law(m, d2[:, None, None], *sizes), ray, digits, level)
    rows, aliasing = ray.averaged(given_gain, df - m + 1, given=m * df)
    transforms, errors = rows[:, 0], rows[:, 1]
    product = (transforms ** copies[:, None]).prod(axis=0)
    slopes = np.nan_to_num(copies[:, None] * product / transforms)
    error_in_r = (slopes * errors).sum(axis=0)
    return _Columns(signal, copies, transforms, product, slopes, error_in_r, aliasing.max())


def sampled(
    score: Score, block: Block, sizes: Sequence[float], ray: Ray, digits: float, points: int
) -> Transform:
    """Several columns, which are independent given the covariance estimate.

    The estimate's trace is integrated exactly, and so is each column alone. Only the columns'
    interaction, through the rest of the estimate, is averaged over fixed random points.
    """
    digits += math.log(block.columns)
    alone = _independent_columns(score, block, sizes, ray, digits)
    interaction, errors = _interaction(score, block, sizes, ray, digits, points, alone)
    rows = np.vstack([alone.product + interaction, alone.error_in_r, errors])
    df = block.columns * (sum(sizes) - 2)
    rows, aliasing = ray.averaged(rows, block.n_variables * df)
    return Transform(rows, max(aliasing, alone.aliasing))


def _interaction(
    score: Score,
    block: Block,
    sizes: Sequence[float],
    ray: Ray,
    digits: float,
    points: int,
    alone: _Columns,
) -> tuple[np.ndarray, np.ndarray]:
    """What the columns' dependence adds to their product, and an error estimate from each group.

    Each column's own transform, whose mean is known, serves as a control variate.
    """
    m, df, product = int(block.n_variables), block.columns * (sum(sizes) - 2), alone.product
    # The interaction is of second order, so it vanishes where the product is near 1 or 0.
    needed = np.flatnonzero(np.minimum(abs(1 - product) ** 2, abs(product)) > math.exp(-digits - 1))
    span = slice(needed.min(initial=len(product) - 1), needed.max(initial=0) + 1)
    rng, groups = np.random.default_rng(0), np.zeros((GROUPS, len(ray.h)), complex)
    most = min(_MOST_ENTRIES // max(alone.transforms.size, m**2), _MOST_POINTS_AT_ONCE)
    size = 2 ** int(math.log2(max(2, min(points, most) // GROUPS)))
    term_digits = digits + math.log1p(m + alone.signal.sum())
    for _ in range(rounds := math.ceil(points / GROUPS / size)):
        gains, shares = _spectra(rng, m, df, alone.signal, size)
        noise, signals = _logarithms(score, gains, shares, sizes, ray.h[span], term_digits)
        together = _mean_exponential(block.columns * noise + signals.sum(axis=0))
        groups[:, span] += together - product[span]
        for j in np.flatnonzero(alone.copies):
            single = _mean_exponential(noise + signals[j - 1] if j else noise)
            groups[:, span] -= alone.slopes[j, span] * (single - alone.transforms[j, span])
    mean = groups.mean(axis=0) / rounds
    allowance = STANDARD_ERRORS * (1 + SKEWNESS / math.sqrt(rounds * size * GROUPS))
    return mean, allowance * (groups / rounds - mean) / math.sqrt(GROUPS * (GROUPS - 1))


def _mean_exponential(logarithm: np.ndarray) -> np.ndarray:
    """Over the first axis. Single precision is ample beside the sampling error, and much faster."""
    size, angle = np.exp(logarithm.real.astype(np.float32)), logarithm.imag.astype(np.float32)
    real, imaginary = size * np.cos(angle), size * np.sin(angle)
    return real.mean(axis=0, dtype=float) + 1j * imaginary.mean(axis=0, dtype=float)


def _logarithms(
    score: Score,
    gains: Floats,
    shares: Floats,
    sizes: Sequence[float],
    h: np.ndarray,
    digits: float,
) -> tuple[np.ndarray, np.ndarray]:
    """A column's log transform without signal, and what each signal adds, as sums over the gains.

    A term is smooth in log(gain), so it is interpolated from a few gains.
    """
    logs = np.log(gains)
    centre, radius = (logs.max() + logs.min()) / 2, np.ptp(logs) / 2
    degree = math.ceil(digits / math.asinh(1 / radius))
    nodes = chebyshev.chebpts1(degree + 1)
    # The logarithm is linear in the number of values and in d2, so a unit of each is tabulated.
    values, d2 = np.eye(2)[..., None, None]
    z = np.exp(centre + radius * nodes)[:, None] * h
    at_nodes = score.transform(COMPLEX, z, 1.0, *Law(values, d2, *sizes))
    tables = np.linalg.inv(chebyshev.chebvander(nodes, degree)) @ at_nodes
    basis = chebyshev.chebvander((logs - centre) / radius, degree)
    sums = basis.sum(axis=-2), np.moveaxis(shares @ basis, -2, 0)
    noise, signals = (
        (x @ table.view(float)).view(complex) for x, table in zip(sums, tables, strict=True)
    )
    return noise, signals


def _spectra(
    rng: np.random.Generator, m: int, df: float, signal: Floats, size: int
) -> tuple[Floats, Floats]:
    """The mean eigenvalue of W over each of them, and each signal's share of their directions.

    Reflections that fix the signal's axes leave W with a banded factor of independent entries.
    """
    band = max(len(signal), 1)
    uniforms = lattice_points(rng, wishart.band_entries(m, band), size, GROUPS)
    factor = wishart.banded(np.moveaxis(uniforms, 0, -1), df, m, band)
    if len(signal):
        values, vectors = np.linalg.eigh(factor @ factor.mT)
    else:
        values, vectors = np.linalg.eigvalsh(factor @ factor.mT), factor
    mean = values.mean(axis=-1, keepdims=True)
    shares = signal[:, None] * vectors[..., : len(signal), :] ** 2
    return mean / np.maximum(values, _LEAST_EIGENVALUE * mean), shares
