"""How much memory the process may use, and what that allows."""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from logreg_cli import limits
from logreg_cli.errors import DataError
from logreg_cli.runtime import container
from logreg_cli.runtime.threads import cores

_FIXED_BYTES = 170_000_000  # the interpreter, its libraries and the solver
_THREAD_BYTES = 50_000_000  # a piece of text while it is being parsed
_FREE_COLUMNS = 8_000  # those allowances cover this many, and each further one adds to them
_COLUMN_BYTES, _COLUMN_THREAD_BYTES = 3_000, 5_000
_VAST_BLOCKS, _VAST_SCORES = 10_000, 1 << 18
_MAPPED_BYTES = 320_000_000  # address space that is not memory: libraries' code, stacks, buffers
_BYTES_PER_ARENA = 2_000_000_000  # glibc reserves 64 MB for each, by default for every thread
_M_ARENA_MAX = -8


class Memory:
    """`--memory`, or else what is available. Small jobs never need to ask the system."""

    def __init__(self, given: int | None, columns: int = 0) -> None:
        self._given, self._extra_columns = given, max(0, columns - _FREE_COLUMNS)
        self._fixed = _FIXED_BYTES + self._extra_columns * _COLUMN_BYTES
        self._per_thread = _THREAD_BYTES + self._extra_columns * _COLUMN_THREAD_BYTES

    def with_columns(self, columns: int) -> "Memory":
        """The budget for a table this wide, which is refused if one thread does not fit."""
        memory = Memory(self._given, columns)
        if memory._extra_columns and (least := memory._fixed + memory._per_thread) > self.total:
            bound = "the ulimit" if self.total == _address_budget() else "--memory"
            raise DataError(
                f"A table of {columns:,} columns needs {math.ceil(least / 1e6)}MB of memory, and "
                f"the bound is {self.total // 10**6}MB. Raise {bound}, or remove columns from it."
            )
        return memory

    @property
    def total(self) -> int:
        total = self._given or available()
        return min(total, _address_budget() or total)

    def threads(self, wanted: int) -> int:
        if wanted <= 2 and not (self._given or self._extra_columns or address_limit()):
            return wanted
        return min(wanted, max(1, (self.total - self._fixed) // self._per_thread))

    def for_blocks(self, threads: int) -> int:
        spare = self.total - self._fixed - threads * self._per_thread
        return int(0.7 * spare)  # the rest is for Hessians, metrics and the allocator's slack

    def for_decoding(self) -> int:
        """For the rows of a typed file that wait to become blocks. No Hessian is built by then."""
        return max(_THREAD_BYTES // 3, (self.total - self._fixed) // 10)

    def piece_factor(self, wanted: int) -> int:
        """How many times the usual size a wide table's pieces may be."""
        return wanted if wanted == 1 else min(wanted, max(1, self.total // 400_000_000))

    def hessian_side(self, wanted: int) -> int:
        """Building and factoring a Hessian takes about sixteen copies of it at the peak."""
        return (
            wanted
            if wanted <= 1000
            else min(wanted, limits.HESSIAN_WEIGHTS, math.isqrt(self.total // 128))
        )

    def exact_scores(self, blocks: int) -> int:
        """How many scores may be kept for an exact AUC, at about 80 bytes each."""
        if blocks > _VAST_BLOCKS:  # far too many rows: let each worker round its own scores
            return min(_VAST_SCORES, self.total // 400)
        return (
            limits.EXACT_SCORES
            if blocks == 1 and not self._given
            else min(limits.EXACT_SCORES, self.total // 400)
        )


@cache
def available(root: Path = Path("/")) -> int:
    import psutil

    return int(0.8 * min([psutil.virtual_memory().available, *container.memory_limits(root)]))


@cache
def address_limit() -> int | None:
    """The lower of `ulimit -v` and `ulimit -d`, in bytes. Only Linux enforces them."""
    figures = (_own_figure("limits", label) for label in ("Max address space", "Max data size"))
    return min(filter(None, figures), default=None)


def near_address_limit() -> bool:
    """Whether one more library might not have fitted."""
    limit = address_limit()
    return limit is not None and _status_bytes("VmPeak:") + _MAPPED_BYTES > limit


def out_of_memory() -> DataError:
    if limit := address_limit():
        return DataError(
            f"Out of memory under a ulimit of {limit // 10**6:,}MB, which counts libraries and "
            "mapped files too. Raise or remove ulimit -v or -d, and set a bound with --memory."
        )
    return DataError("Out of memory. Set --memory lower, or use fewer columns.")


@cache
def spare_address_space() -> None:
    """Under `ulimit -v`, keep allocators and threads from reserving what they will not use."""
    if limit := address_limit():
        import ctypes

        with suppress(AttributeError):  # only glibc has arenas
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1 + limit // _BYTES_PER_ARENA)
        # polars reads these when it is imported.
        os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1,retain:false,background_thread:false")
        os.environ.setdefault("POLARS_MAX_THREADS", str(Memory(limit).threads(cores())))


@cache
def _address_budget() -> int | None:
    if limit := address_limit():
        taken = max(_MAPPED_BYTES, _status_bytes("VmSize:"))  # a Python caller may hold much more
        return max(_FIXED_BYTES, int(0.8 * (limit - taken)))
    return None


def _status_bytes(label: str) -> int:
    return 1024 * (_own_figure("status", label) or 0)


def _own_figure(file: str, label: str) -> int | None:
    """The number after a label in one of Linux's files about this process."""
    with suppress(OSError):
        _, _, rest = Path("/proc/self", file).read_bytes().partition(label.encode())
        if rest and (figure := rest.split()[0]).isdigit():
            return int(figure)
    return None
