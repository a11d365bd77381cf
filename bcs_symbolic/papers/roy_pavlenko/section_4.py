"""Section 4: the two-block classifier and its three error rates."""

import sympy as sp

from bcs_symbolic.notation import Phi
from bcs_symbolic.notation.two_level import d2

from .setting import claim, matrix_claim
from .symbols import Delta1, Delta1_hat, Delta2, Delta2_hat, in_blocks
from .tables import TableDesign

OPMC = Phi(-d2 / 2)
UNEVEN_DESIGN = TableDesign(d2=2, m=2, u=50, n1=30, n2=10)

# One variable at one site is enough to try the statements on the PPMC.
TRAINING_SET = {"n1": 8, "n2": 8, "delta": 2, "eta": 0, "zeta": -1}
TRAINING_LABEL = "m = u = 1, " + ", ".join(f"{name} = {x}" for name, x in TRAINING_SET.items())


def _classifier(mean: str, covariances: tuple[sp.MatrixExpr, sp.MatrixExpr]) -> sp.Expr:
    blocks = zip(*map(in_blocks, ("y", f"{mean}^1", f"{mean}^2")), covariances, strict=True)
    return sp.Add(*(sp.Trace((y - (a + b) / 2).T * c**-1 * (a - b)) for y, a, b, c in blocks))


_FIRST, _OTHERS = in_blocks("delta")

CLAIMS = [
    matrix_claim(
        "4.13",
        "The classifier as a sum over two blocks",
        _classifier("mu", (Delta2, Delta1)),
        where="§4, (4.13)",
    ),
    matrix_claim(
        "4.14",
        "The same classifier with estimates put in",
        _classifier("muhat", (Delta2_hat, Delta1_hat)),
        where="§4, (4.14)",
    ),
    claim(
        "ppmc-symmetry",
        "One training set gives both populations the same PPMC",
        {TRAINING_LABEL: 0},
        where="§4, after (4.14)",
        kind="remark",
        note="Taken literally the sentence fails, since the two PPMCs differ. It may mean only "
        "that one formula serves for both, with the labels exchanged, so we count no fault.",
    ),
    claim(
        "ppmc-above-opmc",
        "The PPMC less the OPMC is always positive",
        {TRAINING_LABEL: 0},
        relation=">",
        prominence=3,
        where="§4, after the three definitions",
        note="It is true of the mean of the two populations' errors, but §4 defines each PMC "
        "for population 1 alone.",
    ),
    claim(
        "epmc-above-opmc",
        "The EPMC less the OPMC is always positive",
        {str(UNEVEN_DESIGN): 0},
        relation=">",
        builds_on=["ppmc-above-opmc"],
        prominence=3,
        where="§4, after the three definitions",
        note="One sentence asserts this of the PPMC and of its mean, so it is one fault.",
    ),
    claim(
        "opmc",
        "The Bayes error",
        OPMC,
        cases={"D^2 = 1": {d2: 1}},
        where="§4, before (4.15a)",
        kind="misprint",
        note="D is meant for D^2: section 7's 0.159 is Phi(-D/2).",
    ),
    claim(
        "opmc-inverse",
        "Minus twice the normal quantile of the Bayes error",
        d2,
        cases={"D^2 = 1": {d2: 1}},
        builds_on=["opmc"],
        prominence=3,
        where="§4, last paragraph",
    ),
    matrix_claim(
        "4.15",
        "The squared distance as the sum of (4.15a) and (4.15b)",
        sp.Trace(_FIRST.T * Delta2**-1 * _FIRST) + sp.Trace(_OTHERS.T * Delta1**-1 * _OTHERS),
        where="§4, (4.15a) and (4.15b)",
        reading="the whole mean vectors are meant in the display above, where our copy has "
        "their first blocks",
    ),
]
