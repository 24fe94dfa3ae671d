"""Finding a scenario: built in, in a user's file, or given as an object."""

import functools
import importlib
import inspect
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..estimators.errors import MisspecError
from ..estimators.specs.calls import Call
from ..estimators.specs.fingerprint import fingerprint
from ..estimators.specs.user_code import made_by
from .scenario import Scenario, resolve

_MODULES = {
    "weibull": "weibull",
    "gamma": "gamma",
    "student_t": "student_t",
    "quadratic": "quadratic",
    "linear_regression": "regressions",
    "logistic_regression": "regressions",
    "heteroscedastic": "heteroscedastic",
    "power_normal": "power_normal",
    "logistic_quadratic": "logistic_quadratic",
    "logistic_power": "logistic_power",
    "two_sample": "two_sample",
    "normal_mean": "normal_mean",
    "quadratic_heteroscedastic": "quadratic_heteroscedastic",
    "autoregression": "autoregression",
    "log_linear": "log_linear",
    "two_way": "two_way",
    "anova_variances": "anova_variances",
    "cross_term": "cross_term",
    "arma": "arma",
    "markov": "markov",
    "markov_order": "markov_order",
    "contaminated_normal": "contaminated_normal",
    "frailty": "frailty",
    "discriminant": "discriminant",
    "censored_weibull": "censored_weibull",
    "poisson_regression": "poisson_regression",
    "negative_binomial": "negative_binomial",
}
BUILT_IN = tuple(_MODULES)


def find_scenario(
    spec: Any, options: Mapping[str, Any] | None = None, base: Path = Path()
) -> tuple[Call, Scenario]:
    """A scenario, and the call that names it. One with `options` is a function that returns a `Scenario`."""
    call, found = resolve(spec, base, "scenario", _MODULES)
    if isinstance(found, str) and not call.file:
        found = importlib.import_module(f".built_in.{found}", __package__).SCENARIOS[call.name]
    call = Call(call.name, call.arguments | dict(options or {}), call.file)
    if inspect.isfunction(found):
        call = call.completed(found)
        found = _build(found, _as_json(call), fingerprint(found))
    elif call.arguments:
        raise MisspecError(f"the scenario {call.name} takes no {next(iter(call.arguments))}")
    if not isinstance(found, Scenario):
        raise MisspecError(f"{call.name} is not a Scenario, nor a function that returns one")
    return call, found


def get(spec: Any, **options: Any) -> Scenario:
    """Find a scenario.

    Parameters
    ----------
    spec : str
        A built-in name, or ``"file.py:name"``.
    **options
        Its own arguments, such as ``share``.

    Returns
    -------
    Scenario
    """
    return find_scenario(spec, options)[1]


def describe_scenarios() -> list[tuple[str, str, list[str]]]:
    """Each built-in scenario's name, description and estimands, the default first."""
    return [(name, get(name).description, get(name).estimand_names()) for name in BUILT_IN]


def _as_json(call: Call) -> str:
    try:
        return json.dumps(call.arguments)
    except TypeError:
        raise MisspecError(
            f"the arguments of the scenario {call.name} must be numbers, text or lists"
        ) from None


@functools.lru_cache(maxsize=256)
def _build(function: Any, arguments: str, _fingerprint: str) -> Any:
    """Built anew once a notebook has changed a value that the function refers to."""
    return made_by(function, json.loads(arguments), f"the scenario {function.__name__}")
