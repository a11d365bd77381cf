"""Each fast route against another route, a closed form or simulation."""

import pickle
import subprocess
import sys
from math import prod

import numpy as np
import pytest
import sympy as sp
from scipy import stats
from sympy import Trace

from bcs_symbolic import Normal, Wishart, expectation, variance
from bcs_symbolic.calculus.canonical import Builder, power
from bcs_symbolic.calculus.exact import integrate, moments
from bcs_symbolic.calculus.rational import expanded_terms, normal_form

m, df = sp.symbols("m df", positive=True)
Sigma, A = sp.MatrixSymbol("Sigma", m, m), sp.MatrixSymbol("A", m, m)
mu, nu = sp.MatrixSymbol("mu", m, 1), sp.MatrixSymbol("nu", m, 1)
SCALE = sp.ImmutableMatrix([[4, 1, 2], [1, 3, 1], [2, 1, 5]])
MEAN = sp.ImmutableMatrix([1, -1, 2])


def rising(start, count):
    return prod(start + 2 * j for j in range(count))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "statistic",
    [
        lambda x: Trace(x**3 * A) * Trace(x**2),
        lambda x: Trace(x**2) ** 2 * Trace(x),
        lambda x: Trace(mu.T * x**2 * nu) * Trace(mu.T * x * mu) * Trace(x**2),
        lambda x: Trace(mu.T * A * x * nu) ** 2 * Trace(nu.T * x**2 * A * mu),
    ],
)
def test_recursion_agrees_with_pairings(monkeypatch, statistic, sign):
    expression = statistic(Wishart("W", df=df, scale=Sigma) ** sign)
    by_recursion = expectation(expression)
    monkeypatch.setattr(integrate, "_as_product", lambda *_: None)
    assert normal_form(by_recursion - expectation(expression)) == 0


@pytest.mark.parametrize("value", [13, sp.Rational(25, 2), 60])  # the moments need df > 12
@pytest.mark.parametrize(
    "statistic",
    [
        lambda w: Trace(w**-5),
        lambda w: Trace(w**-2) ** 2 * Trace(w**-1),
        lambda w: (w**-3)[0, 1] * (w**-1)[1, 1] ** 2,
        lambda w: Trace(w**3) * Trace(w**2),
    ],
)
def test_numbers_agree_with_symbols_substituted(statistic, value):
    scale = sp.MatrixSymbol("Sigma", 3, 3)
    general = expectation(statistic(Wishart("W", df=df, scale=scale)))
    expected = general.xreplace({df: sp.S(value), scale: SCALE}).doit()
    assert expectation(statistic(Wishart("W", df=value, scale=SCALE))) == expected
    assert expectation(statistic(Wishart("W", df=df, scale=SCALE))).subs(df, value) == expected


def test_twelfth_inverse_power_at_the_edge_of_existence():
    general = expectation(Wishart("W", df=df, dim=m) ** -12)
    assert expectation(Wishart("W", df=27, dim=3) ** -12) == general.subs({m: 3, df: 27})
    # At one dimension it is an inverse chi-square.
    assert general.value.args[0].subs({m: 1, df: 25}) == sp.Rational(1, rising(1, 12))
    with pytest.raises(ValueError, match="df >= 27"):
        expectation(Wishart("W", df=26, dim=3) ** -12)


def test_twelfth_moment_of_a_ratio_of_chi_squares():
    x = Wishart("W", df=df, scale=Sigma) ** -1
    central = expectation((Normal("z", cov=Sigma).T * x * Normal("z", cov=Sigma)) ** 12)
    assert normal_form(central - rising(m, 12) / rising(df - m - 23, 12)) == 0
    z, shift = Normal("z", mean=mu, cov=Sigma), Trace(mu.T * Sigma**-1 * mu)
    top = sum(sp.binomial(12, j) * shift**j * rising(m + 2 * j, 12 - j) for j in range(13))
    assert normal_form(expectation((z.T * x * z) ** 12) - top / rising(df - m - 23, 12)) == 0


@pytest.mark.parametrize(
    "statistic",
    [
        lambda x, y, w: ((x - y).T * w**-1 * (x - y)) ** 2,
        lambda x, y, w: Trace((x - y / m).T * w**-1 * A * (x + nu)) * Trace(x.T * w * y),
        lambda x, y, w: Trace(w**-1 * x * y.T * w**-1 * (x - mu) * nu.T),
    ],
)
def test_holding_sums_changes_nothing(monkeypatch, statistic):
    y = Normal("y", mean=mu, cov=Sigma / 2)
    expression = statistic(Normal("x", mean=y), y, Wishart("W", df=df, scale=Sigma))
    held = expectation(expression)
    monkeypatch.setattr(moments, "_variety", lambda _, terms: -len(terms))
    assert normal_form(held - expectation(expression)) == 0


def test_inverses_that_cancel_once_sums_are_multiplied_out_need_not_exist():
    x, z = Wishart("W", df=4, dim=3) ** -1, Normal("z", mean=MEAN)
    forms = Trace((z + MEAN).T * x * z) - Trace(z.T * x * z) - Trace(MEAN.T * x * z)
    assert expectation(forms + Trace(z.T * z) ** 3) == expectation(Trace(z.T * z) ** 3)


def test_bilinear_forms_against_simulation():
    runs, rng = 200_000, np.random.default_rng(1)
    x = np.linalg.inv(stats.wishart.rvs(30, np.array(SCALE, float), runs, rng))
    draws = np.array(MEAN, float) + rng.standard_normal((runs, 3, 1))
    values = ((draws.mT @ x @ x @ draws) * (x @ draws)[:, :1]).ravel() * x.trace(axis1=1, axis2=2)
    inverse, z = Wishart("W", df=30, scale=SCALE) ** -1, Normal("z", mean=MEAN)
    exact = expectation(Trace(z.T * inverse**2 * z) * (inverse * z)[0] * Trace(inverse))
    assert abs(exact - values.mean()) < 4.5 * values.std() / runs**0.5


@pytest.mark.parametrize("count", [30, df])
def test_floats_give_the_exact_moment_rounded(count):
    floats = sp.ImmutableMatrix(np.array(SCALE, float) / 3)
    rounded, exact = (
        expectation(Wishart("W", df=count, scale=x) ** -6)
        for x in (floats, floats.applyfunc(sp.Rational))
    )
    assert rounded.has(sp.Float)
    assert not exact.has(sp.Float)
    found, expected = (np.array(x.subs(df, 30), float) for x in (rounded, exact))
    np.testing.assert_allclose(found, expected, rtol=1e-13)


def test_a_long_numerator_for_the_identity_scale():
    white = expectation(Trace(Wishart("W", df=df, dim=m) ** -1) ** 14)
    assert white.subs({m: 1, df: 29}) == sp.Rational(1, rising(1, 14))


def test_results_are_what_sympy_would_build():
    def rebuilt(node):
        return node.func(*map(rebuilt, node.args)) if node.args else node

    x, z = Wishart("W", df=df, scale=Sigma) ** -1, Normal("z", mean=mu)
    for result in expectation(Trace(x**3)), expectation((z.T * x * z) ** 7), variance(x[0, 1]):
        assert result == rebuilt(result) == pickle.loads(pickle.dumps(result))
    assert expectation(x**2) == expectation(x**2).doit()


def test_short_cuts_round_sympy():
    builder, half = Builder(), sp.Float(0.5)
    for term in m, 3 * m * df, m - 2 * df + 1, sp.S(4), m / 2, half * m:
        assert builder.product([half, term, df]) == sp.Mul(half, term, df)
        assert builder.scaled(sp.S(2), term) == 2 * term
        assert builder.sum([term, half, m]) == term + half + m
        assert power(term, -2) == term**-2
    for whole in (m + df) ** 3 / (2 * m * df**2), (m + 1) ** 2 / (df + 1):
        assert sp.Add(*expanded_terms(whole)) == sp.expand(whole)


def test_an_exact_moment_loads_neither_numpy_nor_the_series():
    script = """
import sys
from bcs_symbolic import Wishart, expectation
expectation(Wishart("W", df=9, dim=2) ** -2)
assert not {"numpy", "bcs_symbolic.calculus.series"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
