import sys

import pytest

from misspec.estimators.specs.fingerprint import fingerprint
from misspec.estimators.specs.user_code import load_object

# From Python 3.11, 3.12 and 3.14 alike.
PINNED = ["b46d694fea4c6716", "c569996b19fdc25b", "3e44e320c129f5a9", "40f6f8f712e85e68"]
HEAD = "import contextlib, dataclasses, functools, numba, numpy as np\n"
HELPERS = {
    "vectorize": "@np.vectorize\ndef psi(v): return FACTOR * v\ndef est(y): return psi(y)",
    "cache": "@functools.cache\ndef k(): return FACTOR\ndef est(y): return k() * y",
    "numba": "@numba.njit\ndef k(): return FACTOR\ndef est(y): return k() * y",
    "library decorator": "@contextlib.contextmanager\ndef k(): yield FACTOR\ndef est(y): return k()",
    "own decorator": "def d(f):\n  return lambda: f()\n@d\ndef k(): return FACTOR\ndef est(y): return k()",
    "static method": "class A:\n  @staticmethod\n  def k(): return FACTOR\ndef est(y): return A.k()",
    "inherited": "class A:\n  def _k(s): return FACTOR\nclass B(A): pass\ndef est(y): return B()._k()",
    "property": "class A:\n  @property\n  def k(s): return FACTOR\na = A()\ndef est(y): return a.k",
    "dataclass": "@dataclasses.dataclass\nclass A:\n  k: float = FACTOR\ndef est(y): return A().k",
    "comprehension": "def est(y): return [FACTOR * v for v in y]",
}


def of(tmp_path, text):
    (path := tmp_path / "mine.py").write_text(HEAD + text)
    return fingerprint(load_object(path, "est"))


@pytest.mark.parametrize("text", HELPERS.values(), ids=HELPERS)
def test_an_edit_shows_and_a_comment_does_not(tmp_path, text):
    first = of(tmp_path, text.replace("FACTOR", "1"))
    assert of(tmp_path, text.replace("FACTOR", "20")) != first
    assert of(tmp_path, "# A comment\n" + text.replace("FACTOR", "1")) == first


def test_a_module_that_is_imported_late_counts(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    digests = set()
    for factor in (1, 2):
        (tmp_path / "late_tools.py").write_text(f"K = {factor}")
        digests.add(of(tmp_path, "def est(y):\n  import late_tools\n  return late_tools.K"))
    assert len(digests) == 2
    assert "late_tools" not in sys.modules


def test_it_is_the_same_under_every_python(tmp_path):
    """Bytecode is not: 3.12 inlines comprehensions, and 3.13 and 3.14 add members to classes."""
    names = ("cache", "property", "dataclass", "comprehension")
    assert [of(tmp_path, HELPERS[name].replace("FACTOR", "2")) for name in names] == PINNED
