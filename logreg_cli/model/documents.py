"""Frozen dataclasses to readable JSON and back, with every value checked on the way in."""

import json
import math
from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from logreg_cli.errors import quote


def to_json(value: Any, indent: str = "") -> str:
    """One entry a line, except that a list's own items, and lists of plain values, stay on one."""
    if isinstance(value, float) and math.isfinite(value):
        return float.__repr__(value)  # the commonest case, and many times faster than the encoder
    inner = indent + "  "
    value = _fields(value) if is_dataclass(value) else value
    if isinstance(value, dict) and value:
        lines = [f"{inner}{_compact(key)}: {to_json(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list | tuple) and value and not isinstance(value[0], str | int | float):
        return "[\n" + ",\n".join(inner + _compact(item) for item in value) + f"\n{indent}]"
    return _compact(value)


def _fields(value: Any) -> dict[str, Any]:
    return {name: getattr(value, name) for name in value.__dataclass_fields__}


_compact = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_fields).encode


def build(kind: Any, value: Any) -> Any:
    """An instance of `kind` from parsed JSON. Raises ValueError with what does not fit."""
    return _builder(kind)(value)


@cache
def _builder(kind: Any) -> Callable[[Any], Any]:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return lambda value: value
    if origin is UnionType:
        present = _builder(arguments[0])
        return lambda value: None if value is None else present(value)
    if origin is tuple:
        item = _builder(arguments[0])
        return lambda value: tuple(map(item, _expect(list, value)))
    if origin is dict:
        entry = _builder(arguments[1])
        return lambda value: {key: entry(item) for key, item in _expect(dict, value).items()}
    if is_dataclass(kind):
        return _record_builder(kind)
    return _finite if kind is float else lambda value: _expect(kind, value)


def _record_builder(kind: Any) -> Callable[[Any], Any]:
    builders = {name: _builder(hint) for name, hint in get_type_hints(kind).items()}
    required = [f.name for f in fields(kind) if f.default is f.default_factory is MISSING]

    def record(value: Any) -> Any:
        built = {}
        for name, item in _expect(dict, value).items():
            try:
                if name in builders:
                    built[name] = builders[name](item)
            except ValueError as problem:
                raise ValueError(f"{name}: {problem}") from None
        if absent := [name for name in required if name not in built]:
            raise ValueError(f"{absent[0]} is missing")
        return kind(**built)

    return record


def _expect(kind: type, value: Any) -> Any:
    if type(value) is not kind:
        raise ValueError(f"{quote(value, 30)} is not of type {kind.__name__}")
    if isinstance(value, str):
        value.encode()  # a lone surrogate could never be printed
    return value


def _finite(value: Any) -> float:
    if type(value) not in (int, float) or not abs(value) < 1e308 or not math.isfinite(value):
        raise ValueError(f"{quote(value, 30)} is not a finite number")
    return float(value)
