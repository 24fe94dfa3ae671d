"""Loading what a user's Python file defines, and telling when it has changed."""

import functools
import hashlib
import pickle
import site
import sys
import sysconfig
import traceback
import types
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ..errors import MisspecError, unknown


def load_object(path: Path, name: str) -> Any:
    """`name` from the file at `path`, which runs once for each content that it has."""
    try:
        source = path.read_bytes()
    except OSError as error:
        raise MisspecError(f"cannot read {path}: {error.strerror}") from None
    defined = vars(_run(path.resolve(), source))
    if name not in defined:
        raise unknown(f"name in {path.name}", name, (key for key in defined if not key.startswith("_")))
    return defined[name]


@functools.cache
def _run(path: Path, source: bytes) -> types.ModuleType:
    # Kept out of sys.modules, so that its functions travel to workers by value.
    module = types.ModuleType(f"misspec_user_{path.stem}")
    module.__file__ = str(path)
    try:
        exec(compile(source, str(path), "exec"), vars(module))
    except Exception as error:
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        where = f"{path.name}, line {lines[-1]}" if lines else path.name
        kind = "" if isinstance(error, MisspecError) else f"{type(error).__name__}: "
        raise MisspecError(f"{where}: {kind}{error}") from error
    return module


def made_by(function: Callable[..., Any], arguments: Mapping[str, Any], described: str) -> Any:
    """What a user's function returns. An exception becomes one line that begins with `described`."""
    try:
        return function(**arguments)
    except MisspecError:
        raise
    except Exception as error:
        raise MisspecError(f"{described} raised {type(error).__name__}: {error}") from error


def fingerprint(function: Any) -> str:
    """A digest of what a function does: its code, and the values and helpers that it refers to."""
    return hashlib.sha256("\0".join(_describe(function, set())).encode()).hexdigest()[:16]


def referenced(function: types.FunctionType) -> dict[str, Any]:
    """The globals and enclosing variables that a function's code names."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return _named_in(function.__code__, function.__globals__) | {
        name: cell.cell_contents for name, cell in cells
    }


def _named_in(code: types.CodeType, scope: dict[str, Any]) -> dict[str, Any]:
    found = {name: scope[name] for name in code.co_names if name in scope}
    for constant in code.co_consts:
        found |= _named_in(constant, scope) if isinstance(constant, types.CodeType) else {}
    return found


def _describe(item: Any, seen: set[int]) -> Iterator[str]:
    item = getattr(item, "py_func", item) if callable(item) else item
    parts: Any = ()
    if isinstance(item, types.ModuleType):
        yield item.__name__
    elif isinstance(item, types.FunctionType | type) and (id(item) in seen or is_installed(item)):
        yield item.__qualname__
    elif isinstance(item, types.FunctionType):
        seen.add(id(item))
        used = referenced(item)
        modules = [m for m in used.values() if isinstance(m, types.ModuleType) and not is_installed(m)]
        members = [_named_in(item.__code__, vars(module)) for module in modules]
        parts = item.__code__, item.__defaults__, item.__kwdefaults__, used, members
    elif isinstance(item, type):
        seen.add(id(item))
        parts = [member for name, member in vars(item).items() if callable(member) or name[0] != "_"]
    elif isinstance(item, types.CodeType):
        parts = item.co_code.hex(), item.co_names, item.co_varnames, item.co_consts
    elif isinstance(item, functools.partial):
        parts = item.func, item.args, item.keywords
    elif isinstance(item, types.MethodType):
        parts = item.__func__, item.__self__
    elif isinstance(item, dict | list | tuple):
        parts = item.items() if isinstance(item, dict) else item
    elif isinstance(item, set | frozenset):
        parts = sorted(item, key=repr)
    elif isinstance(item, str | int | float | None):
        yield repr(item)
    elif not is_installed(type(item)):
        parts = type(item), getattr(item, "__dict__", None)
    else:
        yield _content(item)
    for part in parts:
        yield from _describe(part, seen)


def is_installed(item: Any) -> bool:
    """Whether a module, function or class is a library's, as opposed to the user's own."""
    module = item if isinstance(item, types.ModuleType) else sys.modules.get(item.__module__)
    file = getattr(module, "__file__", None)
    if module is None or module.__name__ == "__main__":
        return False
    libraries = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
    return file is None or file.startswith(libraries) or module.__name__.startswith("misspec.")


def _content(item: Any) -> str:
    try:
        return hashlib.sha256(pickle.dumps(item, 5)).hexdigest()
    except (pickle.PicklingError, TypeError, AttributeError):
        return type(item).__name__
