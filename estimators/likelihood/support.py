"""Whether an end of the support moves with a parameter in a way that makes the model irregular.

If a share that falls as εᵃ of the draws leaves the support when a parameter moves by ε, the information
about that parameter is finite only for a > 2.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import sympy

from ..models.dependence import Past
from ..models.evaluation import evaluate
from ..models.model import Model
from ..models.symbols import Expr, Parameter

sp: Any = sympy

_FIRST_LOOK, _SECOND_LOOK = 2**12, 2**18  # draws
_MOVE, _SHORTER = 0.1, 8.0  # the first in units of one observation's standard error
_LEAST_LOST, _HIGHEST_IRREGULAR_POWER = 15, 2.25
_DIFFERENCE = 1e-7

Draws = Callable[[int], Mapping[Expr, Any]]


def irregular_parameter(model: Model, true: np.ndarray, draws: Draws) -> Expr | None:
    """The first such parameter. `draws` gives all else that the density needs, for so many observations."""
    limits = _limits(model)
    movers = [k for k, p in enumerate(model.parameters) if any(limit.has(p) for limit in limits)]
    if not movers:
        return None
    few = draws(_FIRST_LOOK)
    for k in movers:
        for move in _moves(model, true, k, few):
            if not _lost(model, true, k, move, few):
                continue
            many = draws(_SECOND_LOOK)
            far, near = (_lost(model, true, k, each, many) for each in (move, move / _SHORTER))
            if near >= _LEAST_LOST and far < near * _SHORTER**_HIGHEST_IRREGULAR_POWER:
                return model.parameters[k]
    return None


def _limits(model: Model) -> list[Expr]:
    """The parts of the density whose sign may decide whether an observation is possible."""
    past = Past()
    density = past.hidden(model.log_density)
    parts = [call.args[0] for call in density.atoms(sp.log)] + list(density.atoms(sp.Rel))
    parts += [power.base for power in density.atoms(sp.Pow) if not power.exp.is_Integer]
    parts += [
        1 + sp.Mul(*call.args) for call in density.atoms(sp.Function) if call.func.__name__ == "log1p_over"
    ]
    data = [column for column in model.columns if column.kind == "real"]
    # What only earlier rows decide sets no end.
    parts = [part.xreplace(past.lags) for part in parts if part.has(*data)]
    return [part for part in parts if part.has(Parameter) and not getattr(part, "is_positive", False)]


def _log_densities(
    model: Model, true: np.ndarray, k: int, move: float, data: Mapping[Expr, Any]
) -> np.ndarray:
    moved = true + move * (np.arange(len(true)) == k)
    return evaluate(model.log_density, {**data, **dict(zip(model.parameters, moved, strict=True))})


def _moves(model: Model, true: np.ndarray, k: int, data: Mapping[Expr, Any]) -> list[float]:
    """A short move each way that stays in range. The score's median size gives the unit, as it is finite."""
    step = _DIFFERENCE * (abs(true[k]) or 1)
    with np.errstate(invalid="ignore"):
        slopes = (
            abs(_log_densities(model, true, k, step, data) - _log_densities(model, true, k, 0, data)) / step
        )
    slopes = slopes[np.isfinite(slopes) & (slopes > 0)]
    size = _MOVE / float(np.median(slopes)) if len(slopes) else _MOVE * (abs(true[k]) or 1)
    allowed = model.parameters[k].range
    return [move for move in (size, -size) if allowed.depends_on_design or allowed.holds(true[k] + move)]


def _lost(model: Model, true: np.ndarray, k: int, move: float, data: Mapping[Expr, Any]) -> int:
    before, after = (np.isfinite(_log_densities(model, true, k, each, data)) for each in (0, move))
    return int(np.sum(before & ~after))
