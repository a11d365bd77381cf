import subprocess
import sys
import tracemalloc

import joblib
import numpy as np
import pytest
from scipy import stats

from bcs_symbolic.runtime.noise import Noise
from bcs_symbolic.runtime.normal.orthant import rule_errors
from bcs_symbolic.simulate import actual_errors, exact_error, trained_rules
from bcs_symbolic.simulate.estimate import Moments

DESIGN = {
    "n_variables": 4,
    "n_sites": 3,
    "n1": 9,
    "n2": 6,
    "d2_mean": 2,
    "contrast_spectrum": [1, 0.5],
}


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
def test_workers_do_not_change_the_result(backend):
    alone = exact_error(**DESIGN, tolerance=2e-4, n_jobs=1)
    with joblib.parallel_config(backend=backend, n_jobs=2):
        assert exact_error(**DESIGN, tolerance=2e-4) == alone
    assert exact_error(**DESIGN, tolerance=2e-4, seed=1).mean != alone.mean


def test_a_configured_backend_gets_the_work():
    started = []

    class Recording(joblib.parallel.ThreadingBackend):
        def configure(self, *args, **kwargs):
            started.append(True)
            return super().configure(*args, **kwargs)

    with joblib.parallel_config(backend=Recording(), n_jobs=2):
        exact_error(**DESIGN, runs=4096)
        assert not started
        exact_error(**DESIGN, runs=50_000)
    assert started


def test_a_plain_call_loads_neither_joblib_nor_sympy():
    code = (
        "import sys; from bcs_symbolic.simulate import exact_error;"
        f"exact_error(**{DESIGN}); print({{'joblib', 'sympy'}} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_tolerance_is_met_and_progress_ends_at_the_total():
    calls = []
    result = exact_error(**DESIGN, tolerance=1e-4, progress=lambda *call: calls.append(call))
    assert 0.7e-4 < result.standard_error <= 1e-4
    assert calls == sorted(calls)
    assert calls[-1] == (result.runs, result.runs)


def test_runs_cap_a_tolerance():
    assert exact_error(**DESIGN, tolerance=1e-9, runs=20_480).runs == 20_480


def test_memory_does_not_grow_with_runs():
    def peak(runs):
        tracemalloc.start()
        exact_error(**DESIGN, runs=runs)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(300_000) < 1.2 * peak(20_000)


@pytest.mark.parametrize("n_sites", [1, 3])
def test_standard_errors_match_the_spread_between_seeds(n_sites):
    design = DESIGN | {"n_sites": n_sites, "contrast_spectrum": [2.0] * (n_sites - 1)}
    results = [exact_error(**design, runs=4096, seed=seed) for seed in range(200)]
    reported = np.mean([result.standard_error**2 for result in results])
    assert np.var([result.mean for result in results]) == pytest.approx(reported, rel=0.35)


def test_merged_moments_equal_those_of_the_whole():
    x, y = np.random.default_rng(0).normal(5, 1, (2, 1000))
    values = np.array([x, y, x * y])
    merged = Moments.of(values[:, :300], 1) + Moments.of(values[:, 300:], 1)
    np.testing.assert_allclose(merged.estimate().standard_error, stats.sem(values, axis=1))
    covariance = merged.covariance(0, 1, 2)
    assert covariance.mean == pytest.approx(np.cov(x, y)[0, 1])
    assert covariance.standard_error == pytest.approx(stats.sem((x - x.mean()) * (y - y.mean())))


@pytest.mark.parametrize("df", [1, 2, 3, 30, 1e12])
def test_chi_squares_have_their_exact_law(df):
    noise = Noise(np.random.SeedSequence(0), 200_000, paired=False)
    assert stats.kstest(noise.chi_square(df, noise.normal()), stats.chi2(df).cdf).pvalue > 1e-3


@pytest.mark.parametrize("rank", [1, 2, 5])
def test_rule_errors_match_counted_mistakes(rank):
    rng = np.random.default_rng(rank)
    loadings, means = rng.normal(size=(5, rank)), rng.normal(size=(5, 5)) + np.eye(5)
    scores = means + (rng.normal(size=(200_000, rank)) @ loadings.T)[:, None]
    counted = (scores.argmax(axis=-1) != np.arange(5)).mean(axis=0)
    copies = (np.repeat(part[..., None], 4000, axis=-1) for part in (means, loadings @ loadings.T))
    np.testing.assert_allclose(rule_errors(*copies, rng, 16).mean(axis=-1), counted, atol=0.005)


@pytest.mark.parametrize("sampler", [trained_rules, actual_errors])
def test_a_result_too_large_to_keep_is_refused_before_any_run(sampler):
    def started(done, total):
        pytest.fail("the simulation began")

    design = {"mean_signal": np.arange(50.0)[:, None], "n_variables": 1, "sizes": [5] * 50}
    with pytest.raises(ValueError, match=r"runs must be at most .* GB of memory"):
        sampler(**design, runs=10**7, progress=started)
