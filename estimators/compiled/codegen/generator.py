"""Which kernels a model gets, and what each computes."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import sympy

from ...functions import floored_log
from ...models.dependence import Dependent, by_row
from ...models.model import Model, Search
from ...models.symbols import Constant, Draw, Expr, Statistic, draws_in, largest
from ..solver.slots import SearchSizes
from .calculus import Expansion, averaged, lowered, sharing_residuals, tidied
from .centring import Centring
from .coordinates import coordinate_for, inverses
from .emitter import Kernel, program_source
from .layout import CALL, SAMPLE, Layout, N
from .null_information import expected_at_null
from .squares import least_squares_kernels

sp: Any = sympy

_HUGE_IN_FLOAT32 = 1e25


def truths(model: Model) -> dict[Expr, Expr]:
    """A constant for each parameter's true value."""
    return {p: Constant(f"true{k}", **p.assumptions0) for k, p in enumerate(model.parameters)}


def fitting_program(model: Model, sampler: Mapping[Expr, Expr], with_information: bool, centred: bool) -> str:
    """Source that draws samples and fits both models. The sampler may redraw the covariates too.

    With `centred`, the solver measures the fixed covariates from their means.
    """
    true = truths(model)
    redrawn = [c for c in model.covariates if c in sampler]
    fixed = [c for c in model.covariates if c not in sampler]
    layout = Layout([*true.values(), *model.design_constants.values()], fixed, [*model.columns, *redrawn])

    def prepared(formula: Expr) -> Expr:
        return tidied(sp.sympify(formula).xreplace(model.design_constants))

    wide = Expansion.of(prepared(model.log_density), model.parameters)
    sums = wide.map(lambda formula: N * averaged(formula)).packed()
    source, searches = "", {}
    for name in ("narrow", "wide"):
        kernels, searches[name] = _search_kernels(layout, name, model, prepared, fixed if centred else [])
        source += kernels
    source += Kernel(layout, given=model.parameters).outputs("observed", sums)
    source += Kernel(layout).outputs("at_truth", [formula.xreplace(true) for formula in sums])
    if with_information:
        at_null = wide.map(lambda formula: formula.xreplace(model.null))
        expected = expected_at_null(model, at_null, {c: prepared(f) for c, f in sampler.items()})
        outputs = [N * averaged(formula) for formula in (at_null.value, *at_null.gradient, *expected)]
        source += Kernel(layout, given=model.theta).outputs("at_null", outputs)
    source += _draw_kernel(layout, {c: prepared(formula).xreplace(true) for c, formula in sampler.items()})
    return program_source(layout, source, searches)


def _draw_kernel(layout: Layout, sampler: dict[Expr, Expr]) -> str:
    """The kernel that draws a sample and fills its slots. It does not undo what the sampler just did:
    where y = exp(w), it takes w for log y.
    """
    wanted, shortcuts = layout.wanted(SAMPLE), dict(sampler)
    draws = draws_in(map(lowered, sampler.values()))
    paid_for = _calls(map(lowered, sampler.values()))
    for call in _calls(wanted.values()):
        # SymPy multiplies out pieces within conditions, which can take for ever.
        if not call.has(Statistic, sp.Piecewise, Dependent):
            in_draws = tidied(call.xreplace(sampler))
            if in_draws != call and _calls([lowered(in_draws)]) <= paid_for:
                shortcuts[call] = in_draws
    columns = {layout.slot(column): column for column in sampler}
    return Kernel(layout, SAMPLE, definitions=shortcuts).source("draw", columns | wanted, draws)


def _calls(formulas: Iterable[Expr]) -> set[Expr]:
    """The functions that `formulas` call for each observation."""
    calls = {call for formula in formulas for call in formula.atoms(sp.Function)}
    return {call for call in calls if by_row(call) and not isinstance(call, Draw)}


def _search_kernels(
    layout: Layout, name: str, model: Model, prepared: Callable[[Expr], Expr], to_centre: list[Expr]
) -> tuple[str, SearchSizes]:
    """The kernels that the solver calls, with the numbers of coordinates and of extra starts."""
    search: Search = getattr(model, name)
    parameters = list(model.parameters if name == "wide" else model.theta)
    held = {} if name == "wide" else model.null
    log_density = model.log_density.xreplace(held).xreplace(model.design_constants)
    centring = Centring.of(log_density, [p for p in parameters if p not in search.closed_form], to_centre)

    def working_form(formula: Expr) -> Expr:
        formula = sp.sympify(formula).xreplace(model.design_constants)
        # A power of data that may be 0 keeps its guard, though γ₀ makes the exponent a number.
        if tidied(formula).has(floored_log):
            formula = tidied(formula)
        return tidied(centring.centred(formula.xreplace(held)))

    density = Expansion.of(working_form(model.log_density), parameters)
    closed = {p: working_form(formula) for p, formula in search.closed_form.items()}
    declared = {p: prepared(formula) for p, formula in search.coordinates.items()}
    coordinates = [coordinate_for(p, declared) for p in parameters if p not in closed]
    symbols, natural = [c.symbol for c in coordinates], inverses(coordinates)

    # Where the density is quadratic in the rest, holding the closed forms makes one step exact.
    free = [k for k, p in enumerate(parameters) if p not in closed]
    quadratic = not any(density.second(i, j).free_symbols & natural.keys() for i in free for j in free)
    means = density.map(averaged)
    for k in reversed([k for k, p in enumerate(parameters) if p in closed]):
        means = means.without(k, profiled=not quadratic)
    working = means.through([Expansion.of(natural[c.parameter], symbols) for c in coordinates])
    value, *derivatives = (N * formula for formula in working.packed())

    unbounded = working_form(search.unbounded)
    supremum, extreme = sp.Piecewise((sp.oo, unbounded), (value, True), evaluate=False), 0
    if model.predictor is not None:
        extreme = largest(sp.Abs(working_form(model.predictor), evaluate=False))
    outputs = sharing_residuals([value if unbounded == sp.false else supremum, *derivatives])
    logs = {sp.log(p): tidied(sp.log(formula)) for p, formula in natural.items() if p.is_positive}
    float64 = Kernel(layout, CALL, symbols, natural | closed | logs)
    source = float64.outputs(f"{name}_evaluate", outputs)
    if coordinates and float64.costly:
        # A huge parameter may multiply what single precision has rounded to 0.
        huge = (sp.Gt(sp.Abs(p, evaluate=False), _HUGE_IN_FLOAT32, evaluate=False) for p in natural)
        guarded = sp.Piecewise((sp.nan, sp.Or(*huge, evaluate=False)), (outputs[0], True), evaluate=False)
        float32 = Kernel(layout, CALL, symbols, natural | closed | logs, float64.single)
        source += float32.outputs(f"{name}_evaluate_float32", [guarded, *outputs[1:]])

    if model.one_maximum and (quadratic or not closed):
        true = centring.placed(truths(model))
        place = {c.symbol: c.forward.xreplace(true) for c in coordinates}
        at_place = [lowered(formula).xreplace(place | true) for formula in derivatives]
        source += Kernel(layout).outputs(f"{name}_guess", [*place.values(), *at_place])

    estimates = {c.parameter: c.snapped(natural[c.parameter]) for c in coordinates} | closed
    source += Kernel(layout, given=symbols, definitions=estimates).outputs(
        f"{name}_finish", [*map(working_form, model.parameters), extreme]
    )

    if (
        name == "wide"
        and len(model.gamma) > 1
        and quadratic
        and model.one_maximum
        and model.predictor is None
    ):
        results = [*map(working_form, model.parameters), 0, value if unbounded == sp.false else supremum]
        source += least_squares_kernels(layout, coordinates, closed, results)

    declared_values = {p: sp.Float(p.value) for p in model.theta} | model.null
    defaults = model.null if name == "wide" else declared_values
    start = centring.placed(defaults | {p: prepared(formula) for p, formula in search.start.items()})
    extra = [coordinates[-1].at(prepared(value)) for value in search.extra_starts]
    if not extra and not model.one_maximum and coordinates and coordinates[-1].parameter in model.gamma:
        extra = coordinates[-1].far_places(model.null[coordinates[-1].parameter])
    # In the order in which the solver's search reads them.
    columns = [
        [c.forward.xreplace(start) for c in coordinates],
        *([getattr(c, end) for c in coordinates] for end in ("lower", "upper", "stride")),
        [c.at(model.null[c.parameter]) if c.parameter in model.gamma else 0 for c in coordinates],
        [c.forward.xreplace(centring.placed(defaults)) for c in coordinates],
        [c.forward.xreplace(declared_values) for c in coordinates],
        extra,
    ]
    source += Kernel(layout, given=model.theta).outputs(
        f"{name}_start", [f for column in columns for f in column]
    )
    return source, SearchSizes(coordinates=len(coordinates), extra_starts=len(extra))
