"""What storing and summarising cost beside simulating, and the memory that a long summary takes.

python benchmarks/summary.py [REPLICATES]

The default, 50 million replicates, needs 4 GB of temporary disk.
"""

import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from misspec import results, sim
from misspec.estimators.rules.catalogue import PAPER_RULES
from misspec.results.storage.chunks import Grid, chunk_size
from misspec.results.storage.manifest import CellPlan
from misspec.results.storage.pieces import ChunkFile
from misspec.results.storage.store import Store
from misspec.results.summary.cell_summary import summarise
from misspec.results.summary.measures import MEASURES
from misspec.results.summary.problem import own_problems
from misspec.results.summary.tally import tally_chunk
from misspec.scenarios.cells.experiment import Experiment
from misspec.scenarios.cells.setting import Setting

# A child's peak memory starts from its parent's, so a small process stands between.
LAUNCHER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def cpu_times(scenario, n, replicates):
    """CPU seconds for each step of one cell."""
    spent = Counter()

    def timed(step, function, *arguments):
        began = time.process_time()
        value = function(*arguments)
        spent[step] += time.process_time() - began
        return value

    experiment = Experiment(Setting(scenario, n), {"a": 1.0})
    record, total = experiment.record(), None
    plan = CellPlan(experiment.id, PAPER_RULES, replicates)
    with tempfile.TemporaryDirectory() as folder:
        store = Store.create(folder)
        for bounds in Grid(chunk_size(n)).cut(0, replicates):
            batch = timed("simulate", experiment.simulate, *bounds)
            timed("write", store.write_rows, record, bounds[0], batch)
            timed("read", store.read_rows, record, ChunkFile(*bounds))
            tally = timed(
                "summary", tally_chunk, own_problems(record, plan, Path()), MEASURES, plan, bounds[0], batch
            )
            total = timed("summary", total.merged, tally) if total else tally
    timed("summary", summarise, own_problems(record, plan, Path()), MEASURES, plan, total, replicates)
    return spent


def costs(scenario, n, replicates=1_000_000):
    cpu_times(scenario, n, 1000)  # compiles
    spent = cpu_times(scenario, n, replicates)
    each = {f"{step} ns": round(1e9 * seconds / replicates) for step, seconds in spent.items()}
    return {
        "scenario": scenario,
        "n": n,
        **each,
        "summary/simulate": round(spent["summary"] / spent["simulate"], 3),
    }


def peak_megabytes(replicates):
    """Of `misspec table` in a process of its own, summarising every chunk afresh."""
    with tempfile.TemporaryDirectory() as folder:
        sim.run(sim.Study(scenario="weibull", n=20, a=1, replicates=replicates), out=folder, progress=False)
        (Path(folder) / "summary.parquet").unlink()
        command = [sys.executable, "-c", "from misspec.sim.cli.main import main; main()", "table", folder]
        printed = subprocess.check_output([sys.executable, "-c", LAUNCHER, *command], text=True)
    return int(printed.split()[-1]) / (2**20 if sys.platform == "darwin" else 2**10)


if __name__ == "__main__":
    with threadpool_limits(1):
        table = [costs(scenario, n) for scenario in ("weibull", "logistic_quadratic") for n in (20, 200)]
    print(results.render(pd.DataFrame(table)), flush=True)
    replicates = int(float(sys.argv[1])) if sys.argv[1:] else 50_000_000
    print(f"Peak memory of a summary of {replicates:,} replicates: {peak_megabytes(replicates):.0f} MB")
