"""Random words against Monte Carlo, and against chi-square moments in one dimension."""

from functools import reduce
from math import prod
from operator import matmul, mul

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sympy import Trace

from bcs_symbolic import Normal, Wishart, covariance, cumulant, expectation, variance

RUNS = 100_000
SCALE = sp.ImmutableMatrix([[3, 1, 0], [1, 2, -1], [0, -1, 2]]) / 2
A = sp.ImmutableMatrix([[1, 2, 0], [-1, 0, 1], [0, 3, 1]])
MEAN = sp.ImmutableMatrix([1, -1, 2])
W, V = Wishart("W", df=30, scale=SCALE), Wishart("V", df=24, dim=3)
z = Normal("z", mean=MEAN, cov=SCALE**2)


@pytest.fixture(scope="module")
def letters():
    """Each letter as a SymPy expression and as draws."""
    rng = np.random.default_rng(0)
    scale, a, mean = (np.array(x, float) for x in (SCALE, A, MEAN))
    w = stats.wishart.rvs(30, scale, RUNS, rng)
    v = stats.wishart.rvs(24, np.eye(3), RUNS, rng)
    x = mean + scale @ rng.standard_normal((RUNS, 3, 1))
    return [
        (W, w),
        (W**-1, np.linalg.inv(w)),
        (W**-1, np.linalg.inv(w)),
        (V**-1, np.linalg.inv(v)),
        (V, v),
        (A, a),
        (A.T, a.T),
        (z * z.T, x @ x.mT),
        (z * MEAN.T, x @ mean.T),
    ]


def random_word(rng, letters):
    chosen = [letters[i] for i in [1, *rng.integers(len(letters), size=rng.integers(1, 4))]]
    symbols, draws = zip(*(chosen[i] for i in rng.permutation(len(chosen))), strict=True)
    return sp.MatMul(*symbols), reduce(matmul, draws)


def assert_is_mean(exact, draws):
    error = draws.std(axis=0) / np.sqrt(RUNS)
    assert np.all(abs(np.array(exact, float) - draws.mean(axis=0)) <= 4.5 * error + 1e-9)


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.every(3)
def test_trace_times_word(letters, seed):
    rng = np.random.default_rng(seed)
    (inside, inner), (word, draws) = random_word(rng, letters), random_word(rng, letters)
    traces = np.trace(inner, axis1=1, axis2=2)
    assert_is_mean(expectation(Trace(inside) * word), traces[:, None, None] * draws)


@pytest.mark.parametrize("seed", range(10))
def test_covariance_of_traces(letters, seed):
    rng = np.random.default_rng(100 + seed)
    words, draws = zip(random_word(rng, letters), random_word(rng, letters), strict=True)
    x, y = (np.trace(draw, axis1=1, axis2=2) for draw in draws)
    assert_is_mean(covariance(*map(Trace, words)), (x - x.mean()) * (y - y.mean()))


def chi_square_moment(df, power):
    if power >= 0:
        return prod(df + 2 * j for j in range(power))
    return sp.S.One / prod(df - 2 * j for j in range(1, 1 - power))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(-4, 3).filter(bool), min_size=1, max_size=3))
def test_any_dimension_formula_gives_chi_square_moments_at_one(powers):
    m, df = sp.symbols("m df", positive=True)
    w = Wishart("W", df=df, scale=3 * sp.Identity(m))
    moment = expectation(reduce(mul, [Trace(w**power) for power in powers]))
    total = sum(powers)
    assert moment.subs({m: 1, df: 61}) == sp.S(3) ** total * chi_square_moment(61, total)


@pytest.mark.parametrize(("power", "count"), [(3, 3), (12, 1), (1, 18)])
@pytest.mark.every(3)
def test_high_orders_with_a_general_scale_are_exact(power, count):
    """With the scale diag(2, 0+) the inverse scale has rank one, and W^-1 acts as a scalar."""
    m, t = sp.symbols("m t", positive=True)
    scale = sp.MatrixSymbol("Sigma", m, m)
    moment = expectation(Trace(Wishart("W", df=t + m + 1, scale=scale) ** -power) ** count)
    rank_one = {trace: sp.S(2) ** trace.arg.exp for trace in moment.atoms(Trace)}
    order = power * count
    assert moment.xreplace(rank_one | {t: 99}) == chi_square_moment(101, -order) / 2**order


def test_cumulants_of_a_noncentral_chi_square():
    m = sp.Symbol("m", positive=True)
    mu = sp.MatrixSymbol("mu", m, 1)
    x = Normal("x", mean=mu)
    for order in range(1, 6):
        expected = 2 ** (order - 1) * sp.factorial(order - 1) * (m + order * Trace(mu.T * mu))
        assert sp.expand(cumulant(*[x.T * x] * order) - expected) == 0


def test_hotelling_has_the_moments_of_its_f_law():
    x, w = Normal("x", mean=MEAN, cov=SCALE), Wishart("W", df=20, scale=SCALE)
    law = stats.ncf(3, 18, float((MEAN.T * SCALE.inv() * MEAN)[0]))
    statistic = x.T * w**-1 * x * 6
    assert float(expectation(statistic)) == pytest.approx(law.mean(), rel=1e-12)
    assert float(variance(statistic)) == pytest.approx(law.var(), rel=1e-12)
