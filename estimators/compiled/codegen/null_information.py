"""The narrow model's expected information as a formula in θ, for the kinds of z that need it at each fit."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy

from ...errors import MisspecError
from ...functions import binomial_count, poisson_count
from ...models.dependence import Past
from ...models.evaluation import evaluate
from ...models.model import Model
from ...models.symbols import Draw, Exponential, Expr, Normal, Uniform, draws_in
from .calculus import Expansion, averaged, tidied

sp: Any = sympy

_REFUSAL = (
    'z = "wald_narrow" and z = "score" need the expected information at each narrow fit, '
    'which this model does not have in closed form; use z = "lr" or z = "known"'
)


def expected_at_null(model: Model, at_null: Expansion, sampler: Mapping[Expr, Expr]) -> list[Expr]:
    """One observation's expected information, given the earlier rows, packed.

    It exists where the draws' moments factor out.
    """
    past = Past()
    density, *observed = map(past.hidden, [at_null.value, *at_null.packed()[1 + len(model.parameters) :]])
    drawn = {column: past.hidden(formula.xreplace(model.null)) for column, formula in sampler.items()}
    return [_expected(model, density, entry, drawn).xreplace(past.lags) for entry in observed]


def _expected(model: Model, density: Expr, entry: Expr, sampler: Mapping[Expr, Expr]) -> Expr:
    y = model.columns[0]
    if not entry.has(*model.columns):
        return entry
    if len(model.columns) == 1 and y.levels:
        return sum((sp.exp(density) * entry).xreplace({y: sp.Integer(value)}) for value in range(y.levels))
    if len(model.columns) > 1 or y not in sampler:
        raise MisspecError(_REFUSAL)
    if isinstance(sampler[y], poisson_count):
        return _poisson_mean(entry, y, sampler[y].args[1])
    in_draws = tidied(entry.xreplace({y: sampler[y]}))
    return averaged(sp.expand(in_draws, power_exp=False), lambda part: part.has(Draw), _moment)


def _poisson_mean(entry: Expr, y: Expr, mean: Expr) -> Expr:
    """The moments of a Poisson count are Bell's polynomials in its mean."""
    if mean.has(Draw) or not entry.is_polynomial(y):
        raise MisspecError(_REFUSAL)
    return sp.Add(*(factor * sp.bell(power, mean) for (power,), factor in sp.Poly(entry, y).terms()))


def _moment(term: Expr) -> Expr:
    draws = draws_in([term])
    if term.free_symbols or len(draws) > 2 or term.has(poisson_count, binomial_count):
        raise MisspecError(_REFUSAL)
    if not draws:
        return term
    nodes, weights = zip(*map(_quadrature, draws), strict=True)
    values = evaluate(term, dict(zip(draws, np.meshgrid(*nodes), strict=True)))
    return sp.Float(np.sum(values * math.prod(np.meshgrid(*weights))))


def _quadrature(draw: Expr) -> tuple[np.ndarray, np.ndarray]:
    """The trapezoid rule, on a scale where the draw's density dies quickly at both ends."""
    t = np.linspace(-1, 1, 161)
    if isinstance(draw, Normal):
        nodes, weights = 12 * t, np.exp(-72 * t**2)
    elif isinstance(draw, Exponential):
        nodes = np.exp(4.5 * t - np.exp(-4.5 * t))
        weights = nodes * np.exp(-nodes) * (1 + np.exp(-4.5 * t))
    elif isinstance(draw, Uniform):
        nodes = 1 / (1 + np.exp(-np.pi * np.sinh(3 * t)))
        weights = nodes * (1 - nodes) * np.cosh(3 * t)
    else:
        raise MisspecError(_REFUSAL)
    return nodes, weights / weights.sum()
