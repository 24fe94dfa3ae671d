"""The named slots through which Python, the generated kernels and the solver talk to each other."""

from typing import NamedTuple

import numpy as np

from ..simd.lanes import Pointer

MAX_EXTRA_STARTS = 16

# A fit's result has a row for each parameter. These rows follow, counted from the first after them.
EXTREME, LOGLIK, STATUS = range(3)
SUMMARY_ROWS = 3


class Sizes(NamedTuple):
    """How many slots each array of a program's `Data` has."""

    cell: int
    design: int
    sample: int
    columns: int
    draws: int  # the last of those columns, which no fit reads
    design_pairs: int  # for each pair of rows; these follow the design's last row


class SearchSizes(NamedTuple):
    coordinates: int
    extra_starts: int


class Data(NamedTuple):
    """Every kernel's first arguments: arrays in Python, and pointers to them in compiled code."""

    n: int
    cell: Pointer  # the cell's constants
    design: Pointer  # a row for each observation
    sample: Pointer  # the statistics of one block of samples
    columns: Pointer  # that block's observations


class Group(NamedTuple):
    """Blocks that are fitted together, and the rows that each takes in the arrays of `Data`.

    If there are several, a spare one follows them.
    """

    blocks: int
    sample: int
    columns: int
    observations: int  # how many of the columns' rows a fit reads


class Plan(NamedTuple):
    """How to make one fit. The first seven are kernels' addresses, or 0 for none."""

    start: int  # from the narrow estimates to the starts and limits
    evaluate: int  # from a point to its log-likelihood, gradient and information
    evaluate_float32: int
    finish: int  # from a point to the parameters and the extreme of the predictor
    guess: int  # gives the true point, with its gradient and information
    squares: int  # with the next, for a submodel that is fitted by least squares
    from_squares: int
    stepper: int  # the address of the solver's step for so many coordinates
    coordinates: int
    extra_starts: int
    held: int  # a bit for each coordinate that stays at γ₀, counted from the last
    skip_far_starts: bool
    nests_narrow: bool  # whether it comes after the narrow fit, and frees more


class Truths(NamedTuple):
    """True parameters that take turns, each for so many blocks. With no rows, the cell's own stands."""

    values: np.ndarray
    blocks: int
    prepare_cell: int  # that kernel's address


class ProbeCall(NamedTuple):
    kernel: int
    fit: int  # the fit whose estimates the kernel is given, or −1 for none


# An array of these types gives compiled code items with the same named fields.
PLAN = np.dtype([(name, np.int64) for name in Plan._fields], align=True)
PROBE_CALL = np.dtype([(name, np.int64) for name in ProbeCall._fields], align=True)
