"""Making stored replicates again, from the results folder alone."""

import os

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ...estimators.errors import MisspecError
from ...estimators.release import release
from ...results.statistics.estimates import percent
from ...results.storage.pieces import ChunkFile
from ...results.storage.recipe import remake
from ...results.storage.store import Store
from ...results.storage.studies import choose_study
from ...results.summary.running_tally import RunningTally
from ...results.summary.stored_cell import Request, StoredCell
from ...results.summary.stored_sums import StoredSums
from ...results.summary.tally import Tally
from ...scenarios.cells.experiment import Experiment
from ...scenarios.record import CellRecord, arrays_in
from ..studies.limits import MOST_REPLICATES
from ..studies.values import whole
from .comparing import OTHER_MACHINE, Arrays, machine_changes, share_agreeing

_AT_ANOTHER_MAXIMUM = 0.002  # the share of fits that other rounding may send there, where there are several
SOUND_RESULTS = ("identical", "agrees", "not remade")


def sample(folder: str | os.PathLike[str], cell: str, replicate: int) -> pd.DataFrame:
    """Draw the data of one stored replicate again.

    Parameters
    ----------
    folder : path
    cell : str
        A cell's id, or its first digits.
    replicate : int
        Counted from 0.

    Returns
    -------
    DataFrame
        The data columns and covariates, ready for `fit`.
    """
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
    if record.skipped:
        raise MisspecError(f"cell {matches[0]} has no samples, as it was skipped: {record.skipped}")
    with threadpool_limits(1):
        experiment = remake(store, record, samples_only=True)
        if not _draws_as_stored(experiment, store, record):
            raise MisspecError(
                f"cell {record.cell} cannot be remade: its inputs have changed, "
                "or it was made by a release of misspec that drew differently"
            )
        return experiment.sample(replicate)


def verify(folder: str | os.PathLike[str], chunks: int = 5, study: str | None = None) -> pd.DataFrame:
    """Remake some chunks from the folder's own inputs, and check the checksums of the rest.

    Parameters
    ----------
    folder : path
    chunks : int
        How many to remake, spread over the study.
    study : str, optional
        As for `status`.

    Returns
    -------
    DataFrame
        A row for each chunk, whose `result` is identical, agrees (made elsewhere, and equal to the solver's
        tolerance), not remade (sound, but from a release that drew or fitted otherwise), differs or damaged.
    """
    if chunks < 1:
        raise MisspecError(f"chunks must be at least 1, not {chunks}")
    store = Store.open(folder)
    manifest = choose_study(store, study)
    base, cells = store.input_path(manifest.inputs), {}
    for plan in manifest.cells:
        record = store.read_record(plan.cell)
        cells[plan.cell] = record and StoredCell(store, record, plan, base)
    stored = [(cell, file) for cell in cells for file in store.chunk_files(cell)]
    if not stored:
        raise MisspecError(f"{folder} has no replicates to verify yet")
    # Later files of sums take up to a minute each.
    first_sums = {(id_, _first_sums(cell)) for id_, cell in cells.items() if cell}
    quick = [pair for pair in stored if not pair[1].sums or pair in first_sums]
    chosen = {quick[round(place)] for place in np.linspace(0, len(quick) - 1, min(chunks, len(quick)))}
    rows = [
        (cell, file.start, file.stop, *_check(store, cells[cell], file))
        for cell, file in stored
        if (cell, file) in chosen or not store.is_sound(cell, file)
    ]
    return pd.DataFrame(rows, columns=["cell", "start", "stop", "result", "note"])


def _first_sums(cell: StoredCell) -> ChunkFile | None:
    return next((piece.file for piece in cell.pieces(cell.plan.replicates) if piece.is_sums), None)


def _check(store: Store, cell: StoredCell | None, file: ChunkFile) -> tuple[str, str]:
    if cell is None or not store.is_sound(cell.record.cell, file):
        return "damaged", "running the study again remakes it"
    record = cell.record
    changes = machine_changes(store, record.cell, file)
    is_older = record.release != release()
    other_release = (
        f"its checksum is sound, but this release cannot remake what misspec {record.release} made"
    )
    try:
        with threadpool_limits(1):
            experiment = remake(store, record)
            stored, remade = (_both_sums if file.sums else _both_rows)(store, cell, experiment, file)
    except MisspecError as error:
        return ("not remade", f"{other_release}: {error}") if is_older else ("differs", str(error))
    unequal = [name for name, array in stored.items() if not np.array_equal(array, remade[name], True)]
    if not unequal:
        return "identical", ""
    if (changes or is_older) and (share := share_agreeing(stored, remade)) >= 1 - _AT_ANOTHER_MAXIMUM:
        but = "" if share == 1 else f"; {percent(1 - share)} of its fits end at another maximum"
        return "agrees", f"made with {changes or f'misspec {record.release}'}{but}"
    if is_older and experiment.id != record.cell:
        return "not remade", other_release
    return "differs", f"in {', '.join(unequal)}" + (f"; made with {changes}" if changes else "")


def _both_rows(
    store: Store, cell: StoredCell, experiment: Experiment, file: ChunkFile
) -> tuple[Arrays, Arrays]:
    stored = store.read_rows(cell.record, file)
    assert stored
    return arrays_in(stored), arrays_in(experiment.simulate(file.start, file.stop))


def _both_sums(
    store: Store, cell: StoredCell, experiment: Experiment, file: ChunkFile
) -> tuple[Arrays, Arrays]:
    """The means of the products of errors and controls, for each estimand."""
    running = RunningTally(cell.problems(Request()), (), cell.plan, file.stop)
    for start, stop in cell.plan.grid(cell.record.n).cut(file.start, file.stop):
        running.add(start, experiment.simulate(start, stop))
    sums = StoredSums.of(store, cell.plan, running.problems, ())
    stored, remade = sums.read(file, running.problems, ()), running.total()
    assert stored
    assert remade
    return _mean_products(stored), _mean_products(remade)


def _mean_products(tally: Tally) -> Arrays:
    return {"sums": np.array([each.errors.products.ravel() for each in tally.estimands]) / tally.replicates}


def _draws_as_stored(experiment: Experiment, store: Store, record: CellRecord) -> bool:
    """Whether the first replicates have their stored z, which rests on the samples alone."""
    files = store.row_files(record.cell)
    stored = store.read_rows(record, files[0]) if files else None
    if stored is None:
        return True
    start, z = files[0].start, stored["z"][:8]
    remade = experiment.simulate(start, start + len(z))
    # Most of them, since releases may differ in a rare maximum.
    return bool(np.isclose(z, remade["z"], rtol=0, atol=10 * OTHER_MACHINE, equal_nan=True).mean() > 0.7)
