"""The commands that read a results folder: table, radius, agreement and convergence."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .options import (
    errors_option,
    folder_argument,
    open_results,
    print_paged,
    rule_option,
    study_option,
    table_options,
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
    "--columns", help="What goes across (rule, n, a, any other axis), or a list of the summary's columns."
)
@where_option
@errors_option
@click.option("--limits/--no-limits", default=True, help="Show the limits.")
@table_options
def table(
    folder: Path,
    study: str | None,
    rules: tuple[str, ...],
    where: tuple[str, ...],
    format: str,
    style: dict[str, Any],
    **options: Any,
) -> None:
    """Print the summary of the results in DIR, for any rules."""
    from ...results.tables.style import Style

    results, listed, conditions = open_results(folder, study, rules, where)
    print_table(
        results, format, rules=listed, where=conditions, style=Style(**style), must_inform=True, **options
    )


@click.command()
@folder_argument
@study_option
@click.option("--rule", "rules", metavar="RULE", multiple=True, help="Give two. [default: narrow and wide]")
@where_option
@errors_option
@table_options
def radius(
    folder: Path,
    study: str | None,
    rules: tuple[str, ...],
    where: tuple[str, ...],
    format: str,
    style: dict[str, Any],
) -> None:
    """Find the a at which two rules' n·MSE really cross, at each n."""
    results, listed, conditions = open_results(folder, study, rules, where)
    frame = results.radius(listed, where=conditions)
    print_paged(frame, format, frame.attrs["progress"], **style)


@click.command()
@folder_argument
@study_option
@rule_option
@click.option(
    "--within", default=0.05, show_default=True, help="How far from the limit still counts, as a share."
)
@where_option
@table_options
def agreement(
    folder: Path,
    study: str | None,
    rules: tuple[str, ...],
    within: float,
    where: tuple[str, ...],
    format: str,
    style: dict[str, Any],
) -> None:
    """Find the n from which every rule's n·MSE stays near its limit."""
    results, listed, conditions = open_results(folder, study, rules, where)
    frame = results.agreement(listed, within=within, where=conditions)
    print_paged(frame, format, frame.attrs["progress"], **style)


@click.command()
@folder_argument
@study_option
@rule_option
@click.option("--limit", metavar="FILE.py:NAME", help="A limit of your own, as a function of the cell.")
@where_option
@errors_option
@table_options
def convergence(
    folder: Path,
    study: str | None,
    rules: tuple[str, ...],
    limit: str | None,
    where: tuple[str, ...],
    format: str,
    style: dict[str, Any],
) -> None:
    """Extrapolate each n·MSE to n = ∞, and say whether it agrees with its limit."""
    results, listed, conditions = open_results(folder, study, rules, where)
    frame = results.convergence(listed, limit=limit, where=conditions)
    print_paged(frame, format, frame.attrs["progress"], **style)


COMMANDS = [table, radius, agreement, convergence]
