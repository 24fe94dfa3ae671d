"""The types in which a kernel can make its passes over a sample, as the names that its source calls."""

from typing import NamedTuple


class Precision(NamedTuple):
    cast: str  # to this type
    scratch: str
    parts: tuple[str, ...]  # each gives a part of a sum over the rows, in double precision


FLOAT64 = Precision("spread", "scratch", ("spread",))
FLOAT32 = Precision("to_float32", "float32_scratch", ("to_float64",))
PAIRS = Precision("to_pairs", "pair_scratch", ("first_row", "second_row"))
