"""What formulas are made of: parameters, data columns, covariates, standard draws and sample statistics."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, cast

import numpy as np
import sympy

from ..errors import MisspecError, unknown

# SymPy's own annotations reject ordinary arithmetic on expressions.
Expr = Any
Kind = Literal["real", "count", "binary", "categorical"]


@dataclass(frozen=True)
class Range:
    """Open ends (`above`, `below`) and closed ones (`at_least`, `at_most`); None where there is none."""

    above: Expr = None
    below: Expr = None
    at_least: Expr = None
    at_most: Expr = None

    @property
    def ends(self) -> tuple[Expr, Expr, Expr, Expr]:
        """In the order in which they enter seeds and cell ids, which must never change."""
        return self.above, self.below, self.at_least, self.at_most

    @property
    def depends_on_design(self) -> bool:
        return any(getattr(end, "free_symbols", None) for end in self.ends)

    def holds(self, value: float | np.ndarray) -> np.ndarray:
        """Whether `value`, a number or an array, lies inside. The ends must be numbers."""
        inside = np.less(abs(value), np.inf)
        for end, test in zip(self.ends, (np.greater, np.less, np.greater_equal, np.less_equal), strict=True):
            if end is not None:
                inside = inside & test(value, float(end))
        return inside

    def __str__(self) -> str:
        ends = [
            f"{name.replace('_', ' ')} {float(end):.6g}"
            for name, end in vars(self).items()
            if end is not None
        ]
        return " and ".join(ends) or "finite"


class _Declared(sympy.Symbol):
    """A symbol that carries its declaration. Two are equal only if their declarations are."""

    range: Range
    detail: Any
    _declaration: tuple[str, ...]

    def __new__(cls, name: str, range: Range = Range(), detail: Any = None) -> Any:
        positive = range.above == 0 or (isinstance(range.at_least, int | float) and range.at_least > 0)
        symbol = sympy.Symbol.__xnew__(cls, name, **{"positive" if positive else "real": True})
        symbol.range, symbol.detail = range, detail
        symbol._declaration = name, *(repr(part) for part in (*range.ends, detail))
        return symbol

    def __reduce_ex__(self, protocol: object) -> Any:
        return type(self), (self.name, self.range, self.detail)

    def _hashable_content(self) -> Any:
        return self._declaration


class Parameter(_Declared):
    spelling = "Parameter"

    @property
    def value(self) -> float:
        return self.detail


class Column(_Declared):
    """A column that the sampler fills."""

    spelling = "Column"

    @property
    def kind(self) -> Kind:
        return self.detail

    @property
    def levels(self) -> int | None:
        """How many values a binary or categorical column has."""
        return int(self.range.at_most) + 1 if self.kind in ("binary", "categorical") else None

    def admits(self, values: np.ndarray) -> np.ndarray:
        """Which of `values` lie in the support."""
        return self.range.holds(values) & ((values % 1 == 0) | (self.kind == "real"))

    @property
    def open_ends(self) -> tuple[Expr, Expr]:
        """The ends of a continuous support, or None."""
        above, below, at_least, at_most = self.range.ends if self.kind == "real" else [None] * 4
        return at_least if above is None else above, at_most if below is None else below

    def unbounded(self, values: np.ndarray) -> np.ndarray:
        """`values` on the log or logit scale that stretches the support to the whole line."""
        low, high = self.open_ends
        if low is None and high is None:
            return values
        with np.errstate(divide="ignore"):
            from_low = np.zeros_like(values) if low is None else np.log(values - low)
            return from_low if high is None else from_low - np.log(high - values)

    @property
    def support(self) -> str:
        if self.kind == "categorical":
            return f"a level from 0 to {self.range.at_most}"
        return {"binary": "0 or 1", "count": "a whole number, 0 or more"}.get(self.kind, str(self.range))


class Covariate(Column):
    """A column of the design."""

    spelling = "Covariate"

    @property
    def default(self) -> float | None:
        return None


class OptionalCovariate(Covariate):
    """A covariate that has one value unless a table gives it. Its detail is its kind and that value."""

    spelling = "OptionalCovariate"

    @property
    def kind(self) -> Kind:
        return self.detail[0]

    @property
    def default(self) -> float | None:
        return self.detail[1]


class Constant(sympy.Symbol):
    """A number that is fixed within a cell."""


def parameter(name: str, value: float, **ends: Expr) -> Expr:
    """A parameter of a model.

    Parameters
    ----------
    name : str
        Its name in studies and tables.
    value : float
        Its default value, which for a departure is γ₀.
    **ends : float or Expr
        `above` and `below` are open ends of its range. `at_least` and `at_most` are closed ends, where a
        fit may stop; they may depend on the design, as in `-1 / largest(x)`.

    Returns
    -------
    Expr
        A SymPy symbol.

    Examples
    --------
    >>> from misspec.estimators import parameter
    >>> rate = parameter("rate", 2, above=0)
    >>> 1 / rate, rate.value
    (1/rate, 2.0)
    """
    return Parameter(name, _range(ends), float(value))


def column(name: str = "y", kind: Kind = "real", *, levels: int | None = None, **ends: float) -> Expr:
    """A data column, which the sampler fills.

    Parameters
    ----------
    name : str, default "y"
        Its name in samples.
    kind : {"real", "count", "binary", "categorical"}, default "real"
        The kind of its values.
    levels : int, optional
        How many a categorical column has. They are coded 0, 1, 2 and so on.
    **ends : float
        The ends of its support: `above`, `below`, `at_least` and `at_most`, as for `parameter`.

    Returns
    -------
    Expr
        A SymPy symbol.
    """
    return Column(name, _support(kind, levels, ends), kind)


def covariate(
    name: str = "x",
    kind: Kind = "real",
    *,
    levels: int | None = None,
    default: float | None = None,
    **ends: float,
) -> Expr:
    """A column of the design.

    Parameters
    ----------
    name : str, default "x"
        Its name in samples.
    kind : {"real", "count", "binary", "categorical"}, default "real"
        The kind of its values.
    levels : int, optional
        How many a categorical covariate has. They are coded 0, 1, 2 and so on.
    default : float, optional
        Its value in every row, unless the design is a table that has it.
    **ends : float
        The ends of its support: `above`, `below`, `at_least` and `at_most`, as for `parameter`.

    Returns
    -------
    Expr
        A SymPy symbol.
    """
    support = _support(kind, levels, ends)
    if default is None:
        return Covariate(name, support, kind)
    if not isinstance(default, int | float) or not support.holds(default):
        raise MisspecError(f"the default of {name} must be {support}, not {default!r}")
    return OptionalCovariate(name, support, (kind, float(default)))


def _range(ends: dict[str, Expr]) -> Range:
    valid = vars(Range())
    if strangers := [name for name in ends if name not in valid]:
        raise unknown("end of a range", strangers[0], valid)
    return Range(**ends)


def _support(kind: str, levels: int | None, ends: dict[str, Expr]) -> Range:
    if kind == "categorical":
        if type(levels) is not int or levels < 2 or ends:
            raise MisspecError("a categorical column takes its number of levels, as in levels=3, and no ends")
        return Range(at_least=0, at_most=levels - 1)
    implied = {"real": {}, "count": {"at_least": 0}, "binary": {"at_least": 0, "at_most": 1}}
    if kind not in implied:
        raise unknown("kind of column", kind, [*implied, "categorical"])
    if levels is not None:
        raise MisspecError(f'a {kind} column has no levels: give it the kind "categorical"')
    return _range(implied[kind] | ends)


class Statistic(sympy.Function):
    """One number from all the observations of a sample."""

    @classmethod
    def eval(cls, *arguments: Expr) -> Expr:
        return arguments[0] if arguments[0].is_number else None

    def _eval_is_extended_real(self) -> bool:
        return True

    def _eval_is_finite(self) -> bool:
        return True


class Mean(Statistic):
    spelling = "Mean"

    def _eval_is_extended_positive(self) -> bool | None:
        return cast(Expr, self.args[0]).is_positive or None


class Largest(Statistic):
    spelling = "Largest"


def mean(of: Expr) -> Expr:
    """The mean over the sample.

    Parameters
    ----------
    of : Expr
        A formula in columns, covariates and parameters.

    Returns
    -------
    Expr
    """
    return Mean(of)


def largest(of: Expr) -> Expr:
    """The maximum over the sample.

    Parameters
    ----------
    of : Expr
        A formula in columns, covariates and parameters.

    Returns
    -------
    Expr
    """
    return Largest(of)


def smallest(of: Expr) -> Expr:
    """The minimum over the sample.

    Parameters
    ----------
    of : Expr
        A formula in columns, covariates and parameters.

    Returns
    -------
    Expr
    """
    return -cast(Expr, Largest(-of))


class Draw(sympy.Function):
    """An independent draw for each observation. Its first argument tells it from other draws."""

    is_real = True
    is_number: Any = False  # or Min and Max would try to compare it


class Uniform(Draw):
    spelling = "Uniform"
    is_positive = True


class Normal(Draw):
    spelling = "Normal"


class Exponential(Draw):
    spelling = "Exponential"
    is_positive = True


class StandardGamma(Draw):
    spelling = "StandardGamma"
    is_positive = True


_serial = itertools.count()


def uniform() -> Expr:
    """A new draw, uniform on (0, 1).

    Returns
    -------
    Expr
        An independent value for each observation.
    """
    return Uniform(next(_serial))


def normal() -> Expr:
    """A new standard normal draw.

    Returns
    -------
    Expr
        An independent value for each observation.
    """
    return Normal(next(_serial))


def exponential() -> Expr:
    """A new standard exponential draw.

    Returns
    -------
    Expr
        An independent value for each observation.
    """
    return Exponential(next(_serial))


def standard_gamma(shape: Expr) -> Expr:
    """A new gamma draw with rate 1.

    Parameters
    ----------
    shape : float or Expr
        It may depend on parameters, but not on the observation.

    Returns
    -------
    Expr
        An independent value for each observation.
    """
    if sympy.sympify(shape).has(Column, Draw):
        raise MisspecError("the shape of standard_gamma must be the same for every observation")
    return StandardGamma(next(_serial), shape)


def draws_in(expressions: Iterable[Expr]) -> list[Expr]:
    """The draws that `expressions` use, in the order in which they were made."""
    return sorted({draw for e in expressions for draw in e.atoms(Draw)}, key=lambda draw: draw.args[0])


def spelling_of(node: Expr) -> str:
    """The name of a node's kind. It enters seeds and cell ids, so our classes fix theirs as `spelling`."""
    return getattr(node, "spelling", type(node).__name__)


def spelled(item: object) -> str:
    """A text that identifies a formula, whatever order SymPy keeps its terms in."""
    if isinstance(item, _Declared):
        return f"{spelling_of(item)}({item.name},{spelled([*item.range.ends, item.detail])})"
    if isinstance(item, int | float | sympy.Number):
        return f"{float(cast(Any, item)):.15g}"
    if isinstance(item, dict):
        return spelled(list(item.items()))
    if isinstance(item, list | tuple):
        return f"[{','.join(map(spelled, item))}]"
    if isinstance(item, sympy.Basic) and item.args:
        parts = [spelled(argument) for argument in item.args]
        unordered = isinstance(item, sympy.Add | sympy.Mul | sympy.Max | sympy.Min | sympy.And | sympy.Or)
        return f"{spelling_of(item)}({','.join(sorted(parts) if unordered else parts)})"
    return getattr(item, "name", None) or str(item)
