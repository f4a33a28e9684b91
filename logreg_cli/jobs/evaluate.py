"""The `evaluate` job: a model, and perhaps a baseline, on labelled rows."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

from logreg_cli.errors import DataError, UsageError, quote
from logreg_cli.frozen import replace
from logreg_cli.jobs.drift import Drift, drift_metrics
from logreg_cli.jobs.labelled import open_labelled
from logreg_cli.jobs.monitor import unmeasured
from logreg_cli.jobs.new_data import NewData, NewRows
from logreg_cli.jobs.oddities import Oddities
from logreg_cli.jobs.segments import score_segments
from logreg_cli.matrix import Floats
from logreg_cli.metrics import delong
from logreg_cli.metrics.evaluation import Evaluation
from logreg_cli.metrics.gains import gains_table
from logreg_cli.metrics.gates import COMPARED, DRIFT, Gate, require_clear_event
from logreg_cli.metrics.measures import METRICS
from logreg_cli.metrics.outcomes import Outcomes
from logreg_cli.model.model import FittedModel
from logreg_cli.model.scoring import Scorer
from logreg_cli.options.config import Job
from logreg_cli.options.settings import Settings
from logreg_cli.readers.sources import open_files
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.runtime.memory import Memory
from logreg_cli.runtime.workspace import Workspace, open_workspace
from logreg_cli.table.rows import Rows
from logreg_cli.table.weights import SAMPLING


class Scored(NamedTuple):
    outcomes: Outcomes
    weight_kind: str | None
    notes: list[str]
    drift: Drift | None


class _Measured(NamedTuple):
    """A model's evaluation, and what it takes to go over its rows again."""

    result: Evaluation
    scorer: Scorer
    rows: Dataset[Rows]

    def placements(self) -> Iterator[Floats]:
        schema, sides = self.scorer.schema, delong.sides_of(self.result.outcomes)
        mirrored = self.result.labels.positive != schema.labels.positive
        blocks = self.rows.view(schema.encode)
        return blocks.map(partial(delong.placements, self.scorer.weights, sides, mirrored))


def run_evaluation(
    model: FittedModel,
    job: Job,
    strict: bool,
    baseline: FittedModel | None = None,
    gates: Sequence[Gate] = (),
) -> Evaluation:
    settings = job.settings
    if settings.gains and model.schema.labels.positive is None:
        raise UsageError("--gains needs two classes, as it ranks rows by the positive one.")
    with open_workspace(settings) as workspace:
        tables = open_files(job.data, settings)
        new = _measure(model, tables, settings, workspace, strict)
        result = new.result
        if settings.positive is None and "positive" not in model.settings:
            require_clear_event(gates, result.labels, result.positive_share)
        if baseline:
            baseline = _comparable(baseline, model, settings)
            if settings.target is not None:
                settings = replace(settings, target=result.labels.column)
            _compare(new, _measure(baseline, tables, settings, workspace, strict=False))
    if any(gate.metric == DRIFT for gate in gates):
        result["warnings"] += unmeasured(model, result["rows"], settings)
    if settings.gains:
        result["gains"] = gains_table(result.outcomes.rankings[0], result.unit)
    return result


def _measure(
    model: FittedModel,
    tables: Sequence[Any],
    settings: Settings,
    workspace: Workspace,
    strict: bool,
) -> _Measured:
    positive = model.schema.labels.with_positive(settings.positive).positive
    # A threshold that is given is for the class that is positive here.
    mirrored, threshold = positive != model.schema.labels.positive, settings.threshold
    scorer = model.scorer(1 - threshold if mirrored and isinstance(threshold, float) else threshold)
    data, by = open_labelled(tables, model, settings, workspace)
    blocks, notes = data.read(strict)
    rows = blocks.view(attrgetter("rows"))  # parsed anew at each visit, so that memory is bounded
    segments = score_segments(scorer, rows, by, settings) if by else {}
    scored = score_new(scorer, data, blocks, notes, model.fit.rows, strict)
    labels, trials = replace(data.schema.labels, positive=positive), model.schema.columns.trials

    def evaluation(outcomes: Outcomes, notes: Sequence[str] = ()) -> Evaluation:
        outcomes = outcomes.mirrored() if mirrored else outcomes
        return Evaluation(outcomes, labels, trials, scored.weight_kind, notes)

    result = evaluation(scored.outcomes, scored.notes + model.caveats)
    result.update(drift_metrics(scored.drift))
    if by:
        result["by"] = by
        result["segments"] = {name: evaluation(own) for name, own in segments.items()}
    return _Measured(result, scorer, rows)


def _comparable(baseline: FittedModel, model: FittedModel, settings: Settings) -> FittedModel:
    new, old = model.schema.labels, baseline.schema.labels
    if (new.positive is None) != (old.positive is None) or (
        new.positive and settings.positive is None and old.code(new.positive) != 1
    ):
        raise DataError(
            f"The baseline predicts {quote(old.positive or old.classes)} and the model "
            f"{quote(new.positive or new.classes)}, so their metrics cannot be compared."
            + (" Name one class for both with --positive." if new.positive and old.positive else "")
        )
    # The rows must count the same for both, whatever the baseline was trained with.
    own = model.schema.columns
    columns = replace(
        baseline.schema.columns, weight=own.weight, weight_kind=own.weight_kind, trials=own.trials
    )
    return replace(baseline, schema=replace(baseline.schema, columns=columns))


def _compare(new: _Measured, old: _Measured) -> None:
    """Add the baseline's metrics, and the test of the two AUCs, to the model's result."""
    result, earlier = new.result, old.result
    if earlier["rows"] != result["rows"]:
        raise DataError(delong.OTHER_LABELS)
    _add_baseline(result, earlier)
    for name, segment in result.get("segments", {}).items():
        if name not in earlier["segments"] or earlier["segments"][name]["rows"] != segment["rows"]:
            raise DataError(
                f"--by: the two models do not find the same rows in the segment {quote(name)}. "
                "Pass the --na tokens of both, or choose another column."
            )
        _add_baseline(segment, earlier["segments"][name])
    result["warnings"] += [
        f"Baseline: {w}" for w in earlier["warnings"] if w not in result["warnings"]
    ]
    if result["approximate"] or earlier["approximate"]:
        result["approximate"] += COMPARED
    classes, result["auc_p_value"] = result.labels.modelled, None
    if list(map(earlier.labels.code, classes)) != list(range(len(earlier.labels.classes))):
        result["warnings"].append("The baseline has other classes, so the AUCs are not tested.")
    elif (difference := result["auc_difference"]) is not None:
        sampled = result["weight_kind"] == SAMPLING
        result["auc_p_value"] = delong.paired_p_value(
            difference, new.placements(), old.placements(), len(classes), sampled
        )


def _add_baseline(result: Evaluation, earlier: Evaluation) -> None:
    result["baseline"] = {name: earlier[name] for name in METRICS}
    new, old = result["auc"], earlier["auc"]
    result["auc_difference"] = None if None in (new, old) else new - old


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
    return Scored(
        _not_empty(outcomes), data.weight_kind(oddities), notes + remarks, data.drift(oddities)
    )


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
