"""A file as UTF-8 bytes that can be read again in ranges, whatever it arrived as."""

import codecs
import gzip
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import IO, Any

from logreg_cli import limits
from logreg_cli.errors import DataError
from logreg_cli.runtime.scratch import Scratch

_STRIDE = 1 << 20
_LINE_END = re.compile(rb"\r\n?|\n")


class File:
    """A plain file is read in place. Pipes, gzip and other encodings are copied first."""

    def __init__(self, path: str, encoding: str | None) -> None:
        self.name = "standard input" if path == "-" else path
        self.path, self.encoding = os.path.abspath(path), encoding or "utf-8"
        self._copy: Scratch | None = None
        try:
            with _binary(path) as source:
                compressed = source.peek(2)[:2] == b"\x1f\x8b"
                plain = path != "-" and os.path.isfile(path) and self.encoding == "utf-8"
                self.in_place = plain and not compressed
                if not self.in_place:
                    self._copy = self._spool(
                        gzip.GzipFile(fileobj=source) if compressed else source
                    )
            self.size = self._copy.size if self._copy else os.path.getsize(path)
        except (OSError, EOFError, ValueError, zlib.error) as error:
            raise self._unreadable(error) from None

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self.path, self.encoding, self.size)  # a worker opens it for itself

    def read(self, start: int, stop: int) -> bytes:
        length = max(0, min(stop, self.size) - start)
        if self._copy:
            return self._copy.read(start, length)
        try:
            with open(self.path, "rb") as file:
                file.seek(start)
                return file.read(length)
        except OSError as error:
            raise self._unreadable(error) from None

    def decode(self, data: bytes, start: int) -> str:
        try:
            return data.decode()
        except UnicodeDecodeError as error:
            raise DataError(
                f"{self.name}, line {self.line_at(start + error.start)}: the text is not UTF-8. "
                "Name its encoding, such as --encoding cp1252 or --encoding utf-16."
            ) from None

    def line_at(self, offset: int) -> int:
        line, previous = 1, b""
        for start in range(0, offset, _STRIDE):
            data = self.read(start, min(start + _STRIDE, offset))
            line += data.count(b"\n") + data.count(b"\r") - (previous + data).count(b"\r\n")
            previous = data[-1:]
        return line

    def next_line(self, offset: int) -> int:
        """Where the line after the one at `offset` starts."""
        for span in (1 << 12, _STRIDE, limits.LINE_BYTES):
            data = self.read(offset, offset + span + 1)
            end = _LINE_END.search(data)
            if end and end.start() < span:
                return offset + end.end()
            if offset + span >= self.size:
                return self.size
        raise _long_line(f"{self.name}, line {self.line_at(offset)}")

    def _unreadable(self, error: Exception) -> DataError:
        return DataError(f"Cannot read {self.name}: {getattr(error, 'strerror', None) or error}.")

    def _spool(self, stream: IO[bytes] | gzip.GzipFile) -> Scratch:
        chunks = iter(lambda: stream.read(_STRIDE), b"")
        copy, unbroken = Scratch(), 0
        for chunk in chunks if self.encoding == "utf-8" else self._recode(chunks):
            unbroken = 0 if b"\n" in chunk or b"\r" in chunk else unbroken + len(chunk)
            if unbroken > limits.LINE_BYTES:
                raise _long_line(self.name)
            copy.append(chunk)
        return copy

    def _recode(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        try:
            yield from (text.encode() for text in codecs.iterdecode(chunks, self.encoding))
        except UnicodeError:
            raise DataError(f"{self.name} is not {self.encoding} text. Check --encoding.") from None


def _binary(path: str) -> AbstractContextManager[Any]:
    return open(0 if path == "-" else path, "rb", closefd=path != "-")


def _long_line(where: str) -> DataError:
    return DataError(
        f"{where}: a line is longer than the limit of {limits.LINE_BYTES >> 20} MB. "
        "Check that this is a table with one row a line."
    )


class UnseenFile:
    """Stands in on a worker that cannot open a file, so that the task can report it."""

    def __init__(self, problem: str) -> None:
        self.problem = problem

    def read(self, start: int, stop: int) -> bytes:
        raise DataError(
            f"On a worker: {self.problem} Every worker must see the same file at the same path."
        )


def _reopen(path: str, encoding: str, size: int) -> File | UnseenFile:
    try:
        changed = os.stat(path).st_mtime_ns if os.path.exists(path) else 0
        file = _open_once(path, encoding, changed)
    except DataError as error:
        return UnseenFile(str(error))
    return file if file.size == size else UnseenFile(f"{path} has another size.")


@lru_cache(maxsize=4)
def _open_once(path: str, encoding: str, changed: int) -> File:
    return File(path, encoding)
