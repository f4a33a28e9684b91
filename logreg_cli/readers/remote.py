"""A file on a cluster's worker, which must find the version that the client opened."""

import os
import zlib
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from logreg_cli.errors import DataError
from logreg_cli.readers.files import Converted, File, Version, changed_while_read

# A checksum of every byte would have the client read the whole table that it means to share out.
_SAMPLES, _SAMPLE_BYTES = 16, 1 << 12
_KEPT_OPEN = 2 * (os.cpu_count() or 2)  # each thread reads one file at a time


@dataclass(frozen=True)
class WorkerFile:
    """Stands in for a `File`, and opens it only when a task that can report a failure uses it."""

    path: str
    encoding: str
    version: Version
    opened_at: int
    checksum: int
    conversion: tuple[Any, ...] = ()  # a kind of `Converted`, and its arguments

    @classmethod
    def of(cls, file: File) -> "WorkerFile":
        if isinstance(file, Converted):
            return replace(cls.of(file.origin), conversion=(type(file), *file.arguments))
        return cls(file.path, file.encoding, file.version, file.opened_at, _checksum(file))

    def __reduce__(self) -> tuple[Any, ...]:
        return WorkerFile, tuple(vars(self).values())

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # Dask and pickle look for hooks
            raise AttributeError(name)
        return getattr(_open(self), name)


@lru_cache(maxsize=_KEPT_OPEN)
def _open(wanted: WorkerFile) -> File:
    try:
        file = File(wanted.path, wanted.encoding)
        _check_same(file, wanted)
    except DataError as error:
        raise DataError(
            f"On a worker: {error} Every worker must see the same file at the same path."
        ) from None
    if not wanted.conversion:
        return file
    convert, *arguments = wanted.conversion
    return convert(file, *arguments)


def _check_same(file: File, wanted: WorkerFile) -> None:
    """The client's own file will do, and so will a copy that was in place before the job began."""
    is_copy = file.version.inode != wanted.version.inode and file.version.changed < wanted.opened_at
    if file.version != wanted.version and not is_copy:
        raise changed_while_read(file.name)
    if file.version.size != wanted.version.size:
        raise DataError(f"{file.name} has another size.")
    if _checksum(file) != wanted.checksum:
        raise DataError(f"{file.name} has other contents.")


def _checksum(file: File) -> int:
    starts = range(0, file.size, max(_SAMPLE_BYTES, file.size // _SAMPLES))
    return zlib.crc32(b"".join(file.read(start, start + _SAMPLE_BYTES) for start in starts))
