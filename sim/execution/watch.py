"""Naming the Python estimator, cell and replicate in which a worker hangs or dies."""

import contextlib
import logging
import multiprocessing
import shutil
import signal
import time
import uuid
from multiprocessing.process import BaseProcess
from pathlib import Path

from ...results.storage.files import TEMPORARY_PREFIX
from ...scenarios.cells import whereabouts
from ..units import duration

_POLL_SECONDS = 0.25
_STUCK_SECONDS = 1
_FIRST_WARNING_SECONDS = 10
# How a pool ends its other workers once one has died.
_ENDED_BY_POOL = (None, -getattr(signal, "SIGKILL", signal.SIGTERM))


class Watch:
    """Workers say what they are doing in `folder`, which is in the results folder, as all can see that."""

    def __init__(self, results: Path) -> None:
        self.folder = results.absolute() / f"{TEMPORARY_PREFIX}{uuid.uuid4().hex}"
        self._since: dict[str, float] = {}
        self._processes: dict[int | None, BaseProcess] = {}
        self._polled_at, self._warn_after = 0.0, _FIRST_WARNING_SECONDS

    def open(self) -> None:
        with contextlib.suppress(OSError):
            self.folder.mkdir(exist_ok=True)

    def close(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def poll(self) -> None:
        """Warn of a replicate that takes long, ever more rarely, as an estimator may just be slow."""
        now = time.monotonic()
        if now < self._polled_at + _POLL_SECONDS:
            return
        self._polled_at = now
        self._processes |= {process.pid: process for process in multiprocessing.active_children()}
        self._since = {doing: self._since.get(doing, now) for doing in whereabouts.read_all(self.folder)}
        if remark := self.stuck(self._warn_after):
            logging.getLogger("misspec").warning(remark)
            self._warn_after *= 3

    def stuck(self, seconds: float = _STUCK_SECONDS) -> str:
        """A sentence on the replicate that has taken longest, if that is over `seconds`."""
        doing, since = min(self._since.items(), key=lambda pair: pair[1], default=("", self._polled_at))
        waited = self._polled_at - since
        return f"No answer for {duration(waited)} from {doing}." if waited > seconds else ""

    def culprit(self) -> str:
        """What the worker that died was doing, or else what each was; empty if that was no estimator."""
        doing = whereabouts.read_all(self.folder)
        died = [pid for pid, process in self._processes.items() if process.exitcode not in _ENDED_BY_POOL]
        return " or ".join(text for text, pid in doing.items() if pid in died or not died)
