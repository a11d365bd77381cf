"""The two-class results as a person would write them: shared parts named, and defined after."""

from collections.abc import Callable
from functools import cache, partial

import sympy as sp

from bcs_symbolic.calculus.rational import normal_form
from bcs_symbolic.calculus.series import edgeworth
from bcs_symbolic.calculus.series.writing import collected, replacements
from bcs_symbolic.notation import Phi, phi
from bcs_symbolic.notation import two_level as notation
from bcs_symbolic.notation.two_level import m, n1, n2, q, q0, r, signal
from bcs_symbolic.theory.results import Accuracy, Equation, definition

from . import moments, series
from .structure import blocks

n, g, g_c, q_c, q0_c = sp.symbols("n g g_c q_c q0_c", positive=True)
TOTAL = definition(n, notation.n)

# The generic block's g, q and q0, as written for the mean block and for the contrasts.
_LETTERS: tuple[dict[sp.Symbol, sp.Symbol], ...] = {g: g, q: q, q0: q0}, {g: g_c, q: q_c, q0: q0_c}


def with_total(expression: sp.Expr) -> sp.Expr:
    return expression.subs(notation.n, n)


@cache
def block_term(order: int, power: int, columns: sp.Expr = r) -> sp.Expr:
    """One block's coefficient, in q0 = rn - m and g = rn / q0, with a factor of g in every term."""
    term = series.shortened(series.block_terms(order)[power])
    named = term.xreplace(replacements({g: 1 + series.y, q0: 1 / series.e}) | {r: columns})
    common, rest = normal_form(named).as_independent(
        *named.free_symbols - {g}, sp.Add, as_Add=False
    )
    gain = g ** sp.degree(sp.numer(common), g)
    others = sorted(named.free_symbols - {g}, key=str)
    terms = sp.Add.make_args(collected(common / gain * rest, others))
    return sp.Mul(gain, *sp.Add(*map(_with_dimension, terms)).primitive())


def _with_dimension(term: sp.Expr) -> sp.Expr:
    """A term that grows with q0 holds the dimension, which is (g - 1) q0."""
    grows = max(0, term.as_powers_dict()[q0])
    return term * (m / (q0 * (g - 1))) ** grows


def _over_blocks(generic: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    """Each block with its own letters. `generic` is told if there is one column."""
    shares = []
    for block, letters in zip(blocks(), _LETTERS, strict=True):
        signals = {signal(j): block.signal(j) for j in range(1, 5)}
        share = generic(block.columns if block.columns == 1 else r)
        shares.append(share.xreplace({r: block.columns} | letters | signals))
    return sp.Add(*shares)


def corrections(order: int) -> list[Equation]:
    """T1 to T(order), then the Hermite polynomials, z and sd."""
    found, z, sd = series.series(order), edgeworth.z, edgeworth.sd
    slopes = {j: edgeworth.cdf_slope(j + 1, z) for j in range(2, 4 * order)}
    named = {slope: (-1) ** j * sp.Symbol(f"H{j}") for j, slope in slopes.items()}
    return [
        *(definition(sp.Symbol(f"T{k}"), x.xreplace(named)) for k, x in found.corrections.items()),
        *(definition(sp.Symbol(f"H{j}"), (-1) ** j * slope) for j, slope in slopes.items()),
        definition(z, sp.factor(found.standardise[z])),
        definition(sd, sp.Pow(found.standardise[sd] ** 2, sp.S.Half, evaluate=False)),
    ]


def epmc(order: int) -> list[Equation]:
    """The partial sum, and every symbol in it down to the design."""
    z, terms = edgeworth.z, sp.symbols(f"T1:{order + 1}")
    cumulants = {
        x: _over_blocks(partial(block_term, *key))
        for key, x in series.cumulant_symbols(order).items()
    }
    if order:
        value = Phi(z) + phi(z) * sp.Add(*terms)
        parts = [*corrections(order), *(definition(*pair) for pair in cumulants.items())]
    else:
        mean, half_variance = cumulants.values()
        value, parts = Phi(-1 / sp.sqrt(2 * half_variance) * (notation.log_odds + mean)), []
    for block, own in zip(blocks(), _LETTERS, strict=True):
        parts += [definition(own[g], block.columns * n / own[q0])]
        parts += [definition(own[q0], block.columns * n - m)]
    parts += [definition(x, with_total(series.VARIABLES[x])) for x in (series.b, series.v)]
    parts += [definition(series.s2, 1 / n1 + 1 / n2), TOTAL]
    accuracy = Accuracy((n1, n2, m), order)
    return [
        Equation("EPMC", r"\mathrm{EPMC}", value, notation.n - 1 > m, accuracy=accuracy),
        *parts,
    ]


def total_moment(moment: moments.Moment) -> sp.Expr:
    return _over_blocks(lambda columns: with_total(moment.block)) + moment.offset


def spare_df() -> list[Equation]:
    """The q of each block in the exact moments."""
    pairs = zip(blocks(), _LETTERS, strict=True)
    return [definition(own[q], with_total(block.df) - m) for block, own in pairs]
