"""Mean squared errors and their covariance, with control variates cross-fitted on replicate parity."""

import numpy as np

from .sums import FIRST_LOSS

FEWEST_REPLICATES = 200  # with fewer, fitting five coefficients adds more noise than it removes
ROUNDING = 1e-13  # a variance is a difference of sums, so below this share of them it is noise
_CONTROLS = slice(1, FIRST_LOSS)
_LOSSES = slice(FIRST_LOSS, None)


def plain_means(products: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each contender's average squared error, and the covariance matrix of those averages."""
    pooled = products.sum(axis=0)
    count, sums = pooled[0, 0], pooled[0, _LOSSES]
    return _mean_and_covariance(count, sums, pooled[_LOSSES, _LOSSES], pooled)


def controlled_means(products: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same with controls, and for which contenders they served: those `wanted` that they help.

    Each half's coefficients come from the other half, so the means stay unbiased.
    """
    plain, plain_covariance = plain_means(products)
    usable = np.isfinite(products[:, _CONTROLS]).all()
    if products[:, 0, 0].sum() < FEWEST_REPLICATES or not usable or not wanted.any():
        return plain, plain_covariance, np.zeros_like(wanted)
    slopes = _slopes(products)[::-1]
    means, covariance = _residual_means(products, slopes)
    served = wanted & (covariance.diagonal() < plain_covariance.diagonal()) & (means >= 0)
    if not served.all():
        means, covariance = _residual_means(products, slopes * served)
    return means, covariance, served


def _slopes(products: np.ndarray) -> np.ndarray:
    """Within each half, the regression of each loss on the controls: (half, control, contender)."""
    sums = products[:, 0]
    centred = products - sums[:, :, None] * sums[:, None, :] / sums[:, :1, None]
    # Controls are of order 1 unless degenerate; the pseudo-inverse drops those and the collinear ones.
    values, vectors = np.linalg.eigh(centred[:, _CONTROLS, _CONTROLS])
    kept = values > 1e-10 * np.maximum(values[:, -1:], sums[:, :1] * 1e-6)
    inverse = (vectors * (kept / np.where(kept, values, 1))[:, None]) @ vectors.transpose(0, 2, 1)
    return inverse @ centred[:, _CONTROLS, _LOSSES]


def _residual_means(products: np.ndarray, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    contenders = slopes.shape[2]
    contrasts = np.zeros((2, FIRST_LOSS + contenders, contenders))
    contrasts[:, _CONTROLS], contrasts[:, _LOSSES] = -slopes, np.eye(contenders)
    mixed = products @ contrasts
    squares = (contrasts.transpose(0, 2, 1) @ mixed).sum(axis=0)
    pooled = products.sum(axis=0)
    return _mean_and_covariance(pooled[0, 0], mixed[:, 0].sum(axis=0), squares, pooled)


def _mean_and_covariance(
    count: float, sums: np.ndarray, squares: np.ndarray, pooled: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    means = sums / count
    floor = np.diag(ROUNDING * pooled.diagonal()[_LOSSES])
    covariance = squares - count * np.outer(means, means) + floor
    return means, covariance / (count * (count - 1) or np.nan)
