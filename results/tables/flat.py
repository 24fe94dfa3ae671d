"""Any DataFrame as a page, with a row for each of its own."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .numbers import plain, with_error
from .page import Entry, Footnotes, Page, Table
from .style import Style

_SETTINGS = ("n", "a", "delta", "gamma", "level")  # they say what a row is about, so are never rounded


def as_entry(value: Any, decimals: int | None = None) -> Entry:
    """A value that has no standard error."""
    if isinstance(value, bool | np.bool_):
        return Entry("yes" if value else "no")
    if isinstance(value, numbers.Integral):
        return Entry(str(value), is_number=True)
    if isinstance(value, numbers.Real):
        return Entry(plain(float(value), decimals), is_number=not math.isnan(value))
    if isinstance(value, list | tuple | np.ndarray):
        return Entry(f"[{', '.join(as_entry(item, decimals).text for item in value)}]")
    return Entry("" if pd.isna(value) else str(value))


def flat_page(frame: pd.DataFrame, notes: Sequence[str], style: Style) -> Page:
    """x and x_se share a column, and `note` becomes footnotes."""
    columns = {str(name): values for name, values in frame.items()}
    paired = {name for name in columns if f"{name}_se" in columns and columns[name].dtype.kind == "f"}
    shown = [n for n in columns if n != "note" and not (n.endswith("_se") and n[:-3] in paired)]
    rounded = [columns[name] for name in shown if name not in _SETTINGS and columns[name].dtype.kind == "f"]
    style.check_digits_show([value for values in rounded for value in values.dropna()])

    header, body = [], []
    for name, printed in zip(shown, style.names.of_all(shown), strict=True):
        errors = columns[f"{name}_se"] if name in paired else None
        header.append(f"{printed} (s.e.)" if name in paired and style.standard_errors else printed)
        body.append(_entries(columns[name], errors, None if name in _SETTINGS else style.digits, style))
    footnotes = Footnotes()
    own_notes = [as_entry(note).text for note in columns.get("note", ())]
    if any(own_notes):
        header.append("note")
        body.append([Entry(marks=footnotes.mark(note) if note else "") for note in own_notes])
    table = Table("", header, [[list(row)] for row in zip(*body, strict=True)])
    return Page([table], [*footnotes.lines(), *notes])


def _entries(values: pd.Series, errors: pd.Series | None, decimals: int | None, style: Style) -> list[Entry]:
    if errors is not None:
        pairs = (with_error(*pair, decimals=decimals) for pair in zip(values, errors, strict=True))
        return [
            Entry(text, error if style.standard_errors else "", is_number=bool(text)) for text, error in pairs
        ]
    entries = [as_entry(value, decimals) for value in values]
    printed = iter(style.names.of_all(entry.text for entry in entries if not entry.is_number))
    return [entry if entry.is_number else replace(entry, text=next(printed)) for entry in entries]
