"""Deciding one printed value against one derived value."""

from dataclasses import dataclass, replace
from decimal import Decimal
from math import isfinite, ulp
from typing import Any, Literal

import numpy as np
import sympy as sp
from scipy.special import ndtr, stdtrit
from sympy.matrices.expressions.matexpr import MatrixElement

from bcs_symbolic.calculus.balls import approximate, exact_at, sign, substituted
from bcs_symbolic.calculus.domain import Domain
from bcs_symbolic.calculus.exact.moments import expectation
from bcs_symbolic.calculus.inputs import as_expression, refuse_namesakes
from bcs_symbolic.calculus.laws import RandomMatrix, Wishart
from bcs_symbolic.calculus.rational import atoms_of, matrix_form, normal_form
from bcs_symbolic.calculus.results import Parts
from bcs_symbolic.calculus.series.asymptotics import series_terms
from bcs_symbolic.calculus.series.homogeneous import Graded, homogeneous_parts
from bcs_symbolic.calculus.series.regime import Regime
from bcs_symbolic.calculus.zeros import reflected, vanishes
from bcs_symbolic.notation import Phi, Symmetric, phi
from bcs_symbolic.papers.claim import Claim
from bcs_symbolic.simulate import Estimate

from .counter_examples import SIGNS, CounterExample, Search
from .truncation import reach

Verdict = Literal["holds", "refuted", "undecided"]

EXACT, ORDER = "exact identity", "to the stated order"
NUMERICS, SIMULATION = "high-precision numerics", "simulation"
ILLEGIBLE = "not legible in our copy"

# Standard errors within which a simulated figure agrees, and beyond which it does not.
_AGREES, _DISAGREES = 3.5, 4.5


@dataclass(frozen=True)
class Outcome:
    """`residual` is printed less derived; if `order` is set, its leading term, of size n^-order."""

    verdict: Verdict
    method: str
    residual: Any = None
    order: sp.Rational | None = None
    counter_example: CounterExample | None = None
    reason: str = ""
    order_needed: sp.Rational | None = None


def compare(
    claim: Claim,
    printed: Any,
    derived: Any,
    domain: Domain,
    *,
    error: sp.Expr = sp.S.Zero,
    refuting: bool = True,
) -> Outcome:
    """`error` is what any series on either side leaves out.

    Without `refuting`, an equation that is not proved may be left undecided.
    """
    if Parts(printed, error).is_exact:
        return _compare_formulas(claim, printed, derived, domain, refuting)
    if isinstance(derived, Estimate):
        return Outcome("undecided", SIMULATION, reason="a series gives no exact value")
    refuse_namesakes(error, *claim.growing)
    testable, reason, order_needed = reach(claim, error, domain)
    if testable is not None and not (isinstance(printed, Decimal) and not claim.growing):
        outcome = _compare_formulas(testable, printed, derived, domain, refuting)
        if outcome.verdict == "refuted" or not reason:
            return outcome
    return Outcome("undecided", ORDER, reason=reason, order_needed=order_needed)


def _compare_formulas(
    claim: Claim, printed: Any, derived: Any, domain: Domain, refuting: bool
) -> Outcome:
    if isinstance(printed, Decimal) and not printed.is_finite():
        raise ValueError(f"a printed figure must be finite, got {printed}")
    if isinstance(printed, sp.Basic) and printed.has(*claim.illegible):
        return Outcome("undecided", ILLEGIBLE)
    if isinstance(derived, Estimate):
        return _simulated(claim, printed, derived)
    derived = as_expression(derived)
    if isinstance(printed, Decimal) and claim.relation == "=" and not claim.growing:
        return _rounded(printed, derived)
    printed = _exact(printed)
    if getattr(printed, "shape", None) != getattr(derived, "shape", None):
        raise ValueError(f"the two sides of {claim.id} do not have the same shape")
    if printed.is_Matrix and (claim.growing or claim.relation != "="):
        raise ValueError(f"state {claim.id} for a trace or an entry: orders are of scalars")
    refuse_namesakes(printed, derived, *claim.growing)
    if printed.has(sp.Float) or derived.has(sp.Float):
        raise ValueError(
            f"{claim.id} holds a float, which cannot be compared exactly; "
            "use a SymPy Rational, or a Decimal for a rounded figure"
        )
    both = sp.Tuple(printed, derived)
    if claim.growing and both.has(RandomMatrix):
        raise ValueError(f"{claim.id} is random, and orders are of constants; take an expectation")
    if both.has(sp.nan, sp.zoo):
        return Outcome("undecided", ORDER if claim.growing else EXACT)
    printed, derived = realised(both)
    try:
        if claim.relation != "=":
            return _inequality(claim, printed, derived, domain)
        decide = _asymptotic if claim.growing else _identity
        return decide(claim, printed, derived, domain, refuting)
    except ZeroDivisionError:
        return Outcome("undecided", ORDER if claim.growing else EXACT)


def _exact(printed: Any) -> sp.Basic:
    if isinstance(printed, Decimal):
        return sp.Rational(*printed.as_integer_ratio())
    return as_expression(printed)


def _half_unit(printed: Any) -> sp.Rational:
    """How far rounding may have moved a figure."""
    if not isinstance(printed, Decimal):
        return sp.S.Zero
    return sp.Rational(10) ** int(printed.as_tuple().exponent) / 2


def _rounded(printed: Decimal, derived: sp.Expr) -> Outcome:
    exact = None if derived.is_Matrix else exact_at(derived, {})
    if exact is None or (value := approximate(exact)) is None:
        raise ValueError(f"the figure {printed} must be compared with a real number, got {derived}")
    residual = _exact(printed) - exact.xreplace({x: sp.Rational(x) for x in exact.atoms(sp.Float)})
    room = {sign(_half_unit(printed) + way * residual) for way in (1, -1)}
    if -1 not in room:
        return Outcome("undecided" if None in room else "holds", NUMERICS)
    example = CounterExample({}, printed, value)
    return Outcome("refuted", NUMERICS, _brief(residual), None, example)


def _brief(number: sp.Expr | None) -> sp.Expr | None:
    value = None if number is None else approximate(number)
    return None if value is None else value.evalf(3)


def _simulated(claim: Claim, printed: Any, derived: Estimate) -> Outcome:
    figure = _exact(printed)
    if claim.growing or figure.is_Matrix or (value := approximate(figure)) is None:
        raise ValueError(f"an Estimate can test only a real number, with no regime; got {printed}")
    if np.size(derived.mean) != 1 or np.size(derived.standard_error) != 1:
        raise ValueError(f"{claim.id} needs an Estimate of one number; index it, as in estimate[0]")
    mean, error = (float(np.ravel(x)[0]) for x in (derived.mean, derived.standard_error))
    # Runs that all agree, as when a rare event never occurs, do not measure their error.
    if not (isfinite(mean) and isfinite(error) and error > 0 and derived.runs > 1):
        return Outcome("undecided", SIMULATION)
    residual, spread = value - mean, sp.Float(max(error, ulp(mean)))
    # The error is itself estimated, so few runs must disagree by more to be as convincing.
    far = -float(stdtrit(derived.runs - 1, ndtr(-_DISAGREES))) * spread
    if claim.relation == "=":
        gap = abs(residual) - _half_unit(printed)
        holds = gap <= _AGREES * spread
    else:
        gap = residual if ">" in claim.relation else -residual
        holds = gap < -far
    if holds or gap <= far:
        return Outcome("holds" if holds else "undecided", SIMULATION)
    example = CounterExample({}, printed, derived)
    return Outcome("refuted", SIMULATION, sp.Float(residual, 3), None, example)


def difference(first: Estimate, second: Estimate) -> Estimate:
    """The standard errors are added, which bounds that of the difference at any correlation."""
    error = first.standard_error + second.standard_error
    return Estimate(first.mean - second.mean, error, first.runs)


def canonical(expression: sp.Basic) -> sp.Basic:
    """A normal form. Zero proves an identity; anything else must be confirmed by numbers."""
    if isinstance(expression, sp.MatrixBase):
        return expression.applyfunc(canonical)
    # The expectation of a constant trace or entry is its normal form. That of a random one is not.
    forms = expression.atoms(sp.Trace, MatrixElement)
    expression = expression.xreplace({x: expectation(x) for x in forms if not x.has(RandomMatrix)})
    if expression.is_Matrix:
        return matrix_form(expression)
    expression = expression.replace(lambda x: isinstance(x, Phi | phi), reflected)
    return normal_form(expression)


def realised(expression: sp.Basic) -> sp.Basic:
    """Each random matrix as a symbol for any one of its values."""
    symbols = {
        x: (Symmetric if isinstance(x, Wishart) else sp.MatrixSymbol)(x.name, *x.shape)
        for x in expression.atoms(RandomMatrix)
    }
    if not symbols:
        return expression
    names = [x.name for x in expression.atoms(sp.MatrixSymbol)]
    if repeated := sorted(x.name for x in symbols if names.count(x.name) > 1):
        raise ValueError(f"two different matrices are both named {repeated[0]}")
    plain = expression.xreplace(symbols)
    return plain.replace(lambda x: isinstance(x, sp.MatPow), lambda x: x.base**x.exp)


def _is_zero(form: sp.Basic) -> bool:
    return isinstance(form, sp.ZeroMatrix) or (
        form.is_zero_matrix is True if isinstance(form, sp.MatrixBase) else form == 0
    )


def _form(expression: sp.Basic, domain: Domain) -> sp.Basic:
    """The normal form given that covariances are symmetric, in the user's own symbols."""
    marked = domain.symmetrised(expression)
    own = expression.atoms(sp.MatrixSymbol) - marked.atoms(sp.MatrixSymbol)
    return canonical(marked).xreplace({domain.symmetrised(x): x for x in own})


def _identity(
    claim: Claim, printed: sp.Basic, derived: sp.Basic, domain: Domain, refuting: bool
) -> Outcome:
    residual = _form(printed - derived, domain)
    solved = domain.solved(residual)
    if _is_zero(residual) or (solved != residual and _is_zero(_form(solved, domain))):
        return Outcome("holds", EXACT)
    example = Search(claim, printed, derived, domain).find() if refuting else None
    return Outcome("refuted" if example else "undecided", EXACT, residual, None, example)


def _inequality(claim: Claim, printed: sp.Expr, derived: sp.Expr, domain: Domain) -> Outcome:
    gap = derived - printed
    by_numbers = EXACT if gap.is_Rational else NUMERICS
    if example := Search(claim, printed, derived, domain).find():
        return Outcome("refuted", by_numbers, _brief(exact_at(-gap, example.at)), None, example)
    # Without symbols the one comparison settles it. With them, the sign must be provable.
    if not gap.free_symbols and (found := sign(gap.doit())) is not None:
        proved = found in SIGNS[claim.relation] and approximate(derived.doit()) is not None
    else:
        gap = _form(gap, domain)
        proved = any(_has_sign(x, claim.relation) for x in (gap, normal_form(domain.shifted(gap))))
    return Outcome(
        "holds" if proved else "undecided",
        EXACT if printed.free_symbols | derived.free_symbols else by_numbers,
    )


def _has_sign(gap: sp.Expr, relation: str) -> bool:
    gap = gap if ">" in relation else -gap
    return bool(gap.is_nonnegative if "=" in relation else gap.is_positive)


def _leading(residual: sp.Expr, growing: list[sp.Symbol], claim: Claim, domain: Domain) -> dict:
    """The first term of the residual, if it is larger than the claim allows."""
    remainder = sp.S(claim.remainder)
    # Apart, the terms of a rational function need no common denominator, which may be huge.
    rational = all(atom.is_Symbol for atom in atoms_of(residual))
    pieces = sp.Add.make_args(residual) if rational else (residual,)
    if not rational and (graded := homogeneous_parts(Regime(tuple(growing)).scaled(residual))):
        return _first_nonzero({k: x for k, x in graded.items() if k < remainder}, domain)
    for depth in [*range(int(sp.ceiling(remainder)) - 1), remainder]:
        series = [
            series_terms(x, growing, depth, below=depth == remainder, domain=domain) for x in pieces
        ]
        totals = {k: sp.Add(*(x.get(k, 0) for x in series)) for k in set().union(*series)}
        if terms := _first_nonzero(totals, domain):
            return terms
    return {}


def _first_nonzero(terms: Graded, domain: Domain) -> Graded:
    forms = ((order, _form(terms[order], domain)) for order in sorted(terms))
    return next(({order: x} for order, x in forms if not vanishes(x, domain)), {})


def _asymptotic(
    claim: Claim, printed: sp.Basic, derived: sp.Basic, domain: Domain, refuting: bool
) -> Outcome:
    """Decided by the order of the residual. One ray of the regime is enough to refute it."""
    residual, growing = printed - derived, list(claim.growing)
    try:
        # The moment must go on existing along the ray, as it does not if only its dimension grows.
        far = [next(iter(series_terms(x, growing, 0).values()), sp.S.Zero) for x in domain.margins]
        if any(x.is_nonpositive for x in far):
            return Outcome("undecided", ORDER)
        domain = replace(domain, margins=(*domain.margins, *far))
        search = Search(claim, printed, derived, domain)
        if outcome := _along_a_ray(claim, residual, search):
            return outcome
        terms = _leading(residual, growing, claim, domain)
    except ValueError:
        return Outcome("undecided", ORDER)
    if not terms:
        return Outcome("holds", ORDER)
    order = min(terms)
    # A point stands for the ray on which its matrices repeat along the diagonal as they grow.
    example = search.find(also=terms[order]) if refuting else None
    return Outcome("refuted" if example else "undecided", ORDER, terms[order], order, example)


def _along_a_ray(claim: Claim, residual: sp.Expr, search: Search) -> Outcome | None:
    """Expanding inside a function is slow with symbols, so there one ray is tried first.

    Numbers cannot stand for a matrix or a sum whose size grows.
    """
    growing = claim.growing
    shapes = [x.shape for x in residual.atoms(sp.MatrixSymbol, sp.Identity)]
    sizes = sp.Tuple(*shapes, *(x.limits for x in residual.atoms(sp.Sum)))
    inside = any(atom.is_Function and atom.has(*growing) for atom in atoms_of(residual))
    if not inside or sizes.has(*growing) or not (example := search.find()):
        return None
    t = sp.Symbol("t", positive=True)
    ray = {
        key: value * t if getattr(key, "base", key) in growing else value
        for key, value in example.at.items()
    }
    for order, term in _leading(substituted(residual, ray), [t], claim, Domain()).items():
        if sign(value := term.xreplace({t: sp.S.One})):
            return Outcome("refuted", ORDER, _brief(value), order, example)
    return None
