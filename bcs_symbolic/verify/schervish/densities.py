"""Training observations given T: Lemma 1, the steps of its proof, and the densities of Y.

The proof's steps are computed from their definitions. They reach Lemma 1 by a second route, which
shares no step with the derivation in `theory`.
"""

from functools import cache

import sympy as sp

from bcs_symbolic.calculus import Normal
from bcs_symbolic.calculus.exact.moments import expectation
from bcs_symbolic.calculus.series.asymptotics import partial_sum
from bcs_symbolic.notation.multiclass import A11, A12, A22, l, n, n_k, p
from bcs_symbolic.papers.schervish.appendix import (
    B11,
    B12,
    B22,
    NORMAL,
    U_1,
    U_2,
    deviation,
    xbar,
    z11,
    z12,
    z22,
)
from bcs_symbolic.papers.schervish.section_2 import LEMMA_1
from bcs_symbolic.theory.multiclass.residuals import pair_density, single_density
from bcs_symbolic.verify.catalogue import Reference, tests

_x1, _x2, _rest = sp.symbols("x_1 x_2 rest", real=True)  # `rest` is the mean of the other n_k - 2
_GRAM = sp.Matrix([[z11, z12], [z12, z22]])


@tests("schervish/lemma-1")
def _lemma_1() -> Reference:
    return Reference(pair_density(), shown_as="lemma-1")


def _normal_mean(polynomial: sp.Expr, *products: sp.Symbol) -> sp.Expr:
    """The mean when the three inner products are those of two standard normal vectors."""
    x, y = Normal("z1", dim=p), Normal("z2", dim=p)
    values = sp.Trace(x.T * x), sp.Trace(x.T * y), sp.Trace(y.T * y)
    return expectation(polynomial.xreplace(dict(zip(products, values, strict=True))))


@tests("schervish/2.2")
def _total_remainder() -> Reference:
    """The density integrates to 1, so G holds whatever the printed terms leave of that."""
    return Reference(1 - _normal_mean(LEMMA_1, A11, A12, A22))


@tests("schervish/3.2")
def _one_score() -> Reference:
    return Reference(single_density(l), shown_as="score-density")


@tests("schervish/A.2")
def _excess_density() -> Reference:
    return Reference(single_density(l) - 1, shown_as="score-density")


@tests("schervish/A.5")
def _two_scores() -> Reference:
    return Reference(pair_density(l).xreplace({A11: B11, A12: B12, A22: B22}))


def _in_observations(expression: sp.Expr) -> sp.Expr:
    after_first = _x2 + (n_k - 2) * _rest
    return expression.xreplace(
        {
            xbar: (_x1 + after_first) / n_k,
            U_1: deviation(1, _x1, after_first / (n_k - 1)),
            U_2: deviation(2, _x2, _rest),
        }
    )


@tests("schervish/A-nW")
def _added_squares() -> Reference:
    """Each sum of squares is the raw one less the size times the squared mean."""
    added = _x1**2 + _x2**2 - n_k * xbar**2 + (n_k - 2) * _rest**2
    return Reference(added, reading=_in_observations)


@tests("schervish/A-transformation")
def _observations() -> Reference:
    return Reference({"X_k1": _x1, "X_k2": _x2}, reading=_in_observations)


def _determinant() -> sp.Expr:
    """det(I - Z Z' / n) is det(I - Z' Z / n), by Sylvester's identity."""
    return sp.expand((sp.eye(2) - _GRAM / n).det())


@tests("schervish/A-det-B")
def _det_b() -> Reference:
    return Reference(_determinant())


@tests("schervish/A-tau")
def _det_b_on_tau() -> Reference:
    """det B depends only on the two eigenvalues of Z'Z / n, whose sum is at most 2r < 1 on tau."""
    x, y = sp.Symbol("x", positive=True), sp.Symbol("y", nonnegative=True)
    value = _determinant().xreplace({z11: n * x / (1 + x + y), z22: n * y / (1 + x + y), z12: 0})
    return Reference({"det B": value, "1 - det B": 1 - value})


@tests("schervish/A-log-det-B")
def _log_det_b() -> Reference:
    return Reference(n * sp.log(_determinant()))


def _ball(power: sp.Expr) -> sp.Expr:
    """The integral of (1 - z'z / n)^power over its ball in p dimensions, in polar coordinates."""
    radial = sp.beta(p / 2, power + 1).rewrite(sp.gamma)
    return (n * sp.pi) ** (p / 2) / sp.gamma(p / 2) * radial


@cache
def _exponent() -> sp.Expr:
    """The a in det(B)^a. Integrating out z_2 leaves the density (1 - z_1'z_1 / n)^(a + 1/2).

    The n exchangeable terms z z' of W^-1/2 (nW) W^-1/2 add up to n I, so that E z_1'z_1 = p.
    """
    a = sp.Dummy()
    mean = sp.expand_func(_ball(a + 1) / _ball(a))
    (root,) = sp.solve(mean - (1 - p / n), a)
    return root - sp.S.Half


@tests("schervish/A-exponent")
def _power() -> Reference:
    return Reference(_exponent())


@tests("schervish/A-tail")
def _tail() -> Reference:
    """Up to a power of n, the tail is the density of z_1 at the edge r = x / (1 + x) of tau."""
    x = sp.Symbol("x", positive=True)
    rate = -partial_sum(_exponent() / n, growing=[n], order=0) * sp.log(1 + x)
    return Reference({"the limit of its logarithm over n": rate})


def _telescoped(product: sp.Product) -> sp.Expr:
    """A product of f(i) / f(i + 2) keeps only its first two tops and its last two bottoms."""
    ((index, first, last),) = product.limits
    top, bottom = sp.fraction(product.function)
    if sp.expand(top.subs(index, index + 2) - bottom) != 0:
        return product
    return sp.prod(top.subs(index, first + k) / bottom.subs(index, last - k) for k in (0, 1))


@tests("schervish/A-c_n")
def _constant() -> Reference:
    return Reference(
        1 / (_ball(_exponent()) * _ball(_exponent() + sp.S.Half)),
        reading=lambda x: sp.expand(x.replace(lambda y: isinstance(y, sp.Product), _telescoped)),
    )


@cache
def _relative_density() -> sp.Expr:
    """The density of Z_1 and Z_2 over the normal one, to O(1/n). Its normal mean must be 1."""
    logarithm = _exponent() * sp.log(_determinant()) + _GRAM.trace() / 2
    term = partial_sum(logarithm, growing=[n], order=1)
    return 1 + term - _normal_mean(term, z11, z12, z22)


@tests("schervish/A.1")
def _density() -> Reference:
    return Reference(NORMAL * _relative_density())


@tests("schervish/A-lemma-1")
def _transformed_density() -> Reference:
    """U_1 and U_2 are linear in the two residuals, with the same matrix in each coordinate."""
    residuals, deviations = (
        _in_observations(sp.ImmutableMatrix(pair)).xreplace({_rest: 0}).jacobian([_x1, _x2])
        for pair in ([_x1 - xbar, _x2 - xbar], [U_1, U_2])
    )
    change = deviations * residuals.inv()
    products = sp.Matrix([[A11, A12], [A12, A22]])
    gram = change * products * change.T
    logarithm = p * sp.log(change.det()) - (gram - products).trace() / 2
    density = _relative_density().xreplace(dict(zip(_GRAM, gram, strict=True)))
    return Reference(partial_sum(sp.exp(logarithm) * density, growing=[n, n_k], order=1))
