"""What a results folder has of its current study, and what is missing or damaged."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ...estimators.display import NotedFrame
from ...results.storage.manifest import CellPlan, Manifest
from ...results.storage.pieces import ChunkFile
from ...results.storage.store import Store
from ...results.storage.studies import choose_study, studies_in
from ...results.summary.frames import cells_frame, telling_settings
from ...results.summary.labels import told_apart
from ...results.summary.stored_cell import StoredCell
from ...scenarios.record import CellRecord
from ..units import counted

_STATES = ("done", "partial", "missing", "skipped", "damaged")
_STATE_COLUMNS = ["cell", "state", "replicates", "wanted", "note"]
_MOST_NAMED = 3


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
    return NotedFrame.of(survey.table, survey.notes)


@dataclass(frozen=True)
class Survey:
    table: pd.DataFrame
    notes: list[str]

    @classmethod
    def of(cls, folder: str | os.PathLike[str], study: str | None = None) -> "Survey":
        store = Store.open(folder)
        manifest = choose_study(store, study)
        damaged = {
            cell: [file for file in store.chunk_files(cell) if not store.is_sound(cell, file)]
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
            paths = (store.chunk_path(cell, file).relative_to(store.path) for file in damaged[cell])
            notes.extend(f"Damaged: {Path(folder) / path}" for path in paths)
        if states.keys() - {"done", "skipped"}:
            notes.append("Running the study again makes what is missing or damaged.")
        return cls(table, notes)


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
    store: Store, plan: CellPlan, record: CellRecord | None, base: Path, damaged: list[ChunkFile]
) -> dict[str, Any]:
    row = {"cell": plan.cell, "replicates": 0, "wanted": plan.replicates, "note": ""}
    if record is None:
        state = "damaged" if store.has_record(plan.cell) else "missing"
        return row | {"state": state, "note": f"its record is {state}"}
    if record.skipped:
        return row | {"state": "skipped", "wanted": 0, "note": record.skipped}

    cell = StoredCell(store, record, plan, base)
    wanted = cell.wanted()
    needed = list(cell.pieces(wanted))
    used = {piece.file for piece in needed}
    broken = [store.chunk_path(plan.cell, file).name for file in damaged if file in used]
    missing = [f"replicates {piece.start} to {piece.stop - 1}" for piece in needed if not piece.file]
    sound = [piece for piece in needed if piece.file and piece.file not in damaged]
    replicates, summed = (
        sum(piece.size for piece in each) for each in (sound, (p for p in sound if p.is_sums))
    )
    notes = [
        _listed("damaged", broken),
        _listed("missing", missing),
        f"reached precision {plan.precision:g}" if wanted < plan.replicates else "",
        f"rows are kept of {replicates - summed:,} replicates, and sums of the rest" if summed else "",
    ]
    state = "damaged" if broken else "done" if not missing else "partial" if sound else "missing"
    return row | {
        "state": state,
        "replicates": replicates,
        "wanted": wanted,
        "note": "; ".join(filter(None, notes)),
    }


def _listed(state: str, names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return f"{state}: {', '.join(names[:_MOST_NAMED])}{more}" if names else ""
