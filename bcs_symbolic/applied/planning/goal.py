"""What a study must achieve."""

from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from bcs_symbolic.applied.planning.design import Design
from bcs_symbolic.applied.planning.work import Work
from bcs_symbolic.simulate import actual_errors, checks
from bcs_symbolic.simulate.checks import Array

PILOT_RUNS = 2**12  # the most trained rules at each of a pilot's plausible designs
_SCORES = np.linspace(-3.2, 3.2, 9)  # the normal scores of those designs' levels
_GOLDEN = (5**0.5 - 1) / 2


def assurance_runs(design: Design) -> int:
    return 2**16 if design.n_classes == 2 else 2**14


@dataclass(frozen=True, eq=False)
class Goal:
    """Limits on the overall error (one) or on each class's (k), and the chance of keeping them."""

    limits: Array
    assurance: float | None

    @classmethod
    def read(cls, target: ArrayLike, assurance: float | None, k: int) -> "Goal":
        limits = checks.real(
            "target", target, int(np.iterable(target) and not isinstance(target, str))
        )
        if limits.ndim and len(limits) != k:
            raise ValueError(
                f"target must be one overall error, or one for each of the {k} classes"
            )
        if not (0 < limits.min() < 1 and limits.max() <= 1):
            raise ValueError(f"target must be an error rate between 0 and 1, got {limits.tolist()}")
        if assurance is not None and not 0.001 <= checks.real("assurance", assurance, 0) <= 0.999:
            raise ValueError(f"assurance must be a chance from 0.001 to 0.999, got {assurance}")
        return cls(limits.reshape(-1), None if assurance is None else float(assurance))

    def excess(self, errors: Array, priors: tuple[float, ...]) -> Array:
        """Over each limit, for class errors (..., k)."""
        return (errors if len(self.limits) > 1 else (errors @ priors)[..., None]) - self.limits

    def trained_excess(self, design: Design, runs: int, work: Work) -> Array:
        """The largest excess of each of so many simulated rules.

        After a pilot each rule has a population of its own, at a level of `Design.plausible`. A
        lattice pairs the levels with the ranks of the rules' luck, and the excess of each rank is
        interpolated between a few simulated levels.
        """
        if not design.is_estimated:
            return self.simulated_excess(design, runs, work).max(axis=1)
        count, points = min(runs, PILOT_RUNS), np.arange(runs) + 0.5
        designs = map(design.plausible, ndtr(_SCORES))
        table = np.sort([self.simulated_excess(x, count, work).max(axis=1) for x in designs])
        place = np.interp(ndtri(points / runs), _SCORES, range(len(_SCORES)))
        row, rank = place.astype(int).clip(max=len(table) - 2), (points * _GOLDEN % 1 * count)
        weaker, stronger = table[[row, row + 1], rank.astype(int)]
        return weaker + (place - row) * (stronger - weaker)

    def simulated_excess(self, design: Design, runs: int, work: Work) -> Array:
        """Over each limit, (runs, limits), taking the distances as known."""
        errors = actual_errors(**asdict(design), runs=runs, **work)
        return self.excess(errors[:, :-1], design.priors)

    def __str__(self) -> str:
        limits = ", ".join(f"{limit:g}" for limit in self.limits)
        wanted = "an overall error" if len(self.limits) == 1 else "class errors"
        return f"{wanted} of {limits}" + f" with assurance {self.assurance}" * bool(self.assurance)
