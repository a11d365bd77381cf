"""The bounds of the k-class evaluators, and a design that needs each tuned constant."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import helmert
from scipy.special import softmax

from bcs_evaluators import ExpansionWarning, multiclass, two_level
from bcs_evaluators._runtime.designs import Block, BlockDesign
from bcs_evaluators._runtime.error_rates import measuring, remainders
from bcs_symbolic.simulate import actual_errors, class_errors, estimator_study
from bcs_symbolic.simulate.validation import class_search
from bcs_symbolic.simulate.validation.class_designs import Population
from bcs_symbolic.simulate.validation.report import Settings

pytestmark = pytest.mark.filterwarnings("ignore::bcs_evaluators.ExpansionWarning")


def with_centre(corners, d2, sizes, prior):
    means = np.pad(helmert(corners).T * np.sqrt(d2 / 2), [(0, 1), (0, 0)])
    return Population(means, sizes, [(1 - prior) / corners] * corners + [prior])


def two_classes(d2, n_variables, size):
    return Population(np.sqrt(d2) * np.eye(2, n_variables) * [[1], [0]], [size] * 2)


TETRAHEDRON = with_centre(4, 0.64, [188] * 4 + [80], 0.236)
SIMPLEX = with_centre(5, 0.65, [53] * 5 + [65], 0.1634)
KINK = Population([[0], [4], [8]], [100] * 3, softmax([0, -8, 0]))
CLOSE_PAIR = Population([[0], [0.457], [6]], [17, 56, 85], [0.35, 0.325, 0.325])
FEW_SUBJECTS = Population([[0, 0], [1, 0], [0, 1]], [1, 2, 2])
NEAR_TWINS = Population([[0], [3], [0.3]], [110, 100, 800], [0.31, 0.2, 0.49])
SMALL_CLASS = Population([[0, 0], [0.5099, 0], [-0.049, 0.4874]], [14, 100, 260])
HARD = [TETRAHEDRON, SIMPLEX, KINK, CLOSE_PAIR, FEW_SUBJECTS]


@pytest.mark.parametrize("population", HARD)
def test_errors_that_the_series_misses_match_raw_data(population):
    simulated = estimator_study(**population.for_study(), runs=4000).rows["actual"].value
    default, raw = (multiclass.epmc(**population.for_epmc(), order=x) for x in (None, 1))
    allowed = 0.005 + 3 * simulated.standard_error
    assert (abs(default - simulated.mean) < allowed).all()
    assert not (abs(raw - simulated.mean) < allowed).all()


def test_two_classes_that_nearly_coincide():
    simulated = estimator_study(**NEAR_TWINS.for_study(), runs=20_000).rows["actual"].value
    default, raw = (multiclass.epmc(**NEAR_TWINS.for_epmc(), order=x) for x in (None, 1))
    assert abs(default - simulated.mean)[0] < 4 * simulated.standard_error[0]
    assert abs(raw - simulated.mean)[0] > 4 * simulated.standard_error[0]


@pytest.mark.parametrize(
    "population",
    [SMALL_CLASS, *HARD, two_classes(0.01, 5, 20), two_classes(1, 6, 4), two_classes(4, 1, 2)],
)
def test_means_and_corrections_match_raw_data(population):
    study = estimator_study(**population.for_study(), runs=6000)
    rates = multiclass.rates(**population.for_rates())
    for name in "actual_mean", "apparent_mean", "plugin_mean":
        simulated = getattr(study, name)
        miss = abs(getattr(rates, name) - simulated.mean)
        assert (miss < 0.005 + 3 * simulated.standard_error).all(), name
    biases = np.array(rates[2:4]) - rates.actual_mean
    assert_allclose(multiclass.corrections(**population.for_rates()), biases, atol=1e-15)


def test_a_good_series_keeps_its_digits():
    design = Population([[0, 0], [2, 0], [0, 2]], [500] * 3)
    assert_array_equal(*(multiclass.epmc(**design.for_epmc(), order=x) for x in (None, 1)))
    rates = (multiclass.rates(**design.for_rates(), order=x) for x in (None, 1))
    assert_allclose(*rates, atol=1e-15)


def test_a_tighter_tolerance_is_met():
    simulated = class_errors(**CLOSE_PAIR.for_class_errors(), tolerance=1e-4, seed=1)[:-1]
    miss = abs(multiclass.epmc(**CLOSE_PAIR.for_epmc(), tolerance=5e-4) - simulated.mean)
    assert (miss < 5e-4 + 3 * simulated.standard_error).all()


def test_a_tolerance_out_of_reach_is_refused_with_the_least():
    with pytest.raises(ValueError, match=r"cannot be met.*least that can is \de-0"):
        multiclass.epmc(**FEW_SUBJECTS.for_epmc(), tolerance=1e-8)
    with pytest.raises(ValueError, match="order or tolerance"):
        multiclass.epmc(**FEW_SUBJECTS.for_epmc(), tolerance=0.01, order=1)


@pytest.mark.parametrize("prior1", [0.093, 0.9])
def test_two_classes_go_by_their_exact_law(prior1):
    design = {"n_variables": 1, "tolerance": 1e-8}
    expected = two_level.epmc(**design, n1=3, n2=1000, d2_mean=3, prior1=prior1, population=[1, 2])
    design |= {"d2_mean": [[0, 3], [3, 0]], "priors": [prior1, 1 - prior1]}
    assert_allclose(multiclass.epmc(**design, sizes=[3, 1000]), expected, atol=2e-8)
    assert_allclose(multiclass.epmc(**design, sizes=[[3, 1000]] * 3), [expected] * 3, atol=2e-8)


def test_more_classes_than_the_series_takes():
    population = Population(np.random.default_rng(0).normal(size=(10, 3)), [20] * 10)
    simulated = estimator_study(**population.for_study(), runs=1500).rows["actual"].value
    miss = abs(multiclass.epmc(**population.for_epmc()) - simulated.mean)
    assert (miss < 0.005 + 3 * simulated.standard_error).all()
    with pytest.raises(ValueError, match="10 classes, and at most 8"):
        multiclass.epmc(**population.for_epmc(), order=1)


@pytest.mark.parametrize("far", [1e20, 1e300])
def test_a_class_however_far_only_lends_its_degrees_of_freedom(far):
    d2 = [[[0, 1, x], [1, 0, x], [x, x, 0]] for x in (1e8, far)]
    assert_allclose(*multiclass.epmc(d2_mean=d2, sizes=[2, 3, 2], n_variables=2), atol=0.01)


def test_a_batch_shows_progress_changes_no_value_and_can_be_stopped():
    design, seen = CLOSE_PAIR.for_epmc(), []
    sizes = [[17, 56, 85], [5000] * 3, [4, 4, 4]]
    batch = multiclass.epmc(**design | {"sizes": sizes}, progress=lambda *x: seen.append(x))
    assert_array_equal(batch, [multiclass.epmc(**design | {"sizes": x}) for x in sizes])
    assert seen == sorted(seen) and {(1, 3), (2, 3), (3, 3)} <= set(seen)

    def stop(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        multiclass.epmc(**design | {"n_variables": np.ones(10**6)}, progress=stop)


def test_the_samplers_memory_does_not_grow_with_its_runs():
    def peak(tolerance):
        tracemalloc.start()
        multiclass.epmc(**FEW_SUBJECTS.for_epmc(), tolerance=tolerance)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak(0.002) < 1.2 * peak(0.008)


def test_a_closed_form_that_could_be_wrong_is_nan():
    weak = {"d2": 0.01, "n_variables": 5, "n1": 20, "n2": 20}
    with pytest.warns(ExpansionWarning, match="more than 0.02"):
        assert np.isnan(multiclass.two_class_corrections(**weak)).all()
    assert_allclose(multiclass.two_class_corrections(**weak, order=1).apparent, 0.80, atol=0.01)


def test_the_closed_forms_agree_with_the_measured_corrections():
    d2 = np.geomspace(0.01, 100, 30)
    closed = np.array(multiclass.two_class_corrections(d2=d2, n_variables=5, n1=12, n2=30))
    general = multiclass.corrections(
        d2=d2[:, None, None] * (1 - np.eye(2)), sizes=[12, 30], n_variables=5
    )
    assert 0.2 < np.isnan(closed).mean() < 0.8
    assert np.nanmax(abs(closed - np.array(general)[..., 0])) < 0.02


@pytest.mark.parametrize(
    "population",
    [two_classes(25, 15, 30), Population([[0], [0.1]], [1300, 30_000], [0.4995, 0.5005])],
    ids=["a far tail", "a rare reversal"],
)
def test_a_variance_is_nan_by_itself(population):
    with pytest.warns(ExpansionWarning, match="25%"):
        rates = multiclass.rates(**population.for_rates())
    assert np.isnan(rates.actual_var[0]) and np.isfinite(rates[:4]).all()
    raw = multiclass.rates(**population.for_rates(), order=1).actual_var[0]
    assert raw < 0.75 * actual_errors(**population.for_class_errors(), runs=400_000)[:, 0].var()


@pytest.mark.parametrize(
    ("zeroed", "design"),
    [
        ({"signal_to_noise": 0}, {"d2": 0.2, "n_variables": 1, "n1": 10, "n2": 10}),
        ({"margin": 1e-9}, {"d2": 1, "n_variables": 15, "n1": 20, "n2": 20}),
    ],
)
def test_each_limit_of_the_closed_forms_is_needed(monkeypatch, zeroed, design):
    population = two_classes(design["d2"], design["n_variables"], design["n1"])
    truth = np.array(multiclass.corrections(**population.for_rates()))[:, 0]
    assert np.isnan(multiclass.two_class_corrections(**design)).all()
    monkeypatch.setattr(remainders, "MEANS", remainders.MEANS._replace(**zeroed))
    assert abs(multiclass.two_class_corrections(**design) - truth).max() > 0.02


def test_the_limit_of_the_variances_is_needed(monkeypatch):
    population = two_classes(16, 15, 30)
    assert class_search.variances(population, 0).miss <= 0.25
    monkeypatch.setattr(remainders, "VARIANCES", remainders.VARIANCES._replace(margin=1e-9))
    assert class_search.variances(population, 0).miss > 0.25


@pytest.mark.parametrize(
    ("name", "population"),
    [("STANDARD_ERRORS", FEW_SUBJECTS), ("RARE_RUNS", Population(700 * np.eye(3), [2] * 3))],
)
def test_each_part_of_the_samplers_bound_is_needed(monkeypatch, name, population):
    block = Block(population.n_variables, 1, np.array(population.means, float)[:, None])
    truth = class_errors(**population.for_class_errors(), runs=600_000, seed=1).mean[:-1]

    def covers():
        errors, bound = measuring.measured(
            BlockDesign(population.sizes, [1 / 3] * 3, [block]), 0.002
        )
        return abs(errors - truth).max() <= bound

    assert covers()
    monkeypatch.setattr(measuring, name, 0)
    assert not covers()


@pytest.mark.slow
def test_the_search_breaks_no_bound():
    assert class_search.search(Settings(seed=1, designs=24)).passed
