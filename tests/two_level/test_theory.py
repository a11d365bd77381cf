from functools import reduce
from operator import add, mul

import mpmath
import numpy as np
import pytest
import sympy as sp
from scipy.linalg import helmert
from scipy.special import expit
from sympy.polys.ring_series import rs_exp, rs_log, rs_mul, rs_series_inversion

from bcs_evaluators import blocks
from bcs_evaluators.blocks import Block
from bcs_symbolic.calculus.rational import Field, normal_form
from bcs_symbolic.calculus.series.asymptotics import laurent
from bcs_symbolic.notation import Phi, phi
from bcs_symbolic.notation.two_level import (
    Sigma0,
    Sigma1,
    contrast_signal,
    d2,
    d2_mean,
    log_odds,
    m,
    n1,
    n2,
    u,
)
from bcs_symbolic.theory.two_level import expansion, score, series, structure, transform

DESIGN = {m: 4, u: 3, n1: 9, n2: 14, d2_mean: 1, log_odds: sp.Rational(1, 3)} | {
    contrast_signal(j): 1 + 2**j for j in range(1, 6)
}


def test_inverse_and_block_form_against_explicit_matrices():
    within, between = (
        sp.ImmutableMatrix([[4, 1], [1, 3]]),
        sp.ImmutableMatrix([[1, -1], [-1, 1]]) / 2,
    )

    def number(matrix):
        return np.array(matrix.xreplace({Sigma0: within, Sigma1: between, u: 4}).doit(), float)

    def full(matrix):
        ones = np.kron(np.ones((4, 4)), number(matrix.ones_part))
        return np.kron(np.eye(4), number(matrix.identity_part)) + ones

    gamma, rotation = structure.covariance(), np.kron(helmert(4, full=True), np.eye(2))
    mean, contrast = map(number, gamma.blocks())
    first = np.diag([1, 0, 0, 0])
    blocks = np.kron(first, mean) + np.kron(np.eye(4) - first, contrast)
    np.testing.assert_allclose(rotation @ full(gamma) @ rotation.T, blocks, atol=1e-12)
    np.testing.assert_allclose(full(gamma.inverse()), np.linalg.inv(full(gamma)), atol=1e-12)
    assert structure.helmert().squared_lengths == (1, 1)
    assert structure.helmert().inner_products == (0, 0)


def test_population_two_is_population_one_with_the_sizes_swapped():
    """Reversing zeta, which keeps its law, is all else that it takes."""
    first, second = score.given_training(1), score.given_training(2)
    for form, coefficient in (first.mean | first.variance).items():
        swapped = coefficient.xreplace({n1: n2, n2: n1}) * (-1) ** form.count(score.zeta)
        assert normal_form((second.mean | second.variance)[form] - swapped) == 0


def test_the_route_through_l_is_the_series_of_order_one():
    gamma0 = expansion.gammas()[0]
    by_l = (Phi(gamma0) + phi(gamma0) * expansion.correction()).xreplace(
        expansion.correction_moments()
    )
    assert abs((by_l - series.epmc(1)).xreplace(DESIGN).evalf(40, chop=1e-35)) < 1e-30


def exact_error_in_one_dimension(first, second, distance):
    """The rule errs when the estimated difference and the score's other factor differ in sign."""
    first, second = mpmath.mpf(first), mpmath.mpf(second)
    spread = mpmath.sqrt(1 / first + 1 / second)
    n = first + second

    def integrand(x):
        d = distance + spread * x
        mean = second / n * distance + (first - second) / (2 * n) * d
        return mpmath.npdf(x) * mpmath.ncdf(-mpmath.sign(d) * mean / mpmath.sqrt(1 + 1 / n))

    return mpmath.quad(integrand, [-40, -distance / spread, -8, -4, 0, 4, 8, 40])


@pytest.mark.parametrize("order", [0, 1, 2, 3, pytest.param(4, marks=pytest.mark.slow)])
def test_remainder_shrinks_as_the_next_power(order):
    """The dimension is held at one, so the same powers of 1/n apply."""
    one_site = {m: 1, u: 1, d2_mean: 4, log_odds: 0} | {contrast_signal(j): 0 for j in range(1, 6)}
    remainders = []
    with mpmath.workdps(40):
        for scale in (100, 200):
            value = series.epmc(order).xreplace(one_site | {n1: 2 * scale, n2: 3 * scale}).evalf(40)
            remainders.append(
                mpmath.mpf(value) - exact_error_in_one_dimension(2 * scale, 3 * scale, 2)
            )
    assert float(remainders[0] / remainders[1]) == pytest.approx(2 ** (order + 1), rel=0.03)


@pytest.mark.parametrize("target", ["error", pytest.param("auc", marks=pytest.mark.slow)])
def test_the_exact_law_expands_to_the_series(target):
    """Its cumulants, from chi-square moments alone, against those of the Wishart calculus."""
    t, z, R, highest = sp.Dummy(), transform.z, transform.R, 8
    field = Field([t, m, n1, n2, d2])
    zero, one = field.constant(0), field.constant(1)
    sizes = {x: x / t for x in (m, n1, n2)}
    law = {key: value.xreplace(sizes) for key, value in transform.row_law(target).items()}
    ring, *_ = sp.ring([z, R, m, d2, *law], sp.QQ)
    P, Q = ring(transform.transform().P), ring(transform.transform().Q)
    z_, m_, d2_ = (ring(x) for x in (z, m, d2))
    logarithm = d2_ * rs_mul(P, rs_series_inversion(Q, z_, highest + 1), z_, highest + 1)
    given = rs_exp(logarithm - m_ * rs_log(Q, z_, highest + 1) / 2, z_, highest + 1)

    df, size = (n1 + n2) / t - 2, m / t
    values = [field.read(x) for x in (size, d2, *law.values())]
    moments = [zero] * (highest + 1)  # each over its factorial
    for (p, j, *powers), number in given.terms():
        gain = sp.prod(df / (df - size - 1 - 2 * i) for i in range(p))
        stretch = sp.prod((df - 1 - 2 * i) / (df - size - 2 * i) for i in range(j))
        term = field.read(sp.Rational(number) * gain * stretch)
        moments[p] += reduce(mul, map(pow, values, powers), term)
    cumulants = [zero]
    for p in range(1, highest + 1):
        known = (cumulants[i] * moments[p - i] * field.constant(-i, p) for i in range(1, p))
        cumulants.append(reduce(add, known, moments[p] * one).reduced())

    column = structure.Block(sp.S.One, n1 + n2 - 2, lambda j: d2**j)
    for order in range(4):
        terms = series.block_terms(order, target)
        for p in range(1, highest + 1):
            derived = column.specialise(terms.get(p, sp.S.Zero).xreplace(series.VARIABLES))
            expanded = laurent(cumulants[p], order).get(order, zero)
            assert (expanded + field.read(-derived)).numerator == 0, (order, p)


def test_a_third_block_has_its_own_signal():
    third = structure.Block(sp.S(3), 3 * (n1 + n2 - 2), lambda j: 5**j, variables=sp.S(2))
    value = series.epmc(2, (*structure.blocks(), third)).xreplace(DESIGN)
    listed = [Block(4, 1, [1]), Block(4, 2, [1, 2]), Block(2, 3, [5])]
    compiled = blocks.epmc(blocks=listed, n1=9, n2=14, prior1=expit(1 / 3), order=2)
    assert float(value) == pytest.approx(compiled, rel=1e-12)
