"""A comparison as a figure."""

# ruff: noqa: E402

from typing import Any

from bcs_symbolic.applied.data.report import TITLES
from bcs_symbolic.applied.extra import require

require("matplotlib")

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter


def comparison_figure(report: dict[str, Any]) -> Figure:
    """Each rule's headline and interval, beside every estimate for the chosen rule."""
    figure = Figure(figsize=(10, 3.8), dpi=150, layout="constrained")
    left, right = figure.subplots(1, 2, sharex=True)
    rules, chosen = report["rules"], report["chosen"]
    for name, rule in rules.items():
        colour = "C1" if name == chosen["rule"] else "C0"
        row = f"{name} (fewer subjects)" if any(rule["dropped"].values()) else name
        left.plot(rule["interval"], [row, row], color=colour, linewidth=2)
        left.plot([rule["overall"]], [row], "o", color=colour)
    left.set_title("Error on new subjects, with 95% intervals")
    table = chosen["table"]
    right.plot([row["overall"] for row in table.values()], [*map(TITLES.get, table)], "o", c="C1")
    right.axvspan(*chosen["interval"], color="C1", alpha=0.12, label="95% interval")
    right.axvline(chosen["overall"], color="C1", label="headline")
    right.set_title(f"Estimates for the {chosen['rule']} rule")
    for axes, rows in (left, len(rules)), (right, len(table)):
        axes.axvline(1 - max(report["priors"].values()), color="grey", ls=":", label="guessing")
        axes.set_ylim(rows - 0.5, -0.5)
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.grid(axis="x", alpha=0.3)
    left.set_xlim(left=-0.01)
    figure.legend(*right.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
