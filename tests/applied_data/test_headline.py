"""The headline against the actual error of the fitted rule."""

from itertools import product

import numpy as np
import pytest
from scipy.linalg import helmert

from bcs_evaluators import multiclass
from bcs_symbolic import BCSClassifier, estimate_error
from studies import error_estimates as estimates
from studies.populations import POPULATIONS, Population

SIZES = [(20, 20), (30, 10), (14, 13, 13), (20, 12, 8)]
# Variables, sites, and the share of the squared distance that lies in the contrasts.
SHAPES = [(4, 1, 0), (22, 1, 0), (22, 3, 0), (8, 4, 1)]
DESIGNS = [(sizes, *shape, d2) for sizes, shape, d2 in product(SIZES, SHAPES, (1, 3, 9))]
DESIGNS += [((60, 40), 55, 1, 0, 4), ((40, 30, 30), 55, 2, 0.5, 6)]


def actual_error(fitted, means):
    """Exact for identity covariance, since the log posterior odds are linear in a subject."""
    k, u, m = means.shape
    probes = np.vstack([np.zeros(u * m), np.eye(u * m)]).reshape(-1, u, m)
    scores = fitted.predict_log_proba(np.concatenate([probes, means]))
    weights = scores[1:-k] - scores[0]
    margins = np.array([np.eye(k)[i] - np.delete(np.eye(k), i, axis=0) for i in range(k)])
    limits = np.einsum("ijc,ic->ij", margins, scores[-k:])
    correct = multiclass.normal_cdf(limits=limits, cov=margins @ weights.T @ weights @ margins.mT)
    return 1 - fitted.priors_ @ correct


def study(sizes, m, u, share, d2, runs, shrinkage=None):
    """The mean actual error; the headline's bias, MSE over leave-one-out's, and coverage."""
    corners = np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]])[: len(sizes)]
    rotated = np.zeros((len(sizes), u, m))
    rotated[:, -1, :2] = (share * d2) ** 0.5 * corners
    rotated[:, 0, :2] = ((1 - share) * d2) ** 0.5 * corners
    means, y = helmert(u, full=True).T @ rotated, np.repeat(np.arange(len(sizes)), sizes)
    rng, rows = np.random.default_rng([*sizes, m, u, d2]), []
    for _ in range(runs):
        X = means[y] + rng.standard_normal((len(y), u, m))
        fitted = BCSClassifier(shrinkage=shrinkage).fit(X, y)
        found = estimate_error(fitted, X, y)
        rows.append(
            [actual_error(fitted, means), found.overall, found.leave_one_out, *found.interval]
        )
    actual, headline, held_out, low, high = np.array(rows).T
    ratio = ((headline - actual) ** 2).mean() / ((held_out - actual) ** 2).mean()
    covered = (low <= actual) & (actual <= high)
    return actual.mean(), (headline - actual).mean(), ratio, covered.mean()


def check(design, runs):
    _, bias, ratio, coverage = study(*design, runs)
    noise = 2 * np.sqrt(0.96 * 0.04 / runs)
    assert abs(bias) < 0.025 and ratio < 1 and 0.92 - noise <= coverage <= 0.98 + noise


@pytest.mark.slow
def test_many_variables():
    check(((20, 20), 22, 1, 0, 3), runs=300)


def test_the_leave_one_out_interval_covers_a_nearly_singular_rule():
    assert study((20, 20), 34, 1, 0, 9, runs=300)[-1] >= 0.92


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS[::5], ids=str)
def test_across_designs(design):
    check(design, runs=400)


@pytest.mark.slow
def test_the_leave_one_out_interval_covers_a_shrunk_rule():
    assert study((20, 20), 22, 1, 0, 3, runs=400, shrinkage="auto")[-1] >= 0.92


def check_population(name, n, runs):
    try:
        population = POPULATIONS[name]()
    except ModuleNotFoundError as error:
        pytest.skip(f"needs {error.name}")
    found = estimates.study(population, n, runs)
    assert (abs(found.class_bias) < 0.03 + 2 * found.class_bias_se).all()
    assert min(found.coverage, *found.class_coverage) >= 0.9 - 2 * np.sqrt(0.09 / runs)
    assert found.width_ratio < 1
    return found


@pytest.mark.parametrize(("name", "n"), [("one spread doubled", 100), ("t(4)", 200)])
@pytest.mark.every(2)
def test_a_wrong_model_does_little_harm(name, n):
    """The model alone misses a class by 10 points in the first, and covers 2/3 in the second."""
    found = check_population(name, n, runs=120)
    assert abs(found.bias) < 0.012 and found.rmse_ratio < 1.05


@pytest.mark.slow
def test_smoothing_does_not_bias_a_rating_scale():
    """Unchecked, the kernel takes 5 points off the smaller class's error."""
    rng, y = np.random.default_rng(0), np.arange(6000) % 2
    ratings = np.round(rng.normal(size=(6000, 1)) + y[:, None])
    found = estimates.study(Population(ratings, y, (0.7, 0.3)), 200, runs=100)
    assert (abs(found.class_bias) < 0.01 + 2 * found.class_bias_se).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", POPULATIONS)
def test_across_populations(name):
    ratios = [check_population(name, n, runs=150).rmse_ratio for n in estimates.SIZES]
    assert np.mean(ratios) < 1
