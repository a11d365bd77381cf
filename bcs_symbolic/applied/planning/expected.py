"""The expected error of a design: by the series where it has converged, else by simulation."""

from dataclasses import dataclass

import numpy as np

from bcs_symbolic.applied.planning import series
from bcs_symbolic.applied.planning.design import Design
from bcs_symbolic.applied.planning.simulator import Simulator, tolerance
from bcs_symbolic.simulate.checks import Array

METHODS = ("auto", "series", "simulate")


@dataclass(frozen=True, eq=False)
class ExpectedError:
    """Misclassification rates, averaged over training sets.

    `overall` weights `per_class` by the priors. `uncertainty` bounds the numerical error of all of
    them, and `method` is "series" or "simulate".
    """

    per_class: Array
    overall: float
    uncertainty: float
    method: str


def expected_error(
    design: Design, rule: str = "free", method: str = "auto", *, n_jobs: int | None = None
) -> ExpectedError:
    """The error to expect of a rule trained on this design, within 0.001.

    `rule` is "free" (the BCS rule), "constant" (LDA on subject means) or "flat" (LDA on all of a
    subject's values). `method="series"` raises ValueError where "auto" would simulate. The result
    is the same on every call, and for every `n_jobs`.
    """
    with Simulator(n_jobs) as simulator:
        return free_rule_error(checked_design(design).under(rule), simulator, method)


def checked_design(design: Design) -> Design:
    if not isinstance(design, Design):
        raise ValueError(f"design must be a Design, got {type(design).__name__}")
    return design


def free_rule_error(design: Design, simulator: Simulator, method: str = "auto") -> ExpectedError:
    if not isinstance(method, str) or method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, got {method!r}")
    if method != "simulate":
        errors, bound = series.errors(design, np.array(design.sizes, dtype=float))
        if bound <= series.TRUSTED:
            # The bound was calibrated on simulations, which vouch for nothing finer.
            claimed = max(float(bound), tolerance(design))
            return ExpectedError(errors, float(errors @ design.priors), claimed, "series")
        if method == "series":
            raise ValueError(f'{series.obstacle(design)}; method "auto" simulates such designs')
    estimate = simulator.errors(design)
    errors = estimate.mean[:-1].clip(0, 1)
    # The second term allows for training sets too rare to have been drawn.
    margin = float(3.5 * estimate.standard_error.max() + 2 / estimate.runs)
    return ExpectedError(errors, float(errors @ design.priors), margin, "simulate")
