"""Estimators that are any Python function of the sample."""

import contextlib
import inspect
import logging
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...estimators.errors import MisspecError, check_known, unknown
from ...estimators.specs.calls import Call, parse_call
from ...estimators.specs.fingerprint import fingerprint
from ..scenario import resolve
from . import whereabouts
from .quantities import FittedBatch, Quantity

_PARTS = ("estimate", "se", "low", "high")
_IN_ORDER = {1: ("estimate",), 2: ("estimate", "se"), 3: ("estimate", "low", "high"), 4: _PARTS}
_STEMS = ("estimator", "raised", "estimator_se", "estimator_low", "estimator_high")
_RAISED = (math.nan, 1, math.nan, math.nan, math.nan)
_reported: set[tuple[str, str]] = set()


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
        self.call = call.completed(self._function, offered)
        self.name = str(Call(call.name, self.call.arguments))
        self.identity = f"{self.name}={fingerprint(self._function)}"

    def quantity(self, cell: Callable[[], str], level: float | None) -> Quantity:
        """Its estimates, where it raised and, at a `level`, its errors and intervals.

        `cell` names the cell, should it hang or crash.
        """
        if "level" in self._wanted and not level:
            raise MisspecError(f"the estimator {self.name} takes a level: give one, as in intervals = 0.95")
        stems = _STEMS if level else _STEMS[:2]

        def values(batch: FittedBatch) -> np.ndarray:
            estimands = [focus.name for focus in batch.analysis.estimands]
            return self._apply(batch, estimands, cell())[: len(stems)]

        return Quantity(stems, values, lambda _: [self.name])

    def _apply(self, batch: FittedBatch, estimands: Sequence[str], cell: str) -> np.ndarray:
        """Each of `_STEMS`, by estimand and replicate."""
        columns, key, replicates = batch.columns, batch.key_for(self.name), batch.replicates
        results = np.zeros((len(_STEMS), len(estimands), len(replicates)))
        groups = [[name] for name in estimands] if "estimand" in self._wanted else [list(estimands)]
        # NumPy's global generator is seeded too, so that a function that uses it is reproducible.
        saved = np.random.get_state()  # noqa: NPY002
        try:
            for r, replicate in enumerate(replicates):
                sample = {name: values[r] if values.ndim == 2 else values for name, values in columns.items()}
                whereabouts.tell(f"the estimator {self.name}, in replicate {replicate} of cell {cell}")
                with contextlib.redirect_stdout(sys.stderr):
                    estimates = [
                        self._once(sample, group, [*key, replicate], batch.level) for group in groups
                    ]
                results[:, :, r] = np.concatenate(estimates).T
        finally:
            whereabouts.tell("")
            np.random.set_state(saved)  # noqa: NPY002
        return results

    def _once(
        self, sample: dict[str, np.ndarray], estimands: list[str], seed: list[int], level: float
    ) -> list[Sequence[float]]:
        arguments: dict[str, Any] = {name: sample[name].copy() for name in self._wanted if name in sample}
        if "sample" in self._wanted:
            import pandas

            arguments["sample"] = pandas.DataFrame(sample, copy=True)
        if "rng" in self._wanted:
            arguments["rng"] = np.random.default_rng(seed)
        if "estimand" in self._wanted:
            arguments["estimand"] = estimands[0]
        if "level" in self._wanted:
            arguments["level"] = level
        np.random.seed((seed[0] + seed[-1]) % 2**32)  # noqa: NPY002
        try:
            result = self._function(**arguments, **self.call.arguments)
        except (Exception, SystemExit) as error:
            self._report(error, seed[-1])
            return [_RAISED] * len(estimands)
        if isinstance(result, Mapping) and "estimate" not in result:
            by_name = {str(parse_call(str(name))): value for name, value in result.items()}
            if by_name and "estimand" not in self._wanted and by_name.keys().isdisjoint(estimands):
                raise unknown(f"estimand in the result of {self.name}", next(iter(by_name)), estimands)
            return [self._row(by_name.get(name, math.nan)) for name in estimands]
        if len(estimands) > 1:
            raise MisspecError(
                f"the estimator {self.name} returned one number for {len(estimands)} estimands; "
                "return a dict by estimand, or take an argument named estimand"
            )
        return [self._row(result)]

    def _report(self, error: BaseException, replicate: int) -> None:
        """The results only count the exceptions, so each process logs the first of each kind."""
        if (kind := (self.identity, type(error).__name__)) not in _reported:
            _reported.add(kind)
            logging.getLogger("misspec").warning(
                "The estimator %s raised %r in replicate %d.", self.name, error, replicate
            )

    def _row(self, result: Any) -> list[float]:
        if isinstance(result, tuple) and len(result) in _IN_ORDER:
            result = dict(zip(_IN_ORDER[len(result)], result, strict=True))
        parts = result if isinstance(result, Mapping) else {"estimate": result}
        check_known(f"part of the result of {self.name}", parts, _PARTS)
        estimate, se, low, high = (self._number(parts.get(name, math.nan)) for name in _PARTS)
        if se < 0 or low > high:
            raise MisspecError(
                f"the estimator {self.name} returned a negative standard error or a reversed interval; "
                "a tuple is (estimate, se), (estimate, low, high) or (estimate, se, low, high)"
            )
        return [estimate, 0, se, low, high]

    def _number(self, value: Any) -> float:
        try:
            return float(np.asarray(value).item())
        except (TypeError, ValueError):
            raise MisspecError(
                f"the estimator {self.name} must return a number, not {type(value).__name__}"
            ) from None
