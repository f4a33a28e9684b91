"""Frozen records. A struct's class is made twenty times faster than a dataclass, at every start."""

import dataclasses
from typing import Any, TypeVar

from msgspec import Struct, structs

T = TypeVar("T")


class Frozen(Struct, frozen=True, dict=True, weakref=True):
    pass


def replace(record: T, /, **changes: Any) -> T:
    """As `copy.replace` from Python 3.13 on."""
    copied: Any = structs.replace if isinstance(record, Struct) else dataclasses.replace
    return copied(record, **changes)
