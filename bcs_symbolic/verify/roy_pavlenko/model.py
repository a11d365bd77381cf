"""The pieces of the model that several sections of the paper speak of."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import sympy as sp

from bcs_symbolic.calculus import Normal
from bcs_symbolic.calculus.exact.moments import cumulant, expectation
from bcs_symbolic.notation.two_level import d2, log_odds, m, n, r, u
from bcs_symbolic.papers.roy_pavlenko import section_5, symbols
from bcs_symbolic.papers.roy_pavlenko.tables import TableDesign
from bcs_symbolic.simulate import Estimate, exact_error
from bcs_symbolic.theory.two_level import score, structure
from bcs_symbolic.theory.two_level.moments import bayes_error, block_cumulant
from bcs_symbolic.verify.compare import canonical

# The terms of U and V that go into the paper's parts 1 and 2.
_PARTS = {"1": ("delta-eta", "delta-zeta", "eta-zeta"), "2": ("delta-delta", "eta-eta")}


def log_density(x: sp.MatrixExpr, mean: sp.MatrixExpr, covariance: sp.MatrixExpr) -> sp.Expr:
    """Of normal columns, without the constant that the populations share."""
    return -sp.Trace((x - mean).T * covariance**-1 * (x - mean)) / 2


def log_ratio(
    x: sp.MatrixExpr, first: sp.MatrixExpr, second: sp.MatrixExpr, covariance: sp.MatrixExpr
) -> sp.Expr:
    return log_density(x, first, covariance) - log_density(x, second, covariance)


@cache
def residual_df(size: sp.Expr) -> sp.Expr:
    """The mean of one sample's sum of squared residuals at unit variance, which is its df."""
    sample, mean = Normal("x", dim=size), Normal("mean", cov=sp.Identity(1) / size)
    return sp.expand(expectation(sample.T * sample - size * mean.T * mean))


def block_score() -> sp.Expr:
    """One block's share of the trained rule's score at y, in the paper's letters."""
    return log_ratio(symbols.y, symbols.mu1_hat, symbols.mu2_hat, symbols.Delta1_hat)


@cache
def score_cumulant(order: int) -> sp.Expr:
    """Of `block_score`, given the training set, for a subject from population 1."""
    subject = Normal("y", mean=symbols.mu1, cov=symbols.Delta1, columns=r)
    return cumulant(*[canonical(block_score()).xreplace({symbols.y: subject})] * order)


@cache
def score_law() -> tuple[sp.Expr, sp.Expr]:
    """The score's conditional mean and variance, as multiples of the U and V of Lemma 3's proof."""
    return (
        canonical(score_cumulant(1) / section_5.BLOCK_U) * symbols.U,
        canonical(score_cumulant(2) / section_5.BLOCK_V) * symbols.V,
    )


def forms(letter: str, population: int = 1) -> dict[str, tuple[sp.Expr, sp.Expr]]:
    """The terms of "U" or "V" as a coefficient and a trace, by names such as "delta-eta"."""
    conditional = score.given_training(population)
    vectors = score.delta, score.eta, score.zeta
    return {
        "-".join(x.name for x in vectors for _ in range(form.count(x))): (coefficient, form)
        for form, coefficient in (
            conditional.mean if letter == "U" else conditional.variance
        ).items()
    }


def terms(letter: str, *names: str) -> sp.Expr:
    """The named terms of "U" or "V", or with no names all of them."""
    return sp.Add(*(c * x for name, (c, x) in forms(letter).items() if name in names or not names))


def part(name: str) -> sp.Expr:
    """What is random in "U1", "U2", "V1" or "V2"."""
    return terms(name[0], *_PARTS[name[1]])


@cache
def true_cumulant(*parts: sp.Expr) -> sp.Expr:
    return block_cumulant(*parts).total


def _with_df(parts: Sequence[sp.Expr], *dfs: sp.Expr) -> sp.Expr:
    generic, blocks = block_cumulant(*parts).block, zip(structure.blocks(), dfs, strict=True)
    return sp.Add(*(replace(block, df=df).specialise(generic) for block, df in blocks))


def named_cumulant(*parts: sp.Expr) -> sp.Expr:
    """The true one, with a name for each block's degrees of freedom."""
    return _with_df(parts, symbols.f_2, symbols.f_1)


def granted_cumulant(*parts: sp.Expr) -> sp.Expr:
    """What it would be if each block had the n - 2 degrees of freedom that section 5 uses."""
    return _with_df(parts, n - 2, n - 2)


def optimal_error() -> sp.Expr:
    return bayes_error().xreplace({log_odds: sp.S.Zero})


def design_distances() -> tuple[sp.Expr, sp.Expr]:
    """D_1^2 and D_-1^2 in section 7, where each whitened mean difference is D / sqrt(mu)."""
    first, other = (m * total**2 * d2 / (m * u) for total in structure.helmert().column_sums)
    return first, (u - 1) * other


@cache
def simulated_error(design: TableDesign, in_contrast: bool = False) -> Estimate:
    """Population 1's expected error. Section 7's designs have no signal in the contrasts."""
    return exact_error(
        n_variables=design.m,
        n_sites=design.u,
        n1=design.n1,
        n2=design.n2,
        d2_mean=0 if in_contrast else design.d2,
        contrast_spectrum=[design.d2] * in_contrast,
        runs=1024,
        n_jobs=1,
    )
