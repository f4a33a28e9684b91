"""The referee: scores anyone's saved weights, sharing no code with logreg or the peers."""

import json
from pathlib import Path

import numpy as np
import polars as pl


class Referee:
    """Reads reports whose `coefficients` are laid out as in `logreg train --format json`."""

    def __init__(self, data: Path) -> None:
        self.frame = pl.read_csv(data, separator="\t")
        self.labels = self.frame.drop_in_place("y").to_numpy()

    def log_loss(self, report: Path) -> float:
        """The mean loss of a row."""
        return self._loss_and_penalty(report)[0] / len(self.labels)

    def objective(self, report: Path) -> float:
        """The summed loss plus half the squared weights of the standardised columns."""
        return sum(self._loss_and_penalty(report))

    def _loss_and_penalty(self, report: Path) -> tuple[float, float]:
        found = json.loads(report.read_text())["coefficients"]
        by_class = (
            [{}, found] if "intercept" in found else [found[c] for c in sorted(found, key=int)]
        )

        def weights(term: str) -> np.ndarray:
            return np.array([terms.get(term, 0.0) for terms in by_class], dtype=float)

        scores = np.tile(weights("intercept"), (len(self.labels), 1))
        squares = 0.0
        for column in self.frame:
            if column.dtype == pl.String:
                levels = column.unique()
                w = np.array([weights(f"{column.name}={level}") for level in levels])
                scores += w[column.cast(pl.Enum(levels)).to_physical().to_numpy()]
            else:
                values, w = column.to_numpy(), weights(column.name)
                scores += values[:, None] * w
                w *= values.std()
            squares += (w**2).sum()
        losses = np.logaddexp.reduce(scores, axis=1) - scores[np.arange(len(scores)), self.labels]
        return float(losses.sum()), float(squares / 2)
