"""Whether today's code still makes the replicates that a folder has stored."""

import numpy as np

from ...results.storage.chunk_format import this_machine
from ...results.storage.chunks import Bounds
from ...results.storage.store import Store
from ...scenarios.cells.experiment import Experiment
from ...scenarios.record import Batch, CellRecord, arrays_in

# In spreads of the values. Another CPU type or package version agrees only to the solver's tolerance.
SAME_MACHINE, OTHER_MACHINE = 1e-9, 1e-4
_FIRST_REPLICATES = 3


def still_makes(experiment: Experiment, store: Store, record: CellRecord, chunks: list[Bounds]) -> bool:
    """Remake a few replicates of each chunk: its first, and the extreme ones, which most edits would move."""
    for bounds in chunks:
        stored = store.read_chunk(record, bounds)
        if stored is None:
            continue
        places = _telling_places(stored, record)
        tolerance = OTHER_MACHINE if machine_changes(store, record.cell, bounds) else SAME_MACHINE
        remade = _rows(experiment.replicates(bounds[0] + places))
        differing = ~_agree(_rows(stored)[:, places], remade, tolerance)
        # An estimator with random numbers of its own never repeats itself, which shows nothing.
        if differing.any():
            again = _rows(experiment.replicates(bounds[0] + places))
            if (differing & _agree(remade, again, SAME_MACHINE)).any():
                return False
    return True


def agree(stored: Batch, remade: Batch) -> bool:
    """Whether two batches are equal to the solver's tolerance."""
    return bool(_agree(_rows(stored), _rows(remade), OTHER_MACHINE).all())


def machine_changes(store: Store, cell: str, bounds: Bounds) -> str:
    """The CPU type and versions that made a chunk, where they are not this machine's."""
    made_with = store.made_with(cell, bounds) or {}
    return ", ".join(f"{key} {value}" for key, value in made_with.items() if this_machine().get(key) != value)


def _telling_places(stored: Batch, record: CellRecord) -> np.ndarray:
    estimators = [record.extras.index(f"estimator[{name}]") for name in record.estimators]
    watched = np.nan_to_num(np.vstack([stored["narrow"][0], stored["extras"][0, estimators]]))
    first = range(min(_FIRST_REPLICATES, watched.shape[1]))
    return np.unique([*first, *watched.argmin(axis=1), *watched.argmax(axis=1)])


def _rows(batch: Batch | None) -> np.ndarray:
    assert batch
    count = len(batch["z"])
    return np.vstack([array.reshape(-1, count) for _, array in sorted(arrays_in(batch).items())])


def _agree(old: np.ndarray, new: np.ndarray, tolerance: float) -> np.ndarray:
    """Row by row."""
    finite = np.where(np.isfinite(old), old, 0)
    spreads = np.median(abs(finite - np.median(finite, axis=1, keepdims=True)), axis=1, keepdims=True)
    close = np.isclose(old, new, tolerance, tolerance * np.maximum(spreads, 1e-8), equal_nan=True)
    return np.asarray(close.all(axis=1))
