"""The record of a design, and what makes one valid."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .engine.functions import Real

MAX_CLASSES, MOST_CLASSES = 8, 50  # of a series, and of any design
ROUNDING = 1e-6  # relative slack for distances and priors that were typed to six digits


class Block(NamedTuple):
    """Columns of the rotated data that share one estimate of their covariance.

    With two classes, `signal` lists the eigenvalues of the whitened mean difference times its
    transpose. With more it is an array.
    """

    n_variables: Real
    columns: Real
    signal: Any


class BlockDesign(NamedTuple):
    """Normal classes whose covariance splits into independent blocks.

    `sizes` and `priors` have an entry for each class. A number is a float, or an array of them
    over many designs.
    """

    sizes: Sequence[Real]
    priors: Sequence[Real]
    blocks: Sequence[Block]

    @property
    def pooled_df(self) -> Real:
        """The degrees of freedom that each column brings to its block's estimate."""
        return sum(self.sizes[1:], self.sizes[0]) - len(self.sizes)


def compound_symmetric(n_variables: Real, n_sites: Real, mean: Any, contrast: Any) -> list[Block]:
    """The average over sites, and the contrasts between them, with their signals."""
    return [Block(n_variables, 1.0, mean), Block(n_variables, n_sites - 1, contrast)]


def check_classes(require: Callable, design: BlockDesign) -> None:
    """What any design must satisfy, once each number is in its own range."""
    sizes, priors, blocks = design
    k, df, total = len(sizes), design.pooled_df, sum(priors[1:], priors[0])
    # For one design a test gives a plain bool, and False needs no call.
    if (bad := abs(total - 1) > k * ROUNDING) is not False:
        require(bad, "priors must sum to 1, got {total:.8g}", total=total)
    for m, columns, _ in blocks:
        if (bad := (columns * df < m) & (columns > 0)) is not False:
            spare = "n1 + n2 - 2" if k == 2 else f"sum(sizes) - {k}"
            message = (
                f"n_variables must be at most {spare}, times the columns that share an estimate, "
                "or the covariance estimate is singular; got n_variables = {m:.0f} with {n:.0f} "
                "subjects"
            )
            require(bad, message, m=m, n=df + k)


def check_spectrum(require: Callable, block: Block, name: str, columns: str) -> None:
    """`name` and `columns` are the caller's words for the signal and the number of columns."""
    rank = sum([eigenvalue > 0 for eigenvalue in block.signal], 0.0)
    require(
        (rank > block.n_variables) | (rank > block.columns),
        "{name} has more non-zero eigenvalues than min(n_variables, {columns}) = "
        "min({m:.0f}, {r:.0f})",
        name=name,
        columns=columns,
        m=block.n_variables,
        r=block.columns,
    )
