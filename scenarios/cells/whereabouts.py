"""Which replicate a Python estimator is working on, kept where it outlives a crash of the worker."""

import contextlib
import os
import platform
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np

REPLICATE = "<replicate>"  # stands for its number
_SIZE, _NUMBER = 1024, 8  # bytes
_thread = threading.local()


@contextlib.contextmanager
def kept_in(folder: Path) -> Iterator[None]:
    """Within the block, what this thread passes to `doing` is in a file of its own in `folder`."""
    path = folder / f"{os.getpid()}-{threading.get_ident()}-{platform.node()}"
    with contextlib.ExitStack() as stack:
        # A full disk is reported by the writing of the chunk.
        with contextlib.suppress(OSError):
            path.write_bytes(b" " * _SIZE)
            _thread.page = np.asarray(np.memmap(path, np.uint8))
            stack.callback(delattr, _thread, "page")
        yield


@contextlib.contextmanager
def doing(what: str) -> Iterator[np.ndarray]:
    """Say what this thread does within the block. Its replicate goes in the array of one that is given."""
    page = getattr(_thread, "page", None)
    if page is None:
        yield np.zeros(1, np.int64)
        return
    text = np.frombuffer(what.encode()[: _SIZE - _NUMBER], np.uint8)
    page[_NUMBER : _NUMBER + len(text)] = text
    try:
        yield page[:_NUMBER].view(np.int64)
    finally:
        page[_NUMBER:] = ord(" ")


def read_all(folder: Path) -> dict[str, int]:
    """What each thread is doing, with the id of its process."""
    found = {}
    for path in folder.glob("*"):
        with contextlib.suppress(OSError):
            page = path.read_bytes()
            if text := page[_NUMBER:].decode(errors="replace").strip():
                replicate = int.from_bytes(page[:_NUMBER], sys.byteorder)
                found[text.replace(REPLICATE, str(replicate))] = int(path.name.partition("-")[0])
    return found
