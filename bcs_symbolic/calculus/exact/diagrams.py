"""Products of traces in a normal form, and the one way of rewiring them that every rule uses.

A word is a tuple of letters and stands for the trace of their product. A diagram is a sorted tuple
of words and stands for their product. Scalars are one-letter words, and a matrix M is held as
tr(M H) for a placeholder H, so every expression is a rational combination of diagrams.
"""

from collections import defaultdict
from collections.abc import Container, Iterable
from enum import Enum, auto
from fractions import Fraction
from functools import cache
from operator import eq
from typing import Any, NamedTuple

import sympy as sp

Word = tuple[int, ...]
Diagram = tuple[Word, ...]
Terms = dict[Diagram, Fraction | int]
# A matrix is a combination of products, each a diagram times an open word.
Products = list[tuple[Fraction | int, Diagram, Word]]
Place = tuple[int, int]  # which word of a diagram, and which letter of that word

MAX_DIAGRAMS = 400_000


class Role(Enum):
    MATRIX = auto()  # constant, Wishart, or the centred part of a Gaussian
    BASIS = auto()  # the unit vector with a given index
    HELD = auto()  # a sum of vectors that is not yet multiplied out
    HOLE = auto()  # the placeholder H
    MARK = auto()  # the open end of a pairing under construction
    SCALAR = auto()  # a factor of the user's
    PARAMETER = auto()  # a dimension or a number of degrees of freedom
    WEIGHT = auto()  # a rational function from the Stein-Haff recursion


_SCALARS = (Role.SCALAR, Role.PARAMETER, Role.WEIGHT)


class Letter(NamedTuple):
    value: Any
    role: Role = Role.MATRIX
    shape: tuple[Any, Any] = (1, 1)
    inverted: bool = False
    transposed: bool = False


class Alphabet:
    """Numbers the letters of one computation and knows their algebra."""

    def __init__(self, symmetric: Iterable[sp.MatrixExpr]) -> None:
        self.letters: list[Letter] = []
        self._symmetric = set(symmetric)
        self._numbers: dict[Letter, int] = {}
        self._transposes: list[int] = []
        self._inverses: dict[int, int] = {}
        self._identities: set[int] = set()
        self.narrow: set[int] = set()
        self.trace, self.transpose = cache(self._trace), cache(self._transpose)

    def add(self, letter: Letter) -> int:
        if letter not in self._numbers:
            number = self._append(letter)
            if letter.role in (Role.BASIS, Role.HELD, Role.HOLE) or self._is_unsymmetric(letter):
                mirror = letter._replace(shape=letter.shape[::-1], transposed=not letter.transposed)
                self._transposes[number] = self._append(mirror)
                self._transposes[-1] = number
        return self._numbers[letter]

    def matrix(self, value: sp.MatrixExpr, inverted: bool = False) -> int:
        inverted = inverted and not isinstance(value, sp.Identity)
        return self.add(Letter(value, Role.MATRIX, value.shape, inverted))

    def scalar(self, value: Any, role: Role) -> Word:
        return (self.add(Letter(value, role)),)

    def _append(self, letter: Letter) -> int:
        number = self._numbers[letter] = len(self.letters)
        self.letters.append(letter)
        self._transposes.append(number)
        if letter.role in _SCALARS:
            self.narrow.add(number)
            return number
        inverse = self._numbers.get(letter._replace(inverted=not letter.inverted))
        if inverse is not None:
            self._inverses.update({number: inverse, inverse: number})
        if letter.transposed and _picks_rows(letter.value):  # R R' = I, though R'R is not
            self._inverses[number] = number - 1
        if isinstance(letter.value, sp.Identity):
            self._identities.add(number)
        if letter.shape[1] == 1:
            self.narrow.add(number)
        return number

    def _is_unsymmetric(self, letter: Letter) -> bool:
        value = letter.value
        if letter.role is not Role.MATRIX or value in self._symmetric or value.shape == (1, 1):
            return False
        return value.transpose() != value

    def _transpose(self, word: Word) -> Word:
        return tuple(map(self._transposes.__getitem__, word[::-1]))

    def _trace(self, word: Word) -> Diagram:
        """The normal form of one trace: cancelled, cut where it is 1 wide, and least rotated."""
        neighbours = map(eq, map(self._inverses.get, word), word[-1:] + word)
        if any(neighbours) or not self._identities.isdisjoint(word):
            word, size = self._cancel(word)
            if not word:
                return () if size == 1 else (self.scalar(size, Role.PARAMETER),)
        if self.narrow.isdisjoint(word):
            return (self._least(word),)
        return tuple(map(self._least, self._cut(word)))

    def _cancel(self, word: Word) -> tuple[Word, Any]:
        """What is left of a word, and the size of the identity that it is if nothing is."""
        kept: list[int] = []
        last = word[0]
        for letter in word:
            if kept and self._inverses.get(letter) == kept[-1]:
                last = kept.pop()
            elif letter not in self._identities:
                kept.append(letter)
        while len(kept) > 1 and self._inverses.get(kept[0]) == kept[-1]:
            kept, last = kept[1:-1], kept[-1]
        return tuple(kept), self.letters[last].shape[0]

    def _cut(self, word: Word) -> list[Word]:
        ends = [i + 1 for i, letter in enumerate(word) if letter in self.narrow]
        if len(ends) < 2:
            return [word]
        stops = [*ends[1:], ends[0] + len(word)]
        return [(word + word)[start:stop] for start, stop in zip(ends, stops, strict=True)]

    def _least(self, word: Word) -> Word:
        mirror, size = self._transpose(word), len(word)
        first = min(word + mirror)
        turns = []
        for side in word, mirror:
            twice, at = side + side, -1
            for _ in range(side.count(first)):
                at = side.index(first, at + 1)
                turns.append(twice[at : at + size])
        return min(turns)

    def replace(self, diagram: Diagram, place: Place, by: Word) -> Diagram:
        """Put a word in the place of one letter."""
        i, p = place
        word = diagram[i]
        return self.close([word[:p] + by + word[p + 1 :]], diagram[:i] + diagram[i + 1 :])

    def rewire(
        self, diagram: Diagram, a: Place, b: Place, u: Word, v: Word
    ) -> tuple[list[Word], list[Word], Diagram]:
        """Swap the entries a[1,2] b[3,4] for u[1,3] v[2,4], and for u[1,4] v[2,3].

        Returns the new words of either way, not yet normalised, and the untouched words.
        """
        (i, p), (j, q) = a, b
        after = diagram[i][p + 1 :] + diagram[i][:p]
        low, high = (i, j) if i < j else (j, i)
        others = diagram[:low] + diagram[low + 1 : high] + diagram[high + 1 :]
        if i == j:
            gap = (q - p - 1) % len(diagram[i])
            between, beyond = after[:gap], after[gap + 1 :]
            parallel = [u + self.transpose(between) + v + beyond]
            return parallel, [u + beyond, self.transpose(v) + between], others
        second = diagram[j][q + 1 :] + diagram[j][:q]
        tail = self.transpose(v) + after
        return [u + self.transpose(second) + tail], [u + second + tail], others

    def close(self, words: list[Word], others: Diagram = ()) -> Diagram:
        return tuple(sorted(sum(map(self.trace, words), others)))


def _picks_rows(value: Any) -> bool:
    sliced = isinstance(value, sp.MatrixSlice) and isinstance(value.parent, sp.Identity)
    return sliced and value.cols == value.parent.cols


def join(*diagrams: Diagram) -> Diagram:
    return tuple(sorted(sum(diagrams, ())))


def places(diagram: Diagram, letters: Container[int]) -> list[Place]:
    return [(i, p) for i, word in enumerate(diagram) for p, x in enumerate(word) if x in letters]


def collect(terms: Iterable[tuple[Diagram, Fraction | int]]) -> Terms:
    total: Terms = defaultdict(int)
    for diagram, coefficient in terms:
        total[diagram] += coefficient
    return {diagram: coefficient for diagram, coefficient in total.items() if coefficient}


def check_size(count: int) -> None:
    if count > MAX_DIAGRAMS:
        raise ValueError(f"this moment needs more than {MAX_DIAGRAMS:,} terms, which is the limit")


def multiply(left: Terms, right: Terms) -> Terms:
    check_size(len(left) * len(right))
    return collect((join(x, y), a * b) for x, a in left.items() for y, b in right.items())


def times(left: Products, right: Products) -> Products:
    check_size(len(left) * len(right))
    return [(a * b, join(d, e), v + w) for a, d, v in left for b, e, w in right]
