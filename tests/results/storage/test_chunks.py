import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from misspec.results.storage.chunks import MOST_ROWS, Grid, chunk_size
from misspec.results.storage.pieces import ChunkFile, pieces

SEEDED = settings(derandomize=True, max_examples=100, deadline=None)


@SEEDED
@given(st.integers(2, 10**8), st.integers(1, 100_000), st.integers(0, 50_000))
def test_chunks_tile_the_replicates_and_do_not_move_when_more_are_asked_for(n, replicates, more):
    grid = Grid(chunk_size(n))
    bounds = list(grid.cut(0, replicates))
    assert (bounds[0][0], bounds[-1][1]) == (0, replicates)
    assert all(first[1] == second[0] for first, second in itertools.pairwise(bounds))
    assert list(grid.cut(0, replicates + more))[: len(bounds) - 1] == bounds[:-1]
    assert max(stop - start for start, stop in bounds) * n <= max(32_000_000, 10 * n)


def test_round_counts_end_on_a_bound():
    for n, replicates in itertools.product((20, 200, 5000, 10**6), (2000, 10**4, 10**5, 10**10)):
        assert Grid(chunk_size(n)).is_bound(replicates)


@SEEDED
@given(st.integers(2, 10**7), st.integers(0, 10**10), st.integers(1, 100), st.sampled_from([None, MOST_ROWS]))
def test_a_stretch_is_whole_chunks_and_the_same_from_anywhere_in_it(n, replicate, fineness, longest):
    grid = Grid(chunk_size(n))
    stretch = grid.stretch(replicate, fineness, longest)
    assert grid.is_bound(stretch.stop)
    assert grid.stretch(stretch.stop - 1, fineness, longest) == stretch
    assert 0 < stretch.stop - replicate <= max(grid.size, replicate // fineness)


@SEEDED
@given(
    st.lists(st.tuples(st.integers(0, 60), st.integers(1, 20), st.sampled_from(["", "key"]))),
    st.integers(1, 70),
)
def test_pieces_have_each_replicate_once_and_lack_none_that_has_a_row(spans, stop):
    files = [ChunkFile(start, start + size, sums) for start, size, sums in spans]
    found = list(pieces(files, stop))
    assert [r for piece in found for r in range(piece.start, piece.stop)] == list(range(stop))
    with_rows = {r for file in files if not file.sums for r in range(file.start, file.stop)}
    for piece in found:
        if piece.file is None:
            assert with_rows.isdisjoint(range(piece.start, piece.stop))
        elif piece.is_sums:
            assert piece[:2] == piece.file[:2]
        else:
            assert piece.file.start <= piece.start < piece.stop <= piece.file.stop
