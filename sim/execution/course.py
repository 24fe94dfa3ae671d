"""One cell on its way through a run: what is next to make or read of it, and its tally so far."""

import heapq
import itertools
import math
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from ...results.storage.pieces import Piece, pieces
from ...results.storage.store import Store
from ...results.summary.measures import MEASURES, SUMMED
from ...results.summary.problem import own_problems
from ...results.summary.running_tally import RunningTally
from ...results.summary.stored_sums import StoredSums
from ...scenarios.record import CellRecord
from ..studies.plan import Cell
from .shards import Shard
from .tasks import Outcome, Task
from .timer import TimeLimit

_MOST_AHEAD = 2.0  # times the replicates that a cell with a precision has


class Course:
    """Pieces are handed out in order, and tallied in order whenever they return."""

    def __init__(
        self, store: Store, base: Path, place: int, cell: Cell, record: CellRecord, shard: Shard
    ) -> None:
        self.place, self.cell = place, cell
        self._store, self._base, self._record, self._shard = store, base, record, shard
        # A cell with a precision goes to one shard whole, as that must tally it to know when to stop.
        self._is_shared = shard.total > 1 and not cell.plan.precision
        self.is_tallied = not self._is_shared
        self._sums = None
        if cell.plan.kept and cell.replicates:
            self._sums = StoredSums.of(store, cell.plan, self.tally.problems, SUMMED)
        files = [
            *store.row_files(cell.id),
            *(self._sums.files(cell.n, cell.replicates) if self._sums else ()),
        ]
        is_ours = self._is_shared or shard.takes(place, 0)
        listed = list(pieces(files, cell.replicates if is_ours else 0))
        self._later: Iterator[Piece] = iter(listed)
        self._unread = sum(piece.size for piece in listed if piece.file)
        self.left = sum(piece.size for piece in listed) / (shard.total if self._is_shared else 1)
        self._waiting: list[Piece] = []
        self._early: dict[int, Outcome] = {}
        self._seconds_a_replicate = 0.0
        self.owed = 0
        self._advance()

    @cached_property
    def tally(self) -> RunningTally:
        return RunningTally(own_problems(self._record, self.cell.plan, self._base), MEASURES, self.cell.plan)

    @property
    def has_work(self) -> bool:
        return bool(self._waiting or self.owed)

    @property
    def next_start(self) -> int | None:
        """None if there is nothing, or if what is under way may show that the precision is reached."""
        if not self._waiting:
            return None
        start = self._waiting[0].start
        if self.cell.plan.precision:
            reached, shortfall = self.tally.reached, self.tally.shortfall
            # A part of the way that a standard error falling as 1/√replicates must still go.
            sure = reached * min(shortfall, _MOST_AHEAD) if shortfall > 1 else 0
            if self._stretch_end(start) > max(self._stretch_end(reached), sure):
                return None
        return start

    def next_task(self, seconds: float, deadline: float) -> Task:
        """One that takes about so many `seconds`, or less."""
        cell, piece = self.cell, heapq.heappop(self._waiting)
        if not piece.is_sums:
            piece = self._head(piece, self._task_end(piece, seconds))
        self.owed += 1
        self._advance()
        is_whole = cell.plan.has_whole_chunks(cell.n, piece.start, piece.stop)
        is_summed = piece.is_sums or (not piece.file and is_whole and not cell.plan.keeps(piece.start))
        return Task(
            self._store,
            None if piece.file else cell.experiment,
            self._record,
            cell.plan,
            self._base,
            piece,
            TimeLimit(2 * seconds, deadline),
            self._sums if is_summed else None,
            self.is_tallied,
            self.tally.problems,
        )

    def add(self, outcome: Outcome) -> bool:
        """Tally what is now unbroken from replicate 0. Returns whether the cell is finished."""
        piece, made = outcome.piece, outcome.reached - outcome.piece.start
        self.owed -= 1
        self.left -= made
        self._unread -= piece.size if piece.file else 0
        if outcome.reached < piece.stop:
            heapq.heappush(self._waiting, Piece(outcome.reached, piece.stop))
        if outcome.seconds and made:
            self._seconds_a_replicate = outcome.seconds / made
        if not self.is_tallied:
            return False
        if made:
            self._early[piece.start] = outcome
        while not self.tally.is_finished and (found := self._early.pop(self.tally.reached, None)):
            for part in found.parts:
                self.tally.add(*part)
        if self.tally.is_finished:
            self._waiting, self.owed = [], 0
        return self.tally.is_finished

    def stop_reading(self) -> None:
        """Go straight on to what is missing. The cell is then summarised from its files."""
        if self._unread and not self.cell.plan.precision:
            self.is_tallied, self._early = False, {}
            self._waiting = sorted(piece for piece in self._waiting if not piece.file)
            self._later = (piece for piece in self._later if not piece.file)
            self._advance()

    def tallied_so_far(self) -> RunningTally | None:
        """With what lies beyond a gap too, as a reader would have it; None if some is unread."""
        if not self.is_tallied or self._unread:
            return None
        for _, found in sorted(self._early.items()):
            for part in found.parts:
                self.tally.add(*part)
        return self.tally if self.tally.reached else None

    def _advance(self) -> None:
        """Have this shard's next piece waiting."""
        while True:
            self._waiting = self._waiting or list(itertools.islice(self._later, 1))
            if not self._waiting or not self._is_shared:
                return
            stretch = self.cell.stretch(self._waiting[0].start, self._shard.total)
            if self._shard.takes(self.place, stretch.turn):
                return
            if not (piece := heapq.heappop(self._waiting)).is_sums:
                self._head(piece, stretch.stop)

    def _head(self, piece: Piece, stop: int) -> Piece:
        """`piece` up to `stop`. The rest waits."""
        if stop >= piece.stop:
            return piece
        heapq.heappush(self._waiting, piece._replace(start=stop))
        return piece._replace(stop=stop)

    def _task_end(self, piece: Piece, seconds: float) -> int:
        """A task has whole chunks, or lies within one."""
        grid, start = self.cell.grid, piece.start
        stop = min(piece.stop, self._stretch_end(start) if grid.is_bound(start) else grid.after(start))
        if not piece.file and self._seconds_a_replicate:
            end = start + math.ceil(seconds / self._seconds_a_replicate)
            if grid.is_bound(start) and not self.cell.plan.keeps(start):
                end = max(end, grid.after(start))  # only a whole chunk can be summed
            stop = min(stop, end)
        return grid.floor(stop) if grid.floor(stop) > start else stop

    def _stretch_end(self, start: int) -> int:
        return self.cell.stretch(start, self._shard.total).stop
