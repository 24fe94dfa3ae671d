"""From samples to estimates: the fits, each estimand at each of them, z, and standard errors."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...estimators import z as z_kinds
from ...estimators.errors import MisspecError, unknown
from ...estimators.likelihood.fitter import AT_TRUTH, Fit, Fitter, Key, Probe, eliminated
from ...estimators.likelihood.separation import settle_separation
from ...estimators.models.estimand import Focus
from ...estimators.rules.submodels import LARGEST_Q
from ...estimators.status import FAILED, NO_MAXIMUM
from .setting import Setting
from .source import Source

_NOTHING = np.empty(0)

Samples = np.ndarray | tuple[Key, np.ndarray]


@dataclass(frozen=True)
class Estimates:
    """The narrow fit comes first and the wide one last. With submodels, fit s frees γ_j if s has bit j."""

    fits: list[Fit]
    values: np.ndarray  # by fit, estimand and sample
    midpoints: np.ndarray  # in a binary model, which of those values are midpoints
    z: np.ndarray
    standard_errors: np.ndarray  # if wanted, of the narrow and wide estimates, by estimand and sample
    at_truth: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Analysis:
    setting: Setting
    estimands: Sequence[Focus]
    z: str = "lr"
    standard_errors: bool = False
    submodels: bool = False
    midpoints: bool = False  # whether to take them for what separation leaves open, in place of NaN

    def __post_init__(self) -> None:
        if self.z not in z_kinds.KINDS:
            raise unknown("kind of z", self.z, z_kinds.KINDS)
        q = len(self.setting.model.gamma)
        if self.submodels and q > LARGEST_Q:
            raise MisspecError(f"submodel rules serve up to {LARGEST_Q} departures, not {q}")

    @classmethod
    def for_needs(
        cls, setting: Setting, estimands: Sequence[Focus], z: str, needs: Collection[str]
    ) -> "Analysis":
        """The least that gives the quantities named in `needs`."""
        standard_errors = any(name.startswith("se_") for name in needs)
        submodels = any(name.startswith("submodel_") for name in needs)
        return cls(setting, estimands, z, standard_errors, submodels)

    @property
    def freed(self) -> list[int]:
        count = 2 ** len(self.setting.model.gamma)
        return list(range(count)) if self.submodels else [0, count - 1]

    def prepared(self, source: Source) -> Source:
        """`source` with the kernels that this kind of z needs."""
        return replace(source, with_information=self.z in z_kinds.NEEDS_INFORMATION)

    def of_data(self, samples: np.ndarray) -> Estimates:
        """Analyse given samples, indexed by sample, data column and observation."""
        source = self.prepared(self.setting.source)
        return self.of(source, source.fitter(), samples)

    def of(self, source: Source, fitter: Fitter, samples: Samples, at_truth: bool = False) -> Estimates:
        last, p = len(self.freed) - 1, len(source.model.theta)
        at_null, observed = Probe("at_null", 0), [Probe("observed", 0), Probe("observed", last)]
        probes = [AT_TRUTH] if at_truth else []
        if source.with_information:
            probes.append(at_null)
        if self.standard_errors:
            probes += observed
        fits, probed = fitter.fit(samples, self.freed, probes)
        values, midpoints = self.estimate(source, fitter, samples, fits)
        z = self._statistic(fits[0], fits[-1], probed.get(at_null))
        errors = _NOTHING
        if self.standard_errors:
            sizes = (p, len(source.model.parameters))
            errors = np.array(
                [
                    self._errors(fits[each.fit], probed[each], k)
                    for each, k in zip(observed, sizes, strict=True)
                ]
            )
        _blank_undefined(fits, p)
        return Estimates(fits, values, midpoints, z, errors, probed.get(AT_TRUTH))

    def estimate(
        self, source: Source, fitter: Fitter, samples: Samples, fits: list[Fit]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each estimand at each fit, NaN where there is none, and which are midpoints under separation."""
        values, model = np.empty((len(fits), len(self.estimands), len(fits[0].loglik))), source.model
        for fit, estimates in zip(fits, values, strict=True):
            # One number for a γ that is held spares a special function its work on every sample.
            at = (
                fit.parameters
                if fit.freed
                else [*fit.parameters[: len(model.theta)], *map(float, model.null.values())]
            )
            for e, focus in enumerate(self.estimands):
                estimates[e] = focus.value(at)
        binary, midpoints = source.model.predictor is not None, _NOTHING
        if binary:

            def columns_of(chosen: np.ndarray) -> dict:
                drawn = (
                    fitter.draw(samples[0], samples[1][chosen])
                    if isinstance(samples, tuple)
                    else samples[chosen]
                )
                return source.design_values | source.columns(fitter, drawn)

            midpoints = settle_separation(source.model, fits, self.estimands, values, columns_of)
            if not self.midpoints:
                values[midpoints] = np.nan
        for fit, estimates in zip(fits, values, strict=True):
            if fit.status.max() >= NO_MAXIMUM:
                estimates[:, fit.status >= (FAILED if binary else NO_MAXIMUM)] = np.nan
        return values, midpoints

    def _statistic(self, narrow: Fit, wide: Fit, at_null: np.ndarray | None) -> np.ndarray:
        model, count = self.setting.model, len(wide.loglik)
        size = len(model.parameters)
        departure = wide.parameters[len(model.theta) :] - np.array([[g.value] for g in model.gamma])
        expansion = None if at_null is None else (at_null[1 : 1 + size, :count], at_null[1 + size :])
        precision = self.setting.n * np.linalg.inv(self.setting.tolerance.Q) if self.z == "known" else None
        with np.errstate(invalid="ignore"):
            z = z_kinds.statistic(self.z, departure, wide.loglik - narrow.loglik, expansion, precision)
            if wide.status.max() >= NO_MAXIMUM or narrow.status.max() >= NO_MAXIMUM:
                if self.z in ("known", "wald_narrow"):
                    signs = np.sign(departure[0]) if len(departure) == 1 else 1
                    z = np.where(wide.status == NO_MAXIMUM, signs * np.inf, z)
                z[narrow.status == NO_MAXIMUM] = 0
                z[(narrow.status == FAILED) | ((wide.status == FAILED) & (self.z != "score"))] = np.nan
        return np.maximum(z, 0) if model.boundary else z

    def _errors(self, fit: Fit, observed: np.ndarray, size: int) -> np.ndarray:
        """The delta method with the observed information in the first `size` parameters.

        At an edge the likelihood may not curve downwards in γ; γ is then taken as known.
        """
        errors = []
        for focus in self.estimands:
            parts, pivots, _ = eliminated(
                focus.gradient(fit.parameters)[:size], observed[1 + len(fit.parameters) :]
            )
            with np.errstate(all="ignore"):
                errors.append(np.sqrt(np.where(pivots <= 0, 0, parts**2 / pivots).sum(axis=0)))
        return np.where(fit.status >= NO_MAXIMUM, np.nan, errors)


def _blank_undefined(fits: list[Fit], p: int) -> None:
    """Without a maximum the solver's last point means nothing, but for the way that one γ was going."""
    for fit in fits[::-1]:
        if not len(lost := np.flatnonzero(fit.status >= NO_MAXIMUM)):
            continue
        with np.errstate(invalid="ignore"):
            heading = (fit.parameters[p:, lost] - fits[0].parameters[p:, lost]) * np.inf
        fit.parameters[:, lost] = np.nan
        if len(heading) == 1 and fit.freed:
            diverges = (
                (fit.status[lost] == NO_MAXIMUM)
                & (fits[0].status[lost] < NO_MAXIMUM)
                & (fit.loglik[lost] <= 0)
            )
            fit.parameters[p, lost] = np.where(diverges, heading[0], np.nan)
