"""One block's pooled covariance: its shrinkage, its inverse root, and why it may have none."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from bcs_symbolic.runtime.engine.functions import Floats

# A variable is collinear when the earlier ones leave less than this share of its variance.
_UNEXPLAINED = 1e-11
_NAMED = 5  # variables in a message
_BATCH = 2**18  # array entries handled at once, few enough to stay in the cache


class SingularError(ValueError):
    """The covariance has no inverse. `variables` are the indices that fill `template`."""

    def __init__(self, template: str, variables: Sequence[int] = ()) -> None:
        super().__init__(template, variables)
        self.template, self.variables = template, variables
        self.names: Sequence[str] | None = None

    def __str__(self) -> str:
        names = (str(j) if self.names is None else repr(self.names[j]) for j in self.variables)
        return self.template.format(*names)


def batches(count: int, size: int) -> list[slice]:
    """Slices over `count` items of `size` array entries each."""
    step = max(1, _BATCH // size)
    return [slice(start, start + step) for start in range(0, count, step)]


def ledoit_wolf(residuals: Floats, covariance: Floats) -> float:
    """The weight of the diagonal, chosen on standardised residuals (subjects, columns, variables).

    Subjects are the independent units, so the weight does not depend on the choice of contrasts.
    """
    n, r, m = residuals.shape
    deviations = np.sqrt(covariance.diagonal())
    squared_norm = ((covariance / deviations / deviations[:, None]) ** 2).sum()
    total = fourth = 0.0
    for batch in batches(n, r * m):
        z = residuals[batch] / deviations
        own = z @ z.mT if r <= m else z.mT @ z
        total += np.vdot(z, z)
        fourth += np.vdot(own, own)
    noise = fourth * (m / total) ** 2 - squared_norm / n
    off_diagonal = squared_norm - m
    return float(np.clip(noise / off_diagonal, 0, 1)) if off_diagonal > 1e-12 else 0.0


def inverse_root(covariance: Floats, where: str) -> Floats:
    """T with T' covariance T = I, found from the correlations so that units cannot matter."""
    deviations = np.sqrt(covariance.diagonal())
    correlation = covariance / deviations / deviations[:, None]
    root, failed_at = lapack.dpotrf(correlation)
    pivots = root.diagonal()[: failed_at - 1 if failed_at else None] ** 2
    first = int(np.argmax(np.append(pivots, 0) < _UNEXPLAINED))
    if first < len(root):
        weights = abs(np.linalg.solve(correlation[:first, :first], correlation[:first, first]))
        others = np.flatnonzero(weights > 1e-4 * weights.max()).tolist()
        listed = ", ".join("{}" for _ in others[:_NAMED])
        if len(others) > _NAMED:
            listed += " and others"
        raise SingularError(
            f"variable {{}} is collinear with {listed} {where}; leave it out or use shrinkage",
            [first, *others[:_NAMED]],
        )
    return lapack.dtrtri(root)[0] / deviations[:, None]
