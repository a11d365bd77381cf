"""Exact expectations and cumulants of SymPy expressions in Wishart and Gaussian matrices."""

from collections import Counter
from collections.abc import Iterable
from functools import cache, reduce
from typing import Any, NamedTuple

import sympy as sp

from bcs_symbolic.calculus.cumulant_recursion import Orders, Recursion
from bcs_symbolic.calculus.law_checks import cannot_be_positive
from bcs_symbolic.calculus.laws import Wishart

from .diagrams import Alphabet, Terms, collect, multiply
from .highest_orders import check_order
from .integrate import integrate
from .parse import Parser
from .render import render
from .vector_sums import released

_RECURSION = Recursion(lambda a, b: multiply(a, b).items(), collect)


class Moment(NamedTuple):
    value: sp.Expr
    margins: tuple[sp.Expr, ...]  # it exists where these are positive


def mean(expression: sp.Expr) -> Moment:
    """Of a scalar or matrix polynomial; a 1 x 1 matrix gives a scalar."""
    if isinstance(expression, sp.MatrixBase):
        entries = [mean(x) for x in expression]
        value = sp.ImmutableMatrix(*expression.shape, [x.value for x in entries])
        return Moment(value, tuple(margin for x in entries for margin in x.margins))
    parser = Parser([expression], holding=True)
    terms = parser.read(expression)
    shape = expression.shape if expression.is_Matrix else (1, 1)
    expanded = released(parser.alphabet, terms)
    value = render(parser.alphabet, _integrated(parser.alphabet, terms, expanded), shape)
    return Moment(value, _margins(_inverse_orders(parser.alphabet, expanded)))


def joint_cumulant(*expressions: sp.Expr) -> Moment:
    """Of scalars. One that is repeated enters as often as it is given."""
    counts = Counter(expressions)
    if not counts:
        raise ValueError("cumulant needs at least one expression")
    for expression in counts:
        if expression.is_Matrix and expression.shape != (1, 1):
            raise ValueError(
                f"cumulants are of scalars, but {expression} has shape {expression.shape}; "
                "take a trace, an entry or a bilinear form"
            )
    parser = Parser(counts, holding=True)
    variables = {expression: parser.read(expression) for expression in counts}

    @cache
    def moment(orders: Orders) -> Terms:
        pairs = zip(variables.values(), orders, strict=True)
        factors = [x for x, order in pairs for _ in range(order)]
        return exact_moment(parser.alphabet, reduce(multiply, factors))

    @cache
    def joint(orders: Orders) -> Terms:
        return _RECURSION.cumulant(orders, moment, joint)

    value = render(parser.alphabet, joint(tuple(counts.values())), (1, 1))
    alphabet = parser.alphabet
    inverses = {x: _inverse_orders(alphabet, released(alphabet, variables[x])) for x in counts}
    return Moment(value, _margins(sum(map(inverses.__getitem__, expressions), Counter())))


def expectation(expression: Any) -> sp.Expr:
    return mean(sp.sympify(expression)).value


def cumulant(*expressions: Any) -> sp.Expr:
    return joint_cumulant(*map(sp.sympify, expressions)).value


def covariance(left: Any, right: Any) -> sp.Expr:
    """The covariance of two scalars, or the covariance matrix of two column vectors."""
    left, right = sp.sympify(left), sp.sympify(right)
    if all(x.is_Matrix and x.cols == 1 and x.rows != 1 for x in (left, right)):
        return expectation((left - expectation(left)) * right.T)
    return cumulant(left, right)


def variance(expression: Any) -> sp.Expr:
    """The variance of a scalar, or the covariance matrix of a column vector."""
    return covariance(expression, expression)


def existence_condition(*expressions: sp.Expr) -> sp.Basic:
    """When the expectation of one expression, or the joint cumulant of several, exists."""
    orders = _total_inverse_orders(expressions)
    if any(_diverges(w, order) for w, order in orders.items()):
        return sp.false
    return sp.And(*(w.df > _df_bound(w, order) for w, order in orders.items()))


def existence_margins(*expressions: sp.Expr) -> tuple[sp.Expr, ...]:
    """The same condition, as quantities that must be positive."""
    return _margins(_total_inverse_orders(expressions))


def _total_inverse_orders(expressions: Iterable[sp.Expr]) -> Counter[Wishart]:
    orders: Counter[Wishart] = Counter()
    for expression in expressions:
        own: Counter[Wishart] = Counter()
        for part in expression if isinstance(expression, sp.MatrixBase) else [expression]:
            parser = Parser([part])
            own |= _inverse_orders(parser.alphabet, parser.read(part))
        orders += own
    return orders


def _margins(orders: Counter[Wishart]) -> tuple[sp.Expr, ...]:
    margins = (w.df - _df_bound(w, order) for w, order in orders.items())
    return tuple(x for x in margins if not x.is_positive)


def _df_bound(wishart: Wishart, order: int) -> sp.Expr:
    """k factors W^-1 are integrable when df > dim + 2k - 1."""
    return wishart.rows + 2 * order - 1


def _diverges(wishart: Wishart, order: int) -> bool:
    return cannot_be_positive(wishart.df - _df_bound(wishart, order), wishart.rows)


def _inverse_orders(alphabet: Alphabet, terms: Terms) -> Counter[Wishart]:
    orders: Counter[Wishart] = Counter()
    for number, letter in enumerate(alphabet.letters):
        if letter.inverted and isinstance(letter.value, Wishart):
            counts = (sum(word.count(number) for word in diagram) for diagram in terms)
            orders[letter.value] = max(counts, default=0)
    return +orders


def exact_moment(alphabet: Alphabet, terms: Terms) -> Terms:
    return _integrated(alphabet, terms, released(alphabet, terms))


def _integrated(alphabet: Alphabet, terms: Terms, expanded: Terms) -> Terms:
    """`expanded` is the same terms with their sums of vectors multiplied out."""
    orders = _inverse_orders(alphabet, expanded)
    for wishart, order in orders.items():
        if _diverges(wishart, order):
            bound = _df_bound(wishart, order)
            raise ValueError(
                f"a moment of order {order} in the inverse of {wishart} exists only for "
                f"df > {bound}, that is df >= {bound + 1} in whole numbers; df is {wishart.df}"
            )
    check_order(alphabet, expanded)
    # Held sums pay unless multiplying out cancels terms, or shows them to be of fewer vectors.
    pays = (
        len(terms) < len(expanded)
        and _variety(alphabet, terms) <= _variety(alphabet, expanded)
        and _inverse_orders(alphabet, terms) == orders
    )
    return integrate(alphabet, terms if pays else expanded)


def _variety(alphabet: Alphabet, terms: Terms) -> int:
    letters = set().union(*set().union(*terms))
    return len({alphabet.letters[x].value for x in letters})
