"""A LIBSVM file as a source: on each line a label, perhaps qid:N, and then index:value pairs."""

import codecs
import re
from collections.abc import Mapping, Sequence

import numpy as np

from logreg_cli import limits
from logreg_cli.errors import DataError, quote
from logreg_cli.frozen import Frozen
from logreg_cli.options.settings import Settings
from logreg_cli.readers import cells
from logreg_cli.readers.fields import field_cells
from logreg_cli.readers.files import File
from logreg_cli.readers.piece import LABEL, PAIRS, Cells, Pairs, Plan
from logreg_cli.readers.text import BULK_BYTES, PIECE_BYTES
from logreg_cli.runtime.memory import Memory
from logreg_cli.runtime.workspace import polars_works

QUERY = "qid"
_HEAD_BYTES, _HEAD_LINES, _HEAD_FIELDS = 1 << 16, 50, 50
# An index may have a sign, as for polars. With no backtracking, endless digits fail at once.
_PAIR = re.compile(rb"(\+?\d++|-0++):([-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?)")
_CLOCK = re.compile(rb"[0-5]?\d:[0-5]\d(?:\.\d+)?")
_DELIMITER = re.compile(rb"[,;|]")


def is_libsvm(file: File, expected: bool) -> bool:
    """Whether nearly all that follows the first lines' labels is pairs, with no header above.

    Where it is `expected`, after a sparse model or shard, the file has the benefit of any doubt.
    """
    if not (lines := _head(file)):
        return False
    labels, _, rests = zip(*map(_fields, lines), strict=True)
    rows = [rest.split()[:_HEAD_FIELDS] for rest in rests]
    pairs = [list(filter(None, map(_PAIR.fullmatch, row))) for row in rows]
    total = sum(map(len, pairs))
    numeric = [cells.read_number(label.decode("latin-1")) is not None for label in labels]
    if not (pairs[0] or (not rows[0] and (numeric[0] or labels[0] in labels[1:]))):
        return False
    if not total:
        return expected and not any(rows) and all(numeric)
    if expected:
        return True
    if sum(map(len, rows)) - total > max(1, total // 20):
        return False
    if max(map(len, pairs)) < 2 and all(map(_DELIMITER.search, labels)):
        return False
    # Between tabs, a few such as 12:30 or 1:40 are more likely times or titres.
    spaced = any(row and b"\t" not in line for line, row in zip(lines, pairs, strict=True))
    whole = all(pair[2].isdigit() for row in pairs for pair in row)
    return (spaced or not whole or max(map(len, pairs)) > 3) and not _are_times_or_titres(pairs)


def _are_times_or_titres(rows: list[list[re.Match[bytes]]]) -> bool:
    """Such columns fill every row. So do dense pairs, but with the same distinct indices."""
    if len(set(map(len, rows))) > 1:
        return False
    first, *others = {tuple(pair[1] for pair in row) for row in rows}
    if len(first) > 1 and not others:
        return len(set(first)) < len(first)
    return all(_CLOCK.fullmatch(pair[0]) for row in rows for pair in row)


def _head(file: File) -> list[bytes]:
    lines = _lines(file.read(0, _HEAD_BYTES).removeprefix(codecs.BOM_UTF8))
    return list(filter(None, lines))[:_HEAD_LINES]


def _lines(data: bytes) -> list[bytes]:
    """Without their comments."""
    lines = data.splitlines() if b"\r" in data else data.split(b"\n")
    if b"#" in data:
        lines = [line.partition(b"#")[0] for line in lines]
    return list(map(bytes.strip, lines))


def _fields(line: bytes) -> tuple[bytes, bytes, bytes]:
    """The label, the query and the pairs. Any of them may be empty."""
    first, *rest = line.split(None, 1)
    label, line = (b"", line) if b":" in first else (first, b"".join(rest))
    if not line.startswith(b"qid:"):
        return label, b"", line
    query, *rest = line.split(None, 1)
    return label, query[4:], b"".join(rest)


def _columns(lines: list[bytes]) -> tuple[Sequence[bytes], ...]:
    """The `_fields` of all lines. Most files have just a label and a space before the pairs."""
    if not lines:
        return (), (), ()
    labels, _, rows = zip(*(line.partition(b" ") for line in lines), strict=True)
    if re.search(rb"[:\t]", b"".join(labels)) or any(b"q" in row for row in rows):
        return tuple(zip(*map(_fields, lines), strict=True))
    return labels, [b""] * len(lines), rows


class LibsvmPiece(Frozen, frozen=True):
    file: File
    start: int
    stop: int

    def read(self, plan: Plan) -> Cells:
        text = _lines(self.file.read(self.start, self.stop).removeprefix(codecs.BOM_UTF8))
        lines = [number for number, line in enumerate(text) if line]
        labels, queries, rows = _columns(list(filter(None, text)))

        def column(name: str) -> list[str]:
            fields = queries if cells.fold(name) == QUERY else labels
            return b"\n".join([*fields, b""]).decode(errors="replace").split("\n")[:-1]

        read = field_cells(column, plan, lines, 0)
        if plan.texts and b"," in b"".join(labels):
            row = next(row for row, label in enumerate(labels) if b"," in label)
            raise DataError(
                f"{self.place(lines[row])}: {quote(column(LABEL)[row])} is a list of labels, and "
                "a row can have only one. Train one model for each."
            )
        if plan.bags:
            read.pairs = self._pairs(rows, lines)
        return read

    def place(self, line: int) -> str:
        return self.file.place(self.start, line)

    def _pairs(self, rows: Sequence[bytes], lines: list[int]) -> Pairs:
        if self.file.size > BULK_BYTES and polars_works():
            from logreg_cli.readers.bulk import read_pairs

            if (pairs := read_pairs(rows)) and _are_sound(pairs):
                return pairs
        found = [self._row(row, line) for row, line in zip(rows, lines, strict=True)]
        return Pairs(
            np.cumsum([0, *map(len, found)]),
            np.array([index for row in found for index in row], np.int32),
            np.array([value for row in found for value in row.values()], float),
        )

    def _row(self, text: bytes, line: int) -> dict[int, float]:
        row: dict[int, float] = {}
        for field in text.split():
            if not (pair := _PAIR.fullmatch(field)):
                complaint = "is not a pair of an index and a number, such as 7:0.5. Correct it."
            elif (index := float(pair[1])) > limits.INDEX:
                complaint = f"has an index past the limit of {limits.INDEX:,}. Number them anew."
            elif index in row:
                complaint = "repeats an index of this line. Keep one of the two."
            elif abs(value := float(pair[2])) > limits.MAGNITUDE:
                complaint = f"has a value past the limit of {limits.MAGNITUDE:g}. Correct it."
            else:
                row[int(index)] = value
                continue
            raise DataError(
                f"{self.place(line)}: {quote(field.decode(errors='replace'))} {complaint}"
            )
        return row


def _are_sound(pairs: Pairs) -> bool:
    starts, indices, values = pairs
    with np.errstate(all="ignore"):
        if not np.vdot(values, values) < limits.MAGNITUDE**2:
            return False
    if np.isin(1 + np.flatnonzero(indices[1:] <= indices[:-1]), starts).all():
        return True
    keys = np.sort(np.repeat(np.arange(len(starts) - 1), np.diff(starts)) << 32 | indices)
    return bool((keys[1:] > keys[:-1]).all())


class LibsvmSource:
    """A table whose last column holds all of a line's pairs."""

    is_text = False

    def __init__(self, file: File, settings: Settings) -> None:
        self._memory = Memory(settings.memory)
        self.file, self.name, self.notes = file, file.name, list[str]()
        has_queries = any(_fields(line)[1] for line in _head(file))
        self.header: list[str] | None = [LABEL, *[QUERY] * has_queries, PAIRS]
        self.width = len(self.header)

    def sample(self, position: int) -> Sequence[str]:
        return ()

    def declared_kind(self, position: int) -> str | None:
        return PAIRS if position == self.width - 1 else "identifier" if position else None

    def python_type(self, position: int) -> str:
        return "str"

    def pieces(self, positions: Mapping[str, int], split: int = 1) -> list[LibsvmPiece]:
        pieces, start, size = [], 0, max(1, PIECE_BYTES // split) * self._memory.piece_factor(2)
        while start < self.file.size:
            stop = self.file.next_line(min(start + size, self.file.size))
            pieces.append(LibsvmPiece(self.file, start, stop))
            start = stop
        return pieces
