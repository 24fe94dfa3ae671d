"""The one unit of work: see to it that a chunk is stored, and tally it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from ...estimators.errors import MisspecError
from ...results.storage.chunk_format import Record
from ...results.storage.chunks import Bounds
from ...results.storage.manifest import CellPlan
from ...results.storage.store import Store
from ...results.summary.tally import Tally, tally_chunk
from ...scenarios.cells.experiment import Experiment


class Outcome(NamedTuple):
    cell: str
    bounds: Bounds
    tally: Tally | None
    fresh: bool


@dataclass(frozen=True)
class Task:
    """`base` is the folder of the user's rule files. Without a `plan`, the chunk is not tallied."""

    store: Store
    experiment: Experiment
    record: Record
    bounds: Bounds
    plan: CellPlan | None
    base: Path

    def __call__(self, cancelled: Callable[[], bool] = lambda: False) -> Outcome | None:
        if cancelled():
            return None
        arrays = self.store.read_chunk(self.record, self.bounds)
        fresh = arrays is None
        if arrays is None:
            arrays = self.experiment.simulate(*self.bounds, cancelled)
            if arrays is None:
                return None
            self.store.write_chunk(self.record, self.bounds[0], arrays)
        tally = self.plan and tally_chunk(self.record, self.plan, self.bounds[0], arrays, self.base)
        return Outcome(self.record["cell"], self.bounds, tally, fresh)

    def for_travel(self) -> "Task":
        """Work out the cell's constants once, here, or every copy sent to a worker would do so again."""
        if not self.store.chunk_path(self.record["cell"], self.bounds).exists():
            self.experiment.record()
        return self

    def elsewhere(self) -> Outcome | None:
        """Run in another process, which may be on a machine that would put the chunk on its own disk."""
        if Store.find(self.store.path) is None:
            raise MisspecError(f"a worker cannot see {self.store.path}: every machine must share that folder")
        _use_one_blas_thread()
        return self()


@cache
def _use_one_blas_thread() -> None:
    threadpool_limits(1)
