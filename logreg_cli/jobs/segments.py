"""`evaluate --by`: the outcomes of the rows of each value of a column."""

import math
from collections import Counter
from functools import partial

import numpy as np

from logreg_cli.errors import UsageError, quote
from logreg_cli.metrics.outcomes import Outcomes
from logreg_cli.model.scoring import Scorer
from logreg_cli.options.settings import Settings
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.runtime.memory import Memory
from logreg_cli.table.levels import group_spellings, sort_values
from logreg_cli.table.rows import Rows
from logreg_cli.terms.expression import MISSING_LEVEL

_SEGMENTS = 250
_CONFUSION_CELLS = 10**7  # of all segments together
_SPELLINGS = 20  # for each segment, before a column is refused without reading on


def score_segments(
    scorer: Scorer, rows: Dataset[Rows], column: str, settings: Settings
) -> dict[str, Outcomes]:
    """In the order of their values, with the missing one last."""
    most = min(_SEGMENTS, _CONFUSION_CELLS // len(scorer.schema.labels.classes) ** 2)
    spellings = Counter[str]()
    for found in rows.map(partial(_spellings, column, most)):
        spellings.update(found)
        _check_number(len(spellings) // _SPELLINGS, most, column)
    as_typed = any(own.as_typed for own in scorer.schema.categories if own.column == column)
    groups = group_spellings(spellings, as_typed)
    if gaps := groups.pop("", []) + groups.pop(MISSING_LEVEL, []):
        groups[MISSING_LEVEL] = gaps
    _check_number(len(groups), most, column)

    names = sort_values(groups.keys() - {MISSING_LEVEL}) + ([MISSING_LEVEL] if gaps else [])
    codes = {spelling: code for code, name in enumerate(names) for spelling in groups[name]}
    # The segments share the memory for exact scores by their size. A small one gets an even share.
    shares = [sum(spellings[own] for own in groups[name]) / spellings.total() for name in names]
    exact_limit = Memory(settings.memory).exact_scores(len(rows))
    limits = [math.ceil(exact_limit * max(share, 1 / len(names))) for share in shares]
    outcomes = rows.sum(partial(_outcomes, scorer, column, codes, limits))
    return {name: outcomes[code] for code, name in enumerate(names)}


def _spellings(column: str, most: int, rows: Rows) -> Counter[str]:
    found = rows.texts[column].totals()
    _check_number(len(found) // _SPELLINGS, most, column)
    return found


def _check_number(segments: int, most: int, column: str) -> None:
    if segments > most:
        raise UsageError(
            f"--by: the column {quote(column)} has more values than the limit of {most} segments. "
            "Choose a column with fewer, such as one that holds bands of this one."
        )


def _outcomes(
    scorer: Scorer, column: str, codes: dict[str, int], limits: list[int], rows: Rows
) -> dict[int, Outcomes]:
    block = scorer.schema.encode(rows)
    segments = rows.texts[column].translate(lambda spelling: codes.get(spelling, -1))
    order = np.argsort(segments.astype(np.int16), kind="stable")
    members = np.split(order, np.cumsum(np.bincount(segments))[:-1])
    return {
        code: Outcomes.of(scorer.weights, scorer.threshold, block.take(own), limits[code])
        for code, own in enumerate(members)
        if len(own)
    }
