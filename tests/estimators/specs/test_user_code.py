"""Telling a user's file from a library's."""

import json
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest

from misspec.estimators.specs.user_code import is_library_file


@pytest.mark.parametrize(
    "file", [np.__file__, json.__file__, "/software/SciPy-bundle/lib/python3.12/site-packages/scipy/stats.py"]
)
def test_an_installed_file_is_a_librarys_wherever_it_was_installed(file):
    assert is_library_file("any", file)


@pytest.mark.parametrize("folder", [sys.prefix, f"{sys.prefix}-work", sysconfig.get_path("stdlib") + "-work"])
def test_a_file_in_or_beside_the_environment_is_the_users(folder):
    assert not is_library_file("mine", str(Path(folder, "mine.py")))
