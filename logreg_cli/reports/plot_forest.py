"""The plot of `inspect` for a model with no curves: its odds ratios."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from logreg_cli.model.model import FittedModel
from logreg_cli.reports.figures import figure_file, label, log_axis
from logreg_cli.terms.categorical import Categorical
from logreg_cli.terms.expression import MISSING_LEVEL
from logreg_cli.terms.schema import Schema
from logreg_cli.terms.term import Numeric

_FOREST_TERMS = 40


def plot_forest(model: FittedModel, result: Mapping[str, Any], path: str) -> None:
    """Number columns are drawn per standard deviation, so that their units do not set the scale."""
    numbers = _measured(model.schema)
    shown = terms = [term for term in result["terms"] if term["sd"] is not None]
    title = f"Odds of {label(result['target'])}"
    if model.schema.labels.positive:
        title += f" = {label(model.schema.labels.positive)}"
    elif result["reference_class"] is not None:
        title += f", each class against {label(result['reference_class'])}"
    if len(terms) > _FOREST_TERMS:
        shown = sorted(terms, key=lambda term: -abs(term["coefficient_per_sd"]))[:_FOREST_TERMS]
        title += f"\nThe {len(shown)} strongest of {len(terms):,} terms"
    with figure_file(path, 7.5, 1.6 + 0.26 * len(shown)) as sheet:
        axes, names = sheet.subplots(), []
        for place, term in enumerate(shown):
            per_sd, weight = term["term"] in numbers, term["coefficient"]
            ends = [term["ci_low"], term["ci_high"]] if term["std_error"] else [weight, weight]
            logs = np.array([weight, *ends]) * (term["sd"] if per_sd else 1)
            ratio, *interval = np.exp(logs.clip(-50, 50))
            axes.plot(interval, [place, place], color="C0")
            axes.plot(ratio, place, "o", color="C0")
            prefix = "" if model.schema.labels.positive else f"{label(term['class'], 14)}: "
            names.append(prefix + label(term["term"]) + (" (per SD)" if per_sd else ""))
        axes.axvline(1, linestyle=":", color="grey")
        axes.set_yticks(range(len(shown)), names)
        axes.set_ylim(len(shown) - 0.5, -0.5)
        log_axis(axes, "x")
        axes.set_xlabel("odds ratio" + (", with 95% interval" if model.fit.std_errors else ""))
        sheet.suptitle(title)


def _measured(schema: Schema) -> set[str]:
    """The coefficients that depend on a column's units, a slope for one level among them."""
    flags = {number.name for number in schema.numbers if (number.low, number.high) == (0, 1)}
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
