"""Wishart moments of traces and bilinear forms, and Weingarten's weights, by Stein and Haff.

With X = W^-1, Y the inverse scale and t = df - dim - 1, integration by parts gives

    t E[X_ab f] = Y_ab E[f] + E[sum_cd (X_ac X_bd + X_ad X_bc) df/dX_cd].

The last term is an operator J that rewires the new factor with each of the others. It is a
Jucys-Murphy element and the expectation is central, so J may act on the result instead:

    E[X_ab f] = (t - J)^-1 Y_ab E[f],   and likewise   E[W_ab f] = (df + J) Sigma_ab E[f].

So each factor costs one sparse system. Solutions are held as numerators over `poles(degree)`, and a
polynomial is the list of its coefficients, highest first.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import accumulate, chain, repeat
from math import prod
from operator import add, itemgetter, mul, sub
from typing import Any

from .diagrams import check_size

Partition = tuple[int, ...]  # ascending
Form = tuple[int, int, int]  # (a, u, v) stands for u' X^a v, with numbered ends u <= v
Product = tuple[Partition, tuple[Form, ...]]  # of the traces tr X^j, and of forms
State = tuple[int, int, Partition, tuple[Form, ...]]  # u' X^a, still open, times a product
Vector = list[int]
Operator = Callable[[Vector], Iterable[int]]


@cache
def partitions(total: int, least: int = 1) -> list[Partition]:
    firsts = range(least, total // 2 + 1)
    return [*((i, *rest) for i in firsts for rest in partitions(total - i, i)), (total,)]


@cache
def poles(degree: int) -> list[int]:
    """The roots of the common denominator: the contents of the cells that `degree` boxes reach."""
    return [2 * j - i for i in range(degree) for j in range(degree // (i + 1))]


def _new_poles(degree: int) -> list[int]:
    return [2 * (degree // i - 1) - (i - 1) for i in range(1, degree + 1) if degree % i == 0]


@lru_cache(maxsize=4096)
def _merge(parts: tuple, part: Any) -> tuple:
    return tuple(sorted((*parts, part)))


@lru_cache(maxsize=4096)
def _picks(parts: tuple) -> list[tuple[Any, int, tuple]]:
    """Each distinct part, with its number of copies and the other parts."""
    firsts = {part: parts.index(part) for part in parts}
    return [(part, parts.count(part), parts[:i] + parts[i + 1 :]) for part, i in firsts.items()]


def form(length: int, u: int, v: int) -> Form:
    return (length, u, v) if u <= v else (length, v, u)


def _moves(a: int, u: int, traces: Partition, forms: tuple) -> Iterator[tuple[int, State]]:
    """J twists or cuts the open power, joins a trace to it, or swaps its far end with a form's."""
    if a > 1:
        yield a - 1, (a, u, traces, forms)
    for i in range(1, a):
        yield 1, (i, u, _merge(traces, a - i), forms)
    for j, copies, others in _picks(traces):
        yield 2 * j * copies, (a + j, u, others, forms)
    for (b, *ends), copies, others in _picks(forms):
        for near, far in (ends, ends[::-1]):
            for i in range(1, b + 1):
                yield copies, (i, near, traces, _merge(others, form(a + b - i, u, far)))


def _sparse(rows: Sequence[list[tuple[int, int]]]) -> Operator:
    """The matrix whose rows list (entry, column). Running sums keep every loop out of Python."""
    # Two zeros come first, which start the sums and make each getter return a tuple.
    entries, columns = zip((0, 0), (0, 0), *chain.from_iterable(rows), strict=True)
    gather, row_ends = itemgetter(*columns), itemgetter(*accumulate(map(len, rows), initial=1))

    def times(vector: Vector) -> Iterable[int]:
        sums = row_ends(list(accumulate(map(mul, entries, gather(vector)))))
        return map(sub, sums[1:], sums)

    return times


def _rewiring(start: Iterable[State]) -> tuple[list[State], Operator]:
    """The states that J reaches from these, which stay first, and J on their coefficients."""
    states = list(start)
    rows: dict[State, list] = {state: [] for state in states}
    for column, state in enumerate(states):
        for count, target in _moves(*state):
            if (row := rows.get(target)) is None:
                row = rows[target] = []
                states.append(target)
            row.append((count, column))
        check_size(len(states))
    return states, _sparse(list(rows.values()))


def _check_remainder(remainder: Vector, degree: int) -> None:
    if any(remainder):
        raise ArithmeticError(f"the Stein-Haff system of degree {degree} has another pole")


def _solve(degree: int, rewire: Operator, source: list[Vector]) -> list[Vector]:
    """Solve (t - J) x = source by synthetic division. A zero remainder certifies `poles`."""
    zero = [0] * len(source[0])
    for root in _new_poles(degree):
        pairs = zip([*source, zero], [zero, *source], strict=True)
        source = [list(map(sub, high, map(mul, repeat(root), low))) for high, low in pairs]
    *layers, remainder = accumulate(source, lambda last, step: list(map(add, step, rewire(last))))
    _check_remainder(remainder, degree)
    return layers


def _solve_at(t: int, degree: int, rewire: Operator, source: Vector) -> Vector:
    """The same at one t, by interpolating 1 / (t - J) at the poles, which are J's eigenvalues."""
    top, bottom = [0] * len(source), 1
    for root in dict.fromkeys(poles(degree)):
        if any(source):
            top, bottom = (
                list(map(add, source, map(mul, repeat(t - root), top))),
                bottom * (t - root),
            )
            source = list(map(sub, rewire(source), map(mul, repeat(root), source)))
    _check_remainder(source, degree)
    factor = prod(t - root for root in _new_poles(degree))
    return [x * factor // bottom for x in top]


def _multiply(df: int | None, rewire: Operator, source: list[Vector]) -> list[Vector]:
    """(df + J) source."""
    if df is not None:
        return [list(map(add, map(mul, repeat(df), source[0]), rewire(source[0])))]
    pairs = zip([*source[1:], [0] * len(source[0])], source, strict=True)
    return [source[0], *(list(map(add, low, rewire(high))) for low, high in pairs)]


def merged(terms: Iterable[tuple[Any, Sequence[int]]]) -> dict[Any, tuple[int, ...]]:
    """Add up the polynomials that share a key."""
    sums: dict[Any, tuple[int, ...]] = {}
    for key, polynomial in terms:
        sums[key] = tuple(map(add, sums[key], polynomial) if key in sums else polynomial)
    return sums


@lru_cache(maxsize=256)
def moment(product: Product, inverse: bool, at: int | None) -> dict[Product, tuple[int, ...]]:
    """The mean of a product in W^-1 or W, as products in Y or Sigma.

    Their coefficients are polynomials in t or df, or constants if that is the number `at`.
    """
    traces, forms = product
    if not traces and not forms:
        return {product: (1,)}
    # The traces are built first, while no form can take an end from them.
    length, u, v = forms[-1] if forms else (traces[-1], 0, 0)
    lower = moment((traces, forms[:-1]) if forms else (traces[:-1], ()), inverse, at)
    states: list[State] = [(0, u, *key) for key in lower]
    layers = [list(layer) for layer in zip(*lower.values(), strict=True)]
    total = sum(traces) + sum(a for a, _, _ in forms)
    for degree in range(total - length + 1, total + 1):
        states, rewire = _rewiring((state[0] + 1, *state[1:]) for state in states)
        layers = [layer + [0] * (len(states) - len(layer)) for layer in layers]
        if not inverse:
            layers = _multiply(at, rewire, layers)
        elif at is None:
            layers = _solve(degree, rewire, layers)
        else:
            layers = [_solve_at(at, degree, rewire, layers[0])]
    closed = (
        (loops, _merge(others, form(a, end, v))) if forms else (_merge(loops, a), ())
        for a, end, loops, others in states
    )
    return merged(zip(closed, zip(*layers, strict=True), strict=True))


@cache
def weingarten(degree: int) -> dict[Partition, tuple[int, ...]]:
    """The weight in E[X_12 X_34 ...] of a pairing of the indices by Y, for each coset type."""
    if degree == 0:
        return {(): (1,)}
    lower = weingarten(degree - 1)
    zero = (0,) * len(next(iter(lower.values())))
    index = {parts: i for i, parts in enumerate(partitions(degree))}
    rows = [
        [(c, index[_merge(rest, a)]) for c, (a, _, rest, _) in _moves(p[0], 0, p[1:], ())]
        for p in index
    ]
    source = zip(*(lower[p[1:]] if p[0] == 1 else zero for p in index), strict=True)
    layers = _solve(degree, _sparse(rows), [list(layer) for layer in source])
    return dict(zip(index, zip(*layers, strict=True), strict=True))
