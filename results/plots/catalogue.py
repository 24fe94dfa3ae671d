"""Which figures a results folder has, and their names."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from matplotlib.figure import Figure

from ...estimators.errors import MisspecError, unknown
from ...estimators.specs.user_code import named_or_given
from ..summary.frames import SETTING
from ..summary.measure import Measure
from ..summary.measures import BY_NAME
from . import curves, distributions
from .marks import NoFigure
from .nested_loop import nested_loop
from .rules import rules
from .style import FORMATS, save_figure, styled
from .subject import Subject, by_scenario
from .zip_plot import zip_plot

Kind = str | Measure


@dataclass(frozen=True)
class Painter:
    """A kind of figure. `one_for` says what it is drawn for: by default each setting and estimand."""

    name: str
    draw: Callable[..., Figure]
    is_usual: bool = True  # drawn when no kind is named
    takes_axis: bool = False
    takes_measure: bool = False
    one_for: Literal["estimand", "setting", "scenario"] = "estimand"


KINDS = {
    each.name: each
    for each in (
        Painter("rules", rules, takes_axis=True, takes_measure=True),
        Painter("risk", curves.risk, takes_axis=True),
        Painter("gap", curves.gap),
        Painter("radius", curves.radius),
        Painter("errors", distributions.errors),
        Painter("z", distributions.z, one_for="setting"),
        Painter("coverage", curves.coverage, takes_axis=True),
        Painter("status", distributions.status, one_for="setting"),
        Painter("least_coverage", curves.least_coverage, is_usual=False),
        Painter("nested_loop", nested_loop, is_usual=False, takes_measure=True, one_for="scenario"),
        Painter("zip", zip_plot, is_usual=False),
    )
}


def figures(
    about: Sequence[Subject], kinds: Sequence[Kind] = (), measure: Kind | None = None
) -> Iterator[tuple[str, Figure]]:
    """Each figure of the given kinds, or of all kinds that the study allows, with a name fit for a file."""
    return ((name, figure) for _, name, figure in figures_by_subject(about, kinds, measure))


def figures_by_subject(
    about: Sequence[Subject], kinds: Sequence[Kind] = (), measure: Kind | None = None
) -> Iterator[tuple[Subject, str, Figure]]:
    """A kind that was asked for and that no subject has is an error, after the others are drawn."""
    across = about[0].across if about else None
    painters = _painters(kinds, measure, across)
    names, drawn, causes = Counter[str](), set(), {}
    for subject, painter in _jobs(about, painters):
        try:
            with styled(subject.look):
                figure = painter.draw(subject)
        except NoFigure as cause:
            causes.setdefault(painter.name, cause)
            continue
        name = _file_name(subject, painter)
        names[name] += 1
        drawn.add(painter.name)
        yield subject, name + (f"-{names[name]}" if names[name] > 1 else ""), figure
    for painter in painters if kinds or measure or across else ():
        if painter.name not in drawn:
            cause = causes.get(painter.name, "it needs a cell with replicates")
            raise MisspecError(f"there is no {painter.name} figure to draw: {cause}")


def _painters(kinds: Sequence[Kind], measure: Kind | None, across: str | None) -> list[Painter]:
    if not kinds and not measure and not across:
        return [each for each in KINDS.values() if each.is_usual]
    painters = list(
        {each.name: each for each in map(_painter, kinds or ["rules" if measure else "risk"])}.values()
    )
    if across and (fixed := [each.name for each in painters if not each.takes_axis]):
        raise MisspecError(
            f"only a measure or `rules` can be drawn across an axis, and {fixed[0]} is neither"
        )
    if measure is None:
        return painters
    if not any(each.takes_measure for each in painters):
        raise MisspecError(f"only rules and nested_loop take a measure; {painters[0].name} has its own")
    chosen = _measure(measure, "measure", BY_NAME)
    return [
        replace(each, name=f"{each.name}-{chosen.name}", draw=partial(each.draw, measure=chosen))
        if each.takes_measure
        else each
        for each in painters
    ]


def _painter(kind: Kind) -> Painter:
    if isinstance(kind, str) and kind.replace("-", "_") in KINDS:
        return KINDS[kind.replace("-", "_")]
    measure = _measure(kind, "kind of figure", [*KINDS, *BY_NAME])
    draw = partial(curves.of_measure, measure=measure)
    return Painter(measure.name, draw, takes_axis=True, one_for="setting" if measure.same_for else "estimand")


def _measure(spec: Kind, what: str, valid: Sequence[str] | dict[str, Measure]) -> Measure:
    if isinstance(spec, str) and spec not in BY_NAME and ".py:" not in spec:
        raise unknown(what, spec, valid)
    return named_or_given(spec, Measure, BY_NAME.values())


def _jobs(about: Sequence[Subject], painters: Sequence[Painter]) -> Iterator[tuple[Subject, Painter]]:
    seen = set()
    for subject in about:
        for painter in painters:
            key = (painter.name, *subject.where["cell"])
            if painter.one_for == "estimand" or (painter.one_for == "setting" and key not in seen):
                seen.add(key)
                yield subject, painter
    for painter in painters:
        if about and painter.one_for == "scenario":
            yield from ((subject, painter) for subject in by_scenario(about))


def _file_name(subject: Subject, painter: Painter) -> str:
    keys = ["scenario"] if painter.one_for == "setting" else ["scenario", "estimand"]
    words = [*painter.name.split("-"), *(subject.rows[key].iloc[0] for key in keys if key != subject.across)]
    return "-".join(re.sub(r"[^a-z0-9_]+", "_", word.lower()).strip("_")[:60] for word in words)


def only_figure(about: Sequence[Subject], kind: Kind, measure: Kind | None = None) -> Figure:
    made = figures_by_subject(about, [kind], measure)
    first, _, figure = next(made)
    if second := next(made, None):
        heads = first.rows.iloc[0], second[0].rows.iloc[0]
        differing = [key for key in ("estimand", *SETTING, "truth") if heads[0][key] != heads[1][key]]
        example = next((f", as in {key}={head[key]}" for key in differing for head in heads if head[key]), "")
        raise MisspecError(
            f"there are several {_painter(kind).name} figures, one for each setting and estimand: "
            f"choose one with `where`{example}"
        )
    return figure


def save_figures(
    about: Sequence[Subject], out: Path, kinds: Sequence[Kind], format: str, measure: Kind | None = None
) -> Iterator[Path]:
    """Write figures into the folder `out`, or one figure to the file `out`."""
    if out.suffix.lower().removeprefix(".") in FORMATS:
        if len(kinds) > 1:
            raise MisspecError(f"{out} can hold one kind of figure; give a folder for more")
        save_figure(only_figure(about, kinds[0] if kinds else "rules" if measure else "risk", measure), out)
        yield out
        return
    if re.fullmatch(r"\.(jpe?g|gif|tiff?|eps|ps|webp)", out.suffix.lower()):
        raise unknown("figure format", out.suffix[1:], FORMATS)
    for name, figure in figures(about, kinds if about else kinds or ["risk"], measure):
        save_figure(figure, out / f"{name}.{format}")
        yield out / f"{name}.{format}"
