"""Cut an expression into flat steps, visiting each shared part once.

Matrix algebra, entries and sums become calls of `runtime.matrices`. No step holds another, so
nothing that SymPy does to a step afterwards walks the whole tree.
"""

from collections.abc import Iterable, Mapping
from functools import reduce

import sympy as sp
from sympy.core.symbol import Str
from sympy.matrices.expressions.matexpr import MatrixElement

from bcs_symbolic.calculus.inputs import distinct_nodes

from .guards import IsCovariance
from .printer import Call, Quotient

_DIRECT = {
    sp.Trace: "trace",
    sp.Determinant: "determinant",
    IsCovariance: "is_covariance",
    sp.Transpose: "transposed",
    sp.Adjoint: "transposed",
    sp.Identity: "identity",
    sp.OneMatrix: "ones",
    sp.ZeroMatrix: "zeros",
    sp.MatAdd: "added",
    sp.HadamardProduct: "entrywise",
}
_JUMPS = sp.floor, sp.ceiling, sp.sign, sp.Mod, sp.Rel
_PIECE = 64
Bound = tuple[tuple[sp.Symbol, sp.Symbol], ...]  # the indices of the enclosing sums, as steps


class Lowering:
    """`inputs` gives the symbol for each argument, and `origins` each array's first index."""

    def __init__(
        self,
        inputs: Mapping[sp.Basic, sp.Symbol],
        origins: Mapping[sp.Basic, int],
        rank: sp.Symbol,
    ) -> None:
        self.steps: dict[sp.Symbol, sp.Basic] = {}
        self._inputs, self._origins, self._rank = inputs, origins, rank
        self._names: dict[sp.Basic, sp.Symbol] = {}
        # Each node is held beside its result, so that its id stays its own.
        self._done: dict[tuple[int, Bound], tuple[sp.Basic, sp.Basic]] = {}

    def __call__(self, root: sp.Basic) -> sp.Basic:
        # From the leaves upwards, so that a deep formula needs no deep recursion.
        def whole(node: sp.Basic) -> bool:
            plain = node.is_Add or node.is_Mul or node.is_Pow or isinstance(node, sp.Function)
            return not plain or node in self._inputs or (id(node), ()) in self._done

        for node in distinct_nodes([root], whole):
            self._lower(node, ())
        return self._lower(root, ())

    def _step(self, value: sp.Basic) -> sp.Basic:
        if value.is_Atom:
            return value
        if value not in self._names:
            self._names[value] = sp.Dummy(f"step{len(self.steps)}")
            self.steps[self._names[value]] = value
        return self._names[value]

    def call(self, name: str, *arguments: object) -> sp.Basic:
        return self._step(Call(Str(name), *map(sp.sympify, arguments)))

    def _lower(self, node: sp.Basic, bound: Bound) -> sp.Basic:
        if (key := (id(node), bound)) not in self._done:
            known = dict(bound).get(node, self._inputs.get(node))
            self._done[key] = node, self._new(node, bound) if known is None else known
        return self._done[key][1]

    def _new(self, node: sp.Basic, bound: Bound) -> sp.Basic:
        def lowered(nodes: Iterable[sp.Basic]) -> list[sp.Basic]:
            return [self._lower(x, bound) for x in nodes]

        if node.is_Symbol and not isinstance(node, sp.Indexed):
            raise ValueError(f"the expression depends on {node}, which is not among the arguments")
        if type(node) in _DIRECT:
            return self.call(_DIRECT[type(node)], *lowered(node.args))
        if isinstance(node, sp.MatrixBase):
            return self.call("stacked", *node.shape, *lowered(node.flat()))
        if isinstance(node, sp.MatMul):
            return self._product(node, bound)
        if isinstance(node, sp.MatPow):
            return self._power(node, bound)
        if isinstance(node, sp.MatrixSlice):
            ranges = [*node.rowslice, *node.colslice]
            return self.call("sliced", *lowered([node.parent, *ranges]))
        if isinstance(node, MatrixElement | sp.Indexed):
            array = node.args[0]
            name = Str(getattr(array, "name", "a matrix"))
            return self.call("entry", name, self._origins.get(array, 0), *lowered(node.args))
        if isinstance(node, sp.Sum) and not node.function.is_Matrix:
            return self._sum(node.function, node.limits, bound)
        if isinstance(node, sp.MatrixExpr | sp.Integral | sp.Derivative | sp.Product | sp.Sum):
            raise ValueError(
                f"{node} cannot be compiled: there is no code for {type(node).__name__}"
            )
        if isinstance(node, sp.UnevaluatedExpr):
            return self._step(self._lower(node.args[0], bound))
        if not node.args:
            return node
        if isinstance(node, sp.KroneckerDelta):
            return self._step(sp.Piecewise((1, sp.Eq(*lowered(node.args[:2]))), (0, True)))
        cancels = node.is_Add and len(node.args) == 2 and node.args[0].is_Number
        if node.is_Add:
            return self._added(
                [(self._divided if cancels else self._lower)(x, bound) for x in node.args]
            )
        if isinstance(node, _JUMPS):
            value = node.func(*(self._divided(x, bound) for x in node.args))
        else:
            value = node.func(*lowered(node.args))
        is_term = node.is_Mul or node.is_Pow or not isinstance(node, sp.Expr)
        if node.is_Pow and not (node.exp.is_Rational and node.base.is_Atom):
            value = sp.Pow(*map(self._step, lowered(node.args)))
        return value if is_term else self._step(value)

    def _added(self, terms: list[sp.Basic]) -> sp.Basic:
        """A long sum goes in pieces of like terms, since nesting one takes quadratic time."""
        if len(terms) > _PIECE:
            terms = sorted(terms, key=lambda x: [f.sort_key() for f in x.as_coeff_mul()[1]])
            starts = range(0, len(terms), _PIECE)
            return self._added([self._added(terms[i : i + _PIECE]) for i in starts])
        return self._step(sp.Add(*terms))

    def _divided(self, node: sp.Basic, bound: Bound) -> sp.Basic:
        """With true division, for floor(m/n) or 1 - m/n: 49 times the reciprocal of 49 is not 1."""
        if node.is_Add and node not in self._inputs:
            return self._step(sp.Add(*(self._divided(x, bound) for x in node.args)))
        value = self._lower(node, bound)
        above, below = sp.fraction(value) if value.is_Mul else (value, 1)
        if below in (1, 2):
            return value
        return self._step(Quotient(self._step(above), self._step(below)))

    def _product(self, node: sp.MatMul, bound: Bound) -> sp.Basic:
        """A vector is multiplied in first, since that keeps every product small."""
        scalars = [self._lower(x, bound) for x in node.args if not x.is_Matrix]
        factors = [x for x in node.args if x.is_Matrix]
        cut = next((i for i, x in enumerate(factors, 1) if x.cols == 1), 1)
        first, *others = (self._lower(x, bound) for x in factors[:cut][::-1])
        value = reduce(lambda right, left: self.call("product", left, right), others, first)
        for factor in factors[cut:]:
            value = self.call("product", value, self._lower(factor, bound))
        return self.call("scaled", sp.Mul(*scalars), value) if scalars else value

    def _power(self, node: sp.MatPow, bound: Bound) -> sp.Basic:
        base, exponent = self._lower(node.base, bound), node.exp
        if exponent.is_negative:
            base, exponent = self.call("inverse", Str(str(node.base)), base), -exponent
        if not (exponent.is_Integer and exponent > 0):
            return self.call("raised", Str(str(node.base)), base, self._lower(exponent, bound))
        value = base
        for bit in bin(int(exponent))[3:]:
            value = self.call("product", value, value)
            value = self.call("product", value, base) if bit == "1" else value
        return value

    def _sum(self, term: sp.Expr, limits: tuple, bound: Bound) -> sp.Basic:
        """Each index runs along an axis of its own, in front of those of the designs."""
        if not limits:
            return self._lower(term, bound)
        index, *ends = limits[-1]
        if any(end.is_infinite for end in ends):
            raise ValueError(f"the sum of {term} cannot be compiled: it has no end; try doit()")
        span = *(self._lower(end, bound) for end in ends), self._rank + len(bound)
        inner = *bound, (index, self.call("counted", *span))
        return self.call("total", self._sum(term, limits[:-1], inner), *span)


def needed(steps: Mapping[sp.Symbol, sp.Basic], results: Iterable[sp.Basic]) -> list[sp.Symbol]:
    """The calls whose values the results take, through elementwise steps alone."""
    wanted = set().union(*(result.free_symbols for result in results))
    for symbol, value in reversed(list(steps.items())):
        if symbol in wanted and not isinstance(value, Call):
            wanted |= value.free_symbols
    return [x for x, value in steps.items() if x in wanted and isinstance(value, Call)]
