"""A table's columns as text keys and numeric variables, with messages that name the cell."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bcs_symbolic.runtime.engine.functions import Floats

from . import suspects
from .csv_file import Sheet, folded, listed, no_such_column, read_sheet

Codes = NDArray[np.intp]
Source: TypeAlias = pd.DataFrame | str | PathLike

_NO_CLASS = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "#null!", ".", "?", "-99", "-999"}
_NO_NUMBER = _NO_CLASS - {"-99", "-999"} | {"none", "-"}
_MOST_LEVELS = 50
_TRUTH = {"true": 1.0, "false": 0.0}
_TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")
# A number, perhaps with a currency, a unit sign or grouped digits.
_NUMBER_LIKE = re.compile(r"\W*\d[\d.,' \xa0\u202f]*(?:[eE][-+]?\d+)?\W*")
# Grouped digits, other than a lone 1,234: that may be a decimal comma typed by mistake.
_GROUPED = re.compile(r"[-+]?(?!\d+,\d+$)[1-9]\d{0,2}([,' \xa0\u202f])\d{3}(?:\1\d{3})*(?:\.\d+)?")
_MARKS = {".": str.maketrans("−", "-"), ",": str.maketrans("−,.", "-.,")}


class Key(NamedTuple):
    """A column of names: row i holds `names[codes[i]]`."""

    codes: Codes
    names: NDArray

    @classmethod
    def of(cls, texts: NDArray, codes: Codes) -> "Key":
        """Merge equal texts and sort them, so that the order of the rows cannot matter."""
        merged, names = pd.factorize(texts)
        order = np.array(sorted(range(len(names)), key=names.tolist().__getitem__), dtype=np.intp)
        return cls(np.argsort(order)[merged][codes], names[order])

    def at(self, row: int | np.integer) -> str:
        return self.names[self.codes[row]]


class _Values:
    """Values that the user named, as text or as numbers: -999 is also -999.0."""

    def __init__(self, given: Sequence[str | float], decimal: str) -> None:
        texts = [str(value) for value in np.atleast_1d(np.array(given, dtype=object))]
        self.texts = set(map(folded, texts))
        numbers = np.append(_parsed(texts, "."), _parsed(texts, decimal))
        self.numbers = numbers[~np.isnan(numbers)]


class Table:
    """The rows of a frame or file that are not blank. `notes` gathers what was left out."""

    def __init__(
        self,
        source: Source,
        keys: Sequence[str | None],
        variables: Sequence[str] | None,
        ignore: Sequence[str],
        encoding: str,
        decimal: str | None,
        missing: Sequence[str | float] = (),
        literal: Sequence[str | float] = (),
    ) -> None:
        if decimal is not None and decimal not in _MARKS:
            raise ValueError(f"`decimal` must be '.' or ',', got {decimal!r}")
        self.keys = [key for key in keys if key is not None]
        self.chosen, self.ignore = None if variables is None else _names(variables), _names(ignore)
        if isinstance(source, pd.DataFrame):
            sheet = Sheet(source, decimal or ".")
        elif isinstance(source, str | PathLike):
            wanted = self.chosen or []
            sheet = read_sheet(
                source, keys=self.keys, wanted=wanted, encoding=encoding, decimal=decimal
            )
        else:
            raise ValueError(f"expected a DataFrame or a CSV's path, got {type(source).__name__}")
        self.frame, self.decimal, self.notes = (
            _not_blank(sheet.frame),
            sheet.decimal,
            [*sheet.notes],
        )
        self.missing, self.literal = _Values(missing, self.decimal), _Values(literal, self.decimal)
        self._no_class = _NO_CLASS - self.literal.texts | self.missing.texts
        self.header = [str(name) for name in self.frame.columns]
        if self.frame.empty:
            raise ValueError("the table has no rows below its header")
        used = [self._position(name) for name in [*self.keys, *(self.chosen or [])]]
        for j in {j for j in used if used.count(j) > 1}:
            raise ValueError(f"column {self.header[j]!r} is given twice; each has one role")
        self._refuse_other_rows()

    def _position(self, name: str) -> int:
        found = [j for j, column in enumerate(self.header) if column == str(name)]
        found = found or [j for j, c in enumerate(self.header) if folded(c) == folded(name)]
        if not found:
            raise no_such_column(name, self.header)
        if len(found) > 1:
            raise ValueError(f"{len(found)} columns are named {name!r}; rename one")
        return found[0]

    def place(self, row: int | np.integer) -> str:
        return f"{'line' if self.frame.index.name == 'line' else 'row'} {self.frame.index[row]}"

    def _candidates(self) -> list[int]:
        skipped = {self._position(name) for name in [*self.keys, *self.ignore]}
        named = range(len(self.header)) if self.chosen is None else map(self._position, self.chosen)
        return [j for j in named if j not in skipped]

    def _refuse_other_rows(self) -> None:
        """Further header rows, and a row of totals, are no subjects."""
        top, rows = self.frame.iloc[:50, self._candidates()], []
        numeric = top.iloc[:, [_has_numbers(cells) for _, cells in top.items()]]
        for row, cells in enumerate(numeric.head().to_numpy(object)):
            filled = [str(cell) for cell in cells if not (pd.isna(cell) or self._no_number(cell))]
            if 2 * sum(map(_number_like, filled)) >= len(filled):
                break
            rows.append(f"{self.place(row)} ({listed(filled, 1)})")
        if rows:
            raise ValueError(
                f"there is text in place of numbers on {' and '.join(rows)}; delete any further "
                "header rows, such as a survey export's questions or a row of units"
            )
        for j in {0, *map(self._position, self.keys)}:
            cells = self.frame.iloc[:, j]
            last = folded(cells.iloc[-1])
            if (
                last in _TOTALS
                and last not in self.literal.texts
                and cells.eq(cells.iloc[-1]).sum() == 1
            ):
                raise ValueError(
                    f"{self.place(-1)}: {cells.iloc[-1]!r} seems to mark a row of totals; delete "
                    "the row, or name the word as `literal`"
                )

    def _no_number(self, cell: object) -> bool:
        return folded(cell) in _NO_NUMBER or folded(cell) in self.missing.texts

    def _texts(self, name: str) -> Key:
        """A column as text, empty cells included, with one spelling for all Unicode forms."""
        codes, values = pd.factorize(self.frame.iloc[:, self._position(name)])
        texts = [*map(str.strip, map(str, values.tolist()))]
        if (codes < 0).any():
            texts.append("")
        if not "".join(texts).isascii():
            texts = [unicodedata.normalize("NFC", text) for text in texts]
            forms = [unicodedata.normalize("NFKC", text) for text in texts]
            usual = {forms[i]: texts[i] for i in np.argsort(np.bincount(codes % len(texts)))}
            texts = [usual[form] for form in forms]
        return Key.of(np.array(texts, dtype=object), codes)

    def _spelled_once(self, name: str, key: Key) -> Key:
        for group in suspects.spellings(key.names):
            if self.literal.texts.isdisjoint(map(folded, group)):
                rows = [np.argmax(key.names[key.codes] == text) for text in group[:2]]
                both = " and ".join(f"{key.at(row)!r} on {self.place(row)}" for row in rows)
                raise ValueError(
                    f"{name!r} has {both}, which look alike; spell them the same or, if they "
                    "differ, name one as `literal`"
                )
        return key

    def _empty(self, name: str, row: int | np.integer, fix: str) -> ValueError:
        if not _has_numbers(self.frame.iloc[row, self._candidates()]):
            cells = listed(self.frame.iloc[row].dropna(), 3)
            fix = f"the row has no numbers either ({cells}), so delete it if it is a note or units"
        return ValueError(f"{self.place(row)}: {name!r} is empty; {fix}")

    def key(self, name: str) -> Key:
        """A column of ids or sites, which every row must have."""
        key = self._texts(name)
        for row in np.flatnonzero((key.names == "")[key.codes]):
            raise self._empty(name, row, "fill or remove it")
        return self._spelled_once(name, key)

    def labels(self, name: str) -> Key:
        """A column of classes, with "" where a cell is empty or holds a code like NA."""
        key = self._texts(name)
        absent = np.isin(_parsed(key.names, self.decimal), self.missing.numbers)
        absent |= [folded(text) in self._no_class for text in key.names]
        if coded := [text for text in key.names[absent] if text]:
            self.notes.append(f"Read {listed(coded)} in {name!r} as no class; see `literal`.")
        return self._spelled_once(name, Key.of(np.where(absent, "", key.names), key.codes))

    def no_class(self, name: str, row: int | np.integer) -> ValueError:
        fix = "fill it, or use `drop_incomplete`"
        if not (text := self._texts(name).at(row)):
            return self._empty(name, row, fix)
        return ValueError(
            f"{self.place(row)}: {name!r} is {text!r}, which stands for no class; {fix}. If it is "
            f"a class, use `literal` {text!r}"
        )

    def covariates(
        self, given: Sequence[str] | Mapping[str, Sequence[str]]
    ) -> tuple[dict[str, tuple[str, ...]], dict[str, Floats]]:
        """Take these columns, and any chosen ones of text, out of the variables.

        Gives the levels of each, and its numbers or else an indicator of each level but the first.
        """
        levels: dict[str, tuple[str, ...]] = {}
        values: dict[str, Floats] = {}
        known, wanted = {}, [self._position(name) for name in _names(given)]
        if isinstance(given, Mapping):
            known = dict(zip(wanted, map(tuple, given.values()), strict=True))
        elif self.chosen:
            wanted += [j for j in self._candidates() if _has_words(self.frame.iloc[:, j])]
        skipped = {self._position(name) for name in self.ignore}
        for j in dict.fromkeys(j for j in wanted if j not in skipped):
            name, cells = self.header[j], self.frame.iloc[:, j]
            if j in map(self._position, self.keys):
                raise ValueError(f"column {name!r} is given twice; each has one role")
            self.ignore.append(name)
            if known[j] if j in known else _has_words(cells):
                levels[name], indicators = self._indicators(name, known.get(j))
                values |= indicators
            else:
                levels[name], values[name] = (), self._numbers(name, cells)
                self._refuse_codes(name, values[name])
        return levels, values

    def _indicators(
        self, name: str, known: tuple[str, ...] | None
    ) -> tuple[tuple[str, ...], dict[str, Floats]]:
        """The levels of a column of text, and an indicator of each but the first."""
        key = self._spelled_once(name, self._texts(name))
        absent = np.array([folded(text) in self._no_class for text in key.names])
        levels = known or tuple(key.names[~absent])
        if not 2 <= len(levels) <= _MOST_LEVELS:
            raise ValueError(
                f"a covariate of text takes 2 to {_MOST_LEVELS} values, and {name!r} has "
                f"{listed(levels)}"
            )
        for row in np.flatnonzero(~(absent | np.isin(key.names, levels))[key.codes]):
            cell = f"{self.place(row)}: {key.at(row)!r} in {name!r}"
            raise ValueError(f"{cell} is none of {listed(levels)}")
        return levels, {
            f"{name}={level}": np.where(absent, np.nan, key.names == level)[key.codes]
            for level in levels[1:]
        }

    def variables(self) -> tuple[list[str], Floats]:
        """The variables' names and values, (variables, rows), with NaN for an empty cell."""
        columns, left_out = {}, []
        for j in self._candidates():
            name, cells = self.header[j], self.frame.iloc[:, j]
            if self.chosen is None and (not name or name.startswith("Unnamed: ")):
                if cells.notna().any():
                    self.notes.append(f"Left out column {j + 1}, which has no name.")
            elif self.chosen is None and not _has_numbers(cells):
                left_out.append(name)
            elif not self.is_id(name, values := self._numbers(name, cells)):
                self._refuse_codes(name, values)
                columns[self.header[self._position(name)]] = values
        if left_out:
            self.notes.append(f"Left out, since they hold no numbers: {listed(left_out, 100)}.")
        if not columns:
            raise ValueError(" ".join(["no column is left to be a variable.", *self.notes]))
        return list(columns), np.array(list(columns.values()))

    def is_id(self, name: str, values: Floats) -> bool:
        """Whether to leave a column out, with a note. Ids often betray the classes."""
        if self.chosen is not None or not suspects.whole(values):
            return False
        if suspects.named_like_an_id(name) or suspects.running_number(values):
            self.notes.append(f"Left out, since it numbers the rows or subjects: {name!r}.")
            return True
        if suspects.in_sequence(values):
            raise ValueError(
                f"{name!r} runs in order down the table, as an id does; `ignore` it or, if it is "
                "a measurement, list the `variables`"
            )
        return False

    def _refuse_codes(self, name: str, values: Floats) -> None:
        for code in suspects.missing_codes(values):
            if code not in self.literal.numbers:
                raise ValueError(
                    f"{self.place(np.argmax(values == code))}: {code:.12g} in {name!r} looks like "
                    f"a code for a missing value; declare it with `missing` {code:.12g} or, if it "
                    f"was measured, with `literal` {code:.12g}"
                )

    def _numbers(self, name: str, cells: pd.Series) -> Floats:
        if cells.dtype.kind in "iufb":
            values = cells.to_numpy(float, na_value=np.nan)
            bad = np.isinf(values)
        else:
            codes, distinct = pd.factorize(cells)
            numbers = _parsed(distinct, self.decimal)
            if np.isnan(numbers).all():
                numbers = np.array([_TRUTH.get(folded(cell), np.nan) for cell in distinct])
            missing = np.array([self._no_number(cell) for cell in distinct], dtype=bool)
            values = np.append(np.where(missing, np.nan, numbers), np.nan)[codes]
            bad = np.append(~np.isfinite(numbers) & ~missing, False)[codes]
        for row in np.flatnonzero(bad):
            raise ValueError(
                f"{self.place(row)}: {str(cells.iloc[row])!r} in {name!r} is not a plain number "
                f"like 1234{self.decimal}5; correct it, declare it `missing` or `ignore` the column"
            )
        codes = self.missing.numbers
        return np.where(np.isin(values, codes), np.nan, values) if len(codes) else values


def _parsed(cells: Iterable[object], decimal: str) -> Floats:
    texts = pd.Series([_plain(cell, decimal) for cell in cells], dtype=object)
    return pd.to_numeric(texts, errors="coerce").to_numpy(float)


def _plain(cell: object, decimal: str) -> str:
    """A cell with a decimal point and no grouping, if it is a number."""
    if not isinstance(cell, str):
        return str(cell)
    text = cell.strip().translate(_MARKS[decimal])
    return text.replace(found[1], "") if (found := _GROUPED.fullmatch(text)) else text


def _names(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _not_blank(frame: pd.DataFrame) -> pd.DataFrame:
    blank = np.arange(len(frame))
    # Numeric columns go first, as they rule out most rows at little cost.
    for j in np.argsort([dtype.kind not in "iuf" for dtype in frame.dtypes], kind="stable"):
        cells = frame.iloc[blank, j] if len(blank) < len(frame) else frame.iloc[:, j]
        empty = cells.isna().to_numpy()
        if cells.dtype.kind == "O":
            empty = empty | np.array([not str(cell).strip() for cell in cells], dtype=bool)
        if not len(blank := blank[empty]):
            return frame
    return frame.iloc[np.delete(np.arange(len(frame)), blank)]


def _has_words(cells: pd.Series) -> bool:
    return not _has_numbers(cells) and not set(map(folded, cells.dropna().unique())) <= _NO_NUMBER


def _has_numbers(cells: pd.Series) -> bool:
    if cells.dtype.kind in "iufb":
        return bool(cells.notna().any())
    return any(map(_number_like, cells.dropna().unique()[:1000]))


def _number_like(cell: object) -> bool:
    return (text := folded(cell)) in _TRUTH or bool(_NUMBER_LIKE.fullmatch(text))
