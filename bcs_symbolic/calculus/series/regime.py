"""What scaling the growing symbols by t does to an expression, inside traces and sums too.

When a dimension grows, a constant square matrix has a bounded spectrum and a constant matrix of
fixed width a bounded norm. So tr Sigma grows with the dimension, and mu' Sigma mu does not.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from bcs_symbolic.calculus.exact.moments import expectation
from bcs_symbolic.calculus.laws import RandomMatrix

T = sp.Dummy("t", positive=True)


def _ungraded(part: sp.Basic, reason: str) -> ValueError:
    return ValueError(f"{part} has no expansion in powers of the growing symbols: {reason}")


@dataclass(frozen=True)
class Regime:
    """The symbols that grow in proportion. An `IndexedBase` grows in every entry."""

    growing: tuple[sp.Basic, ...]

    def __str__(self) -> str:
        return ", ".join(map(str, self.growing))

    def scaled(self, expression: sp.Expr) -> sp.Expr:
        """A scalar in which only `T` grows, and only outside its traces, entries and sums."""
        return _scaled(self, expression)

    def words(self, matrix: sp.MatrixExpr) -> Iterator[tuple[sp.Expr, sp.MatrixExpr]]:
        """A matrix as products of constant matrices, each with its scaled coefficient."""
        self._refuse_random(matrix)
        whole = matrix if _is_word(matrix) else _multiplied_out(matrix)
        for term in whole.args if isinstance(whole, sp.MatAdd) else [whole]:
            factor, letters = _factors(term)
            word = sp.MatMul(*letters) if letters[1:] else letters[0]
            yield self.scaled(factor) * self._norm(word), word

    def _parts(self, expression: sp.Basic) -> Iterator[sp.Basic]:
        """The outermost parts that grow and that are not plain functions of their arguments."""
        seen, stack = set(), [expression]
        while stack:
            node = stack.pop()
            if node in seen:
                continue
            seen.add(node)
            if node.is_Add or node.is_Mul or node.is_Pow or node.is_Function:
                stack += node.args
            elif node.has(*self.growing):
                yield node

    def _part(self, part: sp.Basic) -> sp.Expr:
        if isinstance(part, sp.Indexed):
            if any(index.has(*self.growing) for index in part.indices):
                raise _ungraded(part, "its index grows")
            return T * part if part.base in self.growing else part
        if isinstance(part, sp.Symbol):
            return T * part
        if isinstance(part, sp.Sum):
            return self._sum(part)
        if isinstance(part, sp.Trace | MatrixElement):
            return self._contraction(part)
        if isinstance(part, sp.Determinant) and not part.arg.rows.has(*self.growing):
            return part * self._norm(part.arg) ** part.arg.rows
        raise _ungraded(part, "its size is not known")

    def _sum(self, total: sp.Sum) -> sp.Expr:
        bounds = sp.Tuple(*(limit[1:] for limit in total.limits))
        if bounds.has(*self.growing) or not bounds.free_symbols:
            closed = total.doit()
            if any(sp.Tuple(*x.limits).has(*self.growing) for x in closed.atoms(sp.Sum)):
                raise _ungraded(total, "its range grows, and it has no closed form")
            if not closed.has(total):
                return self.scaled(closed)
        if (power := _power_of_t(self.scaled(total.function))) is not None:
            return power * total
        terms = []
        for term in sp.Add.make_args(sp.expand_mul(total.function)):
            outside, inside = term.as_independent(*total.variables, as_Add=False)
            if (power := _power_of_t(self.scaled(inside))) is None:
                raise _ungraded(total, f"{inside} mixes orders")
            terms.append(self.scaled(outside) * power * sp.Sum(inside, *total.limits))
        return sp.Add(*terms)

    def _contraction(self, part: sp.Trace | MatrixElement) -> sp.Expr:
        matrix = part.args[0]
        self._refuse_random(matrix)
        if any(x.has(*self.growing) for x in matrix.atoms(sp.ImmutableMatrix)):
            entries = matrix.doit().as_explicit()
            is_trace = isinstance(part, sp.Trace)
            return self.scaled(entries.trace() if is_trace else entries[part.args[1:]])
        if not _is_word(matrix):
            return self.scaled(expectation(part))
        full = isinstance(part, sp.Trace) and self._has_full_rank(matrix)
        return part * self._norm(matrix) * (self._gain(matrix.rows) if full else 1)

    def _refuse_random(self, matrix: sp.MatrixExpr) -> None:
        for random in sorted(matrix.atoms(RandomMatrix), key=str):
            raise _ungraded(matrix, f"{random} is random; expand its expectation")

    def _gain(self, size: sp.Expr) -> sp.Expr:
        exact = sp.nsimplify(size, rational=True) if sp.S(size).has(sp.Float) else sp.S(size)
        return self.scaled(exact) / exact

    def _has_full_rank(self, matrix: sp.MatrixExpr) -> bool:
        """Whether its rank grows as its rows do."""
        if isinstance(matrix, sp.MatAdd):
            return any(map(self._has_full_rank, matrix.args))
        if isinstance(matrix, sp.MatMul | sp.MatPow | sp.Transpose):
            return all(self._has_full_rank(x) for x in matrix.args if x.is_Matrix)
        return matrix.rows == matrix.cols and not isinstance(matrix, sp.OneMatrix | sp.ZeroMatrix)

    def _norm(self, matrix: sp.MatrixExpr) -> sp.Expr:
        """The factor that a matrix gains, if it gains one as a whole."""
        if not matrix.has(*self.growing) or isinstance(matrix, sp.Identity | sp.ZeroMatrix):
            return sp.S.One
        if isinstance(matrix, sp.OneMatrix):
            return sp.sqrt(self._gain(matrix.rows) * self._gain(matrix.cols))
        if isinstance(matrix, sp.MatrixSymbol):
            if matrix.rows != matrix.cols and all(x.has(*self.growing) for x in matrix.shape):
                raise _ungraded(matrix, "both its sides grow, so its size is not known")
            return sp.S.One
        if isinstance(matrix, sp.Transpose):
            return self._norm(matrix.arg)
        if isinstance(matrix, sp.MatPow) and not matrix.exp.has(*self.growing):
            return self._norm(matrix.base) ** matrix.exp
        if isinstance(matrix, sp.MatMul):
            factor, letters = matrix.as_coeff_matrices()
            return sp.Mul(sp.factor(self._gain(factor)), *map(self._norm, letters))
        gains = set(map(self._norm, matrix.args)) if isinstance(matrix, sp.MatAdd) else set()
        if isinstance(matrix, sp.MatrixBase):
            gains = {sp.factor(self._gain(entry)) for entry in matrix.values()}
        if len(gains) == 1:
            return gains.pop()
        raise _ungraded(matrix, "it does not scale as a whole")


def _factors(matrix: sp.MatrixExpr) -> tuple[sp.Expr, Sequence[sp.MatrixExpr]]:
    return matrix.as_coeff_matrices() if isinstance(matrix, sp.MatMul) else (sp.S.One, [matrix])


def _is_word(matrix: sp.MatrixExpr) -> bool:
    """Whether there is nothing to multiply out. An inverse stays whole."""
    if isinstance(matrix, sp.MatMul | sp.Transpose):
        return all(x.is_Matrix and _is_word(x) for x in matrix.args)
    if isinstance(matrix, sp.MatPow) and matrix.exp.is_Integer and matrix.exp >= 0:
        return _is_word(matrix.base)
    return not isinstance(matrix, sp.MatAdd)


def _multiplied_out(matrix: sp.MatrixExpr) -> sp.MatrixExpr:
    """With nothing random in it, the expectation of a matrix is that matrix as a sum of words."""
    terms = matrix.args if isinstance(matrix, sp.MatAdd) else [matrix]
    if all(_is_word(x) for term in terms for x in _factors(term)[1]):
        return matrix
    value = expectation(matrix)
    return value if value.is_Matrix else value * sp.Identity(1)


def _power_of_t(scaled: sp.Expr) -> sp.Expr | None:
    """The power of T by which a scaled expression differs from itself at T = 1, if there is one."""
    _, power = sp.factor_terms(scaled).as_independent(T, as_Add=False)
    return power if power == 1 or power.as_base_exp()[0] == T else None


@lru_cache(maxsize=4096)
def _scaled(regime: Regime, expression: sp.Expr) -> sp.Expr:
    return expression.xreplace({x: regime._part(x) for x in set(regime._parts(expression))})
