"""Cells that differ only in n and in how far they depart along one line, and the limit along that line."""

import json
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ...estimators.limit.problem import Limit
from ...scenarios.record import CellRecord
from .frames import SETTING


def series_of(frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """The rows of each setting and estimand. A truth outside the model is a series of its own."""
    rays = pd.Series(list(map(_ray, frame.departure_kind, frame.delta_vector)), index=frame.index, dtype=str)
    directed = frame.assign(direction=rays.where(rays != "", frame.direction))
    return (rows for _, rows in directed.groupby([*SETTING, "estimand", "truth"], sort=False))


def along_a(rows: pd.DataFrame) -> pd.DataFrame:
    """One row for each a, in order. Of overlapping sweeps, the longest run counts."""
    return rows.sort_values(["a", "replicates"]).drop_duplicates("a", keep="last")


def line_of(record: CellRecord) -> list[float] | None:
    """The direction in γ along which a cell's a is measured."""
    is_vector = len(record.gamma_names) > 1 and record.departure.kind != "a" and any(record.delta or ())
    return record.delta if is_vector else record.direction


def limit_at(record: CellRecord, limit: Limit, a: float) -> Limit:
    """A cell's limit problem, moved to another a."""
    return replace(limit, delta=limit.tolerance.delta(a, line_of(record)))


def _ray(departure_kind: str, delta: str) -> str:
    if not delta or departure_kind == "a":
        return ""
    vector = np.array(json.loads(delta))
    return str((np.round(vector / (np.linalg.norm(vector) or 1), 6) + 0.0).tolist())
