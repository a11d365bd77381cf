"""Block compound symmetry for symbolic u, and the independent blocks that it leaves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import sympy as sp

from bcs_symbolic.calculus.rational import matrix_form, normal_form
from bcs_symbolic.notation.two_level import (
    Sigma0,
    Sigma1,
    contrast_signal,
    d2_mean,
    m,
    n,
    q,
    q0,
    r,
    signal,
    u,
)


@dataclass(frozen=True)
class CompoundSymmetric:
    """The matrix I ⊗ `identity_part` + J ⊗ `ones_part`, where J is the u x u matrix of ones."""

    identity_part: sp.MatrixExpr
    ones_part: sp.MatrixExpr

    def blocks(self) -> tuple[sp.MatrixExpr, sp.MatrixExpr]:
        """Its first diagonal block after the Helmert rotation, and each of the other u - 1.

        H'H = I and H'JH = ss' for the column sums s of H, of which only the first is not zero.
        """
        first, other = helmert().column_sums
        return (
            matrix_form(self.identity_part + first**2 * self.ones_part),
            matrix_form(self.identity_part + other**2 * self.ones_part),
        )

    @classmethod
    def from_blocks(cls, mean: sp.MatrixExpr, contrast: sp.MatrixExpr) -> "CompoundSymmetric":
        return cls(contrast, (mean - contrast) / helmert().column_sums[0] ** 2)

    def inverse(self) -> "CompoundSymmetric":
        """A block-diagonal matrix is inverted block by block."""
        return self.from_blocks(*(sp.Inverse(block) for block in self.blocks()))


@dataclass(frozen=True)
class Helmert:
    """Sums over the rows of H, for its first column and for columns 2 <= j < k <= u."""

    column_sums: tuple[sp.Expr, sp.Expr]
    squared_lengths: tuple[sp.Expr, sp.Expr]
    inner_products: tuple[sp.Expr, sp.Expr]  # of the first with j, and of j with k


@cache
def helmert() -> Helmert:
    """The first column is constant; column j compares site j with the j - 1 before it."""
    i, j, k = sp.symbols("i j k", positive=True, integer=True)
    first = 1 / sp.sqrt(u)

    def height(column: sp.Symbol) -> sp.Expr:
        return 1 / sp.sqrt(column * (column - 1))

    def over_column(power: int) -> sp.Expr:
        above = sp.summation(height(j) ** power, (i, 1, j - 1))
        return normal_form(above + (-(j - 1) * height(j)) ** power)

    # The first column, and any later one, is constant wherever column j is not zero.
    return Helmert(
        column_sums=(sp.summation(first, (i, 1, u)), over_column(1)),
        squared_lengths=(sp.summation(first**2, (i, 1, u)), over_column(2)),
        inner_products=(first * over_column(1), height(k) * over_column(1)),
    )


def covariance(
    within: sp.MatrixExpr = Sigma0, between: sp.MatrixExpr = Sigma1
) -> CompoundSymmetric:
    """Gamma: `within` on the diagonal blocks and `between` off them."""
    return CompoundSymmetric(within - between, between)


S_mean, S_contrast = sp.MatrixSymbol("S_mean", m, m), sp.MatrixSymbol("S_contrast", m, m)


@cache
def estimated_blocks() -> tuple[sp.MatrixExpr, sp.MatrixExpr]:
    """The blocks of the pooled estimate of Gamma, in the rotated residuals' sums of squares.

    Rotation keeps the sum of the products at equal sites, and the first column of H picks out the
    sum over all pairs of sites. The estimators average these over subjects and pairs.
    """
    same_site = S_mean + S_contrast
    all_pairs = helmert().column_sums[0] ** 2 * S_mean
    within = same_site / ((n - 2) * u)
    between = (all_pairs - same_site) / ((n - 2) * u * (u - 1))
    return covariance(within, between).blocks()


@dataclass(frozen=True)
class Block:
    """Columns of the rotated data that share one Wishart estimate of their covariance.

    `signal(j)` is the sum of the j-th powers of the eigenvalues of its signal.
    """

    columns: sp.Expr
    df: sp.Expr
    signal: Callable[[int], sp.Expr]
    variables: sp.Expr = m

    def specialise(self, generic: sp.Expr) -> sp.Expr:
        """A result for the generic block, written for this one."""
        signals = {signal(j): self.signal(j) for j in range(1, 13)}
        spare = {q: self.df - self.variables, q0: self.columns * n - self.variables}
        return generic.xreplace({m: self.variables, r: self.columns} | spare | signals)


@cache
def blocks() -> tuple[Block, ...]:
    """The mean block and the contrasts. An unbiased estimate is a sum of squares over its df."""
    mean, contrast = (1 / block.as_coeff_mmul()[0] for block in estimated_blocks())
    return Block(sp.S.One, mean, lambda j: d2_mean**j), Block(u - 1, contrast, contrast_signal)


def lost_df() -> sp.Expr:
    """The degrees of freedom that each column gives up, so that q = q0 - r lost."""
    (lost,) = {normal_form(n - block.df / block.columns) for block in blocks()}
    return lost


def over_blocks(generic: sp.Expr, design: Sequence[Block] = ()) -> sp.Expr:
    """The blocks are independent, so means, variances and all other cumulants add.

    The design is block compound symmetric unless it is given.
    """
    return sp.Add(*(block.specialise(generic) for block in design or blocks()))
