"""generated/reports: the findings on each paper, as Markdown with typeset formulas."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import sympy as sp

from bcs_symbolic.disk import BANNER
from bcs_symbolic.notation.typeset import latex
from bcs_symbolic.verify import Finding, catalogue, describe
from bcs_symbolic.verify.checker import parts
from bcs_symbolic.verify.compare import SIMULATION

from . import errata_openings
from .markdown import display, inline, prose, table, with_formulas

_REPORTS: dict[str, tuple[str, Callable[[], Iterator[str]]]] = {
    "roy-pavlenko": ("Roy and Pavlenko (2016): notes and errata", errata_openings.roy_pavlenko),
    "schervish": ("Schervish (1981): notes and errata", errata_openings.schervish),
    "reduction": ("Reductions to earlier results", errata_openings.reductions),
}
_METHOD = (
    "Each claim is compared, by computation, with a derivation from the model, and "
    "`bcs-symbolic verify ID` repeats the check. The wording of the claims is ours, and so is the "
    "kind given to a fault. We worked from scanned text without the page images. Formulas keep the "
    "papers' letters, but not always the order of their terms. A residual is the "
    "claimed value less the true one, and a simulated figure is shown with its standard error. "
    f"{describe.QUOTED_SOURCES}"
)
_WIDEST_CELL = 100  # characters of LaTeX
_SECTIONS = {
    "Errors": lambda x: x.kind == "error" and not x.inherited,
    "Results that inherit an error": lambda x: x.kind == "error" and x.inherited,
    "Where our copy may be at fault": lambda x: x.kind == "scan",
    "Undecided": lambda x: x.verdict == "undecided",
    "Our own remarks, which are not faults of the paper": lambda x: x.kind == "remark",
}


def _typeset(formula: Any) -> str:
    return latex(formula) if isinstance(formula, sp.Basic) else str(formula)


def _entry(found: Finding) -> Iterator[str]:
    yield f"### {found.claim.id}"
    yield f"{prose(found.claim.statement)}: **{describe.heading(found)}**."
    items = []
    for heading, words, formula, at in describe.account(found):
        values = ", ".join(inline(f"{latex(k)} = {latex(v)}") for k, v in (at or {}).items())
        body = [values and f"at {values}", with_formulas(words)]
        item = f"- *{prose(heading)}:* {': '.join(filter(None, body))}".rstrip()
        if formula is None:
            items.append(item)
        elif not isinstance(formula, sp.Basic) or sp.count_ops(formula) < 10:
            items.append(f"{item} {inline(_typeset(formula))}")
        else:
            yield "\n".join([*items, item])
            yield display(latex(formula))
            items = []
    if items:
        yield "\n".join(items)


def _caveats(found: Finding) -> list[str]:
    return [prose(f"{x.heading}: {x.words}.") for x in describe.caveats(found)]


def _start(found: Finding) -> list[str]:
    return [prose(found.claim.id.split("/")[1]), prose(describe.place(found.claim))]


def _held(found: Finding) -> list[str]:
    figures = [
        prose(f"{label}: {describe.instance(found, label)}.")
        for label, outcome in found.outcomes.items()
        if outcome.method == SIMULATION
    ]
    how = " ".join([f"{found.method.capitalize()}.", *_caveats(found), *figures])
    return [*_start(found), prose(found.claim.statement), how]


def _slip(found: Finding) -> list[str]:
    def side(values: Any) -> str:
        if values is None:
            return "see the comment"
        shown = [parts(values)[label] for label in found.failures]
        if any(len(_typeset(x)) > _WIDEST_CELL for x in shown):
            return "see the comment"
        return ", ".join(inline(_typeset(x)) for x in shown)

    labels = "; ".join(found.failures) if len(found.failures) <= 2 else ""
    words = [found.claim.statement + f" ({labels})" * bool(labels) + ".", found.claim.note]
    if found.inherited:
        words.append(f"It follows from {', '.join(catalogue.root_causes(found))}.")
    comment = " ".join([*map(prose, filter(None, words)), *_caveats(found)])
    return [*_start(found), side(found.claim.printed), side(found.correct), comment]


def _what_is_wrong(findings: Sequence[Finding]) -> Iterator[str]:
    def item(found: Finding) -> str:
        kind = "An error" if found.kind == "error" else "Perhaps our scan's"
        if found.inherited:
            kind += f", inherited from {prose(', '.join(catalogue.root_causes(found)))}"
        lead = "- **{}** ({}).".format(*_start(found))
        return " ".join([lead, f"{kind}.", with_formulas(found.claim.note), *_caveats(found)])

    spoiled = [x for x in findings if x.inherited and x.kind == "error" and x.claim.prominence == 1]
    if faults := describe.chief_faults(findings) + spoiled:
        yield "## What is wrong"
        yield "\n".join(map(item, faults))


def _report(paper: str) -> Iterator[str]:
    title, opening = _REPORTS[paper]
    findings = list(map(catalogue.finding, catalogue.select([paper])))
    yield f"<!-- {BANNER} from bcs_symbolic.verify; do not edit. -->\n# {title}"
    yield from _what_is_wrong(findings)
    yield from opening()
    yield "---"
    yield "## How the claims were checked"
    yield _METHOD
    counts = describe.tally(findings)
    yield table(list(counts), [list(counts.values())])
    meanings = "; ".join(f"*{kind}*, {meaning}" for kind, meaning in describe.MEANINGS.items())
    yield f"The last four are kinds of refutation: {meanings}. After a + come those inherited."
    for heading, belongs in _SECTIONS.items():
        if members := sorted(filter(belongs, findings), key=lambda x: x.claim.prominence):
            yield f"## {heading}"
            yield from (block for found in members for block in _entry(found))
    yield "## Claims that hold"
    held = (found for found in findings if found.verdict == "holds")
    yield table(["Claim", "Where", "Statement", "How"], map(_held, held))
    if slips := [found for found in findings if found.kind == "misprint"]:
        yield "## Slips"
        yield table(["Claim", "Where", "Given", "Should be", "Comment"], map(_slip, slips))


def outputs() -> dict[str, str]:
    return {f"reports/{paper}.md": "\n\n".join(_report(paper)) + "\n" for paper in _REPORTS}
