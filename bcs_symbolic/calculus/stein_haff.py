"""Inverse-Wishart moments of traces, and the Weingarten weights, from the Stein-Haff identity.

With X = W^-1, Y the inverse scale and t = df - dim - 1, integration by parts gives

    t E[X_ab f] = Y_ab E[f] + E[sum_cd (X_ac X_bd + X_ad X_bc) df/dX_cd].

For f a product of traces the last term keeps the degree, so each degree is one linear system
(t - J) x = source. Its solution is held as numerators over `poles(degree)`; a polynomial in t is
the list of its coefficients, highest first.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

from flint import fmpz_mpoly, fmpz_mpoly_ctx
from sympy.utilities.iterables import partitions as _partitions

Partition = tuple[int, ...]  # ascending
Pointed = tuple[int, Partition]  # (a, rest) stands for X^a times the traces tr X^j, j in rest

MAX_TRACE_ORDER = 14


@cache
def partitions(total: int) -> list[Partition]:
    return [tuple(sorted(Counter(parts).elements())) for parts in _partitions(total)]


def poles(degree: int) -> list[int]:
    """The roots of the common denominator: the contents of the cells that `degree` boxes reach."""
    return [2 * j - i for i in range(degree) for j in range(degree // (i + 1))]


def _merge(parts: Partition, *more: int) -> Partition:
    return tuple(sorted(parts + more))


def _moves(a: int, rest: Partition) -> Iterator[tuple[int, Pointed]]:
    """The operator J: the derivative falls on X^a, which it twists or cuts, or joins a trace."""
    if a > 1:
        yield a - 1, (a, rest)
    for i in range(1, a):
        yield 1, (i, _merge(rest, a - i))
    for part, count in Counter(rest).items():
        at = rest.index(part)
        yield 2 * part * count, (a + part, rest[:at] + rest[at + 1 :])


def _solve(degree: int, moves: dict[Any, list], source: dict[Any, list]) -> dict[Any, list]:
    """Solve (t - J) x = source by synthetic division. A zero remainder certifies `poles`."""
    for root in (Counter(poles(degree)) - Counter(poles(degree - 1))).elements():
        source = {
            state: [high - root * low for high, low in zip([*p, 0], [0, *p], strict=True)]
            for state, p in source.items()
        }
    layers = [dict.fromkeys(moves, 0)]
    for step in zip(*(source[state] for state in moves), strict=True):
        last = layers[-1]
        layers.append(
            {
                state: sum([count * last[target] for count, target in row], start)
                for (state, row), start in zip(moves.items(), step, strict=True)
            }
        )
    if any(remainder != 0 for remainder in layers.pop().values()):
        raise ArithmeticError(f"the Stein-Haff system of degree {degree} has another pole")
    return {state: [layer[state] for layer in layers[1:]] for state in moves}


@cache
def weingarten(degree: int) -> dict[Partition, list[int]]:
    """The weight in E[X_12 X_34 ...] of a pairing of the indices by Y, for each coset type."""
    if degree == 0:
        return {(): [1]}
    lower = weingarten(degree - 1)
    zero = [0] * len(next(iter(lower.values())))
    moves = {
        parts: [(count, _merge(rest, a)) for count, (a, rest) in _moves(parts[0], parts[1:])]
        for parts in partitions(degree)
    }
    return _solve(degree, moves, {p: lower[p[1:]] if p[0] == 1 else zero for p in moves})


@cache
def _ring() -> fmpz_mpoly_ctx:
    return fmpz_mpoly_ctx.get(("y", MAX_TRACE_ORDER + 1))


@cache
def matrix_moments(degree: int, white: bool) -> dict[Pointed, list[fmpz_mpoly]]:
    """E[X^a prod tr X^j], in y0 = Y and y_j = tr Y^j. If the scale is `white`, Y = I."""
    states = [(a, rest) for a in range(1, degree + 1) for rest in partitions(degree - a)]
    y = 1 if white else _ring().gen(0)
    source = {(a, rest): [y * c for c in _lower_moment(a - 1, rest, white)] for a, rest in states}
    return _solve(degree, {state: list(_moves(*state)) for state in states}, source)


def _lower_moment(a: int, rest: Partition, white: bool) -> list[fmpz_mpoly]:
    return matrix_moments(a + sum(rest), white)[a, rest] if a else trace_moment(rest, white)


@cache
def trace_moment(parts: Partition, white: bool) -> list[fmpz_mpoly]:
    """E[prod tr X^j], in the variables of `matrix_moments`."""
    if not parts:
        return [_ring().constant(1)]
    moment = matrix_moments(sum(parts), white)[parts[0], parts[1:]]
    return [c * _ring().gen(1) if white else _take_trace(c) for c in moment]


def _take_trace(matrix: fmpz_mpoly) -> fmpz_mpoly:
    y, *traces = _ring().gens()
    total, matrix = _ring().constant(0), matrix / y
    for trace in traces:
        matrix, coefficient = divmod(matrix, y)
        total += coefficient * trace
    return total
