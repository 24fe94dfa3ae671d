"""What a scenario is: a model, a way to draw from it, and its estimands."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import sympy

from ..estimators.errors import MisspecError, unknown
from ..estimators.models.estimand import Estimand
from ..estimators.models.model import Model
from ..estimators.models.symbols import Expr
from ..estimators.specs.calls import Call, parse_call
from ..estimators.specs.user_code import load_object
from .sampler import Sampler


@dataclass(frozen=True, eq=False)
class Scenario:
    """A model, a way to draw from it, and its estimands.

    Parameters
    ----------
    model : Model
    sampler : formula, function or dict
        A formula in standard draws, or a function that Numba can compile. With several data columns, a dict
        of those by column or by tuple of columns.
    estimands : dict or list of functions
        Each is a formula, an `Estimand`, or a function that gives one from the arguments that a study sets,
        as in ``quantile(p=0.9)``. The first is the default.
    name, description : str, optional
    design : dict or callable, optional
        The default for a study's ``x``, or a function from n to the covariates' rows.
    smallest_n : int, optional

    Examples
    --------
    >>> from misspec.estimators import column, normal, parameter
    >>> y, mean = column("y"), parameter("mean", 0)
    >>> model = Model(-((y - mean) ** 2) / 2, theta=[], gamma=[mean])
    >>> Scenario(model, sampler=mean + normal(), estimands={"mean": mean}).estimand_names()
    ['mean']
    """

    model: Model
    sampler: Any
    estimands: Sequence[Callable[..., Any]] | Mapping[str, Any]
    name: str = ""
    description: str = ""
    design: Mapping[str, Any] | Callable[[int], np.ndarray] = field(default_factory=dict)
    smallest_n: int = 1

    def __post_init__(self) -> None:
        if not isinstance(self.model, Model):
            raise MisspecError("a scenario's first argument must be a Model")
        if not self.estimands:
            raise MisspecError("a scenario needs at least one estimand")
        for name in self.menu:
            if not str(name).isidentifier():
                raise MisspecError(
                    f'an estimand needs a one-word name, as in {{"median": ...}}, not {name!r}'
                )
        self.draws  # noqa: B018 - so that a faulty sampler is reported where it is written

    @cached_property
    def draws(self) -> Sampler:
        """The sampler, checked."""
        return Sampler.of(self.model, self.sampler)

    @cached_property
    def menu(self) -> dict[str, Callable[..., Any]]:
        """The estimands by name."""
        if isinstance(self.estimands, Mapping):
            return {name: _as_function(given) for name, given in self.estimands.items()}
        if not isinstance(self.estimands, Sequence) or not all(map(inspect.isfunction, self.estimands)):
            raise MisspecError('estimands must be functions, or a dict such as {"median": formula}')
        return {function.__name__: function for function in self.estimands}

    def estimand_names(self) -> list[str]:
        """Each estimand as a call, with its defaults."""

        def shown(name: str) -> str:
            unset = (None, inspect.Parameter.empty)
            declared = self._arguments(name)
            listed = ", ".join(f"{p.name}={'...' if p.default in unset else p.default}" for p in declared)
            return f"{name}({listed})" if listed else name

        return [shown(name) for name in self.menu]

    def complete_estimands(self) -> list[str]:
        """The names of the estimands that need no argument."""
        return [name for name in self.menu if all(p.default is not p.empty for p in self._arguments(name))]

    def estimand(self, spec: Any, base: Path) -> tuple[Call, Estimand]:
        """One of this scenario's estimands, or a user's function whose arguments name parameters."""
        call, function = resolve(spec, base, "estimand", self.menu)
        function = _as_function(function)
        symbols = {name: s for name, s in self._symbols_for(function).items() if name not in call.arguments}
        call = call.completed(function, symbols)
        try:
            made = function(**symbols, **call.arguments)
            made = made if isinstance(made, Estimand) else Estimand(sympy.sympify(made, strict=True))
        except MisspecError as error:
            raise MisspecError(f"estimand {call}: {error}") from None
        except Exception as error:
            advice = (
                "it gets SymPy symbols, so it must use SymPy's functions, and its arguments must be numbers"
            )
            raise MisspecError(f"estimand {call} gave no formula ({error}): {advice}") from error
        if not made.formula.has(*self.model.parameters):
            raise MisspecError(f"estimand {call} does not depend on any of {', '.join(self._symbols)}")
        return call, made

    def _repr_html_(self) -> str:
        from .display import scenario_html

        return scenario_html(self.name, self.description, self.model, self.estimand_names())

    def _arguments(self, estimand: str) -> list[inspect.Parameter]:
        function = self.menu[estimand]
        declared = inspect.signature(function).parameters.values()
        return [p for p in declared if p.name not in self._symbols_for(function)]

    def _symbols_for(self, function: Callable[..., Any]) -> dict[str, Expr]:
        """The parameters that a function asks for. An argument with a default only shares a name with one."""
        required = {p.name for p in inspect.signature(function).parameters.values() if p.default is p.empty}
        return {name: symbol for name, symbol in self._symbols.items() if name in required}

    @cached_property
    def _symbols(self) -> dict[str, Expr]:
        return {symbol.name: symbol for symbol in self.model.parameters}


@dataclass(frozen=True, eq=False)
class Truth:
    """Data from outside the wide model.

    Parameters
    ----------
    sampler : formula, function or dict
        As for a `Scenario`.
    values : dict
        Each estimand's true value, by its call or its name. It may be a function of the estimand's arguments.
    """

    sampler: Any
    values: Mapping[str, Any]

    def value(self, estimand: Call) -> float:
        """The true value of one estimand."""
        keys = {str(parse_call(key)): value for key, value in self.values.items()}
        value = keys.get(str(estimand), keys.get(estimand.name))
        if value is None:
            raise MisspecError(
                f"the truth gives no value for the estimand {estimand}; it has {', '.join(keys)}"
            )
        try:
            return float(value(**estimand.arguments) if inspect.isfunction(value) else value)
        except Exception as error:
            raise MisspecError(f"the truth gives no number for the estimand {estimand}: {error}") from error


def resolve(spec: Any, base: Path, kind: str, known: Mapping[str, Any]) -> tuple[Call, Any]:
    """The call and the object that `spec` stands for: a known name, `file.py:name`, or the object itself."""
    if not isinstance(spec, str):
        name = getattr(spec, "name", None) or getattr(spec, "__name__", "")
        return Call(name if name.isidentifier() else kind), spec
    call = parse_call(spec)
    if call.file:
        return call, load_object(base / call.file, call.name)
    if call.name not in known:
        if not known:
            raise MisspecError(f"{kind} {spec!r} must name its file, as in 'mine.py:{call.name}'")
        raise unknown(kind, call.name, known)
    return call, known[call.name]


def _as_function(given: Any) -> Callable[..., Any]:
    return given if callable(given) and not isinstance(given, sympy.Basic) else lambda: given
