"""From a rule as the user writes it to a Rule."""

import copy
import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import MisspecError, check_known, unknown
from ..specs.calls import Call, parse_call
from ..specs.user_code import load_object, made_by
from . import averaging, bayes, formulas, least_favourable, regret, submodels
from .arguments import check_ranges, named, split_scale
from .arrays import on_arrays
from .combination import Combination, FunctionOfFits, OnHausman
from .componentwise import ROOTS, Componentwise
from .custom import Function
from .priors import Prior
from .rule import Curve, Rule

RuleLike = str | Combination | Prior | Callable[..., object]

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
        *(formulas.linear, formulas.eb, formulas.eb_ml, formulas.james_stein, formulas.qhat),
        *(formulas.eps_bayes, formulas.eps_bayes_empirical, bayes.uniform, bayes.tanh, bayes.bickel),
        *(formulas.restricted, formulas.efron_morris, formulas.arctan, least_favourable.minimax),
        *(bayes.laplace, bayes.wals, regret.adaptive_soft, regret.adaptive),
    )
}
# What a cell supplies. The user may give n and r instead.
_CONTEXT = {"n": "the sample size", "r": "the estimand", "q": "the number of departures"}
_FROM_FILES: dict[tuple[int, str], tuple[object, Combination]] = {}
_LEAST_R = 1e-4
_OPTIMAL_IN_ONE_DIMENSION = ("minimax", "adaptive", "adaptive_soft")
_COMPONENTWISE = ("laplace", "wals")


class Context(NamedTuple):
    """What a rule may depend on, and the folder from which a user's file is named."""

    n: int | None
    gamma_names: Sequence[str]
    r: float | None
    base: Path = Path()
    z: str = "lr"
    terms: Sequence[int] = ()  # as in `submodel_rule`


def rule(
    spec: RuleLike, *, n: float | None = None, q: int = 1, r: float | None = None, base: Path = Path()
) -> Rule:
    """A rule in z, from its call, a function â(z), or a prior for a.

    Parameters
    ----------
    spec : str, callable, Prior or SciPy distribution
        Such as ``"pretest(m=1)"`` or ``"mine.py:shrink(m=1)"``.
    n, q, r : optional
        The sample size, the number of departures and r = |b|κ/τ, for the rules that depend on them.
    base : Path, optional
        The folder from which a file is named.

    Returns
    -------
    Rule

    Examples
    --------
    >>> float(rule("eb").combine(narrow=10, wide=20, z=2))
    18.0
    """
    made = users_rule(spec, base)
    if isinstance(made, Rule):
        return made
    if made is not None:
        raise MisspecError(
            f"{made.name} is not a function of z: its risk depends on the model, so use a study"
        )

    call, log_scale = split_scale(parse_call(str(spec)))
    call = _built_in_call(call)
    # Rounding r lets cells that differ only by rounding share one solution.
    context = {"n": n, "q": q, "r": None if r is None else min(round(float(r), 4), 0.9999)}
    arguments = {key: context[key] for key in _parameters(call.name) if key in context} | call.arguments
    arguments.pop("root", None)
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


def resolve_rule(spec: RuleLike, context: Context) -> Combination:
    """Any rule as the user gave it, made for one estimand of one model."""
    if submodels.is_submodel_rule(spec) and isinstance(spec, str):
        return submodels.submodel_rule(
            spec, n=context.n, gamma_names=context.gamma_names, terms=context.terms
        )
    r = None if context.r is None else max(context.r, _LEAST_R)
    on_hausman = _is_on_hausman(spec, context)
    q = 1 if on_hausman else len(context.gamma_names)
    made = users_rule(spec, context.base) or rule(spec, n=context.n, q=q, r=r)
    if isinstance(made, Rule) and _is_componentwise(spec, context):
        return Componentwise(made.name, made, parse_call(made.name).arguments.get("root", ROOTS[0]))
    is_free_of_z = made.is_linear or isinstance(made, OnHausman | submodels.SubmodelRule | Componentwise)
    return OnHausman(made) if on_hausman and not is_free_of_z else made


def _built_in_name(spec: RuleLike) -> str | None:
    call = parse_call(spec) if isinstance(spec, str) else None
    return call.name if call and not call.file else None


def _is_on_hausman(spec: RuleLike, context: Context) -> bool:
    has_several = len(context.gamma_names) > 1
    return context.z == "hausman" or (has_several and _built_in_name(spec) in _OPTIMAL_IN_ONE_DIMENSION)


def _is_componentwise(spec: RuleLike, context: Context) -> bool:
    return len(context.gamma_names) > 1 and context.z != "hausman" and _built_in_name(spec) in _COMPONENTWISE


def check_study_rule(spec: RuleLike, base: Path = Path()) -> Call:
    """The rule's one spelling, if a study can use it. No built-in rule is solved for."""
    made = users_rule(spec, base)
    if made is None:
        call = parse_call(str(spec))
        if submodels.is_submodel_rule(spec):
            return submodels.completed(call)
        if call.name == NONPARAMETRIC:
            return call.completed(lambda: None)
        bare, log_scale = split_scale(call)
        return named(_built_in_call(bare), log_scale)
    if isinstance(made, Rule) and not abs(at_zero := float(made.estimate(0.0))) < 1e-9:
        raise MisspecError(
            f"{made.name} has â(0) = {at_zero:.3g}, so its weight â(z)/z is infinite at z = 0; "
            "a study needs â(0) = 0"
        )
    return parse_call(made.name) if isinstance(spec, str) else Call(made.name)


def needs_of(spec: RuleLike, context: Context, *, with_errors: bool = False) -> Sequence[str]:
    """The quantities that a rule reads, and perhaps its standard errors. No rule in z is solved for."""
    if spec == NONPARAMETRIC:
        return [NONPARAMETRIC]
    if _is_componentwise(spec, context):
        return averaging.NEEDS
    if _built_in_name(spec) == "james_stein":
        resolve_rule(spec, context)
    made = resolve_rule(spec, context) if submodels.is_submodel_rule(spec) else users_rule(spec, context.base)
    needs = [*made.needs, *(made.error_needs if with_errors else ())] if made else []
    return [*needs, "hausman"] if _is_on_hausman(spec, context) else needs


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
    if call.name in _COMPONENTWISE and "root" in call.arguments:
        others = dict(call.arguments)
        check_known("root", [root := others.pop("root")], ROOTS)
        bare = _built_in_call(replace(call, arguments=others))
        return bare if root == ROOTS[0] else replace(bare, arguments={"root": root})
    supplied = {key for key in _CONTEXT if key == "q" or key not in call.arguments}
    call = call.completed(_BUILDERS[call.name], supplied)
    check_ranges(call)
    return call


@lru_cache(maxsize=512)
def _built_in(text: str, name: str, log_scale: bool, **arguments: float) -> Rule:
    return Rule(text, _BUILDERS[name](**arguments), log_scale)


def users_rule(spec: RuleLike, base: Path) -> Combination | None:
    """The rule that an object or a file gives, or None for the call of a built-in one."""
    if not isinstance(spec, str):
        return spec if isinstance(spec, Combination) else _from_object(spec, _name_of(spec), log_scale=False)
    call, log_scale = split_scale(parse_call(spec))
    if not call.file:
        return None
    defined, name = load_object(base / call.file, call.name), str(named(call, log_scale))
    # What was loaded is kept with its rule, so its id is never reused.
    key = (id(defined), name)
    if key not in _FROM_FILES:
        _FROM_FILES[key] = defined, _from_object(_with_arguments(defined, call), name, log_scale)
    return _FROM_FILES[key][1]


def _with_arguments(defined: Any, call: Call) -> Any:
    """A function of z or of the fits with its other arguments filled in, or what any other returns."""
    if not inspect.isfunction(defined):
        if call.arguments and not callable(defined):
            raise MisspecError(f"{call.name} in {call.file} takes no arguments")
        return partial(defined, **call.arguments) if call.arguments else defined
    first = next(iter(inspect.signature(defined).parameters), None)
    unset = [name for name in _required(defined) if name not in call.arguments]
    supplied = unset if _uses_fits(unset) else [name for name in unset if name == first]
    call.completed(defined, supplied)
    return partial(defined, **call.arguments) if supplied else made_by(defined, call.arguments, str(call))


def _from_object(given: Any, name: str, log_scale: bool) -> Combination:
    if isinstance(given, Rule):
        return Rule(name, given.curve, log_scale or given.log_scale)
    if isinstance(given, Prior):
        return Rule(name, bayes.posterior_mean(given), log_scale)
    if hasattr(given, "logpdf"):
        return Rule(name, bayes.posterior_mean(Prior.from_distribution(given)), log_scale)
    if not callable(given) and not isinstance(given, Combination):
        raise MisspecError(f"{name} is not a rule: give a rule's name, a function â(z) or a prior")
    if not isinstance(given, Combination) and not _uses_fits(_required(given)):
        return Rule(name, Function(on_arrays(given, name)), log_scale)
    if log_scale:
        raise MisspecError(f"{name} is a function of the fits, so it must take any logarithms itself")
    if isinstance(given, Combination):
        renamed = copy.copy(given)
        object.__setattr__(renamed, "name", name)
        return renamed
    return FunctionOfFits(name, given, _required(given))


def _required(function: Callable[..., object]) -> list[str]:
    try:
        declared = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [
        p.name for p in declared if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]


def _uses_fits(arguments: Sequence[str]) -> bool:
    return any(name in ("narrow", "wide", *submodels.STEMS) for name in arguments)


def _name_of(given: object) -> str:
    if isinstance(given, Prior) or hasattr(given, "logpdf"):
        return "bayes"
    return getattr(getattr(given, "func", given), "__name__", repr(given)).strip("<>")
