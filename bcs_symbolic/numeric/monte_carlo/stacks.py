"""Linear algebra on stacks of shape (runs, rows, columns). A constant is a stack of one.

Small matrices are stored with the runs adjacent in memory, so that one NumPy call serves all the
runs. Large ones are stored one after another, for BLAS. Any order gives the same values.
"""

import numpy as np
from scipy.linalg import blas, lapack

from bcs_symbolic.runtime import wishart
from bcs_symbolic.runtime.engine.functions import Floats

# From this order on, a call of BLAS for each run costs less than a NumPy call for each row.
LARGE = 32


def _empty(runs: int, rows: int, columns: int) -> Floats:
    return np.empty((rows, columns, runs)).transpose(2, 0, 1)


def _by_entry(a: Floats) -> Floats:
    """As (rows, columns, runs), with the runs adjacent."""
    a = a.transpose(1, 2, 0)
    return a if a.strides[2] == a.itemsize else np.ascontiguousarray(a)


def _by_run(a: Floats) -> Floats:
    return a if a[0].flags.forc else np.ascontiguousarray(a)


def normal(rng: np.random.Generator, runs: int, rows: int, columns: int) -> Floats:
    if max(rows, columns) >= LARGE:
        return rng.standard_normal((runs, rows, columns))
    return rng.standard_normal((rows, columns, runs)).transpose(2, 0, 1)


def bartlett(rng: np.random.Generator, runs: int, size: int, rank: int, df: float) -> Floats:
    """Lower triangular L, (size, rank), such that LL' is Wishart with the identity for scale."""
    return wishart.bartlett(rng, runs, size, rank, df, runs_adjacent=size < LARGE)


def bidiagonal(rng: np.random.Generator, runs: int, size: int, _: int, df: float) -> Floats:
    """Lower bidiagonal B such that BB' is a standard Wishart matrix, in axes that depend on it."""
    return wishart.bidiagonal(rng, runs, size, df, runs_adjacent=size < LARGE)


def transpose(a: Floats) -> Floats:
    return a.mT


def product(a: Floats, b: Floats) -> Floats:
    (_, rows, inner), columns = a.shape, b.shape[2]
    if inner == 1:
        return a * b
    if len(b) == 1 < len(a):
        return product(b.mT, a.mT).mT
    if len(a) == 1 and columns == 1:
        if inner >= LARGE:
            return (b[:, :, 0] @ a[0].T)[:, :, None]
        return (a[0] @ b[:, :, 0].T).T[:, :, None]
    if max(rows, inner, columns) < LARGE:
        if len(a) == 1:
            return (a[0] @ _by_entry(b).transpose(1, 0, 2)).transpose(2, 1, 0)
        return np.einsum("ijn,jkn->ikn", _by_entry(a), _by_entry(b)).transpose(2, 0, 1)
    return _by_run(a) @ _by_run(b)


def gram(a: Floats, upper: bool) -> Floats:
    """aa', for a triangular matrix."""
    runs, size, _ = a.shape
    if size >= LARGE:
        return (a := _by_run(a)) @ a.mT
    a, x = _by_entry(a), np.empty((size, size, runs))
    for i in range(size):
        filled, others = (slice(i, size), slice(i + 1)) if upper else (slice(i + 1), slice(i, size))
        x[i, others] = x[others, i] = np.einsum("kn,jkn->jn", a[i, filled], a[others, filled])
    return x.transpose(2, 0, 1)


def inner(a: Floats, b: Floats) -> Floats:
    """The trace of a'b."""
    return np.einsum("...ij,...ij->...", a, b)[:, None, None]


def trace(a: Floats) -> Floats:
    return np.einsum("nii->n", a)[:, None, None]


def substitute(lower: Floats, b: Floats, transposed: bool) -> Floats:
    """Solve Lx = b, or L'x = b, for a random lower triangular L."""
    runs, size, _ = lower.shape
    if size >= LARGE:
        x = np.empty((runs, b.shape[2], size)).mT
        x[:] = b
        for upper, one in zip(lower.mT, x, strict=True):
            if b.shape[2] == 1:
                blas.dtrsv(upper, one[:, 0], trans=not transposed, overwrite_x=True)
            else:
                blas.dtrsm(1.0, upper, one, trans_a=not transposed, overwrite_b=True)
        return x
    a, b, x = _by_entry(lower), b.transpose(1, 2, 0), np.empty((size, b.shape[2], runs))
    if transposed:
        a = a.transpose(1, 0, 2)
    for row in reversed(range(size)) if transposed else range(size):
        known = slice(row + 1, size) if transposed else slice(row)
        x[row] = (b[row] - np.einsum("jn,jkn->kn", a[row, known], x[known])) / a[row, row]
    return x.transpose(2, 0, 1)


def invert_lower(lower: Floats) -> Floats:
    runs, size, _ = lower.shape
    if size >= LARGE:
        x = np.array(lower, order="C")
        for upper in x.mT:
            if lapack.dtrtri(upper, overwrite_c=True)[1]:
                upper[:] = np.nan
        return x
    a, x = _by_entry(lower), np.zeros((size, size, runs))
    for row in range(size):
        x[row, row] = 1 / a[row, row]
        x[row, :row] = np.einsum("jn,jkn->kn", a[row, :row] * -x[row, row], x[:row, :row])
    return x.transpose(2, 0, 1)


def cholesky(a: Floats) -> Floats:
    """The lower factor; NaN where there is none."""
    runs, size, _ = a.shape
    if size >= LARGE:
        x = np.array(a, order="C")
        for upper in x.mT:
            if lapack.dpotrf(upper, overwrite_a=True)[1]:
                upper[:] = np.nan
        return x
    a, x = _by_entry(a), np.zeros((size, size, runs))
    for j in range(size):
        column = a[j:, j] - np.einsum("ikn,kn->in", x[j:, :j], x[j, :j])
        x[j:, j] = column / np.sqrt(column[0])
    return x.transpose(2, 0, 1)


def log_diagonal(a: Floats) -> Floats:
    return np.log(a.diagonal(axis1=1, axis2=2)).sum(axis=1)[:, None, None]


def signed_log_determinant(a: Floats) -> Floats:
    return np.stack(np.linalg.slogdet(a), axis=1)[:, None]


def part(a: Floats, rows: range, columns: range) -> Floats:
    return a[:, rows.start : rows.stop : rows.step, columns.start : columns.stop : columns.step]
