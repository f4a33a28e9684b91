"""The `logreg` command, and the one place where failures become exit codes.

Commands import what they need when they run, so that --help and completion stay quick.
No library is imported here, where its failure could not be caught.
"""

import errno
import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from logreg_cli.cli.terminal import ReaderLeft, guard_streams, reader_may_leave, say
from logreg_cli.errors import LogregError
from logreg_cli.runtime import memory, threads
from logreg_cli.runtime.bugs import unexpected


def main() -> NoReturn:
    threads.claim_process()
    gc.set_threshold(100_000)  # imports make many objects, and hardly any garbage
    sys.setswitchinterval(2e-4)  # a thread back from NumPy would otherwise wait 5 ms to go on
    for ending in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(ending) != signal.SIG_IGN:  # nohup asks to ignore a hang-up
            signal.signal(ending, lambda number, _: sys.exit(128 + number))  # runs the clean-ups
    guard_streams()
    code = _attempt(_run_supervised if memory.address_limit() else _run)
    with suppress(LogregError, ReaderLeft):  # what a failure left unwritten must not change `code`
        sys.stdout.flush()
    gc.freeze()  # spares the exit a last search for cycles
    sys.exit(code)


def __getattr__(name: str) -> Any:
    if name != "logreg":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from logreg_cli.cli.group import logreg

    return logreg


def _attempt(work: Callable[[], int]) -> int:
    try:
        return work()
    except BaseException as error:  # a panic in polars is no Exception
        return _exit_code(error)


def _run_supervised() -> int:
    from logreg_cli.runtime.supervisor import supervise

    return supervise(lambda: _attempt(_run))


def _run() -> int:
    # Freeing one large buffer teaches glibc to reuse such memory, and not to fault it in anew.
    bytes(24 << 20)
    from logreg_cli.cli.group import run_command

    code = 0
    with reader_may_leave():
        code = run_command()
    return code


def _exit_code(error: BaseException) -> int:
    """Says what went wrong. The code is never 1, which is a failed gate's."""
    if isinstance(error, KeyboardInterrupt):
        return 128 + signal.SIGINT
    if isinstance(error, SystemExit) and isinstance(error.code, int) and error.code != 1:
        return error.code  # a signal, or the end of shell completion
    if os.environ.get("LOGREG_TRACEBACK"):
        sys.excepthook(type(error), error, error.__traceback__)
    failure = _explained(error)
    say(f"Error: {failure}")
    return failure.exit_code


def _explained(error: BaseException) -> LogregError:
    # polars gives the system's refusal as text alone, which a reader may have passed on.
    if isinstance(error, MemoryError) or os.strerror(errno.ENOMEM) in str(error):
        return memory.out_of_memory()
    if isinstance(error, LogregError):
        return error
    if memory.near_address_limit():  # where a lack of room shows as a failed import or a panic
        return memory.out_of_memory()
    return unexpected(error)
