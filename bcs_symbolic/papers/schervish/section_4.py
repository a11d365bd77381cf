"""Section 4: two classes with equal priors."""

from functools import partial

import sympy as sp

from bcs_symbolic.notation import phi
from bcs_symbolic.notation.multiclass import Delta, n, n_k
from bcs_symbolic.papers.claim import Claim

from .formulas import MCLACHLAN
from .section_3 import THEOREM_1, term
from .setting import TWO_CLASSES, two_class_expansion

_g = phi(-Delta / 2)
_line = partial(Claim, example=TWO_CLASSES)

CLAIMS = [
    two_class_expansion(
        id="schervish/4.1",
        statement="E(ACCR) - E(PCCR) for two classes with equal priors",
        printed=MCLACHLAN,
        prominence=1,
        where="§4, (4.1)",
    ),
    _line(
        id="schervish/4-J2",
        statement="The integral J2 for two classes",
        printed=-_g / (2 * Delta),
        where="§4, after (4.1)",
    ),
    _line(
        id="schervish/4-J4",
        statement="The integral J4 for two classes",
        printed=-(Delta**2 / 8 + sp.Rational(3, 2)) * _g / Delta**3,
        where="§4, after (4.1)",
    ),
    _line(
        id="schervish/4-C2-D2",
        statement="The difference C2 - D2 for two classes",
        printed=Delta**2 * (3 / n - 1 / n_k) / 2,
        where="§4, after (4.1)",
    ),
    _line(
        id="schervish/4-C4-D4",
        statement="The difference C4 - D4 for two classes",
        printed=-(Delta**4) * (4 * n),
        correction=-(Delta**4) / (4 * n),
        scan="a division sign, or an exponent -1 on (4n), may have been lost",
        prominence=3,
        where="§4, after (4.1)",
        kind="scan",
        note="The sum that follows needs the right form, and is right.",
    ),
    _line(
        id="schervish/4-sum",
        statement="Theorem 1's two differences add up to (4.1)",
        printed=term("C2") - term("D2") + term("C4") - term("D4"),
        where="§4, after (4.1)",
    ),
    two_class_expansion(
        id="schervish/4-means",
        statement="At k = 2 Theorem 1 gives the true means",
        printed=THEOREM_1,
        builds_on=["schervish/theorem-1"],
        where="§4",
        source="implied",
        reading="the paper says that they agree with McLachlan's, which we have not seen",
    ),
]
