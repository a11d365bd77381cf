"""Derivatives of the normal CDF against quadrature, mpmath and finite differences."""

from functools import reduce
from itertools import combinations_with_replacement, product

import mpmath as mp
import numpy as np
import pytest
from scipy.special import eval_hermitenorm, ndtr

from bcs_symbolic.runtime.normal.cdf import normal_cdf
from bcs_symbolic.runtime.normal.derivatives import cdf_derivatives

SQUARE = np.array(list(product([0, 1.5], repeat=2)))
TIED_MEANS = {
    "square": SQUARE,
    "grid": np.array(list(product([0, 1.5], [0, 1.5, -1.5]))),
    "hexagon": np.array([[np.cos(a), np.sin(a)] for a in np.arange(6) * np.pi / 3]),
    "cube": np.array(list(product([0, 1.5], repeat=3))),
}


def first_class(means):
    """Limits and covariance at equal priors, with the rounding error that distances bring."""
    d2 = ((means[:, None] - means) ** 2).sum(axis=-1)
    return d2[0, 1:] / 2, (d2[0, 1:, None] + d2[0, 1:] - d2[1:, 1:]) / 2


def univariate(x, sd, n):
    """The n-th derivative of Φ(x / sd)."""
    z = x / sd
    if n == 0:
        return ndtr(z)
    return -eval_hermitenorm(n - 1, z) * np.exp(-z * z / 2) / np.sqrt(2 * np.pi) / (-sd) ** n


@pytest.mark.parametrize(("l", "order"), [(1, 8), (2, 8), (3, 6), (4, 6), (5, 4), (6, 4), (7, 4)])
def test_one_factor_covariances_match_quadrature(l, order):
    rng = np.random.default_rng(l)
    loading, own, limits = rng.normal(size=l), rng.uniform(0.8, 2, l), rng.normal(1, 1, l)
    loading[2:3] = 0
    x = np.linspace(-10, 10, 401)
    weights = univariate(x, 1, 1) * (x[1] - x[0])
    factors = [univariate(limits - np.outer(x, loading), own, n) for n in range(order + 1)]
    tensors = cdf_derivatives(limits, np.outer(loading, loading) + np.diag(own**2), order)
    assert [tensor.shape for tensor in tensors] == [(l,) * n for n in range(order + 1)]
    for n, tensor in enumerate(tensors):
        for index in combinations_with_replacement(range(l), n):
            integrand = reduce(np.multiply, (factors[index.count(i)][:, i] for i in range(l)))
            assert tensor[index] == tensor[index[::-1]]
            assert tensor[index] == pytest.approx(weights @ integrand, abs=1e-11)


@pytest.mark.parametrize("l", range(2, 8))
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_singular_covariances_match_finite_differences(l, rank):
    limits, cov = first_class(np.random.default_rng([l, rank]).normal(size=(l + 1, rank)) * 2)
    step = 1e-4 * np.sqrt(np.diag(cov))
    shifted = cdf_derivatives(limits + np.multiply.outer([1, -1], np.diag(step)), cov, 3)
    for (above, below), tensor in zip(shifted, cdf_derivatives(limits, cov)[1:], strict=True):
        slope = np.moveaxis(above - below, 0, -1) / (2 * step)
        np.testing.assert_allclose(tensor, slope, atol=1e-5 * np.abs(tensor).max())


@pytest.mark.parametrize("height", [1e-1, 1e-2, 1e-3])
def test_a_nearly_flat_square_matches_mpmath(height):
    limits, cov = first_class(np.column_stack([SQUARE, [0, 0, 0, height]]))
    assert cov[0, 1] == 0

    def mixed(x, y, z):
        """F_01, which is elementary because the first two variables are independent."""
        s = mp.matrix(cov.tolist())
        mean = s[0, 2] * x / s[0, 0] + s[1, 2] * y / s[1, 1]
        variance = s[2, 2] - s[0, 2] ** 2 / s[0, 0] - s[1, 2] ** 2 / s[1, 1]
        density = mp.npdf(x, 0, mp.sqrt(s[0, 0])) * mp.npdf(y, 0, mp.sqrt(s[1, 1]))
        return density * mp.ncdf(z, mean, mp.sqrt(variance))

    tensors = cdf_derivatives(limits, cov)
    for n in range(3):
        for index in combinations_with_replacement(range(3), n):
            with mp.workdps(40):
                expected = mp.diff(mixed, limits.tolist(), [index.count(i) for i in range(3)])
            # Each derivative magnifies the last bit of a limit by 1 / height.
            tolerance = 1e-14 / height ** (n + 1)
            assert tensors[n + 2][0, 1, *index] == pytest.approx(float(expected), abs=tolerance)


@pytest.mark.parametrize("name", ["square", "grid"])
def test_simple_ties_give_the_mean_of_both_sides(name):
    limits, cov = first_class(TIED_MEANS[name])
    nudge = 1e-8 * np.random.default_rng(0).normal(size=len(limits))
    sides = cdf_derivatives(np.array([limits + nudge, limits - nudge]), cov)
    assert np.abs(sides[2][0] - sides[2][1]).max() > 0.01
    for tensor, both in zip(cdf_derivatives(limits, cov), sides, strict=True):
        np.testing.assert_allclose(tensor, both.mean(axis=0), atol=1e-7)


def test_multiple_ties_give_the_mean_over_perturbations():
    limits, cov = first_class(TIED_MEANS["hexagon"])
    nudges = 1e-7 * np.random.default_rng(0).normal(size=(2000, 5)) * np.sqrt(np.diag(cov))
    draws = cdf_derivatives(limits + nudges, cov, 2)[2]
    error = np.abs(cdf_derivatives(limits, cov, 2)[2] - draws.mean(axis=0))
    assert (error < 4 * draws.std(axis=0) / np.sqrt(len(draws))).all()


@pytest.mark.parametrize("name", TIED_MEANS)
def test_ties_survive_rounding_and_relabelling(name):
    means = TIED_MEANS[name]
    expected = cdf_derivatives(*first_class(means))
    rng = np.random.default_rng(0)
    for _ in range(3):
        rotation = np.linalg.qr(rng.normal(size=(5, 5)))[0][: means.shape[1]]
        labels = rng.permutation(len(means) - 1)
        moved = means[[0, *labels + 1]] @ rotation + 10 * rng.normal(size=5)
        for n, tensor in enumerate(cdf_derivatives(*first_class(moved))):
            np.testing.assert_allclose(tensor, expected[n][np.ix_(*[labels] * n)], atol=1e-8)


@pytest.mark.parametrize("name", TIED_MEANS)
@pytest.mark.parametrize("blur", [1e-8, 1e-7, 3e-7, 1e-6, 1e-4])
def test_large_derivatives_near_a_tie_cancel_in_a_contraction(name, blur):
    means = np.pad(TIED_MEANS[name], [(0, 0), (0, 5)])
    limits, cov = first_class(means + blur * np.random.default_rng(0).normal(size=means.shape))
    _, gradient, hessian, _, fourth = cdf_derivatives(limits, cov)
    # Scaling the covariance is the same as scaling the limits.
    assert np.vdot(cov, hessian) == pytest.approx(-limits @ gradient, abs=1e-9)
    twice = np.einsum("ij,qt,ijqt", cov, cov, fourth)
    expected = 3 * limits @ gradient + limits @ hessian @ limits
    assert twice == pytest.approx(expected, abs=1e-9 + 1e-14 / max(blur, 3e-7) ** 2)


@pytest.mark.parametrize("scale", [1e-3, 100])
def test_units_only_rescale_the_derivatives(scale):
    limits, cov = first_class(np.random.default_rng(0).normal(size=(5, 3)))
    scaled = cdf_derivatives(limits * scale, cov * scale**2)
    for n, tensor in enumerate(cdf_derivatives(limits, cov)):
        np.testing.assert_allclose(scaled[n] * scale**n, tensor, atol=1e-9)


@pytest.mark.parametrize("l", range(1, 8))
def test_a_batch_gives_each_point_its_own_bits(l):
    rng = np.random.default_rng(l)
    designs = [rng.normal(size=(l + 1, rank)) for rank in (1, 2, 3, 9, 9, 9)]
    designs += [TIED_MEANS["cube"][: l + 1], 100 * designs[-1]]
    limits, cov = map(np.array, zip(*map(first_class, designs), strict=True))
    limits[4, 0] = np.nan
    batch = cdf_derivatives(limits, cov)
    np.testing.assert_array_equal(batch[0], normal_cdf(limits, cov))
    for point in range(len(designs)):
        for tensor, alone in zip(batch, cdf_derivatives(limits[point], cov[point]), strict=True):
            np.testing.assert_array_equal(tensor[point], alone)
            assert (np.isnan(alone) if point == 4 else np.isfinite(alone)).all()


@pytest.mark.parametrize("order", [0, 1, 4])
def test_an_empty_batch_keeps_its_shape(order):
    tensors = cdf_derivatives(np.empty((0, 2, 4)), np.empty((0, 2, 4, 4)), order)
    assert [tensor.shape for tensor in tensors] == [(0, 2) + (4,) * n for n in range(order + 1)]
