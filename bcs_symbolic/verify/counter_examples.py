"""The search for a point at which both sides are valid and a claim is certainly false."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy as sp

from bcs_symbolic.calculus.balls import Point, approximate, entries, exact_at, sign
from bcs_symbolic.calculus.domain import Domain
from bcs_symbolic.papers.claim import Claim

from .points import broken, given, points
from .poles import Poles, poles_of

# The signs of derived less printed under which each relation is true.
SIGNS = {"=": {0}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}


@dataclass(frozen=True)
class CounterExample:
    at: Point
    printed: Any
    derived: Any


class Search:
    """Looks among the points of a domain, starting from the claim's example if that is in it."""

    def __init__(self, claim: Claim, printed: sp.Basic, derived: sp.Basic, domain: Domain) -> None:
        self.printed, self.derived, self.domain = printed, derived, domain
        self.relation, self.example = claim.relation, given(claim.example)
        self.both = sp.Tuple(printed, derived)

    @cached_property
    def poles(self) -> list[Poles]:
        """Found only when a point is needed, which it is not for a claim that is proved."""
        guessed = [] if self.domain.complete else poles_of(self.derived)
        return guessed and self._facing_the_valid_side(guessed)

    def find(self, also: sp.Expr | None = None) -> CounterExample | None:
        """A counter-example, at which `also` is not zero either."""
        found = (
            example
            for point in self._valid_points()
            if (example := self._at(point)) and (also is None or _sign_at(also, point))
        )
        example = next(found, None)
        return None if example and self.relation != "=" and self._is_in_doubt() else example

    def _valid_points(self) -> Iterator[Point]:
        """Where the example leaves no valid point, the values that are to blame are dropped."""
        example = self.example
        while True:
            faults: list[set[sp.Basic]] = []
            valid = False
            for point in points(self.both, example, self.domain):
                failed = broken(self.domain, point)
                failed += [x.form for x in self.poles if x.side(point) != 1]
                if failed:
                    faults.append(sp.Tuple(*failed).free_symbols & example.keys())
                else:
                    valid = True
                    yield point
            blamed = min(filter(None, faults), key=len, default=None)
            if valid or not blamed:
                break
            example = {key: value for key, value in example.items() if key not in blamed}
        if not valid and not self.domain.complete and self.relation == "=":
            # The likely side of the poles is a guess, and an identity must hold on the real one.
            yield from (x for x in self._points(self.example) if all(_region(self.poles, x)))

    def _facing_the_valid_side(self, poles: list[Poles]) -> list[Poles]:
        """Let the example, or the formula's sign, overrule the guess at the poles' valid side."""
        regions = ((_region(poles, x), x) for x in self._points(self.example))
        region, point = next(((x, at) for x, at in regions if all(x)), ((), {}))
        if not region:
            return poles
        positive = _sign_at(self.derived, point) == 1
        stated = all(x.form.free_symbols <= self.example.keys() for x in poles)
        sides = zip(poles, region, strict=True)
        if (
            stated
            and -1 in region
            and (self._has_branches() or (positive and self._is_negative(poles)))
        ):
            return [x.facing(side) for x, side in sides]
        return [x if x.hint else x.facing(side if positive else -side) for x, side in sides]

    def _has_branches(self) -> bool:
        """Whether this is an equation that could hold on one side only, as no rational one can."""
        roots = any(not x.exp.is_Integer for x in self.both.atoms(sp.Pow))
        return self.relation == "=" and (roots or self.both.has(sp.Function))

    def _is_negative(self, poles: list[Poles]) -> bool:
        """Whether the derived value is negative on the likely side of its poles."""
        likely = (x for x in self._points({}) if all(pole.side(x) == 1 for pole in poles))
        return _sign_at(self.derived, next(likely, {})) == -1

    def _points(self, example: Point) -> Iterator[Point]:
        return (x for x in points(self.both, example, self.domain) if not broken(self.domain, x))

    def _is_in_doubt(self) -> bool:
        """Whether an inequality survives on another side of the poles that could be the valid one.

        A side could be if nothing speaks against it, or if the formula is positive there, as the
        moments with poles mostly are.
        """
        if not self.poles:
            return False
        possible, refuted = set(), set()
        for point in [*self._points(self.example), *self._points({})]:
            region = _region(self.poles, point)
            if all(region) and -1 in region:
                hinted = any(x.hint and x.side(point) == -1 for x in self.poles)
                if not hinted or _sign_at(self.derived, point) == 1:
                    possible.add(region)
                if self._at(point):
                    refuted.add(region)
        return bool(possible - refuted)

    def _at(self, point: Point) -> CounterExample | None:
        left, right = exact_at(self.printed, point), exact_at(self.derived, point)
        if left is None or right is None:
            return None
        signs = {sign(b - a) for a, b in zip(entries(left), entries(right), strict=True)}
        if not signs - {None} - SIGNS[self.relation]:
            return None
        left, right = approximate(left), approximate(right)
        if left is None or right is None:
            return None
        shown = sp.Tuple(self.both, self.domain.margins).atoms(sp.Symbol, sp.MatrixSymbol)
        names = {x.name for x in shown}
        used = {k: v for k, v in point.items() if str(getattr(k, "base", k)) in names}
        return CounterExample(used, left, right)


def _region(poles: list[Poles], point: Point) -> tuple[int, ...]:
    return tuple(x.side(point) for x in poles)


def _sign_at(expression: sp.Basic, point: Point) -> int | None:
    value = exact_at(expression, point)
    return None if value is None or value.is_Matrix else sign(value)
