"""What a narrow and a wide fit to one data set say: each rule's estimate and interval, and the radius."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import MisspecError
from ..intervals import Interval, usual_interval
from ..limit.problem import Limit
from ..limit.tolerance import Tolerance
from ..rules.catalogue import Context, RuleLike, resolve_rule
from ..rules.combination import Combination, Fits
from ..rules.quadrature import LARGEST_A
from ..rules.rule import Rule
from ..rules.submodels import SubmodelRule
from ..z import MEANINGS

COVERAGES = ("coverage_at_null", "coverage_at_radius", "least_coverage")
_SEARCHED_A = np.array([0.5, 1.5, 2, 2.5, 3, 3.5, 4, 5, 7, 10, 30, 0.99 * LARGEST_A])


@dataclass(frozen=True)
class Fitted:
    """One estimand's fits to the one sample, and its gradient at the narrow fit."""

    name: str
    fits: Fits
    gradient: np.ndarray


@dataclass(frozen=True, eq=False)
class Evidence:
    """`tolerance` is that of the fitted narrow model, or None where it has no information."""

    n: int
    gamma_names: list[str]
    gamma_null: np.ndarray
    gamma_hat: np.ndarray
    z: float
    z_kind: str
    logliks: np.ndarray
    statuses: tuple[str, str]
    tolerance: Tolerance | None
    level: float

    def __post_init__(self) -> None:
        if not 0 < self.level < 1:
            raise MisspecError(f"level must be strictly between 0 and 1, as 0.95 is, not {self.level!r}")

    @property
    def position(self) -> dict[str, float]:
        """κ, the radius for δ and for γ, and â = √n(γ̂ − γ₀)/κ. For q > 1 they are along γ̂ − γ₀."""
        tolerance, root_n = self.tolerance, math.sqrt(self.n)
        departure = self.gamma_hat - self.gamma_null
        if tolerance is None:
            return dict.fromkeys(("kappa", "radius", "gamma_radius", "a_hat"), math.nan)
        finite = np.isfinite(departure).all()
        kappa = tolerance.kappa(departure if finite and departure.any() else None)
        radius = tolerance.radius if tolerance.boundary else kappa
        a_hat = tolerance.a(root_n * departure) if finite else float(departure[0])
        return {"kappa": kappa, "radius": radius, "gamma_radius": radius / root_n, "a_hat": a_hat}

    def rows(
        self, fitted: Fitted, rules: Sequence[RuleLike], interval: Interval | None = None
    ) -> list[dict[str, Any]]:
        """A row for each rule, with `interval` where that applies and else the rule's usual one."""
        limit = None
        if self.tolerance and np.isfinite(fitted.gradient).all():
            limit = Limit(self.tolerance, fitted.gradient, np.zeros(self.tolerance.q), self.n)
        several = len(self.gamma_names) > 1
        shared = {
            "z": self.z,
            "status": self.statuses[1],
            "status_narrow": self.statuses[0],
            "gamma_hat": self.gamma_hat.sum() / math.sqrt(len(self.gamma_hat)),  # as a study stores it
            **{
                f"gamma_hat[{g}]": v for g, v in zip(self.gamma_names, self.gamma_hat, strict=True) if several
            },
            "loglik_narrow": self.logliks[0],
            "loglik_wide": self.logliks[-1],
            "n": self.n,
            **self.position,
            "se_narrow": float(fitted.fits["se_narrow"][0]),
            "se_wide": float(fitted.fits["se_wide"][0]),
            "level": self.level,
        }
        rows = []
        for spec in rules:
            rule = resolve_rule(spec, Context(self.n, self.gamma_names, limit.r if limit else None))
            kind = usual_interval(rule, [interval] if interval else [])
            for name in (*rule.needs, *kind.needs):
                if name not in fitted.fits.quantities:
                    raise MisspecError(f"{rule.name} or its interval needs {name}, which only a study has")
            rows.append(self._estimate(fitted, rule, kind) | self._coverages(limit, rule, kind) | shared)
        return rows

    def verdict(self) -> str:
        """Where γ̂ lies against the tolerance radius."""
        if self.tolerance is None:
            return "There is no tolerance radius."
        kappa, radius, reach, a_hat = self.position.values()
        if self.tolerance.q == 1:
            (name,), (null,) = self.gamma_names, self.gamma_null
            ends = f"{null - reach * (not self.tolerance.boundary):.4g} and {null + reach:.4g}"
            region = f"Narrow beats wide while {name} is between {ends} (κ = {kappa:.4g}, n = {self.n:,})."
        else:
            region = f"Narrow beats wide for every estimand within {reach:.4g} of γ₀, in the direction of γ̂."
        if not math.isfinite(a_hat):
            return region
        radii = abs(a_hat) * kappa / radius
        side = "inside" if radii <= 1 else "outside"
        return f"{region} The estimate is {side}, at {radii:.3g} times the radius."

    def notes(self) -> list[str]:
        q, about_z = len(self.gamma_names), f"z = {self.z:.4g} is {MEANINGS[self.z_kind]}."
        if self.tolerance is None or not math.isfinite(self.z):
            return [self.verdict(), about_z]
        noise = f"Its noise is about {1 if q == 1 else f'√{q}'}, no less than the radius."
        far = "That is no moderate departure: the narrow estimates and their coverage do not hold."
        worst = "γ" if q == 1 else "γ in the direction that biases the estimand most"
        return [
            self.verdict(),
            f"{about_z} {far if abs(self.z) > 4 + math.sqrt(q) else noise}",
            f"Intervals are nominally {100 * self.level:g}%. The narrow one holds only if the narrow model "
            "does; all others have the wide one's width. Coverage is the chance of covering the true value, "
            f"in the limit theory of the wide model: at γ₀, at the radius, and at the worst {worst}.",
        ]

    def _estimate(self, fitted: Fitted, rule: Combination, kind: Interval) -> dict[str, Any]:
        low, high = kind.ends(rule, fitted.fits, self.level)
        return {
            "estimand": fitted.name,
            "rule": rule.name,
            "estimate": float(rule.apply(fitted.fits)[0]),
            "wide_weight": float(rule.wide_weights(fitted.fits)[0]),
            "low": float(low[0]),
            "high": float(high[0]),
            "interval": kind.name,
        }

    def _coverages(self, limit: Limit | None, rule: Combination, kind: Interval) -> dict[str, float]:
        if limit is None or not limit.tau:
            return dict.fromkeys(COVERAGES, math.nan)
        tolerance = limit.tolerance
        worst = None if tolerance.q == 1 or limit.b_is_zero else tolerance.Q @ limit.b

        def at(a: float) -> float:
            there = replace(limit, delta=tolerance.delta(a, worst))
            return kind.in_the_limit(there, rule, self.level)[0]

        # Only a user's rule can treat the two signs differently.
        signs = [1] if tolerance.boundary or _is_odd(rule) else [1, -1]
        null, edge = at(0), min(at(sign * tolerance.radius / tolerance.kappa()) for sign in signs)
        searched = {sign * a: at(sign * a) for sign in signs for a in _SEARCHED_A}
        lowest = min(searched, key=lambda a: searched[a])
        nearby = [at(lowest + step) for step in (-0.3, -0.15, 0.15, 0.3) if abs(lowest) < 10]
        return dict(zip(COVERAGES, (null, edge, min(null, edge, searched[lowest], *nearby)), strict=True))


def _is_odd(rule: Combination) -> bool:
    if isinstance(rule, Rule):
        return np.allclose(rule.weight(_SEARCHED_A), rule.weight(-_SEARCHED_A))
    return isinstance(rule, SubmodelRule)
