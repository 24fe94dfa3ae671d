"""From sums of errors to measures, each with a standard error that does not assume normal estimates."""

import math
from dataclasses import dataclass

import numpy as np

from .controls import EXACT_SHARE, ROUNDING, Foresight, controlled_means, plain_means
from .order import Z95
from .sums import ABSOLUTE, CUBE, ERROR, FIRST_LOSS, INFINITE, UNDEFINED, ErrorSums
from .tails import tail_shapes

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class SquaredErrors:
    """Each method's mean squared error: NaN if undefined, inf if infinite."""

    means: np.ndarray
    covariance: np.ndarray  # NaN for a method whose mean is not finite or whose tail is heavy
    plain: np.ndarray
    plain_errors: np.ndarray
    controlled: np.ndarray
    tail_shapes: np.ndarray
    foresight: Foresight

    @property
    def errors(self) -> np.ndarray:
        return np.maximum(_root(self.covariance.diagonal()), self.foresight.one_switch)

    @property
    def exact(self) -> np.ndarray:
        """Where control variates explain the whole loss, so that only rounding is left of its error."""
        return self.foresight.can_be_exact & (self.errors < EXACT_SHARE * self.plain_errors)

    def against(self, reference: int | None) -> Columns:
        """Paired differences from, and ratios to, the method `reference`."""
        if reference is None:
            empty = np.full(len(self.means), np.nan)
            return dict.fromkeys(("difference", "difference_se", "ratio", "ratio_se"), empty)
        own, shared = self.covariance.diagonal(), self.covariance[reference]
        unseen = np.hypot(self.foresight.one_switch, self.foresight.one_switch[reference])
        unseen[reference] = 0
        with np.errstate(invalid="ignore", divide="ignore"):
            ratio = self.means / self.means[reference]
            ratio_error = np.maximum(_root(own - 2 * ratio * shared + ratio**2 * own[reference]), unseen)
            return {
                "difference": self.means - self.means[reference],
                "difference_se": np.maximum(_root(own - 2 * shared + own[reference]), unseen),
                "ratio": ratio,
                "ratio_se": ratio_error / self.means[reference],
            }

    def best(self) -> np.ndarray:
        """True for a method that beats every other by 1.96 paired standard errors."""
        marks = np.zeros(len(self.means), bool)
        finite = np.flatnonzero(np.isfinite(self.means))
        if len(finite) > 1:
            lowest = finite[self.means[finite].argmin()]
            paired = self.against(int(lowest))
            beaten = paired["difference"] > Z95 * paired["difference_se"]
            marks[lowest] = beaten[finite].sum() == len(finite) - 1
        return marks


def squared_errors(
    sums: ErrorSums,
    *,
    controls: bool,
    infinite: np.ndarray | bool = False,
    foresight: Foresight | None = None,
) -> SquaredErrors:
    """`infinite` marks means that are known to be so."""
    pooled = sums.products.sum(axis=0)
    defect = _defect(sums, infinite)
    foresight = foresight or Foresight.none(len(defect))
    shapes = tail_shapes(sums.tails, pooled[0, FIRST_LOSS:], pooled.diagonal()[FIRST_LOSS:])
    shapes[defect != 0] = 0
    trusted = (defect == 0) & (shapes == 0)
    plain = plain_means(sums.products)
    best = controlled_means(sums, trusted & controls, foresight)

    withheld = np.where(trusted, 0, np.nan)
    return SquaredErrors(
        means=best.values + defect,
        covariance=best.covariance + withheld + withheld[:, None],
        plain=plain.values + defect,
        plain_errors=np.maximum(_root(plain.covariance.diagonal() + withheld), foresight.one_switch),
        controlled=best.controlled,
        tail_shapes=shapes,
        foresight=foresight,
    )


def location_measures(sums: ErrorSums, squared: SquaredErrors) -> Columns:
    """Bias, empirical s.e., and mean and median absolute error, on the scale of the errors."""
    pooled = sums.products.sum(axis=0)
    count = pooled[0, 0]
    spare = count - 1 or math.nan
    first, third, absolute = (sums.totals[:, total] / count for total in (ERROR, CUBE, ABSOLUTE))
    second, fourth = pooled[0, FIRST_LOSS:] / count, pooled.diagonal()[FIRST_LOSS:] / count
    variance = _beyond_rounding(second - first**2, second)
    central = fourth - 4 * first * third + 6 * first**2 * second - 3 * first**4
    deviation = np.sqrt(variance * count / spare)
    deviation_error = _root((central - variance**2) / spare) / np.where(variance > 0, 2 * deviation, np.inf)
    defect = np.where(np.isfinite(squared.means), 0, squared.means)
    no_mean = np.where(defect == 0, 0, np.nan)
    # A mean's standard error needs only the second moment, which exists for shapes below 1.
    no_variance = np.where(squared.tail_shapes < 1, no_mean, np.nan)
    no_fourth = np.where(squared.tail_shapes == 0, no_mean, np.nan)
    median, median_error = sums.middles.median()
    return {
        "bias": first + no_mean,
        "bias_se": np.sqrt(variance / spare) + no_variance,
        "empirical_se": deviation + defect,
        "empirical_se_se": deviation_error + no_fourth,
        "mean_absolute_error": absolute + defect,
        "mean_absolute_error_se": np.sqrt(_beyond_rounding(second - absolute**2, second) / spare)
        + no_variance,
        "median_absolute_error": median,
        "median_absolute_error_se": median_error,
        "undefined_share": sums.totals[:, UNDEFINED] / count,
        "infinite_share": sums.totals[:, INFINITE] / count,
    }


def mean_and_error(total: np.ndarray, squares: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A mean and its standard error, from the sum and the sum of squares."""
    mean = total / count
    with np.errstate(invalid="ignore"):
        variance = _beyond_rounding(squares / count - mean**2, squares / count)
    return mean, np.sqrt(variance / (count - 1 or math.nan))


def percent(share: float) -> str:
    """Two digits, but never 0% or 100% for a share that is neither."""
    digits = 2 if not 0.99 < share < 1 else 1 - math.floor(math.log10(1 - share))
    return np.format_float_positional(100 * share, digits, fractional=False, trim="-") + "%"


def _defect(sums: ErrorSums, infinite: np.ndarray | bool) -> np.ndarray:
    """What to add to a mean over the finite errors: 0, inf or NaN."""
    unbounded = np.where(infinite | (sums.totals[:, INFINITE] > 0), np.inf, 0)
    return np.where(sums.totals[:, UNDEFINED] > 0, np.nan, unbounded)


def _beyond_rounding(variance: np.ndarray, second_moment: np.ndarray) -> np.ndarray:
    return np.where(variance <= ROUNDING * second_moment, 0, variance)


def _root(variance: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(variance, 0))
