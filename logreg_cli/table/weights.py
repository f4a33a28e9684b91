"""What a column of row weights stands for."""

from functools import partial
from typing import NamedTuple

import numpy as np

from logreg_cli.errors import UsageError
from logreg_cli.frozen import replace
from logreg_cli.options.settings import Settings
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.table.rows import Rows

COUNTS, SAMPLING = "counts", "sampling"


class WeightSums(NamedTuple):
    rows: int  # that have weight
    zeros: int
    fractions: int
    total: float

    @classmethod
    def of(cls, rows: Rows) -> "WeightSums":
        weight = rows.weight
        zeros, fractions = (
            np.count_nonzero(weight == 0),
            np.count_nonzero(np.floor(weight) < weight),
        )
        return cls(len(rows) - int(zeros), int(zeros), int(fractions), float(weight.sum()))


def weight_kind(
    settings: Settings,
    column: str | None,
    trials: str | None,
    fractions: int,
    usual: str | None = None,
) -> str | None:
    """None where each row counts once. `usual` is the kind that the column had in training."""
    if column is None:
        if settings.weight_kind:
            raise UsageError("--weight-kind needs a column of weights. Name it with --weight.")
        return COUNTS if trials else None
    kind = settings.weight_kind or (SAMPLING if fractions else usual or COUNTS)
    if kind == SAMPLING and trials:
        raise UsageError(
            "--trials cannot be used with sampling weights. Give each person a row, "
            "or pass --weight-kind counts."
        )
    return kind


def with_mean_one(rows: Dataset[Rows]) -> Dataset[Rows]:
    """Sampling weights say how rows compare, and nothing about how many there are."""
    sums = rows.sum(WeightSums.of)
    return rows.view(partial(_scaled, sums.rows / sums.total)) if sums.rows else rows


def _scaled(factor: float, rows: Rows) -> Rows:
    return replace(rows, weight=rows.weight * factor)
