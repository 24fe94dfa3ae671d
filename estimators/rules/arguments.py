"""The arguments of rules: their ranges, and `scale`, which every rule takes."""

from dataclasses import replace
from numbers import Real

from ..errors import MisspecError, unknown
from ..specs.calls import Call

_RANGES = {
    "m": (0, 1000),
    "c": (0, 1),
    "eps": (1e-12, 1),
    "sigma": (0, 1e6),
    "n": (1, 1e12),
    "r": (0, 0.9999),
}
_OWN_RANGES = {
    ("qhat", "eps"): (1e-12, 0.999),
    ("uniform", "m"): (1e-6, 100),
    ("bickel", "m"): (1e-6, 100),
    ("tanh", "m"): (0, 100),
    ("minimax", "m"): (0, 10),
}


def check_ranges(call: Call) -> None:
    for key, value in call.arguments.items():
        low, high = _OWN_RANGES.get((call.name, key), _RANGES[key])
        if isinstance(value, bool) or not isinstance(value, Real) or not low <= value <= high:
            raise MisspecError(f"{call.name} needs {key} between {low:g} and {high:g}, not {value!r}")


def split_scale(call: Call) -> tuple[Call, bool]:
    """The call without its scale, and whether that was the log scale. A number is the rule's own argument."""
    scale = call.arguments.get("scale")
    if not isinstance(scale, str):
        return call, False
    if scale not in ("log", "linear"):
        raise unknown("scale", scale, ("log", "linear"))
    others = {key: value for key, value in call.arguments.items() if key != "scale"}
    return replace(call, arguments=others), scale == "log"


def named(call: Call, log_scale: bool) -> Call:
    """The call with its scale put back."""
    return replace(call, arguments=call.arguments | {"scale": "log"}) if log_scale else call
