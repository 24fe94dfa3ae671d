"""How large a study may be. The limits are far above real use, and catch a slip of the keyboard."""

from ...estimators.errors import MisspecError

MOST_CELLS = 100_000
MOST_N = 10_000_000
MOST_REPLICATES = 10_000_000_000


def check_cells(count: int) -> None:
    if count > MOST_CELLS:
        raise MisspecError(f"the grid has {count:,} cells, and the limit is {MOST_CELLS:,}")
