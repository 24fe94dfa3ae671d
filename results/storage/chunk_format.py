"""A chunk of replicates as Parquet: a row for each estimand and replicate, and one schema for all cells."""

import json
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from ...estimators.status import STATUSES
from ...scenarios.record import Batch, CellRecord
from .parquet import encoded, opened, this_machine

CONTROLS = ("control_u", "control_v", "control_uu", "control_uv", "control_vv")
_LABELS = ("cell", "estimand", "status", "status_narrow")
_LABEL = pa.dictionary(pa.int32(), pa.string())
_TYPES = {np.dtype(kind): pa.from_numpy_dtype(kind) for kind in (np.float64, np.int64, np.int32)}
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


def row_bytes(estimands: int, extras: int) -> int:
    """What one replicate takes on disk. The labels take next to nothing."""
    return estimands * 8 * (len(_SCHEMA) - len(_LABELS) - 1 + extras)


def encode(record: CellRecord, start: int, batch: Batch) -> memoryview:
    """The Parquet file of a chunk, not yet sealed."""
    batches = [_arrow_rows(record, start, batch, index) for index in range(len(record.estimands))]
    # Random doubles do not compress, and dictionaries or statistics of them cost more than simulating.
    options: Any = {"compression": "none", "use_dictionary": list(_LABELS), "write_statistics": False}
    about = {"made_with": json.dumps(this_machine())}
    return encoded(pa.Table.from_batches(batches), about, write_batch_size=2**16, **options)


def decode(record: CellRecord, content: bytes) -> Batch:
    """The arrays that `encode` was given."""
    table = opened(content).read(_SCHEMA.names[3:], use_threads=False)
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


def _arrow_rows(record: CellRecord, start: int, batch: Batch, estimand: int) -> pa.RecordBatch:
    size, extras = len(batch["z"]), batch["extras"][estimand]
    offsets = np.arange(size + 1, dtype=np.int32) * np.int32(len(extras))
    names = tuple(each.name for each in record.estimands)
    columns = [
        _labels(np.zeros(size, np.int32), (record.cell,)),
        _arrow(np.arange(start, start + size)),
        _labels(np.full(size, estimand, np.int32), names),
        *map(_arrow, (batch["narrow"][estimand], batch["wide"][estimand], batch["z"])),
        *(_labels(batch[name].astype(np.int32), STATUSES) for name in ("status", "status_narrow")),
        *map(_arrow, (batch["gamma_hat"], *batch["controls"][estimand])),
        pa.ListArray.from_arrays(
            _arrow(offsets), _arrow(extras.T.ravel()), type=_SCHEMA.field("extras").type
        ),
    ]
    return pa.RecordBatch.from_arrays(columns, schema=_SCHEMA)


def _arrow(values: np.ndarray) -> pa.Array:
    """Without a copy, and without the search for a type that costs a small chunk more than its writing."""
    values = np.ascontiguousarray(values)
    return pa.Array.from_buffers(_TYPES[values.dtype], len(values), [None, pa.py_buffer(values)])


def _labels(codes: np.ndarray, names: tuple[str, ...]) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_buffers(
        _LABEL, len(codes), [None, pa.py_buffer(codes)], _dictionary(names)
    )


@lru_cache(maxsize=64)
def _dictionary(names: tuple[str, ...]) -> pa.Array:
    return pa.array(names, pa.string())


def _status_codes(column: pa.ChunkedArray) -> np.ndarray:
    labels = column.combine_chunks()
    codes = np.array([STATUSES.index(name) for name in labels.dictionary.to_pylist()], np.int8)
    return codes.take(labels.indices.to_numpy())
