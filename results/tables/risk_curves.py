"""Predicted risk curves, laid out as a study's table is."""

import pandas as pd

from .formats import as_entry
from .page import Entry, Page, Table


def shown_measure(rows: pd.DataFrame) -> str:
    """The risk or, where b = 0 and there is none, n·MSE."""
    return "risk" if rows.limit_risk.count() else "n_mse"


def curves_page(frame: pd.DataFrame) -> Page:
    """A table for each estimand, with the rules across."""
    tables = []
    for estimand, rows in frame.groupby("estimand", sort=False):
        measure, groups = shown_measure(rows), []
        for _, line in rows.groupby(["n", "a"], sort=False):
            predicted, limit = (
                [
                    Entry(f"{value:.4g}" if abs(value) >= 100 else f"{value:.3f}", is_number=True)
                    for value in line[column]
                ]
                for column in (f"{measure}_at_truth", f"limit_{measure}")
            )
            keys = [as_entry(line.n.iloc[0]), as_entry(line.a.iloc[0])]
            groups.append([[*keys, *predicted], [Entry(), Entry("limit"), *limit]])
        title = f"Predicted {'risk' if measure == 'risk' else 'n·MSE'}: {rows.scenario.iloc[0]}, {estimand}"
        tables.append(Table(title, ["n", "a", *rows.rule.unique()], groups, 2))
    return Page(tables, ["The prediction for this n, and under it the limit. Nothing was simulated."])
