"""What every command that prints a table shares."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    import pandas as pd

folder_argument = click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
study_option = click.option(
    "--study",
    metavar="NAME",
    help="One of the studies that `status` lists.  [default: the last that was run]",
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


def print_frame(frame: "pd.DataFrame", format: str, notes: Sequence[str] = ()) -> None:
    """Print a table with its footnotes. A csv stands alone on stdout, so its notes go to stderr."""
    from ...results.tables.formats import render

    click.echo(render(frame, format, notes), nl=False)
    if format == "csv":
        for note in notes:
            click.echo(note, err=True)
