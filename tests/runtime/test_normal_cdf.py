"""The normal CDF against quadrature, exact orthants and partitions of space."""

import tracemalloc
from itertools import combinations, pairwise, product

import numpy as np
import pytest
from numpy.polynomial import Legendre
from scipy.integrate import quad
from scipy.special import ndtr

from bcs_symbolic.runtime.normal.cdf import _rule, normal_cdf

DIMENSIONS = range(1, 8)


def normal_average(function, breaks):
    edges = np.unique(np.clip([-9, *breaks, 9], -9, 9))
    pieces = (
        quad(lambda x: np.exp(-x * x / 2) * function(x), a, b, epsabs=1e-13, epsrel=0)[0]
        for a, b in pairwise(edges)
        if b - a > 1e-13
    )
    return sum(pieces) / np.sqrt(2 * np.pi)


def polygon_mass(normals, limits):
    """P(normals @ x <= limits) in the plane, slice by slice between the corners."""

    def slice_mass(x):
        y = (limits - normals[:, 0] * x) / normals[:, 1]
        up = normals[:, 1] > 0
        return max(0, ndtr(y[up].min(initial=99)) - ndtr(y[~up].max(initial=-99)))

    pairs = [list(pair) for pair in combinations(range(len(limits)), 2)]
    corners = [np.linalg.lstsq(normals[pair], limits[pair])[0][0] for pair in pairs]
    return normal_average(slice_mass, [*corners, *limits / normals[:, 0]])


def random_normals(rng, *, l, rank, thickness=0.0):
    normals = rng.normal(size=(l, 8))
    normals[:, rank:] *= thickness
    return normals


@pytest.mark.parametrize("l", DIMENSIONS)
@pytest.mark.parametrize("noise", [3, 1, 0.3, 1e-2, 1e-4, 1e-6])
def test_one_factor_covariances_match_quadrature(l, noise):
    rng = np.random.default_rng(l)
    loading = rng.uniform(0.5, 2, l) * rng.choice([-1, 1, 1], l)
    own = noise * rng.uniform(0.5, 2, l)
    # The first half of the boundaries nearly tie, which is the hard case.
    limits = 0.3 * loading + np.where(np.arange(l) <= l // 2, own, 1) * rng.uniform(0, 2, l)
    breaks = (limits + np.array([[-8], [0], [8]]) * own) / loading
    expected = normal_average(lambda x: ndtr((limits - loading * x) / own).prod(), breaks.ravel())
    cov = np.outer(loading, loading) + np.diag(own**2)
    assert normal_cdf(limits, cov) == pytest.approx(expected, abs=1e-11 if noise > 0.1 else 1e-9)


@pytest.mark.parametrize("l", DIMENSIONS)
def test_exact_values(l):
    assert normal_cdf(np.zeros(l), np.eye(l) + 1) == pytest.approx(1 / (l + 1), abs=1e-13)
    limits = np.linspace(-1, 2, l)
    assert normal_cdf(2 * limits, 4 * np.eye(l)) == pytest.approx(ndtr(limits).prod(), abs=1e-15)
    assert normal_cdf(np.full(l, 0.3), np.full((l, l), 9.0)) == pytest.approx(ndtr(0.1), abs=1e-15)


@pytest.mark.parametrize("l", [2, 3])
@pytest.mark.parametrize(("rank", "thickness"), list(product([1, 2], [1, 1e-2, 1e-5])))
def test_orthants_match_the_arcsine_law(l, rank, thickness):
    normals = random_normals(np.random.default_rng(0), l=l, rank=rank, thickness=thickness)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    corr = normals @ normals.T
    expected = 0.5**l + np.arcsin(corr[np.triu_indices(l, 1)]).sum() / (2 ** (l - 1) * np.pi)
    assert normal_cdf(np.zeros(l), corr) == pytest.approx(expected, abs=1e-10)


PLANAR_MEANS = {
    "scattered": np.random.default_rng(1).normal(size=(8, 2)),
    "collinear": np.outer([0, 1, -2, 3, 0.5], [1, 0]),
    "square": np.array(list(product([0, 1], repeat=2))),
    "grid": np.array(list(product(range(2), range(4)))),
    "octagon": np.array([[np.cos(a), np.sin(a)] for a in np.arange(8) * np.pi / 4]),
    "twins": np.array([[0, 0], [1, 0], [1, 0], [0, 2], [-1, 1]]),
}


@pytest.mark.parametrize("name", PLANAR_MEANS)
@pytest.mark.parametrize(("scale", "shift"), [(1e-3, 0), (1.3, 0), (1.3, 0.2), (100, 5000)])
def test_planar_classes_match_polygon_integration(name, scale, shift):
    means = scale * PLANAR_MEANS[name] @ np.array([[0.8, 0.6], [-0.6, 0.8]])
    normals = means[1:] - means[0]
    cov = normals @ normals.T
    limits = np.diag(cov) / 2 - shift * np.linspace(1, 0, len(cov))
    assert normal_cdf(limits, cov) == pytest.approx(polygon_mass(normals, limits), abs=1e-9)


@pytest.mark.parametrize("l", range(2, 8))
@pytest.mark.parametrize(("rank", "thickness"), list(product([1, 2, 3, 5], [0, 1e-6, 1e-3, 1])))
def test_the_cells_of_a_partition_sum_to_one(l, rank, thickness):
    rng = np.random.default_rng([l, rank])
    slopes = random_normals(rng, l=l + 1, rank=rank, thickness=thickness)
    offsets = rng.normal(size=l + 1)
    # Cell c is where the c-th affine function is the largest.
    normals = np.array([np.delete(slopes - slopes[c], c, axis=0) for c in range(l + 1)])
    limits = np.array([np.delete(offsets[c] - offsets, c) for c in range(l + 1)])
    assert normal_cdf(limits, normals @ normals.mT).sum() == pytest.approx(1, abs=2e-9)


def test_a_cube_corner_is_its_three_binding_sides():
    normals = 1.5 * np.array(list(product([0, 1], repeat=3)))[1:]
    cov = normals @ normals.T
    assert normal_cdf(np.diag(cov) / 2, cov) == pytest.approx(ndtr(0.75) ** 3, abs=1e-9)


@pytest.mark.parametrize("l", DIMENSIONS)
def test_a_batch_gives_each_point_its_own_bits(l):
    rng = np.random.default_rng(l)
    kinds = list(product([1, 2, 3], [0, 1e-4, 0.03, 0.3, 1, 1]))
    normals = np.array([random_normals(rng, l=l, rank=r, thickness=t) for r, t in kinds])
    limits, cov = rng.normal(1, 2, size=(len(kinds), l)), normals @ normals.mT
    limits[3, 0] = cov[5, 0, -1] = np.nan
    batch = normal_cdf(limits, cov)
    np.testing.assert_array_equal(batch, list(map(normal_cdf, limits, cov)))
    assert np.flatnonzero(~((batch >= 0) & (batch <= 1))).tolist() == [3, 5]


@pytest.mark.parametrize("l", range(2, 8))
def test_infinite_limits_and_shapes(l):
    cov = np.eye(l) + 1
    limits = np.zeros((2, 1, l))
    limits[:, 0, 0] = np.inf, -np.inf
    np.testing.assert_allclose(normal_cdf(limits, cov), [[1 / l], [0]], atol=1e-13)
    assert normal_cdf(np.empty((0, l)), np.empty((0, l, l))).shape == (0,)


def test_memory_does_not_grow_with_the_batch():
    limits, cov = np.zeros((200_000, 3)), np.tile(np.eye(3) + 1, (200_000, 1, 1))
    tracemalloc.start()
    values = normal_cdf(limits, cov)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    assert len(np.unique(values)) == 1


@pytest.mark.filterwarnings("error")
def test_roots_in_a_complex_array_give_the_same_cdf(monkeypatch):
    """NumPy returns them so from 2.5 on."""
    roots = Legendre.roots
    monkeypatch.setattr(Legendre, "roots", lambda self: roots(self).astype(complex))
    _rule.cache_clear()
    for l in (3, 4, 7):
        assert normal_cdf(np.zeros(l), (np.eye(l) + 1) / 2) == pytest.approx(1 / (l + 1))
