import dataclasses

import numpy as np
import pytest
from scipy.special import log_ndtr, ndtr

from bcs_symbolic import Design, Study

SIGMA0 = np.array([[2.0, 0.5], [0.5, 1.0]])
SIGMA1 = np.array([[0.8, 0.1], [0.1, 0.3]])
MEANS = np.random.default_rng(0).normal(size=(3, 4, 2))
POPULATION = {"means": MEANS, "sigma0": SIGMA0, "sigma1": SIGMA1, "sizes": (9, 12, 7)}
TWO = {"n_variables": 3, "n_sites": 3, "sizes": (5, 6), "d2_mean": 1}


def test_distances_are_those_of_the_full_covariance():
    covariance = np.kron(np.eye(4), SIGMA0 - SIGMA1) + np.kron(np.ones((4, 4)), SIGMA1)
    gaps = (MEANS[:, None] - MEANS).reshape(3, 3, -1)
    wanted = np.einsum("ija,ab,ijb->ij", gaps, np.linalg.inv(covariance), gaps)
    design = Design.from_population(**POPULATION)
    assert design.d2 == pytest.approx(wanted)
    assert design.under("flat").d2 == pytest.approx(wanted)


def test_units_do_not_matter():
    units = np.array([1e-9, 1e9])
    square = np.outer(units, units)
    scaled = {"means": MEANS * units, "sigma0": SIGMA0 * square, "sigma1": SIGMA1 * square}
    design = Design.from_population(**POPULATION | scaled)
    assert design.d2 == pytest.approx(Design.from_population(**POPULATION).d2)


def test_storage_does_not_grow_with_sites():
    means = np.random.default_rng(1).normal(size=(3, 2000, 2))
    assert Design.from_population(**POPULATION | {"means": means}).contrast_signal.size <= 3 * 4 * 2
    constant = np.repeat(MEANS[:, :1], 2000, axis=1)
    assert Design.from_population(**POPULATION | {"means": constant}).contrast_signal.size == 0


def test_a_design_is_frozen_and_copies_exactly():
    design = Design.from_population(**POPULATION)
    with pytest.raises(dataclasses.FrozenInstanceError):
        design.sizes = (5, 5, 5)
    with pytest.raises(ValueError, match="read-only"):
        design.mean_signal[0, 0] = 1
    copy = design.with_sizes([5, 5, 5])
    assert np.array_equal(copy.mean_signal, design.mean_signal)
    assert np.array_equal(copy.contrast_signal, design.contrast_signal)


def test_priors_typed_to_six_digits_are_rescaled():
    design = Design.from_population(**POPULATION, priors=[0.333333] * 3)
    assert design.priors == pytest.approx([1 / 3] * 3, abs=1e-12)


def test_repr():
    assert repr(Design.two_class(**TWO, contrast_spectrum=[1, 0.5])) == (
        "Design(n_variables=3, n_sites=3, sizes=(5, 6), priors=(0.5, 0.5), d2=2.5)"
    )


@pytest.mark.parametrize("k", [2, 5, 11])
def test_bayes_errors_of_classes_on_a_line(k):
    design = Study(n_variables=1, n_classes=k, effect_size=2, ordered=True).design(
        n_sites=1, sizes=[3] * k
    )
    neighbours = np.array([1, *[2] * (k - 2), 1])
    assert design.bayes_per_class == pytest.approx(neighbours * ndtr(-1), abs=1e-4)


@pytest.mark.parametrize(
    ("priors", "wanted"),
    [
        (None, [(1 + ndtr(-1)) / 2, (1 + ndtr(-1)) / 2, ndtr(-1)]),
        ([0.2, 0.4, 0.4], [1, ndtr(-1), ndtr(-1)]),
    ],
)
def test_bayes_errors_of_coincident_classes(priors, wanted):
    design = Design(n_variables=1, sizes=[3] * 3, mean_signal=[[0], [0], [2]], priors=priors)
    assert design.bayes_per_class == pytest.approx(wanted)


def test_a_study_is_the_population_that_it_describes():
    study = Study(n_variables=2, effect_size=1.5, correlation=0.4, varying=0.36)
    means = np.zeros((2, 4, 2))
    means[1, :, 0] = 1.5 * (0.8 + 0.6 * np.array([1, -1, 1, -1]))
    wanted = Design.from_population(
        means=means, sigma0=np.eye(2), sigma1=0.4 * np.eye(2), sizes=(5, 5)
    )
    design = study.design(n_sites=4, sizes=(5, 5))
    for rule in ("free", "constant"):
        assert design.under(rule).d2 == pytest.approx(wanted.under(rule).d2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sigma0": [[2, 0.5], [0.4, 1]]}, "sigma0 must be symmetric"),
        ({"sigma1": [[0.8, 0.1], [0, 0.3]]}, "sigma1 must be symmetric"),
        ({"sigma0": [[1, 2], [2, 1]]}, "sigma0 must be positive definite"),
        ({"sigma1": SIGMA0}, "sigma0 - sigma1 must be positive definite"),
        ({"sigma1": -SIGMA0 / 3}, r"sigma0 \+ \(n_sites - 1\) sigma1 must be positive definite"),
        ({"sigma1": np.eye(3)}, "sigma1 must have shape"),
        ({"means": MEANS[0]}, "means must be an array with ndim 3"),
        ({"means": MEANS * np.nan}, "means must be real and finite"),
        ({"means": MEANS[:1], "sizes": [9]}, "at least two classes"),
        ({"sizes": (9, 12)}, "sizes must have one entry for each"),
        ({"sizes": (1, 1, 2)}, "need 5 subjects"),
        ({"sizes": (9, 2.5, 7)}, "sizes must be a whole number"),
        ({"priors": (0.5, 0.5, 0.5)}, "priors must sum to 1"),
        ({"priors": (0.5, 0.5, 0)}, "priors must be positive"),
    ],
)
def test_bad_populations_are_refused_by_name(change, message):
    with pytest.raises(ValueError, match=message):
        Design.from_population(**POPULATION | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"d2_mean": -1}, "d2_mean must be at least 0"),
        ({"n_variables": True}, "n_variables must be real"),
        ({"n_sites": 1, "d2_contrast": 1}, "d2_contrast must be zero"),
        ({"d2_contrast": 1, "contrast_spectrum": [1]}, "not both"),
        ({"contrast_spectrum": [1, 1, 1]}, "more non-zero eigenvalues"),
    ],
)
def test_bad_two_class_designs_are_refused_by_name(change, message):
    with pytest.raises(ValueError, match=message):
        Design.two_class(**TWO | change)


@pytest.mark.parametrize("d2", [50, 400, 4000])
@pytest.mark.parametrize("prior", [0.5, 0.9])
def test_a_tiny_bayes_error_keeps_its_digits(d2, prior):
    design = Design.two_class(**TWO | {"d2_mean": d2}, priors=(prior, 1 - prior))
    odds = np.log(prior / (1 - prior)) * np.array([1, -1])
    wanted = ndtr(-(d2 / 2 + odds) / d2**0.5)
    assert design.bayes_per_class == pytest.approx(wanted, rel=1e-10, abs=0)


@pytest.mark.parametrize("gap", [7, 8, 12, 20, 60])
@pytest.mark.parametrize(("k", "within"), [(3, 1e-8), (5, 1e-8), (8, 1e-8), (12, 0.01)])
@pytest.mark.every(3)
def test_tiny_bayes_errors_of_many_classes(k, within, gap):
    def errors(ordered):
        study = Study(n_variables=k, effect_size=gap, n_classes=k, ordered=ordered)
        return study.design(n_sites=1, sizes=[5] * k).bayes_per_class

    neighbours = np.array([1, *[2] * (k - 2), 1])
    assert errors(True) == pytest.approx(neighbours * ndtr(-gap / 2), rel=within, abs=0)
    # At a simplex's corners the scores are independent, and the true class's leads by gap / √2.
    x, step = np.linspace(-40, 10, 5001, retstep=True)
    beaten = -np.expm1((k - 1) * log_ndtr(x + gap / 2**0.5))
    wanted = step * np.exp(-x * x / 2) @ beaten / np.sqrt(2 * np.pi)
    assert errors(False) == pytest.approx([wanted] * k, rel=within, abs=0)
