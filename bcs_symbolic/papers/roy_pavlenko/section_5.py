"""Section 5: the stochastic expansions of U and V."""

from bcs_symbolic.notation.two_level import d2

from .formulas import FIRST_MOMENT
from .setting import A1, claim

CLAIMS = [
    claim(
        id="roy-pavlenko/5.19",
        statement="The mean of the term of U in delta and delta",
        printed=-FIRST_MOMENT / 2 * d2,
        growing=A1,
        remainder=2,
    ),
]
