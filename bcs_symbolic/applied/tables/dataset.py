"""Subjects ready for the classifier, whichever layout they came in."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bcs_symbolic.runtime.engine.functions import Floats

from .csv_file import listed


@dataclass(frozen=True, eq=False)
class Dataset:
    """Subjects, with an account of how they were read.

    Attributes
    ----------
    X
        (subjects, sites, variables). Replicates without a site are averaged into one site.
        NaN only with `keep_incomplete`. A covariate has its one value at every site.
    y
        The labels as text, or None if no label column was named.
    subjects, sites, variables
        The names along the axes of X.
    columns
        The columns that X came from, other than the covariates.
    covariates
        Each covariate's column, with its levels if it holds text.
    replicates
        The most rows that were averaged into a site.
    unequal
        Whether subjects differ in the sites, or the number of values, that they have.
    dropped
        The incomplete subjects that were left out.
    notes
        Everything that was skipped or left out, in sentences.
    """

    X: Floats
    y: NDArray | None
    subjects: NDArray
    sites: tuple[str, ...]
    variables: tuple[str, ...]
    columns: tuple[str, ...]
    replicates: int = 1
    dropped: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    covariates: dict[str, tuple[str, ...]] = field(default_factory=dict)
    unequal: bool = False

    @property
    def labels(self) -> NDArray:
        """`y`, for the uses that cannot do without it."""
        if self.y is None:
            raise ValueError("these subjects were read without a `label` column")
        return self.y

    @property
    def averages(self) -> Floats:
        """Each subject's own average of the values that it has, (subjects, 1, variables)."""
        return (np.nanmean if self.unequal else np.mean)(self.X, axis=1, keepdims=True)

    def with_covariates(
        self, levels: dict[str, tuple[str, ...]], values: dict[str, Floats]
    ) -> "Dataset":
        if not values:
            return self
        added = np.repeat(np.transpose([*values.values()])[:, None], len(self.sites), axis=1)
        X, names = np.concatenate([self.X, added], axis=2), (*self.variables, *values)
        return replace(self, X=X, variables=names, covariates=levels)

    def take(self, kept: Any) -> "Dataset":
        if kept.all():
            return self
        y = None if self.y is None else self.y[kept]
        return replace(self, X=self.X[kept], y=y, subjects=self.subjects[kept])

    def finished(self, complete: Any) -> "Dataset":
        """The complete subjects alone, with notes on the others."""
        empty = np.isnan(self.X[~complete])
        if self.X.shape[1] > 1:
            empty &= ~empty.all(axis=2, keepdims=True)  # a missing row is no column's fault
        gaps = Counter(dict(zip(self.variables, empty.any(axis=1).sum(axis=0), strict=True)))
        worst = ", ".join(f"{name!r} ({count})" for name, count in (+gaps).most_common(3))
        advice = (
            f" Most empty cells are in {worst}; `ignore` keeps those subjects." if worst else ""
        )
        if not complete.any():
            raise ValueError(f"every subject is incomplete.{advice}")
        dropped, notes = tuple(self.subjects[~complete]), list(self.notes)
        if dropped:
            counts = f"{len(dropped)} of {len(complete)} subjects as incomplete"
            if self.y is not None:
                counts += f" ({by_class(Counter(self.y[~complete]), Counter(self.y))})"
            notes.append(f"Dropped {counts}: {listed(dropped)}.{advice}")
        if self.y is not None:
            labels = sorted(set(self.y) - {""})
            if lost := sorted(set(labels) - set(self.y[complete])):
                notes.append(f"No complete subject is left in class {listed(lost)}.")
        kept = self.take(complete)
        return replace(kept, X=np.ascontiguousarray(kept.X), dropped=dropped, notes=tuple(notes))


def by_class(counts: Mapping[str, int], sizes: Mapping[str, int]) -> str:
    return ", ".join(
        f"{counts.get(label, 0)} of {size} in class {label!r}" if label else f"{size} with no class"
        for label, size in sorted(sizes.items())
    )
