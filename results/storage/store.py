"""The layout of a results folder, for writers and readers alike."""

import contextlib
import hashlib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePath

from ...estimators.errors import MisspecError
from . import chunk_format, files
from .chunk_format import Arrays, Record
from .chunks import Bounds
from .manifest import Manifest

FORMAT_VERSION = 1
CELLS, SUMMARY = "cells.parquet", "summary.parquet"
_MARKER = "misspec-format"
_HARMLESS = {".DS_Store", ".gitignore", ".gitkeep"}
_CHUNK_NAME = re.compile(r"(\d+)-(\d+)\.parquet")


@dataclass(frozen=True)
class Store:
    """A results folder. It holds no state, so threads, processes and machines can share one."""

    path: Path

    @classmethod
    def find(cls, path: str | os.PathLike[str]) -> "Store | None":
        """The results folder at `path`, or None if one could be made there. Writes nothing."""
        path = Path(path)
        try:
            names = os.listdir(path)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise MisspecError(f"cannot use {path} as a results folder: {error.strerror}") from None
        # Read after listing: a run that is starting writes the marker before anything else.
        marker = files.read_if_present(path / _MARKER)
        if marker is not None:
            _check_version(path, marker)
            return cls(path.absolute())
        foreign = sorted(n for n in names if n not in _HARMLESS and not n.startswith(files.TEMPORARY_PREFIX))
        if foreign:
            raise MisspecError(
                f"{path} is not a results folder: it holds other files, such as {foreign[0]!r}"
            )
        return None

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "Store":
        store = cls.find(path)
        if store is None:
            raise MisspecError(f"there are no results in {path}; `misspec run STUDY --out DIR` makes them")
        return store

    @classmethod
    def create(cls, path: str | os.PathLike[str]) -> "Store":
        """Open the folder at `path`, making it first if it is missing or empty."""
        if cls.find(path) is None:
            files.write_atomically(Path(path) / _MARKER, b"%d\n" % FORMAT_VERSION, durable=True)
        return cls(Path(path).absolute())

    def write_manifest(self, manifest: Manifest) -> None:
        """Make `manifest` the current study. Tables derived from another study go, as they would mislead."""
        if files.read_json(self.path / "manifest.json") != manifest.to_json():
            for name in (CELLS, SUMMARY):
                with contextlib.suppress(OSError):
                    (self.path / name).unlink()
        files.write_atomically(self.path / "study.toml", manifest.study.encode())
        files.write_json(self.path / "manifest.json", manifest.to_json(), durable=True)

    def read_manifest(self) -> Manifest:
        stored = files.read_json(self.path / "manifest.json")
        if stored is None:
            raise MisspecError(f"{self.path / 'manifest.json'} is missing or damaged; run the study again")
        return Manifest.from_json(stored)

    def copy_inputs(self, base: Path, names: Iterable[str]) -> str:
        """Copy the user's files, named relative to `base`. Returns the key for a Manifest's `inputs`."""
        contents = {name: _read_input(base / name) for name in sorted(set(names))}
        if not contents:
            return ""
        digest = hashlib.sha256(repr([(n, hashlib.sha256(c).digest()) for n, c in contents.items()]).encode())
        # Deep enough that a name such as ../model.py stays inside this study's own folder.
        depth = max(PurePath(name).parts.count("..") for name in contents)
        key = "/".join([digest.hexdigest()[:12], *["study"] * depth])
        for name, content in contents.items():
            copy = self.input_path(key, name)
            if files.read_if_present(copy) != content:
                files.write_atomically(copy, content, durable=True)
        return key

    def input_path(self, key: str, name: str = "") -> Path:
        """The copy of the user's file `name`; without a name, the base for names that are relative."""
        given = PurePath(name)
        return self.path / "inputs" / key / given.relative_to(given.anchor)

    def write_record(self, record: Record) -> None:
        files.write_json(self._record_path(record["cell"]), record)

    def read_record(self, cell: str) -> Record | None:
        """A cell's record, or None if it is missing or damaged."""
        return files.read_json(self._record_path(cell))

    def has_record(self, cell: str) -> bool:
        """Whether there is a file for the cell's record, sound or not."""
        return self._record_path(cell).exists()

    def stored_cells(self) -> list[str]:
        """The cells with a record, from this study or an earlier one."""
        return sorted(path.stem for path in (self.path / "records").glob("*.json"))

    def chunk_path(self, cell: str, bounds: Bounds) -> Path:
        return self.path / f"replicates/{cell}/{bounds[0]:010d}-{bounds[1]:010d}.parquet"

    def write_chunk(self, record: Record, start: int, arrays: Arrays) -> None:
        """Store the replicates from `start` on. A chunk has one name, so two writers leave one copy."""
        cell, bounds = record["cell"], (start, start + len(arrays["z"]))
        parts = files.sealed(chunk_format.encode(record, start, arrays), _identity(cell, bounds))
        files.write_atomically(self.chunk_path(cell, bounds), *parts)

    def chunks(self, cell: str) -> list[Bounds]:
        """The chunks that have a file, sound or not, in order."""
        found = (_CHUNK_NAME.fullmatch(p.name) for p in (self.path / "replicates" / cell).glob("*.parquet"))
        return sorted((int(match[1]), int(match[2])) for match in found if match)

    def is_sound(self, cell: str, bounds: Bounds) -> bool:
        return self._content(cell, bounds) is not None

    def read_chunk(self, record: Record, bounds: Bounds) -> Arrays | None:
        """The arrays of a chunk, or None if it is missing or damaged."""
        content = self._content(record["cell"], bounds)
        return None if content is None else chunk_format.decode(record, content)

    def made_with(self, cell: str, bounds: Bounds) -> dict[str, str] | None:
        """The CPU type and package versions that made a chunk, or None if it is missing or damaged."""
        content = self._content(cell, bounds)
        return None if content is None else chunk_format.made_with(content)

    def _content(self, cell: str, bounds: Bounds) -> bytes | None:
        content = files.read_if_present(self.chunk_path(cell, bounds))
        return content if content and files.is_sound(content, _identity(cell, bounds)) else None

    def _record_path(self, cell: str) -> Path:
        return self.path / "records" / f"{cell}.json"


def _identity(cell: str, bounds: Bounds) -> str:
    return f"{cell} {bounds[0]:d} {bounds[1]:d}"


def _check_version(path: Path, marker: bytes) -> None:
    if not marker.strip().isdigit():
        raise MisspecError(f"{path / _MARKER} is damaged: it should hold the folder's format version")
    if int(marker) > FORMAT_VERSION:
        raise MisspecError(
            f"{path} has format version {int(marker)}, newer than the {FORMAT_VERSION} that this misspec"
            " reads; upgrade misspec"
        )


def _read_input(path: Path) -> bytes:
    content = files.read_if_present(path)
    if content is None:
        raise MisspecError(f"cannot read {path}: there is no such file")
    return content
