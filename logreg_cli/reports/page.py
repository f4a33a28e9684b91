"""A report as plain parts, rendered with rich or as Markdown. Users' text stays text in both."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass

_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&#!$@]|(?<![^\W_])_|_(?![^\W_])|(?<=\w):(?=//)|(?<=www)\.")


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Facts:
    """Labelled lines."""

    rows: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Grid:
    """The first `labels` columns hold names, and the rest figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    labels: int = 1


Page = list[Heading | Facts | Grid]


def printable(text: str) -> str:
    """With control characters spelled out, so that data cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def figure(value: float | None, digits: int = 4) -> str:
    if value is None:
        return "-"
    return f"{value:.{digits}f}" if abs(value) < 1e6 else f"{value:.{digits}g}"


def significant(value: float | None, digits: int = 4) -> str:
    return "-" if value is None else f"{value:.{digits}g}"


def amount(value: float) -> str:
    return f"{value:,.0f}" if value % 1 == 0 else f"{value:,.2f}"


def show(page: Page) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    # Into a pipe, nothing is wrapped or cut to fit a screen that is not there.
    console = Console(width=None if sys.stdout.isatty() else 1_000_000, highlight=False)
    with console.capture() as captured:
        for position, part in enumerate(page):
            if isinstance(part, Heading):
                console.print(Text(printable(part.text), "bold"))
                continue
            table = Table(box=None, pad_edge=False, show_header=isinstance(part, Grid))
            if isinstance(part, Grid):
                for column, name in enumerate(part.header):
                    is_figure = column >= part.labels
                    table.add_column(
                        Text(printable(name)),
                        justify="right" if is_figure else "left",
                        overflow="fold",
                    )
                    table.columns[-1].no_wrap = is_figure and _fits(part, console.width)
            else:
                table.add_column(style="cyan", no_wrap=True)
                table.add_column(overflow="fold")
            for row in part.rows:
                table.add_row(*(Text(printable(cell)) for cell in row))
            if position and not (
                isinstance(part, Facts) and isinstance(page[position - 1], Heading)
            ):
                console.print()
            console.print(table)
            if isinstance(part, Grid) and part.caption:
                console.print(Text(printable(part.caption), "dim"))
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def _fits(grid: Grid, width: int) -> bool:
    """Whether the figures can stay whole on their lines, with only the names folded."""
    columns = list(zip(grid.header, *grid.rows, strict=True))[grid.labels :]
    return sum(2 + max(map(len, column)) for column in columns) + 8 * grid.labels <= width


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
            rule = "|" + "---|" * part.labels + "---:|" * (len(part.header) - part.labels)
            paragraphs.append("\n".join([line(part.header), rule, *map(line, part.rows)]))
            paragraphs += [escaped(part.caption)] if part.caption else []
    return "\n\n".join(paragraphs)
