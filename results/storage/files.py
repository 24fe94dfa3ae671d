"""Writing a file so that a reader sees all of it or none of it, and can tell if it was damaged later."""

import contextlib
import json
import logging
import os
import time
import uuid
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from ...estimators.errors import MisspecError

TEMPORARY_PREFIX = ".partial-"

# A file holds its own checksum, after this mark and near its end.
_MARK = b"misspec-crc32:"
_DIGITS = 8
_TAIL = 8192
UNSEALED = _MARK.decode() + "0" * _DIGITS

# Seconds between tries: enough for another run, or a virus scanner, to let go of a file.
_PAUSES = (0.01, 0.02, 0.04, 0.08, 0.15, 0.3)

T = TypeVar("T")
Content = bytes | memoryview


def write_atomically(path: Path, *parts: Content, durable: bool = False, derived: bool = False) -> None:
    """Write under a hidden name, then rename.

    `durable` is for files that a later run cannot remake. `derived` is for those that misspec can do
    without: if another program holds one open, it is left as it is, with a warning.
    """
    temporary = path.parent / (TEMPORARY_PREFIX + uuid.uuid4().hex)
    try:
        if path.exists() and not path.is_file():
            raise MisspecError(f"cannot write {path}: it is a folder or a device; give the name of a file")
        path.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("wb") as file:
            file.writelines(parts)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if _put_in_place(temporary, path):
            return
    except BaseException as error:
        _discard(temporary)
        if isinstance(error, OSError):
            raise MisspecError(f"cannot write {path}: {error.strerror}; what was finished is kept") from None
        raise
    _discard(temporary)
    cause = f"{path} is open in another program, or read-only"
    if not derived:
        raise MisspecError(f"{cause}: close it and repeat the command; what was finished is kept")
    logging.getLogger("misspec").warning(f"{cause}, so it is out of date: close it and repeat the command.")


def read_if_present(path: Path) -> bytes | None:
    try:
        return _patiently(path.read_bytes)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise MisspecError(f"cannot read {path}: {error.strerror}") from None


def _put_in_place(temporary: Path, path: Path) -> bool:
    """Whether `path` now has the content of `temporary`, which is then gone."""

    def replace() -> None:
        try:
            temporary.replace(path)
        except PermissionError:
            if not (path.exists() and path.read_bytes() == temporary.read_bytes()):
                raise
            _discard(temporary)

    try:
        _patiently(replace)
    except PermissionError:
        return False
    return True


def _patiently(action: Callable[[], T]) -> T:
    """Windows refuses to replace a file that is being read, or to read one that is being replaced."""
    for pause in _PAUSES:
        with contextlib.suppress(PermissionError):
            return action()
        time.sleep(pause)
    return action()


def _discard(temporary: Path) -> None:
    with contextlib.suppress(OSError):
        temporary.unlink()


def sealed(content: Content, identity: str) -> tuple[Content, Content, Content]:
    """`content` in three parts, with the zeros of its UNSEALED replaced by its checksum.

    The checksum covers `identity` too, so a file put in another's place is not sound.
    """
    view = memoryview(content).cast("B")
    # Searching needs a copy, so a chunk's megabytes are spared unless its tail lacks the mark.
    tail = bytes(view[-_TAIL:])
    searched = tail if _MARK in tail else bytes(view)
    digits = len(view) - len(searched) + searched.rfind(_MARK) + len(_MARK)
    before, after = view[:digits], view[digits + _DIGITS :]
    checksum = zlib.crc32(after, zlib.crc32(before, zlib.crc32(identity.encode())))
    return before, b"%08x" % checksum, after


def is_sound(content: bytes, identity: str) -> bool:
    before, checksum, _ = sealed(content, identity)
    return content[len(before) : len(before) + _DIGITS] == checksum


def write_json(path: Path, value: dict[str, Any], *, durable: bool = False) -> None:
    text = json.dumps(value | {"checksum": UNSEALED})
    write_atomically(path, *sealed(text.encode(), path.name), durable=durable)


def read_json(path: Path) -> dict[str, Any] | None:
    """What `write_json` wrote, or None if the file is missing or damaged."""
    content = read_if_present(path)
    if content is None or not is_sound(content, path.name):
        return None
    value = json.loads(content)
    del value["checksum"]
    return value
