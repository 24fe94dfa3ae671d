"""What every rival offers, and how it is run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from .numerics import jit

Fit = Callable[[np.ndarray], np.ndarray]

_BATCH_VALUES = 2**16  # stays in cache, and makes Python's share of the time small


@dataclass(frozen=True)
class Rival:
    """A fit turns samples, one in each row, into three rows: the narrow and wide estimates, and z."""

    draw: Callable[[np.random.Generator, tuple[int, int]], np.ndarray]
    fits: Mapping[str, Fit]
    library: Fit | None = None  # a SciPy or statsmodels loop, where the fit is iterative
    working: Fit = np.asarray  # from y to the scale that `draw` and the fits use

    def simulate(self, fit: Fit, n: int, replicates: int) -> np.ndarray:
        rng, size = np.random.Generator(np.random.SFC64(1)), max(_BATCH_VALUES // n, 1)
        counts = (min(size, replicates - first) for first in range(0, replicates, size))
        return np.hstack([fit(self.draw(rng, (count, n))) for count in counts])


def looped(fit_one: Callable[[np.ndarray], tuple]) -> Fit:
    return lambda samples: np.array([fit_one(y) for y in samples]).T


def signed_root(rise: np.ndarray, sign: np.ndarray | float = 1.0) -> np.ndarray:
    """z, from the rise in the log-likelihood."""
    return np.copysign(np.sqrt(2 * np.maximum(rise, 0)), sign)


@jit
def _normal(rng, count, centre, sd):
    y = np.empty((count, centre.size))
    for r in range(count):
        for i in range(centre.size):
            y[r, i] = centre[i] + sd[i] * rng.standard_normal()
    return y


def normal_draws(centre: np.ndarray, sd: np.ndarray | float) -> Callable:
    """In Numba, which draws normals a little faster than NumPy does."""
    each_sd = sd * np.ones_like(centre)
    return lambda rng, size: _normal(rng, size[0], centre, each_sd)
