"""How many jobs a run has."""

import numbers
import os

import joblib

from ...estimators.errors import MisspecError

# Each job holds a chunk, or a whole process, so far more jobs than cores would only exhaust the memory.
_MOST_JOBS_A_CORE, _ALWAYS_ALLOWED = 4, 64
_MOST_ON_ANY_MACHINE = 4096


def job_count(jobs: int | None, *, on_any_machine: bool = False) -> int:
    """`jobs`, or by default all the cores that are ours. A forecast may be for a larger machine."""
    if jobs is None or jobs == -1:
        return available_cores()
    if isinstance(jobs, bool) or not isinstance(jobs, numbers.Integral) or jobs < 1:
        raise MisspecError(f"jobs must be a whole number of at least 1, not {jobs!r}")
    most_here = max(_MOST_JOBS_A_CORE * (os.cpu_count() or 1), _ALWAYS_ALLOWED)
    most = _MOST_ON_ANY_MACHINE if on_any_machine else most_here
    if jobs > most:
        raise MisspecError(
            f"jobs is the number of cores to use, and {jobs:,} is over the limit of {most:,}: "
            f"leave it out to use the {available_cores()} available here"
        )
    return int(jobs)


def available_cores() -> int:
    """What CPU affinity, a container's quota and SLURM leave us. SLURM does not always set the affinity."""
    cores, granted = joblib.cpu_count(), os.environ.get("SLURM_CPUS_PER_TASK", "").strip()
    return min(cores, int(granted)) if granted.isdecimal() and int(granted) > 0 else cores
