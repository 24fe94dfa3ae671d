import sys
from typing import NamedTuple

import pytest

from misspec.sim.cli.main import main

# `pytest -m quick`: what another system, CPU or version of a library is most likely to break.
QUICK = (
    "tests/estimators/compiled/test_streams.py",
    "tests/estimators/compiled/test_target.py",
    "tests/estimators/compiled/test_vector_functions.py",
    "tests/estimators/comparison/test_compare.py",
    "tests/estimators/specs/",
    "tests/results/plots/",
    "tests/results/storage/",
    "tests/results/tables/",
    "tests/scenarios/data/",
    "tests/sim/cli/",
    "tests/sim/execution/test_changed_code.py::test_prints_go_to_stderr",  # worker processes
    "tests/sim/execution/test_cores.py",
    "tests/sim/execution/test_internals.py",
    "tests/sim/execution/test_resuming.py",
    "tests/sim/folders/test_released.py",
    "tests/sim/studies/test_study_files.py",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(QUICK):
            item.add_marker(pytest.mark.quick)


class Finished(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs `misspec ARGUMENTS...` in this process."""

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["misspec", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Finished(stopped.value.code or 0, *capsys.readouterr())

    return run
