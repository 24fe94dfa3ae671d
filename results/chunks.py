"""Where a cell's replicates are cut into chunks."""

import itertools

# Round counts of replicates fall on a bound, so that nothing is simulated in vain.
_ROUND_SIZES = [digit * 10**power for power in range(1, 6) for digit in (1, 2, 5)]
_FIRST_SIZE = 1000
_MOST_REPLICATES = 100_000
_MOST_OBSERVATIONS = 32_000_000

Bounds = tuple[int, int]


def chunk_bounds(n: int, replicates: int) -> list[Bounds]:
    """The (start, stop) of the whole chunks that hold the first `replicates`. Bounds depend on n alone."""
    allowed = min(_MOST_REPLICATES, _MOST_OBSERVATIONS // n)
    cap = max((size for size in _ROUND_SIZES if size <= allowed), default=_ROUND_SIZES[0])
    growing = [size for size in _ROUND_SIZES if _FIRST_SIZE <= size < cap]
    edges = [0, *growing, *range(cap, replicates + cap, cap)]
    return [(start, stop) for start, stop in itertools.pairwise(edges) if start < replicates]
