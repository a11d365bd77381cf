"""Tables 1 to 4, cell by cell."""

from decimal import Decimal
from itertools import product
from typing import NamedTuple

from bcs_symbolic.papers.tables import read_table

from .setting import claim


class TableDesign(NamedTuple):
    d2: int
    m: int
    u: int
    n1: int
    n2: int

    def __str__(self) -> str:
        return f"D^2 = {self.d2}, m = {self.m}, u = {self.u}, sizes {self.n1} and {self.n2}"


Table = dict[TableDesign, dict[str, Decimal]]


def _table(rows: list[dict[str, str]], columns: tuple[str, str]) -> Table:
    return {
        TableDesign(*(int(row.get(name, 1)) for name in TableDesign._fields)): {
            column.replace("_", " "): Decimal(row[column]) for column in columns
        }
        for row in rows
    }


_ROWS = read_table("roy_pavlenko", "tables_1_3")
TABLES = {
    number: _table([row for row in _ROWS if row["table"] == str(number)], ("limit", "epmc"))
    for number in (1, 2, 3)
}
TABLE_4 = _table(read_table("roy_pavlenko", "table_4"), ("second_order", "first_order"))

# The u that carry a double dagger, by n and m. They are the same in each table, at either d2.
_DAGGERS = {
    20: {2: (), 5: (5, 8), 8: (5, 8), 10: (2, 5, 8)},
    40: {2: (), 5: (8,), 8: (5, 8), 10: (5, 8)},
    80: {2: (), 5: (), 8: (), 10: (8,)},
}
SHAPES = {
    f"n = {n}, m = {m}, u = {u}": (n, m, u)
    for n, m, u in product(_DAGGERS, _DAGGERS[20], (2, 5, 8))
}

_DISPLACED = "the row labels are displaced, so we take the rows in Table 1's order, and we drop "
_DAMAGE = {
    2: _DISPLACED + "a repeat of the last two lines",
    3: _DISPLACED + "a repeat of the last line of limits",
}


def cells(table: dict[TableDesign, dict]) -> dict:
    return {f"{name} at {design}": x for design, row in table.items() for name, x in row.items()}


CLAIMS = [
    *(
        claim(
            f"table-{number}",
            "Each cell is the value of the paper's formula",
            cells(table),
            where=f"Table {number}",
            kind="misprint",
            note="The last digit.",
            reading="E(U2) is read with the denominator q^2",
            scan=_DAMAGE.get(number, ""),
        )
        for number, table in TABLES.items()
    ),
    claim(
        "table-4",
        "Each row's values, and the sizes at which they arise",
        cells({x: row | {"n1": x.n1, "n2": x.n2} for x, row in TABLE_4.items()}),
        scan="the first row is also repeated, so the sizes may have been copied down",
        where="Table 4",
        kind="scan",
        note="The last three rows have fewer subjects than variables. Their values are those "
        "at the sizes of the three rows above.",
    ),
    claim(
        "double-daggers",
        "The marked cells are those where the unstructured rule fails",
        {label: int(u in _DAGGERS[n][m]) for label, (n, m, u) in SHAPES.items()},
        prominence=3,
        where="Tables 1 to 3",
        scan="Table 2 has stray marks before some rows, which we ignore; the rows of Tables 2 "
        "and 3 are repaired as in table-2 and table-3",
    ),
]
