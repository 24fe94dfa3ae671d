"""A long summary laid out for reading: one measure, with rules (or n, or a) across and limits beneath."""

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import pandas as pd

from ...scenarios.record import DEPARTURES
from ..summary.axes import AXIS, along_axis, axis_column
from ..summary.footnotes import condensed
from ..summary.frames import SETTING, setting_label, telling_settings, varying_settings
from ..summary.note import Topic, from_columns
from .flat import as_entry
from .numbers import EXACT, plain, rounded_like, with_error
from .page import Entry, Footnotes, Page, Row, Table
from .style import Style

PREDICTED, LIMIT = "predicted", "limit"
ACROSS = ("rule", "n", "a", "delta", "gamma", "estimand", "scenario")
_FIELDS = (
    "departure",
    "departure_kind",
    "departure_value",
    "skipped",
    "best",
    "exact",
    "note",
    "note_topics",
    *SETTING,
    *ACROSS,
    "truth",
)

Values = dict[str, Any]


@dataclass(frozen=True)
class Layout:
    """Which columns of the summary give each entry's estimate, and the prediction and limit under it."""

    measure: str
    title: str
    across: str = "rule"
    value: str = ""
    predicted: str = ""
    limit: str = ""
    marks_best: bool = False
    unaffected_by: Collection[Topic] = ()
    squeeze: int = 0  # 1 drops digits beyond the fourth, and 2 the 0 that starts a standard error
    style: Style = field(default_factory=Style)


def is_axis(frame: pd.DataFrame, name: str) -> bool:
    """Whether a table can have this across."""
    return name in ACROSS or axis_column(frame, name) is not None


def pivot(frame: pd.DataFrame, layout: Layout) -> Page:
    if layout.across not in ACROSS:
        frame = along_axis(frame, layout.across)
    numbers = {
        "value": layout.value,
        "error": f"{layout.value}_se",
        PREDICTED: layout.predicted,
        LIMIT: layout.limit,
    }
    columns = {name: frame[name].tolist() for name in dict.fromkeys([*_FIELDS, AXIS]) if name in frame}
    columns |= {
        k: frame[c].astype(float).tolist() if c in frame else [math.nan] * len(frame)
        for k, c in numbers.items()
    }
    rows = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
    varying = telling_settings(frame) if layout.across == "scenario" else varying_settings(frame)
    tables: dict[str, list[Values]] = defaultdict(list)
    for row in rows:
        notes = from_columns(row["note"], row["note_topics"])
        row["notes"] = [note.text for note in notes if note.topic not in layout.unaffected_by]
        row["is_undefined"] = Topic.UNDEFINED in dict(notes)
        tables[_title(row, layout, varying)].append(row)
    return Page([_table(title, members, layout) for title, members in tables.items()])


def _title(row: Values, layout: Layout, varying: list[str]) -> str:
    # Scenarios side by side each keep their own θ and estimand, so those go in the rows.
    if layout.across == "scenario":
        details = "; ".join(f"{name}: {row[name]}" for name in varying if row[name] != "")
        return f"{layout.title} ({details})" if details else layout.title
    return f"{layout.title}: {setting_label(row, varying, layout.across)}"


def _table(title: str, rows: list[Values], layout: Layout) -> Table:
    footnotes, wording = Footnotes(), condensed(note for row in rows for note in row["notes"])
    for row in rows:
        row["notes"] = [wording[note] for note in row["notes"]]
    given = {row["departure_kind"] for row in rows}
    departures = [] if layout.across in DEPARTURES else [name for name in DEPARTURES if name in given]
    keys = [name for name in ("rule", "n") if name != layout.across] + departures
    grid: dict[tuple[Any, ...], dict[str, Values]] = defaultdict(dict)
    headings = [_heading(row, layout) for row in rows]
    for row, column in zip(rows, headings, strict=True):
        key = tuple(_key(name, row[name], row["departure_kind"], row["departure_value"]) for name in keys)
        # Sweeps that overlap give a place twice; each keeps a line of its own.
        copy = next(c for c in range(len(rows)) if column not in grid[(*key, c)])
        grid[(*key, copy)][column] = row
    header = list(dict.fromkeys(headings))
    everywhere = _shared_notes(rows)
    if everywhere:
        title += f" [{footnotes.marks_of(everywhere)}]"
    lines = list(grid.items())
    if "rule" in keys:
        order = {name: index for index, name in enumerate(dict.fromkeys(row["rule"] for row in rows))}
        lines.sort(key=lambda line: order[line[0][0].text])
    groups = [_group(list(key[:-1]), places, header, everywhere, layout, footnotes) for key, places in lines]
    return Table(title, [*layout.style.names.of_all(keys), *header], groups, len(keys), footnotes.lines())


@lru_cache(maxsize=1024, typed=True)
def _key(name: str, value: object, kind: str, given: str) -> Entry:
    # Vectors, and values that no cell could take, are known only as they were given.
    return Entry(given) if name == kind and not as_entry(value).text else as_entry(value)


def _heading(row: Values, layout: Layout) -> str:
    across, name = layout.across, layout.style.names(layout.across)
    if across not in ACROSS:
        return f"{name}={row[AXIS]}"
    if across == "scenario":
        return f"{row['scenario']}({row['estimand']})"
    text = _key(across, row[across], row["departure_kind"], row["departure_value"]).text
    return text if across in ("rule", "estimand") else f"{name}={text}" if text else row["departure"]


def _shared_notes(rows: list[Values]) -> list[str]:
    return [note for note in rows[0]["notes"] if all(note in row["notes"] for row in rows)]


def _group(
    keys: Row,
    places: dict[str, Values],
    header: list[str],
    said: list[str],
    layout: Layout,
    footnotes: Footnotes,
) -> list[Row]:
    """A line of estimates and lines of predictions and of limits where there are any."""
    shared = _shared_notes(list(places.values()))
    marks = footnotes.marks_of(note for note in shared if note not in said)
    if all(row["skipped"] for row in places.values()):
        return [[*keys, Entry("skipped", marks=marks), *[Entry()] * (len(header) - 1)]]
    estimates = []
    for row in map(places.get, header):
        own = footnotes.marks_of(note for note in row["notes"] if note not in shared) if row else ""
        estimates.append(replace(_estimate(row, layout), marks=own) if row else Entry())
    lines = [[*keys[:-1], replace(keys[-1], marks=marks), *estimates]]
    for label in (PREDICTED, LIMIT):
        theory = [_theory(row, label, layout) if row else Entry() for row in map(places.get, header)]
        if any(entry.text for entry in theory):
            lines.append([*[Entry()] * (len(keys) - 1), Entry(layout.style.names(label)), *theory])
    return lines


def _rounded_away(row: Values) -> tuple[float, float]:
    """The value and its standard error, without the rounding that is left of an exact one."""
    value, error = row["value"], row["error"]
    if row["exact"]:
        return value if abs(value) > 10 * error else 0.0, 0.0
    return value, error


def _estimate(row: Values, layout: Layout) -> Entry:
    value, error = _rounded_away(row)
    digits = layout.style.digits
    if layout.measure.endswith("_gap") and math.isfinite(value):
        return Entry(plain(value, 1 if digits is None else digits), is_number=True)
    text, bracketed = with_error(value, error, compact=layout.squeeze > 0, decimals=digits)
    if not text and row["is_undefined"]:
        return Entry("undefined")
    if not layout.style.standard_errors:
        bracketed = ""
    elif row["exact"]:
        bracketed = EXACT
    elif layout.squeeze > 1 and bracketed.lstrip("(<").startswith("0."):
        bracketed = bracketed.replace("0.", ".", 1)
    return Entry(text, bracketed, is_number=bool(text), is_best=layout.marks_best and row["best"])


def _theory(row: Values, label: str, layout: Layout) -> Entry:
    text = rounded_like(
        row[label], *_rounded_away(row), compact=layout.squeeze > 0, decimals=layout.style.digits
    )
    return Entry(text, is_number=bool(text))
