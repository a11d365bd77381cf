"""How the k-class evaluators read their arguments."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bcs_evaluators import multiclass
from bcs_symbolic.simulate.validation.class_designs import Population

D2 = np.array([[0, 4, 9], [4, 0, 5], [9, 5, 0]])
DESIGN = {"d2": D2, "sizes": np.array([80, 120, 100]), "n_variables": 3}
FAR = 1e8


def with_far_class(d2):
    return {"d2": np.pad(d2, (0, 1), constant_values=FAR) - np.diag([0, 0, 0, FAR])} | {
        "sizes": [40] * 4
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"d2": 4}, r"d2 must have shape \(..., k, k\)"),
        ({"d2": [[0]]}, "k >= 2"),
        ({"d2": D2[:2]}, "d2 must have shape"),
        ({"d2": 1 - np.eye(9), "sizes": [20] * 9}, "9 classes, and at most 8"),
        ({"d2": -D2}, "not negative"),
        ({"d2": np.where(D2 == 9, np.inf, D2)}, "finite"),
        ({"d2": D2 + 1}, "zeros on its diagonal"),
        ({"d2": np.triu(D2)}, "symmetric"),
        ({"d2": [[0, 1, 9], [1, 0, 1], [9, 1, 0]]}, "triangle inequality"),
        (with_far_class([[0, 1, 9], [1, 0, 1], [9, 1, 0]]), "no set of means"),
        (with_far_class(np.triu(D2)), "symmetric"),
        (
            {"d2": [[0, 1, 1, 1], [1, 0, 4, 4], [1, 4, 0, 4], [1, 4, 4, 0]], "sizes": [9] * 4},
            "not Euclidean",
        ),
        ({"n_variables": 1}, "in n_variables = 1 dimensions"),
        ({"n_variables": 298}, r"at most sum\(sizes\) - 3"),
        ({"n_variables": 2.5}, "n_variables must be a whole"),
        ({"n_variables": [[3, 3], [3, 0]]}, r"at least 1, got 0 at index \[1, 1\]"),
        ({"n_variables": True}, "real numbers"),
        ({"sizes": [40, 60]}, r"sizes must have shape \(..., 3\)"),
        ({"sizes": [40, 0, 50]}, "sizes must be a whole"),
        ({"sizes": [40, np.inf, 50]}, "sizes must be a whole"),
        ({"sizes": ["40", "60", "50"]}, "real numbers"),
        ({"sizes": [[40, 60, 50], [40]]}, "rectangular"),
        ({"priors": [0.5, 0.5, 0]}, "priors must be positive"),
        ({"priors": [0.5, 0.5, 0.5]}, "sum to 1"),
        ({"priors": 0.5}, "priors must have shape"),
        ({"sizes": [[40] * 3] * 2, "n_variables": [3] * 3}, "do not broadcast"),
        ({"order": 2}, "order must be"),
        ({"order": True}, "order must be"),
    ],
)
def test_impossible_designs_are_refused_by_name(change, message):
    with pytest.raises(ValueError, match=message):
        multiclass.rates(**DESIGN | change)


def test_a_fault_late_in_a_long_batch_is_found():
    sizes = np.full((20_000, 3), 40)
    sizes[-1, 1] = 0
    with pytest.raises(ValueError, match=r"at index \[19999, 1\]"):
        multiclass.rates(**DESIGN | {"sizes": sizes}, order=0)


def test_distances_typed_to_six_digits_are_accepted():
    design = Population(np.array([[0], [2], [5], [7.7]]) * np.pi / 3, [60] * 4).for_rates()
    typed = np.vectorize(lambda x: float(f"{x:.6g}"))(design["d2"])
    rates = multiclass.rates(**design | {"d2": typed}, order=1)
    assert_allclose(rates, multiclass.rates(**design, order=1), atol=1e-5, equal_nan=False)


def test_leading_axes_broadcast():
    scales, variables = np.array([1, 2]), np.array([2, 3, 4])
    grid = {"d2": scales[:, None, None, None] * D2, "n_variables": variables}
    rates = np.array(multiclass.rates(**DESIGN | grid))
    assert rates.shape == (7, 2, 3, 3)
    for i, j in np.ndindex(2, 3):
        alone = multiclass.rates(**DESIGN | {"d2": scales[i] * D2, "n_variables": variables[j]})
        assert_array_equal(rates[:, i, j], alone)


@pytest.mark.parametrize("k", [2, 3, 5])
def test_empty_batches(k):
    d2, design = np.empty((2, 0, k, k)), {"sizes": [30] * k, "n_variables": 4}
    assert np.shape(multiclass.rates(d2=d2, **design)) == (7, 2, 0, k)
    assert np.shape(multiclass.corrections(d2=d2, **design)) == (2, 2, 0, k)
    assert multiclass.expansion(d2=d2, **design).C2.shape == (2, 0, k - 1, k - 1)
    assert multiclass.epmc(d2_mean=d2, n_sites=3, **design).shape == (2, 0, k)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["d2", "sizes", "n_variables", "priors"])
@pytest.mark.parametrize("masked", [False, True])
def test_a_missing_entry_gives_nan_for_its_design_alone(name, masked):
    design = DESIGN | {"priors": [0.2, 0.3, 0.5]}
    values = np.array([design[name]] * 2, float)
    values.flat[0] = -1 if masked else np.nan
    values = np.ma.masked_less(values, 0) if masked else values
    rates = np.array(multiclass.rates(**design | {name: values}))
    assert np.isnan(rates[:, 0]).all()
    assert_array_equal(rates[:, 1], multiclass.rates(**design))
    assert np.isnan(multiclass.rates(**design | {name: values[:1]})).all()


def test_narrow_integers_do_not_overflow():
    design = DESIGN | {"d2": 10 * D2, "sizes": [100, 120, 110]}
    narrow, wide = ({k: np.array(x, dtype) for k, x in design.items()} for dtype in ("i1", "f8"))
    assert_array_equal(multiclass.rates(**narrow, order=1), multiclass.rates(**wide, order=1))


def test_inputs_are_neither_changed_nor_returned():
    design = {name: np.array(value, float) for name, value in DESIGN.items()}
    design["d2"][0, 1] += 1e-7
    for array in design.values():
        array.flags.writeable = False
    for result in multiclass.rates(**design):
        assert not any(np.shares_memory(result, array) for array in design.values())


def test_working_memory_does_not_grow_with_the_batch():
    def working_memory(count):
        variables = np.full(count, 3.0)
        tracemalloc.start()
        rates = multiclass.rates(**DESIGN | {"n_variables": variables}, order=0)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak - sum(field.nbytes for field in rates)

    assert working_memory(100_000) < 1.2 * working_memory(20_000)
