"""Formulas to kernel source."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

import sympy

from ...errors import MisspecError
from ...models.dependence import Lag, Recursion, by_row
from ...models.symbols import Column, Exponential, Expr, Largest, Statistic, Uniform, spelling_of
from ..solver.slots import SearchSizes
from .calculus import lowered
from .layout import CALL, CELL, LITERAL, SAMPLE, Layout, N
from .precision import FLOAT32, FLOAT64, PAIRS, Precision
from .tiling import tiled

sp: Any = sympy

_HEADER = """from math import inf, nan

from misspec.estimators.compiled.simd.counts import binomial_count, poisson_count
from misspec.estimators.compiled.simd.elementary import *
from misspec.estimators.compiled.simd.lanes import *
from misspec.estimators.compiled.simd.pairs import *
from misspec.estimators.compiled.simd.pointers import advanced, float32_scratch, pair_scratch, scratch
from misspec.estimators.compiled.simd.special import *
from misspec.estimators.compiled.simd.streams import *
from misspec.estimators.compiled.solver.slots import SearchSizes, Sizes
"""

_FEW_SUMS = 2
_FLOAT64_ONLY = {"sin_pi", "atan", "stirling"}
_CALLED = _FLOAT64_ONLY | {"exp", "log", "log_of_normal", "log1p", "expm1"}
_CALLED |= {"log_ndtr", "reversed_hazard", "ndtri_exp"}
# A pass calls the long functions in steps, which it can share and end a loop at. {k} is the kth step's value.
_STEPS = {
    "log_ndtr": ["right_density({0})", "mills_ratio({0})", "log_ndtr_from({0}, {1}, {2})"],
    "reversed_hazard": ["right_density({0})", "mills_ratio({0})", "reversed_hazard_from({0}, {1}, {2})"],
    "ndtri_exp": [
        "lower_tail({0})",
        "quantile_guess({1})",
        "right_density({2})",
        "mills_ratio({2})",
        "ndtri_exp_from({0}, {1}, {2}, {3}, {4})",
    ],
}
_SLOW = _CALLED | {step.partition("(")[0] for steps in _STEPS.values() for step in steps}
_FORMS = {
    "floor": "floor({})",
    "Abs": "absolute({})",
    "sign": "where({0} > 0.0, 1.0, where({0} < 0.0, -1.0, 0.0))",
    "choose": "where({} > 0.0, {}, {})",
    "poisson_count": "poisson_count({}, {})",
    "binomial_count": "binomial_count({}, {}, {})",
    "Not": "~{}",
    "BooleanTrue": "everywhere(True)",
    "BooleanFalse": "everywhere(False)",
}
_CHAINS = {"Add": "{} + {}", "Mul": "{} * {}", "And": "{} & {}", "Or": "{} | {}"}
_CHAINS |= {"Max": "at_least({1}, {0})", "Min": "at_most({1}, {0})"}


def program_source(layout: Layout, kernels: str, searches: Mapping[str, SearchSizes]) -> str:
    """A module of `kernels`, those that fill the slots that they read, and the sizes of it all."""
    for name, stage in ("sample", SAMPLE), ("cell", CELL):
        kernels += Kernel(layout, stage).source(f"prepare_{name}", layout.wanted(stage))
    sizes = layout.sizes()
    constants = f"SIZES = {sizes}\nSEARCHES = {dict(searches)}\n"
    constants += "DESIGN, DESIGN_PAIRS = SIZES.design, SIZES.design_pairs\n"
    return f"{_HEADER}\n{constants}{kernels}"


class Kernel:
    """Writes one kernel. `given` are its arguments; `definitions` say how to compute some formulas.

    Its passes over the sample are made in `precision`.
    """

    def __init__(
        self,
        layout: Layout,
        stage: int = CALL,
        given: Sequence[Expr] = (),
        definitions: Mapping[Expr, Expr] | None = None,
        precision: Precision = FLOAT64,
    ) -> None:
        self._layout, self._stage, self._precision = layout, stage, precision
        self.costly = False  # whether a pass calls exp, log or the like
        self.single = PAIRS  # the faster form of single precision that these passes allow
        self._definitions = {name: lowered(formula) for name, formula in (definitions or {}).items()}
        self._stored: set[Expr] = set()
        self._depths: dict[Expr, int] = {}
        self._statistics: list[Expr] = []
        self._lines: list[str] = []
        self._loop: dict[str, str] = {}
        self._names: dict[Expr | str, str] = {symbol: f"given[{k}]" for k, symbol in enumerate(given)}
        self._loop_names: dict[Expr | str, str] = {}
        self._lags: list[tuple[str, Expr]] = []  # variables that this loop has yet to set for the next row
        self._count = 0

    def outputs(self, name: str, formulas: Iterable[Expr]) -> str:
        return self.source(name, {f"out[{k}]": formula for k, formula in enumerate(formulas)})

    def source(self, name: str, targets: Mapping[str, Expr], draws: Sequence[Expr] = ()) -> str:
        """A kernel that fills `draws`, from the stream in `given`, and then assigns each of `targets`."""
        for draw in draws:
            self._fill(draw)
        formulas = {target: lowered(sp.sympify(formula)) for target, formula in targets.items()}
        by_loop: dict[int, dict[str, Expr]] = defaultdict(dict)
        for target, formula in formulas.items():
            depth = self._depth(formula)
            by_loop[depth + 1 if target.startswith(("columns", "design")) else 0][target] = formula
        for depth in range(1, max([*by_loop, *self._depths.values(), 0]) + 1):
            self._pass(by_loop[depth], [s for s in self._statistics if self._depths[s] == depth])
        self._lines += [f"{target} = {self._storable(formula)}" for target, formula in by_loop[0].items()]
        if self._stage == CELL and self._layout.pair_slots:
            self._fill_pair_slots()
        body = "".join(f"    {line}\n" for line in self._lines or ["pass"])
        return f"\n\ndef {name}(n, cell, design, sample, columns, given, out):\n{body}"

    def _fill_pair_slots(self) -> None:
        layout = self._layout
        self._lines.append("for i in range(0, pair_count(n)):")
        self._lines += [f"    {layout.pair_slot(f)} = lane({layout.pair(f)}, 0)" for f in layout.pair_slots]

    def _fill(self, draw: Expr) -> None:
        start = self._layout.slot(draw).removeprefix("columns[").removesuffix(" + i]")
        self._layout.inputs.add(draw)
        law = {"StandardGamma": "standard_gamma"}.get(draw.spelling, draw.spelling.lower())
        arguments = ", ".join([f"advanced(columns, {start})", "n", *map(self._value, draw.args[1:])])
        self._lines.append(f"fill_{law}(given, {arguments})")

    def _depth(self, formula: Expr) -> int:
        """How many passes over the sample must come before `formula` is known."""
        if formula not in self._depths:
            if self._is_read(formula):
                self._depths[formula] = 0
            else:
                parts = [self._definitions[formula]] if formula in self._definitions else formula.args
                self._depths[formula] = max(map(self._depth, parts), default=0)
                if isinstance(formula, Statistic):
                    self._depths[formula] += 1
                    self._statistics.append(formula)
        return self._depths[formula]

    def _pass(self, columns: Mapping[str, Expr], statistics: Collection[Expr]) -> None:
        self._loop, self._loop_names = {}, {}
        for target, formula in columns.items():
            self._loop[target] = self._storable(formula)
        results, restarts = {}, {}
        new, parts = self._precision.cast, self._precision.parts
        # With few sums, a pass waits for each addition.
        waits = self._stage == CALL and len(statistics) <= _FEW_SUMS
        addition = "unfused_sum({}, {})" if waits else "{} + {}"
        # Sums of logs come last, to see whether their terms are needed singly.
        for statistic in sorted(statistics, key=lambda s: isinstance(s.args[0], sp.log)):
            term, total = statistic.args[0], self._fresh()
            if isinstance(statistic, Largest):
                start, update = f"{new}(-inf)", f"at_least({total}, {self._value(term)})"
                result = reduce("at_least({}, {})".format, (f"{part}({total})" for part in parts))
            elif isinstance(term, sp.log) and term not in self._loop_names and not self._is_read(term):
                start, update = (
                    f"{new}(1.0), {new}(0.0)",
                    f"times({total}, {new}({self._value(term.args[0])}))",
                )
                fraction = " * ".join(f"{part}({total}[0])" for part in parts)
                power = " + ".join(f"{part}({total}[1])" for part in parts)
                result = f"(log({fraction}) + LOG_2 * ({power})) * {self._value(1 / N)}"
                restarts[total] = f"where(repeated, 1.0, {total}[0]), where(repeated, 0.0, {total}[1])"
            else:
                start, update = f"{new}(0.0)", addition.format(total, self._value(term))
                result = f"({' + '.join(f'{part}({total})' for part in parts)}) * {self._value(1 / N)}"
                restarts[total] = f"where(repeated, 0.0, {total})"
            self._lines.append(f"{total} = {start}")
            self._loop[total] = update
            results[statistic] = result
        carried = self._carry_lags()
        if self._loop:
            slow = [name for name, code in self._loop.items() if code.partition("(")[0] in _SLOW]
            self.costly |= bool(slow) or any(code.startswith("times(") for code in self._loop.values())
            # A division is a long wait too, where a slow function needs its result.
            needed = {self._loop[name].partition("(")[2].removesuffix(")") for name in slow}
            slow += [name for name in needed if self._loop.get(name, "").startswith("1.0 /")]
            self._lines += tiled(self._loop, slow, carried, self._precision, restarts)
        self._names |= {statistic: self._assign(result, False) for statistic, result in results.items()}
        self._stored |= {f for f in columns.values() if f in self._layout.slots[self._stage, True]}

    def _lag(self, formula: Expr) -> str:
        """A lag is a variable that outlives its row. What it lags comes later, as that may rest on it."""
        name, (of, before) = f"lag_{self._fresh()}", formula.args
        self._lines.append(f"{name} = {self._in_precision(self._value(before))}")
        self._lags.append((name, of))
        self.single = FLOAT32
        return self._in_precision(name)

    def _carry_lags(self) -> list[str]:
        """End the loop by setting each lag for the next row."""
        updates = {}
        while self._lags:
            name, of = self._lags.pop()
            updates[name] = self._in_precision(self._value(of))
        self._loop |= updates
        return list(updates)

    def _in_precision(self, code: str) -> str:
        return f"{self._precision.cast}({code})"

    def _is_read(self, formula: Expr) -> bool:
        if formula in self._layout.inputs or formula in self._stored:
            return True
        stage = self._layout.stage(formula)
        if not LITERAL < stage < self._stage or not isinstance(formula, sp.Expr):
            return False
        # Arithmetic on a sample's columns is cheaper done again than kept.
        arithmetic = formula.is_Add or formula.is_Mul or (formula.is_Pow and formula.exp in (2, 3, 4))
        return not (stage == SAMPLE and by_row(formula) and arithmetic)

    def _storable(self, formula: Expr) -> str:
        return f"lane({self._value(formula)}, 0)" if self._stage == CELL else self._value(formula)

    def _value(self, formula: Expr) -> str:
        rows = by_row(formula)
        names = self._loop_names if rows else self._names
        if formula not in names:
            if formula in self._definitions and formula not in self._stored:
                names[formula] = self._value(self._definitions[formula])
            elif self._is_read(formula):
                names[formula] = self._assign(self._load(formula, rows), rows)
            else:
                names[formula] = self._assign(self._spell(formula, rows), rows)
        return names[formula]

    def _load(self, formula: Expr, rows: bool) -> str:
        if rows and self._precision == PAIRS:
            is_kept = self._layout.stage(formula) == CELL
            return f"unpacked({self._layout.pair_slot(formula) if is_kept else self._layout.pair(formula)})"
        return f"{self._precision.cast if rows else 'spread'}({self._layout.slot(formula)})"

    def _fresh(self) -> str:
        self._count += 1
        return f"v{self._count}"

    def _assign(self, code: str, rows: bool) -> str:
        names = self._loop_names if rows else self._names
        if code not in names and not code.isidentifier():
            names[code] = self._fresh()
            if rows:
                self._loop[names[code]] = code
            else:
                self._lines.append(f"{names[code]} = {code}")
        return names.get(code, code)

    def _spell(self, formula: Expr, rows: bool) -> str:
        name, arguments = spelling_of(formula), formula.args
        if formula.is_Atom and formula.is_number:
            return f"spread({float(formula) if formula.is_extended_real else math.nan!r})"
        if isinstance(formula, Lag):
            return self._lag(formula)
        if isinstance(formula, Recursion):
            return self._value(formula.unrolled)
        if name in _CHAINS:
            return self._chain(formula, _CHAINS[name], rows)
        if formula.is_Pow:
            return self._power(formula.base, formula.exp, rows)
        if name == "Piecewise":
            code = "nan"
            for value, condition in reversed(arguments):
                chosen = self._value(value)
                code = (
                    chosen if condition == sp.true else f"where({self._value(condition)}, {chosen}, {code})"
                )
            return code
        if formula.is_Relational:
            return f" {formula.rel_op} ".join(map(self._value, arguments))
        if name == "log" and isinstance(arguments[0], Exponential | Uniform):
            name = "log_of_normal"
        if name == "log" and rows and arguments[0].is_Add and 1 in arguments[0].args:
            return f"log1p({self._value(arguments[0].func(*(a for a in arguments[0].args if a != 1)))})"
        if name == "exp":
            multiple, rest = arguments[0].as_coeff_Mul()
            base = sp.exp(rest, evaluate=False)
            if multiple in (-2, -1, 2) and base in (self._loop_names if rows else self._names):
                return self._power(base, multiple, rows)
        if name == "horner":
            x, (code, *coefficients) = self._value(arguments[0]), map(self._value, arguments[:0:-1])
            for coefficient in coefficients:
                code = self._assign(f"{code} * {x} + {coefficient}", rows)
            return code
        if name in _STEPS and rows:
            values = [self._value(arguments[0])]
            for step in _STEPS[name]:
                values.append(self._assign(step.format(*values), rows))
            return values[-1]
        if name in _CALLED:
            value = self._value(arguments[-1])
            if rows and name in _FLOAT64_ONLY:
                self.single = FLOAT32
                value = value if self._precision == FLOAT64 else f"to_float64({value})"
            return f"{name}({', '.join([*map(str, arguments[:-1]), value])})"
        if name in _FORMS:
            return _FORMS[name].format(*map(self._value, arguments))
        if isinstance(formula, Column) or formula.is_Symbol:
            raise MisspecError(f"{formula} is used in a formula where it has no value")
        if name in ("DiracDelta", "Heaviside", "Derivative", "Subs"):
            raise MisspecError(
                "the log-density must be twice differentiable in its parameters, "
                "but has a kink or jump (Abs, Max, Min or sign) that moves with one"
            )
        raise MisspecError(
            f"the function {name} cannot be compiled; write it in terms of exp, log and powers"
        )

    def _chain(self, formula: Expr, form: str, rows: bool) -> str:
        """Join the arguments, those that are known earlier first and as one."""
        groups: dict[tuple[bool, int], list[Expr]] = defaultdict(list)
        for argument in formula.args:
            stage = self._layout.stage(argument)
            groups[(True, stage) if by_row(argument) else (False, 0 if rows else max(stage, CELL))].append(
                argument
            )
        parts: list[Expr] = []
        for place, group in sorted(groups.items()):
            earlier = len(groups) > 1 and place < max(groups)
            parts += [formula.func(*group)] if earlier else group
        # Starting from what changes most lets w·x and w·x² share w.
        values = [self._value(part) for part in (parts[::-1] if formula.is_Mul and rows else parts)]
        code = values[0]
        for value in values[1:]:
            code = self._assign(form.format(code, value), rows)
        return code

    def _power(self, base: Expr, exponent: Expr, rows: bool) -> str:
        if not (exponent.is_Number and float(2 * exponent).is_integer()):
            return f"exp({self._value(exponent)} * {self._assign(f'log({self._value(base)})', rows)})"
        factor, count = self._value(base), abs(float(exponent))
        if not count.is_integer():
            factor, count = self._assign(f"sqrt({factor})", rows), 2 * count
        if exponent < 0:
            factor = self._assign(f"1.0 / {factor}", rows)
        code = factor
        for digit in f"{int(count):b}"[1:]:
            code = self._assign(f"{code} * {code}", rows)
            code = self._assign(f"{code} * {factor}", rows) if digit == "1" else code
        return code
