"""Whether a limit is right: n·MSE extrapolated to n = ∞, with both its errors, beside that limit."""

import inspect
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...estimators.errors import MisspecError, check_known
from ...estimators.specs.calls import parse_call
from ...estimators.specs.user_code import load_object, made_by
from ..summary.frames import SETTING, telling_settings
from ..summary.reader import Reader, Rules
from ..summary.selection import Where
from ..summary.series import series_of
from ..tables.flat import flat_page
from ..tables.page import Page
from ..tables.paged_frame import PagedFrame
from ..tables.style import Style

LimitFunction = Callable[..., float | None]
OwnLimit = LimitFunction | Mapping[str, LimitFunction] | str

VERDICTS = ("agrees", "differs", "undecided")
_STANDARD_ERRORS = 3.3
_LEAST_ERROR = 1e-3  # of a limit, relative: some come from quasi-random points or simulated constants
_WIDEST_AGREEMENT = 0.1
_UNSETTLED = 0.5  # the share of its largest step that a curve may still have to go, beyond its errors
_SPAN = 25  # the largest n over the least that a quadratic uses, where there are more than three
_LEGEND = (
    "{} is n·MSE at n = ∞, from a quadratic in 1/√n through its logarithm at the largest n. "
    "{} is how far a line would move it."
)
_MAIN = ("scenario", "estimand", "departure", "rule")
_NUMBERS = ("extrapolated", "extrapolated_se", "extrapolation_error", "limit_n_mse", "verdict")
_COLUMNS = (*_MAIN, *_NUMBERS, "a", "sizes", *SETTING[1:], "note")


class _Extrapolation(NamedTuple):
    """Of log n·MSE."""

    value: float
    monte_carlo_error: float
    error: float
    largest_step: float
    sizes: list[int]


class Convergence(PagedFrame):
    """The frame of `Results.convergence`."""

    def _page(self, style: Style) -> Page:
        return flat_page(*for_reading(self, style), style)

    def _notes(self) -> list[str]:
        return [headline(self), *super()._notes()] if "verdict" in self else super()._notes()


def convergence(reader: Reader, rules: Rules, limit: OwnLimit | None, where: Where | None) -> Convergence:
    summary = reader.summary(rules, where=where, predictions=False)
    frame = verdicts(summary, limit)
    frame.attrs["progress"] = reader.progress(summary)
    return Convergence.of(frame, reader.footer(summary))


def verdicts(summary: pd.DataFrame, limit: OwnLimit | None = None) -> pd.DataFrame:
    # A fixed γ or truth is no local departure, so n·MSE has no limit to tend to.
    local = summary.query("replicates > 0 and departure_kind in ('a', 'delta')")
    own = _by_rule(limit, list(summary.rule.unique()))
    rows = [
        _row(line.sort_values(["n", "replicates"]).drop_duplicates("n", keep="last"), own)
        for series in series_of(local)
        for _, line in series.groupby(["departure", "rule"], sort=False)
    ]
    return pd.DataFrame(rows, columns=list(_COLUMNS))


def for_reading(frame: pd.DataFrame, style: Style | None = None) -> tuple[pd.DataFrame, list[str]]:
    """The columns that tell a convergence frame's rows apart, and its footnotes."""
    columns = [_MAIN[0], *telling_settings(frame), *_MAIN[1:], *_NUMBERS, "note"]
    style, shown = style or Style(), frame.reindex(columns=columns)
    if style.digits is None:
        for column, digits in (("extrapolation_error", 2), ("limit_n_mse", 4)):
            shown[column] = [float(f"{value:.{digits}g}") for value in frame[column]]
    legend = _LEGEND.format(style.names("extrapolated"), style.names("extrapolation_error"))
    return shown, [headline(frame), legend, *frame.attrs["notes"]]


def headline(frame: pd.DataFrame) -> str:
    if frame.empty:
        return "No cell has replicates at a departure a or δ, so there is no limit to check."
    counts = [int((frame.verdict == verdict).sum()) for verdict in VERDICTS]
    return "Of {:,} limits, {:,} agree with the simulation, {:,} differ and {:,} are undecided.".format(
        len(frame), *counts
    )


def _row(line: pd.DataFrame, own: Mapping[str, LimitFunction]) -> dict[str, object]:
    last = line.iloc[-1]
    stated = _stated(own[last.rule], last) if last.rule in own else None
    limit = last.limit_n_mse if stated is None else stated
    row = last.to_dict() | {"limit_n_mse": limit, "verdict": "undecided", "sizes": ""}
    usable = line.loc[np.isfinite(line.n_mse) & np.isfinite(line.n_mse_se)]
    if len(usable) < 2:
        return row | {"note": "it takes a finite n·MSE with a standard error at two n, and better three"}
    if not (usable.n_mse > 1e-20).all():
        is_zero = (usable.n_mse <= 1e-20).all() and not math.isnan(limit)
        verdict = ("agrees" if abs(limit) <= 1e-20 else "differs") if is_zero else "undecided"
        return row | {"extrapolated": 0.0 if is_zero else math.nan, "verdict": verdict, "note": "n·MSE is 0"}

    # A drawn design, or a rule such as bic, moves the limit with n. What is extrapolated is the gap to it.
    guide = usable.limit_n_mse.to_numpy() / last.limit_n_mse if (line.limit_n_mse > 0).all() else 1
    fit = _extrapolated(
        usable.n.to_numpy(),
        np.log(usable.n_mse / guide).to_numpy(),
        (usable.n_mse_se / usable.n_mse).to_numpy(),
    )
    value = math.exp(fit.value)
    verdict, note = _verdict(fit, limit)
    return row | {
        "extrapolated": value,
        "extrapolated_se": value * fit.monte_carlo_error,
        "extrapolation_error": value * fit.error,
        "verdict": verdict,
        "sizes": ", ".join(map(str, fit.sizes)),
        "note": note,
    }


def _extrapolated(sizes: np.ndarray, values: np.ndarray, errors: np.ndarray) -> _Extrapolation:
    def at_infinity(degree: int) -> tuple[float, float, np.ndarray]:
        used = sizes >= min(sizes[-1] / _SPAN ** (degree / 2), sizes[-1 - degree])
        weights = np.linalg.pinv(np.vander((sizes[-1] / sizes[used]) ** 0.5, degree + 1, increasing=True))[0]
        return float(weights @ values[used]), float(np.linalg.norm(weights * errors[used])), used

    degree = min(len(sizes) - 1, 2)
    value, error, used = at_infinity(degree)
    step = float(np.abs(np.diff(values[used])).max())
    return _Extrapolation(value, error, abs(value - at_infinity(degree - 1)[0]), step, sizes[used].tolist())


def _verdict(fit: _Extrapolation, limit: float) -> tuple[str, str]:
    if math.isnan(limit):
        return "undecided", "there is no limit to check: give your own"
    gap = abs(fit.value - math.log(limit)) if limit > 0 else math.inf
    margin = _STANDARD_ERRORS * fit.monte_carlo_error + fit.error + _LEAST_ERROR
    # Two sizes cannot show how a curve bends, so it is allowed the whole of its step again.
    if gap > margin + (_UNSETTLED if len(fit.sizes) > 2 else 1) * fit.largest_step:
        return "differs", ""
    if gap <= margin <= _WIDEST_AGREEMENT:
        return "agrees", ""
    is_noisy = _STANDARD_ERRORS * fit.monte_carlo_error > fit.error and gap <= margin
    return "undecided", "more replicates would decide it" if is_noisy else "a larger n would decide it"


def _by_rule(limit: OwnLimit | None, names: list[str]) -> Mapping[str, LimitFunction]:
    if isinstance(limit, str):
        call = parse_call(limit)
        if not call.file:
            raise MisspecError(f"a limit names its file, as in 'mine.py:{call.name}'")
        limit = load_object(Path(call.file), call.name)
    if isinstance(limit, Mapping):
        check_known("rule in limit", limit, names)
        functions = dict(limit)
    else:
        functions = {} if limit is None else dict.fromkeys(names, limit)
    if not all(map(callable, functions.values())):
        raise MisspecError("a limit is a function of the cell, or a dict of them by rule")
    return {name: function for name, function in functions.items() if callable(function)}


def _stated(function: LimitFunction, row: pd.Series) -> float | None:
    declared = inspect.signature(function).parameters.values()
    names = [parameter.name for parameter in declared if parameter.default is parameter.empty]
    if len(names) == 1 and (names[0] == "cell" or names[0] not in row):
        arguments = {names[0]: row}
    else:
        check_known("argument of the limit", names, list(map(str, row.index)))
        arguments = {name: row[name] for name in names}
    value = made_by(function, arguments, "the limit")
    try:
        return None if value is None else float(np.asarray(value).item())
    except (TypeError, ValueError):
        raise MisspecError(f"the limit must return one number, not {value!r}") from None
