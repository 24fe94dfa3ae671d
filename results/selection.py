"""Choosing rows by conditions such as n=50 or rule=eb,wide."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..estimators.errors import MisspecError, unknown

Where = Mapping[str, Any]
_ITEM = re.compile(r"(?:[^,(]|\([^)]*\))+")
_MOST_LISTED = 12


def split_list(text: str) -> list[str]:
    """Split at the commas that are outside brackets."""
    return [item.strip() for item in _ITEM.findall(text) if item.strip()]


def parse_conditions(conditions: Iterable[str]) -> dict[str, list[str]]:
    where: dict[str, list[str]] = {}
    for condition in conditions:
        column, _, values = condition.partition("=")
        if not split_list(values):
            raise MisspecError(f"cannot read the condition {condition!r}: write it as n=50 or n=50,200")
        where.setdefault(column.strip(), []).extend(split_list(values))
    return where


def select(frame: pd.DataFrame, where: Where) -> pd.DataFrame:
    """The rows in which each column has one of its listed values. A bare name matches any call of it."""
    for column, given in where.items():
        if column not in frame:
            raise unknown("column", column, map(str, frame.columns))
        values = list(given) if isinstance(given, list | tuple | set | np.ndarray) else [given]
        series = frame.loc[:, column]
        matches = [_matches(series, column, value) for value in values]
        for value, match in zip(values, matches, strict=True):
            if len(frame) and not match.any():
                present = [f"{v:g}" if isinstance(v, float) else str(v) for v in series.dropna().unique()]
                more = ", ..." * (len(present) > _MOST_LISTED)
                listed = ", ".join(present[:_MOST_LISTED]) + more or "nothing"
                raise MisspecError(f"no row has {column} = {value}; there is {listed}")
        frame = frame.loc[np.any([np.zeros(len(frame), bool), *matches], axis=0)]
    return frame.reset_index(drop=True)


def _matches(series: pd.Series, column: str, value: Any) -> np.ndarray:
    if series.dtype.kind in "iuf":
        try:
            number = float(value)
        except (TypeError, ValueError):
            raise MisspecError(f"{column} is a number, so it cannot be {value!r}") from None
        # Tables print six digits, and a value copied from one should match.
        tolerance = 5e-6 if series.dtype.kind == "f" else 0
        return np.isclose(series.to_numpy(), number, rtol=tolerance, atol=0)
    wanted = _squeezed(value)
    accepted = [v for v in series.unique() if wanted in (_squeezed(v), _squeezed(v).partition("(")[0])]
    return series.isin(accepted).to_numpy()


def _squeezed(value: Any) -> str:
    return re.sub(r"\s|\.0+\b", "", str(value)).casefold()
