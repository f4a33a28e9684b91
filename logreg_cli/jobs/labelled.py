"""Opening the table of `evaluate`, whose settings may name a label and a column of segments."""

from collections.abc import Sequence
from typing import Any

from logreg_cli.errors import DataError, UsageError, quote
from logreg_cli.frozen import replace
from logreg_cli.jobs.new_data import NewData, open_new
from logreg_cli.model.model import FittedModel
from logreg_cli.options.settings import Settings
from logreg_cli.runtime.workspace import Workspace
from logreg_cli.table.names import Names
from logreg_cli.table.roles import refuse_pairs
from logreg_cli.terms.schema import Schema


def open_labelled(
    tables: Sequence[Any], model: FittedModel, settings: Settings, workspace: Workspace
) -> tuple[NewData, str | None]:
    """The table, and the column of `--by`, which its rows hold as text.

    `tables` must come from `open_files`, as their names are read first.
    """
    schema, label = model.schema, model.schema.labels.column
    if settings.target in (None, label) and settings.by is None:
        return open_new(tables, schema, settings, workspace, labelled=True), None
    bare = open_new(tables, schema, replace(settings, id=()), workspace, labelled=False)
    if (target := _label_column(model, bare.names, settings.target)) != label:
        schema = _relabelled(schema, target)
    by = None if settings.by is None else _as_known(schema, bare.names, "by", settings.by)
    refuse_pairs(bare.shards.sources[0], {"by": [by]})
    # An optional column takes the features' missing tokens, which the label must not.
    optional = [] if by in (None, target) else [str(by)]
    data = open_new(tables, schema, settings, workspace, labelled=True, optional=optional)
    if by is None:
        return data, None
    if not data.shards.has(by):
        raise DataError(f"--by: not every file has the column {quote(by)}. Add it to each.")
    texts = tuple(dict.fromkeys([*data.plan.texts, by]))
    return replace(data, plan=replace(data.plan, texts=texts)), by


def _label_column(model: FittedModel, names: Names, target: str | None) -> str:
    """A shared config repeats training's own target, which may be a position in another file."""
    label = model.schema.labels.column
    is_own = target in (label, model.settings.get("target")) and names.position(label) is not None
    if target is None or is_own:
        return label
    column = _as_known(model.schema, names, "target", target)
    if column in model.schema.plan.features:
        raise UsageError(
            f"--target: {quote(column)} is a feature of the model, so it cannot be the label. "
            "Name another column. If a file with no header has another order, give --names."
        )
    return column


def _as_known(schema: Schema, names: Names, setting: str, reference: str) -> str:
    """The column that a setting means, spelled as the model does if it reads that column too."""
    column, columns = names.choose_one(setting, reference), schema.columns
    read = [*schema.plan.features, schema.labels.column, columns.weight, columns.trials]
    position = names.position(column)
    same = [name for name in read if name and names.position(name) == position]
    return column if column in same or not same else same[0]


def _relabelled(schema: Schema, label: str) -> Schema:
    old, columns = schema.labels.column, schema.columns
    if label not in columns.names:
        columns = replace(columns, names=tuple(label if n == old else n for n in columns.names))
    if tokens := columns.na.by_column.get(old):
        columns = replace(columns, na=columns.na | replace(columns.na, by_column={label: tokens}))
    return replace(schema, labels=replace(schema.labels, column=label), columns=columns)
