"""What a summary compares in one cell: rules in z, submodel rules, and estimators stored beside the fits."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...estimators.limit.problem import Limit
from ...estimators.limit.tolerance import Tolerance
from ...estimators.rules.catalogue import NONPARAMETRIC, check_study_rule, rule
from ...estimators.rules.custom import Function
from ...estimators.rules.rule import Rule
from ...estimators.rules.submodels import SubmodelRule, is_submodel_rule, submodel_rule
from ...estimators.specs.calls import parse_call
from ...scenarios.record import Batch, CellRecord, EstimandRecord, InfiniteMse

_FAR_Z = 100.0
_NOISE = np.linspace(-7, 7, 281)  # a grid for Z − a
_CHANCES = np.exp(-(_NOISE**2) / 2) / np.exp(-(_NOISE**2) / 2).sum()
_HERMITE = np.array([np.ones_like(_NOISE), _NOISE, (_NOISE**2 - 1) / np.sqrt(2)])


@dataclass(frozen=True)
class Contender:
    """A rule, or an estimator with its place in the extras, or neither if the cell lacks what it needs."""

    name: str
    rule: Rule | SubmodelRule | None = None
    stored_as: str | None = None
    spec: Any = None  # as the user gave it

    @property
    def is_available(self) -> bool:
        return self.rule is not None or self.stored_as is not None

    @property
    def can_switch(self) -> bool:
        return self.rule is not None and not self.is_linear

    @property
    def is_linear(self) -> bool:
        """Whether it gives each fit the same weight in every sample."""
        if isinstance(self.rule, Rule):
            return self.rule.constant is not None
        return self.rule is not None and self.rule.fixed is not None

    def infinite_reason(self, declared: InfiniteMse) -> str | None:
        """Why the estimand declares that this contender's MSE is infinite, if it does."""
        if isinstance(self.rule, Rule):
            uses_wide = self.rule.constant != 0
            # The samples that make the narrow fit's MSE infinite are far from its model, and so is their z.
            keeps_narrow = bool(declared.narrow) and (self.rule.weight([-_FAR_Z, _FAR_Z]) != 1).any()
        elif isinstance(self.rule, SubmodelRule):
            # Every submodel but the narrow one is taken to share the wide fit's faults.
            uses_wide, keeps_narrow = self.rule.fixed != 0, self.rule.fixed == 0
        else:
            return None
        if keeps_narrow and declared.narrow:
            return declared.narrow
        return declared.wide if uses_wide else None

    def estimates(self, replicates: "Replicates") -> np.ndarray:
        if isinstance(self.rule, Rule):
            return self.rule.combine(replicates.narrow, replicates.wide, replicates.z)
        if isinstance(self.rule, SubmodelRule):
            return self.rule.combine(replicates.submodels("estimate"), replicates.submodels("loglik"))
        return replicates.extra(self.stored_as) if self.stored_as else np.full(len(replicates.z), np.nan)

    def wide_weights(self, replicates: "Replicates") -> np.ndarray:
        if isinstance(self.rule, Rule):
            return self.rule.weight(replicates.z)
        if isinstance(self.rule, SubmodelRule):
            return self.rule.weights(replicates.submodels("loglik"))[-1]
        return np.zeros(len(replicates.z))


class Replicates:
    """Some rows of a chunk, for one estimand."""

    def __init__(self, record: CellRecord, batch: Batch, estimand: int, rows: slice) -> None:
        self.narrow, self.wide = batch["narrow"][estimand, rows], batch["wide"][estimand, rows]
        self.z = batch["z"][rows]
        self.controls = batch["controls"][estimand, :, rows]
        self._extras = batch["extras"][estimand, :, rows]
        self._record = record

    def extra(self, name: str) -> np.ndarray:
        return self._extras[self._record.extras.index(name)]

    def submodels(self, quantity: str) -> np.ndarray:
        count = 2 ** len(self._record.gamma_names)
        return np.stack([self.extra(f"submodel_{quantity}[{s}]") for s in range(count)])


class Expectations(NamedTuple):
    """What is known of each contender's loss before any replicate is seen."""

    infinite: np.ndarray
    can_switch: np.ndarray
    can_be_exact: np.ndarray
    residual_cubes: np.ndarray


@dataclass(frozen=True)
class Contest:
    """One estimand of one cell, with its limit problem (None outside the wide model) and its contenders."""

    estimand: EstimandRecord
    limit: Limit | None
    contenders: list[Contender]
    has_branches: bool

    @cached_property
    def expectations(self) -> Expectations:
        return Expectations(
            infinite=np.array([self.infinite_reason(each) is not None for each in self.contenders]),
            can_switch=np.array([each.can_switch for each in self.contenders]),
            can_be_exact=np.array([each.is_linear and not self.has_branches for each in self.contenders]),
            residual_cubes=np.array([self._residual_cube(each) for each in self.contenders]),
        )

    def _residual_cube(self, contender: Contender) -> float:
        limit = self.limit
        if limit is None or limit.tolerance.q > 1 or not isinstance(contender.rule, Rule):
            return 0.0
        return limit.spread**3 * _residual_cube(contender.rule, limit.a, limit.tolerance.boundary)

    def place_of(self, spec: Any) -> int | None:
        """Where the contender that was given as `spec` is, if it is here."""
        matches = (
            each.spec == spec if isinstance(spec, str) else each.spec is spec for each in self.contenders
        )
        return next((place for place, is_match in enumerate(matches) if is_match), None)

    def infinite_reason(self, contender: Contender) -> str | None:
        return contender.infinite_reason(self.estimand.infinite_mse)


def contests(record: CellRecord, specs: tuple[Any, ...], base: Path) -> list[Contest]:
    """A contest for each of a cell's estimands. `base` is the folder of the user's rule files."""
    limits = limits_of(record)
    return [
        Contest(estimand, limit, _contenders(record, specs, limit, base), record.has_branches)
        for estimand, limit in zip(record.estimands, limits, strict=True)
    ]


def limits_of(record: CellRecord) -> list[Limit | None]:
    if record.skipped or record.delta is None:
        return [None] * len(record.estimands)
    information = tuple(map(tuple, record.information))
    tolerance = _tolerance(information, len(record.gamma_names), record.boundary)
    return [
        Limit(tolerance, gradient, record.delta, record.n) if gradient else None
        for gradient in (estimand.gradient for estimand in record.estimands)
    ]


def with_estimators(record: CellRecord, rules: tuple[Any, ...]) -> tuple[Any, ...]:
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


def _contenders(
    record: CellRecord, specs: tuple[Any, ...], limit: Limit | None, base: Path
) -> list[Contender]:
    r = max(limit.r, 1e-4) if limit else None
    distinct = {spec if isinstance(spec, str) else id(spec): spec for spec in specs}.values()
    given = [replace(_contender(record, spec, r, base), spec=spec) for spec in distinct]
    taken = {contender.name for contender in given if isinstance(contender.spec, str)}
    named: dict[str, Contender] = {}
    for contender in given:
        name, copies = contender.name, 1
        # Two spellings are one rule, but a function may share its name with anything.
        while not isinstance(contender.spec, str) and (name in named or name in taken):
            copies += 1
            name = f"{contender.name}_{copies}"
        named.setdefault(name, replace(contender, name=name))
    return list(named.values())


def _contender(record: CellRecord, spec: Any, r: float | None, base: Path) -> Contender:
    extras, n, names = record.extras, record.n, record.gamma_names
    if isinstance(spec, str):
        if f"estimator[{spec}]" in extras:
            return Contender(spec, stored_as=f"estimator[{spec}]")
        if spec == NONPARAMETRIC:
            return Contender(spec, stored_as=spec if spec in extras else None)
    if record.skipped:
        return Contender(str(check_study_rule(spec, base)))
    made = _built_in(spec, n, len(names), r) if isinstance(spec, str) else None
    if made is None and is_submodel_rule(spec):
        if "submodel_estimate[0]" not in extras:
            return Contender(str(check_study_rule(spec, base)))
        made = submodel_rule(spec, n=n, gamma_names=names)
    made = made or rule(spec, n=n, q=len(names), r=r, base=base)
    if isinstance(spec, Rule) and isinstance(spec.curve, Function):
        # What is known of a function is cached, and in a notebook the values that it uses can change.
        made = replace(spec, curve=spec.curve.renewed())
    return Contender(made.name, made)


@lru_cache(maxsize=4096)
def _built_in(spec: str, n: int, q: int, r: float | None) -> Rule | None:
    """Every chunk asks again, and parsing costs as much as a thousand replicates."""
    return None if parse_call(spec).file or is_submodel_rule(spec) else rule(spec, n=n, q=q, r=r)
