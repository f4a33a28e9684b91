"""One version of a file, as UTF-8 bytes that can be read again in ranges."""

import codecs
import gzip
import os
import re
import stat
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import chain, islice
from typing import Any, NamedTuple

from logreg_cli import limits
from logreg_cli.errors import DataError
from logreg_cli.runtime.scratch import Scratch

_STRIDE, _WINDOW = 1 << 20, 1 << 14
_LINE_END = re.compile(rb"\r\n?|\n")
PARQUET_MARK = b"PAR1"
_GZIP = b"\x1f\x8b"
_WORKBOOKS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
_BOMS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",  # first, as it starts like that of UTF-16
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


class EmptyTable(DataError):
    """A table with no rows, which may be skipped among other shards."""

    def __init__(self, message: str, header: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.header = list(header)


class Version(NamedTuple):
    """What differs once a file has been replaced or written to."""

    inode: int
    size: int
    modified: int
    changed: int  # unlike `modified`, no writer can set it back

    @classmethod
    def of(cls, status: os.stat_result) -> "Version":
        return cls(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


class File:
    """A plain file is read in place. Pipes, gzip and other encodings are copied first.

    There may be more shards than a process can have open. So each read opens the file anew and
    checks its version, and files that share a `scratch` put their copies into one.
    """

    unit = "line"
    _copy: tuple[Scratch, int] | None = None  # with the byte at which it starts

    def __init__(
        self, path: str, encoding: str | None, scratch: Callable[[], Scratch] = Scratch
    ) -> None:
        self.name = "standard input" if path == "-" else path
        self.path, self.encoding = os.path.abspath(path), encoding or "utf-8"
        self.scratch, self.opened_at = scratch, time.time_ns()
        self.notes: list[str] = []
        try:
            with _binary(path) as source:
                status = os.fstat(source.fileno())
                self.version, self.size = Version.of(status), status.st_size
                regular = stat.S_ISREG(status.st_mode)
                self.can_reopen = regular and path != "-"
                self._copy_unless_plain(source)
                if regular:
                    self._expect_version(os.fstat(source.fileno()))
        except (OSError, EOFError, ValueError, zlib.error) as error:
            raise self._unreadable(error) from None

    def __reduce__(self) -> tuple[Any, ...]:
        from logreg_cli.readers.remote import WorkerFile

        return WorkerFile.of(self).__reduce__()

    @property
    def in_place(self) -> bool:
        return self._copy is None

    @property
    def is_workbook(self) -> bool:
        return self.read(0, 4) in _WORKBOOKS

    @property
    def is_parquet(self) -> bool:
        """A text may start with the same letters, but a part that was cut short has its name."""
        return self.read(0, 4) == PARQUET_MARK and (
            self.name.endswith(".parquet") or self.read(self.size - 4, self.size) == PARQUET_MARK
        )

    def read(self, start: int, stop: int) -> bytes:
        length = max(0, min(stop, self.size) - start)
        if self._copy:
            scratch, offset = self._copy
            return scratch.read(offset + start, length)
        try:
            with open(self.path, "rb") as file:
                file.seek(start)
                data = file.read(length)
                self._expect_version(os.fstat(file.fileno()))
                return data
        except OSError as error:
            raise self._unreadable(error) from None

    def check_unchanged(self) -> None:
        """For a library that reads the path by itself."""
        self.read(0, 0)

    def decode(self, data: bytes, start: int) -> str:
        try:
            return data.decode()
        except UnicodeDecodeError as error:
            raise DataError(
                f"{self.place(start + error.start)}: the text is not UTF-8. "
                "Name its encoding, such as --encoding cp1252 or --encoding utf-16."
            ) from None

    def place(self, offset: int, lines_below: int = 0) -> str:
        return f"{self.name}, {self.unit} {self.number_at(offset, lines_below)}"

    def number_at(self, offset: int, lines_below: int = 0) -> int:
        """The number by which the user finds that line."""
        line, previous = 1, b""
        for start in range(0, offset, _STRIDE):
            data = self.read(start, min(start + _STRIDE, offset))
            line += data.count(b"\n") + data.count(b"\r") - (previous + data).count(b"\r\n")
            previous = data[-1:]
        return line + lines_below

    def next_line(self, offset: int) -> int:
        """Where the line after the one at `offset` starts."""
        for span in (1 << 12, _STRIDE, limits.LINE_BYTES):
            data = self.read(offset, offset + span + 1)
            end = _LINE_END.search(data)
            if end and end.start() < span:
                return offset + end.end()
            if offset + span >= self.size:
                return self.size
        raise _long_line(self.place(offset))

    def skip_lines(self, offset: int, lines: int) -> int:
        while lines and offset < self.size:
            window = self.read(offset, offset + _WINDOW).removesuffix(b"\r")  # maybe half of \r\n
            ends = [end.end() for end in islice(_LINE_END.finditer(window), lines)]
            offset = offset + ends[-1] if ends else self.next_line(offset)
            lines -= len(ends) or 1
        return offset

    def _expect_version(self, status: os.stat_result) -> None:
        if Version.of(status) != self.version:
            raise changed_while_read(self.name)

    def _unreadable(self, error: Exception) -> DataError:
        return DataError(f"Cannot read {self.name}: {getattr(error, 'strerror', None) or error}.")

    def _copy_unless_plain(self, source: Any) -> None:
        compressed = source.peek(2).startswith(_GZIP)
        stream = gzip.GzipFile(fileobj=source) if compressed else source
        lead = stream.read(4)
        encoding = next(
            (name for bom, name in _BOMS.items() if lead.startswith(bom)), self.encoding
        )
        chunks = chain([lead], iter(lambda: stream.read(_STRIDE), b""))
        if encoding != "utf-8" and lead not in (PARQUET_MARK, *_WORKBOOKS):
            self._spool(self._recode(chunks, encoding))
        elif compressed or not self.can_reopen:
            self._spool(chunks)

    def _spool(self, chunks: Iterable[bytes]) -> None:
        scratch, unbroken = self.scratch(), 0
        start = scratch.size
        for chunk in chunks:
            unbroken = 0 if b"\n" in chunk or b"\r" in chunk else unbroken + len(chunk)
            if unbroken > limits.LINE_BYTES:
                raise _long_line(self.name)
            scratch.append(chunk)
        self._copy, self.size = (scratch, start), scratch.size - start

    def _recode(self, chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
        try:
            yield from (text.encode() for text in codecs.iterdecode(chunks, encoding))
        except UnicodeError:
            raise DataError(f"{self.name} is not {encoding} text. Check --encoding.") from None


class Converted(File):
    """A table of another format as delimited text, so that one set of layout rules serves all.

    A worker makes its own, by calling the subclass with the `origin` and the `arguments`.
    """

    def __init__(
        self, origin: File, name: str, text: Iterable[bytes], arguments: tuple[str, ...] = ()
    ) -> None:
        self.origin, self.name, self.arguments = origin, name, arguments
        self.scratch = origin.scratch
        self._spool(text)


def changed_while_read(name: str) -> DataError:
    return DataError(
        f"{name} changed while it was being read. Run this again when nothing writes to it, "
        "or on a copy."
    )


def _binary(path: str) -> AbstractContextManager[Any]:
    return open(0 if path == "-" else path, "rb", closefd=path != "-")


def _long_line(where: str) -> DataError:
    return DataError(
        f"{where}: a line is longer than the limit of {limits.LINE_BYTES >> 20} MB. "
        "Check that this is a table with one row a line."
    )
