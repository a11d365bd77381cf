"""A table's columns as text keys and numeric variables, with messages that name the cell."""

import re
from collections.abc import Sequence
from os import PathLike
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bcs_symbolic.applied.data.covariance import Floats
from bcs_symbolic.applied.data.csv_file import Sheet, folded, listed, no_such_column, read_sheet
from bcs_symbolic.applied.data.rule import Codes

Source: TypeAlias = pd.DataFrame | str | PathLike

_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", ".", "-", "?")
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
        self.missing, self.literal = missing, literal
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
        self.header = [str(name) for name in self.frame.columns]
        if self.frame.empty:
            raise ValueError("the table has no rows below its header")
        used = [self._position(name) for name in [*self.keys, *(self.chosen or [])]]
        for j in {j for j in used if used.count(j) > 1}:
            raise ValueError(f"column {self.header[j]!r} is given twice; each has one role")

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

    def key(self, name: str) -> Key:
        j = self._position(name)
        codes, values = pd.factorize(self.frame.iloc[:, j])
        texts = np.array([str(value).strip() for value in values.tolist()], dtype=object)
        for row in np.flatnonzero(np.append(texts == "", True)[codes]):
            raise ValueError(f"{self.place(row)}: {self.header[j]!r} is empty; fill or remove it")
        return Key.of(texts, codes)

    def variables(self) -> tuple[list[str], Floats]:
        """The variables' names and values, (variables, rows), with NaN for an empty cell."""
        skipped = {self._position(name) for name in [*self.keys, *self.ignore]}
        named = range(len(self.header)) if self.chosen is None else map(self._position, self.chosen)
        columns, left_out = {}, []
        for j in (j for j in named if j not in skipped):
            name, cells = self.header[j], self.frame.iloc[:, j]
            if self.chosen is None and (not name or name.startswith("Unnamed: ")):
                if cells.notna().any():
                    self.notes.append(f"Left out column {j + 1}, which has no name.")
            elif self.chosen is None and not _has_numbers(cells):
                left_out.append(name)
            elif self.chosen is None and _counts_rows(cells):
                self.notes.append(f"Left out, since it numbers the rows: {name!r}.")
            else:
                columns[self.header[self._position(name)]] = self._numbers(name, cells)
        if left_out:
            self.notes.append(f"Left out, since they hold no numbers: {listed(left_out, 100)}.")
        if not columns:
            raise ValueError(" ".join(["no column is left to be a variable.", *self.notes]))
        return list(columns), np.array(list(columns.values()))

    def _numbers(self, name: str, cells: pd.Series) -> Floats:
        if cells.dtype.kind in "iufb":
            values = cells.to_numpy(float, na_value=np.nan)
            bad = np.isinf(values)
        else:
            codes, distinct = pd.factorize(cells)
            texts = pd.Series([_plain(cell, self.decimal) for cell in distinct], dtype=object)
            numbers = pd.to_numeric(texts, errors="coerce").to_numpy(float)
            missing = np.array([folded(x) in _MISSING for x in distinct], dtype=bool)
            values = np.append(numbers, np.nan)[codes]
            bad = np.append(~np.isfinite(numbers) & ~missing, False)[codes]
        for row in np.flatnonzero(bad):
            raise ValueError(
                f"{self.place(row)}: {str(cells.iloc[row])!r} in {name!r} is not a plain number "
                f"like 1234{self.decimal}5; correct it, or `ignore` the column"
            )
        return values


def _plain(cell: object, decimal: str) -> str:
    """A cell with a decimal point and no grouping, if it is a number."""
    if not isinstance(cell, str):
        return str(cell)
    text = cell.strip().translate(_MARKS[decimal])
    return text.replace(found[1], "") if (found := _GROUPED.fullmatch(text)) else text


def _names(names: Sequence[str]) -> list[str]:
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


def _counts_rows(cells: pd.Series) -> bool:
    """In a file sorted by class, a running number would give the labels away."""
    if cells.dtype.kind not in "iuf" or len(cells) < 20:
        return False
    values = cells.to_numpy(float, na_value=np.nan)
    spans = np.isfinite(top := values.max()) and top - values.min() == len(values) - 1
    return bool(spans and (np.diff(np.sort(values)) == 1).all())


def _has_numbers(cells: pd.Series) -> bool:
    if cells.dtype.kind in "iufb":
        return bool(cells.notna().any())
    return any(_NUMBER_LIKE.fullmatch(str(cell)) for cell in cells.dropna().unique()[:1000])
