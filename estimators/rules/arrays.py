"""Calling a user's function of one number on arrays, whether or not it was written for them."""

from collections.abc import Callable
from typing import cast

import numpy as np

from ..errors import MisspecError
from ..numerics.typing import Array

_TRIALS = np.array([-4.3, -1.7, -0.2, 0.3, 0.9, 2.6, 7.1])


def on_arrays(function: Callable[..., object], described: str) -> Callable[[Array], Array]:
    """`function` for flat arrays. What it raises becomes one line about `described`."""

    def whole(x: Array) -> Array:
        return np.array(np.broadcast_to(cast(Array, function(x.copy())), x.shape), dtype=float)

    def one_by_one(x: Array) -> Array:
        return np.array([float(cast(float, function(value))) for value in x])

    def takes_arrays() -> bool:
        try:
            together = whole(_TRIALS)
            # A reduction such as np.max accepts an array, but mixes its values.
            alone = np.concatenate([whole(trial) for trial in _TRIALS[:, None]])
        except Exception:
            return False
        return np.allclose(together, alone, equal_nan=True)

    with np.errstate(all="ignore"):
        chosen = whole if takes_arrays() else one_by_one

    def evaluate(x: Array) -> Array:
        try:
            with np.errstate(all="ignore"):
                return chosen(x) if len(x) else np.empty(0)  # np.vectorize refuses empty arrays
        except Exception as error:
            raise MisspecError(f"{described} raised {type(error).__name__}: {error}") from error

    return evaluate
