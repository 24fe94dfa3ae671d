"""A loop over samples for an estimator that Numba compiles, which then needs no Python and no GIL."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core.errors import NumbaError
from numba.extending import is_jitted

_SOURCE = """
def loop(out, reached, {names}):
    for r in range(reached[0], len(out)):
        reached[0] = r
        out[r] = function({arguments})
"""


class CompiledLoop(NamedTuple):
    loop: Callable[..., None]
    parts: int  # of each result

    def run(self, columns: list[np.ndarray]) -> tuple[tuple[np.ndarray, ...], dict[int, Exception]]:
        """Each part for each row of the `columns`, and what was raised for which row."""
        out, reached, raised = np.full((len(columns[0]), self.parts), np.nan), np.zeros(1, np.int64), {}
        while reached[0] < len(out):
            try:
                self.loop(out, reached, *columns)
            except Exception as error:
                raised[int(reached[0])] = error
            reached += 1
        return tuple(out.T), raised


def compiled_loop(function: Any, columns: list[str], constants: dict[str, Any]) -> CompiledLoop | None:
    """None unless Numba compiles `function`, and that returns a number or a tuple of like numbers."""
    is_plain = all(isinstance(value, int | float | str) for value in constants.values())
    return _loop(function, tuple(columns), **constants) if is_jitted(function) and is_plain else None


@lru_cache(maxsize=64, typed=True)
def _loop(function: Any, columns: tuple[str, ...], /, **constants: Any) -> CompiledLoop | None:
    arguments = [f"{name}=column_{k}[r]" for k, name in enumerate(columns)]
    arguments += [f"{name}=constant_{name}" for name in constants]
    scope = {"function": function} | {f"constant_{name}": value for name, value in constants.items()}
    names = ", ".join(f"column_{k}" for k in range(len(columns)))
    exec(_SOURCE.format(names=names, arguments=", ".join(arguments)), scope)
    matrix, row = numba.float64[:, ::1], numba.float64[::1]
    types = dict.fromkeys(columns, row) | {name: numba.typeof(value) for name, value in constants.items()}
    try:
        returned = function.typingctx.resolve_function_type(numba.typeof(function), (), types).return_type
        is_tuple = isinstance(returned, numba.types.UniTuple)
        if not isinstance(returned.dtype if is_tuple else returned, numba.types.Float | numba.types.Integer):
            return None
        njit: Any = numba.njit
        loop = njit((matrix, numba.int64[::1], *[matrix] * len(columns)), nogil=True)(scope["loop"])
    except NumbaError:
        return None
    return CompiledLoop(loop, len(returned) if is_tuple else 1)
