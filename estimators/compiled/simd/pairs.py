"""Two rows of a sample at once, in single precision.

A pair takes the room of one double, so it is kept in a double's slot, and a vector of them is full.
Where n is odd, the first pair holds the first row twice.
"""

from typing import Any

from .lanes import WIDTH, ir, lanes, lanes32, pair_mask, pairs, primitive, shuffled, types

FLOAT32_BELOW_N = 2**15  # longer sums drift in single precision

_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)


@primitive((types.intp,), types.intp)
def pair_count(builder: Any, n: Any) -> Any:
    """How many pairs n rows make, or 0 if they are too many for single precision."""
    half = builder.lshr(builder.add(n, n.type(1)), n.type(1))
    return builder.select(builder.icmp_signed("<", n, n.type(FLOAT32_BELOW_N)), half, n.type(0))


@primitive((lanes32, lanes32), lanes)
def packed(builder: Any, first: Any, second: Any) -> Any:
    """Two rows, as the doubles that have their bits."""
    places = [index + row * WIDTH for index in range(WIDTH) for row in range(2)]
    return builder.bitcast(shuffled(builder, places, first, second), _DOUBLES)


@primitive((lanes,), pairs)
def unpacked(builder: Any, x: Any) -> Any:
    return builder.bitcast(x, ir.VectorType(ir.FloatType(), 2 * WIDTH))


@primitive((pairs,), pairs)
def to_pairs(builder: Any, x: Any) -> Any:
    """A value for both rows."""
    return x


@primitive((pairs,), lanes)
def first_row(builder: Any, x: Any) -> Any:
    return builder.fpext(shuffled(builder, range(0, 2 * WIDTH, 2), x), _DOUBLES)


@primitive((pairs,), lanes)
def second_row(builder: Any, x: Any) -> Any:
    return builder.fpext(shuffled(builder, range(1, 2 * WIDTH, 2), x), _DOUBLES)


@primitive((types.boolean,), pair_mask)
def in_second_row(builder: Any, truth: Any) -> Any:
    """`truth` for the second row, and False for the first."""
    kind = ir.VectorType(truth.type, 2 * WIDTH)
    return builder.select(truth, kind([0, 1] * WIDTH), kind(None))
