"""Every verdict must come from both sides: change either, and the verdict follows."""

import re
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import pytest
import sympy as sp

from bcs_symbolic.simulate import Estimate
from bcs_symbolic.verify import catalogue, describe
from bcs_symbolic.verify.checker import parts

OPPOSITE = {"<": ">", "<=": ">", ">": "<", ">=": "<"}


def mutated(value):
    """The value with one coefficient changed."""
    if isinstance(value, Decimal):
        return (value * Decimal("1.5") + Decimal("0.05")).quantize(value) + Decimal(1).scaleb(
            value.as_tuple().exponent
        )
    value = sp.sympify(value)
    if isinstance(value, sp.MatrixBase):
        return value.applyfunc(mutated)
    if value.is_Matrix:
        return value + (
            sp.OneMatrix(*value.shape) if value.is_ZeroMatrix else sp.Add.make_args(value)[0]
        )
    return value + (value.as_ordered_terms()[0] / 2 if value != 0 else 1)


def wrong_truth(claim, printed, derived):
    """A changed derived value. For an inequality it is put on the wrong side of the bound."""
    way = -1 if ">" in claim.relation else 1
    if isinstance(derived, Estimate):
        start = derived.mean if claim.relation == "=" else float(printed)
        return replace(derived, mean=start + way * (0.01 + 20 * derived.standard_error))
    if claim.growing:
        return derived + claim.growing[-1] ** (1 - claim.remainder)  # one order above the remainder
    if claim.relation == "=":
        return mutated(derived)
    return sp.Rational(str(printed)) + way * (1 + (derived - sp.Rational(str(printed))) ** 2)


@pytest.mark.parametrize("claim_id", catalogue.select())
def test_verdict_follows_both_sides(claim_id):
    found, reference = catalogue.finding(claim_id), catalogue.reference(claim_id)
    claim = replace(found.claim, cases={}, correction=None)
    label = next(iter(found.failures or found.outcomes))
    printed, derived = parts(claim.printed)[label], parts(reference.derived)[label]

    def verdict(truth=derived, **changes):
        one_part = replace(claim, **{"printed": printed} | changes)
        return replace(reference, derived=truth, granted=None).check(one_part).verdict

    assert claim.where
    assert (found.kind is not None) == (found.verdict == "refuted")
    if found.verdict == "holds":
        if claim.relation == "=":
            assert verdict(printed=mutated(printed)) == "refuted"
        else:
            assert verdict(relation=OPPOSITE[claim.relation]) == "refuted"
        assert verdict(wrong_truth(claim, printed, derived)) == "refuted"
    elif found.verdict == "refuted":
        assert found.residual is not None
        assert found.counter_example is not None
        assert found.claim.correction in (None, found.correct), "the amendment does not check out"
        assert catalogue.root_causes(found) if found.inherited else claim.note
    else:
        assert claim.scan or found.method == "simulation", "undecided without a reason"


def findings():
    return list(map(catalogue.finding, catalogue.select()))


def test_no_correction_is_a_formula_that_another_claim_refutes():
    def formulas(values, labels):
        chosen = (parts(values)[label] for label in labels)
        return {x for x in chosen if isinstance(x, sp.Basic) and sp.count_ops(x) > 1}

    refuted = [x for x in findings() if x.verdict == "refuted"]
    wrong = sp.Tuple(*(y for x in refuted for y in formulas(x.claim.printed, x.failures)))
    offered = {y for x in refuted if x.correct is not None for y in formulas(x.correct, x.failures)}
    assert len(offered) > 20
    assert not offered & set(wrong)
    withheld = {x.claim.id for x in refuted if x.correct is None}
    assert withheld == {"roy-pavlenko/6.27-equality", "roy-pavlenko/6.27-text"}


def test_caveats_and_simulated_figures_go_wherever_a_verdict_does():
    for found in findings():
        record = describe.record(found)
        for shown in describe.detail(found), describe.listing([found]):
            assert all((record[key] or "") in shown for key in ("reading", "scan"))
        if found.method == "simulation":
            assert record["simulated"]
            assert "±" in describe.detail(found)


def test_nothing_of_our_own_is_charged_to_the_authors():
    for found in findings():
        if found.claim.source != "printed":
            assert "Printed" not in describe.detail(found)
        if found.claim.source == "ours":
            assert found.kind in (None, "remark")


def test_a_fault_that_may_be_our_copys_is_of_the_kind_scan():
    doubted = [x for x in findings() if x.verdict == "refuted" and x.claim.scan]
    assert {x.kind for x in doubted} == {"scan"}


@pytest.mark.parametrize("paper", ["roy-pavlenko", "schervish", "reduction"])
def test_reports_are_fit_to_read(paper):
    report = (Path(__file__).parents[2] / f"generated/reports/{paper}.md").read_text("utf-8")
    plain = report.replace("\\", "")
    assert not re.search(r"too long|Subs|substack|d2_|\bc2\b|size\[", plain)
    entries = report.partition("## How the claims were checked")[2]
    assert max(map(len, re.findall(r"```math\n(.*)", entries)), default=0) < 900
    for found in map(catalogue.finding, catalogue.select([paper])):
        assert all(line.words in plain for line in describe.caveats(found))


def test_our_specialisation_is_not_called_printed():
    headings = [line.heading for line in describe.account(catalogue.finding("roy-pavlenko/E-U2"))]
    assert {"Implied (u = 1)", "Printed (any u)"} <= set(headings)
