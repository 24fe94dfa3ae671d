"""The `misspec` command: it gathers the subcommands and turns bad input into one line."""

import atexit
import gc
import os
import sys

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
    try:
        misspec()
    except MemoryError:
        click.echo(
            "Error: out of memory: try fewer --jobs or a smaller n; what was finished is kept", err=True
        )
        sys.exit(2)
    except MisspecError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2)
