"""The BCS rule as a scikit-learn classifier."""

from contextlib import suppress
from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from bcs_symbolic.applied.data.covariance import SingularError
from bcs_symbolic.applied.data.rule import Sample, changing, split
from bcs_symbolic.runtime.engine.arguments import finite_array, finite_number
from bcs_symbolic.runtime.engine.functions import Floats

MAX_VARIABLES = 5000
_ARRAY = {"allow_nd": True, "dtype": np.float64, "ensure_all_finite": False}


class BCSClassifier(ClassifierMixin, BaseEstimator):
    """Linear discriminant analysis under a block compound symmetric covariance.

    X is (subjects, sites, variables), or (subjects, variables) for one site. A variable that
    never changes within a subject, such as age, is a covariate: it joins the site averages alone.

    Parameters
    ----------
    means
        "free" gives each class a mean at every site. "constant" gives it one mean for all sites,
        which is LDA on the subjects' averages.
    priors
        None for the class proportions, "equal", or probabilities: by label in a dict or Series, or
        else in the order of `classes_`.
    shrinkage
        Pulls each block's covariance towards its own diagonal: None, a weight from 0 to 1, or
        "auto" (also "ledoit-wolf") for Ledoit and Wolf's weight.

    Attributes
    ----------
    classes_, priors_
        The sorted labels and their prior probabilities.
    means_
        (classes, sites, variables).
    coef_, intercept_
        `decision_function` is the sum of a subject's values times `coef_[j]`, plus `intercept_[j]`.
        There is one j for two classes, and else one for each. `coef_[j]` is shaped like `X[0]`.
    sigma0_, sigma1_
        The covariance at one site and between two sites; unbiased without shrinkage.
    shrinkage_
        The weight used for the site averages and, with free means, for the contrasts.
    """

    def __init__(
        self,
        means: str = "free",
        priors: ArrayLike | str | None = None,
        shrinkage: float | str | None = None,
    ) -> None:
        self.means = means
        self.priors = priors
        self.shrinkage = shrinkage

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """A fit that fails leaves the classifier as it was."""
        trial = copy(self)
        trial._train(X, y)
        self.__dict__ = trial.__dict__
        return self

    def _train(self, X: ArrayLike, y: ArrayLike) -> Sample:
        """Fit, and hand back the checked sample, which the estimator itself does not keep."""
        if not isinstance(self.means, str) or self.means not in ("free", "constant"):
            raise ValueError(f'means must be "free" or "constant", got {self.means!r}')
        values, labels = validate_data(self, _unmasked(X), y, **_ARRAY)
        shape, values = values.shape[1:], self._by_site(values)
        classes, codes = _classes(labels)
        if len(classes) < 2:
            raise ValueError(f"there is only one class, {classes.tolist()[0]!r}; two are needed")
        self._varying = changing(values)
        parts = split(values, self._varying)
        used = parts if self.means == "free" else parts[:1]
        priors = _priors(self.priors, classes)
        sample = Sample(used, codes, priors, _weight(self.shrinkage), self._varying)
        try:
            self._rule = sample.fit()
        except SingularError as error:
            error.names = getattr(self, "feature_names_in_", None)
            raise
        self.classes_, self.priors_ = classes, self._rule.priors
        self.shrinkage_ = np.array([block.shrinkage for block in self._rule.blocks])
        self._describe(values, parts, codes)
        self._linear_form(shape)
        return sample

    def _describe(self, values: Floats, parts: list[Floats], codes: NDArray) -> None:
        (n, u, m), blocks = values.shape, self._rule.blocks
        between, varying = blocks[0].covariance, np.ix_(self._varying, self._varying)
        within = between if u == 1 else np.zeros((m, m))
        if self.means == "free":
            shares = (codes == np.arange(len(self.classes_))[:, None]) / self._rule.sizes[:, None]
            self.means_ = (shares @ values.reshape(n, -1)).reshape(-1, u, m)
            if len(parts) > 1:
                within[varying] = blocks[1].covariance
        else:
            self.means_ = np.repeat(blocks[0].means / u**0.5, u, axis=1)
            if len(parts) > 1:
                contrasts = parts[1].reshape(-1, len(self._varying))
                within[varying] = contrasts.T @ contrasts / len(contrasts)
        self.sigma1_ = (between - within) / u
        self.sigma0_ = within + self.sigma1_

    def _linear_form(self, shape: tuple[int, ...]) -> None:
        gaps = self.means_ - self.means_.mean(axis=0)
        average, (between, *within) = gaps.mean(axis=1, keepdims=True), self._rule.blocks
        coef = np.repeat(average @ between.whitener @ between.whitener.T, gaps.shape[1], axis=1)
        for block in within:
            profiles = (gaps - average)[:, :, self._varying]
            coef[:, :, self._varying] += profiles @ block.whitener @ block.whitener.T
        intercept = self._rule.scores(split(np.zeros_like(gaps[:1]), self._varying))[0]
        if len(coef) == 2:
            coef, intercept = np.diff(coef, axis=0), np.diff(intercept)
        self.coef_, self.intercept_ = coef.reshape(-1, *shape), intercept

    def _by_site(self, values: Floats) -> Floats:
        if values.ndim > 3 or not values.size:
            raise ValueError(f"X must be (subjects, sites, variables), got shape {values.shape}")
        values = values.reshape(len(values), -1, values.shape[-1])
        if values.shape[2] > MAX_VARIABLES:
            raise ValueError(f"X has {values.shape[2]} variables; the limit is {MAX_VARIABLES}")
        if not np.isfinite(values).all():
            subject, site, j = np.argwhere(~np.isfinite(values))[0]
            name = repr(self.feature_names_in_[j]) if hasattr(self, "feature_names_in_") else j
            raise ValueError(
                f"X is NaN or infinite for subject {subject}, site {site}, variable {name}"
            )
        return values

    def _scores(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "classes_")
        if self.means_.shape[1] > 1 and np.ndim(X) == 2:
            raise ValueError(
                f"X has shape {np.shape(X)}, but the classifier was fitted to "
                f"{self.means_.shape[1:]} sites and variables a subject; for one, pass X[None]"
            )
        values = self._by_site(validate_data(self, _unmasked(X), reset=False, **_ARRAY))
        if values.shape[1:] != self.means_.shape[1:]:
            raise ValueError(
                f"X has (sites, variables) = {values.shape[1:]}, but the classifier was fitted "
                f"to {self.means_.shape[1:]}"
            )
        return self._rule.scores(split(values, self._varying))

    def decision_function(self, X: ArrayLike) -> Floats:
        """Each class's score; with two classes, the log posterior odds of the second."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: ArrayLike) -> NDArray:
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: ArrayLike) -> Floats:
        return softmax(self._scores(X), axis=1)

    def predict_log_proba(self, X: ArrayLike) -> Floats:
        return log_softmax(self._scores(X), axis=1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


def _unmasked(X: Any) -> Any:
    """scikit-learn would drop the mask and use the values under it."""
    return np.ma.filled(X.astype(float), np.nan) if np.ma.isMaskedArray(X) else X


def _classes(labels: NDArray) -> tuple[NDArray, NDArray]:
    """The sorted classes and each subject's place in them. Text is quicker to hash than to sort."""
    if not isinstance(labels[0], str):
        if labels.dtype.kind not in "iub":
            check_classification_targets(labels)
        return np.unique(labels, return_inverse=True)
    codes, distinct = pd.factorize(labels, use_na_sentinel=False)
    classes, order = np.unique(distinct.astype(labels.dtype), return_inverse=True)
    return classes, order[codes]


def _priors(priors: Any, classes: NDArray) -> Floats | None:
    k = len(classes)
    if priors is None:
        return None
    if isinstance(priors, str) and priors == "equal":
        return np.full(k, 1 / k)
    if hasattr(priors, "keys"):  # a dict or a Series, such as value_counts gives in its own order
        by_label = dict(priors)
        if set(by_label) == set(classes.tolist()):
            priors = [by_label[label] for label in classes.tolist()]
        elif isinstance(priors, dict) or list(by_label) != list(range(k)):
            raise ValueError(
                f"priors are labelled {list(by_label)}, but the classes are {classes.tolist()}"
            )
    with suppress(ValueError):
        given = finite_array("priors", priors, 1)
        if len(given) == k and (given > 0).all() and abs(given.sum() - 1) < 1e-5:
            return given / given.sum()
    raise ValueError(
        f'priors must be None, "equal" or {k} positive numbers that sum to 1, got {priors!r}'
    )


def _weight(shrinkage: Any) -> float | None:
    if shrinkage is None:
        return 0.0
    if isinstance(shrinkage, str) and shrinkage in ("auto", "ledoit-wolf"):
        return None
    with suppress(ValueError):
        return finite_number("shrinkage", shrinkage, least=0, most=1)
    raise ValueError(f'shrinkage must be None, "auto" or a number from 0 to 1, got {shrinkage!r}')
