"""Index notation with a symbolic range.

A sum over indices is held as a product of connected SymPy `Sum`s, each with its indices named in a
fixed way. Equal sums are then equal expressions, and polynomials in them need nothing special.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations, product

import sympy as sp
from sympy.utilities.iterables import connected_components

_BOUND = sp.symbols("a b c d e f a1 b1 c1 d1 e1 f1", positive=True, integer=True)
_sum = lru_cache(maxsize=4096)(sp.Sum)


def fresh(count: int) -> list[sp.Dummy]:
    return [sp.Dummy(positive=True, integer=True) for _ in range(count)]


def open_terms(expression: sp.Expr) -> Iterator[tuple[sp.Expr, list[sp.Expr], list[sp.Dummy]]]:
    """Each term as a scalar, its indexed factors (repeats listed), and its bound indices."""
    for term in _distribute(expression):
        scalar, factors = sp.S.One, []
        bound: list[sp.Dummy] = []
        pending = list(term)
        while pending:
            factor = pending.pop()
            if not factor.has(sp.Indexed, sp.KroneckerDelta):
                scalar *= factor
            elif factor.is_Mul:
                pending += factor.args
            elif factor.is_Pow and abs(factor.exp) > 1:
                pending += [factor.base ** sp.sign(factor.exp)] * abs(int(factor.exp))
            elif isinstance(factor, sp.Sum):
                names = {x: sp.Dummy(x.name, **x.assumptions0) for x in factor.variables}
                pending.append(factor.function.xreplace(names))
                bound += names.values()
            else:
                factors.append(factor)
        yield scalar, factors, bound


def _distribute(expression: sp.Expr) -> list[tuple[sp.Expr, ...]]:
    """Multiply out only the sums that hold indices, and leave scalar coefficients whole."""
    if expression.has(sp.Indexed, sp.KroneckerDelta):
        if expression.is_Add:
            return [term for part in expression.args for term in _distribute(part)]
        if expression.is_Mul or (expression.is_Pow and expression.exp > 1):
            parts = (
                expression.args if expression.is_Mul else [expression.base] * int(expression.exp)
            )
            terms: list[tuple[sp.Expr, ...]] = [()]
            for choices in map(_distribute, parts):
                terms = [term + choice for term in terms for choice in choices]
            return terms
    return [(expression,)]


def indices_of(factor: sp.Expr) -> tuple[sp.Expr, ...]:
    if factor.is_Pow:
        return indices_of(factor.base)
    return tuple(factor.indices)


def _all_orders(indices: tuple) -> Iterable[tuple]:
    return [tuple(sorted(indices, key=str))]


@dataclass(frozen=True)
class Indices:
    """Indices that run from 1 to `size`.

    Arrays are symmetric, unless `symmetries` gives the rearrangements that leave one unchanged.
    `inverses` are two matrices whose product is the identity.
    """

    size: sp.Expr
    inverses: tuple[sp.IndexedBase, sp.IndexedBase]
    symmetries: Mapping[sp.IndexedBase, Callable[[tuple], Iterable[tuple]]]

    def total(self, expression: sp.Expr, over: Sequence[sp.Symbol] = ()) -> sp.Expr:
        """The sum over some indices, in normal form."""
        names = dict(zip(over, fresh(len(over)), strict=True))
        return sp.Add(
            *(
                scalar * self.close([f.xreplace(names) for f in factors], [*bound, *names.values()])
                for scalar, factors, bound in open_terms(expression)
            )
        )

    def close(self, factors: list[sp.Expr], bound: list[sp.Dummy]) -> sp.Expr:
        """The normal form of one product, summed over its `bound` indices."""
        factors, bound = self._contract([f for f in factors if f != 1], list(bound))
        edges = [(f, index) for f in factors for index in indices_of(f) if index in bound]
        result = sp.Mul(*(self._sorted(f) for f in factors if not f.has(*bound)))
        for part in connected_components((bound + list(dict(edges)), edges)):
            own = [index for index in bound if index in part]
            summand = [factor for factor in factors if factor in part]
            result *= self._named(summand, own) if summand else self.size
        return result

    def _contract(self, factors: list[sp.Expr], bound: list[sp.Dummy]) -> tuple[list, list]:
        for index in bound:
            users = [factor for factor in factors if factor.has(index)]
            others = [factor for factor in factors if not factor.has(index)]
            rest = [other for other in bound if other != index]
            partners = [x for factor in users for x in indices_of(factor) if x != index]
            if delta := next((f for f in users if isinstance(f, sp.KroneckerDelta)), None):
                (partner,) = set(delta.indices) - {index}
                moved = (factor.xreplace({index: partner}) for factor in factors)
                return self._contract([factor for factor in moved if factor != 1], rest)
            bases = {factor.base for factor in users}
            if len(users) == len(partners) == 2 and bases == set(self.inverses):
                delta = sp.KroneckerDelta(*partners)
                return self._contract(others + [delta] * (delta != 1), rest)
        return _merge_free_deltas(factors), bound

    def _sorted(self, factor: sp.Expr) -> sp.Expr:
        if not isinstance(factor, sp.Indexed):
            return factor
        orders = self.symmetries.get(factor.base, _all_orders)(tuple(factor.indices))
        return factor.base[min(orders, key=lambda order: list(map(str, order)))]

    def _named(self, factors: list[sp.Expr], bound: list[sp.Dummy]) -> sp.Sum:
        """Of all the ways to name the bound indices, take the first in alphabetical order."""
        names = _BOUND[: len(bound)]
        shapes = [(f.base, [*map(str, indices_of(f))], indices_of(f)) for f in factors]

        def spelling(order: tuple) -> list:
            spelled = {index: name.name for index, name in zip(order, names, strict=True)}
            words = []
            for base, texts, indices in shapes:
                renamed = tuple(map(spelled.get, indices, texts))
                label = str(getattr(base, "base", base))
                words.append((label, min(self.symmetries.get(base, _all_orders)(renamed))))
            return sorted(words)

        best = dict(zip(min(permutations(bound), key=spelling), names, strict=True))
        summand = sp.Mul(*(self._sorted(factor.xreplace(best)) for factor in factors))
        return _sum(summand, *((name, 1, self.size) for name in reversed(names)))

    def derivative(self, expression: sp.Expr, vector: sp.IndexedBase, index: sp.Symbol) -> sp.Expr:
        """The derivative in vector[index], which leaves that index free."""
        terms = []
        for scalar, factors, bound in open_terms(expression):
            for at, factor in enumerate(factors):
                if isinstance(factor, sp.Indexed) and factor.base == vector:
                    # Comparing the indices is slow, and needless if one is to be summed out.
                    (own,) = factor.indices
                    delta = sp.KroneckerDelta(own, index, evaluate=own not in bound)
                    terms.append(
                        scalar * self.close([*factors[:at], delta, *factors[at + 1 :]], bound)
                    )
        return sp.Add(*terms)

    def written_out(self, expression: sp.Expr, size: int) -> sp.Expr:
        """The expression with a whole number for the range, and every sum spelled out."""
        sums = {
            total: sp.Add(
                *(
                    total.function.xreplace(dict(zip(total.variables, values, strict=True)))
                    for values in product(
                        map(sp.Integer, range(1, size + 1)), repeat=len(total.limits)
                    )
                )
            )
            for total in expression.atoms(sp.Sum)
        }
        expression = expression.xreplace(sums | {self.size: sp.Integer(size)})
        return expression.xreplace({x: self._sorted(x) for x in expression.atoms(sp.Indexed)})


def _merge_free_deltas(factors: list[sp.Expr]) -> list[sp.Expr]:
    """Beside delta(i, j) the indices are equal, so write the other factors with the first only."""
    deltas = [factor for factor in factors if isinstance(factor, sp.KroneckerDelta)]
    edges = [tuple(delta.indices) for delta in deltas]
    groups = connected_components((list({index for edge in edges for index in edge}), edges))
    first = {index: min(group, key=str) for group in groups for index in group}
    merged = [sp.KroneckerDelta(a, b) for b, a in first.items() if a != b]
    return merged + [factor.xreplace(first) for factor in factors if factor not in deltas]


def by_degree(expression: sp.Expr, *vectors: sp.IndexedBase) -> dict[tuple[int, ...], sp.Expr]:
    """The homogeneous parts of a polynomial in some vectors, by their degree in each."""
    parts: dict[tuple[int, ...], sp.Expr] = {}
    for term in _distribute(expression):
        ((_, factors, _),) = open_terms(sp.Mul(*term))
        bases = [factor.base for factor in factors if isinstance(factor, sp.Indexed)]
        degrees = tuple(map(bases.count, vectors))
        parts[degrees] = parts.get(degrees, 0) + sp.Mul(*term)
    return dict(sorted(parts.items()))


def collected(expression: sp.Expr, tidy: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    """One term for each product of indexed factors, with `tidy` applied to its coefficient."""
    groups: dict[sp.Expr, sp.Expr] = {}
    for term in _distribute(expression):
        indexed = [factor for factor in term if factor.has(sp.Indexed, sp.KroneckerDelta)]
        scalar = sp.Mul(*(factor for factor in term if factor not in indexed))
        groups[sp.Mul(*indexed)] = groups.get(sp.Mul(*indexed), 0) + scalar
    return sp.Add(*(tidy(scalar) * factors for factors, scalar in groups.items()))
