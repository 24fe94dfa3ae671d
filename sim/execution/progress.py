"""Progress on stderr: a bar on a terminal, and sparse plain lines anywhere else."""

import contextlib
import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_BAR_PAUSE = 0.25
_FIRST_LINE_PAUSE = 5.0
_LONGEST_LINE_PAUSE = 600.0


class Reporter:
    """Shows nothing until the first pause is over, so that a quick run is silent."""

    def __init__(self, enabled: bool = True) -> None:
        # With stderr closed, or under pythonw, there is none, and `print` would fall back on stdout.
        enabled = enabled and sys.stderr is not None
        self._on_terminal = sys.stderr is not None and sys.stderr.isatty()
        self._pause = _BAR_PAUSE if self._on_terminal else _FIRST_LINE_PAUSE
        self._next = time.monotonic() + self._pause if enabled else float("inf")
        self._bar: Progress | None = None

    def show(self, text: str, fraction: float | None = None) -> None:
        if time.monotonic() < self._next:
            return
        # A closed terminal or a full log is no reason to lose the night.
        with contextlib.suppress(OSError):
            if self._on_terminal:
                self._draw(text, fraction)
            else:
                self._pause = min(2 * self._pause, _LONGEST_LINE_PAUSE)
                print(time.strftime("%Y-%m-%d %H:%M:%S"), text, file=sys.stderr, flush=True)
        self._next = time.monotonic() + self._pause

    def close(self) -> None:
        if self._bar:
            with contextlib.suppress(OSError):
                self._bar.stop()
            self._bar = None

    def _draw(self, text: str, fraction: float | None) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn

        if self._bar is None:
            columns = BarColumn(bar_width=20), TextColumn("{task.description}", markup=False)
            console = Console(stderr=True)
            self._bar = Progress(
                *columns, console=console, auto_refresh=False, transient=True, redirect_stdout=False
            )
            self._bar.add_task(text, total=None)
            self._bar.start()
        total = None if fraction is None else 1.0
        self._bar.update(
            self._bar.task_ids[0], description=text, completed=fraction, total=total, refresh=True
        )
