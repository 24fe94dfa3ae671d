"""The kernel cache: checksummed files, where any fault is only a miss."""

import contextlib
import hashlib
import os
import sys
import uuid
from pathlib import Path

import platformdirs


def digest(*parts: object) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(hashlib.sha256(part if isinstance(part, bytes) else str(part).encode()).digest())
    return hashed.hexdigest()[:32]


def folder() -> Path:
    root = os.environ.get("MISSPEC_CACHE") or platformdirs.user_cache_dir("misspec")
    return Path(root) / str(sys.implementation.cache_tag)


def read(name: str) -> bytes | None:
    try:
        header, _, content = (folder() / name).read_bytes().partition(b"\n")
    except OSError:
        return None
    return content if header == _header(content) else None


def write(name: str, content: bytes) -> None:
    temporary = folder() / f".{uuid.uuid4().hex}"
    with contextlib.suppress(OSError):
        folder().mkdir(parents=True, exist_ok=True)
        try:
            temporary.write_bytes(_header(content) + b"\n" + content)
            temporary.replace(folder() / name)
        finally:
            temporary.unlink(missing_ok=True)


def _header(content: bytes) -> bytes:
    return f"# {digest(content)}".encode()
