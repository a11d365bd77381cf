"""What counts as a number, for the evaluators, the simulators and the planner alike."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp

from bcs_evaluators import two_level
from bcs_symbolic import Design
from bcs_symbolic.runtime.engine.arguments import finite_array, numbers, whole_number
from bcs_symbolic.simulate import exact_error

x = sp.Symbol("x")
EXACT = [sp.Integer(3), sp.Rational(1, 3), sp.Float(0.5), sp.sqrt(2), sp.pi, Fraction(1, 3)]
EXACT += [Decimal("0.1"), 10**30]


@pytest.mark.parametrize("value", EXACT, ids=repr)
def test_exact_numbers_are_rounded_to_floats(value):
    assert numbers("a", value).tolist() == float(value)
    assert numbers("a", [[value, 2]]).tolist() == [[float(value), 2]]


def test_a_matrix_keeps_its_shape_and_a_masked_array_its_mask():
    assert numbers("a", sp.Matrix([[1, sp.sqrt(2)]])).tolist() == [[1, 2**0.5]]
    masked = np.ma.array([Fraction(1, 2), None], mask=[False, True])
    assert numbers("a", masked).tolist() == [0.5, None]
    with pytest.raises(ValueError, match=r"a must be real and finite, got nan at index \[1\]"):
        finite_array("a", masked, 1)


@pytest.mark.parametrize(
    "value", [True, np.True_, sp.true, 1j, sp.I, sp.sqrt(-2), sp.zoo, "1", b"1", None, x, x + 1]
)
def test_anything_else_is_refused_by_name(value):
    for given in value, [Fraction(1, 2), value]:
        with pytest.raises(TypeError, match="a must be real numbers"):
            numbers("a", given)


def test_long_integers_keep_their_digits_or_are_out_of_range():
    assert whole_number("seed", 2**100 + 1) == 2**100 + 1
    assert numbers("a", [10**400, -(10**400)]).tolist() == [np.inf, -np.inf]
    with pytest.raises(ValueError, match="d2_mean must be finite"):
        two_level.epmc(n_variables=2, n_sites=1, n1=9, n2=9, d2_mean=10**400)


def test_every_layer_takes_exact_numbers():
    plain = {"n_variables": 2, "n_sites": 1, "n1": 9, "n2": 8, "d2_mean": 2**0.5, "prior1": 0.25}
    exact = plain | {"n1": sp.Integer(9), "d2_mean": sp.sqrt(2), "prior1": Decimal("0.25")}
    assert two_level.epmc(**exact) == two_level.epmc(**plain)
    assert exact_error(**exact, runs=Fraction(99)).mean == exact_error(**plain, runs=99).mean
    design = Design.two_class(n_variables=2, sizes=[sp.Integer(9), 8], d2_mean=Fraction(9, 4))
    assert design.d2[0, 1] == 2.25
