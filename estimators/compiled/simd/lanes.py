"""A SIMD type for Numba: `Lanes` holds one double for each of WIDTH replicates.

Arithmetic and comparisons work as on floats, and a float operand is copied to every lane. No
operation mixes lanes, so a replicate's result does not depend on its neighbours. `Bits` is the
same for 64-bit words and `Mask` for truth values. LLVM maps them all to the CPU's own vectors.

`to_float32` makes lanes of single precision. Whatever meets them is rounded too, until `to_float64`
brings a result back. They fill half a vector, so a lane can also hold two rows in it: see `pairs.py`.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import llvmlite.ir
import numba.core.types
import numpy as np
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from ..runtime.jit import inline_by_types

ir: Any = llvmlite.ir
types: Any = numba.core.types

WIDTH = 8

# What compiled code annotates its values with; Python never holds one.
Lanes = Bits = Mask = Pointer = Any


class _Vector(numba.core.types.Type):
    def __init__(self, name: str, element: Any, count: int = WIDTH) -> None:
        super().__init__(name)
        self.element, self.count = element, count


lanes, lanes32 = _Vector("lanes", types.float64), _Vector("lanes32", types.float32)
bits, mask = _Vector("bits", types.uint64), _Vector("mask", types.boolean)
pairs, pair_mask = _Vector("pairs", types.float32, 2 * WIDTH), _Vector("pair_mask", types.boolean, 2 * WIDTH)

_MASKS = {lanes: mask, lanes32: mask, pairs: pair_mask}  # what comparing each type of real number gives
_CONVERSIONS = {(lanes, lanes32), (lanes, pairs), (mask, pair_mask)}


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def shuffled(builder: Any, places: Sequence[int], first: Any, second: Any = None) -> Any:
    """IR for the elements at `places`, counted through `first` and then `second`."""
    indices = ir.VectorType(ir.IntType(32), len(places))(list(places))
    return builder.shuffle_vector(first, second or first, indices)


def _spread(context: Any, builder: Any, value: Any, given: Any, wanted: Any) -> Any:
    if given == wanted:
        return value
    if not isinstance(wanted, _Vector):
        return context.cast(builder, value, given, wanted)
    if isinstance(given, _Vector):
        if given == lanes:
            value = builder.fptrunc(value, context.get_value_type(lanes32))
        return shuffled(builder, [place * WIDTH // wanted.count for place in range(wanted.count)], value)
    value = context.cast(builder, value, given, wanted.element)
    first = builder.insert_element(context.get_value_type(wanted)(ir.Undefined), value, ir.IntType(32)(0))
    return shuffled(builder, [0] * wanted.count, first)


def _fits(given: Any, wanted: Any) -> bool:
    scalar = isinstance(given, types.Number | types.Boolean)
    return scalar or given == wanted or (given, wanted) in _CONVERSIONS


def _define(function: Any, forms: dict[tuple[Any, ...], tuple[Any, Callable[..., Any]]]) -> Any:
    """Teach Numba `function`. Each form maps argument types to the result type and its IR."""
    is_operator = function.__module__ == "_operator"
    arity = len(next(iter(forms)))

    def form(given: tuple[Any, ...]) -> tuple[Any, ...] | None:
        if is_operator and not any(isinstance(g, _Vector) for g in given):
            return None
        return next((wanted for wanted in forms if all(map(_fits, given, wanted))), None)

    def result(*given: Any) -> Any:
        wanted = form(given)
        return forms[wanted][0] if wanted else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wanted: Any = form(signature.args)
        spread = (
            _spread(context, builder, *each) for each in zip(values, signature.args, wanted, strict=True)
        )
        return forms[wanted][1](builder, *spread)

    typer = {1: lambda a: result(a), 2: lambda a, b: result(a, b), 3: lambda a, b, c: result(a, b, c)}[arity]
    type_callable(function)(lambda context: typer)
    if not is_operator:
        lower_builtin(function, *[types.Any] * arity)(lower)
    elif arity == 1:
        lower_builtin(function, _Vector)(lower)
    else:
        for pair in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
            lower_builtin(function, *pair)(lower)
    return function


def primitive(arguments: tuple[Any, ...], result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Define a function for compiled code from one that emits its IR, given the builder first."""
    return lambda emit: _define(emit, {arguments: (result, emit)})


def in_both_precisions(*arguments: Any) -> Callable[[Callable[..., Any]], Any]:
    """A `primitive` that gives lanes, in float32 if any of its arguments is."""
    forms = {
        tuple({lanes: real, mask: truth}[argument] for argument in arguments): real
        for real, truth in _MASKS.items()
    }
    return lambda emit: _define(emit, {given: (real, emit) for given, real in forms.items()})


def by_precision(for_float32: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Like `inline`, with `for_float32` in its place where the last argument is in float32."""

    def define(function: Callable[..., Any]) -> Any:
        inline_by_types(function, lambda *given: for_float32 if given[-1] in (lanes32, pairs) else function)
        return function

    return define


def _intrinsic(builder: Any, name: str, *values: Any) -> Any:
    kind = ir.FunctionType(values[0].type, [value.type for value in values])
    vector = f"v{values[0].type.count}{values[0].type.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{vector}")
    return builder.call(function, values)


def _define_operators() -> None:
    reals = list(_MASKS)

    def arithmetic(name: str) -> dict[Any, Any]:
        return {(v, v): (v, lambda b, x, y: getattr(b, name)(x, y, flags=("contract",))) for v in reals}

    def on_words(name: str, *vectors: _Vector) -> dict[Any, Any]:
        return {(v, v): (v, lambda b, x, y: getattr(b, name)(x, y)) for v in vectors}

    def comparison(sign: str) -> dict[Any, Any]:
        name = "fcmp_unordered" if sign == "!=" else "fcmp_ordered"
        return {(v, v): (_MASKS[v], lambda b, x, y: getattr(b, name)(sign, x, y)) for v in reals}

    for name, forms in {
        "add": arithmetic("fadd") | on_words("add", bits),
        "sub": arithmetic("fsub") | on_words("sub", bits),
        "mul": arithmetic("fmul") | on_words("mul", bits),
        "truediv": arithmetic("fdiv"),
        "and": on_words("and_", bits, mask, pair_mask),
        "or": on_words("or_", bits, mask, pair_mask),
        "xor": on_words("xor", bits),
        "lshift": on_words("shl", bits),
        "rshift": on_words("lshr", bits),
    }.items():
        _define(getattr(operator, f"__{name}__"), forms)
        _define(getattr(operator, f"__i{name}__"), forms)
    for name, sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
        _define(getattr(operator, name), comparison(sign))
    _define(operator.neg, {(v,): (v, lambda b, x: b.fneg(x)) for v in reals})
    _define(operator.invert, {(v,): (v, lambda b, x: b.not_(x)) for v in (mask, pair_mask)})


_define_operators()


@primitive((lanes,), lanes)
def spread(builder: Any, x: Any) -> Any:
    """A number in every lane."""
    return x


@primitive((lanes32,), lanes32)
def to_float32(builder: Any, x: Any) -> Any:
    return x


@primitive((lanes32,), lanes)
def to_float64(builder: Any, x: Any) -> Any:
    return builder.fpext(x, ir.VectorType(ir.DoubleType(), WIDTH))


@primitive((mask,), mask)
def everywhere(builder: Any, truth: Any) -> Any:
    """A truth value in every lane."""
    return truth


@in_both_precisions(mask, lanes, lanes)
def where(builder: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    return builder.select(condition, if_true, if_false)


@primitive((mask,), types.boolean)
def any_lane(builder: Any, condition: Any) -> Any:
    return builder.icmp_unsigned("!=", builder.bitcast(condition, ir.IntType(WIDTH)), ir.IntType(WIDTH)(0))


@primitive((mask,), types.intp)
def lane_count(builder: Any, condition: Any) -> Any:
    """In how many lanes `condition` holds."""
    return builder.ctpop(builder.zext(builder.bitcast(condition, ir.IntType(WIDTH)), ir.IntType(64)))


@in_both_precisions(lanes, lanes)
def at_least(builder: Any, x: Any, bound: Any) -> Any:
    """The larger of the two; a NaN in `x` stays."""
    return builder.select(builder.fcmp_ordered(">", bound, x), bound, x)


@in_both_precisions(lanes, lanes)
def at_most(builder: Any, x: Any, bound: Any) -> Any:
    """The smaller of the two; a NaN in `x` stays."""
    return builder.select(builder.fcmp_ordered("<", bound, x), bound, x)


@in_both_precisions(lanes, lanes, lanes)
def multiply_add(builder: Any, x: Any, y: Any, z: Any) -> Any:
    """xy + z, rounded once where the CPU can, even if xy is needed elsewhere too."""
    return _intrinsic(builder, "fmuladd", x, y, z)


@in_both_precisions(lanes, lanes)
def unfused_sum(builder: Any, x: Any, y: Any) -> Any:
    """x + y, which is ready sooner after x than if it were fused with a product that gives y."""
    return builder.fadd(x, y)


@in_both_precisions(lanes)
def absolute(builder: Any, x: Any) -> Any:
    return _intrinsic(builder, "fabs", x)


@in_both_precisions(lanes)
def sqrt(builder: Any, x: Any) -> Any:
    return _intrinsic(builder, "sqrt", x)


@in_both_precisions(lanes)
def floor(builder: Any, x: Any) -> Any:
    return _intrinsic(builder, "floor", x)


@primitive((types.intp, types.intp), types.intp)
def lesser(builder: Any, i: Any, j: Any) -> Any:
    return builder.select(builder.icmp_signed("<", i, j), i, j)


@primitive((types.intp, types.intp), types.intp)
def greater(builder: Any, i: Any, j: Any) -> Any:
    return builder.select(builder.icmp_signed(">", i, j), i, j)


@primitive((lanes,), bits)
def to_bits(builder: Any, x: Any) -> Any:
    return builder.bitcast(x, ir.VectorType(ir.IntType(64), WIDTH))


@primitive((bits,), lanes)
def from_bits(builder: Any, words: Any) -> Any:
    return builder.bitcast(words, ir.VectorType(ir.DoubleType(), WIDTH))


@primitive((lanes, types.intp), types.float64)
def lane(builder: Any, x: Any, index: Any) -> Any:
    return builder.extract_element(x, index)


@primitive((lanes, types.intp, types.float64), lanes)
def with_lane(builder: Any, x: Any, index: Any, value: Any) -> Any:
    return builder.insert_element(x, value, index)


def aligned(*shape: int) -> np.ndarray:
    """An empty array of doubles whose start compiled code can treat as a pointer to `Lanes`."""
    size = math.prod(shape)
    raw = np.empty(size + WIDTH)
    start = -(raw.ctypes.data // 8) % WIDTH
    return raw[start : start + size].reshape(shape)
