"""Section 7: the design of the tables, the figures quoted from them, and the advice drawn."""

from decimal import Decimal

from bcs_symbolic.notation.two_level import d2
from bcs_symbolic.papers.claim import Claim

from .setting import claim
from .tables import TABLES, Design

QUOTED = {
    Design(2, 2, 5, 15, 25): Decimal("0.317"),
    Design(2, 5, 2, 15, 25): Decimal("0.325"),
    Design(2, 10, 5, 30, 50): Decimal("0.387"),
    Design(2, 50, 1, 30, 50): Decimal("0.429"),
}
FLATTENED = Design(2, 10, 1, 15, 25)
# The most variables and sites, at the smaller distance.
WIDEST = {
    design: row["epmc"]
    for table in TABLES.values()
    for design, row in table.items()
    if design[:3] == (2, 10, 8) and design.n1 + design.n2 < 80
}
_GRID = {"u": (3, 5, 8), "m": (2, 5, 8, 10), "n": (20, 40, 80)}


def _trend(label: str, trend: str) -> Claim:
    exceptions = {f"Table {k}, {column}": 0 for k in TABLES for column in ("limit", "epmc")}
    return claim(label, f"{trend}: number of exceptions", exceptions, prominence=3)


CLAIMS = [
    claim("design-distance", "The squared distance between the chosen means", d2, prominence=3),
    claim(
        "design-grid",
        "The values of u, m and n in Tables 1 to 3",
        {f"{x}, value {i}": value for x in _GRID for i, value in enumerate(_GRID[x], 1)},
        scan="one digit differs, which may be the scan's",
        prominence=3,
    ),
    claim(
        "bayes-errors",
        "The Bayes errors at the two distances",
        {"d2 = 2": Decimal("0.223"), "d2 = 4": Decimal("0.159")},
    ),
    claim(
        "free-of-Sigma",
        "The change in Phi(gamma0) with Sigma0, Sigma1 at fixed D^2",
        0,
        prominence=3,
    ),
    claim(
        "table-errors",
        "The bracketed cells are the errors on simulated data",
        {str(design): value for design, value in WIDEST.items()},
        builds_on=["theorem-2"],
    ),
    claim(
        "table-errors-gap",
        "The largest gap from the true error is within rounding",
        {f"Table {number}": Decimal("0.0005") for number in TABLES},
        relation="<=",
        builds_on=["theorem-2"],
    ),
    _trend("rise-with-m", "The values rise with m"),
    _trend("rise-with-u", "The values rise with u"),
    _trend("fall-with-n", "The values fall with n"),
    _trend("more-sites", "At fixed mu they fall with u"),
    claim(
        "quoted-limits",
        "The four values of Phi(gamma0) that the text compares",
        {str(design): value for design, value in QUOTED.items()},
        prominence=3,
    ),
    claim(
        "quoted-kubokawa",
        "The unstructured rule's Phi(gamma0), to second order",
        {str(FLATTENED): Decimal("0.338")},
        prominence=3,
    ),
    claim(
        "larger-first-sample",
        "The limit is least when n1 > n2: number of exceptions",
        {"against Table 1": 0, "against Table 3": 0},
        prominence=3,
    ),
    claim(
        "rare-disease",
        "Calling a rare group population 2 lowers error",
        {"change in U for the diseased": 0, "change in U for the healthy": 0},
        relation="<",
        prominence=1,
    ),
    claim(
        "limit-and-epmc",
        "As n grows, the change in the mean gap of limit and EPMC",
        {f"Table {number}, to n = {size}": 0 for number in TABLES for size in (40, 80)},
        relation="<",
        prominence=3,
    ),
    claim(
        "orders-agree",
        "Table 4's two orders differ negligibly (read as under 0.01)",
        Decimal("0.01"),
        relation="<",
        prominence=3,
    ),
]
