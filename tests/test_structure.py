"""The shape of the source: its layers, and what `help` and editors can say of the public names."""

import ast
import doctest
import graphlib
import importlib
import inspect
from pathlib import Path

import pytest

from misspec import estimators, results, scenarios, sim
from misspec.sim.studies.study import Keys
from misspec.sim.studies.sweep import Sweep

ROOT = Path(__file__).parents[1]
# Lowest first. A module may import only from its own layer and those before it.
LAYERS = {
    "estimators": "errors display status release specs compiled.runtime numerics rules limit intervals "
    "models.symbols functions models compiled.simd compiled.solver compiled.codegen likelihood z comparison",
    "scenarios": "record data design_quadrature design sampler display scenario built_in "
    "catalogue cells conformance",
    "results": "storage statistics summary tables analysis plots report results",
    "sim": "units studies folders execution fitting reproduction cli",
}
ORDER = [f"{package}.{layer}" for package, layers in LAYERS.items() for layer in layers.split()]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path
    for package in LAYERS
    for path in sorted((ROOT / package).rglob("*.py"))
    if path.name != "__init__.py" and path.parent != ROOT / "scenarios" / "studies"
}
PUBLIC = {
    f"{package.__name__}.{name}": getattr(package, name)
    for package in (estimators, scenarios, results, sim)
    for name in package.__all__
    if callable(getattr(package, name))
}


def imports_of(module):
    """Also those inside functions, and those for type checkers."""
    nodes = ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8")))
    for node in (node for node in nodes if isinstance(node, ast.ImportFrom) and node.level):
        source = ".".join([*module.split(".")[: -node.level], *filter(None, [node.module])])
        yield from {source, *(f"{source}.{alias.name}" for alias in node.names)} & MODULES.keys()


def layer_of(module):
    return ORDER.index(max((layer for layer in ORDER if f"{module}.".startswith(f"{layer}.")), key=len))


def test_imports_run_downwards():
    upwards = [(a, b) for a in MODULES for b in imports_of(a) if layer_of(b) > layer_of(a)]
    assert upwards == []


def test_no_module_is_in_a_cycle():
    ordered = graphlib.TopologicalSorter(
        {module: set(imports_of(module)) for module in MODULES}
    ).static_order()
    assert len(list(ordered)) == len(MODULES)


def test_every_public_name_describes_its_parameters_and_members():
    missing = []
    for name, thing in PUBLIC.items():
        text = inspect.getdoc(thing) or ""
        if not inspect.isclass(thing):
            described = text.partition("Parameters\n---")[2] if "Returns\n---" in text else ""
            missing += [
                f"{name}: {key}" for key in inspect.signature(thing).parameters if key not in described
            ]
        else:
            members = [key for key in list(vars(thing)) if key[0] != "_" and key not in thing.__annotations__]
            missing += [f"{name}.{key}" for key in members if not inspect.getdoc(getattr(thing, key))]
        missing += [] if text else [name]
    assert missing == []


def test_help_and_editors_know_every_key_of_a_study():
    assert Keys.__annotations__.keys() == {*Sweep.model_fields, "keep", "sweep"}
    assert [key for key in Keys.__annotations__ if key not in sim.Study.__doc__] == []


@pytest.mark.parametrize(
    "module", [name for name, path in MODULES.items() if ">>> " in path.read_text("utf-8")]
)
def test_the_examples_in_docstrings_run(module):
    outcome = doctest.testmod(importlib.import_module(f"misspec.{module}"))
    assert (outcome.failed, outcome.attempted > 0) == (0, True)
