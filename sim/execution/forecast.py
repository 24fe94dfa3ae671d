"""What a run would take: cells, time and disk."""

import itertools
import math
import tempfile
import time
from collections.abc import Hashable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from rich.filesize import decimal as size
from threadpoolctl import threadpool_limits

from ...estimators.display import NotedFrame
from ...results.storage.chunks import most_rows
from ...results.storage.pieces import Piece
from ...results.storage.store import Store
from ...results.summary.measures import MEASURES, SUMMED
from ...results.summary.problem import own_problems
from ...results.summary.running_tally import RunningTally
from ...results.summary.stored_sums import StoredSums
from ...scenarios.cells.python_estimators import prints_to_stderr
from ..studies.plan import Cell, Plan
from ..studies.study import Study
from ..units import counted, duration
from .disk_space import SUMMARY_BYTES, bytes_to_fill, files_of, free_bytes, lacking
from .preparation import rehearse
from .schedule import LEAST_SECONDS
from .shards import Shard
from .tasks import Outcome, Task
from .timer import TimeLimit
from .workers import suits_processes

_TIMED_SIZES = 4
_TIMED_SECONDS = 0.05
_CLOSING_SECONDS, _SECONDS_A_ROW = 0.1, 0.0002  # for the summary's file and its table
_SHARING = 1.1  # how much slower a core is when all are busy
_PROCESS_SECONDS, _PROCESS_TASK_SECONDS = 1.5, 0.01  # for a worker to start, and to be sent a task


class Costs(NamedTuple):
    """In seconds. Only those of replicates are shared among threads."""

    cell: float  # its record and its summary
    file: float
    row: float  # a replicate whose row is kept
    summed: float  # one of which only sums are


@dataclass(frozen=True)
class Forecast:
    """`table` has a row for each scenario and n, and counts only what the folder still lacks."""

    table: pd.DataFrame
    notes: list[str]

    def __repr__(self) -> str:
        return repr(NotedFrame.of(self.table, self.notes))

    def _repr_html_(self) -> str | None:
        return NotedFrame.of(self.table, self.notes)._repr_html_()

    @classmethod
    def of(cls, study: Study, out: Path, jobs: int, shard: Shard) -> "Forecast":
        began = time.perf_counter()
        plan, store, rows = Plan.of(study), Store.find(out), []
        planning, in_processes = time.perf_counter() - began, suits_processes(plan, jobs, math.inf)
        with threadpool_limits(1), prints_to_stderr():
            for _, family in itertools.groupby(plan.cells, lambda cell: cell.family):
                if first := next((cell for cell in family if not cell.experiment.skipped), None):
                    rehearse(first, study.base)
            began = time.perf_counter() - planning  # compiling is left out
            gaps = {
                cell.id: [] if cell.experiment.skipped else lacking(store, cell, study.base)
                for cell in plan.cells
            }
            setting_up = time.perf_counter() - began + _CLOSING_SECONDS + _PROCESS_SECONDS * in_processes
            costs = _costs([cell for cell in plan.cells if gaps[cell.id]], study.base)
        files = sum(count for cell in plan.cells for _, count in files_of(cell, gaps[cell.id]))
        for cell in plan.cells:
            seconds = setting_up / len(plan.cells) + _SECONDS_A_ROW * cell.summary_rows
            if gaps[cell.id]:
                seconds += _seconds(cell, gaps[cell.id], costs[cell.id], jobs, files, in_processes)
            replicates = sum(gap.size for gap in gaps[cell.id])
            disk = bytes_to_fill(cell, gaps[cell.id]) + SUMMARY_BYTES * bool(files) / len(plan.cells)
            rows.append(
                (cell.scenario, cell.n, 1, bool(cell.experiment.skipped), replicates, seconds, disk / 1e6)
            )
        columns = ["scenario", "n", "cells", "skipped", "replicates", "seconds", "megabytes"]
        table: Any = (
            pd.DataFrame(rows, columns=columns).groupby(columns[:2], sort=False, as_index=False).sum()
        )
        return cls(table.round(2), _notes(plan, table, out, jobs, shard))


def _seconds(
    cell: Cell, gaps: list[Piece], costs: Costs, jobs: int, all_files: int, in_processes: bool
) -> float:
    files, work = 0, 0.0
    for piece, count in files_of(cell, gaps):
        files += count
        work += count * piece.size * (costs.row if cell.plan.keeps(piece.start) else costs.summed)
    # Long tasks are cut, so that only a study of few short ones leaves cores idle.
    busy = jobs if work > LEAST_SECONDS * files else min(jobs, all_files)
    work *= _SHARING if busy > 1 else 1
    if in_processes:
        return costs.cell + (work + files * (costs.file + _PROCESS_TASK_SECONDS)) / busy
    return costs.cell + files * costs.file + work / busy


def _costs(cells: list[Cell], base: Path) -> dict[str, Costs]:
    """Of each cell, from the middle ones of its kind at a few of their n."""
    kinds: dict[Hashable, dict[int, list[Cell]]] = {}
    for cell in cells:
        kind = cell.family, cell.experiment.setting.model.identity, cell.row_bytes, cell.experiment.z
        kinds.setdefault(kind, {}).setdefault(cell.n, []).append(cell)
    costs = {}
    for by_n in kinds.values():
        sizes = sorted(by_n)
        timed = sorted({sizes[round(place)] for place in np.linspace(0, len(sizes) - 1, _TIMED_SIZES)})
        found = np.array([_timed(by_n[n][len(by_n[n]) // 2], base) for n in timed])
        for cell in itertools.chain(*by_n.values()):
            costs[cell.id] = Costs(*(float(np.interp(cell.n, timed, each)) for each in found.T))
    return costs


def _timed(cell: Cell, base: Path) -> Costs:
    """By running its tasks in a folder of their own."""
    began = time.perf_counter()
    record = cell.experiment.record()
    recording = time.perf_counter() - began
    problems = own_problems(record, cell.plan, base)

    def task(count: int, *, summed: bool = False) -> tuple[float, Outcome | None]:
        """One chunk of that length; the second, as the first replicates of a cell come in short ones."""
        plan = replace(
            cell.plan, chunk=count, replicates=2 * count, precision=None, kept=count if summed else None
        )
        with tempfile.TemporaryDirectory() as folder:
            store = Store.create(folder, durable=False)  # a busy disk can take seconds to sync
            sums = StoredSums.of(store, plan, problems, SUMMED) if summed else None
            began = time.perf_counter()
            outcome = Task(
                store,
                cell.experiment,
                record,
                plan,
                base,
                Piece(count, 2 * count),
                TimeLimit(),
                sums,
                problems=problems,
            )()
            return time.perf_counter() - began, outcome

    running, (_, first) = RunningTally(problems, MEASURES, cell.plan), task(1)
    assert first
    began = time.perf_counter()
    running.add(*first.parts[0])
    running.summary()
    summarising = time.perf_counter() - began

    count, most = 1, min(cell.plan.replicates, most_rows(cell.row_bytes))
    alone = taken = task(count)[0]
    while taken < _TIMED_SECONDS and count < most:
        count = min(4 * count, most)
        taken = task(count)[0]
    if count == 1:
        return Costs(recording + summarising, 0, taken, taken)
    row = max(min(taken, task(count)[0]) - alone, 0) / (count - 1)
    summed = row if cell.plan.kept is None else min(task(count, summed=True)[0] for _ in range(2)) / count
    return Costs(recording + summarising, max(alone - row, 0), row, summed)


def _notes(plan: Plan, table: pd.DataFrame, out: Path, jobs: int, shard: Shard) -> list[str]:
    total: Any = table.sum(numeric_only=True)
    about = "at most" if any(cell.plan.precision for cell in plan.cells) else "about"
    each = f" in each of {shard.total} shards" if shard.total > 1 else ""
    skipped = [cell for cell in plan.cells if cell.experiment.skipped]
    why_skipped = [f"Skipped: {cell.experiment.label}: {cell.experiment.skipped}" for cell in skipped]
    kept = [cell.plan.kept for cell in plan.cells if cell.plan.kept]
    rows = f"Rows: {counted(len(kept), 'cell')} keep those of their first {min(kept, default=0):,} replicates"
    if not total["replicates"]:
        return [
            f"{counted(len(plan.cells), 'cell')}, {len(skipped):,} skipped. {out} lacks no replicate.",
            *why_skipped,
        ]
    return [
        f"{counted(len(plan.cells), 'cell')}, {len(skipped):,} skipped. Nothing was written.",
        f"Time: {about} {duration(total['seconds'] / shard.total)} with {counted(jobs, 'job')}{each}.",
        f"Disk: {about} {size(round(total['megabytes'] * 1e6))}; {out} has {size(free_bytes(out))} free.",
        *([f"{rows} or more, and sums of the rest; the key `keep` sets how many."] if kept else []),
        *why_skipped,
    ]
