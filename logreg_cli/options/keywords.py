"""A job from the keywords of a Python call."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from logreg_cli.errors import UsageError, quoted
from logreg_cli.options.config import FilePath, Job, as_tables, read_config, resolve
from logreg_cli.options.settings import COMMAND_SETTINGS, DECLARATIONS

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
    return isinstance(value, Iterable) and not isinstance(value, str | Mapping)
