"""What a run will write, and whether there is room for it."""

import itertools
import math
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.filesize import decimal

from ...estimators.errors import MisspecError
from ...results.statistics.order import share_of_tail
from ...results.statistics.sums import ErrorSums
from ...results.storage.chunk_format import row_bytes
from ...results.storage.pieces import Piece, pieces
from ...results.storage.store import Store
from ...results.summary.stored_cell import StoredCell
from ..studies.plan import Cell, Plan
from ..studies.study import Study

_FILE_BYTES = 2500
_RECORD_BYTES = 2000  # with the cell's lines in the manifests
_SUMMARY_ROW_BYTES, SUMMARY_BYTES = 400, 80_000
_SPARE_BYTES = 1_000_000
_ADVISED_SHARE = 0.8  # of the free disk
_TERMS = 8  # for each method, in a file of sums; intervals add as many again for each


def lacking(store: Store | None, cell: Cell, base: Path) -> list[Piece]:
    """The runs of the cell's replicates for which the folder has no file."""
    if store and (record := cell.plan.kept and store.read_record(cell.id)):
        found = StoredCell(store, record, cell.plan, base).pieces(cell.plan.replicates)
    else:
        found = pieces(store.row_files(cell.id) if store else [], cell.plan.replicates)
    return [piece for piece in found if not piece.file]


def files_of(cell: Cell, gaps: Sequence[Piece]) -> Iterator[tuple[Piece, int]]:
    """The files that would fill `gaps`. A long row of equal ones is given by its first and their number."""
    for start, stop, _ in gaps:
        while start < stop:
            piece = Piece(start, min(cell.stretch(start).stop, stop))
            # Stretches at most double in length when the replicates do.
            end = min(stop, start + start // 8, cell.plan.kept or stop if cell.plan.keeps(start) else stop)
            count = max((end - start) // piece.size, 1)
            yield piece, count
            start += count * piece.size


def piece_bytes(cell: Cell, piece: Piece, *, is_summed: bool) -> int:
    if not is_summed:
        return _FILE_BYTES + piece.size * cell.row_bytes
    methods = cell.methods
    sums = ErrorSums.length(methods) + methods * _TERMS * (4 if cell.experiment.intervals else 1)
    numbers = 2 * sums + (methods + 2) * share_of_tail(piece.size, piece.stop)
    return _FILE_BYTES + 8 * numbers * len(cell.experiment.estimands)


def bytes_to_fill(cell: Cell, gaps: Sequence[Piece]) -> int:
    """With the cell's record and its part of the summary."""
    sizes = (
        count * piece_bytes(cell, piece, is_summed=not cell.plan.keeps(piece.start))
        for piece, count in files_of(cell, gaps)
    )
    return sum(sizes) + _RECORD_BYTES + _SUMMARY_ROW_BYTES * cell.summary_rows if gaps else 0


def free_bytes(out: Path) -> int:
    return shutil.disk_usage(_nearest_folder(out)).free


def check_rows(study: Study, out: Path) -> None:
    """Refuse rows that would not fit even on an empty disk, without waiting for the plan."""
    rows = sum(
        sweep.cells_per_n * len(sweep.n) * sweep.replicates * row_bytes(len(sweep.estimands) or 1, 0)
        for sweep in study.sweeps
    )
    if (needed := min(rows, study.keep)) > shutil.disk_usage(_nearest_folder(out)).total:
        raise _refusal(study, needed, needed, out, is_timed=False)


def check_disk(plan: Plan, out: Path, core_seconds: float) -> None:
    """Refuse a study that may not fit, before anything is written. It has at most those `core_seconds`."""
    cells, free = plan.cells, free_bytes(out)
    fastest = max(cell.row_bytes / cell.least_seconds for cell in cells)
    if core_seconds * fastest <= free:
        return
    kinds = itertools.groupby(cells, lambda cell: (cell.family, cell.n, cell.row_bytes, cell.plan.replicates))
    needed = sum(
        (1 + len(others)) * bytes_to_fill(first, [Piece(0, first.plan.replicates)])
        for _, (first, *others) in kinds
    )
    # The folder is searched only if the whole study would not fit.
    if needed > free and (store := Store.find(out)):
        needed = sum(bytes_to_fill(cell, lacking(store, cell, plan.study.base)) for cell in cells)
    if needed > free:
        rows = sum((cell.plan.kept or cell.plan.replicates) * cell.row_bytes for cell in cells)
        raise _refusal(plan.study, needed, rows, out, is_timed=math.isfinite(core_seconds))


def _refusal(study: Study, needed: float, rows: float, out: Path, *, is_timed: bool) -> MisspecError:
    free = free_bytes(out)
    for_rows = _ADVISED_SHARE * (free - max(needed - rows, 0))
    advice = "ask for fewer cells or replicates"
    if for_rows > 0:
        advice = f'keep fewer rows, as with keep = "{decimal(round(for_rows))}"'
    needs = "may need" if is_timed or any(sweep.precision for sweep in study.sweeps) else "needs"
    return MisspecError(
        f"the study {needs} {decimal(round(needed))} of disk, and {out} has {decimal(free)} free: "
        f"{advice}, or choose another folder"
    )


def _nearest_folder(out: Path) -> Path:
    return next(path for path in (out, *out.absolute().parents) if path.exists())


class Room:
    """The free disk, less what the closing summary needs. Other programs may use it up at any time."""

    def __init__(self, folder: Path, cells: Sequence[Cell]) -> None:
        self._folder = folder
        self._reserve = (
            _SPARE_BYTES + SUMMARY_BYTES + 2 * _SUMMARY_ROW_BYTES * sum(cell.summary_rows for cell in cells)
        )

    def allows(self, size: int) -> bool:
        return size + self._reserve <= shutil.disk_usage(self._folder).free
