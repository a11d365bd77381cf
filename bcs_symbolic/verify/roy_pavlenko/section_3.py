"""Section 3: the linear score, the Helmert rotation and the pooled estimates."""

import sympy as sp
from sympy.polys.matrices import DomainMatrix

from bcs_symbolic.calculus import Normal, Wishart
from bcs_symbolic.calculus.exact.moments import expectation
from bcs_symbolic.calculus.rational import matrix_form
from bcs_symbolic.notation.two_level import m, n1, n2, u
from bcs_symbolic.papers.roy_pavlenko import section_3, symbols
from bcs_symbolic.papers.roy_pavlenko.symbols import S1, S2, Gamma, nu, x
from bcs_symbolic.theory.two_level import structure
from bcs_symbolic.verify.catalogue import Reference

from .model import log_density, residual_df, score_cumulant
from .reading import in_sizes, tests, tests_each, truth

_MEAN, _CONTRAST = 0, 1


def _df(block: int, *sizes: sp.Expr) -> sp.Expr:
    """The columns of a block are independent samples, so their residuals' df add."""
    return structure.blocks()[block].columns * sp.Add(*map(residual_df, sizes))


def _estimate(block: int, squares: sp.MatrixExpr) -> sp.MatrixExpr:
    """A block's pooled estimate, from its sum of squares."""
    sums = dict.fromkeys((structure.S_mean, structure.S_contrast), squares)
    return structure.estimated_blocks()[block].xreplace(sums)


@tests("3.5")
def _linear_score() -> Reference:
    """The log posterior, less the term in x alone."""
    return Reference(
        sp.log(symbols.prior) + log_density(x, nu, Gamma) - log_density(x, 0 * nu, Gamma)
    )


@tests("3.6")
def _rotated_mean() -> Reference:
    return Reference(expectation(symbols.Xi * Normal("x", mean=nu, cov=Gamma)))


@tests("3.7")
def _rotated_covariance() -> Reference:
    gamma, helmert = structure.covariance(), structure.helmert()
    first, others = gamma.blocks()
    with_first, with_other = (
        matrix_form(inner * gamma.identity_part + total * helmert.column_sums[1] * gamma.ones_part)
        for inner, total in zip(helmert.inner_products, helmert.column_sums, strict=True)
    )
    return Reference(
        {
            "first": first,
            "others": others,
            "first with another": with_first,
            "two others": with_other,
        },
        shown_as="helmert-blocks",
    )


@tests("Delta-hat")
def _class_estimates() -> Reference:
    mean, contrast = structure.covariance(symbols.Sigma0_hat, symbols.Sigma1_hat).blocks()
    return Reference({"Delta1": contrast, "Delta2": mean})


@tests("lemma-2")
def _lemma_2() -> Reference:
    derived = {
        "Delta1": _estimate(_CONTRAST, S1),
        "Delta2": _estimate(_MEAN, S2),
        "degrees of freedom of S1": _df(_CONTRAST, n1, n2),
        "degrees of freedom of S2": _df(_MEAN, n1, n2),
    }
    return Reference(derived, reading=in_sizes, shown_as="helmert-blocks")


@tests("3.8-law")
def _joint_law() -> Reference:
    """For normal x of covariance K, E exp(x'Qx) is det(I - 2QK) to the power -1/2."""
    size, sites = (section_3.SMALL_SAMPLE[x] for x in (n1, u))
    same, other = sp.eye(sites), sp.ones(sites) - sp.eye(sites)
    within, between = same / sites, other / (sites * (sites - 1))
    form = section_3.t1 * (sites - 1) * (within - between)
    form += section_3.t2 * (within + (sites - 1) * between)
    gamma = section_3.sigma0 * same + section_3.sigma1 * other
    product = sp.kronecker_product(sp.eye(size) - sp.ones(size) / size, form * gamma)
    matrix = DomainMatrix.from_Matrix((sp.eye(size * sites) - 2 * product).expand())
    determinant = (-matrix).charpoly()[-1]  # needs no division of polynomials, as `det` does
    return Reference(matrix.domain.to_sympy(determinant))


@tests("normality")
def _higher_cumulants() -> Reference:
    """The estimate in `score_cumulant` is any symmetric matrix."""
    total = score_cumulant(3) ** 2 + score_cumulant(4) ** 2
    return Reference({"sum of the squared third and fourth cumulants": total})


@tests("one-site")
def _one_site() -> Reference:
    mean, contrasts = structure.blocks()
    covariance = structure.covariance().blocks()[_MEAN]
    model = {
        "contrasts": contrasts.columns,
        "covariance": covariance,
        "degrees of freedom": mean.df,
    }
    return Reference({k: x.subs(u, 1).doit() for k, x in model.items()}, reading=in_sizes)


def _class_df(block: int) -> Reference:
    return Reference(_df(block, n1))


def _weighted_mean(block: int) -> Reference:
    first, second = symbols.class_estimates
    squares = _df(block, n1) * first + _df(block, n2) * second
    return Reference(_estimate(block, squares), reading=in_sizes)


def _inverse(block: int) -> Reference:
    return Reference(_estimate(block, (S2, S1)[block]).inverse(), reading=in_sizes)


def _mean_inverse(block: int) -> Reference:
    squares = Wishart("S", df=_df(block, n1, n2), dim=m)
    estimated, raw = (expectation(sp.Trace(a**-1)) for a in (_estimate(block, squares), squares))
    return truth(estimated / raw)


tests_each(_class_df, {"3.8a": _CONTRAST, "3.8b": _MEAN})
tests_each(_weighted_mean, {"3.9": _CONTRAST, "3.10": _MEAN})
tests_each(_inverse, {"3.11a": _CONTRAST, "3.11b": _MEAN})
tests_each(_mean_inverse, {"3.12a": _CONTRAST, "3.12b": _MEAN})
