"""Kubokawa, Hyodo and Srivastava (2013), McLachlan (1976) and Okamoto (1963)."""

from decimal import Decimal

from bcs_symbolic.notation.two_level import d2, log_odds, m, n1, n2
from bcs_symbolic.papers.claim import Claim
from bcs_symbolic.papers.roy_pavlenko.formulas import KUBOKAWA
from bcs_symbolic.papers.schervish.formulas import MCLACHLAN, OKAMOTO
from bcs_symbolic.papers.schervish.setting import TWO_CLASSES, two_class_expansion
from bcs_symbolic.papers.tables import read_table

SOURCES = PRINTED, DERIVED = "from the printed formulas", "from our derivation"


def _table_4() -> dict[tuple[int, ...], Decimal]:
    """The first-order column by (D^2, m, n1, n2).

    The last three rows are printed with fewer subjects than variables, where the formula has no
    value. They are read with the sizes of the three rows above them, which have the same m.
    """
    lines = read_table("roy_pavlenko", "table_4")
    sizes = lines[:-3] + lines[-6:-3]
    return {
        tuple(map(int, (line["d2"], line["m"], own["n1"], own["n2"]))): Decimal(line["first_order"])
        for line, own in zip(lines, sizes, strict=True)
    }


TABLE_4 = _table_4()


def label(design: tuple[int, ...], source: str) -> str:
    return "D^2 = {}, m = {}, sizes ({}, {}), {}".format(*design, source)


CLAIMS = [
    Claim(
        id="reduction/kubokawa",
        statement="u = 1 gives Kubokawa's U0 and V0, known only as quoted",
        printed={f"{x}, {source}": value for source in SOURCES for x, value in KUBOKAWA.items()},
        growing=(n1, n2, m),
        remainder=1,
        example={m: 10, n1: 25, n2: 15, d2: 2},
        prominence=1,
        where="Roy and Pavlenko, Remarks 1 and 2",
    ),
    Claim(
        id="reduction/kubokawa-table-4",
        statement="u = 1 gives Kubokawa's first-order values, known only as quoted",
        printed={label(x, source): value for source in SOURCES for x, value in TABLE_4.items()},
        scan="the last three rows have sizes too small for m = 50, so we take those of the three "
        "rows above; see roy-pavlenko/table-4",
        where="Roy and Pavlenko, Table 4",
    ),
    two_class_expansion(
        id="reduction/mclachlan",
        statement="k = 2 gives McLachlan's difference, known only as quoted",
        printed=dict.fromkeys(SOURCES, MCLACHLAN),
        prominence=1,
        where="Schervish, (4.1)",
    ),
    two_class_expansion(
        id="reduction/okamoto",
        statement="k = 2 gives Okamoto's error at any priors, known at third hand",
        printed=dict.fromkeys(["from the k-class terms", "from the two-level series"], OKAMOTO),
        example=TWO_CLASSES | {log_odds: 1},
        prominence=1,
        where="Neither paper",
        source="ours",
    ),
]
