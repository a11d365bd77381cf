"""Putting numbers into formulas, in ball arithmetic, so that every sign found is certain."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from math import prod
from typing import Any

import sympy as sp
from flint import arb, ctx, fmpq
from mpmath.libmp import dps_to_prec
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
    for name in (
        *("exp", "log", "erf", "erfc", "gamma", "sin", "cos", "tan", "asin", "acos", "atan"),
        *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
    )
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
        if ball.rel_accuracy_bits() > dps_to_prec(DIGITS):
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
            ball = Balls()(number)
        if ball.is_finite():
            yield ball


def exact_ball(number: sp.Number) -> arb:
    exact = sp.Rational(number)
    return arb(fmpq(exact.p, exact.q))


class Balls:
    """Call it on an expression, for an interval that holds its value at FLINT's precision."""

    def __init__(self) -> None:
        self._known: dict[sp.Expr, arb] = {}

    def __call__(self, node: sp.Expr) -> arb:
        if node not in self._known:
            if node.is_Rational:
                self._known[node] = exact_ball(node)
            elif node.is_Pow and node.exp.is_Integer and self(node.base).contains(0):
                # FLINT's power of an interval that holds zero is not a number.
                power = prod([self(node.base)] * abs(int(node.exp)), start=arb(1))
                self._known[node] = power if node.exp > 0 else 1 / power
            elif function := _FUNCTIONS.get(type(node)):
                self._known[node] = function(*map(self, node.args))
            else:
                self._known[node] = self.other(node)
        return self._known[node]

    def other(self, node: sp.Expr) -> arb:
        """What FLINT lacks is left to SymPy, at both ends of its arguments' intervals."""
        if node.is_Float:
            return exact_ball(node)
        if not node.free_symbols:
            return _estimated(node)
        if not node.is_Function and not isinstance(node, sp.Max | sp.Min):
            return arb.nan()
        balls = [self(x) if isinstance(x, sp.Expr) else arb.nan() for x in node.args]
        if not all(x.is_finite() for x in balls):
            return arb.nan()
        low, high = (
            _estimated(node.func(*(_midpoint(end(x)) for x in balls)))
            for end in (arb.lower, arb.upper)
        )
        return low.union(high)


def _midpoint(ball: arb) -> sp.Rational:
    mantissa, exponent = ball.mid().man_exp()
    return int(mantissa) * sp.S(2) ** int(exponent)


def _estimated(number: sp.Expr) -> arb:
    """SymPy's value is believed as far as two precisions agree."""
    if number.is_Rational:
        return exact_ball(number)
    with suppress(PrecisionExhausted, ValueError, TypeError, ArithmeticError):
        values = [number.evalf(digits, strict=True) for digits in (DIGITS, 2 * DIGITS)]
        if all(value.is_Float and value for value in values):
            coarse, fine = map(exact_ball, values)
            return fine + arb(0, 1) * (abs(fine - coarse) + abs(fine) / 10**DIGITS)
    return arb.nan()
