"""How far new rows have moved from those that a model was trained on."""

from collections.abc import Collection
from functools import partial
from typing import NotRequired, TypedDict

import numpy as np

from logreg_cli.errors import count, quote, quoted
from logreg_cli.frozen import Frozen, replace
from logreg_cli.jobs.preparation import Learned
from logreg_cli.matrix import Floats
from logreg_cli.metrics.gates import Verdict
from logreg_cli.metrics.stability import Binned, stability
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.table.rows import Rows
from logreg_cli.terms.category import Category
from logreg_cli.terms.histograms import count_new, learn_profile
from logreg_cli.terms.profile import Histograms, Profile
from logreg_cli.terms.schema import Schema

LEAST_ROWS = 20  # fewer are a look at some cases, and no sample
NO_PROFILE = (
    "This model keeps no summary of its training rows, as an earlier logreg made it, so drift "
    "cannot be measured. Train it again."
)
_MOVED = 0.2  # by custom, an index above this calls for action
_DESCRIBED = 3


class Drift(Frozen, frozen=True):
    by_column: dict[str, float]  # each feature's population stability index
    moved: list[str]  # those that call for action, the furthest first
    changes: dict[str, str]  # what happened to the first few

    @property
    def largest(self) -> float:
        return max(self.by_column.values(), default=0.0)

    def findings(self, known: Collection[str] = ()) -> list[str]:
        """A sentence each for a few columns, and one for the rest, but none for the `known`."""
        findings = [
            f"Column {quote(name)} has drifted (PSI {self.by_column[name]:.2f}): {change}."
            for name, change in self.changes.items()
            if name not in known
        ]
        if rest := [name for name in self.moved if name not in self.changes and name not in known]:
            findings.append(f"Drift in {count(len(rest), 'more column')}: {quoted(rest)}.")
        return findings


class DriftMetrics(TypedDict):
    """As `evaluate --format json` has them."""

    drift: float | None
    drift_by_column: dict[str, float] | None


class DriftReport(DriftMetrics):
    """All that `evaluate` can say of rows with no label."""

    rows: int
    warnings: list[str]
    gates: NotRequired[list[Verdict]]


def drift_metrics(drift: Drift | None) -> DriftMetrics:
    if drift is None:
        return {"drift": None, "drift_by_column": None}
    return {"drift": drift.largest, "drift_by_column": drift.by_column}


def profiled(learned: Learned, rows: Dataset[Rows]) -> Learned:
    """With a summary of each feature in its schema. The fit may leave some of `rows` out."""
    profile = learn_profile(learned.schema, rows)
    return learned._replace(schema=replace(learned.schema, profile=profile))


def drift_of_later(schema: Schema, rows: Dataset[Rows]) -> list[str]:
    """Findings about the training table's own latest rows."""
    batch = rows.sum(partial(count_new, schema, len(rows)))
    drift = measure_drift(schema, batch, weighted=True) if batch.rows >= LEAST_ROWS else None
    return drift.findings() if drift else []


def measure_drift(schema: Schema, batch: Histograms, weighted: bool) -> Drift | None:
    """None if the model has no profile. `weighted`: whether the batch has training's weights."""
    if (profile := schema.profile) is None:
        return None
    names, starts, of_new, of_training = schema.pooling
    if not (names and batch.rows):
        return Drift(dict.fromkeys(names, 0.0), [], {})
    new = Binned.of(np.asarray(batch.weights) / batch.total, of_new, batch.rows)
    # Rows without weights may be like training's rows, or like the people that those stood for.
    references = [profile.weighted, None if weighted else profile.unweighted]
    olds = [Binned.of(saved.cells, of_training, saved.rows) for saved in references if saved]
    indices, beyond = zip(*(stability(old, new, starts[:-1]) for old in olds), strict=True)
    index = np.min(indices, axis=0)
    moved = np.flatnonzero((index > _MOVED) & np.all(beyond, axis=0))
    moved = moved[np.argsort(-index[moved], kind="stable")].tolist()
    changes = {}
    for feature in moved[:_DESCRIBED]:
        old, own = olds[np.argmin(indices, axis=0)[feature]], slice(*starts[feature : feature + 2])
        changes[names[feature]] = _change(
            schema, profile, feature, old.shares[own], new.shares[own]
        )
    by_column = dict(zip(names, index.tolist(), strict=True))
    return Drift(by_column, [names[feature] for feature in moved], changes)


def _change(schema: Schema, profile: Profile, feature: int, old: Floats, new: Floats) -> str:
    """The kind of row whose share differs most."""
    if feature < len(profile.numbers):
        kinds = _kinds_of_number(schema, profile.numbers[feature], profile.edge_table[feature])
        old, new = (np.r_[own[-1], own[-2:0:-1].cumsum()[::-1]][: len(kinds)] for own in (old, new))
    else:
        start, end = schema.pooling.starts[feature : feature + 2]
        category = schema.categories[feature - len(profile.numbers)]
        kinds = _kinds_of_level(category, schema.pooling.of_new[start:end] - start)
    most = int(np.abs(new - old).round(6).argmax())
    return f"{new[most]:.0%} of rows are {kinds[most]}, against {old[most]:.0%} in training"


def _kinds_of_number(schema: Schema, name: str, edges: Floats) -> list[str]:
    is_bag = any(bag.column == name for bag in schema.plan.bags)
    above = "of a size above" if is_bag else "above"
    return ["blank", *(f"{above} {edge:g}" for edge in edges[np.isfinite(edges)])]


def _kinds_of_level(category: Category, bins: np.ndarray) -> list[str]:
    kinds = [quote(level) if level else "blank" for level in category.levels]
    for first in np.flatnonzero(np.bincount(bins) > 1):
        kinds[first] = f"of the small levels from {kinds[first]} on"
    return [*kinds, "blank or of an unseen level" if all(category.levels) else "of an unseen level"]
