"""The Python interface. Settings are the command's flags as keywords: `l2=0`, `scale=False`."""

import warnings
from collections.abc import Iterable
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np

from logreg_cli.errors import LogregWarning, quoted
from logreg_cli.inference.summary import Summary
from logreg_cli.jobs.arguments import job_of_call, with_weights_apart
from logreg_cli.jobs.direct import DirectScorer, Link
from logreg_cli.jobs.drift import DriftReport
from logreg_cli.jobs.evaluate import run_evaluation
from logreg_cli.jobs.inspect import run_inspection
from logreg_cli.jobs.monitor import run_monitoring
from logreg_cli.jobs.multitest import Multitest, run_multitest
from logreg_cli.jobs.predict import PredictionRun
from logreg_cli.jobs.scores import score_rows
from logreg_cli.jobs.train import Training, run_training
from logreg_cli.matrix import Floats, links
from logreg_cli.metrics.evaluation import Evaluation
from logreg_cli.metrics.outcomes import decide
from logreg_cli.model.file import read_model, write_model
from logreg_cli.model.model import FitRecord, FittedModel
from logreg_cli.options.config import FilePath
from logreg_cli.readers import cells
from logreg_cli.readers.in_memory import is_array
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

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds what the model file does. `training` knows each row's score."""
        return {"saved": self.saved, "training": None}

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
        labels = self.schema.labels
        typed = [_typed(name, labels.python_type) for name in labels.modelled]
        classes = np.array(typed)
        if classes.tolist() != typed:  # NumPy would round integers that no one type holds
            classes = np.array(typed, object)
        return classes[decide(*self._score(data, strict, settings, links.probabilities))]

    def predict_proba(self, data: Any, *, strict: bool = False, **settings: Any) -> Floats:
        """(rows, classes), in the order of `classes`."""
        return self._score(data, strict, settings, self._probabilities)[0].T

    def predict_interval(self, data: Any, *, strict: bool = False, **settings: Any) -> Floats:
        """(rows, classes, 2): the low and the high end of each probability's 95% interval."""
        job = job_of_call("predict", data, None, self.schema, None, settings)
        run = PredictionRun(self.saved, job, strict, 0, attrgetter("intervals"), interval=True)
        ends = np.concatenate(list(run), axis=2)
        _warn(run.notes)
        return ends.transpose(2, 0, 1)

    def scores(self, data: Any, *, strict: bool = False, **settings: Any) -> Floats:
        """Each row's log-odds of the positive class, or else (rows, classes) before the softmax."""
        scores, _ = self._score(data, strict, settings)
        return scores[0] if len(scores) == 1 else scores.T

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
        job = job_of_call("evaluate", data, labels, self.schema, None, settings)
        earlier = baseline if baseline is None or isinstance(baseline, Model) else load(baseline)
        evaluation = run_evaluation(self.saved, job, strict, earlier.saved if earlier else None)
        _warn(evaluation["warnings"])
        return evaluation

    def drift(self, data: Any, **settings: Any) -> DriftReport:
        """How far each feature of these rows has moved from training. They need no label."""
        job = job_of_call("evaluate", data, None, self.schema, None, settings)
        report = run_monitoring(self.saved, job)
        _warn(report["warnings"])
        return report

    @cached_property
    def _direct(self) -> DirectScorer | None:
        return DirectScorer.of(self.saved)

    def _probabilities(self, scores: Floats) -> Floats:
        return links.probabilities(scores).take(self.schema.labels.codes, axis=0)

    def _score(
        self, data: Any, strict: bool, settings: dict[str, Any], link: Link = np.asarray
    ) -> tuple[Floats, float]:
        """`link` of the scores, which are (outputs, rows), and the threshold."""
        direct = None if settings else self._direct
        if direct and (scores := direct.scores(data, strict, link)) is not None:
            _warn(self.saved.caveats, depth=4)
            return scores, self.saved.threshold
        job = job_of_call("predict", data, None, self.schema, None, settings)
        threshold = self.saved.scorer(job.given.get("threshold")).threshold
        scores, notes = score_rows(self.saved, job, strict)
        _warn(notes, depth=4)
        return link(scores), threshold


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
    job = job_of_call("train", data, labels, earlier.schema if earlier else None, config, settings)
    saved, training = run_training(job, earlier.saved if earlier else None)
    _warn(training.warnings)
    if is_array(settings.get("weight")):
        saved = with_weights_apart(saved)
    return Model(saved, training)


def load(path: FilePath) -> Model:
    return Model(read_model(path))


def inspect(
    model: Model, data: Any = None, labels: Any = None, *, margins: bool = False, **settings: Any
) -> Summary:
    """Keyed as in `logreg inspect --format json`. `data` must be the training table."""
    if data is None and not settings:
        return run_inspection(model.saved, None, margins)
    job = job_of_call("inspect", data, labels, model.schema, None, settings)
    return run_inspection(model.saved, job, margins)


def multitest(
    data: Any = None, labels: Any = None, *, config: FilePath | None = None, **settings: Any
) -> Multitest:
    """Repeated validation, keyed as in `logreg multitest --format json`."""
    result = run_multitest(job_of_call("multitest", data, labels, None, config, settings))
    _warn(result["warnings"])
    return result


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
