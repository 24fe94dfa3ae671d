"""The commands that read a results folder: table, radius, agreement and convergence."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .options import (
    folder_argument,
    format_option,
    open_results,
    print_frame,
    rule_option,
    study_option,
    where_option,
)

if TYPE_CHECKING:
    from ...results.results import Results


def print_table(results: "Results", format: str, **options: Any) -> None:
    from ...results.tables.summary_table import summary_table

    table, aside = summary_table(results, format, **options)
    click.echo(table, nl=False)
    for note in aside:
        click.echo(note, err=True)


@click.command()
@folder_argument
@study_option
@rule_option
@click.option(
    "--measure",
    default="n_mse",
    show_default=True,
    help="One that `misspec list measures` names, FILE.py:NAME, or any numeric column of the summary.",
)
@click.option(
    "--interval", "intervals", metavar="FILE.py:NAME", multiple=True, help="A kind of interval of your own."
)
@click.option("--predictions/--no-predictions", default=True, help="Show the prediction for each n.")
@click.option("--reference", metavar="RULE", help="What difference and ratio compare with. [default: wide]")
@click.option(
    "--columns", help="What goes across (rule, n, a, z, any other axis), or a list of the summary's columns."
)
@where_option
@format_option
def table(
    folder: Path,
    study: str | None,
    rules: tuple[str, ...],
    where: tuple[str, ...],
    format: str,
    **options: Any,
) -> None:
    """Print the summary of the results in DIR, for any rules."""
    results, listed, conditions = open_results(folder, study, rules, where)
    print_table(results, format, rules=listed, where=conditions, **options)


@click.command()
@folder_argument
@study_option
@click.option("--rule", "rules", metavar="RULE", multiple=True, help="Give two. [default: narrow and wide]")
@where_option
@format_option
def radius(
    folder: Path, study: str | None, rules: tuple[str, ...], where: tuple[str, ...], format: str
) -> None:
    """Find the a at which two rules' n·MSE really cross, at each n."""
    from ...results.analysis.radius import for_reading

    results, listed, conditions = open_results(folder, study, rules, where)
    frame = results.radius(listed, where=conditions)
    shown, notes = (frame, frame.attrs["progress"]) if format == "csv" else for_reading(frame)
    print_frame(shown, format, notes)


@click.command()
@folder_argument
@study_option
@rule_option
@click.option(
    "--within", default=0.05, show_default=True, help="How far from the limit still counts, as a share."
)
@where_option
@format_option
def agreement(
    folder: Path,
    study: str | None,
    rules: tuple[str, ...],
    within: float,
    where: tuple[str, ...],
    format: str,
) -> None:
    """Find the n from which every rule's n·MSE stays near its limit."""
    from ...results.analysis.agreement import agreement_page
    from ...results.tables.formats import render_page

    results, listed, conditions = open_results(folder, study, rules, where)
    frame = results.agreement(listed, within=within, where=conditions)
    if format == "csv":
        print_frame(frame, format, frame.attrs["progress"])
    else:
        click.echo(render_page(agreement_page(frame), format), nl=False)


@click.command()
@folder_argument
@study_option
@rule_option
@click.option("--limit", metavar="FILE.py:NAME", help="A limit of your own, as a function of the cell.")
@where_option
@format_option
def convergence(
    folder: Path,
    study: str | None,
    rules: tuple[str, ...],
    limit: str | None,
    where: tuple[str, ...],
    format: str,
) -> None:
    """Extrapolate each n·MSE to n = ∞, and say whether it agrees with its limit."""
    from ...results.analysis.convergence import for_reading

    results, listed, conditions = open_results(folder, study, rules, where)
    frame = results.convergence(listed, limit=limit, where=conditions)
    shown, notes = (frame, frame.attrs["progress"]) if format == "csv" else for_reading(frame)
    print_frame(shown, format, notes)


COMMANDS = [table, radius, agreement, convergence]
