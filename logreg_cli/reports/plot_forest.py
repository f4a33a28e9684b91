"""The plot of `inspect` for a model with no curves: its odds ratios."""

import numpy as np

from logreg_cli.inference.summary import Summary
from logreg_cli.model.model import FittedModel
from logreg_cli.reports.coefficients import Coefficients, strongest
from logreg_cli.reports.figures import figure_file, label, log_axis
from logreg_cli.terms.categorical import Categorical
from logreg_cli.terms.expression import MISSING_LEVEL
from logreg_cli.terms.schema import Schema
from logreg_cli.terms.term import Numeric

_FOREST_TERMS = 40


def plot_forest(model: FittedModel, result: Summary, path: str) -> None:
    """Number columns are drawn per standard deviation, so that their units do not set the scale."""
    numbers, table = _measured(model.schema), Coefficients.of(model, result)
    shown = terms = [
        line
        for lines in table.by_class.values()
        for line in lines
        if line.deviation is not None and not line.is_reference
    ]
    title = f"Odds of {label(result['target'])}"
    if model.schema.labels.positive:
        title += f" = {label(model.schema.labels.positive)}"
    elif table.reference_class is not None:
        title += f", each class against {label(table.reference_class)}"
    if len(terms) > _FOREST_TERMS:
        shown = strongest(terms, _FOREST_TERMS)
        title += f"\nThe {len(shown)} strongest of {len(terms):,} terms"
    with figure_file(path, 7.5, 1.6 + 0.26 * len(shown)) as sheet:
        axes, names = sheet.subplots(), []
        for place, line in enumerate(shown):
            per_sd = line.name in numbers
            logs = np.array([line.coefficient, *(line.ends or [line.coefficient] * 2)])
            ratio, *interval = np.exp((logs * (line.deviation if per_sd else 1)).clip(-50, 50))
            axes.plot(interval, [place, place], color="C0")
            axes.plot(ratio, place, "o", color="C0")
            prefix = "" if model.schema.labels.positive else f"{label(line.of_class, 14)}: "
            suffix = f" (vs {label(line.against, 14)})" if line.against else ""
            names.append(prefix + label(line.name) + (" (per SD)" if per_sd else suffix))
        axes.axvline(1, linestyle=":", color="grey")
        axes.set_yticks(range(len(shown)), names)
        axes.set_ylim(len(shown) - 0.5, -0.5)
        log_axis(axes, "x")
        kind = "profile" if model.fit.profiles else result["se"] if model.fit.robust else "Wald"
        axes.set_xlabel("odds ratio" + (f", with 95% interval ({kind})" if result["se"] else ""))
        sheet.suptitle(title)


def _measured(schema: Schema) -> set[str]:
    """The coefficients that depend on a column's units, a slope for one level among them."""
    flags = schema.flags
    names: set[str] = set()
    for term, span in zip(schema.terms, schema.spans, strict=True):
        if isinstance(term, Categorical):
            continue
        if term.bags:  # no text is one word alone, so a whole unit of it never occurs
            names.update(schema.slots.names[span])
            continue
        factors = [term] if isinstance(term, Numeric) else term.arguments
        columns = {name for own in factors if isinstance(own, Numeric) for name in own.reads}
        columns -= flags
        slots = schema.slots.names[span]
        for effect in term.effects:
            if columns.intersection(effect.reads) and not effect.name.endswith(MISSING_LEVEL):
                names.update(slots[effect.span])
    return names
