"""Whether a quantity is zero. Algebra shows that it is, and numbers show that it is not."""

from collections.abc import Iterator
from functools import lru_cache, reduce
from itertools import islice
from operator import add, mul
from random import Random
from typing import Any

import sympy as sp
from flint import arb, arb_mat, ctx
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from bcs_symbolic.notation import Phi, Symmetric, phi

from .balls import Balls, exact_ball
from .domain import Domain
from .floats import Rounded, error_bound
from .lowest_terms import lowest_terms
from .rational import atoms_of, normal_form
from .standing import Held, Standing

_BITS = 512
_POINTS = 4  # several, since a quantity such as |x| - x is zero on only a part of its domain
_TRIES = 60
_KINKS = sp.Abs, sp.Max, sp.Min, sp.sign, sp.Heaviside, sp.Piecewise, sp.floor, sp.ceiling
_FAR = 10**6  # a value beyond which there is unlikely to be another kink


def is_nonzero(quantity: sp.Expr, domain: Domain) -> bool:
    """For a quantity that is to be divided by or branched on. A doubt raises ValueError."""
    if (zero := vanishes(quantity, domain)) is None:
        raise ValueError(
            f"the series depends on whether {Standing.resolved(quantity)} is zero, which could not "
            "be decided; simplify it, or give its symbols assumptions such as positive=True"
        )
    return not zero


@lru_cache(maxsize=4096)
def vanishes(quantity: sp.Expr, domain: Domain) -> bool | None:
    """True if it is zero throughout the domain, or within the rounding of its floats.

    False if it is zero at most on a surface, as n1 - n2 is. None if neither could be shown.
    """
    if is_plain(quantity):
        return normal_form(quantity) == 0
    nodes = set(_nodes(quantity))
    with ctx.workprec(_BITS):
        values = list(islice(_values(quantity, nodes, domain), _POINTS))
    may_be_zero = [value.contains(0) for value in values]
    if values and not any(may_be_zero):
        return False
    has_floats = any(isinstance(x, Rounded | sp.Float) for x in nodes)
    if values and all(may_be_zero) and has_floats and not _has_kinks(nodes):
        return True
    form = lowest_terms(domain)(quantity)
    if is_plain(form):
        return form == 0
    form = form.replace(lambda x: isinstance(x, Phi | phi), reflected)
    return True if normal_form(form) == 0 or sp.simplify(form) == 0 else None


def _has_kinks(nodes: set[sp.Basic]) -> bool:
    """Whether it could be zero on one range of its symbols, and not on another."""
    return any(isinstance(x, _KINKS) and Standing.resolved(x).free_symbols for x in nodes)


def is_plain(quantity: sp.Expr) -> bool:
    """Whether it is a rational function of symbols, so that its normal form settles it."""
    return all(
        isinstance(x, sp.Symbol | sp.Indexed) and not isinstance(x, Standing)
        for x in atoms_of(quantity)
    )


def reflected(call: sp.Function) -> sp.Expr:
    """Phi or phi in a form that does not depend on the sign of its argument."""
    x = normal_form(call.args[0])
    return 1 - Phi(-x) if isinstance(call, Phi) and x.could_extract_minus_sign() else call.func(x)


def _nodes(quantity: sp.Expr) -> Iterator[sp.Basic]:
    seen, stack = set(), [quantity]
    while stack:
        node = stack.pop()
        if node not in seen:
            seen.add(node)
            yield node
            stack += [node.value] if isinstance(node, Held) else node.args


def _values(quantity: sp.Expr, nodes: set[sp.Basic], domain: Domain) -> Iterator[arb]:
    """Its values at random points of the domain, where they are real."""
    matrices = [x for x in [*nodes, *domain.covariances] if isinstance(x, sp.MatrixExpr)]
    ranges = [x.limits for x in nodes if isinstance(x, sp.Sum)]
    sizes = sp.Tuple(*domain.sizes, *(x.shape for x in matrices), *ranges).free_symbols
    indices = sp.Tuple(*(x.indices for x in nodes if isinstance(x, MatrixElement))).free_symbols
    for seed in range(_TRIES):
        stretch = _FAR if seed % 2 and _has_kinks(nodes) else 1
        point = _Point(seed, domain, sizes, indices, stretch)
        try:
            if point.is_inside() and (value := point(quantity)).is_finite():
                yield value
        except (ValueError, IndexError, ZeroDivisionError):
            continue


class _Point(Balls):
    """Draws each symbol's value when it is first needed, from a generator seeded by its name."""

    def __init__(self, seed: int, domain: Domain, sizes: set, indices: set, stretch: int) -> None:
        super().__init__()
        self._stretch = stretch
        self._seed, self._domain, self._sizes, self._indices = seed, domain, sizes, indices
        self._counts = sp.Tuple(*domain.margins, *domain.ranks).free_symbols
        self._matrices: dict[sp.MatrixExpr, arb_mat] = {}

    def is_inside(self) -> bool:
        laws = [self._matrix(x) for x in self._domain.covariances if not x.has(sp.MatrixSymbol)]
        diagonals = [law[i, i] for law in laws for i in range(law.nrows())]
        is_semidefinite = not any(x < 0 for x in [*diagonals, *(law.det() for law in laws)])
        return is_semidefinite and all(self(x) > 0 for x in self._domain.margins)

    def other(self, node: sp.Expr) -> arb:
        if isinstance(node, Held):
            return self(node.value)
        if isinstance(node, Rounded):
            return exact_ball(node.value) + arb(0, 1) * exact_ball(node.error)
        if node.is_Float:
            return exact_ball(node) + arb(0, 1) * exact_ball(error_bound(node))
        if isinstance(node, sp.Symbol):
            return self._drawn(node, node.name + str(getattr(node, "dummy_index", "")))
        if isinstance(node, sp.Indexed):
            return self._drawn(node, f"{node.base}{[self._whole(x) for x in node.indices]}")
        if isinstance(node, AppliedUndef | sp.Derivative | sp.Subs):
            return self._drawn(node, str(lowest_terms(self._domain)(node)))
        if isinstance(node, sp.Trace):
            return self._matrix(node.arg).trace()
        if isinstance(node, sp.Determinant):
            return self._matrix(node.arg).det()
        if isinstance(node, MatrixElement):
            return self._matrix(node.parent)[self._whole(node.i), self._whole(node.j)]
        if isinstance(node, sp.Sum):
            *inner, (index, low, high) = node.limits
            term = sp.Sum(node.function, *inner) if inner else node.function
            values = range(self._whole(low), self._whole(high) + 1)
            return sum((self(term.xreplace({index: sp.S(k)})) for k in values), arb(0))
        return super().other(node)

    def _drawn(self, symbol: sp.Expr, name: str) -> arb:
        """Dimensions are small and degrees of freedom large. Other values take turns."""
        random = Random(f"{self._seed} {name}")
        if symbol in self._indices:
            return arb(random.randint(0, 1))
        if symbol in self._sizes:
            return arb(random.randint(4, 9))
        if symbol.is_integer or symbol in self._counts:
            size = arb(random.randint(20, 200) * 10 ** (self._seed % 3))
            return -size if symbol.is_nonpositive else size
        size = arb(random.uniform(0.1, 0.9) if self._seed % 3 else random.uniform(1, 3))
        size *= self._stretch
        # Each sign comes up within the first points.
        is_negative = (Random(name).randint(0, 1) + self._seed // 2) % 2 == 1
        return (
            -size if symbol.is_nonpositive or (is_negative and not symbol.is_nonnegative) else size
        )

    def _whole(self, size: Any) -> int:
        whole = self(sp.S(size)).unique_fmpz()
        if whole is None:
            raise ValueError(f"{size} is not whole here")
        return int(whole)

    def _matrix(self, matrix: sp.MatrixExpr) -> arb_mat:
        if matrix not in self._matrices:
            self._matrices[matrix] = self._new_matrix(matrix)
        return self._matrices[matrix]

    def _new_matrix(self, matrix: sp.MatrixExpr) -> arb_mat:
        rows, columns = map(self._whole, matrix.shape)
        if isinstance(matrix, sp.MatMul | sp.MatAdd):
            parts = (self._matrix(x) if x.is_Matrix else self(x) for x in matrix.args)
            return reduce(mul if isinstance(matrix, sp.MatMul) else add, parts)
        if isinstance(matrix, sp.Transpose):
            return self._matrix(matrix.arg).transpose()
        if isinstance(matrix, sp.MatPow) and matrix.exp.is_Integer:
            base = self._matrix(matrix.base)
            return (base if matrix.exp >= 0 else base.inv()) ** abs(int(matrix.exp))
        if isinstance(matrix, sp.MatrixSymbol | sp.MatPow):
            return self._drawn_matrix(matrix, rows, columns)
        if isinstance(matrix, sp.MatrixSlice):
            down, across = (range(*map(self._whole, x)) for x in matrix.args[1:])
            parent = self._matrix(matrix.parent)
            return arb_mat([[parent[i, j] for j in across] for i in down])
        return arb_mat([[self(matrix[i, j]) for j in range(columns)] for i in range(rows)])

    def _drawn_matrix(self, matrix: sp.MatrixExpr, rows: int, columns: int) -> arb_mat:
        random = Random(f"{self._seed} {matrix}")
        drawn = arb_mat(rows, columns, [random.uniform(-1, 1) for _ in range(rows * columns)])
        is_free = isinstance(matrix, sp.MatrixSymbol) and not isinstance(matrix, Symmetric)
        if rows != columns or (is_free and matrix.name not in self._domain.names_in_covariances):
            return drawn
        return drawn * drawn.transpose() + arb_mat(rows, rows, 1)
