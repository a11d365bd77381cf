"""A population in a planner's terms, which fix a design at any number of sites."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import helmert

from bcs_symbolic.applied.planning.design import Design
from bcs_symbolic.runtime.designs import MOST_CLASSES
from bcs_symbolic.runtime.engine.arguments import finite_number, whole_number
from bcs_symbolic.runtime.engine.functions import Floats


@dataclass(frozen=True, kw_only=True)
class Study:
    """Classes `effect_size` apart at one site, in Mahalanobis distance, with Σ1 = correlation Σ0.

    All pairs are that far apart or, if `ordered`, neighbours along a line. `varying` is the share
    of the squared effect that differs between sites, by one pattern that averages to zero.
    """

    n_variables: int
    effect_size: float
    n_classes: int = 2
    correlation: float = 0.0
    varying: float = 0.0
    ordered: bool = False
    priors: ArrayLike | None = None

    def __post_init__(self) -> None:
        # Here, because callers build lists of this length before they ask for a design.
        whole_number("the number of classes", self.n_classes, 2, MOST_CLASSES)

    @property
    def least_sites(self) -> int:
        return 2 if self.varying else 1

    def allows(self, n_sites: int) -> bool:
        """Whether the covariance over this many sites is positive definite."""
        return self.correlation < 1 and 1 + (n_sites - 1) * self.correlation > 1e-12

    def design(self, *, n_sites: int, sizes: ArrayLike) -> Design:
        u = whole_number("the number of sites", n_sites)
        rho = finite_number("the correlation", self.correlation, least=-1)
        varying = finite_number("the varying share", self.varying, least=0, most=1)
        if not self.allows(u):
            raise ValueError(
                f"the correlation must be above {-1 / max(u - 1, 1):.3g} and below 1 when the "
                f"number of sites is {u}, got {rho:g}"
            )
        if u < self.least_sites:
            raise ValueError("an effect that varies between sites needs two sites or more")
        centres = finite_number("the effect size", self.effect_size, least=0) * self._unit_centres()
        contrast = np.sqrt(u * varying / (1 - rho)) * centres[:, None]
        return Design(
            n_variables=self.n_variables,
            n_sites=u,
            sizes=sizes,
            priors=self.priors,
            mean_signal=np.sqrt(u * (1 - varying) / (1 + (u - 1) * rho)) * centres,
            contrast_signal=contrast if varying else None,
        )

    def _unit_centres(self) -> Floats:
        k = int(self.n_classes)
        if self.ordered:
            return np.arange(float(k))[:, None]
        if k - 1 > self.n_variables:
            raise ValueError(
                f"{k} classes can all be equally far apart only in {k - 1} variables or more; "
                "ordered classes need one"
            )
        return helmert(k).T / np.sqrt(2)
