"""The points at which to look for a counter-example."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from random import Random
from typing import Any

import sympy as sp
from sympy.core.assumptions import check_assumptions
from sympy.matrices.expressions.matexpr import MatrixElement

from bcs_symbolic.calculus.balls import Point, exact_at, sign
from bcs_symbolic.calculus.domain import Domain
from bcs_symbolic.notation import Symmetric

# Each round draws this many points, from a wider range than the last. Small ones read best.
_TRIES = 12
_LARGEST = (30, 8, 100, 10**4)


def given(example: Mapping[sp.Basic, Any]) -> Point:
    """The example in exact numbers, less any value that its symbol cannot take."""
    point = {}
    for key, value in example.items():
        matrix = isinstance(key, sp.MatrixSymbol)
        value = sp.ImmutableMatrix(value) if matrix else sp.sympify(value)
        value = value.xreplace({x: sp.Rational(str(x)) for x in value.atoms(sp.Float)})
        if _suits(value, key):
            point[key] = value
    return point


@lru_cache(maxsize=4096)
def _suits(value: sp.Basic, symbol: sp.Basic) -> bool:
    if isinstance(symbol, Symmetric):
        return value == value.T
    return not symbol.is_Symbol or check_assumptions(value, **symbol.assumptions0) is not False


def points(expression: sp.Basic, example: Point, domain: Domain) -> Iterator[Point]:
    """The example, filled in several ways with values that suit the remaining symbols."""
    whole = sp.Tuple(expression, domain.parts)
    if not whole.has(sp.Sum, sp.MatrixExpr, sp.Indexed):
        # No value can bring a new symbol to light, so the formula itself need not be evaluated.
        whole = sp.Tuple(*whole.free_symbols)
    shapes = [size for matrix in whole.atoms(sp.MatrixSymbol, sp.Identity) for size in matrix.shape]
    ranges = [limit[-1] for total in whole.atoms(sp.Sum) for limit in total.limits]
    bound = {x for total in whole.atoms(sp.Sum) for x in total.variables}
    sizes = sorted(sp.Tuple(*shapes, *ranges, *domain.sizes).free_symbols - bound, key=str)
    indices = {index for entry in whole.atoms(MatrixElement) for index in entry.args[1:]}
    least = max([2, *(abs(int(index)) + 1 for index in indices if index.is_Integer)])
    shown = {
        size: sp.Integer(length)
        for key, value in example.items()
        if isinstance(key, sp.MatrixSymbol)
        for size, length in zip(key.shape, value.shape, strict=True)
        if size.is_Symbol
    }
    seen = []
    for seed in range(_TRIES * len(_LARGEST)):
        random, stage = Random(seed), seed // _TRIES
        point = {
            x: sp.Integer(least + random.randint(-1, 2 * stage) if stage else least) for x in sizes
        }
        point |= shown | example
        draw = _Draw(random, stage, domain, indices)
        while (rest := exact_at(whole, point)) is not None and (unknown := _unknown(rest)):
            point |= {symbol: draw(symbol) for symbol in unknown}
        if point not in seen and all(_suits(value, key) for key, value in point.items()):
            seen.append(point)
            yield point
        if not point.keys() - example.keys() - shown.keys():
            return


def broken(domain: Domain, point: Point) -> list[sp.Basic]:
    """The conditions that are not seen to hold at a point."""
    tests: list[tuple[Iterable[sp.Basic], Callable[[sp.Basic], bool]]] = [
        (domain.sizes, lambda x: x.is_Integer and x > 0),
        (domain.margins + domain.ranks, lambda x: sign(x) == 1),
        (domain.covariances, _is_covariance),
    ]
    return [
        part
        for parts, test in tests
        for part in parts
        if (value := exact_at(part, point)) is None or not test(value)
    ]


def _is_covariance(matrix: sp.MatrixBase) -> bool:
    minors = (matrix[:k, :k].det() for k in range(1, matrix.rows + 1))
    return matrix == matrix.T and all(sign(minor) == 1 for minor in minors)


def _unknown(expression: sp.Basic) -> list[sp.Basic]:
    """Indices first, since they decide which entries of an array are needed."""
    entries = {x for x in expression.atoms(sp.Indexed) if x in expression.free_symbols}
    indices = {index for entry in entries for index in entry.indices if index.is_Symbol}
    return sorted(indices or entries or expression.free_symbols, key=str)


class _Draw:
    """Random values for the symbols of one point."""

    def __init__(self, random: Random, stage: int, domain: Domain, indices: set[sp.Expr]) -> None:
        self.random, self.stage, self.domain, self.indices = random, stage, domain, indices
        self.free = {x.name for x in domain.general} - domain.names_in_covariances

    def __call__(self, symbol: sp.Basic) -> sp.Basic:
        if isinstance(symbol, sp.MatrixSymbol):
            return self._matrix(symbol)
        random = self.random
        if symbol in self.indices:
            return sp.Integer(random.randint(0, 1 + self.stage))
        value = sp.Integer(random.randint(2, _LARGEST[self.stage]))
        # In a bare formula, a positive symbol may well be a count.
        if self.stage and self.domain.complete and not symbol.is_integer and random.random() < 0.3:
            value = 1 / value
        negative = symbol.is_nonpositive or (not symbol.is_nonnegative and random.random() < 0.25)
        return -value if negative else value

    def _matrix(self, symbol: sp.MatrixSymbol) -> sp.Basic:
        rows, columns = map(int, symbol.shape)
        matrix = sp.ImmutableMatrix(rows, columns, lambda *_: self.random.randint(-2, 3))
        free = symbol.name in self.free and not isinstance(symbol, Symmetric)
        return matrix if free or rows != columns else matrix * matrix.T + sp.eye(rows)
