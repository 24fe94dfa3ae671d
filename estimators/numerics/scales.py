"""Scales on which an interval is symmetric, so that it stays within an estimand's range."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .typing import Array


class Scale(NamedTuple):
    forward: Callable[[Array], Array]
    backward: Callable[[Array], Array]
    slope: Callable[[Array], Array]  # of `forward`


SCALES = {
    "linear": Scale(np.asarray, np.asarray, np.ones_like),
    "log": Scale(np.log, np.exp, np.reciprocal),
    "logit": Scale(
        lambda p: np.log(p) - np.log1p(-p), lambda t: 1 / (1 + np.exp(-t)), lambda p: 1 / (p * (1 - p))
    ),
}
