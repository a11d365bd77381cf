"""Joint cumulants of polynomial statistics as series, without ever forming their moments.

The Gaussians go first. K(s) = log E exp(h'x) with their covariances scaled by s obeys
dK/ds = (Laplacian K + |gradient K|^2) / 2, which builds connected diagrams only. What is left is a
sum of traces in the Wishart matrices, and a cumulant of c of those is t^(c - 1) times smaller than
their product, so few are needed.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cache, reduce
from itertools import combinations, product
from math import comb, factorial, prod
from operator import mul, sub
from typing import NamedTuple

import sympy as sp

from bcs_symbolic.calculus.cumulant_recursion import Orders, Recursion
from bcs_symbolic.calculus.exact.diagrams import Diagram, Terms, check_size, join, places
from bcs_symbolic.calculus.exact.highest_orders import check_order
from bcs_symbolic.calculus.exact.integrate import pairing
from bcs_symbolic.calculus.exact.moments import exact_moment
from bcs_symbolic.calculus.exact.parse import Parser
from bcs_symbolic.calculus.laws import Normal, Wishart
from bcs_symbolic.calculus.rational import Ratio

from .asymptotics import laurent_of_product, scaled_terms
from .power_counting import Folded, Folding, multiplied, total
from .regime import Regime


class _Term(NamedTuple):
    """One term of K, once the Gaussians are integrated out."""

    orders: Orders
    coefficient: Ratio
    constant: Diagram
    random: Diagram
    size: sp.Rational


class _Halves(NamedTuple):
    """Two coefficients of K whose orders add up to the one that is sought."""

    first: list[Folded]
    second: list[Folded]
    weight: Fraction


class Statistics:
    """Scalar polynomials in random matrices, in a regime."""

    def __init__(self, expressions: Sequence[sp.Expr], regime: Regime) -> None:
        parser = Parser(expressions)
        read = [parser.read(expression) for expression in expressions]
        self._alphabet, self._fold = parser.alphabet, Folding(parser.alphabet, regime)
        self._field = self._fold.field
        self._statistics = [self._fold(terms) for terms in read]
        normals = {x.value for x in self._alphabet.letters if isinstance(x.value, Normal)}
        self._pairings = [pairing(self._alphabet, x) for x in sorted(normals, key=str)]
        self._gaussian = {letter for letters, _ in self._pairings for letter in letters}
        self._flow, self._terms = cache(self._new_flow), cache(self._new_terms)
        self._paired = cache(self._new_paired)
        self._moment, self._joint = cache(self._new_moment), cache(self._new_joint)

    def inverted(self) -> set[Wishart]:
        letters = self._alphabet.letters
        return {x.value for x in letters if x.inverted and isinstance(x.value, Wishart)}

    def scales(self) -> list[sp.Expr]:
        return self._fold.scales()

    def check_work(self, copies: int) -> None:
        """Refuse at once a joint cumulant of so many statistics, if it is past the limits."""
        for terms in self._statistics:
            random = [part for diagram in terms if (part := self._fold.split(diagram)[1])]
            check_order(self._alphabet, {join(*[diagram] * copies): 1 for diagram in random})
            check_size(comb(len(random) + copies - 1, copies))

    def bound(self, index: int) -> sp.Rational:
        """The a for which each copy of a statistic adds at most t^(a - 1) to a joint cumulant."""
        fold, terms = self._fold, self._statistics[index].items()
        sizes = [fold.size(c) + fold.bound(d) for d, c in terms if fold.split(d)[1]]
        return max(sizes, default=-sp.oo)

    def cumulant(self, orders: Orders, order: sp.Rational) -> dict[sp.Rational, sp.Expr]:
        """The terms through t^-order, by their power of 1/t."""
        sums: dict[Diagram, dict[int, Ratio]] = defaultdict(dict)
        for terms in self._products(orders, ()):
            if terms[1:] and sum(term.size - 1 for term in terms) + 1 < -order:
                continue
            repeats = Counter((x.orders, x.constant, x.random) for x in terms).values()
            weight = self._field.constant(
                prod(map(factorial, orders)), prod(map(factorial, repeats))
            )
            coefficient = reduce(mul, (term.coefficient for term in terms), weight)
            for diagram, value in self._joint(tuple(sorted(x.random for x in terms))).items():
                constant = join(diagram, *(term.constant for term in terms))
                own, depth = sums[constant], sp.floor(order + self._fold.bound(constant))
                for power, part in laurent_of_product(coefficient, value, int(depth)).items():
                    own[power] = own[power] + part if power in own else part
        found: dict[sp.Rational, list[sp.Expr]] = defaultdict(list)
        for constant, parts in sums.items():
            for power, part in parts.items():
                if part.numerator != 0:
                    written = self._field.write(part)
                    for shift, factor in scaled_terms(
                        self._fold.scaled(constant), order - power
                    ).items():
                        found[power + shift].append(written * factor)
        series = {power: sp.Add(*parts) for power, parts in sorted(found.items())}
        return {power: term for power, term in series.items() if term != 0}

    def _products(self, orders: Orders, after: tuple) -> Iterator[tuple[_Term, ...]]:
        """Each multiset of terms whose orders add up to these. A constant can only stand alone."""
        for own in product(*(range(order + 1) for order in orders)):
            rest = tuple(map(sub, orders, own))
            for at, term in enumerate(self._terms(own) if any(own) else ()):
                if (own, at) < after:
                    continue
                if not any(rest) and (term.random or not after):
                    yield (term,)
                elif any(rest) and term.random:
                    yield from ((term, *others) for others in self._products(rest, (own, at)))

    def _new_terms(self, orders: Orders) -> list[_Term]:
        fold, levels = self._fold, self._flow(orders)
        closed = (x for level in levels for x in level.items() if not places(x[0], self._gaussian))
        return [
            _Term(orders, c, *fold.split(diagram), fold.size(c) + fold.bound(diagram))
            for diagram, c in total(closed).items()
        ]

    def _new_flow(self, orders: Orders) -> list[Folded]:
        """The coefficient of h^orders in K, by the power of s."""
        levels = [self._statistics[orders.index(1)] if sum(orders) == 1 else {}]
        halves = [
            # Two equal halves stand for one ordered pair, and others for two.
            _Halves(self._flow(own), self._flow(rest), weight=Fraction(1, 2 if own == rest else 1))
            for own in product(*(range(order + 1) for order in orders))
            if any(own) and own <= (rest := tuple(map(sub, orders, own)))
        ]
        longest = max((len(x.first) + len(x.second) for x in halves), default=0)
        while levels[-1] or len(levels) < longest:
            levels.append(self._next_level(levels[-1], halves, len(levels)))
        return levels

    def _next_level(self, last: Folded, halves: list[_Halves], power: int) -> Folded:
        """Integrate the Laplacian of the last level, and the products of gradients, over s."""
        terms = list(self._contracted(last, None))
        for first, second, weight in halves:
            for i in range(max(0, power - len(second)), min(power, len(first))):
                pairs = self._contracted(first[i], second[power - 1 - i])
                terms += pairs if weight == 1 else [(diagram, c * weight) for diagram, c in pairs]
        check_size(len(terms))
        return {diagram: c * Fraction(1, power) for diagram, c in total(terms).items()}

    def _contracted(self, first: Folded, second: Folded | None) -> Iterator[tuple[Diagram, Ratio]]:
        """Pair two Gaussians within `first`, or one of it with one of `second`."""
        for left, a in first.items():
            for right, b in [(None, None)] if second is None else second.items():
                for diagram, c in self._paired(left, right).items():
                    yield diagram, a * c if b is None else a * b * c

    def _new_paired(self, left: Diagram, right: Diagram | None) -> Folded:
        both = left + (right or ())
        terms: Terms = defaultdict(int)
        for letters, pair in self._pairings:
            for a, b in combinations(places(both, letters), 2):
                if right is None or a[0] < len(left) <= b[0]:
                    terms[pair(both, a, b)] += 1
        return self._fold(terms)

    def _new_moment(self, diagram: Diagram) -> Folded:
        return self._fold(exact_moment(self._alphabet, {diagram: 1}))

    def _new_joint(self, diagrams: tuple[Diagram, ...]) -> Folded:
        """The exact joint cumulant of products of traces in the Wishart matrices."""
        if not _linked([self._fold.matrices(diagram) for diagram in diagrams]):
            return {}
        counts = Counter(diagrams)

        def listed(orders: Orders) -> tuple[Diagram, ...]:
            return tuple(x for x, order in zip(counts, orders, strict=True) for _ in range(order))

        return Recursion(multiplied, total).cumulant(
            tuple(counts.values()),
            moment=lambda orders: self._moment(join(*listed(orders))),
            cumulant=lambda orders: self._joint(listed(orders)),
        )


def _linked(sets: Iterable[set]) -> bool:
    """Whether no split leaves two groups without a member in common."""
    reached, *others = sets
    while others and (near := [x for x in others if x & reached]):
        reached, others = reached.union(*near), [x for x in others if x not in near]
    return not others
