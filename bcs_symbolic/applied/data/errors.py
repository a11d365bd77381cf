"""One honest figure for a trained rule's error, and the table of estimates behind it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.stats import beta
from sklearn.base import clone

from bcs_symbolic.applied.data import model_based, resampling
from bcs_symbolic.applied.data.classifier import BCSClassifier
from bcs_symbolic.applied.data.covariance import Floats
from bcs_symbolic.applied.data.distances import sample_gram, squared_distances
from bcs_symbolic.applied.data.rule import Codes, Rule, Sample
from bcs_symbolic.applied.planning.bayes import MAX_CLASSES, bayes_errors

ROWS = ("apparent", "plugin", "e_A", "e_P", "leave_one_out", "bootstrap", "debiased")
# The binomial tail in which leave-one-out overrules the model. The two estimates share most of
# their noise, so a true model is overruled far less often than this.
_SURPRISE = 0.05

_Rows = tuple[dict[str, Floats], list[str]]


@dataclass(frozen=True, eq=False)
class ErrorEstimate:
    """The error of a rule on new subjects.

    Attributes
    ----------
    overall, per_class
        The headline figure. `overall` weights the classes by the rule's priors.
    interval
        Holds the trained rule's actual overall error 95% of the time.
    per_class_interval
        The same for each class's error, (classes, 2).
    sensitivity, specificity, auc
        For two classes, and otherwise None. The positive class is the second, `classes[1]`, as in
        scikit-learn: sensitivity is the share of it that is found, specificity the share of the
        first that is cleared. `auc` is the area under the ROC curve of the held-out scores.
    held_out_scores, codes
        Each subject's log posteriors, up to a constant, under the rule trained on the others,
        (subjects, classes), NaN where that rule is singular; and its own position in `classes`.
    method, reason
        The row of `table` that gave the headline, "debiased" or "leave_one_out", and why.
    leave_one_out
        That estimate of the overall error, whichever gave the headline.
    table, notes
        Every estimate by class and overall, and the cause of each gap. Computed on first use.
    """

    overall: float
    per_class: Floats
    interval: tuple[float, float]
    method: str
    reason: str
    leave_one_out: float
    classes: NDArray
    priors: Floats
    per_class_interval: Floats
    held_out_scores: Floats = field(repr=False)
    codes: Codes = field(repr=False)
    _all_rows: Callable[[], _Rows] = field(repr=False)

    @property
    def sensitivity(self) -> float | None:
        return float(1 - self.per_class[1]) if len(self.classes) == 2 else None

    @property
    def specificity(self) -> float | None:
        return float(1 - self.per_class[0]) if len(self.classes) == 2 else None

    @property
    def auc(self) -> float | None:
        return resampling.auc(self.held_out_scores, self.codes) if len(self.classes) == 2 else None

    @cached_property
    def _rows(self) -> _Rows:
        return self._all_rows()

    @cached_property
    def table(self) -> pd.DataFrame:
        missing = np.full(len(self.classes), np.nan)
        errors = np.array([self._rows[0].get(name, missing) for name in ROWS])
        columns = [*self.classes.tolist(), "overall"]
        return pd.DataFrame(np.c_[errors, errors @ self.priors], list(ROWS), columns)

    @property
    def notes(self) -> list[str]:
        return self._rows[1]


def train(classifier: BCSClassifier, X: ArrayLike, y: ArrayLike) -> tuple[NDArray, Sample, Rule]:
    """The classes, sample and rule of a fitted copy of the classifier."""
    if not isinstance(classifier, BCSClassifier):
        raise ValueError(f"classifier must be an instance, BCSClassifier(...), got {classifier!r}")
    copy = clone(classifier)
    sample = copy._train(X, y)
    return copy.classes_, sample, copy._rule


def estimate_error(classifier: BCSClassifier, X: ArrayLike, y: ArrayLike) -> ErrorEstimate:
    """Estimate how often the classifier, trained on X and y, will misclassify new subjects.

    Only the classifier's settings are read, so it may be fitted or not. The result is the same
    on every call.
    """
    classes, sample, rule = train(classifier, X, y)
    _check_spare_subjects(classes, sample, rule)
    scores = resampling.held_out_scores(sample, rule)
    rows = {"leave_one_out": resampling.class_errors(scores, sample.codes)}
    held_out = float(rule.priors @ rows["leave_one_out"])
    method, interval = "leave_one_out", resampling.held_out_interval(held_out, rule)
    if not (reason := model_based.obstacle(rule)):
        rows["debiased"], model_interval = model_based.debiased(rule)
        modelled = float(rule.priors @ rows["debiased"])
        figures = f"the model gives {modelled:.1%} and leave-one-out {held_out:.1%}"
        if _disagree(modelled, held_out, rule):
            reason = f"{figures}, further apart than noise explains"
        else:
            method, interval, reason = "debiased", model_interval, f"{figures}, within noise"
    others = partial(_all_rows, sample, rule, rows, int(np.isnan(scores[:, 0]).sum()))
    overall, per_class = float(rule.priors @ rows[method]), rows[method].copy()
    priors = rule.priors.copy()
    limits = resampling.class_intervals(per_class, rule.sizes)
    return ErrorEstimate(
        overall,
        per_class,
        interval,
        method,
        reason,
        held_out,
        classes,
        priors,
        limits,
        scores,
        sample.codes,
        others,
    )


def _check_spare_subjects(classes: NDArray, sample: Sample, rule: Rule) -> None:
    (n, _, m), k = sample.parts[0].shape, len(classes)
    if rule.sizes.min() < 2:
        label = classes.tolist()[rule.sizes.argmin()]
        raise ValueError(f"class {label!r} has one subject; estimating its error takes two")
    if sample.shrinkage == 0 and n - 1 - k < m:
        raise ValueError(
            f"{n} subjects in {k} classes only just fit {m} variables, and none can be left out "
            "to test the rule; use shrinkage or fewer variables"
        )


def _disagree(modelled: float, held_out: float, rule: Rule) -> bool:
    """Whether so many mistakes, or so few, would be surprising at the model's error rate."""
    # Without a signal leave-one-out can run far above chance, which says nothing of the model.
    modelled, held_out = np.minimum([modelled, held_out], 1 - rule.priors.max())
    trials = resampling.effective_size(rule)
    wrong, right = held_out * trials, (1 - held_out) * trials
    too_many = wrong > 0 and beta.cdf(modelled, wrong, right + 1) < _SURPRISE
    too_few = right > 0 and beta.sf(modelled, wrong + 1, right) < _SURPRISE
    # One mistake is no evidence, however small the model's rate.
    return bool((too_many and wrong > 1.5) or too_few)


def _all_rows(sample: Sample, rule: Rule, known: dict[str, Floats], singular: int) -> _Rows:
    rows, notes = dict(known), []
    apparent = rows["apparent"] = resampling.class_errors(rule.scores(sample.parts), sample.codes)
    if len(rule.sizes) <= MAX_CLASSES:
        rows["plugin"] = bayes_errors(squared_distances(sample_gram(rule)).clip(0), rule.priors)
    if cause := model_based.obstacle(rule):
        notes.append(f"No model-based corrections: {cause}.")
    elif cause := model_based.first_order_obstacle(rule):
        notes.append(f"No e_A or e_P: {cause}.")
    else:
        plain = np.array([apparent, rows["plugin"]])
        corrected = plain + model_based.corrections(rule)
        # Schervish keeps the uncorrected rate where the corrected one is no probability.
        rows["e_A"], rows["e_P"] = np.where((corrected >= 0) & (corrected <= 1), corrected, plain)
    optimism = resampling.bootstrap_optimism(sample)
    if 2 * len(optimism) >= resampling.BOOTSTRAPS:
        rows["bootstrap"] = (apparent + optimism.mean(axis=0)).clip(0, 1)
        if model_based.dimension_ratio(rule) > model_based.FIRST_ORDER:
            notes.append("With this many variables the bootstrap is optimistic too.")
    if lost := resampling.BOOTSTRAPS - len(optimism):
        notes.append(f"{lost} of {resampling.BOOTSTRAPS} bootstrap resamples were singular.")
    if singular:
        notes.append(f"Leave-one-out counts {singular} as wrong: without them the fit is singular.")
    if sample.shrinkage != 0 and not resampling.can_refit(sample):
        notes.append("At this size leave-one-out keeps the whole sample's shrinkage.")
    return rows, notes
