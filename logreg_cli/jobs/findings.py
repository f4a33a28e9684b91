"""What a user should be told about a fit that was accepted."""

import math
from contextlib import suppress

import numpy as np

from logreg_cli.errors import FitError, count, quote, quoted
from logreg_cli.frozen import replace
from logreg_cli.inference.estimability import Separation, collinear_slots
from logreg_cli.jobs.fit import Fit, fit
from logreg_cli.jobs.preparation import Learned
from logreg_cli.jobs.problem import pose
from logreg_cli.matrix import Floats
from logreg_cli.metrics.measures import Value
from logreg_cli.metrics.outcomes import Outcomes
from logreg_cli.options.settings import Settings
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.solvers import SOLVERS
from logreg_cli.solvers.loop import ROUGH_TOLERANCE
from logreg_cli.table.loader import Table
from logreg_cli.table.rows import Rows
from logreg_cli.terms.schema import Schema

_SIDE_CHECK_WORK = 1e9  # rows x weights squared, for checks that the fit does not depend on
_SIDE_CHECK_WEIGHTS = 500
_CLOSE = 1e-3  # losses that differ by a smaller share are as good as equal


def about_fit(fitted: Fit, settings: Settings) -> list[str]:
    notes, solution = _collinearity(fitted, settings), fitted.solution
    if not solution.converged:
        notes.append(
            f"{settings.solver} ran {count(solution.iterations, 'pass')} and has not converged"
            f"{_distance_left(fitted, settings)}. --solver auto finds the exact optimum."
        )
    return notes


def _distance_left(fitted: Fit, settings: Settings) -> str:
    """By the optimum where that is quickly found, and otherwise by the slope."""
    objective, point = fitted.objective, fitted.solution.point
    least = _least_objective(fitted, settings)
    if least is None or not 0 < least < point.value:
        slope = objective.violation(point)
        return f": the steepest slope left is {slope:.2g}, and {ROUGH_TOLERANCE:g} would do"
    own, best = np.array([point.value, least]) / objective.design.total_weight
    excess, digits = own / best - 1, max(4, _decimals(own - best))
    verdict = ", but is close" if excess < _CLOSE else ""
    loss = "penalised loss" if settings.penalised else "loss"
    return (
        f"{verdict}: its {loss} is {excess:.{_decimals(100 * excess)}%} above the least possible "
        f"({own:.{digits}f} against {best:.{digits}f} a row)"
    )


def _least_objective(fitted: Fit, settings: Settings) -> float | None:
    if _is_small(fitted.problem.schema, 10 * fitted.objective.design.rows):
        with suppress(FitError):
            return fit(fitted.problem, _by_newton(settings)).solution.point.value
    return None


def _decimals(value: float) -> int:
    """Enough to show two digits of it."""
    return max(0, 1 - math.floor(math.log10(max(value, 1e-12))))


def _by_newton(settings: Settings) -> Settings:
    return replace(settings, solver="newton", iters=None, tol=None, init="zeros")


def constant_loss(training: Floats, tested: Outcomes) -> float:
    """The mean log loss of always stating the shares that the classes have in `training`."""
    totals = tested.confusion.sum(axis=1)
    with np.errstate(divide="ignore"):
        return float(
            -totals[totals > 0] @ np.log(training / training.sum())[totals > 0] / totals.sum()
        )


def about_skill(
    loss: float, constant: float, auc: Value, settings: Settings, subject: str = "The model"
) -> list[str]:
    """Class weights shift every probability on purpose, so under them only the ranking counts."""
    if settings.class_weight:
        is_worse, figures = auc is not None and auc < 0.5, f"AUC {auc or 0:.4f} against 0.5"
    else:
        is_worse = loss > constant * (1 + _CLOSE)
        figures = f"log loss {loss:.4f} against {constant:.4f}"
    remedy = "Use fewer columns" if settings.l2 == "auto" else "Try --l2 auto or fewer columns"
    note = (
        f"{subject} is worse than a constant on its test rows: {figures}. {remedy}, "
        "and check that those rows are like the training rows."
    )
    return [note] if is_worse else []


def about_known_groups(whole: Table, training: Table, held_out: Dataset[Rows]) -> list[str]:
    """Of a holdout in time, beside --group."""
    unused = whole.rows.sum(len) - training.rows.sum(len) - held_out.sum(len)
    note = (
        f"Set aside {count(unused, 'later row')} whose {quote(whole.roles.group)} is in the "
        "training rows too. To score them as well, leave out --group."
    )
    return [note] if unused else []


def about_idle_order(settings: Settings, splits: bool) -> list[str]:
    if settings.order_by is None or splits:
        return []
    return [
        "--order-by has no rows to split here. To score on the latest rows, train anew with "
        "--holdout 0.2, or run multitest with no --test."
    ]


def separation_unchecked_by(settings: Settings, learned: Learned) -> list[str]:
    """A solver that only runs its budget cannot notice separation, so ask one that can."""
    if (
        SOLVERS[settings.solver].exact
        or settings.penalised
        or not _is_small(learned.schema, learned.census.rows)
    ):
        return []
    exact = _by_newton(settings)
    try:
        fit(pose(learned, exact), exact)
    except FitError as error:
        if isinstance(error, Separation):
            return [f"{error.finding}: with no penalty, more passes only make the weights larger."]
    return []


def _is_small(schema: Schema, rows: int) -> bool:
    weights = int(np.prod(schema.shape))
    return weights <= _SIDE_CHECK_WEIGHTS and rows * weights * schema.dense <= _SIDE_CHECK_WORK


def _collinearity(fitted: Fit, settings: Settings) -> list[str]:
    schema, rows = fitted.problem.schema, fitted.objective.design.rows
    found, outcome = fitted.collinear, "gets the weight 0"
    quick = _is_small(schema, 10 * rows) and len(schema.free) < rows / 2
    if settings.penalised and quick and not (fitted.objective.prior or schema.penalties):
        # Under a penalty all levels have terms, and it is no news that they add up to one.
        firsts = {span.start for span in schema.one_hot if schema.slots.free[span][:-1].all()}
        last = max((span.stop for span in schema.one_hot), default=0)
        slots = [
            slot
            for slot in schema.free.tolist()
            if slot not in firsts and slot < max(last, schema.dense)
        ]
        found, outcome = collinear_slots(fitted.objective, slots), "shares its weight with them"
    if not found:
        return []
    coefficients = {own.slot: own for own in schema.coefficients}
    dependent = [coefficients[slot].name for slot in found]
    partners = dict.fromkeys(coefficients[slot].effect for own in found.values() for slot in own)
    source = quoted(list(filter(None, partners))) or "the intercept"
    return [f"Collinear columns: {quoted(dependent)} can be computed from {source}, and {outcome}."]
