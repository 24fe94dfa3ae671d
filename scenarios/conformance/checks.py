"""The checks that a scenario says one thing throughout. Each raises a MisspecError that names the mistake."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import stats

from ...estimators.errors import MisspecError
from ..cells.setting import Setting
from .evidence import Evidence, at_default, away_from
from .fits import check_fits, check_shortcuts, shortcuts_of

# The draws are seeded. A sound scenario passes these bounds but for a chance of about one in a million.
_STANDARD_ERRORS = 6
_LEAST_P_VALUE = 1e-8
_MASS_ERROR = 1e-3


class Finding(NamedTuple):
    check: str
    result: str
    detail: str


def findings(setting: Setting) -> list[Finding]:
    """Each check in turn. After a mistake the rest are skipped, since they would only echo it."""
    points: list[Evidence] = []
    several_columns = "the model has several data columns" if len(setting.model.columns) > 1 else ""
    no_shortcuts = "" if shortcuts_of(setting.model) else "the model has none"
    checks: list[tuple[str, Callable[[Setting, list[Evidence]], str], str]] = [
        ("formulas", _gather, ""),
        ("mass", _check_mass, several_columns),
        ("sampler", _check_sampler, several_columns),
        ("score", _check_score, ""),
        ("information", _check_information, ""),
        ("identified", _check_identified, ""),
        ("estimands", _check_estimands, ""),
        ("shortcuts", check_shortcuts, no_shortcuts),
        ("fits", check_fits, ""),
    ]
    found: list[Finding] = []
    for name, check, reason in checks:
        failed = any(finding.result == "failed" for finding in found)
        if failed or reason:
            found.append(Finding(name, "skipped", "" if failed else reason))
            continue
        try:
            found.append(Finding(name, "ok", check(setting, points)))
        except MisspecError as error:
            found.append(Finding(name, "failed", str(error)))
    return found


def _gather(setting: Setting, points: list[Evidence]) -> str:
    """Fill `points`, which compiles the formulas and shows whether they are defined."""

    def wanted() -> Iterator[Evidence]:
        yield (default := at_default(setting))
        default.source.check_support()
        yield from away_from(default, setting)

    for point in wanted():
        try:
            undefined = ~np.isfinite(point.expansion)
        except MisspecError as error:
            raise MisspecError(f"{point.place}, {error}" if point.moved else str(error)) from error
        if undefined.any():
            part = "the log-density" if undefined[0].any() else "a derivative of the log-density"
            raise MisspecError(
                f"{part} is not finite for {undefined.any(axis=0).mean():.1%} of the samples {point.place}: "
                "look for 0/0, the log of 0, or draws where the density is 0"
            )
        points.append(point)
    return f"they compile, and are finite at {len(points)} values of the parameters"


def _check_mass(setting: Setting, points: list[Evidence]) -> str:
    y = setting.model.columns[0]
    masses = np.array([[margin.mass for margin in point.margins] for point in points])
    for point, by_row in zip(points, masses, strict=True):
        mass = by_row[np.argmax(abs(by_row - 1))]
        if not abs(mass - 1) < _MASS_ERROR:
            if np.allclose(masses, mass, rtol=_MASS_ERROR, atol=0) and mass > 0:
                cause = f"a constant is missing, so add {-np.log(mass):.4g} to the log-density"
            elif len(point.moved) == 1:
                cause = f"a normalising term in {point.moved[0]} is missing or wrong"
            else:
                cause = f"a normalising term is wrong, or the support of {y} ({y.support}, as declared)"
            raise MisspecError(f"the density has mass {mass:.4g}, not 1, {point.place}: {cause}")
    return "the density has mass one"


def _check_sampler(setting: Setting, points: list[Evidence]) -> str:
    for point in points:
        # Row by row too, since errors at the two ends of a design can cancel.
        by_row = [margin.levels for margin in point.margins]
        for levels in (np.concatenate(by_row), *by_row):
            test = stats.ks_1samp(levels, stats.uniform.cdf, method="asymp")
            if test.pvalue < _LEAST_P_VALUE:  # pyright: ignore[reportAttributeAccessIssue]
                shares = np.linspace(0.01, 0.99, 99)
                below = np.searchsorted(np.sort(levels), shares) / len(levels)
                k = np.argmax(abs(below - shares))
                raise MisspecError(
                    f"the sampler does not match the density {point.place}: {below[k]:.1%} of its draws lie "
                    f"below the density's {shares[k]:.0%} point{_suspect(point)}"
                )
    return "its draws follow the density"


def _check_score(setting: Setting, points: list[Evidence]) -> str:
    _check_finite_variance(setting)
    for point in points:
        errors = _in_standard_errors(point.scores)
        if errors.max() > _STANDARD_ERRORS:
            k = np.argmax(errors)
            raise MisspecError(
                f"the score for {setting.model.parameters[k]} has mean "
                f"{point.scores[k].mean() / setting.n:.3g}, not 0, {point.place}: the sampler does not match "
                f"the density, or a normalising term is missing{_suspect(point)}"
            )
    return "it has mean zero"


def _check_finite_variance(setting: Setting) -> None:
    """A score with no variance would otherwise seem to be a mistake in the sampler."""
    try:
        diverges = setting.moments.diverges.any()
    except MisspecError:
        return  # a later check names the cause
    if diverges:
        setting.check_information()


def _check_information(setting: Setting, points: list[Evidence]) -> str:
    for point in points:
        errors = _in_standard_errors(point.scores**2 - point.curvatures)
        if errors.max() > _STANDARD_ERRORS:
            k = np.argmax(errors)
            variance, curvature = point.scores[k].var() / setting.n, point.curvatures[k].mean() / setting.n
            raise MisspecError(
                f"the score for {setting.model.parameters[k]} has variance {variance:.3g}, but the "
                f"information is {curvature:.3g}, {point.place}: the draws depend on each other or are "
                "spread unlike the density, or the log-density has a kink"
            )
    return "it equals the variance of the score"


def _check_identified(setting: Setting, points: list[Evidence]) -> str:
    # Scores that are linearly dependent are so in every sample, which simulated information would blur.
    symbols, scores = setting.model.parameters, points[0].scores
    lengths = np.linalg.norm(scores, axis=1)
    for k, symbol in enumerate(symbols):
        if lengths[k] == 0:
            raise MisspecError(f"{symbol} is not identified {points[0].place}: its score is always 0")
        earlier, own = (scores[:k] / lengths[:k, None]).T, scores[k] / lengths[k]
        weights = np.linalg.lstsq(earlier, own)[0]
        if np.linalg.norm(own - earlier @ weights) < 1e-7:
            others = " and ".join(str(symbols[j]) for j in np.flatnonzero(abs(weights) > 1e-5))
            raise MisspecError(
                f"{symbol} is not identified {points[0].place}: a small change in it does the same as one "
                f"in {others}"
            )
    return f"κ = {setting.tolerance.kappa():.4g}"


def _check_estimands(setting: Setting, points: list[Evidence]) -> str:
    names, null = setting.scenario.complete_estimands(), setting.source.parameters
    for focus in setting.estimands(names) if names else ():
        if not np.isfinite([focus.value(null), *focus.gradient(null)]).all():
            raise MisspecError(f"the estimand {focus.name} or its slope is not finite {points[0].place}")
    return f"finite, with their slopes: {', '.join(names)}" if names else "all need arguments"


def _in_standard_errors(values: np.ndarray) -> np.ndarray:
    """How far each row's mean is from 0."""
    errors = values.std(axis=1) / np.sqrt(values.shape[1])
    return abs(values.mean(axis=1)) / np.maximum(errors, 1e-100)


def _suspect(point: Evidence) -> str:
    if len(point.moved) != 1:
        return ""
    return f"; they agree at the default values, so compare how each uses {point.moved[0]}"
