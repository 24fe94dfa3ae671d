"""cells.parquet and summary.parquet, which can always be made again from the records and the chunks."""

import json
from collections.abc import Iterable

import pandas as pd
import pyarrow as pa

from ...estimators.compiled.runtime.disk import digest
from ...estimators.release import release
from ...scenarios.record import CellRecord
from . import files, parquet
from .manifest import Manifest
from .pieces import pieces
from .store import SUMMARY, Store


def identity_of(manifest: Manifest, records: Iterable[CellRecord]) -> str:
    """What the frames rest on. A record is written anew when what its estimands declare is edited."""
    estimands = [estimand.to_json() for record in records for estimand in record.estimands]
    return digest(json.dumps([manifest.to_json(), estimands]), release())


def save_frame(store: Store, identity: str, name: str, frame: pd.DataFrame) -> None:
    content = parquet.encoded(pa.Table.from_pandas(frame, preserve_index=False), {})
    files.write_atomically(store.path / name, *files.sealed(content, identity), derived=True)


def saved_summary(store: Store, identity: str, cell_count: int) -> pd.DataFrame | None:
    """The stored summary, if it is this study's, is complete, and every chunk behind it is still sound."""
    content = files.read_if_present(store.path / SUMMARY)
    if not content or not files.is_sound(content, identity):
        return None
    frame = parquet.opened(content).read().to_pandas()
    cells = frame.drop_duplicates("cell")
    if len(cells) < cell_count or (cells.replicates < cells.replicates_wanted).any():
        return None
    used = zip(cells.cell, cells.replicates, strict=True)
    return frame if all(_is_whole(store, cell, count) for cell, count in used) else None


def _is_whole(store: Store, cell: str, replicates: int) -> bool:
    used = [file for file in store.chunk_files(cell) if file.start < replicates]
    is_covered = all(piece.file for piece in pieces(used, replicates))
    return is_covered and all(store.is_sound(cell, file) for file in used)
