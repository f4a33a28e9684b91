"""Results and their Markdown table."""

from dataclasses import dataclass
from typing import NamedTuple

from .timing import Timing

COLUMNS = ["Job", "Peer", "Peer's time", "Our time", "Ratio", "Target", "Result"]
COLUMNS += ["Peer's peak", "Our peak", "Ours / floor", "Accuracy, ours vs peer"]


class Race(NamedTuple):
    peer: str
    floor: Timing
    ours: Timing
    theirs: Timing


class Verdict(NamedTuple):
    text: str
    accurate: bool


@dataclass(frozen=True)
class Result:
    title: str
    race: Race
    verdict: Verdict
    speedup: float | None
    megabytes: int | None
    over_floor: float | None

    @property
    def ratio(self) -> float:
        return self.race.theirs.seconds / self.race.ours.seconds

    @property
    def floors(self) -> float:
        """Our time over that of importing and parsing."""
        return self.race.ours.seconds / self.race.floor.seconds

    @property
    def misses(self) -> list[str]:
        checks = {
            "time": not self.speedup or self.ratio >= self.speedup,
            "floor": not self.over_floor or self.floors <= self.over_floor,
            "memory": not self.megabytes or self.race.ours.peak < self.megabytes * 1e6,
            "accuracy": self.verdict.accurate,
        }
        return [name for name, met in checks.items() if not met]

    def cells(self) -> list[str]:
        peer, _, ours, theirs = self.race
        target = f"{self.speedup:.2g}x" if self.speedup else "none"
        return [
            self.title,
            peer,
            f"{theirs.seconds:.2f} s",
            f"{ours.seconds:.2f} s",
            f"{self.ratio:.2f}x",
            target + (f", under {self.megabytes} MB" if self.megabytes else ""),
            f"missed: {', '.join(self.misses)}" if self.misses else "met",
            f"{theirs.peak / 1e6:.0f} MB",
            f"{ours.peak / 1e6:.0f} MB",
            f"{self.floors:.2f}x" + (f", target {self.over_floor:g}x" if self.over_floor else ""),
            self.verdict.text,
        ]


def line(cells: list[str]) -> str:
    return "| " + " | ".join(cells + [""] * (len(COLUMNS) - len(cells))) + " |"
