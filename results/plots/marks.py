"""What figures of measures share: points with their bars, scales, and places along an axis."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...estimators.errors import MisspecError
from ..statistics.order import Z95
from ..summary.axes import AXIS
from ..summary.measure import Measure
from ..summary.measures import BY_NAME
from ..summary.risk_scale import b_is_tiny
from .style import Picture, category_axis, sample_size_axis
from .subject import Subject
from .theory import PREDICTED, Curve

BARS = "with 95% Monte Carlo intervals"
LIMIT_DASHES = (0, (3, 1.5))
_SYMBOLS = {"delta": "δ", "gamma": "γ"}

Style = dict[str, Any]
T = TypeVar("T")


class Abscissa(NamedTuple):
    """The horizontal axis. `keys` are the columns that tell apart cells which have one place on it."""

    name: str
    keys: list[str]
    categories: list[str]  # at 0, 1, 2, …, where its values are not all numbers

    @property
    def label(self) -> str:
        return _SYMBOLS.get(self.name, self.name)


def placed(subject: Subject, rows: pd.DataFrame) -> tuple[pd.DataFrame, Abscissa]:
    """The rows with their `place` on the axis that was asked for; else on a, or on n if only that varies."""
    is_one_departure = rows.departure.nunique() == 1 and rows.n.nunique() > 1
    name = subject.across or ("a" if rows.a.count() and not is_one_departure else "n")
    if AXIS not in rows:
        return rows.assign(place=rows[name]), Abscissa(name, ["departure" if name == "n" else "n"], [])
    places, categories = np.asarray(pd.to_numeric(rows[AXIS], errors="coerce"), float), []
    if name == "seed" or not np.isfinite(places).all():
        places, categories = pd.factorize(rows[AXIS])
    names = [subject.look.name(each) for each in categories]
    return rows.assign(place=places), Abscissa(subject.look.plain(name), ["n", "departure"], names)


def is_along_a(rows: pd.DataFrame, abscissa: Abscissa) -> bool:
    """Whether the theory can be followed between the cells."""
    return abscissa.name == "a" and AXIS not in rows


def groups(subject: Subject, rows: pd.DataFrame, abscissa: Abscissa) -> dict[str, pd.DataFrame]:
    """The rows that go along the axis together, by what they have in common."""
    found = {}
    for _, group in rows.sort_values(["n", "a"], kind="stable").groupby(abscissa.keys, sort=False):
        head = group.iloc[0]
        words = {"n": f"n = {head.n}", "departure": subject.look.plain(departure_label(head))}
        group = group.sort_values(["place", "replicates"]).drop_duplicates(["place", "heading"], keep="last")
        found[", ".join(filter(None, (words[key] for key in abscissa.keys)))] = group
    return found


def departure_label(row: Any) -> str:
    if not row.departure or row.departure_kind == "truth":
        return row.departure and row.departure_value
    return f"{_SYMBOLS.get(row.departure_kind, row.departure_kind)} = {row.departure_value.replace('-', '−')}"


def spaced(items: Sequence[T], most: int) -> list[T]:
    """At most so many, evenly from the first to the last."""
    return [items[pick] for pick in np.unique(np.linspace(0, len(items) - 1, most).round().astype(int))]


def finish_axis(figure: Picture, all_axes: Sequence[Axes], rows: pd.DataFrame, abscissa: Abscissa) -> None:
    if abscissa.categories:
        category_axis(figure, all_axes, abscissa.categories)
    elif abscissa.name == "n":
        for axes in all_axes:
            sample_size_axis(axes, rows.n.tolist())


def readable(subject: Subject, measure: Measure) -> Measure:
    """n·MSE in place of a risk that a tiny b would blow up, or that there is none of."""
    has_scale = subject.rows.limit_risk.count() and not b_is_tiny(subject.rows)
    return BY_NAME["n_mse"] if measure is BY_NAME["risk"] and not has_scale else measure


def usual_measure(subject: Subject, wanted: str) -> Measure:
    """That measure of squared error, or the median absolute error if most rules' MSE is infinite."""
    rows = subject.rows
    is_finite = rows.rule[np.isfinite(rows.n_mse)].nunique() >= rows.rule.nunique() / 2
    return readable(subject, BY_NAME[wanted if is_finite else "median_absolute_error"])


class NoFigure(MisspecError):
    """A subject has no figure of some kind. The message says what that needs."""


def rows_with_values(subject: Subject, measure: Measure) -> pd.DataFrame:
    rows = subject.rows_for(measure)
    if rows.empty:
        raise NoFigure("it needs a study with `intervals = 0.9`, and a rule that has an interval")
    if np.isfinite(rows[measure.name]).any():
        return rows
    if np.isinf(rows[measure.name]).any() or np.isinf(subject.rows.n_mse).any():
        raise NoFigure(f"{measure.name} is infinite or undefined in every cell; try median_absolute_error")
    if measure.name.startswith("model_se"):
        raise NoFigure("it needs a study with `intervals = 0.9`, which stores standard errors")
    if measure.name == "test_size":
        raise NoFigure("it needs a cell with a = 0")
    raise NoFigure(f"{measure.name} is undefined in every cell")


def points(axes: Axes, rows: pd.DataFrame, x: str, y: str, label: str, style: Style) -> None:
    values = rows[y].where(np.isfinite(rows[y])).to_numpy()
    places, errors = rows[x].to_numpy(float), rows[f"{y}_se"].to_numpy()
    thin = {"linewidth": 0.6, "elinewidth": 0.7, "markersize": 3 if len(rows) < 16 else 2, "zorder": 3}
    axes.errorbar(places, values, Z95 * np.nan_to_num(errors, posinf=0), label=label, **thin | style)
    withheld = np.isfinite(values) & np.isnan(errors)
    if withheld.any():
        ring = {"marker": "o", "markersize": 6, "fillstyle": "none", "color": "0.3", "linestyle": ""}
        axes.plot(places[withheld], values[withheld], label="heavy tail: no s.e.", **ring)


def with_prediction(
    axes: Axes, rows: pd.DataFrame, x: str, y: str, label: str, style: Style, predicted: Curve
) -> None:
    """The line through a series is its prediction where it has one, and else only joins its points."""
    known = np.isfinite(predicted[1]).sum()
    if known > 1:
        axes.plot(*predicted, color=style["color"], linestyle=style["linestyle"], scaley=False)
        axes.plot([], [], color="0.45", label="predicted for each n")
    elif known and len(rows) == 1:
        _predicted_ticks(axes, predicted, style)
    points(axes, rows, x, y, label, style | {"linestyle": "" if known > 1 else ":"})


def _predicted_ticks(axes: Axes, predicted: Curve, style: Style) -> None:
    tick: Style = {"marker": "_", "markersize": 8, "markeredgewidth": 0.9, "linestyle": ""}
    axes.plot(*predicted, color=style["color"], **tick)
    axes.plot([], [], color="0.45", label="predicted for each n", **tick)


def dashed_limit(axes: Axes, limit: Curve, style: Style, *, is_joined: bool = True) -> None:
    """With the series' own marker, hollow, so that it can be matched without colour."""
    if not np.isfinite(limit[1]).any():
        return
    line: Style = {
        "linestyle": LIMIT_DASHES if is_joined else "",
        "linewidth": 0.7,
        "markerfacecolor": "white",
    }
    ends = [0, len(limit[0]) - 1] if is_joined else None
    axes.plot(*limit, color=style["color"], marker=style["marker"], markevery=ends, zorder=1.8, **line)
    axes.plot([], [], color="0.45", marker="o", label="limit", **line)


def series_in_cells(
    axes: Axes, rows: pd.DataFrame, column: str, abscissa: Abscissa, label: str, style: Style, shift: float
) -> None:
    """A series with the theory of its own cells. Categories are not joined, and are moved by `shift`."""
    if abscissa.categories:
        rows = rows.assign(place=rows.place + shift)
    places = rows.place.to_numpy(float)
    predicted = places, rows[PREDICTED].to_numpy()
    is_joined = not abscissa.categories and len(rows) > 1
    dashed_limit(axes, (places, rows[f"limit_{column}"].to_numpy()), style, is_joined=is_joined)
    if is_joined:
        with_prediction(axes, rows, "place", column, label, style | {"linestyle": "-"}, predicted)
        return
    if np.isfinite(predicted[1]).any():
        _predicted_ticks(axes, predicted, style)
    points(axes, rows, "place", column, label, style | {"linestyle": ""})


def shifts(count: int) -> np.ndarray:
    """That set series side by side within a category."""
    return (np.arange(count) - (count - 1) / 2) * min(0.2, 0.75 / count)


def share_scale(sharing: Sequence[Axes]) -> None:
    ranges = [axes.get_ylim() for axes in sharing if np.isfinite(axes.dataLim.intervaly).all()]
    for axes in sharing if ranges else ():
        axes.set_ylim(np.min(ranges), np.max(ranges))


def mark_missing(axes: Axes, rows: pd.DataFrame, column: str, colour: str = "black") -> None:
    """At the edge that a value lies beyond, and at the top where there is none."""
    low, high = axes.get_ylim()
    beyond = rows.loc[~rows[column].between(low, high)]
    if len(beyond):
        mark: Style = {"marker": "2", "markersize": 6, "linestyle": ""}
        edges = np.where(beyond[column] < low, 0.02, 0.98)
        axes.plot(beyond.place, edges, color=colour, transform=axes.get_xaxis_transform(), **mark)
        axes.plot([], [], color="black", label="off scale or undefined", **mark)


def mark_nominal(axes: Axes, rows: pd.DataFrame, measure: Measure) -> None:
    if measure.name.endswith("coverage"):
        axes.axhline(rows.level.iloc[0], color="0.5", linewidth=0.6, zorder=1)
