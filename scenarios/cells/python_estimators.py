"""Estimators that are any Python function of the sample."""

import contextlib
import copy
import inspect
import itertools
import logging
import pickle
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ...estimators.errors import MisspecError
from ...estimators.specs.calls import Call
from ...estimators.specs.fingerprint import fingerprint
from ..scenario import resolve
from . import estimator_results, whereabouts
from .compiled_estimators import CompiledLoop, compiled_loop
from .estimator_results import RAISED, STEMS
from .quantities import FittedBatch, Quantity

F = TypeVar("F", bound=Callable[..., Any])

_TAKES_BATCH = "misspec_takes_batch"
_ALWAYS_SEEDED = 64  # samples; only a quick function gets more at once
_reported: set[tuple[str, str]] = set()


def batched(function: F) -> F:
    """Mark an estimator as one that takes many samples at once, and returns an array for each number.

    Parameters
    ----------
    function : callable
        Each column that it names is a matrix with a row for each sample. It must draw no random numbers,
        and it runs in several threads at once.

    Returns
    -------
    callable
        The same function.

    Examples
    --------
    >>> @batched
    ... def middle(y):
    ...     return np.median(y, axis=1)
    """
    setattr(function, _TAKES_BATCH, True)
    return function


def prints_to_stderr() -> contextlib.AbstractContextManager[object]:
    """The table goes to stdout. Threads leave it to whoever has redirected that for them all."""
    return contextlib.nullcontext() if sys.stdout is sys.stderr else contextlib.redirect_stdout(sys.stderr)


class PythonEstimator:
    """The function gets what it names: any column, `sample` (a DataFrame), `rng`, `estimand` and `level`.

    It returns a result or, if there are several estimands and it does not take one, a dict of them by
    estimand. A result is an estimate, alone or with its standard error, its interval's ends, or all three.
    """

    def __init__(self, spec: Any, columns: Sequence[str], base: Path) -> None:
        call, self._function = resolve(spec, base, "estimator", {})
        if not callable(self._function):
            raise MisspecError(f"the estimator {call.name} is not a function")
        offered = [*columns, "sample", "rng", "estimand", "level"]
        declared = inspect.signature(self._function).parameters
        if "level" in declared and (
            "level" in call.arguments or declared["level"].default is not inspect.Parameter.empty
        ):
            offered.remove("level")
        self._wanted = [name for name in declared if name in offered]
        if not set(self._wanted) - {"rng", "estimand", "level"}:
            raise MisspecError(
                f"the estimator {call.name} must take an argument named {' or '.join([*columns, 'sample'])}"
            )
        self._columns = [name for name in self._wanted if name in columns]
        self._is_batched = getattr(self._function, _TAKES_BATCH, False)
        if self._is_batched and (lone := {"sample", "rng"} & {*self._wanted}):
            raise MisspecError(f"the estimator {call.name} is batched, so it cannot take {min(lone)}")
        self._draws_globally = False
        self.call = call.completed(self._function, offered)
        self.name = str(Call(call.name, self.call.arguments))
        self.identity = f"{self.name}={fingerprint(self._function)}{' batched' * self._is_batched}"

    def needs_process(self, estimand: str, level: float | None) -> bool:
        """Whether Python is called for each sample, and so would hold the GIL."""
        return not self._is_batched and self._compiled(estimand, level or 0) is None

    def quantity(self, cell: Callable[[], str], level: float | None) -> Quantity:
        """Its estimates, where it raised and, at a `level`, its errors and intervals.

        `cell` names the cell, should it hang or crash.
        """
        if "level" in self._wanted and not level:
            raise MisspecError(f"the estimator {self.name} takes a level: give one, as in intervals = 0.95")
        stems = STEMS if level else STEMS[:2]

        def values(batch: FittedBatch) -> np.ndarray:
            estimands = [focus.name for focus in batch.analysis.estimands]
            return self._apply(batch, estimands, cell())[: len(stems)]

        return Quantity(stems, values, lambda _: [self.name])

    def _apply(self, batch: FittedBatch, estimands: Sequence[str], cell: str) -> np.ndarray:
        """Each of `STEMS`, by estimand and replicate."""
        groups = [[name] for name in estimands] if "estimand" in self._wanted else [list(estimands)]
        parts = []
        with prints_to_stderr():
            for group in groups:
                if self._is_batched:
                    parts.append(self._at_once(batch, group))
                elif loop := self._compiled(group[0], batch.level):
                    parts.append(self._by_loop(loop, batch, group))
                else:
                    parts.append(self._one_by_one(batch, group, cell))
        return np.concatenate(parts, axis=1)

    def _constants(self, estimand: str, level: float) -> dict[str, Any]:
        offered = {"estimand": estimand, "level": level}
        return {name: offered[name] for name in self._wanted if name in offered} | self.call.arguments

    def _compiled(self, estimand: str, level: float) -> CompiledLoop | None:
        if self._is_batched or {"sample", "rng"} & {*self._wanted}:
            return None
        return compiled_loop(self._function, self._columns, self._constants(estimand, level))

    def _matrices(self, batch: FittedBatch, rows: slice = slice(None)) -> dict[str, np.ndarray]:
        """The columns that it names, as copies that it may change."""
        shape = len(batch.replicates), batch.analysis.setting.n
        return {name: np.broadcast_to(batch.columns[name], shape)[rows].copy() for name in self._columns}

    def _values(self, result: Any, count: int, estimands: list[str]) -> np.ndarray:
        return estimator_results.of_all(
            self.name, result, count, estimands, may_name_others="estimand" in self._wanted
        )

    def _by_loop(self, loop: CompiledLoop, batch: FittedBatch, estimands: list[str]) -> np.ndarray:
        parts, raised = loop.run(list(self._matrices(batch).values()))
        values = self._values(parts, len(batch.replicates), estimands)
        for row, error in raised.items():
            self._report(error, batch.replicates[row])
            values[STEMS.index("raised"), :, row] = 1
        return values

    def _at_once(self, batch: FittedBatch, estimands: list[str]) -> np.ndarray:
        count = len(batch.replicates)
        whole = self._of_rows(batch, estimands, 0, count)
        alone = self._of_rows(batch, estimands, count - 1, count) if count > 1 else whole
        if not np.allclose(whole[..., -1:], alone, 1e-6, 1e-12, equal_nan=True):
            raise MisspecError(
                f"the batched estimator {self.name} gives a sample another result when it is alone: "
                "it must treat each row by itself, as with axis=1, and draw no random numbers"
            )
        return whole

    def _of_rows(self, batch: FittedBatch, estimands: list[str], start: int, stop: int) -> np.ndarray:
        arguments = self._matrices(batch, slice(start, stop)) | self._constants(estimands[0], batch.level)
        try:
            result = self._function(**arguments)
        except (Exception, SystemExit) as error:
            if stop - start > 1:
                # Halving finds the samples at fault, so that the others keep their estimates.
                halves = itertools.pairwise([start, (start + stop) // 2, stop])
                return np.concatenate([self._of_rows(batch, estimands, *half) for half in halves], axis=-1)
            self._report(error, batch.replicates[start])
            result = RAISED
        return self._values(result, stop - start, estimands)

    def _one_by_one(self, batch: FittedBatch, estimands: list[str], cell: str) -> np.ndarray:
        """NumPy's global generator is seeded for each, unless the function turns out to leave it alone."""
        saved = np.random.get_state()  # noqa: NPY002
        try:
            is_seeded = self._draws_globally or len(batch.replicates) <= _ALWAYS_SEEDED
            results = self._results(batch, estimands[0], cell, is_seeded=is_seeded)
            if not is_seeded and pickle.dumps(np.random.get_state()) != pickle.dumps(saved):  # noqa: NPY002
                self._draws_globally = True
                results = self._results(batch, estimands[0], cell, is_seeded=True)
        finally:
            np.random.set_state(saved)  # noqa: NPY002
        return estimator_results.of_each(
            self.name, results, estimands, may_name_others="estimand" in self._wanted
        )

    def _results(self, batch: FittedBatch, estimand: str, cell: str, *, is_seeded: bool) -> list[Any]:
        matrices, key, results = self._matrices(batch).items(), batch.key_for(self.name), []
        arguments = self._constants(estimand, batch.level)
        takes_sample, takes_rng = "sample" in self._wanted, "rng" in self._wanted
        what = f"the estimator {self.name}, in replicate {whereabouts.REPLICATE} of cell {cell}"
        with whereabouts.doing(what) as working_on:
            for row, replicate in enumerate(batch.replicates.tolist()):
                working_on[0] = replicate
                for name, matrix in matrices:
                    arguments[name] = matrix[row]
                if takes_sample:
                    arguments["sample"] = _frame(batch, row)
                if takes_rng:
                    arguments["rng"] = np.random.default_rng([*key, replicate])
                if is_seeded:
                    np.random.seed((key[0] + replicate) % 2**32)  # noqa: NPY002
                try:
                    result = self._function(**arguments)
                except (Exception, SystemExit) as error:
                    self._report(error, replicate)
                    result = RAISED
                # The function may fill the same array or dict again.
                results.append(result if result is RAISED or isinstance(result, float) else _snapshot(result))
        return results

    def _report(self, error: BaseException, replicate: int) -> None:
        """The results only count the exceptions, so each process logs the first of each kind."""
        if (kind := (self.identity, type(error).__name__)) not in _reported:
            _reported.add(kind)
            logging.getLogger("misspec").warning(
                "The estimator %s raised %r in replicate %d.", self.name, error, replicate
            )


def _frame(batch: FittedBatch, row: int) -> Any:
    import pandas

    return pandas.DataFrame(
        {name: values[row] if values.ndim == 2 else values for name, values in batch.columns.items()},
        copy=True,
    )


def _snapshot(result: Any) -> Any:
    if isinstance(result, Mapping):
        return {key: _snapshot(value) for key, value in result.items()}
    if isinstance(result, tuple):
        return tuple(map(_snapshot, result))
    return copy.copy(result) if isinstance(result, np.ndarray | list) else result
