"""Writing the paper's symbols and ours in the same terms."""

import sympy as sp

from bcs_symbolic.notation.two_level import d2, d2_contrast, d2_mean, log_odds
from bcs_symbolic.papers.roy_pavlenko import formulas


def in_design(expression: sp.Basic) -> sp.Basic:
    """Everything in m, u, the sizes and the two distances, at the paper's equal priors."""
    return formulas.in_design(expression).xreplace({d2: d2_mean + d2_contrast, log_odds: 0})
