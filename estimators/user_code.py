"""Loading what a user's Python file defines."""

import traceback
import types
from functools import cache
from pathlib import Path
from typing import Any

from .errors import MisspecError, unknown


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


@cache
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
