"""What seeds a cell's samples, and what names its replicates. Released cells pin every part of both."""

import hashlib
from collections.abc import Sequence

import numpy as np

from ...estimators.likelihood.fitter import Key
from ...estimators.models.symbols import spelled
from ..record import Departure
from ..sampler import Sampler
from .setting import Setting

# Part of every cell's id. Raise it in any release that changes draws or fits.
ENGINE_VERSION = 1


def digest(parts: Sequence[object]) -> bytes:
    return hashlib.sha256(spelled(list(parts)).encode()).digest()


def key_of(parts: Sequence[object]) -> Key:
    first, second, third = np.frombuffer(digest(parts), "<u8")[:3] >> 1
    return int(first), int(second), int(third)


def sample_key(seed: int, setting: Setting, sampler: Sampler, departure: Departure) -> Key:
    """What starts the random streams: the settings that shape the samples, as given."""
    values = [] if departure.kind == "truth" else np.array(departure.value, float).flat
    grid, theta = ([f"{value + 0.0:.12g}" for value in each] for each in (values, setting.theta.values()))
    direction = setting.direction if departure.kind == "a" else None
    cell = [setting.n, departure.kind, grid, theta, direction, setting.design.identity]
    return key_of([str(seed), sampler.law, *cell])
