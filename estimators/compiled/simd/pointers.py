"""Raw memory and kernel calls for compiled code. Pointers cost no reference counts."""

from typing import Any

import numba.extending
from numba.core import cgutils

from .lanes import ir, lanes, lanes32, pairs, types

intrinsic: Any = numba.extending.intrinsic

_LANES = types.CPointer(lanes)
_DOUBLES = types.CPointer(types.float64)

# Every generated kernel is kernel(n, cell, design, sample, columns, given, out). The first five are
# its `Data`: the cell's constants and design rows, then one block of samples' statistics and columns.
KERNEL = types.void(types.intp, _DOUBLES, _DOUBLES, _LANES, _LANES, _LANES, _LANES)


def _cast_to(pointer: Any) -> Any:
    @intrinsic
    def cast(_: Any, array: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            is_array = isinstance(array, types.Array)
            start = context.make_array(array)(context, builder, values[0]).data if is_array else values[0]
            return builder.bitcast(start, context.get_value_type(pointer))

        return pointer(array), emit

    return cast


lanes_in = _cast_to(_LANES)  # the array must come from `aligned`
doubles_in = _cast_to(_DOUBLES)
words_in = _cast_to(types.CPointer(types.int64))


@intrinsic
def advanced(_: Any, pointer: Any, count: Any) -> Any:
    return pointer(pointer, types.intp), lambda context, builder, signature, at: builder.gep(at[0], at[1:])


def _stack_of(vector: Any) -> Any:
    @intrinsic(prefer_literal=True)
    def allocate(_: Any, count: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return cgutils.alloca_once(builder, context.get_value_type(vector), size=count.literal_value)

        return types.CPointer(vector)(count), emit

    return allocate


scratch = _stack_of(lanes)  # room on the stack for a constant number of `Lanes`
float32_scratch = _stack_of(lanes32)
pair_scratch = _stack_of(pairs)


@intrinsic
def call(_: Any, address: Any, data: Any, given: Any, out: Any) -> Any:
    """Run the kernel at `address`. So the solver is compiled once, not once for each model.

    A tuple for `given` stands for several arguments, as `data` does.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        middle = (
            cgutils.unpack_tuple(builder, values[2]) if isinstance(given, types.BaseTuple) else [values[2]]
        )
        arguments = [*cgutils.unpack_tuple(builder, values[1]), *middle, values[3]]
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), arguments)

    return types.void(address, data, given, out), emit
