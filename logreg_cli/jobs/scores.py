"""Each new row's scores, for a caller in Python."""

from functools import partial

import numpy as np

from logreg_cli.jobs.new_data import NewRows
from logreg_cli.jobs.oddities import Oddities
from logreg_cli.jobs.predict import PredictionRun
from logreg_cli.matrix import Floats
from logreg_cli.model.model import FittedModel
from logreg_cli.options.config import Job


def score_rows(model: FittedModel, job: Job, strict: bool) -> tuple[Floats, list[str]]:
    """(outputs, rows), and the notices of `predict`."""
    run = _ScoreRun(model, job, strict)
    return np.hstack(list(run)), run.notes


class _ScoreRun(PredictionRun[Floats]):
    def __init__(self, model: FittedModel, job: Job, strict: bool) -> None:
        super().__init__(model, job, strict, 0, lambda part: part.probabilities)
        self._predict = partial(_scores, model)


def _scores(model: FittedModel, new: NewRows) -> tuple[Floats, Oddities]:
    return model.schema.encode(new.rows).scores(model.weights), new.oddities
