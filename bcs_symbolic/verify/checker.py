"""The one checker: a claim and what is derived go in, and a finding comes out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from decimal import MAX_PREC, Context, Decimal
from functools import reduce
from operator import add
from typing import Any

import sympy as sp

from bcs_symbolic.calculus.balls import approximate, substituted
from bcs_symbolic.calculus.domain import Domain
from bcs_symbolic.calculus.inputs import results_in
from bcs_symbolic.calculus.laws import RandomMatrix
from bcs_symbolic.calculus.results import Parts, parts_of
from bcs_symbolic.papers.claim import Claim, Kind
from bcs_symbolic.simulate import Estimate

from .compare import Outcome, Verdict, compare, realised
from .counter_examples import CounterExample


@dataclass(frozen=True)
class Finding:
    """What the checker found.

    `residual`, `order` and `counter_example` are those of the first part that fails. `inherited`
    says that the claim follows from its premises, so that the fault lies in one of them.
    Only a refuted claim has a `kind`. Where a series falls short of the claim, `reason` says how,
    and `order_needed` is the order to which it has to be derived.
    """

    claim: Claim
    outcomes: Mapping[str, Outcome]  # by part; a claim of one part has the label ""
    correct: Any = None
    holds_when: tuple[str, ...] = ()
    inherited: bool = False
    kind: Kind | None = None

    @property
    def verdict(self) -> Verdict:
        verdicts = {outcome.verdict for outcome in self.outcomes.values()}
        if "refuted" in verdicts:
            return "refuted"
        return "undecided" if "undecided" in verdicts else "holds"

    @property
    def failures(self) -> dict[str, Outcome]:
        worst = self.verdict
        return {k: o for k, o in self.outcomes.items() if o.verdict == worst != "holds"}

    @property
    def method(self) -> str:
        deciding = self.failures or self.outcomes
        return " and ".join(dict.fromkeys(outcome.method for outcome in deciding.values()))

    @property
    def _first(self) -> Outcome:
        return next(iter((self.failures or self.outcomes).values()))

    @property
    def residual(self) -> Any:
        return self._first.residual

    @property
    def order(self) -> sp.Rational | None:
        return self._first.order

    @property
    def reason(self) -> str:
        return self._first.reason

    @property
    def order_needed(self) -> sp.Rational | None:
        orders = [x.order_needed for x in self.failures.values() if x.order_needed is not None]
        return max(orders, default=None)

    @property
    def counter_example(self) -> CounterExample | None:
        return self._first.counter_example


def parts(values: Any) -> Mapping[str, Any]:
    return values if isinstance(values, Mapping) else {"": values}


def check(
    claim: Claim,
    derived: Any,
    *,
    granted: Any = None,
    reading: Callable[[sp.Basic], sp.Basic] | None = None,
) -> Finding:
    """Test a claim against the true value of its quantity.

    Parameters
    ----------
    derived
        A result of the calculus, a SymPy expression, a simulated `Estimate`, or a mapping with
        the claim's labels. A series decides a claim only in its own regime, and to its own order.
    granted
        The value that follows if the claim's premises are taken as printed.
    reading
        Rewrites each formula, on both sides, into terms in which they can be compared.
    """

    def trial(claim: Claim, truth: Any, case: Mapping = {}, refuting: bool = True) -> Finding:
        def read(value: Any) -> Any:
            if not isinstance(value, sp.Basic):
                return value
            value = reading(value) if reading else value
            return substituted(value, case) if case else value

        def decide(printed: Any, truth: Any) -> Outcome:
            left, right = (
                parts_of(x) if isinstance(x, sp.Basic) else Parts(x) for x in (printed, truth)
            )
            domain = _domain(left, right)
            # The conditions are in symbols that the reading may have replaced.
            is_known = (
                isinstance(truth, sp.Basic) and bool(results_in(truth)) and right.domain.complete
            )
            complete = is_known and not (reading and reading(right.value) != right.value)
            domain = replace(domain.rewritten(lambda x: substituted(x, case)), complete=complete)
            errors = [
                sign * read(x.error) for sign, x in [(1, left), (-1, right)] if not x.is_exact
            ]
            error = reduce(add, errors) if errors else sp.S.Zero
            sides = read(left.value), read(right.value)
            return compare(claim, *sides, domain, error=error, refuting=refuting)

        printed, truths = parts(claim.printed), parts(truth)
        if not printed or printed.keys() != truths.keys():
            labels = sorted(printed.keys() ^ truths.keys())
            raise ValueError(f"the two sides of {claim.id} must have the same parts; see {labels}")
        return Finding(claim, {k: decide(v, truths[k]) for k, v in printed.items()})

    def holds(claim: Claim, truth: Any, case: Mapping = {}) -> bool:
        return trial(claim, truth, case, refuting=False).verdict == "holds"

    finding = trial(claim, derived)
    if finding.verdict != "refuted":
        return finding
    amended = claim.correction is not None and holds(
        replace(claim, printed=claim.correction), derived
    )
    return replace(
        finding,
        correct=claim.correction if amended else _correct_form(claim, derived),
        holds_when=tuple(name for name, case in claim.cases.items() if holds(claim, derived, case)),
        inherited=granted is not None and holds(claim, granted),
        kind="remark" if claim.source == "ours" else claim.kind,
    )


def _domain(printed: Parts, derived: Parts) -> Domain:
    """What the two results ask, and what the laws ask of any matrix that is still random."""
    domain = printed.domain & derived.domain
    sides = [x.value for x in (printed, derived) if isinstance(x.value, sp.Basic)]
    if random := [x for x in sides if x.has(RandomMatrix)]:
        matrices = tuple(realised(sp.Tuple(*random)).atoms(sp.MatrixSymbol))
        domain &= Domain.of(random) & Domain(general=matrices)
    return domain


def _correct_form(claim: Claim, derived: Any) -> Any:
    """What is derived, with figures rounded as the printed ones are."""

    def like(printed: Any, value: Any) -> Any:
        if not isinstance(printed, Decimal):
            return sp.Float(value.mean, 3) if isinstance(value, Estimate) else value
        number = value.mean if isinstance(value, Estimate) else approximate(sp.S(value).doit())
        if number is None or not (figure := Decimal(str(number))).is_finite():
            return value
        return figure.quantize(printed, context=Context(prec=MAX_PREC))

    if isinstance(derived, Mapping):
        return {label: like(parts(claim.printed)[label], value) for label, value in derived.items()}
    return like(claim.printed, derived)
