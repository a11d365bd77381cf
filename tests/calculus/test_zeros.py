"""Series whose terms vanish: by symmetry, by rounding, or in a form that does not show it."""

from random import Random

import numpy as np
import pytest
import sympy as sp
from scipy import stats

from bcs_symbolic import (
    Normal,
    Phi,
    Wishart,
    evaluator,
    expand_in,
    expectation,
    monte_carlo,
    probability,
    variance,
)

n, p = sp.symbols("n p", positive=True, integer=True)
x, tr, HALF = sp.Symbol("x", real=True), sp.Trace, sp.S.Half
W, chi2, z = Wishart("W", df=n, dim=p), Wishart("c", df=n, dim=1)[0, 0], Normal("z", dim=1)[0, 0]
delta, eye = sp.MatrixSymbol("delta", p, 1), sp.Identity(p)
a, b = Normal("a", mean=delta, cov=eye / n), Normal("b", cov=eye / n)
weights = (Wishart("S", df=2 * n - 2, dim=p) / (2 * n - 2)) ** -1 * (a - b)
Z = tr(weights.T * ((a + b) / 2 - delta)) / sp.sqrt(tr(weights.T * weights))
SIGNAL = [2.0] + [0.0] * 9


@pytest.mark.parametrize("scale", [0.1, 0.3, 0.7, 1.1, 2.3, 1.2345678912345, np.pi, 1e-7 / 3])
@pytest.mark.every(3)
def test_rounding_is_no_derivative(scale):
    ratio = Wishart("v", df=n, scale=sp.Matrix([[scale]]))[0, 0] / n / scale
    deviance = n * (ratio - 1 - sp.log(ratio))
    with pytest.raises(ValueError, match="no normal limit"):
        probability(deviance < 3.84, growing=n, order=0)
    assert float(expectation(deviance, growing=n, order=0)) == pytest.approx(1)
    series = probability(sp.sqrt(n) * (ratio - 1) < 0.8, growing=n, order=1)
    assert float(series.subs(n, 400)) == pytest.approx(stats.chi2.cdf(416, 400), abs=1e-5)


def test_a_computed_inverse_cancels_its_matrix():
    root = np.random.default_rng(0).normal(size=(3, 3))
    scale = root @ root.T + np.eye(3)
    white = sp.Matrix(np.linalg.inv(scale)) * Wishart("V", df=n, scale=scale) / n
    series = probability(sp.sqrt(n) * (tr(white) - 3) < 1, growing=n, order=1)
    assert float(series.subs(n, 400)) == pytest.approx(stats.chi2.cdf(1220, 1200), abs=1e-5)
    assert float(probability(white[0, 1] < 0, growing=n, order=0)) == pytest.approx(0.5)


def test_the_law_of_a_trained_rules_error():
    limit = expectation(Z, growing=[n, p], order=0)
    distance = expectation(abs(Z - limit), growing=[n, p], order=HALF)
    assert evaluator(distance)(n=40, p=10, delta=SIGNAL) == pytest.approx(0.098, abs=5e-4)
    event = sp.sqrt(n) * (Z - limit) < HALF
    series = evaluator(probability(event, growing=[n, p], order=HALF))
    found = monte_carlo(event, {n: 160, p: 10, delta: SIGNAL}, runs=20_000)
    assert abs(series(n=160, p=10, delta=SIGNAL) - found.mean) < 4 * found.standard_error


@pytest.mark.parametrize("order", [HALF, 1, sp.Rational(3, 2), sp.Rational(5, 2)])
def test_the_mean_deviation_of_a_chi_square(order):
    series = expectation(abs(chi2 / n - 1), growing=n, order=order)
    exact = 4 * (n / 2) ** (n / 2) * sp.exp(-n / 2) / (n * sp.gamma(n / 2))
    near, far = (abs(sp.N((exact - series.value).subs(n, df), 30)) for df in (400, 1600))
    assert near / far == pytest.approx(float(4 ** (sp.floor(order - HALF) + 3 * HALF)), rel=0.05)


@pytest.mark.parametrize(
    "zero",
    [
        sp.log(6) - sp.log(2) - sp.log(3),
        (1 + sp.sqrt(2)) ** 2 - 3 - 2 * sp.sqrt(2),
        sp.sin(x) ** 2 + sp.cos(x) ** 2 - 1,
        Phi(x) + Phi(-x) - 1,
        sp.sqrt(p**2 + 2 * p + 1) - p - 1,
    ],
)
def test_hidden_zeros_are_never_divided_by(zero):
    assert sp.simplify(expand_in(1 / (zero + 1 / n), growing=n, order=1) - n) == 0
    assert sp.simplify(expectation(1 / (zero + chi2 / n**2), growing=n, order=0) - n - 2) == 0
    with pytest.raises(ValueError, match="not smooth"):
        expectation(sp.sign(zero + z / n), growing=n, order=1)


def test_a_quantity_that_is_sometimes_zero_is_refused():
    with pytest.raises(ValueError, match="could not be decided"):
        expand_in(1 / (abs(x) - x + 1 / n), growing=n, order=1)


def test_uncorrelated_entries():
    V = Wishart("V", df=n, dim=2)
    r = V[0, 1] / sp.sqrt(V[0, 0] * V[1, 1])
    assert expectation(W[0, 0] / W[1, 1], growing=n, order=2).value == 1 + 2 / n + 4 / n**2
    assert expectation(V[0, 1] ** 2, growing=n, order=2).value == n
    assert variance(W[0, 1] / n, growing=n, order=2).value == 1 / n
    assert variance(r, growing=n, order=3).value == 1 / n


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: expectation(tr(W**-1), growing=[n, sp.Symbol("p")], order=1), "two symbols"),
        (lambda: probability(tr(W) < x, growing=[n, sp.Symbol("p")], order=0), "two symbols"),
        (lambda: expectation(tr(W**-1), growing=p, order=1), "ceases to exist"),
        (lambda: expand_in(expectation(tr(W**-1)), growing=p, order=1), "ceases to exist"),
        (lambda: expectation(sp.acot(z / sp.sqrt(n)), growing=n, order=1), "not smooth"),
        (lambda: expectation(sp.atan2(z / n, -1), growing=n, order=1), "not smooth"),
        (lambda: probability(z / sp.sqrt(chi2 / n) < x, growing=n, order=100), "too high"),
        (lambda: probability(x > Z, growing=[n, p], order=100), "too high"),
        (lambda: variance(sp.log(chi2), growing=n, order=100), "too high"),
    ],
)
def test_refusals_name_their_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


SCALES = [
    sp.eye(3),
    sp.diag(1, 2, 5),
    sp.diag(0.3, 0.7, 1.9),
    sp.Matrix([[0.3, 0.1, 0], [0.1, 0.7, 0], [0, 0, 1.1]]),
    sp.Matrix([[np.e, 0, 2**0.5], [0, 1 / np.pi, 0], [2**0.5, 0, 3**0.5]]),
]


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.every(4)
def test_random_statistics_centred_at_their_limits(seed):
    random = Random(seed)
    V = Wishart("V", df=n, scale=SCALES[seed % len(SCALES)]) / n
    i, j = random.sample(range(3), 2)
    off, on = random.choice([V, V**-1])[i, j], V[i, i]
    statistic = random.choice(
        [
            off / on,
            sp.atanh(V[i, j] / sp.sqrt(on * V[j, j])),
            sp.log(on / V[j, j]) + off,
            sp.sqrt(tr(V**2)) * sp.exp(off),
            Phi(off + on ** sp.Rational(-2, 3)),
        ]
    )
    centred = sp.sqrt(n) * (statistic - expectation(statistic, growing=n, order=0))
    spread = sp.sqrt(variance(centred, growing=n, order=0).value)
    for target, series in [
        (centred < spread / 2, probability(centred < spread / 2, growing=n, order=HALF)),
        (abs(centred), expectation(abs(centred), growing=n, order=HALF)),
        (centred**2, expectation(centred**2, growing=n, order=1)),
    ]:
        found = monte_carlo(target, {n: 2000}, runs=20_000, seed=seed)
        assert abs(float(series.subs(n, 2000)) - found.mean) < 4.5 * found.standard_error


def test_a_long_float_does_not_hide_a_kink():
    a = sp.Symbol("a", positive=True)
    series = expectation(chi2 / n * np.pi * sp.Max(a - 5, 0), growing=n, order=1)
    assert float(series.subs(a, 6)) == pytest.approx(np.pi)
    with pytest.raises(ValueError, match="could not be decided"):
        expand_in(1 / (1 / n + np.pi * sp.Max(5 - a, 0)), growing=n, order=1)


def test_centring_at_a_float_that_has_lost_digits():
    v = Wishart("v", df=n, scale=sp.Matrix([[1.00001]]))[0, 0] / n
    series = expectation(abs(sp.log(v) - np.log(1.00001)), growing=n, order=HALF)
    assert float(series.subs(n, 1)) == pytest.approx(2 / np.sqrt(np.pi))


def test_a_singular_covariance_of_floats():
    shares = np.random.default_rng(1).dirichlet([1, 1, 1])
    g = Normal("g", mean=shares, cov=sp.Matrix(np.diag(shares) - np.outer(shares, shares)) / n)
    series = expectation(sp.log(g[0]), growing=n, order=1)
    assert float(series.terms[1] * n) == pytest.approx(-(1 - shares[0]) / (2 * shares[0]))


def test_the_size_of_a_correlation():
    def correlation(rho):
        R = Wishart("R", df=n, scale=[[1, rho], [rho, 1]])
        return R[0, 1] / sp.sqrt(R[0, 0] * R[1, 1])

    assert expectation(abs(correlation(0)), growing=n, order=HALF).value == sp.sqrt(2 / sp.pi / n)
    assert expectation(abs(correlation(-HALF)), growing=n, order=1).value == HALF - 3 / (16 * n)
    rho = sp.Symbol("rho", real=True)
    law = probability(sp.sqrt(n) * (correlation(rho) - rho) < x, growing=n, order=0)
    assert law.value == Phi(x / (1 - rho**2))


@pytest.mark.parametrize(("function", "centre"), [(sp.sqrt, -1), (sp.log, -1), (sp.acosh, 0)])
def test_a_complex_argument_is_refused(function, centre):
    with pytest.raises(ValueError, match="complex"):
        expectation(function(centre + sp.I * z / n), growing=n, order=1)
