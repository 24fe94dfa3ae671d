"""The finite-n tolerance radius: the a at which two rules' n·MSE really cross."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ...estimators.errors import MisspecError
from ...estimators.numerics.roots import first_crossing
from ..statistics.roots import NOT_BRACKETED, Root, first_root
from ..summary.footnotes import condensed
from ..summary.frames import SETTING, telling_settings
from ..summary.note import joined
from ..summary.predictor import Predictor
from ..summary.problem import Problem
from ..summary.reader import Reader, Rules
from ..summary.selection import Where
from ..summary.series import along_a, limit_at, line_of, series_of
from ..tables.flat import flat_page
from ..tables.page import Page
from ..tables.paged_frame import PagedFrame
from ..tables.style import Style

_SIDES = {"negative": -1, "positive": 1}
_MAIN = ("scenario", "n", "estimand", "side", "radius", "radius_se", "radius_at_truth", "limit_radius")
_COLUMNS = (*_MAIN, "grid_error", "rule", "reference", *SETTING[1:], "note")


class Radii(PagedFrame):
    """The frame of `Results.radius`."""

    def _page(self, style: Style) -> Page:
        return flat_page(*for_reading(self, style), style)


def radii(reader: Reader, rules: Rules, where: Where | None) -> Radii:
    """A row for each setting, estimand, n and side of 0."""
    request = reader.request(rules or ("narrow", "wide"))
    pair = request.rules or ()
    if len(pair) != 2:
        raise MisspecError(f"a radius compares two rules, not {len(pair)}")
    summary = reader.paired_summary(pair, where)
    if len(summary) and summary.rule.nunique() < 2:
        raise MisspecError(f"a radius compares two different rules, but both are {summary.rule[0]}")
    rows = []
    for series in series_of(summary.query("replicates > 0 and rule != reference").dropna(subset=["a"])):
        for _, at_n in series.groupby("n"):
            line = along_a(at_n)
            cell = reader.stored[line.cell.iloc[-1]]
            rows += _sides(line, cell.problem(request, line.estimand.iloc[0]), cell.predictor)
    frame = pd.DataFrame(rows, columns=list(_COLUMNS))
    frame.attrs["progress"] = reader.progress(summary)
    return Radii.of(frame, reader.footer(summary))


def for_reading(frame: pd.DataFrame, style: Style | None = None) -> tuple[pd.DataFrame, list[str]]:
    """The columns of a radius frame that tell its rows apart, and its footnotes."""
    if frame.empty:
        return frame.reindex(columns=list(_MAIN)), ["No cell has an a and replicates.", *frame.attrs["notes"]]
    columns = [_MAIN[0], *telling_settings(frame), *_MAIN[1:], "note"]
    style, shown = style or Style(), frame.reindex(columns=columns)
    if style.digits is None:
        shown = shown.round({"limit_radius": 4, "radius_at_truth": 3})
    rule, reference = style.names.of_all([frame.rule.iloc[0], frame.reference.iloc[0]])
    shown["note"] = shown.note.map(condensed(shown.note).get)
    legend = (
        f"The radius is the a nearest 0 at which {rule} and {reference} have equal n·MSE. "
        f"{style.names('radius_at_truth')} is the prediction for that n."
    )
    return shown, [legend, *frame.attrs["notes"]]


def _sides(rows: pd.DataFrame, problem: Problem, predictor: Predictor) -> list[dict[str, Any]]:
    head = rows.iloc[0].to_dict()
    guide, limit_crossings = _limit_contrast(problem)
    usable = rows.dropna(subset=["difference_se"])
    a, (difference, error) = usable.a.to_numpy(), _contrast(usable)
    sides = []
    for side, sign in _SIDES.items():
        on_side = int((sign * rows.a > 0).sum())
        if sign < 0 and not on_side and (problem.record.boundary or len(problem.record.gamma_names) > 1):
            continue
        known = int((sign * a > 0).sum())
        if known:
            root = first_root(
                sign * a[::sign], difference[::sign], error[::sign], lambda x, s=sign: guide(s * x)
            )
        else:
            root = Root(note=NOT_BRACKETED)
        notes = [root.note] if root.note else []
        signs = set(np.sign(difference[sign * a >= 0]))
        if known and root.note == NOT_BRACKETED and len(signs) == 1:
            notes[0] += (
                f": {head['rule' if signs == {-1} else 'reference']} is better at each a that was compared"
            )
        if known < on_side:
            notes.append(f"n·MSE or its s.e. is missing in {on_side - known} of {on_side} cells on this side")
        if root.grid_error > max(0.002, 2 * root.error):
            notes.append(f"the grid is coarse here: interpolation may be off by {root.grid_error:.1g}")
        limit = min((place for place in limit_crossings if sign * place > 0), key=abs, default=math.nan)
        predicted = first_crossing(partial(_predicted_difference, problem, predictor), sign)
        numbers = {
            "radius_at_truth": predicted,
            "radius": sign * root.place,
            "radius_se": root.error,
            "grid_error": root.grid_error,
        }
        sides.append(head | numbers | {"side": side, "limit_radius": limit, "note": joined(notes)})
    return sides


def _predicted_difference(problem: Problem, predictor: Predictor, a: float) -> float:
    finite = predictor.at(a)[problem.place]
    first, second = (
        finite.n_mse(each.rule) if finite and each.theory(finite, problem.estimand) else math.nan
        for each in problem.methods
    )
    return first - second


def _contrast(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """(A − B)/(A + B) for two n·MSEs, and its s.e. Unlike A − B, it stays smooth where one of them soars."""
    first, difference, ratio_error = (rows[name].to_numpy() for name in ("n_mse", "difference", "ratio_se"))
    total = 2 * first - difference
    contrast = difference / np.where(total > 0, total, 1)
    return contrast, np.where(np.isfinite(ratio_error), ratio_error, 0) * (1 - contrast) ** 2 / 2


def _limit_contrast(problem: Problem) -> tuple[Callable[[float], float], list[float]]:
    """The limit of that contrast as a function of a (0 without a theory), and its roots."""
    limit, (first, second) = problem.limit, (method.rule for method in problem.methods)
    if limit is None or not all(m.theory(limit, problem.estimand) is limit for m in problem.methods):
        return lambda a: 0.0, []

    def contrast(a: float) -> float:
        there = limit_at(problem.record, limit, a)
        one, other = there.n_mse(first), there.n_mse(second)
        return (one - other) / (one + other or 1)

    return contrast, limit.crossings(first, second, line_of(problem.record) or np.ones(limit.tolerance.q))
