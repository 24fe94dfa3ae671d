"""The one kind of error that bad input raises."""

import difflib
import re
from collections.abc import Collection, Iterable

# A slip of the keyboard leaves this share of two names in common, and at most this many letters unmatched.
_LEAST_LIKENESS, _MOST_UNMATCHED = 0.75, 4
_SHORTEST_ABBREVIATION = 3


class MisspecError(ValueError):
    """Bad input. The message is one line that names the cause."""


def check_known(kind: str, names: Iterable[object], valid: Collection[str]) -> None:
    """Refuse the first of `names` that is not among `valid`."""
    for name in names:
        if name not in valid:
            raise unknown(kind, name, valid)


def unknown(kind: str, name: object, valid: Iterable[str]) -> MisspecError:
    """The error for a name that is not among `valid`, with the nearest one if any is near."""
    options = list(dict.fromkeys(valid))
    if not options:
        return MisspecError(f"unknown {kind} {name!r}; there are none to choose from")
    near = near_names(str(name), options)
    offer = f"; did you mean {near[0]!r}?" if near else ""
    return MisspecError(f"unknown {kind} {name!r}{offer} (valid: {', '.join(options)})")


def near_names(name: str, options: Iterable[str]) -> list[str]:
    """The options that someone who typed `name` may well have meant, the likeliest first."""
    typed = name.strip().casefold()
    near = [each for each in options if _is_slip(typed, each.casefold()) or _is_part(typed, each.casefold())]
    return sorted(near, key=lambda each: -_likeness(typed, each.casefold()))


def _likeness(first: str, second: str) -> float:
    return difflib.SequenceMatcher(None, first, second, autojunk=False).ratio()


def _is_slip(typed: str, option: str) -> bool:
    if abs(len(typed) - len(option)) > _MOST_UNMATCHED:
        return False
    likeness = _likeness(typed, option)
    unmatched = round((1 - likeness) * (len(typed) + len(option)))
    # In a very short name, one letter doubled or out of place leaves little in common.
    return unmatched <= _MOST_UNMATCHED and (likeness >= _LEAST_LIKENESS or set(typed) == set(option))


def _is_part(typed: str, option: str) -> bool:
    """Whether `typed` abbreviates the option or a word of it, or has the option among its own words."""
    stem = typed.removesuffix("s")  # as in reps
    if min(len(stem), len(option)) < _SHORTEST_ABBREVIATION:
        return False
    abbreviates = re.search(rf"(^|[\W_]){re.escape(stem)}", option)
    includes = re.search(rf"(^|[\W_]){re.escape(option)}($|[\W_])", typed)
    return bool(abbreviates or includes)
