"""A user's data as one sample of a scenario: the right columns, complete rows, values in the support."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...estimators.errors import MisspecError, check_known
from ...estimators.models.model import Model
from ...scenarios.data.files import DataSource
from ..units import counted

_ROWS_NAMED = 5
_ADVICE = "; choose columns as in --column y=HEADING"


@dataclass(frozen=True, eq=False)
class Observations:
    """`values` and `headings` go by the model's names for its data columns and covariates."""

    values: dict[str, np.ndarray]
    headings: dict[str, str]
    file: Path | None  # if the design can be read from it again just as it is
    notes: list[str]

    @property
    def n(self) -> int:
        return len(next(iter(self.values.values())))


def observations(
    source: DataSource, model: Model, columns: Mapping[str, str], decimal: str | None
) -> Observations:
    symbols = [*model.columns, *model.covariates]
    names = [symbol.name for symbol in symbols]
    check_known("column of the model", columns, names)
    read = source.read([str(columns.get(name, name)) for name in names], decimal, _ADVICE)
    for (first, heading), (second, other) in itertools.combinations(zip(names, read.names, strict=True), 2):
        if heading == other:
            raise MisspecError(f"{first} and {second} are both read from the column {heading!r}")
    complete = ~np.isnan(read.values).any(axis=0)
    for heading, values in zip(read.names, read.values, strict=True):
        if np.isnan(values).all():
            raise MisspecError(f"{source.name} has no value of {heading} in any row")
    values, rows = (
        (read.values, read.rows) if complete.all() else (read.values[:, complete], read.rows[complete])
    )
    for symbol, heading, column in zip(symbols, read.names, values, strict=True):
        with np.errstate(invalid="ignore"):
            outside = np.flatnonzero(~symbol.admits(column))
        if len(outside):
            others = f" ({len(outside):,} rows are like it)" if len(outside) > 1 else ""
            raise MisspecError(
                f"{source.name}, row {rows[outside[0]]}: {heading} is {column[outside[0]]:g}, "
                f"but the model's {symbol} must be {symbol.support}{others}"
            )
    headings, missing = dict(zip(names, read.names, strict=True)), read.rows[~complete]
    used = ", ".join(name if name == heading else f"{name} = {heading}" for name, heading in headings.items())
    note = f"Used {counted(len(rows), 'row')} of {used}."
    if len(missing):
        listed = ", ".join(map(str, missing[:_ROWS_NAMED])) + (", ..." if len(missing) > _ROWS_NAMED else "")
        note += f" Left out {counted(len(missing), 'row')} with missing values: {listed}."
    if read.blank_rows:
        note += f" Skipped {counted(read.blank_rows, 'blank row')}."
    file = (
        source.path if source.path and source.path.is_file() and not len(missing) and read.is_plain else None
    )
    return Observations(dict(zip(names, values, strict=True)), headings, file, [note])


def numbered_covariates(source: DataSource, response: str) -> int:
    """How many of x1, x2, ... the data have."""
    header = {name.casefold() for name in source.header([response])}
    return next(k for k in itertools.count() if f"x{k + 1}" not in header)
