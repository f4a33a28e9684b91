"""Find the fastest peer, solver and tolerance that come close enough to a table's optimum."""

import json
import math
import sys
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from .objective import Referee
from .timing import Command, RunError, peer, run

CLOSE_ENOUGH = 1e-6
PATIENCE = 1.5  # a trial this many times slower than the best so far is stopped


class Setup(NamedTuple):
    library: str
    solver: str
    dtype: str = "float64"
    tol: float = 1e-3

    def __str__(self) -> str:
        return f"{self.library} {self.solver}, {self.dtype}, tol {self.tol:g}"

    def command(self, data: Path, scheduler: str = "") -> Command:
        if self.library == "dask-ml":
            return peer("distributed_fit", data, scheduler, self.solver, str(self.tol))
        return peer("fit", data, self.library, self.solver, self.dtype, str(self.tol))


def optimum(data: Path) -> float:
    """The objective of a fit pushed to the limit of double precision."""
    cache = data.with_suffix(".optimum.json")
    if not cache.exists():
        report = data.with_suffix(".trial")
        run(Setup("scikit-learn", "newton-cg", tol=1e-9).command(data), report)
        cache.write_text(json.dumps(Referee(data).objective(report)))
        report.unlink()
    return json.loads(cache.read_text())


def fastest(data: Path, candidates: list[Setup], scheduler: str = "") -> Setup:
    """Calibrate once for each table and set of library versions; the cache keeps every trial."""
    libraries = sorted({f"{c.library}-{version(c.library)}" for c in candidates})
    cache = data.with_suffix(f".{'+'.join(libraries)}.json")
    if not cache.exists():
        cache.write_text(json.dumps(trials(data, candidates, scheduler), indent=1))
    tried = json.loads(cache.read_text())
    # When no peer gets close enough, the nearest one runs and the table shows its gap.
    best = min(tried, key=lambda trial: (max(trial["gap"], CLOSE_ENOUGH), trial["seconds"]))
    # Neighbouring tolerances often do the same work, and then noise must not pick the tighter.
    passed = [Setup(*t["setup"]) for t in tried if t["gap"] <= max(best["gap"], CLOSE_ENOUGH)]
    return max((s for s in passed if list(s[:3]) == best["setup"][:3]), key=lambda s: s.tol)


def trials(data: Path, candidates: list[Setup], scheduler: str) -> list[dict]:
    target, referee, report = optimum(data), Referee(data), data.with_suffix(".trial")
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
