"""The recursion between joint moments and joint cumulants.

A moment is its own cumulant, plus a sum over the proper subsets of its factors that hold the
first: the subset's cumulant times the moment of the rest.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, product
from math import comb, prod
from operator import sub
from typing import Any, NamedTuple

Orders = tuple[int, ...]  # how often each variable enters a moment or a cumulant
Sum = Mapping[Any, Any]  # coefficients, by diagram or by power
Source = Callable[[Orders], Sum]


class Recursion(NamedTuple):
    """For sums of one kind: `multiply` gives the terms of a product, and `collect` adds terms up.

    Each method takes one step, and gets the lower orders from the functions that it is given.
    """

    multiply: Callable[[Any, Any], Iterable[tuple]]
    collect: Callable[[Iterable[tuple]], Any]

    def cumulant(self, orders: Orders, moment: Source, cumulant: Source) -> Any:
        lower = self._lower_terms(orders, moment, cumulant, -1)
        return self.collect(chain(moment(orders).items(), lower))

    def moment(self, orders: Orders, moment: Source, cumulant: Source) -> Any:
        lower = self._lower_terms(orders, moment, cumulant, 1)
        return self.collect(chain(cumulant(orders).items(), lower))

    def _lower_terms(
        self, orders: Orders, moment: Source, cumulant: Source, sign: int
    ) -> Iterator[tuple]:
        first = next(i for i, order in enumerate(orders) if order)
        free = [order - 1 if i == first else order for i, order in enumerate(orders)]
        for rest in filter(any, product(*(range(order + 1) for order in free))):
            if subset := cumulant(tuple(map(sub, orders, rest))):
                ways = sign * prod(map(comb, free, rest))
                yield from ((key, c * ways) for key, c in self.multiply(subset, moment(rest)))
