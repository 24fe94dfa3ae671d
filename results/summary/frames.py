"""Records and cell summaries as DataFrames."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...scenarios.record import CellRecord
from .cell_summary import FLAGS, CellSummary, IntervalLabels, MethodLabels, column_names
from .measure import Measure
from .problem import limits_of

# Cells that agree in these differ only in n and the departure.
SETTING = ("scenario", "theta", "design", "options", "direction", "z", "seed", "intervals")
_FRONT = ("cell", "scenario", "n", "a", "delta", "gamma", "estimand")
_AT_TRUTH = ("true_value", "wide_variance", "sandwich_variance", "least_false_narrow", "least_false_wide")
_TEXTS = (
    "cell",
    "scenario",
    "estimand",
    "departure",
    "truth",
    "theta",
    "design",
    "options",
    "direction",
    "z",
)
_TEXTS += ("delta_vector", "gamma_vector", "skipped", "departure_kind", "departure_value", "intervals")
_NUMBERS = ("a", "delta", "gamma", "kappa", "b", "tau0", "spread", *_AT_TRUTH, "least_false_bias", "level")
_CELL_TYPES = dict.fromkeys(_TEXTS, str) | dict.fromkeys(_NUMBERS, float) | {"n": int, "seed": int}


def cells_frame(records: Sequence[CellRecord]) -> pd.DataFrame:
    """A row for each cell and estimand."""
    rows = [row for record in records for row in _cell_rows(record)]
    frame = pd.DataFrame(rows) if rows else pd.DataFrame(columns=list(_CELL_TYPES)).astype(_CELL_TYPES)
    return _in_front(frame, _FRONT)


def summary_frame(
    cells: pd.DataFrame, summaries: dict[str, CellSummary], measures: Sequence[Measure]
) -> pd.DataFrame:
    """A row for each cell, estimand and rule, with the measures of its usual interval."""
    names = column_names(measures, of_intervals=False)
    frame = _stacked(cells, summaries, names, of_intervals=False)
    for flag in FLAGS:
        frame[flag] = frame[flag] == 1
    if any(summary.intervals for summary in summaries.values()):
        keys = ["cell", "estimand", "rule"]
        usual = intervals_frame(cells, summaries, measures).drop_duplicates(keys)
        frame = frame.merge(
            usual[[*keys, *column_names(measures, of_intervals=True)[:-1]]], how="left", on=keys
        )
    return _in_front(_with_gaps(frame), (*_FRONT, "rule", "replicates", *names[:6], "note"))


def intervals_frame(
    cells: pd.DataFrame, summaries: dict[str, CellSummary], measures: Sequence[Measure]
) -> pd.DataFrame:
    """A row for each cell, estimand and interval."""
    names = column_names(measures, of_intervals=True)
    frame = _stacked(cells, summaries, names, of_intervals=True)
    return _in_front(_with_gaps(frame), (*_FRONT, "rule", "interval", "level", "replicates", *names))


def shown_once(frame: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    """Without the rows that only repeat a measure which is the same for every rule, or every estimand."""
    if measure.same_for == "rule":
        return frame.drop_duplicates(["cell", "estimand"]).assign(rule="z")
    if measure.same_for == "estimand":
        return frame.drop_duplicates(["cell", "rule"]).assign(estimand="all estimands")
    return frame


def varying_settings(frame: pd.DataFrame) -> list[str]:
    return [name for name in SETTING if len(set(frame[name])) > 1]


def telling_settings(frame: pd.DataFrame) -> list[str]:
    """The settings that vary within some scenario."""
    scenarios = frame.scenario.nunique()
    return [
        name for name in SETTING[1:] if len(set(zip(frame.scenario, frame[name], strict=True))) > scenarios
    ]


def setting_label(row: dict[Any, Any], varying: list[str], leave_out: str = "") -> str:
    """The scenario and the estimand, with θ, the design and whatever else tells the settings apart."""
    heads = [row[name] for name in ("scenario", "estimand") if name != leave_out]
    details = [row[name] for name in ("theta", "design", "options") if row[name] and leave_out != "scenario"]
    details += [
        f"{name}={row[name]}"
        for name in ("direction", "z", "seed", "intervals")
        if name in varying and row[name] != ""
    ]
    return ", ".join(heads) + (f" ({'; '.join(details)})" if details else "")


def _stacked(
    cells: pd.DataFrame, summaries: dict[str, CellSummary], names: Sequence[str], *, of_intervals: bool
) -> pd.DataFrame:
    rows = [
        ((cell, summary.replicates, summary.wanted, *labels), numbers)
        for cell, summary in summaries.items()
        for labels, numbers in (summary.intervals if of_intervals else summary.methods)
    ]
    texts = (IntervalLabels if of_intervals else MethodLabels)._fields
    types = {"cell": str, "replicates": int, "replicates_wanted": int} | dict.fromkeys(texts, str)
    left = pd.DataFrame([labels for labels, _ in rows], columns=list(types)).astype(types)
    right = pd.DataFrame(np.reshape([numbers for _, numbers in rows], (-1, len(names))), columns=list(names))
    return pd.concat([left, right], axis=1).merge(cells, how="left", on=["cell", "estimand"])


def _with_gaps(frame: pd.DataFrame) -> pd.DataFrame:
    """Add how many standard errors each measure lies above its limit."""
    gaps = {}
    for name in (column.removeprefix("limit_") for column in frame if str(column).startswith("limit_")):
        value, error, limit = (frame[c].to_numpy() for c in (name, f"{name}_se", f"limit_{name}"))
        gaps[f"{name}_gap"] = (value - limit) / np.where(error > 0, error, np.nan)
    return pd.concat([frame, pd.DataFrame(gaps, index=frame.index)], axis=1)


def _in_front(frame: pd.DataFrame, first: Sequence[str]) -> pd.DataFrame:
    return frame.reindex(columns=list(dict.fromkeys([*first, *frame.columns])))


def _cell_rows(record: CellRecord) -> list[dict[str, Any]]:
    is_scalar = len(record.gamma_names) == 1
    departure, value = record.departure.kind, _spelled(record.departure.value)
    shared = {
        "cell": record.cell,
        "scenario": record.scenario,
        "n": record.n,
        "z": record.z,
        "truth": record.truth or "",
        "design": record.design,
        "skipped": record.skipped or "",
        "departure": f"{departure}={value}",
        "departure_kind": departure,
        "departure_value": value,
        "theta": _spelled(record.theta),
        "options": _spelled(record.options),
        "direction": _spelled(record.direction),
        "delta": record.delta[0] if is_scalar and record.delta else math.nan,
        "gamma": record.gamma[0] if is_scalar and record.gamma else math.nan,
        "delta_vector": "" if is_scalar else _spelled(record.delta),
        "gamma_vector": "" if is_scalar else _spelled(record.gamma),
        "a": math.nan if record.a is None else record.a,
        "kappa": record.kappa,
        **{f"theta_{name}": float(value) for name, value in record.theta.items()},
        "seed": record.seed,
        "level": record.intervals or math.nan,
        "intervals": f"{record.intervals:g}, bootstrap={record.bootstrap}" if record.intervals else "",
    }
    return [
        {
            **shared,
            "estimand": estimand.name,
            "b": float(limit.b[0]) if limit and is_scalar else math.nan,
            "tau0": limit.tau0 if limit else math.nan,
            "spread": limit.spread if limit else math.nan,
            **{name: getattr(estimand, name) for name in _AT_TRUTH},
            "least_false_bias": estimand.least_false_narrow - estimand.true_value,
        }
        for estimand, limit in zip(record.estimands, limits_of(record), strict=True)
    ]


def _spelled(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}={_spelled(item)}" for key, item in value.items())
    if isinstance(value, list):
        return f"[{', '.join(map(_spelled, value))}]"
    return f"{value + 0.0:.12g}" if isinstance(value, float) else "" if value is None else str(value)
