"""Run `TIMEOUT STDOUT COMMAND...` and print its seconds, peak bytes and exit code.

A child's ru_maxrss starts at its parent's size, so the harness, which holds whole tables,
starts every command through this bare interpreter.
"""

import os
import signal
import sys
import time

if __name__ == "__main__":
    timeout, stdout, *command = sys.argv[1:]
    redirect = (os.POSIX_SPAWN_OPEN, 1, stdout, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
    start = time.perf_counter()
    pid = os.posix_spawnp(command[0], command, os.environ, file_actions=[redirect])
    signal.signal(signal.SIGALRM, lambda *_: os.kill(pid, signal.SIGKILL))
    signal.setitimer(signal.ITIMER_REAL, float(timeout))
    _, status, usage = os.wait4(pid, 0)
    seconds = time.perf_counter() - start
    signal.setitimer(signal.ITIMER_REAL, 0)
    unit = 1 if sys.platform == "darwin" else 1024
    print(seconds, usage.ru_maxrss * unit, os.waitstatus_to_exitcode(status))
