"""Expectations by simulation, where there is no quadrature: several columns, series, or an outside truth."""

import math
from collections.abc import Callable

import numpy as np

from ..status import NO_MAXIMUM
from .fitter import Fit, Fitter, unpacked
from .population import Moments, climbed, diagonal_places

_FEWEST_FOR_VARIANCE = 400
_POOLS, _STARTING_FITS = 8, 64
_SAMPLES_A_CONTROL, _PLAUSIBLE = 10, 5.0  # the second in standard errors
_ONE_SAMPLES_SHARE = 0.1  # information is taken for infinite if this share of it is from one sample


class Simulation:
    """Averages over seeded samples."""

    def __init__(self, samples: np.ndarray, fitter: Callable[[np.ndarray | None, int], Fitter]) -> None:
        """`fitter` makes a fitter with a given true parameter, for the design repeated so many times."""
        self._samples, self._fitter = samples, fitter

    def moments(self, at: np.ndarray) -> Moments:
        fitter, count = self._fitter(at, 1), len(self._samples)
        sums = self._expansion(fitter, at)
        variance = self._covariance(sums[1 : 1 + len(fitter.model.theta)]) / fitter.n
        curvatures = abs(sums[diagonal_places(len(at))])
        diverges = curvatures.max(axis=1) > (_ONE_SAMPLES_SHARE + 2 / count) * curvatures.sum(axis=1)
        return Moments.from_packed(len(at), self._means(sums) / fitter.n, variance, diverges)

    def least_false(self, wide: bool = False) -> np.ndarray:
        """The mean of the fits to a few very large samples, or NaN."""
        if (single := self._fitter(None, 1)).model.is_dependent:
            return self._least_false_by_climbing(single, wide)  # series cannot be joined end to end
        count, columns, n = self._samples.shape
        pooled = self._samples.reshape(_POOLS, count // _POOLS, columns, n).swapaxes(1, 2)
        fitter = self._fitter(None, count // _POOLS)
        fit = _last_fit(fitter, pooled, wide)
        return np.where(fit.status.max() < NO_MAXIMUM, fit.parameters.mean(axis=1), np.nan)

    def _expansion(self, fitter: Fitter, at: np.ndarray) -> np.ndarray:
        return fitter.expansion(self._samples)

    def _means(self, values: np.ndarray) -> np.ndarray:
        return values.mean(axis=1)

    def _covariance(self, values: np.ndarray) -> np.ndarray:
        """NaN if too few samples show it."""
        centred, count = values - values.mean(axis=1, keepdims=True), values.shape[1]
        return centred @ centred.T / (count - 1 if count >= _FEWEST_FOR_VARIANCE else math.nan)

    def _least_false_by_climbing(self, fitter: Fitter, wide: bool) -> np.ndarray:
        """The maximum of the mean log-likelihood, from a typical fit."""
        model, fit = fitter.model, _last_fit(fitter, self._samples[:_STARTING_FITS], wide)
        if not (found := fit.status < NO_MAXIMUM).any():
            return np.full(len(model.parameters), np.nan)
        ends = [(p.range.at_least, p.range.at_most) for p in model.parameters]
        lower, upper = (
            np.array([end if isinstance(end, int | float) else far for end in side])
            for side, far in zip(zip(*ends, strict=True), (-math.inf, math.inf), strict=True)
        )
        start = np.median(fit.parameters[:, found], axis=1)
        return climbed(self.moments, start, len(start) if wide else len(model.theta), lower, upper)


class ControlledSimulation(Simulation):
    """With the scores at the true parameter as control variates, if they do seem to have mean 0.

    Near the truth any score is almost linear in those, whose variance is the information. So the
    least false values and their sandwich variances need few samples.
    """

    def __init__(
        self, samples: np.ndarray, fitter: Callable[[np.ndarray | None, int], Fitter], true: np.ndarray
    ) -> None:
        super().__init__(samples, fitter)
        sums, size = fitter(None, 1).expansion(samples), len(true)
        self._true, self._at_truth = true, sums
        scores, count = sums[1 : 1 + size], len(samples)
        self._regression = None
        if count < _SAMPLES_A_CONTROL * size or not np.isfinite(sums).all():
            return
        self._offsets, spreads = scores.mean(axis=1), scores.std(axis=1)
        if (abs(self._offsets) < _PLAUSIBLE * spreads / math.sqrt(count)).all():
            self._centred = scores - self._offsets[:, None]
            self._regression = np.linalg.pinv(self._centred / spreads[:, None]) / spreads
            self._information = unpacked(self._means(sums[1 + size :]))

    def least_false(self, wide: bool = False) -> np.ndarray:
        if self._regression is None:
            return super().least_false(wide)
        return self._least_false_by_climbing(self._fitter(None, 1), wide)

    def _expansion(self, fitter: Fitter, at: np.ndarray) -> np.ndarray:
        return self._at_truth if np.array_equal(at, self._true) else super()._expansion(fitter, at)

    def _means(self, values: np.ndarray) -> np.ndarray:
        if self._regression is None:
            return super()._means(values)
        with np.errstate(invalid="ignore"):
            return super()._means(values) - values @ self._regression @ self._offsets

    def _covariance(self, values: np.ndarray) -> np.ndarray:
        if self._regression is None:
            return super()._covariance(values)
        slopes = values @ self._regression
        return slopes @ self._information @ slopes.T + super()._covariance(values - slopes @ self._centred)


def _last_fit(fitter: Fitter, samples: np.ndarray, wide: bool) -> Fit:
    return fitter.fit(samples, [0, 2 ** len(fitter.model.gamma) - 1] if wide else [0])[0][-1]
