"""Loading what a user's Python file defines."""

import contextlib
import copyreg
import functools
import sys
import sysconfig
import traceback
import types
from collections.abc import Callable, Iterable, Mapping
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from typing import Any, TypeVar

from ..errors import MisspecError, unknown

T = TypeVar("T")


def load_object(path: Path, name: str) -> Any:
    """`name` from the file at `path`, which runs once for each content, until `forget_files`."""
    try:
        source = path.read_bytes()
    except OSError as error:
        raise MisspecError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise MisspecError(f"cannot read {str(path)!r}: {error}") from None
    defined = vars(_run(path.resolve(), source))
    if name not in defined:
        raise unknown(f"name in {path.name}", name, (key for key in defined if not key.startswith("_")))
    return defined[name]


def named_or_given(spec: str | T, kind: type[T], known: Iterable[T], base: Path = Path()) -> T:
    """A measure, an interval or the like: one of the `known` by its name, `file.py:name`, or the object."""
    word, by_name = kind.__name__.lower(), {vars(each)["name"]: each for each in known}
    given: object = spec
    if isinstance(spec, str):
        file, colon, name = spec.rpartition(".py:")
        if not colon and spec not in by_name:
            raise unknown(word, spec, by_name)
        given = load_object(base / f"{file}.py", name) if colon else by_name[spec]
    if not isinstance(given, kind):
        raise MisspecError(f"{spec!r} is not a {word}: make one with {kind.__name__}(...)")
    return given


def forget_files() -> None:
    """Run users' files anew when next they are named, since the data that they read may have changed."""
    _run.cache_clear()


@functools.cache
def _run(path: Path, source: bytes) -> types.ModuleType:
    # Kept out of sys.modules, so that its functions travel to workers by value.
    name = f"misspec_user_{path.stem}"
    module = types.ModuleType(name)
    module.__file__ = str(path)
    # From Python 3.15, a traceback through a module that has no loader brings a warning.
    module.__spec__ = ModuleSpec(name, SourceFileLoader(name, str(path)), origin=str(path))
    try:
        with contextlib.redirect_stdout(sys.stderr):
            exec(compile(source, str(path), "exec"), vars(module))
    except (Exception, SystemExit) as error:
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


def is_installed(item: Any) -> bool:
    """Whether a module, function or class is a library's, as opposed to the user's own."""
    module = item if isinstance(item, types.ModuleType) else sys.modules.get(item.__module__)
    if module is None or module.__name__ == "__main__":
        return False
    return is_library_file(module.__name__, getattr(module, "__file__", None))


def is_library_file(module: str, file: str | None) -> bool:
    return file is None or module.startswith("misspec.") or _is_in_a_library_folder(file)


@functools.cache
def _is_in_a_library_folder(file: str) -> bool:
    # By name: `site` omits what a cluster's modules put on the path, and on Windows it has the whole prefix.
    path = Path(file)
    pythons_own = sysconfig.get_path("stdlib"), Path(sys.base_prefix, "DLLs")
    return bool({"site-packages", "dist-packages"} & {*path.parts}) or any(
        map(path.is_relative_to, pythons_own)
    )


def _pickle_cached(helper: Any) -> Any:
    """Pickle would look a cached function up by name, and a worker cannot import a user's file."""
    if is_installed(helper):
        return helper.__qualname__
    return _cached_again, (helper.__wrapped__, helper.cache_parameters())


def _cached_again(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


copyreg.pickle(type(functools.cache(len)), _pickle_cached)
