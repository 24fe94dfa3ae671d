"""The commands that inspect one scenario: `theory` and `check`."""

import sys
import tomllib
from typing import Any

import click

from ...estimators.errors import MisspecError
from .options import format_option, print_frame, table_options

set_option = click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    help="A line of a study file, such as theta.rate=2, x.high=3 or share=0.5; repeatable.",
)


@click.command()
@click.argument("scenario")
@click.option("--n", metavar="LIST", help="Sample sizes, as in 50,200, for the finite-n radius.")
@click.option(
    "--estimand",
    "estimands",
    multiple=True,
    help="An estimand; repeatable.  [default: all that need no argument]",
)
@set_option
@table_options
def theory(
    scenario: str,
    n: str | None,
    estimands: tuple[str, ...],
    settings: tuple[str, ...],
    format: str,
    style: dict[str, Any],
) -> None:
    """Show κ, the tolerance radius, d and ρ², with b and τ₀ for each estimand.

    SCENARIO is a built-in name or FILE.py:NAME.
    """
    from ..studies import inspection

    keys = study_keys(settings, n=n and n.split(","), estimands=estimands)
    table = inspection.theory(scenario, **keys)
    print_frame(table, format, table.attrs["notes"], **style)


@click.command()
@click.argument("scenario")
@click.option("--n", metavar="N", help="The size of the samples that are drawn.  [default: 240]")
@set_option
@format_option
def check(scenario: str, n: str | None, settings: tuple[str, ...], format: str) -> None:
    """Check a scenario's density, sampler, estimands and shortcuts. Exits with 1 if any is wrong.

    SCENARIO is a built-in name or FILE.py:NAME.
    """
    from ..studies import inspection

    table = inspection.check(scenario, **study_keys(settings, n=n))
    failed = table["result"].to_numpy() == "failed"
    if format == "csv":
        print_frame(table, format)
    else:
        # A mistake takes a sentence or two, which read better under the table than in it.
        shown = table.assign(detail=table["detail"].mask(failed, ""), note=table["detail"].where(failed, ""))
        print_frame(shown, format, [] if failed.any() else ["No mistake was found."])
    if failed.any():
        sys.exit(1)


def study_keys(settings: tuple[str, ...], **options: Any) -> dict[str, Any]:
    try:
        keys = tomllib.loads("\n".join(settings))
    except tomllib.TOMLDecodeError as error:
        raise MisspecError(f"--set takes a line of a study file, such as theta.rate=2: {error}") from None
    if "scenario" in keys:
        raise MisspecError("--set cannot name the scenario: it is the command's argument")
    return keys | {name: value for name, value in options.items() if value}


COMMANDS = [theory, check]
