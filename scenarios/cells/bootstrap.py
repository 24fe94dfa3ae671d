"""The interval of 4H: around the narrow estimate, with its errors drawn from the fitted wide model."""

import numpy as np

from ...estimators.likelihood.fitter import Key
from .analysis import Analysis, Estimates


def bootstrap_intervals(
    analysis: Analysis, estimates: Estimates, level: float, resamples: int, key: Key, replicates: np.ndarray
) -> np.ndarray:
    """The lower and upper ends, by estimand and replicate; NaN where the wide model has no fit.

    The narrow estimate's error is taken to be distributed as μ*_narrow − μ̂_wide in resamples.
    """
    ends = np.full((2, len(analysis.estimands), len(replicates)), np.nan)
    wide = estimates.fits[-1].parameters
    for r in np.flatnonzero(np.isfinite(wide).all(axis=0)):
        source = analysis.setting.source.at(wide[:, r])
        fitter = source.fitter()
        samples = source.to_fit(fitter, key, replicates[r] * resamples + np.arange(resamples))
        narrow = analysis.estimate(source, fitter, samples, fitter.fit(samples, [0])[0])[0][0]
        for e, resampled in enumerate(np.sort(narrow, axis=1)):
            defined = np.count_nonzero(~np.isnan(resampled))
            rank = max(int((defined + 1) * (1 - level) / 2 + 1e-9), 1)
            with np.errstate(invalid="ignore"):
                ends[:, e, r] = (
                    estimates.values[0, e, r]
                    + estimates.values[-1, e, r]
                    - resampled[[defined - rank, rank - 1]]
                )
    return ends
