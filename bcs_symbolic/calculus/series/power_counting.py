"""Diagrams whose scalars are folded into one rational function of t, and bounds on their sizes.

A size is an exponent of t. A random matrix is measured as if it were t^(1/2) times a mean of t
terms: then a cumulant of c statistics is t^(c - 1) times smaller than the product of their sizes.
"""

from collections.abc import Iterable, Iterator
from functools import cache, reduce
from math import prod
from operator import mul
from typing import Any

import sympy as sp
from flint import fmpz_poly

from bcs_symbolic.calculus.exact.diagrams import Alphabet, Diagram, Role, Terms, Word, join
from bcs_symbolic.calculus.exact.render import Writer
from bcs_symbolic.calculus.exact.stein_haff import poles
from bcs_symbolic.calculus.floats import error_bound, read_float, read_floats
from bcs_symbolic.calculus.laws import Covariance, Normal, RandomMatrix, Wishart
from bcs_symbolic.calculus.rational import Field, Ratio, atoms_of, number

from .asymptotics import MAX_ORDER, is_rational, leading_power, lowest_power
from .regime import Regime, T

Folded = dict[Diagram, Ratio]


def total(terms: Iterable[tuple[Diagram, Ratio]]) -> Folded:
    sums: Folded = {}
    for diagram, coefficient in terms:
        sums[diagram] = sums[diagram] + coefficient if diagram in sums else coefficient
    return {diagram: c.reduced() for diagram, c in sums.items() if c.numerator != 0}


def multiplied(left: Folded, right: Folded) -> Iterator[tuple[Diagram, Ratio]]:
    return ((join(x, y), a * b) for x, a in left.items() for y, b in right.items())


class Folding:
    """Call it on terms. Scalars that are not rational in t stay as words, as constant traces do."""

    def __init__(self, alphabet: Alphabet, regime: Regime) -> None:
        self._alphabet, self._regime = alphabet, regime
        letters = alphabet.letters
        randoms = {x.value for x in letters if isinstance(x.value, RandomMatrix)}
        scalars = [x.value for x in letters if x.role is Role.SCALAR]
        scalars += [size for x in letters for size in x.shape]
        scalars += [Covariance.of(law).factor for x in randoms for law in x.covariances]
        scalars += [x.df for x in randoms if isinstance(x, Wishart)]
        laws = [Covariance.of(law).matrix for x in randoms for law in x.covariances]
        self._constants = {x.value for x in letters if x.role is Role.MATRIX}.union(laws) - randoms
        spelled = [x for x in self._constants if isinstance(x, sp.MatrixBase)]
        scalars += [entry for x in spelled for entry in x.values() if not entry.has(sp.Float)]
        self._scalars = [regime.scaled(sp.S(x)) for x in set(scalars)]
        atoms = atoms_of(*self._scalars)
        self.field = Field([T, *(x for x in atoms if not x.has(T))])
        self.field.define(T, self.field.read(T) ** -1)
        self._value, self._word_bound = cache(self._new_value), cache(self._new_word_bound)
        self._constant = cache(self._new_constant)

    def __call__(self, terms: Terms) -> Folded:
        return total(self._folded(*term) for term in terms.items())

    def _folded(self, diagram: Diagram, count: Any) -> tuple[Diagram, Ratio]:
        values = {word: self._value(word) for word in diagram}
        factors = [x for word in diagram if (x := values[word]) is not None]
        start = self.field.constant(*count.as_integer_ratio())
        return tuple(word for word in diagram if values[word] is None), reduce(mul, factors, start)

    def _new_value(self, word: Word) -> Ratio | None:
        """A constant word as a rational function, or None if it has to stay a word."""
        value, role, *_ = self._alphabet.letters[word[0]]
        field = self.field
        if role not in (Role.PARAMETER, Role.WEIGHT):
            if self.matrices((word,)):
                return None
            constant = self._constant(word)
            fits = is_rational(constant) and set(atoms_of(constant)) <= set(field.generators)
            return field.read(constant) if fits else None
        scaled = self._regime.scaled(sp.S(value.t if role is Role.WEIGHT else value))
        if not is_rational(scaled):
            raise ValueError(
                f"sizes and degrees of freedom must be rational in {self._regime.growing}"
            )
        x = field.read(scaled)
        if role is Role.PARAMETER:
            return x
        # Cancelling is far cheaper here, in one variable.
        top = fmpz_poly([*reversed(value.numerator)])
        bottom = prod((fmpz_poly([-root, 1]) for root in poles(value.degree)), start=fmpz_poly(1))
        common = top.gcd(bottom)

        def at_x(polynomial: fmpz_poly) -> Ratio:
            terms = map(field.constant, reversed((polynomial // common).coeffs()))
            return reduce(lambda sum_, term: sum_ * x + term, terms, field.constant(0))

        return at_x(top) * at_x(bottom) ** -1

    def matrices(self, diagram: Diagram) -> set[RandomMatrix]:
        values = (self._alphabet.letters[letter].value for word in diagram for letter in word)
        return {value for value in values if isinstance(value, RandomMatrix)}

    def split(self, diagram: Diagram) -> tuple[Diagram, Diagram]:
        """The constant words, and the random ones."""
        random = tuple(word for word in diagram if self.matrices((word,)))
        return tuple(word for word in diagram if word not in random), random

    def scaled(self, constant: Diagram) -> sp.Expr:
        return sp.Mul(*map(self._constant, constant))

    def _new_constant(self, word: Word) -> sp.Expr:
        writer = Writer(self._alphabet)
        if (bits := writer.numbers.bits(word)) and (
            trace := writer.numbers.trace(word)
        ) is not None:
            terms = number(writer.numbers.absolute_trace(word), bits)
            return read_float(number(trace, bits), error_bound(terms)) if trace else sp.S.Zero
        return self._regime.scaled(read_floats(writer.trace(word)))

    def scales(self) -> list[sp.Expr]:
        """The factors, in t, from which any coefficient or constant word gets its size."""
        scales = list(self._scalars)
        matrices = [x for x in self._constants if not isinstance(x, sp.MatrixBase)]
        others = [x for x in self._alphabet.letters if x.role is Role.BASIS]
        others += [x for x in self._constants if not isinstance(x, sp.OneMatrix) and 1 in x.shape]
        # A vector of ones has the length sqrt(dim), but without other vectors it comes in pairs.
        for matrix in (x for x in matrices if others or not isinstance(x, sp.OneMatrix)):
            scales += [factor for factor, _ in self._regime.words(matrix)]
        return scales

    def size(self, coefficient: Ratio) -> int:
        return -lowest_power(coefficient)

    def bound(self, diagram: Diagram) -> sp.Rational:
        """A trace over a growing dimension has cumulants of t^(2 - c), and so counts for less."""
        bounds = [self._word_bound(word) for word in diagram]
        random = [
            full for (_, full), word in zip(bounds, diagram, strict=True) if self.matrices((word,))
        ]
        return sum(size for size, _ in bounds) - (sp.S.Half if random and all(random) else 0)

    def _new_word_bound(self, word: Word) -> tuple[sp.Rational, bool]:
        """The size of a trace, and whether the rank of its product grows."""
        if not self.matrices((word,)):
            # Any bound serves for a constant that is zero.
            return -min(leading_power(self._constant(word)), MAX_ORDER), False
        letters = [self._alphabet.letters[x] for x in word]
        ranks = [self._growth(size) for x in letters for size in x.shape]
        ranks += [self._growth(x.value.df) for x in letters if isinstance(x.value, Wishart)]
        ranks += [0 for x in letters if isinstance(x.value, sp.OneMatrix)]
        norms = [self._norm(x.value, x.inverted) for x in letters if x.role is Role.MATRIX]
        return sum(norms) + min(ranks), min(ranks) >= 1

    def _growth(self, scalar: Any) -> sp.Rational:
        return -leading_power(self._regime.scaled(sp.S(scalar)))

    def _norm(self, matrix: sp.MatrixExpr, inverted: bool = False) -> sp.Rational:
        if not isinstance(matrix, RandomMatrix):
            words = self._regime.words(sp.Inverse(matrix) if inverted else matrix)
            return max(-leading_power(factor) for factor, _ in words)
        spread = sum(self._norm(law, inverted) for law in matrix.covariances)
        terms = max(1, *map(self._growth, matrix.shape))
        if isinstance(matrix, Normal):
            return (spread + terms) / sp.S(2)
        terms = max(terms, self._growth(matrix.df))
        if not inverted:
            return spread + terms
        # An inverse settles only if the degrees of freedom outgrow the dimension.
        return spread - terms if self._growth(matrix.df - matrix.rows) == terms else sp.oo
