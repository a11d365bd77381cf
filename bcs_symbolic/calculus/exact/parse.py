"""From SymPy expressions to diagrams."""

from collections.abc import Collection
from fractions import Fraction
from functools import reduce

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from bcs_symbolic.calculus.entries import position
from bcs_symbolic.calculus.laws import Covariance, Normal, RandomMatrix, Wishart

from .diagrams import (
    Alphabet,
    Diagram,
    Letter,
    Products,
    Role,
    Terms,
    Word,
    collect,
    join,
    multiply,
    places,
    times,
)
from .highest_orders import MAX_ORDER
from .vector_sums import hold


class OutsideError(ValueError):
    """An expression is not a polynomial."""


def _outside(part: sp.Basic) -> ValueError:
    return OutsideError(
        f"{part} is outside the calculus, which takes polynomials in Gaussian matrices, "
        "Wishart matrices and the inverses of Wishart matrices; with growing= and order= it also "
        "takes smooth functions of their traces and entries"
    )


class Parser:
    """Reads expressions that share their random matrices into one alphabet.

    With `holding`, a vector that is a sum, or a Gaussian with a mean, is read as one letter.
    """

    def __init__(self, expressions: Collection[sp.Basic], holding: bool = False) -> None:
        randoms = set().union(*(expression.atoms(RandomMatrix) for expression in expressions))
        names = [matrix.name for matrix in randoms]
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f"two different random matrices are both named {repeated[0]}")
        symmetric = [Covariance.of(law).matrix for x in randoms for law in x.covariances]
        self.alphabet = Alphabet(s.arg if isinstance(s, sp.Inverse) else s for s in symmetric)
        # A Sum has to see its index in the letters.
        self._holding = (
            holding
            and any(isinstance(matrix, Wishart) for matrix in randoms)
            and not any(expression.has(sp.Sum) for expression in expressions)
        )

    def read(self, expression: sp.Basic) -> Terms:
        if not expression.is_Matrix:
            return self._scalar(expression)
        if expression.shape == (1, 1):
            return self._traced(self._matrix(expression))
        hole = self.alphabet.add(Letter(None, Role.HOLE, expression.shape[::-1]))
        return self._traced(self._matrix(expression), after=(hole,))

    def _traced(self, products: Products, before: Word = (), after: Word = ()) -> Terms:
        close = self.alphabet.close
        return collect((close([before + word + after], d), c) for c, d, word in products)

    def _scalar(self, expression: sp.Expr) -> Terms:
        if expression.is_Rational:
            value = expression.p if expression.is_Integer else Fraction(expression.p, expression.q)
            return collect([((), value)])
        if expression.is_Mul:
            return reduce(multiply, map(self._scalar, expression.args))
        if not expression.has(RandomMatrix) and not isinstance(
            expression, sp.Trace | MatrixElement
        ):
            return {(self.alphabet.scalar(expression, Role.SCALAR),): 1}
        if expression.is_Add:
            return collect(t for term in expression.args for t in self._scalar(term).items())
        if expression.is_Pow and expression.exp.is_Integer and expression.exp > 0:
            return reduce(multiply, [self._scalar(expression.base)] * _exponent(expression))
        if isinstance(expression, sp.Trace):
            return self._traced(self._matrix(expression.arg))
        if isinstance(expression, MatrixElement):
            matrix, i, j = expression.args
            if i.has(RandomMatrix) or j.has(RandomMatrix):
                raise _outside(expression)
            left = self.alphabet.transpose(self._unit(i, matrix.rows))
            return self._traced(self._matrix(matrix), left, self._unit(j, matrix.cols))
        if isinstance(expression, sp.Sum):
            return self._sum(expression)
        if isinstance(expression, sp.DotProduct):
            left, right = (v if v.cols == 1 else v.T for v in expression.args)
            return self._traced(self._matrix(left.T * right))
        raise _outside(expression)

    def _unit(self, index: sp.Expr, size: sp.Expr) -> Word:
        letter = Letter(position(index, size), Role.BASIS, (size, 1))
        return () if size == 1 else (self.alphabet.add(letter),)

    def _cell(self, i: sp.Expr, j: sp.Expr, shape: tuple) -> Word:
        """The matrix with a one at (i, j), and zeros elsewhere."""
        word = self._unit(i, shape[0]) + self.alphabet.transpose(self._unit(j, shape[1]))
        return word or (self.alphabet.matrix(sp.Identity(1)),)

    def _picker(self, part: sp.Tuple, count: sp.Expr, size: sp.Expr) -> Products:
        """The rows of the identity that take a slice."""
        start, _, step = part
        if count == size:
            return self._matrix(sp.Identity(size))
        rows = sp.MatrixSlice(sp.Identity(size), part, (0, size))
        if not count.is_Integer:
            return self._matrix(rows)
        if count > 1 and not rows.free_symbols:
            return self._matrix(rows.as_explicit())
        return [(1, (), self._cell(k, start + k * step, (count, size))) for k in range(count)]

    def _sum(self, expression: sp.Sum) -> Terms:
        """A numeric range is written out. Over a whole symbolic one, the sum of e_i e_i' is I."""
        *inner, (index, low, high) = expression.limits
        summand = sp.Sum(expression.function, *inner) if inner else expression.function
        if (high - low).is_Integer and high - low >= -1:
            values = (summand.subs(index, low + k) for k in range(high - low + 1))
            return collect(term for value in values for term in self._scalar(value).items())
        place = sp.Dummy(index.name, integer=True, nonnegative=True)
        return collect(
            (self._contract(diagram, place, high - low + 1, expression), coefficient)
            for diagram, coefficient in self._scalar(summand.subs(index, low + place)).items()
        )

    def _contract(self, diagram: Diagram, index: sp.Expr, size: sp.Expr, whole: sp.Sum) -> Diagram:
        alphabet = self.alphabet
        unit = self._unit(index, size)
        found = places(diagram, unit + alphabet.transpose(unit))
        values = [alphabet.letters[letter].value for word in diagram for letter in word]
        uses = sum(sp.sympify(value).has(index) for value in values)
        if uses == 0:
            return join(diagram, (alphabet.scalar(size, Role.SCALAR),))
        if len(found) != 2 or uses != 2:
            raise _outside(whole)
        first, second = (diagram[i][p] for i, p in found)
        u, v = ((alphabet.matrix(sp.Identity(n)),) for n in alphabet.letters[first].shape)
        parallel, crossed, others = alphabet.rewire(diagram, found[0], found[1], u, v)
        return alphabet.close(parallel if first == second else crossed, others)

    def _matrix(self, expression: sp.MatrixExpr) -> Products:
        if self._holding and _can_wait(expression):
            self._holding = False
            products = self._matrix(expression)
            self._holding = True
            return hold(self.alphabet, products, expression.shape)
        if isinstance(expression, sp.ZeroMatrix):
            return []
        if isinstance(expression, sp.MatAdd):
            return [product for term in expression.args for product in self._matrix(term)]
        if isinstance(expression, sp.MatMul):
            factor, matrices = expression.as_coeff_matrices()
            scalar: Products = [(c, diagram, ()) for diagram, c in self._scalar(factor).items()]
            return reduce(times, map(self._matrix, matrices), scalar)
        if isinstance(expression, sp.Transpose):
            transpose = self.alphabet.transpose
            return [(c, d, transpose(word)) for c, d, word in self._matrix(expression.arg)]
        if isinstance(expression, sp.MatPow) and expression.exp.is_Integer:
            return self._power(expression)
        if isinstance(expression, Normal):
            return [*self._matrix(expression.mean), (1, (), (self.alphabet.matrix(expression),))]
        if isinstance(expression, Wishart) or not expression.has(RandomMatrix):
            return [(1, (), (self.alphabet.matrix(expression),))]
        if isinstance(expression, sp.MatrixSlice):
            return self._slice(expression)
        if isinstance(expression, sp.MatrixBase):
            return [
                (c, diagram, self._cell(i, j, expression.shape))
                for (i, j), entry in expression.todok().items()
                for diagram, c in self._scalar(entry).items()
            ]
        raise _outside(expression)

    def _slice(self, part: sp.MatrixSlice) -> Products:
        left, right = map(self._picker, part.args[1:], part.shape, part.parent.shape)
        right = [(c, d, self.alphabet.transpose(word)) for c, d, word in right]
        return reduce(times, [left, self._matrix(part.parent), right])

    def _power(self, power: sp.MatPow) -> Products:
        base = self._matrix(power.base) if power.exp >= 0 else self._inverse(power.base, power)
        identity: Products = [(1, (), (self.alphabet.matrix(sp.Identity(power.rows)),))]
        if power.shape == (1, 1):
            terms = reduce(
                multiply, [self._scalar(sp.S.One), *[self._traced(base)] * _exponent(power)]
            )
            return [(c, diagram, identity[0][2]) for diagram, c in terms.items()]
        return reduce(times, [base] * _exponent(power), identity)

    def _inverse(self, base: sp.MatrixExpr, whole: sp.MatPow) -> Products:
        if isinstance(base, sp.Transpose):
            transpose = self.alphabet.transpose
            return [(c, d, transpose(word)) for c, d, word in self._inverse(base.arg, whole)]
        if isinstance(base, sp.MatPow) and base.exp.is_Integer:
            return self._power(sp.MatPow(base.base, -base.exp))
        if isinstance(base, Wishart) or not base.has(RandomMatrix):
            return [(1, (), (self.alphabet.matrix(base, inverted=True),))]
        if isinstance(base, sp.MatMul):
            factor, matrices = base.as_coeff_matrices()
            if not factor.has(RandomMatrix) and all(m.rows == m.cols for m in matrices):
                scalar: Products = [(c, d, ()) for d, c in self._scalar(1 / factor).items()]
                return reduce(times, [self._inverse(m, whole) for m in matrices[::-1]], scalar)
        raise _outside(whole)


def _can_wait(matrix: sp.MatrixExpr) -> bool:
    """Whether this is a sum of vectors, in which only Gaussian vectors are random."""
    is_sum = isinstance(matrix, sp.MatAdd | Normal) and matrix.shape.count(1) == 1
    return is_sum and all(isinstance(x, Normal) and x.cols == 1 for x in matrix.atoms(RandomMatrix))


def _exponent(power: sp.Expr) -> int:
    if abs(power.exp) > 2 * MAX_ORDER:
        raise ValueError(f"{power} is past the limit of order {MAX_ORDER}")
    return abs(int(power.exp))
