"""The paper's figures and numbers, recomputed."""

from pathlib import Path

import pandas as pd

from ...estimators.display import NotedFrame
from ...estimators.errors import unknown
from .claims import theory_claims
from .examples import example_claims


def paper(out: str | Path | None = None, figure_format: str = "png") -> pd.DataFrame:
    """Recompute each number that the paper prints.

    Parameters
    ----------
    out : path, optional
        A folder in which to draw the seven risk curves, and the risk of the Hodges-Le Cam estimator.
    figure_format : {"png", "pdf", "svg"}

    Returns
    -------
    DataFrame
        Each number's `id`, `printed`, `computed`, `agrees`, and if it does not a `note`.
    """
    figures = [] if out is None else _draw(Path(out), figure_format)
    table = pd.DataFrame([claim.row() for claim in (*theory_claims(), *example_claims())])
    table = table.sort_values("section", kind="stable", ignore_index=True)
    notes = [
        f"{table['agrees'].sum()} of {len(table)} agree: the computed value rounds to the printed digits, "
        "or is within 1e-6 of a printed formula. A claim in words has no printed value.",
        *([f"The figures are {' and '.join(map(str, figures))}."] if figures else []),
    ]
    return NotedFrame.of(table, notes)


def _draw(folder: Path, figure_format: str) -> list[Path]:
    from ...results.plots.limits import plot_hodges, plot_risk
    from ...results.plots.style import FORMATS, save_figure

    if figure_format not in FORMATS:
        raise unknown("figure format", figure_format, FORMATS)
    paths = [folder / f"{name}.{figure_format}" for name in ("risk_curves", "hodges")]
    for plot, path in zip((plot_risk, plot_hodges), paths, strict=True):
        save_figure(plot(), path)
    return paths
