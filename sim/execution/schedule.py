"""Which chunk comes next. The cell that is furthest behind goes first, so a stopped run is even."""

import heapq
import threading
from collections.abc import Iterator
from pathlib import Path

from ...results.storage.store import Store
from ...results.summary.cell_summary import CellSummary, summarise
from ...results.summary.precision import is_precise, largest_error
from ...results.summary.tally import Tally
from ...scenarios.record import CellRecord
from ..studies.plan import Cell
from .shards import Shard
from .tasks import Outcome, Task
from .workload import Workload


class _Course:
    """One cell on its way: chunks are handed out in order, and tallied in order whenever they return."""

    def __init__(self, place: int, cell: Cell, record: CellRecord, shard: Shard) -> None:
        self.place, self.cell, self.record = place, cell, record
        self.bounds = cell.chunks
        self.waiting = shard.share(place, len(self.bounds), whole=cell.plan.precision is not None)
        self.tallied = len(self.waiting) == len(self.bounds)
        self.tally: Tally | None = None
        self.early: dict[int, Outcome] = {}
        self.owed = self.reached = 0
        self.caught_up = False
        # Chunks that start up to here are wanted, whatever those under way will show.
        self.horizon = 0.0 if cell.plan.precision else float("inf")
        self.queued = False
        self.left = self.bounds[-1][1] * len(self.waiting) / len(self.bounds) if self.waiting else 0.0

    @property
    def next_start(self) -> int | None:
        start = self.bounds[self.waiting[0]][0] if self.waiting else None
        return start if start is not None and start <= self.horizon else None

    def add(self, outcome: Outcome) -> bool:
        """Tally what is now unbroken from replicate 0. Returns whether the cell is finished."""
        self.early[outcome.bounds[0]] = outcome
        while (found := self.early.pop(self.reached, None)) and found.tally:
            self.tally = self.tally.merged(found.tally) if self.tally else found.tally
            self.reached, self.caught_up = found.bounds[1], found.fresh
            plan = self.cell.plan
            if self.reached >= plan.replicates or is_precise(self.record, plan, self.tally):
                return True
            if plan.precision:
                self._look_ahead(largest_error(self.record, plan, self.tally) / plan.precision)
        return False

    def add_early(self) -> None:
        """Tally the chunks beyond a gap too, as a reader of the folder would."""
        for _, found in sorted(self.early.items()):
            if self.tally and found.tally and not self.cell.plan.precision:
                self.tally = self.tally.merged(found.tally)

    def _look_ahead(self, shortfall: float) -> None:
        """Allow a part of the way that a standard error falling as 1/√replicates must still go."""
        factor = min(shortfall, 2.0) if shortfall > 1 else 1.0
        # Less one chunk's length, so that even the last chunk allowed ends within that part.
        length = self.bounds[self.waiting[0]][1] - self.bounds[self.waiting[0]][0] if self.waiting else 0
        self.horizon = max(self.horizon, self.reached, self.reached * factor - length)


class Schedule:
    """Hands out tasks and takes their outcomes, from any thread."""

    def __init__(
        self, store: Store, base: Path, cells: list[Cell], records: list[CellRecord], shard: Shard
    ) -> None:
        self._store, self._base = store, base
        self._lock = threading.Lock()
        self._queue: list[tuple[int, int, _Course]] = []
        self._under_way = 0
        self._halted = self._closed = False
        self._summaries: dict[str, CellSummary] = {}
        courses = (_Course(i, *pair, shard) for i, pair in enumerate(zip(cells, records, strict=True)))
        self._courses = {course.cell.id: course for course in courses if course.waiting}
        self.workload = Workload()
        for course in self._courses.values():
            self.workload.expect(course.cell.n, course.left)
            self._enqueue(course)

    @property
    def has_tasks(self) -> bool:
        return bool(self._queue) and not self._halted

    @property
    def is_finished(self) -> bool:
        return not any(course.waiting or course.owed for course in self._courses.values())

    def tasks(self, window: int) -> Iterator[Task]:
        """The tasks that are ready. It ends early when `window` outcomes are owed, which bounds memory."""
        while True:
            with self._lock:
                if not self.has_tasks or self._under_way >= window:
                    return
                task = self._next_task()
            if task:
                yield task

    def receive(self, outcome: Outcome) -> None:
        with self._lock:
            if self._closed:
                return
            self._under_way -= 1
            course = self._courses.get(outcome.cell)
            if course is None:
                return
            size = outcome.bounds[1] - outcome.bounds[0]
            course.left -= size
            course.owed -= 1
            self.workload.count(course.cell.n, size, outcome.fresh)
            if not (course.tallied and course.add(outcome)):
                self._enqueue(course)
                return
            course.waiting, course.owed = range(0), 0
            self.workload.expect(course.cell.n, -course.left)
        summary = self._summary(course)
        with self._lock:
            self._summaries[outcome.cell] = summary
            del self._courses[outcome.cell]

    def stop_reading(self) -> None:
        """Go straight on to the missing chunks, as reading the stored ones would use up the time allowed."""
        with self._lock:
            for course in self._courses.values():
                if course.caught_up or course.cell.plan.precision:
                    continue
                stored = self._stored_starts(course)
                while course.waiting and course.next_start in stored:
                    course.waiting, course.tallied, course.tally = course.waiting[1:], False, None

    def halt(self) -> None:
        """Hand out no more tasks."""
        self._halted = True

    def close(self) -> None:
        """Take no more outcomes either."""
        with self._lock:
            self._halted = self._closed = True

    def summaries(self) -> dict[str, CellSummary]:
        """After `close`: the summary of each cell whose stored chunks have all been tallied."""
        with self._lock:
            known, unfinished = dict(self._summaries), list(self._courses.values())
        for course in unfinished:
            if course.tally and (course.caught_up or course.reached not in self._stored_starts(course)):
                course.add_early()
                known[course.cell.id] = self._summary(course)
        return known

    def _stored_starts(self, course: _Course) -> set[int]:
        return {start for start, _ in self._store.chunks(course.cell.id)}

    def _summary(self, course: _Course) -> CellSummary:
        assert course.tally
        return summarise(course.record, course.cell.plan, course.tally, self._base)

    def _enqueue(self, course: _Course) -> None:
        start = course.next_start
        if start is not None and not course.queued:
            course.queued = True
            heapq.heappush(self._queue, (start, course.place, course))

    def _next_task(self) -> Task | None:
        *_, course = heapq.heappop(self._queue)
        course.queued = False
        if not course.waiting:
            return None
        bounds, course.waiting = course.bounds[course.waiting[0]], course.waiting[1:]
        self._under_way += 1
        course.owed += 1
        self._enqueue(course)
        plan = course.cell.plan if course.tallied else None
        return Task(self._store, course.cell.experiment, course.record, bounds, plan, self._base)
