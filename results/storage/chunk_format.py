"""A chunk of replicates as Parquet: a row for each estimand and replicate, and one schema for all cells."""

import json
import platform
from functools import cache
from importlib import metadata
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...estimators.status import STATUSES
from ...scenarios.record import Batch, CellRecord
from .files import UNSEALED

CONTROLS = ("control_u", "control_v", "control_uu", "control_uv", "control_vv")
_LABELS = ("cell", "estimand", "status", "status_narrow")
_LABEL = pa.dictionary(pa.int32(), pa.string())
_SCHEMA = pa.schema(
    pa.field(name, kind, nullable=False)
    for name, kind in {
        "cell": _LABEL,
        "replicate": pa.int64(),
        "estimand": _LABEL,
        **dict.fromkeys(("narrow", "wide", "z"), pa.float64()),
        "status": _LABEL,
        "status_narrow": _LABEL,
        **dict.fromkeys(("gamma_hat", *CONTROLS), pa.float64()),
        "extras": pa.list_(pa.field("element", pa.float64(), nullable=False)),
    }.items()
)


def encode(record: CellRecord, start: int, batch: Batch) -> memoryview:
    """The Parquet file of a chunk, not yet sealed."""
    sink = pa.BufferOutputStream()
    # Random doubles do not compress, and dictionaries or statistics of them cost more than simulating.
    options: Any = {"compression": "none", "use_dictionary": list(_LABELS), "write_statistics": False}
    with pq.ParquetWriter(sink, _SCHEMA, write_batch_size=2**16, **options) as writer:
        batches = [_arrow_rows(record, start, batch, index) for index in range(len(record.estimands))]
        writer.write_table(pa.Table.from_batches(batches))
        writer.add_key_value_metadata({"made_with": json.dumps(this_machine()), "checksum": UNSEALED})
    return memoryview(sink.getvalue())


def decode(record: CellRecord, content: bytes) -> Batch:
    """The arrays that `encode` was given."""
    table = _open(content).read(_SCHEMA.names[3:], use_threads=False)
    estimands = len(record.estimands)
    size = table.num_rows // estimands
    shared = table.slice(0, size)

    def by_estimand(name: str) -> np.ndarray:
        return table[name].to_numpy().reshape(estimands, size)

    extras = table["extras"].combine_chunks().values.to_numpy()
    return {
        "narrow": by_estimand("narrow"),
        "wide": by_estimand("wide"),
        "z": shared["z"].to_numpy(),
        "gamma_hat": shared["gamma_hat"].to_numpy(),
        "status": _status_codes(shared["status"]),
        "status_narrow": _status_codes(shared["status_narrow"]),
        "controls": np.stack([by_estimand(name) for name in CONTROLS], axis=1),
        "extras": extras.reshape(estimands, size, len(record.extras)).transpose(0, 2, 1),
    }


def made_with(content: bytes) -> dict[str, str]:
    """The CPU type and package versions that made a chunk."""
    return json.loads(_open(content).metadata.metadata[b"made_with"])


@cache
def this_machine() -> dict[str, str]:
    """The CPU type and package versions on which replicates are bit-identical."""
    from llvmlite import binding

    versions = {name: metadata.version(name) for name in ("misspec", "numpy", "numba", "scipy", "sympy")}
    cpu = f"{platform.machine()} {binding.get_host_cpu_name()}"
    return {"cpu": cpu, "python": platform.python_version(), **versions}


def _open(content: bytes) -> pq.ParquetFile:
    return pq.ParquetFile(pa.BufferReader(content))


def _arrow_rows(record: CellRecord, start: int, batch: Batch, estimand: int) -> pa.RecordBatch:
    size = len(batch["z"])
    zeros = np.zeros(size, np.int32)
    extras = batch["extras"][estimand]
    offsets = np.arange(size + 1, dtype=np.int32) * np.int32(len(extras))
    columns = {
        "cell": _labels(zeros, (record.cell,)),
        "replicate": np.arange(start, start + size),
        "estimand": _labels(zeros, (record.estimands[estimand].name,)),
        **{name: batch[name][estimand] for name in ("narrow", "wide")},
        **{name: batch[name] for name in ("z", "gamma_hat")},
        **{name: _labels(batch[name].astype(np.int32), STATUSES) for name in ("status", "status_narrow")},
        **dict(zip(CONTROLS, batch["controls"][estimand], strict=True)),
        "extras": pa.ListArray.from_arrays(offsets, extras.T.ravel(), type=_SCHEMA.field("extras").type),
    }
    return pa.RecordBatch.from_pydict(columns, schema=_SCHEMA)


def _labels(codes: np.ndarray, names: tuple[str, ...]) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(codes, pa.array(names, pa.string()), safe=False)


def _status_codes(column: pa.ChunkedArray) -> np.ndarray:
    labels = column.combine_chunks()
    codes = np.array([STATUSES.index(name) for name in labels.dictionary.to_pylist()], np.int8)
    return codes.take(labels.indices.to_numpy())
