"""Which figures a results folder has, and their names."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from ...estimators.errors import MisspecError, unknown
from ...estimators.specs.user_code import named_or_given
from ..summary.measure import Measure
from ..summary.measures import BY_NAME
from . import curves, distributions
from .style import FORMATS, save_figure, styled
from .subject import Subject

Kind = str | Measure
KINDS: dict[str, Callable[[Subject], Figure | None]] = {
    "risk": curves.risk,
    "gap": curves.gap,
    "radius": curves.radius,
    "errors": distributions.errors,
    "z": distributions.z,
    "coverage": curves.coverage,
    "least_coverage": curves.least_coverage,
    "status": distributions.status,
}
_ONE_FOR_ALL_ESTIMANDS = ("z", "status")
_NEEDS = {
    "gap": "a finite n·MSE with a limit",
    "radius": "a grid of a that brackets a crossing",
    "coverage": "a study with `intervals = 0.9`",
    "least_coverage": "a grid of a, and `intervals = 0.9`",
}


def figures(about: Sequence[Subject], kinds: Sequence[Kind] = ()) -> Iterator[tuple[str, Figure]]:
    """Each figure of the given kinds, or of all kinds that the study allows, with a name fit for a file."""
    return ((name, figure) for _, name, figure in figures_by_subject(about, kinds))


def figures_by_subject(
    about: Sequence[Subject], kinds: Sequence[Kind] = ()
) -> Iterator[tuple[Subject, str, Figure]]:
    painters = dict(map(_painter, kinds)) or {kind: KINDS[kind] for kind in KINDS if kind != "least_coverage"}
    if about and about[0].across:
        painters = painters if kinds else {"risk": curves.risk}
        if fixed := painters.keys() & (KINDS.keys() - {"risk", "coverage"}):
            raise MisspecError(f"only a measure can be drawn across an axis, and {min(fixed)} is none")
    names, seen, drawn = Counter[str](), set(), set()
    for subject in about:
        head = subject.rows.iloc[0]
        for kind, draw in painters.items():
            is_shared = kind in _ONE_FOR_ALL_ESTIMANDS
            if is_shared and (kind, *subject.where["cell"]) in seen:
                continue
            seen.add((kind, *subject.where["cell"]))
            with styled():
                figure = draw(subject)
            if figure is not None:
                words = [kind, head.scenario, *([] if is_shared else [head.estimand])]
                name = "-".join(re.sub(r"[^a-z0-9_]+", "_", word.lower()).strip("_")[:60] for word in words)
                names[name] += 1
                drawn.add(kind)
                yield subject, name + (f"-{names[name]}" if names[name] > 1 else ""), figure
    if kinds and not drawn:
        first = next(iter(painters))
        needs = _NEEDS.get(first, "a cell with replicates") if about else "a cell with replicates"
        raise MisspecError(f"there is no {first} figure to draw: it needs {needs}")


def _painter(kind: Kind) -> tuple[str, Callable[[Subject], Figure | None]]:
    if isinstance(kind, str) and kind in KINDS:
        return kind, KINDS[kind]
    if isinstance(kind, str) and kind not in BY_NAME and ".py:" not in kind:
        raise unknown("kind of figure", kind, KINDS | BY_NAME)
    measure = named_or_given(kind, Measure, BY_NAME.values())
    return measure.name, partial(curves.of_measure, measure=measure)


def only_figure(about: Sequence[Subject], kind: Kind) -> Figure:
    made = figures(about, [kind])
    _, first = next(made)
    if next(made, None):
        raise MisspecError(
            f"there are several {_painter(kind)[0]} figures, one for each setting and estimand: "
            f"choose one with `where`, as in estimand={about[0].where['estimand']}"
        )
    return first


def save_figures(about: Sequence[Subject], out: Path, kinds: Sequence[Kind], format: str) -> Iterator[Path]:
    """Write figures into the folder `out`, or one figure to the file `out`."""
    if out.suffix.lower().removeprefix(".") in FORMATS:
        if len(kinds) > 1:
            raise MisspecError(f"{out} can hold one kind of figure; give a folder for more")
        save_figure(only_figure(about, kinds[0] if kinds else "risk"), out)
        yield out
        return
    if re.fullmatch(r"\.(jpe?g|gif|tiff?|eps|ps|webp)", out.suffix.lower()):
        raise unknown("figure format", out.suffix[1:], FORMATS)
    for name, figure in figures(about, kinds if about else ["risk"]):
        save_figure(figure, out / f"{name}.{format}")
        yield out / f"{name}.{format}"
