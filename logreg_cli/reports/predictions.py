"""Predictions as tab-separated text."""

import io

import polars as pl

from logreg_cli.model.scoring import Predictions, Scorer


class PredictionWriter:
    """Turns each block's predictions into a header and rows."""

    def __init__(self, scorer: Scorer, explain: int) -> None:
        self._classes = scorer.schema.labels.classes
        self._labels = _fields(self._classes)
        self._reasons = _fields(scorer.slot_names() if explain else [])

    def __call__(self, part: Predictions) -> tuple[bytes, bytes]:
        names = [*part.ids, "prediction", *(f"p_{name}" for name in self._classes)]
        columns = [*map(_fields, part.ids.values()), self._labels.gather(part.predicted)]
        columns += [pl.Series(own) for own in part.probabilities]
        for rank, (slots, sizes) in enumerate(
            zip(part.reasons, part.contributions, strict=True), 1
        ):
            names += [f"reason_{rank}", f"contribution_{rank}"]
            columns += [self._reasons.gather(slots), pl.Series(sizes)]
        text = io.BytesIO()
        frame = pl.DataFrame({str(position): column for position, column in enumerate(columns)})
        frame.write_csv(text, separator="\t", include_header=False, quote_style="never")
        return ("\t".join(_fields(names)) + "\n").encode(), text.getvalue()


def _fields(values: list[str] | tuple[str, ...]) -> pl.Series:
    """As typed, and in quotes only where a reader would otherwise split or merge rows."""
    text = pl.Series(values, dtype=pl.String)
    awkward = text.str.contains('[\t\r\n]|^"')
    if not awkward.any():
        return text
    return ('"' + text.str.replace_all('"', '""', literal=True) + '"').zip_with(awkward, text)
