"""Sharing a study's `keep` among its cells."""

import math
from collections.abc import Sequence

DEFAULT_KEEP = 10e9  # bytes


def largest_share(needs: Sequence[int], budget: float) -> float:
    """The most bytes that a cell may have. What a small cell does not need goes to the others."""
    for served, need in enumerate(sorted(needs)):
        share = budget / (len(needs) - served)
        if need > share:
            return share
        budget -= need
    return math.inf
