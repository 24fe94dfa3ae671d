from pathlib import Path

import numpy as np
import pandas as pd

from misspec.estimators.specs.user_code import load_object

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
EXAMPLE_NAMES = sorted(path.stem for path in EXAMPLES.glob("*.toml") if path.stem != "extras")


def example(name):
    return f"{EXAMPLES / name}.py:{name}"


def defined(name, *symbols):
    """What an example's file defines."""
    return [load_object(EXAMPLES / f"{name}.py", symbol) for symbol in symbols]


def cell(code, namespace=None):
    """Run code as a notebook would: in __main__, with no source file."""
    namespace = {"__name__": "__main__"} if namespace is None else namespace
    exec(compile(code, "<cell>", "exec"), namespace)
    return namespace


def replicates(folder):
    return pd.read_parquet(folder / "replicates").sort_values(["cell", "replicate"], ignore_index=True)


def assert_mean(values, expected):
    assert abs(np.mean(values) - expected) < 4.5 * np.std(values) / np.sqrt(len(values))
