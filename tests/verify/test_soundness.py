"""The checker certifies nothing false, and refutes nothing true."""

import pickle
from decimal import Decimal
from math import inf, nan

import mpmath
import numpy as np
import pytest
import sympy as sp

from bcs_symbolic import Claim, Normal, Wishart, check, covariance, expectation, variance
from bcs_symbolic.notation import Phi, phi
from bcs_symbolic.simulate import Estimate

n, p, a = sp.symbols("n p a", positive=True)
S, A, B = (sp.MatrixSymbol(name, p, p) for name in "SAB")
W, WHITE = Wishart("W", df=n, scale=S), Wishart("W", df=n, dim=p)
SMALL = Wishart("W", df=10, dim=2)
x = Normal("x", cov=S)
TINY = sp.Rational(1, 10**200)


def verdict(printed, derived, relation="=", **fields):
    return check(Claim(printed=printed, relation=relation, **fields), derived).verdict


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        (400, sp.Trace(SMALL) ** 2, "refuted"),
        (n * sp.Trace(S), sp.Trace(W), "refuted"),
        (sp.Trace(S), sp.Trace(x * x.T), "refuted"),
        (n * S, W, "refuted"),
        (10, SMALL[0, 0], "refuted"),
        (sp.Rational(2, 7), sp.Trace(SMALL**-1), "refuted"),
        (sp.Trace(Wishart("V", df=10, dim=2)), sp.Trace(SMALL), "refuted"),
        (sp.Trace(A * W), sp.Trace(W * A.T), "holds"),
        (W[0, 1], W[1, 0], "holds"),
    ],
)
def test_a_random_quantity_is_not_its_mean(one, other, expected):
    assert verdict(one, other) == verdict(other, one) == expected


def test_random_quantities_elsewhere():
    assert verdict(19, sp.Trace(SMALL), ">") == "refuted"
    twins = Normal("y", cov=[[1, 1], [1, 1]])
    assert verdict(twins[0], twins[1]) != "refuted"
    with pytest.raises(ValueError, match="random"):
        verdict(p, sp.Trace(WHITE) / n, growing=[n], remainder=1)
    with pytest.raises(ValueError, match="real number"):
        verdict(Decimal("20.0"), sp.Trace(SMALL))


@pytest.mark.parametrize("step", [sp.Rational(1, 1000), TINY])
@pytest.mark.parametrize("power", [-1, 0, sp.S.Half, 1, 2])
def test_any_rational_remainder(power, step):
    found = [verdict(0, n**-power, growing=[n], remainder=power + k * step) for k in (-1, 0, 1)]
    assert found == ["holds", "holds", "refuted"]


@pytest.mark.parametrize("exponent", [-400, -45, 0, 45, 400])
def test_figures_of_any_magnitude(exponent):
    figure, unit = Decimal(f"3.2e{exponent}"), sp.S(10) ** exponent
    assert verdict(figure, sp.sqrt(10) * unit) == "holds"
    assert verdict(figure, sp.Rational(13, 4) * unit) == "holds"
    assert verdict(figure, (sp.Rational(13, 4) + TINY) * unit) == "refuted"
    assert check(Claim(printed=figure), 9000 * unit).correct == Decimal(f"9e{exponent + 3}")
    assert check(Claim(printed=figure), 10**40 * unit).correct == Decimal(f"1e{exponent + 40}")


def test_a_figure_with_many_digits():
    with mpmath.workdps(100):
        digits = mpmath.nstr(mpmath.ncdf(-30), 80)
    assert verdict(Decimal(digits), Phi(-30)) == "holds"
    assert verdict(Decimal(digits.replace("e", "0000e")), Phi(-30)) == "refuted"


@pytest.mark.parametrize(
    ("small", "large"),
    [
        (0, sp.erfc(20)),
        (0, Phi(-1000)),
        (Phi(1000), 1),
        (sp.erf(500), 1),
        (phi(41), phi(40)),
        (1, 1 + TINY),
        (sp.pi, sp.pi + sp.exp(-1000)),
        (sp.exp(1000), sp.exp(1000) + 1),
        (10**100, sp.sqrt(10**200 + 1)),
        (0, sp.besselk(0, 500)),
    ],
)
def test_close_and_extreme_numbers(small, large):
    found = [verdict(small, large, relation) for relation in (">", ">=", "=", "<=", "<")]
    assert found == ["holds", "holds", "refuted", "refuted", "refuted"]


def test_a_hidden_zero_has_no_sign():
    zero = sp.sin(1) ** 2 + sp.cos(1) ** 2 - 1
    assert {verdict(0, zero, relation) for relation in ("<", ">", "=", ">=")} == {"undecided"}


@pytest.mark.parametrize("relation", ["=", "<", ">="])
@pytest.mark.parametrize(
    ("mean", "error"),
    [(nan, 0.1), (inf, 0.1), (-inf, 0.1), (0.5, nan), (0.5, inf), (0.5, -0.1), (0.0, 0.0)],
)
def test_an_estimate_without_a_measured_error_decides_nothing(mean, error, relation):
    for printed in (Decimal("0.001"), 0, 1):
        assert verdict(printed, Estimate(mean, error, 100), relation) == "undecided"


def test_few_runs_convince_less():
    found = [verdict(1, Estimate(1.5, 0.05, runs)) for runs in (1, 2, 5, 100)]
    assert found == ["undecided", "undecided", "undecided", "refuted"]


def test_what_an_estimate_cannot_test():
    with pytest.raises(ValueError, match="one number"):
        verdict(1, Estimate(np.ones(2), np.ones(2), 100))
    with pytest.raises(ValueError, match="real number"):
        verdict(n, Estimate(1.0, 0.1, 100))
    with pytest.raises(ValueError, match="finite"):
        verdict(Decimal("NaN"), Estimate(1.0, 0.1, 100))


EXAMPLES = [{}, {n: 3, p: 5}, {n: 6, p: 5}, {p: 500}, {n: 1}, {n: -4}, {n: 2.5, p: 2}]


@pytest.mark.parametrize("example", EXAMPLES)
@pytest.mark.parametrize("name", ["a", "z"])
def test_inequalities_are_tested_where_the_moment_exists(name, example):
    df = sp.Symbol(name, positive=True)
    example = {df if key == n else key: value for key, value in example.items()}
    mean = expectation(sp.Trace(Wishart("W", df=df, dim=p) ** -1))
    assert verdict(p / df, mean, ">", example=example) == "holds"
    for form in (mean, p / (df - p - 1), -p / (p + 1 - df)):
        assert verdict(p / df, form, ">", example=example) != "refuted"
        at = check(Claim(printed=p / df, relation="<", example=example), form).counter_example.at
        assert at[df] > at[p] + 1


@pytest.mark.parametrize("example", [*EXAMPLES, {n: 11, p: 5}])
def test_counter_examples_lie_beyond_every_pole(example):
    moment = expectation(sp.Trace(WHITE**-4))
    for form in (moment, sp.factor(moment), sp.cancel(moment)):
        at = check(Claim(printed=p / n**4, example=example), form).counter_example.at
        assert at[n] > at[p] + 7


def test_poles_that_mislead():
    bounded = expectation(sp.Trace(Wishart("W", df=10, dim=p) ** -1))
    shifted = expectation(sp.Trace(Wishart("W", df=n + 5, dim=p) ** -1))
    for copy in (lambda x: x, lambda x: pickle.loads(pickle.dumps(x))):
        assert verdict(p / 10, copy(bounded), ">") != "refuted"
        assert verdict(p / (n + 5), copy(shifted), ">") != "refuted"
        assert verdict(p / 10, copy(bounded)) == "refuted"
    cancelled = expectation((n - p - 1) * sp.Trace(WHITE**-1) / n)
    assert verdict(1, cancelled, "<", example={n: 2, p: 5}) != "refuted"
    assert verdict(-1, expectation(sp.Trace(WHITE**-1)) / p, growing=[n], remainder=1) == "refuted"


def test_a_regime_in_which_the_moment_ceases_to_exist():
    assert verdict(-1, expectation(sp.Trace(WHITE**-1)), growing=[p], remainder=1) == "undecided"


def test_a_matrix_grows_with_its_dimension():
    assert verdict(0, Phi(sp.Trace(S) / p) - sp.S.Half, growing=[p], remainder=1) != "holds"
    assert verdict(0, sp.exp(1 / p) * p / sp.Trace(S), growing=[p], remainder=0) != "refuted"


def von_rosen(transposed):
    c = 1 / ((n - p) * (n - p - 1) * (n - p - 3))
    Y = S**-1
    return c * ((n - p - 2) * Y * A * Y + Y * transposed * Y + sp.Trace(A * Y) * Y)


@pytest.mark.parametrize(
    "example", [{}, {n: 4, p: 2}, {S: [[1, 2], [3, 4]]}, {S: [[1, 2], [2, 1]]}]
)
@pytest.mark.every(4)
def test_a_dropped_transpose(example):
    expectation(Wishart("V", df=n, scale=A))  # A is a scale elsewhere
    truth = expectation(W**-1 * A * W**-1)
    assert verdict(von_rosen(A.T), truth, example=example) == "holds"
    found = check(Claim(printed=von_rosen(A), example=example), truth)
    at = {str(key): value for key, value in found.counter_example.at.items()}
    assert at["S"].is_symmetric() and at["S"].is_positive_definite
    assert not at["A"].is_symmetric() and at["n"] > at["p"] + 3


def test_a_covariance_is_symmetric():
    assert verdict(n * (S[1, 0] ** 2 + S[0, 0] * S[1, 1]), variance(W[0, 1])) == "holds"
    assert verdict(n * (S[1, 0] ** 2 - S[0, 0] * S[1, 1]), variance(W[0, 1])) == "refuted"
    moment = covariance(W[0, 1], W[2, 3])
    assert verdict(n * (S[2, 0] * S[3, 1] + S[3, 0] * S[2, 1]), moment) == "holds"
    assert verdict(2 * n * S[2, 0] * S[3, 1], moment) == "refuted"
    assert verdict(S.T, variance(x)) == "holds"
    assert verdict(S.T**-1 / (n - p - 1), expectation(W**-1)) == "holds"
    assert verdict(sp.Trace(A.T * S), expectation(x.T * A * x)) == "holds"
    assert verdict(2 * sp.Trace(A * S * A * S), variance(x.T * A * x)) == "refuted"


def test_only_a_covariance_is_symmetric():
    mean = expectation(W)
    assert mean.value == n * S != mean
    assert verdict(n * S.T, mean) == "holds"
    # Typed out, the same formula says nothing of S, whatever was computed before.
    assert verdict(n * S.T, n * S) == "undecided"
    assert verdict(S[1, 0] ** 2 + S[0, 0] * S[1, 1], variance(W[0, 1]) / n) == "holds"
    y = Normal("y", cov=A * A.T)
    assert verdict(A.T * A, variance(y)) == "refuted"
    assert verdict((A + B).T, variance(Normal("y", cov=A + B))) == "holds"
    assert verdict(A.T + B, variance(Normal("y", cov=A + B))) == "undecided"
    y = Normal("y", cov=A / n + B / a)
    assert verdict(A[1, 0] / n + B[1, 0] / a, expectation(y[0] * y[1])) == "holds"


def test_the_entries_of_an_explicit_covariance_keep_it_positive():
    y = Normal("y", cov=[[1, a], [a, 1]])
    assert verdict(1, expectation(y[0] * y[1]), "<=") != "refuted"
    assert verdict(a**2, expectation(y[0] * y[1])) == "refuted"


def test_an_example_may_name_the_range_of_a_bare_formula():
    half = {a: sp.S.Half}
    assert verdict(1, 1 / (1 - a), ">", example=half) != "refuted"
    assert verdict(1, 1 / (1 - a), "<", example=half) == "refuted"
    assert verdict(1, sp.Abs(1 - a) / (1 - a), example=half) != "refuted"
    for df, dim in [(n, p), (p, n)]:
        for way in (1, -1):
            assert verdict(0, way * dim / (df - dim), ">" if way > 0 else "<") != "refuted"
        at = check(Claim(printed=dim / df), dim / (df - dim)).counter_example.at
        assert at[df] > at[dim]
