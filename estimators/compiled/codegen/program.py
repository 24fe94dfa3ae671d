"""Generated source, cached on disk, whose kernels are compiled when first called for."""

import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import sympy
from numpy.typing import ArrayLike

from ..runtime import disk
from ..runtime.jit import callback, sources_digest
from ..simd.lanes import WIDTH, aligned
from ..simd.pairs import FLOAT32_BELOW_N
from ..simd.pointers import KERNEL
from ..solver.driver import run_kernel
from ..solver.slots import Data, SearchSizes, Sizes
from .transcription import transcribed

_lock = threading.RLock()
_loaded: dict[str, "Program"] = {}


class Program:
    def __init__(self, source: str) -> None:
        self._digest = disk.digest(source)
        preamble, *kernels = source.split("\ndef ")
        self._sources = {kernel.partition("(")[0]: f"def {kernel}" for kernel in kernels}
        self._namespace: dict[str, Any] = {}
        exec(preamble, self._namespace)
        self.sizes: Sizes = self._namespace["SIZES"]
        self.searches: dict[str, SearchSizes] = self._namespace["SEARCHES"]
        self._kernels: dict[str, Any] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._sources

    def address(self, name: str) -> int:
        if name not in self._kernels:
            with _lock:
                if name not in self._kernels:
                    kernel = transcribed(self._sources[name], self._namespace)
                    # Machine code is found by name, so kernels of different programs must not share one.
                    kernel.__qualname__ = f"{name}_{self._digest}"
                    self._kernels[name] = callback(kernel, KERNEL)
        return self._kernels[name].address

    def arrays(self, constants: list[float], design: np.ndarray, blocks: int = 1) -> Data:
        """Slots for one thread's work on one cell, with the cell's own filled."""
        n, sizes = len(design), self.sizes
        pairs = (n + 1) // 2 if n < FLOAT32_BELOW_N else 0
        cell, rows = np.empty(sizes.cell), np.empty(n * sizes.design + pairs * sizes.design_pairs)
        cell[: len(constants) + 1] = n, *constants
        rows[: n * sizes.design].reshape(n, sizes.design)[:, : design.shape[1]] = design
        sample, columns = aligned(blocks, sizes.sample, WIDTH), aligned(blocks, sizes.columns * n, WIDTH)
        arrays = Data(n, cell, rows, sample, columns)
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
            _loaded[identity] = Program(source.decode())
        return _loaded[identity]


@cache
def _generator_digest() -> str:
    estimators = Path(__file__).parents[2]
    formulas = sources_digest(estimators / "models"), (estimators / "functions.py").read_bytes()
    return disk.digest(sources_digest(), *formulas, sympy.__version__)


def padded(count: int) -> int:
    return -(-count // WIDTH) * WIDTH


def in_lanes(rows: ArrayLike, dtype: type = np.float64) -> np.ndarray:
    """A copy of `rows` that compiled code can read, its last column repeated to fill the last block."""
    rows = np.asarray(rows)
    count = rows.shape[-1]
    copy = aligned(*rows.shape[:-1], padded(count)).view(dtype)
    copy[..., :count], copy[..., count:] = rows, rows[..., -1:]
    return copy
