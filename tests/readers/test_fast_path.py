"""polars' shortcuts give what the rules for one cell give."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logreg_cli.readers.cells import DATE, NUMBER, Notation
from logreg_cli.readers.piece import PLAIN, Plan
from logreg_cli.readers.series import frame_cells

DIGITS = ["0", "7", "12", "007", "950", "1,200", "1.200", "12,345,678", "1.234.567", "1 200", "٣"]
AMOUNTS = st.tuples(
    st.sampled_from(["", "", "", " ", "-", "+", "(", "- ", "--"]),
    st.sampled_from(["", "", "$", "$ ", "€", "CHF ", "chf", "R$", "%", "$-"]),
    st.sampled_from([*DIGITS, "", "inf", "1_000"]),
    st.sampled_from(["", "", ".", ".5", ",5", ".250", ",250", "e3", "E-2", "d2"]),
    st.sampled_from(["", "", "", " ", "%", " %", " €", "$", " CHF", ")", "\n"]),
).map("".join)
MOMENTS = st.tuples(
    st.sampled_from(["0000", "0001", "1899", "1969", "2023", "2024", "9999"]),
    st.sampled_from(["-01-01", "-02-29", "-12-31", "-13-01", "-04-31", "-00-10", "-1-2"]),
    st.sampled_from(["", "T00:00:00", " 23:59:59", "T24:00:00", " 12:60:00", "T23:59:60", " 7:05"]),
    st.sampled_from(["", "", ".5", ".999999999", "Z", "+05:30", " "]),
).map("".join)


def assert_agrees(column, notation, texts):
    plan = Plan(numbers=("a",), notations={} if notation == PLAIN else {"a": notation})
    read = frame_cells(pl.DataFrame({"a": column}), {"a": "a"}, plan)
    left = read.leftovers[0][0] if read.leftovers else []
    for row in np.setdiff1d(range(len(texts)), left).tolist():
        assert read.numbers[0, row] == notation.read(texts[row]), texts[row]


@pytest.mark.parametrize("unit", ["", "%", "$", "€", "chf", "r$"])
@pytest.mark.parametrize("mark", ["", ".", ",", "?"])
@settings(max_examples=5)
@given(texts=st.lists(AMOUNTS, min_size=40, max_size=40), padding=st.sampled_from([0, 200]))
def test_numbers(mark, unit, texts, padding):
    texts = texts + [form.format(d, unit) for d in DIGITS for form in ("{}{}", "-{1} {0}", "{} {}")]
    texts += ["1"] * padding  # the share of plain cells chooses the shortcut
    assert_agrees(texts, Notation(NUMBER, mark, unit), texts)


@given(st.lists(MOMENTS, min_size=20, max_size=20))
def test_written_dates(texts):
    assert_agrees(texts, Notation(DATE), texts)


@given(st.lists(st.datetimes(datetime(1700, 1, 1), datetime(2200, 1, 1)), min_size=1))
def test_typed_dates(moments):
    assert_agrees(moments, Notation(DATE), list(map(str, moments)))
