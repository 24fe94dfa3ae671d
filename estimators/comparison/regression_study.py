"""A study of two statsmodels fits: a built-in regression on their design, with the focus as its estimand."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sympy
from statsmodels.genmod import families

from ..errors import MisspecError
from ..limit.tolerance import Tolerance
from ..models.symbols import Expr
from ..rules.catalogue import RuleLike
from .formula import formula_of
from .nested_fits import NestedFits
from .regression import Regression, solved
from .study_text import check_free, moved, study_text
from .terms import Terms, identifiers

MOST_COVARIATES = 20  # of the built-in regressions
_SCENARIOS = {
    (families.Gaussian, families.links.Identity): "linear_regression",
    (families.Binomial, families.links.Logit): "logistic_regression",
    (families.Poisson, families.links.Log): "poisson_regression",
}
_RESERVED = ("y", "intercept", "sigma", "exposure", "sympy")
_NIL = 1e-9


class _Columns(NamedTuple):
    """The study's intercept and covariates: the wide columns times `basis`."""

    names: list[str]
    basis: np.ndarray


def write_regression_study(
    path: Path, nested: NestedFits, rules: Sequence[RuleLike], z: str, level: float
) -> None:
    """Write the study, and beside it a Python file with the focus."""
    wide, q = nested.wide, nested.q
    scenario, (names, basis) = _scenario(wide, nested.has_likelihood_errors), _columns(nested)
    coefficients = np.linalg.solve(basis, nested.at_narrow.coefficients)
    theta = dict(zip(names[:-q], coefficients[:-q].tolist(), strict=True))
    design = dict(zip(names[1:], (wide.x @ basis).T[1:], strict=True))
    if scenario == "linear_regression":
        theta["sigma"] = math.sqrt(nested.at_narrow.scale)
    if scenario == "poisson_regression":
        design["exposure"] = np.exp(wide.offset)
    counts = (wide.repeats * wide.trials).astype(int)
    focus_path = path.with_name(f"{path.stem}_focus.py")
    columns = dict(zip(nested.gamma_names, names[-q:], strict=True))
    keys = {
        "scenario": scenario,
        "covariates": names[1:],
        "doubtful": names[-q:],
        "estimands": [f"{focus_path.name}:{nested.focus.name}"],
        "rules": [moved(_renamed(nested.terms.in_columns(spec), columns), path) for spec in rules],
        "z": z,
        "intervals": level,
        "theta": theta,
        "x": {"values": {name: np.repeat(values, counts).tolist() for name, values in design.items()}},
    }
    remark = "Each doubtful column is less its regression on the others, so that γ moves nothing that θ can."
    n = int(counts.sum())
    tolerance = Tolerance(nested.information(nested.at_narrow) / n, q)
    files = {
        path: study_text(keys, tolerance, n, nested.gamma_hat, [remark]),
        focus_path: _focus_source(nested, names, basis),
    }
    for file, text in files.items():
        check_free(file, text)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for file, text in files.items():
            file.write_bytes(text.encode())
    except OSError as error:
        raise MisspecError(f"cannot write {error.filename}: {error.strerror}") from None


def _scenario(wide: Regression, has_likelihood_errors: bool) -> str:
    family, link = type(wide.family), type(wide.family.link)
    scenario = _SCENARIOS.get((family, link))
    counts = wide.repeats * wide.trials
    obstacles = {
        f"the {family.__name__} family with the {link.__name__} link": scenario is None,
        wide.errors: bool(wide.errors) or not has_likelihood_errors,
        "weights that are not frequencies": (wide.precisions != 1).any() or (counts % 1).any(),
        "an offset": scenario != "poisson_regression" and wide.offset.any(),
        f"more than {MOST_COVARIATES} covariates": len(wide.names) > MOST_COVARIATES + 1,
    }
    for obstacle, holds in obstacles.items():
        if holds:
            raise MisspecError(f"no study can be written: no built-in regression has {obstacle}")
    return str(scenario)


def _columns(nested: NestedFits) -> _Columns:
    narrow, embedding = nested.narrow, nested.embedding
    sizes = np.linalg.norm(narrow.x, axis=0)
    shares = np.linalg.lstsq(narrow.x / sizes, np.ones(len(narrow.y)))[0]
    if abs(narrow.x @ (shares / sizes) - 1).max() > math.sqrt(_NIL):
        raise MisspecError("no study can be written: the built-in regressions need an intercept in both fits")
    shares[abs(shares) < _NIL * abs(shares).max()] = 0
    replaced = int(np.argmax(abs(shares)))
    kept = [j for j in range(len(sizes)) if j != replaced]
    # Uncentred, a doubtful column would carry every mean far from the data's as γ grows.
    information = embedding.T @ nested.at_narrow.information()
    explained = [solved(information @ embedding, information @ column) for column in nested.extra.T]
    doubtful = nested.extra - embedding @ np.transpose(explained)
    names = identifiers([*(narrow.names[j] for j in kept), *nested.gamma_names], _RESERVED)
    basis = np.column_stack([embedding @ (shares / sizes), embedding[:, kept], doubtful])
    return _Columns(["intercept", *names], basis)


def _renamed(spec: RuleLike, columns: dict[str, str]) -> RuleLike:
    """A rule that names departures, with the study's names for them."""
    return Terms([], {name: [column] for name, column in columns.items()}).in_columns(spec)


def _focus_source(nested: NestedFits, names: list[str], basis: np.ndarray) -> str:
    parameters: list[Expr] = list(basis @ np.array(sympy.symbols(names)))
    if nested.wide.has_sigma:
        parameters.append(sympy.Symbol("sigma"))
    formula, meaning = formula_of(nested.focus, parameters), "The focus"
    if formula is None:
        gradient = np.linalg.solve(nested.order.T, nested.gradient(nested.at_narrow))
        shifts = zip(gradient, parameters, nested.at_narrow.parameters, strict=True)
        formula = sympy.Add(nested.value(nested.at_narrow), *(g * (p - at) for g, p, at in shifts))
        meaning = "The focus gave no formula, so this is its tangent at the narrow fit"
    arguments = ", ".join(sorted(map(str, formula.free_symbols)))
    code = str(sympy.pycode(formula)).replace("math.", "sympy.")
    return (
        f'"""{meaning}, in the study\'s parameters."""\n\nimport sympy\n\n\n'
        f"def {nested.focus.name}({arguments}):\n    return {code}\n"
    )
