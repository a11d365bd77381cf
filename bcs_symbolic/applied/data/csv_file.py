"""The one CSV reader: it finds the header, the delimiter and the decimal mark."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

MAX_BYTES = 10**9

_DELIMITERS = ",;\t|"
_TITLE_LINES = 50  # searched for the header
_SAMPLE = 2**18  # characters below the header that decide the decimal mark
_DECIMAL = re.compile(r"[-+]?\d*([.,])\d+(?:[eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


class Sheet(NamedTuple):
    """Cells under their header. A file's rows are indexed by line."""

    frame: pd.DataFrame
    decimal: str = "."
    notes: tuple[str, ...] = ()


def folded(name: object) -> str:
    """A column name without the differences that typing makes."""
    return " ".join(str(name).split()).casefold()


def no_such_column(name: str, columns: Sequence[str]) -> ValueError:
    names = {folded(column): column for column in columns}
    if close := get_close_matches(folded(name), names, n=1):
        return ValueError(f"no column is named {name!r}; did you mean {names[close[0]]!r}?")
    return ValueError(f"no column is named {name!r}; the columns are {listed(columns, 30)}")


def listed(names: Iterable[object], limit: int = 8) -> str:
    texts = [str(name) for name in names]
    shown = ", ".join(repr(text[:60]) for text in texts[:limit])
    return shown + (f" and {len(texts) - limit} more" if len(texts) > limit else "")


def read_sheet(
    path: str | PathLike,
    *,
    keys: Sequence[str],
    wanted: Sequence[str],
    encoding: str,
    decimal: str | None,
) -> Sheet:
    """Read the table whose header names `keys` and `wanted`. The cells of `keys` stay text."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"`decimal` must be '.' or ',', got {decimal!r}")
    text = _text(path, encoding)
    stream = io.StringIO(text[: 16 * _SAMPLE])
    start, delimiter = _find_header(stream, [*keys, *wanted])
    titles = text[:start]
    stream.seek(start)
    header = [" ".join(name.split()) for name in next(_rows(stream, delimiter))]
    body = stream.tell()
    first_line = text.count("\n", 0, body) + 1
    textual = [j for j, name in enumerate(header) if folded(name) in map(folded, keys)]
    if decimal is None:
        sample = text[body : body + _SAMPLE].split("\n")[: -1 if len(text) > _SAMPLE else None]
        decimal = _decimal_mark(sample, delimiter, textual, first_line)
    frame = _cells(text[body:], delimiter, decimal, len(header), textual, first_line)
    frame.columns = header
    skipped = [line.strip(_DELIMITERS + ' "') for line in titles.split("\n")]
    notes = [f"Skipped above the header: {listed(filter(None, skipped), 3)}."] * any(skipped)
    return Sheet(frame, decimal, tuple(notes))


def _text(path: str | PathLike, encoding: str) -> str:
    if Path(path).stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_BYTES / 1e9:g} GB")
    try:
        text = Path(path).read_text(encoding)
    except LookupError:
        raise ValueError(f"`encoding` {encoding!r} is not a known text encoding") from None
    except UnicodeError:
        text = None
    if text is None or "\0" in text:
        raise ValueError(
            f"{path} is not {encoding.removesuffix('-sig')} text; save it as CSV in UTF-8, or "
            "name its `encoding` (cp1252 and utf-16 are common)"
        )
    if not text or text.isspace():
        raise ValueError(f"{path} is empty")
    return text


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _find_header(stream: io.StringIO, names: Sequence[str]) -> tuple[int, str]:
    """The offset and delimiter of the widest row that has most of the names."""
    wanted, start, candidates = set(map(folded, names)), 0, []
    for _ in range(_TITLE_LINES):
        for delimiter in _DELIMITERS:
            stream.seek(start)
            with suppress(csv.Error):
                row = [cell for cell in next(_rows(stream, delimiter), []) if cell.strip()]
                found = len(wanted.intersection(map(folded, row)))
                candidates.append(((found, len(row), -start), start, delimiter, row))
        stream.seek(start)
        start += len(stream.readline())
    _, start, delimiter, row = max(candidates, key=lambda candidate: candidate[0])
    if len(row) < 2 and not wanted <= set(map(folded, row)):
        raise ValueError("found no header with commas, semicolons, tabs or bars between columns")
    for name in names:
        if folded(name) not in map(folded, row):
            raise no_such_column(name, row)
    return start, delimiter


def _decimal_mark(lines: list[str], delimiter: str, textual: list[int], first_line: int) -> str:
    """The mark most numbers use, not counting those like 1,234 that may be thousands."""
    votes, doubt = {".": 0, ",": 0}, None
    with suppress(csv.Error):
        for line, row in enumerate(_rows(lines[:1000], delimiter), first_line):
            for j, cell in enumerate(map(str.strip, row)):
                if j in textual or not (number := _DECIMAL.fullmatch(cell)):
                    continue
                if not _MAYBE_THOUSANDS.fullmatch(cell):
                    votes[number[1]] += 1
                elif delimiter != "," or number[1] == ",":
                    doubt = doubt or f"line {line}: {cell!r}"
    if doubt and not any(votes.values()):
        raise ValueError(f"{doubt} may have decimals or thousands; give the `decimal` mark")
    return max(votes, key=votes.__getitem__)


def _cells(
    body: str, delimiter: str, decimal: str, width: int, textual: list[int], first_line: int
) -> pd.DataFrame:
    # A blank first row stops pandas from taking surplus cells for an index, and a spare column
    # admits a delimiter at the end of each line.
    try:
        frame = pd.read_csv(
            io.BytesIO((delimiter * width + "\n" + body).encode()),
            sep=delimiter,
            decimal=decimal,
            header=0,
            names=range(width + 1),
            dtype=dict.fromkeys(textual, object),
            keep_default_na=False,
            na_values=[""],
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            raise _too_many_cells(int(found[1]) + first_line - 2, width) from None
        raise ValueError('a quotation mark (") is opened and never closed') from None
    frame.index = pd.RangeIndex(first_line, first_line + len(frame), name="line")
    for row in np.flatnonzero(frame.pop(width).notna()):
        raise _too_many_cells(frame.index[row], width)
    return frame


def _too_many_cells(line: int, width: int) -> ValueError:
    return ValueError(
        f"line {line} has more cells than the header's {width}; quote any value that contains "
        "the delimiter, or save the file with semicolons"
    )
