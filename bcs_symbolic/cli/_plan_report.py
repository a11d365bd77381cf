"""The report of `plan`, as tables."""

from collections.abc import Iterator
from typing import Any

from rich.console import Console
from rich.table import Table

from bcs_symbolic.cli._reading import as_options
from bcs_symbolic.cli._tables import table

_SOURCES = {"series": "the series", "integral": "the law of the score", "simulate": "simulation"}


def show(report: dict[str, Any]) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    if pilot := report["pilot"]:
        for line in _pilot(report, pilot):
            console.print(line)
    if report["options"]:
        console.print(_options(report), "")
    counts = [
        _counted(sum(report["sizes"]), "subject"),
        _counted(report["n_variables"], "variable"),
        _counted(report["n_sites"], "site"),
    ]
    console.print("{}, {} at {}, the {} rule".format(*counts, report["rule"]), style="bold")
    console.print(_errors(report))
    if report["auc"] is not None:
        console.print(f"The expected AUC is {report['auc']:.4f}.")
    source = _SOURCES[report["method"]]
    console.print(f"Expected errors are from {source}, within {report['uncertainty']:.4f}.")
    if report["target_chance"] is not None:
        chance = report["target_chance"]
        both = ", allowing for the pilot's own noise" if pilot else ""
        console.print(f"The trained rule meets the target with chance {chance:.3f}{both}.")
    if pilot:
        for line in _ranges(report, pilot):
            console.print(line)


def _pilot(report: dict[str, Any], pilot: dict[str, Any]) -> Iterator[str]:
    sizes = zip(report["classes"], pilot["sizes"], strict=True)
    lines = ["Pilot: " + ", ".join(f"{name} ({size})" for name, size in sizes)]
    lines += (
        f"{x.title()} ({len(pilot[x])}): {', '.join(pilot[x])}" for x in ("sites", "variables")
    )
    return map(_printable, [*lines, *map(as_options, pilot["notes"]), ""])


def _ranges(report: dict[str, Any], pilot: dict[str, Any]) -> Iterator[str]:
    low, high = sorted(pilot["overall_range"])
    yield f"Over the pilot's {pilot['range_level']:.0%} range of distances:"
    yield f"  the expected error of this design is {low:.4f} to {high:.4f}"
    if pilot["sizes_range"]:
        ends = (_sum(x) if x else "more than any study" for x in pilot["sizes_range"])
        yield "  the subjects needed are {} to {}".format(*ends)
        if report["assurance"] is None:
            yield "For a size that allows for this, add --assurance 0.9."
    if report["n_sites"] != pilot["n_sites"] or report["options"]:
        yield "At other numbers of sites than the pilot's, only the classes' average shift counts."
    if pilot["contradiction"]:
        yield _printable(pilot["contradiction"])


def _printable(text: str) -> str:
    if text.isprintable():  # as it is without a pilot, when the data layer may not be installed
        return text
    from bcs_symbolic.applied.data.report import printable

    return printable(text)


def _sum(sizes: list[int]) -> str:
    return " + ".join(f"{size:,}" for size in sizes)


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _errors(report: dict[str, Any]) -> Table:
    sizes, target = report["sizes"], report["target"]
    columns = {
        "Class": [*map(_printable, report["classes"]), "overall"],
        "Subjects": [f"{size:,}" for size in (*sizes, sum(sizes))],
        "Prior": [*(f"{prior:.3g}" for prior in report["priors"]), ""],
        "Expected error": [f"{x:.4f}" for x in (*report["per_class"], report["overall"])],
        "Bayes error": [f"{x:.4f}" for x in (*report["bayes_per_class"], report["bayes_error"])],
    }
    if isinstance(target, list):
        columns["Target"] = [*(f"{limit:g}" for limit in target), ""]
    elif target is not None:
        columns["Target"] = [*[""] * len(sizes), f"{target:g}"]
    return table(columns, zip(*columns.values(), strict=True))


def _options(report: dict[str, Any]) -> Table:
    rows = []
    for option in report["options"]:
        sizes = _sum(option["sizes"])
        mark = "cheapest" if option["n_sites"] == report["n_sites"] else ""
        rows.append([str(option["n_sites"]), sizes, f"{option['cost']:,.10g}", mark])
    return table(["Sites", "Subjects", "Cost", ""], rows)
