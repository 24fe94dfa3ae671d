"""What a model is: one log-density, and optional hints on how to maximise it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import sympy
from sympy.logic.boolalg import Boolean

from ..errors import MisspecError
from .dependence import looks_back
from .singularities import smoothed
from .size import check_length
from .symbols import Column, Constant, Covariate, Draw, Expr, Parameter, Statistic, spelled

MAX_PARAMETERS = 24


@dataclass(frozen=True, eq=False)
class Search:
    """What a model knows about one of its two fits. Formulas may use `mean`, `largest` and `smallest`.

    Parameters
    ----------
    start : mapping of parameter to Expr, optional
        Where to begin. By default the narrow fit begins at the parameters' default values, and the wide fit
        at the narrow estimates. In the wide fit's formulas, θ means those estimates.
    closed_form : mapping of parameter to Expr, optional
        The maximum in some parameters, given the others.
    coordinates : mapping of parameter to Expr, optional
        For a parameter, a function of it in which the likelihood is more nearly quadratic. It must increase
        with the parameter, and for a departure depend on no other parameter.
    extra_starts : sequence of Expr, optional
        Further values of the last departure to begin at, where maxima can be several.
    unbounded : Expr, optional
        A condition on data and parameters that shows that the likelihood has no bound.
    skip_far_starts : bool, default False
        That a sample from the model has no higher maximum over ten standard errors from the first. A
        simulation then passes over extra starts that are so far away.
    """

    start: Mapping[Expr, Expr] = field(default_factory=dict)
    closed_form: Mapping[Expr, Expr] = field(default_factory=dict)
    coordinates: Mapping[Expr, Expr] = field(default_factory=dict)
    extra_starts: Sequence[Expr] = ()
    unbounded: Expr = False
    skip_far_starts: bool = False

    @property
    def identity(self) -> list[object]:
        """Its part of a cell's id, in an order that must never change.

        Returns
        -------
        list
        """
        hints = [self.start, self.closed_form, self.coordinates, self.extra_starts, self.unbounded]
        if self.extra_starts and not self.skip_far_starts:
            return [*hints, "every start"]
        return hints


@dataclass(frozen=True, eq=False)
class Model:
    """The wide model f(y, θ, γ). The narrow one holds each γ at its default value, γ₀.

    Parameters
    ----------
    log_density : Expr
        log f for one observation, in symbols from `parameter`, `column` and `covariate`. With `lag` or
        `recursion`, it is conditional on the earlier rows.
    theta : parameter or sequence of them
        The narrow model's parameters.
    gamma : parameter or sequence of them
        The departures.
    narrow : Search, optional
        Shortcuts for the narrow fit.
    wide : Search, optional
        Shortcuts for the wide fit.
    predictor : Expr, optional
        For a binary y, the linear form that P(y = 1) increases with. It lets the fit tell separation
        exactly.
    one_maximum : bool, default False
        That no sample's likelihood has a second local maximum. A simulation then starts its fits from the
        true parameter, which saves time and changes no result.
    constraint : condition, optional
        What the true parameters must satisfy jointly, such as stationarity. Nothing is drawn where it
        fails. Estimates are not held to it.

    Examples
    --------
    The Weibull model, around the exponential:

    >>> from sympy import log
    >>> from misspec.estimators import Model, column, parameter
    >>> y = column("y", above=0)
    >>> rate, shape = parameter("rate", 1, above=0), parameter("shape", 1, above=0)
    >>> log_density = log(shape / y) + shape * log(rate * y) - (rate * y) ** shape
    >>> Model(log_density, theta=[rate], gamma=[shape]).null
    {shape: 1}
    """

    log_density: Expr
    theta: Sequence[Expr]
    gamma: Sequence[Expr]
    narrow: Search = field(default_factory=Search)
    wide: Search = field(default_factory=Search)
    predictor: Expr = None
    one_maximum: bool = False
    constraint: Expr = None

    def __post_init__(self) -> None:
        for name in ("theta", "gamma"):
            listed = getattr(self, name)
            object.__setattr__(self, name, tuple(listed) if isinstance(listed, list | tuple) else (listed,))
        if isinstance(self.log_density, sympy.Expr):
            check_length(self.log_density, "the log-density")
            object.__setattr__(self, "log_density", smoothed(self.log_density))
        _validate(self)

    @property
    def parameters(self) -> tuple[Expr, ...]:
        """θ and then γ.

        Returns
        -------
        tuple of Expr
        """
        return (*self.theta, *self.gamma)

    @property
    def null(self) -> dict[Expr, Expr]:
        """γ₀, exact where it is a whole number, so that the narrow model's formulas simplify.

        Returns
        -------
        dict of parameter to Expr
        """
        return {g: sympy.sympify(int(g.value) if g.value.is_integer() else g.value) for g in self.gamma}

    @property
    def boundary(self) -> bool:
        """Whether γ₀ is the lower end of γ's range.

        Returns
        -------
        bool
        """
        return any(g.range.at_least is not None and g.range.at_least - g.value == 0 for g in self.gamma)

    @cached_property
    def columns(self) -> tuple[Expr, ...]:
        """The data columns, `y` first.

        Returns
        -------
        tuple of Expr
        """
        columns = (c for c in self.log_density.atoms(Column) if not isinstance(c, Covariate))
        return tuple(sorted(columns, key=lambda c: (c.name != "y", c.name)))

    @cached_property
    def covariates(self) -> tuple[Expr, ...]:
        """The design's columns, by length of name and then alphabetically, so that x2 comes before x10.

        Returns
        -------
        tuple of Expr
        """
        return tuple(sorted(self.log_density.atoms(Covariate), key=lambda c: (len(c.name), c.name)))

    @cached_property
    def is_dependent(self) -> bool:
        """Whether an observation's density rests on earlier rows.

        Returns
        -------
        bool
        """
        return looks_back([self.log_density])

    @property
    def has_quadrature(self) -> bool:
        """Whether expectations can be integrated or summed row by row. Otherwise they are simulated.

        Returns
        -------
        bool
        """
        return len(self.columns) == 1 and not self.is_dependent

    @cached_property
    def design_constants(self) -> dict[Expr, Expr]:
        """A name for each statistic of the design in the density, such as x̄. They are fixed in a cell.

        Returns
        -------
        dict of statistic to symbol
        """
        statistics = sorted(self.log_density.atoms(Statistic), key=spelled)
        return {statistic: Constant(f"design{k}", real=True) for k, statistic in enumerate(statistics)}

    @cached_property
    def identity(self) -> str:
        """The text that stands for the model in a cell's id and in the kernel cache.

        Returns
        -------
        str
        """
        searches = [self.narrow.identity, self.wide.identity]
        return spelled([self.log_density, self.theta, self.gamma, searches, self.predictor, self.one_maximum])


def _validate(model: Model) -> None:
    if not isinstance(model.log_density, sympy.Expr):
        raise MisspecError("log_density must be a SymPy expression in parameter(...) and column(...) symbols")
    if model.log_density.has(Draw):
        raise MisspecError("the log-density uses a random draw; the binomial coefficient is sympy.binomial")
    for symbol in model.parameters:
        if not isinstance(symbol, Parameter):
            raise MisspecError(f"{symbol} must be made by parameter(name, value)")
        if not model.log_density.has(symbol):
            raise MisspecError(f"{symbol} is not identified: the log-density does not depend on it")
    for symbol in model.log_density.free_symbols:
        if not isinstance(symbol, Column) and symbol not in model.parameters:
            raise MisspecError(f"the log-density uses {symbol}, which is no column and not in theta or gamma")
    if model.constraint is not None and not (
        isinstance(model.constraint, Boolean) and model.constraint.free_symbols <= set(model.parameters)
    ):
        raise MisspecError("constraint must be a condition on the parameters, such as (a + b < 1) & (a > b)")
    names = [symbol.name for symbol in model.parameters]
    if len(set(names)) < len(names):
        raise MisspecError(f"two parameters share a name among {', '.join(names)}")
    if not model.gamma or not model.columns:
        raise MisspecError("a model needs at least one departure in gamma and one data column")
    if model.log_density.xreplace(model.null).has(sympy.nan, sympy.zoo):
        null = ", ".join(f"{g} = {g.value:g}" for g in model.gamma)
        raise MisspecError(f"the log-density is undefined at {null}, and no finite limit was found there")
    if len(names) > MAX_PARAMETERS:
        raise MisspecError(f"the model has {len(names)} parameters; the limit is {MAX_PARAMETERS}")
    if model.boundary and len(model.gamma) > 1:
        raise MisspecError("γ₀ may be an end of its range only in a model with one departure")
    if any(g.range.at_most is not None and g.range.at_most - g.value == 0 for g in model.gamma):
        raise MisspecError("γ₀ may be the lower end of its range, but not the upper: change γ's sign")
    if len(model.gamma) > 1 and set(model.gamma) & set(model.wide.closed_form):
        raise MisspecError("with several departures, none may have a closed form")
    if any(statistic.has(Parameter, *model.columns) for statistic in model.design_constants):
        raise MisspecError("mean and largest in a log-density may be taken of covariates only")
