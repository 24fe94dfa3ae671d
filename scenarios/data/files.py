"""Named columns of numbers from a CSV file, a Parquet file or a DataFrame."""

import csv
import io
import itertools
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ...estimators.errors import MisspecError, unknown
from .cells import Cells, is_blank, numbers

# Arrow does not declare these names to a type checker.
arrow_csv: Any = pyarrow.csv

_DELIMITERS = ",;\t| "
_LINES_ABOVE_HEADER = 200
_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|mean|average)\s*:?", re.IGNORECASE)


@dataclass(frozen=True)
class Columns:
    """`values` has NaN where one is missing. `rows` counts from 1, in a text file from its first line."""

    names: list[str]
    values: np.ndarray
    rows: np.ndarray
    blank_rows: int
    is_plain: bool  # whether each column could be read alone, with no decimal mark to settle


class DataSource:
    """`data` is a path, "-" for standard input, or whatever makes a DataFrame."""

    def __init__(self, data: Any) -> None:
        self._data = data
        named = isinstance(data, str | os.PathLike)
        self.path = Path(data) if named and str(data) != "-" else None
        self.name = str(self.path or ("standard input" if named else "the data"))
        self._is_text = named and Path(data).suffix.lower() not in (".parquet", ".pq")

    def header(self, wanted: Sequence[str]) -> list[str]:
        """All the columns' names. In a text file they are on the first line that has the `wanted` ones."""
        return self._header_line(wanted)[2] if self._is_text else [str(name) for name in self._frame.columns]

    def read(self, wanted: Sequence[str], decimal: str | None = None, advice: str = "") -> Columns:
        """The `wanted` columns, whatever their letter case and spacing. `decimal` is "." or ",".

        `advice` follows the message that a column is not there.
        """
        header = self.header(wanted)
        places = [self._place(name, header, advice) for name in wanted]
        delimiter, blank_rows = ",", 0
        if self._is_text:
            above, delimiter, _ = self._header_line(wanted)
            table = self._cells(above + 1, delimiter, len(header))
            filled = np.flatnonzero(~np.all([is_blank(column) for column in table], axis=0))
            rows, blank_rows = above + 2 + filled, int(filled.max(initial=-1)) + 1 - len(filled)
            self._refuse_summaries(table, filled[-3:], rows[-3:])
            chosen = [table[place].take(filled) for place in places]
        else:
            rows = np.arange(1, len(self._frame) + 1)
            chosen = [_arrow_column(self._frame.iloc[:, place]) for place in places]
        if not len(rows):
            raise MisspecError(f"{self.name} has no rows of data")
        names = [header[place] for place in places]
        cells = [Cells(self.name, name, column, rows) for name, column in zip(names, chosen, strict=True)]
        semicolons = delimiter == ";" and len(header) > 1
        values = np.array(numbers(cells, decimal, semicolons))
        is_plain = not semicolons and decimal != "," and all(each.plain is not None for each in cells)
        return Columns(names, values, rows, blank_rows, is_plain)

    @cached_property
    def _text(self) -> str:
        try:
            with open(self.path or sys.stdin.fileno(), encoding="utf-8-sig", closefd=bool(self.path)) as file:
                return file.read()
        except OSError as error:
            raise MisspecError(f"cannot read {self.name}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise MisspecError(f"{self.name} is not UTF-8 text: save it again as CSV in UTF-8") from None

    @cached_property
    def _frame(self) -> Any:
        import pandas as pd

        try:
            file = self.path and io.BytesIO(self.path.read_bytes())
            frame = pd.read_parquet(file) if file else pd.DataFrame(self._data)
        except OSError as error:
            raise MisspecError(f"cannot read {self.name}: {error.strerror or error}") from None
        except (ValueError, TypeError, pa.ArrowException) as error:
            kind = "Parquet" if self.path else "a table of named columns"
            raise MisspecError(f"cannot read {self.name} as {kind}: {str(error).splitlines()[0]}") from None
        return frame.reset_index() if frame.index.name not in (None, *frame.columns) else frame

    def _header_line(self, wanted: Sequence[str]) -> tuple[int, str, list[str]]:
        """The number of lines above the header, its delimiter and its names."""
        lines = self._text[: 2**20].split("\n", _LINES_ABOVE_HEADER)[:_LINES_ABOVE_HEADER]
        # A line with no delimiter is split at semicolons, which leaves decimal commas whole.
        splits = [
            (above, delimiter, [cell.strip() for cell in next(self._records([line], delimiter), [])])
            for above, line in enumerate(lines)
            for delimiter in _DELIMITERS
            if line.strip() and (delimiter in line.strip() or delimiter == ";")
        ]
        if not splits:
            raise MisspecError(f"{self.name} is empty")
        folded = set(map(_folded, wanted))

        def likeness(split: tuple[int, str, list[str]]) -> tuple[int, bool, int]:
            _, delimiter, names = split
            found = len(folded.intersection(map(_folded, names)))
            words = sum(name[:1].isalpha() for name in names)
            # Spaces would also split a title into words, so they are the last resort.
            return found, delimiter != " ", 0 if found == len(folded) else words

        above, delimiter, names = max(splits, key=likeness)
        if folded.isdisjoint(map(_folded, names)) and not any(name[:1].isalpha() for name in names):
            raise MisspecError(f"{self.name} has no header: add a first line that names {', '.join(wanted)}")
        return above, delimiter, names

    def _place(self, name: str, header: list[str], advice: str) -> int:
        places = [k for k, each in enumerate(header) if each == name]
        places = places or [k for k, each in enumerate(header) if _folded(each) == _folded(name)]
        if not places:
            raise MisspecError(f"{self.name}: {unknown('column', name, filter(None, header))}{advice}")
        if len(places) > 1:
            raise MisspecError(f"{self.name} has {len(places)} columns named {name!r}: rename all but one")
        return places[0]

    def _cells(self, skipped: int, delimiter: str, width: int) -> list[Any]:
        """Each column's text, with an entry for each row under the header."""
        body = "".join(self._text.split("\n", skipped)[skipped:]).rstrip("\n") + "\n"
        if delimiter != " " and (regular := _regular_cells(body, delimiter, width)):
            return regular
        records = list(self._records(io.StringIO(body), delimiter, skipped))
        for row, record in enumerate(records, skipped + 1):
            if len(record) > width and any(map(str.strip, record[width:])):
                hint = "; put numbers that have a comma in quotes" if delimiter == "," else ""
                raise MisspecError(
                    f"{self.name}, row {row}: it has {len(record)} cells, but the header has {width}{hint}"
                )
            if delimiter == " " and 0 < sum(map(bool, record)) < width:
                raise MisspecError(f"{self.name}, row {row}: a cell is missing; write NA in its place")
        padded = itertools.zip_longest(*records, [""] * width, fillvalue="")
        return [pa.array(column[:-1], pa.string()) for column in itertools.islice(padded, width)]

    def _records(self, lines: Any, delimiter: str, above: int | None = None) -> Iterator[list[str]]:
        """Quotes must pair up in the data, which have `above` lines over them."""
        lines = map(str.strip, lines) if delimiter == " " else lines
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=above is not None)
        done = 0
        try:
            for record in reader:
                done += 1
                yield record
        except csv.Error as error:
            row = (above or 0) + done + 1
            raise MisspecError(f"{self.name}, row {row}: {error}; check its quotation marks") from None

    def _refuse_summaries(self, table: list[Any], places: np.ndarray, rows: np.ndarray) -> None:
        for column in table:
            for place, row in zip(places, rows, strict=True):
                text = column[place].as_py()
                # A label that the upper rows use too is a category.
                if _SUMMARY.fullmatch(text.strip()) and text not in column[: places[0]].to_pylist():
                    raise MisspecError(f"{self.name}, row {row}: {text!r} marks a summary; delete that row")


def read_design(path: Path, column_names: Sequence[str]) -> np.ndarray:
    """The named columns, as an array with a row for each observation. None may be missing."""
    columns = DataSource(path).read(column_names)
    if np.isnan(columns.values).any():
        place, column = np.argwhere(np.isnan(columns.values.T))[0]
        raise MisspecError(
            f"{path}, row {columns.rows[place]}: {columns.names[column]} is missing, and a design needs it"
        )
    return np.ascontiguousarray(columns.values.T)


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def _regular_cells(body: str, delimiter: str, width: int) -> list[Any] | None:
    """The columns, if each line is one row of `width` cells. Arrow reads those many times faster."""
    names = [str(k) for k in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(body.encode()),
            arrow_csv.ReadOptions(column_names=names),
            arrow_csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    return table.columns if len(table) == body.count("\n") else None


def _arrow_column(series: Any) -> Any:
    if series.dtype.kind in "biuf":
        return pa.array(series.to_numpy(float, na_value=np.nan))
    return pa.array(series.astype("string").fillna(""), pa.string())
