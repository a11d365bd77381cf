"""The multivariate normal CDF: deterministic, vectorised, and right for singular covariances.

Ranks one and two have closed forms. Above that, follow the correlations I + t (R - I) from
t = 0 to 1. Let P[A] be the probability that the variables outside A keep below their limits, given
that those in A sit on theirs; z and sin(θ) are the conditional limits and correlations. Then, by
Plackett's identity,

    dP[A] = Σ_j φ(z_j|A) P[A+j] dz_j|A + Σ_j<k φ(z_j|A) φ(z_k|A+j) P[A+j+k] dθ_jk|A.

The system is triangular, so all subsets are integrated on one grid, the largest first. The cost is
linear in the number of nodes, where nested quadrature would raise it to the power l / 2. That pays
for a grid fine enough to follow R all the way to singularity.
"""

from collections.abc import Callable
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray
from scipy.special import ndtr, owens_t

from ..engine.functions import Floats

Indices = NDArray[np.intp]

FAR = 40.0  # the normal density and tail underflow this many standard deviations out
_TINY = 1e-100
_ROUNDED_ONE = 1 - 1e-15
# The path stops at this eigenvalue; below it the partial correlations are mostly rounding error.
_LEAST_EIGENVALUE = 1e-13
_BLOCK = 2**16  # array entries in one pass: few enough to stay in the cache
_PARALLEL = 1 - 1e-8  # two sides with a larger |ρ| are too close for the closed form at rank two
_UNFINISHED = 1e-4  # a pair with a smaller cos θ at the path's end still has mass to add


class _Grid(NamedTuple):
    log_condition: float  # the largest that it serves
    nodes: int  # in each panel
    panels: int


_GRIDS = (
    _Grid(1.0, 8, 1),
    _Grid(2.0, 10, 1),
    _Grid(3.0, 13, 1),
    _Grid(4.5, 18, 1),
    _Grid(7.0, 27, 1),
    _Grid(11.0, 22, 2),
    _Grid(18.0, 24, 3),
    _Grid(np.inf, 24, 4),
)


def normal_cdf(limits: Floats, cov: Floats) -> Floats:
    """P(N(0, cov) <= limits), for limits (..., l) and cov (..., l, l) with a positive diagonal."""
    (value,) = blockwise(
        lambda z, corr, _: [standard_cdf(z, corr)], limits, cov, cov.shape[-1] ** 2
    )
    return value


def blockwise(
    function: Callable[[Floats, Floats, Floats], list[Floats]],
    limits: Floats,
    cov: Floats,
    point_size: int,
) -> list[Floats]:
    """Map function(standardised limits, correlations, deviations) over a batch, block by block.

    `point_size` is the length of the function's largest array for one point. Points with a NaN are
    replaced by harmless ones on the way in, and come out as NaN.
    """
    l = cov.shape[-1]
    if limits.shape != cov.shape[:-1]:
        limits, cov = np.broadcast_arrays(limits[..., None], cov)
        limits = limits[..., 0]
    shape, limits, cov = limits.shape[:-1], limits.reshape(-1, l), cov.reshape(-1, l, l)
    step = max(1, 4 * _BLOCK // point_size)
    results: list[Floats] = []
    for start in range(0, max(len(limits), 1), step):
        b, c = limits[start : start + step], cov[start : start + step]
        missing = np.empty(0, dtype=np.intp)
        if np.isnan(b).any() or not np.isfinite(c).all():
            missing = np.flatnonzero(np.isnan(b).any(axis=1) | ~np.isfinite(c).all(axis=(1, 2)))
            b, c = b.copy(), c.copy()
            b[missing], c[missing] = 0.0, np.eye(l)
        parts = function(*standardise(b, c))
        results = results or [np.empty((len(limits), *part.shape[1:])) for part in parts]
        for result, part in zip(results, parts, strict=True):
            part[missing] = np.nan
            result[start : start + step] = part
    return [result.reshape(shape + result.shape[1:]) for result in results]


def standardise(limits: Floats, cov: Floats) -> tuple[Floats, Floats, Floats]:
    """Limits (n, l) in standard deviations and within ±FAR, the correlations, the deviations."""
    sd = np.sqrt(cov.diagonal(axis1=1, axis2=2))
    z = np.minimum(np.maximum(limits / sd, -FAR), FAR)
    return z, cov / (sd[:, :, None] * sd[:, None, :]), sd


def standard_cdf(z: Floats, corr: Floats) -> Floats:
    """The CDF for limits (n, l) within ±FAR and correlation matrices (n, l, l)."""
    l = z.shape[1]
    if l == 1:
        return ndtr(z[:, 0])
    # At equal limits the CDF moves like sqrt(1 - ρ), which would turn one ulp into 1e-8.
    corr = np.where(np.abs(corr) > _ROUNDED_ONE, np.sign(corr), corr)
    value = bivariate(z[:, 0], z[:, 1], corr[:, 0, 1]) if l == 2 else _multivariate(z, corr)
    return np.minimum(np.maximum(value, 0.0), 1.0)


def bivariate(h: Floats, k: Floats, rho: Floats) -> Floats:
    """Owen's formula. Moving zeros to _TINY makes it take its own limits there."""
    limits = np.array([h, k])
    limits[np.abs(limits) < _TINY] = _TINY
    sign = np.copysign(1.0, rho)
    # This is k - ρh, kept from cancelling when |ρ| is near 1.
    rise = (limits[::-1] - sign * limits) + (sign - rho) * limits
    run = limits * (np.sqrt((1 - rho) * (1 + rho)) + _TINY)
    halves = 0.5 * ndtr(limits) - owens_t(limits, rise / run)
    return halves[0] + halves[1] - np.where(limits[0] * limits[1] < 0, 0.5, 0.0)


def _interval(z: Floats, signs: Floats) -> Floats:
    """Rank one: each limit bounds the same variable, from above or from below."""
    upper, lower = np.where(signs > 0, z, FAR), np.where(signs < 0, -z, -FAR)
    return ndtr(upper.min(axis=1)) - ndtr(lower.max(axis=1))


def _polygon(z: Floats, corr: Floats) -> Floats:
    """Rank two, no sides parallel: Owen's T gives the mass that each side hides from the origin."""
    eigenvalues, vectors = np.linalg.eigh(corr)
    angle = np.arctan2(*(vectors[:, :, i] * np.sqrt(eigenvalues[:, i, None]) for i in (-2, -1)))
    turn = angle[:, None, :] - angle[:, :, None]
    sin = np.sin(turn)
    z = np.where(np.abs(z) < _TINY, _TINY, z)
    crossing = (z[:, None, :] - np.cos(turn) * z[:, :, None]) / (sin + np.eye(z.shape[1]))
    ends = (
        np.where(sin < 0, crossing, -FAR).max(axis=2),
        np.where(sin > 0, crossing, FAR).min(axis=2),
    )
    side = ends[0] < ends[1]
    hidden = np.zeros(z.shape)
    h = z[side]
    hidden[side] = owens_t(h, ends[1][side] / h) - owens_t(h, ends[0][side] / h)
    return np.where((z > 0).all(axis=1), 1.0, 0.0) - hidden.sum(axis=1)


def _eigenvalues(corr: Floats) -> Floats:
    """Ascending. In three dimensions LAPACK would take as long as the integral."""
    if corr.shape[1] > 3:
        return np.asarray(np.linalg.eigvalsh(corr), dtype=np.float64)
    a, b, c = corr[:, 0, 1], corr[:, 0, 2], corr[:, 1, 2]
    radius = np.sqrt((a * a + b * b + c * c) / 3) + _TINY
    angle = np.arccos(np.clip(a * b * c / (radius * radius * radius), -1, 1))
    roots = 1 + 2 * radius[:, None] * np.cos((angle[:, None] + np.array([2, 4, 0]) * np.pi) / 3)
    rough = roots[:, 1] < 0.01  # the cubic's formula loses digits at a double root
    if rough.any():
        roots[rough] = np.linalg.eigvalsh(corr[rough])
    return roots


def _multivariate(z: Floats, corr: Floats) -> Floats:
    """Use a closed form at rank one or two, or else the grid that the condition number asks for."""
    l = z.shape[1]
    eigenvalues = _eigenvalues(corr)
    # Widening the spectrum a little keeps the change of variable defined at R = I.
    low, high = np.minimum(eigenvalues[:, 0], 0.99), np.maximum(eigenvalues[:, -1], 1.01)
    length = np.log(high / np.maximum(low, _LEAST_EIGENVALUE))
    choice = np.searchsorted([grid.log_condition for grid in _GRIDS], length)
    value = np.empty(len(z))
    flat = np.flatnonzero(eigenvalues[:, -3] < _LEAST_EIGENVALUE)
    if len(flat):
        sizes = np.abs(corr[flat])
        line = flat[(sizes == 1).all(axis=(1, 2))]
        plane = flat[(sizes > _PARALLEL).sum(axis=(1, 2)) == l]
        value[line] = _interval(z[line], corr[line, 0])
        value[plane] = _polygon(z[plane], corr[plane])
        choice[line] = choice[plane] = -1
    for index in set(choice.tolist()) - {-1}:
        _, nodes, panels = _GRIDS[index]
        rule = _rule(nodes, panels)
        points = np.flatnonzero(choice == index)
        step = max(1, _BLOCK // (nodes * panels * 2**l))
        for start in range(0, len(points), step):
            block = points[start : start + step]
            t, speed = _path(low[block], high[block], length[block], rule)
            value[block] = _integrate(z[block], corr[block], t, speed, rule)
    return value


class _Rule(NamedTuple):
    """Lobatto panels on [0, 1]. The matrices act from the right, on one panel mapped to [-1, 1].

    With both ends among the nodes, the errors of `derivative` and `integral` cancel to the order
    of the quadrature, which is twice their own.
    """

    nodes: Floats  # (panels, nodes)
    half_widths: Floats  # (panels, 1)
    derivative: Floats
    integral: Floats


@cache
def _rule(nodes: int, panels: int) -> _Rule:
    # The roots are real, but from NumPy 2.5 they come in a complex array.
    x = np.concatenate([[-1.0], legendre.Legendre.basis(nodes - 1).deriv().roots().real, [1.0]])
    to_series = np.linalg.inv(legendre.legvander(x, nodes - 1))
    # Later panels are wider, because what happens near singularity carries little probability.
    edges = np.linspace(0, 1, panels + 1)[:, None] ** 1.4
    half_widths = np.diff(edges, axis=0) / 2
    return _Rule(
        edges[:-1] + half_widths * (x + 1),
        half_widths,
        legendre.legval(x, legendre.legder(to_series)),
        legendre.legval(x, legendre.legint(to_series, lbnd=-1)),
    )


def _path(low: Floats, high: Floats, length: Floats, rule: _Rule) -> tuple[Floats, Floats]:
    """t and its derivative at the nodes, which are laid out in the log condition number at t.

    In that variable every singularity lies π off the real axis, however ill-conditioned R is.
    """
    fall, rise, length = 1 - low[:, None, None], high[:, None, None] - 1, length[:, None, None]
    condition = np.exp(length * rule.nodes)
    scale = rise + fall * condition
    speed = (rise + fall) * length * rule.half_widths * condition / (scale * scale)
    return (condition - 1) / scale, speed


class _Level(NamedTuple):
    """Index tables for the subsets A of one size, their singles (A, j) and pairs (A, j, k)."""

    rest: Indices  # (subsets, l - size): the variables outside A
    # With i the last member of A, rows of the level before, where the subset is A - i:
    single_parents: Indices  # singles j and i, pair ij
    pair_parents: Indices  # pairs jk, ij and ik
    # Rows of the terms of dP[A]:
    single_terms: Indices  # subset A + j
    pair_terms: Indices  # single (A, j), single (A + j, k), subset A + j + k


@cache
def _levels(l: int) -> list[_Level]:
    def entries(size: int, free: int) -> list[tuple[frozenset[int], tuple[int, ...]]]:
        return [
            (frozenset(given), others)
            for given in combinations(range(l), size)
            for others in combinations(sorted(set(range(l)) - set(given)), free)
        ]

    rows = {
        entry: position
        for size in range(l + 1)
        for free in range(3)
        for position, entry in enumerate(entries(size, free))
    }

    def row(given: frozenset[int], *others: int) -> int:
        return rows[given, tuple(sorted(others))]

    def level(size: int) -> _Level:
        singles, pairs = entries(size, 1), entries(size, 2)
        single_parents, pair_parents = [], []
        for given, others in singles + pairs if size else []:
            i, j, k = max(given), others[0], others[-1]
            parent = given - {i}
            if j == k:
                single_parents.append((row(parent, j), row(parent, i), row(parent, i, j)))
            else:
                pair_parents.append((row(parent, j, k), row(parent, i, j), row(parent, i, k)))
        pair_terms = [(row(a, j), row(a | {j}, k), row(a | {j, k})) for a, (j, k) in pairs]
        return _Level(
            np.array([others for _, others in entries(size, l - size)]),
            np.array(single_parents, dtype=np.intp).reshape(-1, 3).T,
            np.array(pair_parents, dtype=np.intp).reshape(-1, 3).T,
            np.array([row(a | {j}) for a, (j,) in singles]),
            np.array(pair_terms, dtype=np.intp).reshape(-1, 3).T,
        )

    return [level(size) for size in range(l)]


class _Conditionals(NamedTuple):
    """For each size of subset, arrays of (rows, points, panels, nodes)."""

    limits: list[Floats]
    densities: list[Floats]
    sines: list[Floats]
    cosines: list[Floats]


def _conditionals(z: Floats, rho: Floats, levels: list[_Level]) -> _Conditionals:
    """Conditional limits, sin θ and cos θ for every level, from those given nothing."""
    limits, sines, cosines = [z], [], []
    for level in levels[1:]:
        rho = np.clip(rho, -_ROUNDED_ONE, _ROUNDED_ONE, out=rho)
        cos = np.sqrt(1 - rho * rho)
        sines.append(rho)
        cosines.append(cos)
        j, i, ij = level.single_parents
        z = (z[j] - rho[ij] * z[i]) / cos[ij]
        limits.append(z)
        jk, ij, ik = level.pair_parents
        rho = (rho[jk] - rho[ij] * rho[ik]) / (cos[ij] * cos[ik])
    densities = [np.exp(-0.5 * x * x) / np.sqrt(2 * np.pi) for x in limits]
    return _Conditionals(limits, densities, sines, cosines)


def _pair_weights(given: _Conditionals, chance: dict[int, Floats], size: int) -> Floats:
    """The factor of each dθ in dP[A], for the subsets of one size."""
    l = len(given.limits)
    j, k, both = _levels(l)[size].pair_terms
    weights = given.densities[size][j] * given.densities[size + 1][k]
    return weights * chance[size + 2][both] if size + 2 < l else weights


def _subset_chances(given: _Conditionals, margins: Floats, rule: _Rule) -> dict[int, Floats]:
    """P[A] along the path, by the size of A, from l - 1 down to 2."""
    l = len(margins)
    chance = {l - 1: ndtr(given.limits[l - 1])}
    for size in range(l - 2, 1, -1):
        level = _levels(l)[size]
        shifts = _apply(given.limits[size], rule.derivative) * given.densities[size]
        shifts *= chance[size + 1][level.single_terms]
        turns = _apply(np.arcsin(given.sines[size]), rule.derivative)
        turns *= _pair_weights(given, chance, size)
        by_subset = (len(level.rest), -1, *turns.shape[1:])
        rate = shifts.reshape(by_subset).sum(axis=1) + turns.reshape(by_subset).sum(axis=1)
        gain = _apply(rate, rule.integral)
        gain[:, :, 1:] += np.cumsum(gain[:, :, :-1, -1:], axis=2)
        chance[size] = gain + margins[level.rest].prod(axis=1)[..., None, None]
    return chance


def _integrate(z: Floats, corr: Floats, t: Floats, speed: Floats, rule: _Rule) -> Floats:
    """Solve the system of the module's docstring, for the empty subset."""
    l = z.shape[1]
    first, second = np.array(list(combinations(range(l), 2))).T
    z, rho = np.ascontiguousarray(z.T), np.ascontiguousarray(corr[:, first, second].T)
    margins = ndtr(z)
    given = _conditionals(z[..., None, None], rho[..., None, None] * t, _levels(l))
    chance, sin, cos = _subset_chances(given, margins, rule), given.sines[0], given.cosines[0]
    rate = (_pair_weights(given, chance, 0) / cos * rho[..., None, None]).sum(axis=0) * speed
    value = margins.prod(axis=0) + (rate * rule.integral[:, -1]).reshape(len(t), -1).sum(axis=1)

    # Where the path stopped short, only pairs with |ρ| near 1 have anything left to add.
    pair, point = np.nonzero(cos[:, :, -1, -1] < _UNFINISHED)
    if len(pair):
        h, k = z[first[pair], point], z[second[pair], point]
        left = bivariate(h, k, rho[pair, point]) - bivariate(h, k, sin[pair, point, -1, -1])
        np.add.at(value, point, left * np.clip(chance[2][pair, point, -1, -1], 0, 1))
    return value


def _apply(values: Floats, matrix: Floats) -> Floats:
    """values @ matrix, as one product a point and panel, so that the batch cannot move a bit."""
    out = np.empty(values.shape)
    np.matmul(values.transpose(1, 2, 0, 3), matrix, out=out.transpose(1, 2, 0, 3))
    return out
