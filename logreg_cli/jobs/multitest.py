"""The `multitest` job: the same training repeated with fresh seeds, scored on unseen rows."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from statistics import stdev
from typing import Any, NamedTuple, NotRequired, TypedDict

from logreg_cli.errors import FitError, count
from logreg_cli.frozen import replace
from logreg_cli.jobs.evaluate import score_held_out, score_new
from logreg_cli.jobs.fit import fit, solver_settings
from logreg_cli.jobs.loading import load_task
from logreg_cli.jobs.new_data import open_new
from logreg_cli.jobs.preparation import Learned, Task
from logreg_cli.jobs.problem import pose
from logreg_cli.jobs.tuning import FOLDS, tuned
from logreg_cli.metrics.gates import Gate, Verdict, require_clear_event
from logreg_cli.metrics.measures import METRICS, RANKED, Value, mean
from logreg_cli.metrics.outcomes import Outcomes
from logreg_cli.options.config import Job, as_tables
from logreg_cli.options.settings import Settings
from logreg_cli.runtime.dataset import merge
from logreg_cli.runtime.progress import track
from logreg_cli.runtime.workspace import Workspace, open_workspace
from logreg_cli.solvers import SOLVERS
from logreg_cli.table.splits import Split, derive_seed, folds, holdout


class Multitest(TypedDict):
    """What `logreg multitest --format json` prints."""

    data: str
    scored_on: str
    runs: int
    seeds: list[int]
    l2: float | str
    l1: float | str
    left_out: dict[str, str]
    weight: str | None
    weight_kind: str | None
    results: list[dict[str, Any]]  # for each solver: its runs, and `mean_` before each of `METRICS`
    warnings: list[str]
    gates: NotRequired[list[Verdict]]


class _Run(NamedTuple):
    metrics: dict[str, Value]
    approximate: bool
    notes: list[str]


def run_multitest(job: Job, gates: Sequence[Gate] = ()) -> Multitest:
    settings = job.settings
    variants = solver_settings(settings)
    seeds = [derive_seed(settings.seed, run) for run in range(settings.runs)]
    with open_workspace(settings) as workspace:
        task = load_task(job.data, settings, workspace)
        settings, *variants = map(task.with_defaults, [settings, *variants])
        learned = task.learn(settings)
        notes, columns = task.notes(learned), learned.schema.columns
        if settings.positive is None:
            require_clear_event(gates, task.table.labels, learned.census.positive_share)
        if settings.test is not None:
            method, trials = (
                "the test file",
                _on_test_file(task, learned, variants, seeds, workspace),
            )
        else:
            method = _split_name(settings)
            trials = (_on_splits(task, each, seed) for each in variants for seed in seeds)
        runs = list(track(trials, "Testing", len(variants) * len(seeds)))
    notes += [note for run in runs for note in run.notes]
    if any(run.approximate for run in runs):
        notes.append("AUC and average precision are approximate, as there are so many rows.")
    results = [
        _summary(each.solver, [run.metrics for run in runs[i * len(seeds) :][: len(seeds)]])
        for i, each in enumerate(variants)
    ]
    return Multitest(
        data=task.table.name,
        scored_on=method,
        runs=len(seeds),
        seeds=seeds,
        l2=settings.ridge,
        l1=settings.l1,
        left_out=columns.left_out,
        weight=columns.weight or columns.trials,
        weight_kind=columns.weight_kind,
        results=results,
        warnings=list(dict.fromkeys(notes)),
    )


def _split_name(settings: Settings) -> str:
    grouped = f", grouped by {settings.group}" if settings.group else ""
    if settings.holdout:
        return f"a held-out {settings.holdout:.0%}{grouped}"
    return count(settings.folds or FOLDS, "stratified fold") + grouped


def _on_test_file(
    task: Task, learned: Learned, variants: list[Settings], seeds: list[int], workspace: Workspace
) -> Iterator[_Run]:
    shared = variants[0].for_test
    data = open_new(as_tables(variants[0].test), learned.schema, shared, workspace, labelled=True)
    blocks, notes = data.read()
    blocks = blocks.keep()
    for settings in variants:
        problem, run = pose(learned, settings), None
        for seed in seeds:
            if run is None or _uses_chance(settings):
                own = tuned(task, learned, replace(settings, seed=seed))
                scored = score_new(
                    fit(problem, own).scorer(own), data, blocks, notes, learned.census.rows
                )
                run = _run([scored.outcomes], [f"Test rows: {note}" for note in scored.notes])
            yield run


def _uses_chance(settings: Settings) -> bool:
    shuffles = "shuffle" in SOLVERS[settings.solver].honours and settings.shuffle is not False
    return settings.tunes or shuffles or settings.init == "random"


def _on_splits(task: Task, settings: Settings, seed: int) -> _Run:
    splits: Iterable[Split] = (
        [holdout(task.table, settings.holdout, seed)]
        if settings.holdout
        else folds(task.table, settings.folds or FOLDS, seed)
    )
    outcomes = []
    for number, (training, held_out) in enumerate(splits):
        try:
            fold = replace(task, table=training)
            learned = fold.learn(settings)
            own = tuned(fold, learned, replace(settings, seed=derive_seed(seed, number)))
            outcomes.append(score_held_out(fit(pose(learned, own), own).scorer(own), held_out, own))
        except FitError as error:
            raise FitError(f"In the training rows of fold {number + 1}: {error}") from None
    return _run(outcomes, [])


def _run(folds: list[Outcomes], notes: list[str]) -> _Run:
    """Pooled over the folds, except that scores of different models are not ranked together."""
    ranked = {name: mean(METRICS[name].compute(fold) for fold in folds) for name in RANKED}
    approximate = any(fold.approximate for fold in folds)
    pooled = reduce(merge, folds)
    metrics = {
        n: ranked[n] if n in ranked else metric.compute(pooled) for n, metric in METRICS.items()
    }
    return _Run(metrics, approximate, notes)


def _summary(solver: str, runs: list[dict[str, Value]]) -> dict[str, Any]:
    error_rates = [run["error_rate"] or 0.0 for run in runs]
    return {
        "solver": solver,
        "error_rates": error_rates,
        "log_losses": [run["log_loss"] for run in runs],
        "aucs": [run["auc"] for run in runs],
        "std_error_rate": stdev(error_rates) if len(runs) > 1 else 0.0,
        **{f"mean_{name}": mean(run[name] for run in runs) for name in METRICS},
    }
