"""Converters from a setting's text to its value. Each raises ValueError with what it expects."""

import codecs
import math
import re
from collections.abc import Callable, Mapping
from typing import Any

from logreg_cli import limits

Converter = Callable[[str], Any]
_GOAL_BOUNDS = {"recall": 1, "precision": 1, "specificity": 1, "cost": limits.MAGNITUDE}


def number(
    low: float = -limits.MAGNITUDE, high: float = limits.MAGNITUDE, *words: str
) -> Converter:
    bounds = f" from {low:g} to {high:g}" if high < limits.MAGNITUDE else f" of at least {low:g}"
    expected = " or ".join(["a number" + (bounds if low > -limits.MAGNITUDE else ""), *words])

    def convert(text: str) -> float | str:
        if text.lower() in words:
            return text.lower()
        if not low <= _float(text) <= high:
            raise ValueError(expected)
        return float(text)

    return convert


def positive(text: str) -> float:
    if not 0 < _float(text) <= limits.MAGNITUDE:
        raise ValueError("a number above 0")
    return float(text)


def share(text: str) -> float:
    if not 0 < _float(text) < 1:
        raise ValueError("a share between 0 and 1, such as 0.2")
    return float(text)


def integer(low: int, high: int = 10**9) -> Converter:
    def convert(text: str) -> int:
        if not (low <= _float(text) <= high and float(text).is_integer()):
            raise ValueError(f"a whole number from {low} to {high:,}")
        return int(float(text))

    return convert


def choice(*words: str) -> Converter:
    def convert(text: str) -> str:
        if text.lower() not in words:
            raise ValueError("one of " + ", ".join(words))
        return text.lower()

    return convert


def boolean(text: str) -> bool:
    if text.lower() not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError("true or false")
    return text.lower() in ("true", "yes", "on", "1")


def delimiter(text: str) -> str:
    names = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " ", "pipe": "|"}
    character = names.get(text.lower(), text)
    if len(character) != 1 or not character.isascii() or character in '"\r\n':
        raise ValueError("tab, comma, semicolon, space, pipe or one ASCII character")
    return character


def encoding(text: str) -> str:
    try:
        "".encode(text)
        return codecs.lookup(text).name
    except (LookupError, ValueError):
        raise ValueError("a text encoding, such as cp1252 or utf-16") from None


def memory(text: str) -> int:
    match = re.fullmatch(r"(\d{1,15}\.?\d*) ?(?:([kmgt])(i?))?b?", text.lower())
    if not match:
        raise ValueError("a size such as 400MB or 2GB")
    power = " kmgt".index(match[2] or " ")
    size = int(float(match[1]) * (1024 if match[3] else 1000) ** power)
    if size < limits.LEAST_MEMORY:
        raise ValueError(f"at least {limits.LEAST_MEMORY // 10**6}MB")
    return size


def cluster(text: str) -> str:
    if text != "local" and ":" not in text:
        raise ValueError(
            "local, or a Dask scheduler such as tcp://host:8786. "
            "To cluster standard errors by a column, use --group"
        )
    return text


def threshold(text: str) -> float | str:
    """A probability, or a goal in one spelling, so that a model can know its own again."""
    goal, _, bound = (part.strip() for part in text.lower().partition("="))
    if 0 <= _float(text) <= 1:
        return float(text)
    if text.lower() in ("f1", "balanced"):
        return goal
    if 0 < _float(bound) <= _GOAL_BOUNDS.get(goal, 0):
        return f"{goal}={float(bound):.15g}"
    raise ValueError(
        "a number from 0 to 1, f1, balanced, a share such as recall=0.8, precision=0.5 or "
        "specificity=0.9, or a cost above 0 such as cost=4"
    )


def standard_errors(text: str) -> str:
    if text.lower() not in ("model", "robust"):
        raise ValueError("model or robust. For clustered errors, name the column with --group")
    return text.lower()


def class_weight(text: str) -> str | dict[str, float]:
    if text.lower() == "balanced":
        return "balanced"
    # A name may hold commas, so only one that follows a weight ends an entry.
    pairs = re.findall(r"(.+?)=\s*([-+.\deE]+)\s*(?:,|$)|.+", text)
    return class_weights({name.strip(): weight for name, weight in pairs})


def class_weights(weights: Mapping[Any, Any]) -> dict[str, float]:
    found = {str(name): _float(str(weight)) for name, weight in weights.items()}
    if not found or not all(name and 0 < w <= limits.MAGNITUDE for name, w in found.items()):
        raise ValueError("balanced, or weights above 0 such as no=1,yes=4")
    return found


def _float(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
