"""Results on standard output; notices and progress on standard error."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from logreg_cli.reports.page import Facts, Page, markdown, printable, show
from logreg_cli.runtime import progress

_PATIENCE_SECONDS = 0.5


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def notify(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"Note: {note}")


def report(result: dict[str, Any], page: Callable[[], Page], style: str) -> None:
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


def write(text: str) -> None:
    """As UTF-8 whatever the locale, for output that is meant for a file."""
    sys.stdout.buffer.write(text.encode(errors="replace"))


@contextmanager
def reader_may_leave() -> Iterator[None]:
    """A closed pipe, as after `| head`, is no error."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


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
