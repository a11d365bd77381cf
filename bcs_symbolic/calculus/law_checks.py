"""Whether the parameters of a law can be what they claim. Only what is provably bad is refused."""

from functools import cache
from itertools import combinations
from typing import Any

import sympy as sp
from flint import fmpq, fmpq_mat
from sympy.core.assumptions import check_assumptions

# A computed float is trusted in all but its last four bits.
ROUNDINGS = 16
# The minors of a larger symbolic matrix cost more than the moments do.
_ALL_MINORS = 4


def cannot_be_positive(value: sp.Expr, dim: Any = 1) -> bool:
    """Whether value <= 0 for all real values of its symbols at which dim is at least 1."""
    return _is_bad(value, definite=True, dim=dim)


def _real(value: sp.Expr) -> sp.Expr:
    unknown = [x for x in value.free_symbols if x.is_Symbol and x.is_real is None]
    return value.xreplace({x: sp.Dummy(real=True) for x in unknown})


@cache
def _count() -> dict[str, bool]:
    """What is known of a symbol that may be any of 1, 2, 3, ..."""
    return sp.Dummy(positive=True, integer=True).assumptions0


def _is_sometimes_positive(value: sp.Expr, dim: sp.Expr) -> bool:
    """Settles the usual case without SymPy's slow inference: a linear form in plain symbols."""
    terms = dict(term.as_coeff_Mul(rational=True)[::-1] for term in sp.Add.make_args(value))
    symbols = terms.keys() - {sp.S.One}
    if not (dim.is_Symbol or dim.is_Integer) or not all(
        x.is_Symbol and x.assumptions0.items() <= _count().items() for x in symbols
    ):
        return False
    # It is positive where some symbol is large, or where all are 1.
    return any(terms[x].p > 0 for x in symbols) or sum(terms.values(), sp.S.Zero).p > 0


def _is_bad(value: sp.Expr, definite: bool, dim: Any = 1) -> bool:
    """Whether something that must be positive, or at least not negative, provably is not."""
    dim = sp.sympify(dim)
    if value.is_Rational or value.is_Float:
        return bool(value <= 0 if definite else value < 0)
    if _is_sometimes_positive(value, dim):
        return False
    size = 1 + sp.Dummy(nonnegative=True)
    forms = [value, sp.factor(value)] if value.is_Add else [value]
    if dim.free_symbols:
        forms.append(sp.expand(value.subs(dim, size)))
    for symbol in dim.free_symbols:
        if symbol.is_Symbol and (slope := dim.diff(symbol)).is_Rational and slope != 0:
            forms.append(sp.expand(value.xreplace({symbol: symbol + (size - dim) / slope})))
    return any(
        (x.is_positive if definite else x.is_nonnegative) is False for x in map(_real, forms)
    )


def check_finite(name: str, value: sp.Basic) -> None:
    if value.has(sp.nan, sp.oo, -sp.oo, sp.zoo):
        raise ValueError(f"{name} must be finite")


def checked_df(df: sp.Basic, dim: sp.Expr) -> sp.Expr:
    """A Wishart law exists for whole df, and for any df above dim - 1 (Gindikin)."""
    if df.is_Matrix or not isinstance(df, sp.Expr):
        raise ValueError(f"df must be a scalar, got {df}")
    check_finite("df", df)
    df = df.xreplace({x: sp.Rational(str(x)) for x in df.atoms(sp.Float)})
    if cannot_be_positive(df, dim):
        raise ValueError(f"df must be positive, got {df}")
    spare = df - dim
    if cannot_be_positive(spare + 1, dim) and False in (
        df.is_integer,
        spare.is_integer,
    ):
        raise ValueError(f"df must be a whole number or exceed dim - 1 = {dim - 1}, got {df}")
    return df


def checked_covariance(name: str, matrix: sp.MatrixExpr, definite: bool) -> sp.MatrixExpr:
    """The matrix, with any asymmetry that is only rounding averaged away."""
    check_finite(name, matrix)
    if cannot_be_positive(sp.sympify(matrix.rows)):
        raise ValueError(f"a dimension must be positive, got {matrix.rows}")
    spelled = sp.sympify(matrix.rows).is_Integer and not matrix.has(sp.MatrixSymbol)
    if spelled and matrix.has(sp.ImmutableMatrix, sp.ImmutableSparseMatrix):
        matrix = _symmetric(name, sp.ImmutableMatrix(matrix.doit().as_explicit()))
        possible = _may_be_positive(matrix, definite)
    elif spelled and not isinstance(matrix.as_coeff_mmul()[1].doit(), sp.Identity):
        possible = _may_be_positive(_symmetric(name, matrix.as_explicit()), definite)
    else:
        possible = not _is_negative(matrix, definite)
    if not possible:
        raise ValueError(f"{name} must be positive {'definite' if definite else 'semidefinite'}")
    return matrix


def _is_negative(matrix: sp.MatrixExpr, definite: bool) -> bool:
    """Whether an expression provably is no covariance, if each of its symbols stands for one."""
    if isinstance(matrix, sp.ZeroMatrix):
        return definite
    if isinstance(matrix, sp.BlockDiagMatrix):
        return any(_is_negative(block, definite) for block in matrix.args)
    if isinstance(matrix, sp.MatrixSymbol | sp.Identity):
        return False
    size = sp.sympify(matrix.rows)
    factor, word = matrix.as_coeff_mmul()
    word = word.doit()
    terms = [(factor * term).as_coeff_mmul() for term in sp.Add.make_args(word)]
    terms = [(c, term.doit()) for c, term in terms]
    if all(isinstance(term, sp.Identity | sp.OneMatrix) for _, term in terms):
        # The eigenvalues of a I + b J are a + b size, and a for every further dimension.
        a, b = (
            sp.Add(*(c for c, term in terms if isinstance(term, kind)))
            for kind in (sp.Identity, sp.OneMatrix)
        )
        roots = [a + b * size, a] if (size - 1).is_positive else [a + b * size]
        return any(_is_bad(root, definite, size) for root in roots)
    if definite and word.is_MatMul and any((size - x.cols).is_positive for x in word.args):
        return True
    signed = sp.MatrixSymbol | sp.Identity | sp.OneMatrix | sp.MatMul
    return all(
        isinstance(term.base if isinstance(term, sp.MatPow) else term, signed)
        and _is_bad(c, definite, size)
        for c, term in terms
    )


def epsilon(value: sp.Basic) -> float:
    """The relative spacing of its coarsest float, and at least that of a double."""
    return 2.0 ** (1 - min([53, *(x._prec for x in value.atoms(sp.Float))]))


def _symmetric(name: str, matrix: sp.MatrixBase) -> sp.MatrixBase:
    """Floats may differ in the last half of their digits, as those of a computed inverse do."""
    if any(entry.is_real is False for entry in matrix.values()):
        raise ValueError(f"{name} must be real")
    if matrix == matrix.T:
        return matrix
    rows, tolerance = matrix.tolist(), epsilon(matrix) ** 0.5 if matrix.has(sp.Float) else 0
    for i, j in combinations(range(matrix.rows), 2):
        gap = sp.expand(rows[i][j] - rows[j][i])
        if gap == 0:
            continue
        if tolerance:
            size = _magnitude(rows[i][i]) * _magnitude(rows[j][j])
            equal = _magnitude(gap) ** 2 <= tolerance**2 * size
        else:
            equal = sp.simplify(gap) == 0
        if not equal:
            raise ValueError(f"{name} must be symmetric, but its entries {i, j} and {j, i} differ")
        rows[i][j] = rows[j][i] = (rows[i][j] + rows[j][i]) / 2
    return sp.ImmutableMatrix(rows)


def _magnitude(entry: sp.Expr) -> sp.Expr:
    return max(map(abs, sp.expand(entry).evalf().as_coefficients_dict().values()))


def _may_be_positive(matrix: sp.MatrixBase, definite: bool) -> bool:
    diagonal = list(matrix.diagonal())
    if any(_is_bad(entry, definite) for entry in diagonal):
        return False
    if all(entry.is_Rational for entry in matrix.values()):
        # The eigenvalues are real, so Descartes's rule of signs is exact.
        exact = fmpq_mat([[fmpq(-x.p, x.q) for x in row] for row in matrix.tolist()])
        return all(c > 0 if definite else c >= 0 for c in exact.charpoly().coeffs())
    if not matrix.free_symbols:
        return _floats_may_be_positive(matrix, definite)
    factor = diagonal[0].as_independent(*matrix.free_symbols, as_Add=False)[1]
    if factor != 0 and not (quotient := matrix / factor).free_symbols:
        signs = [s for s in (1, -1) if not _is_bad(s * factor, definite)]
        return any(_may_be_positive(s * quotient, definite) for s in signs)
    if all(x.is_Symbol and check_assumptions(1, against=x) for x in matrix.free_symbols):
        example = matrix.xreplace(dict.fromkeys(matrix.free_symbols, sp.S.One))
        if all(x.is_real for x in example.values()) and _may_be_positive(example, definite):
            return True
    known = [i for i in range(matrix.rows) if not diagonal[i].free_symbols]
    known = [i for i in known if not any(matrix[i, j].free_symbols for j in known if j < i)]
    if known and not _may_be_positive(matrix.extract(known, known), definite):
        return False
    if matrix.has(sp.Float):  # a minor that should vanish is left with the sign of its rounding
        return True
    sizes = range(2, matrix.rows + 1) if matrix.rows <= _ALL_MINORS else [2]
    blocks = (list(x) for size in sizes for x in combinations(range(matrix.rows), size))
    minors = {matrix.extract(x, x) for x in blocks}
    return not any(_is_bad(sp.expand(x.det(method="berkowitz")), definite) for x in minors)


def _floats_may_be_positive(matrix: sp.MatrixBase, definite: bool) -> bool:
    """Judged on the correlations, so that the units of the variables do not matter."""
    import numpy as np  # costs more than the rest of the calculus does to import

    values = np.array(matrix.tolist(), dtype=float)
    spread = np.sqrt(values.diagonal())
    if values[spread == 0].any():
        return False
    spread[spread == 0] = 1
    least = np.linalg.eigvalsh(values / spread / spread[:, None])[0]
    rounding = ROUNDINGS * epsilon(matrix) * matrix.rows
    return bool(least > rounding if definite else least >= -rounding)
