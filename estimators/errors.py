"""The one kind of error that bad input raises."""

import difflib
from collections.abc import Collection, Iterable


class MisspecError(ValueError):
    """Bad input. The message is one line that names the cause."""


def check_known(kind: str, names: Iterable[object], valid: Collection[str]) -> None:
    """Refuse the first of `names` that is not among `valid`."""
    for name in names:
        if name not in valid:
            raise unknown(kind, name, valid)


def unknown(kind: str, name: object, valid: Iterable[str]) -> MisspecError:
    """The error for a name that is not among `valid`, with the nearest one that is."""
    by_folded = {option.casefold(): option for option in valid}
    if not by_folded:
        return MisspecError(f"unknown {kind} {name!r}; there are none to choose from")
    (nearest,) = difflib.get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0)
    choices = ", ".join(by_folded.values())
    return MisspecError(f"unknown {kind} {name!r}; did you mean {by_folded[nearest]!r}? (valid: {choices})")
