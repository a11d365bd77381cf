"""Long data: one row for each subject and site."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bcs_symbolic.applied.tables.columns import Codes
from bcs_symbolic.runtime.engine.functions import Floats

from .columns import Key, Source, Table
from .csv_file import listed
from .dataset import Dataset
from .sites import grid, irregular, refuse_repeats

_PACKED = re.compile(r"(.+)([^0-9A-Za-z])\d+")
_IDS_EXAMINED = 1000


def from_long(
    source: Source,
    *,
    label: str | None,
    subject: str | Sequence[str],
    site: str | None = None,
    split: str | None = None,
    first: int | None = None,
    variables: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    covariates: Sequence[str] | Mapping[str, Sequence[str]] = (),
    drop_incomplete: bool = False,
    keep_incomplete: bool = False,
    encoding: str = "utf-8-sig",
    decimal: str | None = None,
    missing: Sequence[str | float] = (),
    literal: Sequence[str | float] = (),
) -> Dataset:
    """Read a data frame or CSV file that has one row for each subject and site, in any order.

    Parameters
    ----------
    label
        The column of classes, or None for subjects that are yet to be classified. One row
        of each subject is enough to give it.
    subject
        The column, or columns, that identify a subject.
    site
        The column of sites, times or replicate numbers. Without it replicates have no order, so
        each subject's are averaged, however many, and only constant means apply.
    split
        In place of `site`, the separator before a site that ends each id, as in S01_3.
    first
        Keep each subject's first so many sites by number or date, as visits 1, 2, ...
    variables, ignore
        The columns to use, or not to use. By default every numeric column is a variable unless
        it never changes within a subject.
    covariates
        Further columns with one value for each subject, like age or sex. Text is coded as 0 or 1
        for each level after the first. To code new subjects alike, pass a `Dataset.covariates`.
    drop_incomplete
        Drop the subjects that lack a site or a value, instead of refusing them.
    keep_incomplete
        Keep them, with NaN in X, if they have some value of every variable. Where subjects have no
        sites in common, average their rows.
    encoding, decimal
        A file's encoding, and its decimal mark where the numbers leave that in doubt.
    missing, literal
        Codes that stand for an empty cell, like -999; and values that only look like such codes,
        like a class named NA.
    """
    id_columns: list = list(subject) if isinstance(subject, list | tuple) else [subject]
    keys = [*id_columns, site, *([] if label in id_columns else [label])]
    table = Table(source, keys, variables, ignore, encoding, decimal, missing, literal)
    ids, sites = _subjects_and_sites(table, id_columns, site, split)
    labels = None if label is None else _labels(table, table.labels(label), ids)
    if label is not None and labels is not None and "" in labels and not drop_incomplete:
        raise table.no_class(label, np.argmax(labels[ids.codes] == ""))
    levels, described = table.covariates(covariates)
    names, values = table.variables()
    if variables is None and len(ids.codes) > len(ids.names):
        names, values = _without_subject_constants(table, names, values, ids)
    why = _why_averaged(table, ids, sites, values, first, keep_incomplete)
    if sites is None or why:
        X, replicates, unequal = _averages(table, ids, values, why)
        site_names: tuple[str, ...] = ("average" if replicates > 1 else "1",)
        unequal |= sites is not None
    else:
        rows, site_names = grid(table, ids, sites, first)
        X, replicates = np.moveaxis(values.take(rows, axis=1), 0, -1), 1
        X[rows < 0] = np.nan
        unequal = not drop_incomplete and bool(np.isnan(X).any())
        if unequal:
            gap = _gap(table, ids, rows, np.isnan(X), site_names, names)
            if not keep_incomplete:
                raise ValueError(f"{gap} or use `drop_incomplete`")
            table.notes.append(f"Only constant means use every subject: {gap} to rank all rules.")
    fixed = {name: _covariate(table, ids, name, x) for name, x in described.items()}
    data = Dataset(
        X, labels, ids.names, site_names, (*names,), (*names,), replicates, unequal=unequal
    ).with_covariates(levels, fixed)
    if drop_incomplete:
        incomplete = np.isnan(data.X).any(axis=(1, 2))
    else:  # any gap that is left is one to keep
        _refuse_absent_variables(table, ids, data)
        incomplete = np.zeros(len(data.X), bool)
    if keep_incomplete and not why and np.any(incomplete & ~_absent(data).any(axis=1)):
        table.notes.append("Without `drop_incomplete`, constant means keep those who miss a site.")
    return replace(data, notes=(*table.notes,)).finished(~incomplete & (labels != ""))


def _why_averaged(
    table: Table, ids: Key, sites: Key | None, values: Floats, first: int | None, keep: bool
) -> str:
    """Why each subject's rows must be averaged; empty if they can be lined up by site."""
    if sites is None:
        if first is not None:
            raise ValueError("`first` needs a `site` column or `split` to order the rows")
        _check_duplicates(table, ids, values)
        return "they have no order without a `site` column"
    refuse_repeats(table, ids, sites)
    cause = irregular(ids, sites) if first is None else None
    if cause and not keep:
        raise ValueError(f"unequal sites: {cause}; or `ignore` the column to average them")
    return cause or ""


def _subjects_and_sites(
    table: Table, columns: list, site: str | None, split: str | None
) -> tuple[Key, Key | None]:
    if not columns:
        raise ValueError("name at least one `subject` column")
    ids = table.key(columns[0])
    for other in map(table.key, columns[1:]):
        codes, pairs = pd.factorize(ids.codes * len(other.names) + other.codes)
        left, right = np.divmod(pairs, len(other.names))
        ids = Key.of(ids.names[left] + " / " + other.names[right], codes)
    if split is None:
        if site is None and len(ids.codes) == len(ids.names):
            _refuse_packed_ids(ids)
        return ids, None if site is None else table.key(site)
    if site is not None or not split:
        raise ValueError("`split` takes a separator, and replaces `site`")
    parts = np.array([name.rpartition(split) for name in ids.names], dtype=object)
    for name in ids.names[(parts == "").any(axis=1)]:
        raise ValueError(f"cannot `split` {name!r} at {split!r} into a subject and a site")
    return Key.of(parts[:, 0], ids.codes), Key.of(parts[:, 2], ids.codes)


def _refuse_packed_ids(ids: Key) -> None:
    """Replicates taken for subjects would make every estimate optimistic."""
    names = ids.names[:_IDS_EXAMINED]
    found = [match for name in names if (match := _PACKED.fullmatch(name))]
    if len(found) == len(names) and 3 < len({m[1] for m in found}) <= len(found) / 2:
        raise ValueError(
            f"every id is on one row, and ids like {listed(ids.names[:2])} seem to end in a "
            f"replicate number; if so use `split` {found[0][2]!r}, and if not `n_sites` 1"
        )


def _own_rows(ids: Key, present: NDArray) -> Codes:
    """For each subject, a row that has a value if any of its rows does."""
    rows = np.empty(len(ids.names), np.intp)
    for chosen in np.flatnonzero(~present), np.flatnonzero(present):
        rows[ids.codes[chosen]] = chosen
    return rows


def _changes(ids: Key, values: NDArray, present: NDArray) -> Iterator[tuple[np.intp, np.intp]]:
    """Pairs of rows that give one subject two values."""
    others = _own_rows(ids, present)[ids.codes]
    return ((row, others[row]) for row in np.flatnonzero(present & (values != values[others])))


def _labels(table: Table, labels: Key, ids: Key) -> NDArray:
    present = (labels.names != "")[labels.codes]
    for row, other in _changes(ids, labels.codes, present):
        raise ValueError(
            f"subject {ids.at(row)!r} is {labels.at(row)!r} on {table.place(row)} but "
            f"{labels.at(other)!r} on {table.place(other)}; correct the label, or if ids restart "
            "in each class, add the label column to `subject`"
        )
    return labels.names[labels.codes[_own_rows(ids, present)]]


def _covariate(table: Table, ids: Key, name: str, values: Floats) -> Floats:
    for row, other in _changes(ids, values, ~np.isnan(values)):
        raise ValueError(
            f"covariate {name!r} of subject {ids.at(row)!r} differs between {table.place(row)} and "
            f"{table.place(other)}; correct it, or code it as numbers and make it a variable"
        )
    return values[_own_rows(ids, ~np.isnan(values))]


def _without_subject_constants(
    table: Table, names: list[str], values: Floats, ids: Key
) -> tuple[list[str], Floats]:
    """Leave out columns like sex or age at entry, which describe the subject and not the visit."""
    varies = np.array([any(_changes(ids, x, ~np.isnan(x))) for x in values])
    if varies.all():
        return names, values
    fixed = listed(np.array(names)[~varies], 100)
    if not varies.any():
        raise ValueError(f"no variable changes within a subject: {fixed} are constant")
    table.notes.append(
        f"Left out, since they are constant within every subject: {fixed}. Any that are known "
        "before the class can be `covariates`."
    )
    return np.array(names)[varies].tolist(), values[varies]


def _check_duplicates(table: Table, ids: Key, values: Floats) -> None:
    hashes = pd.util.hash_pandas_object(pd.DataFrame(values.T, ids.codes))
    if not len(repeats := np.flatnonzero(hashes.duplicated())):
        return
    counts = np.bincount(ids.codes)
    if np.ptp(counts) and not np.ptp(np.bincount(np.delete(ids.codes, repeats))):
        row = repeats[counts[ids.codes[repeats]].argmax()]
        raise ValueError(
            f"unequal replicates: subject {ids.at(row)!r} has {counts.max()} where others have "
            f"{counts.min()}; remove {table.place(row)}, a duplicate"
        )
    subjects = listed(ids.names[np.unique(ids.codes[repeats])])
    table.notes.append(f"Kept, though two rows are the same: subject {subjects}.")


def _averages(table: Table, ids: Key, values: Floats, why: str) -> tuple[Floats, int, bool]:
    """Each subject's averages as one site; the most rows in one; and whether any has fewer."""
    rows, X = np.bincount(ids.codes), np.empty((len(ids.names), 1, len(values)))
    for j, x in enumerate(values):
        order = np.argsort(x)  # so that the order of the rows cannot change the rounding
        X[:, 0, j] = pd.Series(x[order]).groupby(ids.codes[order]).mean()
    most, empty = int(rows.max()), int(np.isnan(values).sum())
    if most > 1:
        span = f"{rows.min()} to {most}" if rows.min() < most else str(most)
        skipped = f", skipping {empty} empty cells" if empty else ""
        table.notes.append(f"Averaged each subject's {span} rows{skipped}: {why}.")
    return X, most, most > 1 and bool(empty or np.ptp(rows))


def _gap(
    table: Table, ids: Key, rows: Codes, empty: NDArray, sites: Sequence[str], names: list[str]
) -> str:
    for i, s in np.argwhere(rows < 0):
        return (
            f"subject {ids.names[i]!r} has no row for site {sites[s]!r}, and "
            f"{(rows < 0).any(axis=1).sum()} of {len(rows)} subjects miss a site; add the rows"
        )
    i, s, j = np.argwhere(empty)[0]
    return (
        f"{table.place(rows[i, s])}: {names[j]!r} is empty for subject {ids.names[i]!r}, and "
        f"{empty.any(axis=(1, 2)).sum()} of {len(rows)} subjects have empty cells; fill them or "
        "`ignore` the column"
    )


def _absent(data: Dataset) -> NDArray:
    """Whether a subject has no value at all of a variable, (subjects, variables)."""
    return np.asarray(np.isnan(data.X).all(axis=1))


def _refuse_absent_variables(table: Table, ids: Key, data: Dataset) -> None:
    absent = _absent(data)
    for i, j in np.argwhere(absent):
        columns = listed(np.array(data.variables)[absent.any(axis=0)], 100)
        raise ValueError(
            f"{table.place(np.argmax(ids.codes == i))}: {data.variables[j]!r} is empty for subject "
            f"{ids.names[i]!r}, and {absent.any(axis=1).sum()} of {len(absent)} subjects have no "
            f"value at all in one of {columns}; fill them, `ignore` those columns to keep every "
            "subject, or use `drop_incomplete`"
        )
