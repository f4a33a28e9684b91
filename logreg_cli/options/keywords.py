"""What calls from Python have in place of a command line and standard error."""

import os
import warnings
from collections.abc import Iterable
from typing import Any

from logreg_cli.errors import LogregWarning, UsageError, quoted
from logreg_cli.options.config import Job, as_tables, read_config, resolve
from logreg_cli.options.settings import COMMAND_SETTINGS, DECLARATIONS
from logreg_cli.runtime.output import FilePath
from logreg_cli.terms.schema import Schema

_LISTS = {name for name, declared in DECLARATIONS.items() if declared.many}


def python_job(command: str, data: Any, config: FilePath | None, settings: dict[str, Any]) -> Job:
    """Unlike the command, a call never falls back on standard input or on a bundled table."""
    # A setting may list columns or tokens in a set, an array or an index too.
    settings = {
        name: list(value) if name in _LISTS and _is_collection(value) else value
        for name, value in settings.items()
    }
    job = resolve(command, data, config, settings)
    if not as_tables(data) and not (config and "data" in read_config(os.fspath(config), command)):
        raise UsageError("No data was given. Pass a path, a data frame or an array.")
    if foreign := sorted(settings.keys() - COMMAND_SETTINGS[command]):
        raise UsageError(f"{command} does not take the setting {quoted(foreign)}.")
    return job


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def with_labels(data: Any, labels: Any, schema: Schema | None, settings: dict[str, Any]) -> Any:
    """One table, with the labels where `schema` has them."""
    if labels is None:
        return data
    if settings.get("target") is not None:
        raise UsageError("labels and target cannot be used together. Choose one.")
    if isinstance(labels, str) or any(isinstance(table, str) for table in as_tables(data)):
        raise UsageError(
            "labels holds each row's class, for a table in memory. "
            "To name the label's column, use target. To read several files, pass a list."
        )
    from logreg_cli.readers.frames import table_source

    if schema is None:
        return table_source(data, labels)
    name = schema.labels.column
    return table_source(data, labels, name, schema.columns.names.index(name))


def warn(notes: Iterable[str], depth: int = 3) -> None:
    for note in notes:
        warnings.warn(note, LogregWarning, stacklevel=depth)
