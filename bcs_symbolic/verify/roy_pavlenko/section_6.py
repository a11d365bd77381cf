"""Section 6: the errors of the trained rule."""

from functools import cache

import sympy as sp

from bcs_symbolic.calculus.rational import normal_form
from bcs_symbolic.calculus.series import edgeworth
from bcs_symbolic.notation import Phi, phi
from bcs_symbolic.notation.two_level import (
    U0,
    U1,
    U2,
    V0,
    V1,
    V2,
    E,
    contrast_signal,
    n1,
    n2,
    q,
    r,
)
from bcs_symbolic.papers.roy_pavlenko import formulas, section_5, section_6
from bcs_symbolic.papers.roy_pavlenko.setting import A1, FIXED_SITES, PAPER
from bcs_symbolic.papers.roy_pavlenko.symbols import U, V, gamma0, gamma1, gamma2, n0
from bcs_symbolic.theory.two_level import expansion, series, structure
from bcs_symbolic.theory.two_level.moments import block_cumulant
from bcs_symbolic.verify.catalogue import Reference, claims
from bcs_symbolic.verify.checker import parts

from . import model
from .model import granted_cumulant, named_cumulant, part, terms, true_cumulant
from .reading import Reading, at_one_site, growth, in_design, tests, tests_each, truth

CORRECTED = "theorem"

_REGIMES = {"u fixed": FIXED_SITES, "under A1": A1}
_PARTS = U1, V1, U2, V2


@cache
def _order(name: str, regime: str) -> sp.Rational:
    """The a for which a part varies as n^-a, in the units of V^(1/2) for U and of V for V."""
    spread = growth(true_cumulant(part(name), part(name)), _REGIMES[regime]) / 2
    unit = growth(true_cumulant(terms("V")), _REGIMES[regime])
    return (unit / 2 if name[0] == "U" else unit) - spread


def _orders(label: str) -> Reference:
    """Each part of the claim is labelled with a name and a regime."""
    cases = parts(claims()[f"{PAPER}/{label}"].printed)
    return Reference({case: _order(*case.split(", ")) for case in cases}, shown_as="split")


tests_each(_orders, {x: x for x in ("order-U1", "order-V1", "order-U2-V2", "order-U2-V2-fixed-u")})


@tests("taylor-series")
def _taylor_series() -> Reference:
    e = expansion.SMALL
    return Reference(
        sp.Add(*expansion.by_stochastic_order((U0 + U1 + U2) / sp.sqrt(V0 + e * (V1 + V2))))
    )


def _gamma(order: int) -> Reference:
    return Reference(expansion.gammas()[order], shown_as="gammas")


tests_each(_gamma, {f"gamma{order}": order for order in range(3)})


@tests("theorem-1")
def _theorem_1() -> Reference:
    mean, _ = model.score_law()
    return Reference(mean, granted=-section_5.PPMC.args[0] * sp.sqrt(V))


@cache
def _sizes(case: str) -> tuple[dict[sp.Symbol, sp.Rational], ...]:
    """The a for which each of the six parts is of order n^a: in truth, and as the paper has it.

    U2 and V2 also hold whatever the printed U0 and V0 miss of the means.
    """
    one_site = case == "u = 1"

    def size(value: sp.Expr) -> sp.Rational:
        value = at_one_site(value) if one_site else in_design(value).xreplace({n1: n2})
        return growth(value, A1)

    means = {x: true_cumulant(terms(x.name[0])) for x in (U0, V0)}
    centred = {x: size(x) for x in means}
    centred |= {x: size(true_cumulant(part(x.name), part(x.name))) / 2 for x in _PARTS}
    missed = {x: max(centred[x], size(means[y] - y)) for x, y in [(U2, U0), (V2, V0)]}
    assumed = {x: -sp.Rational(x.name[1]) / 2 for x in centred}
    return centred | missed, assumed if one_site else centred


_APPROXIMATIONS = {"6.24": Phi(gamma0 + gamma1 + gamma2), "6.25-remainder": section_6.PPMC}


def _remainder(label: str) -> Reference:
    """The order of the first Taylor term in the four parts that an approximation gets wrong."""
    cases = parts(claims()[f"{PAPER}/{label}"].printed)
    approximation = _APPROXIMATIONS[label.removesuffix("-one-site")]
    exact = Phi((U0 + U1 + U2) / sp.sqrt(V0 + V1 + V2))
    error = approximation.xreplace(section_6.GAMMAS) - exact

    def order(sizes: dict[sp.Symbol, sp.Rational]) -> sp.Rational:
        # A term that is not zero at one point is not identically zero.
        t = sp.Symbol("t", positive=True)
        values = {U0: -sp.S.Half, V0: sp.S.One} | dict(zip(_PARTS, (2, 5, 7, 3), strict=True))
        point = {x: value * t ** (2 * sizes[x]) for x, value in values.items()}
        return -growth(error.xreplace(point), [t]) / 2

    true, granted = ({case: order(_sizes(case)[which]) for case in cases} for which in (0, 1))
    return Reference(true, granted=granted)


tests_each(_remainder, {x: x for label in _APPROXIMATIONS for x in (label, f"{label}-one-site")})


@tests("6.25")
def _ppmc() -> Reference:
    return Reference(sp.Add(*expansion.ppmc_terms()), shown_as="ppmc")


@tests("remark-3")
def _remark_3() -> Reference:
    mean, variance = (true_cumulant(terms(letter)) for letter in "UV")
    return Reference(mean**2 / variance, reading=at_one_site, shown_as="moments")


@tests("L")
def _correction() -> Reference:
    def as_unknowns(formula: sp.Basic) -> sp.Basic:
        return formula.xreplace({mean: sp.Symbol(str(mean)) for mean in formula.atoms(E)})

    return Reference(expansion.correction(), reading=as_unknowns, shown_as="L")


def _moment(names: tuple[str, ...]) -> Reference:
    """U1 and V1 are centred, so their first two moments are cumulants."""
    chosen = list(map(part, names))
    return truth(named_cumulant(*chosen), granted=granted_cumulant(*chosen))


tests_each(_moment, {"E-U1": ("U1",), "E-V1": ("V1",), "E-U1V1": ("U1", "V1")})
tests_each(_moment, {"E-U1-squared": ("U1", "U1"), "E-V1-squared": ("V1", "V1")})


@tests("E-U2-denominator")
def _second_order_term() -> Reference:
    total = sp.expand(section_5.MEANS["5.19"] + section_5.MEANS["5.21"])
    return truth(normal_form(total.coeff(q, -2)) / q**2)


def _rest_of_mean(leading: sp.Symbol) -> Reference:
    """U2 is defined as U - U0 - U1, and V2 likewise."""
    whole = terms(leading.name[0])
    rest = named_cumulant(whole) - leading
    alone = normal_form(at_one_site(rest))
    granted = {"u = 1": alone, "any u": granted_cumulant(whole) - leading}
    return truth({"u = 1": alone, "any u": rest}, granted=granted)


tests_each(_rest_of_mean, {"E-U2": U0, "E-V2": V0})


_THEOREM_2_NAMES = {gamma0: formulas.GAMMA0, section_6.L_SYMBOL: formulas.L}


def _granted_error() -> sp.Expr:
    """With our L, as the printed one plus their difference. `in_design` fills in the moments."""
    excess = normal_form(expansion.correction() - formulas.L)
    return Phi(gamma0) + phi(gamma0) * (section_6.L_SYMBOL + excess)


def _at_fixed_u(written: Reading) -> Reference:
    """The true error is named as `show series` has it."""
    z, first_order = edgeworth.z, sp.Symbol("T1")
    meanings = _THEOREM_2_NAMES | {
        z: series.written_out(z, 1),
        first_order: series.written_out(series.series(1).corrections[1], 1),
    }

    def reading(formula: sp.Basic) -> sp.Basic:
        one_direction = {contrast_signal(2): contrast_signal(1) ** 2}
        return written(formula.xreplace(meanings).xreplace(one_direction))

    error = Phi(z) + phi(z) * first_order
    return Reference(
        error,
        granted=_granted_error(),
        reading=reading,
        shown_as=CORRECTED,
        replaced="it is for fixed u",
        figures="the figure found is the corrected theorem's",
    )


tests_each(_at_fixed_u, {"theorem-2-fixed-u": in_design, "theorem-2-one-site": at_one_site})


@tests("theorem-2")
def _theorem_2() -> Reference:
    """Here U is of order 1 and V is n + O_P(1), so their means fix the error to O(n^-3/2)."""
    meanings = _THEOREM_2_NAMES | {E(x): true_cumulant(terms(x.name)) for x in (U, V)}
    return Reference(
        Phi(E(U) / sp.sqrt(E(V))),
        granted=_granted_error(),
        reading=lambda formula: in_design(formula.xreplace(meanings)).xreplace({n1: n2}),
        shown_as=CORRECTED,
        replaced="it is derived for fixed u. Under A1, at equal sizes, "
        "Phi(E(U)/E(V)^(1/2)) with the exact means of `bcs-symbolic show moments` has the "
        "stated remainder",
        tied={n1: n2},
        figures="the figure found is Phi(E(U)/E(V)^(1/2)) with the exact means, which is the "
        "error to the stated order",
    )


@tests("independent-terms")
def _covariance_of_terms() -> Reference:
    """Given the training set they are independent, which leaves the covariance of their U.

    The variance of a sum of r like terms has that covariance as its coefficient of r^2.
    """
    noise = terms("U", "eta-eta")
    covariance = normal_form(sp.diff(block_cumulant(noise, noise).block, r, 2) / 2)
    return truth(structure.blocks()[1].specialise(covariance))


@tests("6.26")
def _contrast_moments() -> Reference:
    return Reference({"U": -model.score_cumulant(1), "V": model.score_cumulant(2)})


@tests("6.27")
def _contrast_error() -> Reference:
    """The approximation that section 6.1 sets out, Phi(E U / sqrt E V), with the exact means."""
    mean, variance = (
        structure.blocks()[1].specialise(block_cumulant(terms(letter)).block) for letter in "UV"
    )
    error = Phi(mean / sp.sqrt(variance)).xreplace({n1: n0, n2: n0})
    return Reference({"first form": error, "second form": error})


@tests("6.27-equality")
def _second_form() -> Reference:
    """If (6.27) is granted, the second form is the error, and the error is the first form."""
    first, second = (x.args[0] ** 2 for x in parts(claims()[f"{PAPER}/6.27"].printed).values())
    return Reference(second, granted=first, copied_from=f"{PAPER}/6.27")


@tests("6.27-text")
def _site_term() -> Reference:
    return Reference(section_6.SITE_TERM, copied_from=f"{PAPER}/6.27")
