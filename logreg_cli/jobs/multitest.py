"""The `multitest` job: the same training repeated with fresh seeds, scored on unseen rows."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import reduce
from statistics import stdev
from typing import Any

from logreg_cli.errors import FitError, count
from logreg_cli.jobs.fit import fit, solver_settings
from logreg_cli.jobs.new_data import load_new, tally_notes
from logreg_cli.jobs.problem import Problem, learn, pose
from logreg_cli.jobs.tuning import FOLDS, tuned
from logreg_cli.metrics.measures import METRICS, RANKED, Value, mean
from logreg_cli.metrics.outcomes import Outcomes
from logreg_cli.model.scoring import Scorer
from logreg_cli.options.config import Job, as_tables
from logreg_cli.options.settings import Settings
from logreg_cli.readers.sources import open_files
from logreg_cli.runtime.dataset import Dataset, merge
from logreg_cli.runtime.progress import track
from logreg_cli.runtime.workspace import Workspace, open_workspace
from logreg_cli.solvers import SOLVERS
from logreg_cli.table.loader import Table, load_table
from logreg_cli.table.rows import Rows
from logreg_cli.table.splits import derive_seed, folds, holdout

RunMetrics = dict[str, Value]


def run_multitest(job: Job) -> dict[str, Any]:
    """What `logreg multitest --format json` prints."""
    settings = job.settings
    variants = solver_settings(settings)
    seeds = [derive_seed(settings.seed, run) for run in range(settings.runs)]
    with open_workspace(settings) as workspace:
        table = load_table(job.data, settings, workspace)
        notes = list(table.notes)
        if settings.test is not None:
            method = "the test file"
            trials = _on_test_file(table, variants, seeds, workspace, notes)
        else:
            method = _split_name(settings)
            trials = (_on_splits(table, each, seed) for each in variants for seed in seeds)
        runs = list(track(trials, "Testing", len(variants) * len(seeds)))
    if any(run["approximate"] for run in runs):
        notes.append("AUC and average precision are approximate, as there are so many rows.")
    results = [
        _summary(each.solver, runs[i * len(seeds) :][: len(seeds)])
        for i, each in enumerate(variants)
    ]
    return {
        "data": table.name,
        "scored_on": method,
        "runs": len(seeds),
        "seeds": seeds,
        "l2": settings.ridge,
        "l1": settings.l1,
        "left_out": table.columns.left_out,
        "results": results,
        "warnings": list(dict.fromkeys(notes)),
    }


def _split_name(settings: Settings) -> str:
    grouped = f", grouped by {settings.group}" if settings.group else ""
    if settings.holdout:
        return f"a held-out {settings.holdout:.0%}{grouped}"
    return count(settings.folds or FOLDS, "stratified fold") + grouped


def _on_test_file(
    table: Table, variants: list[Settings], seeds: list[int], workspace: Workspace, notes: list[str]
) -> Iterator[RunMetrics]:
    files = open_files(as_tables(variants[0].test), variants[0])
    for settings in variants:
        problem = pose(*learn(table, settings), settings)
        rows, found = load_new(files, problem.schema, settings, workspace, labelled=True)
        rows, outcomes = rows.keep(), None
        for seed in seeds:
            if outcomes is None or _uses_chance(settings):
                outcomes = _score(problem, tuned(table, replace(settings, seed=seed)), rows)
            yield _metrics([outcomes])
        assert outcomes is not None
        notes += [
            f"Test rows: {note}" for note in found + tally_notes(outcomes.tally, problem.schema)
        ]


def _uses_chance(settings: Settings) -> bool:
    tunes = any(isinstance(value, str) for value in (settings.l1, settings.l2, settings.threshold))
    shuffles = "shuffle" in SOLVERS[settings.solver].honours and settings.shuffle is not False
    return tunes or shuffles or settings.init == "random"


def _on_splits(table: Table, settings: Settings, seed: int) -> RunMetrics:
    splits: Iterable[tuple[Table, Dataset[Rows]]] = (
        [holdout(table, settings.holdout, seed)]
        if settings.holdout
        else folds(table, settings.folds or FOLDS, seed)
    )
    outcomes = []
    for number, (training, held_out) in enumerate(splits):
        try:
            own = tuned(training, replace(settings, seed=derive_seed(seed, number)))
            outcomes.append(_score(pose(*learn(training, own), own), own, held_out))
        except FitError as error:
            raise FitError(f"In the training rows of fold {number + 1}: {error}") from None
    return _metrics(outcomes)


def _score(problem: Problem, settings: Settings, rows: Dataset[Rows]) -> Outcomes:
    weights = problem.file_weights(fit(problem, settings).matrix)
    threshold = 0.5 if settings.threshold is None else float(settings.threshold)
    return Scorer(problem.schema, weights, threshold).outcomes(rows, settings.budget)


def _metrics(folds: list[Outcomes]) -> RunMetrics:
    """Pooled over the folds, except that scores of different models are not ranked together."""
    ranked = {name: mean(METRICS[name].compute(fold) for fold in folds) for name in RANKED}
    approximate = any(fold.approximate for fold in folds)
    pooled = reduce(merge, folds)
    metrics = {
        name: ranked[name] if name in ranked else m.compute(pooled) for name, m in METRICS.items()
    }
    return metrics | {"approximate": approximate}


def _summary(solver: str, runs: list[RunMetrics]) -> dict[str, Any]:
    error_rates = [run["error_rate"] or 0.0 for run in runs]
    return {
        "solver": solver,
        "error_rates": error_rates,
        "log_losses": [run["log_loss"] for run in runs],
        "aucs": [run["auc"] for run in runs],
        "std_error_rate": stdev(error_rates) if len(runs) > 1 else 0.0,
        **{f"mean_{name}": mean(run[name] for run in runs) for name in METRICS},
    }
