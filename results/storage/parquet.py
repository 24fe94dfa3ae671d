"""What all of a folder's Parquet files share: room for a checksum, and a note of what made them."""

import json
import platform
from functools import cache
from importlib import metadata
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ...estimators.compiled.runtime.target import target_cpu
from .files import UNSEALED


def encoded(table: pa.Table, about: dict[str, str], **options: Any) -> memoryview:
    """The file of `table`, not yet sealed. `about` goes into its metadata."""
    sink = pa.BufferOutputStream()
    # fastparquet cannot read lists from later data pages.
    with pq.ParquetWriter(sink, table.schema, data_page_version="1.0", **options) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(about | {"checksum": UNSEALED})
    return memoryview(sink.getvalue())


def opened(content: bytes) -> pq.ParquetFile:
    return pq.ParquetFile(pa.BufferReader(content))


def made_with(content: bytes) -> dict[str, str]:
    """The CPU type and package versions that made a chunk."""
    return json.loads(opened(content).metadata.metadata[b"made_with"])


@cache
def this_machine() -> dict[str, str]:
    """The CPU type and package versions on which replicates are bit-identical."""
    versions = {name: metadata.version(name) for name in ("misspec", "numpy", "numba", "scipy", "sympy")}
    return {"cpu": target_cpu(), "python": platform.python_version(), **versions}
