"""What a run will write, and whether there is room for it."""

import math
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.filesize import decimal

from ...estimators.errors import MisspecError
from ...results.statistics.order import share_of_tail
from ...results.statistics.sums import ErrorSums
from ...results.storage.pieces import Piece, pieces
from ...results.storage.store import Store
from ...results.summary.stored_cell import StoredCell
from ..studies.plan import Cell
from .shards import Shard

_FILE_BYTES = 2500
_RECORD_BYTES = 2000  # with the cell's lines in the manifests
_SUMMARY_ROW_BYTES, SUMMARY_BYTES = 400, 80_000
_SPARE_BYTES = 1_000_000
_TERMS = 8  # for each method, in a file of sums; intervals add as many again for each
# No replicate is made faster than this.
_LEAST_SECONDS, _LEAST_SECONDS_AN_OBSERVATION = 1e-7, 5e-10


def lacking(store: Store | None, cell: Cell, base: Path) -> list[Piece]:
    """The runs of the cell's replicates for which the folder has no file."""
    files = store.row_files(cell.id) if store else []
    if store and (record := cell.plan.kept and store.read_record(cell.id)):
        files += StoredCell(store, record, cell.plan, base).sums_files()
    return [piece for piece in pieces(files, cell.plan.replicates) if not piece.file]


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
    methods = _methods(cell)
    sums = ErrorSums.length(methods) + methods * _TERMS * (4 if cell.experiment.intervals else 1)
    numbers = 2 * sums + (methods + 2) * share_of_tail(piece.size, piece.stop)
    return _FILE_BYTES + 8 * numbers * len(cell.experiment.estimands)


def bytes_to_fill(cell: Cell, gaps: Sequence[Piece]) -> int:
    """With the cell's record and its part of the summary."""
    sizes = (
        count * piece_bytes(cell, piece, is_summed=not cell.plan.keeps(piece.start))
        for piece, count in files_of(cell, gaps)
    )
    return sum(sizes) + _RECORD_BYTES + _summary_bytes(cell) if gaps else 0


def free_bytes(out: Path) -> int:
    return shutil.disk_usage(next(p for p in (out, *out.absolute().parents) if p.exists())).free


def check_disk(cells: Sequence[Cell], base: Path, out: Path, shard: Shard, core_seconds: float) -> None:
    """Refuse a study that may not fit, before anything is written. It has at most those `core_seconds`."""
    free = free_bytes(out)
    fastest = max(
        cell.row_bytes / (_LEAST_SECONDS + _LEAST_SECONDS_AN_OBSERVATION * cell.n) for cell in cells
    )
    in_time = shard.total * core_seconds * fastest
    # The folder is searched only if the whole study would not fit.
    for store in (None, Store.find(out)):
        needed = min(sum(bytes_to_fill(cell, lacking(store, cell, base)) for cell in cells), in_time)
        if needed <= free:
            return
    may_end_early = math.isfinite(core_seconds) or any(cell.plan.precision for cell in cells)
    raise MisspecError(
        f"the study {'may need' if may_end_early else 'needs'} {decimal(round(needed))} of disk, and {out} "
        f'has {decimal(free)} free: keep fewer rows, as with keep = "{free * 0.8 / 1e9:.2g}GB", '
        "or choose another folder"
    )


class Room:
    """The free disk, less what the closing summary needs. Other programs may use it up at any time."""

    def __init__(self, folder: Path, cells: Sequence[Cell]) -> None:
        self._folder = folder
        self._reserve = _SPARE_BYTES + SUMMARY_BYTES + 2 * sum(map(_summary_bytes, cells))

    def allows(self, size: int) -> bool:
        return size + self._reserve <= shutil.disk_usage(self._folder).free


def _methods(cell: Cell) -> int:
    return len(cell.plan.rules) + len(cell.experiment.estimators)


def _summary_bytes(cell: Cell) -> int:
    return _SUMMARY_ROW_BYTES * _methods(cell) * len(cell.experiment.estimands)
