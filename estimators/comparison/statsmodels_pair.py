"""`compare`: what `misspec fit` says, for two nested models that statsmodels has fitted."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import MisspecError, unknown
from ..intervals import INTERVALS, Interval
from ..limit.problem import Limit
from ..limit.tolerance import Tolerance
from ..rules.catalogue import PAPER_RULES, needs_of
from ..rules.combination import Fits
from ..rules.submodels import freed
from ..specs.user_code import named_or_given
from ..z import statistic
from .evidence import Evidence, Fitted
from .fic import focused_criteria
from .regression import Point, Regression, nesting, solved

MOST_DEPARTURES = 12
_Z_KINDS = ("lr", "wald_narrow", "score")


def compare(
    narrow: Any,
    wide: Any,
    focus: Callable[[Any], Any],
    *,
    rules: Any = PAPER_RULES,
    z: str = "lr",
    level: float = 0.95,
    interval: str | Interval | None = None,
) -> "Comparison":
    """Estimate a quantity by each rule, from two nested statsmodels fits.

    Parameters
    ----------
    narrow, wide : statsmodels results
        Fits of OLS, GLM, Logit, Probit or Poisson to the same rows.
    focus : callable
        The estimand. It gets the wide parameter vector, which it may index by place or by name.
        For OLS the last entry is ``sigma``, the maximum likelihood estimate.
    rules : list, optional
        By default the paper's seven.
    z : {"lr", "wald_narrow", "score"}
        The test statistic.
    level : float
        The intervals' nominal level.
    interval : str or Interval, optional
        The kind of interval, for the rules that it applies to.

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
    if z not in _Z_KINDS:
        raise unknown("kind of z", z, _Z_KINDS)
    listed = list(rules) if isinstance(rules, list | tuple) else [rules]
    kind = None if interval is None else named_or_given(interval, Interval, INTERVALS)
    return Comparison(Regression(narrow, "narrow"), Regression(wide, "wide"), focus, listed, z, level, kind)


class Comparison:
    """`estimates` has the columns of `misspec fit`, and `notes` explain them.

    Inside, parameters are in the order of the theory: the narrow coefficients, any σ, and the departures.
    """

    def __init__(
        self,
        narrow: Regression,
        wide: Regression,
        focus: Callable[[Any], Any],
        rules: Sequence[Any],
        z: str,
        level: float,
        interval: Interval | None,
    ) -> None:
        self._regression, self._focus = wide, focus
        self._embedding, extra = nesting(narrow, wide)
        self._extra = np.eye(len(wide.names))[:, extra]
        self.n, self.gamma_names = round(wide.repeats.sum()), [wide.names[j] for j in extra]
        self._narrow = wide.point(self._embedding @ narrow.coefficients)
        self._wide = wide.point(wide.coefficients)
        basis = np.column_stack([self._embedding, self._extra])
        self.gamma_hat = np.linalg.solve(basis, wide.coefficients)[-len(extra) :]
        self.tolerance = Tolerance(self._information(self._narrow) / self.n, len(extra))
        self.z = self._statistic(z)

        points = (
            self._points
            if any(name.startswith("submodel_") for spec in rules for name in needs_of(spec))
            else [self._narrow, self._wide]
        )
        evidence = Evidence(
            n=self.n,
            gamma_names=self.gamma_names,
            gamma_null=np.zeros(len(extra)),
            gamma_hat=self.gamma_hat,
            z=self.z,
            z_kind=z,
            logliks=np.array([point.loglik for point in points]),
            statuses=("ok", "ok"),
            tolerance=self.tolerance,
            level=level,
        )
        name = getattr(focus, "__name__", "")
        estimates = np.array([[self._value(point.parameters)] for point in points])
        quantities = {
            "se_narrow": np.array([self._error(self._narrow, self.tolerance.p)]),
            "se_wide": np.array([self._error(self._wide, self.tolerance.p + len(extra))]),
            "submodel_estimate": estimates,
            "submodel_loglik": evidence.logliks[:, None],
        }
        fits = Fits(estimates[0], estimates[-1], np.array([self.z]), self.n, len(extra), quantities)
        fitted = Fitted(name if name.isidentifier() else "focus", fits, self._gradient(self._narrow))
        self.kappa, self.radius, self.gamma_radius, self.a_hat = evidence.position.values()
        self.notes = evidence.notes()
        if narrow.is_robust or wide.is_robust:
            self.notes.append(
                "The fits' robust covariances are not used: all errors come from the likelihood."
            )
        self.estimates = pd.DataFrame(evidence.rows(fitted, rules, interval))
        self.estimates.attrs["notes"] = self.notes

    @cached_property
    def submodels(self) -> pd.DataFrame:
        """A row for each set of departures, from the narrow model to the wide: the lowest `fic` is best."""
        q = self.tolerance.q
        tolerance = Tolerance(self._information(self._wide, observed=True) / self.n, q)
        limit = Limit(tolerance, self._gradient(self._wide), math.sqrt(self.n) * self.gamma_hat)
        estimates = [self._value(point.parameters) for point in self._points]
        names = [" + ".join(self.gamma_names[j] for j in freed(s, q)) or "narrow" for s in range(2**q)]
        criteria = focused_criteria(limit, self.n)
        logliks = [point.loglik for point in self._points]
        return pd.DataFrame({"submodel": names, "estimate": estimates, **criteria, "loglik": logliks})

    @property
    def averaged(self) -> float:
        """The submodels' estimates, averaged with the smoothed FIC weights."""
        return float(self.submodels["weight"].to_numpy() @ self.submodels["estimate"].to_numpy())

    def __repr__(self) -> str:
        shown: Any = self.estimates[["rule", "estimate", "low", "high", "wide_weight", "least_coverage"]]
        return "\n".join([shown.to_string(index=False, float_format="{:.5g}".format), "", *self.notes])

    @cached_property
    def _points(self) -> list[Point]:
        q = self.tolerance.q
        if q > MOST_DEPARTURES:
            raise MisspecError(f"submodels serve up to {MOST_DEPARTURES} extra parameters, not {q}")
        bases = (np.column_stack([self._embedding, self._extra[:, freed(s, q)]]) for s in range(1, 2**q - 1))
        between = [self._regression.refitted(basis, self._narrow.coefficients) for basis in bases]
        return [self._narrow, *between, self._wide]

    @cached_property
    def _order(self) -> np.ndarray:
        """The matrix that turns parameters in the theory's order into what the focus is given."""
        (size, p), sigma = self._embedding.shape, int(self._regression.has_sigma)
        order = np.zeros((size + sigma, size + sigma))
        order[:size, :p], order[:size, p + sigma :] = self._embedding, self._extra
        order[size:, p : p + sigma] = 1
        return order

    def _information(self, at: Point, observed: bool = False) -> np.ndarray:
        return self._order.T @ self._given_information(at, observed) @ self._order

    def _given_information(self, at: Point, observed: bool = False) -> np.ndarray:
        information = np.pad(at.information(observed), (0, int(self._regression.has_sigma)))
        if self._regression.has_sigma:
            information[-1, -1] = 2 * self.n / at.scale
        return information

    def _statistic(self, kind: str) -> float:
        information = self._information(self._narrow)
        score = np.append(np.zeros(self.tolerance.p), self._extra.T @ self._narrow.score())
        at_null = score[:, None], information[np.tril_indices(len(score))][:, None]
        rise = np.array([self._wide.loglik - self._narrow.loglik])
        return float(statistic(kind, self.gamma_hat[:, None], rise, at_null, None)[0])

    def _error(self, at: Point, size: int) -> float:
        slope = self._gradient(at)[:size]
        return math.sqrt(slope @ solved(self._information(at, observed=True)[:size, :size], slope))

    def _gradient(self, at: Point) -> np.ndarray:
        """By central differences, with steps that are small against each parameter's precision."""
        steps = 1e-3 / np.sqrt(self._given_information(at).diagonal())
        rises = [
            self._value(at.parameters + step) - self._value(at.parameters - step) for step in np.diag(steps)
        ]
        if not any(rises):
            raise MisspecError("the focus does not depend on the parameters")
        return self._order.T @ (rises / (2 * steps))

    def _value(self, parameters: np.ndarray) -> float:
        vector = parameters.view(_Parameters)
        names = self._regression.names
        vector.names = [*names, "sigma"] if self._regression.has_sigma else names
        try:
            value = np.asarray(self._focus(vector), float)
        except MisspecError:
            raise
        except Exception as error:
            raise MisspecError(
                f"the focus raised {type(error).__name__}: {error}; "
                f"it gets a vector of {', '.join(vector.names)}"
            ) from error
        if value.size != 1 or not np.isfinite(value).all():
            raise MisspecError(
                f"the focus must give one finite number at and near each fit, not {value.tolist()}"
            )
        return value.item()


class _Parameters(np.ndarray):
    """An array that takes a parameter's name as an index too."""

    names: Sequence[str] = ()

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str) and key not in self.names:
            raise unknown("parameter", key, self.names)
        return np.asarray(self)[self.names.index(key) if isinstance(key, str) else key]
