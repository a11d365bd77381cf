"""From diagrams with no random letter left back to SymPy expressions."""

from collections import Counter, defaultdict
from fractions import Fraction
from functools import cache, reduce
from math import prod
from operator import add, mul

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from .diagrams import Alphabet, Diagram, Role, Terms, Word
from .rational import Field, Ratio
from .stein_haff import poles

Coefficient = tuple[tuple[Diagram, Fraction | int], ...]

# Past this many terms, numerators are not factored, and terms share their denominators.
_MANY = 60
_FEW = 8  # the same for a sum of matrices, which is slower to tidy


def render(alphabet: Alphabet, terms: Terms, shape: tuple[sp.Expr, sp.Expr]) -> sp.Expr:
    """Each product of traces, times its coefficient as one rational function."""
    numeric = {
        (number,)
        for number, letter in enumerate(alphabet.letters)
        if letter.role in (Role.PARAMETER, Role.WEIGHT)
    }
    groups = defaultdict(list)
    for diagram, coefficient in terms.items():
        numbers = tuple([word for word in diagram if word in numeric])
        groups[tuple([word for word in diagram if word not in numeric])].append(
            (numbers, coefficient)
        )
    writer = Writer(alphabet, tidy=len(groups) <= _MANY)
    sums: dict[Word, dict[tuple, list]] = defaultdict(lambda: defaultdict(list))
    for diagram, coefficient_terms in groups.items():
        numerator, reciprocal = writer.coefficient(tuple(coefficient_terms))
        if 0 not in numerator:
            matrix = next((word for word in diagram if writer.is_open(word)), ())
            traces = [writer.power(*x) for x in Counter(diagram).items() if x[0] != matrix]
            sums[matrix][reciprocal].append(writer.product([*numerator, *traces]))
    scalars = {
        matrix: writer.sum([writer.product([writer.sum(tops), *r]) for r, tops in parts.items()])
        for matrix, parts in sums.items()
    }
    return scalars.get((), sp.S.Zero) if shape == (1, 1) else writer.matrix_sum(scalars, shape)


def _wrapped(index: sp.Expr, size: sp.Expr) -> sp.Expr:
    """An index that may yet turn out negative, in a form that then counts from the end."""
    return index if index.is_nonnegative or (index - size).is_Integer else sp.Mod(index, size)


def _unit_vector(index: sp.Expr, size: sp.Expr) -> sp.MatrixExpr:
    index = _wrapped(index, size)
    if size.is_Integer:
        return sp.ImmutableMatrix([sp.KroneckerDelta(k, index) for k in range(size)])
    return sp.Identity(size)[:, index]


class Writer:
    def __init__(self, alphabet: Alphabet, tidy: bool) -> None:
        self.alphabet = alphabet
        letters = alphabet.letters
        values = [x.value for x in letters if x.role is Role.PARAMETER]
        values += [x.value.t for x in letters if x.role is Role.WEIGHT]
        symbolic = {sp.sympify(value) for value in values if not sp.sympify(value).is_Rational}
        self.field = Field(sorted(symbolic, key=sp.default_sort_key))
        self.holes = {number for number, x in enumerate(letters) if x.role is Role.HOLE}
        units = [x for x in letters if x.role is Role.BASIS] if self.holes else []
        self.explicit = any(isinstance(x.value, sp.MatrixBase) for x in letters) or any(
            sp.sympify(prod(x.shape)).is_Integer for x in units
        )
        self.tidy = tidy or self.explicit
        self.product, self.sum = self.field.builder.product, self.field.builder.sum
        self.coefficient = cache(self._coefficient)
        self.trace = cache(self._trace)
        self.power = cache(self._power)
        self.value = cache(self._value)
        self.letter = cache(self._letter)
        self.rank = cache(self._rank)
        self.denominator = cache(self._denominator)

    def _power(self, word: Word, count: int) -> sp.Expr:
        return self.trace(word) ** count

    def is_open(self, word: Word) -> bool:
        return not self.holes.isdisjoint(word)

    def _denominator(self, t: sp.Expr, degree: int) -> Ratio:
        variable = self.field.read(t).numerator
        return Ratio(self.field.one, prod([variable - root for root in poles(degree)]))

    def _value(self, number: int) -> Ratio:
        letter = self.alphabet.letters[number]
        if letter.role is Role.PARAMETER:
            return self.field.read(sp.sympify(letter.value))
        t, degree, coefficients = letter.value
        variable = self.field.read(t).numerator
        numerator = reduce(lambda total, c: total * variable + c, coefficients, 0 * variable)
        return Ratio(numerator, self.denominator(t, degree).denominator)

    def _coefficient(self, terms: Coefficient) -> tuple[list[sp.Expr], tuple[sp.Expr, ...]]:
        """A sum of products of parameters and weights, as factors above and below the line."""
        field = self.field
        ratios = [
            reduce(mul, [self.value(x) for (x,) in words], field.constant(*c.as_integer_ratio()))
            for words, c in terms
        ]
        total = reduce(add, ratios)
        if self.tidy:
            return field.factors(total), ()
        return [field.polynomial(total.numerator)], tuple(field.reciprocal(total.denominator))

    def _letter(self, number: int) -> sp.MatrixExpr:
        letter = self.alphabet.letters[number]
        matrix = letter.value
        if letter.role is Role.BASIS:
            matrix = _unit_vector(letter.value, sp.sympify(prod(letter.shape)))
        if letter.inverted:
            matrix = sp.Inverse(matrix) if isinstance(matrix, sp.MatMul) else matrix.inv()
        return matrix.T if letter.transposed else matrix

    def _rank(self, number: int) -> tuple:
        """Orders letters by what they are, so that a trace reads the same in every result."""
        x = self.alphabet.letters[number]
        plain = x.role is Role.MATRIX
        return (
            x.role is not Role.HOLE,
            x.shape[0] != 1,
            plain,
            x.transposed,
            str(x.value),
            x.inverted,
        )

    def _oriented(self, word: Word) -> Word:
        mirrors = word, self.alphabet.transpose(word)
        first = min(mirrors[0] + mirrors[1], key=self.rank)
        turns = [w[i:] + w[:i] for w in mirrors for i, x in enumerate(w) if x == first]
        return min(turns, key=lambda turn: list(map(self.rank, turn))) if turns[1:] else turns[0]

    def _factors(self, word: Word) -> list[sp.MatrixExpr]:
        """The matrices of a word, with a run of one letter written as a power."""
        runs: list[list[int]] = []
        for number in word:
            if runs and runs[-1][0] == number:
                runs[-1][1] += 1
            else:
                runs.append([number, 1])
        return [self.letter(x) if count == 1 else self.letter(x) ** count for x, count in runs]

    def _matrix(self, word: Word) -> sp.MatrixExpr:
        factors = self._factors(word)
        if self.explicit or len(factors) == 1:
            return reduce(mul, factors)
        return sp.Basic.__new__(sp.MatMul, *factors)

    def _trace(self, word: Word) -> sp.Expr:
        letters = self.alphabet.letters
        if letters[word[0]].role is Role.SCALAR:
            return letters[word[0]].value
        word = self._oriented(word)
        row, column = (
            letters[x].value if letters[x].role is Role.BASIS else None for x in (word[0], word[-1])
        )
        if row is None and column is None:
            matrix = self._matrix(word)
            return (
                matrix.trace()
                if isinstance(matrix, sp.MatrixBase)
                else sp.Basic.__new__(sp.Trace, matrix)
            )
        inner = word[row is not None : len(word) - (column is not None)]
        if not inner:
            size = prod(letters[word[0]].shape)
            return sp.KroneckerDelta(_wrapped(row, size), _wrapped(column, size))
        return MatrixElement(self._matrix(inner), row or 0, column or 0)

    def matrix_sum(self, scalars: dict[Word, sp.Expr], shape: tuple) -> sp.MatrixExpr:
        count = sum(len(sp.Add.make_args(scalar)) for scalar in scalars.values())
        tidy = self.explicit or (self.tidy and count <= _FEW)
        terms = []
        for word, scalar in scalars.items():
            inner = self._oriented(word)[1:]
            matrix = self._matrix(inner) if inner else sp.Identity(shape[0])
            if tidy:
                terms.append(scalar * matrix)
            else:
                factors = matrix.args if isinstance(matrix, sp.MatMul) else [matrix]
                terms.append(sp.Basic.__new__(sp.MatMul, scalar, *factors))
        if not terms:
            return sp.ZeroMatrix(*shape)
        if not tidy:
            return sp.Basic.__new__(sp.MatAdd, *terms) if terms[1:] else terms[0]
        total = sp.MatAdd(*terms).doit(deep=False) if terms[1:] else terms[0]
        return total.as_explicit() if self.explicit and not total.has(sp.MatrixSymbol) else total
