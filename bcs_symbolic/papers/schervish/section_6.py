"""Sections 6 and 7: estimating the actual error, and the simulation of Table 1."""

from decimal import Decimal

import sympy as sp

from bcs_symbolic.papers.claim import Claim
from bcs_symbolic.papers.tables import read_table

from .setting import ACCR, PCCR, two_class_expansion

Q1_hat, Q2_hat, Q3_hat = sp.symbols("Qhat1:4", real=True)
E_A = 1 - ACCR + Q2_hat - Q1_hat
E_P = 1 - PCCR + Q3_hat - Q1_hat

MEANS = [[1, 0], [0, 1], [0, 0]]
SIZES = (10, 20)
RUNS, BOOTSTRAPS = 1000, 100

# The paper's name for each row and column of table_1.csv.
ROWS = {
    "apparent": "1 - ACCR",
    "apparent_corrected": "e_A",
    "plugin": "1 - PCCR",
    "plugin_corrected": "e_P",
    "leave_one_out": "L-M",
    "bootstrap": "bootstrap",
    "actual": "e_3(T)",
}
COLUMNS = {"value": "value", "mse": "MSE", "replaced": "m"}

TABLE_1 = {
    (int(line["size"]), line["row"], column): Decimal(line[column])
    for line in read_table("schervish", "table_1")
    for column in COLUMNS
    if line[column]
}


def label(size: int, row: str, column: str = "") -> str:
    return f"{ROWS[row]}{f' {COLUMNS[column]}' if column else ''}, n_i = {size}"


# Each uncorrected estimate on each design.
ESTIMATES = {label(size, row): (size, row) for size in SIZES for row in ("apparent", "plugin")}

NEAR_BREACH = {
    f"{ROWS[f'{row}_corrected']}, two classes of 10 at the distance 0.01, p = 2": row
    for row in ("apparent", "plugin")
}
WORST_CHANGE = "the least favourable of the four changes in MSE"

_OUR_STUDY = (
    "we simulate with equal priors, our own Q1 and the corrected C4, and replace an e_A or e_P "
    "that is out of range by 1 - ACCR or 1 - PCCR, where the text names the rates themselves"
)

# The places, from the best, that the text gives.
PLACES = {
    ("bootstrap", "smallest bias"): 1,
    ("bootstrap", "largest MSE"): 2,
    ("plugin_corrected", "smallest MSE"): 1,
    ("plugin_corrected", "smallest bias"): 3,
}
RANKINGS = {
    f"{label(size, row)}, {order}": (size, row, order) for size in SIZES for row, order in PLACES
}

CLAIMS = [
    *(
        two_class_expansion(
            id=f"schervish/{name}",
            statement=f"The mean of {name} is that of the actual error, to O(1/N)",
            printed=estimate,
            where="§6, first paragraph",
            source="implied",
            reading="checked for two classes with equal priors, with our own Q1, Q2 and Q3",
            prominence=1,
        )
        for name, estimate in [("e_A", E_A), ("e_P", E_P)]
    ),
    Claim(
        id="schervish/6-out-of-range",
        statement="Near a breach of Assumption 1 a correction can exceed 1",
        printed=dict.fromkeys(NEAR_BREACH, 1),
        relation=">",
        prominence=3,
        where="§6, second paragraph",
    ),
    Claim(
        id="schervish/6-optimism",
        statement="Both estimates have a negative bias, on Table 1's designs",
        printed=dict.fromkeys(ESTIMATES, 0),
        relation="<",
        prominence=3,
        where="§6, first paragraph",
    ),
    Claim(
        id="schervish/6-bias",
        statement="Correcting an estimate lowers |bias|, on Table 1's designs",
        printed=dict.fromkeys(ESTIMATES, 0),
        relation="<",
        where="§6, first paragraph",
        reading=_OUR_STUDY,
    ),
    Claim(
        id="schervish/7-mse",
        statement="Correcting an estimate lowers its MSE, on Table 1's designs",
        printed={WORST_CHANGE: 0},
        relation="<",
        where="§7",
        reading=f"the paper says only that this appears so; {_OUR_STUDY}",
    ),
    Claim(
        id="schervish/6-ranking",
        statement="The places of the bootstrap and e_P in Table 1 as printed",
        printed={name: PLACES[row, order] for name, (_, row, order) in RANKINGS.items()},
        relation="<=",
        prominence=3,
        where="§6, second paragraph",
        reading="nearly the largest is read as one of the top two",
    ),
    Claim(
        id="schervish/table-1",
        statement="Six estimates of the error rate over 1000 simulated samples",
        printed={label(*cell): figure for cell, figure in TABLE_1.items()},
        prominence=1,
        where="§6, Table 1",
        kind="scan",
        reading=_OUR_STUDY,
        scan="the L-M cells repeat those of 1 - ACCR at n_i = 20, and each differs by one digit at "
        "n_i = 10, so they may be miscopied, in print or in our copy",
        note="The two values in the row L-M, Lachenbruch and Mickey's leave-one-out estimate, do "
        "not reproduce. That estimate is nearly unbiased, but they lie at the apparent error.",
    ),
]
