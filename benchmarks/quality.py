"""Compare the test log loss and the time of `--terms auto` with those of boosted models."""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from .jobs import LOGREG
from .real_tables import DEVELOPMENT, PLANTED, SET_ASIDE, split
from .timing import peer, run

SETS = {"development": list(DEVELOPMENT), "set-aside": list(SET_ASIDE), PLANTED: [PLANTED]}
SIDES = {"plain": "Plain", "auto": "`auto`", "lightgbm": "LightGBM", "ebm": "EBM"}


class Score(NamedTuple):
    log_loss: float
    seconds: float
    peak: int


def measure(side: str, table: str, folder: Path) -> Score:
    train, test = split(table, folder)
    output = folder / f"{table}.{side}.out"
    if side in ("plain", "auto"):
        terms = ["--terms", "auto"] if side == "auto" else []
        files = [train, "--test", test, "-o", folder / "model.json"]
        timing = run([LOGREG, "train", *files, *terms, "--format", "json"], output)
        return Score(json.loads(output.read_text())["test"]["log_loss"], *timing)
    name = "one-lightgbm" if (side, table) == ("lightgbm", PLANTED) else side
    timing = run(peer("boosted", name, train, test), output, timeout=7200)
    return Score(float(output.read_text()), *timing)


def print_row(title: str, cells: list[str]) -> None:
    print("| " + " | ".join([title, *cells]) + " |", flush=True)


def compare(tables: list[str], sides: list[str], folder: Path) -> None:
    print_row("Table", [SIDES[side] for side in sides])
    print_row("---", ["---"] * len(sides))
    rows = []
    for table in tables:
        rows.append([measure(side, table, folder) for side in sides])
        print_row(table, [f"{score.log_loss:.4f}" for score in rows[-1]])
    columns = list(zip(*rows, strict=True))
    print_row("Geometric mean", [f"{geometric_mean(s.log_loss for s in c):.4f}" for c in columns])
    print_row("Total time", [f"{sum(s.seconds for s in c):.1f} s" for c in columns])
    print_row("Highest peak", [f"{max(s.peak for s in c) / 1e6:.0f} MB" for c in columns])
    print()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    cache = Path(tempfile.gettempdir()) / "logreg-benchmarks"
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--sides", nargs="+", choices=SIDES, default=list(SIDES)[:3])
    parser.add_argument("--data", type=Path, default=cache, metavar="DIR", help="cache of tables")
    options = parser.parse_args()
    options.data.mkdir(parents=True, exist_ok=True)
    for name in options.sets:
        compare(SETS[name], options.sides, options.data.resolve())


if __name__ == "__main__":
    main()
