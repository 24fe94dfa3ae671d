"""The cheap checks that `run` makes of a user's model, at a cell's own parameter.

They refuse only what is plain beyond doubt. Unlike `check`, they let a density lack its constant.
"""

from dataclasses import replace

import numpy as np
from scipy.special import kolmogorov

from ...estimators.errors import MisspecError
from ...estimators.likelihood.fitter import AT_TRUTH
from ..cells.source import PILOT_KEY, Source
from .evidence import Evidence
from .fits import SAMPLES, lost_to_shortcuts

# A first look clears most cells. One that it leaves in doubt gets the second, which decides.
_FIRST_LOOK, _SECOND_LOOK = 512, 8192
_DOUBTFUL, _DECISIVE = 4, 6  # standard errors
_UNSEEN = 20  # samples as extreme as any that was seen, which a heavy tail may be hiding
_VALUES_AT_ONCE = 2**22
_ROWS, _DRAWS = 3, 4000
_LEAST_P_VALUE = 1e-10
_ADVICE = (
    "Correct it (`misspec check` says more) or, if the data are meant to come from outside the model, "
    "give that sampler as the study's `truth`"
)


def screen(source: Source, replicates: int) -> None:
    """Raise if the sampler contradicts the density, or a declared shortcut misses maxima."""
    place = Evidence(source).place
    if fault := _draws_fault(source) or _score_fault(source, replicates):
        raise MisspecError(f"the sampler does not match the density {place}: {fault}. {_ADVICE}")
    if fault := lost_to_shortcuts(source, min(replicates, 4 * SAMPLES)):
        raise MisspecError(f"{fault} {place}: remove that declaration")


def _draws_fault(source: Source) -> str | None:
    """Kolmogorov and Smirnov's test at a few rows of the design, over the range that the draws span."""
    model = source.model
    if not model.has_quadrature:
        return None
    rows = source.design.rows
    chosen = rows[np.linspace(0, len(rows) - 1, _ROWS if model.covariates else 1).astype(int)]
    evidence = Evidence(replace(source.on(chosen), with_information=False))
    for row, draws in enumerate(evidence.source.pilot(_DRAWS)[:, 0].T):
        levels = np.sort(evidence.levels_within_range(row, draws))
        gaps = np.arange(0.5, len(levels)) / len(levels) - levels
        if len(levels) and kolmogorov(np.sqrt(len(levels)) * abs(gaps).max()) < _LEAST_P_VALUE:
            worst = abs(gaps).argmax()
            share, point = levels[worst] + gaps[worst], levels[worst]
            return f"{share:.0%} of its draws lie below the density's {point:.0%} point"
    return None


def _score_fault(source: Source, replicates: int) -> str | None:
    """Bartlett's identities, for each parameter: the score has mean 0, and the information as variance."""
    first_look = max(min(_FIRST_LOOK, replicates), 8)
    if not _off_zero(_identities(source, first_look), _DOUBTFUL, unseen=0).any():
        return None
    identities = _identities(source, first_look * _SECOND_LOOK // _FIRST_LOOK)
    faults = _off_zero(identities, _DECISIVE, _UNSEEN)
    if not faults.any():
        return None
    identity, k = np.argwhere(faults)[0]
    symbol, scores = source.model.parameters[k], identities[0, k]
    if identity == 0:
        return f"the score for {symbol} has mean {scores.mean() / source.n:.3g}, not 0"
    variance, information = (np.mean(x) / source.n for x in (scores**2, scores**2 - identities[1, k]))
    return f"the score for {symbol} has variance {variance:.3g}, but the information is {information:.3g}"


def _identities(source: Source, count: int) -> np.ndarray:
    """The score, and its square less the observed information: by parameter and by sample."""
    fitter, k = source.fitter(), np.arange(len(source.parameters))
    step, parts = max(_VALUES_AT_ONCE // source.n, 8), []
    for start in range(0, count, step):
        numbers = np.arange(start, min(start + step, count))
        probed = fitter.fit(source.to_fit(fitter, PILOT_KEY, numbers), [], [AT_TRUTH])[1]
        parts.append(probed[AT_TRUTH][:, : len(numbers)])
    expansion = np.hstack(parts)
    scores, curvatures = expansion[1 + k], expansion[1 + len(k) + k * (k + 3) // 2]
    with np.errstate(all="ignore"):
        identities = np.array([scores, scores**2 - curvatures])
    return identities[..., (abs(identities) < 1e100).all(axis=(0, 1))]


def _off_zero(values: np.ndarray, standard_errors: float, unseen: float) -> np.ndarray:
    count = values.shape[-1]
    if count < 2:
        return np.zeros(values.shape[:-1], bool)
    noise = standard_errors * values.std(axis=-1) / np.sqrt(count)
    return abs(values.mean(axis=-1)) > noise + unseen * abs(values).max(axis=-1) / count
