"""The commands that draw a results folder: plot and report."""

from pathlib import Path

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
    help="risk, gap, radius, errors, z, coverage, status, least_coverage or a measure; repeatable. "
    "[default: the first seven, where the study allows]",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help="A folder, or a file for a single figure. [default: DIR/figures]",
)
@click.option(
    "--across", metavar="AXIS", help="Draw a measure against this axis, such as z, share or correlation."
)
@figure_format_option("--format")
@rule_option
@where_option
def plot(
    folder: Path,
    study: str | None,
    kinds: tuple[str, ...],
    out: Path | None,
    across: str | None,
    format: str,
    rules: tuple[str, ...],
    where: tuple[str, ...],
) -> None:
    """Draw the figures of the results in DIR."""
    from ...results.plots.catalogue import save_figures
    from ...results.plots.subject import subjects

    results, listed, conditions = open_results(folder, study, rules, where)
    about = subjects(results, listed, conditions, across)
    for path in save_figures(about, out or folder / "figures", kinds, format):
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
