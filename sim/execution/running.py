"""Running a study. Starting, resuming, topping up and sharding all make the chunks that are missing."""

import contextlib
import logging
import os
import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from threadpoolctl import threadpool_limits

from ...estimators.errors import MisspecError
from ...results.results import Results
from ...results.storage.store import Store
from ...results.summary.stored_cell import StoredCell
from ...scenarios.cells.design_points import design_arguments
from ...scenarios.cells.python_estimators import prints_to_stderr
from ..studies.plan import Plan
from ..studies.study import Study
from ..units import counted, duration
from .cores import job_count
from .disk_space import check_disk, check_rows, lacking
from .forecast import Forecast
from .preparation import prepare
from .progress import Reporter
from .schedule import Schedule
from .shards import Shard
from .supervision import Abandoned, Supervisor
from .workers import Processes, Threads, suits_processes

T = TypeVar("T")
PathLike = str | os.PathLike[str]

# The time kept back from `max_time` for the table.
_TABLE_SECONDS = 0.6
_SHARE_OF_LIMIT, _MOST_SPARE_SECONDS = 0.01, 30
_TABLE_SECONDS_A_ROW = 0.0012
_MOST_TO_PREDICT, _SECONDS_TO_PREDICT = 50, 120
_SECONDS_TO_STORE, _SECONDS_FOR_LAST_CHUNKS = 0.1, 0.2
_MOST_SECONDS_TO_STOP_WORKERS = 0.6


def run(
    study: Study | PathLike,
    out: PathLike | None = None,
    *,
    jobs: int | None = None,
    replicates: int | None = None,
    max_time: str | float | None = None,
    shard: str | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Results:
    """Run or resume a study. Ctrl-C saves the summary so far, and then raises KeyboardInterrupt.

    Parameters
    ----------
    study : Study, path or str
        A study, its file, or the name of a built-in one.
    out : path, optional
        The results folder. By default runs/<name>.
    jobs : int, optional
        How many cores to use. By default all.
    replicates : int, optional
        In place of the study's.
    max_time : float or str, optional
        Seconds, or text such as ``"8h"``, within which to stop.
    shard : str, optional
        ``"I/K"`` makes only part I of K.
    scheduler : str, optional
        The address of a Dask cluster.
    progress : bool
        Whether to show progress on stderr.

    Returns
    -------
    Results

    Examples
    --------
    >>> import tempfile
    >>> study = Study(scenario="normal_mean", n=50, a=2, rules=["narrow", "wide"])
    >>> run(study, tempfile.mkdtemp(), progress=False).summary().n_mse.round(6).tolist()
    [4.0, 1.0]
    """
    with Supervisor(max_time) as supervisor:
        session = Session(_study(study, replicates), out, jobs, shard, scheduler, supervisor, progress)
        results = session.run(lambda results: results)
    if supervisor.signal:
        signal.raise_signal(supervisor.signal)
    if results is None and session.schedule is None:
        raise MisspecError(session.ending)
    if session.is_out_of_disk:
        logging.getLogger("misspec").warning(session.ending)
    return Results(Store.open(session.out)) if results is None else results


def dry_run(
    study: Study | PathLike,
    out: PathLike | None = None,
    *,
    jobs: int | None = None,
    replicates: int | None = None,
    shard: str | None = None,
) -> Forecast:
    """The cells, skipped cells, time and disk that `run` would take. Nothing is written.

    Parameters
    ----------
    study, out, jobs, replicates, shard
        As for `run`.

    Returns
    -------
    Forecast
        With a `table` by scenario and n, and `notes`.
    """
    study = _study(study, replicates)
    folder, count, part = _folder(study, out), job_count(jobs, on_any_machine=True), Shard.parse(shard)
    return Forecast.of(study, folder, count, part)


class Session:
    """One attempt at a study. `ending` says in a line how it ended."""

    def __init__(
        self,
        study: Study,
        out: PathLike | None,
        jobs: int | None,
        shard: str | None,
        scheduler: str | None,
        supervisor: Supervisor,
        progress: bool,
    ) -> None:
        self.out = _folder(study, out)
        self.schedule: Schedule | None = None
        self.ending = ""
        self._study, self._scheduler, self._supervisor = study, scheduler, supervisor
        self._jobs, self._shard = job_count(jobs), Shard.parse(shard)
        self._reporter, self._step = Reporter(progress), "planning"
        self._workers = Threads(self._jobs, self.out)

    def run(self, present: Callable[[Results], T]) -> T | None:
        """What `present` makes of the results. None if there was no time for it, or other shards lag."""
        supervisor, began = self._supervisor, time.monotonic()
        # One BLAS thread for the cells' constants too, or their last bits could depend on the cores.
        with contextlib.closing(self), threadpool_limits(1):
            try:
                with prints_to_stderr():
                    supervisor.watch(self._prepare, self._gives_up_preparing)
            except Abandoned:
                self._stop_workers()
                ending = f"{self._cause()} while {self._step}, before any replicate was made."
                self.ending = f"{ending} {self._workers.watch.stuck()}".strip()
                return None
            with prints_to_stderr():
                finished = self._simulate()
            try:
                shown = supervisor.watch(
                    lambda: self._conclude(present), lambda: self._show("summarising", supervisor.is_overdue)
                )
            except Abandoned:
                shown = None
        self.ending = self._ending(finished, shown is not None, time.monotonic() - began)
        return shown

    @property
    def measure(self) -> str:
        """What the closing table shows: points that stand for the design mean little one by one."""
        specs = (spec for sweep in self._study.sweeps for spec in sweep.estimands)
        return "average_n_mse" if any(map(design_arguments, specs)) else "n_mse"

    @property
    def has_time_to_predict(self) -> bool:
        """Whether the closing table may wait for predictions, which `misspec table` always has."""
        is_unhurried = self._supervisor.signal is None and self._supervisor.seconds_left > _SECONDS_TO_PREDICT
        return (
            is_unhurried and sum(len(cell.experiment.estimands) for cell in self._cells) <= _MOST_TO_PREDICT
        )

    @property
    def is_out_of_disk(self) -> bool:
        return self.schedule is not None and self.schedule.is_out_of_disk

    def close(self) -> None:
        self._reporter.close()
        self._workers.close()

    def _gives_up_preparing(self) -> bool:
        self._workers.check()
        return self._show(self._step, self._supervisor.must_stop)

    def _prepare(self) -> None:
        Store.find(self.out)
        if self._supervisor.limit == float("inf"):
            check_rows(self._study, self.out)
        plan = Plan.of(self._study)
        if self._scheduler:
            self._workers = _cluster(self._scheduler, self.out)
        elif suits_processes(plan, self._jobs, self._supervisor.limit):
            self._workers = Processes(self._jobs, self.out)
        try:
            check_disk(plan, self.out, self._supervisor.limit * self._workers.jobs * self._shard.total)
            self._store, self._manifest, cells, records = prepare(
                plan, self.out, self._shard, self._workers, self._carry_on
            )
        except BaseException:
            self._workers.stop()
            raise
        rows = sum(cell.summary_rows for cell in cells)
        spare = min(_SHARE_OF_LIMIT * self._supervisor.limit, _MOST_SPARE_SECONDS)
        self._reserve = _TABLE_SECONDS + _TABLE_SECONDS_A_ROW * rows + spare
        # Rules are read from the folder's copies, so the user may go on editing their files.
        self._base = self._store.input_path(self._manifest.inputs)
        self._cells, self._records = cells, records
        deadline = time.time() + self._supervisor.seconds_to_work(self._reserve) - _SECONDS_TO_STORE
        experiments = {cell.id: cell.experiment for cell in cells}
        self._results = Results(self._store, self._manifest, records, experiments)
        is_done = self._shard.total == 1 and self._results.is_saved
        to_do = [] if is_done else list(zip(cells, records, strict=True))
        self.schedule = Schedule(self._store, self._base, to_do, self._shard, deadline)

    def _carry_on(self, step: str) -> None:
        self._step = step
        if self._supervisor.must_stop():
            raise Abandoned

    def _simulate(self) -> bool:
        """Returns whether all of this run's chunks were made."""
        supervisor, workers, schedule = self._supervisor, self._workers, self.schedule
        assert schedule
        stop_reading_at = supervisor.seconds_left / 2
        stopped_at = float("inf")

        def give_up() -> bool:
            nonlocal stop_reading_at, stopped_at
            workers.check()
            self._reporter.show(self._progress(schedule), schedule.workload.fraction)
            if supervisor.seconds_left < stop_reading_at:
                stop_reading_at = float("-inf")
                schedule.stop_reading()
            if supervisor.must_stop(self._reserve) and stopped_at == float("inf"):
                stopped_at = time.monotonic()
                schedule.halt()
                self._stop_workers()
            return time.monotonic() > stopped_at + _SECONDS_FOR_LAST_CHUNKS

        try:
            supervisor.watch(lambda: workers.run(schedule), give_up)
        except Exception:
            if stopped_at == float("inf"):
                self._stop_workers()
            # A stop, or a signal to the whole process group, ends workers by force.
            if not supervisor.must_stop(self._reserve):
                raise
        finally:
            schedule.close()
        return schedule.is_finished

    def _stop_workers(self) -> None:
        """Processes and clusters may never answer, so they are not waited for long."""
        until = time.monotonic() + _MOST_SECONDS_TO_STOP_WORKERS
        with contextlib.suppress(Abandoned):
            self._supervisor.watch(self._workers.stop, lambda: time.monotonic() > until)

    def _conclude(self, present: Callable[[Results], T]) -> T | None:
        assert self.schedule
        if self._shard.total > 1 and not self._all_shards_are_done():
            return None
        self._results.adopt(self.schedule.summaries())
        self._results.save()
        return present(self._results)

    def _all_shards_are_done(self) -> bool:
        """Judged from file names where that can be done, as K shards should not each read everything."""
        store, base = self._store, self._base
        return all(
            record.skipped
            or not lacking(store, cell, base)
            or StoredCell(store, record, cell.plan, base).wanted() < cell.plan.replicates
            for cell, record in zip(self._cells, self._records, strict=True)
        )

    def _show(self, text: str, give_up: Callable[[], bool]) -> bool:
        self._reporter.show(text)
        return give_up()

    def _progress(self, schedule: Schedule) -> str:
        work = schedule.workload
        if (left := work.seconds_left) is None:
            return f"{work.fraction:.0%}, no new replicates yet"
        at_most = "at most " if any(sweep.precision for sweep in self._study.sweeps) else ""
        left = max(min(left, self._supervisor.seconds_left), 0)
        return f"{work.fraction:.0%}, {work.rate:,.0f} replicates/s, {at_most}{duration(left)} left"

    def _cause(self) -> str:
        if self.is_out_of_disk:
            return "Stopped as the disk is nearly full"
        return "Interrupted" if self._supervisor.signal else "Reached the time limit"

    def _ending(self, finished: bool, has_table: bool, seconds: float) -> str:
        assert self.schedule
        who = f"Shard {self._shard.number}/{self._shard.total} made" if self._shard.total > 1 else "Made"
        parts = [f"{who} {counted(self.schedule.workload.made, 'new replicate')} in {duration(seconds)}."]
        if not finished:
            parts.append(f"{self._cause()}: the same command carries on from here.")
            parts.append(self._workers.watch.stuck())
        parts.append(
            f"Results are in {self.out}" + ("" if has_table else "; `misspec table` summarises them.")
        )
        return " ".join(filter(None, parts))


def _study(given: Study | PathLike, replicates: int | None) -> Study:
    study = given if isinstance(given, Study) else Study.read(given)
    return study if replicates is None else study.replace(replicates=replicates)


def _folder(study: Study, out: PathLike | None) -> Path:
    return Path("runs", study.name) if out is None else Path(os.path.expanduser(out))


def _cluster(address: str, out: Path) -> Threads:
    try:
        from .cluster import Cluster
    except ImportError:
        raise MisspecError("a scheduler needs Dask: pip install 'dask[distributed]'") from None
    return Cluster(address, out)
