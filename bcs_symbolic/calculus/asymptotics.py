"""Expansions in a regime where some symbols grow in proportion and the others stay fixed."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import count, product
from operator import add, mul

import sympy as sp
from flint import fmpq_mpoly
from sympy.matrices.expressions.matexpr import MatrixElement

from .inputs import as_expression, refuse_namesakes
from .rational import Field, Ratio, atoms_of, coefficients, normal_form

MAX_ORDER = 200


def expand_in(
    expression: sp.Expr, *, growing: sp.Symbol | Iterable[sp.Symbol], order: int
) -> sp.Expr:
    """Scale the `growing` symbols by t, keep the terms through t^-order, and set t = 1.

    `growing=[n]` is the regime with m fixed, and `growing=[n, m]` the one with m/n fixed.
    Matrices and their traces count as fixed.
    """
    symbols = [growing] if isinstance(growing, sp.Basic) else list(growing)
    if not symbols or not all(isinstance(symbol, sp.Symbol) for symbol in symbols):
        raise ValueError(f"growing must list one or more symbols, got {growing}")
    if not isinstance(order, int | sp.Rational):
        raise ValueError(f"order must be an integer or a SymPy Rational, got {order}")

    if order > MAX_ORDER:
        raise ValueError(f"order {order} is past the limit of {MAX_ORDER}")
    expression = as_expression(expression)
    refuse_namesakes(expression, *symbols)

    def expand(part: sp.Expr) -> sp.Expr:
        if isinstance(part, sp.MatrixBase):
            return part.applyfunc(expand)
        if isinstance(part, sp.MatAdd):
            return sp.MatAdd(*map(expand, part.args)).doit(deep=False)
        if part.is_Matrix:
            factor, matrices = part.as_coeff_matrices()
            return expand(factor) * sp.prod(matrices[1:], start=matrices[0])
        return sp.Add(*series_terms(part, symbols, order).values())

    return expand(expression)


def series_terms(
    expression: sp.Expr, growing: Sequence[sp.Symbol], order: int | sp.Rational
) -> dict[sp.Rational, sp.Expr]:
    """The non-zero terms of `expand_in` for a scalar, by their power of 1/t."""
    # Cancellation and division use up terms, so go deeper until enough are left.
    for extra in (0, 1, 2, 4, 8):
        series = _series(expression, tuple(growing), int(sp.floor(order)) + extra)
        if series is not None and series.known_below > order:
            return {power: term for power, term in sorted(series.terms.items()) if power <= order}
    raise ValueError(f"{expression} has no expansion in powers of the growing symbols")


@dataclass(frozen=True)
class _Series:
    """Terms by their power of 1/t, which are right for every power below `known_below`."""

    terms: dict[sp.Rational, sp.Expr]
    known_below: sp.Rational

    @classmethod
    def of(
        cls, terms: Iterable[tuple[sp.Rational, sp.Expr]], known_below: sp.Rational
    ) -> "_Series":
        sums: dict[sp.Rational, sp.Expr] = defaultdict(lambda: sp.S.Zero)
        for power, term in terms:
            if power < known_below:
                sums[sp.S(power)] += term
        forms = {power: normal_form(total) for power, total in sums.items()}
        return cls({power: form for power, form in forms.items() if form != 0}, known_below)

    @property
    def lowest(self) -> sp.Rational:
        return min(self.terms, default=self.known_below)

    def __add__(self, other: "_Series") -> "_Series":
        known = min(self.known_below, other.known_below)
        return self.of([*self.terms.items(), *other.terms.items()], known)

    def __mul__(self, other: "_Series") -> "_Series":
        known = min(self.lowest + other.known_below, other.lowest + self.known_below)
        pairs = product(self.terms.items(), other.terms.items())
        return self.of(((i + j, a * b) for (i, a), (j, b) in pairs), known)

    def through(self, function: Callable[[sp.Expr], sp.Expr]) -> "_Series":
        """Taylor's series of a function, for a series that does not grow."""
        x, centre = sp.Dummy(), self.terms.get(0, sp.S.Zero)
        change = self + self.of([(0, -centre)], sp.oo)
        total, power = self.of([], self.known_below), self.of([(0, 1)], sp.oo)
        for k in count():
            if power.lowest >= self.known_below:
                break
            slope = sp.diff(function(x), x, k).xreplace({x: centre}) / sp.factorial(k)
            total, power = total + power * self.of([(0, slope)], sp.oo), power * change
        return total


@lru_cache(maxsize=4096)
def _series(expression: sp.Expr, growing: tuple[sp.Symbol, ...], depth: int) -> _Series | None:
    """None if this depth is too shallow to find a leading term, or if there is none."""
    if _is_rational(expression, growing):
        atoms = atoms_of(expression)
        t = sp.Dummy("t", positive=True)
        field = Field(dict.fromkeys([t, *(x for x in growing if x.is_Symbol), *atoms]))
        for atom in atoms:
            if degree := _degree(atom, growing):
                field.define(atom, field.read(atom) * field.read(t) ** -degree)
        terms = laurent(field.read(expression), depth)
        return _Series({sp.S(k): field.write(term) for k, term in terms.items()}, sp.S(depth + 1))
    is_power = expression.is_Pow and expression.exp.is_Rational
    is_function = expression.is_Function and len(expression.args) == 1
    if not (expression.is_Add or expression.is_Mul or is_power or is_function):
        return None
    arguments = [expression.base] if is_power else expression.args
    if expression.is_Mul:
        # Taken apart, n^5 and 1/q^7 would each use up the other's terms.
        plain, others = sp.sift(arguments, lambda x: _is_rational(x, growing), binary=True)
        arguments = [sp.Mul(*plain), *others] if plain else others
    parts = [part for x in arguments if (part := _series(x, growing, depth)) is not None]
    if len(parts) < len(arguments):
        return None
    if expression.is_Add or expression.is_Mul:
        return reduce(add if expression.is_Add else mul, parts)
    (inner,) = parts
    if is_function:
        return inner.through(expression.func) if inner.lowest >= 0 < inner.known_below else None
    if not inner.terms:
        return None
    lead, exponent = inner.terms[inner.lowest], expression.exp
    relative = inner * _Series({-inner.lowest: 1 / lead}, sp.oo)
    return relative.through(lambda x: x**exponent) * _Series(
        {inner.lowest * exponent: lead**exponent}, sp.oo
    )


def _is_rational(expression: sp.Expr, growing: Sequence[sp.Symbol]) -> bool:
    """Traces, entries and sums over indices keep their form, whatever their sizes."""
    held = sp.Symbol | sp.Trace | MatrixElement | sp.Indexed | sp.Sum
    return all(isinstance(x, held) or not x.has(*growing) for x in atoms_of(expression))


def _degree(atom: sp.Expr, growing: Sequence[sp.Symbol]) -> int:
    """The power of t that an atom gains. An `IndexedBase` grows in every entry."""
    if not isinstance(atom, sp.Sum):
        return int((atom.base if isinstance(atom, sp.Indexed) else atom) in growing)
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(atom.function)]
    arrays = [x for x in growing if isinstance(x, sp.IndexedBase)]
    powers = [(base, exponent) for base, exponent in powers if base.has(*arrays)]
    if not all(isinstance(x, sp.Indexed | sp.Sum) and k.is_Integer for x, k in powers):
        raise ValueError(f"{atom} must be a sum of products of powers of the growing entries")
    return sum(_degree(base, growing) * int(exponent) for base, exponent in powers)


def laurent(ratio: Ratio, order: int) -> dict[int, Ratio]:
    """The non-zero coefficients of a function in its first generator, through the given power."""
    if ratio.numerator == 0:
        return {}
    ratio = ratio.reduced()
    first = _lowest_power(ratio.numerator) - _lowest_power(ratio.denominator)
    top, bottom = (_leading(x, order - first + 1) for x in (ratio.numerator, ratio.denominator))
    # Long division, with the j-th quotient held over bottom[0]^(j + 1) so that it stays polynomial.
    quotients: list[fmpq_mpoly] = []
    for j in range(order - first + 1):
        known = (bottom[i] * quotients[j - i] * bottom[0] ** (i - 1) for i in range(1, j + 1))
        quotients.append(top[j] * bottom[0] ** j - sum(known))
    return {
        first + j: Ratio(quotient, bottom[0] ** (j + 1)).reduced()
        for j, quotient in enumerate(quotients)
        if quotient != 0
    }


def _lowest_power(polynomial: fmpq_mpoly) -> int:
    return int(polynomial.term_content().degrees()[0])


def _leading(polynomial: fmpq_mpoly, length: int) -> list[fmpq_mpoly]:
    """So many coefficients in the first generator, from its lowest power up."""
    variable = polynomial.context().gen(0)
    found = coefficients(polynomial / variable ** _lowest_power(polynomial), variable)
    return [next(found, 0 * variable) for _ in range(length)]
