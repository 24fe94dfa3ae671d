"""A stored cell's finite-n theory. It needs the model, so it is made when first read, and then cached."""

import json
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...estimators.compiled.runtime import disk
from ...estimators.errors import MisspecError
from ...estimators.limit.finite_sample import FiniteSample
from ...estimators.limit.tolerance import Tolerance
from ...estimators.release import release
from ...scenarios.record import CellRecord, Json
from ..storage.recipe import remake
from ..storage.store import Store

if TYPE_CHECKING:
    from ...scenarios.cells.experiment import Experiment

_SAME_MODEL = 0.02  # how far a remade cell's information may be from the stored one, which may be simulated


class Predictor:
    """`experiment` is the cell itself, where a run has it at hand. Otherwise it is remade from the folder."""

    def __init__(self, store: Store, record: CellRecord, experiment: "Experiment | None" = None) -> None:
        self._store, self._record, self._given = store, record, experiment
        self._known: dict[float | None, list[FiniteSample | None]] = {}

    def at(self, a: float | None = None) -> list[FiniteSample | None]:
        """For each estimand, in the cell or at another a; None where there is no prediction."""
        if a not in self._known:
            self._known[a] = [self._theory(each) if each else None for each in self._stored(a)]
        return self._known[a]

    def _stored(self, a: float | None) -> list[Json | None]:
        record = self._record
        name = disk.digest(release(), record.cell, record.information, a) + ".json"
        if cached := disk.read(name):
            return json.loads(cached)
        if record.skipped or (cell := self._experiment) is None:
            return [None for _ in record.estimands]
        from ...scenarios.cells.prediction import predict

        parts = [each and _to_json(each) for each in predict(cell if a is None else cell.moved_to(a))]
        disk.write(name, json.dumps(parts).encode())
        return parts

    def _theory(self, parts: Json) -> FiniteSample:
        record = self._record
        tolerance = Tolerance(parts["information"], len(record.gamma_names), record.boundary)
        mean, covariance = np.array(parts["mean"]), np.array(parts["covariance"])
        errors = tuple(parts["standard_errors"])
        return FiniteSample(mean, covariance, errors, tolerance, record.n, np.array(record.gamma0))

    @cached_property
    def _experiment(self) -> "Experiment | None":
        if self._given:
            return self._given
        try:
            cell = remake(self._store, self._record, samples_only=True)
            now, then = np.asarray(cell.setting.tolerance.information), np.array(self._record.information)
        except MisspecError:
            return None
        scale = np.sqrt(np.outer(then.diagonal(), then.diagonal()))
        return cell if now.shape == then.shape and (abs(now - then) <= _SAME_MODEL * scale).all() else None


def _to_json(theory: FiniteSample) -> Json:
    return {
        "mean": theory.mean.tolist(),
        "covariance": theory.covariance.tolist(),
        "standard_errors": theory.standard_errors,
        "information": np.asarray(theory.tolerance.information).tolist(),
    }
