"""What Linux's control groups, of version 1 or 2, allow this process."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def memory_limits(root: Path) -> list[int]:
    """In bytes."""
    found = [_figures(folder, "memory.max") for folder in _groups(root, "")]
    found += [_figures(folder, "memory.limit_in_bytes") for folder in _groups(root, "memory")]
    return [figures[0] for figures in found if figures]


def core_limits(root: Path) -> list[int]:
    """Each is a quota of time over its period, rounded up."""
    found = [_figures(folder, "cpu.max") for folder in _groups(root, "")]
    found += [
        _figures(folder, "cpu.cfs_quota_us", "cpu.cfs_period_us") for folder in _groups(root, "cpu")
    ]
    return [math.ceil(figures[0] / figures[1]) for figures in found if len(figures) == 2]


def _groups(root: Path, controller: str) -> Iterator[Path]:
    """The folders of this process's group and of those above it. Version 2 names no controller."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text(errors="surrogateescape").splitlines():
            controllers, _, path = line.partition(":")[2].partition(":")
            if controller in controllers.split(","):
                group = Path(path.lstrip("/"))
                for folder in (group, *group.parents):
                    yield root / "sys/fs/cgroup" / controller / folder


def _figures(folder: Path, *files: str) -> list[int]:
    """None at all where no limit is set, which is written as max or -1."""
    with suppress(OSError, ValueError):
        figures = [int(word) for name in files for word in (folder / name).read_text().split()]
        if min(figures) > 0:
            return figures
    return []
