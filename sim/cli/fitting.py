"""The command for a user's own data: `fit`."""

from pathlib import Path
from typing import Any

import click

from ...estimators.errors import MisspecError
from .models import study_keys
from .options import listed_rules, print_paged, table_options

_file = click.Path(path_type=Path)


@click.command()
@click.argument("scenario")
@click.argument("data")
@click.option(
    "--column",
    "columns",
    metavar="NAME=HEADING",
    multiple=True,
    help="The file's column for one of the model's, as in y=weeks; repeatable.",
)
@click.option(
    "--estimand",
    "estimands",
    multiple=True,
    help="An estimand, such as 'quantile(p=0.9)'; repeatable.  [default: the scenario's first]",
)
@click.option(
    "--rule",
    "rules",
    metavar="R",
    multiple=True,
    callback=listed_rules,
    help="A rule; repeatable.  [default: the paper's seven]",
)
@click.option("--z", default="lr", show_default=True, help="lr, wald_narrow, score, known or hausman.")
@click.option("--level", default=0.95, show_default=True, help="The intervals' nominal level.")
@click.option("--interval", metavar="KIND", help="A kind of interval, for the rules that it applies to.")
@click.option(
    "--covariates", metavar="LIST", help="A regression's columns, as in age,dose.  [default: x1, x2, ...]"
)
@click.option(
    "--doubtful", metavar="LIST", help="Those that the narrow model leaves out.  [default: the last]"
)
@click.option("--factors", metavar="LIST", help="Covariates whose numbers are labels. Words always are.")
@click.option(
    "--one", metavar="NAME=LEVEL", multiple=True, help="The level that is 1 in a column with two; repeatable."
)
@click.option("--trials", metavar="HEADING", help="The column of trials, if y counts successes.")
@click.option("--weights", metavar="HEADING", help="The column that says how often each row occurs.")
@click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    help="An argument of the scenario, or theta.NAME=VALUE for --z known; repeatable.",
)
@click.option("--decimal", metavar="MARK", help="The decimal mark, . or , where the file leaves it in doubt.")
@click.option("--plot", type=_file, metavar="FILE", help="Also draw the estimates: .png, .pdf or .svg.")
@click.option(
    "--write-study", type=_file, metavar="FILE", help="Write a study with the fitted θ and this design."
)
@table_options
def fit(
    scenario: str,
    data: str,
    columns: tuple[str, ...],
    covariates: str | None,
    doubtful: str | None,
    factors: str | None,
    one: tuple[str, ...],
    settings: tuple[str, ...],
    format: str,
    style: dict[str, Any],
    **choices: Any,
) -> None:
    """Fit the narrow and the wide model to your data, and combine them by each rule.

    SCENARIO is a built-in name or FILE.py:NAME. DATA is a text, .xlsx, .dta or .parquet file, or - for
    standard input.
    """
    from ..fitting import estimates

    options = study_keys(settings, covariates=_names(covariates), doubtful=_names(doubtful))
    if taken := options.keys() & {"data", "columns", "factors", "one", *choices}:
        raise MisspecError(f"--set cannot give {min(taken)}; see `misspec fit --help` for its option")
    table = estimates.fit(
        scenario,
        data,
        columns=_mapping("--column", columns, "y=weeks"),
        factors=_split(factors) if factors else [],
        one=_mapping("--one", one, "status=failed"),
        **choices,
        **options,
    )
    print_paged(table, format, table.attrs["notes"], **style)


def _names(text: str | None) -> list[str] | int | None:
    if text is None:
        return None
    return int(text) if text.isdecimal() and len(text) < 10 else _split(text)


def _split(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _mapping(option: str, pairs: tuple[str, ...], example: str) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for given in pairs:
        name, _, heading = (part.strip() for part in given.partition("="))
        if not name or not heading:
            raise MisspecError(f"{option} takes a name and a value, as in {example}, not {given!r}")
        if mapping.setdefault(name, heading) != heading:
            raise MisspecError(f"{option} gives {name} twice")
    return mapping


COMMANDS = [fit]
