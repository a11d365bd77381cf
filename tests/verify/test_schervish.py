"""The verdicts on Schervish (1981), and evidence for them from outside the checker."""

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, stats

from bcs_evaluators import multiclass
from bcs_symbolic.notation.multiclass import Delta, J, n, n_1, n_k, p, sigma, sigma_inv, size
from bcs_symbolic.papers.schervish import section_3, setting
from bcs_symbolic.simulate import Estimate, estimator_study
from bcs_symbolic.verify import Claim, catalogue, check
from bcs_symbolic.verify.checker import parts
from bcs_symbolic.verify.schervish import second_route
from bcs_symbolic.verify.schervish.means import at_equal_priors
from bcs_symbolic.verify.schervish.simulation import corrections

ROOT_FAULTS = {"C4", "table-1", "A.1", "4-C4-D4", "5-increase"}
INHERITED = {"D4", "theorem-1", "4-means"}


def finding(label):
    return catalogue.finding(f"schervish/{label}")


def test_verdicts():
    found = {x.split("/")[1]: catalogue.finding(x) for x in catalogue.select(["schervish"])}
    refuted = {label for label, x in found.items() if x.verdict == "refuted"}
    assert refuted == ROOT_FAULTS | INHERITED
    assert {label for label, x in found.items() if x.inherited} == INHERITED
    assert {label for label, x in found.items() if x.verdict == "undecided"} == {
        "7-mse",
        "theorem-2",
    }
    assert {label for label in refuted if found[label].kind != "scan"} == {"5-increase"}
    assert {"C1", "C2", "C3", "D2", "F2", "G2", "4.1", "3.2", "lemma-1"} <= found.keys()


@pytest.mark.parametrize("label", sorted(INHERITED))
def test_later_faults_come_from_c4_alone(label):
    assert catalogue.root_causes(finding(label)) == ["schervish/C4"]
    assert finding(label).kind == "scan"
    assert finding("C4").claim.scan in catalogue.doubts(finding(label))


@pytest.mark.parametrize(
    ("label", "term"),
    [
        ("e_A", "actual_mean"),
        ("e_A", "apparent_mean"),
        ("e_P", "plugin_mean"),
        ("A.3", "plugin_var"),
    ],
)
def test_a_wrong_derivation_would_be_seen(label, term, monkeypatch):
    true = second_route.first_order()
    monkeypatch.setattr(second_route, "first_order", lambda: true | {term: 2 * true[term]})
    claim = finding(label).claim
    assert finding(label).verdict == "holds"
    assert catalogue.reference.__wrapped__(claim.id).check(claim).verdict == "refuted"


def test_c4_is_mended_by_one_figure():
    found = finding("C4")
    (change,) = sp.Add.make_args(found.correct - found.claim.printed)
    assert change.as_coeff_Mul()[0] == sp.Rational(1, 2) - sp.Rational(1, 8)
    assert found.holds_when == tuple(found.claim.cases)


def test_theorem_1_is_off_at_the_order_that_it_keeps():
    assert finding("theorem-1").order == 1


# SciPy 1.13 leaks a floating-point flag from inside this density.
@pytest.mark.filterwarnings("ignore:invalid value encountered in _ncf_pdf")
def test_exact_plugin_mean_sides_with_the_corrected_theorem():
    """The estimated distance is a noncentral F, so this mean is a single integral."""

    def errors(class_size):
        df, noise = 2 * class_size - 2, 2 / class_size
        law = stats.ncf(3, df - 2, 4 / noise, scale=noise * df * 3 / (df - 2))
        exact = law.expect(lambda x: stats.norm.cdf(x**0.5 / 2), lb=0, ub=30)
        design = {p: 3, Delta: 2, n: df, n_1: class_size, n_k: class_size}
        forms = section_3.THEOREM_1, finding("theorem-1").correct
        return np.array([float(at_equal_priors(x["E(PCCR)"]).subs(design)) - exact for x in forms])

    np.testing.assert_allclose(errors(100) / errors(200), [2, 4], rtol=0.05)


def test_the_examples_are_real_designs():
    example = setting.THREE_CLASSES
    matrix, inverse = (
        sp.Matrix(2, 2, lambda a, b, x=x: example[x[a + 1, b + 1]]) for x in (sigma, sigma_inv)
    )
    assert matrix.is_positive_definite
    assert matrix * inverse == sp.eye(2)
    example = finding("theorem-1").claim.example
    for degree, mean in enumerate([0, 1 / 4, 0, 3 / 16], 1):
        value, _ = integrate.quad(
            lambda y, d=degree, m=mean: ((y / 4) ** d - m) * stats.norm.pdf(y, scale=2), -np.inf, 2
        )
        assert float(example[J(degree)[(1,) * degree]]) == pytest.approx(value)


def test_sample_rule_can_lower_the_variance_of_the_apparent_rate():
    found = finding("5-increase")
    design = {Delta: 1, n_1: 60, n_k: 30}
    study = estimator_study(means=[[1], [0]], sizes=[60, 30], runs=20_000)
    rate, variance = stats.norm.cdf(0.5), study.apparent_var[1]
    change = variance.mean - rate * (1 - rate) / 30
    assert change < -10 * variance.standard_error
    assert change == pytest.approx(float(found.correct.subs(design)), rel=0.15)
    assert found.holds_when


def test_only_the_leave_one_out_values_of_table_1_fail():
    found = finding("table-1")
    assert len(found.outcomes) == 30
    assert set(found.failures) == {"L-M value, n_i = 10", "L-M value, n_i = 20"}


@pytest.mark.parametrize("label", ["table-1", "6-optimism", "6-bias", "7-mse"])
def test_no_simulated_verdict_is_near_its_threshold(label):
    printed = parts(finding(label).claim.printed)
    for part, estimate in catalogue.reference(f"schervish/{label}").derived.items():
        assert isinstance(estimate, Estimate)
        assert not 3 < abs(float(printed[part]) - estimate.mean) / estimate.standard_error < 6


def test_simulated_corrections_match_the_evaluators():
    means = np.random.default_rng(0).normal(size=(5, 3, 2))
    d2 = ((means[:, :, None] - means[:, None]) ** 2).sum(axis=-1)
    expected = multiclass.corrections(d2=d2, sizes=[10] * 3, n_variables=2, order=1)
    for ours, theirs in zip(corrections(10, d2), (expected.apparent, expected.plugin), strict=True):
        np.testing.assert_allclose(ours[:, -1], theirs[:, -1], rtol=1e-9)


@pytest.mark.parametrize(("power", "order"), [(1, 1), (2, None)])
def test_an_array_of_sizes_grows_inside_a_sum(power, order):
    a = sp.Symbol("a", integer=True)
    total = setting.summed(sigma[a, a] / size[a] ** power, a)
    claim = Claim(printed=total, growing=(size,), remainder=2, example=setting.THREE_CLASSES)
    found = check(claim, 0)
    assert (found.verdict, found.order) == ("refuted" if order else "holds", order)
