"""From samples to estimates: the fits, each estimand at each of them, z, and standard errors."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...estimators import z as z_kinds
from ...estimators.errors import unknown
from ...estimators.likelihood.fitter import AT_TRUTH, Fit, FitList, Fitter, Probe, Samples, eliminated
from ...estimators.likelihood.separation import settle_separation
from ...estimators.models.estimand import Focus
from ...estimators.rules.submodels import freed, to_fit
from ...estimators.status import FAILED, NO_MAXIMUM
from .geometry import Geometry
from .setting import Setting
from .source import Source

_NOTHING = np.empty(0)


@dataclass(frozen=True)
class Estimates:
    """The narrow fit comes first and the wide one last, with any submodels between them."""

    fits: FitList
    values: np.ndarray  # by fit, estimand and sample
    midpoints: np.ndarray  # in a binary model, which of those values are midpoints
    z: np.ndarray
    standard_errors: np.ndarray  # if wanted, of the narrow and wide estimates, by estimand and sample
    at_truth: np.ndarray | None
    submodel_errors: np.ndarray  # if wanted, the same for every fit
    geometry: Geometry | None


@dataclass(frozen=True, eq=False)
class Analysis:
    setting: Setting
    estimands: Sequence[Focus]
    z: str = "lr"
    standard_errors: bool = False
    submodels: Sequence[int] = ()
    submodel_errors: bool = False
    geometry: bool = False
    midpoints: bool = False  # whether to take them for what separation leaves open, in place of NaN

    def __post_init__(self) -> None:
        if self.z not in z_kinds.KINDS:
            raise unknown("kind of z", self.z, z_kinds.KINDS)

    @classmethod
    def for_needs(
        cls, setting: Setting, estimands: Sequence[Focus], z: str, needs: Collection[str]
    ) -> "Analysis":
        """The least that gives the quantities named in `needs`."""
        standard_errors = any(name.startswith("se_") for name in needs)
        submodel_errors = any(name.startswith("submodel_se") for name in needs)
        geometry = z == "hausman" or any(name in needs for name in ("r_hat", "hausman", "Q_hat", "b_hat"))
        submodels = to_fit(needs, len(setting.model.gamma))
        return cls(setting, estimands, z, standard_errors, submodels, submodel_errors, geometry)

    @property
    def freed(self) -> list[int]:
        return list(self.submodels or [0, 2 ** len(self.setting.model.gamma) - 1])

    def prepared(self, source: Source) -> Source:
        """`source` with the kernels that this kind of z needs."""
        return replace(source, with_information=self.z in z_kinds.NEEDS_INFORMATION)

    def of_data(self, samples: np.ndarray) -> Estimates:
        """Analyse given samples, indexed by sample, data column and observation."""
        source = self.prepared(self.setting.source)
        return self.of(source, source.fitter(), samples)

    def of(self, source: Source, fitter: Fitter, samples: Samples, at_truth: bool = False) -> Estimates:
        last, p = len(self.freed) - 1, len(source.model.theta)
        at_null, observed = Probe("at_null", 0), {k: Probe("observed", k) for k in range(last + 1)}
        with_errors = list(observed) if self.submodel_errors else [0, last] if self.standard_errors else []
        probes = [AT_TRUTH] if at_truth else []
        if source.with_information:
            probes.append(at_null)
        probes += [observed[k] for k in with_errors or ([last] if self.geometry else [])]
        fits, probed = fitter.fit(samples, self.freed, probes)
        values, midpoints = self.estimate(source, fitter, samples, fits)
        errors = np.array([self._errors(fits[k], probed[observed[k]]) for k in with_errors])
        geometry = None
        if self.geometry:
            geometry = Geometry(fits[-1], probed[observed[last]], self.estimands, values, p, self.setting.n)
        z = self._statistic(fits[0], fits[-1], probed.get(at_null), geometry)
        _blank_undefined(fits, p)
        ends = errors[[0, -1]] if with_errors else _NOTHING
        return Estimates(fits, values, midpoints, z, ends, probed.get(AT_TRUTH), errors, geometry)

    def estimate(
        self, source: Source, fitter: Fitter, samples: Samples, fits: FitList
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each estimand at each fit, NaN where there is none, and which are midpoints under separation."""
        values, model = np.empty((len(fits), len(self.estimands), len(fits[0].loglik))), source.model
        # One number for a γ that is held spares a special function its work on every sample.
        narrow = [*fits[0].parameters[: len(model.theta)], *map(float, model.null.values())]
        others = fits.parameters[:, 1:] if len(fits) > 2 else fits[-1].parameters
        for e, focus in enumerate(self.estimands):
            values[0, e], values[1:, e] = focus.value(narrow), focus.value(others)
        binary, midpoints = source.model.predictor is not None, _NOTHING
        if binary:

            def columns_of(chosen: np.ndarray) -> dict:
                return source.design_values | source.columns(fitter, source.drawn(fitter, samples, chosen))

            midpoints = settle_separation(source.model, fits, self.estimands, values, columns_of)
            if not self.midpoints:
                values[midpoints] = np.nan
        if fits.status.max() >= NO_MAXIMUM:
            values.swapaxes(0, 1)[:, fits.status >= (FAILED if binary else NO_MAXIMUM)] = np.nan
        return values, midpoints

    def _statistic(
        self, narrow: Fit, wide: Fit, at_null: np.ndarray | None, geometry: Geometry | None
    ) -> np.ndarray:
        if geometry and self.z == "hausman":
            return geometry.hausman[0]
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

    def _errors(self, fit: Fit, observed: np.ndarray) -> np.ndarray:
        """The delta method with the observed information in the parameters that the fit estimates.

        At an edge the likelihood may not curve downwards in γ; γ is then taken as known.
        """
        errors, size, p = [], len(fit.parameters), len(self.setting.model.theta)
        kept = [*range(p), *(p + j for j in freed(fit.freed, size - p))]
        information = observed[[1 + size + i * (i + 1) // 2 + j for i in kept for j in kept if j <= i]]
        for focus in self.estimands:
            parts, pivots, _ = eliminated(focus.gradient(fit.parameters)[kept], information)
            with np.errstate(all="ignore"):
                errors.append(np.sqrt(np.where(pivots <= 0, 0, parts**2 / pivots).sum(axis=0)))
        return np.where(fit.status >= NO_MAXIMUM, np.nan, errors)


def _blank_undefined(fits: FitList, p: int) -> None:
    """Without a maximum the solver's last point means nothing, but for the way that one γ was going."""
    for k in np.flatnonzero(fits.status.max(axis=1) >= NO_MAXIMUM)[::-1]:
        fit = fits[k]
        lost = np.flatnonzero(fit.status >= NO_MAXIMUM)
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
