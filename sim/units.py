"""Durations and sizes, as people write and read them."""

import math
import re

from ..estimators.errors import MisspecError

_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_FEWEST_BARE_BYTES = 10_000  # a smaller number was surely meant in other units
_PART = r"(\d+\.?\d*|\.\d+)\s*(d|days?|h|hours?|hrs?|m|mins?|minutes?|s|secs?|seconds?)\s*"


def parse_duration(given: str | float) -> float:
    """Seconds, from a number or from text such as 90s, 1h30m or SLURM's 08:00:00."""
    text = str(given).strip().lower()
    text = re.sub(r"^(\d+):(\d\d):(\d\d)$", r"\1h\2m\3s", re.sub(r"^[\d.]+$", r"\g<0>s", text))
    seconds = 0.0
    if re.fullmatch(f"(?:{_PART})+", text):
        seconds = sum(float(amount) * _SECONDS[unit[0]] for amount, unit in re.findall(_PART, text))
    if seconds <= 0:
        raise MisspecError(f"cannot read the time {given!r}: write it as in 90s, 45m, 8h or 1h30m")
    return seconds


def parse_size(given: object) -> float:
    """Bytes, from a number or from text such as 500MB, 2.5 GB or 1GiB; "all" is infinitely many."""
    text = str(given).strip().lower()
    if text == "all":
        return math.inf
    if isinstance(given, int | float) and not isinstance(given, bool) and given >= 0:
        text = f"{given:f}" if math.isfinite(given) else ""
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?)b?|(b|bytes))?", text)
    if not found:
        raise MisspecError(f'cannot read the size {given!r}: write it as in "500MB" or "10GB", or "all"')
    amount, prefix, is_binary, unit = found.groups()
    if not prefix and not unit and 0 < float(amount) < _FEWEST_BARE_BYTES:
        raise MisspecError(f'the size {given!r} has no unit: write it as in "{float(amount):g}GB"')
    return float(amount) * (1024 if is_binary else 1000) ** " kmgt".index(prefix or " ")


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{math.ceil(seconds)} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
