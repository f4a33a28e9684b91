"""From columns of text in plain lists to cells."""

from collections.abc import Callable

import numpy as np

from logreg_cli.matrix import Floats
from logreg_cli.readers.piece import Cells, Plan, Text


def field_cells(
    column: Callable[[str], list[str]], plan: Plan, lines: list[int], blank_rows: int
) -> Cells:
    matrix, leftovers = np.zeros((1 + len(plan.numeric), len(lines))), {}
    for i, name in enumerate(plan.numeric):
        if (text := fill_from_fields(column(name), plan, name, matrix[1 + i])) is not None:
            leftovers[i] = np.arange(len(lines)), text
    texts = {name: Text.of(column(name)) for name in plan.texts}
    ids = {name: column(name) for name in plan.ids}
    return Cells(matrix, leftovers, texts, ids, lines, blank_rows)


def fill_from_fields(fields: list[str], plan: Plan, name: str, into: Floats) -> Text | None:
    """Convert a column at once if all of it is plain numbers. Otherwise it is left over."""
    joined = "".join(fields)
    # float() accepts more than a table should.
    if plan.is_plain(name) and joined.isascii() and "_" not in joined:
        try:
            into[:] = [float(field or "nan") for field in fields]
        except ValueError:
            return Text.of(fields)
        return None
    return Text.of(fields)
