"""Generated source, cached on disk, whose kernels are compiled when first called for."""

import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import sympy

from ..runtime import disk
from ..runtime.jit import callback, sources_digest
from ..simd.lanes import WIDTH, aligned
from ..simd.pointers import KERNEL
from ..solver.driver import Arrays, run_kernel
from .transcription import transcribed

_lock = threading.RLock()
_loaded: dict[str, "Program"] = {}


class Program:
    def __init__(self, source: str, name: str) -> None:
        self._source = source
        self._namespace: dict[str, Any] = {}
        exec(compile(source, name, "exec"), self._namespace)
        self.sizes: dict[str, Any] = self._namespace["SIZES"]
        self._kernels: dict[str, Any] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._namespace

    def address(self, name: str) -> int:
        if name not in self._kernels:
            with _lock:
                if name not in self._kernels:
                    self._kernels[name] = self._compiled(name)
        return self._kernels[name].address

    def _compiled(self, name: str) -> Any:
        kernel = transcribed(self._source, name, self._namespace)
        # Machine code is found by name, so kernels cached by different processes must not share one.
        kernel.__qualname__ = f"{name}_{disk.digest(self._source)}"
        return callback(kernel, KERNEL)

    def arrays(self, constants: list[float], design: np.ndarray) -> Arrays:
        """Slots for one thread's work on one cell, with the cell's own filled."""
        n = len(design)
        cell, rows = np.empty(self.sizes["cell"]), np.empty((n, self.sizes["design"]))
        cell[: len(constants) + 1] = n, *constants
        rows[:, : design.shape[1]] = design
        arrays = n, cell, rows, aligned(self.sizes["sample"], WIDTH), aligned(self.sizes["columns"], n, WIDTH)
        nothing = aligned(0, WIDTH)
        run_kernel(self.address("prepare_cell"), arrays, nothing, nothing)
        return arrays


def program(identity: str, generate: Callable[[], str]) -> Program:
    """The program that `identity` determines; `generate` writes its source if no cache has it."""
    with _lock:
        if identity not in _loaded:
            name = disk.digest(identity, _generator_digest()) + ".py"
            source = disk.read(name)
            if source is None:
                source = generate().encode()
                disk.write(name, source)
            _loaded[identity] = Program(source.decode(), name)
        return _loaded[identity]


@cache
def _generator_digest() -> str:
    estimators = Path(__file__).parents[2]
    formulas = sources_digest(estimators / "models"), (estimators / "functions.py").read_bytes()
    return disk.digest(sources_digest(), *formulas, sympy.__version__)


def padded(count: int) -> int:
    return -(-count // WIDTH) * WIDTH


def in_lanes(rows: Any, dtype: type = np.float64) -> np.ndarray:
    """A copy of `rows` that compiled code can read, its last column repeated to fill the last block."""
    rows = np.asarray(rows)
    count = rows.shape[-1]
    copy = aligned(*rows.shape[:-1], padded(count)).view(dtype)
    copy[..., :count], copy[..., count:] = rows, rows[..., -1:]
    return copy
