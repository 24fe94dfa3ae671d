"""The layout of a results folder, for writers and readers alike."""

import contextlib
import hashlib
import os
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePath

from ...estimators.errors import MisspecError
from ...estimators.release import release
from ...scenarios.record import Batch, CellRecord, rows_of
from . import chunk_format, files, parquet, sums_format
from .manifest import CellPlan, Manifest
from .pieces import ChunkFile, Piece
from .sums_format import Sums

FORMAT_VERSION = 2
CELLS, SUMMARY = "cells.parquet", "summary.parquet"
_MARKER, _RELEASE = "misspec-format", "misspec-release"
_FIRST_RELEASE = "0.1.0"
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
    def create(cls, path: str | os.PathLike[str], *, durable: bool = True) -> "Store":
        """Open the folder at `path` for this release to write in, making it if it is missing or empty."""
        store, version = cls(Path(path).absolute()), b"%d\n" % FORMAT_VERSION
        if cls.find(path) is None:
            files.write_atomically(Path(path) / _MARKER, version, durable=durable)
        elif files.read_if_present(store.path / _MARKER) != version:
            # Format 1 kept only the current study, which the next would replace.
            if stored := files.read_json(store.path / "manifest.json"):
                store._keep(Manifest.from_json(stored))
            files.write_atomically(store.path / _MARKER, version, durable=True)
        if store.writer != release():
            files.write_atomically(store.path / _RELEASE, f"{release()}\n".encode(), durable=durable)
        return store

    @property
    def writer(self) -> str:
        """The release of misspec that last began a run here."""
        stored = files.read_if_present(self.path / _RELEASE)
        return _FIRST_RELEASE if stored is None else stored.decode(errors="replace").strip()

    def check_writer(self, who: str, advice: str = "") -> None:
        """Refuse to add to a run that another release of misspec began."""
        if self.writer != release():
            raise MisspecError(
                f"{who} has misspec {release()}, but the run in {self.path} has {self.writer}: "
                f"install one version on every machine{advice}"
            )

    def write_manifest(self, manifest: Manifest) -> None:
        """Make `manifest` the current study. Tables derived from another study go, as they would mislead."""
        if files.read_json(self.path / "manifest.json") != manifest.to_json():
            for name in (CELLS, SUMMARY):
                with contextlib.suppress(OSError):
                    (self.path / name).unlink()
        self._keep(manifest)
        files.write_atomically(self.path / "study.toml", manifest.study.encode(), derived=True)
        files.write_json(self.path / "manifest.json", manifest.to_json(), durable=True)

    def read_manifest(self) -> Manifest:
        stored = files.read_json(self.path / "manifest.json")
        if stored is None:
            raise MisspecError(f"{self.path / 'manifest.json'} is missing or damaged; run the study again")
        return Manifest.from_json(stored)

    def is_current(self, cells: tuple[CellPlan, ...]) -> bool:
        """Whether the current study has just these."""
        stored = files.read_json(self.path / "manifest.json")
        return stored is not None and Manifest.from_json(stored).cells == cells

    def manifests(self) -> list[Manifest]:
        """Every study that was run here, the current one last."""
        kept = filter(None, map(files.read_json, (self.path / "studies").glob("*.json")))
        by_id = {m.id: m for m in map(Manifest.from_json, sorted(kept, key=lambda stored: stored["time"]))}
        current = self.read_manifest()
        return [*(manifest for key, manifest in by_id.items() if key != current.id), current]

    def _keep(self, manifest: Manifest) -> None:
        path = self.path / "studies" / f"{manifest.id}.json"
        files.write_json(path, manifest.to_json() | {"time": time.time()}, durable=True)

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

    def write_record(self, record: CellRecord) -> None:
        files.write_json(self._record_path(record.cell), record.to_json())

    def read_record(self, cell: str) -> CellRecord | None:
        """A cell's record, or None if it is missing or damaged."""
        stored = files.read_json(self._record_path(cell))
        return None if stored is None else CellRecord.from_json(stored)

    def has_record(self, cell: str) -> bool:
        """Whether there is a file for the cell's record, sound or not."""
        return self._record_path(cell).exists()

    def stored_cells(self) -> list[str]:
        """The cells with a record, from this study or an earlier one."""
        return sorted(path.stem for path in (self.path / "records").glob("*.json"))

    def chunk_path(self, cell: str, file: ChunkFile) -> Path:
        folder = f"sums/{cell}/{file.sums}" if file.sums else f"replicates/{cell}"
        return self.path / f"{folder}/{file.start:010d}-{file.stop:010d}.parquet"

    def write_rows(self, record: CellRecord, start: int, batch: Batch) -> None:
        """Store the replicates from `start` on."""
        file = ChunkFile(start, start + len(batch["z"]))
        self._write(record.cell, file, chunk_format.encode(record, start, batch))

    def write_sums(self, cell: str, file: ChunkFile, sums: Sums) -> None:
        self._write(cell, file, sums_format.encode(sums))

    def row_files(self, cell: str) -> list[ChunkFile]:
        """Sound or not, in order."""
        return self._files_in(f"replicates/{cell}")

    def sums_files(self, cell: str) -> list[ChunkFile]:
        """Sound or not, in order, for whatever rules they were made."""
        folder = f"sums/{cell}"
        return sorted(
            file for key in self._names_in(folder) for file in self._files_in(f"{folder}/{key}", key)
        )

    def chunk_files(self, cell: str) -> list[ChunkFile]:
        """Of either kind."""
        return sorted([*self.row_files(cell), *self.sums_files(cell)])

    def is_sound(self, cell: str, file: ChunkFile) -> bool:
        return self._content(cell, file) is not None

    def read_rows(self, record: CellRecord, file: ChunkFile) -> Batch | None:
        """None if the file is missing or damaged, as for what follows."""
        content = self._content(record.cell, file)
        return None if content is None else chunk_format.decode(record, content)

    def read_piece(self, record: CellRecord, piece: Piece) -> Batch | None:
        if piece.file is None or (batch := self.read_rows(record, piece.file)) is None:
            return None
        return rows_of(batch, piece.start - piece.file.start, piece.stop - piece.file.start)

    def read_sums(self, cell: str, file: ChunkFile) -> Sums | None:
        content = self._content(cell, file)
        return None if content is None else sums_format.decode(content)

    def made_with(self, cell: str, file: ChunkFile) -> dict[str, str] | None:
        """The CPU type and package versions that made a file."""
        content = self._content(cell, file)
        return None if content is None else parquet.made_with(content)

    def discard(self, cell: str, file: ChunkFile) -> None:
        """Remove a damaged file, whose replicates may be made again under other bounds."""
        with contextlib.suppress(OSError):
            self.chunk_path(cell, file).unlink()

    def _write(self, cell: str, file: ChunkFile, content: memoryview) -> None:
        """A file has one name, so two writers leave one copy."""
        files.write_atomically(self.chunk_path(cell, file), *files.sealed(content, _identity(cell, file)))

    def _content(self, cell: str, file: ChunkFile) -> bytes | None:
        content = files.read_if_present(self.chunk_path(cell, file))
        return content if content and files.is_sound(content, _identity(cell, file)) else None

    def _files_in(self, folder: str, sums: str = "") -> list[ChunkFile]:
        matches = filter(None, map(_CHUNK_NAME.fullmatch, self._names_in(folder)))
        return sorted(ChunkFile(int(match[1]), int(match[2]), sums) for match in matches)

    def _names_in(self, folder: str) -> list[str]:
        try:
            return os.listdir(f"{self.path}/{folder}")
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            raise MisspecError(f"cannot read {self.path / folder}: {error.strerror}") from None

    def _record_path(self, cell: str) -> Path:
        return self.path / "records" / f"{cell}.json"


def _identity(cell: str, file: ChunkFile) -> str:
    return f"{cell} {file.start:d} {file.stop:d}{file.sums}"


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
