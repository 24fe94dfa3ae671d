"""A measure's limit and its finite-n prediction, in a figure's cells and between them."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pandas as pd

from ..summary.cell_summary import DEFAULT_REFERENCE
from ..summary.measure import Measure, Predictions
from ..summary.series import along_a, limit_at
from .subject import Subject

PREDICTED = "predicted"
_FEWEST_PREDICTIONS = 9  # along a curve
_DRAWN_POINTS = 121

Curve = tuple[np.ndarray, np.ndarray]
Curves = dict[str, Curve]  # by heading


def with_predictions(subject: Subject, rows: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    """With the column `PREDICTED`."""
    cells = list(zip(rows.cell, rows.estimand, strict=True))
    known = {key: _theory(subject, *key, measure, None, is_finite=True) for key in dict.fromkeys(cells)}
    values = [known[key].get(heading, math.nan) for key, heading in zip(cells, rows.heading, strict=True)]
    rows = rows.assign(**{PREDICTED: values})
    if measure.name == "n_mse":
        # The record has narrow's and wide's, should the model be out of reach.
        rows[PREDICTED] = rows[PREDICTED].fillna(rows.n_mse_at_truth)
    return rows


def predicted_curves(subject: Subject, rows: pd.DataFrame, measure: Measure) -> Curves:
    """Along a at one n: through the cells' own predictions, with more between them where they are few."""
    places = np.unique(rows.a)
    parts = math.ceil((_FEWEST_PREDICTIONS - 1) / max(len(places) - 1, 1))
    between = [a for pair in itertools.pairwise(places) for a in np.linspace(*pair, parts + 1)[1:-1]]
    if measure.same_for == "estimand" or all(rows[PREDICTED].isna()):
        between = []
    cell, estimand = along_a(rows)[["cell", "estimand"]].iloc[-1]
    more = {a: _theory(subject, cell, estimand, measure, float(a), is_finite=True) for a in between}
    curves = {}
    for heading, line in rows.groupby("heading", sort=False):
        values = {a: each.get(str(heading), math.nan) for a, each in more.items()}
        values = {a: value for a, value in values.items() if math.isfinite(value)}
        values |= along_a(line).set_index("a")[PREDICTED].to_dict()
        x, y = np.array(sorted(values.items())).T
        curves[heading] = _smooth(x, y)
    return curves


def limit_curves(subject: Subject, rows: pd.DataFrame, measure: Measure, *, margin: float = 0) -> Curves:
    """At one n, over all the subject's a."""
    cell, estimand = along_a(rows)[["cell", "estimand"]].iloc[-1]
    problem, headings = subject.problem(cell), list(rows.heading.unique())
    low, high = subject.rows.a.min() - margin, subject.rows.a.max() + margin
    if problem.limit is None or measure.same_for or low == high:
        lines = {heading: along_a(rows.loc[rows.heading == heading]) for heading in headings}
        return {
            key: (each.a.to_numpy(), each[f"limit_{measure.name}"].to_numpy()) for key, each in lines.items()
        }
    low = max(low, 0) if problem.record.boundary else low
    is_cheap = len(problem.record.gamma_names) == 1
    grid = np.linspace(low, high, 49 if is_cheap else 17)
    values = [_theory(subject, cell, estimand, measure, float(a), is_finite=False) for a in grid]
    curves = {key: (grid, np.array([each.get(key, math.nan) for each in values])) for key in headings}
    return curves if is_cheap else {key: _smooth(*curve) for key, curve in curves.items()}


def limit_depends_on_n(rows: pd.DataFrame, measure: Measure) -> bool:
    """As that of BIC does, or of a measure in the estimand's units."""
    limits = rows.drop_duplicates(["heading", "a", "n"]).groupby(["heading", "a"])[f"limit_{measure.name}"]
    lowest, highest, cells = np.asarray(limits.agg(["min", "max", "size"]), float).T
    slack = 0.005 * np.max(np.abs(highest), where=np.isfinite(highest), initial=0)
    same = np.allclose(lowest, highest, rtol=0.02, atol=min(slack, 0.005), equal_nan=True)
    # Only cells at one a can show that it does not, and a fixed γ has another a at each n.
    return not (same and cells.max() == rows.n.nunique())


def _theory(
    subject: Subject, cell: str, estimand: str, measure: Measure, a: float | None, *, is_finite: bool
) -> dict[str, float]:
    """By heading, in the cell or at another a along its line."""
    stored, problems = subject.reader.stored[cell], subject.problems(cell, with_reference=measure.is_paired)
    place = [each.estimand.name for each in problems].index(estimand)
    finite = stored.predictor.at(a) if is_finite else ()
    if is_finite and finite[place] is None:
        return {}
    problem = problems[place]
    if a is not None and problem.limit:
        problem = replace(problem, limit=limit_at(stored.record, problem.limit, a))
    moved = [problem if each.place == place else each for each in problems]
    theory = Predictions.for_cell(moved, stored.plan, DEFAULT_REFERENCE, finite)[place]
    headings = (
        [each.label for each in problem.intervals]
        if measure.of_intervals
        else [each.name for each in problem.methods]
    )
    return dict(zip(headings, np.broadcast_to(measure.limit(theory), len(headings)).tolist(), strict=True))


def _smooth(x: np.ndarray, y: np.ndarray) -> Curve:
    """Parabolas through neighbouring points, blended as in Catmull and Rom's spline."""
    if len(x) < 3 or not np.isfinite(y).all():
        return x, y
    from scipy.interpolate import CubicHermiteSpline

    fine = np.union1d(x, np.linspace(x[0], x[-1], _DRAWN_POINTS))
    slopes, secants = np.gradient(y, x, edge_order=2), np.diff(y) / np.diff(x)
    # Hyman's bound keeps the curve from swinging where the values soar. Near a turn it would make a kink.
    around = np.lib.stride_tricks.sliding_window_view(np.pad(secants, 2, "edge"), 4)
    is_monotone, steepness = abs(np.sign(around).sum(axis=1)) == 4, abs(around[:, 1:3]).min(axis=1)
    bound = 3 * np.where(is_monotone, steepness, np.maximum(steepness, np.median(abs(around), axis=1)))
    return fine, CubicHermiteSpline(x, y, np.clip(slopes, -bound, bound))(fine)
