"""What the checker finds in Roy and Pavlenko (2016), and their tables from `published`."""

import numpy as np
import pytest
import sympy as sp

from bcs_evaluators import published
from bcs_symbolic.notation.two_level import d2_mean, m, n1, n2, u
from bcs_symbolic.papers.roy_pavlenko.tables import TABLES, Design
from bcs_symbolic.simulate import exact_error
from bcs_symbolic.verify import catalogue, describe
from bcs_symbolic.verify.checker import parts
from bcs_symbolic.verify.compare import SIMULATION

HOLD = """2.2 lemma-1 3.7 3.8a lemma-2 4.14 5.16 5.18 5.20b U-split V-split remark-1 remark-2
    remark-3 order-V1 gamma2 6.25 L E-U1 E-V1 table-2 table-3 double-daggers"""
ROOT_FAULTS = """least-n lemma-3 A2 5.17 5.20a 5.21 5.23 order-U1 order-U2-V2 theorem-1 E-U2 E-V2
    6.27 bayes-errors rise-with-u rare-disease table-1 table-4"""
INHERITED = """5.19 5.22 U0 V0 6.24 6.25-remainder E-U1-squared E-V1-squared E-U1V1 theorem-2
    theorem-2-A1 table-errors table-errors-gap"""


def finding(label):
    return catalogue.finding(f"roy-pavlenko/{label}")


def label_of(claim_id):
    return claim_id.removeprefix("roy-pavlenko/")


@pytest.fixture(scope="module")
def findings():
    return list(map(catalogue.finding, catalogue.select(["roy-pavlenko"])))


@pytest.mark.parametrize(
    ("label", "verdict", "inherited"),
    [(label, "holds", False) for label in HOLD.split()]
    + [(label, "refuted", False) for label in ROOT_FAULTS.split()]
    + [(label, "refuted", True) for label in INHERITED.split()],
)
def test_verdict(label, verdict, inherited):
    assert (finding(label).verdict, finding(label).inherited) == (verdict, inherited)


def test_every_claim_is_decided_and_briefly_stated(findings):
    assert len(findings) >= 100
    assert all(found.verdict != "undecided" for found in findings)
    assert max(len(found.claim.statement) for found in findings) <= 60


def test_the_faults_that_spoil_theorem_2_come_first(findings):
    first = [found.claim.id for found, _ in catalogue.root_faults(findings)[:4]]
    assert list(map(label_of, first)) == ["5.20a", "order-U2-V2", "E-U2", "E-V2"]
    assert set(catalogue.root_causes(finding("theorem-2"))) == set(first)
    assert "roy-pavlenko/theorem-2" in describe.summary(findings)


@pytest.mark.parametrize("label", ["5.19", "5.21", "5.22", "5.23", "U0", "V0", "E-U1V1"])
def test_moments_hold_up_to_two_sites(label):
    assert finding(label).holds_when[:2] == ("u = 1", "u = 2")


@pytest.mark.parametrize("label", ["E-U2", "E-V2", "theorem-2"])
def test_second_order_terms_fail_at_one_site_too(label):
    assert finding(label).failures["u = 1"].order == 1


def test_only_one_coefficient_of_5_17_fails():
    assert list(finding("5.17").failures) == ["delta-eta"]


def test_simulated_verdicts_are_far_from_their_thresholds(findings):
    simulated = [found for found in findings if found.method == SIMULATION]
    assert simulated
    for found in simulated:
        for label, estimate in parts(catalogue.reference(found.claim.id).derived).items():
            gap = abs(float(parts(found.claim.printed)[label]) - estimate.mean)
            assert gap > 0.001 + 20 * estimate.standard_error


@pytest.mark.parametrize("label", ["theorem-2", "theorem-2-A1"])
def test_the_reference_for_theorem_2_is_accurate_to_the_stated_order(label):
    reference = catalogue.reference(f"roy-pavlenko/{label}")
    error = reference.reading(next(iter(parts(reference.derived).values())))

    def gap(scale):
        # Enough sites that their noise outweighs the distance in V, as it does in the limit.
        base = {m: 4, u: 40, n1: 16, n2: 16, d2_mean: 3}
        at = {
            x: value * scale if x in finding(label).claim.growing else value
            for x, value in base.items()
        }
        names = "n_variables", "n_sites", "n1", "n2", "d2_mean"
        simulated = exact_error(**dict(zip(names, at.values(), strict=True)), runs=16384)
        value = error.xreplace({x: sp.S(at.get(x, 0)) for x in error.free_symbols})
        return abs(float(value) - simulated.mean), simulated.standard_error

    # Four times the size divides a remainder in n^-3/2 by 8, but one in 1/n only by 4.
    (small, _), (large, noise) = gap(1), gap(4)
    assert large < small / 6 + 4 * noise


@pytest.mark.parametrize(
    ("column", "formula", "exceptions"),
    [
        ("epmc", published.roy_pavlenko_epmc, []),
        ("limit", published.roy_pavlenko_limit, [Design(d2=4, m=5, u=5, n1=10, n2=10)]),
    ],
)
def test_published_reproduces_the_tables(column, formula, exceptions):
    cells = {x: float(row[column]) for table in TABLES.values() for x, row in table.items()}
    names = "d2", "n_variables", "n_sites", "n1", "n2"
    values = formula(**dict(zip(names, np.array(list(cells)).T, strict=True)))
    assert len(cells) == 216
    assert [x for x, y in zip(cells, values, strict=True) if abs(y - cells[x]) > 5e-4] == exceptions
