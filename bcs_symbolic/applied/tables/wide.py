"""Wide data: one row for each subject."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from bcs_symbolic.runtime.engine.arguments import whole_number
from bcs_symbolic.runtime.engine.functions import Floats

from .columns import Source, Table
from .csv_file import folded, listed
from .dataset import Dataset
from .suspects import words

ORDERS = ("by-site", "by-variable")

_ID = re.compile(r"(subject|patient|participant|animal|sample|record)?[ _.]?id|subject|patient")


def from_wide(
    source: Source,
    *,
    label: str | None,
    n_sites: int,
    order: str | None = None,
    subject: str | None = None,
    variables: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    covariates: Sequence[str] | Mapping[str, Sequence[str]] = (),
    drop_incomplete: bool = False,
    encoding: str = "utf-8-sig",
    decimal: str | None = None,
    missing: Sequence[str | float] = (),
    literal: Sequence[str | float] = (),
) -> Dataset:
    """Read a data frame or CSV file that has one row for each subject.

    Parameters
    ----------
    n_sites
        The sites, times or replicates that the columns cover.
    order
        "by-site" for columns a1 b1 a2 b2, and "by-variable" for a1 a2 b1 b2. Never guessed.
    subject
        The column of subject ids. Without it subjects are named by their line or row.

    The other arguments are those of `from_long`.
    """
    u = whole_number("n_sites", n_sites)
    table = Table(source, [label, subject], variables, ignore, encoding, decimal, missing, literal)
    labels = None if label is None else table.labels(label)
    if label is not None and labels is not None and labels.names[0] == "" and not drop_incomplete:
        raise table.no_class(label, labels.codes.argmin())
    levels, described = table.covariates(covariates)
    columns, values = table.variables()
    if subject is None and variables is None:
        _refuse_repeated_ids(table)
    layout = _layout(columns, u, order)
    subjects = _subjects(table, subject, values)
    empty, names = np.isnan([*values, *described.values()]).T, [*columns, *described]
    if empty.any() and not drop_incomplete:
        row, j = np.argwhere(empty)[0]
        who = "" if subject is None else f" for subject {subjects[row]!r}"
        raise ValueError(
            f"{table.place(row)}: {names[j]!r} is empty{who}; fill it or use `drop_incomplete`"
        )
    y = None if labels is None else labels.names[labels.codes]
    data = Dataset(
        X=values.T[:, layout],
        y=y,
        subjects=subjects,
        sites=tuple(str(site + 1) for site in range(u)),
        variables=tuple("/".join(columns[j] for j in group) for group in layout.T),
        columns=tuple(columns),
        notes=tuple(table.notes),
    )
    return data.with_covariates(levels, described).finished(~empty.any(axis=1) & (y != ""))


def _subjects(table: Table, subject: str | None, values: Floats) -> np.ndarray:
    """The name of each row's subject."""
    if subject is None:
        _note_repeats(table, values)
        return np.array([table.place(row) for row in range(values.shape[1])], dtype=object)
    ids = table.key(subject)
    for row in np.flatnonzero(np.bincount(ids.codes)[ids.codes] > 1):
        again = np.flatnonzero(ids.codes == ids.codes[row])[1]
        raise ValueError(
            f"subject {ids.at(row)!r} is on {table.place(row)} and {table.place(again)}; "
            "remove the duplicate, or omit `n_sites` if the data are long"
        )
    return ids.names[ids.codes]


def _refuse_repeated_ids(table: Table) -> None:
    """A subject taken for several would flatter every rule."""
    accounted = set(map(folded, [*table.keys, *table.ignore]))
    for j, name in enumerate(table.header):
        unnamed = folded(name) not in accounted and _ID.fullmatch(folded(name))
        if unnamed and not table.frame.iloc[:, j].is_unique:
            raise ValueError(f"{name!r} looks like an id; name it as the `subject`, or `ignore` it")


def _layout(columns: list[str], u: int, order: str | None) -> np.ndarray:
    """The column of each site and variable."""
    m, extra = divmod(len(columns), u)
    if extra:
        raise ValueError(
            f"{len(columns)} numeric columns do not divide into {u} sites: {listed(columns, 30)}; "
            "check `n_sites`, name the `subject` column, or `ignore` what is no measurement"
        )
    if order not in ORDERS and (order is not None or min(m, u) > 1):
        raise ValueError(
            f"state the `order` of the columns {listed(columns)}: by-site if all variables of the "
            "first site come first, by-variable if all sites of the first variable do"
        )
    layout = np.arange(m * u).reshape((u, m), order="F" if order == "by-variable" else "C")
    if min(m, u) > 1 and (readings := list(_named_layouts(columns, u, m))):
        best = max(readings, key=lambda named: (named == layout).sum())
        if (best != layout).any():
            groups = ("/".join(columns[j] for j in group) for group in layout.T)
            right = best.ravel(order="F" if order == "by-variable" else "C")
            raise ValueError(
                f"the columns' names contradict the `order` {order}, which makes the variables "
                f"{listed(groups)}; check it and `n_sites`, or list the `variables` as "
                f"{listed((columns[j] for j in right), 30)}"
            )
    return layout


def _named_layouts(columns: list[str], u: int, m: int) -> Iterator[np.ndarray]:
    """The layouts in which some words of each name give its site, and the others its variable."""
    names = [words(column) for column in columns]
    longest = max(map(len, names))
    parts = [slice(k) for k in range(1 - longest, longest)]
    parts += [slice(k, k + 1) for k in range(1, longest - 1)]
    for part in parts:
        inner = [" ".join(name[part]) for name in names]
        outer = [" ".join(name[: part.start or 0] + name[part.stop :]) for name in names]
        one, other = (pd.factorize(np.array(texts, dtype=object))[0] for texts in (inner, outer))
        for sites, variables in (one, other), (other, one):
            if (sites.max(), variables.max()) == (u - 1, m - 1):
                layout = np.full((u, m), -1)
                layout[sites, variables] = np.arange(u * m)
                if layout.min() >= 0:
                    yield layout


def _note_repeats(table: Table, values: Floats) -> None:
    """Without ids, equal rows may be a duplicate or two subjects who measured the same."""
    repeats = np.flatnonzero(
        pd.util.hash_pandas_object(pd.DataFrame(values.T), index=False).duplicated()
    )
    if len(repeats):
        places = listed(map(table.place, repeats))
        table.notes.append(f"Kept, though they duplicate an earlier row's values: {places}.")
