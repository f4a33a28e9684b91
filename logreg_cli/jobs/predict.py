"""The `predict` job."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Generic

from logreg_cli.errors import count
from logreg_cli.frozen import replace
from logreg_cli.inference.intervals import Intervals
from logreg_cli.inference.notices import about_errors
from logreg_cli.jobs.new_data import NewRows, open_new
from logreg_cli.jobs.oddities import Oddities
from logreg_cli.model.model import FittedModel
from logreg_cli.model.scoring import Predictions, Scorer
from logreg_cli.options.config import Job
from logreg_cli.runtime.dataset import R
from logreg_cli.runtime.progress import track
from logreg_cli.runtime.workspace import open_workspace


class PredictionRun(Generic[R]):
    """Yields `finish` of each block's predictions as they come, and then has its `notes`."""

    def __init__(
        self,
        model: FittedModel,
        job: Job,
        strict: bool,
        explain: int,
        finish: Callable[[Predictions], R],
        interval: bool = False,
    ) -> None:
        self._model, self._job, self._strict = model, job, strict
        scorer = model.scorer(job.settings.threshold)
        intervals = Intervals.of(model) if interval else None
        self._predict = partial(_finished, scorer, explain, intervals, finish)
        self._caveats = model.caveats + (about_errors(model) if interval else [])
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[R]:
        model, settings, oddities = self._model, self._job.settings, Oddities()
        with open_workspace(settings) as workspace:
            data = open_new(self._job.data, model.schema, settings, workspace, labelled=False)
            blocks, notes = data.read(self._strict)
            for done, (result, found) in enumerate(
                track(blocks.map(self._predict), "Predicting", len(blocks)), 1
            ):
                oddities += found
                if done == len(blocks):  # before the last rows go out, which for most files is all
                    notes += data.remarks(oddities, model.fit.rows, self._strict)
                yield result
        if blank := oddities.blank_lines:
            notes.append(f"Skipped {count(blank, 'line')} with no values or a repeated header.")
        self.notes = notes + self._caveats


def _finished(
    scorer: Scorer,
    explain: int,
    intervals: Intervals | None,
    finish: Callable[[Predictions], R],
    new: NewRows,
) -> tuple[R, Oddities]:
    predictions = scorer.predict(new.rows, explain)
    if intervals:
        predictions = replace(predictions, intervals=intervals.around(new.rows))
    return finish(predictions), new.oddities
