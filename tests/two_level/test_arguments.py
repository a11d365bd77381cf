import tracemalloc
from functools import partial

import numpy as np
import pytest

from bcs_evaluators import ExpansionWarning, published, two_level

DESIGN = {"n_variables": 5, "n_sites": 3, "n1": 20, "n2": 25, "d2_mean": 2.0}


def epmc(**changes):
    return two_level.epmc(**DESIGN | changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"n_variables": 44}, r"n_variables must be at most n1 \+ n2 - 2.*= 44"),
        ({"n_variables": [5, 50, 60]}, r"n_variables = 50 .* at index \[1\]"),
        ({"d2_mean": [[1, 2], [-3, -4]]}, r"d2_mean must be .* got -3 at index \[1, 0\]"),
        ({"d2_mean": np.inf}, "d2_mean must be finite"),
        ({"n1": 20.5}, "n1 must be a whole number"),
        ({"n2": np.r_[np.full(70_000, 9), 0]}, r"n2 .* got 0 at index \[70000\]"),
        ({"n_sites": 1, "d2_contrast": 1}, "d2_contrast must be zero where n_sites = 1"),
        ({"n_sites": [2, 1], "contrast_spectrum": [1]}, r"contrast_spectrum .* at index \[1\]"),
        ({"contrast_spectrum": [1, 1, 1]}, "contrast_spectrum has more"),
        ({"n_variables": 1, "contrast_spectrum": [1, 1]}, "contrast_spectrum has more"),
        ({"contrast_spectrum": [1, -1]}, "contrast_spectrum must be .* got -1"),
        ({"contrast_spectrum": 1}, "use d2_contrast"),
        ({"contrast_spectrum": [1], "d2_contrast": 1}, "not both"),
        ({"prior1": 1}, "prior1 must be strictly between"),
        ({"population": 0}, "population must be 1 or 2"),
        ({"order": 4}, "order must be"),
        ({"order": True}, "order must be"),
        ({"order": 1, "tolerance": 1e-3}, "order or tolerance, not both"),
        *(({"tolerance": bad}, "tolerance must be") for bad in [0, -1, np.nan, [1e-3], "1", True]),
        ({"n1": [20, 30], "n2": [20, 30, 40]}, "do not broadcast.*n1"),
        *(({"n1": bad}, "n1 must be real numbers") for bad in [True, 20j, "20", None, [20, None]]),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(ValueError, match=message):
        epmc(**changes)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int64, np.float32])
def test_narrow_types_are_cast_before_any_arithmetic(dtype):
    design = {"n_variables": 100, "n_sites": 8, "n1": 120, "n2": 127, "d2": 4}
    cast = {name: np.array([value], dtype) for name, value in design.items()}
    assert published.roy_pavlenko_epmc(**cast) == pytest.approx(
        published.roy_pavlenko_epmc(**design), rel=1e-13
    )


@pytest.mark.parametrize("shape", [(3, 4), (70, 600), (2, 20_001), (20_001, 2)])
def test_every_path_gives_the_value_of_one_design(shape):
    rng = np.random.default_rng(0)
    arrays = {
        "n1": rng.integers(20, 90, (shape[0], 1)),
        "n_sites": rng.integers(1, 5, shape[1]),
        "population": rng.integers(1, 3, shape),
        "prior1": rng.uniform(0.3, 0.7, shape).T.copy().T,
    }
    spectrum = rng.uniform(0, 2, (*shape, 2)) * (arrays["n_sites"][:, None] > [1, 2])
    for function in (partial(two_level.epmc, order=3), two_level.moments):
        result = np.array(function(**DESIGN | arrays, contrast_spectrum=spectrum))
        for index in [(0, 0), (-1, -1), *zip(*rng.integers(shape, size=(20, 2)).T, strict=True)]:
            one = {name: np.broadcast_to(x, shape)[index].item() for name, x in arrays.items()}
            alone = function(**DESIGN | one, contrast_spectrum=spectrum[index])
            np.testing.assert_allclose(result[(..., *index)], alone, rtol=1e-11)


def test_shapes_follow_the_inputs():
    assert epmc(n1=[]).shape == (0,)
    assert epmc(n_sites=1, d2_contrast=np.zeros(3)).shape == (3,)
    assert epmc(contrast_spectrum=np.zeros((4, 0))).shape == (4,)
    assert epmc(contrast_spectrum=[1.5, 0, 0, 0]) == epmc(d2_contrast=1.5)
    assert isinstance(epmc(n1=np.array(20)), float)


@pytest.mark.parametrize("size", [3, 50_000])
@pytest.mark.parametrize("name", ["n_sites", "d2_contrast", "population"])
def test_missing_values_give_nan_quietly(name, size):
    values = np.ma.array(np.ones(size, int), mask=np.arange(size) == 1)
    values.data[1] = -7
    for missing in (values, values.astype(float).filled(np.nan)):
        result = epmc(**{name: missing}, n1=200, n2=250)
        assert type(result) is np.ndarray
        assert np.isnan(result).nonzero()[0].tolist() == [1]
    assert np.isnan(epmc(n1=np.full(size, 20), **{name: np.nan})).all()


def test_one_warning_counts_the_refusals():
    n_variables = np.where(np.arange(60_000) % 20_000 == 19_999, 43, 5)
    with pytest.warns(
        ExpansionWarning, match=r"3 of 60,000 designs, first at index \[19999\]"
    ) as caught:
        result = two_level.moments(**DESIGN | {"n_variables": n_variables}).mean_u
    assert len(caught) == 1
    assert np.isnan(result).tolist() == (n_variables == 43).tolist()


def test_printed_formula_at_its_pole():
    with pytest.warns(ExpansionWarning, match="divides"):
        assert np.isnan(published.kubokawa_limit(n_variables=18, n1=10, n2=10, d2=2))


def test_working_memory_does_not_grow():
    def extra(size):
        n1 = np.full(size, 20)
        tracemalloc.start()
        epmc(n1=n1, order=1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak - 8 * size

    extra(2_000_000)  # whatever is set up once
    assert extra(2_000_000) < 1.2 * extra(200_000)
