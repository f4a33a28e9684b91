"""However a table was saved, it gives the clean file's model or a message with the cause."""

import bz2
import csv
import gzip
import io

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import (
    HEADER,
    ROWS,
    assert_fits,
    both_parsers,  # noqa: F401
    changed,
    notes,
    refusal,
    text,
    train,
    with_cell,
    with_column,
    write,
)

import logreg_cli
from logreg_cli.options.settings import Settings
from logreg_cli.readers.files import File
from logreg_cli.readers.layout import Expected
from logreg_cli.readers.piece import Plan
from logreg_cli.readers.text import TextSource
from logreg_cli.table.reading import Numbered, read_piece

QUOTED_HEADER = [f'"{name}"' for name in HEADER]
QUOTED = changed("city", lambda cell, _: f'"{cell}"')
NAMED = [[f'"{i + 1}"', *row] for i, row in enumerate(QUOTED)]
COMMAS = changed("income", lambda cell, _: cell.replace(".", ","))


def incomes(form, marks=",."):
    swap = str.maketrans(",.", marks)
    return changed("income", lambda cell, _: form.format(float(cell)).translate(swap))


SAME = {
    "tabs": text(),
    "commas": text(delimiter=","),
    "commas and spaces": text(delimiter=", "),
    "semicolons": text(delimiter=";"),
    "bars": text(delimiter="|"),
    "runs of spaces": text(QUOTED, delimiter="   ", end=" \n  "),
    "padded": text(delimiter="  \t "),
    "BOM": "\ufeff" + text(),
    "CRLF": text(end="\r\n"),
    "CR": text(end="\r"),
    "no last line end": text().rstrip(),
    "blank lines": "\n \n" + text(end="\n\n"),
    "separator-only rows": text([*ROWS[:9], [""] * 4, *ROWS[9:], [" "] * 4, [""] * 9]),
    "quoted empty rows": text([*ROWS[:9], ['""'] * 4, *ROWS[9:]], delimiter=","),
    "trailing separator": text(delimiter=",", end=",\n"),
    "trailing separator on rows": text([[*row, ""] for row in ROWS]),
    "empty first column": with_column("", lambda _: ""),
    "title": "Customer export, May\n\n" + text(delimiter=","),
    "padded title": "Customers\t\t\t\nExported:\t2024-05-01\t\t\n" + text(),
    "comments": "# made by hand\n# in May\n" + text(),
    "Excel's sep line": "sep=;\n" + text(delimiter=";"),
    "no header": text(header=None),
    "title and no header": "Customers\n" + text(header=None),
    "header in a comment": "# " + text(),
    "header of years": text(header=["2019", "2020", "city", "y"]),
    "header of positions": text(header=["0", "1", "2", "3"]),
    "empty names": text(header=["age", "", "city", ""]),
    "names that differ in case": text(header=["a", "A", "city", "y"]),
    "header repeated": text(ROWS[:3]) + text(ROWS[3:30]) + "\ufeff" + text(ROWS[30:]),
    "all quoted": text([[f'"{cell}"' for cell in row] for row in ROWS], QUOTED_HEADER, ","),
    "line break in quotes": text(
        changed("city", lambda cell, _: '"' + cell.replace(" ", "\r\n") + '"'), delimiter=","
    ),
    "stray quotes": with_column("note", lambda i: {3: '"so', 40: '5"'}.get(i, f"n{i}")),
    "R write.csv": text(NAMED, ['""', *QUOTED_HEADER], ","),
    "R write.table": text(NAMED, QUOTED_HEADER, " "),
    "R row names as text": text([[f"gene{i}", *row] for i, row in enumerate(ROWS)]),
    "pandas index": with_column("", str),
    "pandas index after a sample": with_column("", lambda i: str(i * 37 % 1001)),
    "pandas index after a concat": with_column("", lambda i: str(i % 30)),
    "pandas index beside x1": with_column("", str).replace("age", "x1"),
    "numbered under #": with_column("#", str),
    "decimal commas": text(COMMAS, delimiter=";"),
    "decimal commas, no header": text(COMMAS, None, ";"),
    "decimal commas in quotes": text(incomes('"{:.2f}"', ".,"), delimiter=","),
    "decimal commas in labels": text(changed("y", lambda y, i: y + ",0" * (i % 2), COMMAS)),
    "1,200.50": text(incomes("{:,.2f}")),
    "1.200,50": text(incomes("{:,.2f}", ".,"), delimiter=";"),
    "1 200,50": text(incomes("{:,.2f}", "\N{NARROW NO-BREAK SPACE},"), delimiter=";"),
    "1'200.50": text(incomes("{:,.2f}", "'.")),
    "exponents": text(incomes("{:+.6E}")),
    "gzip": gzip.compress(text().encode()),
}


@pytest.mark.usefixtures("both_parsers")
@pytest.mark.parametrize("form", SAME)
def test_a_resaved_table_gives_the_same_model(form):
    assert_fits(train(SAME[form]))


@pytest.mark.parametrize(
    ("content", "given"),
    [
        (text().encode("utf-16"), {"encoding": "utf-16"}),
        (text().replace("Rome", "Zürich").encode("cp1252"), {"encoding": "cp1252"}),
        (text(delimiter=":"), {"delimiter": ":"}),
        ("a\tb\tc\td\n" + text(), {"skip_rows": 1}),
        (text(header=["9", "7", "5", "3"]), {"header": True}),
        (text(header=None), {"names": "age,income,city,y", "target": "y"}),
        (text(COMMAS), {"decimal_comma": True}),
    ],
    ids=lambda value: ",".join(value) if isinstance(value, dict) else "",
)
def test_a_layout_setting_settles_what_is_not_detected(content, given):
    assert_fits(train(content, **given))


REFUSED = {
    "empty": ("", "is empty"),
    "blank": ("\n \n\t\t\n", "is empty"),
    "header only": (text([]), "a header but no rows"),
    "one row": (text(ROWS[:1]), "only one class"),
    "one column": (text([row[3:] for row in ROWS], ["y"]), "only one column"),
    "short line": (text([*ROWS[:50], ROWS[50][:3], *ROWS[51:]]), "line 52: ", "has 3 fields"),
    "long line": (text(with_cell("city", "a\tb")), "line 52: ", "has 5 fields"),
    "cut short": (text().rpartition("\t")[0], "line 61: ", "has 3 fields"),
    "commas in every amount": (text(COMMAS, delimiter=","), "line 2: ", "has 5 fields"),
    "same name twice": (text(header=["a", "a", "city", "y"]), "columns 1 and 2", "Rename"),
    "doubtful header": (text(header=["9", "7", "city", "y"]), "line 1: ", "--header"),
    "totals": (text([*ROWS, ["Total", "9000", "", "30"]]), "line 62: ", "'Total'", "Delete"),
    "1,200": (text(incomes("{:,.0f}")), "line 2, column 'income': '2,932'", "--decimal-comma"),
    "1.200": (
        text(incomes("{:,.0f}", ".,")),
        "line 2, column 'income': '2.932'",
        "--no-decimal-comma",
    ),
    "UTF-16 with no BOM": (text().encode("utf-16-le"), "not UTF-8", "--encoding utf-16-le"),
    "cp1252": (text(with_cell("city", "Zürich")).encode("cp1252"), "line 52: ", "--encoding"),
    "workbook": (b"PK\3\4" + bytes(range(256)), "workbook"),
    "bzip2": (bz2.compress(text().encode()), "archive"),
    "half a gzip": (gzip.compress(text().encode())[:-30], "Cannot read"),
    "broken Parquet": (b"PAR1" + bytes(50) + b"PAR1", "Cannot read"),
}


@pytest.mark.usefixtures("both_parsers")
@pytest.mark.parametrize("form", REFUSED)
def test_an_unusable_file_gets_a_message_with_the_cause(form):
    content, *parts = REFUSED[form]
    message = refusal(content)
    assert [part for part in ["table.txt", *parts] if part not in message] == [], message


@pytest.mark.parametrize(
    ("form", "note"),
    [
        ("title", "Skipped 2 lines"),
        ("decimal commas", "as decimal marks"),
        ("R write.table", "column 1 holds row names"),
    ],
)
def test_a_guess_about_the_layout_is_reported(form, note):
    assert note in notes(train(SAME[form]))


@pytest.mark.parametrize("header", [["0", "1", "2"], ["2019", "2020", "2021"]])
def test_consecutive_numbers_above_a_label_are_a_header(header):
    model = train(text([[age, income, y] for age, income, _, y in ROWS], header))
    assert (list(model.coefficients), model.classes) == (["intercept", *header[:2]], ["0", "1"])


@pytest.mark.parametrize(
    ("first", "other", "given"), [("1", "0", {"features": "1,2"}), ("y", "n", {"target": "y"})]
)
def test_a_row_is_no_header_for_holding_what_a_setting_says(first, other, given):
    rows = [["1", "2", first], ["3", "1", other], ["2", "2", first], ["4", "5", other]]
    assert train(text(rows, None), **given).fit.rows == 4


def test_decimal_commas_between_spaces_are_no_delimiter():
    rows = [[age, income, y] for age, income, _, y in COMMAS]
    with_commas = train(text(rows, None, " "))
    assert with_commas.coefficients == train(text(rows, None).replace(",", ".")).coefficients


def test_a_name_that_two_columns_share_cannot_choose_both():
    assert "both named 'a'" in refusal(text(header=["a", "a", "city", "y"]), ignore="2")


def test_parquet_gives_the_same_model():
    pl.read_csv(write(text()), separator="\t").write_parquet("t[1].parquet")
    assert_fits(logreg_cli.train("t[1].parquet"))


@pytest.mark.parametrize("name", ["export [1].tsv", "*.tsv", "é ü.txt", "iris"])
def test_a_path_is_taken_literally(name):
    write(text(ROWS[:20]), "other.tsv")
    assert_fits(logreg_cli.train(write(text(), name)))


@pytest.mark.parametrize("path", ["absent.tsv", ".", "file:///table.txt"])
def test_a_path_that_is_no_local_file_is_refused(path):
    with pytest.raises(logreg_cli.DataError, match="Cannot read"):
        logreg_cli.train(path)


def test_a_pipe_can_be_read_twice(logreg):
    piped = with_column("size", lambda i: "7" if i == 0 else "ab"[i % 2])  # overturns a guess
    report = logreg.json("train", "-", stdin=piped)
    assert (report["rows"], report["columns"]["size"]) == (60, "category")


@pytest.mark.parametrize(
    "second",
    [
        text([row[::-1] for row in ROWS[30:]], [name.upper() for name in HEADER[::-1]], ","),
        text(ROWS[30:], None),
        with_column("extra", str, ROWS[30:]),
    ],
    ids=["reordered", "no header", "extra column"],
)
def test_shards_are_one_table(second):
    assert_fits(logreg_cli.train([write(text(ROWS[:30]), "a"), write(second, "b")]))


def test_a_shard_that_lacks_a_column_is_named():
    second = write(text([row[1:] for row in ROWS], HEADER[1:]), "b")
    with pytest.raises(logreg_cli.DataError, match="b has no column 'age'"):
        logreg_cli.train([write(text(), "a"), second])


def test_a_bad_cell_late_in_a_large_file_is_found():
    assert "line 30052, column 'income': '1,20'" in refusal(
        text(ROWS * 500 + with_cell("income", "1,20"))
    )


NUMBERS = {"1": 1, "-2.5": -2.5, " 3 ": 3, "+4e1": 40, "\N{MINUS SIGN}5": -5, "1,200.5": 1200.5}
NUMBERS |= dict.fromkeys(["", "?", "NA", "nan", "\\N"])
WORDS = ["a", "b c", "", " d", "é", "NA", '5"', 'say "so"', "x,y;z", "two\nlines", "tab\tbed"]


@settings(max_examples=120)
@given(
    st.lists(st.tuples(st.sampled_from(list(NUMBERS)), st.sampled_from(WORDS)), min_size=1),
    st.sampled_from("\t,;"),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(1, 300),
)
def test_both_parsers_read_back_what_the_csv_module_wrote(rows, delimiter, end, quoting, size):
    content = io.StringIO()
    writer = csv.writer(content, delimiter=delimiter, lineterminator=end, quoting=quoting)
    writer.writerows([("row", "number", "word"), *((i, *row) for i, row in enumerate(rows))])
    file, plan = File(write(content.getvalue()), None), Plan(numbers=("number",), ids=("word",))
    for bulk_bytes in (0, file.size):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("logreg_cli.readers.text.PIECE_BYTES", size)
            patch.setattr("logreg_cli.readers.text.BULK_BYTES", bulk_bytes)
            source = TextSource(file, Settings(), Expected(()))
            pieces = source.pieces({"number": 1, "word": 2})
            blocks = [read_piece([plan], Numbered(0, 0, piece)).rows for piece in pieces]
        numbers = [None if x != x else x for block in blocks for x in block.numbers[0]]
        assert numbers == [NUMBERS[number] for number, _ in rows]
        assert [word for block in blocks for word in block.ids["word"]] == [w for _, w in rows]
