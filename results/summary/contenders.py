"""What a summary compares in one cell: rules in z, submodel rules, and estimators stored beside the fits."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ...estimators.limit.problem import Limit
from ...estimators.limit.tolerance import Tolerance
from ...estimators.rules.catalogue import NONPARAMETRIC, check_study_rule, rule
from ...estimators.rules.rule import Rule
from ...estimators.rules.submodels import SubmodelRule, is_submodel_rule, submodel_rule
from ...estimators.specs.calls import parse_call
from ..storage.chunk_format import Arrays, Record


@dataclass(frozen=True)
class Contender:
    """A rule, or an estimator with its place in the extras, or neither if the cell lacks what it needs."""

    name: str
    rule: Rule | SubmodelRule | None = None
    stored_as: str | None = None

    @property
    def is_available(self) -> bool:
        return self.rule is not None or self.stored_as is not None

    @property
    def can_switch(self) -> bool:
        return isinstance(self.rule, Rule) and self.rule.constant is None

    def uses(self, fit: str) -> bool:
        """Whether the "narrow" or the "wide" fit can get any weight."""
        if isinstance(self.rule, Rule):
            return self.rule.constant != (0 if fit == "wide" else 1)
        if isinstance(self.rule, SubmodelRule):
            # Every submodel but the narrow one is taken to share the wide fit's faults.
            return self.rule.fixed is None or (self.rule.fixed == 0) == (fit == "narrow")
        return False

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

    def __init__(self, record: Record, arrays: Arrays, estimand: int, rows: slice) -> None:
        self.narrow, self.wide = arrays["narrow"][estimand, rows], arrays["wide"][estimand, rows]
        self.z = arrays["z"][rows]
        self.controls = arrays["controls"][estimand, :, rows]
        self._extras = arrays["extras"][estimand, :, rows]
        self._record = record

    def extra(self, name: str) -> np.ndarray:
        return self._extras[self._record["extras"].index(name)]

    def submodels(self, quantity: str) -> np.ndarray:
        count = 2 ** len(self._record["gamma_names"])
        return np.stack([self.extra(f"submodel_{quantity}[{s}]") for s in range(count)])


@dataclass(frozen=True)
class Contest:
    """One estimand of one cell, with its limit problem (None outside the wide model) and its contenders."""

    estimand: dict[str, Any]
    limit: Limit | None
    contenders: list[Contender]

    def infinite_reason(self, contender: Contender) -> str | None:
        """Why the estimand declares that this contender's MSE is infinite, if it does."""
        declared = self.estimand["infinite_mse"]
        return next(
            (declared[fit] for fit in ("narrow", "wide") if declared[fit] and contender.uses(fit)), None
        )


def contests(record: Record, specs: tuple[Any, ...], base: Path) -> list[Contest]:
    """A contest for each of a cell's estimands. `base` is the folder of the user's rule files."""
    limits = limits_of(record)
    return [
        Contest(estimand, limit, _contenders(record, specs, limit, base))
        for estimand, limit in zip(record["estimands"], limits, strict=True)
    ]


def limits_of(record: Record) -> list[Limit | None]:
    if record["skipped"] or record["truth"]:
        return [None] * len(record["estimands"])
    information = tuple(map(tuple, record["information"]))
    tolerance = _tolerance(information, len(record["gamma_names"]), record["boundary"])
    return [
        Limit(tolerance, gradient, record["delta"], record["n"]) if _is_finite(gradient) else None
        for gradient in (estimand["gradient"] for estimand in record["estimands"])
    ]


def with_estimators(record: Record, rules: tuple[Any, ...]) -> tuple[Any, ...]:
    """What a study compares in a cell: its rules, then its own estimators."""
    return (*rules, *record["estimators"])


def _is_finite(gradient: list[float | None] | None) -> bool:
    return gradient is not None and bool(np.isfinite(np.array(gradient, float)).all())


@lru_cache(maxsize=256)
def _tolerance(information: tuple[tuple[float, ...], ...], q: int, boundary: bool) -> Tolerance:
    return Tolerance(information, q, boundary)


def _contenders(record: Record, specs: tuple[Any, ...], limit: Limit | None, base: Path) -> list[Contender]:
    named: dict[str, Contender] = {}
    r = max(limit.r, 1e-4) if limit else None
    for spec in dict.fromkeys(specs):
        contender = _contender(record, spec, r, base)
        name, copies = contender.name, 1
        # Two spellings are one rule, but two functions may share a name.
        while name in named and not isinstance(spec, str):
            copies += 1
            name = f"{contender.name}_{copies}"
        named.setdefault(name, Contender(name, contender.rule, contender.stored_as))
    return list(named.values())


def _contender(record: Record, spec: Any, r: float | None, base: Path) -> Contender:
    extras, n, names = record["extras"], record["n"], record["gamma_names"]
    if isinstance(spec, str):
        if f"estimator[{spec}]" in extras:
            return Contender(spec, stored_as=f"estimator[{spec}]")
        if spec == NONPARAMETRIC:
            return Contender(spec, stored_as=spec if spec in extras else None)
    if record["skipped"]:
        return Contender(spec if spec in record["estimators"] else str(check_study_rule(spec, base)))
    made = _built_in(spec, n, len(names), r) if isinstance(spec, str) else None
    if made is None and is_submodel_rule(spec):
        if "submodel_estimate[0]" not in extras:
            return Contender(str(check_study_rule(spec, base)))
        made = submodel_rule(spec, n=n, gamma_names=names)
    made = made or rule(spec, n=n, q=len(names), r=r, base=base)
    return Contender(made.name, made)


@lru_cache(maxsize=4096)
def _built_in(spec: str, n: int, q: int, r: float | None) -> Rule | None:
    """Every chunk asks again, and parsing costs as much as a thousand replicates."""
    return None if parse_call(spec).file or is_submodel_rule(spec) else rule(spec, n=n, q=q, r=r)
