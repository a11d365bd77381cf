"""Which powers of 1/t a series can hold, so that the first one left out is known.

A mean runs in whole powers unless something brings in a root of t: the odd powers of a fluctuation
have means that are half an order smaller.
"""

from functools import cache, reduce
from operator import add, mul
from typing import NamedTuple

import sympy as sp

from bcs_symbolic.calculus.domain import Domain
from bcs_symbolic.calculus.standing import Standing

from .asymptotics import as_function, is_rational, leading_power, scaled_series
from .regime import T
from .remainder import LOG_ALLOWANCE
from .taylor import LOG_T, Expanded, common_step, singularities


class Powers(NamedTuple):
    """The powers `offset + k * step`, for whole k. With `logs`, log t may multiply any of them."""

    offset: sp.Rational = sp.S.Zero
    step: sp.Rational = sp.S.One
    logs: bool = False

    def __add__(self, other: "Powers") -> "Powers":  # type: ignore[override]
        step = common_step(self.step, other.step, self.offset - other.offset)
        return Powers(self.offset, step, self.logs or other.logs)

    def __mul__(self, other: "Powers") -> "Powers":  # type: ignore[override]
        step = common_step(self.step, other.step)
        return Powers(self.offset + other.offset, step, self.logs or other.logs)

    def in_a_function(self) -> "Powers":
        """Those of a power series in such a quantity."""
        return self + Powers()

    def after(self, order: sp.Rational) -> sp.Rational:
        """The a for which all that follows the order is O(t^-a)."""
        first = self.offset + self.step * (sp.floor((order - self.offset) / self.step) + 1)
        return first - min(LOG_ALLOWANCE, (first - order) / 2) if self.logs else first


def powers_in(scaled: sp.Expr, domain: Domain, random_step: sp.Rational = sp.S.One) -> Powers:
    """For an expression that has a series. Its statistics' cumulants run in `random_step`."""

    @cache
    def walk(node: sp.Expr) -> Powers:
        if isinstance(node, Expanded):
            return Powers(step=random_step)
        if is_rational(node) or not isinstance(node, sp.Expr):
            return Powers()
        if node.is_Add or node.is_Mul:
            return reduce(add if node.is_Add else mul, map(walk, node.args))
        if node.is_Pow and not node.exp.has(T, Expanded):
            base = walk(node.base)
            first = base.offset if node.exp.is_Integer else leading_power(node.base, domain)
            return base._replace(offset=first * node.exp)
        if isinstance(node, sp.log):
            return Powers(step=walk(node.args[0]).step)
        return reduce(add, map(walk, node.args)).in_a_function()

    return walk(scaled)._replace(logs=_has_logs(scaled, domain))


def _has_logs(scaled: sp.Expr, domain: Domain) -> bool:
    """Whether log t can enter other than as a constant multiple, which is of order 0."""

    def is_logarithmic(node: sp.Basic) -> bool:
        if node.is_Pow:
            return bool(node.exp.has(T, Expanded))
        return isinstance(node, sp.log) and node.has(T, Expanded)

    def marked(node: sp.Expr) -> sp.Expr:
        argument = node.args[0]
        if argument.has(LOG_T):
            return node
        logarithm = sp.Function("bounded")(argument) - leading_power(argument, domain) * LOG_T
        return sp.exp(node.exp * logarithm) if node.is_Pow else logarithm

    if not any(map(is_logarithmic, scaled.atoms(sp.log, sp.Pow))):
        return False
    slope = scaled.replace(is_logarithmic, marked).diff(LOG_T)
    return bool(slope.has(T, Expanded, LOG_T))


def divisors(scaled: sp.Expr, domain: Domain) -> list[sp.Expr]:
    """The quantities that its series takes not to be zero, and that a substitution could undo."""
    found = []
    for node in scaled.atoms(sp.Pow, sp.Function, sp.Max, sp.Min):
        if not node.has(T, Expanded) or (node.is_Pow and node.exp.is_Integer and node.exp > 0):
            continue
        is_split = node.is_Pow or isinstance(node, sp.log | sp.Abs)
        argument = node.args[0] if is_split else as_function(node)[0]
        order = leading_power(argument, domain) if is_split else sp.S.Zero
        term = scaled_series(argument, order, domain).terms.get(order, sp.S.Zero)
        found += [term] if is_split else singularities(as_function(node)[1], term)
    values = {Standing.resolved(x).xreplace({LOG_T: sp.S.Zero}) for x in found}
    return [x for x in values if x.free_symbols and not x.is_positive]
