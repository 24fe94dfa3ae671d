"""A clear message for when a library's release changes the private interfaces that misspec relies on."""

import contextlib
import operator
from collections.abc import Iterator
from importlib import metadata

from ...errors import MisspecError

# The first release of each that the tests have not run with.
_UNTRIED = {"numba": "0.69", "joblib": "1.7"}


@contextlib.contextmanager
def relying_on(library: str) -> Iterator[None]:
    """Around code that uses the library's internals, and that nothing else could make fail."""
    try:
        yield
    except (ImportError, AttributeError, TypeError) as error:
        raise MisspecError(
            f"this misspec does not work with {library} {metadata.version(library)} ({error}): "
            f'upgrade misspec, or pip install "{library}<{_UNTRIED[library]}"'
        ) from error


def require(owner: object, *names: str) -> None:
    """Raise AttributeError now for what would otherwise be missed late, or never."""
    operator.attrgetter(*names)(owner)
