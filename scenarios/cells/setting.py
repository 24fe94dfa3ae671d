"""One scenario at one n, θ and design, with the constants of its narrow model."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...estimators.errors import MisspecError, check_known
from ...estimators.likelihood.fitter import SOLVER_REVISION
from ...estimators.likelihood.population import Moments
from ...estimators.limit.tolerance import Tolerance
from ...estimators.models.estimand import Focus
from ...estimators.models.evaluation import evaluate
from ...estimators.models.symbols import Expr, Range
from ...estimators.specs.calls import Call
from ..catalogue import find_scenario
from ..design import make_design
from .source import Source


class Setting:
    """A scenario at one n, θ and design.

    Parameters
    ----------
    scenario : str, Scenario or callable
        A built-in name, ``"file.py:name"``, or the object.
    n : int
        The sample size.
    theta : dict, optional
        True values, in place of the scenario's defaults.
    x : dict, optional
        The design, as a study's key ``x``.
    options : dict, optional
        The scenario's own arguments, such as ``share``.
    direction : list of float, optional
        With several departures, the direction along which a is measured.
    base : Path, optional
        The folder from which files are named.

    Examples
    --------
    >>> round(Setting("weibull", n=200).tolerance.kappa(), 4)
    0.7797
    """

    def __init__(
        self,
        scenario: Any,
        n: int,
        theta: Mapping[str, float] | None = None,
        x: Mapping[str, Any] | None = None,
        options: Mapping[str, Any] | None = None,
        direction: Sequence[float] | None = None,
        base: Path = Path(),
    ) -> None:
        self.call, self.scenario = find_scenario(scenario, options, base)
        self.name, self.n, self.base, self.model = self.call.name, int(n), base, self.scenario.model
        self._is_named = isinstance(scenario, str)
        smallest = max(self.scenario.smallest_n, len(self.model.parameters))
        if n < smallest:
            raise MisspecError(f"n = {n} is too small for {self.name}, which needs at least {smallest}")
        self.design = make_design(self.model.covariates, self.n, x or self.scenario.design, base)
        self.gamma_names = [g.name for g in self.model.gamma]
        self.direction = self._checked_direction(direction)
        self.theta = self._checked_theta(theta or {})
        self.files = [file for file in (self.call.file, self.design.file) if file]
        null = [*self.theta.values(), *(g.value for g in self.model.gamma)]
        self.source = Source.of(self.scenario.draws, self.design, self.n, null)
        self._estimands: dict[Any, tuple[Call, Focus]] = {}

    @cached_property
    def moments(self) -> Moments:
        """One observation's expectations at the narrow model."""
        self.source.check_draws()
        self.source.check_support()
        if self.model.is_dependent:
            return self.source.in_the_long_run().simulation(controlled=True).moments(self.source.parameters)
        return self.source.population().moments(self.source.parameters)

    def check_information(self) -> None:
        """Refuse a model whose information at the narrow model is infinite."""
        if self.moments.diverges.any():
            symbol = self.model.parameters[np.flatnonzero(self.moments.diverges)[-1]]
            raise MisspecError(
                f"the information about {symbol} is infinite at the narrow model of {self.name}, or too "
                "nearly so to compute: the tails of its score are too heavy for κ to exist"
            )

    @cached_property
    def tolerance(self) -> Tolerance:
        """The information at the narrow model, with κ and all else that follows from it."""
        self.check_information()
        information = self.moments.information
        diagonal = information.diagonal()
        if not np.isfinite(information).all():
            raise MisspecError(
                f"the information of {self.name} is not finite at this θ; check the log-density"
            )
        for k, symbol in enumerate(self.model.parameters, 1):
            scale = np.sqrt(np.outer(abs(diagonal[:k]), abs(diagonal[:k])))
            if diagonal[k - 1] <= 0 or np.linalg.eigvalsh(information[:k, :k] / scale)[0] < 1e-13:
                raise MisspecError(
                    f"{symbol} is not identified in {self.name} at this θ and design: "
                    "the information is singular"
                )
        return Tolerance(information, len(self.model.gamma), self.model.boundary)

    @property
    def is_built_in(self) -> bool:
        """Whether the scenario is one of misspec's own."""
        return self._is_named and not self.call.file

    @property
    def revisions(self) -> list[str]:
        """What a cell's id needs besides the formulas, to keep other releases' replicates apart."""
        revisions = [] if self.is_built_in else [f"solver {SOLVER_REVISION}"]
        if self.design.formulas:
            revisions.append("weighted design")  # κ, and so γ, rests on the design's quadrature
        return revisions

    def estimand(self, spec: Any = None) -> tuple[Call, Focus]:
        """An estimand bound to this design; by default the scenario's first."""
        spec = next(iter(self.scenario.menu)) if spec is None else spec
        if spec not in self._estimands:
            call, estimand = self.scenario.estimand(spec, self.base)
            focus = Focus(
                str(Call(call.name, call.arguments)), estimand, self.model, self.source.design_values
            )
            focus.value(self.source.parameters)
            self._estimands[spec] = call, focus
        return self._estimands[spec]

    def estimands(self, specs: Sequence[Any] = ()) -> list[Focus]:
        """Those estimands, each once; by default the scenario's first."""
        by_name: dict[str, Focus] = {}
        for focus in (self.estimand(spec)[1] for spec in specs or [None]):
            if by_name.setdefault(focus.name, focus).identity != focus.identity:
                raise MisspecError(f"two different estimands are both named {focus.name}")
        return list(by_name.values())

    def range_of(self, parameter: Expr) -> Range:
        """A parameter's declared range, in numbers for this design."""
        rows = self.design.rows if self.design.extremes is None else self.design.extremes
        covariates = dict(zip(self.model.covariates, rows.T, strict=True))
        declared = vars(parameter.range).values()
        return Range(*(float(evaluate(end, covariates)) if hasattr(end, "args") else end for end in declared))

    def _checked_theta(self, given: Mapping[str, Any]) -> dict[str, float]:
        theta = {symbol.name: symbol.value for symbol in self.model.theta}
        check_known(f"parameter of {self.name}", given, theta)
        theta |= given
        for symbol in self.model.theta:
            value, allowed = theta[symbol.name], self.range_of(symbol)
            if not isinstance(value, int | float) or not allowed.holds(value):
                raise MisspecError(f"theta.{symbol} must be {allowed}, not {value!r}")
        return {name: float(value) for name, value in theta.items()}

    def _checked_direction(self, direction: Sequence[float] | None) -> list[float] | None:
        if direction is None:
            return None
        values = [float(value) for value in direction]
        if len(values) != len(self.gamma_names) or not any(values) or not all(map(math.isfinite, values)):
            raise MisspecError(
                f"direction needs a number for each of {', '.join(self.gamma_names)}, and not all 0"
            )
        return values
