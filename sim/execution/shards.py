"""Splitting a study among processes that share nothing but the results folder."""

import re
from typing import NamedTuple

from ...estimators.errors import MisspecError


class Shard(NamedTuple):
    number: int = 1
    total: int = 1

    @classmethod
    def parse(cls, text: str | None) -> "Shard":
        if text is None:
            return cls()
        found = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", str(text))
        if not found or not 1 <= int(found[1]) <= int(found[2]):
            raise MisspecError(f"cannot read the shard {text!r}: write I/K with I from 1 to K, as in 2/8")
        return cls(int(found[1]), int(found[2]))

    def first_turn(self, place: int) -> int:
        """The first of this shard's stretches of the cell at `place`."""
        return (self.number - 1 - place) % self.total

    def takes(self, place: int, turn: int) -> bool:
        """Whether that stretch of the cell is this shard's. It does not depend on what is stored."""
        return turn % self.total == self.first_turn(place)
