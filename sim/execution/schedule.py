"""Which task comes next. The cell that is furthest behind goes first, so a stopped run is even."""

import heapq
import math
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from ...results.storage.store import Store
from ...results.summary.cell_summary import CellSummary
from ...scenarios.record import CellRecord
from ..studies.plan import Cell
from .course import Course
from .disk_space import Room, piece_bytes
from .shards import Shard
from .tasks import Outcome, Task
from .workload import Workload

# A task is given this share of the run so far, within limits: a stop loses little, and files are few.
_SHARE_OF_ELAPSED, LEAST_SECONDS, MOST_SECONDS = 1 / 16, 2, 20


class Schedule:
    """Hands out tasks and takes their outcomes, from any thread. None begins after the `deadline`."""

    def __init__(
        self,
        store: Store,
        base: Path,
        cells: list[tuple[Cell, CellRecord]],
        shard: Shard,
        deadline: float = math.inf,
    ) -> None:
        self._began, self._deadline = time.monotonic(), deadline
        self._lock = threading.Lock()
        self._queue: list[tuple[int, int, Course]] = []
        self._queued: set[int] = set()
        self._under_way: dict[tuple[str, int], int] = {}  # the bytes that each task will write
        self._halted = self._closed = self.is_out_of_disk = False
        self._summaries: dict[str, CellSummary] = {}
        self._room = Room(store.path, [cell for cell, _ in cells])
        courses = (Course(store, base, i, *pair, shard) for i, pair in enumerate(cells))
        self._courses = {course.cell.id: course for course in courses if course.has_work}
        self.workload = Workload()
        for course in self._courses.values():
            self.workload.expect(course.cell.n, course.left)
            self._enqueue(course)

    @property
    def has_tasks(self) -> bool:
        return bool(self._queue) and not self._halted and time.time() < self._deadline

    @property
    def is_finished(self) -> bool:
        return not any(course.has_work for course in self._courses.values())

    def tasks(self, window: int) -> Iterator[Task]:
        """The tasks that are ready. It ends early when `window` outcomes are owed, which bounds memory."""
        while True:
            with self._lock:
                if not self.has_tasks or len(self._under_way) >= window:
                    return
                task = self._next_task()
            if task:
                yield task

    def receive(self, outcome: Outcome) -> None:
        with self._lock:
            if self._closed:
                return
            del self._under_way[outcome.cell, outcome.piece.start]
            course = self._courses.get(outcome.cell)
            if course is None:
                return
            made = outcome.reached - outcome.piece.start
            self.workload.count(course.cell.n, made, fresh=outcome.seconds is not None)
            if not course.add(outcome):
                self._enqueue(course)
                return
            self.workload.expect(course.cell.n, -course.left)
        summary = course.tally.summary()
        with self._lock:
            self._summaries[outcome.cell] = summary
            del self._courses[outcome.cell]

    def stop_reading(self) -> None:
        """Go straight on to the missing chunks, as reading the stored ones would use up the time allowed."""
        with self._lock:
            for course in self._courses.values():
                course.stop_reading()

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
            known, unfinished = dict(self._summaries), dict(self._courses)
        tallies = {cell: course.tallied_so_far() for cell, course in unfinished.items()}
        return known | {cell: tally.summary() for cell, tally in tallies.items() if tally}

    def _enqueue(self, course: Course) -> None:
        if course.place not in self._queued and (start := course.next_start) is not None:
            self._queued.add(course.place)
            heapq.heappush(self._queue, (start, course.place, course))

    def _next_task(self) -> Task | None:
        *_, course = heapq.heappop(self._queue)
        self._queued.remove(course.place)
        if course.next_start is None:
            return None
        seconds = min(max(_SHARE_OF_ELAPSED * (time.monotonic() - self._began), LEAST_SECONDS), MOST_SECONDS)
        task = course.next_task(seconds, self._deadline)
        size = 0 if task.piece.file else piece_bytes(course.cell, task.piece, is_summed=task.sums is not None)
        if size and not self._room.allows(size + sum(self._under_way.values())):
            self._halted = self.is_out_of_disk = True
            return None
        self._under_way[course.cell.id, task.piece.start] = size
        self._enqueue(course)
        return task
