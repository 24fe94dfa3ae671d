"""The sums of some replicates as Parquet: a row for each array, with its shape and its values."""

import json
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from . import parquet

Arrays = dict[tuple[str, str], np.ndarray]  # by estimand, which is empty if it is of all, and by name

_SCHEMA = pa.schema(
    {
        "estimand": pa.string(),
        "name": pa.string(),
        "shape": pa.list_(pa.int64()),
        "values": pa.list_(pa.float64()),
    }
)


class Sums(NamedTuple):
    contents: dict[str, Any]  # which rules, intervals and measures the arrays are of
    arrays: Arrays


def encode(sums: Sums) -> memoryview:
    """The file, not yet sealed."""
    estimands, names = zip(*sums.arrays, strict=True)
    shapes = [list(array.shape) for array in sums.arrays.values()]
    values = [np.ravel(array).astype(float) for array in sums.arrays.values()]
    table = pa.table([estimands, names, shapes, values], schema=_SCHEMA)
    about = {"contents": json.dumps(sums.contents), "made_with": json.dumps(parquet.this_machine())}
    return parquet.encoded(table, about, use_dictionary=False, write_statistics=False)


def decode(content: bytes) -> Sums:
    file = parquet.opened(content)
    table = file.read(use_threads=False)
    keys = zip(table["estimand"].to_pylist(), table["name"].to_pylist(), strict=True)
    values, shapes = table["values"].to_numpy(), table["shape"].to_pylist()
    arrays = {key: flat.reshape(shape) for key, flat, shape in zip(keys, values, shapes, strict=True)}
    return Sums(json.loads(file.metadata.metadata[b"contents"]), arrays)
