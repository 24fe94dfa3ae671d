"""The kinds of value in a study: numbers, counts, grid axes, and names or Python objects."""

import itertools
import math
import numbers
import re
import sys
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainValidator

from ...estimators.errors import MisspecError, check_known
from .limits import check_cells

_RANGE_KEYS = ("from", "to", "step")
_DEEPEST = 20
NESTED_TOO_DEEPLY = f"lists or tables are nested more than {_DEEPEST} deep"
TOO_MANY_DIGITS = "a number has too many digits"


class Written(float):
    """A number that remembers how a file spelled it."""

    def __init__(self, text: str) -> None:
        self.text = text


def plain(value: Any, depth: int = 0) -> Any:
    """Arrays, tuples, ranges and NumPy's scalars as the lists and numbers that TOML would give."""
    if depth > _DEEPEST:
        raise MisspecError(NESTED_TOO_DEEPLY)
    if isinstance(value, Mapping):
        return {key: plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, range):
        check_cells(len(value))
    if isinstance(value, list | tuple | range):
        return [plain(item, depth + 1) for item in value]
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        raise MisspecError(TOO_MANY_DIGITS)
    return value


def number(value: Any) -> float:
    """A finite number, to the 12 digits that identify a cell. Quotes around it do no harm."""
    try:
        result = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        result = math.nan
    if not math.isfinite(result):
        raise MisspecError(f"{value!r} is not a finite number")
    return float(f"{result:.12g}") + 0.0


def whole(least: int, most: int) -> Callable[[Any], int]:
    def validate(value: Any) -> int:
        text = value.text if isinstance(value, Written) else value
        if isinstance(text, str) and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):
            raise MisspecError(f"{text} is ambiguous: write {re.sub('[.,]', '', text)} if you mean thousands")
        exact = isinstance(value, numbers.Integral) and not isinstance(value, bool)
        if not exact and not number(value).is_integer():
            raise MisspecError(f"{value!r} is not a whole number")
        result = int(value) if exact else int(float(value))
        if result > most:
            raise MisspecError(f"{result:,} is over the limit of {most:,}")
        if result < least:
            raise MisspecError(f"must be at least {least}, not {result}")
        return result

    return validate


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def axis(value: Any) -> list[Any]:
    """The values of one axis: a list, a single value, or { from, to, step }."""
    values = _stepped(value) if isinstance(value, dict) else listed(value)
    if not values:
        raise MisspecError("the list is empty")
    return values


def points(axes: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    """Every combination of the axes' values."""
    check_cells(math.prod(map(len, axes.values())))
    return [dict(zip(axes, point, strict=True)) for point in itertools.product(*axes.values())]


def vectors(value: Any) -> list[Any]:
    """One vector, or a list of them."""
    return value if isinstance(value, list) and value and isinstance(value[0], list) else [listed(value)]


def designs(value: Any) -> list[Any]:
    """One design or a list of them, in each of which the correlation is an axis."""
    expanded = []
    for design in axis(value) if isinstance(value, list) else [value]:
        correlation = design.get("correlation") if isinstance(design, dict) else None
        is_matrix = isinstance(correlation, list) and any(isinstance(row, list) for row in correlation)
        if isinstance(correlation, list | dict) and not is_matrix:
            expanded += [design | {"correlation": each} for each in axis(correlation)]
        else:
            expanded.append(design)
    return expanded


def _stepped(table: dict[str, Any]) -> list[float]:
    check_known("key of a range", table, _RANGE_KEYS)
    if len(table) < len(_RANGE_KEYS):
        raise MisspecError("a range needs from, to and step, as in { from = 0, to = 3, step = 0.5 }")
    # In decimals, so that the steps land on 0 and on `to` exactly.
    first, last, step = (Decimal(repr(number(table[key]))) for key in _RANGE_KEYS)
    if step == 0 or (last - first) / step < 0:
        raise MisspecError(f"a step of {table['step']} never gets from {table['from']} to {table['to']}")
    count = int((last - first) / step + Decimal("1e-9")) + 1
    check_cells(count)
    return [float(first + i * step) for i in range(count)]


def _point(value: Any) -> float | list[float]:
    return [number(item) for item in value] if isinstance(value, list) else number(value)


def _spec(value: Any) -> Any:
    if isinstance(value, numbers.Number | list | dict) or type(value).__module__ == "datetime":
        raise MisspecError(f"expected a name in quotes, not {value}")
    return value.strip() if isinstance(value, str) else value


Number = Annotated[float, PlainValidator(number)]
Point = Annotated[float | list[float], PlainValidator(_point)]
Spec = Annotated[Any, PlainValidator(_spec)]
Axis = BeforeValidator(axis)
Listed = BeforeValidator(listed)
