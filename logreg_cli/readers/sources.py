"""Opening tables of any kind."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, Protocol

from logreg_cli.errors import DataError, UsageError, count, listing
from logreg_cli.options.settings import Settings
from logreg_cli.readers import cells
from logreg_cli.readers.files import EmptyTable, File
from logreg_cli.readers.layout import Expected
from logreg_cli.readers.piece import PAIRS, Piece
from logreg_cli.readers.text import TextSource
from logreg_cli.runtime.scratch import Scratch
from logreg_cli.runtime.workspace import require_polars

_ARFF_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|%[^\r\n]*+)*+@relation\s", re.IGNORECASE)
_ARFF_COMMENT_BYTES = 1 << 17  # the remarks above @relation may be a whole paper's abstract
_PAIR_SIGN, _PAIR_BYTES = re.compile(rb":(?<=\d:)"), 1 << 16


class Source(Protocol):
    name: str
    header: list[str] | None
    width: int
    is_text: bool
    notes: list[str]

    def sample(self, position: int) -> Sequence[str]:
        """The first cells of a column, or none if its type says that they are numbers."""

    def declared_kind(self, position: int) -> str | None:
        """`category`, `identifier` or `pairs`, where the table's own types say so."""

    def python_type(self, position: int) -> str:
        """bool, int or float if a Python caller gave the column so, and otherwise str."""

    def pieces(self, positions: Mapping[str, int], split: int = 1) -> Sequence[Piece]:
        """The table in pieces, which know its columns by the given names.

        Rows that will grow much wider need pieces that are `split` times smaller.
        """


def open_files(tables: Iterable[Any], settings: Settings) -> list[Any]:
    """The tables with each path opened, so that even a pipe can be read more than once.

    A folder gives its parts, and what is open already stays as it is.
    """
    scratch = cache(Scratch)
    files: list[Any] = []
    for table in tables:
        if settings.cluster and isinstance(table, str) and table == "-":
            raise _not_for_workers()
        if not isinstance(table, str):
            files.append(table)
        elif table != "-" and os.path.isdir(table):
            from logreg_cli.readers.folders import open_parts

            files += open_parts(table, scratch)
        else:
            files.append(File(table, settings.encoding, scratch))
    if settings.cluster and not all(isinstance(file, File) and file.can_reopen for file in files):
        raise _not_for_workers()
    return files


def open_sources(
    tables: Iterable[Any], settings: Settings, expected: Expected, like_first: bool = False
) -> list[Source]:
    """The tables that have rows. With `like_first`, later shards are expected to be like it."""
    files = open_files(tables, settings)
    # The test table is opened second, when the sheet has been checked for both.
    if settings.sheet is not None and (like_first or not _is_test_table(files[0], settings)):
        _require_workbook(files, settings)
    sources: list[Source] = []
    empty: list[tuple[str, EmptyTable]] = []
    for file in files:
        try:
            source = _open_source(file, settings, expected)
        except EmptyTable as error:
            if len(files) == 1 or not isinstance(file, File):
                raise
            empty.append((file.name, error))
            continue
        if like_first and not sources:
            expected = Expected.like([*expected.names, *(source.header or ())], bool(source.header))
            if source.declared_kind(source.width - 1) == PAIRS:
                expected = expected._replace(sparse=(1, None))
        sources.append(source)
    notes = _skip_empty(empty, sources)
    notes += [note for file in files if isinstance(file, File) for note in file.notes]
    if len(sources) > 1 and not sources[0].is_text:
        from logreg_cli.readers.folders import unread_key_notes

        notes += unread_key_notes(files, sources[0].header or ())
    sources[0].notes += notes
    return sources


def _open_source(table: Any, settings: Settings, expected: Expected) -> Source:
    if not isinstance(table, File):
        from logreg_cli.readers.in_memory import memory_source

        return memory_source(table, expected)
    if table.is_parquet or table.is_workbook:
        require_polars()
    if table.is_parquet:
        from logreg_cli.readers.parquet import ParquetSource

        return ParquetSource(table, settings)
    if table.is_workbook:
        from logreg_cli.readers.workbook import sheet_source

        return sheet_source(table, settings, expected)
    if settings.skip_rows is None and _ARFF_START.match(table.read(0, _ARFF_COMMENT_BYTES)):
        from logreg_cli.readers.arff import arff_source

        return arff_source(table, settings, expected)
    laid_out = settings.delimiter or settings.header or settings.skip_rows or settings.names
    sparse = expected.sparse is not None
    if not laid_out and (sparse or _PAIR_SIGN.search(table.read(0, _PAIR_BYTES))):
        from logreg_cli.readers.libsvm import LibsvmSource, is_libsvm

        if is_libsvm(table, sparse):
            return LibsvmSource(table, settings)
    return TextSource(table, settings, expected)


def _skip_empty(empty: list[tuple[str, EmptyTable]], sources: list[Source]) -> list[str]:
    """The notice for shards with no rows, if the others can do without them."""
    if not empty:
        return []
    names = listing([name for name, _ in empty])
    if not sources:
        raise DataError(f"None of the files has any rows: {names}.")
    known = {cells.fold(name) for name in sources[0].header or ()}
    for name, error in empty:
        if error.header and known.isdisjoint(map(cells.fold, error.header)):
            raise DataError(
                f"{name} has one line, which is not the header of {sources[0].name}. "
                "If it is a row, give every shard the same header, or none and pass --no-header."
            )
    return [f"Skipped {count(len(empty), 'file')} with no rows: {names}."]


def _is_test_table(table: Any, settings: Settings) -> bool:
    if isinstance(table, File) and isinstance(settings.test, str):
        return settings.test == "-" or table.name.startswith(settings.test)  # or is in that folder
    return settings.test is not None and not isinstance(table, File)


def _require_workbook(files: list[Any], settings: Settings) -> None:
    if isinstance(settings.test, str) and os.path.isfile(settings.test):
        files = [*files, File(settings.test, settings.encoding)]
    if not any(isinstance(file, File) and file.is_workbook for file in files):
        raise UsageError(
            "--sheet chooses a sheet of a workbook, but no input is one. Leave it out."
        )


def _not_for_workers() -> UsageError:
    return UsageError("--cluster needs files that every worker can read. Pass their paths.")
