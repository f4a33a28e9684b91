"""What polars does not tell of an .xlsx sheet: its size, and the cells that it takes for empty."""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from logreg_cli.errors import DataError

# zipfile gives a RuntimeError for a password or an unknown method, and an EOFError for a cut.
_ARCHIVE_FAILURES = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError)
FAILURES = (*_ARCHIVE_FAILURES, ElementTree.ParseError, LookupError, ValueError)
_WORKBOOK, _STRINGS = "xl/workbook.xml", "xl/sharedStrings.xml"
# Most sheets have neither an error nor a formula with no value, and need not be parsed again.
_ERROR_MARKS = (b't="e"', b"t='e'")
_BARE_FORMULA = re.compile(rb"f(?:>| [^<>]*/>)\s*(?:<[\w:]*v ?/>|<[\w:]*v></[\w:]*v>|</[\w:]*c>)")
_STATED_RANGE = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,9})(\d{1,18})"[^<>]*+(?<!/)>(?!</)')
_CHUNK, _TAG_BYTES = 1 << 20, 200


class Extent(NamedTuple):
    """A sheet's bytes once unpacked, and the rectangle from A1 that holds its cells."""

    size: int
    rows: int
    columns: int


def is_xlsx(content: bytes) -> bool:
    archive = io.BytesIO(content)
    return zipfile.is_zipfile(archive) and _WORKBOOK in zipfile.ZipFile(archive).namelist()


def error_cells(name: str, content: bytes, sheet: str) -> dict[int, dict[int, str]]:
    """Texts such as #DIV/0!, by column and row from 0. A formula with no value is refused."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        xml = archive.read(_sheet_path(archive, sheet))
    errors: dict[int, dict[int, str]] = {}
    if not any(mark in xml for mark in _ERROR_MARKS) and not _BARE_FORMULA.search(xml):
        return errors
    for row, column, cell in _cells(xml):
        value = cell.findtext("{*}v")
        if value and cell.get("t") == "e":
            errors.setdefault(column, {})[row] = value
        elif not value and cell.get("t") != "str" and cell.find("{*}f") is not None:
            raise DataError(
                f"{name}, row {row + 1}: the formula in column {column + 1} has no saved value. "
                "Open the workbook in a spreadsheet and save it, which computes every formula."
            )
    return errors


def extents(content: bytes, sheet: str) -> Iterator[Extent]:
    """First the one that the sheet states, which counts mere formats too, and then the true one."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        path = _sheet_path(archive, sheet)
        size = sum(own.file_size for own in archive.filelist if own.filename in (path, _STRINGS))
        rows, columns = 0, 0
        with archive.open(path) as xml:
            chunk = xml.read(_CHUNK)
            if stated := _STATED_RANGE.search(chunk):
                yield Extent(size, int(stated[2]), 1 + _column_of(stated[1].decode()))
            while chunk:
                found = _FILLED_CELL.findall(chunk)
                rows = max([rows, *(int(row) for _, row in found)])
                letters = {own.decode() for own, _ in found}
                columns = max([columns, *(1 + _column_of(own) for own in letters)])
                more = xml.read(_CHUNK)
                chunk = more and chunk[-_TAG_BYTES:] + more  # a tag may lie across the cut
        yield Extent(size, rows, columns)


def _sheet_path(archive: zipfile.ZipFile, sheet: str) -> str:
    listed = ElementTree.fromstring(archive.read(_WORKBOOK)).iterfind("{*}sheets/{*}sheet")
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    ids = {s.get("name"): s.get(key) for s in listed for key in s.attrib if key.endswith("}id")}
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    return posixpath.join("/xl", targets[ids[sheet]]).lstrip("/")


def _cells(xml: bytes) -> Iterator[tuple[int, int, ElementTree.Element]]:
    """A row or cell that gives no address follows the one before it."""
    row = -1
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        if element.tag.endswith("}row"):
            row, column = int(element.get("r", row + 2)) - 1, -1
            for cell in element:
                column = _column_of(cell.attrib["r"]) if "r" in cell.attrib else column + 1
                yield row, column, cell
            element.clear()


def _column_of(address: str) -> int:
    number = 0
    for letter in address.rstrip("0123456789"):
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1
