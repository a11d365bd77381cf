"""Subjects ready for the classifier, whichever layout they came in."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bcs_symbolic.applied.data.covariance import Floats
from bcs_symbolic.applied.data.csv_file import listed


@dataclass(frozen=True, eq=False)
class Dataset:
    """Subjects, with an account of how they were read.

    Attributes
    ----------
    X
        (subjects, sites, variables). Replicates without a site are averaged into one site.
    y
        The labels as text, or None if no label column was named.
    subjects, sites, variables
        The names along the axes of X.
    columns
        The columns that X came from.
    replicates
        The rows averaged into each site.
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

    @property
    def labels(self) -> NDArray:
        """`y`, for the uses that cannot do without it."""
        if self.y is None:
            raise ValueError("these subjects were read without a `label` column")
        return self.y

    def finished(self, complete: Any) -> "Dataset":
        """The complete subjects alone, with notes on the others."""
        gaps = Counter(
            dict(zip(self.variables, np.isnan(self.X).any(axis=1).sum(axis=0), strict=True))
        )
        worst = ", ".join(f"{name!r} ({count})" for name, count in (+gaps).most_common(3))
        advice = f" Most empty cells are in {worst}; `ignore` keeps those subjects." * bool(worst)
        if not complete.any():
            raise ValueError(f"every subject is incomplete.{advice}")
        dropped, notes = tuple(self.subjects[~complete]), list(self.notes)
        if dropped:
            counts = f"{len(dropped)} of {len(complete)}"
            notes.append(f"Dropped {counts} subjects as incomplete: {listed(dropped)}.{advice}")
        if self.y is not None:
            labels = sorted(set(self.y) - {""})
            if lost := sorted(set(labels) - set(self.y[complete])):
                notes.append(f"No complete subject is left in class {listed(lost)}.")
        return replace(
            self,
            X=np.ascontiguousarray(self.X[complete] if dropped else self.X),
            y=None if self.y is None else self.y[complete],
            subjects=self.subjects[complete],
            dropped=dropped,
            notes=tuple(notes),
        )
