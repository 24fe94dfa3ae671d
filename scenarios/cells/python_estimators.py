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

from ...estimators.errors import MisspecError, unknown
from ...estimators.likelihood.fitter import Key
from ...estimators.specs.calls import Call, parse_call
from ...estimators.specs.fingerprint import fingerprint
from ..scenario import resolve
from . import whereabouts
from .quantities import FittedBatch, Quantity

_reported: set[tuple[str, str]] = set()


class PythonEstimator:
    """The function gets what it names: any column, `sample` (a DataFrame), `rng` and `estimand`.

    It returns a number or, if there are several estimands and it does not take one, a dict by estimand.
    """

    def __init__(self, spec: Any, columns: Sequence[str], base: Path) -> None:
        call, self._function = resolve(spec, base, "estimator", {})
        if not callable(self._function):
            raise MisspecError(f"the estimator {call.name} is not a function")
        offered = [*columns, "sample", "rng", "estimand"]
        declared = inspect.signature(self._function).parameters
        self._wanted = [name for name in declared if name in offered]
        if not set(self._wanted) - {"rng", "estimand"}:
            raise MisspecError(
                f"the estimator {call.name} must take an argument named {' or '.join(offered[:-2])}"
            )
        self.call = call.completed(self._function, offered)
        self.name = str(Call(call.name, self.call.arguments))
        self.identity = f"{self.name}={fingerprint(self._function)}"

    def quantity(self, cell: Callable[[], str]) -> Quantity:
        """Its estimates, and where it raised. `cell` names the cell, should it hang or crash."""

        def values(batch: FittedBatch) -> np.ndarray:
            estimands = [focus.name for focus in batch.analysis.estimands]
            return self._apply(batch.columns, estimands, batch.key_for(self.name), batch.replicates, cell())

        return Quantity(("estimator", "raised"), values, lambda _: [self.name])

    def _apply(
        self,
        columns: Mapping[str, np.ndarray],
        estimands: Sequence[str],
        key: Key,
        replicates: np.ndarray,
        cell: str,
    ) -> np.ndarray:
        """The estimates, and whether the function raised, each by estimand and replicate."""
        results = np.zeros((2, len(estimands), len(replicates)))
        groups = [[name] for name in estimands] if "estimand" in self._wanted else [list(estimands)]
        # NumPy's global generator is seeded too, so that a function that uses it is reproducible.
        saved = np.random.get_state()  # noqa: NPY002
        try:
            for r, replicate in enumerate(replicates):
                sample = {name: values[r] if values.ndim == 2 else values for name, values in columns.items()}
                whereabouts.tell(f"the estimator {self.name}, in replicate {replicate} of cell {cell}")
                with contextlib.redirect_stdout(sys.stderr):
                    estimates = [self._once(sample, group, [*key, replicate]) for group in groups]
                results[:, :, r] = np.concatenate(estimates).T
        finally:
            whereabouts.tell("")
            np.random.set_state(saved)  # noqa: NPY002
        return results

    def _once(
        self, sample: dict[str, np.ndarray], estimands: list[str], seed: list[int]
    ) -> list[tuple[float, int]]:
        arguments: dict[str, Any] = {name: sample[name].copy() for name in self._wanted if name in sample}
        if "sample" in self._wanted:
            import pandas

            arguments["sample"] = pandas.DataFrame(sample, copy=True)
        if "rng" in self._wanted:
            arguments["rng"] = np.random.default_rng(seed)
        if "estimand" in self._wanted:
            arguments["estimand"] = estimands[0]
        np.random.seed((seed[0] + seed[-1]) % 2**32)  # noqa: NPY002
        try:
            result = self._function(**arguments, **self.call.arguments)
        except (Exception, SystemExit) as error:
            self._report(error, seed[-1])
            return [(math.nan, 1)] * len(estimands)
        if isinstance(result, Mapping):
            by_name = {str(parse_call(str(name))): value for name, value in result.items()}
            if by_name and "estimand" not in self._wanted and by_name.keys().isdisjoint(estimands):
                raise unknown(f"estimand in the result of {self.name}", next(iter(by_name)), estimands)
            return [(self._number(by_name.get(name, math.nan)), 0) for name in estimands]
        if len(estimands) > 1:
            raise MisspecError(
                f"the estimator {self.name} returned one number for {len(estimands)} estimands; "
                "return a dict by estimand, or take an argument named estimand"
            )
        return [(self._number(result), 0)]

    def _report(self, error: BaseException, replicate: int) -> None:
        """The results only count the exceptions, so each process logs the first of each kind."""
        if (kind := (self.identity, type(error).__name__)) not in _reported:
            _reported.add(kind)
            logging.getLogger("misspec").warning(
                "The estimator %s raised %r in replicate %d.", self.name, error, replicate
            )

    def _number(self, value: Any) -> float:
        try:
            return float(np.asarray(value).item())
        except (TypeError, ValueError):
            raise MisspecError(
                f"the estimator {self.name} must return a number, not {type(value).__name__}"
            ) from None
