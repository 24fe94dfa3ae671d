"""The one unit of work: see to it that a chunk is stored, and tally it."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from ...estimators.errors import MisspecError
from ...results.storage.chunks import Bounds, chunk_bounds
from ...results.storage.manifest import CellPlan
from ...results.storage.store import Store
from ...results.summary.tally import Tally, tally_chunk
from ...scenarios.cells import whereabouts
from ...scenarios.cells.experiment import Experiment
from ...scenarios.record import CellRecord
from ..folders.comparing import still_makes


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
    record: CellRecord
    bounds: Bounds
    plan: CellPlan | None
    base: Path

    def __call__(
        self, cancelled: Callable[[], bool] = lambda: False, *, is_remote: bool = False
    ) -> Outcome | None:
        if cancelled():
            return None
        batch = self.store.read_chunk(self.record, self.bounds)
        fresh = batch is None
        if batch is None:
            batch = self.experiment.simulate(*self.bounds, cancelled)
            if batch is None:
                return None
            self.store.check_writer("this process")
            if is_remote:
                self._check_code()
            self.store.write_chunk(self.record, self.bounds[0], batch)
        tally = self.plan and tally_chunk(self.record, self.plan, self.bounds[0], batch, self.base)
        return Outcome(self.record.cell, self.bounds, tally, fresh)

    def for_travel(self) -> "Task":
        """Work out the cell's constants once, here, or every copy sent to a worker would do so again."""
        if not self.store.chunk_path(self.record.cell, self.bounds).exists():
            self.experiment.record()
        return self

    def elsewhere(self, watched_in: Path) -> Outcome | None:
        """Run in another process, which may be on a machine that would put the chunk on its own disk."""
        with _as_worker(self.store, watched_in):
            return self(is_remote=True)

    def _check_code(self) -> None:
        """A worker may have other packages than the one before, and a file may be edited during a run."""
        first = list(chunk_bounds(self.record.n, 1))
        if self.experiment.has_python_code and not still_makes(
            self.experiment, self.store, self.record, first
        ):
            raise MisspecError(
                f"cell {self.record.cell} ({self.experiment.label}) no longer gives its stored replicates: "
                "a module or data file changed during the run, or workers have different packages. "
                "Nothing was mixed, and running again makes the cell anew"
            )


@dataclass(frozen=True)
class SpotCheck:
    """Whether a cell's first and last stored chunks are what its code makes now."""

    store: Store
    experiment: Experiment

    def __call__(self) -> tuple[str, bool]:
        cell = self.experiment.id
        chunks = self.store.chunks(cell)
        record = self.store.read_record(cell) or self.experiment.record()
        return cell, still_makes(self.experiment, self.store, record, sorted({*chunks[:1], *chunks[-1:]}))

    def elsewhere(self, watched_in: Path) -> tuple[str, bool]:
        with _as_worker(self.store, watched_in):
            return self()


@contextlib.contextmanager
def _as_worker(store: Store, watched_in: Path) -> Iterator[None]:
    if Store.find(store.path) is None:
        raise MisspecError(f"a worker cannot see {store.path}: every machine must share that folder")
    store.check_writer("a worker")
    _use_one_blas_thread()
    with whereabouts.kept_in(watched_in):
        yield


@cache
def _use_one_blas_thread() -> None:
    threadpool_limits(1)
