"""generated/reports: the findings on each paper, as Markdown with typeset formulas."""

import re
from collections.abc import Iterator, Sequence

from bcs_symbolic.codegen import BANNER
from bcs_symbolic.codegen.typeset import latex
from bcs_symbolic.verify import Finding, catalogue, describe

_TITLES = {
    "roy-pavlenko": "Roy and Pavlenko (2016): notes and errata",
    "schervish": "Schervish (1981): notes and errata",
    "reduction": "Reductions to earlier results",
}
_INTRODUCTION = (
    "Each statement is transcribed as printed and compared, by computation, with a derivation from "
    "the model. We worked from scanned text, so a slip may be our copy's and not the authors'; "
    "those places are marked. `bcs-symbolic verify ID` repeats a check, and adds any simulated "
    f"figures. {describe.QUOTED_SOURCES}"
)


def _prose(words: str) -> str:
    return re.sub(r"([*_<|\[\]])", r"\\\1", words)


def _entry(found: Finding) -> Iterator[str]:
    yield f"### {found.claim.id}"
    yield f"{_prose(found.claim.statement)}. **{found.verdict.capitalize()}** ({found.method})."
    for heading, words, formula in describe.account(found, with_draws=False):
        typeset = None if formula is None else describe.shortened(formula, latex, 90)
        if formula is not None and typeset is None:
            words = "; ".join(
                filter(None, [words, "too long to typeset here, but `verify` prints it"])
            )
        yield f"*{_prose(heading)}:* {_prose(words)}".rstrip()
        if typeset:
            yield f"```math\n{typeset}\n```"


def _report(title: str, findings: Sequence[Finding]) -> Iterator[str]:
    yield f"<!-- {BANNER} from bcs_symbolic.verify; do not edit. -->\n# {title}"
    (counts,) = describe.tally(findings).values()
    yield _INTRODUCTION
    yield (
        f"Of {len(findings)} claims: "
        + ", ".join(f"{v} {counts[v]}" for v in describe.VERDICTS)
        + "."
    )
    sections = {
        "Where corrections start": [found for found, _ in catalogue.root_faults(findings)],
        "Results that inherit a fault": [found for found in findings if found.inherited],
        "Undecided": [found for found in findings if found.verdict == "undecided"],
    }
    for heading, members in sections.items():
        if members:
            yield f"## {heading}"
            yield from (block for found in members for block in _entry(found))
    rows = [
        f"| {found.claim.id} | {_prose(found.claim.statement)} | {found.method} |"
        for found in findings
        if found.verdict == "holds"
    ]
    yield "## Claims that hold"
    yield "\n".join(["| Claim | Statement | How |", "|---|---|---|", *rows])


def outputs() -> dict[str, str]:
    return {
        f"reports/{paper}.md": "\n\n".join(
            _report(title, list(map(catalogue.finding, catalogue.select([paper]))))
        )
        + "\n"
        for paper, title in _TITLES.items()
    }
