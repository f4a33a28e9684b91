"""A Parquet file as a source."""

import json
from functools import partial

import polars as pl

from logreg_cli.readers.files import File
from logreg_cli.readers.folders import Part
from logreg_cli.readers.frames import FrameSource, read_slice


def parquet_source(file: File) -> FrameSource:
    """A folder's keys and pandas' index come first, so that the last column is still the label."""
    # An absolute path is never taken for a URL. A pipe can only be read through its copy.
    content = file.path if file.in_place else file.read(0, file.size)
    scan = pl.scan_parquet(content, glob=False, hive_partitioning=False)
    length = read_slice(file.name, partial(_collect, file, scan.select(pl.len())), 0, 1).item()
    names = read_slice(file.name, partial(_collect, file, scan), 0, 0).columns
    declared = _declared_by_pandas(content)
    keys = file.keys if isinstance(file, Part) else {}
    added = [pl.lit(value, pl.String).alias(key) for key, value in keys.items() if key not in names]
    index = [name for name in names if declared.get(name) == "identifier"]
    if added or index:
        others = [position for position, name in enumerate(names) if name not in index]
        scan = scan.select(*added, *(pl.nth(names.index(name)) for name in index), pl.nth(others))
    return FrameSource(file.name, partial(_collect, file, scan), length, declared)


def _collect(file: File, scan: pl.LazyFrame, start: int, length: int) -> pl.DataFrame:
    file.check_unchanged()
    try:
        return scan.slice(start, length).collect()
    finally:
        file.check_unchanged()  # also where polars failed, as a change is the likely cause


def _declared_by_pandas(content: str | bytes) -> dict[str, str]:
    try:
        described = json.loads(pl.read_parquet_metadata(content)["pandas"])
        categories = [
            column["field_name"]
            for column in described["columns"]
            if column["pandas_type"] == "categorical"
        ]
        # An index that only counts the rows is described there, but has no column.
        index = [name for name in described["index_columns"] if isinstance(name, str)]
    except (KeyError, TypeError, ValueError, OSError, pl.exceptions.PolarsError):
        return {}
    return dict.fromkeys(categories, "category") | dict.fromkeys(index, "identifier")
