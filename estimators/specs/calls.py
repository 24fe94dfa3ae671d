"""The call syntax of rules, estimands and estimators: `name`, `name(m=1)`, `mine.py:name(m=1)`."""

import ast
import inspect
import keyword
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from ..errors import MisspecError, check_known

_FILE_PREFIX = re.compile(r"(?P<file>.+?\.py):(?P<call>.*)", re.DOTALL)


@dataclass(frozen=True)
class Call:
    """A parsed call. `str` gives one spelling for all equal calls, such as m=1 and m=1.0."""

    name: str
    arguments: dict[str, Any] = field(default_factory=dict)
    file: str | None = None

    def __str__(self) -> str:
        prefix = f"{self.file}:" if self.file else ""
        listed = ", ".join(f"{key}={_spell(value)}" for key, value in self.arguments.items())
        return prefix + self.name + (f"({listed})" if listed else "")

    def completed(self, function: Callable[..., Any], supplied: Collection[str] = ()) -> "Call":
        """This call with `function`'s defaults filled in, in its order; `supplied` are not the user's."""
        declared = inspect.signature(function).parameters.values()
        wanted = {p.name: p.default for p in declared if p.name not in supplied}
        check_known(f"argument of {self.name}", self.arguments, wanted)
        arguments = wanted | self.arguments
        for key, value in arguments.items():
            if value is inspect.Parameter.empty:
                raise MisspecError(f"{self.name} needs a value for {key}, as in {self.name}({key}=...)")
        return Call(self.name, {k: v for k, v in arguments.items() if v is not None}, self.file)


def parse_call(text: str) -> Call:
    """Parse without evaluating. Values are numbers, words, quoted text, or lists of those."""
    prefixed = _FILE_PREFIX.fullmatch(text.strip())
    file, source = (prefixed["file"], prefixed["call"]) if prefixed else (None, text)
    try:
        match ast.parse(source.strip(), mode="eval").body:
            case ast.Name(name):
                return Call(name, {}, file)
            case ast.Call(ast.Name(name), [], keywords):
                arguments = {k.arg: _value(k.value) for k in keywords if k.arg}
                if len(arguments) == len(keywords):
                    return Call(name, arguments, file)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        pass
    raise MisspecError(f"cannot read {text!r}: write name or name(key=value), with every value named")


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Name(word):
            return word
        case ast.List(items) | ast.Tuple(items):
            return [_value(item) for item in items]
    value = ast.literal_eval(node)
    if not isinstance(value, int | float | str):
        raise ValueError(value)
    return value


def _spell(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_spell, value))}]"
    if isinstance(value, float):
        return repr(float(value) + 0.0).removesuffix(".0")
    is_word = isinstance(value, str) and value.isidentifier() and not keyword.iskeyword(value)
    return value if is_word else repr(value)
