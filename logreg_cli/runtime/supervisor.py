"""Running the command under `ulimit -v`.

polars aborts and BLAS exits with 1 when an allocation fails, and only another process can see it.
"""

import ctypes
import mmap
import os
import signal
from collections.abc import Callable

from logreg_cli.runtime.memory import out_of_memory, spare_address_space
from logreg_cli.runtime.workspace import polars_works

_PR_SET_PDEATHSIG = 1
_SI_KERNEL = 0x80
_AWAITED = (signal.SIGCHLD, signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_CRASHES = (signal.SIGABRT, signal.SIGSEGV, signal.SIGBUS)


def supervise(work: Callable[[], int]) -> int:
    """Do the work in a child process. Both processes return its exit code."""
    shared = mmap.mmap(-1, 2)  # whether the work returned, and what
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if ignored, it leaves no status to wait for
    usual_mask = signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
    if child := os.fork():
        ending = _wait(child)
        returned, code = shared[:]
        if returned:
            return code
        if ending >= 0 or -ending in _CRASHES:
            raise out_of_memory()
        return 128 - ending
    signal.pthread_sigmask(signal.SIG_SETMASK, usual_mask)
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # never outlive the parent
    spare_address_space()
    polars_works()  # settled before the work imports polars, as this is a fork too
    code = work()
    shared[:] = bytes([True, code])
    return code


def _wait(child: int) -> int:
    """The child's exit code, or minus the signal that ended it. Signals are passed on to it."""
    while True:
        received = signal.sigwaitinfo(_AWAITED)
        if received.si_signo == signal.SIGCHLD:
            ended, status = os.waitpid(child, os.WNOHANG)
            if ended:
                return os.waitstatus_to_exitcode(status)
        elif received.si_signo != signal.SIGINT or received.si_code != _SI_KERNEL:
            os.kill(child, received.si_signo)  # but a terminal's Ctrl-C has reached it already
