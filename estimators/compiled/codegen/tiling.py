"""Cuts a long loop into short ones, run in turn over a tile of observations.

A CPU overlaps the turns of a loop only as far as it can queue their waiting steps. Behind an exp or
a log nearly every step waits, so ending the loop there makes the whole faster.
"""

import re
from collections.abc import Collection, Mapping

from .precision import FLOAT64, PAIRS, Precision

_TILE = 32
# Loads and truth values are made again rather than kept.
_AGAIN = re.compile(r"^(\w+\()+\w+\[.*\]\)+$|^v\d+ ([<>]=?|[=!]=|[&|]) v\d+$|^~")


def tiled(
    steps: Mapping[str, str],
    slow: Collection[str],
    carried: Collection[str],
    precision: Precision,
    restarts: Mapping[str, str],
) -> list[str]:
    """Source that assigns each of `steps` in order, for each i. A loop ends with those that are `slow`.

    Those that are `carried` are read in the next turn of the first loop, so they must be set in it.
    A pair that holds one row twice is a tile of its own, after which `restarts` take the copy out.
    """
    place: dict[str, int] = {}
    for target, code in steps.items():
        place[target] = max(
            (place[name] + (name in slow) for name in _names(code) if name in place), default=0
        )
    if any(place[name] for name in carried):
        place = dict.fromkeys(place, 0)
    bodies: list[dict[str, str]] = [{} for _ in range(max(place.values()) + 1)]
    kept: dict[str, None] = {}

    def add(target: str, loop: int) -> None:
        for name in _names(steps[target]):
            if place.get(name, loop) < loop and name not in bodies[loop]:
                if _AGAIN.search(steps[name]):
                    add(name, loop)
                else:
                    kept[name] = None
                    bodies[loop][name] = f"kept_{name}[i - first]"
        bodies[loop][target] = steps[target]

    for target, loop in place.items():
        add(target, loop)
    for name in kept:
        bodies[place[name]][f"kept_{name}[i - first]"] = (
            name if precision == FLOAT64 else f"{precision.cast}({name})"
        )
    tile = _TILE if len(bodies) > 1 else "(n + 1)"
    start, end = (f"(n & 1) * (1 - {tile})", "pair_count(n)") if precision == PAIRS else ("0", "n")
    lines = [f"kept_{name} = {precision.scratch}({tile})" for name in kept]
    lines.append(f"for first in range({start}, {end}, {tile}):")
    for body in bodies:
        lines.append(f"    for i in range(greater(first, 0), lesser(first + {tile}, {end})):")
        lines += [f"        {target} = {code}" for target, code in body.items()]
    if precision == PAIRS:
        lines.append("    repeated = in_second_row(first < 0)")
        lines += [f"    {total} = {code}" for total, code in restarts.items()]
    return lines


def _names(code: str) -> list[str]:
    return re.findall(r"\bv\d+\b", code)
