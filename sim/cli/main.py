"""The `misspec` command: it gathers the subcommands and turns bad input into one line."""

import atexit
import contextlib
import gc
import io
import os
import sys
import traceback
from typing import Any, NoReturn

import click

from ...estimators.errors import MisspecError, near_names
from . import drawing, fitting, limits, models, reading, running


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.NoSuchOption as error:
            # To click, any two short options are alike, if only for their dashes.
            offered = {option.lstrip("-"): option for option in error.possibilities or ()}
            near = [offered[name] for name in near_names(error.option_name.lstrip("-"), offered)]
            raise click.NoSuchOption(error.option_name, possibilities=near, ctx=error.ctx) from None


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="misspec")
def misspec() -> None:
    """Monte Carlo studies of estimation in moderately misspecified models."""


for module in (running, reading, drawing, models, limits, fitting):
    for command in module.COMMANDS:
        misspec.add_command(command)


def main() -> None:
    # Replicates are the unit of parallel work; BLAS threads would only compete with them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # At exit, Python would search the libraries' many objects for garbage, to no purpose.
    atexit.register(gc.freeze)
    _prepare_streams()
    try:
        misspec()
    except MisspecError as error:
        _fail(str(error))
    except MemoryError:
        _fail("out of memory: try fewer --jobs or a smaller n; what was finished is kept")
    except RecursionError:
        _fail("a value or a formula is nested too deeply, or refers to itself")
    except OSError as error:
        _fail(_system_fault(error))


def _prepare_streams() -> None:
    # Python has None for a stream that the shell closed.
    for name, mode in {"stdin": "r", "stdout": "w", "stderr": "w"}.items():
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115
    # A file or pipe would get the locale's encoding, which on Windows has no Greek.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _system_fault(error: OSError) -> str:
    cause = error.strerror or str(error)
    if any(frame.f_code is click.echo.__code__ for frame, _ in traceback.walk_tb(error.__traceback__)):
        return f"cannot write the output: {cause}; what was finished is kept"
    try:
        os.getcwd()
    except FileNotFoundError:
        return "the current folder has been deleted: change to another"
    return f"cannot use {error.filename}: {cause}" if error.filename else cause


def _fail(message: str) -> NoReturn:
    with contextlib.suppress(OSError):
        click.echo(f"Error: {message}", err=True)
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            # Or Python would try again at exit, and report that too.
            with contextlib.suppress(OSError):
                stream.close()
    sys.exit(2)
