"""What a study can name."""

import pandas as pd

from ...estimators.errors import unknown
from ...estimators.rules.catalogue import describe_rules
from ...scenarios.catalogue import describe_scenarios
from .study import built_in_studies

_KINDS = {"scenarios": "scenario", "estimands": "estimand", "rules": "rule", "studies": "study"}


def catalogue(kind: str | None = None) -> pd.DataFrame:
    """The built-in scenarios, estimands, rules and studies, or those of one `kind`."""
    scenarios = describe_scenarios()
    rows = [
        *(("scenario", name, description) for name, description, _ in scenarios),
        *(("estimand", name, ", ".join(estimands)) for name, _, estimands in scenarios),
        *(("rule", *described) for described in describe_rules()),
    ]
    for name, path in built_in_studies().items():
        rows.append(("study", name, path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")))
    table = pd.DataFrame(rows, columns=["kind", "name", "description"])
    if kind is None:
        return table
    if kind not in (*_KINDS, *_KINDS.values()):
        raise unknown("kind", kind, _KINDS)
    return table.loc[table["kind"] == _KINDS.get(kind, kind)].reset_index(drop=True)
