"""Finding the polynomial statistics of which a scalar expression is a function."""

from collections import defaultdict
from functools import cache

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from bcs_symbolic.calculus.exact.conditioning import given_the_rest
from bcs_symbolic.calculus.exact.moments import expectation
from bcs_symbolic.calculus.exact.parse import OutsideError, Parser
from bcs_symbolic.calculus.floats import read_floats
from bcs_symbolic.calculus.laws import RandomMatrix

from .taylor import Expanded

_CONTRACTIONS = sp.Trace, MatrixElement, sp.Sum, sp.DotProduct


def as_scalar(expression: sp.Expr) -> sp.Expr:
    """With 1 x 1 matrices as numbers, floats read, and no scalar factor inside a trace."""

    def number(matrix: sp.MatrixExpr) -> sp.Expr:
        return sp.Trace(matrix) if matrix.is_Matrix else matrix

    def step(node: sp.Basic) -> sp.Basic:
        if isinstance(node, sp.MatPow) and node.shape == (1, 1):
            return sp.MatMul(step(number(node.base)) ** node.exp, sp.Identity(1))
        if isinstance(node, sp.Determinant) and node.arg.rows.is_Integer:
            return node.arg.as_explicit().det(method="berkowitz")
        if node.is_Function and any(x.is_Matrix and x.shape == (1, 1) for x in node.args):
            return node.func(*(step(number(x)) for x in node.args))
        if isinstance(node, _CONTRACTIONS) and not is_polynomial(node):
            return given_the_rest(expectation, node)
        return node

    if expression.is_Matrix and expression.shape != (1, 1):
        raise ValueError(
            f"{expression} must be a scalar; take a trace, an entry or a bilinear form"
        )

    @cache
    def walk(node: sp.Basic) -> sp.Basic:
        if isinstance(node, RandomMatrix) or not node.has(RandomMatrix):
            return node
        args = tuple(map(walk, node.args))
        return step(node if args == node.args else node.func(*args))

    # Multiplying out a matrix of floats gives new ones.
    return read_floats(walk(number(read_floats(expression))))


def is_polynomial(expression: sp.Expr) -> bool:
    try:
        Parser([expression]).read(expression)
    except OutsideError:
        return False
    return True


def in_statistics(expression: sp.Expr, found: dict[sp.Expr, Expanded]) -> sp.Expr:
    """Name each longest linear combination of traces and entries."""

    def named(statistic: sp.Expr) -> sp.Expr:
        if statistic not in found:
            found[statistic] = Expanded.of(statistic)
        return found[statistic]

    @cache
    def walk(node: sp.Expr) -> sp.Expr:
        if not node.has(RandomMatrix):
            return node
        if isinstance(node, _CONTRACTIONS) or not (
            node.is_Add or node.is_Mul or node.is_Pow or node.is_Function
        ):
            Parser([node]).read(node)
            return named(node)
        if isinstance(node, sp.Piecewise):
            raise ValueError(f"{node} is not a smooth function")
        if not node.is_Add:
            return node.func(*map(walk, node.args))
        # Terms that share their other random factors make one statistic.
        groups, others = defaultdict(list), []
        for term in node.args:
            random, constant = sp.sift(
                sp.Mul.make_args(term), lambda x: x.has(RandomMatrix), binary=True
            )
            linear, rest = sp.sift(random, _is_linear, binary=True)
            if len(linear) == 1:
                groups[sp.Mul(*rest)].append(sp.Mul(*constant, *linear))
            else:
                others.append(walk(term))
        return sp.Add(
            *others,
            *(
                walk(rest) * (named(sp.Add(*x)) if x[1:] else walk(x[0]))
                for rest, x in groups.items()
            ),
        )

    return walk(expression)


def _is_linear(node: sp.Expr) -> bool:
    random = [x for x in node.args if x.has(RandomMatrix)]
    if node.is_Add or (node.is_Mul and len(random) == 1):
        return all(map(_is_linear, random))
    return isinstance(node, _CONTRACTIONS)
