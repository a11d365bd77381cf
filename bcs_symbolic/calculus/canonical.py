"""The very sums and products that SymPy's constructors give, built faster when they are long.

SymPy orders arguments by comparing pairs of trees in Python. Here each tree gets one key, with the
same order. Anything that SymPy would rewrite, and not only sort, is left to SymPy.

This rests on SymPy's private layout of a node. It stays because a moment of high order, such as
E (tr W^-1)^18, takes four times as long with the public constructors.
"""

from collections.abc import Iterable, Sequence
from functools import cache, reduce
from operator import add
from typing import Any

import sympy as sp
from sympy.core.basic import ordering_of_classes
from sympy.matrices.expressions.matexpr import MatrixElement

_RANKS = {name: rank for rank, name in enumerate(ordering_of_classes)}
_NEW = sp.Basic.__new__
_INERT = (sp.Symbol, sp.Add, sp.Trace, MatrixElement)


@cache
def _kind(name: str) -> tuple[int, str]:
    return _RANKS.get(name, len(_RANKS)), name


def power(base: sp.Expr, exponent: int) -> sp.Expr:
    inert = base.is_Symbol or isinstance(base, sp.Trace) or (base.is_Add and not base.is_number)
    if exponent in (0, 1) or not inert:
        return base if exponent == 1 else base**exponent
    node = _NEW(sp.Pow, base, sp.Integer(exponent))
    node.is_commutative = True
    return node


def _node(kind: Any, args: Sequence[sp.Expr]) -> sp.Expr:
    if len(args) < 2:
        return args[0] if args else kind.identity
    node = _NEW(kind, *args)
    node.is_commutative = True
    return node


class Builder:
    """Builds commutative sums and products, and remembers the keys of their parts."""

    def __init__(self) -> None:
        # By identity, since hashing a tree is slow too. Holding the node keeps its id its own.
        self._keys: dict[int, tuple[tuple, Any]] = {}

    def _key(self, node: Any) -> Any:
        if known := self._keys.get(id(node)):
            return known[0]
        if not isinstance(node, sp.Basic):
            return node
        if node.is_Rational:
            return _kind(type(node).__name__), 2, node.p, node.q
        parts = node._hashable_content()
        key = _kind(type(node).__name__), len(parts), *map(self._key, parts)
        self._keys[id(node)] = key, node
        return key

    def product(self, factors: Iterable[sp.Expr]) -> sp.Expr:
        parts = [part for x in factors for part in (x._args if x.is_Mul else (x,))]
        number, rest, bases = sp.S.One, [], set()
        for part in parts:
            if part.is_Rational or part.is_Float:
                number = part if number is sp.S.One else number * part
                continue
            base = part._args[0] if part.is_Pow and part._args[1].is_Integer else part
            rest.append(part)
            bases.add(base)
            if not isinstance(base, _INERT) or len(bases) < len(rest):
                return sp.Mul(*parts)
        if rest[1:]:
            rest.sort(key=self._key)
        return self._assembled(number, rest)

    def scaled(self, number: sp.Number, term: sp.Expr) -> sp.Expr:
        """A finite number times a finished commutative product."""
        factors = term._args if term.is_Mul else (term,)
        if not factors[0].is_Number:
            return self._assembled(number, factors)
        if factors[0] is sp.S.One:
            return number
        if number.is_Integer and factors[0].is_Integer:
            return self._assembled(sp.Integer(number.p * factors[0].p), factors[1:])
        return self._assembled(number * factors[0], factors[1:])

    def _assembled(self, number: sp.Number, factors: Sequence[sp.Expr]) -> sp.Expr:
        if number is sp.S.One:
            return _node(sp.Mul, factors)
        if number is sp.S.Zero or not factors:
            return number
        if len(factors) == 1 and factors[0].is_Add:
            return self.sum([self.scaled(number, part) for part in factors[0].args])
        return _node(sp.Mul, (number, *factors))

    def sum(self, terms: Sequence[sp.Expr]) -> sp.Expr:
        if len(terms) == 1:
            return terms[0]
        numbers = []
        alike: dict[tuple, list[sp.Expr]] = {}
        for part in [part for x in terms for part in (x._args if x.is_Add else (x,))]:
            if part.is_Number:
                numbers.append(part)
            else:
                factors = part._args if part.is_Mul else (part,)
                alike.setdefault(factors[factors[0].is_Number :], []).append(part)
        merged = [self._merged(*x) if x[1][1:] else x[1][0] for x in alike.items()]
        rest = [part for part in merged if part is not sp.S.Zero]
        if rest[1:]:
            rest.sort(key=self._key)
        number = reduce(add, numbers) if numbers else sp.S.Zero
        if not (number.is_Rational or (number.is_Float and number)):
            return sp.Add(number, *rest)
        return _node(sp.Add, rest if number is sp.S.Zero else [number, *rest])

    def _merged(self, factors: tuple, parts: list[sp.Expr]) -> sp.Expr:
        numbers = [part.as_coeff_Mul()[0] for part in parts]
        if not all(x.is_Rational for x in numbers):
            return sp.Add(*parts)
        return self._assembled(reduce(add, numbers), factors)
