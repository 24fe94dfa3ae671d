"""Whether today's code still makes the replicates that a folder has stored."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...results.storage.parquet import this_machine
from ...results.storage.pieces import ChunkFile
from ...results.storage.store import Store
from ...scenarios.cells.experiment import Experiment
from ...scenarios.record import Batch, CellRecord

# In spreads of the values. Another CPU type or package version agrees only to the solver's tolerance.
SAME_MACHINE, OTHER_MACHINE = 1e-9, 1e-4
_FIRST_REPLICATES = 3
_EARLY_FILES, _ENOUGH_ROWS = 20, 1000

Arrays = Mapping[str, Any]  # by name, with one length along their last axis


def witnesses(store: Store, cell: str) -> list[ChunkFile]:
    """The longest of a cell's first files of rows, and then its last."""
    files = store.row_files(cell)
    early = sorted(
        files[:_EARLY_FILES], key=lambda file: min(file.stop - file.start, _ENOUGH_ROWS), reverse=True
    )
    return list(dict.fromkeys([*early[:1], *files[-1:]]))


def still_makes(
    experiment: Experiment, store: Store, record: CellRecord, files: list[ChunkFile], most: int | None = None
) -> bool:
    """Remake a few replicates of each file: the extreme ones, which most edits would move, and its first."""
    for file in files:
        stored = store.read_rows(record, file)
        if stored is None:
            continue
        places = _telling_places(stored, record)[:most]
        tolerance = OTHER_MACHINE if machine_changes(store, record.cell, file) else SAME_MACHINE
        remade = _rows(experiment.replicates(file.start + places))
        differing = ~_agree(_rows(stored)[:, places], remade, tolerance).all(axis=1)
        # An estimator with random numbers of its own never repeats itself, which shows nothing.
        if differing.any():
            again = _rows(experiment.replicates(file.start + places))
            if (differing & _agree(remade, again, SAME_MACHINE).all(axis=1)).any():
                return False
    return True


def share_agreeing(stored: Arrays, remade: Arrays) -> float:
    """Of their replicates, those that are equal to the solver's tolerance."""
    return float(_agree(_rows(stored), _rows(remade), OTHER_MACHINE).all(axis=0).mean())


def machine_changes(store: Store, cell: str, file: ChunkFile) -> str:
    """The CPU type and versions that made a chunk, where they are not this machine's."""
    made_with = store.made_with(cell, file) or {}
    return ", ".join(f"{key} {value}" for key, value in made_with.items() if this_machine().get(key) != value)


def _telling_places(stored: Batch, record: CellRecord) -> np.ndarray:
    estimators = [record.extras.index(f"estimator[{name}]") for name in record.estimators]
    watched = np.nan_to_num(np.vstack([stored["extras"][0, estimators], stored["narrow"][0]]))
    first = range(min(_FIRST_REPLICATES, watched.shape[1]))
    return np.array([*dict.fromkeys([*watched.argmax(axis=1), *watched.argmin(axis=1), *first])])


def _rows(arrays: Arrays) -> np.ndarray:
    """Without γ̂, which on a plateau can move far within the solver's tolerance. z stands for it."""
    names = sorted(arrays.keys() - {"gamma_hat"})
    return np.vstack([arrays[name].reshape(-1, arrays[name].shape[-1]) for name in names])


def _agree(old: np.ndarray, new: np.ndarray, tolerance: float) -> np.ndarray:
    finite = np.where(np.isfinite(old), old, 0)
    spreads = np.median(abs(finite - np.median(finite, axis=1, keepdims=True)), axis=1, keepdims=True)
    return np.isclose(old, new, tolerance, tolerance * np.maximum(spreads, 1e-8), equal_nan=True)
