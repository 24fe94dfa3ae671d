"""The table in a text: under its header, with the separator that the header shows."""

import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from ...estimators.errors import MisspecError

_TOP_LINES = 200  # where the header is looked for
_SPARE_CELLS = 3  # room for R's row names and for trailing separators
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,'\s]*(e[-+]?\d+)?", re.IGNORECASE)
# Before 3.1, pandas by default reads only 17 digits, leading zeros included. From 3.1 the option warns.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT: dict[str, Any] = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}


class Header(NamedTuple):
    found: int  # how many of the wanted names it has
    row: int  # 0 for a lone column of numbers with no heading
    separator: str
    names: list[str]


def folded(name: str) -> str:
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name)).casefold()


def find_header(text: str, wanted: Sequence[str]) -> Header:
    """The first line with the most `wanted` names, or else the one over the numbers that has most words."""
    top = text[: 2**20].split("\n", _TOP_LINES)[:_TOP_LINES]
    lines = [(row, line.strip(" ")[:100_000]) for row, line in enumerate(top, 1) if line.strip(' \t,;|"')]
    is_lone = not any(re.search(r"[,;|\s]", line) for _, line in lines)
    best, header = (0, False, False, 0), Header(0, 0, ";", [""] if is_lone else [])
    first_number = next((row for row, line in lines if _NUMBER.fullmatch(line)), _TOP_LINES)
    for (row, line), (_, below) in itertools.pairwise([*lines, (0, "")]):
        # R has no heading over its row names. Else a lone column's semicolon leaves decimal commas whole.
        row_name = re.match(r'(?:"[^"]*"|\d+(?=[ \t]))([,; \t])\S', below)
        for separator in [each for each in ",;\t| " if each in line] + [row_name[1] if row_name else ";"]:
            names, cells = (
                [c.strip() for c in next(csv.reader([each], delimiter=separator, skipinitialspace=True))]
                for each in (line, below)
            )
            found = len(set(map(folded, wanted)) & set(map(folded, names)))
            words = sum(bool(name) and not _NUMBER.fullmatch(name) for name in names)
            heads = words == sum(map(bool, names)) and any(map(_NUMBER.fullmatch, cells))
            # Spaces would also split a title into words, so they are the last resort.
            score = found, heads, separator != " ", words if found < len(wanted) else 0
            if (found or (heads and row < first_number)) and score > best:
                best, header = score, Header(found, row, separator, names)
    return header


def parse(source: str, text: str, header: Header, wanted: Sequence[int], commas: bool) -> pd.DataFrame:
    """The rows that are not blank, by number. Columns go by place; `wanted` ones in doubt stay text."""
    separator, width = header.separator, len(header.names)
    body = "".join(text.split("\n", header.row)[header.row :])
    comma_in_number = r'"[-+−\d.\s]+,\d' if separator == "," else r",\d"
    in_doubt = commas or (separator == ";" and width > 1) or re.search(comma_in_number, body)
    try:
        frame = pd.read_csv(
            io.BytesIO(f"\n{body}".encode()),
            sep=r"\s+" if separator == " " else separator,
            names=range(width + _SPARE_CELLS),
            dtype={k + shift: "string[pyarrow]" for k in wanted for shift in (0, 1) if in_doubt},
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
            **_EXACT,
        )
    except pd.errors.ParserError as error:
        if counts := re.search(r"line (\d+), saw (\d+)", str(error)):
            raise _wrong_width(source, int(counts[1]) + header.row - 1, int(counts[2]), header) from None
        row = header.row + int(re.findall(r"\d+", f"0 {error}")[-1])
        raise MisspecError(f"{source}, row {row}: a cell does not end; check its quotation marks") from None
    frame = frame.set_axis(frame.index + header.row).dropna(how="all")
    widths = frame.shape[1] - frame.notna().to_numpy()[:, ::-1].argmax(axis=1)
    # R's row names are quoted, or whole and set off by blanks. In a lone column "3 420" may be one number.
    row_name = r'"|[^\s.,;]+[ \t]' if width > 1 and separator in " \t" else r'"|1\s.*\n2\s'
    if re.match(row_name, body) and (widths > width).all() and frame[0].is_unique:
        frame, widths = frame.iloc[:, 1:], widths - 1
    if (wrong := (widths > width) | ((widths < width) & (separator == " "))).any():
        raise _wrong_width(source, frame.index[wrong][0], widths[wrong][0], header)
    return frame.iloc[:, :width]


def _wrong_width(source: str, row: int, cells: int, header: Header) -> MisspecError:
    if cells < len(header.names):
        return MisspecError(f"{source}, row {row}: a cell is missing; write NA in its place")
    hint = "; put numbers that have a comma in quotes" if header.separator == "," else ""
    return MisspecError(
        f"{source}, row {row}: it has {cells} cells, but the header has {len(header.names)}{hint}"
    )
