"""Lets long work say how far it is, without knowing who listens."""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

Listener = Callable[[str, int, int | None], None]
listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def track(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield the items, reporting each. Of nested loops only the outermost reports."""
    report = listener.get()
    if report is None:
        yield from items
        return
    listener.set(None)
    try:
        for done, item in enumerate(items, 1):
            yield item
            report(label, done, total)
    finally:
        listener.set(report)
