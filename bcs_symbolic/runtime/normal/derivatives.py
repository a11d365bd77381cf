"""Derivatives of the multivariate normal CDF in its limits, to any order.

Differentiating once in each index of a set A gives the face f[A]: the density of those variables
at their limits b, times the chance that the others keep below theirs. For i in A,

    Σ_j R_ij ∂_j f[A] = -b_i f[A],

and solving this with the inverse of R[A, A] reduces every repeated index to faces.

A singular R makes the CDF piecewise smooth, and its singular faces count as zero. Where pieces
meet, the result is the average over a vanishing normal perturbation of the standardised limits.
"""

from functools import cache, partial
from itertools import combinations, combinations_with_replacement, product
from math import prod
from typing import NamedTuple

import numpy as np

from .cdf import Floats, Indices, blockwise, normal_cdf, standard_cdf, standardise

_TIE = 1e-10  # boundaries this close to a common point, in standard deviations, pass through it


def cdf_derivatives(limits: Floats, cov: Floats, order: int = 4) -> list[Floats]:
    """[F, F_i, F_ij, ...] for F = P(N(0, cov) <= limits), as full symmetric tensors."""
    l = cov.shape[-1]
    if order == 0:
        return [normal_cdf(limits, cov)]
    plan = _plan(l, order)
    point_size = max(l * (2 * l + 1) * 2**l, len(plan.indices) * l, l**order)
    return blockwise(partial(_derivatives, plan), limits, cov, point_size)


class _Reduction(NamedTuple):
    """Derivatives that are sums of weight * coefficient * an earlier derivative."""

    targets: Indices
    sources: Indices
    coefficients: Indices
    weights: Floats


class _FaceGroup(NamedTuple):
    """The subsets of one size: their bit masks, complements and places among the derivatives."""

    masks: Indices
    rest: Indices
    targets: Indices


class _Plan(NamedTuple):
    """All that depends on the dimension and the order alone."""

    indices: Indices  # the distinct derivatives, as sorted indices padded with l
    faces: list[_FaceGroup]
    reductions: list[_Reduction]
    tensors: list[Indices]


def _mask(indices: tuple[int, ...]) -> int:
    return sum(1 << i for i in set(indices))


@cache
def _plan(l: int, order: int) -> _Plan:
    by_order = [list(combinations_with_replacement(range(l), n)) for n in range(order + 1)]
    place = {index: n for n, index in enumerate(index for same in by_order for index in same)}
    faces = []
    for size in range(1, min(l, order) + 1):
        subsets = list(combinations(range(l), size))
        rest = [[j for j in range(l) if j not in subset] for subset in subsets]
        columns = [_mask(s) for s in subsets], rest, [place[s] for s in subsets]
        faces.append(_FaceGroup(*(np.array(column, dtype=np.intp) for column in columns)))
    # A derivative needs lower orders, and its own order with one more distinct index.
    reductions = [
        _reduction([index for index in by_order[n] if len(set(index)) == size], place, l)
        for n in range(2, order + 1)
        for size in range(min(l, n - 1), 0, -1)
    ]
    tensors = [
        np.reshape([place[tuple(sorted(index))] for index in product(range(l), repeat=n)], (l,) * n)
        for n in range(order + 1)
    ]
    padded = np.array([index + (l,) * (order - len(index)) for index in place], dtype=np.intp)
    return _Plan(padded, faces, reductions, tensors)


def _reduction(
    indices: list[tuple[int, ...]], place: dict[tuple[int, ...], int], l: int
) -> _Reduction:
    """The module's identity, solved for a repeated index i and differentiated by Leibniz's rule."""

    def without(index: tuple[int, ...], i: int) -> tuple[int, ...]:
        at = index.index(i)
        return index[:at] + index[at + 1 :]

    sources, coefficients, weights = [], [], []
    for index in indices:
        i = max(index, key=index.count)
        lower = without(index, i)
        terms = [without(lower, j) if j in lower else tuple(sorted((*lower, j))) for j in range(l)]
        sources.append([place[term] for term in (*terms, lower)])
        coefficients.append([(_mask(index) * (l + 1) + j) * l + i for j in range(l + 1)])
        weights.append([1.0 - lower.count(j) if j in lower else 1.0 for j in range(l)] + [-1.0])
    targets = [place[index] for index in indices]
    return _Reduction(*map(np.array, (targets, sources, coefficients, weights)))


def _derivatives(plan: _Plan, z: Floats, corr: Floats, sd: Floats) -> list[Floats]:
    values = np.empty((len(z), len(plan.indices)))
    values[:, 0] = standard_cdf(z, corr)
    factor, noise = _factor(corr, sd)
    residuals, coefficients, density = _condition(z, factor, noise)
    for group in plan.faces:
        faces = density.take(group.masks, axis=1)
        if group.rest.size:
            point, face = np.nonzero(faces)
            rows = residuals[point[:, None], group.masks[face, None], group.rest[face]]
            faces[point, face] *= _conditional_cdf(rows, noise[point])
        values[:, group.targets] = faces
    coefficients = coefficients.reshape(len(z), prod(coefficients.shape[1:]))
    for step in plan.reductions:
        terms = values.take(step.sources, axis=1) * coefficients.take(step.coefficients, axis=1)
        values[:, step.targets] = (terms * step.weights).sum(axis=2)
    scales = np.concatenate([1 / sd, np.ones((len(z), 1))], axis=1)
    values *= scales.take(plan.indices, axis=1).prod(axis=2)
    return [values.take(tensor, axis=1) for tensor in plan.tensors]


def _factor(corr: Floats, sd: Floats) -> tuple[Floats, Floats]:
    """V with V V' = R, and the variance (n, 1) below which a unit combination counts as constant.

    Projecting rows of V leaves a zero variance near 1e-32, where Schur complements leave 1e-16.
    """
    eigenvalues, vectors = np.linalg.eigh(corr)
    # A covariance made from distances carries the rounding error of the largest of them.
    spread = sd.max(axis=1, keepdims=True) / sd.min(axis=1, keepdims=True)
    noise = np.maximum(1e-13 + 1e-15 * np.minimum(spread, 1e6), -8 * eigenvalues[:, :1])
    factor = vectors * np.sqrt(np.where(eigenvalues > noise, eigenvalues, 0))[:, None, :]
    return factor, noise / corr.shape[1]  # so that a factor of full rank has no singular face


def _condition(z: Floats, factor: Floats, noise: Floats) -> tuple[Floats, Floats, Floats]:
    """Regress on every subset A; axis 1 of each result is A's bit mask.

    residuals[j] is what A leaves of variable j: its row of V, its weights on the variables, and
    its limit. For i in A, coefficients[j, i] is inv(R[A, A])[j, i] if j is in A, the weight of i
    in residual j if not, and (inv(R[A, A]) b)[i] for j = l. The density is 0 if A is singular.
    """
    n, l = z.shape
    residuals = np.empty((n, 1 << l, l, 2 * l + 1))
    residuals[:, 0, :, :l], residuals[:, 0, :, l:-1], residuals[:, 0, :, -1] = factor, np.eye(l), z
    coefficients = np.zeros((n, 1 << l, l + 1, l))
    density, trace = np.ones((n, 1 << l)), np.zeros((n, 1 << l))
    for i in range(l):
        old, new = slice(1 << i), slice(1 << i, 2 << i)
        pivot = residuals[:, old, i]
        weights, limit = pivot[..., l:-1], pivot[..., -1]
        cov = np.vecdot(residuals[:, old, :, :l], pivot[..., None, :l])
        variance = cov[..., i] + 1e-100
        # The trace of inv(R[A, A]) grows with A. Judged by it, no regular face lies inside a
        # singular one, where its large derivatives would have nothing to cancel against.
        trace[:, new] = trace[:, old] + np.vecdot(weights, weights) / variance
        precision = np.where(trace[:, new] * noise < 1, 1 / variance, 0)
        scaled = (pivot * precision[..., None])[..., None, :]
        residuals[:, new] = residuals[:, old] - cov[..., None] * scaled
        coefficients[:, new] = coefficients[:, old] + pivot[..., l:, None] * scaled[..., l:-1]
        height = np.exp(-0.5 * precision * limit * limit) * np.sqrt(precision / (2 * np.pi))
        density[:, new] = density[:, old] * height
    # The precision is zero outside A and the residuals are zero inside it, so one table holds both.
    coefficients[:, :, :l] += residuals[..., l:-1]
    return residuals, coefficients, density


def _conditional_cdf(residuals: Floats, noise: Floats) -> Floats:
    """The chance that residuals (n, r, 2l + 1) keep below their limits.

    One without variance is decided by the sign of its limit, or, if that is zero too, by the
    perturbation of the limits, which reaches it through its weights.
    """
    l = residuals.shape[-1] // 2
    rows, weights, limit = residuals[..., :l], residuals[..., l:-1], residuals[..., -1]
    gain = np.vecdot(weights, weights)
    fixed = np.vecdot(rows, rows) <= noise * gain
    cov = _gram(np.where(fixed[..., None], 0, rows))
    if fixed.any():
        cov += _gram(np.where(fixed[..., None], weights, 0))
        tied = limit * limit <= _TIE**2 * gain
        limit = np.where(fixed, np.where(tied, 0.0, np.copysign(np.inf, limit)), limit)
    z, corr, _ = standardise(limit, cov)
    return standard_cdf(z, corr)


def _gram(rows: Floats) -> Floats:
    return np.vecdot(rows[:, :, None], rows[:, None])
