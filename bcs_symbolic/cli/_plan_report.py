"""The report of `plan`, as tables."""

from typing import Any

from rich.console import Console
from rich.table import Table

from bcs_symbolic.cli._tables import table

_SOURCES = {"series": "the series", "integral": "the law of the score", "simulate": "simulation"}


def show(report: dict[str, Any]) -> None:
    console = Console(highlight=False, markup=False)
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
        console.print(f"The trained rule meets the target with chance {chance:.3f}.")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _errors(report: dict[str, Any]) -> Table:
    sizes, target = report["sizes"], report["target"]
    columns = {
        "Class": [*map(str, range(1, len(sizes) + 1)), "overall"],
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
        sizes = " + ".join(f"{size:,}" for size in option["sizes"])
        mark = "cheapest" * (option["n_sites"] == report["n_sites"])
        rows.append([str(option["n_sites"]), sizes, f"{option['cost']:,.10g}", mark])
    return table(["Sites", "Subjects", "Cost", ""], rows)
