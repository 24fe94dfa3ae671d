"""The interval of 4H: around the narrow estimate, and long enough for the bias that the wide fit shows."""

import numpy as np

from ...estimators.compiled.codegen.program import in_lanes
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
    wide, source = estimates.fits[-1].parameters, analysis.setting.source
    fitted = np.flatnonzero(np.isfinite(wide).all(axis=0))
    if not len(fitted):
        return reaches
    fitter, numbers = (
        source.fitter(),
        in_lanes(replicates[fitted, None] * resamples + np.arange(resamples), np.int64),
    )
    samples = source.resamples(wide[:, fitted].T, key, numbers)
    fits = fitter.fit(samples, [0, analysis.freed[-1]])[0]
    for e, resampled in enumerate(analysis.estimate(source, fitter, samples, fits)[0][-1]):
        forward = SCALES[analysis.estimands[e].estimand.scale].forward
        with np.errstate(all="ignore"):
            gaps = forward(resampled.reshape(numbers.shape)[:, :resamples]) - forward(
                estimates.values[0, e, fitted, None]
            )
        gaps = np.sort(abs(gaps), axis=1)
        defined = np.count_nonzero(~np.isnan(gaps), axis=1)
        ranks = np.minimum(np.ceil((defined + 1) * level - 1e-9).astype(int), defined) - 1
        reaches[e, fitted] = gaps[np.arange(len(fitted)), ranks]
    return reaches
