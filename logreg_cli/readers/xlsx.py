"""Finding the cells of an .xlsx sheet that polars would pass off as empty."""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from xml.etree import ElementTree

from logreg_cli.errors import DataError

# zipfile gives a RuntimeError for a password or an unknown method, and an EOFError for a cut.
_ARCHIVE_FAILURES = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError)
FAILURES = (*_ARCHIVE_FAILURES, ElementTree.ParseError, LookupError, ValueError)
_WORKBOOK = "xl/workbook.xml"
# Most sheets have neither an error nor a formula with no value, and need not be parsed again.
_ERROR_MARKS = (b't="e"', b"t='e'")
_BARE_FORMULA = re.compile(rb"f(?:>| [^<>]*/>)\s*(?:<[\w:]*v ?/>|<[\w:]*v></[\w:]*v>|</[\w:]*c>)")


def is_xlsx(content: bytes) -> bool:
    archive = io.BytesIO(content)
    return zipfile.is_zipfile(archive) and _WORKBOOK in zipfile.ZipFile(archive).namelist()


def error_cells(name: str, content: bytes, sheet: str) -> dict[int, dict[int, str]]:
    """Texts such as #DIV/0!, by column and row from 0. A formula with no value is refused."""
    xml = _sheet_xml(content, sheet)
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


def _sheet_xml(content: bytes, sheet: str) -> bytes:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        listed = ElementTree.fromstring(archive.read(_WORKBOOK)).iterfind("{*}sheets/{*}sheet")
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        ids = {s.get("name"): s.get(key) for s in listed for key in s.attrib if key.endswith("}id")}
        targets = {link.get("Id"): link.get("Target", "") for link in links}
        return archive.read(posixpath.join("/xl", targets[ids[sheet]]).lstrip("/"))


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
