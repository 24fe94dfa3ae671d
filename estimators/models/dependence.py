"""Formulas that look back: a lagged value, and a recursion from row to row.

A recursion's own last value is a lag of it, so whoever computes formulas needs only to carry lags along.
"""

import itertools
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import sympy

from ..errors import MisspecError
from .symbols import Column, Draw, Expr, Statistic, spelled

sp: Any = sympy

_LONGEST_LAG = 100
_open_tags = itertools.count(-1, -1)  # for recursions that are still being built

Differentiate = Callable[[Expr, Expr], Expr]


class Dependent(sympy.Function):
    """A value that rests on earlier rows."""

    is_real = True
    is_number: Any = False

    @classmethod
    def _should_evalf(cls, arg: Expr) -> int:
        return -1

    def derivative(self, variable: Expr, differentiate: Differentiate) -> Expr:
        """Given how to differentiate its parts."""
        raise NotImplementedError

    def _eval_derivative(self, s: Expr) -> Expr:
        return self.derivative(s, sympy.diff)


class Lag(Dependent):
    """The first argument one row earlier. In the first row it is the second argument."""

    spelling = "Lag"

    @classmethod
    def eval(cls, *arguments: Expr) -> Expr:
        of, before = arguments
        return of if of == before else None

    def derivative(self, variable: Expr, differentiate: Differentiate) -> Expr:
        return Lag(*(differentiate(part, variable) for part in self.args))

    def _eval_is_extended_positive(self) -> bool | None:
        return all(part.is_positive for part in self.args) or None


class Previous(Dependent):
    """In the step of the recursion that has this tag, its value one row earlier."""

    spelling = "Previous"


class _Moving(Dependent):
    """A `Previous` while its step is differentiated. Its arguments are its derivative and the variable."""

    def derivative(self, variable: Expr, differentiate: Differentiate) -> Expr:
        return self.args[0]


class Recursion(Dependent):
    """Its arguments are the step, the value before the first row, and the tag of the step's `Previous`."""

    spelling = "Recursion"

    @classmethod
    def eval(cls, *arguments: Expr) -> Expr:
        step, _, tag = arguments
        return None if step.has(Previous(tag)) else step

    @classmethod
    def of(cls, step: Callable[[Expr], Expr], before: Expr) -> Expr:
        """The tag depends only on the formula, so that equal recursions are equal."""
        previous = Previous(next(_open_tags))
        formula = step(previous)
        tag = 1 + max((inner.args[2] for inner in formula.atoms(Recursion)), default=0)
        return cls(formula.xreplace({previous: Previous(tag)}), before, tag)

    def step(self, previous: Expr) -> Expr:
        formula: Expr = self.args[0]
        tag = self.args[2]
        # An inner recursion with the same tag means its own value by it.
        kept = {inner: inner for inner in formula.atoms(Recursion) if inner.args[2] == tag}
        return formula.xreplace(kept | {Previous(tag): previous})

    @property
    def unrolled(self) -> Expr:
        """The same value, from a lag of itself."""
        return self.step(Lag(self, self.args[1]))

    def derivative(self, variable: Expr, differentiate: Differentiate) -> Expr:
        def step(slope: Expr) -> Expr:
            moving = _Moving(slope, variable)
            return differentiate(self.step(moving), variable).xreplace({moving: Lag(self, self.args[1])})

        return Recursion.of(step, differentiate(self.args[1], variable))


def lag(of: Expr, rows: int = 1, *, before: Expr = 0) -> Expr:
    """A formula's value some rows earlier. A sampler may use lags of the columns that it fills.

    Parameters
    ----------
    of : Expr
        A formula in columns, covariates, parameters and draws.
    rows : int, default 1
        How far to look back.
    before : float or Expr, default 0
        The value before the sample. It may depend on parameters.

    Returns
    -------
    Expr

    Examples
    --------
    >>> from misspec.estimators import column, lag, parameter
    >>> y, phi = column("y"), parameter("phi", 0.5)
    >>> (y - phi * lag(y)).diff(phi)
    -Lag(y, 0)
    """
    if type(rows) is not int or not 1 <= rows <= _LONGEST_LAG:
        raise MisspecError(f"a lag is a whole number of rows from 1 to {_LONGEST_LAG}, not {rows!r}")
    formula, before = as_number(of, "what is lagged"), _presample(before)
    for _ in range(rows):
        formula = Lag(formula, before)
    return formula


def recursion(step: Callable[[Expr], Expr], *, before: Expr = 0) -> Expr:
    """A value that each row computes from that of the row before.

    Parameters
    ----------
    step : callable
        From the previous value to a formula for this row's. For earlier values, take a `lag` of its argument.
    before : float or Expr, default 0
        The value before the sample. It may depend on parameters.

    Returns
    -------
    Expr

    Examples
    --------
    The residuals of a moving average:

    >>> from misspec.estimators import column, parameter, recursion
    >>> y, theta = column("y"), parameter("theta", 0)
    >>> recursion(lambda last: y - theta * last).subs(theta, 0)
    y
    """
    advice = "recursion takes a function of the previous value, as in recursion(lambda last: y - b * last)"
    if not callable(step) or isinstance(step, sympy.Basic):
        raise MisspecError(advice)

    def checked(previous: Expr) -> Expr:
        try:
            return as_number(step(previous), "a recursion's step")
        except TypeError as error:
            raise MisspecError(f"{advice}, written with SymPy's functions ({error})") from error

    return Recursion.of(checked, _presample(before))


def as_number(given: object, name: str) -> Expr:
    """A formula, with 1 and 0 in place of a condition."""
    try:
        formula = sp.sympify(given, strict=True)
    except sympy.SympifyError:
        formula = None
    if isinstance(formula, sp.Expr):
        return formula
    if not isinstance(formula, sp.logic.boolalg.Boolean):
        raise MisspecError(f"{name} must be a formula, not {given!r}")
    folded = sp.piecewise_fold(formula)
    if isinstance(folded, sp.Piecewise):
        # SymPy cannot make a condition of pieces that depend only on draws.
        return sp.Piecewise(*((as_number(piece, name), where) for piece, where in folded.args))
    return sp.Piecewise((1, formula), (0, True))


def _presample(given: object) -> Expr:
    before = as_number(given, "before")
    if by_row(before):
        raise MisspecError("before is the value ahead of the first row, so it can use no column or draw")
    return before


@lru_cache(maxsize=50_000)
def by_row(formula: Expr) -> bool:
    """Whether the formula differs from one observation to the next."""
    if isinstance(formula, Column | Draw | Dependent):
        return True
    return not isinstance(formula, Statistic) and any(map(by_row, formula.args))


class Past:
    """Names each lag as a column, which leaves formulas in the present row alone."""

    def __init__(self) -> None:
        self.lags: dict[Expr, Expr] = {}  # by the column that stands for each
        self._columns: dict[Expr, Expr] = {}

    def hidden(self, formula: Expr) -> Expr:
        if isinstance(formula, Recursion):
            return self.hidden(formula.unrolled)
        if isinstance(formula, Lag):
            if formula not in self._columns:
                self._columns[formula] = Column(f"lag {len(self.lags)}", detail="real")
                self.lags[self._columns[formula]] = formula
            return self._columns[formula]
        return formula.func(*map(self.hidden, formula.args)) if formula.has(Dependent) else formula

    def updates(self) -> dict[Expr, Expr]:
        """What each hidden lag will be in the next row. That may hide more of them."""
        updates: dict[Expr, Expr] = {}
        while waiting := sorted(self.lags.keys() - updates.keys(), key=spelled):
            updates |= {column: self.hidden(self.lags[column].args[0]) for column in waiting}
        return updates


def looks_back(formulas: Iterable[Expr]) -> bool:
    return any(formula.has(Dependent) for formula in formulas)
