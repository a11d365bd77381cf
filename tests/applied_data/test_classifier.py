import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from bcs_symbolic import BCSClassifier, estimate_error


@pytest.mark.parametrize("settings", [{}, {"means": "constant", "shrinkage": "auto"}])
def test_is_a_scikit_learn_estimator(settings):
    check_estimator(BCSClassifier(**settings), on_skip=None)


def test_worked_example():
    X = np.array([(0, 0), (2, 1), (1, 2), (3, 1), (5, 2), (4, 3)])[:, :, None]
    fitted = BCSClassifier(priors="equal").fit(X, list("aaabbb"))
    assert fitted.predict_proba([[[3], [2]]])[0, 1] == pytest.approx(0.791391, abs=5e-7)


def test_matches_the_papers_estimators_and_full_matrix_rule(subjects):
    X, y = subjects()
    (n, u, m), k = X.shape, 3
    means = np.array([X[y == c].mean(axis=0) for c in range(k)])
    products = np.einsum("nsa,ntb->stab", X - means[y], X - means[y]) / (n - k)
    sigma0 = np.trace(products) / u
    sigma1 = (products.sum(axis=(0, 1)) - u * sigma0) / (u * (u - 1))
    gamma = np.kron(np.eye(u), sigma0 - sigma1) + np.kron(np.ones((u, u)), sigma1)
    gaps = (X[:, None] - means).reshape(n, k, u * m)
    scores = np.log(np.bincount(y) / n) - ((gaps @ np.linalg.inv(gamma)) * gaps).sum(axis=2) / 2
    fitted = BCSClassifier().fit(X, y)
    assert_allclose(fitted.means_, means)
    assert_allclose([fitted.sigma0_, fitted.sigma1_], [sigma0, sigma1])
    assert_allclose(fitted.predict_proba(X), softmax(scores, axis=1))


def test_one_site_gives_the_labels_of_lda(subjects):
    X, y = subjects(u=1)
    new = subjects(sizes=(300, 300), u=1, seed=1)[0][:, 0]
    lda = LinearDiscriminantAnalysis(priors=np.ones(3) / 3).fit(X[:, 0], y)
    assert_array_equal(BCSClassifier(priors="equal").fit(X[:, 0], y).predict(new), lda.predict(new))


def test_constant_means_are_lda_on_averages_and_accept_subject_constants(subjects):
    X, y = subjects()
    X[:, :, 0] = X[:, :1, 0]
    averages = X.mean(axis=1)
    expected = BCSClassifier().fit(averages, y).predict_proba(averages)
    assert_allclose(BCSClassifier(means="constant").fit(X, y).predict_proba(X), expected)


def test_a_covariate_enters_the_full_matrix_rule_once(subjects):
    X, y = subjects()
    X[:, :, 0] = X[:, :1, 0]
    fitted, (n, u, m) = BCSClassifier().fit(X, y), X.shape
    residuals = X - fitted.means_[y]
    products = np.einsum("nsa,ntb->stab", residuals, residuals) / (n - 3)
    sigma0 = np.trace(products) / u
    sigma1 = (products.sum(axis=(0, 1)) - u * sigma0) / (u * (u - 1))
    assert_allclose([fitted.sigma0_, fitted.sigma1_], [sigma0, sigma1])
    once = np.setdiff1d(np.arange(u * m), np.arange(m, u * m, m))
    gamma = (np.kron(np.eye(u), sigma0 - sigma1) + np.kron(np.ones((u, u)), sigma1))[once][:, once]
    gaps = (X[:, None] - fitted.means_).reshape(n, 3, -1)[:, :, once]
    scores = np.log(fitted.priors_) - ((gaps @ np.linalg.inv(gamma)) * gaps).sum(axis=2) / 2
    assert_allclose(fitted.predict_proba(X), softmax(scores, axis=1))
    refits = [
        BCSClassifier().fit(np.delete(X, i, 0), np.delete(y, i)).predict_proba(X[[i]])[0]
        for i in range(n)
    ]
    assert_allclose(softmax(estimate_error(fitted, X, y).held_out_scores, axis=1), refits)
    X[:, :, 2] = X[:, :, 1] + X[:, :1, 2]
    with pytest.raises(ValueError, match="variable 2 is collinear with 1 in the differences"):
        fitted.fit(X, y)


@pytest.mark.parametrize("settings", [{}, {"means": "constant"}, {"shrinkage": "auto"}])
@pytest.mark.parametrize("sizes", [(9, 12), (9, 12, 8)])
@pytest.mark.parametrize("covariates", [0, 1, 3])
def test_the_coefficients_give_the_decision_function(subjects, settings, sizes, covariates):
    X, y = subjects(sizes)
    X[:, :, :covariates] = X[:, :1, :covariates]
    fitted, new = BCSClassifier(**settings).fit(X, y), subjects(seed=1)[0]
    linear = np.einsum("nsm,jsm->nj", new, fitted.coef_) + fitted.intercept_
    assert_allclose(linear.squeeze(), fitted.decision_function(new))


def test_the_coefficients_at_one_site_are_those_of_lda(subjects):
    X, y = subjects((10, 10), u=1)
    ours, lda = (x.fit(X[:, 0], y) for x in (BCSClassifier(), LinearDiscriminantAnalysis("lsqr")))
    # scikit-learn divides the scatter by n, and not by n - k.
    assert_allclose(ours.coef_, lda.coef_ * 18 / 20, strict=True)
    assert_allclose(ours.intercept_, lda.intercept_ * 18 / 20, strict=True)


def test_constant_means_estimate_both_covariances():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 3, 1)) + 2 * rng.normal(size=(20_000, 1, 1))
    fitted = BCSClassifier(means="constant").fit(X, np.arange(20_000) % 2)
    assert_allclose([fitted.sigma0_.item(), fitted.sigma1_.item()], [5, 4], atol=4 * 0.045)


@pytest.mark.parametrize("shrinkage", [None, 0.3, "auto", "ledoit-wolf"])
def test_units_origin_and_the_order_of_sites_change_nothing(subjects, shrinkage):
    X, y = subjects()
    other = (X[:, ::-1] + np.array([0, 0, 1e6])) * [1e-9, 1e9, 1]
    first, second = (BCSClassifier(shrinkage=shrinkage).fit(x, y) for x in (X, other))
    assert_allclose(first.predict_proba(X), second.predict_proba(other), atol=1e-8)


def test_the_automatic_weight_is_ledoit_and_wolfs(subjects):
    X, y = subjects(u=1, m=40)
    residuals = X[:, 0] - np.array([X[y == c, 0].mean(axis=0) for c in range(3)])[y]
    expected = ledoit_wolf_shrinkage(residuals / residuals.std(axis=0))
    assert BCSClassifier(shrinkage="auto").fit(X, y).shrinkage_ == pytest.approx([expected])


def test_works_in_pipelines_and_cross_validation(subjects):
    X, y = subjects(sizes=(20, 20))
    unflatten = FunctionTransformer(lambda flat: flat.reshape(len(flat), 4, 3))
    piped = cross_val_score(make_pipeline(unflatten, BCSClassifier()), X.reshape(40, -1), y)
    assert_array_equal(piped, cross_val_score(BCSClassifier(), X, y))
    scaled = cross_val_score(make_pipeline(StandardScaler(), BCSClassifier()), X[:, 0], y)
    assert_array_equal(scaled, cross_val_score(BCSClassifier(), X[:, 0], y))


def test_memory_is_linear_in_the_sites(subjects):
    X, y = subjects(u=5000)
    tracemalloc.start()
    BCSClassifier(shrinkage="auto").fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * X.nbytes


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (lambda X, y: 0.1, "variable 2 is constant within each class"),
        (lambda X, y: 0.1 * y[:, None], "variable 2 is constant within each class"),
        (lambda X, y: X[:, :1, 2] + np.arange(4), "variable 2 changes alike"),
        (lambda X, y: 3 * X[..., 0], "variable 2 is collinear with 0 within"),
        (lambda X, y: X[..., 0] - X[..., 1], "variable 2 is collinear with 0, 1 "),
        (lambda X, y: X[..., 0] + X[:, :1, 2], "collinear with 0 in the differences"),
        (lambda X, y: 1e200 * X[..., 2], "variable 2 is too large"),
        (lambda X, y: np.nan, "subject 0, site 0, variable 2"),
    ],
)
def test_a_useless_variable_is_named(subjects, column, message):
    X, y = subjects()
    X[..., 2] = column(X, y)
    with pytest.raises(ValueError, match=message):
        BCSClassifier().fit(X, y)


def test_a_frames_columns_are_named_even_across_processes(subjects):
    X, y = subjects(u=1)
    with pytest.raises(ValueError) as caught:
        BCSClassifier().fit(pd.DataFrame(X[:, 0], columns=list("abc")).assign(c=1.0), y)
    assert "variable 'c' is constant" in str(pickle.loads(pickle.dumps(caught.value)))


def test_impossible_samples_are_refused(subjects):
    X, y = subjects()
    with pytest.raises(ValueError, match="only one class"):
        BCSClassifier().fit(X, 0 * y)
    with pytest.raises(ValueError, match="27 variables need at least 30 subjects"):
        BCSClassifier().fit(*subjects(m=27))
    with pytest.raises(ValueError, match="NaN"):
        BCSClassifier().fit(np.ma.masked_greater(X, 12), y)
    with pytest.raises(ValueError, match=r"fitted to \(4, 3\)"):
        BCSClassifier().fit(X, y).predict(X[:, :, 0])


@pytest.mark.parametrize(
    "settings",
    [{"means": "flat"}, {"priors": [0.5, 0.5]}, {"priors": [1, 1, 1]}, {"shrinkage": True}],
)
def test_bad_settings_are_named(subjects, settings):
    with pytest.raises(ValueError, match=f"{next(iter(settings))} must be"):
        BCSClassifier(**settings).fit(*subjects())


def test_labelled_priors_go_to_their_own_classes():
    y = pd.Series(["case"] * 10 + ["control"] * 40)
    X = np.random.default_rng(0).normal(size=(50, 2))
    for priors in (y.value_counts(normalize=True), {"control": 0.8, "case": 0.2}):
        assert_allclose(BCSClassifier(priors=priors).fit(X, y).priors_, [0.2, 0.8])
    with pytest.raises(ValueError, match="priors are labelled"):
        BCSClassifier(priors={"ill": 0.2, "well": 0.8}).fit(X, y)


@pytest.mark.parametrize("fault", ["constant", "missing", "one class"])
def test_a_failed_fit_leaves_the_classifier_as_it_was(subjects, fault):
    X, y = subjects(u=1)
    old, new = (pd.DataFrame(X[:, 0], columns=list(names)) for names in ("abc", "xyz"))
    bad = new.assign(z={"constant": 1.0, "missing": np.nan}.get(fault, new.z))
    fitted, fresh = BCSClassifier().fit(old, y), BCSClassifier()
    before = fitted.predict_proba(old)
    for classifier in fitted, fresh:
        with pytest.raises(ValueError):
            classifier.fit(bad, y * (fault != "one class"))
    assert vars(fresh) == vars(BCSClassifier())
    assert_array_equal(fitted.predict_proba(old), before)
    with pytest.raises(ValueError, match="feature names"):
        fitted.predict(new)
    assert not hasattr(fitted.fit(X, y), "feature_names_in_")
