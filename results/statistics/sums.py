"""What the means of errors, and their standard errors, need to know of some replicates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .exact import added
from .order import Middles, UpperTails

FIRST_LOSS = 6  # among the factors of `products`
TOTALS = 9
ERROR, CUBE, ABSOLUTE, WEIGHT, WEIGHT_SQUARED, UNDEFINED, INFINITE = range(7)
# Of what is left of a loss after its regression on the controls within a block.
RESIDUAL_SQUARED, RESIDUAL_CUBED = 7, 8


@dataclass(frozen=True)
class ErrorSums:
    """Sums over replicates of the scaled errors of several methods for one estimand."""

    sums: np.ndarray  # exact, and end to end as `_parts` lays them out, so that they merge at once
    widest_gap: float  # the largest finite scaled distance between narrow and wide
    middles: Middles  # of the absolute errors, in the replicates whose rows are kept
    tails: UpperTails  # of the absolute errors
    # How far the observed information along u, and along v, is from its mean: the controls' wild part.
    information_tails: UpperTails

    @staticmethod
    def length(methods: int) -> int:
        return 2 * (FIRST_LOSS + methods) ** 2 + methods * TOTALS + methods**2 + 3

    @property
    def count(self) -> int:
        return self.tails.count

    @property
    def products(self) -> np.ndarray:
        """By parity and two factors: 1, five controls, then each method's squared error."""
        return self._parts[0][0]

    @property
    def totals(self) -> np.ndarray:
        """By method, and `ERROR` to `RESIDUAL_CUBED`."""
        return self._parts[1][0]

    @property
    def error_products(self) -> np.ndarray:
        """By two methods."""
        return self._parts[2][0]

    @property
    def squared_gaps(self) -> float:
        """Of the scaled distances between narrow and wide."""
        return float(self.sums[0, -3])

    @property
    def information_squares(self) -> np.ndarray:
        return self.sums[0, -2:]

    def merged(self, other: "ErrorSums") -> "ErrorSums":
        return ErrorSums(
            added(self.sums, other.sums),
            max(self.widest_gap, other.widest_gap),
            self.middles.merged(other.middles),
            self.tails.merged(other.tails),
            self.information_tails.merged(other.information_tails),
        )

    def of_methods(self, places: Sequence[int]) -> "ErrorSums":
        """What it would be with only these."""
        products, totals, error_products = self._parts
        factors = [*range(FIRST_LOSS), *(FIRST_LOSS + place for place in places)]
        parts = [
            products[:, :, factors][..., factors],
            totals[:, places],
            error_products[:, places][..., places],
            self.sums[:, -3:],
        ]
        return ErrorSums(
            np.concatenate([part.reshape(2, -1) for part in parts], axis=1),
            self.widest_gap,
            Middles(self.middles.count, self.middles.below, self.middles.middle[places]),
            UpperTails(self.count, self.tails.top[places]),
            self.information_tails,
        )

    @cached_property
    def _parts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        methods = len(self.tails.top)
        factors = FIRST_LOSS + methods
        first, second = 2 * factors**2, 2 * factors**2 + methods * TOTALS
        return (
            self.sums[:, :first].reshape(2, 2, factors, factors),
            self.sums[:, first:second].reshape(2, methods, TOTALS),
            self.sums[:, second:-3].reshape(2, methods, methods),
        )
