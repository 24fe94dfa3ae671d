"""Which misspec this is."""

import hashlib
from functools import cache
from importlib import metadata, util
from pathlib import Path

_PACKAGES = ("estimators", "scenarios", "results", "sim")


@cache
def release() -> str:
    """The version and a digest of the source, since two clones of one version can differ."""
    digest = hashlib.sha256()
    for package in _PACKAGES:
        spec = util.find_spec(f"misspec.{package}")
        assert spec
        for path in sorted(Path(str(spec.origin)).parent.rglob("*.py"), key=Path.as_posix):
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return f"{metadata.version('misspec')}+{digest.hexdigest()[:8]}"
