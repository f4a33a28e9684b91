"""Choosing a penalty or a threshold on rows that the fit has not seen."""

from dataclasses import replace
from functools import partial, reduce

import numpy as np

from logreg_cli.errors import UsageError
from logreg_cli.jobs.fit import fit
from logreg_cli.jobs.problem import learn, pose, reweighted, start_weights
from logreg_cli.matrix import links
from logreg_cli.matrix.block import Block, Floats, sum_chunks
from logreg_cli.model.scoring import Scorer
from logreg_cli.objective import Objective
from logreg_cli.options.settings import Settings
from logreg_cli.runtime.dataset import merge
from logreg_cli.runtime.progress import track
from logreg_cli.solvers.loop import Run, minimise
from logreg_cli.table.loader import Table
from logreg_cli.table.rows import Rows
from logreg_cli.table.splits import Split, folds
from logreg_cli.terms.schema import Schema

FOLDS = 5
_L1_VALUES, _L1_RANGE = 100, 1e-4
_L2_VALUES_PER_DECADE, _LEAST_L2 = 4, 1e-4
_HANDICAP = 3  # summed log loss, for each factor of e by which l2 is below 1
_STAGES, _STRIDE = 3, 4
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
    """Stride down the path until the mean loss is past its best, then fill in around that."""
    settings = replace(settings, solver="auto", init=None)
    grid, total, handicaps = _grid(table, settings)
    paths = [_Path(split, settings, total) for split in folds(table, FOLDS, settings.seed)]
    losses: dict[int, float] = {}

    def visit(positions: list[int]) -> int:
        found = [path.losses(grid[positions].tolist()) for path in track(paths, "Tuning", FOLDS)]
        sums = np.sum(found, axis=0) + handicaps[positions]
        losses.update(zip(positions, sums.tolist(), strict=True))
        return min(sorted(losses), key=losses.__getitem__)

    for stage in np.array_split([*range(0, len(grid) - 1, _STRIDE), len(grid) - 1], _STAGES):
        best = visit(stage.tolist())
        if stage[-1] - best >= 3 * _STRIDE:
            break
    nearby = range(max(0, best - _STRIDE + 1), min(len(grid), best + _STRIDE))
    return float(grid[visit([position for position in nearby if position not in losses])])


def _grid(table: Table, settings: Settings) -> tuple[Floats, float, Floats]:
    """The penalties to try, strongest first, the total weight, and what each adds to its loss."""
    rows, schema, census = learn(table, settings)
    total = float(census.class_weights.sum())
    if settings.l2 == "auto":
        row = total / census.rows
        powers = np.log10([total, _LEAST_L2 * row]) * _L2_VALUES_PER_DECADE
        steps = np.arange(np.ceil(powers[0]) + _L2_VALUES_PER_DECADE, powers[1] - 0.5, -1)
        grid = 10 ** (steps / _L2_VALUES_PER_DECADE)
        # Nearly separated rows favour a weak penalty by luck, and a single new row on the wrong
        # side then costs dearly. So a penalty below 1 has to earn its place.
        return grid, total, settings.scale * _HANDICAP * row * np.log(np.maximum(row / grid, 1))
    objective = pose(rows, schema, census, settings).objective.changed(l1=1.0)
    slopes = np.abs(objective.evaluate(start_weights(objective, settings)).gradient)
    penalised = objective.lasso > 0
    emptying = max((slopes[penalised] / objective.lasso[penalised]).max(), 1e-9 * total)
    return emptying * np.geomspace(1, _L1_RANGE, _L1_VALUES), total, np.zeros(_L1_VALUES)


class _Path:
    """One fold's fits, each started from the last stronger one. It keeps no rows between calls."""

    def __init__(self, split: Split, settings: Settings, total: float) -> None:
        self._learned, self._held_out = learn(split[0], settings), split[1]
        self._settings, self._total = settings, total
        self._solved: dict[float, Floats] = {}
        self._memo: dict[str, object] = {}

    def losses(self, penalties: list[float]) -> Floats:
        problem = pose(*self._learned, self._settings)
        objective, solved = replace(problem.objective, memo=self._memo), self._solved
        for penalty in penalties:
            stronger = min((known for known in solved if known > penalty), default=None)
            start = (
                start_weights(objective, self._settings) if stronger is None else solved[stronger]
            )
            solved[penalty] = _step(objective, self._settings, penalty, self._total, start)
        path = [problem.file_weights(objective.matrix(solved[penalty])) for penalty in penalties]
        return self._held_out.sum(partial(_losses, problem.schema, problem.class_factors, path))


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
    def of_chunk(block: Block) -> Floats:
        return np.array([links.losses(block.scores(w), block.y)[0] @ block.weight for w in path])

    return sum_chunks(len(path[0]), of_chunk, reweighted(class_factors, schema.encode(rows)))


def _best_threshold(table: Table, settings: Settings) -> float:
    outcomes = []
    for training, held_out in track(
        folds(table, FOLDS, settings.seed), "Choosing a threshold", FOLDS
    ):
        problem = pose(*learn(training, settings), settings)
        weights = problem.file_weights(fit(problem, settings).matrix)
        outcomes.append(Scorer(problem.schema, weights, 0.5).outcomes(held_out, settings.budget))
    cut = reduce(merge, outcomes).rankings[0].best_cut(str(settings.threshold))
    return float(links.probabilities(np.array([[cut]]))[1, 0])
