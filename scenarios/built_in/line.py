"""The linear predictor of the built-in regressions."""

from collections.abc import Sequence
from typing import Any

from ...estimators.errors import MisspecError, unknown
from ...estimators.models.symbols import Expr, covariate, parameter

MAX_COVARIATES = 20


class Line:
    """An intercept and a coefficient for each covariate, which is 0 in the narrow model if it is doubtful.

    The other coefficients are `size` by default. No covariate may have a name that is `taken`. Where the
    departure lies `elsewhere`, none is doubtful and there need be none at all.
    """

    def __init__(
        self,
        covariates: Any,
        doubtful: Any,
        size: float,
        taken: Sequence[str],
        intercept: float = 0,
        elsewhere: bool = False,
    ) -> None:
        self.names = _names(covariates, 0 if elsewhere else 1, ["y", "intercept", *taken])
        doubtful = [] if elsewhere else self._doubtful(doubtful)
        self.intercept = parameter("intercept", intercept)
        self.slopes = [parameter(name, 0 if name in doubtful else size) for name in self.names]
        self.coefficients = {symbol.name: symbol for symbol in (self.intercept, *self.slopes)}
        self.theta = [symbol for name, symbol in self.coefficients.items() if name not in doubtful]
        self.gamma = [self.coefficients[name] for name in dict.fromkeys(doubtful)]
        self.predictor = self.at([covariate(name) for name in self.names])
        self.design = {"distribution": "normal"} if self.names else {}

    def at(self, x: Any) -> Expr:
        """The linear predictor at one value for each covariate; by default all are 1."""
        x = [1] * len(self.names) if x is None else x if isinstance(x, list) else [x]
        if len(x) != len(self.names):
            wanted = f"a value for each of {', '.join(self.names)}" if self.names else "covariates"
            raise MisspecError(f"x needs {wanted}")
        return sum(c * value for c, value in zip(self.coefficients.values(), [1, *x], strict=True))

    def coefficient(self, name: str) -> Expr:
        if name not in self.coefficients:
            raise unknown("coefficient", name, self.coefficients)
        return self.coefficients[name]

    def level(self, intercept: Expr) -> dict[Expr, Expr]:
        """A start with no slope, which is safe in any units."""
        return dict.fromkeys(self.theta, 0) | {self.intercept: intercept}

    def _doubtful(self, given: Any) -> list[str]:
        doubtful = self.names[-1:] if given is None else [given] if isinstance(given, str) else given
        if not doubtful or not isinstance(doubtful, list):
            raise MisspecError("doubtful must name at least one covariate")
        for name in doubtful:
            if name not in self.names:
                raise unknown("covariate in doubtful", name, self.names)
        return doubtful


def _names(covariates: Any, fewest: int, taken: list[str]) -> list[str]:
    if type(covariates) not in (int, list):
        raise MisspecError(f"covariates must be a whole number or a list of names, not {covariates!r}")
    count = covariates if isinstance(covariates, int) else len(covariates)
    if not fewest <= count <= MAX_COVARIATES:
        raise MisspecError(f"a regression has {fewest} to {MAX_COVARIATES} covariates, not {count}")
    names = [f"x{k + 1}" for k in range(count)] if isinstance(covariates, int) else list(covariates)
    for name in names:
        if not isinstance(name, str) or name in taken or names.count(name) > 1:
            others = f"{', '.join(taken[:-1])} and {taken[-1]}"
            raise MisspecError(f"covariates need distinct names other than {others}, not {name!r}")
    return names
