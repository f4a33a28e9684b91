"""The `train` job: load, split, tune, fit, measure, and say what happened."""

from collections.abc import Callable
from functools import cached_property, partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from logreg_cli.errors import UsageError
from logreg_cli.frozen import Frozen, replace
from logreg_cli.inference.notices import about_errors
from logreg_cli.jobs import findings
from logreg_cli.jobs.drift import drift_of_later, profiled
from logreg_cli.jobs.evaluate import score_held_out, score_new
from logreg_cli.jobs.excerpt import Excerpt, excerpt_of_quantiles, excerpt_of_rows
from logreg_cli.jobs.fit import Snapshot, fit, solver_settings
from logreg_cli.jobs.leaks import about_leaks
from logreg_cli.jobs.loading import load_task
from logreg_cli.jobs.new_data import open_new
from logreg_cli.jobs.preparation import Learned
from logreg_cli.jobs.problem import Problem, pose
from logreg_cli.jobs.record import make_model
from logreg_cli.matrix import Floats
from logreg_cli.matrix.quadratic import Quadratic
from logreg_cli.metrics.evaluation import Evaluation, about_rounding
from logreg_cli.metrics.outcomes import Outcomes
from logreg_cli.model.model import FittedModel
from logreg_cli.options.config import Job, as_tables
from logreg_cli.options.settings import DECLARATIONS, Settings
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.runtime.memory import Memory
from logreg_cli.runtime.workspace import Workspace, open_workspace
from logreg_cli.table.loader import Table
from logreg_cli.table.rows import Rows

if TYPE_CHECKING:
    from logreg_cli.jobs.copies import Known
    from logreg_cli.table.timeline import Span


class Training(Frozen, frozen=True):
    """What a training run found out beyond the model. It is not saved."""

    table: str
    measure: Callable[[], Evaluation]  # gives `train`, from sums that are already made
    test: Evaluation | None
    warnings: list[str]
    history: list[Snapshot]
    averaged_from: float | None = None  # in passes
    held_out: "Span | None" = None  # under --order-by

    @cached_property
    def train(self) -> Evaluation:
        """Ranking the scores waits until someone asks."""
        return self.measure()


class _Posed(NamedTuple):
    table: str
    problem: Problem
    settings: Settings  # with numbers in place of `auto`
    notes: list[str]
    held_out: Dataset[Rows] | None = None
    start: Floats | None = None
    earlier: Quadratic | None = None
    span: "Span | None" = None
    excerpt: Excerpt | None = None
    known: "Known | None" = None  # if test rows are to be compared with the training rows


def run_training(
    job: Job, resume: FittedModel | None = None, record: bool = False
) -> tuple[FittedModel, Training]:
    """With `record`, the training's `history` holds the weights along the way."""
    given, goals = job.given, dict[str, str]()
    if resume is not None:
        from logreg_cli.jobs.resume import kept_goals, resumed_settings

        given, goals = resumed_settings(resume, given), kept_goals(resume, given)
    settings, *others = solver_settings(Settings(**given))
    if others:
        raise UsageError("train takes one --solver. To compare several, use multitest.")
    with open_workspace(settings) as workspace:
        posed = (
            _resumed(resume, job, settings, workspace)
            if resume
            else _fresh(job, settings, workspace)
        )
        asked, settings, problem = settings, posed.settings, posed.problem
        fitted = fit(problem, settings, posed.start, record)
        limit = Memory(settings.memory).exact_scores(len(problem.blocks))
        outcomes = problem.blocks.sum(
            partial(Outcomes.of, fitted.matrix, settings.cut, exact_limit=limit)
        )
        saved = {name: _plain(given[name]) for name in sorted(given) if DECLARATIONS[name].saved}
        model = make_model(fitted, settings, saved | goals, outcomes, resume, posed.earlier)

        labels, columns = model.schema.labels, model.schema.columns
        measure = partial(Evaluation, outcomes, labels, columns.trials, columns.weight_kind)
        notes = posed.notes + findings.about_fit(fitted, settings) + about_rounding(outcomes)
        on_test, test_rows = _test(model, posed, workspace) or (None, None)
        if on_test and test_rows:
            notes += [f"Test rows: {note}" for note in on_test["warnings"]]
            notes += _about_copies(model, posed, on_test.outcomes, test_rows)
            constant = findings.constant_loss(outcomes.confusion.sum(axis=1), on_test.outcomes)
            notes += findings.about_skill(on_test["log_loss"], constant, on_test["auc"], asked)
    return model, Training(
        posed.table, measure, on_test, notes + about_errors(model) + model.caveats,
        fitted.history, fitted.solution.averaged_from, posed.span,
    )  # fmt: skip


def _fresh(job: Job, settings: Settings, workspace: Workspace) -> _Posed:
    task, held_out, span = load_task(job.data, settings, workspace), None, None
    settings, whole = task.with_defaults(settings), task.table
    if settings.holdout:
        from logreg_cli.table.splits import holdout
        from logreg_cli.table.timeline import span_of

        table, held_out = holdout(whole, settings.holdout, settings.seed)
        task, span = replace(task, table=table), span_of(whole, held_out)
    learned = task.learn(settings)
    notes = task.notes(learned) + about_leaks(excerpt_of_quantiles(whole.rows, learned))
    if span and span["new_in"] and held_out:
        notes += findings.about_known_groups(whole, task.table, held_out)
    notes += findings.about_idle_order(settings, bool(settings.holdout or settings.tunes))
    if settings.tunes or settings.threshold is not None:
        from logreg_cli.jobs.tuning import tuned

        settings = tuned(task, learned, settings)
    notes += findings.separation_unchecked_by(settings, learned)
    known = _known_rows(whole, learned, settings)  # now, as posing may use the rows up
    excerpt = excerpt_of_rows(whole.rows, learned) if known else None
    problem = pose(profiled(learned, task.table.rows), settings, consume=held_out is None)
    return _Posed(
        task.table.name, problem, settings, notes, held_out, span=span, excerpt=excerpt, known=known
    )


def _known_rows(whole: Table, learned: Learned, settings: Settings) -> "Known | None":
    if settings.test is None and not settings.holdout:
        return None
    from logreg_cli.jobs.copies import Known, may_split_copies

    needed = settings.test is not None or may_split_copies(whole, learned, settings)
    return Known.of_training(learned) if needed else None


def _resumed(model: FittedModel, job: Job, settings: Settings, workspace: Workspace) -> _Posed:
    from logreg_cli.jobs.resume import pose_resumed

    problem, start, earlier, notes = pose_resumed(model, job, settings, workspace)
    notes += findings.about_idle_order(settings, splits=False)
    return _Posed(job.name, problem, settings, notes, None, start, earlier)


def _test(
    model: FittedModel, posed: _Posed, workspace: Workspace
) -> tuple[Evaluation, Dataset[Rows]] | None:
    if posed.settings.test is None and posed.held_out is None:
        return None
    schema, settings, scorer = model.schema, posed.settings, model.scorer()
    labels, columns = schema.labels, schema.columns
    if settings.test is not None:
        data = open_new(
            as_tables(settings.test), schema, settings.for_test, workspace, labelled=True
        )
        blocks, notes = data.read()
        blocks = blocks.keep() if posed.known else blocks
        outcomes, kind, notes, _ = score_new(scorer, data, blocks, notes, model.fit.rows)
        rows = blocks.view(attrgetter("rows"))
        return Evaluation(outcomes, labels, columns.trials, kind, notes), rows
    assert posed.held_out is not None
    outcomes = score_held_out(scorer, posed.held_out, settings)
    notes = drift_of_later(schema, posed.held_out) if posed.span else []
    return Evaluation(outcomes, labels, columns.trials, columns.weight_kind, notes), posed.held_out


def _about_copies(
    model: FittedModel, posed: _Posed, outcomes: Outcomes, rows: Dataset[Rows]
) -> list[str]:
    if posed.known is None:
        return []
    from logreg_cli.jobs.copies import are_many, describe_copies, find_copies

    found = [find_copies(posed.known, rows, model.scorer(), outcomes, posed.settings)]
    classes = model.schema.labels.modelled
    return [describe_copies(found, classes)] if are_many(found, posed.excerpt) else []


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value
