"""The free, constant and flat rules on one data set, with and without shrinkage."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bcs_symbolic.applied.data.classifier import BCSClassifier
from bcs_symbolic.applied.data.covariance import SingularError
from bcs_symbolic.applied.data.errors import ErrorEstimate, estimate_error
from bcs_symbolic.applied.data.held_out import calibrated, cost_of_choosing
from bcs_symbolic.applied.data.rule import changing
from bcs_symbolic.applied.tables.csv_file import listed
from bcs_symbolic.applied.tables.dataset import Dataset
from bcs_symbolic.runtime.designs import MOST_CLASSES
from bcs_symbolic.runtime.engine.functions import Floats

MAX_VARIABLES = 1000  # the order of a rule's covariance matrix


class Candidate(NamedTuple):
    """One rule: "free", "constant" or "flat", and whether it is shrunk."""

    kind: str
    shrunk: bool
    priors: str | None

    @property
    def name(self) -> str:
        return f"{self.kind}-shrunk" if self.shrunk else self.kind

    def classifier(self) -> BCSClassifier:
        means = "constant" if self.kind == "constant" else "free"
        return BCSClassifier(means, self.priors, "auto" if self.shrunk else None)

    def usable(self, data: Dataset) -> Dataset:
        """The subjects that the rule can take: only an average does without some of the values."""
        return data if self.kind == "constant" else data.take(~np.isnan(data.X).any(axis=(1, 2)))

    def values(self, data: Dataset, training: Dataset) -> Floats:
        if self.kind == "flat":
            sites, variables = _flat_columns(training)
            return data.X[:, sites, variables][:, None]
        return data.averages if self.kind == "constant" else data.X

    def estimate(self, data: Dataset) -> ErrorEstimate:
        used = self.usable(data)
        if lost := sorted(set(data.labels) - set(used.labels)):
            raise ValueError(f"no subject in class {listed(lost)} has every site and value")
        values = self.values(used, used)
        if values.shape[2] > MAX_VARIABLES:
            raise ValueError(f"{values.shape[2]} variables are over the limit of {MAX_VARIABLES}")
        try:
            return estimate_error(self.classifier(), values, used.labels)
        except SingularError as error:
            cells = zip(*_flat_columns(used), strict=True)
            flat = [f"{data.variables[j]} at {data.sites[site]}" for site, j in cells]
            error.names = flat if self.kind == "flat" else data.variables
            raise


def _flat_columns(data: Dataset) -> tuple[np.ndarray, ...]:
    """The site and variable of each of the flat rule's columns. A covariate comes once."""
    used = np.zeros(data.X.shape[1:], bool)
    used[0] = used[:, changing(data.X)] = True
    return used.nonzero()


class Comparison(NamedTuple):
    """Each rule's estimate or the reason it has none, and the rule chosen for further use.

    `ranked` are the rules that it was chosen from, and `correction` what that adds to its error.
    """

    data: Dataset
    estimates: dict[str, ErrorEstimate]
    refusals: dict[str, str]
    chosen: Candidate
    ranked: list[str]
    correction: float

    @property
    def headline(self) -> ErrorEstimate:
        """The chosen rule's estimate, corrected. Choosing is no reason to raise a lower limit."""
        found, raised = self.estimates[self.chosen.name], np.array([0, self.correction])
        low, high = np.minimum(found.interval + raised, 1).tolist()
        return replace(
            found,
            overall=min(found.overall + self.correction, 1.0),
            per_class=np.minimum(found.per_class + self.correction, 1),
            interval=(low, high),
            per_class_interval=np.minimum(found.per_class_interval + raised, 1),
        )

    @property
    def takes_unequal(self) -> bool:
        """Whether the chosen rule was tested on subjects with unequal numbers of values."""
        return self.chosen.kind == "constant" and self.data.unequal

    def classify(self, new: Dataset) -> pd.DataFrame:
        """Each new subject's class and calibrated posterior probabilities under the chosen rule."""
        rule, old = self.chosen, self.chosen.usable(self.data)
        if old.replicates > 1:
            alike = old.unequal or new.replicates >= old.replicates
        else:
            alike = (
                set(new.sites) <= set(old.sites) if self.takes_unequal else new.sites == old.sites
            )
        if not alike:
            found, needed = (
                f"{x.replicates} replicates" if x.replicates > 1 else f"sites {listed(x.sites)}"
                for x in (new, old)
            )
            raise ValueError(f"the new subjects have {found}, but the rule needs {needed}")
        fitted = rule.classifier().fit(rule.values(old, old), old.labels)
        scores = fitted.predict_log_proba(rule.values(new, old))
        posteriors = calibrated(scores, self.estimates[rule.name])
        columns = {f"P({label})": p for label, p in zip(fitted.classes_, posteriors.T, strict=True)}
        best = fitted.classes_[scores.argmax(axis=1)]
        return pd.DataFrame({"subject": new.subjects, "class": best, **columns})


def compare(data: Dataset, *, priors: str | None = None, rule: str | None = None) -> Comparison:
    """Estimate every rule's error, and choose `rule` or else the one with the lowest."""
    check_classes(data)
    kinds = ["free", "constant", "flat"]
    if len(data.sites) == 1:  # the three rules coincide
        kinds = ["constant" if data.replicates > 1 else "free"]
    rules = [Candidate(kind, shrunk, priors) for kind in kinds for shrunk in (False, True)]
    # One variable has nothing to shrink.
    rules = [x for x in rules if not x.shrunk or x.kind == "flat" or len(data.variables) > 1]
    candidates = {candidate.name: candidate for candidate in rules}
    if rule is not None and rule not in candidates:
        raise ValueError(
            f"for these data `rule` is one of {listed(candidates)}; at one site the rules "
            "coincide, and one variable leaves nothing to shrink"
        )
    estimates, refusals = {}, {}
    for name, candidate in candidates.items():
        try:
            estimates[name] = candidate.estimate(data)
        except ValueError as error:
            refusals[name] = str(error)
    if not estimates or rule in refusals:
        # The second rule is shrunk, and so fails only for a cause that shrinkage cannot cure.
        cause = refusals[rule or rules[:2][-1].name]
        hint = "; a column that numbers the replicates is the `site`" if data.replicates > 1 else ""
        raise ValueError(f"{cause} (choose columns with `variables` or `ignore`{hint})")
    # Those who miss a visit are seldom like the rest, so errors on fewer subjects do not compare.
    most = max(len(found.codes) for found in estimates.values())
    ranked = [rule] if rule else [name for name in estimates if len(estimates[name].codes) == most]
    name = min(ranked, key=lambda name: round(estimates[name].overall, 12))
    correction = cost_of_choosing([estimates[name] for name in ranked])
    return Comparison(data, estimates, refusals, candidates[name], ranked, correction)


def check_classes(data: Dataset) -> None:
    sizes = Counter(data.labels)
    if len(sizes) == 1:
        raise ValueError(f"all subjects are in one class, {listed(sizes)}; `label` needs two")
    if len(sizes) > MOST_CLASSES:
        raise ValueError(
            f"the `label` column has {len(sizes)} classes; the limit is {MOST_CLASSES}"
        )
    for subject, label in zip(data.subjects, data.labels, strict=True):
        if sizes[label] == 1:
            raise ValueError(
                f"class {label!r} has one subject, {subject!r}; correct the label or remove it"
            )
