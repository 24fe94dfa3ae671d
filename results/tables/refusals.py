"""Requests whose table would be empty or say nothing. Each is refused with its cause."""

import pandas as pd

from ...estimators.errors import MisspecError
from ..summary.axes import AXIS, along_axis, axis_column
from ..summary.measure import Measure
from ..summary.note import Topic, from_columns
from ..summary.reader import Reader, Rules
from ..summary.selection import Where
from .pivot import ACROSS

_NEEDS_INTERVALS = "it needs standard errors, so add `intervals = 0.9` to the study and run it again"
_CAUSES = {
    "risk": "the risk divides by b, which is 0 or unknown here; try the measure n_mse",
    "test_size": "the size is that at a = 0, and no cell here has it; try the measure test_power",
}


def check_rows(frame: pd.DataFrame, reader: Reader, rules: Rules, where: Where) -> None:
    """A study that has not got far enough has no rows either, but its table says so."""
    if not frame.empty:
        return
    for column, values in where.items():
        if hasattr(values, "__len__") and not len(values):
            raise MisspecError(f"where lists no value for {column}, so no row is left")
    if "interval" not in frame:
        return
    cells = reader.cells({key: value for key, value in where.items() if key in reader.cells()})
    run = _simulated(reader, rules, where)
    if len(cells) and all(cells.skipped):
        raise MisspecError(f"every cell here was skipped, so none has an interval: {cells.skipped[0]}")
    if len(run) and not run.level.count():
        raise MisspecError("these cells have no intervals: add `intervals = 0.9` to their sweep and run it")
    if len(run):
        raise MisspecError(
            f"there is no interval for {', '.join(run.rule.unique())}: choose other rules, "
            "or add a kind of interval that applies"
        )


def left_out(intervals: pd.DataFrame, reader: Reader, rules: Rules, where: Where) -> list[str]:
    """A note on the rules that were asked for by name, and that a table of intervals lacks."""
    if not rules or where.keys() - set(reader.cells()):
        return []
    lacking = sorted(set(_simulated(reader, rules, where).rule) - set(intervals.rule))
    return [f"Left out for want of an interval: {', '.join(lacking)}."] if lacking else []


def _simulated(reader: Reader, rules: Rules, where: Where) -> pd.DataFrame:
    """The summary's rows that have replicates. Conditions on intervals alone are passed over."""
    known = {key: value for key, value in where.items() if key == "rule" or key in reader.cells()}
    return reader.summary(rules, where=known, predictions=False).query("replicates > 0")


def check_axis(cells: pd.DataFrame, across: str) -> None:
    if across in ACROSS or cells.empty or not axis_column(cells, across):
        return
    values = along_axis(cells, across)[AXIS].unique()
    if len(values) == 1:
        state = f"every cell has {across} = {values[0]}" if values[0] else "no cell has one"
        raise MisspecError(f"{across} is no axis of this study, as {state}: put rule, n or a across")


def check_values(frame: pd.DataFrame, column: str, measure: Measure) -> None:
    run = frame.query("replicates > 0")
    if run.empty:
        return
    if measure.is_paired and (run.rule == run.reference).all():
        raise MisspecError(
            f"{column} would compare {run.rule.iloc[0]} with itself: choose another rule or reference"
        )
    notes = [note for each in map(from_columns, run.note, run.note_topics) for note in each]
    if any(run[column].notna()) or (column == measure.name and Topic.UNDEFINED in dict(notes)):
        return
    if column.startswith(("model_se", "limit_model_se")) and not run.level.count():
        cause = _NEEDS_INTERVALS
    else:
        cause = _CAUSES.get(column) or "; ".join(dict.fromkeys(note.text for note in notes[:3]))
    raise MisspecError(f"{column} has no value for these cells and rules" + (f": {cause}" if cause else ""))
