"""Smooth functions of polynomial statistics: their stochastic expansions, and their cumulants.

Each statistic is written as the terms of its mean that exceed its spread, plus a fluctuation. A
function of them is then a series whose terms are polynomials in the fluctuations.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial, reduce
from operator import add, mul

import sympy as sp

from bcs_symbolic.calculus.cumulant_recursion import Orders, Recursion
from bcs_symbolic.calculus.domain import Domain
from bcs_symbolic.calculus.floats import Rounded
from bcs_symbolic.calculus.rational import Field, Ratio, atoms_of
from bcs_symbolic.calculus.standing import Held
from bcs_symbolic.calculus.zeros import vanishes

from .asymptotics import scaled_series
from .connected import Statistics
from .constants import in_the_limit
from .homogeneous import Graded
from .polynomial_parts import as_scalar, in_statistics
from .powers import Powers, divisors, powers_in
from .regime import Regime
from .taylor import Expanded, Fluctuation, Truncated

_DEEPEST_START = 8  # orders at which a function's random part, and then its variance, may start
_DEEPEST = 12  # orders below its bound at which a variance is still looked for


class Expansion:
    """Scalar functions of polynomial statistics, in a regime.

    `domain` is where the statistics are defined, and `limit` is where the terms of a series are.
    """

    def __init__(self, expressions: Sequence[sp.Expr], regime: Regime) -> None:
        found: dict[sp.Expr, Expanded] = {}
        self.regime, self._expressions = regime, expressions
        self._functions = [regime.scaled(in_statistics(as_scalar(x), found)) for x in expressions]
        self._symbols, self._statistics = list(found.values()), Statistics(list(found), regime)
        ranks = [w.df - w.rows + 1 for w in self._statistics.inverted()]
        self.domain = Domain.of(expressions, [x for x in ranks if not x.is_positive])
        self.limit = in_the_limit(self.domain, regime)
        self.domain = self.domain.rewritten(Rounded.resolved)
        self._fluctuations = [Fluctuation(real=True) for _ in found]
        self._spreads: list[sp.Rational] = []
        self._cumulant, self._moment = cache(self._new_cumulant), cache(self._new_moment)
        self._series = cache(self._new_series)
        for i, symbol in enumerate(self._symbols):
            self._spreads.append(spread := self._spread(i))
            mean = self._statistics.cumulant(self._unit(i), -spread)
            symbol.terms = {k: _held(x) for k, x in self._nonzero(mean).items() if k < -spread}
            symbol.terms[-spread] = self._fluctuations[i]

    def _nonzero(self, terms: Graded) -> Graded:
        return {power: term for power, term in terms.items() if not vanishes(term, self.limit)}

    def _unit(self, index: int, count: int = 1) -> Orders:
        return _only(index, count, len(self._symbols))

    def _spread(self, index: int) -> sp.Rational:
        """The size of a statistic's standard deviation, or a bound on it if it is next to nil."""
        bound = self._statistics.bound(index)
        order = 1 - 2 * bound if bound.is_finite else sp.S.Zero
        for _ in range(_DEEPEST):
            if terms := self._nonzero(self._statistics.cumulant(self._unit(index, 2), order)):
                return -min(terms) / sp.S(2)
            order += 1
        return (1 - order) / 2

    def _excess(self, orders: Orders) -> sp.Rational:
        """The a for which a product of fluctuations has the bound t^a."""
        bounds = (self._statistics.bound(i) - self._spreads[i] for i in range(len(orders)))
        return sum((k * max(x, 0) for k, x in zip(orders, bounds, strict=True) if k), sp.S.Zero)

    def _new_cumulant(self, orders: Orders, order: sp.Rational) -> Graded:
        """Of the fluctuations, none of which is larger than 1."""
        if sum(orders) > 1 and self._excess(orders) - (sum(orders) - 1) < -order:
            return {}
        shift = sum(map(mul, orders, self._spreads))
        terms = self._statistics.cumulant(orders, order - shift)
        return {power + shift: _held(x) for power, x in terms.items() if power + shift >= 0}

    def _new_moment(self, orders: Orders, order: sp.Rational) -> Graded:
        if not any(orders):
            return {sp.S.Zero: sp.S.One}
        recursion = Recursion(partial(_product_through, order), _summed)
        return recursion.moment(
            orders,
            moment=lambda rest: self._moment(rest, order),
            cumulant=lambda subset: self._cumulant(subset, order),
        )

    def _monomials(self, term: sp.Expr) -> Iterator[tuple[Orders, sp.Expr]]:
        field = Field(dict.fromkeys([*self._fluctuations, *atoms_of(term)]))
        ratio, count = field.read(term), len(self._fluctuations)
        parts: dict[Orders, dict] = defaultdict(dict)
        for powers, number in ratio.numerator.terms():
            parts[tuple(map(int, powers[:count]))][(0,) * count + powers[count:]] = number
        for orders, part in parts.items():
            yield orders, field.write(Ratio(field.ring.from_dict(part), ratio.denominator))

    def _new_series(self, index: int, order: sp.Rational, centred: bool) -> Truncated:
        """A function's stochastic expansion, if `centred` without its constant part."""
        terms = scaled_series(self._functions[index], order, self.limit).terms
        zero = dict.fromkeys(self._fluctuations, sp.S.Zero)
        pairs = (
            (k, x - x.xreplace(zero) if centred else x) for k, x in terms.items() if k <= order
        )
        series = Truncated.of(pairs)
        return Truncated(self._nonzero(series.terms)) if centred else series

    def _mean(self, series: Truncated, order: sp.Rational) -> Truncated:
        return Truncated.of(
            (power + shift, coefficient * moment)
            for power, term in series.terms.items()
            if power <= order
            for orders, coefficient in self._monomials(term)
            for shift, moment in self._moment(orders, order - power).items()
        )

    def describe(self, index: int) -> sp.Expr:
        """A function as the user wrote it."""
        return Rounded.resolved(self._expressions[index])

    def powers(self, counts: Orders) -> Powers:
        """Those that a joint cumulant of the functions can hold."""
        scales = [powers_in(x, self.limit).in_a_function() for x in self._statistics.scales()]
        common = reduce(add, scales, Powers())
        functions = [powers_in(x, self.limit, common.step) for x in self._functions]
        copies = [x for x, count in zip(functions, counts, strict=True) for _ in range(count)]
        return reduce(mul, copies, Powers(logs=common.logs))

    def scales(self) -> list[sp.Expr]:
        """The quantities that the series take not to be zero."""
        found = (x for function in self._functions for x in divisors(function, self.limit))
        return [*self.limit.margins, *found]

    def check_work(self, copies: int, depth: int) -> None:
        """Refuse at once a cumulant of so many functions that needs one of `depth` statistics."""
        depth = min(max(depth, 1), copies * max(map(_degree, self._functions)))
        try:
            self._statistics.check_work(int(depth))
        except ValueError as error:
            raise ValueError(
                f"this order is too high: it needs the joint cumulants of {depth} statistics, "
                f"and {error}"
            ) from None

    def spread(self, index: int) -> sp.Rational | None:
        """The power of 1/t in a function's standard deviation; None if no variance is found."""
        start = 2 * self.lowest(index, sp.S(_DEEPEST_START))
        twice = _only(index, 2, len(self._functions))
        variances = (self.cumulant(twice, start + k) for k in range(_DEEPEST_START))
        trimmed = (series.trimmed(self.limit) for series in variances)
        return next((series.lowest / 2 for series in trimmed if series.terms), None)

    def is_centred(self, index: int) -> bool:
        """Whether a function's mean stays within a few standard deviations of 0."""
        if (spread := self.spread(index)) is None:
            return False
        once = _only(index, 1, len(self._functions))
        return self.cumulant(once, spread).trimmed(self.limit, spread).lowest >= spread

    def lowest(self, index: int, order: sp.Rational) -> sp.Rational:
        """The power of 1/t at which a function's random part starts, or `order` if that is less."""
        # The first terms are cheap, and usually enough.
        for depth in [*range(int(sp.ceiling(order))), order]:
            if (series := self._series(index, sp.S(depth), True)).terms:
                return min(series.lowest, order)
        return order

    def bound(self, index: int, order: sp.Rational) -> sp.Rational:
        """As `Statistics.bound`, for a function's terms through t^-order."""
        terms = self._series(index, order, True).terms.items()
        sizes = [self._excess(orders) - k for k, x in terms for orders, _ in self._monomials(x)]
        return max(sizes, default=-sp.oo)

    def cumulant(self, counts: Orders, order: sp.Rational) -> Truncated:
        """The terms through t^-order of a joint cumulant of the functions, with `Held` values."""
        # Each further order needs one more statistic in a joint cumulant.
        first = sum(k * self.lowest(i, sp.S.One) for i, k in enumerate(counts) if k)
        self.check_work(sum(counts), sp.floor(order - first + sp.S(sum(counts)) / 2) + 1)
        if sum(counts) == 1:
            return self._mean(self._series(counts.index(1), order, False), order)
        # Each function is needed as far as the others leave room for.
        starts = [
            self.lowest(i, max(order, 0) / sp.S(sum(counts)) + sp.S.Half)
            for i in range(len(counts))
        ]
        room = order - sum(map(mul, counts, starts))
        if room < 0:
            return Truncated({})
        parts = [self._series(i, start + room, True) for i, start in enumerate(starts)]

        def limit(orders: Orders) -> sp.Rational:
            return room + sum(map(mul, orders, starts))

        @cache
        def power(orders: Orders) -> Truncated:
            i = next(i for i, k in enumerate(orders) if k)
            rest = tuple(k - 1 if j == i else k for j, k in enumerate(orders))
            if not any(rest):
                return parts[i]
            return Truncated.of(_product_through(limit(orders), parts[i].terms, power(rest).terms))

        @cache
        def moment(orders: Orders) -> Graded:
            return self._mean(power(orders), limit(orders)).terms

        @cache
        def joint(orders: Orders) -> Graded:
            multiply = partial(_product_through, limit(orders))
            recursion = Recursion(multiply, lambda terms: Truncated.of(terms).terms)
            return recursion.cumulant(orders, moment, joint)

        return Truncated(joint(counts))


def _only(index: int, count: int, length: int) -> Orders:
    """The orders of a cumulant of one variable alone."""
    return tuple(count if i == index else 0 for i in range(length))


def _product_through(order: sp.Rational, left: Graded, right: Graded) -> Iterator[tuple]:
    return ((i + j, a * b) for i, a in left.items() for j, b in right.items() if i + j <= order)


def _summed(terms: Iterable[tuple]) -> Graded:
    parts = defaultdict(list)
    for power, term in terms:
        parts[power].append(term)
    return {power: sp.Add(*x) for power, x in parts.items()}


def _degree(function: sp.Expr) -> sp.Rational:
    """In the statistics. It is infinite unless the function is a polynomial."""
    if isinstance(function, Expanded):
        return sp.S.One
    if not function.has(Expanded):
        return sp.S.Zero
    if function.is_Add or function.is_Mul:
        return (max if function.is_Add else sum)(map(_degree, function.args))
    is_power = function.is_Pow and function.exp.is_Integer and function.exp > 0
    return function.exp * _degree(function.base) if is_power else sp.oo


_held = lru_cache(maxsize=4096)(Held.of)
