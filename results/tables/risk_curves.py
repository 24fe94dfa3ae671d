"""Predicted risk curves, laid out as a study's table is."""

import pandas as pd

from ..summary.risk_scale import b_is_tiny
from .flat import as_entry
from .numbers import plain
from .page import Entry, Page, Table
from .style import Style


def shown_measure(rows: pd.DataFrame) -> str:
    """The risk or, where b is 0 or tiny, n·MSE."""
    return "risk" if rows.limit_risk.count() and not b_is_tiny(rows) else "n_mse"


def curves_page(frame: pd.DataFrame, style: Style) -> Page:
    """A table for each estimand, with the rules across."""
    tables, names = [], style.names
    frame = names.in_columns(frame, "scenario", "estimand", "rule")
    for estimand, rows in frame.groupby("estimand", sort=False):
        measure, groups = shown_measure(rows), []
        for _, line in rows.groupby(["n", "a"], sort=False):
            predicted, limit = (
                [_entry(value, style.digits) for value in line[column]]
                for column in (f"{measure}_at_truth", f"limit_{measure}")
            )
            keys = [as_entry(line.n.iloc[0]), as_entry(line.a.iloc[0])]
            groups.append([[*keys, *predicted], [Entry(), Entry(names("limit")), *limit]])
        title = f"Predicted {'risk' if measure == 'risk' else 'n·MSE'}: {rows.scenario.iloc[0]}, {estimand}"
        tables.append(Table(title, [*names.of_all(["n", "a"]), *rows.rule.unique()], groups, 2))
    return Page(tables, ["The prediction for this n, and under it the limit. Nothing was simulated."])


def _entry(value: float, digits: int | None) -> Entry:
    if digits is None and abs(value) >= 100:
        return Entry(f"{value:.4g}", is_number=True)
    text = plain(value, 3 if digits is None else digits)
    return Entry(text, is_number=bool(text))
