"""Findings in words: the same account for the terminal, for JSON and for the errata."""

import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from math import ceil
from typing import Any, NamedTuple

import sympy as sp

from bcs_symbolic.codegen.typeset import text
from bcs_symbolic.simulate import Estimate

from .catalogue import reference, root_causes, root_faults
from .checker import Finding, parts
from .compare import SIMULATION
from .counter_examples import CounterExample

VERDICTS = ("holds", "refuted", "undecided")
QUOTED_SOURCES = (
    "Kubokawa and McLachlan are known here only as the two papers quote them, and Okamoto only at "
    "third hand."
)

_SHOWN_PARTS = 8
_SHOWN_FAULTS = 10


class Line(NamedTuple):
    """A heading, then words, a formula, or both."""

    heading: str
    words: str = ""
    formula: Any = None


def number(value: Any) -> str:
    if isinstance(value, Estimate):
        return f"{value.mean:.4f} ± {ceil(value.standard_error * 1e4) / 1e4:.4f}"
    if isinstance(value, Decimal):
        return str(value)
    return (
        str(sp.N(value, 6).tolist())
        if getattr(value, "is_Matrix", False)
        else f"{float(value):.6g}"
    )


def _at(example: CounterExample) -> str:
    values = (f"{k} = {v.tolist() if v.is_Matrix else v}" for k, v in example.at.items())
    return ", ".join(values)


def _instance(example: CounterExample, relation: str) -> str:
    printed = "printed" if relation == "=" else f"stated to be {relation}"
    place = f"at {_at(example)}: " if example.at else ""
    return f"{place}{printed} {number(example.printed)}, found {number(example.derived)}"


def account(found: Finding, with_draws: bool = True) -> Iterator[Line]:
    """All that is known about one claim. Without `with_draws`, simulated figures are left out."""
    claim, printed = found.claim, parts(found.claim.printed)
    failures = found.failures
    if claim.growing:
        yield Line("Asserted", claim.regime)
    if len(printed) > 1:
        held = sum(outcome.verdict == "holds" for outcome in found.outcomes.values())
        yield Line("Parts", f"{held} of {len(printed)} hold")
    shown = list(failures or (printed if len(printed) <= _SHOWN_PARTS else ()))
    for label in shown[:_SHOWN_PARTS]:
        outcome, tag = found.outcomes[label], f" ({label})" * bool(label)
        example = outcome.counter_example
        if outcome.method == SIMULATION and not with_draws:
            yield Line(f"Printed{tag}", _bound(claim.relation), printed[label])
            continue
        if example and not example.at:
            yield Line(f"Counter-example{tag}", _instance(example, claim.relation))
            continue
        yield Line(f"Printed{tag}", _bound(claim.relation), printed[label])
        if outcome.method == SIMULATION:
            yield Line(f"Simulated{tag}", number(parts(reference(claim.id).derived)[label]))
        if outcome.residual is not None:
            size = "" if outcome.order is None else f"the leading term, of order n^{-outcome.order}"
            along = ", on the ray through the counter-example" * (
                bool(size) and outcome.residual.is_Float
            )
            yield Line(f"Residual{tag}", size + along, outcome.residual)
        if example:
            yield Line(f"Counter-example{tag}", _instance(example, claim.relation))
        if found.correct is not None:
            yield Line(f"Correct{tag}", "", parts(found.correct)[label])
    if len(shown) > _SHOWN_PARTS:
        yield Line("Also", "; ".join(shown[_SHOWN_PARTS:]))
    yield from _context(found)


def _bound(relation: str) -> str:
    return "" if relation == "=" else f"the quantity is {relation}"


def _context(found: Finding) -> Iterator[Line]:
    if shown_as := reference(found.claim.id).shown_as:
        yield Line("Derived form", f"`bcs-symbolic show {shown_as}`")
    if found.holds_when:
        yield Line("Holds when", "; or ".join(found.holds_when))
    if found.verdict == "refuted":
        roots = ", ".join(root_causes(found))
        if found.inherited:
            yield Line("Origin", f"follows correctly from what it rests on; inherited from {roots}")
        else:
            yield Line("Origin", "arises here" + f", and also rests on {roots}" * bool(roots))
    if found.claim.scan:
        yield Line("Our copy", found.claim.scan)


def shortened(formula: Any, printer: Callable[[Any], str], limit: int) -> str | None:
    """The printed formula, or None if it is too long to be of use."""
    if isinstance(formula, sp.Basic) and sp.count_ops(formula) > limit:
        return None
    return printer(formula) if isinstance(formula, sp.Basic) else str(formula)


def detail(found: Finding) -> str:
    lines = [f"{found.claim.id}: {found.verdict} ({found.method})", f"  {found.claim.statement}"]
    for heading, words, formula in account(found):
        body = [words] * bool(words)
        if formula is not None:
            body.append(shortened(formula, text, 400) or "too long to show; --json has it")
        lines.append(f"  {heading}: {': '.join(body)}")
    return "\n".join(lines)


def tally(findings: Sequence[Finding]) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = {}
    for found in findings:
        paper = counts.setdefault(found.claim.id.split("/")[0], Counter())
        paper.update([found.verdict, *["inherited"] * found.inherited])
    return counts


def summary(findings: Sequence[Finding], width: int = 80) -> str:
    """One screen: the counts, then the faults that spoil the most."""
    columns = [*VERDICTS, "inherited"]
    lines = [" " * 14 + "".join(f"{column:>11}" for column in columns)]
    for paper, counts in tally(findings).items():
        lines.append(f"{paper:<14}" + "".join(f"{counts[column]:>11}" for column in columns))
    faults = root_faults(findings)
    if faults:
        lines += [
            "",
            "Where corrections start (+ later claims affected; * may be our scan's fault):",
        ]
    shown = faults[:_SHOWN_FAULTS]
    pad = max((len(found.claim.id) for found, _ in shown), default=0) + 1
    for found, spoiled in shown:
        mark = f"+{len(spoiled)}" * bool(spoiled) + "*" * bool(found.claim.scan)
        line = f" {found.claim.id:<{pad}}{mark:<5}{found.claim.statement}"
        lines.append(line if len(line) <= width else line[: width - 1].rstrip() + "…")
    if len(faults) > len(shown):
        lines.append(f" and {len(faults) - len(shown)} smaller ones")
    if main := [x.claim.id for x in findings if x.inherited and x.claim.prominence == 1]:
        lines += [
            "",
            *textwrap.wrap(f"Main results that inherit a fault: {', '.join(main)}", width),
        ]
    return "\n".join(
        [*lines, "", "`verify ID` gives one claim in full, and `verify --list` every verdict."]
    )


def record(found: Finding) -> dict[str, Any]:
    """The finding as plain data."""

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {str(key): plain(part) for key, part in value.items()}
        return None if value is None else str(value)

    claim, example = found.claim, found.counter_example
    return {
        "id": claim.id,
        "verdict": found.verdict,
        "method": found.method,
        "statement": claim.statement,
        "regime": claim.regime,
        "relation": claim.relation,
        "printed": plain(claim.printed),
        "failing_parts": [label for label in found.failures if label],
        "residual": plain(found.residual),
        "residual_order": plain(found.order),
        "counter_example": example
        and {
            "at": plain(example.at),
            "printed": number(example.printed),
            "derived": number(example.derived),
        },
        "correct": plain(found.correct),
        "holds_when": list(found.holds_when),
        "inherited": found.inherited,
        "root_causes": root_causes(found) if found.verdict == "refuted" else [],
        "scan": claim.scan or None,
    }
