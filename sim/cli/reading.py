"""The commands that read a results folder: table, radius, agreement, convergence, plot and report."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .options import figure_format_option, folder_argument, format_option, print_frame, study_option

if TYPE_CHECKING:
    from ...results.results import Results

_rule_option = click.option(
    "--rule",
    "rules",
    metavar="RULE",
    multiple=True,
    help="Any rule; repeat it for more. [default: the study's]",
)
_where_option = click.option(
    "--where", metavar="COLUMN=VALUES", multiple=True, help="Keep some rows, as in n=50 or a=0,1; repeatable."
)


def print_table(results: "Results", format: str, **options: Any) -> None:
    from ...results.tables.summary_table import summary_table

    table, aside = summary_table(results, format, **options)
    click.echo(table, nl=False)
    for note in aside:
        click.echo(note, err=True)


def _load(
    folder: Path, study: str | None, rules: tuple[str, ...], where: tuple[str, ...]
) -> "tuple[Results, list[str], Any]":
    from ...results.results import load
    from ...results.summary.selection import parse_conditions, split_list

    return (
        load(folder, study),
        [rule for given in rules for rule in split_list(given)],
        parse_conditions(where),
    )


@click.command()
@folder_argument
@study_option
@_rule_option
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
@_where_option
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
    results, listed, conditions = _load(folder, study, rules, where)
    print_table(results, format, rules=listed, where=conditions, **options)


@click.command()
@folder_argument
@study_option
@click.option("--rule", "rules", metavar="RULE", multiple=True, help="Give two. [default: narrow and wide]")
@_where_option
@format_option
def radius(
    folder: Path, study: str | None, rules: tuple[str, ...], where: tuple[str, ...], format: str
) -> None:
    """Find the a at which two rules' n·MSE really cross, at each n."""
    from ...results.analysis.radius import for_reading

    results, listed, conditions = _load(folder, study, rules, where)
    frame = results.radius(listed, where=conditions)
    shown, notes = (frame, frame.attrs["progress"]) if format == "csv" else for_reading(frame)
    print_frame(shown, format, notes)


@click.command()
@folder_argument
@study_option
@_rule_option
@click.option(
    "--within", default=0.05, show_default=True, help="How far from the limit still counts, as a share."
)
@_where_option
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

    results, listed, conditions = _load(folder, study, rules, where)
    frame = results.agreement(listed, within=within, where=conditions)
    if format == "csv":
        print_frame(frame, format, frame.attrs["progress"])
    else:
        click.echo(render_page(agreement_page(frame), format), nl=False)


@click.command()
@folder_argument
@study_option
@_rule_option
@click.option("--limit", metavar="FILE.py:NAME", help="A limit of your own, as a function of the cell.")
@_where_option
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

    results, listed, conditions = _load(folder, study, rules, where)
    frame = results.convergence(listed, limit=limit, where=conditions)
    shown, notes = (frame, frame.attrs["progress"]) if format == "csv" else for_reading(frame)
    print_frame(shown, format, notes)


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
@_rule_option
@_where_option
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

    results, listed, conditions = _load(folder, study, rules, where)
    about = subjects(results, listed, conditions, across)
    for path in save_figures(about, out or folder / "figures", kinds, format):
        click.echo(path)


@click.command()
@folder_argument
@study_option
@click.option("--out", type=click.Path(path_type=Path), help="The file to write. [default: DIR/report.html]")
@_rule_option
def report(folder: Path, study: str | None, out: Path | None, rules: tuple[str, ...]) -> None:
    """Put the tables and figures of DIR, its study and its versions in one HTML file."""
    results, listed, _ = _load(folder, study, rules, ())
    click.echo(results.report(out or folder / "report.html", listed))


COMMANDS = [table, radius, agreement, convergence, plot, report]
