"""A user's data as one sample of a scenario: the right columns, complete rows, values in the support."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ...estimators.comparison.terms import identifiers
from ...estimators.errors import MisspecError, check_known
from ...estimators.models.model import Model
from ...estimators.models.symbols import Expr, column
from ...scenarios.built_in.regressions import MAX_COVARIATES
from ...scenarios.data.files import Columns, DataSource
from ...scenarios.data.text import folded
from ..studies.limits import MOST_N
from ..units import counted
from .levels import coded, has_labels, level_that_is_one

EXPOSURE = "exposure"
_SHOWN = 5  # rows or levels that a message lists
_ADVICE = "; choose columns as in --column y=HEADING"
_TRIALS, _WEIGHTS = column("number of trials", "count"), column("frequency weight", "count")


@dataclass(frozen=True)
class Layout:
    """How the data are written, by the keywords of `fit`."""

    columns: Mapping[str, str]
    factors: Sequence[str]
    one: Mapping[str, object]
    trials: str | None
    weights: str | None
    decimal: str | None


@dataclass(frozen=True, eq=False)
class Observations:
    """`values` and `headings` go by the model's names for its data columns and covariates."""

    values: dict[str, np.ndarray]
    headings: dict[str, str]
    levels: dict[str, list[str]]  # of each column of labels, in the order of their codes
    factors: dict[str, list[str]]  # the columns of 0 and 1 that stand for each with more than two levels
    file: Path | None  # if each row of the design is a row of it
    notes: list[str]

    @property
    def n(self) -> int:
        return len(next(iter(self.values.values())))


def observations(source: DataSource, model: Model, layout: Layout, is_regression: bool) -> Observations:
    """Only a built-in regression has room for the further columns of a factor."""
    check_known("column of the model", layout.columns, [s.name for s in (*model.columns, *model.covariates)])
    wanted = _wanted(source, model, layout)
    symbols, coder = list(wanted), _Coder(source, model, layout, wanted, is_regression)
    read = source.read(list(wanted.values()), layout.decimal, _ADVICE, coder.labels_as_codes)
    complete = _complete_rows(source, symbols, read)
    if model.is_dependent:
        _refuse_gaps(source, read.rows, complete)
    rows, headings = read.rows[complete], dict(zip((s.name for s in symbols), read.names, strict=True))
    values: dict[str, np.ndarray] = {}
    for symbol, given in zip(
        symbols, read.values if complete.all() else read.values[:, complete], strict=True
    ):
        columns = coder.columns(symbol, headings[symbol.name], given)
        if symbol.name in columns:
            checked = column("y", "count") if layout.trials and symbol == model.columns[0] else symbol
            _check_support(source, checked, headings[symbol.name], columns[symbol.name], rows)
        values |= columns
    notes = [_summary(headings, read, complete), *coder.notes]
    if layout.trials or layout.weights:
        values = _ungrouped(source, values, model.columns[0].name, rows)
        notes.append(f"They stand for {counted(len(values[symbols[0].name]), 'observation')}.")
    is_whole = (
        complete.all() and not (layout.trials or layout.weights) and source.path and source.path.is_file()
    )
    for x in model.covariates:
        if x not in wanted:
            values[x.name] = np.full(len(values[symbols[0].name]), x.default)
            notes.append(f"There is no column {x}, so it is {x.default:g} in every row.")
    return Observations(
        values, headings, coder.levels, coder.factors, source.path if is_whole else None, notes
    )


def numbered_covariates(source: DataSource, response: str) -> int:
    """How many of x1, x2, ... the data have."""
    header = set(map(folded, source.header([response])))
    return next(k for k in itertools.count() if f"x{k + 1}" not in header)


def _wanted(source: DataSource, model: Model, layout: Layout) -> dict[Expr, str]:
    """The heading to look for, for each column."""
    wanted = {s: str(layout.columns.get(s.name, s.name)) for s in (*model.columns, *model.covariates)}
    if layout.trials and [each.kind for each in model.columns] != ["binary"]:
        raise MisspecError("trials are for a model whose y is 0 or 1; for repeated rows give weights")
    wanted |= {s: heading for s, heading in ((_TRIALS, layout.trials), (_WEIGHTS, layout.weights)) if heading}
    optional = [x for x in model.covariates if x.default is not None and x.name not in layout.columns]
    header = source.header([heading for symbol, heading in wanted.items() if symbol not in optional])
    for x in optional:
        if folded(x.name) not in map(folded, header):
            del wanted[x]
    # R and pandas leave their row names without a heading.
    named = [heading for heading in header if heading] or header
    if len(wanted) == len(named) == 1 and not layout.columns:
        return dict.fromkeys(wanted, named[0])
    return wanted


class _Coder:
    """Turns labels into codes as they are read, and the codes of the complete rows into columns."""

    def __init__(
        self,
        source: DataSource,
        model: Model,
        layout: Layout,
        wanted: Mapping[Expr, str],
        is_regression: bool,
    ) -> None:
        self._source, self._model, self._symbols = source, model, list(wanted)
        self._is_regression, self._is_grouped = is_regression, bool(layout.trials)
        by_name = {folded(key): s.name for s, heading in wanted.items() for key in (heading, s.name)}
        check_known("column in use", map(folded, [*layout.factors, *layout.one]), by_name)
        self._one = {by_name[folded(name)]: level for name, level in layout.one.items()}
        self._declared = {by_name[folded(name)] for name in layout.factors} | self._one.keys()
        self.levels: dict[str, list[str]] = {}
        self.factors: dict[str, list[str]] = {}
        self.notes: list[str] = []

    def labels_as_codes(self, place: int, cells: pd.Series) -> pd.Series:
        symbol = self._symbols[place]
        if not (symbol in self._model.covariates or self._is_binary(symbol) or symbol.kind == "categorical"):
            return cells
        is_factor = self._is_regression and symbol in self._model.covariates and cells.dtype == "category"
        if is_factor or symbol.name in self._declared or has_labels(self._source.name, cells):
            cells, self.levels[symbol.name] = coded(cells)
        return cells

    def columns(self, symbol: Expr, heading: str, values: np.ndarray) -> dict[str, np.ndarray]:
        name = symbol.name
        if name not in self.levels and (not self._is_binary(symbol) or symbol.admits(values).all()):
            return {name: values}
        present, codes = np.unique(values, return_inverse=True)
        if name not in self.levels and len(present) != 2:
            return {name: values}
        levels = [self.levels[name][int(k)] if name in self.levels else f"{k:g}" for k in present]
        listed = ", ".join(levels[:_SHOWN]) + (", ..." if len(levels) > _SHOWN else "")
        if symbol.kind == "categorical" and len(levels) == symbol.levels:
            self.notes.append(f"{name} is 0, 1, ... where {heading} is {listed}.")
            return {name: codes.astype(float)}
        if len(levels) == 2 and symbol.kind != "categorical":
            is_indicator = symbol in self._model.columns[1:]
            one = level_that_is_one(heading, levels, self._one.get(name), is_indicator)
            self.levels[name] = [levels[1 - one], levels[one]]
            self.notes.append(
                f"{name} is 1 where {heading} is {levels[one]}, and 0 where it is {levels[1 - one]}."
            )
            return {name: (codes == one).astype(float)}
        has_room = self._is_regression and symbol in self._model.covariates and name not in self._one
        if not (has_room and 2 < len(levels) <= MAX_COVARIATES + 1):
            allowed = f"2 to {MAX_COVARIATES + 1}" if has_room else str(symbol.levels or 2)
            raise MisspecError(
                f"{self._source.name}: {heading} has {counted(len(levels), 'level')} ({listed}), but "
                f"the model's {name} takes numbers or {allowed} levels"
            )
        taken = [*(s.name for s in self._symbols), *itertools.chain(*self.factors.values())]
        self.levels[name] = levels
        self.factors[name] = identifiers([f"{name} {level}" for level in levels[1:]], taken)
        self.notes.append(f"{heading} is a factor: {', '.join(self.factors[name])} are against {levels[0]}.")
        return {each: (codes == k).astype(float) for k, each in enumerate(self.factors[name], 1)}

    def _is_binary(self, symbol: Expr) -> bool:
        return symbol.kind == "binary" and not (self._is_grouped and symbol == self._model.columns[0])


def _complete_rows(source: DataSource, symbols: Sequence[Expr], read: Columns) -> np.ndarray:
    for (first, heading), (second, other) in itertools.combinations(zip(symbols, read.names, strict=True), 2):
        if heading == other:
            raise MisspecError(f"{first} and {second} are both read from the column {heading!r}")
    missing = np.isnan(read.values)
    for heading, gaps in zip(read.names, missing, strict=True):
        if gaps.all():
            raise MisspecError(f"{source.name} has no value of {heading} in any row")
    if missing.any(axis=0).all():
        raise MisspecError(f"{source.name} has no row with all of {', '.join(read.names)}")
    return np.asarray(~missing.any(axis=0))


def _refuse_gaps(source: DataSource, rows: np.ndarray, complete: np.ndarray) -> None:
    first, last = np.flatnonzero(complete)[[0, -1]]
    if len(gaps := rows[first:last][~complete[first:last]]):
        raise MisspecError(f"{source.name}, row {gaps[0]}: a value is missing, but a series can have no gap")


def _check_support(
    source: DataSource, symbol: Expr, heading: str, values: np.ndarray, rows: np.ndarray
) -> None:
    with np.errstate(invalid="ignore"):
        outside = np.flatnonzero(~symbol.admits(values))
    if len(outside):
        others = f" ({len(outside):,} rows are like it)" if len(outside) > 1 else ""
        hint = (
            "; for counts of successes give --trials"
            if symbol.kind == "binary" and symbol.name == "y"
            else ""
        )
        raise MisspecError(
            f"{source.name}, row {rows[outside[0]]}: {heading} is {values[outside[0]]:g}, "
            f"but the model's {symbol} must be {symbol.support}{others}{hint}"
        )


def _ungrouped(
    source: DataSource, grouped: Mapping[str, np.ndarray], response: str, rows: np.ndarray
) -> dict[str, np.ndarray]:
    """A row for each trial and each repeat."""
    values = dict(grouped)
    repeats, trials = values.pop(_WEIGHTS.name, np.ones(len(rows))), values.pop(_TRIALS.name, None)
    if trials is not None:
        successes = values[response]
        if (excess := successes > trials).any():
            raise MisspecError(f"{source.name}, row {rows[excess][0]}: it has more successes than trials")
        values = {name: np.repeat(each, 2) for name, each in values.items()}
        values[response] = np.tile([1.0, 0.0], len(rows))
        repeats = (repeats * np.array([successes, trials - successes])).T.ravel()
    if not 0 < repeats.sum() <= MOST_N:
        raise MisspecError(f"the rows stand for {repeats.sum():,.0f} observations; fit takes 1 to {MOST_N:,}")
    return {name: np.repeat(each, repeats.astype(int)) for name, each in values.items()}


def _summary(headings: Mapping[str, str], read: Columns, complete: np.ndarray) -> str:
    used = ", ".join(
        name if heading in (name, "") else f"{name} = {'column ' * heading.isdecimal()}{heading}"
        for name, heading in headings.items()
    )
    note, missing = f"Used {counted(int(complete.sum()), 'row')} of {used}.", read.rows[~complete]
    if len(missing):
        listed = ", ".join(map(str, missing[:_SHOWN])) + (", ..." if len(missing) > _SHOWN else "")
        note += f" Left out {counted(len(missing), 'row')} with missing values: {listed}."
    if read.blank_rows:
        note += f" Skipped {counted(read.blank_rows, 'blank row')}."
    return note
