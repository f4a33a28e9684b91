"""Opening tables of any kind."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

from logreg_cli.errors import UsageError
from logreg_cli.options.settings import Settings
from logreg_cli.readers.files import File
from logreg_cli.readers.layout import Expected
from logreg_cli.readers.piece import Piece
from logreg_cli.readers.text import TextSource


class Source(Protocol):
    name: str
    header: list[str] | None
    width: int
    is_text: bool
    decimal_comma: bool
    notes: list[str]

    def sample(self, position: int) -> Sequence[str]:
        """The first cells of a column."""

    def declared_kind(self, position: int) -> str | None:
        """`category` or `identifier`, where the table's own types say that a column is one."""

    def python_type(self, position: int) -> str:
        """bool, int or float if a Python caller gave the column so, and otherwise str."""

    def pieces(self, positions: Mapping[str, int], split: int = 1) -> Sequence[Piece]:
        """The table in pieces, which know its columns by the given names.

        Rows that will grow much wider need pieces that are `split` times smaller.
        """


def open_files(tables: Iterable[Any], settings: Settings) -> list[Any]:
    """The tables with each path opened, so that even a pipe can be read more than once."""
    tables = list(tables)
    if settings.cluster and not all(isinstance(t, str) and t != "-" for t in tables):
        raise UsageError("--cluster needs files that every worker can read. Pass their paths.")
    return [File(t, settings.encoding) if isinstance(t, str) else t for t in tables]


def open_sources(
    tables: Iterable[Any], settings: Settings, expected: Expected, like_first: bool = False
) -> list[Source]:
    """With `like_first`, later shards are expected to be like the first."""
    first, *others = open_files(tables, settings)
    source = _open_source(first, settings, expected)
    if like_first:
        expected = Expected.like([*expected.names, *(source.header or ())], bool(source.header))
    return [source, *(_open_source(file, settings, expected) for file in others)]


def _open_source(table: Any, settings: Settings, expected: Expected) -> Source:
    if not isinstance(table, File):
        from logreg_cli.readers.frames import memory_source

        return memory_source(table)
    if table.read(0, 4) == table.read(max(0, table.size - 4), table.size) == b"PAR1":
        from logreg_cli.readers.frames import parquet_source

        return parquet_source(table)
    return TextSource(table, settings, expected)
