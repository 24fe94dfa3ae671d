"""Where a cell's samples come from: one sampler, one design and one true parameter."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ...estimators.compiled.codegen.program import Program
from ...estimators.errors import MisspecError
from ...estimators.likelihood.fitter import Draws, Fitter, Key, Samples, fitting_kernels
from ...estimators.likelihood.population import Quadrature, diagonal_places
from ...estimators.likelihood.simulation import ControlledSimulation, Simulation
from ...estimators.likelihood.support import irregular_parameter
from ...estimators.models.evaluation import evaluate
from ...estimators.models.model import Model
from ...estimators.models.symbols import Expr
from ..design import Design
from ..sampler import Sampler

PILOT_KEY = (1, 2, 3)
_CHECKED_VALUES = 2048
_STRAY_SHARE = 0.002  # where γ is extreme, a rare draw may underflow; its fit is then counted as failed
_PILOT_DRAWS = 32
_FAR_ORIGIN = 1e3  # a covariate's distance from 0, in ranges, from which the solver centres it
SIMULATED_VALUES = 2**22
_CONTROLLED_VALUES, _CONTROLLED_SAMPLES = 2**17, 1024  # the least of each
_LONG_SERIES, _SHORT_SERIES = 2**14, 2**8  # rows; the start of a long one adds 0.01% or so to κ
_SETTLED = 1.25  # how far the information in a row may differ between a long series and its first quarter


@dataclass(frozen=True, eq=False)
class Source:
    sampler: Sampler
    design: Design
    n: int
    parameters: np.ndarray
    design_values: dict[Expr, float]
    with_information: bool = False

    @classmethod
    def of(cls, sampler: Sampler, design: Design, n: int, parameters: Sequence[float]) -> "Source":
        covariates = dict(zip(sampler.model.covariates, design.rows.T, strict=True))
        values = {
            statistic: float(evaluate(statistic, covariates)) for statistic in sampler.model.design_constants
        }
        return cls(sampler, design, n, np.array(parameters, float), values)

    @property
    def model(self) -> Model:
        return self.sampler.model

    @property
    def constants(self) -> list[float]:
        return [*self.parameters, *self.design_values.values()]

    @property
    def fixed_rows(self) -> np.ndarray:
        return np.empty((self.n, 0)) if self.design.formulas else self.design.rows

    def at(self, parameters: np.ndarray) -> "Source":
        return replace(self, parameters=np.array(parameters, float))

    def on(self, rows: np.ndarray) -> "Source":
        """With these covariates as a fixed design. The density keeps the design constants that it has."""
        return replace(self, design=Design(rows), n=len(rows))

    def in_the_long_run(self) -> "Source":
        """A series so long that its start does not matter, if it has no fixed design and settles down."""
        is_short = not self.fixed_rows.size and self.n < _LONG_SERIES
        return self._of_length(_LONG_SERIES) if is_short and self.settles else self

    @cached_property
    def settles(self) -> bool:
        """Whether the information in a row stays the same as the sample grows, unlike a random walk's."""
        if not self.model.is_dependent:
            return True
        whole, quarter = (self._of_length(n) for n in (_LONG_SERIES, _LONG_SERIES // 4))
        with np.errstate(all="ignore"):
            growth = whole._typical_information() / quarter._typical_information()
        return bool(((growth < _SETTLED) & (growth > 1 / _SETTLED)).all())

    def _of_length(self, n: int) -> "Source":
        if self.design.formulas:
            return replace(self, n=n)
        return self.on(np.resize(self.design.rows, (n, len(self.model.covariates))))

    def _typical_information(self) -> np.ndarray:
        sums = self.fitter().expansion(self.pilot(_PILOT_DRAWS))
        return np.median(sums[diagonal_places(len(self.parameters))], axis=1) / self.n

    def fitter(self, repeats: int = 1) -> Fitter:
        rows = self.fixed_rows if repeats == 1 else np.tile(self.fixed_rows, (repeats, 1))
        return Fitter(self.model, self.program(), rows, self.constants)

    def program(self) -> Program:
        covariates = tuple(self.design.formulas.items())
        return _program(self.sampler, covariates, self.with_information, self._is_far_from_origin)

    @cached_property
    def _is_far_from_origin(self) -> bool:
        if not (rows := self.fixed_rows).size:
            return False
        ranges = np.ptp(rows, axis=0)
        return bool(((ranges > 0) & (abs(rows).max(axis=0) > _FAR_ORIGIN * ranges)).any())

    def draw(self, fitter: Fitter, key: Key, replicates: np.ndarray) -> np.ndarray:
        """Samples by replicate, column and observation. Redrawn covariates follow the data columns."""
        samples = fitter.draw(key, replicates)
        if self.sampler.function:
            self.sampler.fill(key, replicates, self.parameters, self.fixed_rows, samples)
        return samples

    def to_fit(self, fitter: Fitter, key: Key, replicates: np.ndarray) -> Samples:
        """What `Fitter.fit` needs. Formulas are left for it to draw, a block at a time."""
        return self.draw(fitter, key, replicates) if self.sampler.function else Draws(key, replicates)

    def resamples(self, truths: np.ndarray, key: Key, replicates: np.ndarray) -> Samples:
        """The same, with a row of `replicates` for each row of `truths`. Rows are whole blocks long."""
        if not self.sampler.function:
            return Draws(key, replicates.ravel(), np.ascontiguousarray(truths))
        sources = map(self.at, truths)
        return np.concatenate(
            [each.draw(each.fitter(), key, row) for each, row in zip(sources, replicates, strict=True)]
        )

    def drawn(self, fitter: Fitter, samples: Samples, chosen: np.ndarray) -> np.ndarray:
        """Some of the `samples`, in order, whether or not they have been drawn."""
        if not isinstance(samples, Draws):
            return samples[chosen]
        key, replicates, truths = samples
        if not len(truths):
            return fitter.draw(key, replicates[chosen])
        turns = chosen // (len(replicates) // len(truths))
        return np.concatenate(
            [
                self.at(truths[turn]).fitter().draw(key, replicates[chosen[turns == turn]])
                for turn in np.unique(turns)
            ]
        )

    def columns(self, fitter: Fitter, samples: np.ndarray) -> dict[Expr, np.ndarray]:
        """Data columns, with a row for each sample, and covariates."""
        fixed = dict(zip(self.model.covariates, self.fixed_rows.T, strict=False))
        return fixed | dict(zip(fitter.columns, samples.swapaxes(0, 1), strict=True))

    def pilot(self, count: int) -> np.ndarray:
        """Seeded samples, which no study sees."""
        return self.draw(self.fitter(), PILOT_KEY, np.arange(count))

    @property
    def meets_constraint(self) -> bool:
        """Whether the true parameter is one that the model's `constraint` allows."""
        values = dict(zip(self.model.parameters, self.parameters, strict=True))
        return self.model.constraint is None or bool(evaluate(self.model.constraint, values))

    def check_draws(self, samples: np.ndarray | None = None) -> None:
        """Refuse what a sampler can get wrong in any one of these pilot samples, or of a few new ones."""
        if not self.meets_constraint:
            raise MisspecError(f"the parameters break the model's constraint, {self.model.constraint}")
        if samples is None:
            samples = self.pilot(max(_CHECKED_VALUES // self.n, 1))
        for column, values in zip(self.model.columns, samples.swapaxes(0, 1), strict=False):
            with np.errstate(invalid="ignore"):
                outside = values[~column.admits(values)]
            if len(outside) > _STRAY_SHARE * values.size:
                raise MisspecError(
                    f"the sampler drew {column} = {outside[0]:g}, but {column} must be {column.support}"
                )
        if self.sampler.function and not np.array_equal(self.pilot(1)[0], samples[0], equal_nan=True):
            raise MisspecError(
                "the sampler gave two samples for one seed: it must take all its draws from rng"
            )

    def check_density(self) -> None:
        """Refuse a parameter that is in its declared range, but at which the density has no value."""
        if np.isnan(self.fitter().expansion(self.pilot(8))[0]).all():
            raise MisspecError("the log-density is undefined at its draws")

    def check_support(self) -> None:
        """Refuse a support whose end moves with a parameter, where the density there is too far from 0."""
        # NumPy follows a recursion one row at a time.
        short = self._of_length(min(self.n, _SHORT_SERIES)) if self.model.is_dependent else self

        def draws(count: int) -> dict[Expr, Any]:
            return self.design_values | short.columns(short.fitter(), short.pilot(-(-count // short.n)))

        if (parameter := irregular_parameter(self.model, self.parameters, draws)) is not None:
            raise MisspecError(
                f"the model is irregular at γ₀: an end of the support moves with {parameter}, and the "
                "density does not vanish fast enough there, so the information and κ do not exist"
            )

    def pilot_at(self, rows: np.ndarray) -> np.ndarray:
        """A few draws of the first data column, down one column for each of `rows`."""
        return self.on(rows).pilot(_PILOT_DRAWS)[:, 0]

    def population(self) -> Quadrature | Simulation:
        """Quadrature or summation for independent rows of one data column, and else simulation."""
        return self._quadrature() if self.model.has_quadrature else self.simulation()

    def quick_population(self) -> Quadrature | Simulation:
        """The same from fewer samples, for what each cell needs anew. They must be the model's own."""
        if self.model.has_quadrature:
            return self._quadrature()
        count = min(max(_CONTROLLED_VALUES // self.n, _CONTROLLED_SAMPLES), SIMULATED_VALUES // self.n)
        return self.simulation(count, controlled=True)

    def simulation(self, count: int | None = None, *, controlled: bool = False) -> Simulation:
        samples = self.pilot(8 * max(1, (count or SIMULATED_VALUES // self.n) // 8))
        if controlled:
            return ControlledSimulation(samples, self._fitter_at, self.parameters)
        return Simulation(samples, self._fitter_at)

    def _quadrature(self) -> Quadrature:
        rows, weights = self.design.quadrature() if self.model.covariates else (np.empty((1, 0)), None)
        return Quadrature(self.model, self.constants, rows, self.pilot_at(rows), weights)

    def _fitter_at(self, parameters: np.ndarray | None, repeats: int) -> Fitter:
        return (self if parameters is None else self.at(parameters)).fitter(repeats)


@lru_cache(maxsize=256)
def _program(
    sampler: Sampler, covariates: tuple[tuple[Expr, Expr], ...], with_information: bool, centred: bool
) -> Program:
    """Spelling out the formulas, to look their kernels up, costs as much as a thousand replicates."""
    return fitting_kernels(sampler.model, dict(covariates) | sampler.formulas, with_information, centred)
