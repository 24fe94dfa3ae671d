"""The named slots through which Python, the generated kernels and the solver talk to each other."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ..simd.lanes import Pointer

MAX_EXTRA_STARTS = 16

# A fit's result has a row for each parameter. These rows follow, counted from the first after them.
EXTREME, LOGLIK, STATUS = range(3)
SUMMARY_ROWS = 3


class Sizes(NamedTuple):
    """How many slots each of a program's `Arrays` has."""

    cell: int
    design: int
    sample: int
    columns: int


class SearchSizes(NamedTuple):
    coordinates: int
    extra_starts: int


class Arrays(NamedTuple):
    """The memory that a program's kernels share."""

    n: int
    cell: np.ndarray  # the cell's constants
    design: np.ndarray  # a row for each observation
    sample: np.ndarray  # the statistics of one block of samples
    columns: np.ndarray  # that block's observations


class Data(NamedTuple):
    """`Arrays` as pointers: every kernel's first arguments."""

    n: int
    cell: Pointer
    design: Pointer
    sample: Pointer
    columns: Pointer


class Plan(NamedTuple):
    """How to make one fit. The first five are kernels' addresses, or 0 for none."""

    start: int  # from the narrow estimates to the starts and limits
    evaluate: int  # from a point to its log-likelihood, gradient and information
    evaluate_float32: int
    finish: int  # from a point to the parameters and the extreme of the predictor
    guess: int  # gives the true point, with its gradient and information
    coordinates: int
    extra_starts: int
    held: int  # a bit for each coordinate that stays at γ₀, counted from the last
    skip_far_starts: bool


class ProbeCall(NamedTuple):
    kernel: int
    fit: int  # the fit whose estimates the kernel is given, or −1 for none


def records(kind: type[Plan | ProbeCall], rows: Sequence[Plan | ProbeCall]) -> np.ndarray:
    """`rows` as an array whose items have the same named fields in compiled code."""
    return np.array(rows, _record_type(kind))


@cache
def _record_type(kind: type[Plan | ProbeCall]) -> np.dtype:
    return np.dtype([(name, np.int64) for name in kind._fields], align=True)
