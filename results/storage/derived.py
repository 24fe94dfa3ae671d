"""cells.parquet and summary.parquet, which can always be made again from the records and the chunks."""

import json

import pandas as pd
import pyarrow as pa

from ...estimators.compiled.runtime.disk import digest
from ...estimators.release import release
from . import files, parquet
from .manifest import Manifest
from .pieces import pieces
from .store import SUMMARY, Store


def save_frame(store: Store, manifest: Manifest, name: str, frame: pd.DataFrame) -> None:
    content = parquet.encoded(pa.Table.from_pandas(frame, preserve_index=False), {})
    files.write_atomically(store.path / name, *files.sealed(content, _identity(manifest)), derived=True)


def saved_summary(store: Store, manifest: Manifest) -> pd.DataFrame | None:
    """The stored summary, if it is this study's, is complete, and every chunk behind it is still sound."""
    content = files.read_if_present(store.path / SUMMARY)
    if not content or not files.is_sound(content, _identity(manifest)):
        return None
    frame = parquet.opened(content).read().to_pandas()
    cells = frame.drop_duplicates("cell")
    if len(cells) < len(manifest.cells) or (cells.replicates < cells.replicates_wanted).any():
        return None
    used = zip(cells.cell, cells.replicates, strict=True)
    return frame if all(_is_whole(store, cell, count) for cell, count in used) else None


def _is_whole(store: Store, cell: str, replicates: int) -> bool:
    used = [file for file in store.chunk_files(cell) if file.start < replicates]
    is_covered = all(piece.file for piece in pieces(used, replicates))
    return is_covered and all(store.is_sound(cell, file) for file in used)


def _identity(manifest: Manifest) -> str:
    return digest(json.dumps(manifest.to_json()), release())
