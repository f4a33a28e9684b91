"""A report as plain parts, rendered with rich or as Markdown. Users' text stays text in both."""

import csv
import io
import os
import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from logreg_cli.frozen import Frozen

if TYPE_CHECKING:
    from rich.table import Table

_SHORTEST_NAME, _SHORTEST_HEADER = 26, 10
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&#!$@]|(?<![^\W_])_|_(?![^\W_])|(?<=\w):(?=//)|(?<=www)\.")

Lines = Sequence[Sequence[str]]


class Heading(Frozen, frozen=True):
    text: str


class Facts(Frozen, frozen=True):
    """Labelled lines."""

    rows: Sequence[tuple[str, str]]


class Grid(Frozen, frozen=True):
    """The first column holds names, and the rest figures."""

    header: Sequence[str]
    rows: Lines
    caption: str = ""
    whole_header: bool = False  # as it holds no names of the user's, which may be shortened


Page = list[Heading | Facts | Grid]


def printable(text: str) -> str:
    """With control characters spelled out, so that data cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def shortened(text: str, limit: int) -> str:
    """Cut in the middle, as names that are alike often differ only at the end."""
    tail = limit // 3
    return text if len(text) <= limit else text[: limit - tail - 1] + "…" + text[-tail:]


def figure(value: float | None, digits: int = 4) -> str:
    if value is None:
        return "-"
    return f"{value:.{digits}f}" if abs(value) < 1e12 else significant(value)


def significant(value: float | None, digits: int = 4) -> str:
    return "-" if value is None else f"{value:.{digits}g}"


def amount(value: float) -> str:
    return f"{value:,.0f}" if value % 1 == 0 else f"{value:,.2f}"


def show(page: Page) -> None:
    from rich.console import Console
    from rich.text import Text

    # Into a pipe, or under NO_COLOR, nothing is styled, wrapped or cut to fit a screen.
    plain = not sys.stdout.isatty() or bool(os.environ.get("NO_COLOR"))
    console = Console(width=1_000_000, color_system=None) if plain else Console()
    with console.capture() as captured:
        for previous, part in zip([None, *page], page, strict=False):
            if isinstance(part, Heading):
                console.print(Text(printable(part.text), "bold"))
            elif isinstance(part, Facts):
                console.line(0 if isinstance(previous, Heading) else 1)
                console.print(_table(part.rows))
            else:
                lines = [part.header, *part.rows]
                for header, *rows in _fitted(lines, console.width, part.whole_header):
                    console.line()
                    console.print(_table(rows, header))
                if part.caption:
                    console.print(Text(printable(part.caption), "dim"))
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def _table(rows: Lines, header: Sequence[str] | None = None) -> "Table":
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, show_header=header is not None)
    if header is None:
        table.add_column(style="cyan", no_wrap=True)
        table.add_column(overflow="fold")
    for position, name in enumerate(header or ()):
        side: Any = "right" if position else "left"
        table.add_column(Text(printable(name)), justify=side, overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table


def _fitted(lines: Lines, width: int, whole_header: bool) -> list[Lines]:
    """Figures stay whole: long names are shortened, and then the columns are dealt out."""
    if _width(lines) <= width:
        return [lines]
    share = max(_SHORTEST_HEADER, (width - _SHORTEST_NAME) // max(1, len(lines[0]) - 1) - 2)
    header = [
        lines[0][0],
        *(cell if whole_header else shortened(cell, share) for cell in lines[0][1:]),
    ]
    lines = [header, *lines[1:]]
    room = max(_SHORTEST_NAME, width - _width([line[1:] for line in lines]) - 2)
    lines = [[shortened(line[0], room), *line[1:]] for line in lines]
    if _width(lines) <= width or len(header) <= 2:
        return [lines]
    middle = 1 + len(header) // 2
    halves = [line[:middle] for line in lines], [[line[0], *line[middle:]] for line in lines]
    return [part for half in halves for part in _fitted(half, width, whole_header)]


def _width(lines: Lines) -> int:
    from rich.cells import cell_len

    columns = zip(*lines, strict=True)
    return sum(2 + max(cell_len(printable(cell)) for cell in column) for column in columns) - 2


def tsv(grid: Grid) -> str:
    """With a ' before any cell that a spreadsheet would run as a formula."""
    from logreg_cli.readers.cells import FORMULA

    def as_text(cell: str) -> str:
        return "'" + cell if re.search(FORMULA, cell) else cell

    text = io.StringIO()
    lines = ([as_text(printable(cell)) for cell in line] for line in (grid.header, *grid.rows))
    csv.writer(text, "excel-tab", lineterminator="\n").writerows(lines)
    return text.getvalue()


def markdown(page: Page) -> str:
    def escaped(text: str) -> str:
        return _MARKDOWN.sub(lambda match: "\\" + match[0], printable(text))

    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(map(escaped, cells)) + " |"

    paragraphs = []
    for part in page:
        if isinstance(part, Heading):
            paragraphs.append(f"### {escaped(part.text)}")
        elif isinstance(part, Facts):
            paragraphs.append("\n".join(f"- **{k}:** {escaped(v)}" for k, v in part.rows))
        else:
            rule = "|---|" + "---:|" * (len(part.header) - 1)
            paragraphs.append("\n".join([line(part.header), rule, *map(line, part.rows)]))
            paragraphs += [escaped(part.caption)] if part.caption else []
    return "\n\n".join(paragraphs)
