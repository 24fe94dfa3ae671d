"""What a user's estimator may return, turned into the numbers that are stored."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...estimators.errors import MisspecError, check_known, unknown
from ...estimators.specs.calls import parse_call

STEMS = ("estimator", "raised", "estimator_se", "estimator_low", "estimator_high")
RAISED = object()  # stands for the result of a call that raised an exception
_PARTS = ("estimate", "se", "low", "high")
_IN_ORDER = {1: ("estimate",), 2: ("estimate", "se"), 3: ("estimate", "low", "high"), 4: _PARTS}


def of_each(name: str, results: list[Any], estimands: Sequence[str], *, may_name_others: bool) -> np.ndarray:
    """Each of `STEMS`, by estimand and sample, from a result for each sample."""
    kinds = set(map(type, results))
    if kinds <= {float, np.float64}:
        return of_all(name, np.array(results), len(results), estimands, may_name_others=may_name_others)
    if kinds == {tuple} and len(set(map(len, results))) == 1:
        parts = tuple(zip(*results, strict=True))
        if all(set(map(type, part)) <= {float, np.float64} for part in parts):
            return of_all(name, parts, len(results), estimands, may_name_others=may_name_others)
    each = [of_all(name, result, 1, estimands, may_name_others=may_name_others) for result in results]
    return np.concatenate(each, axis=-1)


def of_all(
    name: str, result: Any, count: int, estimands: Sequence[str], *, may_name_others: bool
) -> np.ndarray:
    """The same from one result, in which each number is an array over `count` samples."""
    values = np.full((len(STEMS), len(estimands), count), math.nan)
    values[1] = result is RAISED
    if result is RAISED:
        return values
    if isinstance(result, Mapping) and "estimate" not in result:
        by_estimand = {str(parse_call(str(key))): value for key, value in result.items()}
        if by_estimand and not may_name_others and by_estimand.keys().isdisjoint(estimands):
            raise unknown(f"estimand in the result of {name}", next(iter(by_estimand)), estimands)
    elif len(estimands) > 1:
        raise MisspecError(
            f"the estimator {name} returned one number for {len(estimands)} estimands; "
            "return a dict by estimand, or take an argument named estimand"
        )
    else:
        by_estimand = {estimands[0]: result}
    for place, estimand in enumerate(estimands):
        for part, given in _parts(name, by_estimand[estimand]).items() if estimand in by_estimand else ():
            values[STEMS.index("estimator" if part == "estimate" else f"estimator_{part}"), place] = _numbers(
                name, given, count
            )
    se, low, high = values[2:]
    if (se < 0).any() or (low > high).any():
        raise MisspecError(
            f"the estimator {name} returned a negative standard error or a reversed interval; "
            "a tuple is (estimate, se), (estimate, low, high) or (estimate, se, low, high)"
        )
    return values


def _parts(name: str, result: Any) -> Mapping[str, Any]:
    if isinstance(result, tuple) and len(result) in _IN_ORDER:
        return dict(zip(_IN_ORDER[len(result)], result, strict=True))
    parts = result if isinstance(result, Mapping) else {"estimate": result}
    check_known(f"part of the result of {name}", parts, _PARTS)
    return parts


def _numbers(name: str, given: Any, count: int) -> np.ndarray:
    try:
        if given is not None:
            return np.asarray(given, float).reshape(count)
    except (TypeError, ValueError):
        pass
    wanted = "a number" if count == 1 else f"a number for each of {count} samples"
    shape = f" of shape {given.shape}" if isinstance(given, np.ndarray) else ""
    raise MisspecError(f"the estimator {name} must return {wanted}, not {type(given).__name__}{shape}")
