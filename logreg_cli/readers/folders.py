"""A folder of Parquet parts, as Spark, Hive, Arrow and polars write one table."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

from logreg_cli.errors import DataError, count, listing, quoted
from logreg_cli.readers.files import PARQUET_MARK, File
from logreg_cli.runtime.scratch import Scratch

_MISSING_KEY = "__HIVE_DEFAULT_PARTITION__"
_SUFFIXES = (".parquet", ".parq", ".pq")
# These formats keep deleted rows in old parts, and only their logs say which parts count.
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata": "Iceberg"}


class Part(File):
    """`keys` holds the columns that its key=value folders stand for."""

    def __init__(self, path: str, folder: str, scratch: Callable[[], Scratch]) -> None:
        super().__init__(path, None, scratch)
        self.keys = _keys(os.path.relpath(path, folder))


def open_parts(folder: str, scratch: Callable[[], Scratch]) -> list[Part]:
    for log, format_name in _LOGS.items():
        if os.path.isdir(os.path.join(folder, log)):
            raise DataError(
                f"Cannot read {folder}: with its folder {log}, it looks like a {format_name} "
                "table, whose parts may hold deleted rows. Export it as plain Parquet."
            )
    parts, others = [], []
    for path in sorted(_paths(folder), key=_natural_order):
        suffix = PurePath(path).suffix.lower()
        part = Part(path, folder, scratch) if suffix in ("", *_SUFFIXES) else None
        if part and (part.is_parquet or (suffix and not part.size)):
            parts.append(part)
        elif part and (suffix or part.read(0, len(PARQUET_MARK)) == PARQUET_MARK):
            raise DataError(f"Cannot read {path}: it is not a whole Parquet file. Write it again.")
        else:
            others.append(path)
    if not parts:
        raise DataError(
            f"Cannot read {folder}: it is a folder with no Parquet files. "
            "To read other files as one table, pass their paths."
        )
    _require_same_keys(parts)
    if keys := list(parts[0].keys):
        parts[0].notes.append(f"The folders in {folder} are named by the column {quoted(keys)}.")
    if others:
        parts[0].notes.append(
            f"Skipped {count(len(others), 'file')} not named as Parquet: {listing(others)}."
        )
    return parts


def unread_key_notes(files: list[Any], header: Collection[str]) -> list[str]:
    """A notice if parts were named one by one, and their folders hold a column that they lack."""
    values: dict[str, set[str | None]] = {}
    for file in files:
        if isinstance(file, File) and not isinstance(file, Part):
            for key, value in _keys(file.name).items():
                values.setdefault(key, set()).add(value)
    lost = [key for key in values if len(values[key]) > 1 and key not in header]
    note = f"Only folders' names hold {quoted(lost)}. To read that too, pass the folder above them."
    return [note] if lost else []


def _paths(folder: str) -> Iterator[str]:
    try:
        with os.scandir(folder) as found:
            entries = [(entry.path, entry.is_dir()) for entry in found if _is_data(entry.name)]
    except OSError as error:
        raise DataError(f"Cannot read {folder}: {error.strerror}.") from None
    for path, is_folder in entries:
        if is_folder:
            yield from _paths(path)
        elif os.path.isfile(path) or os.path.islink(path):  # a broken link is a lost part
            yield path


def _is_data(name: str) -> bool:
    """Writers mark their own records as _SUCCESS, .part-0.crc or year=2024_$folder$."""
    hidden = name.startswith(".") or (name.startswith("_") and "=" not in name)
    return not hidden and not name.endswith((".crc", "_$folder$"))


def _natural_order(path: str) -> list[str | int]:
    """part-2 comes before part-10."""
    return [int(run) if i % 2 else run for i, run in enumerate(re.split(r"(\d+)", path))]


def _keys(path: str) -> dict[str, str | None]:
    pairs = [name.split("=", 1) for name in PurePath(path).parent.parts if "=" in name]
    return {unquote(key): None if value == _MISSING_KEY else unquote(value) for key, value in pairs}


def _require_same_keys(parts: list[Part]) -> None:
    for part in parts:
        if odd := sorted(part.keys.keys() ^ parts[0].keys.keys()):
            raise DataError(
                f"Only one of {parts[0].name} and {part.name} lies in a folder that gives "
                f"{quoted(odd)} a value. Move the part that does not belong to the table."
            )
