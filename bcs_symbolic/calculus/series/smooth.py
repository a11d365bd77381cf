"""Smooth functions of polynomial statistics: their stochastic expansions, and their cumulants.

Each statistic is written as the terms of its mean that exceed its spread, plus a fluctuation. A
function of them is then a series whose terms are polynomials in the fluctuations.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, reduce
from operator import add, mul

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from bcs_symbolic.calculus.domain import Domain
from bcs_symbolic.calculus.exact.conditioning import given_the_rest
from bcs_symbolic.calculus.exact.moments import expectation, splits
from bcs_symbolic.calculus.exact.parse import OutsideError, Parser
from bcs_symbolic.calculus.floats import Rounded, read_floats
from bcs_symbolic.calculus.laws import RandomMatrix
from bcs_symbolic.calculus.rational import Field, Ratio, atoms_of
from bcs_symbolic.calculus.standing import Held
from bcs_symbolic.calculus.zeros import vanishes

from .asymptotics import scaled_series
from .connected import Orders, Statistics
from .constants import in_the_limit
from .powers import Powers, divisors, powers_in
from .regime import Regime
from .taylor import Expanded, Fluctuation, Truncated

_CONTRACTIONS = sp.Trace, MatrixElement, sp.Sum, sp.DotProduct
_DEEPEST_START = 8  # orders at which a function's random part, and then its variance, may start
_DEEPEST = 12  # orders below its bound at which a variance is still looked for


def as_scalar(expression: sp.Expr) -> sp.Expr:
    """With 1 x 1 matrices as numbers, floats read, and no scalar factor inside a trace."""

    def number(matrix: sp.MatrixExpr) -> sp.Expr:
        return sp.Trace(matrix) if matrix.is_Matrix else matrix

    def step(node: sp.Basic) -> sp.Basic:
        if isinstance(node, sp.MatPow) and node.shape == (1, 1):
            return sp.MatMul(step(number(node.base)) ** node.exp, sp.Identity(1))
        if isinstance(node, sp.Determinant) and node.arg.rows.is_Integer:
            return node.arg.as_explicit().det(method="berkowitz")
        if node.is_Function and any(x.is_Matrix and x.shape == (1, 1) for x in node.args):
            return node.func(*(step(number(x)) for x in node.args))
        if isinstance(node, _CONTRACTIONS) and not is_polynomial(node):
            return given_the_rest(expectation, node)
        return node

    if expression.is_Matrix and expression.shape != (1, 1):
        raise ValueError(
            f"{expression} must be a scalar; take a trace, an entry or a bilinear form"
        )

    @cache
    def walk(node: sp.Basic) -> sp.Basic:
        if isinstance(node, RandomMatrix) or not node.has(RandomMatrix):
            return node
        args = tuple(map(walk, node.args))
        return step(node if args == node.args else node.func(*args))

    # Multiplying out a matrix of floats gives new ones.
    return read_floats(walk(number(read_floats(expression))))


def is_polynomial(expression: sp.Expr) -> bool:
    try:
        Parser([expression]).read(expression)
    except OutsideError:
        return False
    return True


def _in_statistics(expression: sp.Expr, found: dict[sp.Expr, Expanded]) -> sp.Expr:
    """Name each longest linear combination of traces and entries."""

    def named(statistic: sp.Expr) -> sp.Expr:
        if statistic not in found:
            found[statistic] = Expanded.of(statistic)
        return found[statistic]

    @cache
    def walk(node: sp.Expr) -> sp.Expr:
        if not node.has(RandomMatrix):
            return node
        if isinstance(node, _CONTRACTIONS) or not (
            node.is_Add or node.is_Mul or node.is_Pow or node.is_Function
        ):
            Parser([node]).read(node)
            return named(node)
        if isinstance(node, sp.Piecewise):
            raise ValueError(f"{node} is not a smooth function")
        if not node.is_Add:
            return node.func(*map(walk, node.args))
        # Terms that share their other random factors make one statistic.
        groups, others = defaultdict(list), []
        for term in node.args:
            random, constant = sp.sift(
                sp.Mul.make_args(term), lambda x: x.has(RandomMatrix), binary=True
            )
            linear, rest = sp.sift(random, _is_linear, binary=True)
            if len(linear) == 1:
                groups[sp.Mul(*rest)].append(sp.Mul(*constant, *linear))
            else:
                others.append(walk(term))
        return sp.Add(
            *others,
            *(
                walk(rest) * (named(sp.Add(*x)) if x[1:] else walk(x[0]))
                for rest, x in groups.items()
            ),
        )

    return walk(expression)


def _is_linear(node: sp.Expr) -> bool:
    random = [x for x in node.args if x.has(RandomMatrix)]
    if node.is_Add or (node.is_Mul and len(random) == 1):
        return all(map(_is_linear, random))
    return isinstance(node, _CONTRACTIONS)


class Expansion:
    """Scalar functions of polynomial statistics, in a regime.

    `domain` is where the statistics are defined, and `limit` is where the terms of a series are.
    """

    def __init__(self, expressions: Sequence[sp.Expr], regime: Regime) -> None:
        found: dict[sp.Expr, Expanded] = {}
        self.regime, self._expressions = regime, expressions
        self._functions = [regime.scaled(_in_statistics(as_scalar(x), found)) for x in expressions]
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

    def _nonzero(self, terms: dict[sp.Rational, sp.Expr]) -> dict[sp.Rational, sp.Expr]:
        return {power: term for power, term in terms.items() if not vanishes(term, self.limit)}

    def _unit(self, index: int, count: int = 1) -> Orders:
        return tuple(count * (i == index) for i in range(len(self._symbols)))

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

    def _new_cumulant(self, orders: Orders, order: sp.Rational) -> dict[sp.Rational, sp.Expr]:
        """Of the fluctuations, none of which is larger than 1."""
        if sum(orders) > 1 and self._excess(orders) - (sum(orders) - 1) < -order:
            return {}
        shift = sum(map(mul, orders, self._spreads))
        terms = self._statistics.cumulant(orders, order - shift)
        return {power + shift: _held(x) for power, x in terms.items() if power + shift >= 0}

    def _new_moment(self, orders: Orders, order: sp.Rational) -> dict[sp.Rational, sp.Expr]:
        if not any(orders):
            return {sp.S.Zero: sp.S.One}
        terms = defaultdict(list, {k: [x] for k, x in self._cumulant(orders, order).items()})
        for block, rest, ways in splits(orders):
            for i, a in self._cumulant(block, order).items():
                for j, b in self._moment(rest, order - i).items():
                    terms[i + j].append(ways * a * b)
        return {power: sp.Add(*parts) for power, parts in terms.items()}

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
        twice = tuple(2 * (i == index) for i in range(len(self._functions)))
        variances = (self.cumulant(twice, start + k) for k in range(_DEEPEST_START))
        trimmed = (series.trimmed(self.limit) for series in variances)
        return next((series.lowest / 2 for series in trimmed if series.terms), None)

    def is_centred(self, index: int) -> bool:
        """Whether a function's mean stays within a few standard deviations of 0."""
        if (spread := self.spread(index)) is None:
            return False
        once = tuple(int(i == index) for i in range(len(self._functions)))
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

        def times(
            left: Truncated, right: Truncated, orders: Orders, ways: int = 1
        ) -> Iterator[tuple]:
            pairs = ((x, y) for x in left.terms.items() for y in right.terms.items())
            return ((i + j, ways * a * b) for (i, a), (j, b) in pairs if i + j <= limit(orders))

        @cache
        def power(orders: Orders) -> Truncated:
            i = next(i for i, k in enumerate(orders) if k)
            rest = tuple(k - (j == i) for j, k in enumerate(orders))
            return Truncated.of(times(parts[i], power(rest), orders)) if any(rest) else parts[i]

        @cache
        def moment(orders: Orders) -> Truncated:
            return self._mean(power(orders), limit(orders))

        @cache
        def joint(orders: Orders) -> Truncated:
            lower = (times(joint(a), moment(b), orders, -ways) for a, b, ways in splits(orders))
            return Truncated.of(
                [*moment(orders).terms.items(), *(x for part in lower for x in part)]
            )

        return joint(counts)


def _degree(function: sp.Expr) -> sp.Rational:
    """In the statistics. It is infinite unless the function is a polynomial."""
    if isinstance(function, Expanded) or not function.has(Expanded):
        return sp.S(int(isinstance(function, Expanded)))
    if function.is_Add or function.is_Mul:
        return (max if function.is_Add else sum)(map(_degree, function.args))
    is_power = function.is_Pow and function.exp.is_Integer and function.exp > 0
    return function.exp * _degree(function.base) if is_power else sp.oo


_held = lru_cache(maxsize=4096)(Held.of)
