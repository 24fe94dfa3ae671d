"""The commands that draw a results folder: plot and report."""

from pathlib import Path
from typing import Any

import click

from .options import (
    figure_format_option,
    folder_argument,
    open_results,
    rule_option,
    study_option,
    where_option,
)


@click.command()
@folder_argument
@study_option
@click.option(
    "--kind",
    "kinds",
    metavar="KIND",
    multiple=True,
    help="rules, risk, gap, radius, errors, z, coverage, status, least_coverage, nested_loop, zip "
    "or a measure; repeatable. [default: the first eight, where the study allows]",
)
@click.option(
    "--measure",
    metavar="NAME",
    help="What rules and nested_loop show, such as n_mse. [default: ratio, to wide]",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help="A folder, or a file for a single figure. [default: DIR/figures]",
)
@click.option(
    "--across", metavar="AXIS", help="Draw a measure against this axis, such as n, z, estimand or share."
)
@figure_format_option("--format")
@rule_option
@where_option
@click.option(
    "--width",
    metavar="LENGTH",
    help="As in 84mm, 3.3in or 240pt, or column or page. [default: column, or page for many panels]",
)
@click.option("--height", metavar="LENGTH", help="[default: what the panels need]")
@click.option("--title", help="In place of the figure's own; '' leaves it out.")
@click.option("--xlabel", help="The label of the horizontal axis.")
@click.option("--ylabel", help="The label of the vertical axis.")
@click.option(
    "--name", "names", metavar="OLD=NEW", multiple=True, help="Rename a rule or an estimand; repeatable."
)
@click.option("--math", is_flag=True, help="Typeset $...$ in the title, labels and names as mathematics.")
def plot(
    folder: Path,
    study: str | None,
    kinds: tuple[str, ...],
    measure: str | None,
    out: Path | None,
    across: str | None,
    format: str,
    rules: tuple[str, ...],
    where: tuple[str, ...],
    names: tuple[str, ...],
    **options: Any,
) -> None:
    """Draw the figures of the results in DIR."""
    from ...results.plots.catalogue import save_figures
    from ...results.plots.look import Look
    from ...results.plots.subject import subjects
    from ...results.summary.selection import parse_names

    look = Look.of(names=parse_names(names), **options)
    results, listed, conditions = open_results(folder, study, rules, where)
    about = subjects(results, listed, conditions, across, look)
    for path in save_figures(about, out or folder / "figures", kinds, format, measure):
        click.echo(path)


@click.command()
@folder_argument
@study_option
@click.option("--out", type=click.Path(path_type=Path), help="The file to write. [default: DIR/report.html]")
@rule_option
def report(folder: Path, study: str | None, out: Path | None, rules: tuple[str, ...]) -> None:
    """Put the tables and figures of DIR, its study and its versions in one HTML file."""
    results, listed, _ = open_results(folder, study, rules, ())
    click.echo(results.report(out or folder / "report.html", listed))


COMMANDS = [plot, report]
