"""Plan a study: the expected error of a design, and the sizes that meet a target."""

from bcs_symbolic.applied.planning.costs import Mix, cheapest_mix
from bcs_symbolic.applied.planning.design import Design
from bcs_symbolic.applied.planning.expected import ExpectedError, expected_error
from bcs_symbolic.applied.planning.plots import learning_curve, site_map
from bcs_symbolic.applied.planning.sizing import sample_size, target_chance
from bcs_symbolic.applied.planning.study import Study

__all__ = [
    "Design",
    "ExpectedError",
    "Mix",
    "Study",
    "cheapest_mix",
    "expected_error",
    "learning_curve",
    "sample_size",
    "site_map",
    "target_chance",
]
