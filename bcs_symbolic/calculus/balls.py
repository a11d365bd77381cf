"""Putting numbers into formulas, in ball arithmetic, so that every sign found is certain."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from math import prod
from typing import Any

import sympy as sp
from flint import arb, ctx, fmpq
from sympy.core.evalf import PrecisionExhausted

from bcs_symbolic.calculus import rational
from bcs_symbolic.notation import Phi, phi

Point = dict[sp.Basic, sp.Basic]

DIGITS = 50
# Precision rises until the answer is certain. Past the last, the answer is "unknown".
_BITS = (256, 2048, 16384)

_FUNCTIONS: dict[type, Callable[..., arb]] = {
    sp.Add: lambda *terms: sum(terms, arb(0)),
    sp.Mul: lambda *factors: prod(factors, start=arb(1)),
    sp.Pow: pow,
    sp.Abs: abs,
    Phi: lambda x: (-x / arb(2).sqrt()).erfc() / 2,
    phi: lambda x: (-x * x / 2).exp() / (2 * arb.pi()).sqrt(),
    type(sp.pi): arb.pi,
    type(sp.E): arb.const_e,
} | {
    getattr(sp, name): getattr(arb, name)
    for name in ["exp", "log", "erf", "erfc", "gamma", "sin", "cos", "tan", "atan", "sinh", "cosh"]
}


def substituted(expression: sp.Basic, point: Mapping[sp.Basic, Any]) -> sp.Basic:
    """Substitute, write out sums and matrix products, and substitute the entries that appear."""
    point = {key: sp.sympify(value) for key, value in point.items()}
    expression = expression.xreplace(point)
    if expression.has(sp.Sum, sp.MatrixExpr, sp.Indexed):
        # A matrix may be a key of the point only now that its shape is known.
        return expression.xreplace(point).doit().xreplace(point)
    return expression


def exact_at(expression: sp.Basic, point: Point) -> sp.Basic | None:
    """The expression at a point, unrounded; None where SymPy cannot form it, as at some poles."""
    with suppress(KeyError, ZeroDivisionError):
        return rational.number(_rational_at(expression, point))
    try:
        value = substituted(expression, point)
        return value.as_explicit() if value.is_Matrix else value
    except (ValueError, TypeError, IndexError, ZeroDivisionError):
        return None


def _rational_at(expression: sp.Basic, point: Point) -> fmpq:
    """The usual case, much faster than SymPy has it. KeyError unless all is rational."""
    if expression in point:
        expression, point = sp.sympify(point[expression]), {}
    if expression.is_Rational:
        return fmpq(expression.p, expression.q)
    if type(expression) in (sp.Add, sp.Mul):
        parts = [_rational_at(part, point) for part in expression.args]
        return sum(parts) if expression.is_Add else prod(parts)
    if expression.is_Pow and expression.exp.is_Integer:
        return _rational_at(expression.base, point) ** int(expression.exp)
    raise KeyError(expression)


def entries(value: sp.Basic) -> list[sp.Expr]:
    return list(value) if value.is_Matrix else [value]


def sign(number: sp.Expr) -> int | None:
    """-1, 0 or 1; None if this is not a finite real number, or its sign cannot be established."""
    if number.is_Rational:
        return (number.p > 0) - (number.p < 0)
    for ball in _balls(_by_tails(number)):
        if ball > 0 or ball < 0 or ball == 0:
            return (ball > 0) - (ball < 0)
    return None


def approximate(value: sp.Basic) -> sp.Basic | None:
    """A number or a matrix to `DIGITS` digits, for showing; None unless it is finite and real."""
    if value.is_Matrix:
        parts = [approximate(entry) for entry in value]
        return None if None in parts else sp.ImmutableMatrix(*value.shape, parts)
    best = None
    for ball in _balls(_by_tails(value)):
        mantissa, exponent = ball.mid().man_exp()
        best = sp.Float(int(mantissa), DIGITS) * sp.Float(2, DIGITS) ** int(exponent)
        if ball.rel_accuracy_bits() > sp.Float(1, DIGITS)._prec:
            break
        if ball.contains(0):
            best = sp.S.Zero
    return best


def _by_tails(number: sp.Expr) -> sp.Expr:
    """Take the 1 out of Phi(1000), so that it can cancel exactly."""

    def tail(call: sp.Function) -> sp.Expr:
        (x,) = call.args
        if isinstance(call, Phi):
            return 1 - Phi(-x) if x.is_positive else call
        return 1 - sp.erfc(x)

    return number.replace(lambda x: isinstance(x, Phi | sp.erf), tail)


def _balls(number: sp.Expr) -> Iterator[arb]:
    """Ever narrower intervals that hold the number."""
    if number.free_symbols:
        return
    for bits in _BITS:
        with ctx.workprec(bits):
            ball = _ball(number, {})
        if ball.is_finite():
            yield ball


def _ball(number: sp.Expr, known: dict[sp.Expr, arb]) -> arb:
    if number not in known:
        if number.is_Rational or number.is_Float:
            exact = sp.Rational(number)
            known[number] = arb(fmpq(exact.p, exact.q))
        elif function := _FUNCTIONS.get(type(number)):
            known[number] = function(*(_ball(x, known) for x in number.args))
        else:
            known[number] = _estimated(number)
    return known[number]


def _estimated(number: sp.Expr) -> arb:
    """What FLINT lacks is left to SymPy, and believed as far as two precisions agree."""
    with suppress(PrecisionExhausted, ValueError, TypeError, ArithmeticError):
        values = [number.evalf(digits, strict=True) for digits in (DIGITS, 2 * DIGITS)]
        if all(value.is_Float and value for value in values):
            coarse, fine = (_ball(value, {}) for value in values)
            return fine + arb(0, 1) * (abs(fine - coarse) + abs(fine) / 10**DIGITS)
    return arb.nan()
