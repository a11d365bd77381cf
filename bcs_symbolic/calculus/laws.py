"""Wishart and Gaussian matrices as SymPy matrix symbols that carry their law."""

import sys
from functools import lru_cache
from typing import Any, NamedTuple

import sympy as sp
from sympy.core.symbol import Str

from .hooks import index_whole
from .inputs import as_expression
from .law_checks import check_finite, checked_covariance, checked_df


class Covariance(NamedTuple):
    """A scale or covariance, split so that Sigma / n still cancels against Sigma^-1."""

    factor: sp.Expr
    matrix: sp.MatrixExpr

    @classmethod
    def of(cls, matrix: sp.MatrixExpr) -> "Covariance":
        if isinstance(matrix, sp.MatMul):
            factor, matrices = matrix.as_coeff_matrices()
            return cls(factor, matrices[0] if len(matrices) == 1 else sp.MatMul(*matrices))
        return cls(sp.S.One, matrix)


class RandomMatrix(sp.MatrixSymbol):
    """A matrix symbol whose arguments are its name, its shape and its parameters."""

    @classmethod
    def _build(cls, name: str | Str, *args: Any) -> Any:
        """Every route to a law ends here, `subs` and `xreplace` too, so here it is checked."""
        name = Str(name) if isinstance(name, str) else name
        return sp.Basic.__new__(cls, name, *cls._checked(*map(as_expression, args)))

    @classmethod
    def _checked(cls, *args: Any) -> tuple:
        raise NotImplementedError

    @property
    def covariances(self) -> list[sp.MatrixExpr]:
        """The parameters that are symmetric and positive."""
        raise NotImplementedError

    @property
    def func(self) -> Any:
        return self._build

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self._build, self.args

    def doit(self, **hints: Any) -> Any:
        return self


index_whole(RandomMatrix)


class Wishart(RandomMatrix):
    """A Wishart matrix with `df` degrees of freedom, and mean `df * scale`.

    Give `dim`, or a symmetric positive definite `scale` (the identity by default).
    Random matrices with different names are independent.
    """

    def __new__(cls, name: str, *, df: Any, dim: Any = None, scale: Any = None) -> Any:
        scale = _square("scale", scale, dim)
        return cls._build(name, *scale.shape, df, scale)

    @classmethod
    def _checked(cls, *args: Any) -> tuple:
        rows, _, df, scale = args
        scale = _covariance("scale", scale, rows)
        _check_constant("df", df)
        size = sp.sympify(scale.rows)
        return size, size, checked_df(df, size), scale

    @property
    def df(self) -> sp.Expr:
        return self.args[3]

    @property
    def scale(self) -> sp.MatrixExpr:
        return self.args[4]

    @property
    def covariances(self) -> list[sp.MatrixExpr]:
        return [self.scale]

    def _eval_transpose(self) -> sp.MatrixExpr:
        return self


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
        cov = _square("cov", cov, dim)
        if columns is None and column_cov is None:
            columns = 1
        column_cov = _square("column_cov", column_cov, columns)
        shape = (cov.rows, column_cov.rows)
        if mean is None:
            mean = sp.ZeroMatrix(*shape)
        if mean.shape != shape:
            raise ValueError(f"mean has shape {mean.shape}, but {name} has shape {shape}")
        return cls._build(name, *shape, mean, cov, column_cov)

    @classmethod
    def _checked(cls, *args: Any) -> tuple:
        rows, columns, mean, cov, column_cov = args
        cov = _covariance("cov", cov, rows)
        column_cov = _covariance("column_cov", column_cov, columns)
        shape = sp.sympify(cov.rows), sp.sympify(column_cov.rows)
        mean = sp.ZeroMatrix(*shape) if isinstance(mean, sp.ZeroMatrix) else _matrix("mean", mean)
        check_finite("mean", mean)
        _check_shape("mean", mean, shape)
        return *shape, mean, cov, column_cov

    @property
    def mean(self) -> sp.MatrixExpr:
        return self.args[3]

    @property
    def cov(self) -> sp.MatrixExpr:
        return self.args[4]

    @property
    def column_cov(self) -> sp.MatrixExpr:
        return self.args[5]

    @property
    def covariances(self) -> list[sp.MatrixExpr]:
        return [self.cov, self.column_cov]


def _matrix(name: str, value: Any) -> sp.MatrixExpr:
    if isinstance(value, sp.MatrixExpr):
        return as_expression(value)
    np = sys.modules.get("numpy")  # without it there are no arrays, and it is slow to import
    if np and isinstance(value, np.ndarray):
        # Entry by entry, so that single precision is still known as such.
        value = [
            list(map(sp.sympify, np.atleast_1d(row))) for row in np.atleast_1d(np.array(value))
        ]
    try:
        return sp.ImmutableMatrix(value)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a matrix, got {value!r}") from error


def _square(name: str, value: Any, dim: Any) -> sp.MatrixExpr:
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
    return matrix


@lru_cache(maxsize=256)
def _covariance(name: str, value: sp.Basic, size: sp.Expr) -> sp.MatrixExpr:
    matrix = _matrix(name, value)
    _check_shape(name, matrix, (size, size))
    _check_shape(name, matrix, matrix.shape[::-1])
    _check_constant(name, matrix)
    return checked_covariance(name, matrix, definite=name == "scale")


def _check_shape(name: str, matrix: sp.MatrixExpr, shape: tuple) -> None:
    """Sizes that may yet agree pass, because `subs` replaces a matrix and its size in turn."""
    sizes = zip(matrix.shape, shape, strict=True)
    if any(a != b and sp.sympify(a - b).is_zero is False for a, b in sizes):
        raise ValueError(f"{name} must be {shape[0]} x {shape[1]}, got shape {matrix.shape}")


def _check_constant(name: str, value: sp.Basic) -> None:
    if value.has(RandomMatrix):
        raise ValueError(f"{name} must be constant, but {value} is random")
