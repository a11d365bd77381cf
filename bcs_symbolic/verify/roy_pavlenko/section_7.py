"""Section 7: the design of the tables, the figures quoted from them, and the advice drawn."""

from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from itertools import permutations

import sympy as sp

from bcs_symbolic.notation.two_level import d2, n1, n2
from bcs_symbolic.papers.roy_pavlenko.section_7 import (
    COMPARED,
    FLATTENED,
    QUOTED,
    SPLIT,
    SPLIT_LABEL,
    WIDEST,
)
from bcs_symbolic.papers.roy_pavlenko.tables import TABLE_4, TABLES, TableDesign
from bcs_symbolic.simulate import Estimate
from bcs_symbolic.verify.catalogue import Reference
from bcs_symbolic.verify.compare import difference

from . import model
from .reading import tests, tests_each
from .tables import printed_formula


def _exact(figure: Decimal) -> sp.Rational:
    return sp.Rational(str(figure))


def _size(design: TableDesign) -> int:
    return design.n1 + design.n2


@tests("design-distance")
def _distance() -> Reference:
    return Reference(sp.Add(*model.design_distances()))


@tests("design-grid")
def _grid() -> Reference:
    designs = [(x.u, x.m, _size(x)) for table in TABLES.values() for x in table]
    grid = dict(zip("umn", zip(*designs, strict=True), strict=True))
    return Reference(
        {f"{x}, value {i}": value for x in grid for i, value in enumerate(sorted({*grid[x]}), 1)}
    )


@tests("bayes-errors")
def _bayes_errors() -> Reference:
    error = model.optimal_error()
    return Reference({f"D^2 = {x}": error.xreplace({d2: sp.S(x)}) for x in (2, 4)})


@tests("free-of-Sigma")
def _free_of_covariance() -> Reference:
    """At a fixed D^2, all that the covariance can change is how the two blocks share it."""
    return Reference(
        {SPLIT_LABEL: difference(model.simulated_error(SPLIT, True), model.simulated_error(SPLIT))}
    )


@tests("outperforms")
def _gain() -> Reference:
    def gain(x: TableDesign) -> Estimate:
        return difference(
            model.simulated_error(x), model.simulated_error(x._replace(m=x.m * x.u, u=1))
        )

    return Reference({str(design): gain(design) for design in COMPARED})


@tests("table-errors")
def _true_errors() -> Reference:
    return Reference(
        {str(design): model.simulated_error(design) for design in WIDEST},
        granted={str(design): printed_formula("epmc", design) for design in WIDEST},
    )


@tests("work-well")
def _largest_gaps() -> Reference:
    def gap(design: TableDesign, figure: Decimal) -> Estimate:
        error = model.simulated_error(design)
        return replace(error, mean=abs(error.mean - float(figure)))

    simulated, granted = {}, {}
    for number, table in TABLES.items():
        figures = [(design, row["epmc"]) for design, row in table.items()]
        simulated[f"Table {number}"] = max((gap(*x) for x in figures), key=lambda x: x.mean)
        granted[f"Table {number}"] = max(
            abs(sp.Rational(printed_formula("epmc", x)) - _exact(figure)) for x, figure in figures
        )
    return Reference(simulated, granted=granted)


def _trend(rises: Callable[[TableDesign, TableDesign], bool]) -> Reference:
    """Count the pairs of cells that should rise from the first to the second, but fall."""
    counts = {}
    for number, table in TABLES.items():
        pairs = [(table[a], table[b]) for a, b in permutations(table, 2) if rises(a, b)]
        for column in ("limit", "epmc"):
            counts[f"Table {number}, {column}"] = sum(a[column] > b[column] for a, b in pairs)
    return Reference(counts)


_NEXT_M, _NEXT_U = {2: 5, 5: 8, 8: 10}, {2: 5, 5: 8}
tests_each(
    _trend,
    {
        "rise-with-m": lambda a, b: b == (a.d2, _NEXT_M.get(a.m), a.u, a.n1, a.n2),
        "rise-with-u": lambda a, b: b == (a.d2, a.m, _NEXT_U.get(a.u), a.n1, a.n2),
        "fall-with-n": lambda a, b: a[:3] == b[:3] and _size(a) > _size(b),
        "more-sites": lambda a, b: (a.d2, a.m * a.u, a.n1) == (b.d2, b.m * b.u, b.n1) and a.u > b.u,
    },
)


def _limits(designs: list[TableDesign]) -> Reference:
    return Reference({str(design): printed_formula("limit", design) for design in designs})


tests_each(_limits, {"quoted-limits": list(QUOTED), "quoted-kubokawa": [FLATTENED]})


@tests("larger-first-sample")
def _larger_first_sample() -> Reference:
    limits = {
        number: {(*x[:3], _size(x)): row["limit"] for x, row in table.items()}
        for number, table in TABLES.items()
    }
    return Reference(
        {
            f"against Table {k}": sum(x >= limits[k][at] for at, x in limits[2].items())
            for k in (1, 3)
        }
    )


@tests("rare-disease")
def _relabelling() -> Reference:
    """Swapping the labels swaps the sizes and turns delta and eta round. V does not change."""

    def change(before: int, after: int) -> sp.Expr:
        old, new = model.forms("U", before), model.forms("U", after)
        return sp.Add(
            *(
                ((-1) ** name.count("zeta") * c.xreplace({n1: n2, n2: n1}) - old[name][0]) * form
                for name, (c, form) in new.items()
            )
        ).expand()

    return Reference(
        {"change in U for the diseased": change(1, 2), "change in U for the healthy": change(2, 1)}
    )


@tests("limit-and-epmc")
def _narrowing_gap() -> Reference:
    def mean_gap(number: int, size: int) -> sp.Rational:
        rows = [row for design, row in TABLES[number].items() if _size(design) == size]
        return sum(_exact(abs(row["epmc"] - row["limit"])) for row in rows) / sp.S(len(rows))

    return Reference(
        {
            f"Table {number}, to n = {size}": mean_gap(number, size) - mean_gap(number, size // 2)
            for number in TABLES
            for size in (40, 80)
        }
    )


@tests("orders-agree")
def _largest_difference() -> Reference:
    return Reference(
        max(_exact(abs(x["second order"] - x["first order"])) for x in TABLE_4.values())
    )
