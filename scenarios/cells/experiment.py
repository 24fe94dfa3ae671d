"""One cell of a study: what identifies it, and its replicates."""

import hashlib
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ...estimators.errors import MisspecError
from ...estimators.likelihood.fitter import Fitter, Key
from ...estimators.likelihood.separation import can_take_midpoints
from ...estimators.models.symbols import spelled
from ...estimators.release import release
from ...estimators.specs.fingerprint import fingerprint
from ...estimators.specs.user_code import made_by
from ..record import DEPARTURES, Batch, CellRecord, Departure, DepartureKind, EstimandRecord, arrays_in
from ..sampler import Sampler
from ..scenario import Truth, resolve
from .analysis import Analysis, Estimates
from .bootstrap import bootstrap_intervals
from .python_estimators import PythonEstimator
from .setting import Setting
from .source import Source
from .true_values import TrueValues, infinite_mse

if TYPE_CHECKING:
    import pandas

# Part of every cell's id. Raise it in any release that changes draws or fits.
ENGINE_VERSION = 1

_BATCH_VALUES = 2**22
_BATCH_REPLICATES = 2**14


class Experiment:
    """`departure` has one key: "a", "delta", "gamma" or "truth"."""

    def __init__(
        self,
        setting: Setting,
        departure: Mapping[str, Any],
        *,
        seed: int = 1,
        estimands: Sequence[Any] = (),
        z: str = "lr",
        intervals: float | None = None,
        bootstrap: int = 199,
        estimators: Sequence[Any] = (),
        nonparametric: bool = False,
        submodels: bool = False,
        generation: int = 0,
    ) -> None:
        self.generation = generation
        self.setting, self.seed, self.z, self.intervals = setting, seed, z, intervals
        model, q = setting.model, len(setting.gamma_names)
        self.bootstrap = bootstrap if intervals else 0
        self.estimands = setting.estimands(estimands)
        self.analysis = Analysis(
            setting, self.estimands, z, intervals is not None, submodels and q > 1, midpoints=True
        )
        self.takes_midpoints = any(map(can_take_midpoints, self.estimands))
        self.nonparametric = nonparametric and any(focus.estimand.nonparametric for focus in self.estimands)
        columns = [column.name for column in (*model.columns, *model.covariates)]
        self.estimators = [PythonEstimator(spec, columns, setting.base) for spec in estimators]
        if len({estimator.name for estimator in self.estimators}) < len(self.estimators):
            raise MisspecError("two estimators have the same name")
        self.needs_processes = bool(self.estimators)
        calls = [setting.estimand(spec)[0] for spec in estimands or [None]]

        if len(departure) != 1 or not departure.keys() <= set(DEPARTURES):
            raise MisspecError(f"a departure has one key, which is one of {', '.join(DEPARTURES)}")
        self._kind: DepartureKind = next(kind for kind in DEPARTURES if kind in departure)
        self._size: Any = departure[self._kind]
        self._sampler, self.truth, self.true_values = setting.scenario.draws, None, None
        if self._kind == "truth":
            self.truth, truth = _truth(self._size, setting)
            self._sampler, self._size = Sampler.of(model, truth.sampler), str(replace(self.truth, file=None))
            by_name = {str(replace(call, file=None)): truth.value(replace(call, file=None)) for call in calls}
            self.true_values = [by_name[focus.name] for focus in self.estimands]
        elif self._kind != "a" and np.size(self._size) != q:
            raise MisspecError(f"{self._kind} needs one number for each of {', '.join(setting.gamma_names)}")
        self.departure = Departure(self._kind, self._size)
        calls += [estimator.call for estimator in self.estimators] + ([self.truth] if self.truth else [])
        self.files = list(dict.fromkeys([*setting.files, *(call.file for call in calls if call.file)]))
        if self.analysis.prepared(setting.source).with_information:
            self.analysis.prepared(replace(setting.source, sampler=self._sampler)).program()

    @cached_property
    def key(self) -> Key:
        """What starts the random streams: the settings that shape the samples, as given."""
        setting, size = self.setting, self._size
        grid = [] if self.truth else [f"{value + 0.0:.12g}" for value in np.array(size, float).flat]
        theta = [f"{value + 0.0:.12g}" for value in setting.theta.values()]
        direction = setting.direction if self._kind == "a" else None
        cell = [setting.n, self._kind, grid, theta, direction, setting.design.identity]
        return _key([str(self.seed), self._sampler.law, *cell])

    @cached_property
    def id(self) -> str:
        setting = self.setting
        estimands, estimators = ([one.identity for one in each] for each in (self.estimands, self.estimators))
        formulas = [setting.model.identity, self._sampler.identity, estimands]
        asked = [self.z, self.intervals, self.bootstrap, self.extras, estimators]
        truth = [self._size, self.true_values] if self.truth else None
        parts = [ENGINE_VERSION, str(self.key), setting.name, setting.direction, formulas, asked, truth]
        if self.generation:
            parts.append(self.generation)
        return _digest(parts).hex()[:12]

    @property
    def has_python_code(self) -> bool:
        """Whether its replicates rest on code that can change in ways that its id does not show."""
        return bool(self._sampler.function or self.estimators or self.nonparametric)

    @cached_property
    def extras(self) -> list[str]:
        names = ["se_narrow", "se_wide"] * bool(self.intervals)
        names += ["bootstrap_low", "bootstrap_high"] * bool(self.bootstrap)
        names += ["nonparametric"] * self.nonparametric
        if self.analysis.submodels:
            names += [f"submodel_{part}[{s}]" for part in ("estimate", "loglik") for s in self.analysis.freed]
        names += ["midpoints"] * self.takes_midpoints
        names += [f"{part}[{each.name}]" for each in self.estimators for part in ("estimator", "raised")]
        return names + [
            f"gamma_hat[{name}]" for name in self.setting.gamma_names if len(self.setting.gamma_names) > 1
        ]

    @cached_property
    def delta(self) -> np.ndarray:
        null = self.setting.source.parameters[len(self.setting.theta) :]
        if self._kind == "a":
            return self.setting.tolerance.delta(self._size, self.setting.direction)
        given = np.zeros_like(null) if self.truth else np.array(self._size, float, ndmin=1)
        return (given - null) * math.sqrt(self.setting.n) if self._kind == "gamma" else given

    @cached_property
    def a(self) -> float:
        return float(self._size) if self._kind == "a" else self.setting.tolerance.a(self.delta)

    @cached_property
    def source(self) -> Source:
        null, p = self.setting.source, len(self.setting.theta)
        gamma = self._size if self._kind == "gamma" else null.parameters[p:] + self.delta / math.sqrt(null.n)
        true = null.at(np.append(null.parameters[:p], gamma))
        return self.analysis.prepared(replace(true, sampler=self._sampler))

    @cached_property
    def skipped(self) -> str | None:
        """Why this cell cannot be simulated, if it cannot."""
        true = self.source.parameters
        for symbol, value in zip(self.setting.model.gamma, true[len(self.setting.theta) :], strict=True):
            if not (allowed := self.setting.range_of(symbol)).holds(value):
                return f"{symbol} = {value:.4g} is out of range: it must be {allowed}"
        for focus in () if self.truth else self.estimands:
            if not np.isfinite(value := focus.value(true)):
                return f"the true {focus.name} is {'undefined' if np.isnan(value) else 'infinite'}"
        try:
            self.source.check_draws()
            if not (self.truth or self.setting.is_built_in):
                self.source.check_density()
        except MisspecError as error:
            if self.truth:
                raise
            # A sampler that fails at the narrow model too is a mistake, and is refused.
            self.setting.tolerance  # noqa: B018
            return f"it cannot be drawn: {error}"
        return None

    @property
    def label(self) -> str:
        value = self.departure.value
        shown = f"{value:g}" if isinstance(value, float) else value
        return f"{self.setting.name}, n = {self.setting.n}, {self.departure.kind} = {shown}"

    @cached_property
    def _heading(self) -> str:
        return f"{self.id} ({self.label})"

    @cached_property
    def _true_values(self) -> TrueValues:
        return TrueValues.of(self.setting, self.source, self.estimands, self.true_values)

    def record(self) -> CellRecord:
        """The cell's settings, true values and limit constants."""
        setting, inside, p = self.setting, self.truth is None, len(self.setting.theta)
        unsimulated = [EstimandRecord(focus.name) for focus in self.estimands]
        return CellRecord(
            cell=self.id,
            scenario=setting.name,
            n=setting.n,
            seed=self.seed,
            z=self.z,
            theta=setting.theta,
            design=setting.design.text,
            options=setting.call.arguments,
            direction=setting.direction,
            departure=self.departure,
            a=self.a if inside else None,
            delta=self.delta.tolist() if inside else None,
            gamma=self.source.parameters[p:].tolist() if inside else None,
            gamma0=setting.source.parameters[p:].tolist(),
            gamma_names=setting.gamma_names,
            boundary=setting.model.boundary,
            kappa=setting.tolerance.kappa(setting.direction),
            information=np.asarray(setting.tolerance.information).tolist(),
            intervals=self.intervals,
            bootstrap=self.bootstrap,
            estimators=[estimator.name for estimator in self.estimators],
            extras=self.extras,
            skipped=self.skipped,
            files=self.files,
            estimands=unsimulated if self.skipped else self._true_values.estimands,
            has_branches=any(focus.has_branches for focus in self.estimands),
            identities=self._identities(),
            release=release(),
        )

    def declares(self, record: CellRecord) -> bool:
        """Whether a stored record has what the estimands now declare, which is no part of the id."""
        true = None if self.truth else self.source.parameters
        return bool(record.skipped) or all(
            stored.infinite_mse == infinite_mse(focus, true)
            for stored, focus in zip(record.estimands, self.estimands, strict=True)
        )

    def _identities(self) -> dict[str, str]:
        scenario = self.setting.scenario
        rows = scenario.design if callable(scenario.design) else None
        parts = {"scenario": [scenario.model.identity, scenario.draws.identity, rows and fingerprint(rows)]}
        if self.truth:
            parts["truth"] = [self._sampler.identity]
        parts |= {f"estimand {focus.name}": [focus.identity] for focus in self.estimands}
        parts |= {f"estimator {each.name}": [each.identity] for each in self.estimators}
        return {name: _digest(part).hex()[:6] for name, part in parts.items()}

    def sample(self, replicate: int) -> "pandas.DataFrame":
        import pandas

        columns = self._columns(self.source.fitter(), np.array([replicate]))
        return pandas.DataFrame({name: np.ravel(values) for name, values in columns.items()})

    def simulate(self, start: int, stop: int, cancelled: Callable[[], bool] = lambda: False) -> Batch | None:
        """The stored columns of replicates `start` to `stop`, which run along each array's last axis."""
        return self.replicates(np.arange(start, stop), cancelled)

    def replicates(self, numbers: np.ndarray, cancelled: Callable[[], bool] = lambda: False) -> Batch | None:
        """The same for any replicates, or None once `cancelled` says so."""
        count, size = len(numbers), len(self.estimands)
        whole = Batch(
            narrow=np.empty((size, count)),
            wide=np.empty((size, count)),
            z=np.empty(count),
            gamma_hat=np.empty(count),
            status=np.empty(count, np.int8),
            status_narrow=np.empty(count, np.int8),
            controls=np.empty((size, 5, count)),
            extras=np.empty((size, len(self.extras), count)),
        )
        fitter = self.source.fitter()
        work = self.setting.n * (len(self.analysis.freed) + self.bootstrap) // 2
        step = 8 if self.estimators else min(max(_BATCH_VALUES // work // 8, 1) * 8, _BATCH_REPLICATES)
        for first in range(0, count, step):
            if cancelled():
                return None
            for name, values in arrays_in(self._batch(fitter, numbers[first : first + step])).items():
                whole[name][..., first : first + step] = values
        return whole

    def _batch(self, fitter: Fitter, replicates: np.ndarray) -> Batch:
        samples = self.source.to_fit(fitter, self.key, replicates)
        found = self.analysis.of(self.source, fitter, samples, at_truth=self.truth is None)
        gamma = found.fits[-1].parameters[len(self.setting.theta) :]
        direction = np.array(self.setting.direction or np.ones(len(gamma)))
        with np.errstate(invalid="ignore"):
            along = (
                gamma[0]
                if len(gamma) == 1
                else (direction[:, None] * gamma).sum(axis=0) / np.linalg.norm(direction)
            )
        extras = np.empty((len(self.estimands), len(self.extras), len(replicates)))
        for k, values in enumerate(self._extras(fitter, replicates, found)):
            extras[:, k] = values
        return {
            "narrow": found.values[0],
            "wide": found.values[-1],
            "z": found.z,
            "gamma_hat": along,
            "status": found.fits[-1].status,
            "status_narrow": found.fits[0].status,
            "controls": self._true_values.controls(found.at_truth)[..., : len(replicates)],
            "extras": extras,
        }

    def _extras(self, fitter: Fitter, replicates: np.ndarray, found: Estimates) -> list[Any]:
        """What `extras` names, in its order."""
        extras: list[Any] = [] if found.standard_errors is None else [*found.standard_errors]
        columns = self._columns(fitter, replicates) if self.nonparametric or self.estimators else {}
        if self.intervals and self.bootstrap:
            extras += [
                *bootstrap_intervals(
                    self.analysis,
                    found,
                    self.intervals,
                    self.bootstrap,
                    self._key_for("bootstrap"),
                    replicates,
                )
            ]
        if self.nonparametric:
            y, contenders = (
                next(iter(columns.values())),
                (focus.estimand.nonparametric for focus in self.estimands),
            )
            extras.append([each.statistic(y) if each else np.full(len(y), np.nan) for each in contenders])
        if self.analysis.submodels:
            extras += [*found.values, *(fit.loglik for fit in found.fits)]
        if self.takes_midpoints and found.midpoints is not None:
            extras.append(found.midpoints[0] + 2 * found.midpoints[-1])
        for estimator in self.estimators:
            names = [focus.name for focus in self.estimands]
            extras += [
                *estimator.apply(columns, names, self._key_for(estimator.name), replicates, self._heading)
            ]
        gamma = found.fits[-1].parameters[len(self.setting.theta) :]
        return [*extras, *gamma] if len(gamma) > 1 else extras

    def _columns(self, fitter: Fitter, replicates: np.ndarray) -> dict[str, np.ndarray]:
        columns = self.source.columns(fitter, self.source.draw(fitter, self.key, replicates))
        return {c.name: columns[c] for c in (*self.setting.model.columns, *self.setting.model.covariates)}

    def _key_for(self, purpose: str) -> Key:
        return _key([str(self.key), purpose])


def _digest(parts: list[Any]) -> bytes:
    return hashlib.sha256(spelled(parts).encode()).digest()


def _key(parts: list[Any]) -> Key:
    first, second, third = np.frombuffer(_digest(parts), "<u8")[:3] >> 1
    return int(first), int(second), int(third)


def _truth(spec: Any, setting: Setting) -> tuple[Any, Truth]:
    call, truth = resolve(spec, setting.base, "truth", {})
    if inspect.isfunction(truth):
        call = call.completed(truth)
        truth = made_by(truth, call.arguments, f"the truth {call.name}")
    if not isinstance(truth, Truth):
        raise MisspecError(f"{call.name} is not a Truth, nor a function that returns one")
    return call, truth
