"""An estimand as a function of linear forms in the coefficients, which separation sends to infinity."""

import itertools
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import sympy

from ..models.estimand import Focus
from ..models.evaluation import evaluate
from ..models.symbols import Expr

_FAR = 1e100
_NEARER = 100.0  # for formulas that overflow at _FAR, such as exp(η)/(1 + exp(η))
_SIDES = (-1.0, 1e-200, 1.0)  # an open form at −∞, at 0 and at ∞
_MOST_FORMS = 6


@dataclass(frozen=True, eq=False)
class LinearForms:
    """`formula` is the estimand with `symbols` in place of `forms`, whose gradients are `slopes`."""

    focus: Focus
    formula: Expr
    symbols: list[Expr]
    forms: list[Expr]
    slopes: np.ndarray  # by form and free coefficient

    @cached_property
    def has_bounds(self) -> bool:
        """Whether the estimand stays finite however its forms run off."""
        if not 0 < len(self.forms) <= _MOST_FORMS:
            return False
        defaults = np.array([[p.value] for p in self.focus.model.parameters])
        corners = np.transpose(list(itertools.product((-1.0, 1.0), repeat=len(self.forms))))
        return bool(np.isfinite(self._at_limits(defaults, corners)).all())

    def allowed_range(
        self, parameters: np.ndarray, limits: np.ndarray, signed_rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The least and greatest limit of the estimand in each separated sample; NaN if it has none.

        `limits` are the forms' own: ±1 for ±∞, 0 if finite, and NaN where the data let one go either way.
        """
        if len(self.forms) <= 1:
            values = [self._at_limits(parameters, np.nan_to_num(limits, nan=side)) for side in _SIDES]
            return np.min(values, axis=0), np.max(values, axis=0)
        if not self.has_bounds:
            return np.full(limits.shape[1], np.nan), np.full(limits.shape[1], np.nan)
        low = self._at_limits(parameters, limits)
        high = low.copy()
        for sample in np.flatnonzero(np.isnan(limits).any(axis=0)):
            if corners := self._corners(limits[:, sample], signed_rows[sample]):
                values = self._at_limits(parameters[:, [sample]], np.transpose(corners))
                low[sample], high[sample] = values.min(), values.max()
        return low, high

    def _corners(self, limits: np.ndarray, signed_rows: np.ndarray) -> list[np.ndarray]:
        """The ways in which the open forms can run off together, along one direction that separates."""
        from scipy.optimize import nnls

        is_open = np.isnan(limits)
        units = np.maximum(np.linalg.norm(signed_rows, axis=0), 1e-300)
        slopes = self.slopes[is_open] / units
        slopes /= np.linalg.norm(slopes, axis=1, keepdims=True)
        corners = []
        for signs in itertools.product((-1.0, 1.0), repeat=len(slopes)):
            # By Farkas's lemma there is no such direction if the signed slopes and rows can cancel.
            rows = np.vstack([signed_rows / units, np.array(signs)[:, None] * slopes])
            is_slope = np.arange(len(rows)) >= len(signed_rows)
            if nnls(np.vstack([rows.T, is_slope]), np.append(np.zeros(len(units)), 1))[1] > 1e-9:
                corners.append(limits.copy())
                corners[-1][is_open] = signs
        return corners

    def _at_limits(self, parameters: np.ndarray, limits: np.ndarray) -> np.ndarray:
        """NaN where the value depends on how fast each form runs off, as that of a ratio does."""
        known = {
            **self.focus.design_values,
            **dict(zip(self.focus.model.parameters, parameters, strict=True)),
        }
        places = [evaluate(form, known) for form in self.forms]

        def at(distances: np.ndarray) -> np.ndarray:
            moved = {
                symbol: np.where(limit == 0, place, distance * limit)
                for symbol, place, limit, distance in zip(
                    self.symbols, places, limits, distances, strict=True
                )
            }
            value = evaluate(self.formula, known | moved) + np.zeros(limits.shape[1])
            return np.where(abs(value) > _FAR**0.5, np.copysign(np.inf, value), value)

        def at_any_speeds(distance: float) -> np.ndarray:
            distances = distance * np.linspace(1, 2, len(self.forms))
            first = at(distances)
            second = at(distances[::-1]) if len(self.forms) > 1 else first
            return np.where(np.isclose(first, second, rtol=1e-12, atol=1e-30), first, np.nan)

        values = at_any_speeds(_FAR)
        return (
            np.where(np.isnan(values), at_any_speeds(_NEARER), values) if np.isnan(values).any() else values
        )


@lru_cache(maxsize=256)
def linear_forms(focus: Focus, free: tuple[int, ...]) -> LinearForms:
    """The largest parts of the estimand that are linear in the coefficients at the places `free`."""
    parameters = focus.model.parameters
    coefficients = [parameters[k] for k in free]
    known = {**focus.design_values, **{p: p.value for p in parameters}}
    symbols, forms, slopes = [], [], []

    def named(form: Expr, slope: np.ndarray) -> Expr:
        if not slope.any():
            return form
        # Parallel forms, such as the η and −η of exp(η)/(1 + exp(−η)), run off as one.
        for symbol, other, other_slope in zip(symbols, forms, slopes, strict=True):
            multiple = slope @ other_slope / (other_slope @ other_slope)
            if np.allclose(slope, multiple * other_slope, rtol=1e-12, atol=0):
                return multiple * symbol + (form - multiple * other).xreplace(dict.fromkeys(coefficients, 0))
        symbols.append(sympy.Dummy(real=True))
        forms.append(form)
        slopes.append(slope)
        return symbols[-1]

    def rewritten(node: Expr) -> Expr:
        if not node.has(*coefficients):
            return node
        gradient = [node.diff(c) for c in coefficients] if isinstance(node, sympy.Expr) else [node]
        if any(entry.has(*parameters) for entry in gradient):
            return node.func(*map(rewritten, node.args))
        return named(node, np.array([float(evaluate(entry, known)) for entry in gradient]))

    formula = rewritten(focus.estimand.formula)
    return LinearForms(focus, formula, symbols, forms, np.reshape(slopes, (len(forms), len(free))))
