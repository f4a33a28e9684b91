"""Choosing a penalty or a threshold on rows that the fit has not seen."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from logreg_cli import links
from logreg_cli.blocks import Floats
from logreg_cli.data.dataset import merge
from logreg_cli.data.loader import Table
from logreg_cli.data.rows import Rows
from logreg_cli.data.schema import Schema
from logreg_cli.data.splits import Split, folds
from logreg_cli.errors import UsageError
from logreg_cli.fitting.fit import fit
from logreg_cli.fitting.problem import learn, pose, reweighted, start_weights
from logreg_cli.objective import Objective
from logreg_cli.progress import track
from logreg_cli.scoring import Scorer
from logreg_cli.settings import Settings
from logreg_cli.solvers.loop import Run, minimise

FOLDS = 5
_L1_VALUES, _L1_RANGE = 100, 1e-4
_L2_VALUES_PER_DECADE, _LEAST_L2 = 3, 1e-4
_STAGES = 4
_PATH_ITERATIONS = 200


def tuned(table: Table, settings: Settings) -> Settings:
    """The settings with numbers in place of `auto`, `f1` and `balanced`."""
    if settings.threshold is not None and table.labels.positive is None:
        raise UsageError("--threshold needs two classes. With more, the likeliest one wins.")
    if settings.l1 == "auto":
        settings = replace(settings, l2=settings.ridge, l1=_best_penalty(table, settings))
    elif settings.l2 == "auto":
        settings = replace(settings, l2=_best_penalty(table, settings))
    if isinstance(settings.threshold, str):
        settings = replace(settings, threshold=_best_threshold(table, settings))
    return settings


def _best_penalty(table: Table, settings: Settings) -> float:
    """Walk all folds down the path in stages, and stop once the mean loss is past its best."""
    settings = replace(settings, solver="auto", init=None)
    grid, total = _grid(table, settings)
    stages = np.array_split(grid, _STAGES)
    paths = [_path(split, settings, stages, total) for split in folds(table, FOLDS, settings.seed)]
    losses: list[float] = []
    for stage in track(zip(*paths, strict=True), "Tuning", _STAGES):
        losses += np.sum(stage, axis=0).tolist()
        best, last = min(losses), losses[-max(3, len(grid) // 10) :]
        if min(last) > 1.02 * best or max(last) - min(last) < 1e-7 * best:
            break
    return float(grid[np.argmin(losses)])


def _grid(table: Table, settings: Settings) -> tuple[Floats, float]:
    """The penalties to try, strongest first, and the table's total weight."""
    rows, schema, census = learn(table, settings)
    total = float(census.class_weights.sum())
    if settings.l2 == "auto":
        powers = np.log10([total, _LEAST_L2 * total / census.rows]) * _L2_VALUES_PER_DECADE
        steps = np.arange(np.ceil(powers[0]) + _L2_VALUES_PER_DECADE, powers[1] - 0.5, -1)
        return 10 ** (steps / _L2_VALUES_PER_DECADE), total
    objective = pose(rows, schema, census, settings).objective.changed(l1=1.0)
    slopes = np.abs(objective.evaluate(start_weights(objective, settings)).gradient)
    penalised = objective.lasso > 0
    emptying = max((slopes[penalised] / objective.lasso[penalised]).max(), 1e-9 * total)
    return emptying * np.geomspace(1, _L1_RANGE, _L1_VALUES), total


def _path(split: Split, settings: Settings, stages: list[Floats], total: float) -> Iterator[Floats]:
    """A fold's held-out losses, stage by stage. Between stages it holds no rows in memory."""
    training, held_out = split
    learned = learn(training, settings)
    w, memo = None, dict[str, object]()
    for penalties in stages:
        problem = pose(*learned, settings)
        objective = replace(problem.objective, memo=memo)
        w = start_weights(objective, settings) if w is None else w
        path = []
        for penalty in penalties.tolist():
            w = _step(objective, settings, penalty, total, w)
            path.append(problem.file_weights(objective.matrix(w)))
        losses = held_out.sum(partial(_losses, problem.schema, problem.class_factors, path))
        del problem, objective, path
        yield losses


def _step(
    objective: Objective, settings: Settings, penalty: float, total: float, w: Floats
) -> Floats:
    if settings.l2 == "auto":
        objective, tol = replace(objective, l2=penalty, l1=float(settings.l1)), 1e-5
    else:
        # The lasso acts against the summed loss, so a fold gets its share of it.
        share = objective.design.total_weight / total
        objective = replace(objective, l2=float(settings.ridge), l1=penalty * share)
        tol = min(1e-4, 0.05 * penalty / total)
    return minimise(objective, w, Run("auto", _PATH_ITERATIONS, tol)).point.w


def _losses(schema: Schema, class_factors: Floats, path: list[Floats], rows: Rows) -> Floats:
    block = reweighted(class_factors, schema.encode(rows))
    return np.array([links.losses(block.scores(w), block.y)[0] @ block.weight for w in path])


def _best_threshold(table: Table, settings: Settings) -> float:
    outcomes = []
    for training, held_out in track(
        folds(table, FOLDS, settings.seed), "Choosing a threshold", FOLDS
    ):
        problem = pose(*learn(training, settings), settings)
        weights = problem.file_weights(fit(problem, settings).matrix)
        outcomes.append(Scorer(problem.schema, weights, 0.5).outcomes(held_out, settings.memory))
    cut = reduce(merge, outcomes).rankings[0].best_cut(str(settings.threshold))
    return float(links.probabilities(np.array([[cut]]))[1, 0])
