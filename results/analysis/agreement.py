"""Where the asymptotics hold: the n from which every rule's n·MSE stays near its limit."""

import json
import math
from typing import Any

import numpy as np
import pandas as pd

from ...estimators.errors import MisspecError
from ..statistics.order import Z95
from ..summary.frames import SETTING, telling_settings
from ..summary.reader import Reader, Rules
from ..summary.selection import Where
from ..summary.series import series_of
from ..tables.page import Entry, Page, Table
from ..tables.paged_frame import PagedFrame
from ..tables.style import Style

_COLUMNS = (
    "scenario",
    "estimand",
    "departure",
    "within",
    "from_n",
    "largest_n",
    "close_call",
    *SETTING[1:],
    "departure_kind",
    "departure_value",
)
_CLOSE_CALL = "?"


class Agreement(PagedFrame):
    """The frame of `Results.agreement`."""

    def _page(self, style: Style) -> Page:
        return agreement_page(self, style)


def agreement(reader: Reader, rules: Rules, within: float, where: Where | None) -> Agreement:
    """A row for each setting, estimand and departure. `from_n` is NaN if even the largest n is too far."""
    if not 0 < within < math.inf:
        raise MisspecError(f"within must be a positive share, such as 0.05, not {within!r}")
    summary = reader.summary(rules, where=where, predictions=False)
    rows = summary.query("replicates > 0 and limit_n_mse > 0")
    distance = (rows.n_mse - rows.limit_n_mse).abs() - within * rows.limit_n_mse
    # An n·MSE that is infinite or undefined is surely far, and one without an s.e. could be anywhere.
    reach = Z95 * rows.n_mse_se.fillna(math.inf)
    rows = rows.assign(
        near=distance <= 0, surely_near=distance + reach <= 0, maybe_near=distance - reach <= 0
    )
    verdicts = [
        line.iloc[0].to_dict() | _verdict(line) | {"within": within}
        for series in series_of(rows)
        for _, line in series.sort_values("a", kind="stable").groupby("departure", sort=False)
    ]
    frame = pd.DataFrame(verdicts, columns=list(_COLUMNS))
    frame.attrs["progress"] = reader.progress(summary)
    return Agreement.of(frame, reader.footer(summary))


def agreement_page(frame: pd.DataFrame, style: Style | None = None) -> Page:
    """Settings down and departures across."""
    notes = frame.attrs["notes"]
    if frame.empty:
        return Page([], ["No cell has replicates and a limit.", *notes])
    keys = ["scenario", *telling_settings(frame), "estimand"]
    names = (style or Style()).names
    frame = names.in_columns(frame, "scenario", "estimand")
    departures = list(
        dict.fromkeys(str(row["departure"]) for row in sorted(frame.to_dict("records"), key=_order))
    )
    groups = []
    for _, rows in frame.groupby(keys, sort=False):
        entries = dict(zip(rows.departure, map(_entry, rows.itertuples()), strict=True))
        heads = [Entry(str(rows[key].iloc[0])) for key in keys]
        groups.append([[*heads, *(entries.get(departure, Entry()) for departure in departures)]])
    title = f"The n from which every rule's n·MSE stays within {100 * frame.within.iloc[0]:g}% of its limit"
    legend = []
    if frame.from_n.count() < len(frame):
        legend.append(">n: not by the largest n that was run.")
    if len(frame) < len(groups) * len(departures):
        legend.append("Blank: skipped, or not run.")
    if any(frame.close_call):
        legend.append(f"{_CLOSE_CALL} marks an n that Monte Carlo error could change.")
    return Page([Table(title, [*names.of_all(keys), *departures], groups, len(keys))], [*legend, *notes])


def _verdict(line: pd.DataFrame) -> dict[str, Any]:
    sizes = np.unique(line.n)

    def first_size(near: str) -> float:
        last_far = line.n[~line[near]].to_numpy().max(initial=0)
        return min(sizes[sizes > last_far], default=math.inf)

    from_n = first_size("near")
    return {
        "from_n": from_n if from_n < math.inf else math.nan,
        "largest_n": sizes[-1],
        "close_call": first_size("surely_near") != first_size("maybe_near"),
    }


def _entry(row: Any) -> Entry:
    text = f">{row.largest_n}" if math.isnan(row.from_n) else f"{row.from_n:.0f}"
    return Entry(text + _CLOSE_CALL if row.close_call else text, is_number=True)


def _order(row: Any) -> tuple[str, float]:
    size = json.loads(row["departure_value"])
    return row["departure_kind"], 0 if isinstance(size, list) else size
