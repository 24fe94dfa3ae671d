"""One cell of a study: what identifies it, and its replicates."""

import inspect
import math
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ...estimators.errors import MisspecError
from ...estimators.likelihood.fitter import Fitter, Key
from ...estimators.likelihood.separation import can_take_midpoints
from ...estimators.release import release
from ...estimators.specs.calls import Call, parse_call
from ...estimators.specs.fingerprint import fingerprint
from ...estimators.specs.user_code import made_by, named_or_given
from ..record import DEPARTURES, Batch, CellRecord, Departure, DepartureKind, EstimandRecord, joined
from ..sampler import Sampler
from ..scenario import Truth, resolve
from .analysis import Analysis
from .identity import ENGINE_VERSION, digest, key_of, sample_key
from .python_estimators import PythonEstimator
from .quantities import GAMMA_HAT, FittedBatch, Quantity, providing
from .setting import Setting
from .source import Source
from .true_values import TrueValues, infinite_mse

if TYPE_CHECKING:
    import pandas

_BATCH_VALUES = 8_000_000  # with a power of two, the rows of results would compete for the cache
_BATCH_REPLICATES = 100_000
_BATCH_SECONDS, _MOST_GROWTH = 0.05, 64


class Experiment:
    """One cell of a study: a setting at one departure, with what to store of each replicate.

    Parameters
    ----------
    setting : Setting
    departure : dict
        With one key: ``"a"``, ``"delta"``, ``"gamma"`` or ``"truth"``. A truth may have an ``"a"`` too.
    seed, estimands, z, intervals, bootstrap, estimators, quantities : optional
        As the keys of a `Study`.
    needs : collection of str, optional
        The names of built-in quantities to store, such as ``"nonparametric"`` or ``"submodel_estimate"``.
    generation : int, optional
        Gives the cell another id, for code that has changed in a way that the id does not show.

    Examples
    --------
    >>> cell = Experiment(Setting("weibull", n=200), {"a": 1}, estimands=["median", "mean"])
    >>> cell.simulate(0, 1000)["wide"].shape
    (2, 1000)
    """

    def __init__(
        self,
        setting: Setting,
        departure: Mapping[str, Any],
        *,
        seed: int = 1,
        estimands: Sequence[object] = (),
        z: str = "lr",
        intervals: float | None = None,
        bootstrap: int = 199,
        estimators: Sequence[object] = (),
        quantities: Sequence[str | Quantity] = (),
        needs: Collection[str] = (),
        generation: int = 0,
    ) -> None:
        self.setting, self.seed, self.z, self.generation = setting, seed, z, generation
        self.intervals, self.bootstrap = intervals, bootstrap if intervals else 0
        self._estimand_specs, self.estimands = estimands, setting.estimands(estimands)
        columns = [column.name for column in (*setting.model.columns, *setting.model.covariates)]
        self.estimators = [PythonEstimator(spec, columns, setting.base) for spec in estimators]
        if len({estimator.name for estimator in self.estimators}) < len(self.estimators):
            raise MisspecError("two estimators have the same name")
        self._own_quantities = [named_or_given(spec, Quantity, [], setting.base) for spec in quantities]
        self._step = 1  # how many replicates to make at once, as the clock has shown
        self._needs = self._all_needs(needs)
        self.analysis = replace(Analysis.for_needs(setting, self.estimands, z, self._needs), midpoints=True)

        calls = [setting.estimand(spec)[0] for spec in estimands or [None]]
        self._sampler, self.truth, self.true_values = setting.scenario.draws, None, None
        self.departure = _departure(departure, setting)
        if self.departure.kind == "truth":
            self.truth, truth = _truth(departure, setting)
            self._sampler = Sampler.of(setting.model, truth.sampler)
            self.departure = Departure("truth", str(replace(self.truth, file=None)))
            by_name = {str(replace(call, file=None)): truth.value(replace(call, file=None)) for call in calls}
            self.true_values = [by_name[focus.name] for focus in self.estimands]
            calls.append(self.truth)
        calls += [estimator.call for estimator in self.estimators]
        calls += [parse_call(spec) for spec in quantities if isinstance(spec, str)]
        self.files = list(dict.fromkeys([*setting.files, *(call.file for call in calls if call.file)]))
        if self.analysis.prepared(setting.source).with_information:
            self.analysis.prepared(replace(setting.source, sampler=self._sampler)).program()

    def _all_needs(self, asked: Collection[str]) -> set[str]:
        needs = set(asked)
        if not any(focus.estimand.nonparametric for focus in self.estimands):
            needs.discard("nonparametric")
        if self.intervals:
            needs |= {"se_wide", "r_hat"}
        if self.bootstrap:
            needs.add("bootstrap_reach")
        if self.z == "hausman":
            needs.add("hausman")
        if any(map(can_take_midpoints, self.estimands)):
            needs.add("midpoints")
        if len(self.setting.gamma_names) > 1:
            needs.add("gamma_hat")
        return needs

    @property
    def _quantities(self) -> list[Quantity]:
        estimators = [
            each.quantity(lambda: f"{self.id} ({self.label})", self.intervals) for each in self.estimators
        ]
        last = [GAMMA_HAT] if "gamma_hat" in self._needs else []
        return [*providing(self._needs, self._own_quantities), *estimators, *last, *self._own_quantities]

    @cached_property
    def key(self) -> Key:
        """What starts the cell's random streams."""
        return sample_key(self.seed, self.setting, self._sampler, self.departure)

    @cached_property
    def id(self) -> str:
        """Twelve digits that stand for all that the stored replicates depend on."""
        setting = self.setting
        estimands, estimators = ([one.identity for one in each] for each in (self.estimands, self.estimators))
        formulas = [setting.model.identity, self._sampler.identity, estimands]
        code = [*estimators, *(fingerprint(quantity.values) for quantity in self._own_quantities)]
        asked = [self.z, self.intervals, self.bootstrap, self.extras, code]
        truth = [self.departure.value, self.true_values] if self.truth else None
        parts = [ENGINE_VERSION, str(self.key), setting.name, setting.direction, formulas, asked, truth]
        parts += setting.revisions
        if self.bootstrap:
            parts.append([focus.estimand.scale for focus in self.estimands])
        if self.generation:
            parts.append(self.generation)
        return digest(parts).hex()[:12]

    @property
    def has_python_code(self) -> bool:
        """Whether its replicates rest on code that can change in ways that its id does not show."""
        has_own_code = self._sampler.function or self.estimators or self._own_quantities
        return bool(has_own_code) or "nonparametric" in self._needs

    @property
    def has_unknown_cost(self) -> bool:
        """Whether a user's function gets each sample, which may take a microsecond or an hour."""
        return bool(self._sampler.function or self.estimators)

    @property
    def needs_process(self) -> bool:
        """Whether an estimator would hold the GIL."""
        return any(each.needs_process(self.estimands[0].name, self.intervals) for each in self.estimators)

    @cached_property
    def extras(self) -> list[str]:
        """The names of what a replicate stores beyond its estimates, z and controls."""
        return [name for quantity in self._quantities for name in quantity.columns(self.analysis)]

    @cached_property
    def delta(self) -> np.ndarray:
        """√n(γ − γ₀), which is 0 under a truth."""
        null, kind = self.setting.source.parameters[len(self.setting.theta) :], self.departure.kind
        given = np.zeros_like(null) if self.truth else np.array(self.departure.value, float, ndmin=1)
        if kind == "a":
            return self.setting.tolerance.delta(float(given[0]), self.setting.direction)
        return (given - null) * math.sqrt(self.setting.n) if kind == "gamma" else given

    @cached_property
    def a(self) -> float:
        """δ/κ."""
        is_given = self.departure.kind == "a"
        return float(np.array(self.departure.value)) if is_given else self.setting.tolerance.a(self.delta)

    @cached_property
    def source(self) -> Source:
        """The sampler, design and true parameter that the samples come from."""
        null, p = self.setting.source, len(self.setting.theta)
        is_given = self.departure.kind == "gamma"
        gamma = self.departure.value if is_given else null.parameters[p:] + self.delta / math.sqrt(null.n)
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
        """The cell in a few words."""
        value = self.departure.value
        shown = f"{value:g}" if isinstance(value, float) else value
        return f"{self.setting.name}, n = {self.setting.n}, {self.departure.kind} = {shown}"

    def moved_to(self, a: float) -> "Experiment":
        """The same setting, estimands and z, at another a along this cell's line."""
        along = self.delta if self.departure.kind != "a" and self.delta.any() else self.setting.direction
        is_scalar = len(self.delta) == 1 and self.departure.kind != "a"
        delta = self.setting.tolerance.delta(a, None if is_scalar else along)
        return Experiment(self.setting, {"delta": delta.tolist()}, estimands=self._estimand_specs, z=self.z)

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
            and (stored.scale == focus.estimand.scale or not self.intervals)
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
        return {name: digest(part).hex()[:6] for name, part in parts.items()}

    def sample(self, replicate: int) -> "pandas.DataFrame":
        """The data of one replicate, counted from 0."""
        import pandas

        columns = self._columns(self.source.fitter(), np.array([replicate]))
        return pandas.DataFrame({name: np.ravel(values) for name, values in columns.items()})

    def simulate(self, start: int, stop: int, is_enough: Callable[[], bool] = lambda: False) -> Batch:
        """The stored columns of replicates `start` to `stop`, which run along each array's last axis."""
        return self.replicates(np.arange(start, stop), is_enough)

    def replicates(self, numbers: np.ndarray, is_enough: Callable[[], bool] = lambda: False) -> Batch:
        """The same for any replicates; or for the first of them, if on the way `is_enough` says so."""
        fitter, parts, done = self.source.fitter(), [], 0
        while done < len(numbers) and not (parts and is_enough()):
            step = min(self._step, self._longest_batch) if self.has_unknown_cost else self._longest_batch
            began, some = time.perf_counter(), numbers[done : done + step]
            parts.append(self._batch(fitter, some))
            done += step
            growth = min(_BATCH_SECONDS / max(time.perf_counter() - began, 1e-9), _MOST_GROWTH)
            if len(some) == step or growth < 1:
                self._step = max(int(len(some) * growth), 1)
        return joined(parts)

    @cached_property
    def _longest_batch(self) -> int:
        # Python's cost in a batch grows with the submodels too, so they shrink it less than their work would.
        fits = len(self.analysis.freed)
        work = max(self.setting.n * (max(fits // 8, 2) + self.bootstrap) // 2, 64 * fits)
        return min(max(_BATCH_VALUES // work // 8, 1) * 8, _BATCH_REPLICATES)

    def _batch(self, fitter: Fitter, replicates: np.ndarray) -> Batch:
        samples = self.source.to_fit(fitter, self.key, replicates)
        estimates = self.analysis.of(self.source, fitter, samples, at_truth=self.truth is None)
        draw = partial(self._columns, fitter, replicates)
        batch = FittedBatch(
            self.analysis, estimates, draw, replicates, self._key_for, self.intervals or 0, self.bootstrap
        )
        gamma = batch.gamma_hat
        direction = np.array(self.setting.direction or np.ones(len(gamma)))
        with np.errstate(invalid="ignore"):
            along = (
                gamma[0]
                if len(gamma) == 1
                else (direction[:, None] * gamma).sum(axis=0) / np.linalg.norm(direction)
            )
        nothing = np.empty((len(self.estimands), 0, len(replicates)))
        return Batch(
            narrow=estimates.values[0],
            wide=estimates.values[-1],
            z=estimates.z,
            gamma_hat=along,
            status=estimates.fits[-1].status,
            status_narrow=estimates.fits[0].status,
            controls=self._true_values.controls(estimates.at_truth, len(replicates)),
            extras=np.concatenate([nothing, *(quantity.of(batch) for quantity in self._quantities)], axis=1),
        )

    def _columns(self, fitter: Fitter, replicates: np.ndarray) -> dict[str, np.ndarray]:
        columns = self.source.columns(fitter, self.source.draw(fitter, self.key, replicates))
        return {c.name: columns[c] for c in (*self.setting.model.columns, *self.setting.model.covariates)}

    def _key_for(self, purpose: str) -> Key:
        return key_of([str(self.key), purpose])


def _departure(given: Mapping[str, Any], setting: Setting) -> Departure:
    kinds: list[DepartureKind] = [kind for kind in DEPARTURES if kind in given]
    if given.keys() == {"a", "truth"}:
        return Departure("truth", given["truth"])
    if len(kinds) != 1 or len(given) != 1:
        raise MisspecError(f"a departure has one key, which is one of {', '.join(DEPARTURES)}")
    kind, names = kinds[0], setting.gamma_names
    if kind in ("delta", "gamma") and np.size(given[kind]) != len(names):
        raise MisspecError(f"{kind} needs one number for each of {', '.join(names)}")
    return Departure(kind, given[kind])


def _truth(departure: Mapping[str, Any], setting: Setting) -> tuple[Call, Truth]:
    """A function that names `n` gets the cell's, and a study's `a` becomes an argument of its call."""
    call, truth = resolve(departure["truth"], setting.base, "truth", {})
    named = inspect.signature(truth).parameters if inspect.isfunction(truth) else {}
    if "a" in departure:
        if "a" not in named:
            raise MisspecError(f"both a and truth are given, but the truth {call.name} takes no argument a")
        call = replace(call, arguments=call.arguments | {"a": departure["a"]})
    if inspect.isfunction(truth):
        takes_n = "n" in named and "n" not in call.arguments and named["n"].default is inspect.Parameter.empty
        given = {"n": setting.n} if takes_n else {}
        call = call.completed(truth, given)
        truth = made_by(truth, call.arguments | given, f"the truth {call.name}")
    if not isinstance(truth, Truth):
        raise MisspecError(f"{call.name} is not a Truth, nor a function that returns one")
    return call, truth
