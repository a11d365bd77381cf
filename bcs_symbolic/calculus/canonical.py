"""The very sums and products that SymPy's constructors give, built faster when they are long.

SymPy orders arguments by comparing pairs of trees in Python. Here each tree gets one key, with the
same order. Anything that SymPy would rewrite, and not only sort, is left to SymPy.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any

import sympy as sp
from sympy.core.basic import ordering_of_classes
from sympy.matrices.expressions.matexpr import MatrixElement

_RANKS = {name: rank for rank, name in enumerate(ordering_of_classes)}
_INERT = (sp.Symbol, sp.Add, sp.Trace, MatrixElement)


class Builder:
    """Builds commutative sums and products, and remembers the keys of their parts."""

    def __init__(self) -> None:
        self._key = cache(self._new_key)

    def _new_key(self, node: Any) -> tuple:
        name, content = type(node).__name__, node._hashable_content()
        parts = [self._key(x) if isinstance(x, sp.Basic) else x for x in content]
        return _RANKS.get(name, len(_RANKS)), name, len(parts), *parts

    def product(self, factors: Iterable[sp.Expr]) -> sp.Expr:
        parts = [part for factor in factors for part in sp.Mul.make_args(factor)]
        number = sp.S.One
        powers: dict[sp.Expr, sp.Expr] = {}
        for part in parts:
            base = part.base if part.is_Pow and part.exp.is_Integer else part
            if part.is_Rational:
                number = part if number is sp.S.One else number * part
            elif not isinstance(base, _INERT) or base in powers:
                return sp.Mul(*parts)
            else:
                powers[base] = part
        rest = sorted(powers.values(), key=self._key) if len(powers) > 1 else [*powers.values()]
        if number is sp.S.One:
            return sp.Mul._from_args(rest, True)
        if number is sp.S.Zero:
            return number
        if len(rest) == 1 and rest[0].is_Add:
            return self.sum(self.product([number, term]) for term in rest[0].args)
        return sp.Mul._from_args([number, *rest], True)

    def sum(self, terms: Iterable[sp.Expr]) -> sp.Expr:
        numbers = []
        alike: dict[tuple, list[sp.Expr]] = {}
        for part in (part for term in terms for part in sp.Add.make_args(term)):
            factors = sp.Mul.make_args(part)
            if part.is_Number:
                numbers.append(part)
            else:
                alike.setdefault(factors[factors[0].is_Number :], []).append(part)
        merged = (sp.Add(*parts) if parts[1:] else parts[0] for parts in alike.values())
        rest = sorted((part for part in merged if part is not sp.S.Zero), key=self._key)
        number = sp.Add(*numbers)
        if not number.is_Rational:
            return sp.Add(number, *rest)
        return sp.Add._from_args(rest if number is sp.S.Zero else [number, *rest], True)
