"""The interval of 4H: around the narrow estimate, and long enough for the bias that the wide fit shows."""

import math

import numpy as np

from ...estimators.likelihood.fitter import Key
from ...estimators.numerics.scales import SCALES
from .analysis import Analysis, Estimates


def bootstrap_reaches(
    analysis: Analysis, estimates: Estimates, level: float, resamples: int, key: Key, replicates: np.ndarray
) -> np.ndarray:
    """The `level` quantile of |μ̂*_wide − μ̂_narrow| in resamples from the wide fit, on each estimand's scale.

    By estimand and replicate; NaN where the wide model has no fit.
    """
    reaches = np.full((len(analysis.estimands), len(replicates)), np.nan)
    wide = estimates.fits[-1].parameters
    for r in np.flatnonzero(np.isfinite(wide).all(axis=0)):
        source = analysis.setting.source.at(wide[:, r])
        fitter = source.fitter()
        samples = source.to_fit(fitter, key, replicates[r] * resamples + np.arange(resamples))
        fits = fitter.fit(samples, [0, analysis.freed[-1]])[0]
        for e, resampled in enumerate(analysis.estimate(source, fitter, samples, fits)[0][-1]):
            forward = SCALES[analysis.estimands[e].estimand.scale].forward
            with np.errstate(all="ignore"):
                gaps = np.sort(abs(forward(resampled) - forward(estimates.values[0, e, r])))
            defined = np.count_nonzero(~np.isnan(gaps))
            reaches[e, r] = gaps[min(math.ceil((defined + 1) * level - 1e-9), defined) - 1]
    return reaches
