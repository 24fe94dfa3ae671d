"""From a rule as the user writes it to a Rule."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from ..errors import MisspecError, unknown
from ..specs.calls import Call, parse_call
from ..specs.user_code import load_object
from . import bayes, formulas, least_favourable, regret, submodels
from .arguments import check_ranges, named, split_scale
from .arrays import on_arrays
from .custom import Function
from .priors import Prior
from .rule import Curve, Rule

RuleLike = str | Rule | Prior | Callable[..., Any]

PAPER_RULES = (
    "narrow",
    "wide",
    "pretest(m=1)",
    "eb",
    "qhat(eps=0.05)",
    "efron_morris(m=0.502)",
    "arctan(m=0.502)",
)
NONPARAMETRIC = "nonparametric"

_BUILDERS: dict[str, Callable[..., Curve]] = {
    builder.__name__: builder
    for builder in (
        *(formulas.narrow, formulas.wide, formulas.pretest, formulas.aic, formulas.bic, formulas.hodges),
        *(formulas.linear, formulas.eb, formulas.eb_ml, formulas.qhat),
        *(formulas.eps_bayes, formulas.eps_bayes_empirical, bayes.uniform, bayes.tanh, bayes.bickel),
        *(formulas.restricted, formulas.efron_morris, formulas.arctan, least_favourable.minimax),
        *(bayes.laplace, bayes.wals, regret.adaptive_soft, regret.adaptive),
    )
}
# What a cell supplies. The user may give n and r instead.
_CONTEXT = {"n": "the sample size", "r": "the estimand", "q": "the number of departures"}
_FROM_FILES: dict[tuple[int, str], tuple[object, Rule]] = {}


def rule(
    spec: RuleLike, *, n: float | None = None, q: int = 1, r: float | None = None, base: Path = Path()
) -> Rule:
    """The rule for a call such as "pretest(m=1)" or "mine.py:shrink(m=1)", a function â(z), or a prior.

    Some rules depend on the sample size `n`, the number `q` of departures, or r = |b|κ/τ.
    A user's file is relative to `base`.
    """
    if isinstance(spec, Rule):
        return spec
    if not isinstance(spec, str):
        name = _name_of(spec)
        return Rule(name, _users_curve(spec, name))
    call, log_scale = split_scale(parse_call(spec))
    if call.file:
        return _from_file(call, log_scale, base)
    call = _built_in_call(call)
    # Rounding r lets cells that differ only by rounding share one solution.
    context = {"n": n, "q": q, "r": None if r is None else min(round(float(r), 4), 0.9999)}
    arguments = {key: context[key] for key in _parameters(call.name) if key in context} | call.arguments
    for key, value in arguments.items():
        if value is None:
            raise MisspecError(
                f"{call.name} depends on {_CONTEXT[key]}: give {key}, as in {call.name}({key}=...)"
            )
    check_ranges(Call(call.name, {key: value for key, value in arguments.items() if key != "q"}))
    return _built_in(str(named(call, log_scale)), call.name, log_scale, **arguments)


def several(specs: Sequence[RuleLike] | RuleLike, *, n: float | None, r: float | None) -> list[Rule]:
    """The rules for a list, or for a single one in its place."""
    listed = specs if isinstance(specs, Sequence) and not isinstance(specs, str) else [specs]
    return [rule(spec, n=n, r=r) for spec in listed]


def check_study_rule(spec: RuleLike, base: Path = Path()) -> Call:
    """The rule's one spelling, if a study can use it. No built-in rule is solved for."""
    if isinstance(spec, str):
        call = parse_call(spec)
        if submodels.is_submodel_rule(spec):
            return submodels.completed(call)
        if call.file is None and call.name == NONPARAMETRIC:
            return call.completed(lambda: None)
        if call.file is None:
            bare, log_scale = split_scale(call)
            return named(_built_in_call(bare), log_scale)
    made = rule(spec, base=base)
    at_zero = float(made.estimate(0.0))
    if not abs(at_zero) < 1e-9:
        raise MisspecError(
            f"{made.name} has â(0) = {at_zero:.3g}, so its weight â(z)/z is infinite at z = 0; "
            "a study needs â(0) = 0"
        )
    return parse_call(made.name) if isinstance(spec, str) else Call(made.name)


def describe_rules() -> list[tuple[str, str]]:
    """Each built-in rule as it is written, with what it does."""
    described = []
    for name, builder in (_BUILDERS | submodels.BUILDERS).items():
        listed = [
            f"{p.name}={'' if p.default is p.empty else p.default}"
            for p in inspect.signature(builder).parameters.values()
            if p.kind is not p.KEYWORD_ONLY and p.name != "n"
        ]
        written = f"{name}({', '.join(listed)})" if listed else name
        described.append((written, (builder.__doc__ or "").splitlines()[0]))
    return [
        *described,
        (NONPARAMETRIC, "The sample median, quantile or mean, where the estimand has one (5H)."),
    ]


@cache
def _parameters(name: str) -> tuple[str, ...]:
    return tuple(inspect.signature(_BUILDERS[name]).parameters)


def _built_in_call(call: Call) -> Call:
    if call.name in submodels.BUILDERS or call.name == NONPARAMETRIC:
        raise MisspecError(
            f"{call.name} is not a function of z: its risk depends on the model, so use a study"
        )
    if call.name not in _BUILDERS:
        raise unknown("rule", call.name, [*_BUILDERS, *submodels.BUILDERS, NONPARAMETRIC])
    supplied = {key for key in _CONTEXT if key == "q" or key not in call.arguments}
    call = call.completed(_BUILDERS[call.name], supplied)
    check_ranges(call)
    return call


@lru_cache(maxsize=512)
def _built_in(text: str, name: str, log_scale: bool, **arguments: float) -> Rule:
    return Rule(text, _BUILDERS[name](**arguments), log_scale)


def _from_file(call: Call, log_scale: bool, base: Path) -> Rule:
    found, name = load_object(base / str(call.file), call.name), str(named(call, log_scale))
    # What was loaded is kept with its rule, so its id is never reused.
    key = (id(found), name)
    if key not in _FROM_FILES:
        given = _with_arguments(found, call)
        log_scale = log_scale or (isinstance(given, Rule) and given.log_scale)
        _FROM_FILES[key] = found, Rule(name, _users_curve(given, name), log_scale)
    return _FROM_FILES[key][1]


def _with_arguments(found: Any, call: Call) -> Any:
    """A function of z with its other arguments filled in, or what a function without z returns."""
    if not inspect.isfunction(found):
        if call.arguments and not callable(found):
            raise MisspecError(f"{call.name} in {call.file} takes no arguments")
        return partial(found, **call.arguments) if call.arguments else found
    first = next(iter(inspect.signature(found).parameters.values()), None)
    takes_z = first is not None and first.name not in call.arguments and first.default is first.empty
    call.completed(found, [first.name] if first and takes_z else [])
    return partial(found, **call.arguments) if takes_z else _made_by(found, call)


def _made_by(factory: Callable[..., Any], call: Call) -> Any:
    try:
        return factory(**call.arguments)
    except Exception as error:
        raise MisspecError(f"{call} raised {type(error).__name__}: {error}") from error


def _users_curve(given: Any, name: str) -> Curve:
    if isinstance(given, Rule):
        return given.curve
    if isinstance(given, Prior):
        return bayes.posterior_mean(given)
    if hasattr(given, "logpdf"):
        return bayes.posterior_mean(Prior.from_distribution(given))
    if not callable(given):
        raise MisspecError(f"{name} is not a rule: give a rule's name, a function â(z) or a prior")
    return Function(on_arrays(given, name))


def _name_of(given: Any) -> str:
    if isinstance(given, Prior) or hasattr(given, "logpdf"):
        return "bayes"
    return getattr(getattr(given, "func", given), "__name__", repr(given)).strip("<>")
