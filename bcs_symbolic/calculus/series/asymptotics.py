"""Expansions in a regime where some symbols grow in proportion and the others stay fixed."""

from collections.abc import Sequence
from functools import lru_cache, reduce
from operator import add, mul

import sympy as sp
from flint import fmpq_mpoly

from bcs_symbolic.calculus.domain import Domain
from bcs_symbolic.calculus.rational import Field, Ratio, atoms_of, coefficients
from bcs_symbolic.calculus.standing import Held, Standing
from bcs_symbolic.calculus.zeros import is_plain, vanishes

from .regime import Regime, T
from .taylor import LOG_T, Expanded, Function, TooShallowError, Truncated, no_series

MAX_ORDER = 200
ANYWHERE = Domain()

_ENTIRE = sp.exp, sp.sin, sp.cos, sp.sinh, sp.cosh
_MOST_CANCELLED = 16  # leading terms that may cancel in a denominator, before we give up


def series_terms(
    expression: sp.Expr,
    growing: Sequence[sp.Symbol],
    order: int | sp.Rational,
    *,
    below: bool = False,
    domain: Domain = ANYWHERE,
) -> dict[sp.Rational, sp.Expr]:
    """The non-zero terms of a scalar's series, by their power of 1/t.

    With `below`, only the powers under `order`. The rest is then O(t^-order).
    """
    terms = scaled_terms(Regime(tuple(growing)).scaled(expression), order, domain)
    return {power: term for power, term in terms.items() if power < order or not below}


def partial_sum(expression: sp.Expr, *, growing: Sequence[sp.Symbol], order: int) -> sp.Expr:
    """Their sum, as a bare formula."""
    return sp.Add(*series_terms(expression, growing, order).values())


def scaled_terms(
    scaled: sp.Expr, order: int | sp.Rational, domain: Domain = ANYWHERE
) -> dict[sp.Rational, sp.Expr]:
    """The same for an expression in which only `T` grows."""
    found = scaled_series(scaled, order, domain).terms
    terms = {power: found[power] for power in sorted(found) if power <= order}
    if any(term.has(LOG_T) for term in terms.values()):
        raise no_series(scaled, "it has a logarithmic term")
    return terms


def scaled_series(scaled: sp.Expr, order: int | sp.Rational, domain: Domain) -> Truncated:
    """A series that is known at least through the order."""
    depth, cancelled, cause = sp.S(order), 0, scaled
    # Cancellation and division use up terms, so go deeper until enough are left.
    while cancelled <= _MOST_CANCELLED and depth <= 2 * MAX_ORDER:
        try:
            series = _series(scaled, depth, domain)
        except TooShallowError as error:
            depth = max(depth, 0) + max(cancelled, 1)
            cancelled, cause = max(2 * cancelled, 1), error.at
            continue
        if series.known_below > order:
            return series
        depth += order - series.known_below + sp.S.Half
    raise no_series(cause, "no leading term was found")


@lru_cache(maxsize=4096)
def leading_power(scaled: sp.Expr, domain: Domain = ANYWHERE) -> sp.Rational:
    """The power of 1/t in the first term that may not be zero, or infinity if there is none."""
    if is_rational(scaled):
        ratio = _field(scaled).read(scaled)
        if ratio.numerator == 0:
            return sp.oo
        if is_plain(scaled) or not scaled.has(sp.Add):
            return sp.S(lowest_power(ratio))
    for depth in range(_MOST_CANCELLED):
        terms = scaled_series(scaled, depth, domain).terms
        if powers := [k for k, term in terms.items() if not vanishes(term, domain)]:
            return min(powers)
    return sp.S(_MOST_CANCELLED - 1)


def _field(scaled: sp.Expr) -> Field:
    """A field that holds the expression, and whose first generator is 1/t."""
    field = Field(dict.fromkeys([T, *atoms_of(scaled)]))
    field.define(T, field.read(T) ** -1)
    return field


@lru_cache(maxsize=4096)
def _series(expression: sp.Expr, depth: sp.Rational, domain: Domain) -> Truncated:
    if is_rational(expression):
        field, last = _field(expression), int(sp.floor(depth))
        # Term by term, since the common denominator of a sum may be huge.
        parts = [laurent(field.read(term), last) for term in sp.Add.make_args(expression)]
        sums = {
            k: reduce(add, [x[k] for x in parts if k in x]) for k in sorted(set().union(*parts))
        }
        terms = {sp.S(k): field.write(x) for k, x in sums.items() if x.numerator != 0}
        return Truncated(terms, sp.S(last + 1))
    if isinstance(expression, Expanded):
        known = min(expression.terms) + max(depth, 0) + sp.S.Half
        return Truncated({k: x for k, x in expression.terms.items() if k < known}, known)
    if expression.is_Add:
        return reduce(add, [_series(x, depth, domain) for x in expression.args])
    if expression.is_Mul:
        # Taken apart, n^5 and 1/q^7 would each use up the other's terms.
        plain, others = sp.sift(expression.args, is_rational, binary=True)
        factor = sp.Mul(*plain)
        smallness = min(leading_power(factor, domain), MAX_ORDER)
        own = _series(factor, max(depth, 0) + max(smallness, 0), domain)
        return reduce(mul, [_series(x, depth, domain) for x in others], own)
    is_entire = isinstance(expression, _ENTIRE) or (expression.is_Pow and expression.exp.is_Integer)
    if not is_entire and Standing.resolved(expression).has(sp.I):
        raise no_series(expression, "its argument is complex, and may cross a branch cut")
    if expression.is_Pow:
        return _power(expression, depth, domain)
    if isinstance(expression, sp.log):
        return _logarithm(expression.args[0], depth, expression, domain)
    argument, function = as_function(expression)
    inner = _series(argument, depth, domain)
    if isinstance(expression, sp.Abs):
        _, lead, _ = inner.split(expression, domain)
        return inner * Truncated({sp.S.Zero: abs(lead) / lead})
    return inner.through(function, expression, domain)


def as_function(call: sp.Expr) -> tuple[sp.Expr, Function]:
    """The one argument that moves, and the call as a function of it."""
    argument, *others = (x for x in call.args if x.has(T, Expanded))
    if others or not isinstance(argument, sp.Expr):
        raise no_series(call, "it is not a smooth function of one argument")
    return argument, lambda x: call.func(*(x if a == argument else a for a in call.args))


def _power(power: sp.Pow, depth: sp.Rational, domain: Domain) -> Truncated:
    base, exponent = power.args
    if exponent.has(T, Expanded):
        logarithm = _series(exponent, depth, domain) * _logarithm(base, depth, power, domain)
        return logarithm.through(sp.exp, power, domain)
    inner = _series(base, depth, domain)
    if exponent.is_Integer and exponent > 0:
        return reduce(mul, [inner] * int(exponent))
    first, lead, relative = inner.split(power, domain)
    if not (first * exponent).is_Rational:
        raise no_series(power, "its exponent is not a rational number")
    if not exponent.is_integer:
        _check_positive(lead, power)
    return relative.through(lambda x: x**exponent, power, domain) * Truncated(
        {first * exponent: lead**exponent}
    )


def _logarithm(argument: sp.Expr, depth: sp.Rational, whole: sp.Expr, domain: Domain) -> Truncated:
    """log t is carried as a symbol, since it may cancel."""
    first, lead, relative = _series(argument, depth, domain).split(whole, domain)
    _check_positive(lead, whole)
    leading = sp.expand_log(sp.log(lead)) - first * LOG_T
    return relative.through(sp.log, whole, domain) + Truncated.of([(0, leading)])


def _check_positive(lead: sp.Expr, whole: sp.Expr) -> None:
    if whole.has(Expanded) and Held.resolved(lead).is_negative:
        raise no_series(whole, "its argument is negative in the limit")


@lru_cache(maxsize=4096)
def is_rational(expression: sp.Expr) -> bool:
    """Whether it is a rational function of t, in which each divisor plainly shows its size.

    In 1 / (log 6 - log 2 - log 3 + 1/t) it does not, so that has to go through the test for zero.
    """
    if not all(x == T or not x.has(T, Expanded) for x in atoms_of(expression)):
        return False
    divisors = (x.base for x in expression.atoms(sp.Pow) if x.exp.is_negative and x.base.is_Add)
    return all(is_plain(x) for x in divisors if x.has(T))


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
