"""What the theory predicts for one estimand at one departure, under any rule (3, 4G, 4H, 5D, 5I)."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from ..errors import MisspecError, unknown
from ..numerics.typing import Array
from ..rules import catalogue
from ..rules.combination import Combination, OnHausman
from ..rules.quadrature import LARGEST_A
from ..rules.rule import Rule
from ..rules.submodels import SubmodelRule
from . import curves, outcomes
from .experiment import LimitExperiment, on_linear_scale
from .law import Law
from .outcomes import Outcomes
from .tolerance import Tolerance

AnyRule = catalogue.RuleLike
Width = Literal["own", "wide"]


@dataclass(frozen=True, eq=False)
class Limit:
    """The limit theory of one estimand at one departure. Errors are on the √n scale.

    Its methods take a rule as a study does: a call, a function, a prior or a `Combination`.

    Parameters
    ----------
    tolerance : Tolerance
        The information at the narrow model.
    gradient : array_like
        ∂μ/∂(θ, γ) there.
    delta : array_like
        The departure: γ = γ₀ + delta/√n.
    n : int, optional
        Needed only by rules that depend on it, such as ``bic``.
    gamma0 : array_like, optional
        γ₀, for rules that read γ̂.
    rough : bool, default False
        Whether rules that need quasi-random points get only 4,096, which is enough for two or three digits.

    Examples
    --------
    >>> weibull = Tolerance([[1, 0.42278], [0.42278, 1.82368]])
    >>> median = Limit(weibull, gradient=[-0.69315, 0.25405], delta=weibull.delta(a=1.5))
    >>> round(median.n_mse("eb"), 4)
    0.6663
    """

    tolerance: Tolerance
    gradient: ArrayLike
    delta: ArrayLike
    n: int | None = None
    gamma0: ArrayLike = 0.0
    rough: bool = False
    _known: dict[tuple[object, bool], Outcomes] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        gradient, size = np.array(self.gradient, dtype=float, ndmin=1), len(self.tolerance.factor)
        if gradient.shape != (size,) or not np.isfinite(gradient).all():
            raise MisspecError(f"gradient needs one finite number for each parameter, and there are {size}")
        object.__setattr__(self, "gradient", gradient)
        object.__setattr__(self, "delta", self.tolerance.vector(self.delta, "delta"))

    @cached_property
    def b(self) -> Array:
        """J₂₁J₁₁⁻¹ ∂μ/∂θ − ∂μ/∂γ. The narrow estimator's bias is b′δ."""
        p = self.tolerance.p
        return self.tolerance.factor[p:, :p] @ self._narrow_part - np.asarray(self.gradient)[p:]

    @cached_property
    def tau0(self) -> float:
        """The narrow estimator's standard deviation."""
        return float(np.linalg.norm(self._narrow_part))

    @cached_property
    def spread(self) -> float:
        """b′Qb, which is b²κ² for one departure."""
        return float(self._whitened_b @ self._whitened_b)

    @property
    def tau(self) -> float:
        """The wide estimator's standard deviation, boundary aside."""
        return math.sqrt(self.tau0**2 + self.spread)

    @property
    def b_is_zero(self) -> bool:
        """Whether all rules tie to first order."""
        return math.sqrt(self.spread) <= 1e-8 * self.tau0

    @property
    def r(self) -> float:
        """|b|κ/τ, which tunes the adaptive rules."""
        return math.sqrt(self.spread) / self.tau if self.tau else 0.0

    @cached_property
    def a(self) -> float:
        """δ/κ, or for several departures the unsigned √(δ′Q⁻¹δ)."""
        return self.tolerance.a(self.delta)

    @cached_property
    def experiment(self) -> LimitExperiment:
        """The Gaussian fits that this problem tends to."""
        a = self.tolerance.whitener @ np.asarray(self.delta)
        return LimitExperiment(
            self.tolerance, a, self._whitened_b, self.tau0, self.n or 1, np.asarray(self.gamma0), self.rough
        )

    def covers(self, rule: Combination) -> bool:
        """Whether the rule has a limit: it reads only what the limit has, and moves with the estimates."""
        return self.experiment.covers(rule)

    def band(self, direction: ArrayLike | None = None) -> float:
        """The a along the direction up to which narrow beats wide for this estimand (5I).

        The band is (b′δ)² ≤ b′Qb. It touches the tolerance ellipsoid, where a = 1.
        """
        bias = abs(float(self.b @ self.tolerance.delta(1, direction)))
        if self.b_is_zero or bias <= 1e-12 * math.sqrt(self.spread):
            return math.inf
        return math.sqrt(self.spread) / bias * self.tolerance.radius / self.tolerance.kappa()

    def risk(self, rule: AnyRule) -> float:
        """(n_mse − τ₀²)/b′Qb, which is R(a) for one departure. NaN where b = 0."""
        return math.nan if self.b_is_zero else self._mean_square(rule)

    def n_mse(self, rule: AnyRule) -> float:
        """EΛ² = τ₀² + b²κ²R(a)."""
        return self.tau0**2 + self.spread * self._mean_square(rule)

    def bias(self, rule: AnyRule) -> float:
        """EΛ."""
        outcome = self._outcomes(rule)
        return math.sqrt(self.spread) * float(outcome.errors @ outcome.probabilities)

    def standard_deviation(self, rule: AnyRule) -> float:
        """The standard deviation of Λ."""
        return math.sqrt(max(self.n_mse(rule) - self.bias(rule) ** 2, 0))

    def mean_absolute_error(self, rule: AnyRule) -> float:
        """E|Λ|."""
        return self.law(rule).mean_absolute()

    def median_absolute_error(self, rule: AnyRule) -> float:
        """The median of |Λ|."""
        return self.law(rule).median_absolute()

    def wide_share(self, rule: AnyRule) -> float:
        """The mean weight of the wide fit: for a rule that selects, how often it is chosen."""
        outcome = self._outcomes(rule)
        return float(outcome.wide_weights @ outcome.probabilities)

    def law(self, rule: AnyRule) -> Law:
        """The law of Λ, with `pdf`, `cdf`, `ppf` and `rvs`."""
        return self._law(self._resolved_outcomes(rule))

    def coverage(self, rule: AnyRule, level: float = 0.9, width: Width = "own") -> float:
        """How often the rule's estimate ± a normal quantile times a standard error covers μ (4H).

        The "own" standard error is (1 − c)τ₀ + cτ. That gives the narrow interval, the wide one, and
        the naive one after a pre-test. The "wide" one is τ, whatever the rule.
        """
        outcome = self._resolved_outcomes(rule)
        return self._law(outcome).within(self._half_lengths(outcome, level, width))

    def interval_length(self, rule: AnyRule, level: float = 0.9, width: Width = "own") -> float:
        """√n times that interval's mean length."""
        outcome = self._outcomes(rule)
        return 2 * float(self._half_lengths(outcome, level, width) @ outcome.probabilities)

    def interval_risk(self, rule: AnyRule, level: float, weight: float, width: Width = "own") -> float:
        """That interval's chance of missing, plus `weight` times √n times its length."""
        return 1 - self.coverage(rule, level, width) + weight * self.interval_length(rule, level, width)

    def debiased(self, narrow: ArrayLike, departure: ArrayLike) -> Array:
        """The estimate μ̂_narrow − b′(γ̂ − γ₀), whose limit law is the wide estimator's (4G).

        `departure` is γ̂ − γ₀; for q > 1 its last axis runs over the departures.
        """
        shift = np.asarray(departure, dtype=float)
        return np.asarray(narrow) - (shift * self.b[0] if self.tolerance.q == 1 else shift @ self.b)

    def crossings(self, first: AnyRule, second: AnyRule, direction: ArrayLike | None = None) -> list[float]:
        """Each a in [−10, 10] at which two rules' risks cross, along `direction` or else along delta."""
        if self.b_is_zero:
            return []
        one, other = self._rule(first), self._rule(second)
        if self.tolerance.q == 1 and isinstance(one, Rule) and isinstance(other, Rule):
            positive = curves.crossings(one, other, low=-10, high=10, boundary=self.tolerance.boundary)
            return sorted(a * float(np.sign(self.tolerance.delta(1, direction)[0])) for a in positive)
        towards = self.delta if direction is None and np.any(self.delta) else direction

        def difference(a: float) -> float:
            there = replace(self, delta=self.tolerance.delta(a, towards))
            return there.risk(one) - there.risk(other)

        positive = curves.sign_changes(np.vectorize(difference), np.linspace(0, 10, 41), negligible=1e-4)
        return sorted([*positive, *(-a for a in positive)])

    @cached_property
    def _narrow_part(self) -> Array:
        p = self.tolerance.p
        factor = self.tolerance.factor[:p, :p]
        units = np.linalg.norm(factor, axis=1)
        return np.linalg.solve(factor / units[:, None], np.asarray(self.gradient)[:p] / units)

    @cached_property
    def _whitened_b(self) -> Array:
        return np.linalg.solve(self.tolerance.whitener.T, self.b)

    def _rule(self, rule: AnyRule) -> Combination:
        q = self.tolerance.q
        if isinstance(rule, SubmodelRule) and rule.q != q:
            raise MisspecError(f"{rule.name} was made for {rule.q} departures, not {q}")
        if isinstance(rule, Combination):
            return rule
        names = [f"gamma{j + 1}" for j in range(q)]
        return catalogue.resolve_rule(rule, catalogue.Context(self.n, names, self.r))

    def _outcomes(self, rule: AnyRule, in_cells: bool = False) -> Outcomes:
        made = self._rule(rule)
        if (made, in_cells) not in self._known:
            self._known[made, in_cells] = self._new_outcomes(made, in_cells)
        return self._known[made, in_cells]

    def _new_outcomes(self, rule: Combination, in_cells: bool) -> Outcomes:
        tolerance, q = self.tolerance, self.tolerance.q
        if abs(self.a) > LARGEST_A:
            raise MisspecError(f"the limit theory is computed for |a| up to {LARGEST_A:g}, not {self.a:g}")
        a = tolerance.whitener @ np.asarray(self.delta)
        u = self._whitened_b / math.sqrt(self.spread) if self.spread else np.eye(q)[0]
        along = float(u @ a)
        if isinstance(rule, SubmodelRule) and rule.fixed is not None:
            return outcomes.of_submodel(rule.fixed, tolerance, a, u)
        if isinstance(rule, SubmodelRule) and not rule.is_focused:
            return outcomes.among_submodels(rule, self.experiment, u)
        sign = float(u[0]) if q == 1 else -1.0  # of the statistic, against u′Z
        on_line = outcomes.on_line_in_cells if in_cells else outcomes.on_line
        if isinstance(rule, OnHausman) and isinstance(rule.inner, Rule):
            return on_line(rule.inner.curve, sign * along, sign, tolerance.boundary)
        if not isinstance(rule, Rule):
            if not self.covers(rule):
                raise MisspecError(f"{rule.name} has no limit, as it does not move with the estimates alone")
            return outcomes.by_simulation(on_linear_scale(rule), self.experiment)
        if (c := rule.constant) is not None and not tolerance.boundary:
            return outcomes.normal((1 - c) * along, c**2, c)
        if q > 1:
            return outcomes.in_space(rule.curve, along, float(np.linalg.norm(a - along * u)), q, in_cells)
        return on_line(rule.curve, self.a, sign, tolerance.boundary)

    def _resolved_outcomes(self, rule: AnyRule) -> Outcomes:
        """Outcomes that serve for probabilities: Gauss nodes do only if τ₀N blurs the gaps between them."""
        made = self._rule(rule)
        outcome = self._outcomes(made)
        return (
            outcome if outcome.gap * math.sqrt(self.spread) <= 0.7 * self.tau0 else self._outcomes(made, True)
        )

    def _mean_square(self, rule: AnyRule) -> float:
        outcome = self._outcomes(rule)
        return float(outcome.errors**2 @ outcome.probabilities) + outcome.variance

    def _law(self, outcome: Outcomes) -> Law:
        scale, sd = math.sqrt(self.spread), math.sqrt(self.tau0**2 + self.spread * outcome.variance)
        half_widths = np.zeros(len(outcome.errors)) + scale * outcome.half_widths
        return Law(scale * outcome.errors, half_widths, outcome.probabilities, sd)

    def _half_lengths(self, outcome: Outcomes, level: float, width: Width) -> Array:
        if not 0 < level < 1:
            raise MisspecError(f"an interval's level must be strictly between 0 and 1, not {level!r}")
        if width not in ("own", "wide"):
            raise unknown("width", width, ("own", "wide"))
        c = outcome.wide_weights if width == "own" else np.ones(len(outcome.errors))
        return ndtri((1 + level) / 2) * np.maximum((1 - c) * self.tau0 + c * self.tau, 0)
