"""The one unit of work: see to it that a piece of a cell is stored, and tally it."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from ...estimators.errors import MisspecError
from ...results.storage.manifest import CellPlan
from ...results.storage.pieces import ChunkFile, Piece
from ...results.storage.store import Store
from ...results.summary.measures import MEASURES, SUMMED
from ...results.summary.problem import Problem, own_problems
from ...results.summary.running_tally import RunningTally
from ...results.summary.stored_sums import StoredSums
from ...results.summary.tally import Tally, tally_chunk
from ...scenarios.cells import whereabouts
from ...scenarios.cells.experiment import Experiment
from ...scenarios.record import Batch, CellRecord
from ..folders.comparing import still_makes, witnesses
from .timer import TimeLimit, Timer

_LONGEST_CHUNK_SECONDS = 40  # after which even a chunk that was to be summed is stored as far as it got
_WORTH_KEEPING_SECONDS = 1
_CHEAP_SECONDS, _CHECKED_ONE_IN = 0.005, 16  # for a replicate, and of those that cost more


class Outcome(NamedTuple):
    """`piece` is stored up to `reached`. `parts` are its tallies or, short of a whole chunk, its rows."""

    cell: str
    piece: Piece
    reached: int
    parts: list[tuple[int, Batch | Tally]]
    seconds: float | None = None  # of simulating, unless it was found stored


@dataclass(frozen=True)
class Task:
    """`base` is the folder of the user's rule files. With `sums`, those are stored in place of rows."""

    store: Store
    experiment: Experiment | None  # needed only if the piece has no file
    record: CellRecord
    plan: CellPlan
    base: Path
    piece: Piece
    limit: TimeLimit
    sums: StoredSums | None = None
    is_tallied: bool = True
    problems: list[Problem] | None = None  # if they are at hand

    def __call__(
        self, cancelled: Callable[[], bool] = lambda: False, *, is_remote: bool = False
    ) -> Outcome | None:
        if cancelled():
            return None
        cell, (start, stop, listed) = self.record.cell, self.piece
        # Another run may have stored it since the folder was listed.
        file = listed or ChunkFile(start, stop, self.sums.key if self.sums else "")
        if (found := self._read(file)) is not None:
            return Outcome(cell, self.piece, stop, self._tallied(start, found))
        if listed:
            self.store.discard(cell, file)
            return Outcome(cell, self.piece, start, [])

        timer, experiment = Timer(self.limit, cancelled), self.experiment
        assert experiment
        if self.sums:
            tally, rows = self._summed(experiment, timer)
        else:
            tally, rows = None, experiment.simulate(start, stop, timer.is_out)
        seconds, summed = timer.elapsed, tally.replicates if tally else 0
        if cancelled():
            return None
        reached, parts = start + summed + (len(rows["z"]) if rows else 0), []
        self.store.check_writer("this process")
        if is_remote and reached > start:
            self._check_code(experiment, reached, seconds)
        if tally and self.sums:
            self.sums.write(start, tally, self._problems)
            parts += self._tallied(start, tally)
        if rows:
            self.store.write_rows(self.record, start + summed, rows)
            parts += self._tallied(start + summed, rows)
        return Outcome(cell, self.piece, reached, parts, seconds)

    def for_travel(self) -> "Task":
        """Work out the cell's constants once, here, or every copy sent to a worker would do so again."""
        if self.experiment:
            self.experiment.record()
        return replace(self, problems=None)

    def elsewhere(self, watched_in: Path) -> Outcome | None:
        """Run in another process, which may be on a machine that would put the chunk on its own disk."""
        with _as_worker(self.store, watched_in):
            return self(is_remote=True)

    @cached_property
    def _problems(self) -> list[Problem]:
        return self.problems or own_problems(self.record, self.plan, self.base)

    def _read(self, file: ChunkFile) -> Batch | Tally | None:
        if self.sums:
            return self.sums.read(file, self._problems, MEASURES)
        return self.store.read_piece(self.record, self.piece._replace(file=file))

    def _summed(self, experiment: Experiment, timer: Timer) -> tuple[Tally | None, Batch | None]:
        """The tally of the chunks that were finished, and the rows of one that was too slow to finish."""
        total = None
        for start, stop in self.plan.grid(self.record.n).cut(self.piece.start, self.piece.stop):
            before = timer.elapsed
            rows = experiment.simulate(start, stop, partial(timer.is_out, _LONGEST_CHUNK_SECONDS))
            if len(rows["z"]) < stop - start:
                return total, rows if timer.elapsed - before > _WORTH_KEEPING_SECONDS else None
            tally = tally_chunk(self._problems, SUMMED, self.plan, start, rows)
            total = total.merged(tally) if total else tally
            if timer.is_out():
                break
        return total, None

    def _tallied(self, start: int, replicates: Batch | Tally) -> list[tuple[int, Batch | Tally]]:
        """Part of a chunk is handed over as it is, to be summed with the rest of that chunk."""
        if not self.is_tallied:
            return []
        if not isinstance(replicates, Tally):
            stop = start + len(replicates["z"])
            if self.plan.has_whole_chunks(self.record.n, start, stop):
                running = RunningTally(self._problems, MEASURES, self.plan, stop)
                running.add(start, replicates)
                replicates = running.total() or replicates
        return [(start, replicates)]

    def _check_code(self, experiment: Experiment, reached: int, seconds: float) -> None:
        """A worker may have other packages than the one before, and a file may be edited during a run."""
        start, most = self.piece.start, None
        if seconds > _CHEAP_SECONDS * (reached - start):
            most = reached // _CHECKED_ONE_IN - start // _CHECKED_ONE_IN
        if not experiment.has_python_code or most == 0:
            return
        witness = witnesses(self.store, self.record.cell)[:1]
        if not still_makes(experiment, self.store, self.record, witness, most):
            raise MisspecError(
                f"cell {self.record.cell} ({experiment.label}) no longer gives its stored replicates: "
                "a module or data file changed during the run, or workers have different packages. "
                "Nothing was mixed, and running again makes the cell anew"
            )


@dataclass(frozen=True)
class SpotCheck:
    """Whether a cell's first and last stored rows are what its code makes now."""

    store: Store
    experiment: Experiment

    def __call__(self) -> tuple[str, bool]:
        cell = self.experiment.id
        record = self.store.read_record(cell) or self.experiment.record()
        return cell, still_makes(self.experiment, self.store, record, witnesses(self.store, cell))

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
