"""Words in matrices of numbers, multiplied out exactly by FLINT. Floats are rounded at the end."""

from functools import cache, reduce
from operator import mul
from typing import Any

import sympy as sp
from flint import fmpq, fmpq_mat

from bcs_symbolic.calculus.rational import number

from .diagrams import Alphabet, Role, Word


class Explicit:
    def __init__(self, alphabet: Alphabet) -> None:
        self._letters = alphabet.letters
        self._letter, self.product = cache(self._new_letter), cache(self._new_product)
        self._bits = cache(self._new_bits)

    def _new_letter(self, at: int) -> Any:
        """A FLINT matrix, or None unless the letter is a matrix of numbers."""
        value, role, shape, inverted, transposed = self._letters[at]
        if role is Role.BASIS and all(sp.S(x).is_Integer for x in (value, *shape)):
            matrix = fmpq_mat([[int(i == value)] for i in range(shape[0] * shape[1])])
        elif isinstance(value, sp.MatrixBase) and all(map(_is_plain, entries := value.flat())):
            matrix = fmpq_mat(*value.shape, [fmpq(x.p, x.q) for x in map(sp.Rational, entries)])
        else:
            return None
        if inverted:
            try:
                matrix = matrix.inv()
            except ZeroDivisionError:
                raise ValueError(f"{value} is not invertible") from None
        return matrix.transpose() if transposed else matrix

    def _new_product(self, word: Word) -> Any:
        """None unless every letter is a matrix of numbers."""
        if not word or any(self._letter(x) is None for x in word):
            return None
        last = self._letter(word[-1])
        return self.product(word[:-1]) * last if word[1:] else last

    def _new_bits(self, at: int) -> int:
        value = self._letters[at].value
        entries = value.flat() if isinstance(value, sp.MatrixBase) else []
        return max((x._prec for x in entries if x.is_Float), default=0)

    def bits(self, word: Word) -> int:
        """The precision that SymPy's arithmetic would give, or zero if all is exact."""
        return max(map(self._bits, word), default=0)

    def trace(self, word: Word) -> fmpq | None:
        matrix = self.product(word)
        return None if matrix is None else sum(matrix[i, i] for i in range(matrix.nrows()))

    def absolute_trace(self, word: Word) -> fmpq:
        """The trace with every entry made positive, which sets the scale of its rounding."""
        letters = [self._letter(x).tolist() for x in word]
        product = reduce(
            mul, [fmpq_mat([[abs(x) for x in row] for row in rows]) for rows in letters]
        )
        return sum(product[i, i] for i in range(product.nrows()))

    def entries(self, word: Word) -> list[list[sp.Expr]]:
        bits = self.bits(word)
        return [[number(x, bits) for x in row] for row in self.product(word).tolist()]


def _is_plain(entry: Any) -> bool:
    return entry.is_Rational or entry.is_Float
