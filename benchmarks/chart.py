"""A bar for each job's speed-up, with its target marked."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from .report import Result

MET, MISSED = "#2a78b5", "#e08a2e"


def draw(results: list[Result], path: Path) -> None:
    figure = Figure(figsize=(9, 1.3 + 0.5 * len(results)), layout="constrained")
    axes = figure.subplots()
    labels = [f"{r.title}\nvs {r.race.peer.split(',')[0]}" for r in results]
    colours = [MISSED if r.misses else MET for r in results]
    axes.barh(labels, [r.ratio for r in results], height=0.6, color=colours)
    ends = [max(r.ratio, r.speedup or 0, 1) for r in results]
    for row, (r, end) in enumerate(zip(results, ends, strict=True)):
        text = f"{r.ratio:.1f}x  ({r.race.ours.seconds:.2f} s vs {r.race.theirs.seconds:.2f} s)"
        axes.annotate(text, (end, row), (6, 0), textcoords="offset points", va="center", size=9)
    targets = [r.speedup or float("nan") for r in results]
    marks = axes.scatter(targets, labels, s=400, c="black", marker="|", label="target")
    axes.axvline(1, color="grey", linewidth=0.8, linestyle=":")
    axes.set(xlim=(0, 1.35 * max(ends)), ylim=(len(results) - 0.5, -0.5))
    axes.set_xlabel("Times faster than the peer, whole process")
    axes.tick_params(axis="y", length=0, labelsize=9)
    axes.spines[["top", "right"]].set_visible(False)
    keys = [Patch(color=MET, label="met"), Patch(color=MISSED, label="missed"), marks]
    figure.legend(handles=keys, loc="outside upper right", ncols=3, frameon=False, markerscale=0.6)
    figure.savefig(path, dpi=130)
