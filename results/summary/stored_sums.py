"""Tallies on disk, in place of the rows that a study does not keep."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...estimators.compiled.runtime.disk import digest
from ..statistics.order import Middles, UpperTails
from ..statistics.sums import ErrorSums
from ..storage.manifest import CellPlan
from ..storage.pieces import ChunkFile
from ..storage.store import Store
from ..storage.sums_format import Sums
from .measure import Measure
from .measures import SUMMED
from .problem import Problem
from .tally import EstimandTally, Tally

Contents = dict[str, Any]
_ROWS = ("methods", "intervals", "terms")


@dataclass(frozen=True)
class StoredSums:
    """One cell's files of sums, as they serve for some rules. A file serves for any of those that it has."""

    store: Store
    plan: CellPlan
    contents: Contents

    @classmethod
    def of(
        cls, store: Store, plan: CellPlan, problems: list[Problem], measures: Sequence[Measure]
    ) -> "StoredSums":
        first = problems[0]
        contents = {
            "cell": [
                plan.grid(first.record.n).size,
                plan.level,
                plan.null,
                *(f"{each.estimand.true_value:.10g} {each.estimand.scale}" for each in problems),
            ],
            "methods": [method.identity for method in first.methods],
            "intervals": [
                f"{each.place} {kind.name} {method.name}"
                for each in problems
                for method, kind in each.intervals
            ],
            # A user's measure may have the name of a built-in one.
            "terms": [each.name if each in SUMMED else "" for each in measures if each.terms],
        }
        return cls(store, plan, contents)

    @property
    def key(self) -> str:
        """The folder of the files that it writes."""
        return digest(json.dumps(self.contents))[:8]

    def files(self, n: int, stop: int) -> list[ChunkFile]:
        """Those that serve for the first `stop` replicates. One that ends in a chunk serves only there."""
        plan, grid = self.plan, self.plan.grid(n)
        usable = [
            file
            for file in self.store.sums_files(plan.cell)
            if not plan.keeps(file.start) and (file.stop == stop or grid.is_bound(file.stop))
        ]
        serving = {key for key in {file.sums for file in usable} if self._serves(key, usable)}
        return [file for file in usable if file.sums in serving]

    def write(self, start: int, tally: Tally, problems: list[Problem]) -> None:
        file = ChunkFile(start, start + tally.replicates, self.key)
        arrays = {("", "statuses"): tally.statuses}
        for problem, part in zip(problems, tally.estimands, strict=True):
            errors = part.errors
            named = {
                "errors": errors.sums,
                "widest_gap": np.array(errors.widest_gap),
                "tails": errors.tails.among(file.stop).top,
                "information_tails": errors.information_tails.among(file.stop).top,
                "undefined_intervals": part.undefined_intervals,
                "raised": part.raised,
                "midpoints": part.midpoints,
                **{f"terms {name}": sums for name, sums in part.terms.items()},
            }
            arrays |= {(problem.estimand.name, name): array for name, array in named.items()}
        self.store.write_sums(self.plan.cell, file, Sums(self.contents, arrays))

    def read(self, file: ChunkFile, problems: list[Problem], measures: Sequence[Measure]) -> Tally | None:
        """None if the file is missing or damaged."""
        stored = self.store.read_sums(self.plan.cell, file)
        if stored is None:
            return None
        methods = _places(self.contents["methods"], stored.contents["methods"])
        count, estimands = file.stop - file.start, []
        for problem in problems:
            intervals = _places(self.contents["intervals"], stored.contents["intervals"], f"{problem.place} ")
            named = {
                name: array for (of, name), array in stored.arrays.items() if of == problem.estimand.name
            }
            errors = ErrorSums(
                named["errors"],
                float(named["widest_gap"]),
                Middles.none(len(named["tails"])),
                UpperTails(count, named["tails"]),
                UpperTails(count, named["information_tails"]),
            )
            terms = {
                each.name: named[f"terms {each.name}"][:, intervals if each.of_intervals else methods]
                for each in measures
                if each.terms
            }
            estimands.append(
                EstimandTally(
                    errors.of_methods(methods),
                    terms,
                    named["undefined_intervals"][intervals],
                    named["raised"][methods],
                    named["midpoints"],
                    problem.expectations,
                )
            )
        return Tally(count, stored.arrays["", "statuses"].astype(int), estimands)

    def _serves(self, key: str, files: list[ChunkFile]) -> bool:
        if key == self.key:
            return True
        read = (self.store.read_sums(self.plan.cell, file) for file in files if file.sums == key)
        stored = next(filter(None, read), None)
        return (
            stored is not None
            and stored.contents["cell"] == self.contents["cell"]
            and all(set(self.contents[rows]) <= set(stored.contents[rows]) for rows in _ROWS)
        )


def _places(wanted: list[str], stored: list[str], prefix: str = "") -> list[int]:
    """Where each that is wanted stands, among those with the prefix."""
    among = [name for name in stored if name.startswith(prefix)]
    return [among.index(name) for name in wanted if name.startswith(prefix)]
