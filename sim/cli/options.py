"""What every command that reads results or prints a table shares."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    import pandas as pd

    from ...results.results import Results
    from ...results.tables.paged_frame import PagedFrame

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
    type=click.Choice(["text", "csv", "markdown", "latex", "html"], case_sensitive=False),
    default="text",
    show_default=True,
    help="csv has every column at full precision.",
)


_STYLE_OPTIONS = (
    format_option,
    click.option("--caption", metavar="TEXT", help="A caption. It makes LaTeX a complete float."),
    click.option("--label", metavar="KEY", help="The float's label, as in tab:risk."),
    click.option("--digits", type=int, metavar="D", help="The number of decimals."),
    click.option(
        "--name",
        "names",
        metavar="OLD=NEW",
        multiple=True,
        help="What to call a rule, an estimand or a heading; repeatable.",
    ),
    click.option("--math", is_flag=True, help="In --caption and --name, $...$ is LaTeX maths."),
    click.option(
        "--width",
        type=int,
        metavar="CHARACTERS",
        help="44 fits one of two columns.  [default: the terminal's, or 77 for LaTeX]",
    ),
)


def table_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --format and the options of any table. The command gets `format`, and the rest as `style`."""

    @functools.wraps(command)
    def with_style(names: tuple[str, ...], **options: Any) -> None:
        from ...results.summary.selection import parse_names
        from ...results.tables.style import Style

        keys = ("caption", "label", "digits", "math", "width", "standard_errors")
        style = {key: options.pop(key) for key in keys if key in options}
        style["names"] = parse_names(names)
        Style(**style).check_format(options["format"])  # before any work is done
        command(style=style, **options)

    return functools.reduce(lambda made, option: option(made), reversed(_STYLE_OPTIONS), with_style)


errors_option = click.option(
    "--standard-errors/--no-standard-errors", default=True, help="Show Monte Carlo standard errors."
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


def print_frame(frame: "pd.DataFrame", format: str, notes: Sequence[str] = (), **style: Any) -> None:
    """Print a table with its footnotes. A csv stands alone on stdout, so its notes go to stderr."""
    from ...results.tables.formats import render

    click.echo(render(frame, format, notes, **style), nl=False)
    if format == "csv":
        for note in notes:
            click.echo(note, err=True)


def print_paged(frame: "PagedFrame", format: str, beside_csv: Sequence[str], **style: Any) -> None:
    if format == "csv":
        print_frame(frame, format, beside_csv)
    else:
        click.echo(frame.table(format, **style), nl=False)
