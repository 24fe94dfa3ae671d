"""Choosing rows by conditions such as n=50 or rule=eb,wide."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pandas as pd

from ...estimators.errors import MisspecError, unknown

Where = Mapping[str, Any]
_ITEM = re.compile(r"(?:[^,(]|\([^)]*\)?)+")
_OLD_AND_NEW = re.compile(r"((?:[^=(]|\([^)]*\))+)=(.*)", re.DOTALL)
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


def parse_names(pairs: Iterable[str]) -> dict[str, str]:
    """OLD=NEW is split at the first = outside brackets, as OLD may be a call."""
    names: dict[str, str] = {}
    for pair in pairs:
        match = _OLD_AND_NEW.fullmatch(pair)
        old, new = (part.strip() for part in match.groups()) if match else ("", "")
        if not old or not new:
            raise MisspecError(f"cannot read the name {pair!r}: write it as OLD=NEW, as in 'eb=Bayes'")
        if names.setdefault(old, new) != new:
            raise MisspecError(f"{old} is given two names, {names[old]!r} and {new!r}")
    return names


def select(frame: pd.DataFrame, where: Where) -> pd.DataFrame:
    """The rows in which each column has one of its listed values. A bare name matches any call of it."""
    for column, given in where.items():
        if column not in frame:
            raise unknown("column", column, map(str, frame.columns))
        values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        series = frame.loc[:, column]
        present = series.dropna().unique().tolist()
        find = _number_finder(column, present) if series.dtype.kind in "iuf" else _text_finder(present)
        accepted = []
        for value in values:
            found = find(value)
            if len(frame) and not found:
                listed = [f"{v:g}" if isinstance(v, float) else str(v) for v in present[:_MOST_LISTED]]
                more = ", ..." if len(present) > _MOST_LISTED else ""
                raise MisspecError(
                    f"no row has {column} = {value}; there is {', '.join(listed) or 'none'}{more}"
                )
            accepted += found
        frame = frame.loc[series.isin(accepted)]
    return frame.reset_index(drop=True)


def _number_finder(column: str, present: list[float]) -> Callable[[Any], list[Any]]:
    def find(value: Any) -> list[Any]:
        try:
            number = float(value)
        except (TypeError, ValueError):
            raise MisspecError(f"{column} is a number, so it cannot be {value!r}") from None
        # Tables print six digits, and a value copied from one should match.
        near = [v for v in present if isinstance(v, float) and math.isclose(v, number, rel_tol=5e-6)]
        return near or [v for v in present if v == number]

    return find


def _text_finder(present: list[Any]) -> Callable[[Any], list[Any]]:
    by_spelling = defaultdict(list)
    for text in present:
        for spelling in set(spellings(text)):
            by_spelling[spelling].append(text)
    return lambda value: by_spelling[_squeezed(value)]


def spellings(name: Any) -> tuple[str, str]:
    """How a user may write a name: in full, or without its arguments. Case and spaces do not count."""
    return _squeezed(name), _squeezed(name).partition("(")[0]


def _squeezed(value: Any) -> str:
    return re.sub(r"\s|\.0+\b", "", str(value)).casefold()
