"""What is kept of the runs: their moments, and the largest of them, which show the tail."""

from dataclasses import dataclass

import numpy as np

from bcs_symbolic.runtime.engine.functions import Floats
from bcs_symbolic.simulate.estimate import Moments

_POOLS = 64  # a matrix with more entries has the tails of neighbours judged together


@dataclass(frozen=True)
class Summary:
    """Moments of each entry's distance from a centre, and the `kept` largest such distances."""

    moments: Moments
    largest: Floats
    kept: int

    @classmethod
    def of(cls, centre: Floats, squares: bool, kept: int, values: Floats) -> "Summary":
        """Summarise values of shape (entries, runs), and their squares too if asked."""
        runs = values.shape[1]
        with np.errstate(all="ignore"):
            gaps = values - centre[:, None]
            powers = np.stack([gaps, gaps * gaps], axis=1) if squares else gaps[:, None]
            mean = np.einsum("epn->ep", powers) / runs
            # The centre lies among the values, so little cancels here.
            scatter = np.einsum("epn,eqn->epq", powers, powers)
            scatter -= runs * mean[:, :, None] * mean[:, None]
            sizes = np.abs(powers[:, -1], out=powers[:, -1])
        if not np.isfinite(scatter).all():
            check_finite(values)
            raise ValueError("the expression's values are too large for floating point to square")
        if (step := _pool(len(sizes))) > 1:
            full = (len(sizes) - 1) // step * step
            pools = sizes[:full].reshape(-1, step, runs).max(axis=1)
            sizes = np.vstack([pools, sizes[full:].max(axis=0)])
        return cls(Moments(runs, runs, mean, scatter), _largest(sizes, kept), kept)

    def __add__(self, other: "Summary") -> "Summary":
        largest = _largest(np.hstack([self.largest, other.largest]), self.kept)
        return Summary(self.moments + other.moments, largest, self.kept)

    def heavy(self) -> np.ndarray:
        """For each entry, whether its tail is too heavy for a standard error.

        If P(|x| > t) falls as t^(-a), the mean needs a > 1 and the variance a > 2. The logarithms
        of the k largest runs exceed the next by 1/a on average (Hill), with a relative error of
        k^(-1/2). A tail is heavy if a is three such errors below 2, or not as far above 1.
        """
        entries = len(self.moments.mean)
        flags = [_is_heavy(np.sort(row[row > 0])) for row in self.largest]
        return np.repeat(flags, _pool(entries))[:entries]


def _is_heavy(tail: Floats) -> bool:
    if len(tail) < 30:
        return False
    error = 3 / np.sqrt(len(tail) - 1)
    limit = max(min(1 + error, 1.5), 2 * (1 - error))
    # A rare jump of bounded size also stands far above the rest, but then no few runs dominate.
    squares = (tail / tail[-1]) ** 2
    dominated = squares[-10:].sum() > squares.sum() / 4
    return bool(dominated and np.log(tail[1:] / tail[0]).mean() * limit > 1)


def check_finite(values: Floats) -> None:
    if np.isnan(values).any():
        raise ValueError(
            "the expression is undefined (NaN) in some runs, as a root or logarithm of a negative "
            "number is, or a division by 0, or a Piecewise in which no condition holds; "
            "or a matrix in it overflows or underflows"
        )
    if np.isinf(values).any():
        raise ValueError("the expression is infinite in some runs, or too large for floating point")


def _pool(entries: int) -> int:
    return -(-entries // _POOLS)


def _largest(sizes: Floats, kept: int) -> Floats:
    return sizes if sizes.shape[1] <= kept else np.partition(sizes, -kept)[:, -kept:].copy()
