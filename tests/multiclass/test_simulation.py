"""The 1/N coefficients and the default guard of `multiclass.rates`, against Monte Carlo."""

import warnings
from functools import cache

import numpy as np
import pytest
from scipy.special import softmax

from bcs_evaluators import ExpansionWarning, multiclass
from bcs_symbolic.simulate import estimator_study
from bcs_symbolic.simulate.validation import multiclass as studies
from bcs_symbolic.simulate.validation.class_designs import (
    Population,
    extreme_population,
    ordinary_population,
)
from bcs_symbolic.simulate.validation.report import Settings

MEANS, VARIANCES = multiclass.Rates._fields[1:4], multiclass.Rates._fields[4:]
# The last class is large, so that the others' noise, where the printed C4 errs, stands out.
UNEQUAL = {
    2: Population([[2.6, 0], [0, 0]], [30, 90], [0.6, 0.4]),
    3: Population([[2.6, 0], [0.7, 2.8], [0, 0]], [30, 40, 90], [0.3, 0.45, 0.25]),
    4: Population(
        [[2.6, 0, 0], [0.5, 2.8, 0], [0.4, 0.6, 2.5], [0, 0, 0]],
        [30, 40, 35, 90],
        [0.3, 0.2, 0.35, 0.15],
    ),
}


@cache
def study(k):
    return estimator_study(**UNEQUAL[k].for_study(), runs=20_000)


def misses(k, name, derived):
    """In units of four standard errors, plus a remainder of order 1/N beside the terms."""
    rates, simulated = multiclass.rates(**UNEQUAL[k].for_rates(), order=1), getattr(study(k), name)
    terms = np.array(rates[1:4]) - rates.bayes if name in MEANS else derived[None]
    remainder = 3 * abs(terms).max(axis=0) / min(UNEQUAL[k].sizes)
    return abs(derived - simulated.mean) / (4 * simulated.standard_error + remainder)


@pytest.mark.parametrize("k", UNEQUAL)
@pytest.mark.parametrize("name", MEANS + VARIANCES)
@pytest.mark.every(4)
def test_first_order_terms(k, name):
    derived = getattr(multiclass.rates(**UNEQUAL[k].for_rates(), order=1), name)
    assert misses(k, name, derived).max() < 1


@pytest.mark.parametrize("k", UNEQUAL)
@pytest.mark.parametrize("name", ["apparent_mean", "plugin_mean"])
def test_the_printed_c4_fails_that_comparison(k, name):
    population = UNEQUAL[k]
    design, shifts = population.for_rates(), np.array(population.means[:-1])
    excess = (1 / 8 - 1 / 2) / np.array(population.sizes[:-1])
    j4 = multiclass.expansion(**design).J4
    printed = getattr(multiclass.rates(**design, order=1), name)
    printed[-1] += np.einsum("j,iq,ijqj", excess, shifts @ shifts.T, j4)
    assert misses(k, name, printed)[-1] > 1.5


@pytest.mark.parametrize(
    "population",
    [
        Population([[1, 0], [0, 1], [0, 0]], [10] * 3),
        Population([[0], [3], [6], [10]], [15, 25, 20, 15]),
        Population([[0, 0, 0], [2, 0, 0], [4, 0, 0]], [25] * 3),
        Population([[0, 0], [2, 0], [0, 2], [2, 2]], [20] * 4),
        Population([[x, y] for x in (0, 2, 4) for y in (0, 2)], [25] * 6),
    ],
    ids=["table 1", "one variable", "collinear", "square", "grid"],
)
@pytest.mark.filterwarnings("ignore:.*25%")
def test_awkward_designs_are_answered(population):
    rates = multiclass.rates(**population.for_rates())
    simulated = estimator_study(**population.for_study(), runs=4000)
    for name in MEANS:
        assert abs(getattr(rates, name) - getattr(simulated, name).mean).max() < 0.01


@pytest.mark.parametrize(
    "population",
    [
        Population([[0], [0.45]], [10, 10]),
        Population([[0, 0], [2, 0], [2, 0.05]], [40] * 3),
        Population(2 * np.eye(3, 30), [20] * 3),
        Population([[0], [2], [4]], [60] * 3, softmax([0, -2, 0])),
        Population(20 * np.eye(3, 18), [7] * 3),
    ],
    ids=["close", "close pair", "many variables", "kink", "heavy tail"],
)
def test_where_the_series_fails_only_the_variances_are_refused(population):
    with pytest.warns(ExpansionWarning, match="25%.*order=1") as caught:
        rates = multiclass.rates(**population.for_rates())
    assert [warning.filename for warning in caught] == [__file__]
    assert np.isnan(rates[4:]).all()
    raw = multiclass.rates(**population.for_rates(), order=1)
    study = estimator_study(**population.for_study(), runs=4000)
    simulated = [getattr(study, name) for name in MEANS]
    truth, noise = np.array([(x.mean, x.standard_error) for x in simulated]).swapaxes(0, 1)
    assert (abs(rates[1:4] - truth) < 0.005 + 3 * noise).all()
    assert abs(raw[1:4] - truth).max() > 0.02


def test_coincident_means_give_one_warning_for_the_batch():
    d2 = [[[0, 4, 4], [4, 0, gap], [4, gap, 0]] for gap in (4, 0, 0)]
    with pytest.warns(ExpansionWarning, match=r"2 of 3 .* \[1\]: two class means coincide") as seen:
        rates = np.array(multiclass.rates(d2=d2, sizes=[50] * 3, n_variables=2))
    assert len(seen) == 1
    assert np.isfinite(rates[:, 0]).all() and np.isnan(rates[[0, 4, 5, 6], 1:]).all()
    assert np.isfinite(rates[1:4]).all()


@pytest.mark.parametrize("d2", [1e-300, 1e-20, 1e3, 1e20, 1e300])
def test_any_distance_gives_the_limit_or_a_warning(d2):
    with warnings.catch_warnings(record=True, action="always") as caught:
        rates = multiclass.rates(d2=d2 * (1 - np.eye(3)), sizes=[50] * 3, n_variables=2)
    assert len(caught) == np.isnan(rates).any()
    assert caught or (d2 > 1 and np.allclose(rates[:4], 1))


@pytest.mark.filterwarnings("ignore::bcs_evaluators.ExpansionWarning")
@pytest.mark.parametrize("draw", [ordinary_population, extreme_population])
def test_every_design_has_its_means(draw):
    rng = np.random.default_rng(0)
    for _ in range(15):
        rates = np.array(multiclass.rates(**draw(rng).for_rates())[:4])
        assert ((rates >= 0) & (rates <= 1)).all()


@pytest.mark.slow
def test_first_order_study():
    assert studies.first_order(Settings()).passed


@pytest.mark.slow
def test_table_1_reproduces_but_for_leave_one_out():
    report = studies.schervish_table(Settings())
    assert report.passed
    failed = {(r["size"], r["row"]) for r in report.records if not r["reproduces"]}
    assert failed >= {(10, "leave_one_out"), (20, "leave_one_out")}
    assert {row for size, row in failed if size == 10} == {"leave_one_out"}
