"""Draw W⁻¹V without W, where a large Wishart matrix is only ever solved against a few vectors.

Write V = QR with k orthonormal columns in Q. A standard Wishart matrix of order m keeps its law
under rotation, so Q may be taken for the first k axes, and by the inverse of a partitioned matrix

    W⁻¹Q = (Q + P G L⁻¹) A⁻¹

Here P projects away from Q, and three draws are independent: G is standard normal, the Schur
complement A is Wishart(df - m + k) of order k, and LL' is Wishart(df - m + 2k) of order k.
"""

from itertools import accumulate

import numpy as np

from bcs_symbolic.runtime.engine.functions import Floats

from . import stacks
from .products import Algebra
from .program import Node, ancestors

# With fewer variables than this for each vector, Bartlett's factor takes no more draws.
VARIABLES_PER_VECTOR = 4


def stand_in(algebra: Algebra, size: int, df: float) -> Node:
    """A Wishart matrix that cannot be drawn: `replace` must remove it."""
    return algebra.draw((size, size), stand_in, df)


def replace(algebra: Algebra, result: Node, wishart: Node) -> bool:
    """Rewrite every use of a stand-in, if each is a solve against vectors that hold none."""
    uses = [node for node in ancestors(result) if wishart in node.arguments]
    size, df = wishart.shape[0], wishart.arguments[-1]
    if wishart is result or any(use.function is not np.linalg.solve for use in uses):
        return False
    *starts, count = accumulate((use.shape[1] for use in uses), initial=0)
    sides = [use.arguments[1] for use in uses]
    nested = any(x.function in (stand_in, _solved) for side in sides for x in ancestors(side))
    if nested or count * VARIABLES_PER_VECTOR > size:
        return False
    joint = algebra.draw((size, count), _solved, df, *sides)
    for use, start in zip(uses, starts, strict=True):
        use.function = stacks.part
        use.arguments = joint, range(size), range(start, start + use.shape[1])
    return True


def _solved(
    rng: np.random.Generator, runs: int, size: int, count: int, df: float, *sides: Floats
) -> Floats:
    vectors = [side[:, :, j : j + 1] for side in sides for j in range(side.shape[2])]
    basis: list[Floats] = []
    for vector in vectors:
        rest = _away(_away(vector, basis), basis)  # twice, against cancellation
        length = stacks.inner(rest, rest)
        # A vector in the span of the others needs no direction of its own, so any will do.
        if (spanned := length <= 1e-28 * stacks.inner(vector, vector)).any():
            other = _away(_away(stacks.normal(rng, runs, size, 1), basis), basis)
            rest = np.where(spanned, other, rest)
            length = stacks.inner(rest, rest)
        basis.append(rest / np.sqrt(length))
    r = np.block([[stacks.inner(q, v) * np.ones((runs, 1, 1)) for v in vectors] for q in basis])
    schur, lower = (stacks.bartlett(rng, runs, count, count, df - size + k * count) for k in (1, 2))
    along = stacks.substitute(schur, stacks.substitute(schur, r, False), True)
    across = stacks.substitute(lower, along, False)
    noise = [_away(stacks.normal(rng, runs, size, 1), basis) for _ in basis]
    directions = np.concatenate([x.mT for x in np.broadcast_arrays(*basis, *noise)], axis=1)
    return stacks.product(np.concatenate([along, across], axis=1).mT, directions).mT


def _away(vector: Floats, basis: list[Floats]) -> Floats:
    for q in basis:
        vector = vector - q * stacks.inner(q, vector)
    return vector
