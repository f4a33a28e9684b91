"""Find the fastest peer, solver and tolerance that come close enough to a table's optimum."""

import json
import math
import shutil
import sys
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from .documents import LIBSVM, TEXT
from .objective import Penalty, referee_for
from .timing import Command, RunError, peer, run

CLOSE_ENOUGH = 1e-6
PATIENCE = 1.5  # a trial this many times slower than the best so far is stopped
LIBLINEAR = "liblinear-train"


class Setup(NamedTuple):
    library: str
    solver: str
    dtype: str = "float64"
    tol: float = 1e-3
    l2: str = "1"  # as logreg's flag

    def __str__(self) -> str:
        return f"{self.library} {self.solver}, {self.dtype}, tol {self.tol:g}"

    def command(self, data: Path, scheduler: str = "") -> Command:
        if self.library == "dask-ml":
            return peer("distributed_fit", data, scheduler, self.solver, str(self.tol))
        if self.library == "LIBLINEAR":
            return [LIBLINEAR, "-q", *self.solver.split(), "-e", str(self.tol), data, "/dev/stdout"]
        if data.suffix == TEXT:
            return peer("text", data, self.solver, self.dtype, str(self.tol))
        return peer("fit", data, self.library, self.solver, self.dtype, str(self.tol), self.l2)


def cache_of(data: Path, penalty: Penalty, name: str) -> Path:
    return data.with_suffix(f".{name}.json" if penalty == "l2" else f".{penalty}.{name}.json")


def optimum(data: Path, penalty: Penalty = "l2") -> float:
    """The objective of a fit pushed to the limit of double precision."""
    cache = cache_of(data, penalty, "optimum")
    if not cache.exists():
        report = data.with_suffix(".trial")
        solver = ("scikit-learn", "newton-cg")
        if data.suffix == LIBSVM:
            solver = ("LIBLINEAR", "-s 6" if penalty == "l1" else "-s 0")
        run(Setup(*solver, tol=1e-9, l2="0" if penalty == "none" else "1").command(data), report)
        cache.write_text(json.dumps(referee_for(data, penalty).objective(report)))
        report.unlink()
    return json.loads(cache.read_text())


def fastest(
    data: Path, candidates: list[Setup], scheduler: str = "", penalty: Penalty = "l2"
) -> Setup:
    """Calibrate once for each table and set of library versions; the cache keeps every trial."""
    libraries = sorted({f"{c.library}-{release(c.library)}" for c in candidates})
    cache = cache_of(data, penalty, "+".join(libraries))
    if not cache.exists():
        cache.write_text(json.dumps(trials(data, candidates, scheduler, penalty), indent=1))
    tried = json.loads(cache.read_text())
    # When no peer gets close enough, the nearest one runs and the table shows its gap.
    best = min(tried, key=lambda trial: (max(trial["gap"], CLOSE_ENOUGH), trial["seconds"]))
    # Neighbouring tolerances often do the same work, and then noise must not pick the tighter.
    passed = [Setup(*t["setup"]) for t in tried if t["gap"] <= max(best["gap"], CLOSE_ENOUGH)]
    return max((s for s in passed if list(s[:3]) == best["setup"][:3]), key=lambda s: s.tol)


def release(library: str) -> str:
    if library == "LIBLINEAR":  # it prints no version, so its program's date stands for one
        return str(int(Path(shutil.which(LIBLINEAR) or LIBLINEAR).stat().st_mtime))
    return version(library)


def trials(data: Path, candidates: list[Setup], scheduler: str, penalty: Penalty) -> list[dict]:
    target, referee, report = (
        optimum(data, penalty),
        referee_for(data, penalty),
        data.with_suffix(".trial"),
    )
    tried, best = [], 120 / PATIENCE
    for candidate in candidates:
        # Walk by decades from the middle: looser after a pass, tighter after a miss.
        digits, seen = 3, set()
        while -1 <= digits <= 9 and digits not in seen:
            seen.add(digits)
            setup = candidate._replace(tol=10.0**-digits)
            try:
                seconds = run(setup.command(data, scheduler), report, best * PATIENCE).seconds
            except RunError as error:
                print(f"  {setup}: {str(error).strip().splitlines()[-1]}", file=sys.stderr)
                break
            gap = referee.objective(report) / target - 1
            print(f"  {setup}: {seconds:.2f} s, gap {gap:.1e}", file=sys.stderr)
            if not math.isfinite(gap):
                break
            tried.append({"setup": setup, "seconds": seconds, "gap": gap})
            if gap <= CLOSE_ENOUGH:
                best = min(best, seconds)
            elif seconds > best:
                break  # already behind, and a tighter tolerance is only slower
            digits += -1 if gap <= CLOSE_ENOUGH else 1
    report.unlink(missing_ok=True)
    if not tried:
        raise RunError(f"no peer could fit {data.name}")
    return tried
