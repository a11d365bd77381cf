"""Long data's sites: their order in time, and the row that each subject has for each."""

import numpy as np
import pandas as pd

from bcs_symbolic.applied.tables.columns import Codes
from bcs_symbolic.runtime.engine.arguments import whole_number
from bcs_symbolic.runtime.engine.functions import Floats

from .columns import Key, Table
from .csv_file import listed

_DATES = [
    f"{day_and_month} {year}{time}"
    for time in ("", " %H:%M", " %H:%M:%S")
    for year in ("%Y", "%y")
    for day_and_month in ("%d %m", "%m %d", "%d %b", "%b %d", "%d %B", "%B %d")
]


def refuse_repeats(table: Table, ids: Key, sites: Key) -> None:
    cells = pd.Series(ids.codes * len(sites.names) + sites.codes)
    for again in np.flatnonzero(cells.duplicated()):
        row = np.argmax(cells == cells[again])
        raise ValueError(
            f"subject {ids.at(row)!r} has site {sites.at(row)!r} twice, on {table.place(row)} and "
            f"{table.place(again)}; remove the duplicate, or check `subject` and `site`"
        )


def irregular(ids: Key, sites: Key) -> str | None:
    """Why the subjects have no sites in common, if so. A rare site is no fault of the others."""
    visitors, counts = np.bincount(sites.codes), np.bincount(ids.codes)
    if 2 * visitors.min() >= len(counts):
        return None
    row = np.argmax(sites.codes == visitors.argmin())
    return (
        f"subject {ids.at(row)!r} has site {sites.at(row)!r}, which only {visitors.min()} of "
        f"{len(counts)} have; correct the site, or line up each subject's first few with `first` "
        f"{int(np.median(counts))}"
    )


def grid(table: Table, ids: Key, sites: Key, first: int | None) -> tuple[Codes, tuple[str, ...]]:
    """The row of each subject and site, or -1; and the names of the sites."""
    readings = _times(pd.Series(sites.names, dtype=object))
    if first is None:
        in_time = np.argsort(readings[0], kind="stable")
        places, names = np.argsort(in_time)[sites.codes], tuple(sites.names[in_time])
    else:
        places, count = _visit_numbers(ids, sites, readings), whole_number("`first`", first)
        if count > places.max() + 1:
            raise ValueError(
                f"`first` is {count}, but no subject has over {places.max() + 1} sites"
            )
        names = tuple(f"visit {place + 1}" for place in range(count))
        if later := (places >= count).sum():
            table.notes.append(f"Left out {later} rows after each subject's first {count}.")
    rows, kept = np.full((len(ids.names), len(names)), -1), np.flatnonzero(places < len(names))
    rows[ids.codes[kept], places[kept]] = kept
    return rows, names


def _times(texts: pd.Series) -> list[Floats]:
    """Every way to read all the sites as numbers or as dates; or else the best, with its NaNs."""
    numbers = pd.to_numeric(texts.str.replace(",", "."), errors="coerce").to_numpy(float)
    if not np.isnan(numbers).any():
        return [numbers]
    spaced = texts.str.replace(r"[-/., ]+", " ", regex=True)
    readings = [numbers]
    for cells, form in [(texts, "ISO8601"), *((spaced, form) for form in _DATES)]:
        dates = pd.to_datetime(cells, format=form, errors="coerce", utc=True)
        readings.append(dates.rank().to_numpy(float))
    whole = [times for times in readings if not np.isnan(times).any()]
    return whole or [min(readings, key=lambda times: np.isnan(times).sum())]


def _visit_numbers(ids: Key, sites: Key, readings: list[Floats]) -> Codes:
    for name in sites.names[np.isnan(readings[0])]:
        raise ValueError(
            f"`first` needs sites that are all numbers, or all dates in one form like 2020-01-31, "
            f"and {name!r} is not"
        )
    by_subject = pd.DataFrame(np.transpose(readings)[sites.codes]).groupby(ids.codes)
    ranks = by_subject.rank(method="min").to_numpy(np.intp) - 1
    for row in np.flatnonzero(np.ptp(ranks, axis=1)):
        own = sites.names[sites.codes[ids.codes == ids.codes[row]]]
        raise ValueError(
            f"subject {ids.at(row)!r} has dates {listed(own)}, whose order depends on whether the "
            "day or the month comes first; write them like 2020-01-31"
        )
    for row in np.flatnonzero(pd.MultiIndex.from_arrays([ids.codes, ranks[:, 0]]).duplicated()):
        raise ValueError(f"subject {ids.at(row)!r} has site {sites.at(row)!r} in two spellings")
    return ranks[:, 0]
