"""The arguments of a built-in regression and its estimands, in terms of the data's own columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...estimators.errors import MisspecError, unknown
from ...estimators.specs.calls import parse_call
from ...scenarios.data.files import DataSource
from ..studies.values import listed
from .observations import EXPOSURE, Observations, numbered_covariates

REGRESSIONS = ("linear_regression", "logistic_regression", "poisson_regression")
MAY_HAVE_COVARIATES = ("censored_weibull", "negative_binomial")


def with_covariates(
    options: Mapping[str, Any], source: DataSource, columns: Mapping[str, str], required: bool
) -> dict[str, Any]:
    """A regression whose covariates are not named takes all of x1, x2, ... in the data."""
    if "covariates" in options:
        return dict(options)
    mapped = [name for name in columns if name not in ("y", "event", EXPOSURE)]
    count = len(mapped) or numbered_covariates(source, columns.get("y", "y"))
    if required and not count:
        raise MisspecError(
            f"{source.name} has no column x1: name the covariates, as in --covariates age,dose"
        )
    return {**options, "covariates": count}


def covariate_names(options: Mapping[str, Any]) -> list[str]:
    given = options["covariates"]
    return [f"x{k + 1}" for k in range(given)] if isinstance(given, int) else given


def with_factors(options: Mapping[str, Any], seen: Observations) -> dict[str, Any]:
    """With each factor's columns in place of its name."""
    if not seen.factors:
        return dict(options)
    names = covariate_names(options)
    terms = {"covariates": names, "doubtful": listed(options.get("doubtful") or names[-1])}
    columns = {
        key: [c for name in each for c in seen.factors.get(name, [name])] for key, each in terms.items()
    }
    return {**options, **columns}


def at_levels(spec: Any, names: Sequence[str], seen: Observations) -> Any:
    """An estimand such as ``mean(x=[30, male])``, with the codes of each level in its place."""
    if not (isinstance(spec, str) and seen.levels.keys() & set(names)):
        return spec
    call = parse_call(spec)
    if call.name != "mean" or call.file or not (seen.factors or "x" in call.arguments):
        return spec
    # By default every covariate is 1, which for a factor is its second level.
    point = listed(call.arguments.get("x", [seen.levels[x][1] if x in seen.factors else 1 for x in names]))
    if len(point) != len(names):
        return spec
    codes = [code for name, value in zip(names, point, strict=True) for code in _codes(name, value, seen)]
    return str(replace(call, arguments=call.arguments | {"x": codes}))


def _codes(name: str, value: float | str, seen: Observations) -> list[float | str]:
    levels = seen.levels.get(name, [])
    keys = [level.lower() for level in levels]
    if str(value).lower() in keys:
        return [int(key == str(value).lower()) for key in keys[1:]]
    if name in seen.factors or (levels and isinstance(value, str)):
        raise unknown(f"level of {name}", value, levels)
    return [value]
