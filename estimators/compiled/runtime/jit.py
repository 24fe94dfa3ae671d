"""The one place that sets Numba's options and attaches the disk cache."""

import inspect
import pickle
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any

import numba.extending

from . import disk
from .internals import relying_on, require

with relying_on("numba"):
    from numba.core import caching, ccallback, codegen, compiler, cpu, serialize, sigutils
    from numba.core.runtime.nrt import rtsys

    require(caching, "NullCache.load_overload", "NullCache.save_overload")
    require(codegen, "JITCPUCodegen.magic_tuple")
    require(compiler, "CompileResult._rebuild", "CompileResult._reduce")
    require(cpu.CPUTargetOptions, "_nrt", "forceinline", "no_cpython_wrapper", "no_cfunc_wrapper")

# Numba's annotations leave out options that it takes.
_njit: Any = numba.njit
_overload: Any = numba.extending.overload

# No fastmath: reordering would undo range reductions, and checks for NaN would vanish.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": False}


def inline(function: Callable[..., Any]) -> Any:
    """Compile a helper into each compiled function that calls it."""
    return _njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def inline_by_types(function: Callable[..., Any], choose: Callable[..., Any]) -> None:
    """Like `inline`, where `choose` picks the body of `function` from its arguments' types."""
    options = {"forceinline": True, "no_cfunc_wrapper": True, **_OPTIONS}
    _overload(function, jit_options=options, strict=False)(wraps(function)(choose))


def routine(function: Callable[..., Any]) -> Any:
    """Compile a helper that is too large to inline. Only compiled code can call it.

    It counts no references, so it may use the arrays that it is given, but not make or return any.
    """
    # Unless it is set, Numba takes forceinline from the first caller.
    options = {"forceinline": False, "_nrt": False, **_OPTIONS}
    return _njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **options)(function)


def entry(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It releases the GIL and is cached on disk.

    What it calls must lie in its own folder or under compiled/, as only those are watched for changes.
    """
    dispatcher = _njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    folder = Path(inspect.getfile(function)).parent
    _attach(dispatcher, _Cache(function, lambda: sources_digest(folder)))
    return dispatcher


def callback(function: Callable[..., Any], signature: Any) -> Any:
    """Compile a generated function to a C address, cached under its name."""
    with relying_on("numba"):
        compiled: Any = ccallback.CFunc(function, (signature.args, signature.return_type), {}, _OPTIONS)
    _attach(compiled, _Cache(function, str))
    compiled.compile()
    return compiled


@cache
def sources_digest(folder: Path = Path(__file__).parents[1]) -> str:
    return disk.digest(*(path.read_bytes() for path in sorted(folder.rglob("*.py"))))


@relying_on("numba")
def _attach(compiled: Any, store: "_Cache") -> None:
    require(compiled, "_cache")  # under another name, every run would silently compile anew
    compiled._cache = store


class _Cache(caching.NullCache):
    """Numba's own cache misses generated source and edited callees, and runs damaged machine code."""

    def __init__(self, function: Callable[..., Any], source: Callable[[], str]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._source = source

    def _file(self, signature: Any, context: Any) -> str:
        arguments, _ = sigutils.normalize_signature(signature)
        machine = (numba.__version__, context.codegen().magic_tuple())
        return disk.digest(self._name, self._source(), sources_digest(), arguments, machine) + ".code"

    @relying_on("numba")
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        stored = disk.read(self._file(sig, target_context))
        if stored is None:
            return None
        rtsys.initialize(target_context)  # all that loading needs; a full refresh imports much of SciPy
        return compiler.CompileResult._rebuild(target_context, *pickle.loads(stored))

    @relying_on("numba")
    def save_overload(self, sig: Any, cres: Any) -> None:
        disk.write(self._file(sig, cres.target_context), serialize.dumps(cres._reduce()))
