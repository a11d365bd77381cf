"""Deciding one printed value against one derived value."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

import sympy as sp

from bcs_symbolic.calculus import expectation
from bcs_symbolic.calculus.asymptotics import series_terms
from bcs_symbolic.calculus.inputs import as_expression, refuse_namesakes
from bcs_symbolic.calculus.rational import atoms_of, matrix_form, normal_form
from bcs_symbolic.notation import Phi, phi
from bcs_symbolic.papers.claim import Claim
from bcs_symbolic.simulate import Estimate

from .numbers import DIGITS, Point, differ, points, substituted, value_at

Verdict = Literal["holds", "refuted", "undecided"]

EXACT, ORDER = "exact identity", "to the stated order"
NUMERICS, SIMULATION = "high-precision numerics", "simulation"

# Standard errors within which a simulated figure agrees, and beyond which it does not.
_AGREES, _DISAGREES = 3.5, 4.5


@dataclass(frozen=True)
class CounterExample:
    at: Point
    printed: Any
    derived: Any


@dataclass(frozen=True)
class Outcome:
    """`residual` is printed less derived; if `order` is set, its leading term, of size n^-order."""

    verdict: Verdict
    method: str
    residual: Any = None
    order: sp.Rational | None = None
    counter_example: CounterExample | None = None


def compare(claim: Claim, printed: Any, derived: Any) -> Outcome:
    if isinstance(derived, Estimate):
        return _simulated(claim, printed, derived)
    derived = as_expression(derived)
    if isinstance(printed, Decimal) and claim.relation == "=":
        return _rounded(printed, derived)
    printed = sp.Rational(str(printed)) if isinstance(printed, Decimal) else as_expression(printed)
    if getattr(printed, "shape", None) != getattr(derived, "shape", None):
        raise ValueError(f"the two sides of {claim.id} do not have the same shape")
    refuse_namesakes(printed, derived, *claim.growing)
    if printed.has(sp.Float) or derived.has(sp.Float):
        raise ValueError(
            f"{claim.id} holds a float, which cannot be compared exactly; "
            "use a SymPy Rational, or a Decimal for a rounded figure"
        )
    if claim.relation != "=":
        return _inequality(claim, printed, derived)
    return (_asymptotic if claim.growing else _identity)(claim, printed, derived)


def _half_unit(printed: Any) -> sp.Rational:
    """How far rounding may have moved a figure."""
    if not isinstance(printed, Decimal):
        return sp.S.Zero
    return sp.Rational(10) ** int(printed.as_tuple().exponent) / 2


def _rounded(printed: Decimal, derived: sp.Expr) -> Outcome:
    value = value_at(derived, {}) if not derived.free_symbols else None
    if value is None:
        raise ValueError(f"the figure {printed} must be compared with a real number, got {derived}")
    residual = sp.Rational(str(printed)) - value
    if abs(residual) <= _half_unit(printed) + sp.Rational(1, 10 ** (DIGITS - 10)):
        return Outcome("holds", NUMERICS)
    return Outcome("refuted", NUMERICS, residual.evalf(3), None, CounterExample({}, printed, value))


def _simulated(claim: Claim, printed: Any, derived: Estimate) -> Outcome:
    residual, error = float(printed) - float(derived.mean), float(derived.standard_error)
    if claim.relation == "=":
        gap = abs(residual) - float(_half_unit(printed))
        holds = gap <= _AGREES * error
    else:
        gap = residual if ">" in claim.relation else -residual
        holds = gap < -_DISAGREES * error
    if holds or gap <= _DISAGREES * error:
        return Outcome("holds" if holds else "undecided", SIMULATION)
    return Outcome(
        "refuted", SIMULATION, sp.Float(residual, 3), None, CounterExample({}, printed, derived)
    )


def canonical(expression: sp.Basic) -> sp.Basic:
    """A normal form. Zero proves an identity; anything else must be confirmed by numbers."""
    if isinstance(expression, sp.MatrixBase):
        return expression.applyfunc(canonical)
    if expression.is_Matrix:
        return matrix_form(expression)
    # With nothing random in it, the expectation of a trace is that trace in normal form.
    expression = expression.xreplace({t: expectation(t) for t in expression.atoms(sp.Trace)})
    expression = expression.replace(lambda x: isinstance(x, Phi | phi), _reflected)
    return normal_form(expression)


def _reflected(call: sp.Function) -> sp.Expr:
    x = normal_form(call.args[0])
    return 1 - Phi(-x) if isinstance(call, Phi) and x.could_extract_minus_sign() else call.func(x)


def _is_zero(form: sp.Basic) -> bool:
    return isinstance(form, sp.ZeroMatrix) or (
        form.is_zero_matrix is True if isinstance(form, sp.MatrixBase) else form == 0
    )


def _counter_example(claim: Claim, printed: sp.Basic, derived: sp.Basic) -> CounterExample | None:
    both = sp.Tuple(printed, derived)
    for point in points(both, claim.example):
        left, right = value_at(printed, point), value_at(derived, point)
        if left is None or right is None:
            continue
        apart = differ(left, right)
        if (
            apart
            if claim.relation == "="
            else not sp.Rel(right if apart else left, left, claim.relation)
        ):
            names = {x.name for x in both.atoms(sp.Symbol, sp.MatrixSymbol)}
            used = {k: v for k, v in point.items() if str(getattr(k, "base", k)) in names}
            return CounterExample(used, left, right)
    return None


def _identity(claim: Claim, printed: sp.Basic, derived: sp.Basic) -> Outcome:
    residual = canonical(printed - derived)
    if _is_zero(residual):
        return Outcome("holds", EXACT)
    example = _counter_example(claim, printed, derived)
    return Outcome("refuted" if example else "undecided", EXACT, residual, None, example)


def _inequality(claim: Claim, printed: sp.Expr, derived: sp.Expr) -> Outcome:
    gap = printed - derived
    by_numbers = EXACT if gap.is_Rational else NUMERICS
    if example := _counter_example(claim, printed, derived):
        return Outcome(
            "refuted", by_numbers, (example.printed - example.derived).evalf(3), None, example
        )
    # Without symbols the one comparison settles it. With them, the sign must be provable.
    settled = not gap.free_symbols and value_at(gap, {}) is not None
    proved = settled or sp.Rel(canonical(derived - printed), 0, claim.relation) is sp.true
    return Outcome("holds" if proved else "undecided", EXACT if gap.free_symbols else by_numbers)


def _leading(residual: sp.Expr, growing: list[sp.Symbol], claim: Claim) -> dict:
    """The first terms of the residual that are larger than the claim allows."""
    allowed = sp.S(claim.remainder) - sp.Rational(1, 100)
    for depth in [*range(int(sp.floor(allowed))), allowed]:
        forms = {k: canonical(term) for k, term in series_terms(residual, growing, depth).items()}
        if terms := {order: form for order, form in forms.items() if form != 0}:
            return terms
    return {}


def _asymptotic(claim: Claim, printed: sp.Basic, derived: sp.Basic) -> Outcome:
    """Decided by the order of the residual. One ray of the regime is enough to refute it."""
    residual, growing = printed - derived, list(claim.growing)
    if residual.is_Matrix:
        raise ValueError(f"state {claim.id} for a trace or an entry: orders are of scalars")
    # Expanding inside a function is slow with symbols, so there one ray is tried first.
    by_ray = any(atom.is_Function and atom.has(*growing) for atom in atoms_of(residual))
    example = _counter_example(claim, printed, derived) if by_ray else None
    try:
        if example:
            t = sp.Symbol("t", positive=True)
            ray = {
                key: value * t if getattr(key, "base", key) in growing else value
                for key, value in example.at.items()
            }
            for order, term in _leading(substituted(residual, ray), [t], claim).items():
                if value := value_at(term, {t: sp.S.One}):
                    return Outcome("refuted", ORDER, value.evalf(3), order, example)
        terms = _leading(residual, growing, claim)
    except (ValueError, ZeroDivisionError):
        return Outcome("undecided", ORDER)
    if not terms:
        return Outcome("holds", ORDER)
    order = min(terms)
    example = example or _counter_example(claim, printed, derived)
    confirmed = example and _counter_example(claim, terms[order], sp.S.Zero)
    return Outcome("refuted" if confirmed else "undecided", ORDER, terms[order], order, example)
