"""Finding a column that by itself all but decides the label, from each class's quantiles."""

import numpy as np

from logreg_cli.errors import quote, quoted
from logreg_cli.jobs.excerpt import Excerpt
from logreg_cli.matrix import Floats, Ints
from logreg_cli.matrix.draws import even_draws
from logreg_cli.table.levels import LEAST_ROWS, MANY

# Honest columns stay below this: iris's petal width reaches 0.96, and wdbc's best one 0.92.
_DECISIVE = 0.97
_DOUBT = 0.25  # wrong rows added to each class, so that a few rows prove nothing
_CANDIDATES = 20


def about_leaks(excerpt: Excerpt | None) -> list[str]:
    if excerpt is None or not len(excerpt.values):
        return []
    totals = np.bincount(excerpt.y, excerpt.weight).astype(float)
    judged = np.flatnonzero(totals >= LEAST_ROWS)
    if len(judged) < 2 or totals[judged].sum() < 0.9 * totals.sum():
        return []
    least = _DECISIVE + np.mean(_DOUBT / totals[judged])
    names = excerpt.plan.features
    recalls = {names[i]: _mean_recall(excerpt, i, judged, totals) for i in _candidates(excerpt)}
    if not (found := {name: recall for name, recall in recalls.items() if recall >= least}):
        return []
    first, *others = found
    share = f"{np.floor(100 * min(found.values()) + 1e-6):.0f}% of the rows"
    if others:
        return [
            f"Each of {quoted(list(found))} all but decides the label: alone it is right for "
            f"{share}. If they are known only after the outcome, they leak: use --ignore."
        ]
    return [
        f"{quote(first)} all but decides the label: alone it is right for {share}. "
        f"If it is known only after the outcome, it leaks: pass --ignore {quote(first)}."
    ]


def _candidates(excerpt: Excerpt) -> list[int]:
    """Sorted by a deciding column, the labels form few runs (Wald and Wolfowitz 1940)."""
    y, weight = excerpt.y, excerpt.weight
    # Light rows are thinned out, as two people must not break the run of five hundred.
    usual = np.bincount(y, weight * weight)[y] / np.bincount(y, weight)[y]
    # The rows are scattered, so that a file sorted by label shows no runs among ties.
    draws = even_draws(len(y))
    scattered = np.argsort(draws)
    scattered = scattered[(draws * usual < weight)[scattered]]
    labels = y[scattered][np.argsort(excerpt.values[:, scattered], axis=1)]
    changes = np.count_nonzero(labels[:, 1:] != labels[:, :-1], axis=1)
    sizes, rows = np.bincount(y[scattered]), len(scattered)
    allowed = len(sizes) + 0.4 * (rows - sizes @ sizes / rows)  # of those that chance would give
    return [i for i in np.argsort(changes, kind="stable")[:_CANDIDATES] if changes[i] <= allowed]


def _mean_recall(excerpt: Excerpt, column: int, judged: Ints, totals: Floats) -> float:
    """Of the best rule that gives each level a class, or each class a range of the numbers."""
    values, codes = np.unique(excerpt.values[column], return_inverse=True)  # any NaN comes last
    shares = excerpt.weight / totals[excerpt.y] / len(judged)

    def by_value(label: int) -> Floats:
        return np.bincount(codes, shares * (excerpt.y == label), len(values)).astype(float)

    best = np.zeros(len(values))
    for label in judged.tolist():
        best = np.maximum(best, by_value(label))
    is_number, classes = column < len(excerpt.plan.numbers), len(judged)
    supported = excerpt.rows // LEAST_ROWS  # with more levels than that, any label could be learned
    if len(values) <= max(classes + 1, min(supported, MANY) if is_number else supported):
        return float(best.sum())
    if not is_number:
        return 0.0
    present = len(values) - int(np.isnan(values[-1]))
    known = shares * (codes < present)
    ranks = np.bincount(excerpt.y, known * codes) / np.maximum(
        np.bincount(excerpt.y, known), 1e-300
    )
    right = np.zeros(present + 1)  # below each cut, with the best cuts between the classes so far
    for label in judged[np.argsort(ranks[judged])].tolist():
        below = np.r_[0, by_value(label)[:present].cumsum()]
        right = below + np.maximum.accumulate(right - below)
    return float(right[-1] + best[present:].sum())
