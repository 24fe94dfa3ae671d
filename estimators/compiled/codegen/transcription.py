"""A generated kernel as one Numba intrinsic, each statement typed and emitted as it is read.

Numba's own passes take time that grows faster than a function's length, which is minutes for a
regression on twenty covariates. Kernels are only assignments and counted loops, so they need none.
"""

import ast
import functools
import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from numba.core import cgutils

from ..simd.lanes import types
from ..simd.pointers import KERNEL, intrinsic

_OPERATORS: dict[type, Callable[..., object]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.USub: operator.neg,
    ast.Invert: operator.invert,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


class _Value(NamedTuple):
    type: Any
    code: Any


def transcribed(source: str, namespace: Mapping[str, Any]) -> Any:
    """A function for Numba to compile, which does what the one kernel in `source` says."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        (kernel,) = ast.parse(source).body
        assert isinstance(kernel, ast.FunctionDef)
        lowering = _Lowering(context, builder, namespace)
        for argument, kind, value in zip(kernel.args.args, signature.args, values, strict=True):
            lowering.assign(ast.Name(argument.arg), _Value(kind, value))
        lowering.run(kernel.body)

    @intrinsic
    def body(_: Any, n: Any, cell: Any, design: Any, sample: Any, columns: Any, given: Any, out: Any) -> Any:
        return KERNEL, emit

    return lambda n, cell, design, sample, columns, given, out: body(
        n, cell, design, sample, columns, given, out
    )


class _Lowering:
    """Turns a kernel's statements into LLVM's."""

    def __init__(self, context: Any, builder: Any, namespace: Mapping[str, Any]) -> None:
        self._context, self._builder, self._namespace = context, builder, namespace
        self._variables: dict[str, _Value] = {}

    def run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            match statement:
                case ast.Assign([target], value):
                    self.assign(target, self._value(value))
                case ast.Expr(value):
                    self._value(value)
                case ast.For(target, ast.Call(ast.Name("range"), arguments), body):
                    ends = [self._value(each).code for each in (*arguments, ast.Constant(1))[:3]]
                    with cgutils.for_range_slice(self._builder, *ends) as (index, _):
                        self.assign(target, _Value(types.intp, index))
                        self.run(body)
                case _:
                    assert isinstance(statement, ast.Pass), ast.unparse(statement)

    def assign(self, target: ast.expr, value: _Value) -> None:
        if isinstance(target, ast.Subscript):
            self._call(operator.setitem, self._value(target.value), self._value(target.slice), value)
            return
        assert isinstance(target, ast.Name)
        # A value that a later loop takes from a float32 buffer comes back with another type.
        if (
            target.id not in self._variables
            or self._variables[target.id].code.type.pointee != value.code.type
        ):
            room = cgutils.alloca_once(self._builder, value.code.type)
            self._variables[target.id] = _Value(value.type, room)
        self._builder.store(value.code, self._variables[target.id].code)

    def _value(self, node: ast.expr) -> _Value:
        match node:
            case ast.Name(name) if name in self._variables:
                return _Value(self._variables[name].type, self._builder.load(self._variables[name].code))
            case ast.Name(name):
                return self._constant(self._namespace[name])
            case ast.Constant(number):
                return self._constant(number)
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
                return self._call(_OPERATORS[type(sign)], self._value(left), self._value(right))
            case ast.UnaryOp(sign, operand):
                return self._call(_OPERATORS[type(sign)], self._value(operand))
            case ast.Call(ast.Name(name), arguments):
                return self._call(self._namespace[name], *map(self._value, arguments))
            case ast.Subscript(whole, index):
                return self._call(operator.getitem, self._value(whole), self._value(index))
            case ast.Tuple(parts):
                kinds, codes = zip(*map(self._value, parts), strict=True)
                return _Value(
                    kind := types.Tuple(kinds), self._context.make_tuple(self._builder, kind, codes)
                )
        raise AssertionError(ast.unparse(node))

    def _constant(self, number: object) -> _Value:
        kind = self._context.typing_context.resolve_value_type(number)
        return _Value(
            types.literal(number) if kind == types.intp else kind, self._context.get_constant(kind, number)
        )

    def _call(self, function: Any, *arguments: _Value) -> _Value:
        kind, signature = _resolved(self._context.typing_context, function, tuple(a.type for a in arguments))
        pairs = zip(arguments, signature.args, strict=True)
        cast = [self._context.cast(self._builder, given.code, given.type, wanted) for given, wanted in pairs]
        return _Value(signature.return_type, self._context.get_function(kind, signature)(self._builder, cast))


@functools.cache
def _resolved(typing_context: Any, function: Any, arguments: tuple[Any, ...]) -> tuple[Any, Any]:
    kind = typing_context.resolve_value_type(function)
    return kind, typing_context.resolve_function_type(kind, arguments, {})
