"""The result of `fit`, laid out for reading: the two fits, then the rules for each estimand."""

import math

import pandas as pd

from ...estimators.comparison.evidence import COVERAGES
from ...results.tables.formats import as_entry
from ...results.tables.numbers import rounded_like
from ...results.tables.page import Entry, Page, Table


def fit_page(table: pd.DataFrame) -> Page:
    estimands = [_rules(str(name), rows) for name, rows in table.groupby("estimand", sort=False)]
    return Page([_fits(table), *estimands], table.attrs["notes"])


def _fits(table: pd.DataFrame) -> Table:
    first, fits = table.iloc[0], table.attrs["parameters"]
    lines = [[name, fits["narrow"][name], value] for name, value in fits["wide"].items()]
    lines.append(["log-likelihood", first["loglik_narrow"], first["loglik_wide"]])
    lines.append(["status", first["status_narrow"], first["status"]])
    return Table(
        "Maximum likelihood fits", ["", "narrow", "wide"], [[list(map(as_entry, line))] for line in lines]
    )


def _rules(estimand: str, rows: pd.DataFrame) -> Table:
    first = rows.iloc[0]
    # A tenth of the standard error is fine enough to tell the rules apart.
    centre, precision = first["estimate"], first["se_narrow" if first["se_narrow"] > 0 else "se_wide"] / 10
    groups = []
    for row in rows.to_dict("records"):
        values = [rounded_like(row[name], centre, precision) for name in ("estimate", "low", "high")]
        shares = ["" if math.isnan(row[name]) else f"{row[name]:.2f}" for name in ("wide_weight", *COVERAGES)]
        groups.append(
            [[Entry(row["rule"]), *(Entry(text, is_number=bool(text)) for text in values + shares)]]
        )
    header = ["rule", "estimate", "low", "high", "wide weight", "coverage at γ₀", "at radius", "at worst"]
    return Table(estimand, header, groups)
