"""What a column is taken for, which columns are used, and what a gap becomes."""

import numpy as np
import pytest
from pytest import approx
from tables import (
    HEADER,
    ROWS,
    WEIGHTS,
    assert_fits,
    both_parsers,  # noqa: F401
    changed,
    expected_fit,
    notes,
    refusal,
    text,
    train,
    with_cell,
    with_column,
)

import logreg_cli
from logreg_cli.readers.cells import read_number

pytestmark = pytest.mark.usefixtures("both_parsers")


@pytest.mark.parametrize(
    ("name", "cell", "reason"),
    [
        ("note", lambda i: f"called {i % 30} times about the bill", "free text"),
        ("day", lambda i: f"2024-01-{i % 9 + 1:02}", "date"),
        ("day", lambda i: f"{i % 9 + 1}/2/2024 10:15 PM", "date"),
        ("day", lambda i: f"{i % 28 + 1}-Jan", "date"),
        ("code", lambda i: f"C{1000 + i}", "identifier"),
        ("order", lambda i: f"#{1000 + i}", "identifier"),
        ("CustomerID", lambda i: str(i * 7919 % 10007), "identifier"),
        ("index", lambda i: str(i * 7 % 60), "identifier"),
        ("id", lambda i: str(10**18 + i), "identifier"),
        ("id", lambda i: str(i) if i % 10 else "", "identifier"),
        ("MGR_ID", lambda i: str(i // 10), "identifier"),
        ("store_id", lambda i: f"S{i % 4}", "identifier"),
        ("userid", lambda i: str(i % 7), "identifier"),
        ("patient", lambda i: str(i // 2), "identifier"),
        ("contact", lambda i: f"p{i % 4}@example.org", "identifier"),
        ("who", lambda i: f"Person {chr(65 + i % 25)}", "identifier"),
        ("at", lambda i: f"{i % 24}:{i:02}", "date"),
        ("Unnamed: 0", str, "identifier"),
        ("country", lambda i: ["NO", "no "][i % 2], "constant"),
        ("spare", lambda _: "NA", "empty"),
    ],
)
def test_a_column_that_cannot_help_is_left_out_and_reported(name, cell, reason):
    model = train(with_column(name, cell))
    assert logreg_cli.inspect(model)["left_out"] == {name: reason}
    assert_fits(model, WEIGHTS + [0] * (reason == "constant"))


@pytest.mark.parametrize(
    ("name", "cell", "terms"),
    [
        ("day", str, ["day"]),
        ("lipid", lambda i: str(i * 37 % 1001), ["lipid"]),
        ("has_id", lambda i: str(i % 2), ["has_id"]),
        ("tube_id", lambda i: str(i % 7 / 4), ["tube_id"]),
        ("week_number", lambda i: str(i % 52), ["week_number"]),
        ("key", lambda i: str(i % 12), ["key"]),
        ("paid", lambda i: ["TRUE", "false", "True", ""][i % 4], ["paid"]),
        ("paid", lambda i: ["Yes", "no", "?"][i % 3], ["paid=no", "paid=Yes", "paid=(missing)"]),
        ("size", lambda i: ["<18", "18-65", "65+"][i % 3], ["size=<18", "size=18-65", "size=65+"]),
        ("size", lambda i: "7" if i < 3 else "ab"[i % 2], ["size=7", "size=a", "size=b"]),
        ("late", lambda i: "" if i < 55 else "ab"[i % 2], ["late=a", "late=b", "late=(missing)"]),
        ("late", lambda i: "NULL" if i < 55 else str(i % 2), ["late"]),
    ],
)
def test_the_whole_column_decides_its_kind(name, cell, terms):
    model = train(with_column(name, cell))
    assert [term for term in model.coefficients if term.startswith(name)] == terms


def test_true_and_false_are_one_and_zero():
    words = train(with_column("paid", lambda i: ["TRUE", "false", " 1"][i % 3]))
    digits = train(with_column("paid", lambda i: "101"[i % 3]))
    assert words.coefficients == approx(digits.coefficients)


@pytest.mark.parametrize(
    ("value", "remedy"),
    [
        ("1,2", "--decimal-comma"),
        ("$12", "without the sign"),
        ("12%", "without the sign"),
        ("12 kg", "without the sign or unit"),
        ("inf", "infinite"),
        ("-inf", "infinite"),
        ("1e+200", "past the limit"),
        *((value, "--na") for value in ["abc", "-", "#DIV/0!", "1_000", "0x10", "1.2.3", "TRUE"]),
    ],
)
def test_a_bad_number_is_an_error_and_never_a_category(value, remedy):
    message = refusal(text(with_cell("income", value)))
    assert f"table.txt, line 52, column 'income': '{value}'" in message and remedy in message


@pytest.mark.parametrize("form", ["{} kg", '="{}"'])
def test_a_column_of_amounts_with_signs_is_not_taken_for_identifiers(form):
    rows = changed("income", lambda cell, _: form.format(cell))
    assert f"line 2, column 'income': '{rows[0][1]}' is not a plain number" in refusal(text(rows))


def test_many_different_bad_cells_do_not_make_a_category():
    table = with_column("visits", lambda i: str(i % 5) if i % 7 else f"see note {i}")
    assert "line 2, column 'visits': 'see note 0'" in refusal(table)


def test_a_slip_among_true_and_false_is_an_error():
    table = with_column("paid", lambda i: "ture" if i == 50 else ["true", "false"][i % 2])
    assert "line 52, column 'paid': 'ture'" in refusal(table)


@pytest.mark.parametrize(
    ("cell", "with_point", "with_comma"),
    [
        ("\N{MINUS SIGN}3", -3, -3),
        ("\N{FULLWIDTH DIGIT ONE}\N{ZERO WIDTH SPACE}2", 12, 12),
        ("1,200", None, 1.2),
        ("1.200", 1.2, 1200),
        ("1,200,000", 1.2e6, None),
        ("1.200,5", None, 1200.5),
        ("1\N{NO-BREAK SPACE}200", 1200, 1200),
        ("12,34.5", None, None),
        ("0,200.5", None, None),
        ("10\N{SUPERSCRIPT TWO}", None, None),
    ],
)
def test_a_cell_is_a_number_only_if_it_can_mean_one_thing(cell, with_point, with_comma):
    assert (read_number(cell), read_number(cell, decimal_comma=True)) == (with_point, with_comma)


def test_spellings_of_a_level_are_merged_unless_it_is_categorical():
    spellings = ["Tromsø Å", "TROMSØ  Å", " tromsø A\N{COMBINING RING ABOVE}\N{ZERO WIDTH SPACE}"]
    table = text(changed("city", lambda cell, i: spellings[i % 3] if cell == "Rome" else cell))
    assert_fits(train(table))
    assert len(train(table, categorical="city").coefficients) == 3 + 5


def test_a_level_with_a_stray_point_is_pointed_out():
    assert "'city' has the levels 'Oslo', 'Oslo.'" in notes(train(text(with_cell("city", "Oslo."))))


def test_codes_with_leading_zeros_are_pointed_out_and_kept_as_typed():
    table = with_column("zip", lambda i: ["02134", "2134 ", "00501"][i % 3])
    assert "Read 'zip' as numbers, despite leading zeros" in notes(train(table))
    terms = list(train(table, categorical="zip").coefficients)
    assert terms[3:6] == ["zip=00501", "zip=02134", "zip=2134"]


@pytest.mark.parametrize(
    "given",
    [
        {"ignore": "SIZE"},
        {"ignore": 1},
        {"id": "size"},
        {"features": "age, income,city"},
        {"features": ["2-3", "city"], "target": 5},
    ],
    ids=str,
)
def test_columns_are_chosen_by_name_or_position(given):
    assert_fits(train(with_column("size", lambda i: str(i % 7)), **given))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"ignore": "incme"}, "--ignore: table.txt has no column 'incme'. Did you mean 'income'?"),
        ({"target": 5}, "--target: table.txt has no column '5'"),
        ({"target": "1,2"}, "--target takes one column"),
        ({"features": "age,y"}, "'y' is the label"),
    ],
)
def test_a_wrong_choice_of_columns_is_named(given, message):
    with pytest.raises(logreg_cli.UsageError) as caught:
        train(text(), **given)
    assert message in str(caught.value)


GAP_WEIGHTS = expected_fit(with_cell("income", ""))[1]


@pytest.mark.parametrize(
    ("token", "na"),
    [
        *((token, []) for token in ["", " ", "?", "NA", "n/a", "NaN", "#N/A", "NULL", "\\N"]),
        (".", ["."]),
        ("-999.00", ["-999"]),
        ("Unknown", ["-1,unknown"]),
        ("inf", ["inf"]),
    ],
)
def test_a_missing_number_gets_the_mean(token, na):
    assert_fits(train(text(with_cell("income", token)), na=na), GAP_WEIGHTS)


def test_a_list_of_na_numbers_is_not_a_number_with_a_decimal_comma():
    rows = changed("income", lambda cell, _: cell.replace(".", ","), with_cell("income", "0.99"))
    assert_fits(train(text(rows), na="0,99"), expected_fit(with_cell("income", "0.99"))[1])


@pytest.mark.parametrize(
    ("given", "rows"),
    [
        ({"impute": "constant"}, with_cell("income", "0")),
        ({"fill": 7}, with_cell("income", "7")),
        ({"impute": "drop"}, ROWS[:50] + ROWS[51:]),
    ],
)
def test_other_ways_to_fill_a_gap(given, rows):
    assert_fits(train(text(with_cell("income", "")), **given), expected_fit(rows)[1])


@pytest.mark.parametrize("impute", ["similar", "model"])
def test_a_learned_fill_follows_the_other_columns_and_not_the_label(impute):
    rows = [[str(i % 2), str(i % 2 * 100) if i % 29 else "", str(i % 5 // 3)] for i in range(200)]
    model = train(text(rows, ["a", "b", "y"]), impute=impute)
    filled = model.schema.imputer.fill(np.array([[0, 1], [np.nan, np.nan]]))[1]
    assert filled == approx([0, 100], abs=1)  # the mean would be 50
    relabelled = [[a, b, a] for a, b, _ in rows]
    assert train(text(relabelled, ["a", "b", "y"]), impute=impute).schema == model.schema


def test_a_weight_equals_repetition():
    repeated = [row for i, row in enumerate(ROWS) for _ in range(i % 3)]
    model = train(with_column("n", lambda i: str(i % 3)), weight="n")
    assert_fits(model, expected_fit(repeated)[1])
    assert "Dropped 20 rows of weight 0" in notes(model)


@pytest.mark.parametrize("weight", ["-1", "", "many", "inf"])
def test_a_bad_weight_is_an_error(weight):
    table = with_column("n", lambda i: weight if i == 50 else "1")
    assert "line 52, column 'n': " in refusal(table, weight="n")


def test_a_table_with_nothing_to_learn_from_says_why():
    table = text([[f"C{i}", "1", row[3]] for i, row in enumerate(ROWS)], ["code", "one", HEADER[3]])
    assert "'code' (identifier), 'one' (constant)" in refusal(table)


def test_the_original_horse_colic_file_trains(reference):
    path = reference / "horse-colic.data"
    model = logreg_cli.train(path, target=23, ignore="3,24,25,26,27,28")
    raw = np.genfromtxt(path, missing_values="?")
    raw = raw[~np.isnan(raw[:, 22])]
    assert (model.fit.rows, model.classes) == (len(raw), ["1", "2", "3"])
    means = np.nanmean(np.delete(raw[:, :22], 2, axis=1), axis=0)
    assert [number.fill for number in model.schema.numbers] == approx(means)
