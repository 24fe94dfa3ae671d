"""Mean squared errors and their covariance, with control variates cross-fitted on replicate parity."""

from typing import NamedTuple

import numpy as np

from .sums import FIRST_LOSS, RESIDUAL_CUBED, RESIDUAL_SQUARED, ErrorSums
from .tails import has_long_tail

FEWEST_REPLICATES = 200  # with fewer, fitting five coefficients adds more noise than it removes
ROUNDING = 1e-13  # a variance is a difference of sums, so below this share of them it is noise
EXACT_SHARE = 1e-5  # of the plain standard error; the rounding floor is some 30 times lower
_OFF_ZERO = 4.5  # standard errors at which a control's mean contradicts the theory
_MOST_SKEWNESS = 0.2  # of a controlled mean; at this, its 95% interval covers about 94%
_CONTROLS = slice(1, FIRST_LOSS)
_LOSSES = slice(FIRST_LOSS, None)
_MADE_OF_U_AND_OF_V = ([0, 2, 3], [1, 3, 4])


class Foresight(NamedTuple):
    """What is known of each method's loss that its replicates may not show."""

    can_be_exact: np.ndarray  # false if it may have a branch that was never drawn
    one_switch: np.ndarray  # the effect on the mean of one replicate on a branch that is rare
    residual_cubes: np.ndarray  # E|what the controls leave of it|³ in the limit, or 0 if unknown

    @classmethod
    def none(cls, methods: int) -> "Foresight":
        return cls(np.zeros(methods, bool), np.zeros(methods), np.zeros(methods))


class Means(NamedTuple):
    """Each method's mean squared error, their covariance matrix, and where controls served."""

    values: np.ndarray
    covariance: np.ndarray
    controlled: np.ndarray


def plain_means(products: np.ndarray) -> Means:
    pooled = products.sum(axis=0)
    count, sums = pooled[0, 0], pooled[0, _LOSSES]
    return Means(
        *_mean_and_covariance(count, sums, pooled[_LOSSES, _LOSSES], pooled), np.zeros(len(sums), bool)
    )


def controlled_means(sums: ErrorSums, wanted: np.ndarray, foresight: Foresight) -> Means:
    """Controls serve the methods that are `wanted`, where they help and leave an honest standard error.

    Each half's coefficients come from the other half, so the means stay unbiased.
    """
    products, plain = sums.products, plain_means(sums.products)
    if sums.count < FEWEST_REPLICATES or not wanted.any() or not (usable := usable_controls(sums)).any():
        return plain
    slopes = _slopes(products, usable)[::-1]
    means, covariance = _residual_means(products, slopes)
    variances, plain_variances = covariance.diagonal(), plain.covariance.diagonal()
    explained = variances < EXACT_SHARE**2 * plain_variances
    is_regular = _is_nearly_normal(sums, foresight) & (foresight.one_switch**2 <= variances / 4)
    is_honest = np.where(explained, foresight.can_be_exact, is_regular)
    served = wanted & is_honest & (variances < plain_variances) & (means >= 0)
    if not served.all():
        means, covariance = _residual_means(products, slopes * served)
    return Means(means, covariance, served)


def usable_controls(sums: ErrorSums) -> np.ndarray:
    """Which of the five have a tail that allows a standard error; none if one of those is off zero."""
    usable = _have_variances(sums)
    return usable & ~_are_off_zero(sums)[usable].any()


def contradicts_the_model(sums: ErrorSums) -> bool:
    """Whether the replicates deny that the score has mean zero, or the information as its variance."""
    return sums.count >= FEWEST_REPLICATES and bool((_have_variances(sums) & _are_off_zero(sums)).any())


def _have_variances(sums: ErrorSums) -> np.ndarray:
    have = np.full(FIRST_LOSS - 1, np.isfinite(sums.products[:, _CONTROLS]).all())
    for row, related in enumerate(_MADE_OF_U_AND_OF_V):
        if have.any() and has_long_tail(sums.information_tails, row, sums.information_squares[row]):
            have[related] = False
    return have


def _are_off_zero(sums: ErrorSums) -> np.ndarray:
    pooled, count = sums.products.sum(axis=0), sums.count
    with np.errstate(invalid="ignore", over="ignore"):
        means = pooled[0, _CONTROLS] / count
        variances = np.maximum(pooled.diagonal()[_CONTROLS] / count - means**2, ROUNDING)
        return means**2 > _OFF_ZERO**2 * variances / count


def _is_nearly_normal(sums: ErrorSums, foresight: Foresight) -> np.ndarray:
    """What controls leave of a loss can sit in a few replicates, drawn or not, which skews its mean."""
    squares, cubes = sums.totals[:, RESIDUAL_SQUARED], sums.totals[:, RESIDUAL_CUBED]
    with np.errstate(invalid="ignore", over="ignore"):
        return np.maximum(abs(cubes), sums.count * foresight.residual_cubes) <= _MOST_SKEWNESS * squares**1.5


def _slopes(products: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Within each half, the regression of each loss on the controls: (half, control, method)."""
    sums = products[:, 0]
    centred = products - sums[:, :, None] * sums[:, None, :] / sums[:, :1, None]
    # Controls are of order 1 unless degenerate; the pseudo-inverse drops those and the collinear ones.
    values, vectors = np.linalg.eigh(centred[:, _CONTROLS, _CONTROLS] * np.outer(usable, usable))
    kept = values > 1e-10 * np.maximum(values[:, -1:], sums[:, :1] * 1e-6)
    inverse = (vectors * (kept / np.where(kept, values, 1))[:, None]) @ vectors.transpose(0, 2, 1)
    return inverse @ (centred[:, _CONTROLS, _LOSSES] * usable[:, None])


def _residual_means(products: np.ndarray, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    methods = slopes.shape[2]
    contrasts = np.zeros((2, FIRST_LOSS + methods, methods))
    contrasts[:, _CONTROLS], contrasts[:, _LOSSES] = -slopes, np.eye(methods)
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
