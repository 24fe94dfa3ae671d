"""Commands that run studies and look after their folders: run, status, verify, sample, list."""

import contextlib
import gc
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...estimators.errors import MisspecError, unknown
from .options import folder_argument, format_option, print_frame, study_option

if TYPE_CHECKING:
    from ...results.results import Results
    from ..execution.running import Session
    from ..studies.study import Study


def _values(_context: Any, _option: Any, text: str | None) -> list[Any] | None:
    return None if text is None else [_value(None, None, item.strip()) for item in text.split(",")]


def _value(_context: Any, _option: Any, text: str | None) -> Any:
    """A number, so that the saved study has one. Other text is left for the study to refuse."""
    from ..studies.values import Written

    for kind in (int, Written) if text else ():
        with contextlib.suppress(ValueError):
            return kind(str(text))
    return text


def _repeated(_context: Any, _option: Any, given: tuple[str, ...]) -> list[str] | None:
    return list(given) or None


@click.command()
@click.argument("source", metavar="STUDY")
@click.option("--out", metavar="DIR", help="The results folder.  [default: runs/<name>]")
@click.option(
    "--jobs", type=int, metavar="N", help="Cores to use.  [default: all that affinity and SLURM allow]"
)
@click.option("--replicates", callback=_value, metavar="R", help="Replicates in each cell.")
@click.option(
    "--precision", callback=_value, metavar="SE", help="Stop a cell once its risks have this standard error."
)
@click.option("--n", callback=_values, metavar="LIST", help="Sample sizes, as in 50,200.")
@click.option("--a", callback=_values, metavar="LIST", help="Departures as a = δ/κ, as in 0,1,2.")
@click.option("--delta", callback=_values, metavar="LIST", help="Departures as δ.")
@click.option("--gamma", callback=_values, metavar="LIST", help="Departures as a fixed γ.")
@click.option("--rule", "rules", multiple=True, callback=_repeated, help="A rule; repeat for more.")
@click.option(
    "--estimand", "estimands", multiple=True, callback=_repeated, help="An estimand; repeat for more."
)
@click.option("--z", help="The test statistic: lr, wald_narrow, known, score or hausman.")
@click.option("--seed", callback=_value, metavar="N", help="The seed of all random streams.")
@click.option("--keep", metavar="SIZE", help="Disk for rows, as in 2GB, or all.  [default: 10GB]")
@click.option("--max-time", metavar="TIME", help="Stop within this time, as in 90s, 45m or 8h.")
@click.option("--shard", metavar="I/K", help="Do part I of K, with I from 1.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--dry-run", is_flag=True, help="Only show the cells, time and disk that it would take.")
@format_option
def run(
    source: str,
    out: str | None,
    jobs: int | None,
    max_time: str | None,
    shard: str | None,
    scheduler: str | None,
    dry_run: bool,
    format: str,
    **keys: Any,
) -> None:
    """Run or resume a study, and print its table.

    STUDY is a study file, a built-in study, or a scenario with --n and --a. Options override its keys.
    """
    from ..execution.supervision import Abandoned, Supervisor

    def start() -> Any:
        running = _import_engine()
        study = _study(source, {key: value for key, value in keys.items() if value is not None})
        if dry_run:
            return running.dry_run(study, out, jobs=jobs, shard=shard)
        return running.Session(study, out, jobs, shard, scheduler, supervisor, progress=True)

    with Supervisor(max_time) as supervisor:
        try:
            started = supervisor.watch(start, lambda: supervisor.signal is not None)
        except Abandoned:
            click.echo("Interrupted before anything was written.", err=True)
        else:
            if dry_run:
                print_frame(started.table, format, started.notes)
            else:
                _print_run(started, format)
    code = 128 + supervisor.signal if supervisor.signal else 0
    if supervisor.left_work_running:
        os._exit(code)  # Shutting Python down under a running compiler could hang or crash.
    if code:
        sys.exit(code)


def _import_engine() -> Any:
    """Imports make many objects that live for good, and looking among them for garbage slows start-up."""
    gc.disable()
    try:
        from ..execution import running
    finally:
        gc.freeze()
        gc.enable()
    return running


def _print_run(session: "Session", format: str) -> None:
    def present(results: "Results") -> tuple[str, list[str]]:
        table = results.table(format, session.measure, predictions=session.has_time_to_predict)
        return table, results.notes() if format == "csv" else []

    shown = session.run(present)
    table, notes = shown or ("", [])
    click.echo(table, nl=False)
    click.echo("\n".join([*notes, session.ending]), err=True)


def _study(source: str, keys: dict[str, Any]) -> "Study":
    from ...results.summary.selection import split_list
    from ...scenarios.catalogue import BUILT_IN
    from ...scenarios.record import DEPARTURES
    from ..studies.study import Study, built_in_studies

    for key in keys.keys() & {"rules", "estimands"}:
        keys[key] = [item for given in keys[key] for item in split_list(given)]
    studies = built_in_studies()
    if not Path(source).is_file() and (source.partition("(")[0] in BUILT_IN or ".py:" in source):
        if "n" not in keys or not keys.keys() & DEPARTURES:
            raise MisspecError(f"{source} is a scenario, so it needs a grid, as in --n 50,200 --a 0,1,2")
        return Study(scenario=source, **keys)
    if source.isidentifier() and source not in studies and not Path(source).exists():
        files = [path.name for path in Path().glob("*.toml")]
        raise unknown("study or scenario", source, [*files, *studies, *BUILT_IN])
    study = Study.read(source)
    return study.replace(**keys) if keys else study


@click.command()
@folder_argument
@study_option
@format_option
def status(folder: Path, study: str | None, format: str) -> None:
    """Show what is done, missing, skipped or damaged."""
    from ..folders.survey import Survey

    survey = Survey.of(folder, study)
    print_frame(survey.table, format, survey.notes)


@click.command()
@folder_argument
@click.option("--chunks", default=5, show_default=True, help="How many chunks to remake.")
@study_option
@format_option
def verify(folder: Path, study: str | None, chunks: int, format: str) -> None:
    """Remake a few chunks from the folder's own inputs and compare them. Exits with 1 if any is wrong."""
    from ..folders import remaking

    table = remaking.verify(folder, chunks, study)
    wrong = sum(result not in remaking.SOUND_RESULTS for result in table["result"])
    verdict = f"{wrong} of {len(table)} chunks failed." if wrong else "Every chunk that was remade agrees."
    if not wrong and (left := list(table["result"]).count("not remade")):
        verdict += f" {left} of {len(table)} are sound, but from a release that this one cannot repeat."
    print_frame(table, format, [verdict])
    if wrong:
        sys.exit(1)


@click.command(context_settings={"default_map": {"format": "csv"}})
@folder_argument
@click.option(
    "--cell", required=True, help="The cell's id, or its first digits; `misspec status` lists them."
)
@click.option("--replicate", required=True, type=int, help="The replicate, counted from 0.")
@format_option
def sample(folder: Path, cell: str, replicate: int, format: str) -> None:
    """Print one replicate's data, ready for `misspec fit`."""
    from ..folders import remaking

    print_frame(remaking.sample(folder, cell, replicate), format)


@click.command("list")
@click.argument("kind", required=False)
@format_option
def list_names(kind: str | None, format: str) -> None:
    """List the built-in scenarios, estimands, rules, measures and studies, or one KIND of them."""
    from ..studies.listing import catalogue

    print_frame(catalogue(kind), format)


COMMANDS = [run, status, verify, sample, list_names]
