"""cells.parquet and summary.parquet, which can always be made again from the records and the chunks."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ...estimators.compiled.runtime.disk import digest
from ...estimators.release import release
from . import files
from .chunks import chunk_bounds
from .manifest import Manifest
from .store import SUMMARY, Store


def save_frame(store: Store, manifest: Manifest, name: str, frame: pd.DataFrame) -> None:
    table, sink = pa.Table.from_pandas(frame, preserve_index=False), pa.BufferOutputStream()
    with pq.ParquetWriter(sink, table.schema) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"checksum": files.UNSEALED})
    files.write_atomically(store.path / name, *files.sealed(memoryview(sink.getvalue()), _identity(manifest)))


def saved_summary(store: Store, manifest: Manifest) -> pd.DataFrame | None:
    """The stored summary, if it is this study's, is complete, and every chunk behind it is still sound."""
    content = files.read_if_present(store.path / SUMMARY)
    if not content or not files.is_sound(content, _identity(manifest)):
        return None
    frame = pq.ParquetFile(pa.BufferReader(content)).read().to_pandas()
    cells = frame.drop_duplicates("cell")
    if len(cells) < len(manifest.cells) or (cells.replicates < cells.replicates_wanted).any():
        return None
    used = zip(cells.cell, cells.n, cells.replicates, strict=True)
    sound = all(store.is_sound(cell, bounds) for cell, n, count in used for bounds in chunk_bounds(n, count))
    return frame if sound else None


def _identity(manifest: Manifest) -> str:
    return digest(json.dumps(manifest.to_json()), release())
