"""Telling when a user's function has changed, in a way that does not depend on the version of Python."""

import ast
import contextlib
import dis
import functools
import hashlib
import importlib.util
import linecache
import pickle
import types
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .user_code import is_installed, is_library_file

# Where decorators keep the function that they wrap.
_WRAPPED = {
    types.MethodType: ("__func__", "__self__"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget",),
    functools.cached_property: ("func",),
    functools.partial: ("func", "args", "keywords"),
    np.vectorize: ("pyfunc", "otypes"),
}
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


def fingerprint(function: object) -> str:
    """A digest of what a function does: its code, and the values and helpers that it refers to.

    It cannot see a file that the function reads, nor what an installed package does.
    """
    return hashlib.sha256("\0".join(_describe(function, {})).encode()).hexdigest()[:16]


def referenced(function: types.FunctionType) -> dict[str, Any]:
    """The globals and enclosing variables that a function's code names."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    enclosing = {name: cell.cell_contents for name, cell in cells}
    return dict(sorted((_named_in(function.__code__, function.__globals__) | enclosing).items()))


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _nested(constant)


def _named_in(code: types.CodeType, scope: dict[str, Any]) -> dict[str, Any]:
    names = {name for each in _nested(code) for name in each.co_names}
    return {name: scope[name] for name in sorted(names) if name in scope and not name.startswith("__")}


def _describe(item: Any, seen: dict[int, object]) -> Iterator[str]:
    if isinstance(item, str | int | float | None):
        yield repr(item)
    elif isinstance(item, types.ModuleType):
        yield item.__name__
    elif id(item) in seen:
        yield "again"
    else:
        if not isinstance(item, tuple | frozenset):
            seen[id(item)] = item  # kept alive, so that no other object gets its id
        for part in _parts(item):
            yield from _describe(part, seen)


def _parts(item: Any) -> list[Any]:
    if isinstance(item, types.FunctionType):
        return _function_parts(item)
    if isinstance(item, type):
        return [item.__qualname__] if is_installed(item) else _class_parts(item)
    if isinstance(item, dict):
        return [part for pair in item.items() for part in pair]
    if isinstance(item, list | tuple):
        return list(item)
    if isinstance(item, set | frozenset):
        return sorted(item, key=repr)
    if type(item) in _WRAPPED:
        return [getattr(item, name) for name in _WRAPPED[type(item)]]
    if not is_installed(type(item)):
        slots = [getattr(item, name, None) for name in getattr(item, "__slots__", ())]
        return [type(item), getattr(item, "__dict__", None), *slots]
    if callable(item) and (wrapped := getattr(item, "py_func", None) or getattr(item, "__wrapped__", None)):
        return [wrapped]
    try:
        return [hashlib.sha256(pickle.dumps(item, 5)).hexdigest()]
    except (pickle.PicklingError, TypeError, AttributeError):
        return [type(item).__name__]


def _function_parts(function: types.FunctionType) -> list[Any]:
    if is_installed(function):
        return [function.__qualname__]
    code = function.__code__
    if is_library_file("", code.co_filename) and hasattr(function, "__wrapped__"):
        # A library's decorator, which has taken the name of the user's function.
        return [code.co_name, vars(function)["__wrapped__"]]
    used = referenced(function)
    modules = [m for m in used.values() if isinstance(m, types.ModuleType) and not is_installed(m)]
    members = [_named_in(code, vars(module)) for module in modules]
    defaults = function.__defaults__, function.__kwdefaults__
    return [_spelling(code), *defaults, used, members, *_imported_late(code)]


def _class_parts(cls: type) -> list[Any]:
    """Its bases and its members, but for those that Python or a decorator has added."""

    def is_written(name: str, member: object) -> bool:
        if not name.startswith("__"):
            return name not in ("_abc_impl", "_asdict", "_make", "_replace")
        return isinstance(member, types.FunctionType) and member.__code__.co_qualname.endswith(
            f"{cls.__name__}.{name}"
        )

    members = {name: member for name, member in sorted(vars(cls).items()) if is_written(name, member)}
    return [cls.__name__, *cls.__bases__, members]


def _imported_late(code: types.CodeType) -> Iterator[str]:
    """The user's modules that a function imports when it is called. They are read, and not run."""
    for name in _imports(code):
        with contextlib.suppress(ImportError, ValueError, OSError, SyntaxError):
            spec = importlib.util.find_spec(name.partition(".")[0])
            if spec and spec.has_location and not is_library_file(name, spec.origin):
                origin = Path(str(spec.origin))
                files = origin.parent.rglob("*.py") if spec.submodule_search_locations else [origin]
                files = sorted(
                    files, key=lambda file: file.parts
                )  # Windows would sort without regard to case
                yield from (_syntax(ast.parse(file.read_bytes())) for file in files)


@functools.lru_cache(maxsize=1024)
def _imports(code: types.CodeType) -> list[str]:
    steps = (step for each in _nested(code) for step in dis.get_instructions(each))
    return sorted({step.argval for step in steps if step.opname == "IMPORT_NAME"})


def _spelling(code: types.CodeType) -> str:
    """Its syntax tree. Only code whose source is gone, or has changed since it ran, goes by its bytecode."""
    linecache.checkcache(code.co_filename)
    source = "".join(linecache.getlines(code.co_filename))
    return _definitions(source).get(code) or _bytecode(code)


def _bytecode(code: types.CodeType) -> str:
    constants = [
        _bytecode(value) if isinstance(value, types.CodeType) else list(_describe(value, {}))
        for value in code.co_consts
    ]
    return repr([code.co_code, code.co_names, code.co_varnames, constants])


@functools.lru_cache(maxsize=64)
def _definitions(source: str) -> dict[types.CodeType, str]:
    """The syntax of each function in `source`, by the code that it compiles to."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
            module = compile(tree, "<source>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return {}
    by_line: dict[int, list[ast.AST]] = defaultdict(list)
    for node in ast.walk(tree):
        if isinstance(node, _DEFINITIONS):
            by_line[min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])].append(node)
    # Lambdas that share a line cannot be told apart by it, so they are left to their bytecode.
    return {
        code: _syntax(by_line[code.co_firstlineno][0])
        for code in _nested(module)
        if len(by_line[code.co_firstlineno]) == 1
    }


def _syntax(node: object) -> str:
    """Like `ast.dump`, without the empty fields that versions of Python add or leave out."""
    if isinstance(node, list):
        return f"[{','.join(map(_syntax, node))}]"
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = [f"{name}={_syntax(value)}" for name, value in ast.iter_fields(node) if value not in (None, [])]
    return f"{type(node).__name__}({','.join(fields)})"
