"""`combine`: the rules for any two estimates with a joint covariance (Armstrong, Kline and Sun)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..errors import MisspecError
from ..intervals import Interval
from ..limit.tolerance import Tolerance
from ..rules.catalogue import PAPER_RULES, RuleLike
from ..rules.combination import Fits
from .evidence import Evidence, Fitted
from .report import Report, rule_list

DIFFERENCE = "wide − narrow"
HAUSMAN = "Hausman's statistic: the wide estimate less the narrow, over the standard error of that"
ROUNDING = 1e-12  # a variance that is this share of the wide one is nil
_ASYMMETRY = 1e-6
_NOTED_SHIFT = 1e-3  # of the narrow estimate, in wide standard errors


def combine(
    *,
    narrow: float,
    wide: float,
    covariance: ArrayLike,
    rules: RuleLike | Sequence[RuleLike] = PAPER_RULES,
    level: float = 0.95,
    interval: str | Interval | None = None,
    n: int | None = None,
) -> Report:
    """Estimate a quantity by each rule, from any two estimates of it.

    Parameters
    ----------
    narrow : float
        The estimate that may be biased. It need not be efficient.
    wide : float
        The estimate that is unbiased.
    covariance : array_like of shape (2, 2)
        Their joint covariance, the narrow one first.
    rules : list, optional
        By default the paper's seven.
    level : float
        The intervals' nominal level.
    interval : str or Interval, optional
        The kind of interval, for the rules that it applies to.
    n : int, optional
        The sample size, for rules that depend on it.

    Returns
    -------
    Report
        With the table `estimates` and its `notes`, as from `compare`. γ is the difference of the two.

    Examples
    --------
    >>> both = combine(narrow=1.0, wide=2.0, covariance=[[0.75, 0.75], [0.75, 1]], rules="eb")
    >>> both.z, round(float(both.estimates.estimate[0]), 3)
    (2.0, 1.8)
    """
    narrow, wide = (
        float(_finite(name, value, (), "one finite number"))
        for name, value in (("narrow", narrow), ("wide", wide))
    )
    matrix = _finite("covariance", covariance, (2, 2), "a 2 × 2 matrix of finite numbers, narrow first")
    (var_narrow, cross), (mirrored, var_wide) = matrix.tolist()
    if n is not None and not (isinstance(n, int | np.integer) and n > 0):
        raise MisspecError(f"n must be a whole number above 0, not {n!r}")
    if var_narrow < 0 or var_wide <= 0:
        raise MisspecError("covariance needs the two variances on its diagonal, and the wide one above 0")
    if abs(cross - mirrored) > _ASYMMETRY * math.sqrt(var_narrow * var_wide):
        raise MisspecError(f"covariance must be symmetric, but has {cross:g} and {mirrored:g}")
    if cross**2 > var_narrow * var_wide * (1 + ROUNDING):
        raise MisspecError("covariance is impossible: it gives the two estimates a correlation beyond ±1")
    var_difference = var_narrow + var_wide - 2 * cross
    if var_difference <= ROUNDING * var_wide:
        raise MisspecError("by this covariance wide − narrow has no variance, so there is nothing to combine")
    pair = Pair(narrow, wide, var_narrow, var_wide, wide - narrow, var_difference, var_wide - cross, 1.0, n)
    fitted = pair.fitted("estimate")
    return Report(pair.evidence(DIFFERENCE, HAUSMAN, level), fitted, rule_list(rules), interval, pair.notes())


@dataclass(frozen=True)
class Pair:
    """Two estimates, and an estimate of one departure γ that accounts for their difference.

    Attributes
    ----------
    cross : float
        The covariance of `wide` and `gamma_hat`.
    slope : float
        What a unit of γ adds to wide − narrow.
    """

    narrow: float
    wide: float
    var_narrow: float
    var_wide: float
    gamma_hat: float
    var_gamma: float
    cross: float
    slope: float
    n: int | None

    @property
    def z(self) -> float:
        return self.gamma_hat / math.sqrt(self.var_gamma)

    @property
    def efficient(self) -> tuple[float, float]:
        """The combination of the two that is uncorrelated with γ̂, as the rules assume, and its variance."""
        estimate = self.narrow + (self.slope - self.cross / self.var_gamma) * self.gamma_hat
        return estimate, max(self.var_wide - self.cross**2 / self.var_gamma, 0)

    def fitted(self, name: str) -> Fitted:
        def around(narrow: float, variance: float, slope: float, own: Fitted | None) -> Fitted:
            n, errors = self.n or 1, np.sqrt([[variance], [self.var_wide]])
            r = math.sqrt(max(1 - self.efficient[1] / self.var_wide, 0))
            quantities = {"se_narrow": errors[0], "se_wide": errors[1], "r_hat": np.array([r])}
            quantities |= {
                "gamma_hat": np.array([[self.gamma_hat]]),
                "delta_hat": np.array([[math.sqrt(n) * self.gamma_hat]]),
                "Q_hat": np.array([[[n * self.var_gamma]]]),
                "b_hat": np.array([[-slope]]),
            }
            fits = Fits(np.array([narrow]), np.array([self.wide]), np.array([self.z]), n, 1, quantities)
            return Fitted(name, fits, np.array([math.sqrt(n * variance), slope]), own)

        own = around(self.narrow, self.var_narrow, self.slope, None)
        return around(*self.efficient, self.cross / self.var_gamma, own)

    def evidence(self, gamma_name: str, z_meaning: str, level: float) -> Evidence:
        """In a model whose θ has unit information and is orthogonal to γ."""
        return Evidence(
            n=self.n,
            gamma_names=[gamma_name],
            gamma_null=np.zeros(1),
            gamma_hat=np.array([self.gamma_hat]),
            z=self.z,
            z_meaning=z_meaning,
            logliks=np.full(2, math.nan),
            statuses=("ok", "ok"),
            tolerance=Tolerance(np.diag([1, 1 / ((self.n or 1) * self.var_gamma)])),
            level=level,
        )

    def notes(self) -> list[str]:
        estimate, variance = self.efficient
        if abs(estimate - self.narrow) <= _NOTED_SHIFT * math.sqrt(self.var_wide):
            return []
        return [
            "The narrow estimate is not efficient. The radius and the compromises use the best combination "
            f"of the two under the narrow model in its place: {estimate:.5g}, with standard error "
            f"{math.sqrt(variance):.3g}."
        ]


def _finite(name: str, given: ArrayLike, shape: tuple[int, ...], wanted: str) -> np.ndarray:
    try:
        values = np.asarray(given, float).squeeze()
    except (TypeError, ValueError):
        raise MisspecError(f"{name} must be {wanted}, not a {type(given).__name__}") from None
    if values.shape != shape or not np.isfinite(values).all():
        raise MisspecError(f"{name} must be {wanted}")
    return values
