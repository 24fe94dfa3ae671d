"""A user's function of the wide parameters: its value and its gradient."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import MisspecError, unknown


@dataclass(frozen=True)
class Focus:
    """`parameters` names the entries of the vector that `function` gets."""

    function: Callable[[Any], Any]
    parameters: Sequence[str]

    @property
    def name(self) -> str:
        name = getattr(self.function, "__name__", "")
        return name if name.isidentifier() else "focus"

    def __call__(self, parameters: np.ndarray) -> object:
        vector = parameters.copy().view(_Parameters)
        vector.names = self.parameters
        return self.function(vector)

    def value(self, parameters: np.ndarray) -> float:
        try:
            value = np.asarray(self(parameters), float)
        except MisspecError:
            raise
        except Exception as error:
            raise MisspecError(
                f"the focus raised {type(error).__name__}: {error}; "
                f"it gets a vector of {', '.join(self.parameters)}"
            ) from error
        if value.size != 1 or not np.isfinite(value).all():
            raise MisspecError(
                f"the focus must give one finite number at and near each fit, not {value.tolist()}"
            )
        return value.item()

    def gradient(self, parameters: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """By central differences."""
        rises = [self.value(parameters + step) - self.value(parameters - step) for step in np.diag(steps)]
        return rises / ((parameters + steps) - (parameters - steps))


class _Parameters(np.ndarray):
    """An array that takes a parameter's name as an index too."""

    names: Sequence[str] = ()

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str) and key not in self.names:
            raise unknown("parameter", key, self.names)
        return np.asarray(self)[self.names.index(key) if isinstance(key, str) else key]
