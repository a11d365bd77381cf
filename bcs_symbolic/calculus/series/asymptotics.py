"""Expansions in a regime where some symbols grow in proportion and the others stay fixed."""

from collections.abc import Iterable, Sequence
from functools import lru_cache, reduce
from operator import add, mul

import sympy as sp
from flint import fmpq_mpoly

from bcs_symbolic.calculus.inputs import as_expression, refuse_namesakes
from bcs_symbolic.calculus.rational import Field, Ratio, atoms_of, coefficients

from .regime import Regime, T
from .taylor import LOG_T, Expanded, Held, Series, TooShallowError, no_series

MAX_ORDER = 200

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
    terms = dict(sorted(x for x in scaled_series(scaled, order).terms.items() if x[0] <= order))
    if any(term.has(LOG_T) for term in terms.values()):
        raise no_series(scaled, "it has a logarithmic term")
    return terms


def scaled_series(scaled: sp.Expr, order: int | sp.Rational) -> Series:
    """A series that is known at least through the order."""
    depth, cancelled, cause = sp.S(order), 0, scaled
    # Cancellation and division use up terms, so go deeper until enough are left.
    while cancelled <= _MOST_CANCELLED and depth <= 2 * MAX_ORDER:
        try:
            series = _series(scaled, depth)
        except TooShallowError as error:
            depth, cancelled, cause = (
                max(depth, 0) + max(cancelled, 1),
                cancelled * 2 or 1,
                error.at,
            )
            continue
        if series.known_below > order:
            return series
        depth += order - series.known_below + sp.S.Half
    raise no_series(cause, "no leading term was found")


@lru_cache(maxsize=4096)
def leading_power(scaled: sp.Expr) -> sp.Rational:
    """The power of 1/t in the first term, or infinity if there is none."""
    if is_rational(scaled):
        ratio = _field(scaled).read(scaled)
        return sp.S(lowest_power(ratio)) if ratio.numerator != 0 else sp.oo
    found = (scaled_series(scaled, depth) for depth in range(_MOST_CANCELLED))
    return next((series.lowest for series in found if series.terms), sp.S(_MOST_CANCELLED - 1))


def _field(scaled: sp.Expr) -> Field:
    """A field that holds the expression, and whose first generator is 1/t."""
    field = Field(dict.fromkeys([T, *atoms_of(scaled)]))
    field.define(T, field.read(T) ** -1)
    return field


@lru_cache(maxsize=4096)
def _series(expression: sp.Expr, depth: sp.Rational) -> Series:
    if is_rational(expression):
        field, last = _field(expression), int(sp.floor(depth))
        # Term by term, since the common denominator of a sum may be huge.
        parts = [laurent(field.read(term), last) for term in sp.Add.make_args(expression)]
        sums = {
            k: reduce(add, [x[k] for x in parts if k in x]) for k in sorted(set().union(*parts))
        }
        terms = {sp.S(k): field.write(x) for k, x in sums.items() if x.numerator != 0}
        return Series(terms, sp.S(last + 1))
    if isinstance(expression, Expanded):
        known = min(expression.terms) + max(depth, 0) + sp.S.Half
        return Series({k: x for k, x in expression.terms.items() if k < known}, known)
    if expression.is_Add:
        return reduce(add, [_series(x, depth) for x in expression.args])
    if expression.is_Mul:
        # Taken apart, n^5 and 1/q^7 would each use up the other's terms.
        plain, others = sp.sift(expression.args, is_rational, binary=True)
        factor = sp.Mul(*plain)
        own = _series(factor, max(depth, 0) + max(0, min(leading_power(factor), MAX_ORDER)))
        return reduce(mul, [_series(x, depth) for x in others], own)
    if expression.is_Pow:
        return _power(expression, depth)
    if isinstance(expression, sp.log):
        return _logarithm(expression.args[0], depth, expression)
    moving = [x for x in expression.args if x.has(T, Expanded)]
    if len(moving) > 1 or not isinstance(moving[0], sp.Expr):
        raise no_series(expression, "it is not a smooth function of one argument")
    return _series(moving[0], depth).through(
        lambda x: expression.func(*(x if a == moving[0] else a for a in expression.args)),
        expression,
    )


def _power(power: sp.Pow, depth: sp.Rational) -> Series:
    base, exponent = power.args
    if exponent.has(T, Expanded):
        logarithm = _series(exponent, depth) * _logarithm(base, depth, power)
        return logarithm.through(sp.exp, power)
    inner = _series(base, depth)
    if exponent.is_Integer and exponent > 0:
        return reduce(mul, [inner] * int(exponent))
    exponent = sp.Rational(str(exponent)) if exponent.is_Float else exponent
    first, lead, relative = inner.split(power)
    if not (first * exponent).is_Rational:
        raise no_series(power, "its exponent is not a rational number")
    if not exponent.is_integer:
        _check_positive(lead, power)
    return relative.through(lambda x: x**exponent, power) * Series(
        {first * exponent: lead**exponent}
    )


def _logarithm(argument: sp.Expr, depth: sp.Rational, whole: sp.Expr) -> Series:
    """log t is carried as a symbol, since it may cancel."""
    first, lead, relative = _series(argument, depth).split(whole)
    _check_positive(lead, whole)
    leading = sp.expand_log(sp.log(lead)) - first * LOG_T
    return relative.through(sp.log, whole) + Series.of([(0, leading)])


def _check_positive(lead: sp.Expr, whole: sp.Expr) -> None:
    if whole.has(Expanded) and Held.resolved(lead).is_negative:
        raise no_series(whole, "its argument is negative in the limit")


@lru_cache(maxsize=4096)
def is_rational(expression: sp.Expr) -> bool:
    return all(x == T or not x.has(T, Expanded) for x in atoms_of(expression))


def laurent(ratio: Ratio, order: int) -> dict[int, Ratio]:
    """The non-zero coefficients of a function in its first generator, through the given power."""
    if ratio.numerator == 0:
        return {}
    if (first := lowest_power(ratio)) > order:
        return {}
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


def laurent_of_product(left: Ratio, right: Ratio, order: int) -> dict[int, Ratio]:
    """The same for a product, of whose factors only the first few powers count."""
    length = order - lowest_power(left) - lowest_power(right) + 1
    if length < 1:
        return {}

    def cut(x: fmpq_mpoly) -> fmpq_mpoly:
        return x % x.context().gen(0) ** (_lowest_power(x) + length)

    a, b = (Ratio(cut(x.numerator), cut(x.denominator)) for x in (left, right))
    return laurent(a * b, order)


def lowest_power(ratio: Ratio) -> int:
    return _lowest_power(ratio.numerator) - _lowest_power(ratio.denominator)


def _lowest_power(polynomial: fmpq_mpoly) -> int:
    return int(polynomial.term_content().degrees()[0])


def _leading(polynomial: fmpq_mpoly, length: int) -> list[fmpq_mpoly]:
    """So many coefficients in the first generator, from its lowest power up."""
    variable = polynomial.context().gen(0)
    found = coefficients(polynomial / variable ** _lowest_power(polynomial), variable)
    return [next(found, 0 * variable) for _ in range(length)]
