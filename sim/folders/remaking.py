"""Making stored replicates again, from the results folder alone."""

import os
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ...estimators.errors import MisspecError
from ...results.storage import chunk_format
from ...results.storage.chunk_format import Arrays
from ...results.storage.chunks import Bounds
from ...results.storage.store import Store
from ..studies.limits import MOST_REPLICATES
from ..studies.recipe import remake
from ..studies.values import whole

SOUND_RESULTS = ("identical", "agrees")
# Another CPU type or package version agrees only to the solver's tolerance.
_TOLERANCE_IN_SPREADS = 1e-4


def sample(folder: str | os.PathLike[str], cell: str, replicate: int) -> pd.DataFrame:
    """The data of one replicate, counted from 0. `cell` is a cell's id or its first digits."""
    store = Store.open(folder)
    matches = [stored for stored in store.stored_cells() if stored.startswith(str(cell).strip().lower())]
    if len(matches) != 1:
        how_many = f"{len(matches)} cells start" if matches else "no cell starts"
        raise MisspecError(f"in {folder}, {how_many} with {cell!r}; `misspec status` lists their ids")
    try:
        replicate = whole(0, MOST_REPLICATES)(replicate)
    except MisspecError as error:
        raise MisspecError(f"replicate: {error}") from None
    record = store.read_record(matches[0])
    if record is None:
        raise MisspecError(f"the record of cell {matches[0]} is damaged; running its study again remakes it")
    if record["skipped"]:
        raise MisspecError(f"cell {matches[0]} has no samples, as it was skipped: {record['skipped']}")
    with threadpool_limits(1):
        return remake(store, record).sample(replicate)


def verify(folder: str | os.PathLike[str], chunks: int = 5) -> pd.DataFrame:
    """Remake some chunks, spread over the current study, and check the checksums of the rest.

    `result` is identical, agrees (made elsewhere, and equal to the solver's tolerance), differs or damaged.
    """
    if chunks < 1:
        raise MisspecError(f"chunks must be at least 1, not {chunks}")
    store = Store.open(folder)
    stored = [
        (plan.cell, bounds) for plan in store.read_manifest().cells for bounds in store.chunks(plan.cell)
    ]
    if not stored:
        raise MisspecError(f"{folder} has no replicates to verify yet")
    chosen = {round(place) for place in np.linspace(0, len(stored) - 1, min(chunks, len(stored)))}
    rows = [
        (cell, *bounds, *_check(store, cell, bounds))
        for place, (cell, bounds) in enumerate(stored)
        if place in chosen or not store.is_sound(cell, bounds)
    ]
    return pd.DataFrame(rows, columns=["cell", "start", "stop", "result", "note"])


def _check(store: Store, cell: str, bounds: Bounds) -> tuple[str, str]:
    record = store.read_record(cell)
    stored = record and store.read_chunk(record, bounds)
    if not record or not stored:
        return "damaged", "running the study again remakes it"
    try:
        with threadpool_limits(1):
            remade = remake(store, record).simulate(*bounds)
    except MisspecError as error:
        return "differs", str(error)
    assert remade
    unequal = [name for name in stored if not np.array_equal(stored[name], remade[name], equal_nan=True)]
    if not unequal:
        return "identical", ""
    then, now = store.made_with(cell, bounds) or {}, chunk_format.this_machine()
    changes = ", ".join(f"{key} {value}" for key, value in then.items() if now.get(key) != value)
    if changes and all(_close(stored, remade, name) for name in unequal):
        return "agrees", f"made with {changes}"
    return "differs", f"in {', '.join(unequal)}" + (f"; made with {changes}" if changes else "")


def _close(stored: Arrays, remade: Arrays, name: str) -> bool:
    def agree(old: Any, new: Any) -> bool:
        finite = old[np.isfinite(old)]
        spread = np.median(np.abs(finite - np.median(finite))) if finite.size else 0.0
        tolerance = _TOLERANCE_IN_SPREADS
        return np.allclose(old, new, rtol=tolerance, atol=tolerance * max(spread, 1e-8), equal_nan=True)

    length = stored[name].shape[-1]
    return all(map(agree, stored[name].reshape(-1, length), remade[name].reshape(-1, length)))
