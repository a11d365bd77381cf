"""The free, constant and flat rules on one data set, with and without shrinkage."""

from collections import Counter
from typing import NamedTuple

import pandas as pd

from bcs_symbolic.applied.data.classifier import BCSClassifier
from bcs_symbolic.applied.data.covariance import Floats, SingularError
from bcs_symbolic.applied.data.csv_file import listed
from bcs_symbolic.applied.data.dataset import Dataset
from bcs_symbolic.applied.data.errors import ErrorEstimate, estimate_error
from bcs_symbolic.simulate.checks import MOST_CLASSES

MAX_VARIABLES = 1000  # the order of a rule's covariance matrix


class Candidate(NamedTuple):
    """One rule: "free", "constant" or "flat", and whether it is shrunk."""

    kind: str
    shrunk: bool
    priors: str | None

    @property
    def name(self) -> str:
        return self.kind + "-shrunk" * self.shrunk

    def classifier(self) -> BCSClassifier:
        means = "constant" if self.kind == "constant" else "free"
        return BCSClassifier(means, self.priors, "auto" if self.shrunk else None)

    def values(self, data: Dataset) -> Floats:
        return data.X.reshape(len(data.X), 1, -1) if self.kind == "flat" else data.X

    def estimate(self, data: Dataset) -> ErrorEstimate:
        values = self.values(data)
        if values.shape[2] > MAX_VARIABLES:
            raise ValueError(f"{values.shape[2]} variables are over the limit of {MAX_VARIABLES}")
        try:
            return estimate_error(self.classifier(), values, data.labels)
        except SingularError as error:
            flat = [f"{name} at {site}" for site in data.sites for name in data.variables]
            error.names = flat if self.kind == "flat" else data.variables
            raise


class Comparison(NamedTuple):
    """Each rule's estimate or the reason it has none, and the rule chosen for further use."""

    data: Dataset
    estimates: dict[str, ErrorEstimate]
    refusals: dict[str, str]
    chosen: Candidate
    by_lowest_error: bool

    def classify(self, new: Dataset) -> pd.DataFrame:
        """Each new subject's class and posterior probabilities under the chosen rule."""
        if new.sites != self.data.sites or new.replicates != self.data.replicates:
            found, needed = (
                f"{x.replicates} replicates" if x.replicates > 1 else f"sites {listed(x.sites)}"
                for x in (new, self.data)
            )
            raise ValueError(f"the new subjects have {found}, but the rule needs {needed}")
        fitted = self.chosen.classifier().fit(self.chosen.values(self.data), self.data.labels)
        posteriors = fitted.predict_proba(self.chosen.values(new))
        columns = {f"P({label})": p for label, p in zip(fitted.classes_, posteriors.T, strict=True)}
        best = fitted.classes_[posteriors.argmax(axis=1)]
        return pd.DataFrame({"subject": new.subjects, "class": best, **columns})


def compare(data: Dataset, *, priors: str | None = None, rule: str | None = None) -> Comparison:
    """Estimate every rule's error, and choose `rule` or else the one with the lowest."""
    _check_classes(data)
    kinds = ["free", "constant", "flat"]
    if len(data.sites) == 1:  # the three rules coincide
        kinds = ["constant" if data.replicates > 1 else "free"]
    rules = [Candidate(kind, shrunk, priors) for kind in kinds for shrunk in (False, True)]
    # One variable has nothing to shrink.
    rules = [rule for rule in rules if not rule.shrunk or rule.values(data).shape[2] > 1]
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
        hint = "; a column that numbers the replicates is the `site`" * (data.replicates > 1)
        raise ValueError(f"{cause} (choose columns with `variables` or `ignore`{hint})")
    name = rule or min(estimates, key=lambda name: round(estimates[name].overall, 12))
    return Comparison(data, estimates, refusals, candidates[name], rule is None)


def _check_classes(data: Dataset) -> None:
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
