"""The two-level and the k-class theory, where they overlap.

A claim that two derivations agree is stated for their difference.
"""

from bcs_symbolic.notation.multiclass import log_odds
from bcs_symbolic.papers.claim import Claim
from bcs_symbolic.papers.roy_pavlenko.formulas import THEOREM_2
from bcs_symbolic.papers.schervish.setting import TWO_CLASSES, expansion, two_class_expansion

CLAIMS = [
    two_class_expansion(
        id="reduction/two-derivations",
        statement="Our two derivations do not differ at u = 1, k = 2 and fixed m",
        printed=0,
        example=TWO_CLASSES | {log_odds: 1},
        prominence=1,
        where="Neither paper",
        source="ours",
    ),
    two_class_expansion(
        id="reduction/two-papers",
        statement="Roy and Pavlenko's Theorem 2 is 1 - rho - Q1 at u = 1, fixed m",
        printed=THEOREM_2,
        builds_on=[f"roy-pavlenko/{label}" for label in ("E-U2", "E-V2", "order-U2-V2-fixed-u")],
        prominence=1,
        where="Roy and Pavlenko, Theorem 2; Schervish, §6",
        source="ours",
        note="Neither paper asserts this, and fixed m is outside A1. The two differ at order 1/n.",
        reading="Q1 is ours, since Schervish only cites it",
    ),
    Claim(
        id="reduction/k-class-series-two-classes",
        statement="At k = 2 the k-class and two-class series differ in no block",
        printed={"order 0": 0, "order 1": 0},
        where="Neither paper",
        source="ours",
    ),
    expansion(
        id="reduction/k-class-series-Q1",
        statement="At u = 1 and fixed m the k-class series does not differ from Q1",
        printed=0,
        where="Neither paper",
        source="ours",
    ),
]
