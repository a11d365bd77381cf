"""Turn a SymPy expression, at given values, into the nodes of a program."""

from collections.abc import Mapping
from functools import reduce
from itertools import accumulate
from typing import Any

import numpy as np
import sympy as sp
from sympy.logic.boolalg import BooleanAtom, BooleanFunction
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from bcs_symbolic.calculus.law_checks import checked_df
from bcs_symbolic.calculus.laws import Normal, RandomMatrix, Wishart

from . import scalars, stacks, values
from . import wishart_solves as thin
from .products import Algebra, Word
from .program import Node

_LONGEST_CHAIN = 24  # the search for the best order of a product is cubic in its length


def node_of(x: sp.Basic, given: Mapping[sp.Basic, Any]) -> Node:
    """Read x, and again each time that a Wishart matrix turns out to be needed in full."""
    full: set[Wishart] = set()
    isotropic = _is_isotropic(x)
    while True:
        reader = _Reader(given, full, isotropic)
        result = reader.dense(x)
        stand_ins = reader.stand_ins.items()
        needed = {law for law, node in stand_ins if not thin.replace(reader.algebra, result, node)}
        if isotropic and result.shape != (1, 1):  # a Piecewise of matrices has no shape to ask for
            isotropic = False
        elif not needed:
            return result
        full |= needed


def _is_isotropic(x: sp.Basic) -> bool:
    """Whether x singles out no direction, so that one Wishart matrix may choose the axes."""
    kinds = RandomMatrix | sp.Identity | sp.ZeroMatrix | sp.MatMul | sp.MatAdd | sp.MatPow
    matrices = x.atoms(sp.MatrixExpr, sp.MatrixBase)
    shown = [entry.parent for entry in x.atoms(MatrixElement)]
    return not any(getattr(part, "shape", (1, 1)) != (1, 1) for part in [x, *shown]) and all(
        isinstance(matrix, kinds | sp.Transpose) for matrix in matrices
    )


class _Reader:
    """Reads an expression as a `Word`. `_indices` holds the values of its bound variables."""

    def __init__(self, given: Mapping[sp.Basic, Any], full: set[Wishart], isotropic: bool) -> None:
        self._free_axes = isotropic
        self.algebra, self._given, self._full = Algebra(), given, full
        self.stand_ins: dict[Wishart, Node] = {}
        self._indices: dict[sp.Symbol, Node] = {}
        self._symbols: dict[sp.Basic, set] = {}
        self._words: dict[tuple, Word] = {}

    def read(self, x: sp.Basic) -> Word:
        if self._indices and x not in self._symbols:
            self._symbols[x] = x.atoms(sp.Symbol)
        bound = tuple(pair for pair in self._indices.items() if pair[0] in self._symbols[x])
        if (x, bound) not in self._words:
            if bound and isinstance(x, RandomMatrix):
                raise ValueError(f"the law of {x} depends on the index {bound[0][0]}")
            result = self._read(x)
            self._words[x, bound] = self.algebra.word(result) if type(result) is Node else result
        return self._words[x, bound]

    def dense(self, x: sp.Basic) -> Node:
        return self.algebra.dense(self.read(x))

    def scalar(self, x: sp.Basic) -> Node:
        if (word := self.read(x)).shape != (1, 1):
            raise ValueError(f"{x} is used as a scalar, but has shape {word.shape}")
        return word.scalar

    def _whole(self, x: Any, role: str, least: float = -np.inf) -> int:
        if (node := self.scalar(sp.sympify(x))).random:
            raise ValueError(f"{role} cannot be random, as {x} is")
        if not (value := node.value.item()).is_integer() or value < least:
            kind = "positive whole number" if least == 1 else "whole number"
            raise ValueError(f"{role} must be a {kind}, but {x} is {value:g}")
        return int(value)

    def _shape(self, x: sp.MatrixExpr) -> tuple[int, int]:
        return self._whole(x.rows, "a dimension", 1), self._whole(x.cols, "a dimension", 1)

    def _with(self, index: sp.Symbol, value: Node, x: sp.Basic) -> Word:
        outer, self._indices = self._indices, self._indices | {index: value}
        word = self.read(x)
        self._indices = outer
        return word

    def _read(self, x: Any) -> Any:
        algebra = self.algebra
        match x:
            case Wishart():
                return self._wishart(x)
            case Normal():
                return self._normal(x)
            case sp.Symbol() if x in self._indices:
                return self._indices[x]
            case sp.Symbol() if x not in self._given:
                raise ValueError(f"values has no value for {x}")
            case sp.Symbol():
                return algebra.constant(values.number(x, self._given[x]))
            case sp.MatrixSymbol():
                return algebra.constant(values.matrix(x, self._given[x], self._shape(x)))
            case BooleanAtom():
                return algebra.constant(bool(x))
            case sp.Number() | sp.NumberSymbol():
                return algebra.constant(float(x))
            case sp.Add():
                return algebra.plus([self.read(term) for term in x.args])
            case sp.Mul() if sum(factor.has(sp.Determinant) for factor in x.args) > 1:
                return self._in_logarithms(x) or self._product(x)
            case sp.Mul():
                return self._product(x)
            case sp.Pow() | sp.MatPow():
                return self._in_logarithms(x) or self._power(x)
            case sp.Determinant():
                return self._in_logarithms(x)
            case sp.log() if logarithm := self._logarithm(x.args[0]):
                sign, log = logarithm
                return algebra.entrywise(np.add, algebra.entrywise(np.log, sign), log)
            case sp.Transpose() | sp.Adjoint():
                return self.read(x.arg).T
            case sp.Trace() if isinstance(x.arg, sp.MatAdd):
                return algebra.plus([self.read(sp.Trace(term)) for term in x.arg.args])
            case sp.Trace():
                return algebra.trace(self.read(x.arg))
            case MatrixElement():
                return self._entry(x)
            case sp.Sum() | sp.Product():
                return self._series(x)
            case sp.Piecewise():
                return self._piecewise(x)
            case sp.MatrixExpr() | sp.MatrixBase():
                return self._matrix(x)
        return self._function(x)

    def _root(self, law: RandomMatrix, name: str) -> Word:
        if (word := self.read(getattr(law, name))) == Word(word.shape, self.algebra.one):
            return word
        covariance = self.algebra.dense(word).value[0]
        root = values.root(f"the {name} of {law.name}", covariance, definite=name == "scale")
        return self.algebra.word(self.algebra.constant(root))

    def _wishart(self, x: Wishart) -> Word:
        algebra, size, df = self.algebra, self._shape(x)[0], self.scalar(x.df).value.item()
        try:
            checked_df(sp.Float(df), sp.Integer(size))
        except ValueError as error:
            raise ValueError(f"for {x.name}, {error}") from None
        rank = size if df > size - 1 else round(df)
        if x in self._full or rank < size or size < 2 * thin.VARIABLES_PER_VECTOR:
            rotated = self._free_axes and rank == size > 2 * thin.VARIABLES_PER_VECTOR
            self._free_axes &= not rotated
            node = algebra.draw((size, rank), stacks.bidiagonal if rotated else stacks.bartlett, df)
            lower = algebra.word(node, lower=rank == size)
            standard = algebra.times(lower, lower.T)
        else:
            node = self.stand_ins[x] = thin.stand_in(algebra, size, df)
            algebra.unfactored.add(node)
            standard = algebra.word(node, positive=True)
        scale = self._root(x, "scale")
        words = [scale, standard, scale.T] if scale.chain else [self.read(x.scale), standard]
        return reduce(algebra.times, words)

    def _normal(self, x: Normal) -> Word:
        algebra, _ = self.algebra, self._shape(x)
        left, right = self._root(x, "cov"), self._root(x, "column_cov")
        noise = algebra.word(algebra.draw((left.shape[1], right.shape[1]), stacks.normal))
        total = algebra.plus(
            [self.read(x.mean), algebra.times(algebra.times(left, noise), right.T)]
        )
        return algebra.word(algebra.dense(total), total.rank)

    def _product(self, x: sp.Mul) -> Word:
        words = [self.read(factor) for factor in x.args]
        try:
            return reduce(self.algebra.times, words)
        except ValueError as error:
            advice = ". SymPy makes this of Abs(matrix): take Abs of an entry, as in Abs(form[0])"
            raise ValueError(f"in {x}, {error}{advice * x.has(sp.Adjoint)}") from None

    def _power(self, x: sp.Expr) -> Word | Node:
        algebra, base, exponent = self.algebra, self.read(x.base), self.scalar(x.exp)
        power = np.nan if exponent.random else exponent.value.item()
        if base.shape == (1, 1):
            if quick := {-1: np.reciprocal, 0.5: np.sqrt, 2: np.square}.get(power):
                return algebra.entrywise(quick, base.scalar)
            return algebra.entrywise(np.power, base.scalar, exponent)
        if power < 0 and base.rank < base.shape[0]:
            raise ValueError(
                f"{x.base} has no inverse at these values: it has {base.shape[0]} rows, and its "
                f"rank is at most {base.rank}"
            )
        if not power.is_integer():
            return algebra.call(base.shape, stacks.symmetric_power, algebra.dense(base), exponent)
        base, count = algebra.inverse(base) if power < 0 else base, abs(int(power))
        if count * len(base.chain) > _LONGEST_CHAIN:
            node = algebra.call(base.shape, np.linalg.matrix_power, algebra.dense(base), count)
            return algebra.word(node, base.rank)
        return reduce(algebra.times, [base] * count, Word(base.shape, algebra.one))

    def _logarithm(self, x: sp.Basic) -> tuple[Node, Node] | None:
        """The sign and log size of a product of determinants, each of which might overflow."""
        algebra = self.algebra
        if isinstance(x, sp.Determinant):
            return algebra.log_determinant(self.read(x.arg))
        if isinstance(x, sp.Pow) and (base := self._logarithm(x.base)):
            power = self.scalar(x.exp)
            return algebra.entrywise(np.power, base[0], power), algebra.scaled(power, base[1])
        if type(x) is not sp.Mul or not any(parts := [self._logarithm(a) for a in x.args]):
            return None
        sign, log = algebra.one, algebra.constant(0)
        for factor, part in zip(x.args, parts, strict=True):
            if part is None:
                node = self.scalar(factor)
                size = algebra.entrywise(np.log, algebra.entrywise(np.abs, node))
                part = algebra.entrywise(np.sign, node), size
            sign, log = algebra.scaled(sign, part[0]), algebra.entrywise(np.add, log, part[1])
        return sign, log

    def _in_logarithms(self, x: sp.Basic) -> Node | None:
        if (logarithm := self._logarithm(x)) is None:
            return None
        return self.algebra.scaled(logarithm[0], self.algebra.entrywise(np.exp, logarithm[1]))

    def _entry(self, x: MatrixElement) -> Word | Node:
        ranges = []
        for index, size in zip(x.args[1:], self.read(x.parent).shape, strict=True):
            if not -size <= (i := self._whole(index, "an index")) < size:
                raise ValueError(f"in {x}, the index {i} is out of range for size {size}")
            ranges.append(range(i % size, i % size + 1))
        return self._part(self.read(x.parent), *ranges)

    def _part(self, word: Word, rows: range, columns: range) -> Word | Node:
        algebra = self.algebra
        # A sum over entries will want them all. Otherwise picking first saves forming the rest.
        if self._indices or len(word.chain) < 2:
            return algebra.part(algebra.dense(word), rows, columns)
        left, right = (
            algebra.word(algebra.constant(np.eye(size)[list(kept)]))
            for size, kept in zip(word.shape, (rows, columns), strict=True)
        )
        return algebra.times(algebra.times(left, word), right.T)

    def _series(self, x: sp.Sum | sp.Product) -> Word:
        algebra, (*inner, (index, *ends)) = self.algebra, x.limits
        first, last = (self._whole(end, "a limit of a sum or product") for end in ends)
        term = x.func(x.function, *inner) if inner else x.function
        # As in SymPy, limits that cross stand for the inverse of the terms between them.
        steps = range(first, last + 1) or range(last + 1, first)
        words = [self._with(index, algebra.constant(i), term) for i in steps]
        if isinstance(x, sp.Product):
            total = reduce(algebra.times, words, algebra.word(algebra.one))
            return total if first <= last else algebra.inverse(total)
        if not words:
            return self.read(sp.ZeroMatrix(*term.shape) if term.is_Matrix else sp.S.Zero)
        return algebra.times(self.read(sp.Integer(1 if first <= last else -1)), algebra.plus(words))

    def _piecewise(self, x: sp.Piecewise) -> Node:
        algebra, branches = self.algebra, []
        result = algebra.constant(np.nan)
        for value, condition in x.args:
            if (holds := self.scalar(condition)) is algebra.one:
                result = self.dense(value)
                break
            if holds is not algebra.constant(0):
                branches.append((holds, self.dense(value)))
        for branch in reversed(branches):
            result = algebra.entrywise(scalars.choose, *branch, result)
        return result

    def _matrix(self, x: Any) -> Word | Node:
        algebra, shape = self.algebra, self._shape(x)
        match x:
            case sp.Identity():
                return Word(shape, algebra.one)
            case sp.ZeroMatrix() | sp.OneMatrix():
                return algebra.constant(np.full(shape, isinstance(x, sp.OneMatrix)))
            case sp.MatrixBase():
                return self._blocks(x.tolist())
            case sp.BlockMatrix():
                return self._blocks(x.blocks.tolist())
            case sp.MatrixSlice():
                word, limits = self.read(x.parent), (x.rowslice, x.colslice)
                ranges = [range(*(self._whole(i, "an index") for i in part)) for part in limits]
                if any(r[0] < 0 or r[-1] >= n for r, n in zip(ranges, word.shape, strict=True)):
                    raise ValueError(f"{x} is out of range for shape {word.shape}")
                return self._part(word, *ranges)
            case sp.HadamardProduct():
                return reduce(algebra.scaled, map(self.dense, x.args))
            case sp.HadamardPower():
                return algebra.entrywise(np.power, *map(self.dense, x.args))
            case sp.KroneckerProduct():
                rest = self.dense(sp.KroneckerProduct(*x.args[1:]) if x.args[2:] else x.args[1])
                return algebra.call(shape, stacks.kronecker, self.dense(x.args[0]), rest)
            case sp.DiagonalOf():
                return algebra.call(shape, stacks.diagonal, self.dense(x.arg))
            case sp.DiagonalMatrix() | sp.DiagMatrix():
                return algebra.scaled(algebra.constant(np.eye(*shape)), self.dense(x.args[0]))
            case ElementwiseApplyFunction():
                whole = self.dense(x.expr)
                return self._entrywise(x.function, whole)
        raise ValueError(f"{x} cannot be sampled: there is no code for {type(x).__name__}")

    def _entrywise(self, function: sp.Lambda, whole: Node) -> Node:
        algebra, (rows, columns) = self.algebra, whole.shape
        corners = tuple((i, j) for i in range(rows) for j in range(columns))
        entries = (algebra.part(whole, range(i, i + 1), range(j, j + 1)) for i, j in corners)
        images = (self._with(function.variables[0], x, function.expr).scalar for x in entries)
        return algebra.call(whole.shape, stacks.assemble, whole.shape, corners, *images)

    def _blocks(self, rows: list[list]) -> Node:
        nodes = [[self.dense(block) for block in row] for row in rows]
        *tops, height = accumulate((row[0].shape[0] for row in nodes), initial=0)
        *lefts, width = accumulate((node.shape[1] for node in nodes[0]), initial=0)
        shape, corners = (height, width), tuple((i, j) for i in tops for j in lefts)
        blocks = (node for row in nodes for node in row)
        return self.algebra.call(shape, stacks.assemble, shape, corners, *blocks)

    def _function(self, x: Any) -> Node:
        algebra = self.algebra
        if x.has(sp.I, sp.zoo):
            raise ValueError(f"{x} is not a real number")
        if isinstance(x, sp.Not):
            return algebra.entrywise(np.subtract, algebra.one, self.scalar(x.args[0]))
        if isinstance(x, BooleanFunction) and type(x) not in scalars.FOLDS:
            return self.scalar(x.to_nnf(simplify=False))
        if not (isinstance(x, sp.Function) or x.is_Relational or type(x) in scalars.FOLDS):
            raise ValueError(f"{x} cannot be sampled: there is no code for {type(x).__name__}")
        arguments = [self.scalar(argument) for argument in x.args]
        if x.is_Relational:
            return algebra.entrywise(scalars.compare, scalars.RELATIONS[x.rel_op], *arguments)
        if fold := scalars.FOLDS.get(type(x)):
            return reduce(lambda a, b: algebra.entrywise(fold, a, b), arguments)
        if isinstance(x, sp.KroneckerDelta):
            return algebra.entrywise(scalars.compare, np.equal, *arguments[:2])
        return algebra.entrywise(scalars.apply, type(x), *arguments)
