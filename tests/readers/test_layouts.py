"""Headers of several rows, margins, quotes and last rows."""

import codecs
import csv
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import (
    HEADER,
    PROBABILITIES,
    ROWS,
    assert_fits,
    both_parsers,  # noqa: F401
    changed,
    notes,
    refusal,
    text,
    train,
    with_column,
    write,
)

import logreg_cli
from logreg_cli.options.settings import Settings
from logreg_cli.readers.layout import Expected
from logreg_cli.readers.piece import Plan
from logreg_cli.readers.sources import open_sources

pytestmark = pytest.mark.usefixtures("both_parsers")


def read(content, **given):
    """The header and the rows, as text."""
    (source,) = open_sources([write(content)], Settings(**given), Expected(()))
    positions = {str(i): i for i in range(source.width)}
    blocks = [piece.read(Plan(ids=tuple(positions))) for piece in source.pieces(positions)]
    rows = [list(row) for block in blocks for row in zip(*block.ids.values(), strict=True)]
    return source.header, rows


def csv_text(rows):
    content = io.StringIO()
    csv.writer(content).writerows(rows)
    return content.getvalue()


def bordered(rows):
    return "".join("| " + " | ".join(cell.ljust(8) for cell in row) + " |\n" for row in rows)


RULE = "+----------" * 4 + "+\n"
QUESTIONS = ["How old are you?", "What do you earn,\nroughly?", "Where do you live?", "Any pets?"]
IMPORT_IDS = [f'{{"ImportId":"QID{i}"}}' for i in range(4)]
UNITS = ["years", "EUR", "", ""]
ARFF = (
    "% people\n@RELATION r\n@attribute age integer\n@attribute 'income' real % a year\n"
    "@attribute city {'New York',Oslo,Rome}\n@attribute y {0,1}\n\n@DATA\n% first\n"
)
PSQL = text([], delimiter=" | ") + "-----+--------+------+---\n" + text(ROWS, None, " | ")
LAYOUTS = {
    "units": (text([UNITS, *ROWS]), "lines 1 to 2"),
    "one unit": (text([["[a]", "", "", ""], *ROWS]), "line 1 is used"),
    "title and units": ("Customers\n\n" + text([UNITS, *ROWS]), "lines 3 to 4"),
    "units, joined files": (text([UNITS, *ROWS[:30]]) + text([UNITS, *ROWS[30:]]), "1 to 2"),
    "UCI": (text([HEADER, *ROWS], ["X1", "X2", "X3", "Y"]), "line 2 is used"),
    "groups": (text([HEADER, *ROWS], ["Person", "", "Place", "Result"]), "line 2 is used"),
    "questions": (csv_text([HEADER, QUESTIONS, *ROWS]), "line 1 is used"),
    "Qualtrics": (csv_text([HEADER, QUESTIONS, IMPORT_IDS, *ROWS]), "lines 1 to 4"),
    "SurveyMonkey": (
        csv_text([HEADER, ["", "Open-Ended Response", "Response", "Response"], *ROWS]),
        "line 1 is used",
    ),
    "psql": (PSQL + "(60 rows)\n\nTime: 0.412 ms\n", "the rules and the row count"),
    "psql, CRLF": ((PSQL + "(60 rows)\n").replace("\n", "\r\n"), "the row count"),
    "MySQL": (
        f"mysql> select * from t;\n{RULE}{bordered([HEADER])}{RULE}{bordered(ROWS)}{RULE}"
        "60 rows in set (0.00 sec)\n",
        "the rules and borders and the row count",
    ),
    "grid": (RULE + "".join(bordered([row]) + RULE for row in [HEADER, *ROWS]), "borders"),
    "sqlcmd": (text([["---"] * 4, *ROWS], delimiter=",") + "\n(60 rows affected)\n", "the rules"),
    "Markdown": (bordered([HEADER]) + "|--:|:-:|---|-|\n" + bordered(ROWS), "borders"),
    "fences": (f"```csv\n{text(delimiter=',')}```\n", "the code fence"),
    "closing fence": (text() + "```", "the code fence"),
    "message": (f"Here it is, at last:\n\n```\n{text()}```\nTell me more.\n", "the code fence"),
    "ARFF": (ARFF + text(changed("city", lambda c, _: f"'{c}'"), None, ",") + "%\n%\n", "ARFF"),
    "UTF-16": (text(end="\r\n").encode("utf-16"), ""),
    "UTF-16, big-endian": (codecs.BOM_UTF16_BE + text().encode("utf-16-be"), ""),
    "UTF-16 in a gzip": (gzip.compress(text().encode("utf-16")), ""),
    "UTF-32": (text().encode("utf-32"), ""),
}


@pytest.mark.parametrize("form", LAYOUTS)
def test_a_layout_gives_the_clean_table_with_a_notice(form):
    content, note = LAYOUTS[form]
    model = train(content)
    assert_fits(model)
    assert list(model.coefficients)[1:3] == ["age", "income"]
    assert note in notes(model)
    assert model.predict_proba("table.txt")[:, 1] == pytest.approx(PROBABILITIES)


def test_a_bom_overrules_the_encoding_that_another_file_needs():
    assert_fits(train(text().encode("utf-16"), encoding="cp1252"))


def test_a_question_above_several_columns_names_each():
    top = ["Respondent ID", "Pets?", "", "", "", "", "Buy?"]
    second = ["", "Cat", "Dog", "Fish", "Bird", "Ant", "Response"]
    rows = [
        [str(i), "Cat" * (i % 2), "Dog", "", "Bird", "", ["No", "Yes"][i % 2]] for i in range(9)
    ]
    names = ["Respondent ID", *(f"Pets? - {pet}" for pet in second[1:6]), "Buy?"]
    assert read(csv_text([top, second, *rows])) == (names, rows)


def test_the_row_that_holds_a_named_column_gives_the_names():
    model = train(text([HEADER, *ROWS], ["X1", "X2", "X3", "Y"]), ignore="X3")
    assert list(model.coefficients) == ["intercept", "X1", "X2"]


@pytest.mark.parametrize(
    "first", [["old", "rich", "Oslo", "1"], ["old", "rich", "Oslo", ""], ["old", "5", "Bern", ""]]
)
def test_a_row_with_bad_cells_is_not_skipped_as_a_header(first):
    assert "line 2, column 'age': 'old'" in refusal(text([first, *ROWS]))


def test_a_row_of_declared_missing_tokens_is_scored():
    new = write(text([["none", "unsaid", "Bern"], *(row[:3] for row in ROWS)], HEADER[:3]), "new")
    assert len(train(text()).predict(new, na="none,unsaid")) == 61


@pytest.mark.parametrize(
    ("content", "named", "skipped"),
    [
        (text([HEADER, *ROWS], ["1", "5", "7", "1"]), "looks like a header", 1),
        (text(ROWS[:9]) + "(9 rows)\n" + text(), "is a row count", 11),
    ],
)
def test_a_fault_of_layout_names_a_flag_that_works(content, named, skipped):
    message = refusal(content)
    assert named in message and f"--skip-rows {skipped}" in message
    assert_fits(train(content, skip_rows=skipped))


def test_a_bad_cell_keeps_its_line_among_margins():
    for form, line in [("MySQL", 5), ("Qualtrics", 5), ("message", 5), ("ARFF", 10)]:
        content = LAYOUTS[form][0].replace(ROWS[0][1], "oops")
        assert f"line {line}, column 'income': 'oops'" in refusal(content)


def test_sparse_arff_is_refused_by_name():
    assert "line 10: '{0 5, 3 1}' is sparse" in refusal(ARFF + "{0 5, 3 1}\n")


def test_arff_quotes():
    content = "@relation r\n@attribute 'a b' string\n@attribute n real\n@data\n"
    rows = [["it's, 5%", "1"], ['6"', "?"]]
    assert read(content + "'it\\'s, 5%',1\n'6\"',? % odd\n") == (["a b", "n"], rows)


def test_margins_within_a_quoted_text_are_text():
    rows = [["1", "see\n```\n---\n(2 rows)\n```\n"], ["2", "```\nTotal,3"]]
    assert read(csv_text([["n", "note"], *rows])) == (["n", "note"], rows)


@pytest.mark.parametrize("delimiter", ",\t ")
def test_quotes_escaped_as_r_does(delimiter):
    words = ['say "so"', '5"', f'a"{delimiter}b', 'two "long"\nlines', "plain"]
    rows = [[str(i), word] for i, word in enumerate(words * 20)]
    written = [[i, '"' + word.replace('"', '\\"') + '"'] for i, word in rows]
    assert read(text(written, ['"n"', '"word"'], delimiter)) == (["n", "word"], rows)


def test_an_escaped_quote_is_reported():
    content = text(changed("city", lambda city, _: f'"\\"{city}\\""'), delimiter=",")
    assert 'Read \\" in table.txt' in notes(train(content))


LINES = ["12 High St", "Springfield, IL, USA", "a,b,c", "5, IL, USA", "", 'C:\\"', "C:\\"]


@settings(max_examples=100)
@given(st.lists(st.lists(st.sampled_from(LINES), min_size=1, max_size=3), min_size=1), st.data())
def test_a_quoted_field_of_several_lines_is_one_row(texts, data):
    position = data.draw(st.integers(0, 2))
    rows = [[str(i), "pro"] for i in range(len(texts))]
    for row, lines in zip(rows, texts, strict=True):
        row.insert(position, "\n".join(lines))
    assert read(csv_text([["a", "b", "c"], *rows]), delimiter=",", header=True)[1] == rows


def test_a_single_column_may_hold_several_lines():
    assert read('note\n"one\ntwo"\nthree\n')[1] == [["one\ntwo"], ["three"]]


def test_a_field_of_several_lines_beside_a_stray_quote():
    assert read('n\tnote\n1\t5"\n2\t"one\ntwo"\n')[1] == [["1", '5"'], ["2", "one\ntwo"]]


@pytest.mark.parametrize("closing", [4, 5, 40])
def test_stray_quotes_between_commas_swallow_no_rows(closing):
    content = with_column("note", lambda i: {3: '"so', closing: '5"'}.get(i, f"n{i}"))
    assert_fits(train(content.replace("\t", ",")))


GRADED = [[("Good", "Poor")[i % 2], age, y] for i, (age, _, _, y) in enumerate(ROWS)]


def graded(rows):
    return text(rows, ["grade", "age", "y"], ",")


@pytest.mark.parametrize("level", ["Average", "Total"])
def test_a_level_is_found_anywhere_in_the_file(level, monkeypatch):
    monkeypatch.setattr("logreg_cli.readers.text.PIECE_BYTES", 50_000)
    rows = [*GRADED * 200, [level.lower(), "30", "0"], *GRADED * 200, [level, "999", "1"]]
    assert train(graded(rows)).fit.rows == len(rows)


def test_a_level_may_occur_only_in_the_last_row():
    assert train(graded([*GRADED, ["Average", "30", "1"]])).fit.rows == 61


def test_a_level_of_the_model_is_scored_whatever_stands_beside_it():
    model = train(graded([["Average", "30", "1"], *GRADED]))
    assert len(model.predict(write("grade,age\nGood,30\nPoor,40\nAverage,99\n"))) == 3


AGES, EVENTS = (sum(int(row[i]) for row in GRADED) for i in (1, 2))
MEANS = ["Average", f"{AGES / 60:.2f}", f"{EVENTS / 60:.2f}"]


@pytest.mark.parametrize(
    "rows",
    [
        [["Total", str(AGES), str(EVENTS)]],
        [["Total", str(AGES), ""], [""] * 3],
        [MEANS],
        [["Mean", str(round(AGES / 60)), str(round(EVENTS / 60))]],
        [["Average", "49", "1"], MEANS],
    ],
    ids=["sums", "no label", "means", "rounded means", "also a level"],
)
def test_a_summary_is_still_refused(rows):
    assert "looks like a summary" in refusal(graded(GRADED + rows) + "(61 rows)\n")


def test_a_summary_of_new_rows_is_refused():
    model = train(graded(GRADED))
    with pytest.raises(logreg_cli.DataError, match=r"line 4: .* summary"):
        model.predict(write("grade,age\nGood,30\nPoor,40\nTotal,70\n"))


def test_a_first_row_with_one_odd_cell_and_a_usual_gap_is_a_row():
    rows = [["few", "NA"], *([str(i), ("NA", "a")[i % 2]] for i in range(20))]
    assert read(text(rows, ["n", "kind"]))[1] == rows
