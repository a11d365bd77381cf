"""Run the steps of a lowered expression at given values, which builds the nodes of a program.

Products, inverses, traces and determinants go to `products`, which puts off multiplying out. Every
other step is the same operation that `evaluator` calls.
"""

import math
from collections import Counter
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.symbol import Str
from sympy.matrices.expressions.matexpr import MatrixElement

from bcs_symbolic.calculus.law_checks import checked_df
from bcs_symbolic.calculus.laws import RandomMatrix
from bcs_symbolic.numeric.lowering import Lowering, MatrixCall
from bcs_symbolic.numeric.operations import Call, Quotient
from bcs_symbolic.runtime.engine.functions import Floats
from bcs_symbolic.runtime.expressions.matrices import GIVING_SCALARS
from bcs_symbolic.runtime.expressions.wide import is_normal

from . import stacks, wishart_solves
from .products import Algebra, Product
from .program import MatrixOperation, Node
from .values import Value, covariance_root

_LONGEST_CHAIN = 24  # the search for the best order of a product is cubic in its length
_FEW_ENTRIES = 2  # up to so many of a product's entries are cheaper to pick than all of it
# Below this dimension, Bartlett's factor is as cheap as either short cut.
_SMALL = 2 * wishart_solves.VARIABLES_PER_VECTOR
_QUICK_POWERS = {-1: "reciprocal", sp.S.Half: "sqrt", 2: "square"}


def node_of(x: sp.Basic, given: Mapping[sp.Basic, Value]) -> Node:
    """Read x, and again each time that a Wishart matrix turns out to be needed in full."""
    inputs = {symbol: sp.Dummy(symbol.name) for symbol in given}
    constants = {inputs[symbol]: value.array for symbol, value in given.items()}
    lower = Lowering(
        inputs,
        {symbol: value.origin for symbol, value in given.items()},
        rank=sp.S.One,
        limit=lambda step, end: reader.whole(step, f"a limit of a sum or product, {end},"),
    )
    reader = _Reader(lower.steps, constants, set(), isotropic=False)
    lowered = lower(x)
    full: set[str] = set()
    isotropic = _is_isotropic(x)
    while True:
        reader = _Reader(lower.steps, constants, full, isotropic)
        result = reader.dense(lowered)
        needed = {
            name
            for name, node in reader.stand_ins.items()
            if not wishart_solves.replace(reader.algebra, result, node)
        }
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
    """Reads each step as a `Product`, when it is first needed. A scalar is a 1 x 1 matrix."""

    def __init__(
        self,
        steps: Mapping[sp.Symbol, sp.Basic],
        constants: Mapping[sp.Symbol, Floats],
        full: set[str],
        isotropic: bool,
    ) -> None:
        self.algebra, self._steps, self._constants = Algebra(), steps, constants
        self._full, self._free_axes = full, isotropic
        self.stand_ins: dict[str, Node] = {}
        self._read: dict[sp.Basic, Product] = {}
        calls = (x for x in steps.values() if isinstance(x, MatrixCall) and x.name == "entry")
        self._entries_taken = Counter(x.args[3] for x in calls)

    def read(self, x: sp.Basic) -> Product:
        if x not in self._read:
            result = self._new(x)
            self._read[x] = self.algebra.as_product(result) if isinstance(result, Node) else result
        return self._read[x]

    def dense(self, x: sp.Basic) -> Node:
        return self.algebra.dense(self.read(x))

    def whole(self, x: sp.Basic, role: str, least: float = -np.inf) -> int:
        if (node := self.dense(x)).random:
            raise ValueError(f"{role} cannot be random")
        if not (value := node.value.item()).is_integer() or value < least:
            kind = "positive whole number" if least == 1 else "whole number"
            raise ValueError(f"{role} must be a {kind}, got {value:g}")
        return int(value)

    def _size(self, x: sp.Basic) -> int:
        return self.whole(x, "a dimension", 1)

    def _new(self, x: sp.Basic) -> Product | Node:
        algebra = self.algebra
        if x in self._steps:
            return self.read(self._steps[x])
        if x in self._constants:
            return algebra.constant(self._constants[x])
        if x.is_Atom:
            return self._number(x)
        if isinstance(x, MatrixCall):
            arguments = [a.name if isinstance(a, Str) else a for a in x.args[1:]]
            if own := getattr(self, f"_{x.name}", None):
                return own(*arguments)
            return self._from_the_table(x.name, arguments)
        if isinstance(x, Call):
            if x.name == "where":
                return self._chosen(*x.args[1:])
            return algebra.scalar(x.name, *map(self.dense, x.args[1:]))
        if x.is_Pow and x.exp in _QUICK_POWERS:
            return algebra.scalar(_QUICK_POWERS[x.exp], self.dense(x.base))
        name = {sp.Add: "add", sp.Mul: "multiply", sp.Pow: "power", Quotient: "divide"}[type(x)]
        # Constants go first, so that they are combined only once.
        nodes = list(map(self.dense, x.args))
        if x.is_Add or x.is_Mul:
            nodes.sort(key=lambda node: node.random)
        return reduce(lambda a, b: algebra.scalar(name, a, b), nodes)

    def _number(self, x: sp.Expr) -> Node:
        """A product that is written out may give one that no float can hold."""
        algebra = self.algebra
        if not x.is_Rational or x == 0 or is_normal(float(x)):
            return algebra.constant(float(x))
        size = algebra.scalar("exp", algebra.constant(math.log(abs(x.p)) - math.log(x.q)))
        return algebra.scaled(algebra.constant(float(sp.sign(x))), size)

    def _from_the_table(self, name: str, arguments: list) -> Node:
        """Its shape is found by a trial on matrices that every operation accepts."""
        kinds = tuple(self._is_matrix(x) for x in arguments)
        operation = MatrixOperation(name, kinds)
        nodes = [x if isinstance(x, str) else self.dense(x) for x in arguments]
        trials = [x if isinstance(x, str) else _trial_value(x) for x in nodes]
        return self.algebra.call(operation(*trials).shape[1:], operation, *nodes)

    def _is_matrix(self, x: Any) -> bool:
        if x in self._constants:
            return self._constants[x].ndim > 0
        step = self._steps.get(x)
        return isinstance(step, MatrixCall) and step.name not in GIVING_SCALARS

    def _root(self, law: str, role: str, x: sp.Basic) -> Product:
        if (matrix := self.read(x)) == Product(matrix.shape, self.algebra.one):
            return matrix
        covariance = self.algebra.dense(matrix)
        if covariance.random:
            raise ValueError(f"the {role} of {law} is outside the range of floating point")
        root = covariance_root(f"the {role} of {law}", covariance.value[0], role == "scale")
        return self.algebra.as_product(self.algebra.constant(root))

    def _wishart(self, name: str, rows: sp.Basic, _: sp.Basic, df: Any, scale: sp.Basic) -> Product:
        algebra, size, df = self.algebra, self._size(rows), self.dense(df).value.item()
        try:
            checked_df(sp.Float(df), sp.Integer(size))
        except ValueError as error:
            raise ValueError(f"for {name}, {error}") from None
        rank = size if df > size - 1 else round(df)
        if name in self._full or rank < size or size < _SMALL:
            rotated = self._free_axes and rank == size > _SMALL
            self._free_axes &= not rotated
            node = algebra.draw((size, rank), stacks.bidiagonal if rotated else stacks.bartlett, df)
            lower = algebra.as_product(node, lower=rank == size)
            standard = algebra.times(lower, lower.T)
        else:
            node = self.stand_ins[name] = wishart_solves.stand_in(algebra, size, df)
            algebra.unfactored.add(node)
            standard = algebra.as_product(node, positive=True)
        root = self._root(name, "scale", scale)
        factors = [root, standard, root.T] if root.chain else [self.read(scale), standard]
        return reduce(algebra.times, factors)

    def _normal(self, name: str, rows: Any, columns: Any, *parameters: sp.Basic) -> Product:
        algebra, (mean, cov, column_cov) = self.algebra, parameters
        self._size(rows), self._size(columns)
        left, right = self._root(name, "cov", cov), self._root(name, "column_cov", column_cov)
        noise = algebra.as_product(algebra.draw((left.shape[1], right.shape[1]), stacks.normal))
        total = algebra.plus([self.read(mean), algebra.times(algebra.times(left, noise), right.T)])
        return algebra.as_product(algebra.dense(total), total.rank)

    def _identity(self, rows: sp.Basic) -> Product:
        return Product((self._size(rows),) * 2, self.algebra.one)

    def _transposed(self, x: sp.Basic) -> Product:
        return self.read(x).T

    def _added(self, *terms: sp.Basic) -> Product:
        return self.algebra.plus([self.read(x) for x in terms])

    def _product(self, left: sp.Basic, right: sp.Basic) -> Product:
        return self._times(self.read(left), self.read(right))

    _scaled = _product

    def _times(self, *factors: Product) -> Product:
        algebra = self.algebra
        if sum(len(x.chain) for x in factors) > _LONGEST_CHAIN:
            factors = tuple(algebra.as_product(algebra.dense(x), x.rank) for x in factors)
        return algebra.times(*factors)

    def _inverse(self, name: str, x: sp.Basic) -> Product:
        matrix = self.read(x)
        if matrix.rank < matrix.shape[0]:
            raise ValueError(
                f"{name} has no inverse at these values: it has {matrix.shape[0]} rows, and its "
                f"rank is at most {matrix.rank}"
            )
        return self.algebra.inverse(matrix)

    def _raised(self, name: str, x: sp.Basic, exponent: sp.Basic) -> Product | Node:
        matrix, power = self.read(x), self.dense(exponent)
        if matrix.shape == (1, 1):
            return self.algebra.scalar("power", matrix.scalar, power)
        if power.random or not (count := power.value.item()).is_integer():
            return self._from_the_table("raised", [name, x, exponent])
        base = self._inverse(name, x) if count < 0 else matrix
        result = Product(matrix.shape, self.algebra.one)
        for bit in bin(abs(int(count)))[2:]:
            result = self._times(result, result)
            result = self._times(result, base) if bit == "1" else result
        return result

    def _trace(self, x: sp.Basic) -> Node:
        return self.algebra.trace(self.read(x))

    def _determinant(self, x: sp.Basic) -> Node:
        if (matrix := self.read(x)).is_constant:
            value = GIVING_SCALARS["determinant"](self.algebra.dense(matrix).value[0])
            if not np.isnan(value):
                return self.algebra.constant(value)
        return self.algebra.determinant(matrix)

    def _single(self, name: str, x: sp.Basic) -> Product:
        if (matrix := self.read(x)).shape != (1, 1):
            raise ValueError(f"{name} is used as a scalar, but has shape {matrix.shape}")
        return matrix

    def _entry(self, name: str, origin: sp.Basic, x: sp.Basic, *indices: sp.Basic) -> Any:
        places = [self.whole(index, "an index") for index in indices]
        if x in self._constants:
            entry = GIVING_SCALARS["entry"](
                name, int(origin), self._constants[x], *map(float, places)
            )
            return self.algebra.constant(entry)
        ranges = []
        for i, size in zip(places, self.read(x).shape, strict=True):
            if not -size <= i < size:
                raise ValueError(f"the index {i} of {name} is out of range for size {size}")
            ranges.append(range(i % size, i % size + 1))
        return self._part(x, *ranges)

    def _sliced(self, x: sp.Basic, *limits: sp.Basic) -> Product | Node:
        ends, shape = [self.whole(limit, "an index") for limit in limits], self.read(x).shape
        ranges = range(*ends[:3]), range(*ends[3:])
        if any(kept[0] < 0 or kept[-1] >= size for kept, size in zip(ranges, shape, strict=True)):
            raise ValueError(f"a slice is out of range for shape {shape}")
        return self._part(x, *ranges)

    def _part(self, x: sp.Basic, rows: range, columns: range) -> Product | Node:
        algebra, matrix = self.algebra, self.read(x)
        if self._entries_taken[x] > _FEW_ENTRIES or len(matrix.chain) < 2:
            return algebra.part(algebra.dense(matrix), rows, columns)
        left, right = (
            algebra.as_product(algebra.constant(np.eye(size)[list(kept)]))
            for size, kept in zip(matrix.shape, (rows, columns), strict=True)
        )
        return algebra.times(algebra.times(left, matrix), right.T)

    def _chosen(self, condition: sp.Basic, yes: sp.Basic, no: sp.Basic) -> Product | Node:
        """A branch that is never taken is not read, since it may not exist at these values."""
        truth = self.dense(condition)
        if not truth.random and truth.value.item() in (0, 1):
            return self.read(yes if truth.value.item() else no)
        return self.algebra.scalar("where", truth, self.dense(yes), self.dense(no))

    def _entries(self, x: sp.Basic, axes: sp.Basic) -> Product:
        """Scalar operations act on a stack of matrices entry by entry."""
        return self.read(x)

    def _from_entries(self, entries: sp.Basic, like: sp.Basic, axes: sp.Basic) -> Node:
        zeros = self.algebra.constant(np.zeros(self.read(like).shape))
        return self.algebra.scalar("add", self.dense(entries), zeros)


def _trial_value(node: Node) -> Floats:
    return np.eye(*node.shape)[None] if node.random else node.value
