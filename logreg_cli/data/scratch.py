"""Temporary storage on disk, for piped text and for blocks that do not fit in memory."""

import mmap
import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from logreg_cli.errors import DataError

_ALIGNMENT = 64


class Scratch:
    """A file with no name: no other user can open it, and no way of exiting leaves it behind."""

    def __init__(self) -> None:
        with _disk_errors():
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self.size = 0

    def append(self, parts: Iterable[bytes | memoryview], alignment: int = 1) -> list[slice]:
        spans = []
        with self._lock, _disk_errors():
            for part in parts:
                start = self._file.seek(-(-self.size // alignment) * alignment)
                rest = memoryview(part)
                while rest:
                    rest = rest[self._file.write(rest) :]
                spans.append(slice(start, start + len(part)))
                self.size = spans[-1].stop
        return spans

    def read(self, start: int, length: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(length)

    def map(self, start: int, stop: int) -> memoryview:
        """The bytes without a copy. They count as resident only while the view is in use."""
        lead = start % mmap.ALLOCATIONGRANULARITY
        mapped = mmap.mmap(
            self._file.fileno(), stop - start + lead, access=mmap.ACCESS_READ, offset=start - lead
        )
        return memoryview(mapped)[lead:]


class Spilled:
    """An object on disk, with its arrays stored as raw bytes."""

    def __init__(self, value: object, scratch: Scratch) -> None:
        buffers: list[pickle.PickleBuffer] = []
        frame = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
        self._scratch = scratch
        self._spans = scratch.append([*(buffer.raw() for buffer in buffers), frame], _ALIGNMENT)

    def load(self) -> Any:
        first = self._spans[0].start
        view = self._scratch.map(first, self._spans[-1].stop)
        *buffers, frame = (view[span.start - first : span.stop - first] for span in self._spans)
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
