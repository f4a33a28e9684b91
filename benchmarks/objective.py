"""The referee: scores anyone's saved weights, sharing no code with logreg or the peers."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from .documents import LIBSVM, TEXT

Penalty = Literal["l2", "l1", "none"]  # of strength 1


class Referee:
    """Reads reports whose `coefficients` are laid out as in `logreg train --format json`."""

    def __init__(self, data: Path, l2: float = 1) -> None:
        self.l2 = l2
        self.frame = (
            pl.read_parquet(data)
            if data.suffix == ".parquet"
            else pl.read_csv(data, separator="\t")
        )
        self.labels = self.frame.drop_in_place("y").to_numpy()

    def log_loss(self, report: Path) -> float:
        """The mean loss of a row."""
        return self._loss_and_penalty(report)[0] / len(self.labels)

    def objective(self, report: Path) -> float:
        """The summed loss plus `l2` times half the squared weights of the standardised columns."""
        return sum(self._loss_and_penalty(report))

    def _loss_and_penalty(self, report: Path) -> tuple[float, float]:
        found = json.loads(report.read_text())["coefficients"]
        by_class = (
            [{}, found] if "intercept" in found else [found[c] for c in sorted(found, key=int)]
        )

        def weights(term: str, otherwise: str = "") -> np.ndarray:
            return np.array([own.get(term, own.get(otherwise, 0.0)) for own in by_class], float)

        scores = np.tile(weights("intercept"), (len(self.labels), 1))
        squares = 0.0
        for column in self.frame:
            if column.dtype == pl.String:
                levels = column.unique()
                rare = f"{column.name}=(rare)"
                w = np.array([weights(f"{column.name}={level}", rare) for level in levels])
                scores += w[column.cast(pl.Enum(levels)).to_physical().to_numpy()]
            else:
                values, w = column.to_numpy(), weights(column.name)
                scores += values[:, None] * w
                w *= values.std()
            squares += (w**2).sum()
        losses = np.logaddexp.reduce(scores, axis=1) - scores[np.arange(len(scores)), self.labels]
        return float(losses.sum()), float(self.l2 * squares / 2)


class SparseReferee:
    """For two classes and values that are not standardised. It also reads LIBLINEAR's models."""

    def __init__(self, data: Path, l1: bool) -> None:
        from sklearn.datasets import load_svmlight_file
        from sklearn.feature_extraction.text import TfidfVectorizer

        self.l1 = l1
        if data.suffix == LIBSVM:
            self.x, self.labels = load_svmlight_file(str(data), zero_based=False)
            self.terms = [f"x{i + 1}" for i in range(self.x.shape[1])]
        else:
            frame, vectorizer = pl.read_csv(data, separator="\t"), TfidfVectorizer()
            self.x, self.labels = vectorizer.fit_transform(frame["text"]), frame["y"].to_numpy()
            self.terms = [f"text={word}" for word in vectorizer.get_feature_names_out()]

    def objective(self, report: Path) -> float:
        """The summed loss plus the weights' absolute values, or half their squares."""
        text = report.read_text()
        if text.startswith("solver_type"):  # its weights favour the label that it lists first
            head, _, body = text.partition("\nw\n")
            intercept, w = 0.0, np.array(body.split(), float) * (1 if "label 1" in head else -1)
        else:
            found = json.loads(text)["coefficients"]
            intercept = found.get("intercept", 0.0)
            w = np.array([found.get(term, 0.0) for term in self.terms])
        scores = self.x @ w + intercept
        loss = (np.logaddexp(0, scores) - self.labels * scores).sum()
        return float(loss + (np.abs(w).sum() if self.l1 else w @ w / 2))


@lru_cache(maxsize=1)
def referee_for(data: Path, penalty: Penalty) -> Referee | SparseReferee:
    if data.suffix in (LIBSVM, TEXT):
        return SparseReferee(data, penalty == "l1")
    return Referee(data, l2=penalty == "l2")
