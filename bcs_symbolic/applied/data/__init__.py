"""The BCS classifier on real data: fitting, error estimates and pilot designs."""

# ruff: noqa: E402

from bcs_symbolic.applied.extra import require

require("sklearn", "pandas")

from bcs_symbolic.applied.data.classifier import BCSClassifier
from bcs_symbolic.applied.data.errors import ErrorEstimate, estimate_error
from bcs_symbolic.applied.data.pilots import Pilot, from_pilot
from bcs_symbolic.applied.tables.dataset import Dataset
from bcs_symbolic.applied.tables.long import from_long
from bcs_symbolic.applied.tables.wide import from_wide

__all__ = [
    "BCSClassifier",
    "Dataset",
    "ErrorEstimate",
    "Pilot",
    "estimate_error",
    "from_long",
    "from_pilot",
    "from_wide",
]
