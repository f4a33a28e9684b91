"""How a file is cut into columns for a model of just a text."""

from typing import Any

from logreg_cli.readers.cells import fold
from logreg_cli.readers.files import File
from logreg_cli.terms.schema import Schema

_HEAD_BYTES = 1 << 16


def delimiter_of_texts(table: Any, schema: Schema) -> str | None:
    """A comma or a space parts columns only beside a label or name."""
    names, labels = schema.columns.names, schema.labels
    if not (isinstance(table, File) and len(names) == 2 and schema.plan.bags) or schema.indexed:
        return None
    lines = table.read(0, _HEAD_BYTES).decode("utf-8-sig", "replace").splitlines()
    text, end = fold(schema.plan.features[0]), -names.index(labels.column)
    for delimiter in ",;|":
        rows = [[cell.strip('"') for cell in line.split(delimiter)] for line in lines if line]
        rows = [row for row in rows if len(row) > 1]
        if schema.columns.header and rows and text in map(fold, rows[0]):
            return None
        if 2 * sum(labels.code(row[end]) >= 0 for row in rows) > len(lines):
            return delimiter
    return "\t"
