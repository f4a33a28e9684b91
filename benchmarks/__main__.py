"""Time logreg against its fastest peers and print a Markdown table.

Run from the repository root. Peaks of the cluster jobs are the client's, not the workers'.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from .jobs import JOBS, LOGREG, Bench, MissingPeerError
from .report import COLUMNS, Result, line
from .timing import RunError


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    cache = Path(tempfile.gettempdir()) / "logreg-benchmarks"
    add = parser.add_argument
    add("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(JOBS)}; all by default")
    add("--repeats", type=int, default=3, help="timed runs of each side (default: 3)")
    add("--data", type=Path, default=cache, metavar="DIR", help="cache of tables and calibrations")
    add("--shrink", type=float, default=1, help="share of the rows to use, for a quick check")
    add("--chart", type=Path, metavar="FILE", help="also draw the ratios as PNG, SVG or PDF")
    options = parser.parse_args()
    if unknown := [name for name in options.jobs if name not in JOBS]:
        parser.error(f"no job named {unknown[0]}; choose from {', '.join(JOBS)}")
    if options.repeats < 1 or options.shrink <= 0:
        parser.error("--repeats and --shrink must be positive")
    if not LOGREG.exists():
        parser.error(f"{LOGREG} is missing; run: pip install '.[bench]'")
    return options


def main() -> int:
    options = parse_arguments()
    folder = options.data.resolve()  # cluster workers are handed these paths
    folder.mkdir(parents=True, exist_ok=True)
    if options.shrink != 1:
        print(f"Rows are scaled by {options.shrink:g}; the targets are for full size.\n")
    print(line(COLUMNS), line(["---"] * len(COLUMNS)), sep="\n", flush=True)
    results, failed = [], False
    for job in (JOBS[name] for name in options.jobs or JOBS):
        try:
            with tempfile.TemporaryDirectory() as scratch:
                outcome = job.run(Bench(folder, Path(scratch), options.shrink, options.repeats))
            results.append(Result(job.title, *outcome, job.speedup, job.megabytes, job.over_floor))
            cells = results[-1].cells()
        except MissingPeerError as error:
            cells = [job.title, f"skipped: {error}"]
        except RunError as error:
            print(error, file=sys.stderr)
            cells, failed = [job.title, "failed"], True
        print(line(cells), flush=True)
    if options.chart and results:
        from .chart import draw

        draw(results, options.chart)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
