"""The one CSV reader: it finds the header, the delimiter and the decimal mark."""

import csv
import io
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
import pandas as pd

MAX_BYTES = 10**9

_DELIMITERS = ",;\t|"
_TITLE_LINES = 50  # searched for the header
_HEAD = 2**19  # characters that decide the header and the decimal mark
_DECIMAL = re.compile(r"[-+]?\d*([.,])\d+(?:[eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


class Sheet(NamedTuple):
    """Cells under their header. A file's rows are indexed by line."""

    frame: pd.DataFrame
    decimal: str = "."
    notes: tuple[str, ...] = ()


def folded(name: object) -> str:
    """A column name without the differences that typing makes."""
    return " ".join(unicodedata.normalize("NFC", str(name)).split()).casefold()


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
    if Path(path).stat().st_size > MAX_BYTES:
        raise ValueError(f"{str(path)!r} is over the limit of {MAX_BYTES / 1e9:g} GB")
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"`encoding` {encoding!r} is not a known text encoding") from None
    try:
        with open(path, encoding=encoding) as file:
            return _sheet(file, keys, wanted, decimal)
    except UnicodeError:
        raise ValueError(
            f"{str(path)!r} is not {encoding.removesuffix('-sig')} text. Save a workbook or an "
            "archive as plain CSV in UTF-8; for other text, name its `encoding` (often cp1252 or "
            "utf-16)"
        ) from None


def _sheet(file: TextIO, keys: Sequence[str], wanted: Sequence[str], decimal: str | None) -> Sheet:
    head = _not_binary(file.read(_HEAD) + file.readline()).removeprefix("\ufeff")
    if head.startswith("\xef\xbb\xbf"):
        raise ValueError("the file starts with UTF-8's byte-order mark; omit the `encoding`")
    if not head.strip():
        raise ValueError("the file is empty")
    stream = io.StringIO(head)
    start, delimiter = _find_header(stream, [*keys, *wanted])
    stream.seek(start)
    header = [" ".join(name.split()) for name in next(_rows(stream, delimiter))]
    first_line, body = head.count("\n", 0, stream.tell()) + 1, stream.read()
    textual = [j for j, name in enumerate(header) if folded(name) in map(folded, keys)]
    decimal = decimal or _decimal_mark(body.split("\n"), delimiter, textual, first_line)
    # A blank first row stops pandas from taking surplus cells for an index.
    rest = _Resumed(delimiter * len(header) + "\n" + body, file)
    frame = _cells(rest, delimiter, decimal, len(header), textual, first_line)
    frame.columns = header
    skipped = [line.strip(_DELIMITERS + ' "') for line in head[:start].split("\n")]
    notes = (
        [f"Skipped above the header: {listed(filter(None, skipped), 3)}."] if any(skipped) else []
    )
    return Sheet(frame, decimal, tuple(notes))


class _Resumed(io.TextIOBase):
    """Some text and then the rest of a file, which may be a pipe and is never held whole."""

    def __init__(self, head: str, file: TextIO) -> None:
        self.head, self.file = io.StringIO(head), file

    def read(self, size: int | None = -1) -> str:
        return self.head.read(size) or _not_binary(self.file.read(size or -1))


def _not_binary(text: str) -> str:
    """pandas would end a cell at a NUL without a word."""
    if "\0" in text:
        raise UnicodeError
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
    body: _Resumed, delimiter: str, decimal: str, width: int, textual: list[int], first_line: int
) -> pd.DataFrame:
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                body,
                sep=delimiter,
                decimal=decimal,
                header=0,
                names=range(width + 1),  # the spare column admits a delimiter that ends each line
                dtype=dict.fromkeys(textual, object),
                keep_default_na=False,
                na_values=[""],
                skipinitialspace=True,
                skip_blank_lines=False,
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
