import numpy as np
import pytest
from scipy import stats

from bcs_symbolic.simulate import class_errors, estimator_study

TABLE_1 = [[1, 0], [0, 1], [0, 0]]


def assert_near(estimate, truth, truth_error=0.0):
    margin = 4 * np.hypot(estimate.standard_error, truth_error)
    assert np.all(np.abs(estimate.mean - truth) <= margin), (estimate, truth)


def mistakes(train, labels, test, truth, priors):
    """Fit LDA to each training set (runs, n, p) and mark its mistakes on the test points."""
    k = len(priors)
    centres = np.stack([train[:, labels == j].mean(axis=1) for j in range(k)], axis=1)
    residuals = train - centres[:, labels]
    precision = np.linalg.inv(residuals.mT @ residuals / (len(labels) - k))
    gaps = test[:, :, None] - centres[:, None]
    d2 = (gaps @ precision[:, None] * gaps).sum(axis=-1)
    return (np.log(priors) - d2 / 2).argmax(axis=-1) != truth


def test_counted_rates_match_refitting():
    sizes, priors = np.array([3, 5, 4]), np.array([0.15, 0.3, 0.55])
    labels = np.repeat([0, 1, 2], sizes)
    data = np.random.default_rng(0).normal(size=(20_000, 12, 2)) + np.array(TABLE_1)[labels]
    held_out = [
        mistakes(np.delete(data, i, 1), np.delete(labels, i), data[:, [i]], labels[i], priors)
        for i in range(12)
    ]
    wrong = {
        "apparent": mistakes(data, labels, data, labels, priors),
        "leave_one_out": np.hstack(held_out),
    }
    study = estimator_study(means=TABLE_1, sizes=sizes, priors=priors, leave_one_out=True)
    for name, marks in wrong.items():
        rates = marks @ np.eye(3)[labels] / sizes
        squares = (rates - rates.mean(axis=0)) ** 2
        assert_near(study.rows[name].value, rates.mean(axis=0), stats.sem(rates))
        assert_near(study.rows[name].variance, squares.mean(axis=0), stats.sem(squares))
        np.testing.assert_allclose(study.rows[name].value_sd, rates.std(axis=0), rtol=0.03)


def test_two_class_plugin_rate_matches_its_noncentral_f_integral():
    (n1, n2), p, d2 = (14, 9), 3, 2.25
    df, scale2 = n1 + n2 - 2, 1 / n1 + 1 / n2
    law = stats.ncf(p, df - p + 1, d2 / scale2, scale=scale2 * df * p / (df - p + 1))
    first, second = (law.expect(lambda x, j=j: stats.norm.cdf(x**0.5 / 2) ** j) for j in (1, 2))
    study = estimator_study(means=[[1.5, 0, 0], [0, 0, 0]], sizes=(n1, n2), runs=60_000)
    assert_near(study.plugin_mean, first)
    assert_near(study.plugin_var, second - first**2)
    assert study.plugin_mean.standard_error[0] < 0.6 * ((second - first**2) / 60_000) ** 0.5


@pytest.mark.slow
def test_actual_error_matches_the_exact_sampler():
    means = np.random.default_rng(0).normal(size=(4, 2))
    design = {"sizes": (8, 12, 6, 10), "priors": (0.1, 0.2, 0.3, 0.4)}
    exact = class_errors(mean_signal=means, n_variables=2, **design)[:-1]
    study = estimator_study(means=means, **design, seed=1)
    assert_near(study.actual_mean, 1 - exact.mean, exact.standard_error)


def test_table_1_is_reproduced():
    printed = {"apparent": (0.4753, 0.028), "plugin": (0.4837, 0.014), "bootstrap": (0.5435, 0.026)}
    rows = estimator_study(means=TABLE_1, sizes=[10] * 3, bootstraps=100, runs=4000).rows
    for name, (value, mse) in printed.items():
        row = rows[name]
        assert_near(row.value[2], value, row.value_sd[2] / 1000**0.5)
        assert_near(row.mse[2], mse, row.squared_error_sd[2] / 1000**0.5)
    assert_near(rows["actual"].value[2], 0.5462, rows["actual"].value_sd[2] / 1000**0.5)
    assert not rows["actual"].mse.mean.any()


def test_corrections_see_distances_and_fall_back_when_out_of_range():
    seen = []

    def corrections(d2):
        seen.append(d2)
        change = np.broadcast_to([-1e-3, 2, np.nan], d2.shape[:2])
        return change, change

    rows = estimator_study(means=TABLE_1, sizes=[40] * 3, corrections=corrections, runs=2000).rows
    for name in ("apparent", "plugin"):
        corrected = rows[f"{name}_corrected"]
        change = corrected.value.mean - rows[name].value.mean
        np.testing.assert_allclose(change, [-1e-3, 0, 0], atol=1e-12)
        np.testing.assert_array_equal(corrected.replaced.mean, [0, 1, 1])
    d2 = np.concatenate(seen)[:, 0, 1]
    assert d2.mean() == pytest.approx(117 / 114 * (2 + 4 / 40), abs=4 * stats.sem(d2))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"sizes": (1, 5, 5), "leave_one_out": True}, "leave_one_out needs"),
        ({"sizes": (5, 5, 5), "bootstraps": -1}, "bootstraps"),
        ({"sizes": (5, 5, 5), "corrections": lambda d2: (d2, d2)}, "corrections must return"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        estimator_study(means=TABLE_1, **arguments)
