"""A scenario as a notebook shows it."""

import html

import pandas as pd

from ..estimators.display import for_notebook
from ..estimators.models.model import Model
from ..estimators.models.symbols import Expr


def scenario_html(name: str, description: str, model: Model, estimands: list[str]) -> str:
    roles = {"θ, in both models": model.theta, "γ, a departure": model.gamma}
    rows = [
        (symbol.name, role, str(symbol.value), " and ".join(_ends(symbol)) or "any")
        for role, symbols in roles.items()
        for symbol in symbols
    ]
    parameters = pd.DataFrame(rows, columns=["parameter", "role", "default", "range"])
    heading = f"<b>{html.escape(name or 'Scenario')}</b>" + (
        f": {html.escape(description)}" if description else ""
    )
    body = (
        f"<p>{heading}</p><p>log f = <code>{html.escape(str(model.log_density))}</code></p>"
        f"{parameters.to_html(index=False, border=0)}"
    )
    lists = {"Data": model.columns, "Covariates": model.covariates, "Estimands": estimands}
    notes = [f"{title}: {', '.join(map(str, items))}." for title, items in lists.items() if items]
    return for_notebook(body, ["The narrow model holds each γ at its default.", *notes])


def _ends(parameter: Expr) -> list[str]:
    """They may be formulas in the design."""
    ends = zip((">", "<", "≥", "≤"), parameter.range.ends, strict=True)
    return [f"{relation} {end}" for relation, end in ends if end is not None]
