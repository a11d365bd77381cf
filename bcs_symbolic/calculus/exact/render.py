"""From diagrams with no random letter left back to SymPy expressions."""

from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from functools import cache, reduce
from itertools import groupby
from math import prod
from operator import add, mul

import sympy as sp
from flint import fmpq_mpoly
from sympy.matrices.expressions.matexpr import MatrixElement

from bcs_symbolic.calculus.canonical import power
from bcs_symbolic.calculus.rational import Field, Ratio

from .diagrams import Alphabet, Diagram, Role, Terms, Word
from .explicit import Explicit
from .stein_haff import poles

Coefficient = tuple[tuple[Diagram, Fraction | int], ...]
Factors = tuple[list[sp.Expr], tuple[sp.Expr, ...]]  # a term's own, and those that terms share

# Past this many terms, numerators are not factored, and terms share their denominators.
_MANY = 60
_FEW = 8  # the same for a sum of matrices, which is slower to tidy
_LONG = 120  # nor is a numerator with more monomials factored


def render(alphabet: Alphabet, terms: Terms, shape: tuple[sp.Expr, sp.Expr]) -> sp.Expr:
    """Each product of traces, times its coefficient as one rational function."""
    writer = Writer(alphabet)
    numeric = {word for word in set().union(*terms) if writer.value(word) is not None}
    groups = defaultdict(list)
    for diagram, coefficient in terms.items():
        numbers = tuple([word for word in diagram if word in numeric])
        groups[tuple([word for word in diagram if word not in numeric])].append(
            (numbers, coefficient)
        )
    tidy = len(groups) <= _MANY or writer.explicit
    sums: dict[Word, dict[tuple, list]] = defaultdict(lambda: defaultdict(list))
    coefficients = writer.coefficients(dict.fromkeys(map(tuple, groups.values())), tidy)
    for diagram, parts in groups.items():
        if not (factors := coefficients.get(tuple(parts))):
            continue
        own, shared = factors
        matrix = next((word for word in diagram if writer.is_open(word)), ())
        traces = [writer.power(x, diagram.count(x)) for x in dict.fromkeys(diagram) if x != matrix]
        sums[matrix][shared].append(writer.product([*own, *traces]))
    scalars = {
        matrix: writer.sum([writer.product([writer.sum(tops), *r]) for r, tops in parts.items()])
        for matrix, parts in sums.items()
    }
    if shape == (1, 1):
        return scalars.get((), sp.S.Zero)
    return writer.matrix_sum(scalars, shape, tidy)


def _without_common_poles(ratios: dict[Coefficient, Ratio]) -> dict[Coefficient, Ratio]:
    """Cancel what divides every numerator and denominator, so that those stay shared."""
    common = next(iter(ratios.values())).denominator
    for ratio in ratios.values():
        for part in ratio.numerator, ratio.denominator:
            if common.is_constant():
                return ratios
            if part % common != 0:
                common = common.gcd(part)
    return {key: Ratio(x.numerator / common, x.denominator / common) for key, x in ratios.items()}


def _wrapped(index: sp.Expr, size: sp.Expr) -> sp.Expr:
    """An index that may yet turn out negative, in a form that then counts from the end."""
    return index if index.is_nonnegative or (index - size).is_Integer else sp.Mod(index, size)


def _unit_vector(index: sp.Expr, size: sp.Expr) -> sp.MatrixExpr:
    index = _wrapped(index, size)
    if size.is_Integer:
        return sp.ImmutableMatrix([sp.KroneckerDelta(k, index) for k in range(size)])
    return sp.Identity(size)[:, index]


class Writer:
    def __init__(self, alphabet: Alphabet) -> None:
        self.alphabet = alphabet
        letters = alphabet.letters
        values = {x.value for x in letters if x.role is Role.PARAMETER}
        values |= {x.value.t for x in letters if x.role is Role.WEIGHT}
        symbolic = [value for value in map(sp.sympify, values) if not value.is_Rational]
        self.field = Field(sorted(symbolic, key=sp.default_sort_key) if symbolic[1:] else symbolic)
        self.holes = {number for number, x in enumerate(letters) if x.role is Role.HOLE}
        units = [x for x in letters if x.role is Role.BASIS] if self.holes else []
        self.explicit = any(isinstance(x.value, sp.MatrixBase) for x in letters) or any(
            sp.sympify(prod(x.shape)).is_Integer for x in units
        )
        self.numbers = Explicit(alphabet)
        self.product, self.sum = self.field.builder.product, self.field.builder.sum
        self.trace = cache(self._trace)
        self.power = cache(self._power)
        self.value = cache(self._value)
        self.run = cache(self._run)
        self.rank = cache(self._rank)
        self.denominator = cache(self._denominator)

    def _power(self, word: Word, count: int) -> sp.Expr:
        return power(self.trace(word), count)

    def is_open(self, word: Word) -> bool:
        return not self.holes.isdisjoint(word)

    def _denominator(self, t: sp.Expr, degree: int) -> fmpq_mpoly:
        variable = self.field.read(t).numerator
        return prod([variable - root for root in poles(degree)], start=self.field.one)

    def _value(self, word: Word) -> Ratio | None:
        """A parameter, a weight or a trace of numbers, in the field; None for other words."""
        letter, field = self.alphabet.letters[word[0]], self.field
        if letter.role is Role.PARAMETER:
            return field.read(sp.sympify(letter.value))
        if letter.role is Role.WEIGHT:
            t, degree, coefficients = letter.value
            variable = field.read(t).numerator
            numerator = field.ring.constant(0)
            for coefficient in coefficients:
                numerator = numerator * variable + coefficient
            return Ratio(numerator, self.denominator(t, degree))
        trace = self.numbers.trace(word) if self.explicit else None
        return None if trace is None else Ratio(field.ring.constant(trace), field.one)

    def coefficients(self, sums: Iterable[Coefficient], tidy: bool) -> dict[Coefficient, Factors]:
        """Those sums of products of values that are not zero, written out."""
        field = self.field
        totals = {terms: reduce(add, [self._term(*x) for x in terms]) for terms in sums}
        totals = {terms: total for terms, total in totals.items() if total.numerator != 0}
        if tidy or not totals:
            return {terms: (self._tidied(total, terms), ()) for terms, total in totals.items()}
        return {
            terms: ([field.polynomial(total.numerator)], tuple(field.reciprocal(total.denominator)))
            for terms, total in _without_common_poles(totals).items()
        }

    def _term(self, words: Diagram, count: Fraction | int) -> Ratio:
        factors = [value for value in map(self.value, words) if value]
        if count != 1 or not factors:
            factors.append(self.field.constant(*count.as_integer_ratio()))
        return reduce(mul, factors)

    def _tidied(self, total: Ratio, terms: Coefficient) -> list[sp.Expr]:
        words = {word for diagram, _ in terms for word in diagram} if self.explicit else ()
        bits = max(map(self.numbers.bits, words), default=0)
        total = total.reduced()
        if not bits and len(total.numerator) <= _LONG:
            return self.field.factors(total)
        return [
            self.field.polynomial(total.numerator, bits),
            *self.field.reciprocal(total.denominator),
        ]

    def _run(self, at: int, count: int) -> sp.MatrixExpr:
        """A power of one letter."""
        letter = self.alphabet.letters[at]
        matrix = letter.value
        if self.explicit and self.numbers.product((at,) * count) is not None:
            return sp.ImmutableMatrix(self.numbers.entries((at,) * count))
        if isinstance(matrix, sp.MatrixSymbol) and count > 1 and not letter.transposed:
            exponent = sp.Integer(-count if letter.inverted else count)
            return sp.Basic.__new__(sp.MatPow, matrix, exponent)
        if count > 1:
            return self.run(at, 1) ** count
        if letter.role is Role.BASIS:
            matrix = _unit_vector(letter.value, sp.sympify(prod(letter.shape)))
        if letter.inverted:
            matrix = sp.Inverse(matrix) if isinstance(matrix, sp.MatMul) else matrix.inv()
        return matrix.T if letter.transposed else matrix

    def _rank(self, at: int) -> tuple:
        """Orders letters by what they are, so that a trace reads the same in every result."""
        x = self.alphabet.letters[at]
        plain = x.role is Role.MATRIX
        return (
            x.role is not Role.HOLE,
            x.shape[0] != 1,
            plain,
            x.transposed,
            x.value.name if isinstance(x.value, sp.MatrixSymbol) else str(x.value),
            x.inverted,
        )

    def _oriented(self, word: Word) -> Word:
        mirrors = word, self.alphabet.transpose(word)
        first = min(mirrors[0] + mirrors[1], key=self.rank)
        turns = [w[i:] + w[:i] for w in mirrors for i, x in enumerate(w) if x == first]
        return min(turns, key=lambda turn: list(map(self.rank, turn))) if turns[1:] else turns[0]

    def _factors(self, word: Word) -> list[sp.MatrixExpr]:
        """The matrices of a word, with a run of one letter written as a power."""
        return [self.run(x, len(list(run))) for x, run in groupby(word)]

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
        entry = self._matrix(inner), row or sp.S.Zero, column or sp.S.Zero
        # The indices were checked when they were read.
        return MatrixElement(*entry) if self.explicit else sp.Basic.__new__(MatrixElement, *entry)

    def matrix_sum(self, scalars: dict[Word, sp.Expr], shape: tuple, tidy: bool) -> sp.MatrixExpr:
        count = sum(len(sp.Add.make_args(scalar)) for scalar in scalars.values())
        tidy = self.explicit or (tidy and count <= _FEW)
        # SymPy is slow to find that it has nothing to work out in a product of symbols.
        letters = [x for x in self.alphabet.letters if x.role in (Role.MATRIX, Role.BASIS)]
        evaluate = tidy and not all(
            isinstance(x.value, sp.MatrixSymbol | sp.Identity) for x in letters
        )
        terms, tables = [], []
        for word, scalar in sorted(scalars.items(), key=lambda term: -len(term[0])):
            inner = self._oriented(word)[1:]
            if self.explicit and self.numbers.product(inner) is not None:
                rows = self.numbers.entries(inner)
                tables.append([self.product([x, scalar]) for row in rows for x in row])
                continue
            matrix = self._matrix(inner) if inner else sp.Identity(shape[0])
            if evaluate:
                terms.append(scalar * matrix)
            elif not tidy or scalar not in (0, 1):
                factors = matrix.args if isinstance(matrix, sp.MatMul) else [matrix]
                terms.append(sp.Basic.__new__(sp.MatMul, scalar, *factors))
            elif scalar == 1:
                terms.append(matrix)
        if tables:
            terms.append(sp.ImmutableMatrix(*shape, list(map(self.sum, zip(*tables, strict=True)))))
        if len(terms) < 2:
            total = terms[0] if terms else sp.ZeroMatrix(*shape)
        elif evaluate:
            total = sp.MatAdd(*terms).doit(deep=False)
        else:
            total = sp.Basic.__new__(
                sp.MatAdd, *(sorted(terms, key=sp.default_sort_key) if tidy else terms)
            )
        spelled = self.explicit and terms and not isinstance(total, sp.MatrixBase)
        return total.as_explicit() if spelled and not total.has(sp.MatrixSymbol) else total
