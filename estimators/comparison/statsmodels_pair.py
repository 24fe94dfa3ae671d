"""`compare`: what `misspec fit` says, for two nested models that statsmodels has fitted."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import MisspecError, check_known, unknown
from ..intervals import Interval
from ..numerics.scales import SCALES
from ..rules.catalogue import PAPER_RULES, RuleLike
from ..rules.combination import Fits, hausman
from ..rules.submodels import STEMS, freed, to_fit
from ..z import MEANINGS
from .evidence import Evidence, Fitted
from .fic import focused_criteria, loadings
from .nested_fits import NestedFits
from .regression import Regression, inverse, solved
from .report import Report, rule_list
from .two_estimates import DIFFERENCE, HAUSMAN, ROUNDING

_Z_KINDS = ("lr", "wald_narrow", "score", "hausman")


def compare(
    narrow: Any,
    wide: Any,
    focus: Callable[[Any], Any],
    *,
    rules: RuleLike | Sequence[RuleLike] = PAPER_RULES,
    z: str = "lr",
    level: float = 0.95,
    interval: str | Interval | None = None,
    scale: str = "linear",
    write_study: str | os.PathLike[str] | None = None,
) -> "Comparison":
    """Estimate a quantity by each rule, from two nested statsmodels fits.

    Parameters
    ----------
    narrow, wide : statsmodels results
        Fits of OLS, WLS, GLM, Logit, Probit or Poisson to the same rows, with any kind of covariance.
    focus : callable
        The estimand. It gets the wide parameter vector, which it may index by place or by name.
        For least squares the last entry is ``sigma``, the maximum likelihood estimate.
    rules : list, optional
        By default the paper's seven.
    z : {"lr", "wald_narrow", "score"}
        The test statistic. Under a robust covariance or a quasi-likelihood it is always Wald's.
    level : float
        The intervals' nominal level.
    interval : str or Interval, optional
        The kind of interval, for the rules that it applies to.
    scale : {"linear", "log", "logit"}
        Where intervals are symmetric: "log" for a positive focus, and "logit" for a probability.
    write_study : path, optional
        Where to write a study of this design and focus, for linear, logistic and Poisson fits.

    Returns
    -------
    Comparison
        With the table `estimates`, its `notes`, and the `submodels` with their FIC.

    Examples
    --------
    >>> import statsmodels.api as sm, statsmodels.formula.api as smf
    >>> engel = sm.datasets.engel.load_pandas().data
    >>> line, curve = (smf.ols(f"foodexp ~ income{more}", engel).fit() for more in ("", " + I(income**2)"))
    >>> round(compare(line, curve, lambda p: p["income"]).z, 1)
    -7.6
    """
    check_known("scale", [scale], SCALES)
    if z not in _Z_KINDS:
        raise unknown("kind of z", z, _Z_KINDS)
    nested = NestedFits(Regression(narrow, "narrow"), Regression(wide, "wide"), focus)
    comparison = Comparison(nested, rule_list(rules), z, level, interval, scale)
    if write_study:
        from .regression_study import write_regression_study

        write_regression_study(Path(write_study), nested, rule_list(rules), z, level)
    return comparison


class Comparison(Report):
    """The table and notes of `misspec fit`, and the submodels between the two fits."""

    def __init__(
        self,
        nested: NestedFits,
        rules: Sequence[RuleLike],
        z: str,
        level: float,
        interval: str | Interval | None,
        scale: str,
    ) -> None:
        self._nested, wide = nested, nested.wide
        needs = nested.terms.needs(rules, nested.n, z)
        with_submodels = any(name.startswith("submodel_") for name in needs)
        if nested.has_likelihood_errors:
            fitted, remarks = _likelihood_fits(nested, z, needs), []
            evidence = _likelihood_evidence(nested, z, float(fitted.fits.z[0]), level)
        elif with_submodels:
            raise MisspecError(
                f"rules among submodels need a likelihood's own errors, but the wide fit has {wide.errors}: "
                "use rules in z, or the result's submodels"
            )
        else:
            pair = nested.pair()
            name, meaning = (
                (nested.gamma_names[0], "Wald's statistic") if nested.q == 1 else (DIFFERENCE, HAUSMAN)
            )
            evidence, fitted = pair.evidence(name, meaning, level), pair.fitted(nested.focus.name)
            remarks = [f"z, the radius and the intervals allow for {wide.errors}.", *pair.notes()]
        if wide.weightless and wide.known_scale is None:
            remarks.append(
                f"statsmodels counts rows of weight 0 (here {wide.weightless:,}) in its degrees of freedom, "
                "which shortens the intervals. Drop those rows before fitting to avoid that."
            )
        evidence = replace(evidence, logliks=nested.logliks, degrees=(nested.narrow.degrees, wide.degrees))
        super().__init__(evidence, fitted.on_scale(scale), rules, interval, remarks)
        self.gamma_names, self.gamma_hat, self.tolerance = (
            nested.gamma_names,
            nested.gamma_hat,
            evidence.tolerance,
        )

    @cached_property
    def submodels(self) -> pd.DataFrame:
        """A row for each set of extra terms, from the narrow model to the wide: the lowest `fic` is best."""
        nested, p = self._nested, self._nested.p
        points = nested.submodels
        information, gradient = (
            nested.information(nested.at_wide, observed=True),
            nested.gradient(nested.at_wide),
        )
        kept = ([*range(p), *(p + j for j in freed(s, nested.q))] for s in points)
        rows = np.array([loadings(information, gradient, each) for each in kept])
        covariance = inverse(information) if nested.has_likelihood_errors else nested.covariance
        return pd.DataFrame(
            {
                "submodel": list(nested.terms.submodels.values()),
                "estimate": [nested.value(point) for point in points.values()],
                **focused_criteria(rows, covariance, nested.gamma_hat, nested.n),
                "loglik": [math.nan if nested.wide.is_quasi else point.loglik for point in points.values()],
            }
        )

    @property
    def averaged(self) -> float:
        """The submodels' estimates, averaged with the smoothed FIC weights."""
        return float(self.submodels["weight"].to_numpy() @ self.submodels["estimate"].to_numpy())


def _likelihood_evidence(nested: NestedFits, z: str, statistic: float, level: float) -> Evidence:
    return Evidence(
        n=nested.n,
        gamma_names=nested.gamma_names,
        gamma_null=np.zeros(nested.q),
        gamma_hat=nested.gamma_hat,
        z=statistic,
        z_meaning=MEANINGS[z],
        logliks=nested.logliks,
        statuses=("ok", "ok"),
        tolerance=nested.tolerance,
        level=level,
        terms=nested.terms.factors,
        z_kind=z,
    )


def _likelihood_fits(nested: NestedFits, z: str, needs: set[str]) -> Fitted:
    narrow, wide = (np.array([nested.value(point)]) for point in (nested.at_narrow, nested.at_wide))
    se_narrow, se_wide = np.sqrt(nested.variances)[:, None]
    with_gamma = nested.covariance[nested.p :]
    variance, cross = with_gamma[:, nested.p :], with_gamma @ nested.gradient(nested.at_wide)
    b = -solved(variance, cross)
    deviation = np.sqrt([max(float(-b @ cross), 0)])
    deviation[deviation**2 <= ROUNDING * se_wide**2] = 0
    quantities = {
        "se_narrow": se_narrow,
        "se_wide": se_wide,
        "r_hat": np.minimum(deviation / se_wide, 1),
        "hausman": hausman(wide - narrow, deviation, b),
        "gamma_hat": nested.gamma_hat[:, None],
        "delta_hat": math.sqrt(nested.n) * nested.gamma_hat[:, None],
        "Q_hat": nested.n * variance[:, :, None],
        "b_hat": b[:, None],
    }
    members = to_fit(needs, nested.q)
    if any(name.startswith("submodel_") for name in needs):
        table = np.array([nested.summary_of(member) for member in members]).T[:, :, None]
        for stem, rows in zip(STEMS, table, strict=True):
            quantities |= {f"{stem}[{member}]": row for member, row in zip(members, rows, strict=True)}
            quantities |= {stem: rows} if len(members) == 2**nested.q else {}
    statistic = quantities["hausman"] if z == "hausman" else np.array([nested.statistic(z)])
    fits = Fits(narrow, wide, statistic, nested.n, nested.q, quantities)
    return Fitted(nested.focus.name, fits, nested.gradient(nested.at_narrow))
