"""One honest figure for a trained rule's error, and the table of estimates behind it."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from bcs_symbolic.applied.data import model_based, resampling
from bcs_symbolic.applied.data.classifier import BCSClassifier
from bcs_symbolic.applied.data.distances import sample_gram, squared_distances
from bcs_symbolic.applied.data.model_based import Estimate
from bcs_symbolic.applied.data.rule import Codes, Rule, Sample
from bcs_symbolic.applied.planning.bayes import MAX_CLASSES, bayes_errors
from bcs_symbolic.runtime.engine.functions import Floats

ROWS = ("apparent", "plugin", "e_A", "e_P", "leave_one_out", "bootstrap", "debiased", "blended")
# How far an assumption may move a held-out estimate, in standard errors. However wrong it is, its
# squared bias is then at most a sixteenth of the variance.
_PULL = 0.25

_Rows = tuple[dict[str, Floats], list[str]]


@dataclass(frozen=True, eq=False)
class ErrorEstimate:
    """The error of a rule on new subjects.

    Attributes
    ----------
    overall, per_class
        The headline figure. `overall` weights the classes by the rule's priors.
    interval
        A 95% interval for the trained rule's actual overall error.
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
        The row of `table` that gave the headline, "blended" or "leave_one_out", and why.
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
    auc: float | None
    held_out_scores: Floats = field(repr=False)
    codes: Codes = field(repr=False)
    _known_rows: dict[str, Floats] = field(repr=False)
    _other_rows: Callable[[], _Rows] = field(repr=False)

    @property
    def sensitivity(self) -> float | None:
        return float(1 - self.per_class[1]) if len(self.classes) == 2 else None

    @property
    def specificity(self) -> float | None:
        return float(1 - self.per_class[0]) if len(self.classes) == 2 else None

    @cached_property
    def _rows(self) -> _Rows:
        rows, notes = self._other_rows()
        if lost := np.isnan(self.held_out_scores[:, 0]).sum():
            notes = [
                *notes,
                f"Leave-one-out counts {lost} as wrong: without them the fit is singular.",
            ]
        return rows | self._known_rows, notes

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
    fitted = clone(classifier)
    sample = fitted._train(X, y)
    return fitted.classes_, sample, fitted._rule


def estimate_error(
    classifier: BCSClassifier | Pipeline, X: ArrayLike, y: ArrayLike
) -> ErrorEstimate:
    """Estimate how often the classifier, trained on X and y, will misclassify new subjects.

    Only the classifier's settings are read, so it may be fitted or not. The result is the same
    on every call. A Pipeline that ends in the classifier gets held-out estimates, with every step
    refitted; its random steps, if any, need their own seeds.
    """
    if isinstance(classifier, Pipeline):
        return _of_pipeline(classifier, X, y)
    classes, sample, rule = train(classifier, X, y)
    _check_spare_subjects(classes, rule)
    scores = resampling.held_out_scores(sample, rule)
    held_out = _HeldOut(classes, sample.codes, rule, scores, sample.priors is None)
    return held_out.estimate(model_based.obstacle(rule), partial(_further_rows, sample, rule))


def _of_pipeline(pipeline: Pipeline, X: ArrayLike, y: ArrayLike) -> ErrorEstimate:
    if not isinstance(last := _last_step(pipeline), BCSClassifier):
        raise ValueError(f"the Pipeline must end in a BCSClassifier, but ends in {last!r}")
    fitted = clone(pipeline).fit(X, y)
    classes, codes = np.unique(np.ravel(y), return_inverse=True)
    rule = _last_step(fitted)._rule
    _check_spare_subjects(classes, rule)
    scores = resampling.pipeline_scores(pipeline, X, np.ravel(y), codes)
    reason = "the formulas do not cover a Pipeline's other steps"
    notes = [f"Only the apparent and held-out errors: {reason}."]
    if (folds := resampling.pipeline_folds(len(codes))) < len(codes):
        notes.append(f"At this size the subjects are left out in {folds} groups, not one by one.")
    rows = {"apparent": resampling.class_errors(fitted.predict_log_proba(X), codes)}
    held_out = _HeldOut(classes, codes, rule, scores, last.priors is None and folds == len(codes))
    return held_out.estimate(reason, partial(copy, (rows, notes)))


def _last_step(step: Any) -> Any:
    return _last_step(step[-1]) if isinstance(step, Pipeline) and len(step) else step


def _check_spare_subjects(classes: NDArray, rule: Rule) -> None:
    block = rule.blocks[0]
    n, (k, _, m) = rule.sizes.sum(), block.means.shape
    if rule.sizes.min() < 2:
        label = classes.tolist()[rule.sizes.argmin()]
        raise ValueError(f"class {label!r} has one subject; estimating its error takes two")
    if not block.shrinkage and n - 1 - k < m:
        raise ValueError(
            f"{n} subjects in {k} classes only just fit {m} variables, and none can be left out "
            "to test the rule; use shrinkage or fewer variables"
        )


class _HeldOut(NamedTuple):
    """A trained rule, and its subjects' scores under the rules trained without them."""

    classes: NDArray
    codes: Codes
    rule: Rule
    scores: Floats
    priors_move: bool  # leaving a subject out lowered the prior of its own class

    def estimate(self, obstacle: str | None, other_rows: Callable[[], _Rows]) -> ErrorEstimate:
        classes, codes, rule, scores, priors_move = self
        # The rule that is being judged has the whole sample's priors.
        restored = scores + priors_move * np.diag(np.log(rule.sizes / (rule.sizes - 1)))[codes]
        rows = {"leave_one_out": resampling.class_errors(scores, codes)}
        counted = float(rule.priors @ rows["leave_one_out"])
        if obstacle:
            method, reason = "leave_one_out", obstacle
            interval = resampling.held_out_interval(counted, rule)
        else:
            model = model_based.debiased(rule)
            blend, reason = _blend(restored, codes, model, rule)
            method, interval = "blended", blend.interval
            rows |= {"debiased": model.per_class, "blended": blend.per_class}
        return ErrorEstimate(
            overall=float(rule.priors @ rows[method]),
            per_class=rows[method].copy(),
            interval=interval,
            method=method,
            reason=reason,
            leave_one_out=counted,
            classes=classes,
            priors=rule.priors.copy(),
            per_class_interval=resampling.class_intervals(rows[method], rule.sizes),
            auc=resampling.auc(restored, codes) if len(classes) == 2 else None,
            held_out_scores=scores,
            codes=codes,
            _known_rows=rows,
            _other_rows=other_rows,
        )


def _reach(first: Any, second: Any, trials: Any) -> Any:
    middle = (first + second) / 2
    return _PULL * np.sqrt(middle * (1 - middle) / trials)


def _blend(scores: Floats, codes: Codes, model: Estimate, rule: Rule) -> tuple[Estimate, str]:
    """The mean of the held-out and the model's figures, with less of the model if they differ.

    The model cannot tell which class bears the errors, so it moves them all alike.
    """
    counted = resampling.class_errors(scores, codes)
    smoothed = resampling.smoothed_errors(scores, codes)
    limit = _reach(counted, smoothed, rule.sizes)  # scores on a few values are not smooth
    errors = smoothed.clip(counted - limit, counted + limit)
    held_out, modelled = float(rule.priors @ errors), float(rule.priors @ model.per_class)
    # Where the class means nearly coincide, leaving a subject out turns the rule against it. So a
    # figure more than a standard error worse than any guessing is that artefact, and no evidence.
    guessing = 1 - rule.priors.min()
    held_out = min(held_out, guessing + np.sqrt(guessing * (1 - guessing) / len(codes)))
    gap, reach = modelled - held_out, _reach(held_out, modelled, resampling.effective_size(rule))
    weight = 0.5 if abs(gap) <= 2 * reach else reach / abs(gap)
    overall = held_out + weight * gap
    both = [resampling.held_out_interval(held_out, rule), model.interval]
    limits = np.array([1 - weight, weight]) @ both
    # The blend stays close to the held-out figure, so a vague model does not make it less certain.
    low, high = (overall + (limits - overall) * min(1, np.ptp(both[0]) / np.ptp(limits))).tolist()
    # The overall error is linear in a common shift, between those that take a class to 0 or 1.
    shifts = np.sort(np.r_[-errors, 1 - errors])
    shift = np.interp(overall, (errors + shifts[:, None]).clip(0, 1) @ rule.priors, shifts)
    reason = (
        f"the held-out scores give {held_out:.1%}, and the model, "
        f"with a weight of {weight:.2f}, gives {modelled:.1%}"
    )
    return Estimate((errors + shift).clip(0, 1), (low, high)), reason


def _further_rows(sample: Sample, rule: Rule) -> _Rows:
    rows, notes = {}, []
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
    optimism, tried = resampling.bootstrap_optimism(sample, rule)
    if 2 * len(optimism) >= tried:
        rows["bootstrap"] = (apparent + optimism.mean(axis=0)).clip(0, 1)
        if model_based.dimension_ratio(rule) > model_based.FIRST_ORDER:
            notes.append("With this many variables the bootstrap is optimistic too.")
    if lost := tried - len(optimism):
        notes.append(f"{lost} of {tried} bootstrap resamples were singular.")
    if sample.shrinkage != 0 and not resampling.can_refit(sample):
        notes.append("At this size leave-one-out keeps the whole sample's shrinkage.")
    return rows, notes
