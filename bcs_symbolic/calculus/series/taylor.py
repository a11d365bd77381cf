"""Truncated series in powers of 1/t, and Taylor's step: a function of such a series."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import count, product
from math import gcd, lcm

import sympy as sp
from sympy.core.function import AppliedUndef

from bcs_symbolic.calculus.domain import Domain
from bcs_symbolic.calculus.rational import normal_form
from bcs_symbolic.calculus.standing import Held, Standing
from bcs_symbolic.calculus.zeros import is_nonzero

from .regime import T

LOG_T = sp.Dummy("log_t", positive=True)
_VARIABLE = sp.Dummy(real=True)

Function = Callable[[sp.Expr], sp.Expr]

# For functions whose derivative does not show where they break: what is zero there.
_BREAKS: dict[type, Callable[..., sp.Expr]] = {
    sp.acot: lambda x: x,
    sp.acoth: lambda x: x,
    sp.atan2: lambda y, x: y**2 + (abs(x) + x) ** 2,
    sp.arg: lambda x: x,
    sp.Abs: lambda x: x,
    sp.sign: lambda x: x,
    sp.Heaviside: lambda x, *at_zero: x,
    sp.DiracDelta: lambda x, *derivative: x,
    sp.log: lambda x: x,
    sp.tan: sp.cos,
    sp.sec: sp.cos,
    sp.cot: sp.sin,
    sp.csc: sp.sin,
    sp.coth: lambda x: x,
    sp.csch: lambda x: x,
    sp.gamma: lambda x: sp.sin(sp.pi * x) ** 2 + (abs(x) + x) ** 2,
    sp.polygamma: lambda order, x: sp.sin(sp.pi * x) ** 2 + (abs(x) + x) ** 2,
}


class Expanded(Standing):
    """A random statistic, whose exact `terms` hold a `Fluctuation`."""

    terms: dict[sp.Rational, sp.Expr]


class Fluctuation(sp.Dummy):
    """A random variable of order 1."""


class TooShallowError(Exception):
    """The terms found so far do not show how a part begins."""

    def __init__(self, at: sp.Expr) -> None:
        self.at = at


def common_step(*powers: sp.Rational) -> sp.Rational:
    """The largest number of which they are all whole multiples."""
    denominator = lcm(*(sp.S(x).q for x in powers))
    return sp.Rational(gcd(*(int(x * denominator) for x in powers)), denominator)


def no_series(scaled: sp.Expr, reason: str) -> ValueError:
    part = Standing.resolved(scaled.xreplace({T: sp.S.One}))
    return ValueError(f"{part} has no expansion in powers of the growing symbols: {reason}")


@dataclass(frozen=True)
class Truncated:
    """Terms by their power of 1/t, which are right for every power below `known_below`."""

    terms: dict[sp.Rational, sp.Expr]
    known_below: sp.Rational = sp.oo

    @classmethod
    def of(
        cls, terms: Iterable[tuple[sp.Rational, sp.Expr]], known_below: sp.Rational = sp.oo
    ) -> "Truncated":
        parts: dict[sp.Rational, list[sp.Expr]] = defaultdict(list)
        for power, term in terms:
            if power < known_below:
                parts[sp.S(power)].append(term)
        forms = {power: normal_form(sp.Add(*total)) for power, total in parts.items()}
        return cls({power: form for power, form in forms.items() if form != 0}, known_below)

    @property
    def lowest(self) -> sp.Rational:
        return min(self.terms, default=self.known_below)

    def __add__(self, other: "Truncated") -> "Truncated":
        known = min(self.known_below, other.known_below)
        return self.of([*self.terms.items(), *other.terms.items()], known)

    def __mul__(self, other: "Truncated") -> "Truncated":
        known = min(self.lowest + other.known_below, other.lowest + self.known_below)
        pairs = product(self.terms.items(), other.terms.items())
        return self.of(((i + j, a * b) for (i, a), (j, b) in pairs if i + j < known), known)

    def trimmed(self, domain: Domain, through: sp.Rational = sp.oo) -> "Truncated":
        """Without the leading terms, up to a power, that are zero. The next is shown not to be."""
        terms = dict(sorted(self.terms.items()))
        for power, term in list(terms.items()):
            if power > through or is_nonzero(term, domain):
                break
            del terms[power]
        return Truncated(terms, self.known_below)

    def through(self, function: Function, whole: sp.Expr, domain: Domain) -> "Truncated":
        """Taylor's series of a function. `whole` names it in a refusal."""
        inner = self.trimmed(domain, 0)
        if inner.lowest <= 0 and not inner.terms:
            raise TooShallowError(whole)
        centre = inner.terms.get(0, sp.S.Zero)
        if inner.lowest < 0 or centre.has(LOG_T):
            raise no_series(whole, "its argument grows")
        _check_settled(centre, whole)
        change = Truncated({k: x for k, x in inner.terms.items() if k}, inner.known_below)
        terms, power = [], Truncated({sp.S.Zero: sp.S.One})
        for k in count():
            # The first coefficient left out bounds the remainder, so it must exist too.
            coefficient = _slope(function, k, centre, whole, domain)
            if power.lowest >= inner.known_below:
                break
            terms += [(at, coefficient * term) for at, term in power.terms.items()]
            power = Truncated(power.terms, inner.known_below) * change
        return self.of(terms, inner.known_below)

    def split(self, whole: sp.Expr, domain: Domain) -> tuple[sp.Rational, sp.Expr, "Truncated"]:
        """The leading power and coefficient, and the series over them."""
        inner = self.trimmed(domain)
        if not inner.terms:
            raise TooShallowError(whole)
        lead = inner.terms[inner.lowest]
        if inner.lowest > 0 and lead.has(Fluctuation):
            raise no_series(
                whole, "the function is singular or not smooth at its argument's limit, 0"
            )
        _check_settled(lead, whole)
        relative = inner * Truncated({-inner.lowest: 1 / lead})
        return inner.lowest, lead, Truncated(relative.terms | {0: sp.S.One}, relative.known_below)


def _check_settled(limit: sp.Expr, whole: sp.Expr) -> None:
    if limit.has(Fluctuation):
        raise no_series(whole, "its argument does not settle, but stays random in the limit")


@lru_cache(maxsize=256)
def _derivative(function: sp.Expr, k: int) -> sp.Expr:
    return sp.diff(function, _VARIABLE, k)


def _slope(function: Function, k: int, centre: sp.Expr, whole: sp.Expr, domain: Domain) -> sp.Expr:
    """The k-th Taylor coefficient of a function."""
    x = _VARIABLE
    derivative = _derivative(function(x), k)
    unknown = derivative.atoms(sp.Derivative)
    if unknown and all(isinstance(part.expr, AppliedUndef) for part in unknown):
        return derivative.subs(x, Held.resolved(centre)) / sp.factorial(k)
    # Where SymPy has no formula for a derivative, as for floor, nothing says that it exists.
    smooth = not unknown and all(
        _is_away_from_zero(part.xreplace({x: centre}), domain) for part in _singular(derivative)
    )
    spikes = dict.fromkeys(derivative.atoms(sp.DiracDelta), sp.S.Zero)
    value = derivative.xreplace(spikes | {x: centre}) if smooth else sp.nan
    if value.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.AccumBounds):
        limit = Standing.resolved(centre)
        raise no_series(whole, f"the function is singular or not smooth at its limit, {limit}")
    return value / sp.factorial(k)


@lru_cache(maxsize=256)
def _singular(function: sp.Expr) -> list[sp.Expr]:
    """Quantities of which one is zero wherever the function has a pole, a branch or a jump."""
    found = []
    for node in function.atoms(sp.Pow, *_BREAKS):
        if not node.is_Pow:
            found.append(_BREAKS[node.func](*node.args))
        elif not (node.exp.is_Integer and node.exp > 0):
            found.append(node.base)
    return [x for x in found if x.has(_VARIABLE)]


def singularities(function: Function, centre: sp.Expr) -> list[sp.Expr]:
    """Quantities that must not be zero, if Taylor's series about the centre is to hold."""
    forms = (_derivative(function(_VARIABLE), k) for k in (0, 1))
    return [part.xreplace({_VARIABLE: centre}) for form in forms for part in _singular(form)]


def _is_away_from_zero(quantity: sp.Expr, domain: Domain) -> bool:
    return not quantity.has(sp.nan, sp.zoo) and is_nonzero(quantity, domain)
