"""Expansions in a regime where some symbols grow in proportion and the others stay fixed."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import count, product
from operator import add, mul

import sympy as sp
from flint import fmpq_mpoly
from sympy.core.function import AppliedUndef

from .grading import Regime, T
from .inputs import as_expression, refuse_namesakes
from .rational import Field, Ratio, atoms_of, coefficients, normal_form

MAX_ORDER = 200

_LOG_T = sp.Dummy("log_t", positive=True)
_MOST_CANCELLED = 16  # leading terms that may cancel in a denominator, before we give up


def checked_regime(growing: sp.Symbol | Iterable[sp.Symbol], order: int) -> list[sp.Symbol]:
    symbols = [growing] if isinstance(growing, sp.Basic) else list(growing)
    if not symbols or not all(isinstance(symbol, sp.Symbol) for symbol in symbols):
        raise ValueError(f"growing must list one or more symbols, got {growing}")
    if not isinstance(order, int | sp.Rational):
        raise ValueError(f"order must be an integer or a SymPy Rational, got {order}")
    if order > MAX_ORDER:
        raise ValueError(f"order {order} is past the limit of {MAX_ORDER}")
    return symbols


def expand_in(
    expression: sp.Expr, *, growing: sp.Symbol | Iterable[sp.Symbol], order: int
) -> sp.Expr:
    """Scale the `growing` symbols by t, keep the terms through t^-order, and set t = 1.

    `growing=[n]` is the regime with m fixed, and `growing=[n, m]` the one with m/n fixed. When a
    dimension grows, tr Sigma grows with it, and mu' Sigma mu does not. What has no series in
    powers of t raises ValueError.
    """
    symbols = checked_regime(growing, order)
    expression = as_expression(expression)
    refuse_namesakes(expression, *symbols)
    if isinstance(expression, sp.MatrixBase):
        return expression.applyfunc(lambda x: expand_in(x, growing=symbols, order=order))
    if not expression.is_Matrix:
        return sp.Add(*series_terms(expression, symbols, order).values())
    words = Regime(tuple(symbols)).words(expression)
    terms = [sp.Add(*scaled_terms(factor, order).values()) * word for factor, word in words]
    return sp.MatAdd(*terms).doit(deep=False)


def series_terms(
    expression: sp.Expr,
    growing: Sequence[sp.Symbol],
    order: int | sp.Rational,
    *,
    below: bool = False,
) -> dict[sp.Rational, sp.Expr]:
    """The non-zero terms of `expand_in` for a scalar, by their power of 1/t.

    With `below`, only the powers under `order`. The rest is then O(t^-order).
    """
    terms = scaled_terms(Regime(tuple(growing)).scaled(expression), order)
    return {power: term for power, term in terms.items() if power < order or not below}


def scaled_terms(scaled: sp.Expr, order: int | sp.Rational) -> dict[sp.Rational, sp.Expr]:
    """The same for an expression in which only `T` grows."""
    depth, cancelled, cause = int(sp.floor(order)), 0, scaled
    # Cancellation and division use up terms, so go deeper until enough are left.
    while cancelled <= _MOST_CANCELLED and depth <= 2 * MAX_ORDER:
        try:
            series = _series(scaled, depth)
        except _TooShallowError as error:
            depth, cancelled, cause = (
                max(depth, 0) + max(cancelled, 1),
                cancelled * 2 or 1,
                error.at,
            )
            continue
        if series.known_below <= order:
            depth += int(order - series.known_below) + 1
            continue
        terms = {power: term for power, term in sorted(series.terms.items()) if power <= order}
        if any(term.has(_LOG_T) for term in terms.values()):
            raise _no_series(scaled, "it has a logarithmic term")
        return terms
    raise _no_series(cause, "no leading term was found")


def _no_series(scaled: sp.Expr, reason: str) -> ValueError:
    part = scaled.xreplace({T: sp.S.One})
    return ValueError(f"{part} has no expansion in powers of the growing symbols: {reason}")


class _TooShallowError(Exception):
    """The terms found so far do not show how a part begins."""

    def __init__(self, at: sp.Expr) -> None:
        self.at = at


def slope(function: Callable[[sp.Expr], sp.Expr], k: int, centre: sp.Expr) -> sp.Expr | None:
    """The k-th Taylor coefficient of a function, or None where it has none."""
    x = sp.Dummy(real=True)
    derivative = sp.diff(function(x), x, k)
    unknown = derivative.atoms(sp.Derivative)
    if not all(isinstance(part.expr, AppliedUndef) for part in unknown):
        return None
    value = derivative.subs(x, centre) if unknown else derivative.xreplace({x: centre})
    jumps = any(jump.args[0].is_zero for jump in value.atoms(sp.DiracDelta))
    singular = jumps or value.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.AccumBounds)
    return None if singular else value / sp.factorial(k)


@dataclass(frozen=True)
class _Series:
    """Terms by their power of 1/t, which are right for every power below `known_below`."""

    terms: dict[sp.Rational, sp.Expr]
    known_below: sp.Rational

    @classmethod
    def of(
        cls, terms: Iterable[tuple[sp.Rational, sp.Expr]], known_below: sp.Rational
    ) -> "_Series":
        sums: dict[sp.Rational, sp.Expr] = defaultdict(lambda: sp.S.Zero)
        for power, term in terms:
            if power < known_below:
                sums[sp.S(power)] += term
        forms = {power: normal_form(total) for power, total in sums.items()}
        return cls({power: form for power, form in forms.items() if form != 0}, known_below)

    @property
    def lowest(self) -> sp.Rational:
        return min(self.terms, default=self.known_below)

    def __add__(self, other: "_Series") -> "_Series":
        known = min(self.known_below, other.known_below)
        return self.of([*self.terms.items(), *other.terms.items()], known)

    def __mul__(self, other: "_Series") -> "_Series":
        known = min(self.lowest + other.known_below, other.lowest + self.known_below)
        pairs = product(self.terms.items(), other.terms.items())
        return self.of(((i + j, a * b) for (i, a), (j, b) in pairs), known)

    def through(self, function: Callable[[sp.Expr], sp.Expr], whole: sp.Expr) -> "_Series":
        """Taylor's series of a function. `whole` names it in a refusal."""
        if self.lowest <= 0 and not self.terms:
            raise _TooShallowError(whole)
        centre = self.terms.get(0, sp.S.Zero)
        if self.lowest < 0 or centre.has(_LOG_T):
            raise _no_series(whole, "its argument grows")
        change = self + self.of([(0, -centre)], sp.oo)
        total, power = self.of([], self.known_below), self.of([(0, 1)], sp.oo)
        for k in count():
            # The first coefficient left out bounds the remainder, so it must exist too.
            if (coefficient := slope(function, k, centre)) is None:
                raise _no_series(whole, f"the function is not smooth at its limit, {centre}")
            if power.lowest >= self.known_below:
                break
            total, power = total + power * self.of([(0, coefficient)], sp.oo), power * change
        return total

    def split(self, whole: sp.Expr) -> tuple[sp.Rational, sp.Expr, "_Series"]:
        """The leading power and coefficient, and the series over them."""
        if not self.terms:
            raise _TooShallowError(whole)
        lead = self.terms[self.lowest]
        return self.lowest, lead, self * _Series({-self.lowest: 1 / lead}, sp.oo)


@lru_cache(maxsize=4096)
def _series(expression: sp.Expr, depth: int) -> _Series:
    if _is_rational(expression):
        field = Field(dict.fromkeys([T, *atoms_of(expression)]))
        field.define(T, field.read(T) ** -1)
        terms = laurent(field.read(expression), depth)
        return _Series({sp.S(k): field.write(term) for k, term in terms.items()}, sp.S(depth + 1))
    if expression.is_Add:
        return reduce(add, [_series(x, depth) for x in expression.args])
    if expression.is_Mul:
        # Taken apart, n^5 and 1/q^7 would each use up the other's terms.
        plain, others = sp.sift(expression.args, _is_rational, binary=True)
        return reduce(mul, [_series(x, depth) for x in [sp.Mul(*plain)] * bool(plain) + others])
    if expression.is_Pow:
        return _power(expression, depth)
    if isinstance(expression, sp.log):
        return _logarithm(expression.args[0], depth, expression)
    moving = [x for x in expression.args if x.has(T)]
    if len(moving) > 1 or not isinstance(moving[0], sp.Expr):
        raise _no_series(expression, "it is not a smooth function of one argument")
    return _series(moving[0], depth).through(
        lambda x: expression.func(*(x if a == moving[0] else a for a in expression.args)),
        expression,
    )


def _power(power: sp.Pow, depth: int) -> _Series:
    base, exponent = power.args
    if exponent.has(T):
        logarithm = _series(exponent, depth) * _logarithm(base, depth, power)
        return logarithm.through(sp.exp, power)
    inner = _series(base, depth)
    if exponent.is_Integer and exponent > 0:
        return reduce(mul, [inner] * int(exponent))
    first, lead, relative = inner.split(power)
    if not (first * exponent).is_Rational:
        raise _no_series(power, "its exponent is not a rational number")
    leading = _Series({first * exponent: lead**exponent}, sp.oo)
    return relative.through(lambda x: x**exponent, power) * leading


def _logarithm(argument: sp.Expr, depth: int, whole: sp.Expr) -> _Series:
    """log t is carried as a symbol, since it may cancel."""
    first, lead, relative = _series(argument, depth).split(whole)
    leading = sp.expand_log(sp.log(lead)) - first * _LOG_T
    return relative.through(sp.log, whole) + _Series.of([(0, leading)], sp.oo)


def _is_rational(expression: sp.Expr) -> bool:
    return all(x == T or not x.has(T) for x in atoms_of(expression))


def laurent(ratio: Ratio, order: int) -> dict[int, Ratio]:
    """The non-zero coefficients of a function in its first generator, through the given power."""
    if ratio.numerator == 0:
        return {}
    ratio = ratio.reduced()
    first = _lowest_power(ratio.numerator) - _lowest_power(ratio.denominator)
    top, bottom = (_leading(x, order - first + 1) for x in (ratio.numerator, ratio.denominator))
    # Long division, with the j-th quotient held over bottom[0]^(j + 1) so that it stays polynomial.
    quotients: list[fmpq_mpoly] = []
    for j in range(order - first + 1):
        known = (bottom[i] * quotients[j - i] * bottom[0] ** (i - 1) for i in range(1, j + 1))
        quotients.append(top[j] * bottom[0] ** j - sum(known))
    return {
        first + j: Ratio(quotient, bottom[0] ** (j + 1)).reduced()
        for j, quotient in enumerate(quotients)
        if quotient != 0
    }


def _lowest_power(polynomial: fmpq_mpoly) -> int:
    return int(polynomial.term_content().degrees()[0])


def _leading(polynomial: fmpq_mpoly, length: int) -> list[fmpq_mpoly]:
    """So many coefficients in the first generator, from its lowest power up."""
    variable = polynomial.context().gen(0)
    found = coefficients(polynomial / variable ** _lowest_power(polynomial), variable)
    return [next(found, 0 * variable) for _ in range(length)]
