"""What the checker finds in Roy and Pavlenko (2016), and their tables from `published`."""

import numpy as np
import pytest
import sympy as sp

from bcs_evaluators import published
from bcs_symbolic.notation import Phi
from bcs_symbolic.notation.two_level import d2_mean, m, n1, n2, u
from bcs_symbolic.papers.roy_pavlenko.tables import TABLES, TableDesign
from bcs_symbolic.simulate import exact_error
from bcs_symbolic.theory.two_level import series
from bcs_symbolic.verify import catalogue, describe
from bcs_symbolic.verify.checker import parts
from bcs_symbolic.verify.compare import SIMULATION
from bcs_symbolic.verify.roy_pavlenko import model

HOLD = """2.2 lemma-1 3.7 3.8a 3.8-law lemma-2 4.14 5.16 5.18 5.20b U-split V-split remark-1
    remark-2 remark-3 order-U1 order-V1 gamma2 6.25 L E-U1 E-V1 table-2 table-3 double-daggers
    outperforms lemma-3"""
ROOT_FAULTS = {
    "error": "5.20a 5.21 5.23-step E-U2 E-V2 6.27 rise-with-u rare-disease",
    "scan": "Sigma0-hat 6.27-text design-grid table-4",
    "misprint": "least-n 5.16-sign 5.17 bayes-errors table-1",
    "remark": """A2 growth-of-u free-of-Sigma normality ppmc-symmetry order-U2-V2
        order-U2-V2-fixed-u quoted-kubokawa""",
}
INHERITED = {
    "error": """5.19 5.22 5.23 U0 V0 6.24 6.25-remainder E-U1-squared E-V1-squared E-U1V1
        theorem-2 6.27-equality epmc-above-opmc""",
    "misprint": "theorem-1 opmc-inverse",
    "remark": """theorem-2-fixed-u theorem-2-one-site 6.24-one-site 6.25-remainder-one-site
        table-errors work-well""",
}


def finding(label):
    return catalogue.finding(f"roy-pavlenko/{label}")


def label_of(claim_id):
    return claim_id.removeprefix("roy-pavlenko/")


@pytest.fixture(scope="module")
def findings():
    return list(map(catalogue.finding, catalogue.select(["roy-pavlenko"])))


@pytest.mark.parametrize("label", HOLD.split())
def test_holds(label):
    assert finding(label).verdict == "holds"


@pytest.mark.parametrize(
    ("label", "kind", "inherited"),
    [
        (label, kind, faults is INHERITED)
        for faults in (ROOT_FAULTS, INHERITED)
        for kind, labels in faults.items()
        for label in labels.split()
    ],
)
def test_refuted(label, kind, inherited):
    found = finding(label)
    assert (found.verdict, found.kind, found.inherited) == ("refuted", kind, inherited)


def test_only_the_unreadable_denominator_is_undecided(findings):
    assert len(findings) >= 100
    undecided = [label_of(x.claim.id) for x in findings if x.verdict == "undecided"]
    assert undecided == ["E-U2-denominator"]


def test_the_faults_that_spoil_theorem_2_come_first(findings):
    chief = [label_of(found.claim.id) for found in describe.chief_faults(findings)]
    assert chief == ["5.20a", "E-U2", "E-V2", "rare-disease"]
    assert "roy-pavlenko/theorem-2" in describe.summary(findings)


@pytest.mark.parametrize(
    ("label", "order", "roots"),
    [
        ("theorem-2", 0.5, "5.20a"),
        ("theorem-2-fixed-u", 0, "5.20a E-U2 E-V2 order-U2-V2-fixed-u"),
        ("theorem-2-one-site", 1, "E-U2 E-V2 order-U2-V2-fixed-u"),
    ],
)
def test_theorem_2_in_each_regime(label, order, roots):
    assert float(finding(label).order) == order
    assert list(map(label_of, catalogue.root_causes(finding(label)))) == roots.split()


def test_under_a1_only_the_degrees_of_freedom_spoil_theorem_2_at_that_order():
    """With the paper's degrees of freedom in the true means, its other faults leave n^-3/2."""
    reference = catalogue.reference("roy-pavlenko/theorem-2")
    mean, variance = (model.granted_cumulant(model.terms(letter)) for letter in "UV")
    granted = reference.reading(Phi(mean / sp.sqrt(variance)))
    gap = reference.reading(finding("theorem-2").claim.printed) - granted

    def at(scale):
        point = {m: 4 * scale, u: 8 * scale, n2: 16 * scale}
        return float(gap.xreplace({x: sp.S(point.get(x, 2)) for x in gap.free_symbols}))

    assert at(1000) / at(4000) == pytest.approx(8, rel=0.02)


@pytest.mark.parametrize("label", ["5.19", "5.21", "5.22", "5.23", "U0", "V0", "E-U1V1"])
def test_moments_hold_up_to_two_sites(label):
    assert finding(label).holds_when[:2] == ("u = 1", "u = 2")


@pytest.mark.parametrize("label", ["E-U2", "E-V2"])
def test_second_order_terms_fail_at_one_site_too(label):
    assert finding(label).failures["u = 1"].order == 1


@pytest.mark.parametrize("label", ["6.24", "6.25-remainder"])
def test_a_remainder_is_an_error_only_under_a1(label):
    assert list(finding(label).outcomes) == ["under A1, n1 = n2"]
    assert catalogue.root_causes(finding(label)) == ["roy-pavlenko/5.20a"]


def test_under_a1_only_u2_is_too_large():
    assert list(finding("order-U2-V2").failures) == ["U2, under A1"]


@pytest.mark.parametrize("label", ["E-V1-squared", "E-U1V1"])
def test_a_leading_order_correction_is_close_at_its_counter_example(label):
    found = finding(label)
    example, reading = found.counter_example, catalogue.reference(found.claim.id).reading
    corrected = reading(found.correct).xreplace(example.at)
    assert abs(corrected - example.derived) < abs(example.printed - example.derived) / 20


def test_the_counter_example_to_theorem_2_gives_both_sizes():
    at = finding("theorem-2").counter_example.at
    assert at[n1] == at[n2] == 20


def test_only_one_coefficient_of_5_17_fails():
    assert list(finding("5.17").failures) == ["delta-eta"]


def test_simulated_verdicts_are_far_from_their_thresholds(findings):
    simulated = [found for found in findings if found.method == SIMULATION]
    assert simulated
    for found in simulated:
        for label, estimate in parts(catalogue.reference(found.claim.id).derived).items():
            gap = abs(float(parts(found.claim.printed)[label]) - estimate.mean)
            assert gap > 0.001 + 20 * estimate.standard_error


@pytest.mark.parametrize(
    ("label", "as_corrected"),
    [("theorem-2-fixed-u", False), ("theorem-2", False), ("theorem-2", True)],
)
def test_what_replaces_theorem_2_is_accurate_to_the_stated_order(label, as_corrected):
    reference = catalogue.reference(f"roy-pavlenko/{label}")
    error = series.epmc(1) if as_corrected else reference.reading(reference.derived)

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
        ("limit", published.roy_pavlenko_limit, [TableDesign(d2=4, m=5, u=5, n1=10, n2=10)]),
    ],
)
def test_published_reproduces_the_tables(column, formula, exceptions):
    cells = {x: float(row[column]) for table in TABLES.values() for x, row in table.items()}
    names = "d2", "n_variables", "n_sites", "n1", "n2"
    values = formula(**dict(zip(names, np.array(list(cells)).T, strict=True)))
    assert len(cells) == 216
    assert [x for x, y in zip(cells, values, strict=True) if abs(y - cells[x]) > 5e-4] == exceptions
