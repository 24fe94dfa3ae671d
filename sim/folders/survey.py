"""What a results folder has of its current study, and what is missing or damaged."""

import itertools
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ...results.storage.chunks import Bounds, chunk_bounds
from ...results.storage.manifest import CellPlan, Manifest
from ...results.storage.store import Store
from ...results.storage.studies import choose_study, studies_in
from ...results.summary.frames import cells_frame, telling_settings
from ...results.summary.labels import told_apart
from ...results.summary.precision import is_precise
from ...results.summary.tally import tally_chunk
from ...scenarios.record import CellRecord
from ..units import counted

_STATES = ("done", "partial", "missing", "skipped", "damaged")
_STATE_COLUMNS = ["cell", "state", "replicates", "wanted", "note"]
_NAMED_CHUNKS = 3


def status(folder: str | os.PathLike[str], study: str | None = None) -> pd.DataFrame:
    """What a results folder has of a study. It checks every checksum.

    Parameters
    ----------
    folder : path
    study : str, optional
        The name or id of one of its studies. By default the last that was run.

    Returns
    -------
    DataFrame
        A row for each cell, whose `state` is done, partial, missing, skipped or damaged.
        ``attrs["notes"]`` lists the folder's studies.
    """
    survey = Survey.of(folder, study)
    survey.table.attrs["notes"] = survey.notes
    return survey.table


@dataclass(frozen=True)
class Survey:
    table: pd.DataFrame
    notes: list[str]

    @classmethod
    def of(cls, folder: str | os.PathLike[str], study: str | None = None) -> "Survey":
        store = Store.open(folder)
        manifest = choose_study(store, study)
        damaged = {
            cell: [bounds for bounds in store.chunks(cell) if not store.is_sound(cell, bounds)]
            for cell in {*store.stored_cells(), *(plan.cell for plan in manifest.cells)}
        }
        base = store.input_path(manifest.inputs)
        started = told_apart([record for plan in manifest.cells if (record := store.read_record(plan.cell))])
        records = {record.cell: record for record in started}
        rows = [
            _row(store, plan, records.get(plan.cell), base, damaged[plan.cell]) for plan in manifest.cells
        ]
        table = _labels(started).merge(pd.DataFrame(rows, columns=_STATE_COLUMNS), on="cell", how="right")

        states = Counter(table["state"])
        tally = ", ".join(f"{states[state]:,} {state}" for state in _STATES if states[state])
        notes = [f"{counted(len(table), 'cell')}: {tally}."]
        if len(kept := studies_in(store)) > 1:
            notes.append(
                f"This is the study {manifest.name} ({manifest.id}). --study picks one by name or id:"
            )
            notes += [f"{each.name} ({each.id}): {_outline(store, each)}" for each in kept]
        for cell in sorted(damaged):
            paths = (store.chunk_path(cell, bounds).relative_to(store.path) for bounds in damaged[cell])
            notes.extend(f"Damaged: {Path(folder) / path}" for path in paths)
        if states.keys() - {"done", "skipped"}:
            notes.append("Running the study again makes what is missing or damaged.")
        return cls(table, notes)


def reaches_precision(store: Store, record: CellRecord, plan: CellPlan, base: Path) -> int | None:
    """The chunk bound at which the stored replicates are precise enough, if there is one."""
    tally = None
    for bounds in chunk_bounds(record.n, plan.replicates) if plan.precision else []:
        batch = store.read_chunk(record, bounds)
        if batch is None:
            break
        part = tally_chunk(record, plan, bounds[0], batch, base)
        tally = tally.merged(part) if tally else part
        if is_precise(record, plan, tally):
            return min(bounds[1], plan.replicates)
    return None


def _labels(records: list[CellRecord]) -> pd.DataFrame:
    """What tells the cells apart."""
    cells = cells_frame(records).drop_duplicates("cell")
    telling = telling_settings(cells)
    if cells.a.isna().any() or cells.duplicated(["scenario", "n", "a", *telling]).any():
        telling.append("departure")
    return cells.reindex(columns=["cell", "scenario", "n", "a", *telling]).astype({"n": "Int64"})


def _outline(store: Store, manifest: Manifest) -> str:
    records = [record for plan in manifest.cells if (record := store.read_record(plan.cell))]
    scenarios = ", ".join(dict.fromkeys(record.scenario for record in records))
    sizes = ", ".join(map(str, sorted({record.n for record in records})))
    return f"{counted(len(manifest.cells), 'cell')} of {scenarios} at n = {sizes}"


def _row(
    store: Store, plan: CellPlan, record: CellRecord | None, base: Path, damaged: list[Bounds]
) -> dict[str, Any]:
    row = {"cell": plan.cell, "replicates": 0, "wanted": plan.replicates, "note": ""}
    if record is None:
        state = "damaged" if store.has_record(plan.cell) else "missing"
        return row | {"state": state, "note": f"its record is {state}"}
    if record.skipped:
        return row | {"state": "skipped", "wanted": 0, "note": record.skipped}

    wanted = reaches_precision(store, record, plan, base) or plan.replicates
    needed = chunk_bounds(record.n, wanted)
    stored = {bounds for bounds in store.chunks(plan.cell) if bounds[0] < wanted}
    broken = [bounds for bounds in damaged if bounds in stored]
    missing = list(itertools.islice((bounds for bounds in needed if bounds not in stored), _NAMED_CHUNKS))
    replicates = sum(min(stop, wanted) - start for start, stop in stored.difference(broken))

    def named(state: str, chunks: list[Bounds], count: int) -> str:
        names = ", ".join(store.chunk_path(plan.cell, bounds).name for bounds in chunks[:_NAMED_CHUNKS])
        more = f" and {count - _NAMED_CHUNKS:,} more" if count > _NAMED_CHUNKS else ""
        return f"{state}: {names}{more}" if count else ""

    notes = [
        named("damaged", broken, len(broken)),
        named("missing", missing, len(needed) - len(stored)),
        f"reached precision {plan.precision:g}" if wanted < plan.replicates else "",
    ]
    state = "damaged" if broken else "done" if not missing else "partial" if stored else "missing"
    return row | {
        "state": state,
        "replicates": replicates,
        "wanted": wanted,
        "note": "; ".join(filter(None, notes)),
    }
