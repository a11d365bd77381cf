"""Findings in words: the same account for the terminal, for JSON and for the errata."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from math import ceil
from typing import Any, NamedTuple

import sympy as sp

from bcs_symbolic.calculus.balls import Point
from bcs_symbolic.notation.typeset import text
from bcs_symbolic.papers.claim import KINDS, Claim
from bcs_symbolic.simulate import Estimate
from bcs_symbolic.theory.catalogue import derived

from .catalogue import doubts, reference, root_causes, root_faults
from .checker import Finding, parts
from .compare import SIMULATION
from .counter_examples import CounterExample

SOURCES = {"printed": "printed", "implied": "implied by the argument", "ours": "our own comparison"}
MEANINGS = {
    "error": "the mathematics or a figure is wrong",
    "scan": "our copy may be at fault",
    "misprint": "a slip of the pen, or a last digit",
    "remark": "our own observation, not a fault in the paper",
}
QUOTED_SOURCES = (
    "Kubokawa and McLachlan are known here only as the two papers quote them, and Okamoto only at "
    "third hand."
)

_SHOWN_PARTS = 8
_LONGEST_RESIDUAL = 45  # operations; beyond this its value at the counter-example says more


class Line(NamedTuple):
    """A heading, then any of: a point, words and a formula."""

    heading: str
    words: str = ""
    formula: Any = None
    at: Point | None = None


def number(value: Any) -> str:
    if isinstance(value, Estimate):
        return f"{round(value.mean, 4) + 0.0:.4f} ± {ceil(value.standard_error * 1e4) / 1e4:.4f}"
    if isinstance(value, Decimal):
        return str(value)
    return (
        str(sp.N(value, 6).tolist())
        if getattr(value, "is_Matrix", False)
        else f"{float(value):.6g}"
    )


def _asserted(claim: Claim, label: str) -> str:
    """A bound or a count is our encoding of the paper's words, so it is not called printed."""
    if claim.source != "printed" or label in claim.implied_parts:
        return "tested" if claim.source == "ours" else "implied"
    value = parts(claim.printed)[label]
    return "claimed" if claim.relation != "=" or isinstance(value, int) else "printed"


def instance(found: Finding, label: str) -> str:
    """The two sides of one part, as numbers."""
    claim, example = found.claim, found.outcomes[label].counter_example
    value = parts(claim.printed)[label]
    lead = _asserted(claim, label) + f" {claim.relation}" * (claim.relation != "=")
    if found.outcomes[label].method == SIMULATION:
        simulated = parts(reference(claim.id).derived)[label]
        return f"{lead} {number(value)}, simulated {number(simulated)}"
    return f"{lead} {number(example.printed)}, found {number(example.derived)}" if example else ""


def place(claim: Claim) -> str:
    return f"{claim.where}; {SOURCES[claim.source]}"


def heading(found: Finding) -> str:
    return f"{found.verdict} ({found.method})"


def account(found: Finding) -> Iterator[Line]:
    """All that is known about one claim."""
    claim, printed = found.claim, parts(found.claim.printed)
    yield Line("Where", place(claim))
    if found.kind:
        yield Line("Kind", f"{found.kind}: {MEANINGS[found.kind]}")
    yield from caveats(found)
    if claim.growing:
        yield Line("Regime", claim.regime)
    if len(printed) > 1 and found.verdict != "undecided":
        held = sum(outcome.verdict == "holds" for outcome in found.outcomes.values())
        yield Line("Parts", f"{held} of {len(printed)} hold")
    shown = list(found.failures or (printed if len(printed) <= _SHOWN_PARTS else ()))
    for label in shown[:_SHOWN_PARTS]:
        for line in _part(found, label):
            yield line._replace(heading=line.heading + f" ({label})" * bool(label))
    if len(shown) > _SHOWN_PARTS:
        yield Line("Also", "; ".join(shown[_SHOWN_PARTS:]))
    yield from _context(found)


def caveats(found: Finding) -> Iterator[Line]:
    """What must go with a verdict wherever it is shown."""
    if found.claim.reading:
        yield Line("Our reading", found.claim.reading)
    if doubt := doubts(found):
        yield Line("Our copy", doubt)


def _part(found: Finding, label: str) -> Iterator[Line]:
    claim, outcome = found.claim, found.outcomes[label]
    value, example = parts(claim.printed)[label], outcome.counter_example
    if outcome.method == SIMULATION or (example and not example.at):
        yield Line("Figures", instance(found, label))
        return
    bound = "" if claim.relation == "=" else f"the quantity is {claim.relation}"
    yield Line(_asserted(claim, label).capitalize(), bound, value)
    if outcome.residual is not None:
        yield _residual(outcome.residual, outcome.order, example)
    if example:
        words = filter(None, [instance(found, label), reference(claim.id).figures])
        yield Line("Counter-example", "; ".join(words), at=example.at)
    if found.correct is not None and not reference(claim.id).replaced:
        true = parts(found.correct)[label]
        title = "True value" if found.kind == "remark" else "Correct"
        amended = claim.growing and claim.correction is not None
        yield Line(title, "only to the order of the regime above" if amended else "", true)


def _residual(residual: sp.Basic, order: sp.Rational | None, at: CounterExample | None) -> Line:
    size = "" if order is None else f"of order n^{-order}"
    if at and not residual.is_Matrix and (residual.is_Float or _is_long(residual)):
        value = f"{number(at.printed - at.derived)} at the counter-example"
        return Line("Residual", ", and ".join(filter(None, [size, value])))
    return Line("Residual", size and f"the leading term, {size}", residual)


def _is_long(residual: sp.Basic) -> bool:
    return sp.count_ops(residual) > _LONGEST_RESIDUAL


def _context(found: Finding) -> Iterator[Line]:
    source = reference(found.claim.id)
    formulas = sp.Tuple(*(x for x in parts(found.correct).values() if isinstance(x, sp.Basic)))
    for name, value in source.names.items():
        if formulas.has(name):
            yield Line("With", "", sp.Eq(name, value, evaluate=False))
    command = f"`bcs-symbolic show {source.shown_as}`"
    if source.replaced and found.verdict == "refuted":
        theorem = f"the theorem on the report's first page, which {command} prints"
        yield Line("Correct", f"{theorem}; {source.replaced}")
    elif source.shown_as:
        yield Line("Derived form", command)
    if found.verdict != "refuted":
        return
    if found.correct is None:
        yield Line("No correction", f"the other side is refuted too; see {source.copied_from}")
    if found.holds_when:
        yield Line("Holds when", "; or ".join(found.holds_when))
    roots = ", ".join(root_causes(found))
    if found.inherited:
        yield Line("Origin", f"follows correctly from what it rests on; inherited from {roots}")
    elif roots:
        yield Line("Origin", f"arises here, and also rests on {roots}")
    if found.claim.note:
        yield Line("Comment", found.claim.note)


def _text(formula: Any) -> str:
    if isinstance(formula, sp.Eq):
        return " = ".join(map(text, formula.args))
    return text(formula) if isinstance(formula, sp.Basic) else str(formula)


def detail(found: Finding) -> str:
    lines = [f"{found.claim.id}: {heading(found)}", f"  {found.claim.statement}"]
    for title, words, formula, at in account(found):
        values = (f"{k} = {v.tolist() if v.is_Matrix else v}" for k, v in (at or {}).items())
        body = [
            at and f"at {', '.join(values)}",
            words.replace("$", ""),
            formula is not None and _text(formula),
        ]
        lines.append(f"  {title}: {': '.join(x for x in body if x)}")
    return "\n".join(lines)


def listing(findings: Sequence[Finding]) -> str:
    """One line for each claim."""
    pad = max(len(found.claim.id) for found in findings)
    lines = []
    for found in findings:
        verdict = found.verdict + f" ({found.kind})" * bool(found.kind)
        doubt = "".join(f" [{x.heading.lower()}: {x.words}]" for x in caveats(found))
        lines.append(f"{found.claim.id:<{pad}} {verdict:<18} {found.claim.statement}{doubt}")
    return "\n".join(lines)


def tally(findings: Sequence[Finding]) -> dict[str, str]:
    """How many claims hold, are undecided, and fail in each way. Inherited faults are set apart."""
    own = Counter(x.kind or x.verdict for x in findings if not x.inherited)
    inherited = Counter(x.kind for x in findings if x.inherited)
    return {"holds": str(own["holds"]), "undecided": str(own["undecided"])} | {
        kind: str(own[kind]) + f" + {inherited[kind]}" * bool(inherited[kind]) for kind in KINDS
    }


def chief_faults(findings: Sequence[Finding]) -> list[Finding]:
    """The errors and doubtful readings, not merely inherited, that bear on a main result."""
    faults = (found for found, _ in root_faults(findings))
    return [x for x in faults if x.kind in ("error", "scan") and x.claim.prominence == 1]


def summary(findings: Sequence[Finding], width: int = 80) -> str:
    """One screen: the errors, and then the counts."""
    chief = chief_faults(findings)
    pad = max((len(found.claim.id) for found in chief), default=0) + 1
    lines = []
    for kind, title in {"error": "Errors that matter:", "scan": "Perhaps our copy's:"}.items():
        rows = [f" {x.claim.id:<{pad}}{x.claim.where}" for x in chief if x.kind == kind]
        lines += [title, *rows] * bool(rows)
    errors = [x for x, _ in root_faults(findings) if x.kind == "error"]
    groups = {
        "Main results that inherit a fault": [
            x for x in findings if x.inherited and x.claim.prominence == 1 and x.kind != "remark"
        ],
        "Lesser errors": [x for x in errors if x.claim.prominence > 1],
    }
    for title, members in groups.items():
        names = ", ".join(x.claim.id + " (scan)" * (x.kind == "scan") for x in members)
        lines += textwrap.wrap(
            f"{title}: {names}", width, subsequent_indent=" ", break_on_hyphens=False
        ) * bool(members)
    lines += [""] * bool(lines) + [" " * 13 + "".join(f"{x:>10}" for x in tally([]))]
    for paper in dict.fromkeys(found.claim.id.split("/")[0] for found in findings):
        counts = tally([found for found in findings if found.claim.id.startswith(f"{paper}/")])
        lines.append(f"{paper:<13}" + "".join(f"{count:>10}" for count in counts.values()))
    legend = "After a + come those inherited. A remark is ours, and no fault of the paper's."
    hint = "`verify ID` gives one claim in full, and `verify --list` every verdict."
    return "\n".join([*lines, "", legend, hint])


def record(found: Finding) -> dict[str, Any]:
    """The finding as plain data."""

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {str(key): plain(part) for key, part in value.items()}
        return None if value is None else str(value)

    claim, example = found.claim, found.counter_example
    source = reference(claim.id)
    simulated = {k: number(x) for k, x in parts(source.derived).items() if isinstance(x, Estimate)}
    correct = found.correct
    if source.replaced and correct is not None:
        correct = derived(source.shown_as)
    return {
        "id": claim.id,
        "verdict": found.verdict,
        "kind": found.kind,
        "method": found.method,
        "where": claim.where,
        "source": claim.source,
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
        "correct": plain(correct),
        "names": plain({k: x for k, x in source.names.items() if str(k) in str(correct)}),
        "simulated": simulated or None,
        "holds_when": list(found.holds_when),
        "inherited": found.inherited,
        "root_causes": root_causes(found) if found.verdict == "refuted" else [],
        "reading": claim.reading or None,
        "scan": doubts(found) or None,
        "note": (found.kind and claim.note.replace("$", "")) or None,
    }
