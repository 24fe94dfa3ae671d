"""Who runs the tasks: joblib's threads, or its processes where the GIL would hold threads back."""

import contextlib
import os
import pickle
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future
from pathlib import Path
from typing import Any

import cloudpickle
import joblib

from ...estimators.errors import MisspecError
from ..studies.plan import Plan
from .backends import LokyBackend, ThreadingBackend
from .schedule import Schedule
from .tasks import SpotCheck, Task
from .watch import Watch

_OWED_PER_WORKER = 128
# Even a compiled study holds the GIL for some of its time. Processes take longer to start and to feed.
_MOST_THREADS, _CORE_SECONDS_FOR_PROCESSES = 8, 300


def suits_processes(plan: Plan, jobs: int, seconds: float) -> bool:
    """Whether it has Python estimators, or is a long run on many cores. It has at most those `seconds`."""
    if plan.needs_processes:
        return True
    least_work = sum(cell.plan.replicates * cell.least_seconds for cell in plan.cells)
    if jobs <= _MOST_THREADS or min(least_work, jobs * seconds) < _CORE_SECONDS_FOR_PROCESSES:
        return False
    try:
        cloudpickle.dumps({cell.family: (cell.experiment, cell.plan) for cell in plan.cells})
    except (pickle.PicklingError, TypeError):
        return False
    return True


class Threads:
    """The kernels release the GIL, so threads serve, and they stop within milliseconds."""

    def __init__(self, jobs: int, out: Path) -> None:
        self.jobs, self.watch = jobs, Watch(out)
        self._stopping = False

    def run(self, schedule: Schedule) -> None:
        """Work until the schedule has nothing left. A round ends when the next tasks wait on outcomes."""
        with self._working() as parallel:
            while schedule.has_tasks:
                calls = map(self._call, schedule.tasks(_OWED_PER_WORKER * self.jobs))
                outcomes: Any = parallel(calls)
                _drain(outcomes, schedule)

    def spot_check(self, checks: list[SpotCheck]) -> dict[str, bool]:
        """By cell, whether it passed."""
        return dict(check() for check in checks)

    def stop(self) -> None:
        """Called from another thread, to make `run` return soon."""
        self._stopping = True

    def check(self) -> None:
        """Called from another thread, to raise a fault that `run` would wait on for ever."""

    def close(self) -> None:
        """Called once nothing more will be run."""

    def _working(self) -> contextlib.AbstractContextManager[joblib.Parallel]:
        return unordered(ThreadingBackend(nesting_level=0), self.jobs, ahead=3 * self.jobs)

    def _call(self, task: Task) -> Any:
        return joblib.delayed(task.__call__)(lambda: self._stopping)


class Remote(Threads):
    """Workers in other processes, where a user's code may hang or crash."""

    def spot_check(self, checks: list[SpotCheck]) -> dict[str, bool]:
        with self._working() as parallel:
            passed: Any = parallel(joblib.delayed(check.elsewhere)(self.watch.folder) for check in checks)
            return dict(passed)

    def check(self) -> None:
        self.watch.poll()

    def close(self) -> None:
        self.watch.close()

    def _call(self, task: Task) -> Any:
        return joblib.delayed(task.for_travel().elsewhere)(self.watch.folder)


class Processes(Remote):
    def __init__(self, jobs: int, out: Path) -> None:
        super().__init__(jobs, out)
        self._backend = _OwnProcesses(nesting_level=0, inner_max_num_threads=1)
        self._backend.run_name = self.watch.folder.name

    def stop(self) -> None:
        self._backend.abort_everything(ensure_ready=False)

    @contextlib.contextmanager
    def _working(self) -> Iterator[joblib.Parallel]:
        self.watch.open()
        ahead = 1 if self.jobs == 1 else 2 * self.jobs
        try:
            # Given one job, joblib would run the user's code in this process.
            with unordered(self._backend, max(self.jobs, 2), ahead) as parallel:
                yield parallel
        except BrokenExecutor as error:
            culprit = self.watch.culprit()
            cause = f"while running {culprit}" if culprit else f"({str(error).partition('.')[0]})"
            raise MisspecError(f"a worker process died {cause}; finished chunks are kept") from error


def unordered(backend: Any, jobs: int, ahead: int) -> joblib.Parallel:
    options: dict[str, Any] = {"pre_dispatch": ahead, "batch_size": 1, "max_nbytes": None}
    return joblib.Parallel(jobs, backend=backend, return_as="generator_unordered", **options)


def _drain(outcomes: Any, schedule: Schedule) -> None:
    for outcome in outcomes:
        try:
            if outcome:
                schedule.receive(outcome)
        except Exception as error:
            outcomes.throw(error)  # so that joblib winds up as it does for a fault in a task


class _OwnProcesses(LokyBackend):
    """Workers that leave signals to this process, and do not outlive it."""

    _aborting = threading.Lock()
    # joblib reuses workers that have equal arguments, and with them the modules of an earlier run.
    run_name = ""

    def configure(self, *args: Any, **options: Any) -> Any:
        return super().configure(
            *args, **options | {"initializer": _serve, "initargs": (os.getpid(), self.run_name)}
        )

    def submit(self, func: Any, callback: Any = None) -> Any:
        try:
            return super().submit(func, callback)
        except (RuntimeError, AttributeError) as error:
            # The workers have just been stopped, or died. Raising here would only log a traceback.
            failed: Future[Any] = Future()
            failed.set_exception(error)
            failed.add_done_callback(callback)
            return failed

    def abort_everything(self, ensure_ready: bool = True) -> None:
        with self._aborting:
            if getattr(self, "_workers", None):
                super().abort_everything(ensure_ready=False)


def _serve(parent: int, _run_name: str) -> None:
    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    # The table goes to stdout, so not even a compiled library's prints may.
    with contextlib.suppress(OSError):
        os.dup2(2, 1)
    # A batch system signals every process, and a worker that died in mid-message would hang joblib.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=leave_with_parent, daemon=True).start()
