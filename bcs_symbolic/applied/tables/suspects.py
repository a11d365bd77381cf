"""Cells that would be read without complaint, but as something that they are not."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection

import numpy as np

from bcs_symbolic.runtime.engine.functions import Floats

from .csv_file import folded

# The conventional codes for no value. The short ones are also ordinary measurements.
_LONG_CODES = [
    sign * code
    for digits in range(3, 10)
    for nines in [10**digits - 1]
    for code in (nines, nines - 1, nines - 2, nines // 9 * 8, nines // 9 * 7)
    for sign in (1, -1)
] + [sign * code for code in (999.9, 999.99, 9999.9, 9999.99) for sign in (1, -1)]
_SHORT_CODES = [99, 99.9, 99.99, -1, -7, -8, -9, -9.99, -77, -88, -97, -98, -99, -99.9, -99.99]
_CODES = frozenset(_LONG_CODES + _SHORT_CODES)

_CASE_ALONE = re.compile(r"[-\w/:#]*", re.ASCII)  # can tell such names apart
_UNIT = "(subj(ect)?|pat(ient)?|participant|respondent|person|animal|sample|record|case|study|row)"
_ID = re.compile(
    rf"({_UNIT}|id) ?(id|no|nr|num|number|code)|(.* |[psu])?id|id \D+|subject|patient|mrn|seqn"
)


def words(name: str) -> list[str]:
    """The words and numbers in a name like RecordID, left_eye or t0.5."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+", folded(spaced))


def named_like_an_id(name: str) -> bool:
    return bool(_ID.fullmatch(" ".join(words(name))))


def whole(values: Floats) -> bool:
    # The first few values settle most columns.
    return not any((x != np.round(x))[~np.isnan(x)].any() for x in (values[:64], values))


def in_sequence(values: Floats) -> bool:
    """Whether a dozen or more whole numbers only rise, or only fall."""
    steps = np.diff(values[~np.isnan(values)])
    return len(steps) >= 11 and bool((steps > 0).all() or (steps < 0).all()) and whole(values)


def running_number(values: Floats) -> bool:
    """Whether whole numbers are mostly consecutive and hardly ever repeat.

    Measurements that lie so close together have many ties.
    """
    values = values[~np.isnan(values)]
    if not whole(values) or (len(values) < 20 and not in_sequence(values)):
        return False
    steps = np.diff(np.sort(values))
    return bool((steps == 1).mean() >= 0.7 and (steps == 0).mean() <= 0.05)


def missing_codes(values: Floats) -> list[float]:
    """The conventional codes for no value that stand apart from a column's other values."""
    if _CODES.isdisjoint([np.fmin.reduce(values), np.fmax.reduce(values)]):
        return []
    distinct = np.unique(values[~np.isnan(values)])
    coded = np.isin(distinct, list(_CODES))
    rest = distinct[~coded]
    if not len(rest):
        return [code for code in distinct if code < -100]

    def apart(code: float) -> bool:
        gap = max(rest[0] - code, code - rest[-1])
        if abs(code) > 100:
            return gap > np.diff(rest).max(initial=0) and (code < 0 or len(values) >= 10)
        only_negative = code < -1 < 0 <= rest[0] or code < 0 < rest[0]
        return len(values) >= 10 and len(rest) > 1 and (only_negative or gap > np.ptp(rest))

    return [code for code in distinct[coded] if apart(code)]


def spellings(names: Collection[str]) -> list[list[str]]:
    """Groups of names that differ only in case, spacing, a final stop, or as 1 and 1.0 do."""
    forms = [*map(str.lower if _CASE_ALONE.fullmatch("".join(names)) else _spelling, names)]
    if len(set(forms)) == len(forms):
        return []
    groups = defaultdict(list)
    for form, name in zip(forms, names, strict=True):
        groups[form].append(name)
    return [group for group in groups.values() if len(group) > 1]


def _spelling(name: str) -> str:
    text = folded(unicodedata.normalize("NFKC", name))
    stem, mark, end = text.replace(",", ".").rpartition(".")
    return stem if mark and stem and not end.strip("0") else text
