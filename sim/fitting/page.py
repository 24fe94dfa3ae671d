"""The result of `fit`, laid out for reading: the two fits, then the rules for each estimand."""

import pandas as pd

from ...estimators.comparison.evidence import COVERAGES
from ...results.tables.flat import as_entry
from ...results.tables.numbers import plain, rounded_like
from ...results.tables.page import Entry, Page, Table
from ...results.tables.paged_frame import PagedFrame
from ...results.tables.style import Style


class FitFrame(PagedFrame):
    """The frame of `fit`."""

    def _page(self, style: Style) -> Page:
        style.check_digits_show(self["estimate"])
        by_estimand = style.names.in_columns(self, "estimand", "rule").groupby("estimand", sort=False)
        estimands = [_rules(str(name), rows, style) for name, rows in by_estimand]
        return Page([_fits(self, style), *estimands] if estimands else [], self.attrs["notes"])


def _fits(table: pd.DataFrame, style: Style) -> Table:
    first, fits = table.iloc[0], table.attrs["parameters"]
    lines = [[style.names(name), fits["narrow"][name], value] for name, value in fits["wide"].items()]
    lines.append(["log-likelihood", first["loglik_narrow"], first["loglik_wide"]])
    lines.append(["status", first["status_narrow"], first["status"]])
    groups = [[[_entry(value, style.digits) for value in line]] for line in lines]
    return Table("Maximum likelihood fits", ["", *style.names.of_all(["narrow", "wide"])], groups)


def _entry(value: object, digits: int | None) -> Entry:
    """Parameters have scales of their own, so one that the digits would hide keeps its own."""
    entry = as_entry(value, digits)
    return as_entry(value) if entry.is_number and not float(entry.text) else entry


def _rules(estimand: str, rows: pd.DataFrame, style: Style) -> Table:
    first = rows.iloc[0]
    # A tenth of the standard error is fine enough to tell the rules apart.
    centre, precision = first["estimate"], first["se_narrow" if first["se_narrow"] > 0 else "se_wide"] / 10
    groups = []
    for row in rows.to_dict("records"):
        values = [
            rounded_like(row[name], centre, precision, decimals=style.digits)
            for name in ("estimate", "low", "high")
        ]
        shares = [plain(row[name], 2) for name in ("wide_weight", *COVERAGES)]
        groups.append(
            [[Entry(row["rule"]), *(Entry(text, is_number=bool(text)) for text in values + shares)]]
        )
    header = ["rule", "estimate", "low", "high", "wide weight", "coverage at γ₀", "at radius", "at worst"]
    return Table(estimand, style.names.of_all(header), groups)
