"""The time that `misspec fit` takes on files of a million rows.

python benchmarks/large_file.py [MISSPEC ...]

Each MISSPEC is an installed command, so that versions can be compared. The default is this Python's.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

ROWS = 1_000_000
REPEATS = 3
CASES = {
    "one column": (["weeks"], {}, ["weibull", "--column", "y=weeks"]),
    "five columns": (["y", "x1", "x2", "x3", "weeks"], {}, ["linear_regression"]),
    "quoted labels": (["label", "y", "x1", "x2"], {"quoting": 2}, ["linear_regression"]),
    "decimal commas": (["y", "x1", "x2"], {"sep": ";", "decimal": ","}, ["linear_regression"]),
}


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    programs = sys.argv[1:] or [str(Path(sys.executable).with_name("misspec"))]
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(ROWS, 4)), columns=["y", "x1", "x2", "x3"])
    data = data.assign(weeks=rng.weibull(1.01, ROWS), label=rng.choice(["a", "b"], ROWS))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.csv"
        for name, (columns, style, (scenario, *options)) in CASES.items():
            data[columns].to_csv(path, index=False, **style)
            # The best of several leaves out the first run's compiling.
            commands = ([program, "fit", scenario, str(path), *options] for program in programs)
            times = [min(seconds(command) for _ in range(REPEATS)) for command in commands]
            print(f"{name:16}", *(f"{each:6.2f} s" for each in times), flush=True)


if __name__ == "__main__":
    main()
