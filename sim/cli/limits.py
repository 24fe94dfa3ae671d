"""The commands that need no simulation: `risk` and `paper`."""

from pathlib import Path

import click

from ...estimators.errors import MisspecError
from .options import figure_format_option, format_option, print_frame


@click.command()
@click.option(
    "--rule",
    "rules",
    metavar="R",
    multiple=True,
    help="A rule, such as 'pretest(m=1)' or 'mine.py:shrink'; repeatable.  [default: the paper's seven]",
)
@click.option("--a", metavar="A,A,...", help="Departures.  [default: 0 to 5 in steps of 0.5]")
@click.option("--boundary", is_flag=True, help="Only γ ≥ γ₀ is possible, so Z is replaced by max(Z, 0).")
@click.option("--n", type=float, metavar="N", help="The sample size, for bic and hodges.")
@click.option(
    "--plot",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Also draw the curves: .png, .pdf or .svg.",
)
@format_option
def risk(
    rules: tuple[str, ...], a: str | None, boundary: bool, n: float | None, plot: Path | None, format: str
) -> None:
    """The limit risk R(a) = E(â(Z) − a)² of rules, for Z ~ N(a, 1)."""
    from ...estimators.limit.curves import USUAL_A, risk_table
    from ...estimators.rules.catalogue import PAPER_RULES
    from ..studies.values import number

    try:
        at = USUAL_A if a is None else [number(item) for item in a.split(",")]
    except MisspecError as error:
        raise MisspecError(f"--a: {error}; write numbers between commas, as in --a 0,0.5,1") from None
    table = risk_table(rules or PAPER_RULES, at, boundary=boundary, n=n)
    if plot:
        from ...results.plots.limits import plot_risk
        from ...results.plots.style import save_figure

        ends = (min(at), max(at)) if min(at) < max(at) else (min(*at, 0), max(*at, 5))
        save_figure(plot_risk(rules or PAPER_RULES, *ends, boundary=boundary, n=n), plot)
    print_frame(table, format)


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
@format_option
def paper(out: Path, figure_format: str, format: str) -> None:
    """Recompute the paper's figures and numbers, and show where it is wrong."""
    from ..reproduction import numbers

    table = numbers.paper(out, figure_format)
    print_frame(table, format, table.attrs["notes"])


COMMANDS = [risk, paper]
