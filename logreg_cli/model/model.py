"""A trained classifier."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from logreg_cli.errors import UsageError, count, quoted
from logreg_cli.jobs.new_data import load_new, tally_notes
from logreg_cli.matrix.block import Floats
from logreg_cli.metrics.measures import Evaluation
from logreg_cli.model.file import FitRecord, Saved, write_model
from logreg_cli.model.scoring import Predictions, Scorer
from logreg_cli.options.config import Job
from logreg_cli.options.keywords import python_job, warn, with_labels
from logreg_cli.readers import cells
from logreg_cli.runtime.output import FilePath
from logreg_cli.runtime.progress import track
from logreg_cli.runtime.workspace import open_workspace
from logreg_cli.table.rows import Rows
from logreg_cli.terms.schema import Schema

R = TypeVar("R")


class Snapshot(NamedTuple):
    """A moment of a fit. Within a pass, the loss is not known."""

    passes: float
    weights: Floats
    mean_loss: float | None


@dataclass(frozen=True)
class Training:
    """What a training run found out beyond the model. It is not saved."""

    table: str
    train: Evaluation
    test: Evaluation | None
    warnings: list[str]
    history: list[Snapshot]


class Model:
    """`data` is a path, a list of paths, a bundled name, a data frame or an array.

    `settings` are those of the command of the same name, such as `delimiter` or `threshold`.
    """

    def __init__(self, saved: Saved, training: Training | None = None) -> None:
        self.saved, self.training = saved, training

    def __repr__(self) -> str:
        return f"<Model of {self.schema.labels.column!r}: {quoted(self.classes)}>"

    @property
    def schema(self) -> Schema:
        return self.saved.schema

    @property
    def fit(self) -> FitRecord:
        return self.saved.fit

    @property
    def classes(self) -> list[str]:
        return list(self.schema.labels.classes)

    @property
    def positive_class(self) -> str | None:
        return self.schema.labels.positive

    @property
    def coefficients(self) -> dict[str, Any]:
        """Term to weight in the file's units, or with three or more classes, class to that."""
        left_out = self.schema.columns.left_out
        constants = {name: 0.0 for name, reason in left_out.items() if reason == "constant"}
        padded = {name: own | constants | own for name, own in self.saved.coefficients.items()}
        return padded if self.positive_class is None else padded[self.positive_class]

    @cached_property
    def weights(self) -> Floats:
        return self.saved.weights()

    def save(self, path: FilePath) -> None:
        write_model(self.saved, path)

    def predict(self, data: Any, *, strict: bool = False, **settings: Any) -> np.ndarray:
        """Each row's class: text, unless the model was given numbers or booleans from Python."""
        kind, classes = self.schema.labels.python_type, self.classes
        typed = (
            classes if kind == "str" else np.array(list(map(_label_value, classes))).astype(kind)
        )
        predicted = [part.predicted for part in self._collect(data, strict, settings)]
        return np.array(typed)[np.concatenate(predicted)]

    def predict_proba(self, data: Any, *, strict: bool = False, **settings: Any) -> Floats:
        """(rows, classes), in the order of `classes`."""
        return np.vstack([part.probabilities.T for part in self._collect(data, strict, settings)])

    def evaluate(
        self, data: Any, labels: Any = None, *, strict: bool = False, **settings: Any
    ) -> Evaluation:
        """The metrics on labelled rows, keyed as in `logreg evaluate --format json`."""
        data = with_labels(data, labels, self.schema, settings)
        evaluation = self.run_evaluation(python_job("evaluate", data, None, settings), strict)
        warn(evaluation["warnings"])
        return evaluation

    def run_evaluation(self, job: Job, strict: bool) -> Evaluation:
        settings = job.settings
        with open_workspace(settings) as workspace:
            rows, notes = load_new(
                job.data, self.schema, settings, workspace, labelled=True, strict=strict
            )
            outcomes = self.scorer(settings.threshold).outcomes(rows, settings.budget)
        return Evaluation(
            outcomes, self.schema.labels, notes + tally_notes(outcomes.tally, self.schema)
        )

    def run_predictions(
        self,
        job: Job,
        strict: bool,
        explain: int,
        finish: Callable[[Predictions], R],
        notes: list[str],
    ) -> Iterator[R]:
        """`finish` of each block's predictions, as they come. Notices are added to `notes`."""
        settings, tally = job.settings, Counter[tuple[str, ...]]()
        predict = partial(_finished, self.scorer(settings.threshold), explain, finish)
        with open_workspace(settings) as workspace:
            rows, found = load_new(
                job.data, self.schema, settings, workspace, labelled=False, strict=strict
            )
            for result, counted in track(rows.map(predict), "Predicting", len(rows)):
                tally.update(counted)
                yield result
        notes += found + tally_notes(tally, self.schema)
        if blank := tally["blank",]:
            notes.append(f"Skipped {count(blank, 'line')} with no values or a repeated header.")

    def scorer(self, threshold: float | str | None = None) -> Scorer:
        if threshold is not None and self.positive_class is None:
            raise UsageError("--threshold needs two classes. With more, the likeliest one wins.")
        chosen = self.saved.settings.get("threshold")
        if isinstance(threshold, str) and threshold != chosen:
            raise UsageError(f"--threshold {threshold} is chosen in training. Give a number here.")
        cut = threshold if isinstance(threshold, float) else self.saved.threshold
        return Scorer(self.schema, self.weights, cut)

    def _collect(self, data: Any, strict: bool, settings: dict[str, Any]) -> list[Predictions]:
        notes: list[str] = []
        job = python_job("predict", data, None, settings)
        parts = list(self.run_predictions(job, strict, 0, lambda part: part, notes))
        warn(notes, depth=4)
        return parts


def _label_value(name: str) -> float | None:
    number = cells.read_number(name)
    return cells.read_boolean(name) if number is None else number


def _finished(
    scorer: Scorer, explain: int, finish: Callable[[Predictions], R], rows: Rows
) -> tuple[R, Counter[tuple[str, ...]]]:
    return finish(scorer.predict(rows, explain)), rows.tally
