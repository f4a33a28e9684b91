"""What a reader must know of a model's standard errors, or of why it has none."""

from msgspec import UNSET

from logreg_cli.errors import quote, quoted
from logreg_cli.model.model import FitRecord, FittedModel

_FEW_CLUSTERS = 30


def about_errors(model: FittedModel) -> list[str]:
    """What whoever trains the model, or reads its intervals, must know of its standard errors."""
    fit, notes = model.fit, []
    if fit.no_std_errors and model.settings.get("se"):
        notes.append("--se has no effect, as this fit has no standard errors: see logreg inspect.")
    if fit.clusters and fit.clusters.count < _FEW_CLUSTERS:
        notes.append(
            f"Column {quote(fit.clusters.column)} has only {fit.clusters.count} groups. With fewer "
            f"than {_FEW_CLUSTERS}, clustered errors tend to be too small, and p-values with them."
        )
    if fit.clusters and fit.clusters.lone_levels:
        notes.append(
            f"The rows of {quoted(fit.clusters.lone_levels)} lie in one group, so a comparison "
            "with that level has too small an error and p-value. Merge it with another level."
        )
    if fit.firth and fit.std_errors and not (fit.profiles or fit.robust):
        notes.append(
            "This Firth fit has Wald's intervals and p-values, which mislead where a level has few "
            "events or few others. Profile ones need logreg inspect MODEL DATA with the training "
            "table, and for a very large fit, fewer columns."
        )
    return notes


def about_absences(fit: FitRecord) -> list[str]:
    if fit.no_std_errors:
        return [fit.no_std_errors]
    if fit.tests is UNSET:
        return [
            "This model was saved without tests of whole terms, by an earlier logreg. "
            "For those, give the training table as DATA, or train again."
        ]
    if untested := [test.term for test in fit.tests if test.chi_square is None]:
        cause = "groups" if fit.clusters else "rows"
        return [
            f"There are too few {cause} to test all coefficients of {quoted(untested)} at once."
        ]
    return []


def about_old_errors(model: FittedModel) -> list[str]:
    fit = model.fit
    if fit.tests is not UNSET or fit.robust or not fit.std_errors:
        return []
    ignored = ["--group"] if "group" in model.settings else []
    ignored += ["that the weights are no counts"] if fit.total_weight % 1 else []
    return [
        f"An earlier logreg made these errors, which ignore {own}. Train again." for own in ignored
    ]
