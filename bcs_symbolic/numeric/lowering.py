"""The one translation of a SymPy expression into steps on numbers.

A step is arithmetic, a call of a scalar operation, or a call of a matrix operation. `evaluator`
prints the steps, and `monte_carlo` runs them. No step holds another, so each shared part is
visited once, and nothing that SymPy does to a step afterwards walks the whole tree.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import partial, reduce
from itertools import pairwise
from typing import NamedTuple

import sympy as sp
from sympy.codegen.cfunctions import log1p
from sympy.logic.boolalg import BooleanAtom
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from bcs_symbolic.calculus.inputs import distinct_nodes
from bcs_symbolic.calculus.laws import RandomMatrix, Wishart

from .guards import IfCovariance
from .operations import Call, Quotient, no_code, operation, piecewise
from .stable_forms import stable_form


class MatrixCall(Call):
    """The name of a matrix operation, then its arguments."""


class Scope(NamedTuple):
    """The variables of the enclosing sums and entrywise functions, and the axes that they take."""

    values: tuple[tuple[sp.Symbol, sp.Basic], ...] = ()
    axes: int = 0

    def binding(self, variable: sp.Symbol, value: sp.Basic, axes: int) -> "Scope":
        return Scope((*self.values, (variable, value)), self.axes + axes)


# The nodes whose arguments are those of a matrix operation.
_DIRECT = {
    sp.Determinant: "determinant",
    sp.Transpose: "transposed",
    sp.Adjoint: "transposed",
    sp.Identity: "identity",
    sp.OneMatrix: "ones",
    sp.ZeroMatrix: "zeros",
    sp.MatAdd: "added",
    sp.HadamardProduct: "entrywise",
    sp.DiagonalOf: "diagonal",
    IfCovariance: "if_covariance",
}
# The functions that magnify one rounding of an argument near a jump or a pole.
_SENSITIVE = (
    sp.floor,
    sp.ceiling,
    sp.sign,
    sp.Mod,
    sp.Heaviside,
    sp.frac,
    sp.KroneckerDelta,
    sp.gamma,
    sp.Rel,
    log1p,
)
_LONGEST_SUM = 64  # terms in one step, since nesting a sum takes quadratic time


def is_matrix(node: sp.Basic) -> bool:
    """SymPy does not say so of a sum, a product or a choice of matrices."""
    if isinstance(node, sp.Sum | sp.Product):
        return is_matrix(node.function)
    if isinstance(node, sp.Piecewise):
        return any(is_matrix(piece.expr) for piece in node.args)
    return bool(getattr(node, "is_Matrix", False))


class Lowering:
    """Call it on an expression, for its value in terms of `steps`.

    Parameters
    ----------
    inputs, origins
        The symbol for each argument, and each array's first index.
    rank
        The number of axes that the designs take. The index of a sum takes another.
    limit
        If given, it returns a limit of a sum as a whole number, and sums are written out.
    """

    def __init__(
        self,
        inputs: Mapping[sp.Basic, sp.Symbol],
        origins: Mapping[sp.Basic, int],
        rank: sp.Expr,
        limit: Callable[[sp.Basic, sp.Basic], int] | None = None,
    ) -> None:
        self.steps: dict[sp.Symbol, sp.Basic] = {}
        self._inputs, self._origins, self._rank, self._limit = inputs, origins, rank, limit
        self._names: dict[sp.Basic, sp.Symbol] = {}
        # Each node is held beside its result, so that its id stays its own.
        self._done: dict[tuple[int, Scope], tuple[sp.Basic, sp.Basic]] = {}
        self._symbols: dict[sp.Basic, set[sp.Symbol]] = {}

    def __call__(self, root: sp.Basic) -> sp.Basic:
        # From the leaves upwards, so that a deep formula needs no deep recursion.
        def whole(node: sp.Basic) -> bool:
            plain = node.is_Add or node.is_Mul or node.is_Pow or isinstance(node, sp.Function)
            is_done = node in self._inputs or (id(node), Scope()) in self._done
            return not plain or is_done or isinstance(node, sp.Piecewise)

        for node in distinct_nodes([root], whole):
            self._lower(node, Scope())
        return self._lower(root, Scope())

    def call(self, name: str, *arguments: object) -> sp.Basic:
        return self._step(MatrixCall.of(name, *arguments))

    def _step(self, value: sp.Basic) -> sp.Basic:
        if value.is_Atom:
            return value
        if value not in self._names:
            self._names[value] = sp.Dummy(f"step{len(self.steps)}")
            self.steps[self._names[value]] = value
        return self._names[value]

    def _lower(self, node: sp.Basic, scope: Scope) -> sp.Basic:
        if scope.values and not self._uses(node, scope):
            scope = Scope()
        if (key := (id(node), scope)) not in self._done:
            known = dict(scope.values).get(node, self._inputs.get(node))
            self._done[key] = node, self._new(node, scope) if known is None else known
        return self._done[key][1]

    def _uses(self, node: sp.Basic, scope: Scope) -> bool:
        if node not in self._symbols:
            self._symbols[node] = node.atoms(sp.Symbol)
        return any(variable in self._symbols[node] for variable, _ in scope.values)

    def _scalar(self, node: sp.Basic, scope: Scope) -> sp.Basic:
        """A 1 x 1 matrix may stand for a number."""
        value = self._lower(node, scope)
        return self.call("single", str(node), value) if is_matrix(node) else value

    def _new(self, node: sp.Basic, scope: Scope) -> sp.Basic:
        if isinstance(node, RandomMatrix):
            return self._law(node, scope)
        if node.is_Symbol and not isinstance(node, sp.Indexed | MatrixElement):
            raise ValueError(f"the expression depends on {node}, which has no value")
        if isinstance(node, sp.Sum | sp.Product):
            return self._over_range(node, node.limits, scope)
        if type(node) in _DIRECT:
            return self.call(_DIRECT[type(node)], *(self._lower(x, scope) for x in node.args))
        if is_matrix(node):
            return self._matrix(node, scope)
        if isinstance(node, sp.Trace | sp.DotProduct | MatrixElement | sp.Indexed):
            return self._from_array(node, scope)
        return self._of_scalars(node, scope)

    def _law(self, law: RandomMatrix, scope: Scope) -> sp.Basic:
        if scope.values:
            raise ValueError(f"the law of {law} depends on the index {scope.values[-1][0]}")
        kind = "wishart" if isinstance(law, Wishart) else "normal"
        return self.call(kind, law.name, *(self._lower(x, scope) for x in law.args[1:]))

    def _from_array(self, node: sp.Expr, scope: Scope) -> sp.Basic:
        array, *indices = node.args
        if isinstance(node, sp.Trace):
            terms = array.args if isinstance(array, sp.MatAdd) else [array]
            return self._added([self.call("trace", self._lower(x, scope)) for x in terms])
        if isinstance(node, sp.DotProduct):
            left, right = (x if x.cols == 1 else x.T for x in node.args)
            return self._scalar(sp.MatMul(left.T, right), scope)
        name, origin = getattr(array, "name", "a matrix"), self._origins.get(array, 0)
        places = (self._scalar(x, scope) for x in indices)
        return self.call("entry", name, origin, self._lower(array, scope), *places)

    def _of_scalars(self, node: sp.Basic, scope: Scope) -> sp.Basic:
        scalar = partial(self._scalar, scope=scope)
        if node in (sp.I, sp.zoo):
            raise ValueError(f"{node} is not a real number")
        if node.is_Atom and not isinstance(node, BooleanAtom):
            return node
        if isinstance(node, sp.UnevaluatedExpr):
            return self._step(scalar(node.args[0]))
        if (better := stable_form(node)) is not None:
            return scalar(better)
        if node.is_Add:
            may_cancel = len(node.args) == 2 and node.args[0].is_Number
            term = partial(self._divided, scope=scope) if may_cancel else scalar
            return self._added(list(map(term, node.args)))
        if node.is_Mul:
            return sp.Mul(*map(scalar, node.args))
        if node.is_Pow and node.exp.is_Rational and node.base.is_Atom:
            return sp.Pow(*map(scalar, node.args))
        if node.is_Pow:
            return sp.Pow(*(self._step(scalar(x)) for x in node.args))
        argument = partial(self._divided, scope=scope) if isinstance(node, _SENSITIVE) else scalar
        return self._step(operation(node, lambda x: self._step(argument(x))))

    def _added(self, terms: list[sp.Basic]) -> sp.Basic:
        """A long sum goes in pieces of like terms."""
        if len(terms) > _LONGEST_SUM:
            terms = sorted(terms, key=lambda x: [f.sort_key() for f in x.as_coeff_mul()[1]])
            starts = range(0, len(terms), _LONGEST_SUM)
            return self._added([self._added(terms[i : i + _LONGEST_SUM]) for i in starts])
        return self._step(sp.Add(*terms))

    def _divided(self, node: sp.Basic, scope: Scope) -> sp.Basic:
        """With true division, for floor(m/n) or 1 - m/n: 49 times the reciprocal of 49 is not 1."""
        if (
            node.is_Add
            and not is_matrix(node)
            and node not in self._inputs
            and stable_form(node) is None
        ):
            return self._step(sp.Add(*(self._divided(x, scope) for x in node.args)))
        value = self._scalar(node, scope)
        above, below = sp.fraction(value) if value.is_Mul else (value, 1)
        if below in (1, 2):
            return value
        return self._step(Quotient(self._step(above), self._step(below)))

    def _matrix(self, node: sp.Basic, scope: Scope) -> sp.Basic:
        def lowered(nodes: Iterable[sp.Basic]) -> list[sp.Basic]:
            return [self._lower(sp.sympify(x), scope) for x in nodes]

        match node:
            case sp.MatrixBase():
                entries = (self._scalar(x, scope) for x in node.flat())
                return self.call("stacked", *node.shape, *entries)
            case sp.BlockMatrix():
                return self.call("blocks", *node.blockshape, *lowered(node.blocks.flat()))
            case sp.MatMul():
                return self._product(node, scope)
            case sp.MatPow():
                return self._power(node, scope)
            case sp.KroneckerProduct():
                return reduce(partial(self.call, "kronecker"), lowered(node.args))
            case sp.MatrixSlice():
                return self.call("sliced", *lowered([node.parent, *node.rowslice, *node.colslice]))
            case sp.DiagonalMatrix() | sp.DiagMatrix():
                return self.call("diagonal_matrix", *lowered([node.args[0], *node.shape]))
            case sp.Piecewise():
                undefined = self.call("scaled", sp.nan, self._lower(node.args[0].expr, scope))
                lower = partial(self._lower, scope=scope)
                return piecewise(node, lower, partial(self.call, "chosen"), undefined)
            case ElementwiseApplyFunction():
                (variable,) = node.function.variables
                return self._entry_by_entry(node.function.expr, {variable: node.expr}, scope)
            case sp.HadamardPower():
                base, exponent = (sp.Dummy() if x.is_Matrix else x for x in node.args)
                matrices = {
                    x: y for x, y in zip((base, exponent), node.args, strict=True) if x != y
                }
                return self._entry_by_entry(base**exponent, matrices, scope)
        raise no_code(node)

    def _entry_by_entry(
        self, formula: sp.Expr, matrices: Mapping[sp.Symbol, sp.MatrixExpr], scope: Scope
    ) -> sp.Basic:
        axes, inner = self._rank + scope.axes, scope._replace(axes=scope.axes + 2)
        for variable, matrix in matrices.items():
            whole = self._lower(matrix, scope)
            inner = inner.binding(variable, self.call("entries", whole, axes), 0)
        return self.call("from_entries", self._scalar(formula, inner), whole, axes)

    def _product(self, node: sp.MatMul, scope: Scope) -> sp.Basic:
        """A vector is multiplied in first, since that keeps every product small."""
        matrices, scalars = sp.sift(node.args, is_matrix, binary=True)
        shapes = [getattr(x, "shape", (None, None)) for x in matrices]
        if node.has(sp.Adjoint) and any(a[1] != b[0] for a, b in pairwise(shapes)):
            raise ValueError(
                f"the factors of {node} have no product. SymPy makes this of Abs(matrix): "
                "take Abs of an entry, as in Abs(form[0])"
            )
        cut = next((i for i, shape in enumerate(shapes, 1) if shape[1] == 1), 1)
        factors = [self._lower(x, scope) for x in matrices]
        value = reduce(lambda right, left: self.call("product", left, right), factors[:cut][::-1])
        value = reduce(partial(self.call, "product"), factors[cut:], value)
        factor = sp.Mul(*(self._scalar(x, scope) for x in scalars))
        return value if factor == 1 else self.call("scaled", factor, value)

    def _power(self, node: sp.MatPow, scope: Scope) -> sp.Basic:
        base, exponent, name = self._lower(node.base, scope), node.exp, str(node.base)
        if exponent.is_negative:
            base, exponent = self.call("inverse", name, base), -exponent
        if not (exponent.is_Integer and exponent > 0):
            return self.call("raised", name, base, self._scalar(exponent, scope))
        value = base
        for bit in bin(int(exponent))[3:]:
            value = self.call("product", value, value)
            value = self.call("product", value, base) if bit == "1" else value
        return value

    def _over_range(self, node: sp.Sum | sp.Product, limits: tuple, scope: Scope) -> sp.Basic:
        """A sum or a product, over its outermost index and then over the others."""
        if not limits:
            return self._lower(node.function, scope)
        index, *ends = limits[-1]
        if any(end.is_infinite for end in ends):
            raise ValueError(f"{node} cannot be computed: it has no end; try doit()")
        low, high = (self._divided(end, scope) for end in ends)
        if self._limit:
            first, last = map(self._limit, (low, high), ends)
            # As in SymPy, limits that cross stand for the terms between them, to be taken away.
            values = range(first, last + 1) or range(last + 1, first)
            scopes = (scope.binding(index, sp.Integer(k), 0) for k in values)
            terms = [self._over_range(node, limits[:-1], inner) for inner in scopes]
            return self._written_out(node, terms, 1 if first <= last else -1, scope)
        steps = self.call("counted", low, high, self._rank + scope.axes)
        terms = self._over_range(node, limits[:-1], scope.binding(index, steps, 1))
        name = "total" if isinstance(node, sp.Sum) else "multiplied"
        name = f"matrix_{name}" if is_matrix(node) else name
        return self.call(name, terms, steps, self.call("direction", low, high))

    def _written_out(self, node: sp.Expr, terms: list, way: int, scope: Scope) -> sp.Basic:
        is_sum = isinstance(node, sp.Sum)
        if not is_matrix(node):
            return way * self._added(terms) if is_sum else self._step(sp.Mul(*terms)) ** way
        rows, columns = (self._scalar(sp.S(x), scope) for x in node.function.shape)
        if is_sum:
            return self.call(
                "scaled", way, self.call("added", self.call("zeros", rows, columns), *terms)
            )
        product = reduce(partial(self.call, "product"), terms, self.call("identity", rows))
        return product if way == 1 else self.call("inverse", str(node), product)


def needed(steps: Mapping[sp.Symbol, sp.Basic], results: Iterable[sp.Basic]) -> list[sp.Symbol]:
    """The matrix calls whose values the results take, through elementwise steps alone."""
    wanted = set().union(*(result.free_symbols for result in results))
    for symbol, value in reversed(list(steps.items())):
        if symbol in wanted and not isinstance(value, MatrixCall):
            wanted |= value.free_symbols
    return [x for x, value in steps.items() if x in wanted and isinstance(value, MatrixCall)]
