"""The verdicts on the reductions, and that each of them has something to test."""

from dataclasses import replace

import pytest
import sympy as sp

from bcs_evaluators import published, two_level
from bcs_symbolic.notation.multiclass import Delta, n_1, n_k, p
from bcs_symbolic.verify import catalogue
from bcs_symbolic.verify.reductions import each_other

HOLD = [
    "kubokawa",
    "kubokawa-table-4",
    "mclachlan",
    "okamoto",
    "two-derivations",
    "k-class-series-two-classes",
    "k-class-series-Q1",
]


@pytest.mark.parametrize("label", HOLD)
def test_reduction_holds(label):
    assert catalogue.finding(f"reduction/{label}").verdict == "holds"


def test_kubokawa_is_reached_at_the_first_order_and_no_further():
    claim = replace(catalogue.claims()["reduction/kubokawa"], remainder=2)
    found = catalogue.reference(claim.id).check(claim)
    assert [outcome.order for outcome in found.outcomes.values()] == [1] * 4


def test_table_4_has_its_twelve_distinct_rows_from_both_sources():
    assert len(catalogue.finding("reduction/kubokawa-table-4").outcomes) == 24


def test_theorem_2_parts_from_q1_by_what_the_evaluators_find():
    found = catalogue.finding("reduction/two-papers")
    assert (found.verdict, found.order, found.inherited) == ("refuted", 1, True)
    design = {"n_variables": 3, "n_sites": 1, "n1": 3000, "n2": 2000}
    gap = published.roy_pavlenko_epmc(**design, d2=4) - two_level.epmc(**design, d2_mean=4)
    residual = found.residual.subs({p: 3, Delta: 2, n_k: 3000, n_1: 2000})
    assert gap == pytest.approx(float(residual), rel=0.01)


@pytest.mark.parametrize("label", ["k-class-series-two-classes", "k-class-series-Q1"])
def test_a_wrong_term_of_order_1_would_be_seen(label, monkeypatch):
    true = each_other.block_operator
    monkeypatch.setattr(each_other, "block_operator", lambda k: true(k) * sp.S(1 + k))
    claim = catalogue.claims()[f"reduction/{label}"]
    assert catalogue.reference.__wrapped__(claim.id).check(claim).verdict == "refuted"
