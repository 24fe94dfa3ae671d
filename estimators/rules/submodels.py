"""Rules that choose among, or average over, the 2^q submodels between narrow and wide."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import MisspecError, unknown
from ..numerics.typing import Array
from ..specs.calls import Call, parse_call
from .arguments import check_ranges, named, split_scale
from .combination import Combination, Fits
from .rule import average

LARGEST_Q = 6


@dataclass(frozen=True, repr=False)
class SubmodelRule(Combination):
    """Arrays have a row for each submodel: row s frees γ_j where bit j of s is set."""

    name: str
    q: int
    log_scale: bool = False
    fixed: int | None = None  # the one submodel used, or None if the data decide
    penalty: float = 0.0  # taken from the log-likelihood for each free γ_j
    smooth: bool = False

    needs = ("submodel_estimate", "submodel_loglik")

    @property
    def constant(self) -> float | None:
        return {0: 0.0, 2**self.q - 1: 1.0}.get(-1 if self.fixed is None else self.fixed)

    @property
    def is_linear(self) -> bool:
        return self.fixed is not None

    def apply(self, fits: Fits) -> Array:
        return self.combine(fits["submodel_estimate"], fits["submodel_loglik"])

    def wide_weights(self, fits: Fits) -> Array:
        return self.weights(fits["submodel_loglik"])[-1]

    def weights(self, logliks: Array) -> Array:
        """The weight of each submodel in each replicate."""
        rows = np.arange(2**self.q).reshape(-1, *[1] * (np.ndim(logliks) - 1))
        if self.fixed is not None:
            return np.broadcast_to(rows == self.fixed, np.shape(logliks)).astype(float)
        scores = logliks - self.penalty * np.bitwise_count(rows).astype(float)
        best = scores.max(axis=0)
        if not self.smooth:
            return np.where(np.isnan(best), np.nan, rows == scores.argmax(axis=0))
        with np.errstate(invalid="ignore", under="ignore"):
            weights = np.where(scores == best, 1, np.exp(scores - best))
        return weights / weights.sum(axis=0)

    def combine(self, estimates: Array, logliks: Array) -> Array:
        return average(estimates, self.weights(logliks), self.log_scale)


def submodel(include: Any, *, gamma_names: Sequence[str]) -> dict[str, Any]:
    """The submodel that frees the listed departures."""
    listed = include if isinstance(include, list) else [include]
    for name in listed:
        if name not in gamma_names:
            raise unknown("departure", name, gamma_names)
    return {"fixed": sum(1 << j for j, name in enumerate(gamma_names) if name in listed)}


def aic_select() -> dict[str, Any]:
    """The submodel with the best AIC."""
    return {"penalty": 1.0}


def bic_select(*, n: int | None) -> dict[str, Any]:
    """The submodel with the best BIC."""
    if n is None:
        raise MisspecError("bic_select depends on the sample size: give n")
    return {"penalty": math.log(n) / 2}


def smoothed_aic() -> dict[str, Any]:
    """All submodels, weighted by exp(AIC/2)."""
    return {"penalty": 1.0, "smooth": True}


BUILDERS = {builder.__name__: builder for builder in (submodel, aic_select, bic_select, smoothed_aic)}


def is_submodel_rule(spec: object) -> bool:
    if isinstance(spec, str):
        call = parse_call(spec)
        return call.file is None and call.name in BUILDERS
    return isinstance(spec, SubmodelRule)


def completed(call: Call) -> Call:
    """The call of a submodel rule in its one spelling."""
    bare, log_scale = split_scale(call)
    return named(bare.completed(BUILDERS[call.name], ("n", "gamma_names")), log_scale)


def submodel_rule(
    spec: str | SubmodelRule, *, n: int | None = None, gamma_names: Sequence[str]
) -> SubmodelRule:
    """A rule over the submodels between narrow and wide, for a `Limit`.

    Parameters
    ----------
    spec : str
        Its call, such as ``"aic_select"`` or ``"submodel(include=[x2])"``.
    n : int, optional
        The sample size, for rules that depend on it.
    gamma_names : list of str
        The names of the departures.

    Returns
    -------
    Combination
    """
    if isinstance(spec, SubmodelRule):
        return spec
    call = parse_call(spec)
    if call.name not in BUILDERS:
        raise unknown("submodel rule", call.name, BUILDERS)
    call, q = completed(call), len(gamma_names)
    if not 1 < q <= LARGEST_Q:
        raise MisspecError(
            f"{call.name} needs 2 to {LARGEST_Q} departures, and this model has {q}; "
            "narrow, wide, aic and bic serve any number"
        )
    bare, log_scale = split_scale(call)
    context = {"submodel": {"gamma_names": gamma_names}, "bic_select": {"n": n}}.get(call.name, {})
    if n is not None:
        check_ranges(Call(call.name, {"n": n}))
    return SubmodelRule(str(call), q, log_scale, **BUILDERS[call.name](**bare.arguments, **context))


def freed(submodel: int, q: int) -> list[int]:
    """Submodel s frees γ_j if s has bit j."""
    return [j for j in range(q) if submodel >> j & 1]
