"""Telling a user's file from a library's."""

import site
import sys
from pathlib import Path

import numpy as np

from misspec.estimators.specs import user_code


def test_a_file_in_or_beside_the_environment_is_the_users(monkeypatch):
    packages = Path(np.__file__).parents[1]
    monkeypatch.setattr(site, "getsitepackages", lambda: [sys.prefix, str(packages)])  # as on Windows
    monkeypatch.setattr(user_code, "_libraries", user_code._libraries.__wrapped__)
    assert user_code.is_library_file("numpy", np.__file__)
    assert not user_code.is_library_file("mine", str(Path(sys.prefix, "mine.py")))
    assert not user_code.is_library_file("mine", str(Path(f"{sys.prefix}-work", "mine.py")))
