"""What a study asks of each of its cells."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from .chunks import Grid, chunk_size


@dataclass(frozen=True)
class CellPlan:
    """One cell of a study. Rules are call texts or, from Python, objects; only texts can be stored."""

    cell: str
    rules: tuple[Any, ...]
    replicates: int
    controls: bool = True
    interval_weight: float = 0.1
    precision: float | None = None
    level: float = 0.05  # of the test of the narrow model
    null: float = 0.0  # the value against which power is measured
    chunk: int | None = None  # the length of its chunks; format 1 went by n alone
    kept: int | None = None  # how many replicates have rows, if the others have only sums

    def grid(self, n: int) -> Grid:
        return Grid(self.chunk or chunk_size(n))

    def has_whole_chunks(self, n: int, start: int, stop: int) -> bool:
        """Whether those replicates can be summed by themselves. The study's last chunk may be short."""
        grid = self.grid(n)
        return grid.is_bound(start) and (grid.is_bound(stop) or stop == self.replicates)

    def keeps(self, replicate: int) -> bool:
        """Whether the study stores its row."""
        return self.kept is None or replicate < self.kept


@dataclass(frozen=True)
class Manifest:
    """A study as run: its name, its TOML text, its cells in order, and the key of its copied files."""

    name: str
    study: str
    cells: tuple[CellPlan, ...]
    inputs: str = ""

    @property
    def id(self) -> str:
        """The same while a study only gains or loses replicates."""
        asked = [(plan["cell"], plan["rules"], plan["controls"]) for plan in self.to_json()["cells"]]
        return hashlib.sha256(json.dumps([self.name, self.inputs, asked]).encode()).hexdigest()[:6]

    def to_json(self) -> dict[str, Any]:
        cells = [vars(p) | {"rules": [r for r in p.rules if isinstance(r, str)]} for p in self.cells]
        return vars(self) | {"cells": cells}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Manifest":
        cells = tuple(CellPlan(**plan | {"rules": tuple(plan["rules"])}) for plan in stored["cells"])
        return cls(stored["name"], stored["study"], cells, stored["inputs"])
