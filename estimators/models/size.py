"""How large formulas are, so that one that would take minutes to compile is refused at once."""

from collections.abc import Iterable

from ..errors import MisspecError
from .symbols import Expr

# Each stands for about a minute of work.
_MOST_TERMS = 100_000  # as written out, which is how SymPy reads a formula
_MOST_OPERATIONS = 12_000  # with shared parts counted once, which is how a kernel computes them

_ADVICE = (
    "too large to compile in a minute: use fewer parameters or terms, put what depends on the data alone "
    "in a column of its own, or give a long sampler as a function"
)


def check_length(formula: Expr, name: str) -> None:
    """Refuse a formula that is too long when written out."""
    lengths: dict[Expr, int] = {}

    def length(node: Expr) -> int:
        if node not in lengths:
            lengths[node] = 1 + sum(map(length, node.args))
        return lengths[node]

    try:
        too_long = length(formula) > _MOST_TERMS
    except RecursionError:
        too_long = True
    if too_long:
        raise MisspecError(f"{name} is {_ADVICE}")


def check_operations(formulas: Iterable[Expr]) -> None:
    """Refuse a log-density's derivatives if they take too many operations."""
    seen, waiting, operations = set(), list(formulas), 0
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            waiting += node.args
            operations += len(node.args)
    if operations > _MOST_OPERATIONS:
        raise MisspecError(f"the log-density, with its derivatives, is {_ADVICE}")
