"""From columns of text in plain lists to cells."""

from collections.abc import Callable

import numpy as np

from logreg_cli.readers.piece import Cells, Plan, Text


def field_cells(
    column: Callable[[str], list[str]],
    plan: Plan,
    lines: list[int],
    blank_rows: int,
    decimal_comma: bool,
) -> Cells:
    matrix, leftovers = np.zeros((1 + len(plan.numeric), len(lines))), {}
    for i, name in enumerate(plan.numeric):
        values = column(name)
        if name in plan.booleans or decimal_comma or not _convert(values, matrix[1 + i]):
            leftovers[i] = (np.arange(len(lines)), Text.of(values))
    texts = {name: Text.of(column(name)) for name in plan.texts}
    ids = {name: column(name) for name in plan.ids}
    return Cells(matrix, leftovers, texts, ids, lines, decimal_comma, blank_rows)


def _convert(values: list[str], into: np.ndarray) -> bool:
    """Convert a column at once if all of it is plain numbers."""
    try:
        into[:] = list(map(float, values))
    except ValueError:
        return False
    joined = "".join(values)
    return joined.isascii() and "_" not in joined  # float() accepts more than a table should
