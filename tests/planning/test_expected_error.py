import io
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest
from scipy.special import ndtr

from bcs_evaluators import two_level
from bcs_symbolic import Design, Study, expected_error
from bcs_symbolic.applied.planning import work
from bcs_symbolic.simulate import class_errors, raw_error


def two(m, u, sizes, d2_mean, d2_contrast=None, priors=None):
    return Design.two_class(
        n_variables=m,
        n_sites=u,
        sizes=sizes,
        d2_mean=d2_mean,
        d2_contrast=d2_contrast,
        priors=priors,
    )


def equidistant(k, m, u, size):
    study = Study(n_classes=k, n_variables=m, effect_size=2, correlation=0.5)
    return study.design(n_sites=u, sizes=[size] * k)


def measured_miss(design, answer, tolerance):
    """The largest miss against an independent simulation, and that one's standard error."""
    truth = class_errors(**asdict(design), tolerance=tolerance, least_runs=2**15, seed=1)
    miss = abs(np.append(answer.per_class, answer.overall) - truth.mean)
    return miss.max(), truth.standard_error.max()


def test_one_class_alone_misleads():
    answer = expected_error(two(10, 8, (30, 10), 2))
    assert answer.per_class == pytest.approx([0.17, 0.63], abs=0.005)
    assert answer.overall == pytest.approx(answer.per_class.mean())


def test_more_sites_hurt_the_free_rule_and_help_the_constant_one():
    study = Study(n_variables=5, effect_size=1.5, correlation=0.7)
    one, twenty = (study.design(n_sites=u, sizes=(20, 20)) for u in (1, 20))
    start = expected_error(one).overall
    assert expected_error(one, rule="constant").overall == start
    assert expected_error(twenty, rule="free").overall > start + 0.02
    assert expected_error(twenty, rule="constant").overall < start - 0.02


@pytest.mark.parametrize("rule", ["free", "constant", "flat"])
@pytest.mark.parametrize("sizes", [(9, 5), (40, 25), (50, 40, 60)])
def test_each_rule_agrees_with_raw_data(rule, sizes):
    k = len(sizes)
    population = {
        "means": 0.7 * np.random.default_rng(k).normal(size=(k, 3, 2)),
        "sigma0": [[2.0, 0.5], [0.5, 1.0]],
        "sigma1": [[0.8, 0.1], [0.1, 0.3]],
        "sizes": sizes,
        "priors": np.arange(2, k + 2) / np.arange(2, k + 2).sum(),
    }
    answer = expected_error(Design.from_population(**population), rule=rule)
    raw = raw_error(**population, rule=rule, runs=6000)
    assert (abs(answer.per_class - raw.mean) < 4 * raw.standard_error + answer.uncertainty).all()
    assert answer.overall == pytest.approx(answer.per_class @ population["priors"])


@pytest.mark.parametrize(
    ("design", "method"),
    [
        (two(5, 1, (40, 40), 2), "series"),
        (two(10, 8, (20, 20), 2, 2), "series"),
        (two(20, 2000, (60, 50), 8, 300), "series"),
        (equidistant(3, 5, 1, 40), "series"),
        (equidistant(5, 10, 3, 50), "simulate"),
        (two(10, 4, (6, 6), 2, 1), "integral"),
        (two(1, 1, (1, 2), 1), "integral"),
        (two(2, 1, (30, 10), 0), "integral"),
        (two(1, 1, (2, 2), 30), "integral"),
        # Designs whose last terms are small although the series is off.
        (two(44, 2000, (15, 34), 8, 8), "integral"),
        (two(50, 3, (76, 1), 0, 390), "integral"),
        (two(5, 261, (27, 6), 58), "integral"),
        (two(3, 1, (55, 51), 0.2, priors=(0.417, 0.583)), "integral"),
        (two(2, 5, (14, 15), 3, priors=(1e-4, 1 - 1e-4)), "integral"),
        (Design(n_variables=1, sizes=[120] * 3, mean_signal=[[0], [0.1], [1.5]]), "simulate"),
    ],
    ids=repr,
)
@pytest.mark.every(2)
def test_auto_is_within_its_uncertainty(design, method):
    answer = expected_error(design)
    miss, noise = measured_miss(design, answer, 2e-4)
    assert answer.method == method
    assert miss <= answer.uncertainty + 3 * noise
    assert answer.uncertainty <= 0.001


def test_the_series_on_request_carries_its_measured_miss():
    design = two(5, 1, (12, 12), 2)
    assert expected_error(design).method == "integral"
    answer = expected_error(design, method="series")
    exact = two_level.epmc(n_variables=5, n1=12, n2=12, d2_mean=2, tolerance=1e-9)
    assert answer.method == "series"
    assert 0 < abs(answer.overall - exact) <= answer.uncertainty <= 0.001


@pytest.mark.parametrize(
    "design", [two(44, 2000, (15, 34), 8, 8), two(1, 1, (1, 2), 1), equidistant(9, 8, 1, 900)]
)
def test_a_wrong_or_absent_series_is_refused(design):
    with pytest.raises(ValueError, match="series cannot be trusted"):
        expected_error(design, method="series")


@pytest.mark.parametrize("priors", [(0.3, 0.7), (0.7, 0.3)])
def test_simulation_on_request_agrees_with_the_evaluator(priors):
    design = two(4, 2, (9, 5), 2, 1, priors)
    auto, simulated = expected_error(design), expected_error(design, method="simulate")
    assert simulated.method == "simulate"
    assert (
        abs(auto.per_class - simulated.per_class).max() < auto.uncertainty + simulated.uncertainty
    )


def test_the_auc_agrees_with_rules_trained_on_raw_data():
    rng, runs, centres = np.random.default_rng(0), 20_000, np.outer([0, 1.5], np.eye(3)[0])
    data = [rng.normal(size=(runs, n, 3)) + c for n, c in zip((9, 5), centres, strict=True)]
    residuals = np.hstack([x - x.mean(axis=1, keepdims=True) for x in data])
    gaps = data[1].mean(axis=1) - data[0].mean(axis=1)
    weights = np.linalg.solve(residuals.mT @ residuals, gaps[..., None])[..., 0]
    areas = ndtr(weights @ centres[1] / np.linalg.norm(weights, axis=1) / 2**0.5)
    answer = expected_error(two(3, 4, (9, 5), 2.25, 5, (0.8, 0.2)), rule="constant")
    assert answer.auc == pytest.approx(areas.mean(), abs=4 * areas.std() / runs**0.5)


def test_classes_that_coincide_are_told_apart_by_chance():
    design = Design(n_variables=2, sizes=[200] * 2, mean_signal=np.zeros((2, 1)))
    assert expected_error(design).per_class == pytest.approx(0.5, abs=0.001)


@pytest.mark.slow
def test_many_classes_are_simulated():
    design = Design(n_variables=9, sizes=[2000] * 9, mean_signal=2 * np.eye(9))
    answer = expected_error(design)
    assert answer.method == "simulate"
    assert answer.per_class == pytest.approx(design.bayes_per_class, abs=0.002)


@pytest.mark.parametrize("design", [two(2, 2, (9, 9), 1e90), two(2, 2, (9, 9), 1, 0, (1, 1e-30))])
def test_extreme_numbers_give_a_vanishing_error(design):
    answer = expected_error(design)
    assert 0 <= answer.overall <= answer.uncertainty


@pytest.mark.parametrize("method", ["auto", "simulate"])
@pytest.mark.every(2)
def test_the_answer_depends_on_neither_the_call_nor_the_workers(method):
    design = two(4, 3, (4, 3), 2, 1)
    answers = [expected_error(design, method=method, n_jobs=jobs) for jobs in (None, None, 2)]
    assert len({(*answer.per_class, answer.uncertainty) for answer in answers}) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "exact"}, "method must be one of"),
        ({"rule": "lda"}, "rule must be one of"),
        ({"rule": "flat"}, "needs 42 subjects"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        expected_error(two(10, 4, (6, 6), 2), **arguments)


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(monkeypatch, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(work, "_PATIENCE", 0)
    expected_error(two(2, 1, (3, 3), 2), method="simulate")
    assert ("Computing errors" in stream.getvalue()) == terminal


def test_planning_loads_no_heavy_library():
    script = """
import sys
from bcs_symbolic.cli import main
main("plan --variables 3 --effect-size 2 --target 0.2".split(), standalone_mode=False)
assert not {"sympy", "pandas", "sklearn", "matplotlib"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def random_design(rng, k):
    """Classes from one subject up, m to n - k, u to 2000, any geometry, often lopsided priors."""

    def spread(low, high):
        return np.exp(rng.uniform(np.log(low), np.log(high)))

    sizes = np.ceil(spread(2, 200) * np.exp(rng.normal(size=k) * rng.choice([0, 0.3, 1])))
    sizes[0] += 1
    df = int(sizes.sum()) - k
    m = int(rng.choice([spread(1, df + 1), df + 1 - int(spread(1, df + 1))]))
    u = int(spread(1, rng.choice([4, 2001]) if m <= 40 else 3))
    mean = rng.normal(size=(k, min(m, rng.integers(1, k + 1)))) * spread(0.05, 4)
    contrast = rng.normal(size=(k, min(u - 1, 2), min(m, 2))) * spread(0.01, 4)
    priors = np.exp(rng.normal(size=k) * rng.choice([0, 0, 0.5, 3]))
    scale = rng.uniform() > 0.05
    return Design(
        n_variables=m,
        n_sites=u,
        sizes=sizes,
        priors=priors / priors.sum(),
        mean_signal=scale * mean,
        contrast_signal=scale * contrast,
    )


@pytest.mark.slow
@pytest.mark.parametrize(("k", "count", "tolerance"), [(2, 200, 7e-5), (3, 25, 1.5e-4)])
def test_random_sweep(k, count, tolerance):
    rng, covered = np.random.default_rng(k), 0
    for _ in range(count):
        design = random_design(rng, k)
        answer = expected_error(design)
        miss, noise = measured_miss(design, answer, tolerance)
        assert miss <= 0.001, design
        covered += miss <= np.hypot(answer.uncertainty, 3 * noise)
    assert covered >= 0.95 * count
