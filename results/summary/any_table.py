"""The summary's measures for anyone's table of estimates."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...estimators.errors import MisspecError, unknown
from ...estimators.intervals import normal_quantile
from ..statistics.block import Block
from ..statistics.estimates import Columns, location_measures, mean_and_error, squared_errors
from ..statistics.sums import ErrorSums
from .note import joined
from .notes import error_notes


def measures(
    data: pd.DataFrame,
    true: float | str,
    *,
    estimate: str = "estimate",
    method: str | None = None,
    se: str | None = None,
    replicate: str | None = None,
    reference: Any = None,
    by: str | Sequence[str] = (),
    level: float = 0.95,
) -> pd.DataFrame:
    """Performance measures, with Monte Carlo standard errors, for estimates from anywhere.

    Parameters
    ----------
    data : DataFrame
        A row for each replicate and method.
    true : float or str
        The true value, or its column.
    estimate, method : str
        The columns of the estimates, and of the methods' names.
    se : str, optional
        A column of standard errors, which adds the model s.e., and coverage and power.
    replicate, reference : optional
        The column that pairs the methods, and the method that `difference` and `ratio` compare with.
    by : str or list of str, optional
        Columns to group by.
    level : float
        Of the normal intervals.

    Returns
    -------
    DataFrame
        A row for each method and group.

    Examples
    --------
    >>> measures(pd.DataFrame({"estimate": [0.4, 0.7, 0.7]}), true=0.5).bias.round(3).tolist()
    [0.1]
    """
    groups = [by] if isinstance(by, str) else list(by)
    numeric = [name for name in (estimate, se, true) if isinstance(name, str)]
    _check(data, numeric, [name for name in (*groups, method, replicate) if name is not None], level)
    if reference is not None and (method is None or replicate is None):
        raise MisspecError(
            "a reference needs the `method` column, and the `replicate` column that pairs them"
        )
    values = {name: data[name].to_numpy(float, na_value=np.nan) for name in numeric}
    truth = values[true] if isinstance(true, str) else true
    if not np.isfinite(truth).all():
        raise MisspecError("the true value must be a finite number in every row")
    tidy = data.assign(
        _estimate=values[estimate], _error=values[estimate] - truth, _se=values.get(se or "", 0)
    )
    rows = []
    for key, group in _grouped(tidy, groups):
        methods = _grouped(group, [method] if method else [])
        paired = _paired(group, method, replicate, reference) if method and replicate else {}
        for name, part in methods:
            columns = _measures(part)
            if se:
                columns |= _interval_measures(part, level, columns["note"])
            rows.append(key | name | columns | paired.get(name.get(method or ""), {}))
    frame = pd.DataFrame(rows)
    return frame.assign(note=frame.pop("note"))


def _check(data: pd.DataFrame, numeric: list[str], labels: list[str], level: float) -> None:
    if not isinstance(data, pd.DataFrame) or data.empty:
        raise MisspecError("measures needs a DataFrame with at least one row")
    for name in (*numeric, *labels):
        if name not in data:
            raise unknown("column", name, map(str, data.columns))
        if name in numeric and data[name].dtype.kind not in "iuf":
            raise MisspecError(f"column {name!r} must hold numbers, not {data[name].dtype}")
    if not 0 < level < 1:
        raise MisspecError(f"level must be strictly between 0 and 1, not {level!r}")


def _grouped(frame: pd.DataFrame, keys: list[str]) -> list[tuple[dict[str, Any], pd.DataFrame]]:
    if not keys:
        return [({}, frame)]
    parts = frame.groupby(keys, sort=False, dropna=False, observed=True)
    return [({key: part[key].iloc[0] for key in keys}, part) for _, part in parts]


def _sums(errors: np.ndarray) -> ErrorSums:
    block = Block(*errors.shape)
    block.narrow[:] = block.wide[:] = block.controls[:] = 0
    block.methods[:] = errors
    return block.sums(np.zeros(len(errors), bool), 0, 1)


def _measures(part: pd.DataFrame) -> dict[str, Any]:
    errors = part["_error"].to_numpy()
    centre = errors.mean() if np.isfinite(errors).all() else 0
    # The centred errors keep the spread's digits, however large the bias.
    sums = _sums(np.array([errors, errors - centre]))
    squared = squared_errors(sums, controls=False)
    located = location_measures(sums, squared)
    of_spread = ("bias_se", "empirical_se", "empirical_se_se")
    columns = {name: values[int(name in of_spread)] for name, values in located.items()}
    front = {name: columns[name] for name in ("bias", *of_spread)}
    mse = {"mse": squared.means[0], "mse_se": squared.errors[0]}
    return (
        {"replicates": len(errors)}
        | front
        | mse
        | columns
        | {"note": joined(note.text for note in error_notes(sums, squared, 0))}
    )


def _interval_measures(part: pd.DataFrame, level: float, note: str) -> dict[str, Any]:
    """From the rows that have an interval."""
    usable = part.loc[np.isfinite(part["_estimate"]) & np.isfinite(part["_se"])]
    count, names = len(usable), ("model_se", "coverage", "power")
    if count < len(part):
        remark = (
            f"model_se, coverage and power are from the {count} of {len(part)} rows with an estimate and s.e."
        )
        note = f"{note}; {remark}" if note else remark
    if not count:
        return {column: math.nan for name in names for column in (name, f"{name}_se")} | {"note": note}
    estimates, errors, stated = (usable[name].to_numpy() for name in ("_estimate", "_error", "_se"))
    if (stated < 0).any():
        raise MisspecError(f"a standard error cannot be negative, but one is {stated.min():g}")
    reach = normal_quantile(level) * stated
    variance, spread = mean_and_error(np.sum(stated**2), np.sum(stated**4), count)
    model_se = math.sqrt(variance)
    columns = {"model_se": model_se, "model_se_se": float(spread) / (2 * model_se) if model_se else 0}
    for name, holds in {"coverage": abs(errors) <= reach, "power": abs(estimates) >= reach}.items():
        share = float(holds.mean())
        columns |= {name: share, f"{name}_se": math.sqrt(share * (1 - share) / count)}
    return columns | {"note": note}


def _paired(group: pd.DataFrame, method: str, replicate: str, reference: Any) -> dict[Any, dict[str, Any]]:
    if group.duplicated([method, replicate]).any():
        raise MisspecError(f"a method has the same {replicate!r} twice; name what else varies in `by`")
    wide = group.pivot(index=replicate, columns=method, values="_error")
    if wide.size != len(group):
        raise MisspecError(
            f"pairing needs a row for every method in every {replicate!r}, and some are missing"
        )
    names = list(wide.columns)
    if reference is not None and reference not in names:
        raise unknown("reference", reference, map(str, names))
    squared = squared_errors(_sums(wide.to_numpy().T), controls=False)
    columns: Columns = {} if reference is None else squared.against(names.index(reference))
    columns["best"] = squared.best()
    return {name: {key: values[i] for key, values in columns.items()} for i, name in enumerate(names)}
