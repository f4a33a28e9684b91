"""Predictions as tab-separated text."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from logreg_cli.matrix import Ints
from logreg_cli.model.scoring import Predictions, Scorer
from logreg_cli.readers.cells import FORMULA

FORMULA_NOTICE = (
    "Cells that a spreadsheet would run as formulas were written with a ' in front, "
    "which keeps them text."
)


class Lines(NamedTuple):
    header: bytes
    rows: bytes
    has_formulas: bool


class _Fields(NamedTuple):
    text: pl.Series
    formulas: pl.Series  # whether each was one

    def gather(self, positions: Ints) -> "_Fields":
        return _Fields(self.text.gather(positions), self.formulas.gather(positions))


class PredictionWriter:
    """Turns each block's predictions into a header and rows."""

    def __init__(self, scorer: Scorer, explain: int) -> None:
        self._classes = scorer.schema.labels.classes
        self._labels = _fields(self._classes)
        self._reasons = _fields(scorer.reason_names if explain else [])

    def __call__(self, part: Predictions) -> Lines:
        names = [*part.ids, "prediction", *(f"p_{name}" for name in self._classes)]
        texts = [*map(_fields, part.ids.values()), self._labels.gather(part.predicted)]
        columns = [*(own.text for own in texts), *map(pl.Series, part.probabilities)]
        if part.intervals is not None:
            names += [f"p_{name}_{end}" for name in self._classes for end in ("low", "high")]
            columns += [pl.Series(end) for ends in part.intervals for end in ends]
        for rank, (reasons, sizes) in enumerate(
            zip(part.reasons, part.contributions, strict=True), 1
        ):
            names += [f"reason_{rank}", f"contribution_{rank}"]
            texts.append(self._reasons.gather(reasons))
            columns += [texts[-1].text, pl.Series(sizes)]
        rows, header = io.BytesIO(), _fields(names)
        frame = pl.DataFrame({str(position): column for position, column in enumerate(columns)})
        frame.write_csv(rows, separator="\t", include_header=False, quote_style="never")
        has_formulas = any(own.formulas.any() for own in (header, *texts))
        return Lines(("\t".join(header.text) + "\n").encode(), rows.getvalue(), has_formulas)


def _fields(values: Sequence[str]) -> _Fields:
    """As typed, but for a ' before a formula, and quotes where rows would split or merge."""
    text = pl.Series(values, dtype=pl.String)
    if (formulas := text.str.contains(FORMULA)).any():
        text = ("'" + text).zip_with(formulas, text)
    if (awkward := text.str.contains('[\t\r\n]|^"')).any():
        text = ('"' + text.str.replace_all('"', '""', literal=True) + '"').zip_with(awkward, text)
    return _Fields(text, formulas)
