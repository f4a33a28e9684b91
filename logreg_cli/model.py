"""A trained classifier."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from logreg_cli.blocks import Floats
from logreg_cli.config import Job, as_tables, read_config, resolve
from logreg_cli.data import cells
from logreg_cli.data.new_data import load_new, tally_notes
from logreg_cli.data.rows import Rows
from logreg_cli.data.schema import Schema
from logreg_cli.data.workspace import open_workspace
from logreg_cli.errors import LogregWarning, UsageError, count, quoted
from logreg_cli.metrics.measures import Evaluation
from logreg_cli.model_file import FitRecord, Saved, write_model
from logreg_cli.output import FilePath
from logreg_cli.progress import track
from logreg_cli.scoring import Predictions, Scorer
from logreg_cli.settings import DECLARATIONS, LAYOUT, RESOURCES, in_topics

R = TypeVar("R")

_LISTS = {name for name, declared in DECLARATIONS.items() if declared.many}
_READING = {*in_topics(LAYOUT, RESOURCES), "threshold"}
_SETTINGS = {
    "train": DECLARATIONS.keys() - {"folds", "runs"},
    "multitest": set(DECLARATIONS),
    "predict": _READING - {"cluster"},
    "evaluate": _READING | {"weight"},
}


@dataclass(frozen=True)
class Training:
    """What a training run found out beyond the model. It is not saved."""

    table: str
    train: Evaluation
    test: Evaluation | None
    warnings: list[str]
    history: list[tuple[float, Floats]] = field(default_factory=list)  # mean loss, weights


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
            notes.append(f"Skipped {count(blank, 'line')} with no values.")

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


def python_job(command: str, data: Any, config: FilePath | None, settings: dict[str, Any]) -> Job:
    """Unlike the command, a call never falls back on standard input or on a bundled table."""
    # A setting may list columns or tokens in a set, an array or an index too.
    settings = {
        name: list(value) if name in _LISTS and _is_collection(value) else value
        for name, value in settings.items()
    }
    job = resolve(command, data, config, settings)
    if not as_tables(data) and not (config and "data" in read_config(os.fspath(config), command)):
        raise UsageError("No data was given. Pass a path, a data frame or an array.")
    if foreign := sorted(settings.keys() - _SETTINGS[command]):
        raise UsageError(f"{command} does not take the setting {quoted(foreign)}.")
    return job


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def with_labels(data: Any, labels: Any, schema: Schema | None, settings: dict[str, Any]) -> Any:
    """One table, with the labels where `schema` has them."""
    if labels is None:
        return data
    if settings.get("target") is not None:
        raise UsageError("labels and target cannot be used together. Choose one.")
    if isinstance(labels, str) or any(isinstance(table, str) for table in as_tables(data)):
        raise UsageError(
            "labels holds each row's class, for a table in memory. "
            "To name the label's column, use target. To read several files, pass a list."
        )
    from logreg_cli.data.frames import table_source

    if schema is None:
        return table_source(data, labels)
    name = schema.labels.column
    return table_source(data, labels, name, schema.columns.names.index(name))


def warn(notes: Iterable[str], depth: int = 3) -> None:
    for note in notes:
        warnings.warn(note, LogregWarning, stacklevel=depth)


def _label_value(name: str) -> float | None:
    number = cells.read_number(name)
    return cells.read_boolean(name) if number is None else number


def _finished(
    scorer: Scorer, explain: int, finish: Callable[[Predictions], R], rows: Rows
) -> tuple[R, Counter[tuple[str, ...]]]:
    return finish(scorer.predict(rows, explain)), rows.tally
