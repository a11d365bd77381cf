import mpmath
import numpy as np
import pytest
import sympy as sp
from scipy.linalg import helmert

from bcs_symbolic.calculus.rational import normal_form
from bcs_symbolic.notation import Phi, phi
from bcs_symbolic.notation.two_level import (
    Sigma0,
    Sigma1,
    contrast_signal,
    d2_mean,
    log_odds,
    m,
    n1,
    n2,
    u,
)
from bcs_symbolic.theory.two_level import expansion, score, series, structure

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
