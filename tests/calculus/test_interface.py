import pickle

import pytest
import sympy as sp
from sympy import Trace

from bcs_symbolic import (
    Normal,
    Wishart,
    cumulant,
    existence_condition,
    expand_in,
    expectation,
    variance,
)
from bcs_symbolic.calculus.rational import matrix_form, normal_form
from bcs_symbolic.notation import Phi, phi

m, nu, n = sp.symbols("m nu n", positive=True)
Sigma, A, B = (sp.MatrixSymbol(name, m, m) for name in ("Sigma", "A", "B"))
mu = sp.MatrixSymbol("mu", m, 1)
W, z = Wishart("W", df=nu, scale=Sigma), Normal("z", mean=mu, cov=Sigma / n)
WHITE = Wishart("W", df=nu, dim=m)


@pytest.mark.parametrize(
    "spelling",
    [
        Trace(z.T * A * W**-1 * z),
        Trace(W.inv() * z * z.T * A),
        (z.T * A * W**-1 * z)[0, 0],
        z.T * (W.T.I * A.T).T * z,
        z.T * A * sp.Inverse(2 * W) * z * 2,
        sp.trace(z.T * A * W**-2 * W * z),
    ],
)
def test_spellings_of_one_bilinear_form(spelling):
    expected = (Trace(mu.T * A * Sigma**-1 * mu) + Trace(A) / n) / (nu - m - 1)
    assert normal_form(expectation(spelling) - expected) == 0


def test_numeric_sizes_agree_with_symbolic_ones():
    w, x = Wishart("W", df=9, dim=2), Normal("x", mean=[1, 2])
    assert expectation((x.T * w**-1 * x)[0, 0]) == sp.Rational(7, 6)
    assert expectation(w**-2) == expectation(WHITE**-2).subs({m: 2, nu: 9})
    assert expectation(sp.Matrix(w)) == 9 * sp.eye(2)


def test_a_random_mean_and_a_vector_variance():
    x = Normal("x", mean=z, cov=Sigma)
    assert matrix_form(variance(x) - Sigma - Sigma / n).is_ZeroMatrix


def test_matrix_normal():
    columns = sp.MatrixSymbol("C", n, n)
    x = Normal("x", cov=Sigma, column_cov=columns)
    assert expectation(x.T * A * x).value == Trace(A * Sigma) * columns
    assert expectation(x).is_ZeroMatrix


def test_constants_pass_through():
    assert expectation(sp.sqrt(n) * sp.det(A)) == sp.sqrt(n) * sp.det(A)
    assert expectation(3) == 3
    assert variance(Trace(A)) == 0


@pytest.mark.slow
def test_six_inverses_with_distinct_constants():
    """Checked where all constants are the identity, against the separate route for traces."""
    constants = [sp.MatrixSymbol(f"A{i}", m, m) for i in range(6)]
    moment = expectation(Trace(sp.MatMul(*(x for a in constants for x in (WHITE**-1, a)))))
    values = dict.fromkeys(moment.atoms(Trace), 3) | {m: 3, nu: 20}
    assert moment.xreplace(values) == expectation(Trace(Wishart("W", df=20, dim=3) ** -6))


def test_random_matrices_survive_substitution_and_pickling():
    assert expectation(Trace(WHITE**-1).subs({m: 2, nu: 7})) == sp.Rational(1, 2)
    assert expectation(pickle.loads(pickle.dumps(z.T * W**-1 * z))) == expectation(z.T * W**-1 * z)


def test_existence():
    assert existence_condition(Trace(W**-2) * Trace(W**-1)) == (nu > m + 5)
    assert existence_condition(Trace(W**-1), Trace(W**-1)) == (nu > m + 3)
    assert existence_condition(W) is sp.true
    assert expectation(Trace(Wishart("W", df=13, dim=5) ** -4)) > 0
    with pytest.raises(ValueError, match="df >= 13"):
        expectation(Trace(Wishart("W", df=12, dim=5) ** -4))
    with pytest.raises(ValueError, match="df > m \\+ 3"):
        variance(Trace(Wishart("W", df=m + 2, dim=m) ** -1))


@pytest.mark.parametrize(
    ("part", "whole"),
    [
        (sp.Determinant(W), lambda x: x * Trace(W)),
        (sp.log(Trace(W)), lambda x: x + 1),
        (1 / Trace(W), lambda x: x),
        (sp.sqrt(Trace(W)), lambda x: x * A),
        ((W + A) ** -1, Trace),
        (W**sp.S.Half, Trace),
        (W**n, Trace),
        ((z.T * z) ** -1, Trace),
        (sp.HadamardProduct(W, A), Trace),
    ],
)
def test_what_is_outside_the_calculus_is_named(part, whole):
    with pytest.raises(ValueError, match="outside the calculus") as error:
        expectation(whole(part))
    assert str(part) in str(error.value)


@pytest.mark.parametrize(
    "call",
    [
        lambda: expectation(Trace(W**-1) ** 25),
        lambda: expectation(Trace(W**-1) ** 10**6),
        lambda: expectation(W**-15),
        lambda: expectation((z.T * W**-1 * z) ** 40),
        lambda: expectation(
            sp.prod(Trace(W**-1 * sp.MatrixSymbol(f"A{i}", m, m)) for i in range(9))
        ),
        lambda: cumulant(*[Trace(W**-2)] * 13),
    ],
)
def test_orders_past_the_limits_are_refused(call):
    with pytest.raises(ValueError, match="limit"):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Wishart("W", df=5), "give dim or scale"),
        (lambda: Wishart("W", df=-1, dim=2), "df must be positive"),
        (lambda: Wishart("W", df=5, scale=[[1, 2], [0, 1]]), "symmetric"),
        (lambda: Wishart("W", df=5, scale=[[1, 2], [2, 1]]), "positive definite"),
        (lambda: Wishart("W", df=5, dim=3, scale=sp.eye(2)), "3 x 3"),
        (lambda: Normal("z", cov=W), "constant"),
        (lambda: expectation(W * WHITE), "both named W"),
        (lambda: expectation("W"), "SymPy expression"),
        (
            lambda: expand_in(1 / nu, growing=sp.Symbol("nu"), order=1),
            "differ in their assumptions",
        ),
        (lambda: expand_in(1 / nu, growing=nu, order=10**6), "limit"),
        (lambda: variance(W), "scalars"),
        (lambda: expand_in(nu, growing=[], order=1), "growing"),
        (lambda: expand_in(sp.exp(nu), growing=nu, order=1), "no expansion"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_expansion_in_either_regime():
    moment = expectation(Trace(nu * WHITE**-1))
    assert normal_form(expand_in(moment, growing=nu, order=1) - m - m * (m + 1) / nu) == 0
    geometric = sum(m * nu / (nu - m) ** j for j in range(1, 8))
    assert normal_form(expand_in(moment, growing=[nu, m], order=5) - geometric) == 0
    assert matrix_form(
        expand_in(expectation(nu * W**-1), growing=nu, order=0) - Sigma**-1
    ).is_ZeroMatrix


def test_expansion_through_roots_and_functions():
    x = sp.Symbol("x", positive=True)
    series = expand_in(Phi(x * sp.sqrt(n / (n - 1))), growing=n, order=1)
    assert series.value == Phi(x) + x * phi(x) / (2 * n)
    assert expand_in(sp.sqrt(n + 1) - sp.sqrt(n), growing=n, order=1).value == 1 / (2 * sp.sqrt(n))
