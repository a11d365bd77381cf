"""Exact expectations and cumulants of SymPy expressions in Wishart and Gaussian matrices."""

from collections import Counter
from collections.abc import Iterator
from functools import cache, reduce
from itertools import product
from math import comb, prod
from operator import sub
from typing import Any

import sympy as sp

from bcs_symbolic.calculus.canonical import difference
from bcs_symbolic.calculus.inputs import as_expression
from bcs_symbolic.calculus.law_checks import cannot_be_positive
from bcs_symbolic.calculus.laws import Wishart
from bcs_symbolic.calculus.origin import with_origin

from .diagrams import Alphabet, Terms, collect, multiply
from .highest_orders import check_order
from .integrate import integrate
from .parse import Parser
from .render import render
from .vector_sums import released


def expectation(expression: Any) -> sp.Expr:
    """The mean of a scalar or matrix polynomial; a 1 x 1 matrix gives a scalar."""
    expression = as_expression(expression)
    if isinstance(expression, sp.MatrixBase):
        return with_origin(expression.applyfunc(expectation), [expression])
    parser = Parser([expression], holding=True)
    moment = exact_moment(parser.alphabet, parser.read(expression))
    shape = expression.shape if expression.is_Matrix else (1, 1)
    return with_origin(render(parser.alphabet, moment, shape), [expression])


def cumulant(*expressions: Any) -> sp.Expr:
    """The joint cumulant of scalars: `cumulant(x, x, x)` is the third cumulant of x."""
    counts = Counter(as_expression(expression) for expression in expressions)
    if not counts:
        raise ValueError("cumulant needs at least one expression")
    for expression in counts:
        if expression.is_Matrix and expression.shape != (1, 1):
            raise ValueError(
                f"cumulants are of scalars, but {expression} has shape {expression.shape}; "
                "take a trace, an entry or a bilinear form"
            )
    parser = Parser(counts, holding=True)
    variables = [parser.read(expression) for expression in counts]

    @cache
    def moment(orders: tuple[int, ...]) -> Terms:
        factors = [x for x, order in zip(variables, orders, strict=True) for _ in range(order)]
        return exact_moment(parser.alphabet, reduce(multiply, factors))

    @cache
    def joint(orders: tuple[int, ...]) -> Terms:
        terms = list(moment(orders).items())
        for block, rest, ways in splits(orders):
            terms += [(d, -ways * c) for d, c in multiply(joint(block), moment(rest)).items()]
        return collect(terms)

    result = render(parser.alphabet, joint(tuple(counts.values())), (1, 1))
    return with_origin(result, counts.elements())


def splits(orders: tuple[int, ...]) -> Iterator[tuple[tuple[int, ...], tuple[int, ...], int]]:
    """The proper blocks that hold the first factor, each with the rest and its number of ways.

    A moment is its own cumulant, plus the sum over these of cumulant x moment of the rest.
    """
    first = next(i for i, order in enumerate(orders) if order)
    free = [order - (i == first) for i, order in enumerate(orders)]
    for rest in product(*(range(order + 1) for order in free)):
        if any(rest):
            yield tuple(map(sub, orders, rest)), rest, prod(map(comb, free, rest))


def covariance(left: Any, right: Any) -> sp.Expr:
    """The covariance of two scalars, or the covariance matrix of two column vectors."""
    left, right = as_expression(left), as_expression(right)
    if all(x.is_Matrix and x.cols == 1 and x.rows != 1 for x in (left, right)):
        return expectation((left - expectation(left)) * right.T)
    return cumulant(left, right)


def variance(expression: Any) -> sp.Expr:
    """The variance of a scalar, or the covariance matrix of a column vector."""
    return covariance(expression, expression)


def existence_condition(*expressions: Any) -> sp.Basic:
    """When the expectation of one expression, or the joint cumulant of several, exists.

    k factors W^-1 are integrable when df > dim + 2k - 1.
    """
    orders: Counter[Wishart] = Counter()
    for expression in (as_expression(expression) for expression in expressions):
        own: Counter[Wishart] = Counter()
        for part in expression if isinstance(expression, sp.MatrixBase) else [expression]:
            parser = Parser([part])
            own |= _inverse_orders(parser.alphabet, parser.read(part))
        orders += own
    if any(_diverges(w, order) for w, order in orders.items()):
        return sp.false
    return sp.And(*(w.df > _df_bound(w, order) for w, order in orders.items()))


def _df_bound(wishart: Wishart, order: int) -> sp.Expr:
    return difference(wishart.rows, 1 - 2 * order)


def _diverges(wishart: Wishart, order: int) -> bool:
    return cannot_be_positive(difference(wishart.df, _df_bound(wishart, order)), wishart.rows)


def _inverse_orders(alphabet: Alphabet, terms: Terms) -> Counter[Wishart]:
    orders: Counter[Wishart] = Counter()
    for number, letter in enumerate(alphabet.letters):
        if letter.inverted and isinstance(letter.value, Wishart):
            counts = (sum(word.count(number) for word in diagram) for diagram in terms)
            orders[letter.value] = max(counts, default=0)
    return +orders


def exact_moment(alphabet: Alphabet, terms: Terms) -> Terms:
    expanded = released(alphabet, terms)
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
