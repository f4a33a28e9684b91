"""The `evaluate` job: a model, and perhaps a baseline, on labelled rows."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from logreg_cli.errors import DataError, quote
from logreg_cli.frozen import replace
from logreg_cli.jobs.new_data import NewData, NewRows, open_new
from logreg_cli.jobs.oddities import Oddities
from logreg_cli.metrics.evaluation import Evaluation
from logreg_cli.metrics.gates import Gate, require_clear_event
from logreg_cli.metrics.measures import METRICS
from logreg_cli.metrics.outcomes import Outcomes
from logreg_cli.model.model import FittedModel
from logreg_cli.model.scoring import Scorer
from logreg_cli.options.config import Job
from logreg_cli.options.settings import Settings
from logreg_cli.readers.sources import open_files
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.runtime.memory import Memory
from logreg_cli.runtime.workspace import open_workspace
from logreg_cli.table.rows import Rows


class Scored(NamedTuple):
    outcomes: Outcomes
    weight_kind: str | None
    notes: list[str]


def run_evaluation(
    model: FittedModel,
    job: Job,
    strict: bool,
    baseline: FittedModel | None = None,
    gates: Sequence[Gate] = (),
) -> Evaluation:
    if baseline:
        job = replace(job, data=open_files(job.data, job.settings))
    result = _evaluate(model, job, strict, job.settings.positive)
    if job.settings.positive is None and "positive" not in model.settings:
        require_clear_event(gates, result.labels, result.positive_share)
    if baseline:
        earlier = _evaluate_baseline(model, baseline, job)
        if earlier["rows"] != result["rows"]:
            raise DataError(
                "The baseline reads other labels than the model. Compare models of one label."
            )
        result["baseline"] = {name: earlier[name] for name in METRICS}
        result["warnings"] += [
            f"Baseline: {w}" for w in earlier["warnings"] if w not in result["warnings"]
        ]
    return result


def _evaluate(model: FittedModel, job: Job, strict: bool, positive: str | None) -> Evaluation:
    settings, trained = job.settings, model.schema.labels
    labels = trained.with_positive(positive)
    # A threshold that is given is for the class that is positive here.
    mirrored, threshold = labels.positive != trained.positive, settings.threshold
    scorer = model.scorer(1 - threshold if mirrored and isinstance(threshold, float) else threshold)
    with open_workspace(settings) as workspace:
        data = open_new(job.data, model.schema, settings, workspace, labelled=True)
        scored = score_new(scorer, data, *data.read(strict), model.fit.rows, strict)
    outcomes = scored.outcomes.mirrored() if mirrored else scored.outcomes
    return Evaluation(
        outcomes,
        labels,
        model.schema.columns.trials,
        scored.weight_kind,
        scored.notes + model.caveats,
    )


def _evaluate_baseline(model: FittedModel, baseline: FittedModel, job: Job) -> Evaluation:
    new, old = model.schema.labels, baseline.schema.labels
    if (new.positive is None) != (old.positive is None) or (
        new.positive and job.settings.positive is None and old.code(new.positive) != 1
    ):
        raise DataError(
            f"The baseline predicts {quote(old.positive or old.classes)} and the model "
            f"{quote(new.positive or new.classes)}, so their metrics cannot be compared."
        )
    # The rows must count the same for both, whatever the baseline was trained with.
    own = model.schema.columns
    columns = replace(
        baseline.schema.columns, weight=own.weight, weight_kind=own.weight_kind, trials=own.trials
    )
    baseline = replace(baseline, schema=replace(baseline.schema, columns=columns))
    return _evaluate(baseline, job, False, job.settings.positive)


def score_new(
    scorer: Scorer,
    data: NewData,
    blocks: Dataset[NewRows],
    notes: list[str],
    fitted_rows: int,
    strict: bool = False,
) -> Scored:
    limit = Memory(data.settings.memory).exact_scores(len(blocks))
    outcomes, oddities = blocks.sum(partial(_outcomes, scorer, limit))
    remarks = data.remarks(oddities, fitted_rows, strict)
    return Scored(_not_empty(outcomes), data.weight_kind(oddities), notes + remarks)


def score_held_out(scorer: Scorer, rows: Dataset[Rows], settings: Settings) -> Outcomes:
    return _not_empty(
        rows.sum(partial(scorer.outcomes, Memory(settings.memory).exact_scores(len(rows))))
    )


def _outcomes(scorer: Scorer, limit: int, new: NewRows) -> tuple[Outcomes, Oddities]:
    return scorer.outcomes(limit, new.rows), new.oddities


def _not_empty(outcomes: Outcomes) -> Outcomes:
    if not outcomes.rows:
        raise DataError("No row has both a label and a weight, so there is nothing to score.")
    return outcomes
