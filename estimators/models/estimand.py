"""An estimand μ(θ, γ): its formula, its value and gradient at any parameter, and its sample counterpart."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from typing import Any

import numpy as np
import sympy
from sympy.logic.boolalg import Boolean

from ..errors import MisspecError, check_known
from ..numerics.scales import SCALES
from .evaluation import evaluate
from .model import Model
from .singularities import smoothed
from .symbols import Expr, spelled

RATIO = "it divides by an estimate that can be arbitrarily near 0"


@dataclass(frozen=True)
class Nonparametric:
    """An estimator that needs no model, from samples of y in rows, and its limit variance in θ and γ."""

    statistic: Callable[[np.ndarray], np.ndarray]
    variance: Expr


# A reason, a condition on the true parameter, or a reason for each of several conditions.
Declaration = str | Expr | Mapping[Expr, str] | None


@dataclass(frozen=True)
class Estimand:
    """A formula in the parameters, with what no sample can show: where its MSE is infinite.

    Parameters
    ----------
    formula : SymPy expression
        μ(θ, γ).
    infinite_mse, infinite_wide_mse, infinite_narrow_mse : str, condition or dict, optional
        That the MSE of both estimates, or of one, is infinite at every n. Text gives the reason, and
        holds everywhere. A condition on the true parameter, such as ``gamma >= 0.5``, says where it
        holds, and a dict gives the reason for each of its conditions.
    nonparametric : Nonparametric, optional
        The estimator behind the rule ``nonparametric``.
    scale : {"linear", "log", "logit"}
        Where intervals are symmetric: "log" keeps those of a positive estimand positive, and "logit" keeps
        those of a probability between 0 and 1.

    Examples
    --------
    >>> from misspec.estimators import parameter
    >>> xi, gamma = parameter("xi", 0), parameter("gamma", 0, at_least=0)
    >>> centre = Estimand(xi, infinite_narrow_mse={gamma >= 0.5: "the t has no variance"})
    """

    formula: Expr
    infinite_mse: Declaration = None
    infinite_wide_mse: Declaration = None
    nonparametric: Nonparametric | None = None
    infinite_narrow_mse: Declaration = None
    scale: str = "linear"

    def __post_init__(self) -> None:
        check_known("scale of an estimand", [self.scale], SCALES)


def on_scale(scale: str, function: Callable[..., Expr]) -> Callable[..., Estimand]:
    """An estimand's function, with the scale of its intervals declared."""

    @wraps(function)
    def declared(*arguments: object, **keywords: object) -> Estimand:
        given = function(*arguments, **keywords)
        return replace(given, scale=scale) if isinstance(given, Estimand) else Estimand(given, scale=scale)

    return declared


def sample_quantile(model: Model, p: float, quantile: Expr) -> Estimand:
    """The estimand `quantile`, with the sample's p quantile as its nonparametric estimator."""
    density = sympy.exp(
        model.log_density.xreplace(model.null | {model.columns[0]: smoothed(quantile).xreplace(model.null)})
    )
    estimator = Nonparametric(lambda y: np.quantile(y, p, axis=1), p * (1 - p) * density**-2)
    return Estimand(quantile, nonparametric=estimator)


def sample_mean(mean: Expr, variance: Expr, of: Callable[[np.ndarray], np.ndarray] = np.asarray) -> Estimand:
    """The estimand `mean`, which is E of(y), with the sample's mean as its nonparametric estimator."""
    return Estimand(mean, nonparametric=Nonparametric(lambda y: of(y).mean(axis=1), variance))


def probability_level(name: str, value: Any) -> float:
    if not (isinstance(value, int | float) and 0 < value < 1):
        raise MisspecError(f"{name} must be a number between 0 and 1, not {value!r}")
    return value


@dataclass(frozen=True, eq=False)
class Focus:
    """A named estimand in a model whose design is known. Parameters run along arrays' first axis."""

    name: str
    estimand: Estimand
    model: Model
    design_values: Mapping[Expr, float]

    def value(self, parameters: Any) -> np.ndarray:
        return self._at([self._formula], parameters)[0]

    def gradient(self, parameters: Any) -> np.ndarray:
        return self._at(self._slopes, parameters)

    def nonparametric_variance(self, parameters: Any) -> float | None:
        estimator = self.estimand.nonparametric
        return (
            float(
                self._at([smoothed(sympy.sympify(estimator.variance)).xreplace(self.model.null)], parameters)[
                    0
                ]
            )
            if estimator
            else None
        )

    def infinite_reason(self, declared: Declaration, true: np.ndarray | None) -> str | None:
        """The reason that holds at the `true` parameter. Outside the model no condition can."""
        if declared is None or isinstance(declared, str):
            return declared
        reasons = declared if isinstance(declared, Mapping) else {declared: f"as declared for {declared}"}
        for condition, reason in reasons.items():
            if not isinstance(condition, bool | Boolean):
                raise MisspecError(
                    f"the estimand {self.name} declares an infinite MSE by {condition!r}: "
                    "give a reason, or a condition such as gamma >= 0.5"
                )
            if true is not None and self._at([sympy.Piecewise((1, condition), (0, True))], true)[0]:
                return reason
        return None

    @cached_property
    def has_branches(self) -> bool:
        """Whether a fit can stop at an end of a range, or the density or the estimand is in pieces."""
        ends = [end for p in self.model.parameters for end in (p.range.at_least, p.range.at_most)]
        pieces = sympy.Piecewise, sympy.Max, sympy.Min, sympy.Abs, sympy.sign
        formulas = self.model.log_density, self._formula
        return any(end is not None for end in ends) or any(formula.has(*pieces) for formula in formulas)

    @cached_property
    def identity(self) -> str:
        return f"{self.name}={spelled(self.estimand.formula)}"

    @cached_property
    def _formula(self) -> Expr:
        return smoothed(self.estimand.formula)

    @cached_property
    def _slopes(self) -> list[Expr]:
        return [self._formula.diff(p) for p in self.model.parameters]

    def _at(self, formulas: list[Expr], parameters: Any) -> np.ndarray:
        values = {**self.design_values, **dict(zip(self.model.parameters, parameters, strict=True))}
        results = np.empty((len(formulas), *np.broadcast_shapes(*map(np.shape, parameters))))
        for k, formula in enumerate(formulas):
            results[k] = evaluate(formula, values)
        return results
