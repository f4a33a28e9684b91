"""Choosing a penalty or a threshold on rows that the fit has not seen."""

from collections.abc import Iterator
from functools import partial, reduce

import numpy as np

from logreg_cli.errors import UsageError
from logreg_cli.frozen import replace
from logreg_cli.jobs.evaluate import score_held_out
from logreg_cli.jobs.fit import fit
from logreg_cli.jobs.preparation import Learned, Task
from logreg_cli.jobs.problem import pose, reweighted, start_weights
from logreg_cli.matrix import Floats, links
from logreg_cli.matrix.block import Block, sum_chunks
from logreg_cli.metrics.cuts import best_cut
from logreg_cli.objective import DataTerms, Objective, Point
from logreg_cli.options.settings import Settings
from logreg_cli.runtime.dataset import Dataset, merge
from logreg_cli.runtime.progress import track
from logreg_cli.solvers.loop import Iterate, Preconditioner, Run, WorkingSet, minimise
from logreg_cli.table.rows import Rows
from logreg_cli.table.splits import folds
from logreg_cli.terms.schema import Schema

FOLDS = 5
_L1_VALUES, _L1_RANGE = 100, 1e-4
_L2_VALUES_PER_DECADE, _LEAST_L2 = 4, 1e-4
_HANDICAP = 3  # summed log loss, for each factor of e by which l2 is below 1
_STAGES, _STRIDE = 3, 4
_PATH_ITERATIONS = 200


def tuned(task: Task, learned: Learned, settings: Settings) -> Settings:
    """The settings with numbers in place of `auto` and of a threshold's goal."""
    labels = task.table.labels
    if settings.threshold is not None and labels.positive is None:
        raise UsageError("--threshold needs two classes. With more, the likeliest one wins.")
    goal = settings.threshold
    if isinstance(goal, str) and goal != "balanced" and settings.positive is None:
        labels.require_chosen_positive(learned.census.positive_share, f"--threshold {goal}")
    if settings.l1 == "auto":
        settings = replace(settings, l2=settings.ridge, l1=_best_penalty(task, learned, settings))
    elif settings.l2 == "auto":
        settings = replace(settings, l2=_best_penalty(task, learned, settings))
    if isinstance(goal, str):
        settings = replace(settings, threshold=_best_threshold(task, settings, goal))
    return settings


def _folds(task: Task, settings: Settings, label: str) -> Iterator[tuple[Learned, Dataset[Rows]]]:
    """Each fold learns its own fills, levels and knots."""
    splits = list(folds(task.table, FOLDS, settings.seed, every_class=False))
    for training, held_out in track(splits, label, len(splits)):
        yield replace(task, table=training).learn(settings), held_out


def _best_penalty(task: Task, learned: Learned, settings: Settings) -> float:
    """Stride down the path until the mean loss is past its best, then fill in around that."""
    settings = replace(settings, solver="auto", init=None)
    grid, total, handicaps = _grid(learned, settings)
    paths = [_Path(*fold, settings, total) for fold in _folds(task, settings, "Preparing folds")]
    losses: dict[int, float] = {}

    def visit(positions: list[int]) -> int:
        penalties = grid[positions].tolist()
        found = [path.losses(penalties) for path in track(paths, "Tuning", len(paths))]
        sums = np.sum(found, axis=0) + handicaps[positions]
        losses.update(zip(positions, sums.tolist(), strict=True))
        return min(sorted(losses), key=losses.__getitem__)

    for stage in np.array_split([*range(0, len(grid) - 1, _STRIDE), len(grid) - 1], _STAGES):
        best = visit(stage.tolist())
        if stage[-1] - best >= 3 * _STRIDE:
            break
    nearby = range(max(0, best - _STRIDE + 1), min(len(grid), best + _STRIDE))
    return float(grid[visit([position for position in nearby if position not in losses])])


def _grid(learned: Learned, settings: Settings) -> tuple[Floats, float, Floats]:
    """The penalties to try, strongest first, the total weight, and what each adds to its loss."""
    census = learned.census
    total = float(census.class_totals.sum())
    if settings.l2 == "auto":
        row = min(1, total / census.rows)
        powers = np.log10([total, _LEAST_L2 * row]) * _L2_VALUES_PER_DECADE
        steps = np.arange(np.ceil(powers[0]) + _L2_VALUES_PER_DECADE, powers[1] - 0.5, -1)
        grid = 10 ** (steps / _L2_VALUES_PER_DECADE)
        # Nearly separated rows favour a weak penalty by luck, and a single new row on the wrong
        # side then costs dearly. So a penalty below 1 has to earn its place.
        standardised = settings.scale and not learned.schema.plan.bags
        return grid, total, standardised * _HANDICAP * row * np.log(np.maximum(row / grid, 1))
    objective = replace(pose(learned, settings).objective, l1=1.0)
    slopes = np.abs(objective.at(start_weights(objective, learned.schema, settings)).gradient)
    penalised = objective.lasso > 0
    emptying = max((slopes[penalised] / objective.lasso[penalised]).max(initial=0), 1e-9 * total)
    return emptying * np.geomspace(1, _L1_RANGE, _L1_VALUES), total, np.zeros(_L1_VALUES)


class _Path:
    """One fold's fits, each started from the last stronger one. It keeps no rows between calls."""

    def __init__(
        self, learned: Learned, held_out: Dataset[Rows], settings: Settings, total: float
    ) -> None:
        self._learned, self._held_out = learned, held_out
        self._settings, self._total = settings, total
        self._solved: dict[float, tuple[Floats, DataTerms]] = {}
        self._curvature: tuple[Preconditioner | None, WorkingSet | None] = None, None

    def losses(self, penalties: list[float]) -> Floats:
        problem = pose(self._learned, self._settings)
        matrices = [problem.objective.matrix(self._solve(problem.objective, p)) for p in penalties]
        path = list(map(problem.schema_weights, matrices))
        return self._held_out.sum(partial(_losses, problem.schema, problem.class_factors, path))

    def _solve(self, objective: Objective, penalty: float) -> Floats:
        settings = self._settings
        if settings.l2 == "auto":
            objective, tol = replace(objective, l2=penalty, l1=float(settings.l1)), 1e-5
        else:
            # The lasso acts against the summed loss, so a fold gets its share of it.
            share = objective.design.total_weight / self._total
            objective = replace(objective, l2=float(settings.ridge), l1=penalty * share)
            tol = min(1e-4, 0.05 * penalty / self._total)
        if stronger := [known for known in self._solved if known > penalty]:
            start = Point(objective, *self._solved[min(stronger)])
        else:
            start = objective.at(start_weights(objective, self._learned.schema, settings))
        run = Run("auto", _PATH_ITERATIONS, tol)
        last = minimise(objective, Iterate(start, None, *self._curvature), run).last
        self._solved[penalty] = last.point.w, last.point.data
        self._curvature = last.preconditioner, last.working_set
        return last.point.w


def _losses(schema: Schema, class_factors: Floats, path: list[Floats], rows: Rows) -> Floats:
    def of_chunk(block: Block) -> Floats:
        return np.array([links.losses(block.scores(w), block.y)[0] @ block.weight for w in path])

    return sum_chunks(len(path[0]), of_chunk, reweighted(class_factors, schema.encode(rows)))


def _best_threshold(task: Task, settings: Settings, goal: str) -> float:
    """Held-out rows carry no class weights, so a goal is met among the rows as they are."""
    halfway = replace(settings, threshold=None)
    outcomes = [
        score_held_out(fit(pose(learned, halfway), halfway).scorer(halfway), held_out, halfway)
        for learned, held_out in _folds(task, settings, "Choosing a threshold")
    ]
    cut = best_cut(reduce(merge, outcomes).rankings[0], goal)
    return float(links.probabilities(np.array([[cut]]))[1, 0])
