"""The result of `compare` and `combine`."""

from collections.abc import Sequence

import pandas as pd

from ..display import NotedFrame, for_notebook
from ..intervals import Interval
from ..rules.catalogue import RuleLike
from .evidence import Evidence, Fitted

_SHOWN = ["rule", "estimate", "low", "high", "wide_weight", "least_coverage"]


class Report:
    """`estimates` has the columns of `misspec fit`, and `notes` explain them."""

    def __init__(
        self,
        evidence: Evidence,
        fitted: Fitted,
        rules: Sequence[RuleLike],
        interval: str | Interval | None,
        remarks: Sequence[str],
    ) -> None:
        self.n, self.z = evidence.n, evidence.z
        self.gamma_names, self.gamma_hat = evidence.gamma_names, evidence.gamma_hat
        self.kappa, self.radius, self.gamma_radius, self.a_hat = evidence.position.values()
        self.notes = [*evidence.notes(), *remarks]
        self.estimates = NotedFrame.of(pd.DataFrame(evidence.rows(fitted, rules, interval)), self.notes)

    def __repr__(self) -> str:
        shown = self.estimates.to_string(columns=_SHOWN, index=False, float_format="{:.5g}".format)
        return "\n".join([shown, "", *self.notes])

    def _repr_html_(self) -> str:
        shown = self.estimates.to_html(columns=_SHOWN, index=False, border=0, na_rep="")
        return for_notebook(shown, self.notes)


def rule_list(rules: RuleLike | Sequence[RuleLike]) -> list[RuleLike]:
    return list(rules) if isinstance(rules, Sequence) and not isinstance(rules, str) else [rules]
