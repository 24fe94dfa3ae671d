"""What a run would take: cells, time and disk."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rich.filesize import decimal as size

from ...results.storage import chunk_format
from ...results.storage.store import Store
from ...results.summary.tally import tally_chunk
from ..studies.plan import Cell, Plan
from ..units import counted, duration
from .disk_space import free_bytes
from .shards import Shard

_ROW_BYTES = 80
_FILE_BYTES = 4096
_TIMED_SIZES = 4
_TIMED_SECONDS = 0.03
# Beyond what is timed, and not shared among threads: a cell's record and summary, and a chunk's file.
_CELL_SECONDS = 0.015
_CHUNK_SECONDS = 0.001


@dataclass(frozen=True)
class Forecast:
    """`table` has a row for each scenario and n, and counts only what the folder still lacks."""

    table: pd.DataFrame
    notes: list[str]

    @classmethod
    def of(cls, plan: Plan, out: Path, jobs: int, shard: Shard) -> "Forecast":
        store = Store.find(out)
        speeds = {family[0].family: _speed(family, plan.study.base) for family in plan.families()}
        rows = []
        for cell in plan.cells:
            replicates, chunks = _lacking(cell.chunks, store.chunks(cell.id) if store else [])
            seconds = chunks and replicates * float(np.interp(cell.n, *speeds[cell.family]))
            seconds = seconds / jobs + _CELL_SECONDS + chunks * _CHUNK_SECONDS
            width = _ROW_BYTES + 8 * len(cell.experiment.extras)
            disk = _bytes(replicates, chunks, len(cell.recipe.options["estimands"]), width)
            skipped = bool(cell.experiment.skipped)
            rows.append((cell.scenario, cell.n, 1, skipped, replicates, seconds, disk / 1e6))
        columns = ["scenario", "n", "cells", "skipped", "replicates", "seconds", "megabytes"]
        table: Any = (
            pd.DataFrame(rows, columns=columns).groupby(columns[:2], sort=False, as_index=False).sum()
        )
        return cls(table.round(2), _notes(plan, table, out, jobs, shard))


def _speed(family: list[Cell], base: Path) -> tuple[list[int], list[float]]:
    """Seconds a replicate at a few of the family's n, timed on the middle cell of each."""
    sizes = sorted({cell.n for cell in family})
    timed = sorted({sizes[round(place)] for place in np.linspace(0, len(sizes) - 1, _TIMED_SIZES)})
    groups = ([cell for cell in family if cell.n == n] for n in timed)
    return timed, [_seconds_a_replicate(cells[len(cells) // 2], base) for cells in groups]


def _seconds_a_replicate(cell: Cell, base: Path) -> float:
    record = cell.experiment.record()

    def seconds(count: int) -> float:
        began = time.thread_time()
        batch = cell.experiment.simulate(0, count)
        assert batch
        chunk_format.encode(record, 0, batch)
        tally_chunk(record, cell.plan, 0, batch, base)
        return time.thread_time() - began

    seconds(2)  # compiles
    count = 8
    while (taken := min(seconds(count), seconds(count))) < _TIMED_SECONDS:
        count *= 4
    return taken / count


def _notes(plan: Plan, table: pd.DataFrame, out: Path, jobs: int, shard: Shard) -> list[str]:
    total: Any = table.sum(numeric_only=True)
    about = "at most" if any(cell.plan.precision for cell in plan.cells) else "about"
    each = f" in each of {shard.total} shards" if shard.total > 1 else ""
    skipped = [cell for cell in plan.cells if cell.experiment.skipped]
    return [
        f"{counted(len(plan.cells), 'cell')}, {len(skipped):,} skipped. Nothing was written.",
        f"Time: {about} {duration(total['seconds'] / shard.total)} with {counted(jobs, 'job')}{each}.",
        f"Disk: {about} {size(round(total['megabytes'] * 1e6))}; {out} has {size(free_bytes(out))} free.",
        *(f"Skipped: {cell.experiment.label}: {cell.experiment.skipped}" for cell in skipped),
    ]
