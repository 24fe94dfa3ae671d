"""Which replicate a Python estimator is working on, kept where it outlives a crash of the worker."""

import contextlib
import mmap
import os
import platform
import threading
from collections.abc import Iterator
from pathlib import Path

_SIZE = 1024
_thread = threading.local()


@contextlib.contextmanager
def kept_in(folder: Path) -> Iterator[None]:
    """Within the block, what this thread passes to `tell` is in a file of its own in `folder`."""
    path = folder / f"{os.getpid()}-{threading.get_ident()}-{platform.node()}"
    with contextlib.ExitStack() as stack:
        # A full disk is reported by the writing of the chunk.
        with contextlib.suppress(OSError):
            path.write_bytes(b" " * _SIZE)
            file = stack.enter_context(path.open("r+b"))
            _thread.page = stack.enter_context(mmap.mmap(file.fileno(), _SIZE))
            stack.callback(delattr, _thread, "page")
        yield


def tell(text: str) -> None:
    """Say what this thread is doing now; empty text says that it is no user's code."""
    if page := getattr(_thread, "page", None):
        page[:] = text.encode()[:_SIZE].ljust(_SIZE)


def read_all(folder: Path) -> dict[str, int]:
    """What each thread is doing, with the id of its process."""
    doing = {}
    for path in folder.glob("*"):
        with contextlib.suppress(OSError):
            if text := path.read_bytes().decode(errors="replace").strip():
                doing[text] = int(path.name.partition("-")[0])
    return doing
