"""Long data: one row for each subject and site."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bcs_symbolic.applied.data.columns import Key, Source, Table
from bcs_symbolic.applied.data.covariance import Floats
from bcs_symbolic.applied.data.csv_file import listed
from bcs_symbolic.applied.data.dataset import Dataset
from bcs_symbolic.applied.data.rule import Codes
from bcs_symbolic.simulate import checks

_PACKED = re.compile(r"(.+)([^0-9A-Za-z])\d+")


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
    drop_incomplete: bool = False,
    encoding: str = "utf-8-sig",
    decimal: str | None = None,
    missing: Sequence[str | float] = (),
    literal: Sequence[str | float] = (),
) -> Dataset:
    """Read a data frame or CSV file that has one row for each subject and site, in any order.

    Parameters
    ----------
    label
        The column of classes, or None for subjects that are yet to be classified.
    subject
        The column, or columns, that identify a subject.
    site
        The column of sites, times or replicate numbers. Without it replicates have no order, so
        they are averaged and only constant means apply.
    split
        In place of `site`, the separator before a site that ends each id, as in S01_3.
    first
        Keep each subject's first so many sites in numerical order, as visits 1, 2, ...
    variables, ignore
        The columns to use, or not to use. By default every numeric column is a variable unless
        it never changes within a subject.
    drop_incomplete
        Drop the subjects that lack a site or a value, instead of refusing them.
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
    names, values = table.variables()
    if variables is None and len(ids.codes) > len(ids.names):
        names, values = _without_subject_constants(table, names, values, ids)
    if sites is None:
        if first is not None:
            raise ValueError("`first` needs a `site` column or `split` to order the rows")
        rows = _replicate_rows(table, ids, values, drop_incomplete)
        site_names: tuple[str, ...] = ("average" if rows.shape[1] > 1 else "1",)
    else:
        rows, site_names = _site_rows(table, ids, sites, first, drop_incomplete)
    X = np.moveaxis(values.take(rows, axis=1), 0, -1)
    X[rows < 0] = 0  # a missing row is no empty cell
    empty = np.isnan(X)
    if empty.any() and not drop_incomplete:
        i, s, j = np.argwhere(empty)[0]
        raise ValueError(
            f"{table.place(rows[i, s])}: {names[j]!r} is empty for subject {ids.names[i]!r}, and "
            f"{empty.any(axis=(1, 2)).sum()} of {len(X)} subjects have empty cells; fill them, "
            "`ignore` the column, or use `drop_incomplete`"
        )
    replicates = rows.shape[1] // len(site_names)
    if replicates > 1:
        X = np.sort(X, axis=1).mean(axis=1, keepdims=True)  # sorted, so that it rounds alike
        table.notes.append(
            f"Averaged the {replicates} replicates, which have no order without a `site` column."
        )
    return Dataset(
        X, labels, ids.names, site_names, (*names,), (*names,), replicates, notes=(*table.notes,)
    ).finished((rows >= 0).all(axis=1) & ~empty.any(axis=(1, 2)) & (labels != ""))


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
    found = [match for name in ids.names[:1000] if (match := _PACKED.fullmatch(name))]
    if len(found) == len(ids.names[:1000]) and 3 < len({m[1] for m in found}) <= len(found) / 2:
        raise ValueError(
            f"every id is on one row, and ids like {listed(ids.names[:2])} seem to end in a "
            f"replicate number; if so use `split` {found[0][2]!r}, and if not `n_sites` 1"
        )


def _some_row(ids: Key) -> Codes:
    rows = np.empty(len(ids.names), np.intp)
    rows[ids.codes] = np.arange(len(ids.codes))
    return rows


def _labels(table: Table, labels: Key, ids: Key) -> NDArray:
    rows = _some_row(ids)
    for row in np.flatnonzero(labels.codes != labels.codes[rows][ids.codes]):
        other = rows[ids.codes[row]]
        raise ValueError(
            f"subject {ids.at(row)!r} is {labels.at(row)!r} on {table.place(row)} but "
            f"{labels.at(other)!r} on {table.place(other)}; correct the label, or if ids restart "
            "in each class, add the label column to `subject`"
        )
    return labels.names[labels.codes[rows]]


def _without_subject_constants(
    table: Table, names: list[str], values: Floats, ids: Key
) -> tuple[list[str], Floats]:
    """Leave out columns like sex or age at entry, which describe the subject and not the visit."""
    same_subject = _some_row(ids)[ids.codes]
    varies = np.array(
        [
            ((x != x[same_subject]) & ~(np.isnan(x) & np.isnan(x[same_subject]))).any()
            for x in values
        ]
    )
    if varies.all():
        return names, values
    fixed = listed(np.array(names)[~varies], 100)
    if not varies.any():
        raise ValueError(f"no variable changes within a subject: {fixed} are constant")
    table.notes.append(f"Left out, since they are constant within every subject: {fixed}.")
    return np.array(names)[varies].tolist(), values[varies]


def _ranks(ids: Key, order: Codes) -> Codes:
    """Each row's place among its subject's, given an order that sorts rows by subject."""
    counts = np.bincount(ids.codes)
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.repeat(counts.cumsum() - counts, counts)
    return ranks


def _grid(ids: Key, places: Codes, width: int) -> Codes:
    """The row of each subject and place below `width`, or -1."""
    rows, kept = np.full((len(ids.names), width), -1), np.flatnonzero(places < width)
    rows[ids.codes[kept], places[kept]] = kept
    return rows


def _replicate_rows(table: Table, ids: Key, values: Floats, drop_incomplete: bool) -> Codes:
    counts = np.bincount(ids.codes)
    tally = np.bincount(counts)
    usual = len(tally) - 1 - int(tally[::-1].argmax())
    hashes = pd.util.hash_pandas_object(pd.DataFrame(values.T, ids.codes))
    repeats = np.flatnonzero(hashes.duplicated())
    for i in np.flatnonzero(counts > usual if drop_incomplete else counts != usual):
        own = repeats[ids.codes[repeats] == i]
        if counts[i] < usual:
            fix = "use `drop_incomplete`"
        elif len(own):
            fix = f"remove {table.place(own[0])}, a duplicate"
        else:
            fix = "name the `site` column and keep each subject's `first` few"
        raise ValueError(
            f"unequal replicates: subject {ids.names[i]!r} has {counts[i]} where {tally[usual]} "
            f"of {len(counts)} subjects have {usual}; {fix}"
        )
    if len(repeats):
        subjects = listed(ids.names[np.unique(ids.codes[repeats])])
        table.notes.append(f"Kept, though two rows are the same: subject {subjects}.")
    return _grid(ids, _ranks(ids, np.argsort(ids.codes)), usual)


def _site_rows(
    table: Table, ids: Key, sites: Key, first: int | None, drop_incomplete: bool
) -> tuple[Codes, tuple[str, ...]]:
    texts = pd.Series(sites.names, dtype=object).str.replace(",", ".")
    times = pd.to_numeric(texts, errors="coerce").to_numpy(float)
    in_time = np.argsort(times, kind="stable")
    sites = Key(np.argsort(in_time)[sites.codes], sites.names[in_time])
    cells = ids.codes * len(times) + sites.codes
    order = np.argsort(cells, kind="stable")
    for j in np.flatnonzero(np.diff(cells[order]) == 0):
        row, again = order[j : j + 2]
        raise ValueError(
            f"subject {ids.at(row)!r} has site {sites.at(row)!r} twice, on {table.place(row)} and "
            f"{table.place(again)}; remove the duplicate, or check `subject` and `site`"
        )
    if first is None:
        _check_common_sites(ids, sites)
        places, names = sites.codes, tuple(sites.names)
    else:
        for name in np.array(texts)[np.isnan(times)]:
            raise ValueError(f"`first` needs sites that are numbers, and {name!r} is not")
        places, count = _ranks(ids, order), checks.whole("`first`", first)
        if count > places.max() + 1:
            raise ValueError(
                f"`first` is {count}, but no subject has over {places.max() + 1} sites"
            )
        names = tuple(f"visit {place + 1}" for place in range(count))
        if later := (places >= count).sum():
            table.notes.append(f"Left out {later} rows after each subject's first {count}.")
    rows = _grid(ids, places, len(names))
    if (rows < 0).any() and not drop_incomplete:
        i, s = np.argwhere(rows < 0)[0]
        raise ValueError(
            f"subject {ids.names[i]!r} has no row for site {names[s]!r}, and "
            f"{(rows < 0).any(axis=1).sum()} of {len(rows)} subjects miss a site; add the rows or "
            "use `drop_incomplete`"
        )
    return rows, names


def _check_common_sites(ids: Key, sites: Key) -> None:
    """A site that few subjects have is surplus or mistyped, and no fault of the others."""
    visitors, counts = np.bincount(sites.codes), np.bincount(ids.codes)
    if 2 * visitors.min() < len(counts):
        row = np.argmax(sites.codes == visitors.argmin())
        span = " to ".join(map(str, sorted({counts.min(), counts.max()})))
        raise ValueError(
            f"unequal sites: subject {ids.at(row)!r} has site {sites.at(row)!r}, which only "
            f"{visitors.min()} of {len(counts)} have. Subjects have {span} rows; correct the site, "
            f"or keep each one's first few with `first` {int(np.median(counts))}"
        )
