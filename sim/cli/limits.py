"""The commands that need no simulation: `risk` and `paper`."""

from pathlib import Path
from typing import Any

import click

from ...estimators.errors import MisspecError
from .models import set_option, study_keys
from .options import figure_format_option, print_frame, table_options


@click.command()
@click.option(
    "--rule",
    "rules",
    metavar="R",
    multiple=True,
    help="A rule, such as 'pretest(m=1)' or 'mine.py:shrink'; repeatable.  [default: the paper's seven]",
)
@click.option(
    "--a", metavar="A,A,...", help="Departures.  [default: 0 to 5, or with --scenario −3 to 3, by 0.5]"
)
@click.option("--boundary", is_flag=True, help="Only γ ≥ γ₀ is possible, so Z is replaced by max(Z, 0).")
@click.option(
    "--n", metavar="N", help="The sample size, for bic and hodges; with --scenario, a list of them."
)
@click.option("--scenario", metavar="S", help="Predict the risks in this scenario at --n, beside the limit.")
@click.option("--estimand", "estimands", multiple=True, help="With --scenario, an estimand; repeatable.")
@set_option
@click.option(
    "--plot",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Also draw the curves: .png, .pdf or .svg.",
)
@table_options
def risk(
    rules: tuple[str, ...],
    a: str | None,
    boundary: bool,
    n: str | None,
    scenario: str | None,
    estimands: tuple[str, ...],
    settings: tuple[str, ...],
    plot: Path | None,
    format: str,
    style: dict[str, Any],
) -> None:
    """The limit risk R(a) = E(â(Z) − a)² of rules, for Z ~ N(a, 1), or their risk in a scenario."""
    at = _numbers("--a", a, "0,0.5,1")
    if scenario:
        if not n or boundary:
            raise MisspecError("--scenario needs --n, as in --n 200, and knows its own boundary")
        keys = study_keys(settings, n=n.split(","), a=at, rules=rules, estimands=estimands)
        _print_finite_risks(scenario, keys, plot, format, style)
    elif estimands or settings:
        raise MisspecError("--estimand and --set need --scenario")
    else:
        _print_limit_risks(rules, at, boundary, (_numbers("--n", n, "200") or [None])[0], plot, format, style)


def _numbers(option: str, text: str | None, example: str) -> list[float] | None:
    from ..studies.values import number

    try:
        return None if text is None else [number(item) for item in text.split(",")]
    except MisspecError as error:
        raise MisspecError(
            f"{option}: {error}; write numbers between commas, as in {option} {example}"
        ) from None


def _print_limit_risks(
    rules: tuple[str, ...],
    a: list[float] | None,
    boundary: bool,
    n: float | None,
    plot: Path | None,
    format: str,
    style: dict[str, Any],
) -> None:
    from ...estimators.limit.curves import USUAL_A, risk_table
    from ...estimators.rules.catalogue import PAPER_RULES

    at = a or USUAL_A
    table = risk_table(rules or PAPER_RULES, at, boundary=boundary, n=n)
    if plot:
        from ...results.plots.limits import plot_risk
        from ...results.plots.style import save_figure

        ends = (min(at), max(at)) if min(at) < max(at) else (min(*at, 0), max(*at, 5))
        save_figure(plot_risk(rules or PAPER_RULES, *ends, boundary=boundary, n=n), plot)
    print_frame(table, format, **style)


def _print_finite_risks(
    scenario: str, keys: dict[str, Any], plot: Path | None, format: str, style: dict[str, Any]
) -> None:
    from ...results.tables.formats import render_page
    from ...results.tables.risk_curves import curves_page
    from ...results.tables.style import Style
    from ..studies.inspection import risk_curves

    table = risk_curves(scenario, **keys)
    if plot:
        from ...results.plots.limits import plot_risk_curves
        from ...results.plots.style import save_figure

        save_figure(plot_risk_curves(table), plot)
    if format == "csv":
        print_frame(table, format)
    else:
        chosen = Style(**style)
        click.echo(render_page(curves_page(table, chosen), format, chosen), nl=False)


@click.command()
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default=Path("runs/paper"),
    metavar="DIR",
    show_default=True,
    help="The folder for the two figures.",
)
@figure_format_option("--figure-format")
@table_options
def paper(out: Path, figure_format: str, format: str, style: dict[str, Any]) -> None:
    """Recompute the paper's figures and numbers, and show where it is wrong."""
    from ..reproduction import numbers

    table = numbers.paper(out, figure_format)
    print_frame(table, format, table.attrs["notes"], **style)


COMMANDS = [risk, paper]
