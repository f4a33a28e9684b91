"""Results on standard output; notices and progress on standard error."""

import io
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from logreg_cli.errors import DataError
from logreg_cli.reports.page import Facts, Grid, Page, markdown, printable, show, tsv
from logreg_cli.runtime import progress

_PATIENCE_SECONDS = 0.5


class ReaderLeft(Exception):
    """Standard output's pipe was closed. As an OSError, click would make it exit 1."""


class _Notices(io.RawIOBase):
    """A stream that drops what cannot be written, and everything after it."""

    def __init__(self, stream: Any) -> None:
        self._stream, self._failed = stream, False  # kept, as it would close its buffer
        self._raw = getattr(stream.buffer, "raw", stream.buffer)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._raw.fileno()

    def isatty(self) -> bool:
        return self._raw.isatty()

    def write(self, data: Any) -> int:
        if not self._failed:
            try:
                while (written := self._raw.write(data)) is None:  # a full pipe that cannot block
                    time.sleep(0.01)
                return written
            except OSError as error:
                self._failed = True
                self._report(error)
        return len(data)

    def _report(self, error: OSError) -> None:
        """A lost notice changes no result, and there is nowhere to tell of it."""


class _Results(_Notices):
    def _report(self, error: OSError) -> None:
        if isinstance(error, BrokenPipeError):
            raise ReaderLeft from None
        raise DataError(f"Cannot write the output: {error.strerror}.") from None


def guard_streams() -> None:
    """Make standard output and error safe to write to, whatever state they were given in."""
    # Fill each closed standard descriptor, or the next file to be opened would get it.
    while (descriptor := os.open(os.devnull, os.O_WRONLY)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    sys.stdout, sys.stderr = _guarded(sys.stdout, 1, _Results), _guarded(sys.stderr, 2, _Notices)


def _guarded(stream: Any, descriptor: int, guard: type[_Notices]) -> io.TextIOWrapper:
    stream = stream or open(descriptor, "w", closefd=False)  # noqa: SIM115
    at_once = stream.line_buffering or stream.write_through
    return io.TextIOWrapper(
        io.BufferedWriter(guard(stream)),
        stream.encoding,
        "backslashreplace",
        line_buffering=at_once,
    )


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def notify(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"Note: {note}")


def report(result: Mapping[str, Any], page: Callable[[], Page], style: str) -> None:
    notify(result["warnings"])
    with reader_may_leave():
        if style == "json":
            import json

            print(json.dumps(result, indent=2, allow_nan=False))
        elif style == "markdown":
            notes = [("Note", note) for note in result["warnings"]]
            write(markdown(page() + ([Facts(notes)] if notes else [])) + "\n")
        else:
            show(page())


def report_as_tsv(notes: Iterable[str], grid: Grid) -> None:
    notify(notes)
    with reader_may_leave():
        write(tsv(grid))


def write(text: str) -> None:
    """As UTF-8 whatever the locale, for output that is meant for a file."""
    sys.stdout.buffer.write(text.encode(errors="replace"))


@contextmanager
def reader_may_leave() -> Iterator[None]:
    """A closed pipe, as after `| head`, is no error."""
    with suppress(ReaderLeft):
        yield
        sys.stdout.flush()


@contextmanager
def progress_bar() -> Iterator[None]:
    """On a terminal only, and only once the work has proved to be long."""
    if not sys.stderr.isatty():
        yield
        return
    started, bar, task = time.monotonic(), None, None

    def update(label: str, done: int, total: int | None) -> None:
        nonlocal bar, task
        if bar is None and time.monotonic() - started > _PATIENCE_SECONDS:
            from rich.console import Console
            from rich.progress import Progress

            display = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            bar = stack.enter_context(display)
        if bar is not None:
            if task is not None and bar.tasks[0].description != label:
                bar.remove_task(task)
                task = None
            task = bar.add_task(label, total=total) if task is None else task
            bar.update(task, completed=done)

    with ExitStack() as stack:
        stack.callback(progress.listener.reset, progress.listener.set(update))
        yield
