"""Named columns from a text file, a workbook, a Stata or Parquet file, or a DataFrame."""

import io
import os
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from bs4.dammit import UnicodeDammit
from pandas.io.common import get_handle

from ...estimators.errors import MisspecError, unknown
from .cells import fault, numbers, trimmed
from .text import Header, find_header, folded, parse

_FRAME_READERS = {".parquet": pd.read_parquet, ".pq": pd.read_parquet, ".dta": pd.read_stata}
_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
_SUMMARY = r"(?i)(grand |sub)?(totals?|sum|mean|average)\s*:?"
_LAST_ROWS = 3  # where a summary is looked for


class Columns(NamedTuple):
    names: list[str]
    values: np.ndarray  # NaN where one is missing
    rows: np.ndarray  # from 1, in a text or a sheet from its first line
    blank_rows: int


class DataSource:
    """`data` is a path, "-" for standard input, or whatever makes a DataFrame."""

    def __init__(self, data: Any) -> None:
        self._data, self._is_named = data, isinstance(data, str | os.PathLike)
        self.path = Path(data) if self._is_named and str(data) != "-" else None
        self.name = str(self.path or ("standard input" if self._is_named else "the data"))

    def header(self, wanted: Sequence[str]) -> list[str]:
        """All the columns' names. In a text they are on the first line that has the `wanted` ones."""
        if isinstance(content := self._content, pd.DataFrame):
            return list(map(str, content.columns))
        return self._sheet(wanted)[1].names

    def read(
        self,
        wanted: Sequence[str],
        decimal: str | None = None,
        advice: str = "",
        recode: Callable[[int, pd.Series], pd.Series] = lambda place, cells: cells,
    ) -> Columns:
        """The `wanted` columns, whatever their letter case and spacing. `recode` may turn labels to numbers.

        `advice` follows the message that a column is not there.
        """
        header, semicolons, above = self.header(wanted), False, 0
        places = [self._place(name, header, advice) for name in wanted]
        if isinstance(frame := self._content, pd.DataFrame):
            frame = frame.set_axis(range(1, len(frame) + 1))
        else:
            text, found = self._sheet(wanted)
            frame, above = parse(self.name, text, found, places, decimal == ","), found.row
            semicolons = found.separator == ";" and len(header) > 1
            self._refuse_summaries(frame.set_axis(header, axis=1))
        if frame.empty:
            raise MisspecError(f"{self.name} has no rows of data")
        cells = [recode(k, frame.iloc[:, place].rename(header[place])) for k, place in enumerate(places)]
        values, rows = numbers(self.name, cells, decimal, semicolons), frame.index.to_numpy()
        return Columns([header[place] for place in places], values, rows, int(rows[-1]) - above - len(rows))

    @cached_property
    def _content(self) -> pd.DataFrame | list[str]:
        """A table with its own types, or the text of each sheet."""
        suffixes = {suffix.lower() for suffix in self.path.suffixes[-2:]} if self.path else set()
        try:
            if not self._is_named:
                frame = pd.DataFrame(self._data)
                return frame if isinstance(self._data, pd.Series) else _with_index(frame)
            with get_handle(
                self.path.absolute() if self.path else sys.stdin.buffer,
                "rb",
                compression="infer",
                is_text=False,
            ) as file:
                content = file.handle.read()
            if content and suffixes & _WORKBOOKS:
                sheets = pd.read_excel(io.BytesIO(content), None, header=None, dtype=object, na_filter=False)
                return [
                    each.to_csv(header=False, index=False, lineterminator="\n") for each in sheets.values()
                ]
            if kinds := suffixes & _FRAME_READERS.keys():
                return _with_index(_FRAME_READERS[kinds.pop()](io.BytesIO(content)))
        except Exception as error:  # each library has errors of its own
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            raise MisspecError(f"cannot read {self.name}: {cause}") from None
        text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
        if "\0" in text or not text.strip():
            raise MisspecError(f"{self.name} is {'not plain text' if text.strip() else 'empty'}")
        return [text.replace("\r\n", "\n").replace("\r", "\n")]

    def _sheet(self, wanted: Sequence[str]) -> tuple[str, Header]:
        sheets = ((str(text), find_header(str(text), wanted)) for text in self._content)
        return max(sheets, key=lambda sheet: (sheet[1].found, sheet[1].row > 0))

    def _place(self, name: str, header: list[str], advice: str) -> int:
        places = [k for k, each in enumerate(header) if each == name]
        places = places or [k for k, each in enumerate(header) if folded(each) == folded(name)]
        if not places and not any(header):
            raise MisspecError(f"{self.name} has no header: add a first line that names its columns")
        if not places:
            raise MisspecError(f"{self.name}: {unknown('column', name, filter(None, header))}{advice}")
        if len(places) > 1:
            raise MisspecError(f"{self.name} has {len(places)} columns named {name!r}: rename all but one")
        return places[0]

    def _refuse_summaries(self, frame: pd.DataFrame) -> None:
        for _, cells in frame.items():
            last = cells.iloc[-_LAST_ROWS:]
            marked = trimmed(last).str.fullmatch(_SUMMARY)
            # A label that the upper rows use too is a category.
            if marked.any() and not cells.iloc[:-_LAST_ROWS].isin(last[marked]).any():
                raise fault(self.name, cells, marked, "marks a summary; delete that row")


def read_design(path: Path, column_names: Sequence[str]) -> np.ndarray:
    """The named columns, as an array with a row for each observation. None may be missing."""
    columns = DataSource(path).read(column_names)
    if np.isnan(columns.values).any():
        place, column = np.argwhere(np.isnan(columns.values.T))[0]
        raise MisspecError(
            f"{path}, row {columns.rows[place]}: {columns.names[column]} is missing, and a design needs it"
        )
    return np.ascontiguousarray(columns.values.T)


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.reset_index() if frame.index.name not in (None, *frame.columns) else frame
