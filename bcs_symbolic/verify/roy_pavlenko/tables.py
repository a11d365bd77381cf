"""Tables 1 to 4 against the formulas that they tabulate."""

from collections.abc import Callable
from functools import cache

import mpmath
import sympy as sp

from bcs_symbolic.calculus.balls import DIGITS
from bcs_symbolic.notation.two_level import d2, m, n1, n2, u
from bcs_symbolic.papers.roy_pavlenko import formulas
from bcs_symbolic.papers.roy_pavlenko.tables import SHAPES, TABLE_4, TABLES, TableDesign, cells
from bcs_symbolic.verify.catalogue import Reference

from .model import residual_df
from .reading import tests, tests_each

_COLUMNS = {
    "limit": (formulas.LIMIT, formulas.TERMS),
    "epmc": (formulas.THEOREM_2, formulas.TERMS),
    "second order": (formulas.LIMIT, formulas.TERMS),
    "first order": (formulas.LIMIT, formulas.KUBOKAWA),
}


@cache
def _evaluator(column: str) -> Callable[..., mpmath.mpf]:
    modules = [{"Phi": mpmath.ncdf, "phi": mpmath.npdf}, "mpmath"]
    formula = formulas.in_design(*_COLUMNS[column])
    return sp.lambdify((d2, m, u, n1, n2), formula, modules, cse=True, docstring_limit=0)


@cache
def printed_formula(column: str, design: TableDesign) -> sp.Float:
    with mpmath.workdps(DIGITS):
        return sp.Float(_evaluator(column)(*map(mpmath.mpf, design)), DIGITS)


def _table(number: int) -> Reference:
    rows = TABLES[number].items()
    return Reference(
        cells({x: {name: printed_formula(name, x) for name in row} for x, row in rows})
    )


tests_each(_table, {f"table-{number}": number for number in TABLES})


def _is_singular(size: int, dimension: int) -> bool:
    """Whether an unstructured estimate pooled from two classes has too few degrees of freedom."""
    df = residual_df(n1) + residual_df(n2)
    return bool(df.xreplace({n1: size - n2}) < dimension)


def _meant(design: TableDesign) -> TableDesign:
    """The row's design or, where no rule exists at its sizes, the table's sizes that fit best."""
    if not _is_singular(design.n1 + design.n2, design.m):
        return design
    others = [design._replace(n1=x.n1, n2=x.n2) for x in TABLE_4]
    figure = float(TABLE_4[design]["first order"])
    return min(
        (x for x in others if not _is_singular(x.n1 + x.n2, x.m)),
        key=lambda x: abs(printed_formula("first order", x) - figure),
    )


@tests("table-4")
def _table_4() -> Reference:
    def row(design: TableDesign) -> dict[str, sp.Float | int]:
        meant = _meant(design)
        values = {name: printed_formula(name, meant) for name in TABLE_4[design]}
        return values | {"n1": meant.n1, "n2": meant.n2}

    return Reference(cells({design: row(design) for design in TABLE_4}))


@tests("double-daggers")
def _daggers() -> Reference:
    return Reference(
        {label: int(_is_singular(size, m * u)) for label, (size, m, u) in SHAPES.items()}
    )
