"""A way to combine fits: the one interface that studies, `fit`, `compare` and the limit theory use."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..errors import MisspecError
from ..numerics.typing import Array


@dataclass(frozen=True)
class Fits:
    """One estimand's fits to many samples, which run along the last axis of each array.

    Attributes
    ----------
    narrow, wide, z : ndarray
        The two estimates, and the test statistic of the narrow model.
    n, q : int
        The sample size, and the number of departures.
    quantities : mapping
        What else is known of each sample, by name, such as ``se_wide``. ``fits[name]`` reads one.
    scale : {"linear", "log", "logit"}
        Where the estimand's intervals are symmetric.
    """

    narrow: Array
    wide: Array
    z: Array
    n: int
    q: int
    quantities: Mapping[str, Array] = field(default_factory=dict)
    scale: str = "linear"

    def __getitem__(self, name: str) -> Array:
        return self.quantities[name]

    @cached_property
    def worked_out(self) -> "dict[Combination, Array]":
        """Where a rule may keep what is dear to compute, for its estimates, weights and intervals."""
        return {}


FIELDS = ("narrow", "wide", "z", "n", "q")


class Combination(ABC):
    """A function from a batch of fits to estimates. A subclass needs only `name` and `apply`.

    Attributes
    ----------
    name : str
        Its heading in tables.
    needs : tuple of str
        The quantities that `apply` reads from the fits. A study then stores them.

    Examples
    --------
    >>> class Halfway(Combination):
    ...     name = "halfway"
    ...
    ...     def apply(self, fits):
    ...         return (fits.narrow + fits.wide) / 2
    >>> Halfway().apply(Fits(narrow=1.0, wide=2.0, z=0.5, n=50, q=1))
    1.5
    """

    name: str
    needs: Sequence[str] = ()

    @abstractmethod
    def apply(self, fits: Fits) -> Array:
        """The estimate from each sample."""

    def wide_weights(self, fits: Fits) -> Array:
        """The weight of the wide fit in each sample, or NaN if the rule has no such thing."""
        return np.full(np.shape(fits.z), math.nan)

    def standard_errors(self, fits: Fits) -> Array:
        """The standard error reported with each estimate: the chosen fit's, or else the wide one's."""
        if self.selects or self.constant == 0:
            return np.where(self.wide_weights(fits) == 0, fits["se_narrow"], fits["se_wide"])
        return fits["se_wide"]

    @property
    def error_needs(self) -> Sequence[str]:
        """The quantities that `standard_errors` reads."""
        return "se_narrow", "se_wide"

    @property
    def constant(self) -> float | None:
        """The weight of the wide fit, if it is the same in every sample and the narrow fit has the rest."""
        return None

    @property
    def is_linear(self) -> bool:
        """Whether each fit has the same weight in every sample."""
        return self.constant is not None

    @property
    def selects(self) -> bool:
        """Whether the data choose one fit, which gets all the weight."""
        return False

    @property
    def always_keeps_narrow(self) -> bool:
        """Whether the narrow fit keeps some weight, however far a sample is from its model."""
        return self.constant is not None and self.constant != 1

    def __repr__(self) -> str:
        return f"<rule {self.name}>"


@dataclass(frozen=True, eq=False, repr=False)
class FunctionOfFits(Combination):
    """A user's function, which gets the fields and quantities of the fits that it names."""

    name: str
    function: Callable[..., object]
    arguments: Sequence[str]

    def __post_init__(self) -> None:
        object.__setattr__(self, "needs", tuple(name for name in self.arguments if name not in FIELDS))

    def apply(self, fits: Fits) -> Array:
        given = {name: getattr(fits, name) if name in FIELDS else fits[name] for name in self.arguments}
        copies = {name: np.copy(value) if np.ndim(value) else value for name, value in given.items()}
        try:
            with np.errstate(all="ignore"):
                estimates = np.asarray(self.function(**copies), float)
        except Exception as error:
            raise MisspecError(
                f"the rule {self.name} raised {type(error).__name__}: {error}; "
                "it gets arrays whose last axis runs over samples"
            ) from error
        if estimates.shape != np.shape(fits.z):
            raise MisspecError(
                f"the rule {self.name} must return an estimate for each of {len(fits.z)} samples, "
                f"not an array of shape {estimates.shape}"
            )
        return estimates


@dataclass(frozen=True, repr=False)
class OnHausman(Combination):
    """A rule whose z is the estimand's own standardised difference of the wide and the narrow estimate."""

    inner: Combination

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.inner.name)
        object.__setattr__(self, "needs", (*self.inner.needs, "hausman"))

    def apply(self, fits: Fits) -> Array:
        return self.inner.apply(replace(fits, z=fits["hausman"]))

    def wide_weights(self, fits: Fits) -> Array:
        return self.inner.wide_weights(replace(fits, z=fits["hausman"]))

    @property
    def selects(self) -> bool:
        return self.inner.selects

    @property
    def always_keeps_narrow(self) -> bool:
        return self.inner.always_keeps_narrow


def unwrapped(rule: Combination) -> Combination:
    """The rule itself, whichever statistic it is given."""
    return rule.inner if isinstance(rule, OnHausman) else rule


def hausman(difference: Array, deviation: Array, b: Array) -> Array:
    """Wide less narrow over its standard deviation; with one departure, signed as γ̂ − γ₀ is. 0 if b = 0."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(deviation == 0, 0, difference / deviation) * (-np.sign(b[0]) if len(b) == 1 else 1)
