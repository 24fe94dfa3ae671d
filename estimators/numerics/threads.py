"""Linear algebra on one thread. The matrices are small, and on a busy machine threads mostly wait."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


@contextmanager
def one_thread() -> Iterator[None]:
    with _controller().limit(limits=1, user_api="blas"):
        yield


@cache
def _controller() -> ThreadpoolController:
    """Finding the libraries takes longer than many of the problems."""
    return ThreadpoolController()
