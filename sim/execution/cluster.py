"""Running the tasks on a Dask cluster, through joblib's backend."""

import contextlib
import logging
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from pathlib import Path
from typing import Any

import joblib
from distributed import Client, KilledWorker
from distributed.comm.core import CommClosedError

from ...estimators.compiled.runtime.internals import relying_on, require
from ...estimators.errors import MisspecError
from ...estimators.release import release
from .schedule import Schedule
from .workers import Remote, unordered

with relying_on("joblib"):
    from joblib._dask import DaskDistributedBackend

    require(DaskDistributedBackend, "submit", "effective_n_jobs")

_CONNECT_SECONDS = 10
# Enough tasks in the scheduler's hands to feed workers that join later.
_LEAST_AHEAD = 64
_HUSH_SECONDS = 5


class Cluster(Remote):
    """Dask gives a dead worker's tasks to the others. With no worker, the run waits for one."""

    def __init__(self, address: str, out: Path) -> None:
        for name in ("distributed.client", "distributed.batched", "tornado.application", "asyncio"):
            logging.getLogger(name).addFilter(_HUSH)
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise MisspecError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self._address = address
        self._backend = _Backend(client=self._client)
        threads: Any = self._client.nthreads()
        super().__init__(max(sum(threads.values()), 2), out)
        self._check_releases()

    def run(self, schedule: Schedule) -> None:
        try:
            super().run(schedule)
        finally:
            self.stop()

    def stop(self) -> None:
        self._stopping = True
        self._backend.stop_waiting()
        _HUSH.until = time.time() + _HUSH_SECONDS
        self._client.close(timeout=1)

    def check(self) -> None:
        super().check()
        fault = self._backend.fault
        if not self._stopping and (fault or self._client.status != "running"):
            raise self._explained(fault)

    def _explained(self, fault: BaseException | None) -> MisspecError:
        if fault is None or isinstance(fault, CancelledError):
            return MisspecError(f"lost the Dask scheduler at {self._address}; finished chunks are kept")
        cause = str(fault).partition("\n")[0]
        if isinstance(fault, KilledWorker) and (culprit := self.watch.culprit()):
            cause = f"workers died while running {culprit}"
        return MisspecError(f"Dask gave up on a chunk ({type(fault).__name__}): {cause}")

    @contextlib.contextmanager
    def _working(self) -> Iterator[joblib.Parallel]:
        self.watch.open()
        try:
            with unordered(self._backend, self.jobs, ahead=max(3 * self.jobs, _LEAST_AHEAD)) as parallel:
                yield parallel
        except (CancelledError, KilledWorker) as fault:
            raise self._explained(fault) from None

    def _check_releases(self) -> None:
        """Before any task is sent, since another version might not even unpickle it."""

        def installed() -> str:
            """Nested, so that it travels by value."""
            import importlib

            try:
                return importlib.import_module("misspec.estimators.release").release()
            except ImportError:
                return "0.1.0, or none"

        releases: Any = self._client.run(installed)
        for address, theirs in releases.items():
            if theirs != release():
                self.stop()
                raise MisspecError(
                    f"the Dask worker at {address} has misspec {theirs}, but this is {release()}: "
                    "install one version on every machine"
                )


class _Hush(logging.Filter):
    """Dask logs a traceback for each message in flight when a connection is lost or the client closes."""

    until = 0.0

    def filter(self, record: logging.LogRecord) -> bool:
        is_lost_connection = record.exc_info and isinstance(record.exc_info[1], CommClosedError)
        return record.created > self.until and not is_lost_connection


_HUSH = _Hush()


class _Backend(DaskDistributedBackend):
    fault: BaseException | None = None

    def stop_waiting(self) -> None:
        """joblib would wait for ever on the tasks of a closed client."""
        if parallel := getattr(self, "parallel", None):
            parallel._aborting = True

    def effective_n_jobs(self, n_jobs: int) -> int:
        # joblib would run everything here if the cluster had just one thread.
        return n_jobs

    def submit(self, func: Any, callback: Any = None) -> Any:
        # joblib never hears of a task that Dask itself fails, as when it kills every worker that tries it.
        future = super().submit(func, callback)
        future.add_done_callback(self._note_fault)
        return future

    def _note_fault(self, future: Future[Any]) -> None:
        self.fault = self.fault or future.exception()
