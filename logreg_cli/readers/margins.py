"""What SQL shells and Markdown put around a table: fences, rules, borders and row counts."""

import re

from logreg_cli.frozen import Frozen
from logreg_cli.readers.files import File

_REACH = 1 << 16  # holds the rules and header of a table with thousands of columns
_TOP_LINES = 4  # a prompt, a title, the header and its rule
_REMARK_LINES = 10  # around a fenced table, as in a message

_FENCE = re.compile(rb" *(?:```+|~~~+)[\w ]*")
_RULE = re.compile(rb"(?=.*(?:---|===|--\+|:-|-:)|\| ?-)[-=+|:,;\t ]+")
_ROW_COUNT = re.compile(
    rb"(?:\(\d+ rows?(?: affected)?\)|\d+ rows? (?:in set.*|selected\.?)|Time: [\d.,]+ ms.*)"
    rb"[,;\t\x1f ]*"
)
_NAMES = {"a code fence": _FENCE, "a rule": _RULE, "a row count": _ROW_COUNT}
_LINE = re.compile(rb"[^\r\n]+")


class Margins(Frozen, frozen=True):
    start: int
    stop: int
    fenced: bool
    counted: bool
    ruled: bool
    bordered: bool
    underlined: int | None  # the line above the first rule that has one, counted from `start`

    def read(self, file: File, start: int, stop: int) -> bytes:
        """Whole lines, with spaces for rules and borders. Every byte keeps its place."""
        data = file.read(start, min(stop, self.stop))
        return _LINE.sub(self._erase, data) if self.ruled else data

    def notes(self, name: str) -> list[str]:
        found = {
            "the code fence": self.fenced,
            "the rules and borders" if self.bordered else "the rules": self.ruled,
            "the row count": self.counted,
        }
        skipped = [what for what, present in found.items() if present]
        return [f"Skipped {' and '.join(skipped)} in {name}."] if skipped else []

    def _erase(self, match: re.Match[bytes]) -> bytes:
        line = match[0]
        if _RULE.fullmatch(line):
            return b" " * len(line)
        if self.bordered and _has_borders(line):
            left, right = line.index(b"|"), line.rindex(b"|")
            return line[left + 1 : right].rjust(right).ljust(len(line))
        return line


def find_margins(file: File, start: int) -> Margins:
    inside, stop = _within_fences(file, start)
    stop, footers = _above_footers(file, inside, stop)
    top = _top_lines(file.read(inside, min(stop, inside + _REACH)))
    rules = [number for number, line in top.items() if _RULE.fullmatch(line)]
    below_rule = [line for n, line in top.items() if rules and n >= rules[0] - 1 and n not in rules]
    return Margins(
        inside,
        stop,
        fenced=inside > start or any(map(_FENCE.fullmatch, footers)),
        counted=any(map(_ROW_COUNT.fullmatch, footers)),
        ruled=bool(rules),
        bordered=bool(below_rule) and _has_borders(below_rule[-1]),
        underlined=next((n - 1 for n in rules if n - 1 in top), None),
    )


def margin_name(line: str) -> str | None:
    return next((name for name, form in _NAMES.items() if form.fullmatch(line.encode())), None)


def _within_fences(file: File, start: int) -> tuple[int, int]:
    """The bytes between an opening and a closing fence, without the remarks around them."""
    head = file.read(start, start + _REACH).partition(b'"')[0]  # a quoted text may hold fences
    for number, line in zip(range(_REMARK_LINES), _LINE.finditer(head), strict=False):
        if _FENCE.fullmatch(line[0]):
            inside = file.next_line(start + line.start())
            last = _last_lines(file, inside, file.size)[-_REMARK_LINES:]
            if closing := [offset for offset, text in last if _FENCE.fullmatch(text)]:
                return inside, closing[-1]
            return inside if number == 0 else start, file.size
    return start, file.size


def _above_footers(file: File, start: int, stop: int) -> tuple[int, list[bytes]]:
    footers = []
    for offset, line in reversed(_last_lines(file, start, stop)):
        if _FENCE.fullmatch(line) or _ROW_COUNT.fullmatch(line):
            stop = offset
            footers.append(line)
        elif line.startswith(b"+-") and _RULE.fullmatch(line):
            stop = offset
        elif line.strip():
            break
    return stop, footers


def _last_lines(file: File, start: int, stop: int) -> list[tuple[int, bytes]]:
    """With the byte at which each starts."""
    offset = max(start, stop - _REACH)
    lines = file.read(offset, stop).splitlines(keepends=True)[-2 * _REMARK_LINES :]
    found = []
    for line in reversed(lines):
        stop -= len(line)
        found.append((stop, line.rstrip(b"\r\n")))
    return found[::-1]


def _top_lines(data: bytes) -> dict[int, bytes]:
    """The first lines that are not blank, by their numbers, as far as no quote is open."""
    top: dict[int, bytes] = {}
    for number, line in enumerate(data.splitlines()):
        if len(top) == _TOP_LINES or line.count(b'"') % 2:
            break
        if line.strip():
            top[number] = line
    return top


def _has_borders(line: bytes) -> bool:
    line = line.strip()
    return len(line) > 1 and line.startswith(b"|") and line.endswith(b"|")
