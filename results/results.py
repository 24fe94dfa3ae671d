"""The results of a study, for reading: the class that users hold."""

import html
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from ..estimators.display import for_notebook
from ..estimators.intervals import Interval
from ..estimators.rules.catalogue import RuleLike
from .storage.store import Store
from .storage.studies import choose_study
from .summary.measure import Measure
from .summary.reader import Reader, Rules
from .summary.selection import Where

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .analysis.agreement import Agreement
    from .analysis.convergence import Convergence, OwnLimit
    from .analysis.radius import Radii
    from .plots.look import LookOptions

_MOST_CELLS_SHOWN = 100


def load(path: str | os.PathLike[str], study: str | None = None) -> "Results":
    """Open a results folder, which may still be filling.

    Parameters
    ----------
    path : path
        The folder.
    study : str, optional
        The name or id of one of the studies that were run in it. By default the last.

    Returns
    -------
    Results
    """
    store = Store.open(path)
    return Results(store, choose_study(store, study))


class Results(Reader):
    """One study of a results folder, as frames, tables and figures. `load` and `sim.run` give one.

    Rules, measures and intervals are applied when the replicates are read, so any can be added later.

    Examples
    --------
    >>> import tempfile
    >>> from misspec import sim
    >>> run = sim.run(sim.Study(scenario="weibull", n=200, a=[0, 1]), tempfile.mkdtemp(), progress=False)
    >>> run.summary(rules=["narrow", "arctan(m=0.3)"], where={"a": 1}).limit_risk.round(3).tolist()
    [1.0, 0.826]
    """

    def __repr__(self) -> str:
        return f"<results of {self.manifest.name}: {len(self.manifest.cells)} cells in {self.store.path}>"

    def _repr_html_(self) -> str:
        from .tables.summary_table import summary_table

        heading = f"<p>{html.escape(repr(self).strip('<>'))}</p>"
        if len(self.stored) <= _MOST_CELLS_SHOWN:
            return for_notebook(heading + summary_table(self, "html")[0])
        cells = self.cells().groupby(["scenario", "estimand"], sort=False)
        counts = cells.agg(cells=("cell", "size"), least_n=("n", "min"), largest_n=("n", "max"))
        advice = "Choose some cells with .table(where={...}), or see them all with .table()."
        return for_notebook(heading + counts.to_html(border=0), [advice, *self.notes()])

    def radius(self, rules: Rules = None, *, where: Where | None = None) -> "Radii":
        """The a, on each side of 0, at which two rules have equal n·MSE.

        Parameters
        ----------
        rules : list of two, optional
            By default narrow and wide.
        where : dict, optional
            As for `summary`.

        Returns
        -------
        DataFrame
            A row for each setting, estimand, n and side, with `radius`, `radius_se`, `radius_at_truth` and
            `limit_radius`. Its ``table(format, caption=...)`` gives what `misspec radius` prints.
        """
        from .analysis.radius import radii

        return radii(self, rules, where)

    def agreement(
        self, rules: Rules = None, *, within: float = 0.05, where: Where | None = None
    ) -> "Agreement":
        """The n from which every rule's n·MSE stays near its limit.

        Parameters
        ----------
        rules, where : optional
            As for `summary`.
        within : float
            How far from the limit still counts, as a share of it.

        Returns
        -------
        DataFrame
            A row for each setting, estimand and departure, with `from_n`. Its ``table(format, caption=...)``
            gives what `misspec agreement` prints.
        """
        from .analysis.agreement import agreement

        return agreement(self, rules, within, where)

    def convergence(
        self, rules: Rules = None, *, limit: "OwnLimit | None" = None, where: Where | None = None
    ) -> "Convergence":
        """Each n·MSE extrapolated to n = ∞, and a verdict on its limit.

        Parameters
        ----------
        rules, where : optional
            As for `summary`.
        limit : callable, dict or str, optional
            A limit of your own to check in place of misspec's. The function gets the columns of the summary
            that it names, such as ``a``, ``kappa``, ``tau0`` or ``rule``, or the whole row as ``cell``.
            Where it returns None, misspec's stands. A dict gives a function for each of some rules or
            estimators, and ``"file.py:name"`` names one in a file.

        Returns
        -------
        DataFrame
            A row for each setting, estimand, departure and rule, with `extrapolated`, `extrapolated_se`,
            `extrapolation_error`, `limit_n_mse`, and a `verdict` of agrees, differs or undecided. Its
            ``table(format, caption=...)`` gives what `misspec convergence` prints.
        """
        from .analysis.convergence import convergence

        return convergence(self, rules, limit, where)

    def table(
        self,
        format: str = "text",
        measure: str | Measure = "n_mse",
        *,
        rules: Rules = None,
        reference: RuleLike | None = None,
        where: Where | None = None,
        columns: str | Sequence[str] | None = None,
        intervals: Sequence[str | Interval] = (),
        predictions: bool = True,
        limits: bool = True,
        standard_errors: bool = True,
        caption: str | None = None,
        label: str | None = None,
        digits: int | None = None,
        names: Mapping[str, str] | None = None,
        math: bool = False,
        width: int | None = None,
    ) -> str:
        """One measure as a table, each entry with its standard error, its prediction and its limit.

        Parameters
        ----------
        format : {"text", "csv", "markdown", "latex", "html"}
        measure : str or Measure
            A measure, ``"file.py:name"``, or any other numeric column of the summary.
        rules, reference, where, predictions : optional
            As for `summary`.
        columns : str or list of str, optional
            What goes across, such as ``"n"``, or a list of the summary's columns to print.
        intervals : list of Interval or str, optional
            Kinds of interval of your own.
        limits, standard_errors : bool
            Whether to show them.
        caption, label : str, optional
            With either, LaTeX is a complete float: ``table*`` if it is too wide for one of two columns, and
            continued in further floats if it is too long for a page.
        digits : int, optional
            The number of decimals. By default each standard error sets them.
        names : dict, optional
            What to call rules, estimands, scenarios and headings, as in ``{"eb": "Empirical Bayes"}``.
        math : bool
            Whether text between dollar signs, in `caption` and `names`, is LaTeX maths. By default all of
            it is printed as it is.
        width : int, optional
            In characters. By default the terminal's for text, and for LaTeX 77, the article class's line.

        Returns
        -------
        str
            A notebook shows it as a table.
        """
        from .tables.style import Style
        from .tables.summary_table import summary_table

        style = Style(
            caption=caption,
            label=label,
            digits=digits,
            names=names,
            math=math,
            standard_errors=standard_errors,
            width=width,
        )
        options = {"rules": rules, "reference": reference, "where": where, "columns": columns}
        options |= {"intervals": intervals, "predictions": predictions, "limits": limits}
        return summary_table(self, format, measure, style=style, must_inform=True, **options)[0]

    def plot(
        self,
        kind: str | Measure = "risk",
        rules: Rules = None,
        *,
        where: Where | None = None,
        across: str | None = None,
        measure: str | Measure | None = None,
        **look: "Unpack[LookOptions]",
    ) -> "Figure":
        """One figure, of one setting and estimand.

        Parameters
        ----------
        kind : str or Measure
            ``rules``, ``risk``, ``gap``, ``radius``, ``errors``, ``z``, ``coverage``, ``status``,
            ``least_coverage``, ``nested_loop``, ``zip``, or any measure.
        rules, where : optional
            As for `summary`. `where` must leave one setting and estimand.
        across : str, optional
            An axis of the study to draw a measure against, in place of a.
        measure : str or Measure, optional
            What ``rules`` and ``nested_loop`` show, such as ``"n_mse"``. By default the ratio to wide.
        width, height : str or float, optional
            As in ``"84mm"``, ``"3.3in"`` or ``"240pt"``; a number is in inches. A width may be ``"column"``
            (84 mm), which is the default unless there are many panels, or ``"page"`` (174 mm).
        title, xlabel, ylabel : str, optional
            In place of the figure's own; ``""`` leaves one out.
        names : dict, optional
            What to call rules and estimands, as in ``{"eb": "Empirical Bayes"}``.
        math : bool
            Whether ``$...$`` in the title, labels and names is mathematics. By default it is text.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from .plots.catalogue import only_figure
        from .plots.look import Look
        from .plots.subject import subjects

        return only_figure(subjects(self, rules, where, across, Look.of(**look)), kind, measure)

    def figures(
        self,
        *kinds: str | Measure,
        rules: Rules = None,
        where: Where | None = None,
        across: str | None = None,
        measure: str | Measure | None = None,
        **look: "Unpack[LookOptions]",
    ) -> "dict[str, Figure]":
        """The figures of every setting and estimand.

        Parameters
        ----------
        *kinds : str or Measure
            As for `plot`. By default the first eight kinds, as far as the study allows them.
        rules, where : optional
            As for `summary`.
        across, measure, **look : optional
            As for `plot`.

        Returns
        -------
        dict of matplotlib.figure.Figure
            By a name that is fit for a file.
        """
        from .plots.catalogue import figures
        from .plots.look import Look
        from .plots.subject import subjects

        return dict(figures(subjects(self, rules, where, across, Look.of(**look)), kinds, measure))

    def report(self, path: str | os.PathLike[str] | None = None, rules: Rules = None) -> Path:
        """Write the tables and figures to one HTML file that needs nothing else.

        Parameters
        ----------
        path : path, optional
            By default report.html in the folder.
        rules : list, optional
            By default the study's.

        Returns
        -------
        Path
        """
        from .report.page import write_report

        return write_report(self, Path(path or self.store.path / "report.html"), rules)
