"""One estimand of one cell: its limit problem, and the methods, intervals and measures to be applied."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...estimators.intervals import INTERVALS, WIDE_WIDTH, Interval
from ...estimators.limit.problem import Limit
from ...estimators.limit.tolerance import Tolerance
from ...estimators.rules.catalogue import RuleLike, rule
from ...estimators.rules.combination import Fits
from ...estimators.rules.rule import Rule
from ...scenarios.record import Batch, CellRecord, EstimandRecord, Quantities
from ..storage.manifest import CellPlan
from .methods import OWN, Method, methods_for

_NOISE = np.linspace(-7, 7, 281)  # a grid for Z − a
_CHANCES = np.exp(-(_NOISE**2) / 2) / np.exp(-(_NOISE**2) / 2).sum()
_HERMITE = np.array([np.ones_like(_NOISE), _NOISE, (_NOISE**2 - 1) / np.sqrt(2)])


class Expectations(NamedTuple):
    """What is known of each method's loss before any replicate is seen."""

    infinite: np.ndarray
    can_switch: np.ndarray
    can_be_exact: np.ndarray
    residual_cubes: np.ndarray


class MethodInterval(NamedTuple):
    method: Method
    kind: Interval

    @property
    def label(self) -> str:
        is_second = self.kind is WIDE_WIDTH and self.method.rule.selects
        return ("{name} {rule}" if is_second else self.kind.label).format(
            rule=self.method.name, name=self.kind.name
        )


@dataclass(frozen=True)
class Problem:
    """`limit` is None outside the wide model. `own_intervals` are a user's, beside the built-in kinds."""

    record: CellRecord
    place: int
    limit: Limit | None
    methods: list[Method]
    own_intervals: tuple[Interval, ...] = ()
    means: Mapping[str, float] = field(default_factory=dict)  # of each method's estimates, where known

    @property
    def estimand(self) -> EstimandRecord:
        return self.record.estimands[self.place]

    def fits(self, batch: Batch) -> Fits:
        record, k = self.record, self.place
        quantities = Quantities(record.extras, batch["extras"][k])
        narrow, wide = batch["narrow"][k], batch["wide"][k]
        q, scale = len(record.gamma_names), self.estimand.scale
        return Fits(narrow, wide, batch["z"], record.n, q, quantities, scale)

    def place_of(self, spec: RuleLike) -> int | None:
        """Where the method that was given as `spec` is, if it is here."""
        matches = (each.spec == spec if isinstance(spec, str) else each.spec is spec for each in self.methods)
        return next((place for place, is_match in enumerate(matches) if is_match), None)

    @cached_property
    def intervals(self) -> list[MethodInterval]:
        if not self.record.intervals:
            return []
        kinds = [kind for kind in (*INTERVALS, *self.own_intervals) if self.record.stores(kind.needs)]
        around_methods = [
            MethodInterval(method, kind)
            for method in self.methods
            for kind in kinds
            if method.combines_fits and not kind.centre and kind.applies(method.rule)
            if self.record.stores(kind.needs_with(method.rule))
        ]
        around_methods += [
            MethodInterval(each, OWN)
            for each in self.methods
            if OWN.applies(each.rule) and self.record.stores(each.rule.error_needs)
        ]
        centred = [(kind.centre, kind) for kind in kinds if kind.centre]
        return around_methods + [
            MethodInterval(Method(name, rule(name), name), kind) for name, kind in centred
        ]

    @cached_property
    def expectations(self) -> Expectations:
        declared, methods = self.estimand.infinite_mse, self.methods
        return Expectations(
            infinite=np.array([each.infinite_reason(declared) is not None for each in methods]),
            can_switch=np.array([each.combines_fits and not each.rule.is_linear for each in methods]),
            can_be_exact=np.array([each.rule.is_linear and not self.record.has_branches for each in methods]),
            residual_cubes=np.array([self._residual_cube(each) for each in methods]),
        )

    def _residual_cube(self, method: Method) -> float:
        limit = self.limit
        if limit is None or limit.tolerance.q > 1 or not isinstance(method.rule, Rule):
            return 0.0
        return limit.spread**3 * _residual_cube(method.rule, limit.a, limit.tolerance.boundary)


def problems_of(
    record: CellRecord, specs: tuple[RuleLike, ...], base: Path, own_intervals: tuple[Interval, ...] = ()
) -> list[Problem]:
    """One for each of a cell's estimands. `base` is the folder of the user's rule files."""
    return [
        Problem(record, place, limit, methods_for(record, specs, limit and limit.r, base), own_intervals)
        for place, limit in enumerate(limits_of(record))
    ]


def own_problems(record: CellRecord, plan: CellPlan, base: Path) -> list[Problem]:
    """With the study's rules and estimators."""
    return problems_of(record, with_estimators(record, plan.rules), base)


def limits_of(record: CellRecord) -> list[Limit | None]:
    if record.skipped or record.delta is None:
        return [None for _ in record.estimands]
    information = tuple(map(tuple, record.information))
    tolerance = _tolerance(information, len(record.gamma_names), record.boundary)
    return [
        Limit(tolerance, each.gradient, record.delta, record.n, record.gamma0) if each.gradient else None
        for each in record.estimands
    ]


def with_estimators(record: CellRecord, rules: tuple[RuleLike, ...]) -> tuple[RuleLike, ...]:
    """What a study compares in a cell: its rules, then its own estimators."""
    return (*rules, *record.estimators)


@lru_cache(maxsize=4096)
def _residual_cube(rule: Rule, a: float, boundary: bool) -> float:
    """E|r|³ for what is left of (â(Z) − a)² after the best quadratic in Z, which the controls remove."""
    z = np.maximum(a + _NOISE, 0) if boundary else a + _NOISE
    loss = np.nan_to_num((rule.estimate(z) - a) ** 2)
    residual = loss - (_HERMITE @ (_CHANCES * loss)) @ _HERMITE
    return float(_CHANCES @ abs(residual) ** 3)


@lru_cache(maxsize=256)
def _tolerance(information: tuple[tuple[float, ...], ...], q: int, boundary: bool) -> Tolerance:
    return Tolerance(information, q, boundary)
