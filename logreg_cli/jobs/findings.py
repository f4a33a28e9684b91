"""What a user should be told about a fit that was accepted."""

import numpy as np

from logreg_cli.errors import FitError, count, quoted
from logreg_cli.frozen import replace
from logreg_cli.inference.estimability import Separation, collinear_slots
from logreg_cli.jobs.fit import Fit, fit
from logreg_cli.jobs.preparation import Learned
from logreg_cli.jobs.problem import pose
from logreg_cli.options.settings import Settings
from logreg_cli.solvers import SOLVERS
from logreg_cli.terms.schema import Schema

_SIDE_CHECK_WORK = 1e9  # rows x weights squared, for checks that the fit does not depend on
_SIDE_CHECK_WEIGHTS = 500


def about_fit(fitted: Fit, settings: Settings) -> list[str]:
    notes, solution = _collinearity(fitted, settings), fitted.solution
    if not solution.converged:
        notes.append(
            f"{settings.solver} ran {count(solution.iterations, 'pass')} and has not converged. "
            "--solver auto finds the exact optimum."
        )
    return notes


def separation_unchecked_by(settings: Settings, learned: Learned) -> list[str]:
    """A solver that only runs its budget cannot notice separation, so ask one that can."""
    if (
        SOLVERS[settings.solver].exact
        or settings.penalised
        or not _is_small(learned.schema, learned.census.rows)
    ):
        return []
    exact = replace(settings, solver="newton", iters=None, tol=None, init=None)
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
