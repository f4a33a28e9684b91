"""Taking long runs of blank lines out of a piece, where each would cost as much memory as a row."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from logreg_cli import limits
from logreg_cli.matrix import Ints
from logreg_cli.readers.records import ends_within_quotes

_RUN = re.compile(rb"(?<![^\r\n])(?<!\r(?=\n))(?:[ \t]*+(?:\r\n?+|\n)){8,}+")
_STRIDE = 1009  # a prime, so that lines of one length do not hide their ends from the sample
_LEAST_ROW_BYTES = 16


class Squeezed(NamedTuple):
    """Each run is left as one blank line. `places` are those lines, and `removed` the others."""

    data: bytes
    places: list[int]
    removed: list[int]

    def original(self, lines: Sequence[int] | Ints) -> Ints:
        """The numbers that these lines had."""
        above, own = np.cumsum([0, *self.removed]), np.asarray(lines, np.intp)
        return own + above[np.searchsorted(self.places, own)]


def squeeze(data: bytes, delimiter: str, width: int) -> Squeezed:
    sample = data[::_STRIDE]
    if _lines(sample) * max(width, _LEAST_ROW_BYTES) <= 2 * len(sample):  # nearly always
        return Squeezed(data, [], [])
    kept, places, removed = [], [-1], []
    end = 0
    for run in _RUN.finditer(data):
        before = data[max(end, run.start() - limits.QUOTED_FIELD_BYTES) : run.start()]
        if not ends_within_quotes(before, delimiter):
            kept.append(data[end : run.start()])
            places.append(places[-1] + 1 + _lines(kept[-1]))
            removed.append(_lines(run[0]) - 1)
            end = run.end()
    return Squeezed(b" \n".join([*kept, data[end:]]), places[1:], removed)


def _lines(data: bytes) -> int:
    return data.count(b"\n") + data.count(b"\r") - data.count(b"\r\n")
