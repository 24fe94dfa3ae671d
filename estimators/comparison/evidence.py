"""What a narrow and a wide fit to one data set say: each rule's estimate and interval, and the radius."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import chndtr, ndtr, stdtrit

from ..errors import MisspecError
from ..intervals import CALIBRATED, WIDE_WIDTH, Ends, Interval, find_interval, usual_interval
from ..limit.least_coverage import at_worst, least_coverage, signs_of_a
from ..limit.problem import Limit
from ..limit.tolerance import Tolerance
from ..numerics.scales import SCALES
from ..rules.catalogue import RuleLike, resolve_rule
from ..rules.combination import Combination, Fits
from .terms import Terms

COVERAGES = ("coverage_at_null", "coverage_at_radius", "least_coverage")
_DECISIVE = 0.05  # the chance of so large a z at the radius
_MODERATE = 5.0  # the largest a that is called so
_LARGEST_QUANTILE = 5.0  # beyond it, a level is too near 1 to hold its digits

Row = dict[str, float | str | None]


@dataclass(frozen=True)
class Fitted:
    """One estimand's fits to the one sample.

    Attributes
    ----------
    gradient : ndarray
        The estimand's, at the narrow fit.
    own_narrow : Fitted, optional
        The user's narrow estimate, where the compromises use a more efficient one.
    narrow_sd : float
        The narrow estimator's standard deviation if its model is not assumed, or NaN.
    """

    name: str
    fits: Fits
    gradient: np.ndarray
    own_narrow: "Fitted | None" = None
    narrow_sd: float = math.nan

    def on_scale(self, scale: str) -> "Fitted":
        with np.errstate(all="ignore"):
            if np.isnan(SCALES[scale].forward(self.fits.wide)).any():
                raise MisspecError(
                    f"the estimate {self.fits.wide[0]:.4g} has no {scale}: choose another scale"
                )
        own = self.own_narrow and self.own_narrow.on_scale(scale)
        return replace(self, fits=replace(self.fits, scale=scale), own_narrow=own)


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that does not depend on the estimand.

    Attributes
    ----------
    tolerance : Tolerance or None
        That of the fitted narrow model, if it has any information.
    degrees : tuple of float
        The degrees of freedom of the narrow and the wide standard errors; infinite for normal quantiles.
    terms : dict
        The departures that make up each factor.
    """

    n: int | None
    gamma_names: list[str]
    gamma_null: np.ndarray
    gamma_hat: np.ndarray
    z: float
    z_meaning: str
    logliks: np.ndarray
    statuses: tuple[str, str]
    tolerance: Tolerance | None
    level: float
    degrees: tuple[float, float] = (math.inf, math.inf)
    terms: Mapping[str, Sequence[str]] = field(default_factory=dict)
    z_kind: str = "lr"

    def __post_init__(self) -> None:
        if not 0 < self.level < 1:
            raise MisspecError(f"level must be strictly between 0 and 1, as 0.95 is, not {self.level!r}")

    @property
    def position(self) -> dict[str, float]:
        """κ, the radius for δ and for γ, and â = √n(γ̂ − γ₀)/κ. For q > 1 they are along γ̂ − γ₀."""
        tolerance, root_n = self.tolerance, math.sqrt(self.n or 1)
        departure = self.gamma_hat - self.gamma_null
        if tolerance is None:
            return dict.fromkeys(("kappa", "radius", "gamma_radius", "a_hat"), math.nan)
        finite = np.isfinite(departure).all()
        kappa = tolerance.kappa(departure if finite and departure.any() else None)
        radius = tolerance.radius if tolerance.boundary else kappa
        a_hat = tolerance.a(root_n * departure) if finite else float(departure[0])
        return {"kappa": kappa, "radius": radius, "gamma_radius": radius / root_n, "a_hat": a_hat}

    def rows(
        self, fitted: Fitted, rules: Sequence[RuleLike], interval: str | Interval | None = None
    ) -> list[Row]:
        """A row for each rule, with `interval` where that applies and else the rule's usual one."""
        asked = None if interval is None else find_interval(interval)
        limit, terms = self._limit(fitted), Terms(self.gamma_names, self.terms)
        context = terms.context(self.n, self.z_kind, limit.r if limit else None)
        own = fitted.own_narrow or fitted
        shared, rows = self._shared(own.fits), []
        for spec in rules:
            rule = terms.checked(resolve_rule(terms.in_columns(spec), context))
            kind, used = _kind_of_interval(rule, asked), own if rule.constant == 0 else fitted
            for name in (*rule.needs, *kind.needs_with(rule)):
                if name not in used.fits.quantities:
                    raise MisspecError(f"{rule.name} or its interval needs {name}, which these fits lack")
            rows.append(self._estimate(used, rule, kind) | self._coverages(used, rule, kind) | shared)
        return rows

    def notes(self) -> list[str]:
        """The radius, the verdict, and how to read the intervals."""
        about_z = f"z = {self.z:.4g} is {self.z_meaning}."
        if self.tolerance is None or math.isnan(self.z):
            return [self._region(), about_z]
        worst = "γ" if self.tolerance.q == 1 else "γ in the direction that biases the estimand most"
        with_t = [
            f"{degrees:g} degrees of freedom for {name}"
            for name, degrees in zip(("narrow", "the others"), self.degrees, strict=True)
            if math.isfinite(degrees)
        ]
        quantiles = f", from t with {' and '.join(with_t)}" if with_t else ""
        return [
            self._region(),
            f"{about_z} {self._verdict(self.tolerance)}",
            f"Intervals are nominally {100 * self.level:g}%{quantiles}. The narrow one holds only if the "
            "narrow model does. Coverage is the chance of covering the true value, in the limit theory of "
            f"the wide model: at γ₀, at the radius, and at the worst {worst}.",
        ]

    def _region(self) -> str:
        if self.tolerance is None:
            return "There is no tolerance radius."
        kappa, _, reach, _ = self.position.values()
        if self.tolerance.q > 1:
            return f"Narrow beats wide for every estimand within {reach:.4g} of γ₀, in the direction of γ̂."
        (name,), (null,) = self.gamma_names, self.gamma_null
        low = null if self.tolerance.boundary else null - reach
        size = f" (κ = {kappa:.4g}, n = {self.n:,})" if self.n else ""
        return f"Narrow beats wide while {name} is between {low:.4g} and {null + reach:.4g}{size}."

    def _verdict(self, tolerance: Tolerance) -> str:
        """From a test that the departure is within the radius."""
        q, radius = tolerance.q, tolerance.radius / tolerance.kappa()
        size = departure_size(self.z, q)
        allowing = "" if q == 1 else f"Noise alone gives z near √{q} with {q} departures. "
        if size <= radius:
            return f"{allowing}The data point inside the radius, but z is too noisy for that to be decisive."
        if size > _MODERATE:
            return (
                f"{allowing}The departure is decisively outside the radius, and is not moderate: "
                "the narrow estimates and their coverage do not hold."
            )
        chance = ndtr(radius - self.z) if tolerance.boundary else 1 - chndtr(self.z**2, q, radius**2)
        often = f"at the radius, {100 * chance:.2g}% of samples give so large a z"
        if chance < _DECISIVE:
            return f"{allowing}The departure is decisively outside the radius: {often}."
        return f"{allowing}The data lean beyond the radius, but are not decisive: {often}."

    def _shared(self, fits: Fits) -> Row:
        each = dict(zip(self.gamma_names, self.gamma_hat, strict=True)) if len(self.gamma_names) > 1 else {}
        return {
            "z": self.z,
            "status": self.statuses[1],
            "status_narrow": self.statuses[0],
            "gamma_hat": self.gamma_hat.sum() / math.sqrt(len(self.gamma_hat)),  # as a study stores it
            **{f"gamma_hat[{name}]": value for name, value in each.items()},
            "loglik_narrow": self.logliks[0],
            "loglik_wide": self.logliks[-1],
            "n": self.n,
            **self.position,
            "se_narrow": float(fits["se_narrow"][0]),
            "se_wide": float(fits["se_wide"][0]),
            "level": self.level,
        }

    def _limit(self, fitted: Fitted) -> Limit | None:
        if self.tolerance is None or not np.isfinite(fitted.gradient).all():
            return None
        return Limit(
            self.tolerance, fitted.gradient, np.zeros(self.tolerance.q), self.n, self.gamma_null, rough=True
        )

    def _estimate(self, fitted: Fitted, rule: Combination, kind: Interval) -> Row:
        low, high = self._ends(fitted.fits, rule, kind)
        return {
            "estimand": fitted.name,
            "rule": rule.name,
            "estimate": float(rule.apply(fitted.fits)[0]),
            "wide_weight": float(rule.wide_weights(fitted.fits)[0]),
            "low": float(low[0]),
            "high": float(high[0]),
            "interval": kind.name,
        }

    def _ends(self, fits: Fits, rule: Combination, kind: Interval) -> Ends:
        """Any kind of interval gets t quantiles from the level whose normal quantile is the t's."""
        degrees = self.degrees[0 if rule.constant == 0 else 1]
        if math.isinf(degrees):
            return kind.ends(rule, fits, self.level)
        quantile = float(stdtrit(degrees, (1 + self.level) / 2))
        excess = max(quantile / _LARGEST_QUANTILE, 1)
        return kind.ends(rule, with_errors_times(fits, excess, excess), 2 * ndtr(quantile / excess) - 1)

    def _coverages(self, fitted: Fitted, rule: Combination, kind: Interval) -> Row:
        limit = self._limit(fitted)
        if limit is None or not limit.tau:
            return dict.fromkeys(COVERAGES, math.nan)

        def coverage(there: Limit) -> float:
            return kind.in_the_limit(there, rule, self.level)[0]

        radius = limit.tolerance.radius / limit.tolerance.kappa()
        edge = min(coverage(at_worst(limit, sign * radius)) for sign in signs_of_a(limit, rule))
        least = min(edge, least_coverage(limit, rule, coverage))
        if rule.constant == 0 and fitted.narrow_sd > 0:
            # The limit theory has a departure move the narrow estimate, but never spread it.
            low, high = kind.ends(rule, fitted.fits, self.level)
            least = min(least, 2 * float(ndtr((high[0] - low[0]) / 2 / fitted.narrow_sd)) - 1)
        return dict(zip(COVERAGES, (coverage(limit), edge, least), strict=True))


def _kind_of_interval(rule: Combination, asked: Interval | None) -> Interval:
    """A naive interval is for study, so an analyst gets one only by asking."""
    return usual_interval(rule, [*([asked] if asked else []), CALIBRATED, WIDE_WIDTH])


def departure_size(z: float, q: int) -> float:
    """An estimate of |a|. Noise in the q − 1 directions across the departure adds about q − 1 to z²."""
    return math.sqrt(max(z**2 - (q - 1), 0))


def with_errors_times(fits: Fits, narrow: float, wide: float) -> Fits:
    errors = {"se_narrow": narrow * fits["se_narrow"], "se_wide": wide * fits["se_wide"]}
    errors |= {name: wide * fits[name] for name in fits.quantities if name.startswith("submodel_se")}
    return replace(fits, quantities={**fits.quantities, **errors})
