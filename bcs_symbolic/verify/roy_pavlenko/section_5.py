"""Section 5: the law of the score, and the stochastic expansions of U and V."""

import sympy as sp

from bcs_symbolic.calculus import Normal
from bcs_symbolic.calculus.exact.moments import covariance
from bcs_symbolic.notation import Phi
from bcs_symbolic.notation.two_level import m, n1, n2
from bcs_symbolic.papers.roy_pavlenko import section_5
from bcs_symbolic.papers.roy_pavlenko.setting import A1
from bcs_symbolic.papers.roy_pavlenko.symbols import Gamma, U, V
from bcs_symbolic.theory.two_level import structure
from bcs_symbolic.verify.catalogue import Reference

from . import model
from .model import forms, granted_cumulant, named_cumulant, terms, true_cumulant
from .reading import at_one_site, growth, tests, tests_each, truth


def _ppmc(mean: sp.Expr, variance: sp.Expr) -> Reference:
    """The chance that a normal score is below 0. That it is normal is checked as (5.16)."""
    z = sp.Dummy(real=True)
    (threshold,) = sp.solve(mean + sp.sqrt(variance) * z, z)
    return Reference(Phi(threshold))


@tests("lemma-3")
def _lemma_3() -> Reference:
    return _ppmc(U, V)


@tests("5.16-sign")
def _with_the_proofs_u() -> Reference:
    return _ppmc(*model.score_law())


@tests("lemma-3-proof")
def _score() -> Reference:
    return Reference(model.block_score())


@tests("5.16")
def _conditional_law() -> Reference:
    mean, variance = model.score_law()
    third, fourth = map(model.score_cumulant, (3, 4))
    return Reference(
        {"mean": mean, "variance": variance, "third cumulant": third, "fourth cumulant": fourth}
    )


@tests("A1")
def _spare_df() -> Reference:
    return Reference(growth(structure.blocks()[0].df - m, A1))


@tests("A2")
def _degeneracy() -> Reference:
    """The error tends to 1/2 if this order is negative, and to 0 or 1 if it is positive."""

    def order(sizes: dict[sp.Symbol, sp.Symbol]) -> sp.Rational:
        mean, variance = (growth(true_cumulant(terms(x)).xreplace(sizes), A1) for x in "UV")
        return mean - variance / 2

    return Reference({"n1 = n2": order({n1: n2}), "n1/n2 not tending to 1": order({})})


@tests("A2-each-distance")
def _first_distance() -> Reference:
    order = growth(model.design_distances()[0], A1)
    return Reference({"a": order})


@tests("zeta-eta")
def _standardised_errors() -> Reference:
    first, second = (Normal(f"error_{size}", cov=Gamma / size) for size in (n1, n2))
    zeta, eta = (a * first + b * second for a, b in (section_5.ZETA_WEIGHTS, section_5.ETA_WEIGHTS))
    pairs = {"zeta": (zeta, zeta), "eta": (eta, eta), "zeta with eta": (zeta, eta)}
    return Reference({name: covariance(*pair) for name, pair in pairs.items()})


def _coefficients(letter: str) -> Reference:
    return truth({name: c for name, (c, _) in forms(letter).items()}, shown_as="u-v")


def _whole(letter: str) -> Reference:
    printed_forms = section_5.U_FORMS if letter == "U" else section_5.V_FORMS
    return truth(sp.Add(*(c * printed_forms[name] for name, (c, _) in forms(letter).items())))


def _degrees_of_freedom(block: int) -> Reference:
    return truth(structure.blocks()[block].df, shown_as="helmert-blocks")


def _mean(term: sp.Expr) -> Reference:
    return truth(named_cumulant(term), granted=granted_cumulant(term))


def _term_mean(name: tuple[str, str]) -> Reference:
    return _mean(terms(*name))


@tests("5.23-step")
def _form_mean() -> Reference:
    return _mean(forms("V")["eta-eta"][1])


@tests("5.23")
def _noise_in_v() -> Reference:
    coefficient, _ = forms("V")["eta-eta"]
    granted = coefficient * section_5.ETA_TERM
    return truth(named_cumulant(terms("V", "eta-eta")), granted=granted)


def _leading_part(sources: tuple[str, str, str]) -> Reference:
    letter, *premises = sources
    granted = sp.Add(*(section_5.MEANS[label] for label in premises))
    return truth(named_cumulant(terms(letter)), granted=granted, shown_as="moments")


def _one_site_mean(letter: str) -> Reference:
    return truth(true_cumulant(terms(letter)), reading=at_one_site)


tests_each(_coefficients, {"5.17": "U", "5.18": "V"})
tests_each(_whole, {"U-split": "U", "V-split": "V"})
tests_each(_degrees_of_freedom, {"5.20a": 1, "5.20b": 0})
tests_each(_term_mean, {"5.19": ("U", "delta-delta"), "5.21": ("U", "eta-eta")})
tests_each(_term_mean, {"5.22": ("V", "delta-delta")})
tests_each(_leading_part, {"U0": ("U", "5.19", "5.21"), "V0": ("V", "5.22", "5.23")})
tests_each(_one_site_mean, {"remark-1": "U", "remark-1-first-order": "U"})
tests_each(_one_site_mean, {"remark-2": "V", "remark-2-first-order": "V"})
