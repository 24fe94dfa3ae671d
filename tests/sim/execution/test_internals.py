"""A release of Numba or joblib without a private interface that misspec uses."""

import pkgutil
import runpy
from types import SimpleNamespace

import pytest

from misspec.estimators import MisspecError
from misspec.estimators.compiled.runtime import jit


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
@pytest.mark.parametrize(
    ("module", "owner", "name"),
    [
        ("estimators.compiled.runtime.jit", "numba.core.compiler:CompileResult", "_rebuild"),
        ("estimators.compiled.runtime.jit", "numba.core.runtime.nrt", "rtsys"),
        ("sim.execution.backends", "joblib.parallel", "LokyBackend"),
        ("sim.execution.backends", "joblib:Parallel", "_retrieve"),
        ("sim.execution.cluster", "joblib._dask", "DaskDistributedBackend"),
    ],
)
def test_a_missing_interface_is_named_with_a_version_that_works(monkeypatch, module, owner, name):
    monkeypatch.delattr(pkgutil.resolve_name(owner), name)
    library = owner.replace(":", ".").partition(".")[0]
    with pytest.raises(MisspecError, match=f'with {library} .*{name}.*pip install "{library}<'):
        runpy.run_module(f"misspec.{module}")


def test_so_is_one_that_takes_other_arguments(monkeypatch):
    monkeypatch.setattr(jit, "sigutils", SimpleNamespace(normalize_signature=lambda signature, context: None))
    with pytest.raises(MisspecError, match="does not work with numba"):
        jit.entry(lambda x: x)(1.0)
