"""A comparison as plain data, as terminal text and as a CSV of predictions."""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from rich import box
from rich.table import Column, Table
from rich.text import Text

from bcs_symbolic.applied.data.comparison import Comparison
from bcs_symbolic.applied.data.errors import ErrorEstimate
from bcs_symbolic.applied.data.pilots import from_pilot
from bcs_symbolic.applied.tables.dataset import by_class

TITLES = {
    "apparent": "apparent (optimistic)",
    "plugin": "plug-in (optimistic)",
    "e_A": "corrected apparent, e_A",
    "e_P": "corrected plug-in, e_P",
    "leave_one_out": "leave-one-out",
    "bootstrap": "bootstrap",
    "debiased": "de-biased",
    "blended": "blended",
}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def summary(comparison: Comparison) -> dict[str, Any]:
    """Everything that the report says, ready for JSON."""
    data, chosen = comparison.data, comparison.headline
    classes, sizes = chosen.classes.tolist(), dict(sorted(Counter(data.labels).items()))
    table = {
        name: {"overall": row[-1], "per_class": dict(zip(classes, row[:-1], strict=True))}
        for name, row in zip(chosen.table.index, chosen.table.to_numpy().tolist(), strict=True)
        if not np.isnan(row[-1])
    }
    return {
        "n_subjects": len(data.X),
        "sizes": sizes,
        "priors": dict(zip(classes, chosen.priors.tolist(), strict=True)),
        "sites": data.sites,
        "variables": data.variables,
        "dropped": data.dropped,
        "notes": data.notes,
        "rules": {name: _headline(found, sizes) for name, found in comparison.estimates.items()},
        "refused": comparison.refusals,
        "chosen": {
            "rule": comparison.chosen.name,
            **_headline(chosen, sizes),
            "ranked": comparison.ranked,
            "correction": comparison.correction,
            "table": table,
            "notes": chosen.notes,
        },
        "distances": _distances(comparison),
    }


def _headline(estimate: ErrorEstimate, sizes: dict[str, int]) -> dict[str, Any]:
    fields = ["overall", "interval", "method", "reason", "leave_one_out"]
    if len(sizes) == 2:
        fields += ["sensitivity", "specificity", "auc"]
    by_label = {
        "per_class": estimate.per_class,
        "per_class_interval": estimate.per_class_interval,
        "dropped": [*sizes.values()] - np.bincount(estimate.codes),
    }
    return (
        {name: getattr(estimate, name) for name in fields}
        | {name: dict(zip(sizes, x.tolist(), strict=True)) for name, x in by_label.items()}
        | ({"positive": [*sizes][1]} if len(sizes) == 2 else {})
    )


def _distances(comparison: Comparison) -> dict[str, Any] | None:
    data = comparison.data
    if ("free" in comparison.estimates or len(data.sites) == 1) and not np.isnan(data.X).any():
        with suppress(ValueError):  # too few subjects to de-bias them
            pilot = from_pilot(data.X, data.labels)
            return {"raw_d2": pilot.raw_d2.tolist(), "unbiased_d2": pilot.unbiased_d2.tolist()}
    return None


def paragraphs(report: dict[str, Any]) -> Iterator[str | Table]:
    """A summary as text. Strings hold users' words, and must be printed without markup."""
    sizes = ", ".join(f"{label} ({size})" for label, size in report["sizes"].items())
    yield f"{report['n_subjects']} subjects in classes {sizes}"
    yield f"Sites ({len(report['sites'])}): {', '.join(report['sites'])}"
    yield f"Variables ({len(report['variables'])}): {', '.join(report['variables'])}"
    yield f"Priors: {', '.join(f'{prior:.3g}' for prior in report['priors'].values())}"
    yield from report["notes"]
    yield ""
    yield from _all_rules(report)
    yield ""
    yield from _chosen_rule(report)
    if report["distances"]:
        yield _closest_classes(report)


def _all_rules(report: dict[str, Any]) -> Iterator[str | Table]:
    rows, reasons = [], defaultdict(list)
    for name, rule in report["rules"].items():
        error, held_out = _percent(rule["overall"]), _percent(rule["leave_one_out"])
        rows.append([name, error, _span(rule["interval"]), TITLES[rule["method"]], held_out])
        if rule["method"] == "leave_one_out":
            reasons["Leave-one-out for", rule["reason"]].append(name)
        if any(rule["dropped"].values()):
            counts = by_class(rule["dropped"], report["sizes"])
            why = f"they drop those who lack a site or a value, {counts}"
            ranked = name in report["chosen"]["ranked"] and len(report["chosen"]["ranked"]) > 1
            reasons["Fewer subjects for" if ranked else "Not ranked:", why].append(name)
    for name, cause in report["refused"].items():
        reasons["No estimate for", cause].append(name)
    yield _table(["rule", "error", "95% interval", "estimate", "leave-one-out"], rows)
    yield from (f"{lead} {', '.join(names)}: {why}." for (lead, why), names in reasons.items())


def _closest_classes(report: dict[str, Any]) -> str:
    raw, unbiased = (np.array(report["distances"][name]) for name in ("raw_d2", "unbiased_d2"))
    i, j = min(zip(*np.triu_indices(len(raw), 1), strict=True), key=unbiased.__getitem__)
    labels = list(report["sizes"])
    advice = (
        "It sums over the sites, so it is not an effect size; `plan --pilot` plans with it"
        if unbiased[i, j] > 0
        else "Noise alone can explain it"
    )
    pair = "the closest classes" if len(raw) > 2 else "classes"
    return (
        f"Squared distance of {pair} {labels[i]} and "
        f"{labels[j]}: {raw[i, j]:.1f} raw, {unbiased[i, j]:.1f} unbiased. {advice}."
    )


def _chosen_rule(report: dict[str, Any]) -> Iterator[str | Table]:
    chosen = report["chosen"]
    yield (
        f"The {chosen['rule']} rule should misclassify {_percent(chosen['overall'])} of new "
        f"subjects ({_span(chosen['interval'])})."
    )
    if (count := len(chosen["ranked"])) > 1:
        points = 100 * chosen["correction"]
        yield f"That includes {points:.1f} points for having chosen the lowest of {count}."
    if chosen["interval"][1] >= (guessing := 1 - max(report["priors"].values())):
        yield f"It may be no better than guessing the likeliest class, {_percent(guessing)}."
    for label, error in chosen["per_class"].items():
        yield f"Class {label}: {_percent(error)} ({_span(chosen['per_class_interval'][label])})."
    if "positive" in chosen:
        rates = (f"{name} {_percent(chosen[name])}" for name in ("sensitivity", "specificity"))
        yield f"With {chosen['positive']} as positive: {', '.join(rates)}, AUC {chosen['auc']:.2f}."
    yield ""
    yield _table(
        ["estimate", *report["sizes"], "overall"],
        (
            [TITLES[name], *map(_percent, [*row["per_class"].values(), row["overall"]])]
            for name, row in chosen["table"].items()
        ),
    )
    yield from chosen["notes"]


def prediction_table(predictions: pd.DataFrame) -> Table:
    rows = ([*row[:2], *(f"{p:.3f}" for p in row[2:])] for row in predictions.to_numpy())
    return _table(list(predictions), rows)


def predictions_csv(predictions: pd.DataFrame) -> bytes:
    """Quote the text, and put an apostrophe before any that a spreadsheet would run."""
    safe = {
        column: [f"'{x}" if x.startswith(_FORMULA_STARTS) else x for x in predictions[column]]
        for column in ("subject", "class")
    }
    text = predictions.assign(**safe).to_csv(
        index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
    )
    # Excel reads UTF-8 only after a byte-order mark, which plain ASCII can do without.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def _table(headers: list[str], rows: Iterable[list[str]]) -> Table:
    columns = (
        Column(Text(printable(header)), justify="right" if j else "left", overflow="fold")
        for j, header in enumerate(headers)
    )
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table


def _percent(error: float) -> str:
    return "<0.1%" if 0 < error < 0.0005 else f"{error:.1%}"


def _span(interval: list[float]) -> str:
    return " to ".join(map(_percent, interval))
