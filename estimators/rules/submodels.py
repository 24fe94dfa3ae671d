"""Rules that choose among, or average over, the submodels between narrow and wide.

Submodel s frees γ_j where bit j of s is set.
"""

import inspect
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import MisspecError, check_known, unknown
from ..numerics.typing import Array
from ..specs.calls import Call, parse_call
from . import averaging
from .arguments import check_ranges, named, split_scale
from .combination import Combination, Fits
from .rule import average

LARGEST_Q = {"all": 10, "nested": 20, "single": 20}
STEMS = ("submodel_estimate", "submodel_loglik", "submodel_se")
_FEW = 6  # departures, up to which naming one submodel has all of them fitted, for rules applied later


@dataclass(frozen=True, repr=False)
class SubmodelRule(Combination):
    """Arrays have a row for each of its `members`. Without a `criterion`, their likelihoods decide."""

    name: str
    q: int
    members: tuple[int, ...]
    log_scale: bool = False
    criterion: int | None = None
    penalty: float = 0.0  # taken from the log-likelihood for each free γ_j
    smooth: bool = False

    def __post_init__(self) -> None:
        deciding = self._names("submodel_loglik") if self.criterion is None else averaging.NEEDS
        object.__setattr__(self, "needs", (*self._names("submodel_estimate"), *deciding))

    @property
    def fixed(self) -> int | None:
        """The one submodel used, or None if the data decide."""
        return self.members[0] if len(self.members) == 1 else None

    @property
    def constant(self) -> float | None:
        return {0: 0.0, 2**self.q - 1: 1.0}.get(-1 if self.fixed is None else self.fixed)

    @property
    def is_linear(self) -> bool:
        return self.fixed is not None

    @property
    def selects(self) -> bool:
        return self.fixed is None and not self.smooth

    @property
    def error_needs(self) -> Sequence[str]:
        return self._names("submodel_se") if self.selects else super().error_needs

    def apply(self, fits: Fits) -> Array:
        return average(self._rows(fits, "submodel_estimate"), self._weights(fits), self.log_scale)

    def wide_weights(self, fits: Fits) -> Array:
        last = self._weights(fits)[-1]
        return last if self.members[-1] == 2**self.q - 1 else 0 * last

    def standard_errors(self, fits: Fits) -> Array:
        if not self.selects:
            return super().standard_errors(fits)
        return average(self._rows(fits, "submodel_se"), self._weights(fits), log_scale=False)

    def weights(self, logliks: Array) -> Array:
        """The weight of each member in each replicate, from their log-likelihoods."""
        sizes = np.array([member.bit_count() for member in self.members])
        return self._favouring((np.transpose(logliks) - self.penalty * sizes).T)

    def combine(self, estimates: Array, logliks: Array) -> Array:
        return average(estimates, self.weights(logliks), self.log_scale)

    def _weights(self, fits: Fits) -> Array:
        if self not in fits.worked_out:
            if self.criterion is None:
                weights = self.weights(self._rows(fits, "submodel_loglik"))
            else:
                found = averaging.solved(self.criterion, fits, self.members)
                weights = self._favouring(-found / 2) if self.criterion == averaging.FIC else found
            fits.worked_out[self] = weights
        return fits.worked_out[self]

    def _favouring(self, scores: Array) -> Array:
        if self.fixed is not None:
            return np.ones(np.shape(scores))
        best = scores.max(axis=0)
        if not self.smooth:
            rows = np.arange(len(scores)).reshape(-1, *[1] * (np.ndim(scores) - 1))
            return np.where(np.isnan(best), np.nan, rows == scores.argmax(axis=0))
        with np.errstate(invalid="ignore", under="ignore"):
            weights = np.where(scores == best, 1, np.exp(scores - best))
        return weights / weights.sum(axis=0)

    @cached_property
    def _has_all(self) -> bool:
        return len(self.members) == 2**self.q or (self.fixed is not None and self.q <= _FEW)

    def _names(self, stem: str) -> list[str]:
        return [stem] if self._has_all else [f"{stem}[{member}]" for member in self.members]

    def _rows(self, fits: Fits, stem: str) -> Array:
        if not self._has_all:
            return np.array([fits[name] for name in self._names(stem)])
        return fits[stem] if self.fixed is None else fits[stem][list(self.members)]


def submodel(include: Any, *, gamma_names: Sequence[str]) -> dict[str, Any]:
    """The submodel that frees the listed departures."""
    listed = include if isinstance(include, list) else [include]
    check_known("departure", listed, gamma_names)
    return {"members": (sum(1 << j for j, name in enumerate(gamma_names) if name in listed),)}


def aic_select(among: str = "all") -> dict[str, Any]:
    """The submodel with the best AIC."""
    return {"penalty": 1.0}


def bic_select(among: str = "all", *, n: int | None) -> dict[str, Any]:
    """The submodel with the best BIC."""
    if n is None:
        raise MisspecError("BIC depends on the sample size: give n")
    check_ranges(Call("BIC", {"n": n}))
    return {"penalty": math.log(n) / 2}


def fic_select(among: str = "all") -> dict[str, Any]:
    """The submodel with the least focused information criterion."""
    return {"criterion": averaging.FIC}


def smoothed_aic(among: str = "all") -> dict[str, Any]:
    """The submodels, weighted by exp(AIC/2)."""
    return aic_select() | {"smooth": True}


def smoothed_bic(among: str = "all", *, n: int | None) -> dict[str, Any]:
    """The submodels, weighted by exp(BIC/2)."""
    return bic_select(n=n) | {"smooth": True}


def smoothed_fic(among: str = "all") -> dict[str, Any]:
    """The submodels, weighted by exp(−FIC/2b′Qb)."""
    return fic_select() | {"smooth": True}


def mallows(among: str = "all") -> dict[str, Any]:
    """The average of submodels with the least Mallows criterion (Hansen 2007)."""
    return {"criterion": averaging.MALLOWS, "smooth": True}


def plug_in(among: str = "all") -> dict[str, Any]:
    """The average of submodels with the least estimated MSE of the estimand (Liu 2015)."""
    return {"criterion": averaging.PLUG_IN, "smooth": True}


BUILDERS = {
    builder.__name__: builder
    for builder in (
        *(submodel, aic_select, bic_select, fic_select),
        *(smoothed_aic, smoothed_bic, smoothed_fic, mallows, plug_in),
    )
}


def is_submodel_rule(spec: object) -> bool:
    if isinstance(spec, str):
        call = parse_call(spec)
        return call.file is None and call.name in BUILDERS
    return isinstance(spec, SubmodelRule)


def completed(call: Call) -> Call:
    """The call of a submodel rule in its one spelling."""
    bare, log_scale = split_scale(call)
    whole = bare.completed(BUILDERS[call.name], ("n", "gamma_names"))
    check_known("set of submodels", [whole.arguments.get("among", "all")], LARGEST_Q)
    written = {key: value for key, value in whole.arguments.items() if (key, value) != ("among", "all")}
    return named(replace(whole, arguments=written), log_scale)


def submodel_rule(
    spec: str | SubmodelRule, *, n: int | None = None, gamma_names: Sequence[str], terms: Sequence[int] = ()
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
    terms : list of int, optional
        Departures that enter together, each set as the number of its submodel. By default each is alone.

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
    bare, log_scale = split_scale(call)
    builder = BUILDERS[call.name]
    wanted = inspect.signature(builder).parameters
    context = {key: value for key, value in {"n": n, "gamma_names": gamma_names}.items() if key in wanted}
    fields = builder(**bare.arguments, **context)
    if "members" not in fields:
        among = bare.arguments.get("among", "all")
        fields["members"] = members(among, terms or [1 << j for j in range(q)])
    return SubmodelRule(str(call), q, log_scale=log_scale, **fields)


def members(among: str, terms: Sequence[int]) -> tuple[int, ...]:
    """The submodels in a set, in the order of their numbers."""
    if len(terms) > LARGEST_Q[among]:
        raise MisspecError(
            f"among={among} serves up to {LARGEST_Q[among]} departures, and this model has {len(terms)}; "
            f"nested and single serve up to {LARGEST_Q['nested']}, and rules in z any number"
        )
    if among == "single":
        return tuple(sorted([0, *terms]))
    if among == "nested":
        return tuple(sum(terms[:count]) for count in range(len(terms) + 1))
    return tuple(sorted(sum(terms[j] for j in freed(s, len(terms))) for s in range(2 ** len(terms))))


def to_fit(needs: Collection[str], q: int) -> tuple[int, ...]:
    """The submodels whose fits these quantities call for, from narrow to wide."""
    if any(stem in needs for stem in STEMS):
        return members("all", [1 << j for j in range(q)])
    indexed = (name.rstrip("]").partition("[") for name in needs)
    return tuple(sorted({0, 2**q - 1, *(int(index) for stem, _, index in indexed if stem in STEMS)}))


def freed(submodel: int, q: int) -> list[int]:
    """Submodel s frees γ_j if s has bit j."""
    return [j for j in range(q) if submodel >> j & 1]
