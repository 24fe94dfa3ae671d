"""Which of a cell's files serve for which replicates, where files may overlap or be missing."""

import bisect
from collections.abc import Iterator, Sequence
from typing import NamedTuple


class ChunkFile(NamedTuple):
    """A file of rows or, if `sums` says which, of sums."""

    start: int
    stop: int
    sums: str = ""


class Piece(NamedTuple):
    """Some consecutive replicates, and the file that has them, if one does."""

    start: int
    stop: int
    file: ChunkFile | None = None

    @property
    def size(self) -> int:
        return self.stop - self.start

    @property
    def is_sums(self) -> bool:
        """If so it is its whole file, and cannot be cut."""
        return self.file is not None and bool(self.file.sums)


def pieces(files: Sequence[ChunkFile], stop: int) -> Iterator[Piece]:
    """Each replicate before `stop` once, in order. Sums serve before rows, as they are quicker to read."""
    longest_sums = {file.start: file for file in sorted(files) if file.sums and file.stop <= stop}
    sums_starts = [*longest_sums, stop]
    rows_ahead = sorted((file for file in files if not file.sums), reverse=True)
    start, farthest = 0, ChunkFile(0, 0)
    while start < stop:
        while rows_ahead and rows_ahead[-1].start <= start:
            farthest = max(farthest, rows_ahead.pop(), key=lambda file: file.stop)
        end = sums_starts[bisect.bisect_right(sums_starts, start)]
        if file := longest_sums.get(start):
            piece = Piece(start, file.stop, file)
        elif farthest.stop > start:
            piece = Piece(start, min(farthest.stop, end), farthest)
        else:
            piece = Piece(start, min(rows_ahead[-1].start, end) if rows_ahead else end)
        yield piece
        start = piece.stop
