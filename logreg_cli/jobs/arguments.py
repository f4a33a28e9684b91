"""From the arguments of a Python call to a job. Labels and weights may come apart from a table."""

import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from logreg_cli.errors import UsageError, quote
from logreg_cli.frozen import replace
from logreg_cli.model.model import FittedModel
from logreg_cli.options.config import FilePath, Job, as_tables, bundled_names
from logreg_cli.options.keywords import python_job
from logreg_cli.readers.cells import fold
from logreg_cli.readers.header import Expected
from logreg_cli.readers.in_memory import WEIGHTS, Labelled, Opened, is_array, memory_source
from logreg_cli.table.roles import given_names
from logreg_cli.terms.schema import Schema

TEXT = "text"  # the column that a list of texts makes
_FILE_NAME = re.compile(r"(?i)\S+\.(?:[ct]sv|txt|data?|arff|parquet|xls[xmb]?|ods|(?:lib)?svm|gz)")


def job_of_call(
    command: str,
    data: Any,
    labels: Any,
    schema: Schema | None,
    config: FilePath | None,
    settings: dict[str, Any],
) -> Job:
    """`schema` is that of the model which is to read the rows, if there is one yet."""
    if schema:
        data = _for_model(data, schema)
    elif labels is not None and is_texts(data) and not _are_paths(data, TEXT):
        data = {TEXT: data}
        if not (config or settings.get("terms") or settings.get("categorical")):
            settings = settings | {"terms": f"words({TEXT})"}
    weights = settings["weight"] if is_array(settings.get("weight")) else None
    table = _with_labels(data, labels, schema, settings)
    if weights is None:
        return python_job(command, table, config, settings)
    job = python_job(command, table, config, settings | {"weight": WEIGHTS})
    return _with_weights(job, weights, schema)


def is_texts(data: Any) -> bool:
    """Whether this is one column of texts, some of which may be missing."""
    if not (isinstance(data, list | tuple) or len(getattr(data, "shape", ())) == 1):
        return False
    if hasattr(data, "tocsr"):
        return False
    lone = not any(is_array(cell) or isinstance(cell, os.PathLike) for cell in data)
    return lone and any(isinstance(cell, str) for cell in data)


def _are_paths(texts: Any, column: str) -> bool:
    """Only a list can be. One that might be either is refused."""
    if not (isinstance(texts, list | tuple) and all(isinstance(text, str) for text in texts)):
        return False
    if all(os.path.exists(text) or text in ("-", *bundled_names()) for text in texts):
        return True
    files = [text for text in texts if _FILE_NAME.fullmatch(text) or os.path.isfile(text)]
    if files and len(files) < len(texts):
        raise UsageError(
            f"The list may hold texts or paths, as {quote(files[0])} looks like a file. For texts, "
            f"pass {{{column!r}: texts}}. For files, pass pathlib.Path objects."
        )
    return bool(files)


def _for_model(data: Any, schema: Schema) -> Any:
    """A Series or a list as the one row, or the one column, that it is to this model."""
    is_series = hasattr(data, "to_list") and len(getattr(data, "shape", ())) == 1
    if schema.indexed or not (is_series or isinstance(data, list | tuple | np.ndarray)):
        return data
    if isinstance(data, np.ndarray) and data.ndim != 1:
        return data
    first, *others = schema.plan.features
    keys = list(data.keys()) if hasattr(data, "keys") else []
    if any(isinstance(key, str) and fold(key) == fold(first) for key in keys):
        return dict(data.items())
    if is_series:
        named = any(isinstance(key, str) for key in keys)
        return {first: data} if not others else dict(data.items()) if named else [data.to_list()]
    if schema.plan.bags and not others and is_texts(data) and not _are_paths(data, first):
        return {first: data}
    return data


def _with_labels(data: Any, labels: Any, schema: Schema | None, settings: dict[str, Any]) -> Any:
    """One table, with the labels where the model has them."""
    if labels is None:
        return data
    if settings.get("target") is not None:
        raise UsageError("labels and target cannot be used together. Choose one.")
    if isinstance(labels, str) or _has_paths(as_tables(data)):
        raise UsageError(
            "labels holds each row's class, for a table in memory. "
            "To name the label's column, use target. To read several files, pass a list."
        )
    if schema is None:
        return Labelled(data, labels)
    name = schema.labels.column
    return Labelled(data, labels, name, schema.columns.names.index(name))


def _has_paths(tables: Sequence[Any]) -> bool:
    return any(isinstance(table, str) for table in tables)


def _with_weights(job: Job, weights: Any, schema: Schema | None) -> Job:
    if _has_paths(job.data):
        raise UsageError(
            "weight may hold each row's weight only for a table in memory. "
            "For a file, name the column of weights."
        )
    given, last = dict(job.given), "target" in job.given
    header = schema.columns.names if schema else given_names(job.settings)
    given.pop("names", None)
    table = Labelled.of(job.data[0])._replace(weights=weights, weights_last=last, header=header)
    if schema:
        return replace(job, data=[table], given=given)
    source = memory_source(table, Expected(()))
    if source.header is None:
        given["weight"] = str(source.width - (not last))
    if "test" in given and not _has_paths(as_tables(given["test"])):  # to have the same columns
        test = Labelled.of(given["test"])
        given["test"] = test._replace(weights=1, weights_last=last, header=header)
    return replace(job, data=[Opened(source)], given=given)


def with_weights_apart(model: FittedModel) -> FittedModel:
    """Weights that came apart have no place among the columns of later tables."""
    columns = model.schema.columns
    names = tuple(name for name in columns.names if name != columns.weight)
    schema = replace(model.schema, columns=replace(columns, names=names, weight=WEIGHTS))
    return replace(model, schema=schema, settings=model.settings | {"weight": WEIGHTS})
