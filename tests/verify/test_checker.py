from decimal import Decimal

import pytest
import sympy as sp

from bcs_symbolic import Claim, Wishart, check, expectation
from bcs_symbolic.notation import Phi, phi
from bcs_symbolic.simulate import Estimate

m, n = sp.symbols("m n", positive=True)
x = sp.Symbol("x", real=True)
A, B = sp.MatrixSymbol("A", m, m), sp.MatrixSymbol("B", m, m)
MEAN = expectation(sp.Trace(Wishart("W", df=n, dim=m) ** -1))


@pytest.mark.parametrize(
    ("fields", "derived", "verdict"),
    [
        ({"printed": m / (n - m - 1)}, MEAN, "holds"),
        ({"printed": m / (n - m)}, MEAN, "refuted"),
        ({"printed": m / n, "growing": [n], "remainder": 2}, MEAN, "holds"),
        ({"printed": m / n, "growing": [n], "remainder": sp.Rational(5, 2)}, MEAN, "refuted"),
        ({"printed": m / n, "growing": [n, m], "remainder": 1}, MEAN, "refuted"),
        ({"printed": m / n + 10 ** -sp.S(40) / n, "growing": [n], "remainder": 2}, MEAN, "refuted"),
        ({"printed": Phi(x) + phi(x) / n, "growing": [n], "remainder": 2}, Phi(x + 1 / n), "holds"),
        ({"printed": Phi(x), "growing": [n], "remainder": 1}, Phi(x + 1 / sp.sqrt(n)), "refuted"),
        ({"printed": x, "illegible": [x]}, n, "undecided"),
        ({"printed": 1 - Phi(-x)}, Phi(x), "holds"),
        ({"printed": 1 / (sp.sqrt(n + 1) - sp.sqrt(n))}, sp.sqrt(n + 1) + sp.sqrt(n), "holds"),
        ({"printed": sp.Trace(A * B)}, sp.Trace(B * A), "holds"),
        ({"printed": A * B}, B * A, "refuted"),
        ({"printed": A.T}, A, "undecided"),
        ({"printed": A.T, "example": {A: sp.ImmutableMatrix([[1, 2], [3, 4]])}}, A, "refuted"),
        ({"printed": sp.sin(x) ** 2}, 1 - sp.cos(x) ** 2, "undecided"),
        ({"printed": Decimal("0.159")}, Phi(-1), "holds"),
        ({"printed": Decimal("0.1590")}, Phi(-1), "refuted"),
        ({"printed": 0, "relation": ">"}, n, "holds"),
        ({"printed": n, "relation": ">"}, n, "refuted"),
        ({"printed": 0, "relation": ">="}, x, "refuted"),
        ({"printed": Decimal("0.50")}, Estimate(0.52, 0.01, 100), "holds"),
        ({"printed": Decimal("0.50")}, Estimate(0.545, 0.01, 100), "undecided"),
        ({"printed": Decimal("0.50")}, Estimate(0.56, 0.01, 100), "refuted"),
    ],
)
def test_verdicts(fields, derived, verdict):
    assert check(Claim(**fields), derived).verdict == verdict


def test_what_a_refutation_gives():
    claim = Claim(printed=m / n, growing=[n], remainder=3, cases={"m = 0": {m: 0}, "m = 1": {m: 1}})
    found = check(claim, MEAN, granted=m / n)
    assert (found.order, found.residual) == (2, -m * (m + 1) / n**2)
    assert (found.correct, found.holds_when, found.inherited) == (MEAN, ("m = 0",), True)
    at = found.counter_example.at
    assert at[n] > at[m] + 1
    assert float(found.counter_example.derived) == pytest.approx(float(MEAN.subs(at)))


def test_a_wrong_amendment_is_not_shown():
    assert check(Claim(printed=m / n, correction=m / (n - m)), MEAN).correct == MEAN


def test_a_table_names_its_failing_cells():
    printed = {"half": Decimal("0.50"), "third": Decimal("0.34")}
    found = check(Claim(printed=printed), {"half": sp.S.Half, "third": sp.Rational(1, 3)})
    assert list(found.failures) == ["third"]
    assert found.correct["third"] == Decimal("0.33")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Claim(printed=0, growing=[n]), "needs both"),
        (lambda: Claim(printed=0, kind="typo"), "kind must be one of"),
        (lambda: check(Claim(printed=0.5 * n), n / 2), "float"),
        (lambda: check(Claim(printed={"a": 1}), {"b": 1}), "same parts"),
        (lambda: check(Claim(printed=sp.Symbol("n")), n), "assumptions"),
        (lambda: check(Claim(printed=A), n), "shape"),
    ],
)
def test_ill_formed_claims(call, message):
    with pytest.raises(ValueError, match=message):
        call()
