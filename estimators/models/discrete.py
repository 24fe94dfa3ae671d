"""Formulas for discrete data: a value for each level of a category, and draws of counts and categories."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import sympy

from ..errors import MisspecError
from ..functions import binomial_count, choose, is_level, poisson_count
from .dependence import Lag, as_number, by_row
from .symbols import Column, Expr, uniform

sp: Any = sympy


def by_level(category: Expr, values: Sequence[Expr]) -> Expr:
    """The value that goes with each row's level.

    Parameters
    ----------
    category : Expr
        A categorical or binary column, or any formula whose values are 0, 1, 2 and so on.
    values : sequence of Expr
        One for each level. All must be finite in every row.

    Returns
    -------
    Expr

    Examples
    --------
    >>> from misspec.estimators import by_level, covariate, parameter
    >>> group = covariate("group", "categorical", levels=3)
    >>> by_level(group, [0, parameter("b", 1), parameter("c", 1)]).subs(group, 2)
    c
    """
    category = column = as_number(category, "the category of by_level")
    values = _formulas(values, "by_level")
    while isinstance(column, Lag):
        column = column.args[0]
    if isinstance(column, Column) and column.levels not in (None, len(values)):
        raise MisspecError(f"{column} has {column.levels} levels, but by_level got {len(values)} values")
    # Each term that differs by row stands alone, so that a table's counts appear as sufficient statistics.
    terms = []
    for k, value in enumerate(values):
        varying, fixed = sp.sift(sp.Add.make_args(value), by_row, binary=True)
        terms += [is_level(category, k) * term for term in (*varying, sp.Add(*fixed))]
    return sp.Add(*terms)


def categorical(chances: Sequence[Expr]) -> Expr:
    """A new draw of a level: 0, 1, 2 and so on.

    Parameters
    ----------
    chances : sequence of Expr
        Each level's chance, or numbers in proportion to those. They may differ from row to row.

    Returns
    -------
    Expr
        An independent value for each observation.
    """
    chances = _formulas(chances, "categorical")
    if any(chance.is_negative for chance in chances):
        raise MisspecError("the chances of a categorical draw must not be negative")
    *below, total = accumulate(chances)
    place = uniform() * total
    return sp.Add(*(choose(place - end, 1, 0) for end in below))


def poisson(mean: Expr) -> Expr:
    """A new Poisson draw.

    Parameters
    ----------
    mean : float or Expr
        It may differ from row to row, and use other draws.

    Returns
    -------
    Expr
        An independent value for each observation.
    """
    return poisson_count(uniform(), as_number(mean, "the mean of a Poisson draw"))


def binomial(trials: Expr, chance: Expr) -> Expr:
    """A new binomial draw. The binomial coefficient is SymPy's function of the same name.

    Parameters
    ----------
    trials : int or Expr
        A whole number, which may differ from row to row.
    chance : float or Expr
        The chance of success in each trial, likewise.

    Returns
    -------
    Expr
        An independent value for each observation.
    """
    arguments = (as_number(each, "an argument of a binomial draw") for each in (trials, chance))
    return binomial_count(uniform(), *arguments)


def _formulas(given: Sequence[Expr], caller: str) -> list[Expr]:
    if isinstance(given, str | dict) or not hasattr(given, "__len__") or len(given) < 2:
        raise MisspecError(f"{caller} takes a list with an entry for each of two or more levels")
    return [as_number(each, f"each entry of {caller}") for each in given]
