"""Reading subjects from CSV files and data frames, in long or wide layout."""

from bcs_symbolic.applied.extra import require

require("pandas")
