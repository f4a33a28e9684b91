"""The Python interface. Settings are the command's flags as keywords: `l2=0`, `scale=False`."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from logreg_cli.errors import LogregWarning, UsageError, quoted
from logreg_cli.inference.summary import Summary, summarise
from logreg_cli.jobs.evaluate import run_evaluation
from logreg_cli.jobs.multitest import Multitest, run_multitest
from logreg_cli.jobs.predict import PredictionRun
from logreg_cli.jobs.train import Training, run_training
from logreg_cli.matrix import Floats
from logreg_cli.metrics.evaluation import Evaluation
from logreg_cli.model.file import read_model, write_model
from logreg_cli.model.model import FitRecord, FittedModel
from logreg_cli.model.scoring import Predictions
from logreg_cli.options.config import FilePath, as_tables
from logreg_cli.options.keywords import python_job
from logreg_cli.readers import cells
from logreg_cli.readers.in_memory import Labelled
from logreg_cli.terms.schema import Schema

__all__ = ["Model", "inspect", "load", "multitest", "train"]


class Model:
    """`data` is a path, a list of paths, a bundled name, a data frame or an array.

    `settings` are those of the command of the same name, such as `delimiter` or `threshold`.
    """

    def __init__(self, saved: FittedModel, training: Training | None = None) -> None:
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
    def terms(self) -> list[str]:
        """As `terms` takes them."""
        return self.schema.labels_of_terms

    @property
    def coefficients(self) -> dict[str, Any]:
        """Name to coefficient in the file's units, or with three or more classes, class to that."""
        return self.saved.with_constants

    def save(self, path: FilePath) -> None:
        write_model(self.saved, path)

    def predict(self, data: Any, *, strict: bool = False, **settings: Any) -> np.ndarray:
        """Each row's class: text, unless the model was given numbers or booleans from Python."""
        typed = [_typed(name, self.schema.labels.python_type) for name in self.classes]
        classes = np.array(typed)
        if classes.tolist() != typed:  # NumPy would round integers that no one type holds
            classes = np.array(typed, object)
        predicted = [part.predicted for part in self._collect(data, strict, settings)]
        return classes[np.concatenate(predicted)]

    def predict_proba(self, data: Any, *, strict: bool = False, **settings: Any) -> Floats:
        """(rows, classes), in the order of `classes`."""
        return np.vstack([part.probabilities.T for part in self._collect(data, strict, settings)])

    def evaluate(
        self,
        data: Any,
        labels: Any = None,
        *,
        baseline: "Model | FilePath | None" = None,
        strict: bool = False,
        **settings: Any,
    ) -> Evaluation:
        """The metrics on labelled rows, keyed as in `logreg evaluate --format json`."""
        job = python_job("evaluate", _with_labels(data, labels, self, settings), None, settings)
        earlier = baseline if baseline is None or isinstance(baseline, Model) else load(baseline)
        evaluation = run_evaluation(self.saved, job, strict, earlier.saved if earlier else None)
        _warn(evaluation["warnings"])
        return evaluation

    def _collect(self, data: Any, strict: bool, settings: dict[str, Any]) -> list[Predictions]:
        job = python_job("predict", data, None, settings)
        run = PredictionRun(self.saved, job, strict, 0, lambda part: part)
        parts = list(run)
        _warn(run.notes, depth=4)
        return parts


def train(
    data: Any = None,
    labels: Any = None,
    *,
    config: FilePath | None = None,
    resume: Model | FilePath | None = None,
    **settings: Any,
) -> Model:
    """Fit a model to a path, a list of paths, a bundled name, a data frame or an array.

    The label is the last column, unless `target` names another or `labels` holds it.
    """
    earlier = resume if resume is None or isinstance(resume, Model) else load(resume)
    job = python_job("train", _with_labels(data, labels, earlier, settings), config, settings)
    saved, training = run_training(job, earlier.saved if earlier else None)
    _warn(training.warnings)
    return Model(saved, training)


def load(path: FilePath) -> Model:
    return Model(read_model(path))


def inspect(model: Model) -> Summary:
    """The coefficients and what is known of them, keyed as in `logreg inspect --format json`."""
    return summarise(model.saved)


def multitest(
    data: Any = None, labels: Any = None, *, config: FilePath | None = None, **settings: Any
) -> Multitest:
    """Repeated validation, keyed as in `logreg multitest --format json`."""
    table = _with_labels(data, labels, None, settings)
    result = run_multitest(python_job("multitest", table, config, settings))
    _warn(result["warnings"])
    return result


def _with_labels(data: Any, labels: Any, model: Model | None, settings: dict[str, Any]) -> Any:
    """One table, with the labels where `model` has them."""
    if labels is None:
        return data
    if settings.get("target") is not None:
        raise UsageError("labels and target cannot be used together. Choose one.")
    if isinstance(labels, str) or any(isinstance(table, str) for table in as_tables(data)):
        raise UsageError(
            "labels holds each row's class, for a table in memory. "
            "To name the label's column, use target. To read several files, pass a list."
        )
    if model is None:
        return Labelled(data, labels)
    name = model.schema.labels.column
    return Labelled(data, labels, name, model.schema.columns.names.index(name))


def _typed(name: str, kind: str) -> str | bool | int | float:
    if kind == "str":
        return name
    if kind == "int" and name.lstrip("-").isdecimal():
        return int(name)  # by way of a float, it would lose its digits past 2**53
    number = cells.read_number(name)
    return bool(cells.read_boolean(name)) if kind == "bool" or number is None else number


def _warn(notes: Iterable[str], depth: int = 3) -> None:
    for note in notes:
        warnings.warn(note, LogregWarning, stacklevel=depth)
