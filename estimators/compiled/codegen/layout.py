"""Where kernels keep what they share. Each part is computed at the earliest stage that knows it.

There are three stages: once a cell, once a sample, and once a call. What a kernel needs from an
earlier stage it reads from a slot, and the earlier stage's kernel is written afterwards to fill it.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile

from ...models.dependence import Dependent, by_row
from ...models.symbols import Constant, Draw, Expr
from ..solver.slots import Sizes

LITERAL, CELL, SAMPLE, CALL = range(4)
N: Expr = Constant("n", positive=True)


class Layout:
    """The slots that one program's kernels share. Inputs come first in each, in the order given."""

    def __init__(self, constants: Iterable[Expr], design: Iterable[Expr], columns: Iterable[Expr]) -> None:
        self.slots: dict[tuple[int, bool], dict[Expr, int]] = defaultdict(dict)
        self.pair_slots: dict[Expr, int] = {}
        self._stages: dict[Expr, int] = {}
        for place, inputs in {
            (CELL, False): (N, *constants),
            (CELL, True): design,
            (SAMPLE, True): columns,
        }.items():
            for symbol in inputs:
                self._stages[symbol] = place[0]
                self.slot(symbol)
        self.inputs = set(self._stages)

    def stage(self, formula: Expr) -> int:
        if formula not in self._stages:
            floor = SAMPLE if isinstance(formula, Draw) else CALL if formula.is_Symbol else LITERAL
            if isinstance(formula, Dependent):
                floor = CELL  # even a lag of a number differs between rows
            self._stages[formula] = max([floor, *map(self.stage, formula.args)])
        return self._stages[formula]

    def slot(self, formula: Expr, row: str = "i") -> str:
        """Where `formula` is kept, as source."""
        stage, rows = self.stage(formula), by_row(formula)
        k = self.slots[stage, rows].setdefault(formula, len(self.slots[stage, rows]))
        if stage == CELL:
            return f"design[{row} * DESIGN + {k}]" if rows else f"cell[{k}]"
        return f"columns[{k} * n + {row}]" if rows else f"sample[{k}]"

    def pair(self, formula: Expr) -> str:
        """The ith pair of a formula's rows, as source."""
        first, second = "greater(2 * i - (n & 1), 0)", "(2 * i + 1 - (n & 1))"
        return f"packed({self.slot(formula, first)}, {self.slot(formula, second)})"

    def pair_slot(self, formula: Expr) -> str:
        """Where that pair is kept, if it is of the design. Every sample would convert the same numbers."""
        self.slot(formula)
        k = self.pair_slots.setdefault(formula, len(self.pair_slots))
        return f"design[n * DESIGN + i * DESIGN_PAIRS + {k}]"

    def wanted(self, stage: int) -> dict[str, Expr]:
        """What the kernels written so far read from this stage, by slot."""
        kept = (f for rows in (True, False) for f in self.slots[stage, rows] if f not in self.inputs)
        return {self.slot(formula): formula for formula in kept}

    def sizes(self) -> Sizes:
        cell, design = len(self.slots[CELL, False]), len(self.slots[CELL, True])
        sample, columns = len(self.slots[SAMPLE, False]), len(self.slots[SAMPLE, True])
        draws = len(list(takewhile(lambda f: isinstance(f, Draw), reversed(self.slots[SAMPLE, True]))))
        return Sizes(cell, design, sample, columns, draws, len(self.pair_slots))
