"""Series for smooth functions and probabilities, against exact laws and simulation."""

import runpy
from pathlib import Path
from random import Random

import mpmath
import pytest
import sympy as sp
from scipy import stats

from bcs_evaluators import two_level
from bcs_symbolic import (
    Normal,
    Phi,
    Wishart,
    covariance,
    cumulant,
    expand_in,
    expectation,
    monte_carlo,
    phi,
    probability,
    variance,
)
from bcs_symbolic.calculus.rational import normal_form

n, m, n1, n2 = sp.symbols("n m n1 n2", positive=True, integer=True)
x, rho = sp.symbols("x rho", real=True)
chi2, z, tr = Wishart("chi2", df=n, dim=1)[0, 0], Normal("z", dim=1)[0, 0], sp.Trace
delta, eye = sp.MatrixSymbol("delta", m, 1), sp.Identity(m)
first, second = Normal("a", mean=delta, cov=eye / n1), Normal("b", cov=eye / n2)
X, new = (Wishart("W", df=n1 + n2 - 2, dim=m) / (n1 + n2 - 2)) ** -1, Normal("y", mean=delta)
SIZES = [m, n1, n2]


def at(series, *sizes):
    return float(
        series.xreplace({tr(delta.T * delta): 4}).xreplace(
            dict(zip(SIZES, map(sp.S, sizes), strict=True))
        )
    )


def same(left, right):
    return normal_form(left - right) == 0


@pytest.mark.parametrize(
    ("script", "figures"),
    [
        ("4_studentised", ["-x**3/4 + x*(-p - 1/4) + (2*p - 2)/Delta", "0.05087"]),
        ("1_likelihood_ratio", ["0.2151113", "0.2173804", "0.2170518"]),
        ("2_auc", ["0.8676919", "0.8696596", "0.8698080", "0.8698146"]),
        ("3_error_variance", ["2.927e-04", "4.098e-04"]),
        ("5_portfolio", ["order 3 = (n - 1)/(n - p)"]),
    ],
)
@pytest.mark.every(5)
def test_the_narrated_rules(script, figures, capsys):
    runpy.run_path(Path(__file__).parents[2] / "derivations" / f"rule_{script}.py")
    printed = capsys.readouterr().out
    assert [figure for figure in figures if figure not in printed] == []


def test_the_remainder_when_sites_grow(capsys):
    found = runpy.run_path(Path(__file__).parents[2] / "derivations" / "rule_6_growing_sites.py")
    misses = [
        two_level.epmc(n_variables=t, n_sites=t, n1=t, n2=t, d2_mean=4, tolerance=1e-7)
        - found["error"](m=t, u=t, N=t, d2=4)
        for t in (250, 1000)
    ]
    assert misses[0] / misses[1] == pytest.approx(4**2.5, rel=0.05)


@pytest.mark.parametrize("order", [0, 1, pytest.param(2, marks=pytest.mark.slow)])
def test_both_routes_give_the_generated_series(order):
    weights = X * (first - second)
    U, V = tr(weights.T * ((first + second) / 2 - delta)), tr(weights.T * weights)
    score = (weights.T * (new - (first + second) / 2))[0, 0]
    routes = [
        expectation(Phi(U / sp.sqrt(V)), growing=SIZES, order=order),
        probability(score < 0, growing=SIZES, order=order),
        1 - probability(score / sp.sqrt(V) >= 0, growing=SIZES, order=order),
    ]
    expected = two_level.epmc(n_variables=7, n1=20, n2=11, d2_mean=4, order=order)
    assert [at(route, 7, 20, 11) for route in routes] == pytest.approx([expected] * 3, rel=1e-12)


def test_series_of_polynomials_are_their_exact_cumulants_expanded():
    distance, spread = tr((first - second).T * X * (first - second)), tr(X**2)
    for growing in SIZES, [n1, n2]:
        for parts in [distance, spread], [distance] * 3, [distance**2, tr(new.T * first)]:
            exact = expand_in(cumulant(*parts), growing=growing, order=2)
            assert same(cumulant(*parts, growing=growing, order=2), exact)


def test_classical_expansions():
    W = Wishart("R", df=n, scale=[[1, rho], [rho, 1]])
    r, terms = W[0, 1] / sp.sqrt(W[0, 0] * W[1, 1]), {"growing": n, "order": 1}
    assert same(expectation(r, **terms), rho - rho * (1 - rho**2) / (2 * n))
    assert same(variance(sp.atanh(r), growing=n, order=2), 1 / n + (4 - rho**2) / (2 * n**2))
    assert same(expectation(sp.log(sp.Determinant(W / n) / (1 - rho**2)), **terms), -3 / n)
    assert same(expectation(sp.log(chi2), **terms), sp.log(n) - 1 / n)
    assert same(covariance(sp.log(chi2), chi2, growing=n, order=3), 2)
    student = probability(z / sp.sqrt(chi2 / n) < x, **terms)
    assert same(student, Phi(x) - phi(x) * (x**3 + x) / (4 * n))


def test_floats_in_a_law_give_the_series_of_their_rationals():
    def error(half):
        cov, mean = sp.Matrix([[2, half], [half, 1]]), [3 * half, half]
        a, b = Normal("a", mean=mean, cov=cov / n), Normal("b", cov=cov / n)
        centred, W = Normal("y", mean=mean, cov=cov) - (a + b) / 2, Wishart("W", df=n, scale=cov)
        series = probability(tr(centred.T * W**-1 * (a - b)) < 0, growing=n, order=1)
        return float(series.subs(n, 30))

    assert error(0.5) == pytest.approx(error(sp.S.Half), rel=1e-10)


def test_a_threshold_may_have_any_name():
    for name in "z", "sd":
        cut = sp.Symbol(name, real=True) if name == "z" else sp.Symbol(name, positive=True)
        series = probability(chi2 - n < cut * sp.sqrt(2 * n), growing=n, order=sp.S.Half)
        assert same(series, Phi(cut) - phi(cut) * sp.sqrt(2 / n) * (cut**2 - 1) / 3)


def random_function(random, leaves, depth=2):
    """Positive, smooth, and of order 1."""
    if not depth:
        return random.choice(leaves)
    a, b = (random_function(random, leaves, depth - 1) for _ in "ab")
    forms = [a + b, a * b, a / (1 + b), sp.sqrt(a + 2 * b), sp.log(1 + a), sp.exp(-a) + b, Phi(a)]
    return random.choice([*forms, a ** sp.Rational(-2, 3)])


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.every(4)
def test_random_functions_of_a_chi_square(seed):
    random, s = Random(seed), sp.Symbol("s", positive=True)
    f, order = random_function(random, [s, s**2, s + 1 / sp.S(2)]), random.randint(1, 3)
    numeric = sp.lambdify(s, f, [{"Phi": mpmath.ncdf}, "mpmath"])
    series = [g(f.xreplace({s: chi2 / n}), growing=n, order=order) for g in (expectation, variance)]

    def remainders(df):
        half, width = mpmath.mpf(df) / 2, (2 / df) ** 0.5

        def moment(k):
            def integrand(v):
                log = half * mpmath.log(half * v) - half * v - mpmath.loggamma(half)
                return numeric(v) ** k * mpmath.exp(log) / v

            return mpmath.quad(integrand, [1 + j * width for j in (-15, -4, 0, 4, 15)])

        mean = moment(1)
        values = [mpmath.mpf(x.xreplace({n: df}).evalf(30)) for x in series]
        return abs(mean - values[0]), abs(moment(2) - mean**2 - values[1])

    with mpmath.workdps(30):
        for near, far in zip(remainders(2000), remainders(20_000), strict=True):
            assert far <= 1.1 * near / 10 ** (order + 1) + 1e-25


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.every(4)
def test_random_functions_of_several_matrices(seed):
    random, d = Random(seed), first - second
    leaves = [tr(d.T * X * d) / 4, tr(X) / m, tr(first.T * first) / 4, tr(d.T * X**2 * d) / 8]
    f, growing = random_function(random, leaves), SIZES[seed % 2 :]
    mean, spread = (g(f, growing=growing, order=2) for g in (expectation, variance))
    for sizes in (3, 150, 100), (6, 300, 200):
        values = dict(zip(SIZES, sizes, strict=True)) | {delta: [2] + [0] * (sizes[0] - 1)}
        for statistic, series in ("mean", mean), ("variance", spread):
            found = monte_carlo(f, values, runs=40_000, seed=seed, statistic=statistic)
            assert abs(at(series, *sizes) - found.mean) < 4.5 * found.standard_error


@pytest.mark.parametrize("order", [0, sp.S.Half, 1, 2])
@pytest.mark.parametrize("power", [1, sp.Rational(1, 2), -1])
@pytest.mark.every(3)
def test_probabilities_of_a_transformed_chi_square(power, order):
    statistic = sp.sqrt(n) * ((chi2 / n) ** power - 1) / power
    series = probability(statistic < sp.Rational(7, 10), growing=n, order=order)
    near, far = (
        stats.chi2.cdf(df * (1 + 0.7 * float(power) / df**0.5) ** float(1 / power), df)
        - float(series.xreplace({n: df}))
        for df in (2500, 10_000)
    )
    assert near / far == pytest.approx(float(4 ** (order + sp.S.Half)), rel=0.15)


def test_a_linear_spectral_statistic_against_simulation():
    W = Wishart("S", df=n, dim=m)
    john = n * (m * tr(W**2) / tr(W) ** 2 - 1) - m
    series = probability(john > 4, growing=[n, m], order=1)
    found = monte_carlo(john > 4, {n: 40, m: 20}, runs=40_000)
    assert abs(float(series.xreplace({n: 40, m: 20})) - found.mean) < 4 * found.standard_error


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        (1 + 1 / (n**5 * z), r"1/z\[0, 0\] has no .* does not settle"),
        (sp.exp(z), r"exp\(z\[0, 0\]\) .* does not settle"),
        (sp.log(chi2 / n - 1), "log.* singular"),
        (sp.exp(abs(chi2 / n - 1)), "Abs.* not smooth"),
        (sp.atanh(chi2 / n), "atanh.* singular"),
        (sp.sqrt(-chi2), "negative"),
        (sp.exp(chi2), "grows"),
        (1 / Wishart("k", df=5, dim=1)[0, 0] ** sp.Rational(1, 3), "does not settle"),
        (sp.Piecewise((1, chi2 > n), (0, True)), "not a smooth"),
        (tr((X + eye) ** -1), "outside the calculus"),
    ],
)
def test_functions_without_a_series(expression, cause):
    with pytest.raises(ValueError, match=cause):
        expectation(expression, growing=n, order=1)


@pytest.mark.parametrize(
    ("relation", "cause"),
    [
        (z**2 < 1, "no normal limit"),
        (n * (chi2 / n - 1) ** 2 < 1, "no normal limit"),
        (z * Wishart("k", df=3, dim=1)[0, 0] < 1, "no normal limit"),
        (chi2 < n / 2, "tends to 0 or 1"),
        (sp.Eq(z, 0), "inequality"),
        (x < 1, "nothing is random"),
    ],
)
def test_probabilities_without_a_series(relation, cause):
    with pytest.raises(ValueError, match=cause):
        probability(relation, growing=n, order=1)


def test_a_series_needs_its_regime_and_its_order():
    with pytest.raises(ValueError, match="both growing and order"):
        variance(sp.log(chi2), growing=n)
    with pytest.raises(ValueError, match="growing= and order="):
        expectation(sp.log(chi2))
