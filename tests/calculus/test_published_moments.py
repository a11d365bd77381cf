"""Values from other software: NRL's InverseWishartD, wishartmoments, wishmom and haarpy."""

from collections import Counter
from math import prod

import pytest
import sympy as sp
from sympy import Trace

from bcs_symbolic import Wishart, covariance, expectation
from bcs_symbolic.calculus.exact import stein_haff
from bcs_symbolic.calculus.rational import matrix_form, normal_form

p, t = sp.symbols("p t", positive=True)
Sigma = sp.MatrixSymbol("Sigma", p, p)
X = Wishart("W", df=t + p + 1, scale=Sigma) ** -1
Y = Sigma**-1
y1, y2, y3, y4 = (Trace(Y**j) for j in (1, 2, 3, 4))

WEINGARTEN = {
    (1,): 1 / t,
    (1, 1): (t + 1) / (t * (t - 1) * (t + 2)),
    (2,): -1 / (t * (t - 1) * (t + 2)),
    (1, 1, 1): (t**2 + 3 * t - 2) / (t * (t - 2) * (t - 1) * (t + 2) * (t + 4)),
    (1, 2): -1 / (t * (t - 2) * (t - 1) * (t + 4)),
    (3,): 2 / (t * (t - 2) * (t - 1) * (t + 2) * (t + 4)),
}


def test_mean():
    assert expectation(X).value == Y / t


def test_covariance_of_entries():
    i, j, k, l = sp.symbols("i j k l", integer=True)
    top = t * (Y[i, k] * Y[j, l] + Y[i, l] * Y[j, k]) + 2 * Y[i, j] * Y[k, l]
    assert normal_form(covariance(X[i, j], X[k, l]) - top / ((t + 1) * t**2 * (t - 2))) == 0


def test_third_power():
    top = t**2 * Y**3 + 2 * t * y1 * Y**2 + (2 * y1**2 + t * y2) * Y
    expected = top / (t * (t + 1) * (t + 2) * (t - 2) * (t - 4))
    assert matrix_form(expectation(X**3) - expected).is_ZeroMatrix


def test_fourth_power_of_the_trace():
    bottom = sp.Poly([1, -7, -11, 107, 34, -388, -24, 288, 0], t).as_expr()
    top = (
        (240 * t - 288) * y4
        + (64 * t**2 - 256 * t) * y3 * y1
        + (12 * t**2 - 60 * t + 216) * y2**2
        + (12 * t**3 - 72 * t**2 + 36 * t + 72) * y2 * y1**2
        + (t**4 - 7 * t**3 + t**2 + 35 * t - 6) * y1**4
    )
    assert normal_form(expectation(Trace(X) ** 4) - top / bottom) == 0


@pytest.mark.parametrize(("coset_type", "value"), WEINGARTEN.items())
def test_weingarten_function(coset_type, value):
    k = sum(coset_type)
    top = sp.Poly(stein_haff.weingarten(k)[coset_type], t).as_expr()
    ours = top / prod(t - root for root in stein_haff.poles(k))
    assert normal_form(ours - (-1) ** k * value.subs(t, -t)) == 0


def pairings(items):
    if not items:
        yield []
    for at in range(1, len(items)):
        for rest in pairings(items[1:at] + items[at + 1 :]):
            yield [(items[0], items[at]), *rest]


def coset_type(pairing):
    loop = list(range(len(pairing)))
    for a, b in pairing:
        old, new = loop[a // 2], loop[b // 2]
        loop = [new if x == old else x for x in loop]
    return tuple(sorted(Counter(loop).values()))


def test_matsumoto_formula_for_three_entries():
    j = sp.symbols("j:6", integer=True)
    expected = -sum(
        WEINGARTEN[coset_type(pairing)].subs(t, -t) * prod(Y[j[a], j[b]] for a, b in pairing)
        for pairing in pairings(list(range(6)))
    )
    ours = expectation(X[j[0], j[1]] * X[j[2], j[3]] * X[j[4], j[5]])
    assert normal_form(ours - expected) == 0
