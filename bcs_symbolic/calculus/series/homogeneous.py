"""Sorting a finished series by order, which needs no algebra."""

from collections import defaultdict
from functools import cache

import sympy as sp

from .regime import T

Graded = dict[sp.Rational, sp.Expr]  # terms by their power of 1/t


def homogeneous_parts(scaled: sp.Expr) -> Graded | None:
    """The terms of a sum in which each scales as a whole; None for any other expression."""

    @cache
    def walk(node: sp.Expr) -> Graded | None:
        if node == T:
            return {sp.S.NegativeOne: sp.S.One}
        if not node.has(T):
            return {sp.S.Zero: node}
        inner = [walk(x) for x in node.args]
        if not all(inner):
            return None
        graded = [x for x in inner if x]
        if node.is_Add:
            return {k: sp.Add(*(x.get(k, 0) for x in graded)) for k in set().union(*graded)}
        if node.is_Mul:
            return _product(graded)
        if any(len(x) > 1 for x in graded):
            return None
        orders, values = zip(*(x.copy().popitem() for x in graded), strict=True)
        if node.is_Pow and node.exp.is_Rational:
            return {orders[0] * node.exp: values[0] ** node.exp}
        return None if any(orders) else {sp.S.Zero: node.func(*values)}

    return walk(scaled)


def _product(factors: list[Graded]) -> Graded:
    total: Graded = {sp.S.Zero: sp.S.One}
    for factor in factors:
        terms = defaultdict(list)
        for i, a in total.items():
            for j, b in factor.items():
                terms[i + j].append(a * b)
        total = {k: sp.Add(*x) for k, x in terms.items()}
    return total
