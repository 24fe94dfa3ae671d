"""The result of `compare` and `combine`."""

import math
from collections.abc import Sequence

import pandas as pd

from ..display import NotedFrame, for_notebook
from ..intervals import Interval
from ..rules.catalogue import RuleLike
from .evidence import Evidence, Fitted

_ESTIMATES, _SHARES = ("estimate", "low", "high"), ("wide_weight", "least_coverage")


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
        return "\n".join([self._rounded().to_string(index=False), "", *self.notes])

    def _repr_html_(self) -> str:
        return for_notebook(self._rounded().to_html(index=False, border=0), self.notes)

    def _rounded(self) -> pd.DataFrame:
        """Estimates share their decimals, which give three digits of the wide standard error."""
        error = self.estimates["se_wide"].iloc[0]
        decimals = max(2 - math.floor(math.log10(error)), 0) if 0 < error < math.inf else 4
        shown = self.estimates.reindex(columns=["rule"])
        for names, places in ((_ESTIMATES, decimals), (_SHARES, 2)):
            for name in names:
                shown[name] = ["" if math.isnan(x) else f"{x:.{places}f}" for x in self.estimates[name]]
        return shown


def rule_list(rules: RuleLike | Sequence[RuleLike]) -> list[RuleLike]:
    return list(rules) if isinstance(rules, Sequence) and not isinstance(rules, str) else [rules]
