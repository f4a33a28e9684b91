"""A sheet gives what its table gives as text."""

import datetime
import zipfile
from pathlib import Path

import pytest
import xlsxwriter
from tables import (
    HEADER,
    PROBABILITIES,
    ROWS,
    assert_fits,
    both_parsers,  # noqa: F401
    notes,
    text,
    write,
)

from logreg_cli import DataError, UsageError, multitest, train
from logreg_cli.options.settings import Settings
from logreg_cli.readers.layout import Expected
from logreg_cli.readers.piece import Plan
from logreg_cli.readers.sources import open_sources

TYPED = [[int(age), float(income), city, int(y)] for age, income, city, y in ROWS]
TABLE = [HEADER, *TYPED]
pytestmark = pytest.mark.usefixtures("both_parsers")


class Formula(str):
    """A formula's saved result."""


def workbook(rows=None, name="book.xlsx", left=0, **sheets):
    with xlsxwriter.Workbook(name, {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        for title, table in (sheets or {"Data": rows}).items():
            sheet = book.add_worksheet(title)
            for r, row in enumerate(table):
                for c, cell in enumerate(row, left):
                    if isinstance(cell, Formula):
                        sheet.write_formula(r, c, "=1/0", None, str(cell))
                    else:
                        sheet.write(r, c, cell)
    return name


def with_income(value):
    return [HEADER, *TYPED[:50], [TYPED[50][0], value, *TYPED[50][2:]], *TYPED[51:]]


def cells_of(values):
    path = workbook([["n", "value"], *enumerate(values)])
    (source,) = open_sources([path], Settings(header=True), Expected(()))
    pieces = source.pieces({"value": 1})
    return [cell for piece in pieces for cell in piece.read(Plan(ids=("value",))).ids["value"]]


SAME = {
    "plain": TABLE,
    "titles": [[], ["Customers,\nMay"], ["Saved", datetime.date(2024, 5, 1)], [], *TABLE],
    "blank rows": [*TABLE[:9], [], [], *TABLE[9:], [" "]],
    "no header": TYPED,
    "units": [HEADER, ["years", "EUR"], *TYPED],
    "numbers as text": [HEADER, *ROWS],
    "numbers as text, late": [HEADER, *TYPED[:55], *ROWS[55:]],
    "boolean label": [HEADER, *([*row[:3], bool(row[3])] for row in TYPED)],
    "header of years": [[2019, 2020, "city", "y"], *TYPED],
}


@pytest.mark.parametrize("left", [0, 2])
@pytest.mark.parametrize("form", SAME)
def test_a_sheet_gives_the_same_model(form, left):
    model = train(workbook(SAME[form], left=left))
    assert_fits(model)
    assert model.predict_proba("book.xlsx")[:, 1] == pytest.approx(PROBABILITIES)


def test_numbers_keep_every_digit():
    values = [1.234567890123e-12, 0.1234567890123456, 123456789.1, 1e22, -1e-300, 2**53, 1.234]
    assert list(map(float, cells_of(values))) == values
    assert cells_of([3, 123456789.1, 2.5]) == ["3", "123456789.1", "2.5"]


@pytest.mark.parametrize(
    "values",
    [
        ["007", "1.50", "NA", "NULL", "nan", "true", "a\nb", 'C:\\"', "a\tb,c", "inf"],
        ["12345678901234567890123", "1"],
        ["250.001", "401.901"],
    ],
)
def test_text_stays_as_typed(values):
    assert cells_of(values) == values


def test_three_decimals_cannot_pass_for_thousands():
    assert cells_of([1.234, 950, None]) == ["1.2340", "950", ""]


def test_a_type_may_change_late():
    assert cells_of([*range(2000), "x", True, 0.5])[-4:] == ["1999", "x", "TRUE", "0.5"]


def test_dates_are_iso_text():
    day, moment = datetime.date(2024, 2, 1), datetime.datetime(2024, 2, 1, 13, 5, 9)
    assert cells_of([day, None, "soon"]) == ["2024-02-01", "", "soon"]
    assert cells_of([day, moment]) == ["2024-02-01 00:00:00", "2024-02-01 13:05:09"]
    assert cells_of([moment.time()]) == ["13:05:09"]


def test_error_cells_keep_their_text():
    errors = ["#DIV/0!", "#N/A", "#VALUE!", "#REF!", "#NAME?"]
    assert cells_of([1, *map(Formula, errors)]) == ["1", *errors]


@pytest.mark.parametrize("value", ["oops", Formula("#DIV/0!")])
def test_a_bad_cell_names_its_sheet_and_row(value):
    rows = [[], ["Two\nlines"], *with_income(value)]
    with pytest.raises(DataError, match=f"sheet 'Data', row 54, column 'income': '{value}'"):
        train(workbook(rows, left=27))


def test_a_formula_with_no_value_is_refused():
    workbook(with_income(77777), "saved.xlsx")
    with zipfile.ZipFile("saved.xlsx") as saved, zipfile.ZipFile("book.xlsx", "w") as book:
        for name in saved.namelist():
            book.writestr(name, saved.read(name).replace(b"<v>77777</v>", b"<f>1+1</f><v></v>"))
    with pytest.raises(DataError, match="row 52: the formula in column 2 has no saved value"):
        train("book.xlsx")


def test_a_totals_row_is_refused():
    with pytest.raises(DataError, match="sheet 'Data', row 62: the last row starts with 'Total'"):
        train(workbook([*TABLE, ["Total", 150_000, None, 30]]))


def test_skip_rows_counts_rows():
    assert_fits(train(workbook([["a\nb", "c", "d", "e"], [1, 2, 3, 4], *TABLE]), skip_rows=2))


def test_the_only_sheet_with_a_table_is_read():
    model = train(workbook(Notes=[["Read me"], ["first"]], Empty=[], People=TABLE))
    assert_fits(model)
    assert "Read the sheet 'People'" in notes(model)


def test_one_of_several_tables_must_be_chosen():
    path = workbook(Old=TABLE[:20], New=TABLE)
    with pytest.raises(UsageError, match=r"'Old', 'New'\. Choose one with --sheet"):
        train(path)
    with pytest.raises(UsageError, match=r"no sheet 'Neu'.* 'Old', 'New'"):
        train(path, sheet="Neu")
    assert_fits(train(path, sheet="new"))


def test_sheet_needs_a_workbook_among_the_inputs():
    book, plain = workbook(Old=TABLE[:20], New=TABLE), write(text())
    for data, test in [(book, plain), (plain, book)]:
        assert_fits(train(data, test=test, sheet="New"))
        assert multitest(data, test=test, sheet="New", runs=1)["runs"] == 1
    for call in (
        lambda: train(plain, sheet="New"),
        lambda: train(plain, test=plain, sheet="New"),
        lambda: train(plain).predict(plain, sheet="New"),
    ):
        with pytest.raises(UsageError, match="no input is one"):
            call()


def test_an_empty_workbook():
    with pytest.raises(DataError, match="is empty"):
        train(workbook([]))
    assert_fits(train(["book.xlsx", write(text())]))


def test_the_settings_of_a_text_shard_do_not_touch_a_workbook():
    rest = write(text(ROWS[30:], delimiter=":"))
    assert_fits(train([workbook(TABLE[:31]), rest], encoding="cp1252", delimiter=":"))


def with_far_cell(row, column, value):
    with xlsxwriter.Workbook("book.xlsx") as book:
        sheet = book.add_worksheet()
        for number, cells in enumerate(TABLE):
            sheet.write_row(number, 0, cells)
        sheet.write(row - 1, column - 1, value, book.add_format({"bold": True}))
    return "book.xlsx"


@pytest.mark.parametrize(
    ("row", "column", "memory"), [(1_048_576, 16_384, None), (100_000, 30, "250MB")]
)
def test_a_sheet_that_would_not_fit_in_memory_is_refused(row, column, memory):
    with pytest.raises(DataError, match=f"row {row:,} and column {column:,}.*--memory"):
        train(with_far_cell(row, column, "stray"), memory=memory)


def test_a_far_cell_with_only_a_format_takes_no_room():
    assert train(with_far_cell(1_048_576, 16_384, None), memory="250MB").fit.rows == len(ROWS)


@pytest.mark.parametrize("flag", [0x01, 0x20], ids=["password", "patched"])
def test_an_archive_that_python_cannot_unpack_is_a_clean_error(flag):
    content = bytearray(Path(workbook(TABLE)).read_bytes())
    content[content.rindex(b"PK\1\2", 0, content.rindex(b"xl/workbook.xml")) + 8] |= flag
    Path("book.xlsx").write_bytes(content)
    with pytest.raises(DataError, match=r"Cannot read book\.xlsx as a workbook"):
        train("book.xlsx")
