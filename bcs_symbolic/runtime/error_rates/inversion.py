"""The chance that a two-class score is negative, from its transform by Gil-Pelaez's formula.

The path of integration leans towards the side on which the transform dies out. Every grid is
refined until its gap from a coarser one is within the tolerance, so no accuracy is assumed.
"""

import math
from functools import partial

import numpy as np
from numpy.fft import fft

from ..designs import Block, BlockDesign
from ..engine.arguments import unmet
from ..engine.broadcasting import take
from ..engine.functions import ARRAYS, SCALARS, Floats, Real
from . import transforms
from .convergence import TWO_CLASSES, converged
from .scores import Score, clarity
from .transforms import COMPLEX, GROUPS, Ray, Transform, log1p, nodes_in_stretch, stretches
from .two_class import seen_from

TOLERANCE, LEAST_TOLERANCE = 2e-4, 1e-9

_MOST_NODES = 2**21  # of one design's grid; a design that needs more is left to the sampler
_FIRST_POINTS = 4 * GROUPS
_MOST_POINTS = 2**18  # sampled for one block, unless the default tolerance needs more
_MOST_EIGENVALUES = 100  # at one point, unless the default tolerance needs more


def _lean(log_odds: Real, drift: Real, against: Real) -> Real:
    """The path's angle from the imaginary axis, which must damp exp(h log_odds).

    A normal transform dies out within pi/4 of the axis. One whose mean lies z standard deviations
    the other way first grows, unless the angle is under 1/z; `against(side)` gives that z.
    """
    side = np.copysign(1.0, log_odds + (log_odds == 0) * drift)
    return side / np.maximum(8 / np.pi, against(side))


def one_block(score: Score, tolerance: float, design: BlockDesign, population: Floats) -> Floats:
    """Designs that are one block with an exact law; NaN for the others.

    Divided by g, the score's priors' term is a chi-square, so only R is left to average over.
    """
    result, present = np.full(len(population), np.nan), 0 * population
    m, columns, d2 = present, present, present
    for block in design.blocks:
        here = block.columns > 0
        m, columns = m + here * block.n_variables, columns + block.columns
        d2, present = sum(block.signal, d2), present + here
    values = m, columns, d2, *seen_from(ARRAYS, design, population)
    pending = np.flatnonzero((present == 1) & (np.minimum(m, columns) == 1))
    levels = np.zeros((len(result), 3), int)  # of the nodes in h and in R, and of the path's length
    levels[m == 1] = 2, -1, 0
    while len(pending):
        level = levels[pending[0]]
        rows = pending[(levels[pending] == level).all(axis=1)]
        digits = math.log(8 / tolerance)
        across = nodes_in_stretch(digits, level[1]) if level[1] >= 0 else 1
        nodes = round(2 * digits * 1.5 ** level[0]), across
        settled = np.ones(len(rows), bool)
        if math.prod(nodes) <= _MOST_NODES:
            rows = rows[: max(1, 2**16 // math.prod(nodes))]
            value, errors = _one_block(score, digits, nodes, level[2], *take(values, rows))
            settled = ~(errors.sum(axis=1) > tolerance)
            result[rows[settled]] = value[settled].clip(0, 1)
            levels[rows] += errors > tolerance / 3
        pending = np.setdiff1d(pending, rows[settled], assume_unique=True)
    return result


def _one_block(
    score: Score, digits: float, nodes: tuple[int, int], longer: int, *design: Floats
) -> tuple[Floats, Floats]:
    """The value and its three errors. The axes are (designs, R, h), and h runs on a hyperbola."""
    m, columns, d2, n1, n2, log_odds = (x[:, None, None] for x in design)
    df, law = columns * (n1 + n2 - 2), (m * columns, d2, n1, n2)
    R, weights = stretches(m[:, 0], df[:, 0], digits, nodes[1])
    shape, scale = (df - m + 1) / 2, 2 * log_odds / df
    mean, variance = score.spread(ARRAYS, R[..., None], *law)
    mean, variance = mean + shape * scale, variance + shape * scale**2
    drift = (mean / np.sqrt(variance))[:, :1]  # at the least R, where it is strongest
    slope = np.tan(_lean(log_odds, drift, lambda side: -side * drift))
    unit = 2 / np.sqrt(variance + (drift * slope > 0) * mean**2 / 4)

    def on_path(x: np.ndarray, at: slice) -> tuple[np.ndarray, np.ndarray]:
        """The logarithm of the transform, and dh / h over dx."""
        sinh, cosh = np.sinh(x), np.cosh(x)
        path = 1j * sinh - slope * sinh * sinh / (1 + cosh)
        h = unit[:, at] * path
        logarithm = score.transform(COMPLEX, h, R[:, at, None], *law)
        if log_odds.any():
            logarithm -= shape * log1p(-scale * h)
        return logarithm, (1j * cosh - slope * sinh) / path

    # The path ends where the transform, at the middle R, has fallen past the tolerance.
    probes = 1.2 ** np.arange(26)
    alive = on_path(probes, slice(nodes[1] // 2, nodes[1] // 2 + 1))[0].real > -digits
    end = 1.2 ** (1 + longer) * (alive * probes).max(axis=-1, keepdims=True, initial=1)
    steps = np.arange(nodes[0])
    logarithm, measure = on_path(end * np.maximum(steps / steps[-1], 1e-30), slice(None))
    size = np.exp(logarithm.real)
    integrand = size * abs(measure) * np.sin(logarithm.imag + np.angle(measure))
    rules = np.cos(np.outer(steps, [0, np.pi, 2.9]))
    rules[0] /= 2
    sums = integrand @ rules * (end / steps[-1] / np.pi)
    value, by_stretch = (weights * sums[..., 0]).sum(axis=-1)
    errors = abs(sums[..., 1:]).max(axis=-1), size[..., -1]
    by_step, by_end = ((weights[0] * error).sum(axis=-1) for error in errors)
    return 0.5 - value, np.column_stack([by_step, abs(by_stretch), by_end])


def several_blocks(
    score: Score, tolerance: float, design: BlockDesign, population: Floats
) -> Floats:
    """One design of any blocks, on a grid in log |h|; NaN if that would be too large."""
    design, population = take((design, population), 0)
    *sizes, log_odds = map(float, seen_from(SCALARS, design, population))
    blocks = [Block(float(m), float(r), [*map(float, x)]) for m, r, x in design.blocks if r]
    efforts = [_first_effort(block, sizes, tolerance) for block in blocks]
    digits = reach = math.log(16 / tolerance)
    while True:
        lean, low, high = _extent(score, blocks, sizes, log_odds, reach)
        step = math.pi * abs(lean) / (digits - 3) * (digits / reach) ** 2
        if not (count := (high - low) / step) < _MOST_NODES / 32:
            return np.full(1, np.nan)
        ray = Ray(low, step, 16 * math.ceil(count / 16), lean)
        transform = partial(transforms.of_block, score, sizes, ray, digits)
        parts = [*map(transform, blocks, efforts)]
        while True:
            total, errors, grid_error = _product(ray, log_odds, parts)
            if not grid_error <= tolerance / 4:
                break
            if not (error := sum(errors)) > 0.75 * tolerance:
                return np.clip([0.5 - (lean + step * total.imag.sum()) / math.pi], 0, 1)
            i = errors.index(max(errors))
            exact = transforms.is_exact(blocks[i])
            if not exact and blocks[i].n_variables > _MOST_EIGENVALUES and error < TOLERANCE / 2:
                raise unmet(tolerance, 2 * error)
            efforts[i] = efforts[i] + 1 if exact else _more_points(efforts[i], error, tolerance)
            parts[i] = transform(blocks[i], efforts[i])
        reach *= 1.2


def _first_effort(block: Block, sizes: list[float], tolerance: float) -> int:
    clear = converged(TWO_CLASSES, tolerance, *clarity(SCALARS, [block], *sizes), 0)
    return 0 if clear or transforms.is_exact(block) else _FIRST_POINTS


def _product(
    ray: Ray, log_odds: float, parts: list[Transform]
) -> tuple[np.ndarray, list[float], float]:
    """The score's transform, and the error in its integral from each block and from the grid."""
    factors = np.array([np.exp(log_odds * ray.h), *(x.rows[0] for x in parts), np.ones(len(ray.h))])
    before, after = factors.cumprod(axis=0), factors[::-1].cumprod(axis=0)[::-1]
    effects = ((x.rows[1:] @ (before[i] * after[i + 2])).imag for i, x in enumerate(parts))
    errors = [ray.step / math.pi * math.sqrt(effect @ effect) for effect in effects]
    total = before[-1]
    roughness = ray.roughness(fft(total[1:] - total[:-1], len(total)))
    # What a convolution moves off one end of the grid returns at the other, and shifts all of it.
    ends = abs(1 - total[round(1 / ray.step)]) * ray.step * len(total) / 16 + abs(total[-1])
    return total, errors, ends + max(roughness, *(x.roughness for x in parts))


def _more_points(points: int, error: float, tolerance: float) -> int:
    """The error falls as the root of the points. Past the limit, only the default is pursued."""
    wanted = points * (error / tolerance / 0.6) ** 2
    if tolerance < TOLERANCE and wanted > _MOST_POINTS and points >= 2**10:
        raise unmet(tolerance, min(2 * tolerance * math.sqrt(wanted / _MOST_POINTS), TOLERANCE))
    return math.ceil(min(wanted, 8 * points)) or _FIRST_POINTS


def _extent(
    score: Score, blocks: list[Block], sizes: list[float], log_odds: float, digits: float
) -> tuple[float, float, float]:
    """The ray's lean, and the range of log |h| in which some transform is neither 1 nor 0."""
    m, columns, d2 = np.array([(*block[:2], sum(block.signal)) for block in blocks]).T[..., None]
    df, law = columns * (sum(sizes) - 2), (m * columns, d2, *sizes)
    gain = df / (df - m + 1)
    mean, variance = score.spread(ARRAYS, 1.0, *law)
    sd = np.sqrt(variance)
    lean = float(
        _lean(
            log_odds,
            (gain * mean).sum(),
            lambda side: np.linalg.norm((side * mean / sd).clip(None, 0)),
        )
    )
    scale = abs(log_odds) + (gain * (abs(mean) + sd * np.sqrt(gain))).sum()
    # Where a block's columns are averaged one by one, the last to die out has no signal.
    law = np.where(m > 1, m, columns), d2 * (np.minimum(m, columns) == 1), *sizes
    probes = (
        np.arange(-2.0, 40 + min(2 * digits, 200)) - np.log(score.spread(ARRAYS, 1.0, *law)[1]) / 2
    )
    alive = (
        score.transform(COMPLEX, np.exp(probes + 1j * (math.pi / 2 + lean)), 1.0, *law).real
        > -digits
    )
    high = (np.where(alive, probes, probes[:, :1]) - np.log(gain)).max() + 2
    return lean, -math.log(scale) - (digits + 1.5) * (2 if (df == m).any() else 1), high
