"""A model's compiled fits, bound to one design and one true parameter."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ..compiled.codegen.program import Program, in_lanes, padded, program
from ..compiled.simd.lanes import WIDTH, aligned
from ..compiled.simd.pairs import FLOAT32_BELOW_N
from ..compiled.solver import driver, slots
from ..compiled.solver.newton import stepper_address
from ..compiled.solver.slots import EXTREME, LOGLIK, MAX_EXTRA_STARTS, STATUS, SUMMARY_ROWS
from ..errors import MisspecError
from ..models.model import Model
from ..models.symbols import Expr, spelled
from ..numerics.packing import packed_places

Key = tuple[int, int, int]

# Part of the id of every cell whose scenario is not built in. Raise it with any change to such fits.
SOLVER_REVISION = 2

# Above this log-likelihood every binary observation is more likely than not, so they are separated.
SEPARATED = -math.log(2) + 1e-3
_GROUP_BLOCKS, _GROUP_ROWS = 16, 2**13  # at most; the second is half a megabyte, which stays in cache
_SINGULAR = 1e-9  # a pivot's share of its diagonal entry
_NO_SAMPLES = np.empty((0, 0))


@dataclass(frozen=True)
class Fit:
    """One model's fits to many samples. The last axis of each array runs over the samples."""

    parameters: np.ndarray  # θ and γ, with γ₀ where the model holds γ there
    extreme: (
        np.ndarray
    )  # the largest |predictor|, in a binary model; infinite if a series' design may lack rank
    loglik: np.ndarray
    status: np.ndarray
    freed: int  # bit j is set if γ_j is estimated


class FitList(list[Fit]):
    """Several models' fits to the same samples. These are the arrays of which each has a view."""

    parameters: np.ndarray  # by parameter, fit and sample
    loglik: np.ndarray  # by fit and sample
    status: np.ndarray


class Draws(NamedTuple):
    """Samples that are yet to be drawn: by default from the fitter's true parameter.

    Each row of `truths` serves in turn for an equal share of the `replicates`, in whole blocks.
    """

    key: Key
    replicates: np.ndarray
    truths: np.ndarray = _NO_SAMPLES


Samples = np.ndarray | Draws


class Probe(NamedTuple):
    """A kernel that gives the log-likelihood, the score and a packed information matrix."""

    kernel: Literal["at_truth", "observed", "at_null"]
    fit: int = -1  # the fit whose estimates it is given


AT_TRUTH = Probe("at_truth")


class Fitter:
    """Not for sharing between threads: it owns the memory that a block of samples is fitted in."""

    def __init__(
        self, model: Model, kernels: Program, design: np.ndarray, constants: Sequence[float]
    ) -> None:
        """`design` holds the covariates, or no columns if they are redrawn. `constants` are the true
        parameter and then the model's design constants.
        """
        self.model, self.n, self._program = model, len(design), kernels
        self.columns = (*model.columns, *(() if design.shape[1] else model.covariates))
        self._group = _largest_group(kernels, self.n)
        blocks = self._group.blocks + (self._group.blocks > 1)
        self._arrays = kernels.arrays(list(constants), design, blocks)
        self._room = aligned(blocks * driver.ROOM_ROWS, WIDTH)
        self._known_plans: dict[tuple[tuple[int, ...], bool], np.ndarray] = {}

    def draw(self, key: Key, replicates: np.ndarray) -> np.ndarray:
        """Samples, indexed by replicate, column and observation."""
        out = np.empty((len(replicates), len(self.columns) * self.n))
        driver.draw_samples(
            self._program.address("draw"), self._arrays, key, in_lanes(replicates, np.int64), out
        )
        return out.reshape(len(replicates), len(self.columns), self.n)

    def fit(
        self,
        source: Samples,
        freed: Sequence[int],
        probes: Sequence[Probe] = (),
    ) -> tuple[FitList, dict[Probe, np.ndarray]]:
        """Fit given samples, or those that it draws, once for each set of `freed` departures.

        The first set must be 0, the narrow model. Probes' arrays come padded to whole blocks.
        `AT_TRUTH` among them says that the samples do come from the true parameter.
        """
        if isinstance(source, Draws):
            draws, samples, prepare = source, _NO_SAMPLES, "draw"
        else:
            draws, prepare = Draws((0, 0, 0), np.arange(len(source))), "prepare_sample"
            samples = np.require(source, float, ["C", "W"]).reshape(len(source), -1)
        key, replicates, truths = draws
        count, size = len(replicates), len(self.model.parameters)
        may_lose_rank = self.model.is_dependent and self.model.predictor is not None
        observed = [Probe("observed", k) for k in range(len(freed)) if may_lose_rank]
        probes = list(dict.fromkeys([*probes, *observed]))
        fits = aligned(len(freed), size + SUMMARY_ROWS, padded(count))
        probed = aligned(len(probes), 1 + size * (size + 3) // 2, padded(count))
        driver.fit_replicates(
            self._program.address(prepare),
            self._plans(tuple(freed), AT_TRUTH in probes),
            np.array(
                [slots.ProbeCall(self._program.address(p.kernel), p.fit) for p in probes], slots.PROBE_CALL
            ),
            math.inf if self.model.predictor is None else SEPARATED,
            slots.Truths(
                truths, padded(count) // WIDTH // max(len(truths), 1), self._program.address("prepare_cell")
            ),
            self._arrays,
            self._group,
            self._room,
            key,
            in_lanes(replicates, np.int64),
            samples,
            fits,
            probed,
        )
        by_row = fits[..., :count].swapaxes(0, 1)
        parameters, extreme, loglik = by_row[:size], by_row[size + EXTREME], by_row[size + LOGLIK]
        status = by_row[size + STATUS].astype(np.int8)
        results = FitList(map(Fit, parameters.swapaxes(0, 1), extreme, loglik, status, freed))
        results.parameters, results.loglik, results.status = parameters, loglik, status
        by_probe = dict(zip(probes, probed, strict=True))
        for result, probe in zip(results, observed, strict=False):
            result.extreme[self._is_singular(result.freed, by_probe[probe][:, :count])] = math.inf
        return results, by_probe

    def _is_singular(self, freed: int, expansion: np.ndarray) -> np.ndarray:
        """Whether each sample's information about θ and the `freed` departures is nearly singular."""
        p, size = len(self.model.theta), len(self.model.parameters)
        free = np.array([k for k in range(size) if k < p or freed >> (k - p) & 1], int)
        i, j = (free[places] for places in np.tril_indices(len(free)))
        information = expansion[1 + size + i * (i + 1) // 2 + j]
        pivots = eliminated(expansion[1 + free], information)[1]
        return np.sum(pivots > _SINGULAR * information[i == j], axis=0) < len(free)

    def expansion(self, samples: np.ndarray) -> np.ndarray:
        """Each sample's log-likelihood, score and packed information at the true parameter."""
        return self.fit(samples, [], [AT_TRUTH])[1][AT_TRUTH][:, : len(samples)]

    def _plans(self, freed: tuple[int, ...], from_truth: bool) -> np.ndarray:
        if (freed, from_truth) not in self._known_plans:
            plans = [self._plan(subset, from_truth) for subset in freed]
            self._known_plans[freed, from_truth] = np.array(plans, slots.PLAN)
        return self._known_plans[freed, from_truth]

    def _plan(self, freed: int, from_truth: bool) -> slots.Plan:
        name, search = ("wide", self.model.wide) if freed else ("narrow", self.model.narrow)
        q, sizes = len(self.model.gamma), self._program.searches[name]
        held = sum(1 << (q - 1 - j) for j in range(q) if freed and not freed >> j & 1)

        def kernel(part: str) -> int:
            return self._program.address(f"{name}_{part}") if f"{name}_{part}" in self._program else 0

        # Starts that the model did not ask for are tried only where the data say little about γ. A series is
        # the exception: near a unit root its maxima are sharp, and a standard error tells nothing of others.
        skip_far_starts = not self.model.is_dependent
        if search.extra_starts:
            skip_far_starts = from_truth and search.skip_far_starts
        return slots.Plan(
            start=kernel("start") if sizes.coordinates else 0,
            evaluate=kernel("evaluate"),
            evaluate_float32=kernel("evaluate_float32") if self.n < FLOAT32_BELOW_N else 0,
            finish=kernel("finish"),
            guess=kernel("guess") if from_truth and not held else 0,
            squares=kernel("squares") if held and self._group.blocks == 1 else 0,
            from_squares=kernel("from_squares") if held else 0,
            stepper=stepper_address(sizes.coordinates) if sizes.coordinates else 0,
            coordinates=sizes.coordinates,
            extra_starts=sizes.extra_starts,
            held=held,
            skip_far_starts=skip_far_starts,
            nests_narrow=freed != 0,
        )


def _largest_group(kernels: Program, n: int) -> slots.Group:
    """Only climbs from extra starts differ enough in length to gain by sharing lanes."""
    sizes, has_extra_starts = kernels.sizes, any(each.extra_starts for each in kernels.searches.values())
    observations = (sizes.columns - sizes.draws) * n
    blocks = min(max(_GROUP_ROWS // observations, 1), _GROUP_BLOCKS) if has_extra_starts else 1
    return slots.Group(blocks, sizes.sample, sizes.columns * n, observations)


def fitting_kernels(
    model: Model, sampler: Mapping[Expr, Expr], with_information: bool, centred: bool = False
) -> Program:
    def generate() -> str:
        from ..compiled.codegen.generator import fitting_program

        if max(len(model.narrow.extra_starts), len(model.wide.extra_starts)) > MAX_EXTRA_STARTS:
            raise MisspecError(f"a fit may have at most {MAX_EXTRA_STARTS} extra starts")
        return fitting_program(model, sampler, with_information, centred)

    return program(f"{model.identity}{spelled(dict(sampler))}{with_information}{centred}", generate)


def eliminated(
    vector: np.ndarray, matrix: np.ndarray
) -> tuple[np.ndarray, np.ndarray, Callable[..., np.ndarray]]:
    """With each packed `matrix` as LDL': L⁻¹`vector`, D, and L's entry as a function of (i, j)."""
    k, count = len(vector), vector.shape[-1]
    packed = in_lanes(np.concatenate([vector, matrix[: k * (k + 1) // 2, :count]]))
    driver.eliminate_each(k, packed)

    def entry(i: int | np.ndarray, j: int | np.ndarray) -> np.ndarray:
        return packed[k + i * (i + 1) // 2 + j, :count]

    return packed[:k, :count], entry(np.arange(k), np.arange(k)), entry


def unpacked(triangle: np.ndarray) -> np.ndarray:
    """The symmetric matrix with this lower triangle, row by row."""
    return np.asarray(triangle, float)[packed_places(len(triangle))]
