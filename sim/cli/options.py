"""What every command that reads results or prints a table shares."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    import pandas as pd

    from ...results.results import Results

folder_argument = click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
study_option = click.option(
    "--study",
    metavar="NAME",
    help="One of the studies that `status` lists.  [default: the last that was run]",
)
rule_option = click.option(
    "--rule",
    "rules",
    metavar="RULE",
    multiple=True,
    help="Any rule; repeat it for more. [default: the study's]",
)
where_option = click.option(
    "--where", metavar="COLUMN=VALUES", multiple=True, help="Keep some rows, as in n=50 or a=0,1; repeatable."
)
format_option = click.option(
    "--format",
    "format",
    type=click.Choice(["text", "csv", "markdown", "latex"], case_sensitive=False),
    default="text",
    show_default=True,
    help="csv has every column at full precision.",
)


def figure_format_option(name: str) -> Any:
    formats = click.Choice(["png", "pdf", "svg"], case_sensitive=False)
    return click.option(name, type=formats, default="png", show_default=True)


def open_results(
    folder: Path, study: str | None, rules: tuple[str, ...], where: tuple[str, ...]
) -> "tuple[Results, list[str], Any]":
    from ...results.results import load
    from ...results.summary.selection import parse_conditions, split_list

    return (
        load(folder, study),
        [rule for given in rules for rule in split_list(given)],
        parse_conditions(where),
    )


def print_frame(frame: "pd.DataFrame", format: str, notes: Sequence[str] = ()) -> None:
    """Print a table with its footnotes. A csv stands alone on stdout, so its notes go to stderr."""
    from ...results.tables.formats import render

    click.echo(render(frame, format, notes), nl=False)
    if format == "csv":
        for note in notes:
            click.echo(note, err=True)
