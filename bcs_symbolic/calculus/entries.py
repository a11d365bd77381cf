"""Entries and slices of matrix expressions that hold a random matrix.

SymPy works an entry out as soon as it is asked for: it inverts by cofactors, sums over the inner
indices, and reads the index -1 as a position before the first in an identity or a slice. What is
lost there cannot be recovered, so these entries are kept whole.
"""

from collections.abc import Callable
from typing import Any

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

_WORDS = (sp.MatMul, sp.MatAdd, sp.MatPow, sp.Transpose, sp.MatrixSlice)


def position(index: Any, size: Any) -> sp.Expr:
    """An index counted from the start; a negative one counts back from the end."""
    index = sp.sympify(index, strict=True)
    if index.is_integer is False or (index.is_number and not index.is_Integer):
        raise IndexError(f"an index must be a whole number, got {index}")
    if (index - size).is_nonnegative or (index + size).is_negative:
        raise IndexError(f"index {index} is out of range for size {size}")
    return index + size if index.is_negative else index


def whole_entry(matrix: sp.MatrixExpr, key: Any, random: type, plain: Callable) -> sp.Expr:
    """`matrix[key]`, where `random` is the class of the laws and `plain` is SymPy's indexing."""
    if isinstance(key, slice):
        key = key, slice(None)
    elif not isinstance(key, tuple) and matrix.cols.is_Integer:
        key = (key, 0) if matrix.cols == 1 else tuple(divmod(key, matrix.cols))
    if not isinstance(key, tuple) or len(key) != 2:
        return plain(matrix, key)
    if any(isinstance(part, slice) for part in key):
        return _slice(matrix, *key)
    i, j = map(position, key, matrix.shape)
    if isinstance(matrix, sp.MatAdd):
        return sp.Add(*(term[i, j] for term in matrix.args))
    if isinstance(matrix, sp.HadamardProduct):
        return sp.Mul(*(factor[i, j] for factor in matrix.args))
    if isinstance(matrix, sp.Transpose):
        return matrix.arg[j, i]
    return MatrixElement(matrix, i, j) if _is_word(matrix, random) else plain(matrix, (i, j))


def _is_word(matrix: sp.Basic, random: type) -> bool:
    if isinstance(matrix, random | sp.MatrixBase) or not matrix.has(random):
        return True
    parts = (x for x in matrix.args if x.is_Matrix)
    return isinstance(matrix, _WORDS) and all(_is_word(x, random) for x in parts)


def _slice(matrix: sp.MatrixExpr, rows: Any, columns: Any) -> sp.MatrixExpr:
    """SymPy rounds the length of a slice with a step down, so that one becomes a product."""
    if _has_step(rows):
        return _slice(_picker(rows, matrix.rows) * matrix, slice(None), columns)
    if _has_step(columns):
        return _slice(matrix * _picker(columns, matrix.cols).T, rows, slice(None))
    rows, columns = (
        part if isinstance(part, slice) else position(part, size)
        for part, size in zip((rows, columns), matrix.shape, strict=True)
    )
    return sp.MatrixSlice(matrix, rows, columns)


def _has_step(part: Any) -> bool:
    return isinstance(part, slice) and part.step not in (None, 1)


def _picker(part: slice, size: sp.Expr) -> sp.MatrixExpr:
    if not sp.sympify(size).is_Integer:
        raise IndexError(f"a slice with a step needs a numeric size, got {size}")
    return sp.ImmutableMatrix(sp.eye(size)[part, :])
