"""The `misspec` command: it gathers the subcommands and turns bad input into one line."""

import atexit
import contextlib
import gc
import io
import os
import sys
import traceback
from typing import NoReturn

import click

from ...estimators.errors import MisspecError
from . import drawing, fitting, limits, models, reading, running


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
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
    _write_utf8()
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


def _write_utf8() -> None:
    """A file or pipe would get the locale's encoding, which on Windows has no Greek."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _system_fault(error: OSError) -> str:
    cause = error.strerror or str(error)
    if any(frame.f_code is click.echo.__code__ for frame, _ in traceback.walk_tb(error.__traceback__)):
        return f"cannot write the output: {cause}; what was finished is kept"
    return f"cannot use {error.filename}: {cause}" if error.filename else cause


def _fail(message: str) -> NoReturn:
    with contextlib.suppress(OSError):
        click.echo(f"Error: {message}", err=True)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            # Or Python would try again at exit, and report that too.
            with contextlib.suppress(OSError):
                stream.close()
    sys.exit(2)
