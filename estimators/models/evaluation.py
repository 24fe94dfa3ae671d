"""Formulas evaluated on NumPy arrays, for what is computed once a replicate or once a cell."""

import functools
import operator
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import MisspecError
from .dependence import Lag, Past, Recursion
from .symbols import Expr, Statistic, spelling_of

if TYPE_CHECKING:
    from ..rules.table import Table

_STIRLING_REACH = 0.05

_Numbers = np.ndarray | float
_Quantile = Callable[[_Numbers, _Numbers], np.ndarray]


def _special() -> ModuleType:
    import scipy.special

    return scipy.special


def _folded(function: Callable[..., _Numbers]) -> Callable[..., _Numbers]:
    return lambda *values: functools.reduce(function, values)


def _piecewise(*pieces: tuple[_Numbers, _Numbers]) -> _Numbers:
    return functools.reduce(lambda rest, piece: np.where(piece[1], piece[0], rest), pieces[::-1], np.nan)


def _power(base: _Numbers, exponent: _Numbers) -> np.ndarray:
    return np.asarray(base, float) ** exponent


def _stirling(order: float, t: _Numbers) -> np.ndarray:
    """What Stirling's formula leaves of log Γ(1/t), or its slope in t."""
    x, special = np.divide(1.0, t), _special()
    series = np.polynomial.Polynomial([0, 1 / 12, 0, -1 / 360, 0, 1 / 1260, 0, -1 / 1680, 0, 1 / 1188])
    value = special.gammaln(x) - (x - 0.5) * np.log(x) + x - np.log(2 * np.pi) / 2
    slope = -x * x * (special.digamma(x) - np.log(x) + t / 2)
    return np.where(t < _STIRLING_REACH, series.deriv(int(order))(t), (value, slope)[int(order)])


def _log_gamma_quantile(p: _Numbers, shape: _Numbers) -> np.ndarray:
    return np.log(_special().gammaincinv(shape, p) / shape)


def _t_quantile(p: _Numbers, gamma: _Numbers) -> np.ndarray:
    return _special().stdtrit(np.divide(1.0, gamma), p)


def _tabulated(quantile: _Quantile, p: _Numbers, shapes: _Numbers) -> np.ndarray:
    """SciPy's quantiles cost as much as a fit. A checked table gives them to 1e-12, or leaves them to it."""
    if np.ndim(p) or np.ndim(shapes) != 1 or np.any(shapes < 0):
        return quantile(p, shapes)
    quantiles = np.empty(np.shape(shapes))
    _table(quantile, float(p)).fill_weights(np.ascontiguousarray(shapes, float), quantiles)
    return quantiles


@functools.lru_cache(maxsize=64)
def _table(quantile: _Quantile, p: float) -> "Table":
    from ..rules.table import Table

    return Table(functools.partial(quantile, p), inner=float(quantile(p, 0.0)), outer=np.nan, scale=1.0)


_FUNCTIONS: dict[str, Callable[..., object]] = {
    "Add": _folded(operator.add),
    "Mul": _folded(operator.mul),
    "Max": _folded(np.maximum),
    "Min": _folded(np.minimum),
    "And": _folded(np.logical_and),
    "Or": _folded(np.logical_or),
    "Pow": _power,
    "Abs": np.abs,
    "Mean": np.mean,
    "Largest": np.max,
    "Piecewise": _piecewise,
    "ExprCondPair": lambda value, condition: (value, condition),
    "StrictLessThan": np.less,
    "LessThan": np.less_equal,
    "StrictGreaterThan": np.greater,
    "GreaterThan": np.greater_equal,
    "Equality": np.equal,
    "Unequality": np.not_equal,
    "BooleanTrue": lambda: True,
    "Heaviside": np.heaviside,
    "choose": lambda test, above, otherwise: np.where(test > 0, above, otherwise),
    "binomial": lambda m, k: _special().binom(m, k),
    "ceiling": np.ceil,
    "horner": lambda x, *coefficients: functools.reduce(lambda rest, c: rest * x + c, coefficients[::-1]),
    "loggamma": lambda x: _special().gammaln(x),
    "polygamma": lambda k, x: _special().polygamma(int(k), x),
    "stirling": _stirling,
    "Not": np.logical_not,
    "sin_pi": lambda x: np.sin(np.pi * x),
    "reversed_hazard": lambda z: np.sqrt(2 / np.pi) / _special().erfcx(-z / np.sqrt(2)),
    "gamma_quantile": lambda p, shape: shape * np.exp(_tabulated(_log_gamma_quantile, p, shape)),
    "gamma_survival": lambda x, shape: _special().gammaincc(shape, x),
    "t_quantile": functools.partial(_tabulated, _t_quantile),
    "uppergamma": lambda shape, x: _special().gammaincc(shape, x) * _special().gamma(shape),
    "lowergamma": lambda shape, x: _special().gammainc(shape, x) * _special().gamma(shape),
}


def evaluate(formula: Expr, values: Mapping[Expr, Any]) -> Any:
    """`formula` with numbers or arrays in place of the keys of `values`. What is undefined is NaN.

    Lags and recursions run along the last axis.
    """
    steps, answer = _plan(formula, tuple(values))
    results = list(values.values())
    with np.errstate(all="ignore"):
        for function, places in steps:
            results.append(function(*(results[place] for place in places)))
    return results[answer]


@functools.lru_cache(maxsize=4096)
def _plan(
    formula: Expr, known: tuple[Expr, ...]
) -> tuple[list[tuple[Callable[..., object], list[int]]], int]:
    """Each step's function and its arguments' places among `known` and earlier steps; the answer's place."""
    places, steps = {node: k for k, node in enumerate(known)}, []

    def visit(node: Expr) -> int:
        if node in places:
            return places[node]
        if getattr(node, "definition", None):
            return visit(node.definition(*node.args))
        if node.is_Symbol:
            raise MisspecError(f"{node} has no value here: it is not a parameter of the model")
        if node.is_Atom and node.is_number:
            steps.append((functools.partial(float, float(node) if node.is_extended_real else np.nan), []))
        elif isinstance(node, Lag | Recursion):
            along_rows = _lagged if isinstance(node, Lag) else _recursed
            steps.append((functools.partial(_on_known, along_rows, node, known), list(range(len(known)))))
        else:
            arguments = [visit(argument) for argument in node.args]
            steps.append((_function(spelling_of(node)), arguments))
        places[node] = len(known) + len(steps) - 1
        return places[node]

    return steps, visit(formula)


def _on_known(
    function: Callable[..., np.ndarray], node: Expr, known: tuple[Expr, ...], *values: _Numbers
) -> np.ndarray:
    shape = np.broadcast_shapes((1,), *map(np.shape, values))
    return function(node, dict(zip(known, values, strict=True)), shape)


def _lagged(node: Expr, values: Mapping[Expr, _Numbers], shape: tuple[int, ...]) -> np.ndarray:
    of, before = (np.broadcast_to(evaluate(part, values), shape) for part in node.args)
    return np.concatenate([before[..., :1], of[..., :-1]], axis=-1)


def _recursed(node: Expr, values: Mapping[Expr, _Numbers], shape: tuple[int, ...]) -> np.ndarray:
    past, results = Past(), np.empty(shape)
    present, updates = past.hidden(node), past.updates()
    values = {**values, **{each: evaluate(each, values) for each in node.atoms(Statistic)}}
    whole = {name: np.broadcast_to(value, shape) for name, value in values.items()}
    lags: dict[Expr, _Numbers] = {}
    for i in range(shape[-1]):
        row = {name: value[..., i] for name, value in whole.items()}
        row |= lags or {name: evaluate(past.lags[name].args[1], row) for name in updates}
        results[..., i] = evaluate(present, row)
        lags = {name: evaluate(update, row) for name, update in updates.items()}
    return results


def _function(name: str) -> Callable[..., object]:
    function = _FUNCTIONS.get(name) or getattr(np, name, None) or getattr(_special(), name, None)
    if function is None:
        raise MisspecError(f"the function {name} cannot be evaluated; write it in terms of simpler ones")
    return function
