import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import ndtr, softmax
from scipy.stats import binomtest
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bcs_symbolic import BCSClassifier, estimate_error, from_pilot
from bcs_symbolic.applied.data import resampling
from bcs_symbolic.applied.data.errors import train


@pytest.mark.parametrize(("u", "m"), [(1, 1), (1, 4), (3, 5), (7, 2)])
@pytest.mark.parametrize(
    "settings", [{}, {"priors": [0.2, 0.3, 0.5]}, {"means": "constant"}, {"shrinkage": "auto"}]
)
def test_leave_one_out_equals_refitting(subjects, u, m, settings):
    X, y = subjects(u=u, m=m)
    classifier = BCSClassifier(**settings)
    refitted = cross_val_predict(classifier, X, y, cv=LeaveOneOut(), method="predict_proba")
    scores = resampling.held_out_scores(*train(classifier, X, y)[1:])
    assert_allclose(softmax(scores, axis=1), refitted, atol=1e-10)


def test_a_large_sample_keeps_its_shrinkage_and_says_so(subjects):
    X, y = subjects(sizes=(600, 500), u=2)
    classifier = BCSClassifier(shrinkage=0.4)
    scores = resampling.held_out_scores(*train(classifier, X, y)[1:])
    refitted = classifier.fit(X[1:], y[1:]).predict_proba(X[:1])
    assert_allclose(softmax(scores[:1], axis=1), refitted, atol=5 / len(y))
    assert "keeps the whole sample's shrinkage" in estimate_error(classifier, X, y).notes[-1]


def test_the_table_is_complete_repeatable_and_leaves_the_classifier_alone(subjects):
    X, y = subjects(u=1)
    classifier = BCSClassifier()
    first = estimate_error(classifier, X, y)
    assert not hasattr(classifier, "classes_")
    second = estimate_error(classifier.fit(X, y), X, y)
    assert first.table.equals(second.table) and first.interval == second.interval
    assert first.table.notna().all(axis=None) and list(first.table) == [0, 1, 2, "overall"]
    assert first.table.loc["apparent", "overall"] == pytest.approx(1 - classifier.score(X, y))
    assert_allclose(first.table.loc[first.method], [*first.per_class, first.overall])


def test_a_large_sample_needs_few_resamples_for_the_same_optimism():
    rng, y = np.random.default_rng(0), np.arange(60_000) % 2
    X = rng.normal(size=(len(y), 3)) + y[:, None]
    found, tried = resampling.bootstrap_optimism(*train(BCSClassifier(), X, y)[1:])
    assert tried == len(found) < resampling.BOOTSTRAPS
    # The true optimism is of order m / n, far below the noise in the mean of a hundred resamples.
    error = ndtr(-(3**0.5) / 2)
    noise = (error * (1 - error) / 30_000 / resampling.BOOTSTRAPS) ** 0.5
    assert (abs(found.mean(axis=0)) < 3 * noise).all()


@pytest.mark.slow
def test_the_corrected_rows_remove_most_of_the_optimism():
    rng, y, rows, actual = np.random.default_rng(0), np.repeat([0, 1], 20), [], []
    means = np.outer([0, 1], [1.5, 0, 0, 0, 0, 0])
    new = means[np.arange(4000) % 2] + rng.normal(size=(4000, 6))
    for _ in range(100):
        X = means[y] + rng.normal(size=(40, 6))
        rows.append(estimate_error(BCSClassifier(), X, y).table["overall"])
        actual.append(1 - BCSClassifier().fit(X, y).score(new, np.arange(4000) % 2))
    bias = sum(rows) / 100 - np.mean(actual)  # standard errors near 0.01
    assert (bias[["apparent", "plugin"]] < -0.06).all()
    assert (bias.drop(["apparent", "plugin"]).abs() < 0.04).all()


@pytest.mark.parametrize(
    ("shape", "settings", "reason"),
    [
        ({}, {"shrinkage": 0.5}, "shrinkage"),
        ({"m": 22}, {}, "need 33 subjects"),
        ({"sizes": [4] * 9}, {}, "at most 8 classes"),
    ],
)
def test_without_a_formula_the_headline_is_leave_one_out(subjects, shape, settings, reason):
    found = estimate_error(BCSClassifier(**settings), *subjects(**shape))
    assert found.method == "leave_one_out" and reason in found.reason
    assert found.interval[0] < found.overall == found.leave_one_out < found.interval[1]
    assert found.table.loc[["e_A", "e_P", "debiased", "blended"]].isna().all(axis=None)


def test_leave_one_out_overrules_a_wrong_model():
    """The noise is one bend over the sites, which BCS takes for 12 independent draws."""
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 50)
    bend = np.linspace(-1, 1, 12)[:, None]
    X = (y + rng.normal(size=100))[:, None, None] * bend + 0.1 * rng.normal(size=(100, 12, 1))
    found = estimate_error(BCSClassifier(), X, y)
    assert found.table.loc["debiased", "overall"] < 0.15
    assert abs(found.overall - found.leave_one_out) < 0.03
    assert found.interval[0] < 0.3085 < found.interval[1]


@pytest.mark.parametrize(("k", "u", "m"), [(2, 1, 1), (4, 2, 1), (4, 3, 2), (5, 1, 6)])
@pytest.mark.parametrize("gap", [0, 1e4])
def test_no_signal_and_a_huge_one(k, u, m, gap):
    base = np.random.default_rng(0).normal(size=(15, u, m))
    y = np.repeat(np.arange(k), 15)
    found = estimate_error(BCSClassifier(), np.tile(base, (k, 1, 1)) + gap * y[:, None, None], y)
    assert 0 <= found.interval[0] <= found.overall <= found.interval[1] <= 1
    assert found.overall < 1e-6 if gap else found.overall > 0.9 - 1 / k
    assert np.isfinite(found.table.loc[["apparent", "plugin", "debiased"]]).all(axis=None)


def test_a_subject_whom_the_fit_cannot_spare_is_counted_as_wrong(subjects):
    X, y = subjects(u=1)
    X[:, 0, 0] = np.arange(len(y)) == 3
    assert "counts 1 as wrong" in estimate_error(BCSClassifier(), X, y).notes[-1]


def test_samples_with_nothing_to_leave_out_are_refused(subjects):
    with pytest.raises(ValueError, match="class 1 has one subject"):
        estimate_error(BCSClassifier(), *subjects(sizes=(20, 1)))
    with pytest.raises(ValueError, match="none can be left out"):
        estimate_error(BCSClassifier(), *subjects(m=26))
    with pytest.raises(ValueError, match="needs 30 subjects"):
        from_pilot(*subjects(m=25))


def test_two_classes_have_clinical_figures(subjects):
    X, y = subjects(sizes=(25, 15), u=1)
    classifier = BCSClassifier(priors="equal", shrinkage=0.2)
    found = estimate_error(classifier, X, y)
    odds = cross_val_predict(classifier, X, y, cv=LeaveOneOut(), method="decision_function")
    assert found.auc == pytest.approx(roc_auc_score(y, odds))
    assert found.sensitivity == pytest.approx((odds[y == 1] > 0).mean())
    assert found.specificity == pytest.approx((odds[y == 0] < 0).mean())
    missed = binomtest(int((odds[y == 1] < 0).sum()), 15)
    assert_allclose(found.per_class_interval[1], missed.proportion_ci())
    three = estimate_error(classifier, *subjects())
    assert three.auc is three.sensitivity is three.specificity is None


def test_a_pipeline_is_refitted_whole_for_each_subject():
    """Variables chosen on all the subjects would make this noise look like a signal."""
    X, y = np.random.default_rng(0).normal(size=(40, 500)), np.repeat(["b", "a"], 20)
    X[3, 7] = np.nan
    X = pd.DataFrame(X, index=np.arange(40)[::-1])
    pipeline = make_pipeline(SimpleImputer(), make_pipeline(SelectKBest(k=8), BCSClassifier()))
    found = pickle.loads(pickle.dumps(estimate_error(pipeline, X, y)))
    wrong = cross_val_predict(pipeline, X, y, cv=LeaveOneOut()) != y
    assert_allclose(found.per_class, [wrong[20:].mean(), wrong[:20].mean()])
    assert found.method == "leave_one_out" and "Pipeline" in found.reason
    assert found.table.loc["apparent", "overall"] < found.interval[0] < 0.5 < found.interval[1]
    assert not hasattr(pipeline[-1][-1], "classes_")


def test_a_large_sample_leaves_a_pipeline_in_groups(subjects):
    X, y = subjects(sizes=(700, 400), u=1)
    found = estimate_error(make_pipeline(StandardScaler(), BCSClassifier()), X[:, 0], y)
    assert "20 groups" in found.notes[-1]
    alone = estimate_error(BCSClassifier(), X, y)
    assert found.overall == pytest.approx(alone.leave_one_out, abs=0.01)


def test_a_pipeline_takes_lists_and_keeps_a_frames_column_names(subjects):
    X, y = subjects()
    X = X[:, 0, :2]
    frame = pd.DataFrame(X, np.arange(len(X))[::-1], ["a", "b"]).assign(note="text")
    by_name = make_pipeline(
        make_column_transformer((StandardScaler(), ["a", "b"])), BCSClassifier()
    )
    plain = make_pipeline(StandardScaler(), BCSClassifier())
    expected = estimate_error(plain, X, y).overall
    assert estimate_error(plain, X.tolist(), y).overall == pytest.approx(expected)
    assert estimate_error(by_name, frame, y).overall == pytest.approx(expected)


def test_a_pipeline_must_end_in_the_classifier(subjects):
    with pytest.raises(ValueError, match="ends in PCA"):
        estimate_error(make_pipeline(PCA()), *subjects())


@pytest.mark.slow
def test_a_pilots_distances_are_unbiased():
    rng, y = np.random.default_rng(0), np.repeat([0, 1, 2], [10, 20, 14])
    means = 0.3 * rng.normal(size=(3, 3, 12))
    truth = ((means[:, None] - means) ** 2).sum(axis=(2, 3))
    pilots = [from_pilot(means[y] + rng.normal(size=(44, 3, 12)), y) for _ in range(500)]
    unbiased = np.array([pilot.unbiased_d2 for pilot in pilots])
    assert (abs(unbiased.mean(axis=0) - truth) <= 4 * unbiased.std(axis=0) / 500**0.5).all()
    assert np.mean([pilot.raw_d2[0, 1] for pilot in pilots]) > truth[0, 1] + 5
    # Most of these estimates are possible distances, and the design then keeps them.
    assert np.median([abs(pilot.design.d2 - pilot.unbiased_d2).max() for pilot in pilots]) < 1e-9
    design = pilots[0].design
    assert (design.n_variables, design.n_sites, design.sizes) == (12, 3, (10, 20, 14))
