"""The chance that a two-class score is negative, from its transform by Gil-Pelaez's formula.

The path of integration leans towards the side on which the transform dies out. Every grid is
refined until its gap from a coarser one is within the tolerance, so no accuracy is assumed.
Throughout, `digits` is a natural logarithm: what is below exp(-digits) may be neglected.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.fft import fft

from ..designs import Block, BlockDesign
from ..engine.arguments import unmet
from ..engine.broadcasting import take
from ..engine.functions import ARRAYS, SCALARS, Floats, Real
from . import transforms
from .convergence import MOST_GROWTH, TWO_CLASSES, converged
from .scores import Law, Score, clarity
from .transforms import (
    COMPLEX,
    GROUPS,
    REFINEMENT,
    Ray,
    Transform,
    log1p,
    nodes_in_r,
    quadrature_in_r,
)
from .two_class import seen_from

TOLERANCE, LEAST_TOLERANCE = 2e-4, 1e-9

_MOST_NODES = 2**21  # of one design's grid; a design that needs more is left to the sampler
_FIRST_POINTS = 4 * GROUPS
_MOST_POINTS = 2**18  # sampled for one block, unless the default tolerance needs more
_MOST_EIGENVALUES = 100  # at one point, unless the default tolerance needs more
_LEAST_POINTS_TO_REFUSE = 2**10  # fewer cannot tell how many a tolerance would need
_NODES_AT_ONCE = 2**16  # few enough to stay in the cache
_STEEPEST_LEAN = np.pi / 8  # the middle of the sector in which a normal transform dies out
_LENGTHENING = 1.2  # the factor by which a path grows
_LOW_MARGIN = 3  # in log |h|; with less, the first grid is often refused and another is needed
_PROBES = _LENGTHENING ** np.arange(26)  # the places at which a hyperbola may end
# Frequencies, in radians a node. The first sums the integrand, and the second gives the gap from
# the rule on every other node. That gap can vanish by accident, so a nearby frequency is tried too.
_FREQUENCIES = 0, np.pi, 2.9


class _Levels(NamedTuple):
    """How often each part of a one-block grid has been refined."""

    in_h: int
    in_r: int  # negative for a single node
    length: int


# With one variable R is 1, and the transform dies out slowly, so h starts with more nodes.
_ONE_VARIABLE = _Levels(in_h=2, in_r=-1, length=0)


class _OneBlock(NamedTuple):
    """Designs of one block, seen from one class."""

    n_variables: Floats
    columns: Floats
    d2: Floats
    own_size: Floats
    other_size: Floats
    log_odds: Floats


def _lean(log_odds: Real, drift: Real, against: Real) -> Real:
    """The path's angle from the imaginary axis, which must damp exp(h log_odds).

    A normal transform dies out within pi/4 of the axis. One whose mean lies z standard deviations
    the other way first grows, unless the angle is under 1/z; `against(side)` gives that z.
    """
    side = np.copysign(1.0, np.where(log_odds == 0, drift, log_odds))
    return side / np.maximum(1 / _STEEPEST_LEAN, against(side))


def one_block(score: Score, tolerance: float, design: BlockDesign, population: Floats) -> Floats:
    """Designs that are one block with an exact law; NaN for the others.

    Divided by g, the score's priors' term is a chi-square, so only R is left to average over.
    """
    result, n_blocks = np.full(len(population), np.nan), 0 * population
    m, columns, d2 = n_blocks, n_blocks, n_blocks
    for block in design.blocks:
        present = block.columns > 0
        m, columns = np.where(present, block.n_variables, m), columns + block.columns
        d2, n_blocks = sum(block.signal, d2), np.where(present, n_blocks + 1, n_blocks)
    designs = _OneBlock(m, columns, d2, *seen_from(ARRAYS, design, population))
    pending = np.flatnonzero((n_blocks == 1) & (np.minimum(m, columns) == 1))
    levels, digits = np.zeros((len(result), len(_Levels._fields)), int), math.log(8 / tolerance)
    levels[m == 1] = _ONE_VARIABLE
    while len(pending):
        level = _Levels(*levels[pending[0]])
        rows = pending[(levels[pending] == levels[pending[0]]).all(axis=1)]
        in_h = round(2 * digits * REFINEMENT**level.in_h)
        in_r = nodes_in_r(digits, level.in_r) if level.in_r >= 0 else 1
        if in_h * in_r <= _MOST_NODES:
            rows = rows[: max(1, _NODES_AT_ONCE // (in_h * in_r))]
            value, errors = _on_grid(score, take(designs, rows), digits, in_h, in_r, level.length)
            levels[rows] += errors > tolerance / len(level)
            settled = ~(errors.sum(axis=1) > tolerance)
            rows = rows[settled]
            result[rows] = value[settled].clip(0, 1)
        pending = np.setdiff1d(pending, rows, assume_unique=True)
    return result


class _Hyperbola:
    """A path in h for each design and each node in R. The axes are (designs, R, h)."""

    def __init__(self, score: Score, designs: _OneBlock, digits: float, in_r: int) -> None:
        m, columns, d2, n1, n2, log_odds = (x[:, None, None] for x in designs)
        df = columns * (n1 + n2 - 2)
        self.score, self.law = score, Law(m * columns, d2, n1, n2)
        self.R, self.weights = quadrature_in_r(m[:, 0], df[:, 0], digits, in_r)
        self.shape, self.scale = (df - m + 1) / 2, 2 * log_odds / df  # of the priors' gamma term
        mean, variance = score.spread(ARRAYS, self.R[..., None], *self.law)
        mean, variance = mean + self.shape * self.scale, variance + self.shape * self.scale**2
        drift = (mean / np.sqrt(variance))[:, :1]  # at the least R, where it is strongest
        self.slope = np.tan(_lean(log_odds, drift, lambda side: -side * drift))
        # On a path that leans with the drift, the mean damps the transform as well.
        self.unit = 2 / np.sqrt(np.where(drift * self.slope > 0, variance + mean**2 / 4, variance))

    def at(self, x: np.ndarray, in_r: slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """The logarithm of the transform, and dh / h over dx."""
        sinh, cosh = np.sinh(x), np.cosh(x)
        path = 1j * sinh - self.slope * sinh * sinh / (1 + cosh)
        h = self.unit[:, in_r] * path
        logarithm = self.score.transform(COMPLEX, h, self.R[:, in_r, None], *self.law)
        if self.scale.any():
            logarithm -= self.shape * log1p(-self.scale * h)
        return logarithm, (1j * cosh - self.slope * sinh) / path

    def last_probe(self, digits: float) -> Floats:
        """The last at which the transform, at the middle R, is not negligible."""
        middle = self.R.shape[-1] // 2
        logarithm, _ = self.at(_PROBES, slice(middle, middle + 1))
        return np.where(logarithm.real > -digits, _PROBES, 1).max(axis=-1, keepdims=True)


def _on_grid(
    score: Score, designs: _OneBlock, digits: float, in_h: int, in_r: int, length: int
) -> tuple[Floats, Floats]:
    """The trapezoid rule on so many nodes, and a column of error estimates for each level."""
    path, steps = _Hyperbola(score, designs, digits, in_r), np.arange(in_h)
    end = _LENGTHENING ** (1 + length) * path.last_probe(digits)
    # The first node lies just beside the pole at 0, where the integrand has a limit.
    logarithm, measure = path.at(end * np.maximum(steps / steps[-1], 1e-30))
    size = np.exp(logarithm.real)
    integrand = size * abs(measure) * np.sin(logarithm.imag + np.angle(measure))
    rules = np.cos(np.outer(steps, _FREQUENCIES))
    rules[0] /= 2
    sums = integrand @ rules * (end / steps[-1] / np.pi)
    value, error_in_r = (path.weights * sums[..., 0]).sum(axis=-1)
    error_in_h = (path.weights[0] * abs(sums[..., 1:]).max(axis=-1)).sum(axis=-1)
    truncation = (path.weights[0] * size[..., -1]).sum(axis=-1)
    return 0.5 - value, np.column_stack([error_in_h, abs(error_in_r), truncation])


def several_blocks(
    score: Score, tolerance: float, design: BlockDesign, population: Floats
) -> Floats:
    """One design of any blocks, on a grid in log |h|; NaN if that would be too large.

    A quarter of the tolerance is for the grid, and the rest for the blocks' transforms.
    """
    design, population = take((design, population), 0)
    *sizes, log_odds = map(float, seen_from(SCALARS, design, population))
    blocks = [Block(float(m), float(r), [*map(float, x)]) for m, r, x in design.blocks if r]
    efforts = [_first_effort(block, sizes, tolerance) for block in blocks]
    digits = grid_digits = math.log(16 / tolerance)
    while ray := _ray(score, blocks, sizes, log_odds, digits, grid_digits):
        transform = partial(transforms.of_block, score, sizes, ray, digits)
        parts = [*map(transform, blocks, efforts)]
        while (found := _integral(ray, log_odds, parts)).grid_error <= tolerance / 4:
            if not (error := sum(found.block_errors)) > 0.75 * tolerance:
                return np.clip([found.chance], 0, 1)
            i = found.block_errors.index(max(found.block_errors))
            efforts[i] = _more_effort(blocks[i], efforts[i], error, tolerance)
            parts[i] = transform(blocks[i], efforts[i])
        grid_digits *= _LENGTHENING
    return np.full(1, np.nan)


def _first_effort(block: Block, sizes: list[float], tolerance: float) -> int:
    clear = converged(TWO_CLASSES, tolerance, *clarity(SCALARS, [block], *sizes), 0)
    return 0 if clear or transforms.is_exact(block) else _FIRST_POINTS


def _more_effort(block: Block, effort: int, error: float, tolerance: float) -> int:
    """The next level, or else more points. Past the limits, only the default is pursued."""
    if transforms.is_exact(block):
        return effort + 1
    if block.n_variables > _MOST_EIGENVALUES and error < TOLERANCE / 2:
        raise unmet(tolerance, 2 * error)
    # The error falls as the root of the points. Aim a little below the blocks' share.
    wanted = effort * (error / tolerance / 0.6) ** 2
    if tolerance < TOLERANCE and wanted > _MOST_POINTS and effort >= _LEAST_POINTS_TO_REFUSE:
        raise unmet(tolerance, min(2 * tolerance * math.sqrt(wanted / _MOST_POINTS), TOLERANCE))
    return math.ceil(min(wanted, MOST_GROWTH * effort)) or _FIRST_POINTS


class _Integral(NamedTuple):
    chance: float
    block_errors: list[float]
    grid_error: float


def _integral(ray: Ray, log_odds: float, parts: list[Transform]) -> _Integral:
    """Gil-Pelaez's formula on the product of the blocks' transforms."""
    factors = np.array([np.exp(log_odds * ray.h), *(x.rows[0] for x in parts), np.ones(len(ray.h))])
    before, after = factors.cumprod(axis=0), factors[::-1].cumprod(axis=0)[::-1]
    effects = ((x.rows[1:] @ (before[i] * after[i + 2])).imag for i, x in enumerate(parts))
    errors = [ray.step / math.pi * math.sqrt(effect @ effect) for effect in effects]
    total = before[-1]
    aliasing = ray.aliasing(fft(total[1:] - total[:-1], len(total)))
    # What a convolution moves off one end of the grid returns at the other, and shifts all of it.
    shift = abs(1 - total[round(1 / ray.step)])
    ends = shift * ray.step * len(total) / math.pi + abs(total[-1])
    chance = 0.5 - (ray.lean + ray.step * total.imag.sum()) / math.pi
    return _Integral(chance, errors, ends + max(aliasing, *(x.aliasing for x in parts)))


def _ray(
    score: Score,
    blocks: list[Block],
    sizes: list[float],
    log_odds: float,
    digits: float,
    grid_digits: float,
) -> Ray | None:
    """A grid over the range in which some transform is neither 1 nor 0; None if too large.

    As `grid_digits` grows beyond `digits`, it becomes both longer and finer.
    """
    m, columns, d2 = np.array([(*block[:2], sum(block.signal)) for block in blocks]).T[..., None]
    df = columns * (sum(sizes) - 2)
    gain = df / (df - m + 1)
    mean, variance = score.spread(ARRAYS, 1.0, *Law(m * columns, d2, *sizes))
    sd = np.sqrt(variance)

    def against(side: float) -> Real:
        return np.linalg.norm((side * mean / sd).clip(None, 0))

    lean = float(_lean(log_odds, (gain * mean).sum(), against))
    scale = abs(log_odds) + (gain * (abs(mean) + sd * np.sqrt(gain))).sum()
    # The transform leaves 1 as h does, or as its root if a block has no spare degree of freedom.
    low = -math.log(scale) - (grid_digits + _LOW_MARGIN) * (2 if (df == m).any() else 1)
    # Where a block's columns are averaged one by one, the last to die out has no signal.
    slowest = Law(np.where(m > 1, m, columns), np.where(np.minimum(m, columns) == 1, d2, 0), *sizes)
    high = (_last_probes(score, slowest, lean, grid_digits) - np.log(gain)).max() + 2  # a margin
    # The trapezoid rule's error falls exponentially in the lean over the step.
    step = math.pi * abs(lean) / (digits - 3) * (digits / grid_digits) ** 2
    if not (count := (high - low) / step) < _MOST_NODES / 32:  # R takes a few dozen nodes too
        return None
    return Ray(low, step, 16 * math.ceil(count / 16), lean)  # a length that suits the FFT


def _last_probes(score: Score, law: Law, lean: float, digits: float) -> Floats:
    """For each block, the last of many log |h| at which its transform is not negligible."""
    # From the scale of the standard deviation, until even a decay as h^(-1/2) has run its course.
    _, variance = score.spread(ARRAYS, 1.0, *law)
    probes = np.arange(-2.0, 40 + min(2 * digits, 200)) - np.log(variance) / 2
    logarithm = score.transform(COMPLEX, np.exp(probes + 1j * (math.pi / 2 + lean)), 1.0, *law)
    return np.where(logarithm.real > -digits, probes, probes[:, :1]).max(axis=1, keepdims=True)
