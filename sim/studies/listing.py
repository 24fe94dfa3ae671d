"""What a study can name."""

import pandas as pd

from ...estimators.errors import unknown
from ...estimators.rules.catalogue import describe_rules
from ...results.summary.measures import MEASURES
from ...scenarios.catalogue import describe_scenarios
from .study import built_in_studies

_KINDS = {
    "scenarios": "scenario",
    "estimands": "estimand",
    "rules": "rule",
    "measures": "measure",
    "studies": "study",
}


def catalogue(kind: str | None = None) -> pd.DataFrame:
    """What a study or a table can name.

    Parameters
    ----------
    kind : {"scenarios", "estimands", "rules", "measures", "studies"}, optional
        By default all.

    Returns
    -------
    DataFrame
        With `kind`, `name` and `description`.
    """
    scenarios = describe_scenarios()
    rows = [
        *(("scenario", name, description) for name, description, _ in scenarios),
        *(("estimand", name, ", ".join(estimands)) for name, _, estimands in scenarios),
        *(("rule", *described) for described in describe_rules()),
        *(
            ("measure", each.name, each.title.format(level="the", reference="the reference"))
            for each in MEASURES
        ),
    ]
    for name, path in built_in_studies().items():
        rows.append(("study", name, path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")))
    table = pd.DataFrame(rows, columns=["kind", "name", "description"])
    if kind is None:
        return table
    if kind not in (*_KINDS, *_KINDS.values()):
        raise unknown("kind", kind, _KINDS)
    return table.loc[table["kind"] == _KINDS.get(kind, kind)].reset_index(drop=True)
