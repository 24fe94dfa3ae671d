"""The argument of a scenario that makes it censor as large a share as the data have."""

import inspect
import itertools
import math
from collections.abc import Collection
from dataclasses import replace
from typing import cast

import numpy as np
from scipy.optimize import brentq

from ...estimators.errors import MisspecError
from ...estimators.models.evaluation import evaluate
from ...estimators.models.model import Model
from ...estimators.models.symbols import Expr, draws_in
from ...estimators.specs.calls import Call
from ...scenarios.catalogue import find_scenario
from ...scenarios.cells.setting import Setting
from ...scenarios.sampler import Sampler
from .observations import Observations

_DRAWS = 20_000
_CHANCE = 2  # standard errors by which a share may differ from the data's
# The argument may be a rate or a time in any units, or a share.
_TRIED = sorted([0, *(10.0**k for k in range(-12, 13)), 0.5, 0.9, 0.99, 0.999])
_LAWS = {"Uniform": "random", "Normal": "standard_normal", "Exponential": "standard_exponential"}


def censored_like(setting: Setting, chosen: Collection[str], theta: np.ndarray, seen: Observations) -> Call:
    """The scenario's call for a study at `theta`. Arguments that the user has `chosen` stay as they are."""
    call, event = setting.call, _indicator(setting.model)
    if event is None:
        return call
    observed = float(seen.values[event.name].mean())
    target = float(np.clip(observed, 0.5 / seen.n, 1 - 0.5 / seen.n))

    def having(name: str, value: float) -> Call:
        return replace(call, arguments=call.arguments | {name: value})

    def excess(at: Call) -> float:
        try:
            return _share(find_scenario(str(at))[1].draws, event, theta, seen) - target
        except (MisspecError, ArithmeticError, ValueError):
            return math.nan  # no valid value of that argument

    numeric = [name for name, value in call.arguments.items() if type(value) in (int, float)]
    curves = {name: [excess(having(name, value)) for value in _TRIED] for name in numeric}
    moving = [name for name, curve in curves.items() if len(set(filter(math.isfinite, curve))) > 1]
    free = [name for name in moving if name not in chosen]
    if moving and not free:
        return call
    if len(free) > 1:
        raise MisspecError(
            f"no study can be written: {' and '.join(free)} each change the censoring; "
            "give all but one with --set"
        )
    for name in free:
        for (low, below), (high, above) in itertools.pairwise(zip(_TRIED, curves[name], strict=True)):
            if below * above <= 0:
                root = brentq(lambda v, name=name: excess(having(name, v)), low, high, xtol=1e-6 * high)
                return having(name, float(f"{cast(float, root):.5g}"))
    if abs(excess(call)) <= _CHANCE * math.sqrt(target * (1 - target) / seen.n):
        return call
    raise MisspecError(
        f"no study can be written: {event} is 1 in {observed:.0%} of the data, and no argument of "
        f"{call.name} makes its sampler do likewise; give it a numeric argument for its censoring"
    )


def _indicator(model: Model) -> Expr | None:
    """The one column of 0 and 1 beside a time."""
    binary = [column for column in model.columns if column.kind == "binary"]
    return binary[0] if len(binary) == 1 and len(model.columns) > 1 else None


def _share(sampler: Sampler, event: Expr, theta: np.ndarray, seen: Observations) -> float:
    """Of events in the narrow model, always from the same draws. NumPy spares compiling each sampler."""
    model, rng, count = sampler.model, np.random.default_rng(0), max(_DRAWS, seen.n)
    values = dict(zip(model.parameters, [*theta, *(g.value for g in model.gamma)], strict=True))
    values |= {x: np.resize(seen.values[x.name], count) for x in model.covariates}
    if sampler.function:
        offered = {"rng": rng, "n": count} | {symbol.name: value for symbol, value in values.items()}
        asked = inspect.signature(sampler.function).parameters
        with np.errstate(all="ignore"):
            drawn = sampler.function(**{name: offered[name] for name in asked if name in offered})
        return float(np.mean(drawn[sampler.filled.index(event)]))
    for draw in draws_in(sampler.formulas.values()):
        shapes = [evaluate(shape, values) for shape in draw.args[1:]]
        values[draw] = getattr(rng, _LAWS.get(draw.spelling, "standard_gamma"))(*shapes, size=count)
    for column, formula in sampler.formulas.items():
        values[column] = evaluate(formula, values)
    return float(np.mean(values[event]))
