"""How a scenario's data columns are filled: by formulas in standard draws, or by a compiled function."""

import inspect
import re
import types
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numba
import numpy as np
import sympy
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from ..estimators.errors import MisspecError, unknown
from ..estimators.likelihood.fitter import Key
from ..estimators.models.dependence import Past, as_number, looks_back
from ..estimators.models.model import Model
from ..estimators.models.singularities import smoothed
from ..estimators.models.size import check_length
from ..estimators.models.symbols import Covariate, Expr, draws_in, spelled
from ..estimators.specs.fingerprint import fingerprint, referenced
from ..estimators.specs.user_code import is_installed

_VALUES_A_STREAM = 2**16

# By what a function does, since a worker gets a new copy of it with every task.
_loops: dict[tuple[str, str], Any] = {}


@dataclass(frozen=True, eq=False)
class Sampler:
    model: Model
    formulas: dict[Expr, Expr]
    function: Callable[..., Any] | None = None
    filled: tuple[Expr, ...] = ()  # the columns that `function` returns

    @classmethod
    def of(cls, model: Model, given: Any) -> "Sampler":
        parts = given if isinstance(given, Mapping) else {model.columns: given}
        by_name = {symbol.name: symbol for symbol in model.columns}
        named = {
            tuple(_lookup(by_name, c) for c in (k if isinstance(k, tuple) else (k,))): v
            for k, v in parts.items()
        }
        missing = [c.name for c in model.columns if not any(c in key for key in named)]
        if missing:
            raise MisspecError(f"the sampler does not fill the column {missing[0]}")
        for columns, part in named.items():
            if callable(part) and not isinstance(part, sympy.Basic):
                if len(named) > 1:
                    raise MisspecError(
                        "a sampler that is a function must fill all the columns, given as one tuple"
                    )
                return cls(model, {}, getattr(part, "py_func", part), columns)
            if len(columns) > 1:
                raise MisspecError(
                    f"give the sampler as a dict with a formula for each of {', '.join(by_name)}"
                )
        return cls(model, _canonical(model, {column: part for (column,), part in named.items()}))

    @cached_property
    def law(self) -> str:
        """What the random streams depend on. Two scenarios that draw alike see the same samples."""
        if self.function:
            return getattr(self.function, "__name__", "")
        places = {p: sympy.Symbol(f"p{k}") for k, p in enumerate(self.model.parameters)}
        return spelled([formula.xreplace(places) for formula in self.formulas.values()])

    @cached_property
    def may_be_dependent(self) -> bool:
        """Whether one row's draws may rest on another's."""
        return self.function is not None or looks_back(self.formulas.values())

    @property
    def identity(self) -> str:
        """Not kept: in a notebook, the values that a function refers to can change."""
        return spelled([self.formulas, self.filled]) + (fingerprint(self.function) if self.function else "")

    def fill(
        self,
        key: Key,
        replicates: np.ndarray,
        parameters: np.ndarray,
        design: np.ndarray,
        samples: np.ndarray,
    ) -> None:
        """Let the function fill its columns of `samples`. A run of replicates shares one generator."""
        run = max(1, _VALUES_A_STREAM // samples.shape[2])
        loop = _compiled(self, redrawn=samples.shape[1] > len(self.filled))
        for number in np.unique(replicates // run):
            chosen = np.flatnonzero(replicates // run == number)
            places = replicates[chosen] % run
            rng = np.random.Generator(np.random.SFC64([*key, number]))
            # A run's samples are drawn in order, so it is drawn from its start.
            drawn = np.empty((places.max() + 1, *samples.shape[1:]))
            drawn[:] = samples[chosen[0]]
            drawn[places] = samples[chosen]
            self._call(loop, rng, np.array(parameters, float), np.ascontiguousarray(design.T), drawn)
            samples[chosen] = drawn[places]

    def _call(self, loop: Callable[..., None], *arguments: Any) -> None:
        name = getattr(self.function, "__name__", "function")
        try:
            loop(*arguments)
        except (NumbaError, UnsupportedBytecodeError) as error:
            lines = [line.strip() for line in re.sub(r"\x1b\[[0-9;]*m", "", str(error)).splitlines()]
            cause = next((line for line in lines if line and not line.startswith("Failed in")), "")
            raise MisspecError(f"Numba cannot compile the sampler {name}: {cause}") from error
        except Exception as error:
            columns = ", ".join(column.name for column in self.filled)
            cause = f"{type(error).__name__}: {error}"
            raise MisspecError(f"the sampler {name} did not give n values for {columns} ({cause})") from error


def _lookup(by_name: dict[str, Expr], column: Any) -> Expr:
    if str(column) not in by_name:
        raise unknown("data column in the sampler", str(column), by_name)
    return by_name[str(column)]


def _canonical(model: Model, formulas: dict[Expr, Any]) -> dict[Expr, Expr]:
    """The formulas with their draws numbered from 0, so that equal samplers are equal."""
    covariates, known = {c.name: c for c in model.covariates}, {*model.parameters, *model.covariates}
    checked = {}
    for column, given in formulas.items():
        if not isinstance(given, sympy.Basic | int | float):
            raise MisspecError(f"the sampler of {column} must be a formula or a function, not {given!r}")
        formula = as_number(given, f"the sampler of {column}")
        check_length(formula, f"the sampler of {column}")
        formula = formula.xreplace({c: covariates.get(c.name, c) for c in formula.atoms(Covariate)})
        # Any column may be lagged, but only those that are already filled have a value in this row.
        present = Past().hidden(formula).free_symbols & formula.free_symbols
        if strangers := (present | (formula.free_symbols - {*model.columns})) - known:
            symbol = min(strangers, key=str)
            cause = "is filled only later" if symbol in model.columns else "is not in the model"
            raise MisspecError(f"the sampler of {column} uses {symbol}, which {cause}")
        formula = smoothed(formula, differentiated=False)
        if formula.xreplace(model.null).has(sympy.nan, sympy.zoo):
            null = ", ".join(f"{g} = {g.value:g}" for g in model.gamma)
            raise MisspecError(f"the sampler of {column} is undefined at {null}: give that case by Piecewise")
        checked[column] = formula
        known.add(column)
    numbered = {draw: draw.func(k, *draw.args[1:]) for k, draw in enumerate(draws_in(checked.values()))}
    return {column: formula.xreplace(numbered) for column, formula in checked.items()}


def _compiled(sampler: Sampler, redrawn: bool) -> Any:
    """A compiled loop over samples, which passes the function the arguments that it names."""
    model, function = sampler.model, sampler.function
    if not isinstance(function, types.FunctionType):
        raise MisspecError("a sampler must be a plain function, so that Numba can compile it")
    offered = {"rng": "rng", "n": "samples.shape[2]"}
    offered |= {p.name: f"parameters[{k}]" for k, p in enumerate(model.parameters)}
    for k, c in enumerate(model.covariates):
        offered[c.name] = f"sample[{len(model.columns) + k}].copy()" if redrawn else f"design[{k}].copy()"
    arguments = []
    for name, declared in inspect.signature(function).parameters.items():
        if name in offered:
            arguments.append(f"{name}={offered[name]}")
        elif declared.default is declared.empty:
            raise unknown(f"argument of the sampler {function.__name__}", name, offered)
    drawn = [f"drawn{model.columns.index(column)}" for column in sampler.filled]
    lines = [
        "def loop(rng, parameters, design, samples):",
        "  for sample in samples:",
        f"    {', '.join(drawn)} = draw({', '.join(arguments)})",
        *(f"    put(sample[{name.removeprefix('drawn')}], {name})" for name in drawn),
    ]
    key = (source := "\n".join(lines)), fingerprint(function)
    if key not in _loops:
        namespace: dict[str, Any] = {"draw": _jitted(function, {}), "put": _put}
        exec(source, namespace)
        _loops[key] = numba.njit(nogil=True)(namespace["loop"])
    return _loops[key]


@numba.njit
def _put(column: np.ndarray, drawn: Any) -> None:
    # Assignment alone would spread a single draw over the whole sample.
    values = np.asarray(drawn).ravel()
    if len(values) != len(column):
        raise ValueError("it returned another number of values")
    for i in range(len(column)):
        column[i] = values[i]


def _jitted(function: types.FunctionType, made: dict[Any, Any]) -> Any:
    """A copy of a user's function for Numba, which calls such copies of the user's helpers."""
    if function not in made:
        scope: dict[str, Any] = {"__name__": __name__}
        cells = {name: types.CellType() for name in function.__code__.co_freevars}
        copy = types.FunctionType(function.__code__, scope, None, function.__defaults__, (*cells.values(),))
        made[function] = numba.njit(boundscheck=True, error_model="numpy")(copy)
        for name, value in referenced(function).items():
            helper = value.__wrapped__ if hasattr(value, "cache_info") else value
            is_helper = isinstance(helper, types.FunctionType) and not is_installed(helper)
            scope[name] = _jitted(helper, made) if is_helper else value
        for name, cell in cells.items():
            cell.cell_contents = scope[name]
    return made[function]
