"""Wall time and peak memory of whole processes."""

import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from typing import NamedTuple

Command = list[str | Path]

HERE = Path(__file__).parent
# Hand-set BLAS hints would measure one machine's tuning instead of what a user gets, and
# without cached bytecode the side with the larger imports would be timed compiling them.
_UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")
ENV = {name: value for name, value in os.environ.items() if name not in _UNSET}


class Timing(NamedTuple):
    seconds: float
    peak: int  # resident bytes


class RunError(Exception):
    """A command failed or ran out of time."""


def peer(module: str, *arguments: str | Path) -> Command:
    return [sys.executable, "-m", f"benchmarks.peers.{module}", *arguments]


def run(command: Command, stdout: Path, timeout: float = 900) -> Timing:
    stopwatch = [sys.executable, "-I", "-S", HERE / "stopwatch.py", str(timeout), stdout]
    done = subprocess.run(stopwatch + command, env=ENV, capture_output=True, text=True)
    if done.returncode == 0:
        seconds, peak, code = done.stdout.split()
        if code == "0":
            return Timing(float(seconds), int(peak))
        if float(seconds) >= timeout:
            raise RunError(f"stopped after {timeout:.1f} s")
    raise RunError(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")


def alternate(commands: list[tuple[Command, Path]], repeats: int) -> list[Timing]:
    """Give each command's median time and highest peak. Taking turns spreads noise evenly."""
    rounds = [[run(command, stdout) for command, stdout in commands] for _ in range(repeats)]
    return [
        Timing(median(t.seconds for t in runs), max(t.peak for t in runs))
        for runs in zip(*rounds, strict=True)
    ]
