"""Every claim in the papers, paired with the derivation that tests it."""

import difflib
import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

import sympy as sp

from bcs_symbolic.papers.claim import KINDS, Claim

from .checker import Finding, check
from .compare import Outcome

_PAPERS = ["roy_pavlenko", "schervish", "reductions"]


@dataclass(frozen=True)
class Reference:
    """The arguments of `check` for one claim, and the result that `show` has for it, if any.

    `writing` puts a residual back into the paper's shorthand, which `reading` removed.
    `names` defines our own symbols in `derived`. With `replaced`, which says where that is valid,
    the correction is the whole of the result `shown_as`. `copied_from` is the claim whose printed
    form `derived` repeats, if any. `tied` has the symbols that `reading` sets equal to others, and
    `figures` says what a counter-example's two numbers are, if not the formula and the exact value.
    """

    derived: Any
    granted: Any = None
    reading: Callable[[sp.Basic], sp.Basic] | None = None
    shown_as: str = ""
    writing: Callable[[Any], Any] = lambda residual: residual
    names: Mapping[sp.Symbol, sp.Expr] = field(default_factory=dict)
    replaced: str = ""
    copied_from: str = ""
    tied: Mapping[sp.Symbol, sp.Symbol] = field(default_factory=dict)
    figures: str = ""

    def check(self, claim: Claim) -> Finding:
        found = check(claim, self.derived, granted=self.granted, reading=self.reading)
        return replace(found, outcomes={k: self._shown(x) for k, x in found.outcomes.items()})

    def _shown(self, outcome: Outcome) -> Outcome:
        if example := outcome.counter_example:
            tied = {x: example.at[y] for x, y in self.tied.items() if y in example.at}
            example = replace(example, at={**tied, **example.at})
        return replace(outcome, residual=self.writing(outcome.residual), counter_example=example)


_REFERENCES: dict[str, Callable[[], Reference]] = {}


def tests(claim_id: str) -> Callable[[Callable[[], Reference]], Callable[[], Reference]]:
    """Register a function as the source of the true value for a claim."""

    def register(function: Callable[[], Reference]) -> Callable[[], Reference]:
        _REFERENCES[claim_id] = function
        return function

    return register


def _modules(layer: str) -> Iterator[ModuleType]:
    for paper in _PAPERS:
        package = import_module(f"bcs_symbolic.{layer}.{paper}")
        for module in pkgutil.iter_modules(package.__path__):
            yield import_module(f"{package.__name__}.{module.name}")


@cache
def claims() -> dict[str, Claim]:
    """The claims by id, from the `CLAIMS` of each module of each paper."""
    return {c.id: c for module in _modules("papers") for c in getattr(module, "CLAIMS", ())}


@cache
def reference(claim_id: str) -> Reference:
    list(_modules("verify"))
    return _REFERENCES[claim_id]()


@cache
def finding(claim_id: str) -> Finding:
    """An inherited fault has the kind of its gravest root, unless the claim is our own."""
    source = reference(claim_id)
    found = source.check(claims()[claim_id])
    if source.copied_from and finding(source.copied_from).verdict == "refuted":
        found = replace(found, correct=None)
    if found.inherited and found.claim.source != "ours":
        kinds = {finding(root).kind for root in root_causes(found)}
        found = replace(found, kind=next((x for x in KINDS if x in kinds), found.kind))
    return found


def select(names: Sequence[str] = ()) -> list[str]:
    """The ids that the names stand for: a claim, a whole paper, or with no names everything."""
    ids = {claim_id.lower(): claim_id for claim_id in claims()}
    chosen = []
    for name in names:
        key = name.lower().rstrip("/")
        found = [claim_id for x, claim_id in ids.items() if key in (x, x.split("/")[0])]
        if not found:
            near = [x for x in ids if x.endswith(f"/{key}")] or difflib.get_close_matches(
                key, ids, 4, 0.3
            )
            hint = f"; did you mean {', '.join(ids[x] for x in near)}?" if near else ""
            raise ValueError(f"no claim has the id {name}{hint} `verify --list` shows them all")
        chosen += found
    return list(dict.fromkeys(chosen)) if names else list(ids.values())


def root_causes(found: Finding) -> list[str]:
    """The refuted claims, with a fault of their own, that this one rests on.

    The search stops at each, since what spoils such a premise need not matter here.
    """
    roots = []
    for premise in map(finding, found.claim.builds_on):
        if premise.verdict == "refuted":
            roots += root_causes(premise) if premise.inherited else [premise.claim.id]
    return list(dict.fromkeys(roots))


def doubts(found: Finding) -> str:
    """Why our copy may be at fault, here or in the roots of an inherited fault."""
    roots = [finding(root).claim for root in root_causes(found)] if found.inherited else []
    inherited = [f"in {root.id}, {root.scan}" for root in roots if root.scan]
    return "; ".join(filter(None, [found.claim.scan, *inherited]))


def root_faults(findings: Sequence[Finding]) -> list[tuple[Finding, list[str]]]:
    """The faults that are not merely inherited, each with the claims it spoils, gravest first."""
    refuted = [found for found in findings if found.verdict == "refuted"]
    faults = [
        (found, [other.claim.id for other in refuted if found.claim.id in root_causes(other)])
        for found in refuted
        if not found.inherited
    ]
    return sorted(
        faults, key=lambda x: (KINDS.index(x[0].kind or "error"), x[0].claim.prominence, -len(x[1]))
    )
