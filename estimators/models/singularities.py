"""Removable singularities, such as that of (y^λ − 1)/λ at λ = 0, rewritten in forms that are smooth there.

Near a point c, each part of a formula is written as N/gᵐ, where g = p − c and N is smooth. While N
vanishes at c, its divided difference N/g takes its place, and that is built without subtraction.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import sympy

from .. import functions
from ..errors import MisspecError
from .dependence import Dependent, Lag, Previous, Recursion
from .evaluation import evaluate
from .symbols import Column, Draw, Expr, Parameter, Statistic, spelled

sp: Any = sympy

_HIGHEST_ORDER = 4
_TAYLOR_TERMS, _TAYLOR_REACH = 8, 0.02
_NARROW_PIECE = 1e-3  # a piece for |γ − c| below this stands for the limit at c
_TRIAL_POINTS, _ROUNDING = 24, 1e-10
_LOG_G = sp.Dummy("log_g", real=True)  # log(p − c), which must cancel
_GAMMAS = (sp.gamma, sp.factorial, sp.binomial, sp.beta)


class _NotRemovableError(Exception):
    pass


@lru_cache(maxsize=1024)
def smoothed(formula: Expr, differentiated: bool = True) -> Expr:
    """`formula` with its removable singularities removed; the same object if it has none.

    One that is to be `differentiated` may not have a piece for one value of a parameter, unless that
    piece is the limit of the others.
    """
    zero_powers = {p: sp.S.Zero for p in formula.atoms(sp.Pow) if p.base.is_zero and p.exp.has(Parameter)}
    formula = _without_limit_pieces(formula.xreplace(zero_powers), differentiated)
    for parameter, point in _poles(formula):
        if differentiated or not _is_guarded(formula, parameter, point):
            formula = _Neighbourhood(parameter, point).smoothed(formula)
    return formula


def _is_guarded(formula: Expr, parameter: Expr, point: Expr) -> bool:
    """Whether pieces already give the formula a value at the point."""
    return formula.has(sp.Piecewise) and not formula.xreplace({parameter: point}).has(sp.nan, sp.zoo)


def _poles(formula: Expr) -> list[tuple[Expr, Expr]]:
    """Each parameter with a value in its range at which a denominator vanishes."""
    bases = {power.base for power in formula.atoms(sp.Pow) if power.exp.is_negative}
    factors = {factor for base in bases for factor in sp.Mul.make_args(sp.factor_terms(base))}
    poles = {pole for factor in factors if not factor.is_positive for pole in _zeros(factor)}
    return sorted(poles, key=spelled)


def _zeros(factor: Expr) -> Iterator[tuple[Expr, Expr]]:
    for parameter in sorted(factor.atoms(Parameter), key=spelled):
        slope = factor.diff(parameter)
        if slope.is_number and slope != 0 and not factor.has(Column, Draw, Dependent):
            point = sp.expand(parameter - factor / slope)
            if not point.is_number or _is_in_range(parameter, float(point)):
                yield parameter, point
                return
        for value in {parameter.value, 0.0}:
            point = sp.nsimplify(value, rational=True)
            if _is_in_range(parameter, value) and factor.xreplace({parameter: point}).is_zero:
                yield parameter, point


def _is_in_range(parameter: Expr, value: float) -> bool:
    return value == parameter.value or parameter.range.depends_on_design or bool(parameter.range.holds(value))


def _without_limit_pieces(formula: Expr, differentiated: bool) -> Expr:
    """A piece for γ = c has no slope in γ, so the other pieces must serve there too."""
    if not formula.has(sp.Piecewise):
        return formula
    parts = [_without_limit_pieces(part, differentiated) for part in formula.args]
    formula = formula if tuple(parts) == formula.args else formula.func(*parts)
    if not isinstance(formula, sp.Piecewise):
        return formula
    for test in sorted(formula.atoms(sp.Rel), key=spelled):
        special = _special_value(test, differentiated)
        if special is None or not formula.has(test):
            continue
        parameter, point, elsewhere = special
        general = smoothed(formula.xreplace({test: elsewhere}), differentiated)
        limit, piece = (each.xreplace({parameter: point}) for each in (general, formula))
        if not limit.has(sp.nan, sp.zoo) and _agree(limit, piece):
            formula = general
        elif differentiated and point.is_number and float(point) == parameter.value:
            raise MisspecError(
                f"the piece for {parameter} = {parameter.value:g} is not the limit of the other pieces, "
                "so the formula has no derivative there"
            )
    return formula


def _special_value(test: Expr, differentiated: bool) -> tuple[Expr, Expr, Expr] | None:
    """If `test` singles out one value of a parameter: the parameter, that value, and its truth elsewhere."""
    if len(test.free_symbols) != 1 or test.has(Draw, Dependent) or not test.has(Parameter):
        return None
    (parameter,) = test.free_symbols
    if isinstance(test, sp.Eq | sp.Ne):
        zero = next(_zeros(test.lhs - test.rhs), None)
        return zero and (*zero, sp.sympify(isinstance(test, sp.Ne)))
    test = test.canonical
    if not differentiated or not test.rhs.is_number:
        return None
    is_above = sp.sympify(isinstance(test, sp.Gt | sp.Ge))
    if isinstance(test.lhs, sp.Abs) and 0 <= test.rhs <= _NARROW_PIECE:
        zero = next(_zeros(test.lhs.args[0]), None)
        return zero and (*zero, is_above)
    end = parameter.range.at_least
    if test.lhs == parameter and isinstance(end, int | float) and 0 <= test.rhs - end <= _NARROW_PIECE:
        return parameter, sp.sympify(end), is_above
    return None


def _agree(first: Expr, second: Expr) -> bool:
    """Whether two formulas are equal, to rounding, at a set of trial points."""
    if first == second:
        return True
    terms = [*sp.Add.make_args(sp.expand_mul(first)), *sp.Add.make_args(sp.expand_mul(-second))]
    both = sp.Tuple(first, second)
    rng = np.random.default_rng(0)
    unknowns = sorted(both.free_symbols | both.atoms(Draw, Statistic, Previous), key=spelled)
    values = {unknown: _trial_values(unknown, rng) for unknown in unknowns}
    try:
        table = np.array([np.broadcast_to(evaluate(term, values), _TRIAL_POINTS) for term in terms])
    except MisspecError:
        return False
    table = table[:, np.isfinite(table).all(axis=0)]
    return table.size > 0 and bool((abs(table.sum(axis=0)) <= _ROUNDING * abs(table).sum(axis=0)).all())


def _trial_values(unknown: Expr, rng: np.random.Generator) -> np.ndarray:
    if isinstance(unknown, Column) and unknown.kind != "real":
        return rng.integers(0, unknown.levels or 6, _TRIAL_POINTS).astype(float)
    values = rng.uniform(0.05, 0.95, _TRIAL_POINTS)
    values[1::2] *= 10 ** rng.uniform(0, 2, _TRIAL_POINTS // 2) if isinstance(unknown, Column) else 3
    return values


def _log(x: Expr) -> Expr:
    """log x, with products, powers and gamma functions taken apart, since their poles cancel as sums."""
    if isinstance(x, sp.exp):
        return x.args[0]
    if isinstance(x, sp.Abs):
        return sp.log(x.args[0] ** 2) / 2
    if isinstance(x, _GAMMAS):
        return _log(x.rewrite(sp.gamma)) if not isinstance(x, sp.gamma) else sp.loggamma(*x.args)
    if x.is_Pow and _is_exponential(x):
        return x.exp * functions.log_of_base(x.base, _log)
    if x.is_Mul and (apart := [f for f in x.args if _is_exponential(f) or f.is_nonnegative]):
        return sp.Add(*map(_log, apart)) + sp.log(sp.Mul(*(f for f in x.args if f not in apart)))
    return sp.log(x)


def _is_exponential(x: Expr) -> bool:
    return isinstance(x, (sp.exp, *_GAMMAS)) or (
        x.is_Pow and (not x.exp.is_Integer or _is_exponential(x.base))
    )


class _Neighbourhood:
    """Formulas near one value of one parameter."""

    def __init__(self, parameter: Expr, point: Expr) -> None:
        self._parameter, self._point, self._g = parameter, point, parameter - point

    def smoothed(self, formula: Expr) -> Expr:
        """The whole formula if its poles cancel, and otherwise each part in which they do."""
        if not self._is_singular(formula):
            return formula
        if isinstance(formula, sp.Expr):
            try:
                whole = self._regular(formula)
                if _agree(whole, without := whole.xreplace({_LOG_G: sp.S.Zero})):
                    return without
            except _NotRemovableError:
                pass
        parts = tuple(map(self.smoothed, formula.args))
        return formula if parts == formula.args else formula.func(*parts)

    def _at(self, formula: Expr) -> Expr:
        return formula.xreplace({self._parameter: self._point})

    def _vanishes(self, formula: Expr) -> bool:
        return _agree(self._at(formula), sp.S.Zero)

    def _is_singular(self, formula: Expr) -> bool:
        bases = [p.base for p in formula.atoms(sp.Pow) if not (p.exp.is_Integer and p.exp > 0)]
        bases += [call.args[0] for call in formula.atoms(sp.log)]
        return any(base.has(self._parameter) and self._at(base).expand().is_zero for base in bases)

    def _regular(self, formula: Expr) -> Expr:
        if not isinstance(formula, sp.Expr):
            singular = self._is_singular(formula)
            return formula.func(*map(self._regular, formula.args)) if singular else formula
        numerator, order = self._fraction(formula)
        if order > 0:
            raise _NotRemovableError
        return numerator * self._g**-order

    def _fraction(self, formula: Expr) -> tuple[Expr, int]:
        """N and m with `formula` = N/gᵐ, where m is above 0 only if there is a pole."""
        if not self._is_singular(formula):
            return formula, 0
        if formula.is_Add:
            terms = [self._fraction(term) for term in formula.args]
            order = max(m for _, m in terms)
            poles = sp.Add(*(n * self._g ** (order - m) for n, m in terms if m > 0))
            numerator, order = self._reduced(poles, order) if order > 0 else (poles, 0)
            return numerator + sp.Add(*(n * self._g ** (order - m) for n, m in terms if m <= 0)), order
        if formula.is_Mul or _is_exponential(formula):
            return self._product(sp.Mul.make_args(formula))
        if formula.is_Pow:
            numerator, order = self._leading(formula.base)
            return numerator**formula.exp, order * int(formula.exp)
        if isinstance(formula, sp.log):
            if not isinstance(apart := _log(formula.args[0]), sp.log):
                return self._fraction(apart)
            numerator, order = self._leading(apart.args[0])
            return sp.log(numerator) - order * _LOG_G, 0
        if isinstance(formula, sp.loggamma):
            x = formula.args[0]
            numerator, order = self._fraction(x)
            if order > 0:
                stirling = (x - functions.HALF) * (sp.log(numerator) - order * _LOG_G) - x
                return self._fraction(
                    stirling + functions.LOG_ROOT_2PI + functions.stirling(0, self._g**order / numerator)
                )
        return formula.func(*map(self._regular, formula.args)), 0

    def _product(self, factors: tuple[Expr, ...]) -> tuple[Expr, int]:
        powers = [f for f in factors if _is_exponential(f) and self._is_singular(f)]
        parts = [self._fraction(factor) for factor in factors if factor not in powers]
        if powers:
            parts.append((sp.exp(self._regular(sp.Add(*map(_log, powers)))), 0))
        numerators, order = [n for n, _ in parts], sum(m for _, m in parts)
        for k, numerator in enumerate(numerators):
            numerators[k], order = self._reduced(numerator, order)
        return sp.Mul(*numerators), order

    def _reduced(self, numerator: Expr, order: int) -> tuple[Expr, int]:
        while order > 0 and self._vanishes(numerator):
            numerator, order = self._divided(numerator), order - 1
        return numerator, order

    def _leading(self, formula: Expr) -> tuple[Expr, int]:
        """As `_fraction`, with an N that does not vanish."""
        numerator, order = self._fraction(formula)
        numerator, left = self._reduced(numerator, _HIGHEST_ORDER)
        if left == 0:
            raise _NotRemovableError
        return numerator, order - (_HIGHEST_ORDER - left)

    def _divided(self, f: Expr) -> Expr:
        """{f(p) − f(c)}/(p − c), for a smooth f."""
        if not f.has(self._parameter):
            return sp.S.Zero
        if f == self._parameter:
            return sp.S.One
        if f.is_Add or isinstance(f, Lag):
            return f.func(*map(self._divided, f.args))
        if isinstance(f, Recursion):
            raise _NotRemovableError
        if f.is_Mul or (f.is_Pow and f.exp.is_Integer and f.exp > 1):
            first, rest = f.as_two_terms() if f.is_Mul else (f.base, f.base ** (f.exp - 1))
            return self._divided(first) * rest + self._at(first) * self._divided(rest)
        if f.is_Pow and f.exp.is_Integer:
            return -self._divided(1 / f) * f * self._at(f)
        if f.is_Pow or isinstance(f, sp.exp | functions.expm1):
            exponent = _log(f) if f.is_Pow else f.args[0]
            slope = self._divided(exponent)
            return sp.exp(self._at(exponent)) * slope * functions.exp_moment(0, self._g * slope)
        if isinstance(f, sp.log | functions.log1p):
            x = f.args[0] + int(isinstance(f, functions.log1p))
            return functions.log1p_over(self._divided(x) / self._at(x), self._g)
        if isinstance(f, functions.log1p_over):
            s, gamma = f.args
            return self._divided(s * functions.log1p_moment(0, gamma * s))
        if isinstance(f, sp.Piecewise):
            return self._divided_pieces(f)
        return self._divided_by_series(f)

    def _divided_pieces(self, f: Expr) -> Expr:
        pieces = []
        for value, condition in f.args:
            holds_at_point = not f.atoms(sp.Rel) or _agree(self._at(value), self._at(f))
            fixed = not any(test.has(self._parameter) for _, test in f.args)
            divided = self._divided(value) if fixed or holds_at_point else (value - self._at(f)) / self._g
            pieces.append((divided, condition))
        return sp.Piecewise(*pieces)

    def _divided_by_series(self, f: Expr) -> Expr:
        """For any other function of one moving argument: a Taylor series nearby, the quotient beyond."""
        moving = [k for k, argument in enumerate(f.args) if argument.has(self._parameter)]
        if len(moving) > 1 or isinstance(f, sp.Abs | sp.Max | sp.Min | sp.sign | sp.floor | sp.ceiling):
            raise _NotRemovableError
        (k,), t = moving, sp.Dummy(real=True)
        derivative, slope = f.func(*f.args[:k], t, *f.args[k + 1 :]), self._divided(f.args[k])
        move, terms = self._g * slope, []
        for j in range(_TAYLOR_TERMS):
            derivative = derivative.diff(t)
            coefficient = derivative.xreplace({t: self._at(f.args[k])}) / math.factorial(j + 1)
            terms.append((coefficient.evalf(17) if coefficient.is_number else coefficient) * move**j)
        near = sp.Lt(move**2, _TAYLOR_REACH**2, evaluate=False)
        return sp.Piecewise((slope * sp.Add(*terms), near), ((f - self._at(f)) / self._g, True))
