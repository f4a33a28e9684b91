"""Weka's ARFF files as comma-separated text."""

import re
from collections.abc import Iterator

from logreg_cli.errors import DataError, quote
from logreg_cli.frozen import replace
from logreg_cli.options.settings import Settings
from logreg_cli.readers.files import Converted, File
from logreg_cli.readers.layout import Expected
from logreg_cli.readers.records import split_lines
from logreg_cli.readers.text import PIECE_BYTES, TextSource

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_QUOTED_OR_COMMENT = re.compile(rf"(?<![^,\s])(?:{_QUOTED}|%.*)")


class Arff(Converted):
    """Every line keeps its number, and the names take the place of @data."""

    def __init__(self, origin: File) -> None:
        self.nominal: set[int] = set()
        super().__init__(origin, origin.name, self._convert(origin))

    def _convert(self, origin: File) -> Iterator[bytes]:
        names: list[str] = []
        in_data, start = False, 0
        while start < origin.size:
            stop = origin.next_line(start + PIECE_BYTES)
            lines = split_lines(origin.decode(origin.read(start, stop), start))
            for number, line in enumerate(map(str.strip, lines)):
                if _is_unsupported(line, in_data):
                    raise DataError(
                        f"{origin.place(start, number)}: {quote(line)} is sparse, weighted or "
                        "relational ARFF, which is not read. Save the table from Weka as CSV."
                    )
                lines[number] = _QUOTED_OR_COMMENT.sub(_requoted, line).rstrip() if in_data else ""
                if not in_data and (attribute := _ATTRIBUTE.match(line)):
                    if attribute[2].startswith("{"):
                        self.nominal.add(len(names))
                    names.append(_QUOTED_OR_COMMENT.sub(_requoted, attribute[1]))
                elif not in_data and line.lower().startswith("@data"):
                    lines[number], in_data = ",".join(names), True
            yield "\n".join([*lines, ""]).encode()
            start = stop


def arff_source(file: File, settings: Settings, expected: Expected) -> TextSource:
    arff = Arff(file)
    source = TextSource(arff, replace(settings, delimiter=",", header=True), expected, arff.nominal)
    source.notes.append(f"Read {file.name} as ARFF.")
    return source


def _is_unsupported(line: str, in_data: bool) -> bool:
    if in_data:
        return not line.startswith("%") and line.endswith("}")
    return line.lower().startswith("@end")


def _requoted(match: re.Match[str]) -> str:
    if match[0].startswith("%"):
        return ""
    value = re.sub(r"""\\(['"\\%])""", r"\1", match[0][1:-1])
    return '"' + value.replace('"', '""') + '"'
