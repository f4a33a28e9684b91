"""The `multitest` job: the same training repeated with fresh seeds, scored on unseen rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial, reduce
from operator import attrgetter
from statistics import fmean, stdev
from typing import Any, NamedTuple, NotRequired, TypedDict

from logreg_cli.errors import DataError, FitError, count
from logreg_cli.frozen import replace
from logreg_cli.jobs import findings
from logreg_cli.jobs.copies import (
    Copies,
    Known,
    are_many,
    describe_copies,
    find_copies,
    may_split_copies,
    row_hashes,
)
from logreg_cli.jobs.evaluate import score_held_out, score_new
from logreg_cli.jobs.excerpt import excerpt_of_quantiles, excerpt_of_rows
from logreg_cli.jobs.fit import Fit, fit, solver_settings
from logreg_cli.jobs.leaks import about_leaks
from logreg_cli.jobs.loading import load_task
from logreg_cli.jobs.new_data import open_new
from logreg_cli.jobs.preparation import Learned, Task
from logreg_cli.jobs.problem import Problem, pose
from logreg_cli.jobs.tuning import FOLDS, tuned
from logreg_cli.metrics.gates import Gate, Verdict, require_clear_event
from logreg_cli.metrics.measures import METRICS, RANKED, Value, mean
from logreg_cli.metrics.outcomes import Outcomes
from logreg_cli.options.config import Job, as_tables
from logreg_cli.options.settings import Settings
from logreg_cli.readers.piece import Plan
from logreg_cli.runtime.dataset import Dataset, merge
from logreg_cli.runtime.progress import track
from logreg_cli.runtime.workspace import Workspace, open_workspace
from logreg_cli.solvers import SOLVERS
from logreg_cli.table.loader import Table
from logreg_cli.table.rows import Rows
from logreg_cli.table.splits import derive_seed, folds, holdout, keyed_folds
from logreg_cli.table.timeline import Span, Split, Timeline, span_of

TEST_FILE = "the test file"
BY_FOLD = ("error_rate", "log_loss", "auc")


class Multitest(TypedDict):
    """What `logreg multitest --format json` prints."""

    data: str
    scored_on: str
    held_out: list[Span]  # under --order-by, of each fold
    runs: int
    seeds: list[int]
    l2: float | str
    l1: float | str
    threshold: float | str | None  # as it was given
    left_out: dict[str, str]
    weight: str | None
    weight_kind: str | None
    results: list[dict[str, Any]]  # for each solver: its runs, and `mean_` before each of `METRICS`
    warnings: list[str]
    gates: NotRequired[list[Verdict]]


class _Fold(NamedTuple):
    """One model on its test rows."""

    outcomes: Outcomes
    constant_loss: float
    iterations: int
    span: Span | None
    copies: Copies | None  # looked for in the first run only


class _Run(NamedTuple):
    metrics: dict[str, Value]
    approximate: bool
    notes: list[str]
    constant_loss: float
    iterations: int  # the most that a fold took
    spans: list[Span]
    by_fold: list[dict[str, Value]]  # of those that have a span
    copies: list[Copies]


# Of a seed, and of the columns in which to look for copies: the same, whatever a fold chooses.
_Trial = Callable[[Settings, int, Plan | None], _Run]


def run_multitest(job: Job, gates: Sequence[Gate] = ()) -> Multitest:
    settings = job.settings
    variants = solver_settings(settings)
    with open_workspace(settings) as workspace:
        task = load_task(job.data, settings, workspace, cross_validates=settings.test is None)
        settings, *variants = map(task.with_defaults, [settings, *variants])
        learned = task.learn(settings)
        columns = learned.schema.columns
        notes = task.notes(learned) + about_leaks(excerpt_of_quantiles(task.table.rows, learned))
        notes += findings.about_idle_order(settings, settings.test is None or settings.tunes)
        if settings.positive is None:
            require_clear_event(gates, task.table.labels, learned.census.positive_share)
        seeded = [_uses_chance(task, each) for each in variants]
        one_will_do = settings.order_by and not any(seeded) and "runs" not in job.given
        seeds = [
            derive_seed(settings.seed, run) for run in range(1 if one_will_do else settings.runs)
        ]
        trial: _Trial = partial(_on_splits, task)
        if settings.test is not None:
            trial = _on_test_file(task, learned, settings, workspace)
        may_repeat = settings.test is not None or may_split_copies(task.table, learned, settings)
        compare = learned.schema.plan if may_repeat else None
        trials = _repeated(trial, list(zip(variants, seeded, strict=True)), seeds, compare)
        runs = list(track(trials, "Testing", len(variants) * len(seeds)))
        notes += [note for run in runs for note in run.notes]
        notes += _about_copies(task, learned, variants[0], runs[0].copies)
    if any(run.approximate for run in runs):
        notes.append("AUC and other metrics of scores are approximate, with so many rows.")
    results = []
    for i, each in enumerate(variants):
        own = runs[i * len(seeds) :][: len(seeds)]
        results.append(_summary(each.solver, seeded[i], own))
        notes += findings.about_skill(
            results[-1]["mean_log_loss"],
            fmean(run.constant_loss for run in own),
            results[-1]["mean_auc"],
            settings,
            "The model" if len(variants) == 1 else f"The model of {each.solver}",
        )
    return Multitest(
        data=task.table.name,
        scored_on=_split_name(settings, task.table.roles.group, runs[0].spans),
        held_out=runs[0].spans,
        runs=len(seeds),
        seeds=seeds,
        l2=settings.ridge,
        l1=settings.l1,
        threshold=settings.threshold,
        left_out=columns.left_out,
        weight=columns.weight or columns.trials,
        weight_kind=columns.weight_kind,
        results=results,
        warnings=list(dict.fromkeys(notes)),
    )


def _split_name(settings: Settings, group: str | None, spans: list[Span]) -> str:
    if settings.test is not None:
        return TEST_FILE
    grouped = f", grouped by {group}" if group else ""
    if settings.holdout:
        return f"{'the latest' if spans else 'a held-out'} {settings.holdout:.0%}{grouped}"
    if not spans:
        return count(settings.folds or FOLDS, "stratified fold") + grouped
    fewer = " (the rows allow no more)" if len(spans) < (settings.folds or FOLDS) else ""
    return f"{count(len(spans), 'fold')} in time{fewer}{grouped}"


def _uses_chance(task: Task, settings: Settings) -> bool:
    """Whether another seed can give another result."""
    shuffles = "shuffle" in SOLVERS[settings.solver].honours and settings.shuffle is not False
    if settings.order_by:  # no split is random, but terms are chosen on a sample
        return shuffles or settings.init == "random" or (settings.tunes and task.chooses)
    return shuffles or settings.init == "random" or settings.tunes or settings.test is None


def _repeated(
    trial: _Trial, variants: list[tuple[Settings, bool]], seeds: list[int], compare: Plan | None
) -> Iterator[_Run]:
    """A run that no seed changes is made once."""
    for i, (settings, seeded) in enumerate(variants):
        yield (first := trial(settings, seeds[0], None if i else compare))
        for seed in seeds[1:]:
            yield trial(settings, seed, None) if seeded else first


def _on_test_file(task: Task, learned: Learned, shared: Settings, workspace: Workspace) -> _Trial:
    schema, census = learned.schema, learned.census
    data = open_new(as_tables(shared.test), schema, shared.for_test, workspace, labelled=True)
    blocks, notes = data.read()
    blocks, problems = blocks.keep(), dict[str, Problem]()

    def trial(settings: Settings, seed: int, compare: Plan | None) -> _Run:
        if settings.solver not in problems:
            problems.clear()  # each holds all the rows
            problems[settings.solver] = pose(learned, settings)
        own = tuned(task, learned, replace(settings, seed=seed))
        fitted = fit(problems[settings.solver], own)
        scored = score_new(fitted.scorer(own), data, blocks, notes, census.rows)
        rows = blocks.view(attrgetter("rows"))
        fold = _fold(learned, fitted, own, scored.outcomes, None, rows, compare)
        return _run([fold], [f"Test rows: {note}" for note in scored.notes])

    return trial


def _on_splits(task: Task, settings: Settings, seed: int, compare: Plan | None) -> _Run:
    table, number = task.table, settings.folds or FOLDS
    splits: Iterable[Split]
    if settings.holdout:
        splits = [holdout(table, settings.holdout, seed)]
    elif table.order:
        splits = Timeline(table, table.order).folds(number, nested=settings.tunes)
    else:
        splits = folds(table, number, seed)
    return _cross_validate(task, splits, settings, seed, compare)


def _cross_validate(
    task: Task, splits: Iterable[Split], settings: Settings, seed: int, compare: Plan | None
) -> _Run:
    def tested(number: int, training: Table, held_out: Dataset[Rows]) -> _Fold:
        try:
            fold = replace(task, table=training)
            learned = fold.learn(settings)
            own = tuned(fold, learned, replace(settings, seed=derive_seed(seed, number)))
            fitted = fit(pose(learned, own), own)
        except FitError as error:
            raise FitError(f"In the training rows of fold {number + 1}: {error}") from None
        outcomes, span = (
            score_held_out(fitted.scorer(own), held_out, own),
            span_of(training, held_out),
        )
        return _fold(learned, fitted, own, outcomes, span, held_out, compare)

    return _run([tested(number, *split) for number, split in enumerate(splits)], [])


def _fold(
    learned: Learned,
    fitted: Fit,
    settings: Settings,
    outcomes: Outcomes,
    span: Span | None,
    tested: Dataset[Rows],
    compare: Plan | None,
) -> _Fold:
    copies = None
    if compare:
        known = Known.of(compare, learned.rows, learned.census.rows)
        copies = find_copies(known, tested, fitted.scorer(settings), outcomes, settings)
    constant = findings.constant_loss(learned.census.class_totals, outcomes)
    return _Fold(outcomes, constant, fitted.solution.iterations, span, copies)


def _about_copies(
    task: Task, learned: Learned, settings: Settings, found: list[Copies]
) -> list[str]:
    """Oversampling leaves hardly a row of its class uncopied, so folds are also made anew."""
    if not (found and are_many(found, excerpt_of_rows(task.table.rows, learned))):
        return []
    apart, table = None, task.table
    if settings.test is None and not (table.order or table.roles.group):
        splits = keyed_folds(
            table, settings.folds or FOLDS, partial(row_hashes, learned.schema.plan)
        )
        with suppress(DataError, FitError):  # too few different rows
            apart = _cross_validate(task, splits, settings, settings.seed, None).metrics["auc"]
    return [describe_copies(found, table.labels.modelled, apart)]


def _run(folds: list[_Fold], notes: list[str]) -> _Run:
    """Pooled over the folds, except that scores of different models are not ranked together."""
    outcomes = [fold.outcomes for fold in folds]
    ranked = {name: mean(METRICS[name].compute(own) for own in outcomes) for name in RANKED}
    by_fold = [
        {name: METRICS[name].compute(fold.outcomes) for name in BY_FOLD}
        for fold in folds
        if fold.span
    ]
    constant = fmean([fold.constant_loss for fold in folds], [own.total for own in outcomes])
    approximate = any(own.approximate for own in outcomes)
    threshold = mean(own.threshold for own in outcomes) if len(outcomes[0].confusion) == 2 else None
    pooled = reduce(merge, outcomes)
    metrics = {
        n: ranked[n] if n in ranked else metric.compute(pooled) for n, metric in METRICS.items()
    }
    return _Run(
        metrics | {"threshold": threshold}, approximate, notes, constant,
        max(fold.iterations for fold in folds), [fold.span for fold in folds if fold.span],
        by_fold, [fold.copies for fold in folds if fold.copies],
    )  # fmt: skip


def _summary(solver: str, seeded: bool, own: list[_Run]) -> dict[str, Any]:
    runs = [run.metrics for run in own]
    error_rates = [run["error_rate"] or 0.0 for run in runs]
    return {
        "solver": solver,
        "iterations": max(run.iterations for run in own),
        "seeded": seeded,
        "error_rates": error_rates,
        "log_losses": [run["log_loss"] for run in runs],
        "aucs": [run["auc"] for run in runs],
        "by_fold": [
            {name: mean(run[name] for run in fold) for name in BY_FOLD}
            for fold in zip(*(run.by_fold for run in own), strict=True)
        ],
        "std_error_rate": stdev(error_rates) if len(runs) > 1 else 0.0,
        **{f"mean_{name}": mean(run[name] for run in runs) for name in runs[0]},
    }
