"""The k-class series for the BCS rule, against the two-class series and simulation."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bcs_evaluators import multiclass, two_level
from bcs_symbolic.simulate import class_errors
from bcs_symbolic.simulate.validation.class_designs import Population


def random_population(k, seed=0, contrasts=2, n_variables=12):
    rng = np.random.default_rng([k, seed])
    signal = rng.normal(scale=0.35, size=(k, 1 + contrasts, n_variables))
    priors = rng.dirichlet(np.full(k, 10))
    return Population(signal[:, 0], rng.integers(18, 45, k), priors, contrasts + 3, signal[:, 1:])


@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize(("contrasts", "n_variables"), [(0, 12), (2, 12), (5, 3)])
def test_two_classes_match_the_two_class_series(order, contrasts, n_variables):
    population = random_population(2, 0, contrasts, n_variables)
    design, shift = population.for_epmc(), np.subtract(*population.contrasts)
    expected = two_level.epmc(
        n_variables=n_variables,
        n_sites=population.n_sites,
        n1=population.sizes[0],
        n2=population.sizes[1],
        d2_mean=design["d2_mean"][0, 1],
        contrast_spectrum=np.linalg.svd(shift, compute_uv=False) ** 2,
        prior1=population.priors[0],
        population=[1, 2],
        order=order,
    )
    assert_allclose(multiclass.epmc(**design, order=order), expected, rtol=0, atol=1e-13)


@pytest.mark.parametrize(
    ("k", "contrasts", "n_variables", "noise"),
    [(3, 2, 20, 3e-4), (4, 6, 4, 1e-4), (5, 2, 12, 3e-4)],
)
def test_against_simulation(k, contrasts, n_variables, noise):
    population = random_population(k, 0, contrasts, n_variables)
    simulated = class_errors(**population.for_class_errors(), tolerance=noise)[:-1]
    first, zeroth = (multiclass.epmc(**population.for_epmc(), order=x) for x in (None, 0))
    remainder = abs(first - zeroth).max() / 10
    assert (abs(first - simulated.mean) < 4 * simulated.standard_error + remainder).all()
    assert abs(zeroth - simulated.mean).max() > 3 * abs(first - simulated.mean).max()


def test_coincident_means_are_answered_when_noise_separates_them():
    population = Population(np.zeros((3, 10)), [30, 40, 50], None, 4)
    simulated = class_errors(**population.for_class_errors(), tolerance=4e-4)[:-1]
    assert_allclose(multiclass.epmc(**population.for_epmc()), simulated.mean, atol=0.002)


@pytest.mark.parametrize("k", [2, 4, 8])
def test_same_bits_alone_or_in_a_batch(k):
    designs = [random_population(k, seed).for_epmc() for seed in range(2)]
    batch = {name: np.array([design[name] for design in designs]) for name in designs[0]}
    alone = [multiclass.epmc(**design, order=1) for design in designs]
    assert_array_equal(multiclass.epmc(**batch, order=1), alone)


def test_one_site_may_share_a_batch_with_many():
    design = random_population(3).for_epmc() | {"contrast_means": None}
    alone = [multiclass.epmc(**design | {"n_sites": n_sites}) for n_sites in (1, 7)]
    assert_allclose(multiclass.epmc(**design | {"n_sites": [1, 7]}), alone, equal_nan=False)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n_sites": 0}, "n_sites must be a whole"),
        ({"n_sites": 2}, "at most n_sites - 1 contrasts"),
        ({"contrast_means": np.ones((3, 2, 13))}, "n_variables variables"),
        ({"contrast_means": np.ones((3, 2))}, "contrast_means must have shape"),
        ({"contrast_means": np.full((3, 1, 1), np.inf)}, "contrast_means must be finite"),
        ({"d2_mean": np.ones((3, 3))}, "d2_mean must have zeros"),
        ({"order": 2}, "order must be"),
    ],
)
def test_impossible_designs_are_refused_by_name(change, message):
    with pytest.raises(ValueError, match=message):
        multiclass.epmc(**random_population(3).for_epmc() | change)


@pytest.mark.slow
def test_a_large_contrast_signal_needs_little_memory():
    population = random_population(5, contrasts=2000, n_variables=50)
    design = population._replace(contrasts=population.contrasts / 10).for_epmc()
    design["sizes"] = population.sizes + np.arange(20)[:, None]
    tracemalloc.start()
    errors = multiclass.epmc(**design, order=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.isfinite(errors).all()
    assert peak < 8 * population.contrasts.nbytes
