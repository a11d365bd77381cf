"""Section 6: the errors of the trained rule."""

import sympy as sp

from . import formulas
from .setting import FIXED_SITES, claim

CLAIMS = [
    claim(
        id="roy-pavlenko/theorem-2",
        statement="The expected error to second order",
        printed=formulas.THEOREM_2,
        growing=FIXED_SITES,
        remainder=sp.Rational(3, 2),
        builds_on=["roy-pavlenko/5.19"],
        prominence=1,
    ),
]
