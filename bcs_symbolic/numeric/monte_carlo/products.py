"""Matrices kept as products of factors, which are multiplied out late and in the cheapest order."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from bcs_symbolic.runtime.expressions.inverses import balanced, inverted

from . import stacks
from .program import Graph, Node


class Factor(NamedTuple):
    """A node, perhaps transposed or inverted. `lower`: triangular, with a positive diagonal."""

    node: Node
    rank: int  # at most
    lower: bool = False
    positive: bool = False  # symmetric, with no negative eigenvalue
    transposed: bool = False
    inverted: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = self.node.shape
        return (columns, rows) if self.transposed else (rows, columns)

    @property
    def T(self) -> "Factor":
        return self if self.positive else self._replace(transposed=not self.transposed)


Chain = tuple[Factor, ...]


def _flipped(chain: Chain) -> Chain:
    return tuple(factor.T for factor in reversed(chain))


@dataclass(frozen=True)
class Product:
    """A scalar times a chain of factors. The empty chain is the identity."""

    shape: tuple[int, int]
    scalar: Node
    chain: Chain = ()

    @property
    def T(self) -> "Product":
        return Product((self.shape[1], self.shape[0]), self.scalar, _flipped(self.chain))

    @property
    def rank(self) -> int:
        zero = not self.scalar.random and not self.scalar.value.any()
        return 0 if zero else min([*self.shape, *(factor.rank for factor in self.chain)])

    @property
    def is_constant(self) -> bool:
        return not self.scalar.random and not any(factor.node.random for factor in self.chain)

    @property
    def positive(self) -> bool:
        symmetric = self.chain == _flipped(self.chain)
        return symmetric and not self.scalar.random and self.scalar.value.item() >= 0


class Algebra(Graph):
    """Operations on products."""

    def __init__(self) -> None:
        super().__init__()
        self.one = self.constant(1)
        self.unfactored: set[Node] = set()  # to be solved against as they are
        self._built: dict[Chain, Node] = {}

    def as_product(self, node: Node, rank: int | None = None, **known: bool) -> Product:
        if node.shape == (1, 1):
            return Product(node.shape, node)
        size = min(node.shape)
        if not node.random and np.isfinite(matrix := node.value[0]).all():
            if np.array_equal(matrix, matrix[0, 0] * np.eye(size)):
                return Product(node.shape, self.constant(matrix[0, 0]))
            rank = _rank(matrix)
            if np.array_equal(matrix, matrix.T):
                known["positive"] = bool(np.linalg.eigvalsh(matrix)[0] >= 0)
        factor = Factor(node, size if rank is None else min(rank, size), **known)
        return Product(node.shape, self.one, (factor,))

    def scaled(self, scalar: Node, node: Node) -> Node:
        if self.one in (scalar, node):
            return node if scalar is self.one else scalar
        return self.scalar("multiply", scalar, node)

    def times(self, left: Product, right: Product) -> Product:
        scalar = self.scaled(left.scalar, right.scalar)
        if left.shape == (1, 1) or right.shape == (1, 1):
            return replace(right if left.shape == (1, 1) else left, scalar=scalar)
        if left.shape[1] != right.shape[0]:
            raise ValueError(f"matrices of shapes {left.shape} and {right.shape} have no product")
        a, b, shape = left.chain, right.chain, (left.shape[0], right.shape[1])
        while a and b and a[-1] == b[0]._replace(inverted=not b[0].inverted):
            a, b = a[:-1], b[1:]
        product = Product(shape, scalar, a + b)
        return Product(shape, self.dense(product)) if shape == (1, 1) else product

    def plus(self, products: list[Product]) -> Product:
        if len(shapes := {product.shape for product in products}) > 1:
            raise ValueError(f"matrices of shapes {sorted(shapes)} have no sum")
        if not (terms := [product for product in products if product.rank])[1:]:
            return (terms or products)[0]
        nodes = sorted(map(self.dense, terms), key=lambda node: node.random)
        total = reduce(lambda a, b: self.scalar("add", a, b), nodes)
        positive = all(product.positive for product in terms)
        return self.as_product(total, sum(product.rank for product in terms), positive=positive)

    def inverse(self, product: Product) -> Product:
        """Of a product of full rank."""
        scalar = self.scalar("reciprocal", product.scalar)
        chain = [
            factor._replace(inverted=not factor.inverted)
            for factor in reversed(self._square_factors(product))
        ]
        return Product(product.shape, scalar, tuple(chain))

    def determinant(self, product: Product) -> Node:
        """From the logarithms of its factors' determinants, so that its size does not matter."""
        if product.rank < product.shape[0]:
            return self.constant(0)
        size = self.constant(product.shape[0])
        sign = self.scalar("power", self.scalar("sign", product.scalar), size)
        logs = [self.scaled(size, self.scalar("log", self.scalar("abs", product.scalar)))]
        for factor in self._square_factors(product):
            if factor.lower:
                log = self.call((1, 1), stacks.log_diagonal, factor.node)
            else:
                both = self.call((1, 2), stacks.signed_log_determinant, factor.node)
                own, log = (self.part(both, range(1), range(j, j + 1)) for j in (0, 1))
                sign = self.scaled(sign, own)
            logs.append(self.scaled(self.constant(-1), log) if factor.inverted else log)
        total = reduce(lambda a, b: self.scalar("add", a, b), logs)
        return self.scaled(sign, self.scalar("exp", total))

    def _square_factors(self, product: Product) -> Chain:
        chain = product.chain
        if any(factor.shape != product.shape for factor in chain):
            positive = chain == _flipped(chain)
            chain = (Factor(self._multiplied(chain), product.rank, positive=positive),)
        factors: list[Factor] = []
        for factor in chain:
            factored = factor.inverted or factor.node in self.unfactored
            if factor.positive and factor.node.random and not factored:
                root = Factor(
                    self.call(product.shape, stacks.cholesky, factor.node), product.rank, True
                )
                factors += [root, root.T]
            else:
                factors.append(factor)
        return tuple(factors)

    def part(self, node: Node, rows: range, columns: range) -> Node:
        return self.call((len(rows), len(columns)), stacks.part, node, rows, columns)

    def dense(self, product: Product) -> Node:
        node = (
            self._multiplied(product.chain)
            if product.chain
            else self.constant(np.eye(product.shape[0]))
        )
        return self.scaled(product.scalar, node)

    def trace(self, product: Product) -> Node:
        """Cut the cycle in two, and sum the entrywise product of the halves."""
        chain, plans = product.chain, dict[Chain, tuple[float, int]]()
        if len(chain) < 2:
            return self.call((1, 1), stacks.trace, self.dense(product))
        turns = [chain[i:] + chain[:i] for i in range(len(chain))]
        left, right = min(
            ((turn[:i], turn[i:]) for turn in turns for i in range(1, len(chain))),
            key=lambda x: self._both(x[0], x[1], plans) + x[0][0].shape[0] * x[1][0].shape[0],
        )
        halves = self._multiplied(left), self._multiplied(_flipped(right))
        return self.scaled(product.scalar, self.call((1, 1), stacks.inner, *halves))

    def _both(self, left: Chain, right: Chain, plans: dict) -> float:
        shared = right in (left, _flipped(left))
        return self._plan(left, plans)[0] + (0 if shared else self._plan(right, plans)[0])

    def _solves(self, chain: Chain) -> bool:
        """Whether this is an inverse that has not been formed."""
        first = chain[0]
        return len(chain) == 1 and first.inverted and first.node.random and not self._has(chain)

    def _has(self, chain: Chain) -> bool:
        return chain in self._built or _flipped(chain) in self._built

    def _plan(self, chain: Chain, plans: dict) -> tuple[float, int]:
        """The fewest multiplications in a run that form this product, and where to cut it."""
        if chain in plans:
            return plans[chain]
        rows, columns = chain[0].shape[0], chain[-1].shape[1]
        if self._has(chain) or not any(factor.node.random for factor in chain):
            return 0, 1
        if len(chain) == 1:
            return (rows**3 / 2 if chain[0].inverted else 0), 0
        options = []
        for cut in range(1, len(chain)):
            left, right = chain[:cut], chain[cut:]
            if self._solves(left) and columns < rows:
                before = self._plan(right, plans)[0]
            elif self._solves(right) and rows < columns:
                before = self._plan(left, plans)[0]
            else:
                before = self._both(left, right, plans)
            # Of equal costs, the cut nearest the middle keeps solves from being nested.
            cost = before + rows * right[0].shape[0] * columns
            options.append((cost + abs(cut / len(chain) - 0.5) / len(chain), cut))
        return plans.setdefault(chain, min(options))

    def _multiplied(self, chain: Chain) -> Node:
        if chain not in self._built:
            self._built[chain] = self._multiply(chain)
        return self._built[chain]

    def _multiply(self, chain: Chain) -> Node:
        first, shape = chain[0], (chain[0].shape[0], chain[-1].shape[1])
        if _flipped(chain) in self._built or (len(chain) == 1 and first.transposed):
            return self.call(shape, stacks.transpose, self._multiplied(_flipped(chain)))
        if len(chain) == 1:
            invert = stacks.invert_lower if first.lower else np.linalg.inv
            return self.call(shape, invert, first.node) if first.inverted else first.node
        if first.lower and chain == (first, first.T):
            return self.call(shape, stacks.gram, self._multiplied((first,)), first.transposed)
        cut = self._plan(chain, {})[1]
        left, right = chain[:cut], chain[cut:]
        if self._solves(left) and shape[1] < shape[0]:
            return self._solve(first, self._multiplied(right))
        if self._solves(right) and shape[0] < shape[1]:
            solved = self._solve(right[0].T, self._multiplied(_flipped(left)))
            self._built[_flipped(chain)] = solved
            return self.call(shape, stacks.transpose, solved)
        return self.call(shape, stacks.product, self._multiplied(left), self._multiplied(right))

    def _solve(self, factor: Factor, right: Node) -> Node:
        if factor.lower:
            return self.call(right.shape, stacks.substitute, factor.node, right, factor.transposed)
        matrix = self._multiplied((factor._replace(inverted=False),))
        return self.call(right.shape, np.linalg.solve, matrix, right)


def _rank(matrix: np.ndarray) -> int:
    """Rows and columns are scaled first, so that units do not matter."""
    if matrix.shape[0] == matrix.shape[1] and not inverted(matrix).is_singular:
        return len(matrix)
    rank = int(np.linalg.matrix_rank(balanced(matrix).matrix))
    return min(rank, len(matrix) - 1) if matrix.shape[0] == matrix.shape[1] else rank
