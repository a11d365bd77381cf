"""Truncated series in powers of 1/t, and Taylor's step: a function of such a series."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import count, product
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from bcs_symbolic.calculus.rational import normal_form

from .regime import T

LOG_T = sp.Dummy("log_t", positive=True)
_VARIABLE = sp.Dummy(real=True)


class Standing(sp.Dummy):
    """A symbol that stands for its `value`."""

    value: sp.Expr

    @classmethod
    def of(cls, value: sp.Expr) -> Any:
        symbol = cls(real=True)
        symbol.value = value
        return symbol

    @classmethod
    def resolved(cls, expression: sp.Expr) -> sp.Expr:
        return expression.xreplace({x: cls.resolved(x.value) for x in expression.atoms(cls)})


class Held(Standing):
    """A long coefficient, kept whole so that the arithmetic round it stays short."""

    @classmethod
    def of(cls, value: sp.Expr, always: bool = False) -> Any:
        return super().of(value) if always or value.has(sp.Add) else value


class Expanded(Standing):
    """A random statistic, whose exact `terms` hold a `Fluctuation`."""

    terms: dict[sp.Rational, sp.Expr]


class Fluctuation(sp.Dummy):
    """A random variable of order 1."""


class TooShallowError(Exception):
    """The terms found so far do not show how a part begins."""

    def __init__(self, at: sp.Expr) -> None:
        self.at = at


def no_series(scaled: sp.Expr, reason: str) -> ValueError:
    part = Standing.resolved(scaled.xreplace({T: sp.S.One}))
    return ValueError(f"{part} has no expansion in powers of the growing symbols: {reason}")


@dataclass(frozen=True)
class Series:
    """Terms by their power of 1/t, which are right for every power below `known_below`."""

    terms: dict[sp.Rational, sp.Expr]
    known_below: sp.Rational = sp.oo

    @classmethod
    def of(
        cls, terms: Iterable[tuple[sp.Rational, sp.Expr]], known_below: sp.Rational = sp.oo
    ) -> "Series":
        parts: dict[sp.Rational, list[sp.Expr]] = defaultdict(list)
        for power, term in terms:
            if power < known_below:
                parts[sp.S(power)].append(term)
        forms = {power: normal_form(sp.Add(*total)) for power, total in parts.items()}
        return cls({power: form for power, form in forms.items() if form != 0}, known_below)

    @property
    def lowest(self) -> sp.Rational:
        return min(self.terms, default=self.known_below)

    def __add__(self, other: "Series") -> "Series":
        known = min(self.known_below, other.known_below)
        return self.of([*self.terms.items(), *other.terms.items()], known)

    def __mul__(self, other: "Series") -> "Series":
        known = min(self.lowest + other.known_below, other.lowest + self.known_below)
        pairs = product(self.terms.items(), other.terms.items())
        return self.of(((i + j, a * b) for (i, a), (j, b) in pairs if i + j < known), known)

    def trimmed(self, through: sp.Rational = sp.oo) -> "Series":
        """Without the leading terms, up to a power, that vanish once `Held` values are put in."""
        terms = dict(sorted(self.terms.items()))
        for power, term in list(terms.items()):
            if power > through or not term.has(Held) or normal_form(Held.resolved(term)) != 0:
                break
            del terms[power]
        return Series(terms, self.known_below)

    def through(self, function: Callable[[sp.Expr], sp.Expr], whole: sp.Expr) -> "Series":
        """Taylor's series of a function. `whole` names it in a refusal."""
        inner = self.trimmed(0)
        if inner.lowest <= 0 and not inner.terms:
            raise TooShallowError(whole)
        centre = inner.terms.get(0, sp.S.Zero)
        if inner.lowest < 0 or centre.has(LOG_T):
            raise no_series(whole, "its argument grows")
        _check_settled(centre, whole)
        change = Series({k: x for k, x in inner.terms.items() if k}, inner.known_below)
        terms, power = [], Series({sp.S.Zero: sp.S.One})
        for k in count():
            # The first coefficient left out bounds the remainder, so it must exist too.
            coefficient = _slope(function, k, centre, whole)
            if power.lowest >= inner.known_below:
                break
            terms += [(at, coefficient * term) for at, term in power.terms.items()]
            power = Series(power.terms, inner.known_below) * change
        return self.of(terms, inner.known_below)

    def split(self, whole: sp.Expr) -> tuple[sp.Rational, sp.Expr, "Series"]:
        """The leading power and coefficient, and the series over them."""
        inner = self.trimmed()
        if not inner.terms:
            raise TooShallowError(whole)
        lead = inner.terms[inner.lowest]
        if inner.lowest > 0 and lead.has(Fluctuation):
            raise no_series(whole, "the function is singular at its argument's limit, 0")
        _check_settled(lead, whole)
        return inner.lowest, lead, inner * Series({-inner.lowest: 1 / lead})


def _check_settled(limit: sp.Expr, whole: sp.Expr) -> None:
    if limit.has(Fluctuation):
        raise no_series(whole, "its argument does not settle, but stays random in the limit")


@lru_cache(maxsize=256)
def _derivative(function: sp.Expr, k: int) -> sp.Expr:
    return sp.diff(function, _VARIABLE, k)


def _slope(
    function: Callable[[sp.Expr], sp.Expr], k: int, centre: sp.Expr, whole: sp.Expr
) -> sp.Expr:
    """The k-th Taylor coefficient of a function."""
    x = _VARIABLE
    derivative, limit = _derivative(function(x), k), Held.resolved(centre)
    unknown = derivative.atoms(sp.Derivative)
    if unknown and all(isinstance(part.expr, AppliedUndef) for part in unknown):
        return derivative.subs(x, limit) / sp.factorial(k)
    # Where SymPy has no formula for a derivative, as for floor, nothing says that it exists.
    at = normal_form(limit) if centre.has(Held) and k < 3 else centre
    value = sp.nan if unknown else derivative.xreplace({x: at})
    jumps = any(jump.args[0].is_zero for jump in value.atoms(sp.DiracDelta))
    if jumps or value.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.AccumBounds):
        raise no_series(whole, f"the function is singular or not smooth at its limit, {limit}")
    return derivative.xreplace({x: centre}) / sp.factorial(k)
