"""What a study must achieve."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bcs_symbolic.runtime.engine.arguments import finite_array, finite_number
from bcs_symbolic.runtime.engine.functions import Floats


@dataclass(frozen=True, eq=False)
class Goal:
    """Limits on the overall error (one) or on each class's (k), and the chance of keeping them."""

    limits: Floats
    assurance: float | None

    @classmethod
    def read(cls, target: ArrayLike, assurance: float | None, k: int) -> "Goal":
        by_class = np.iterable(target) and not isinstance(target, str)
        limits = finite_array("target", target, 1 if by_class else 0)
        if limits.ndim and len(limits) != k:
            raise ValueError(
                f"target must be one overall error, or one for each of the {k} classes"
            )
        if not (0 < limits.min() < 1 and limits.max() <= 1):
            raise ValueError(f"target must be an error rate between 0 and 1, got {limits.tolist()}")
        if assurance is not None:
            assurance = finite_number("assurance", assurance, least=0.001, most=0.999)
        return cls(limits.reshape(-1), assurance)

    def excess(self, errors: Floats, priors: tuple[float, ...] | Floats) -> Floats:
        """Over each limit, for class errors (..., k)."""
        return (errors if len(self.limits) > 1 else (errors @ priors)[..., None]) - self.limits

    def __str__(self) -> str:
        limits = ", ".join(f"{limit:g}" for limit in self.limits)
        wanted = "an overall error" if len(self.limits) == 1 else "class errors"
        assured = f" with assurance {self.assurance}" if self.assurance else ""
        return f"{wanted} of {limits}{assured}"
