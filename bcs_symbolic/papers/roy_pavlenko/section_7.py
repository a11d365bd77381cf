"""Section 7: the design of the tables, the figures quoted from them, and the advice drawn."""

from decimal import Decimal
from typing import Any

from bcs_symbolic.notation.two_level import d2
from bcs_symbolic.papers.claim import Claim

from .setting import claim
from .tables import TABLES, TableDesign

QUOTED = {
    TableDesign(2, 2, 5, 15, 25): Decimal("0.317"),
    TableDesign(2, 5, 2, 15, 25): Decimal("0.325"),
    TableDesign(2, 10, 5, 30, 50): Decimal("0.387"),
    TableDesign(2, 50, 1, 30, 50): Decimal("0.429"),
}
FLATTENED = TableDesign(2, 10, 1, 15, 25)
# The designs that the text sets against the unstructured rule on the same mu variables.
COMPARED = [design for design in QUOTED if design.u > 1]
SPLIT = TableDesign(4, 10, 8, 10, 10)
SPLIT_LABEL = f"change when all of D^2 moves to one contrast, {SPLIT}"
# The most variables and sites, at the smaller distance.
WIDEST = {
    design: row["epmc"]
    for table in TABLES.values()
    for design, row in table.items()
    if design[:3] == (2, 10, 8) and design.n1 + design.n2 < 80
}
_GRID = {"u": (3, 5, 8), "m": (2, 5, 8, 10), "n": (20, 40, 80)}


def _trend(label: str, trend: str, **details: Any) -> Claim:
    exceptions = {f"Table {k}, {column}": 0 for k in TABLES for column in ("limit", "epmc")}
    return claim(label, f"{trend}: number of exceptions", exceptions, prominence=3, **details)


CLAIMS = [
    claim(
        "design-distance",
        "The squared distance between the chosen means",
        d2,
        prominence=3,
        where="§7, first paragraph",
    ),
    claim(
        "design-grid",
        "The values of u, m and n in Tables 1 to 3",
        {f"{x}, value {i}": value for x in _GRID for i, value in enumerate(_GRID[x], 1)},
        scan="one digit differs, which may be the scan's",
        prominence=3,
        where="§7, second paragraph",
        kind="scan",
        note="The tables have u = 2 where the text has 3.",
    ),
    claim(
        "bayes-errors",
        "The Bayes errors at the two distances",
        {"D^2 = 2": Decimal("0.223"), "D^2 = 4": Decimal("0.159")},
        where="§7, first paragraph",
        kind="misprint",
        note="The figure is not used again.",
    ),
    claim(
        "free-of-Sigma",
        "The true error is the same however the blocks share D^2",
        {SPLIT_LABEL: 0},
        prominence=3,
        where="§7, second paragraph",
        source="ours",
        note="The paper's formula depends on D^2 alone, as it says. The true error also "
        "depends on how the covariance divides D^2 between the mean and the contrasts.",
    ),
    claim(
        "table-errors",
        "The bracketed cells are the true errors",
        {str(design): value for design, value in WIDEST.items()},
        builds_on=["theorem-2-fixed-u"],
        where="§7, Tables 1 to 3",
        source="ours",
        note="The cells are values of Theorem 2, as the text says, though the heading and "
        "the captions speak of simulation.",
    ),
    claim(
        "work-well",
        "The largest gap between a bracketed cell and the true error",
        {f"Table {number}": Decimal("0.01") for number in TABLES},
        relation="<=",
        builds_on=["theorem-2-fixed-u"],
        where="§7, on Tables 1 to 3",
        source="ours",
        note="The paper says that its values work well at small n. We read that as saying "
        "that they exist where the unstructured rule does not. Read as accuracy, with "
        "our own bound of 0.01, it fails.",
    ),
    _trend("rise-with-m", "The values rise with m", where="§7, on Tables 1 to 3"),
    _trend(
        "rise-with-u",
        "The values rise with u",
        where="§7, on Tables 1 to 3",
        note="In Table 2, where n1 > n2, some values fall as u grows.",
    ),
    _trend("fall-with-n", "The values fall with n", where="§7, on Tables 1 to 3"),
    _trend("more-sites", "At fixed mu they fall with u", where="§7, on Tables 1 to 3"),
    claim(
        "quoted-limits",
        "The four values of Phi(gamma0) that the text compares",
        {str(design): value for design, value in QUOTED.items()},
        prominence=3,
        where="§7, on Tables 1 to 3",
    ),
    claim(
        "quoted-kubokawa",
        "The unstructured rule's Phi(gamma0), to second order",
        {str(FLATTENED): Decimal("0.338")},
        prominence=3,
        where="§7, on Tables 1 to 3",
        kind="remark",
        reading="the paper attributes the figure to Kubokawa et al., whom we have not seen; we "
        "compare it with this paper's second-order formula at u = 1",
        note="Only the last digit differs. The figure may be quoted correctly, so we do not count "
        "it as the authors' slip.",
    ),
    claim(
        "outperforms",
        "The true error of the BCS rule less that of the unstructured rule",
        {str(design): 0 for design in COMPARED},
        relation="<",
        where="§7, on Tables 1 to 3",
        reading="tried on the true errors, at the three designs that the text compares",
    ),
    claim(
        "larger-first-sample",
        "The limit is least when n1 > n2: number of exceptions",
        {"against Table 1": 0, "against Table 3": 0},
        prominence=3,
        where="§7, on Tables 1 to 3",
    ),
    claim(
        "rare-disease",
        "Calling a rare group population 2 lowers error",
        {"change in U for the diseased": 0, "change in U for the healthy": 0},
        relation="<",
        prominence=1,
        where="§7, the advice on a rare disease",
        source="implied",
        note="Numbering the rare group as population 2 changes neither the rule nor either "
        "group's error. The smaller figure in the tables is then the error of the "
        "healthy group.",
    ),
    claim(
        "limit-and-epmc",
        "As n grows, the change in the mean gap of limit and EPMC",
        {f"Table {number}, to n = {size}": 0 for number in TABLES for size in (40, 80)},
        relation="<",
        prominence=3,
        where="§7, last paragraph",
        reading="the gap is averaged over each table's cells",
    ),
    claim(
        "orders-agree",
        "The largest difference between Table 4's two orders",
        Decimal("0.01"),
        relation="<",
        prominence=3,
        where="§7, last paragraph",
        reading="negligible is read as under 0.01",
    ),
]
