"""Section 2: the covariance structure and its estimates."""

import sympy as sp

from bcs_symbolic.notation.two_level import Sigma0, Sigma1, n1, u
from bcs_symbolic.papers.roy_pavlenko import section_2
from bcs_symbolic.papers.roy_pavlenko.symbols import Delta1, Delta2, x_s, x_s_star
from bcs_symbolic.theory.two_level.structure import CompoundSymmetric, covariance
from bcs_symbolic.verify.catalogue import Reference

from .model import residual_df
from .reading import tests


def _parts(matrix: CompoundSymmetric) -> dict[str, sp.MatrixExpr]:
    return {"I part": matrix.identity_part, "J part": matrix.ones_part}


def _divisors() -> tuple[sp.Expr, sp.Expr]:
    """The multiples of Sigma0 and Sigma1 that the sums at equal and at unequal sites estimate."""
    return residual_df(n1) * u, residual_df(n1) * sp.ff(u, 2)


@tests("2.1-constraints")
def _constraints() -> Reference:
    """Gamma is positive definite when its blocks are, and a positive factor does not matter."""
    mean, contrast = covariance().blocks()
    weight = mean.xreplace({Sigma0: 0 * Sigma0}).doit().as_coeff_mmul()[0]
    return Reference({"lower bound": mean / weight, "upper bound": contrast})


@tests("2.2")
def _inverse() -> Reference:
    return Reference(_parts(covariance().inverse()), shown_as="bcs-inverse")


@tests("2.3")
def _blocks() -> Reference:
    mean, contrast = covariance().blocks()
    return Reference({"Delta1": contrast, "Delta2": mean}, shown_as="helmert-blocks")


@tests("lemma-1")
def _lemma_1() -> Reference:
    gamma = CompoundSymmetric.from_blocks(Delta2, Delta1)
    return Reference(_parts(gamma.inverse()), shown_as="bcs-inverse")


@tests("Sigma0-hat")
def _within() -> Reference:
    return Reference(x_s * x_s.T / _divisors()[0])


@tests("Sigma1-hat")
def _between() -> Reference:
    return Reference(x_s * x_s_star.T / _divisors()[1])


@tests("Gamma-hat")
def _estimate() -> Reference:
    sums = zip((Sigma0, Sigma1), _divisors(), section_2.DIVISORS, strict=True)
    return Reference(_parts(covariance(*(true / used * sigma for sigma, true, used in sums))))
