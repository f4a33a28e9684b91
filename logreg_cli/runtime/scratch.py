"""Temporary storage on disk, for piped text and for blocks that do not fit in memory."""

import mmap
import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from operator import itemgetter
from typing import Any

from logreg_cli.errors import DataError

_ALIGNMENT = 64
_WORTH_MAPPING = 1 << 18


class Scratch:
    """A file with no name: no other user can open it, and no way of exiting leaves it behind."""

    def __init__(self) -> None:
        with _disk_errors():
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self.size = 0

    def append(self, data: bytes | memoryview, alignment: int = 1) -> int:
        """Where the data was put."""
        with self._lock:
            start = -(-self.size // alignment) * alignment
            self.size = start + len(data)
        self.write(start, data)
        return start

    def write(self, start: int, data: bytes | memoryview) -> None:
        with self._lock, _disk_errors():
            self._file.seek(start)
            rest = memoryview(data)
            while rest:
                rest = rest[self._file.write(rest) :]

    def read(self, start: int, length: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(length)

    def map(self, start: int, length: int) -> memoryview:
        """The bytes without a copy. They count as resident only while the view is in use."""
        lead = start % mmap.ALLOCATIONGRANULARITY
        mapped = mmap.mmap(
            self._file.fileno(), lead + length, access=mmap.ACCESS_READ, offset=start - lead
        )
        return memoryview(mapped)[lead:]


class Spilled:
    """An object on disk, with its arrays stored as raw bytes.

    Its largest array takes the place of that of `replacing`, an object that is done with, if
    it fits there. That halves the disk space that encoding a table takes.
    """

    def __init__(self, value: object, scratch: Scratch, replacing: "Spilled | None" = None) -> None:
        buffers: list[pickle.PickleBuffer] = []
        frame = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
        parts = [memoryview(frame), *(buffer.raw() for buffer in buffers)]
        places = {}
        *others, largest = sorted(range(len(parts)), key=lambda i: len(parts[i]))
        for i in others:  # first, as they may still be views of the place that is taken over
            places[i] = scratch, scratch.append(parts[i], _ALIGNMENT)
        home, start, room = (
            max(replacing._parts, key=itemgetter(2)) if replacing else (scratch, 0, -1)
        )
        if len(parts[largest]) <= room and not parts[largest].readonly:
            home.write(start, parts[largest])
            places[largest] = home, start
        else:
            places[largest] = scratch, scratch.append(parts[largest], _ALIGNMENT)
        self._parts: list[tuple[Scratch, int, int]] = [
            (*places[i], len(part)) for i, part in enumerate(parts)
        ]

    def load(self) -> Any:
        frame, *buffers = (
            (home.map if length > _WORTH_MAPPING else home.read)(start, length)
            for home, start, length in self._parts
        )
        return pickle.loads(frame, buffers=buffers)


@contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(
            f"Cannot write a temporary file: {error.strerror}. "
            "Free some disk space, or set TMPDIR to a folder on a larger disk."
        ) from None
