"""What a summary compares in one cell: rules, and estimators that are stored beside the fits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from statistics import NormalDist

import numpy as np

from ...estimators.intervals import Ends, Interval, normal_quantile
from ...estimators.limit.finite_sample import Theory
from ...estimators.limit.problem import Limit
from ...estimators.numerics.typing import Array
from ...estimators.rules.catalogue import (
    NONPARAMETRIC,
    Context,
    RuleLike,
    check_study_rule,
    needs_of,
    resolve_rule,
)
from ...estimators.rules.combination import Combination, Fits, FunctionOfFits, unwrapped
from ...estimators.rules.custom import Function
from ...estimators.rules.rule import Rule
from ...estimators.specs.fingerprint import fingerprint
from ...scenarios.record import CellRecord, EstimandRecord, InfiniteMse

_PROBED_Z = np.sinh(np.linspace(-6, 6.001, 20_000))


@dataclass(frozen=True, repr=False)
class Stored(Combination):
    """An estimator that is read from the replicates; or, with no `column`, a rule that the cell lacks."""

    name: str
    column: str | None = None

    needs = ("estimator",)  # which the limit experiment lacks

    def apply(self, fits: Fits) -> Array:
        return np.full(len(fits.z), math.nan) if self.column is None else fits[self.column]

    @property
    def error_needs(self) -> Sequence[str]:
        return [f"estimator_{part}[{self.name}]" for part in ("se", "low", "high")]

    def standard_errors(self, fits: Fits) -> Array:
        return fits[self.error_needs[0]]


def _own_ends(estimator: Combination, fits: Fits, level: float) -> Ends:
    """The ends that it returned, or else those from its standard error."""
    error, low, high = (fits[name] for name in estimator.error_needs)
    estimate, reach = estimator.apply(fits), normal_quantile(level) * error
    return np.where(np.isnan(low), estimate - reach, low), np.where(np.isnan(high), estimate + reach, high)


OWN = Interval("own", _own_ends, lambda rule: isinstance(rule, Stored), (), label="{rule}")


@dataclass(frozen=True)
class Unbiased:
    """The limit theory of an estimator whose error tends to N(0, sd²), under the names of a `Limit`."""

    sd: float

    def __getitem__(self, measure: str) -> float:
        multiples = {
            "n_mse": self.sd,
            "bias": 0,
            "standard_deviation": 1,
            "mean_absolute_error": math.sqrt(2 / math.pi),
            "median_absolute_error": NormalDist().inv_cdf(0.75),
        }
        return self.sd * multiples.get(measure, math.nan)


@dataclass(frozen=True)
class Method:
    """One row of a summary. `spec` is as the user gave it, and `name` is unique among the rows."""

    name: str
    rule: Combination
    spec: RuleLike

    @property
    def combines_fits(self) -> bool:
        return not isinstance(self.rule, Stored)

    @property
    def is_available(self) -> bool:
        return not isinstance(self.rule, Stored) or self.rule.column is not None

    @property
    def identity(self) -> str:
        """Its name and, if it is a user's, a digest of what it does. Stored sums go by this."""
        rule = unwrapped(self.rule)
        if isinstance(rule, Stored):
            return f"{self.name}#{rule.column}"
        if is_built_in(self.spec):
            return self.name
        if not isinstance(rule, Rule):
            return f"{self.name}#{fingerprint(rule.function if isinstance(rule, FunctionOfFits) else rule)}"
        # Few digits, so that every kind of CPU finds the same.
        weights = np.arctan(np.nan_to_num(rule.weight(_PROBED_Z), nan=-1))
        moments = [f"{weights @ np.cos(k * _PROBED_Z + 1):.7g}" for k in range(3)]
        return f"{self.name}#{fingerprint([moments, rule.log_scale])}"

    def infinite_reason(self, declared: InfiniteMse) -> str | None:
        """Why the estimand declares that this method's MSE is infinite, if it does."""
        # The samples that make the narrow fit's MSE infinite are far from its model.
        if declared.narrow and self.rule.always_keeps_narrow:
            return declared.narrow
        return declared.wide if self.combines_fits and self.rule.constant != 0 else None

    def theory(self, limit: Theory | None, estimand: EstimandRecord) -> Theory | Unbiased | None:
        if isinstance(limit, Limit) and self.rule == Stored(NONPARAMETRIC, NONPARAMETRIC):
            return Unbiased(math.sqrt(estimand.nonparametric_variance))
        return limit if limit is not None and self.combines_fits and limit.covers(self.rule) else None


def methods_for(record: CellRecord, specs: tuple[RuleLike, ...], r: float | None, base: Path) -> list[Method]:
    context = Context(record.n, tuple(record.gamma_names), r, base, record.z)
    distinct = {spec if isinstance(spec, str) else id(spec): spec for spec in specs}.values()
    rules = [(spec, _rule(record, spec, context)) for spec in distinct]
    taken = {rule.name for spec, rule in rules if isinstance(spec, str)}
    methods: dict[str, Method] = {}
    for spec, rule in rules:
        name, copies = rule.name, 1
        # Two spellings are one rule, but a function may share its name with anything.
        while not isinstance(spec, str) and (name in methods or name in taken):
            copies += 1
            name = f"{rule.name}_{copies}"
        methods.setdefault(name, Method(name, rule, spec))
    return list(methods.values())


def is_built_in(spec: object) -> bool:
    """Whether its text says all that a rule does. A user's rule may do something else the next time."""
    return isinstance(spec, str) and ".py:" not in spec


def _rule(record: CellRecord, spec: RuleLike, context: Context) -> Combination:
    if isinstance(spec, str) and spec in record.estimators:
        return Stored(spec, f"estimator[{spec}]")
    if record.skipped or not record.stores((_needs if is_built_in(spec) else needs_of)(spec, context)):
        return Stored(str(check_study_rule(spec, context.base)))
    if spec == NONPARAMETRIC:
        return Stored(NONPARAMETRIC, NONPARAMETRIC)
    if isinstance(spec, Rule) and isinstance(spec.curve, Function):
        # What is known of a function is cached, and in a notebook the values that it uses can change.
        spec = replace(spec, curve=spec.curve.renewed())
    return _built_in(spec, context) if is_built_in(spec) else resolve_rule(spec, context)


# Every chunk asks again, and parsing costs as much as a thousand replicates.
_built_in = lru_cache(maxsize=4096)(resolve_rule)
_needs = lru_cache(maxsize=4096)(needs_of)
