"""Draws of a Wishart matrix with the identity for scale, W = LL', through its factor L.

Householder reflections make L lower triangular (Bartlett), and further ones leave only a band of
entries below its diagonal. The entries are independent: the diagonal and the band's outer edge are
roots of chi-squares, and the rest are standard normal. A band has rotated all but the first `band`
axes, so it serves only where those rotations do not matter, as for the eigenvalues.

The draws differ in their source: a generator, a `Noise` whose runs are balanced, or uniforms.
"""

import numpy as np
from scipy.special import gammaincinv, ndtri

from .engine.functions import Floats, Real
from .noise import Noise


def _diagonal_df(df: float, column: Real) -> Real:
    return df - column


def _edge_df(size: int, band: int, column: Real) -> Real:
    """The edge holds the length of the normals that a full factor has from there down."""
    return size - band - column


def _zeros(runs: int, rows: int, columns: int, runs_adjacent: bool) -> Floats:
    if runs_adjacent:
        return np.zeros((rows, columns, runs)).transpose(2, 0, 1)
    return np.zeros((runs, rows, columns))


def bartlett(
    rng: np.random.Generator, runs: int, size: int, rank: int, df: float, *, runs_adjacent: bool
) -> Floats:
    """The triangular L, (runs, size, rank). In memory the runs are adjacent, or else each whole."""
    factor, columns = _zeros(runs, size, rank, runs_adjacent), np.arange(rank)
    if runs_adjacent:
        for row in range(1, size):
            rng.standard_normal(out=factor[:, row, :row].T)
    else:
        below = np.tri(size, rank, -1, dtype=bool)
        for one, draws in zip(factor, rng.standard_normal((runs, below.sum())), strict=True):
            one[below] = draws
    squares = rng.chisquare(_diagonal_df(df, columns[:, None]), (rank, runs))
    factor[:, columns, columns] = np.sqrt(squares).T
    return factor


def bidiagonal(
    rng: np.random.Generator, runs: int, size: int, df: float, *, runs_adjacent: bool
) -> Floats:
    """L with a band of one, (runs, size, size), stored as in `bartlett`."""
    factor, columns = _zeros(runs, size, size, runs_adjacent), np.arange(size)
    for offset, dfs in enumerate([_diagonal_df(df, columns), _edge_df(size, 1, columns[:-1])]):
        squares = rng.chisquare(np.asarray(dfs, float), (runs, len(dfs)))
        factor[:, columns[offset:], columns[: size - offset]] = np.sqrt(squares)
    return factor


def upper_bartlett(noise: Noise, df: float, size: int, *shape: int) -> Floats:
    """The triangular L', (min(df, size), size, *shape, runs), for whole df."""
    rank = int(min(df, size))
    factor = np.zeros((rank, size, *shape, noise.runs))
    for row in range(rank):
        factor[row, row:] = noise.normal(size - row, *shape)
        factor[row, row] = np.sqrt(noise.chi_square(_diagonal_df(df, row), factor[row, row]))
    return factor


def eigenvalues(noise: Noise, df: float, size: int) -> Floats:
    """Ascending, (size, runs), from the tridiagonal W that a band of one gives."""
    columns = np.arange(size)[:, None]
    diagonal = noise.chi_square(_diagonal_df(df, columns), noise.normal(size))
    edge = noise.chi_square(_edge_df(size, 1, columns), noise.normal(size))[:-1]
    if size == 1:
        return diagonal
    from scipy.linalg.lapack import dsterf  # a fifth of the time to import the evaluators

    beside = np.sqrt(diagonal[:-1] * edge)
    diagonal[1:] += edge
    return np.array([dsterf(*bands)[0] for bands in zip(diagonal.T, beside.T, strict=True)]).T


def band_entries(size: int, band: int) -> int:
    """How many uniforms `banded` takes."""
    return sum(range(size - band, size + 1))


def banded(uniforms: Floats, df: float, size: int, band: int) -> Floats:
    """L with a band of 1 to `size`, (..., size, size), from uniforms (..., entries)."""
    offset, column = np.nonzero(np.add.outer(np.arange(band + 1), np.arange(size)) < size)
    entries, is_chi = ndtri(uniforms), (offset == 0) | (offset == band)
    dfs = np.where(offset == 0, _diagonal_df(df, column), _edge_df(size, band, column))[is_chi]
    entries[..., is_chi] = np.sqrt(2 * gammaincinv(dfs / 2, uniforms[..., is_chi]))
    factor = np.zeros((*uniforms.shape[:-1], size, size))
    factor[..., column + offset, column] = entries
    return factor
