"""Wishart and Gaussian matrices as SymPy matrix symbols that carry their law."""

from typing import Any

import sympy as sp
from sympy.core.symbol import Str
from sympy.matrices.expressions.matexpr import MatrixElement

from .inputs import as_expression


class RandomMatrix(sp.MatrixSymbol):
    """A matrix symbol whose arguments are its name, its shape and its parameters."""

    @classmethod
    def _build(cls, name: str | Str, *args: sp.Basic) -> Any:
        return sp.Basic.__new__(cls, Str(name) if isinstance(name, str) else name, *args)

    @property
    def func(self) -> Any:
        return self._build

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self._build, self.args


class Wishart(RandomMatrix):
    """A Wishart matrix with `df` degrees of freedom, and mean `df * scale`.

    Give `dim`, or a symmetric positive definite `scale` (the identity by default).
    Random matrices with different names are independent.
    """

    def __new__(cls, name: str, *, df: Any, dim: Any = None, scale: Any = None) -> Any:
        df = as_expression(df)
        if df.is_Float:
            df = sp.Rational(str(df))
        if df.is_positive is False:
            raise ValueError(f"df must be positive, got {df}")
        scale = _covariance("scale", scale, dim)
        return cls._build(name, *scale.shape, df, scale)

    @property
    def df(self) -> sp.Expr:
        return self.args[3]

    @property
    def scale(self) -> sp.MatrixExpr:
        return self.args[4]

    def _eval_transpose(self) -> sp.MatrixExpr:
        return self

    def _eval_inverse(self) -> sp.MatrixExpr:
        return _WishartInverse(self)

    def _eval_power(self, exponent: sp.Expr) -> sp.MatrixExpr:
        return _WishartPower(self, exponent)


class _WishartPower(sp.MatPow):
    """Keeps an entry of W^k whole, where SymPy would invert a numeric-size W by cofactors."""

    def _entry(self, i: sp.Expr, j: sp.Expr, **kwargs: Any) -> sp.Expr:
        return MatrixElement(self, i, j)


class _WishartInverse(_WishartPower, sp.Inverse):
    pass


class Normal(RandomMatrix):
    """A Gaussian column vector with the given `mean` (zero) and `cov` (the identity).

    With `columns`, or a wider `mean`, it is a matrix whose entries (i, a) and (j, b) have
    covariance `cov[i, j] * column_cov[a, b]`. The mean may itself be random.
    """

    def __new__(
        cls,
        name: str,
        *,
        mean: Any = None,
        cov: Any = None,
        dim: Any = None,
        columns: Any = None,
        column_cov: Any = None,
    ) -> Any:
        if mean is not None:
            mean = _matrix("mean", mean)
            dim = mean.rows if dim is None else dim
            columns = mean.cols if columns is None else columns
        cov = _covariance("cov", cov, dim)
        if columns is None and column_cov is None:
            columns = 1
        column_cov = _covariance("column_cov", column_cov, columns)
        shape = (cov.rows, column_cov.rows)
        if mean is None:
            mean = sp.ZeroMatrix(*shape)
        if mean.shape != shape:
            raise ValueError(f"mean has shape {mean.shape}, but {name} has shape {shape}")
        return cls._build(name, *shape, mean, cov, column_cov)

    @property
    def mean(self) -> sp.MatrixExpr:
        return self.args[3]

    @property
    def cov(self) -> sp.MatrixExpr:
        return self.args[4]

    @property
    def column_cov(self) -> sp.MatrixExpr:
        return self.args[5]


def _matrix(name: str, value: Any) -> sp.MatrixExpr:
    if isinstance(value, sp.MatrixExpr):
        return value
    try:
        return sp.ImmutableMatrix(value)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a matrix, got {value!r}") from error


def _covariance(name: str, value: Any, dim: Any) -> sp.MatrixExpr:
    if value is None:
        if dim is None:
            raise ValueError(f"give dim or {name}")
        if as_expression(dim).is_positive is False:
            raise ValueError(f"a dimension must be positive, got {dim}")
        return sp.Identity(dim)
    matrix = _matrix(name, value)
    size = matrix.rows if dim is None else dim
    if matrix.shape != (size, size):
        raise ValueError(f"{name} must be {size} x {size}, got shape {matrix.shape}")
    if matrix.has(RandomMatrix):
        raise ValueError(f"{name} must be constant, but {matrix} is random")
    if isinstance(matrix, sp.MatrixBase):
        if not matrix.is_symmetric():
            raise ValueError(f"{name} must be symmetric")
        definite = "is_positive_definite" if name == "scale" else "is_positive_semidefinite"
        if not matrix.free_symbols and not getattr(matrix, definite):
            raise ValueError(f"{name} must be {definite[3:].replace('_', ' ')}")
    return matrix
