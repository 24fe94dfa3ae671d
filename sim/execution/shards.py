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

    def turn(self, place: int) -> int:
        """The first of this shard's chunks of the cell at `place`."""
        return (self.number - 1 - place) % self.total

    def share(self, place: int, chunks: int, *, whole: bool) -> range:
        """This shard's chunks of the cell at `place`. They do not depend on what is stored."""
        first = self.turn(place)
        if whole:
            return range(chunks if first == 0 else 0)
        return range(first, chunks, self.total)
