"""How `--terms` and `--reference` are written, and what a mistake in them is told."""

from pathlib import Path

import pytest
from drawn import saved
from examples import people
from hypothesis import given, settings
from hypothesis import strategies as st

from logreg_cli import LogregError, UsageError, train

FRAME = people(120).rename(columns={"visits": "number of visits"})


@pytest.mark.parametrize(
    ("terms", "added"),
    [
        ("age*smoke", ["age:smoke"]),
        (["smoke:age", "age : smoke,"], ["smoke:age"]),
        ("AGE*smoke:plan + 1:2", ["age:income", "smoke:plan", "age:smoke:plan"]),
        ("smoke*`number of visits`", ["smoke:`number of visits`"]),
    ],
)
def test_a_product_is_added(terms, added):
    plain = train(FRAME).terms
    assert [term for term in train(FRAME, terms=terms).terms if term not in plain] == added


@pytest.mark.parametrize(
    ("terms", "given", "expected"),
    [
        ("log(age)", {}, ["income", "log(age)"]),
        ("age, log(age)", {}, ["income", "age", "log(age)"]),
        ("income:log(age)", {}, ["age", "income", "income:log(age)"]),
        ("age*income, spline(age)", {}, ["income", "spline(age, 4)", "age:income"]),
        ("month(day)", {"features": "age,day"}, ["age", "month(day)"]),
        ("age:smoke", {"features": "age"}, ["age", "age:smoke"]),
    ],
)
def test_a_function_takes_its_columns_place(terms, given, expected):
    model = train(FRAME, terms=terms, **({"features": "age,income"} | given))
    assert sorted(model.terms) == sorted(expected)


def test_a_yaml_list_may_cut_a_term_at_its_comma():
    Path("c.yaml").write_text("terms: [spline(age, 3), race*smoke]\nreference: {race: white}\n")
    model = train(FRAME, config="c.yaml")
    assert {"spline(age, 3)", "race:smoke"} <= set(model.terms)
    assert "race=white" not in model.coefficients


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        (
            "race*smok",
            "character 6, at 'smok', after 'race*': table.tsv has no column 'smok'. "
            "Did you mean 'smoke'?",
        ),
        (
            "splne(age)",
            "character 1, at 'splne(age)': 'splne' is not a function. Did you mean 'spline'?",
        ),
        ("ns(age, 3)", "Did you mean 'spline'?"),
        ("log(number of visits)", "goes in `backticks`"),
        ("age^2", "poly(a, 2)"),
        ("y ~ age", "--target"),
        ("spline(age", "at the end, after 'spline(age': expected a closing bracket"),
        ("spline(age, 2.5)", "one whole number from 1 to 50"),
        ("poly(age, 1e9)", "one whole number from 1 to 10"),
        ("log(age, 2)", "nothing else"),
        ("age:age", "use poly"),
        ("age*income*smoke*plan", "at most 3 factors"),
        ("log(race)", "'race' is a category column, but this needs numbers"),
        ("spline(day)", "Use days(day)"),
        ("day:age", "month(day)"),
        ("log(log(age))", "Give it a column"),
        ("age:offset(income)", "cannot be part of a product"),
        ("log(y)", "is the label"),
        ("__import__('os')", "is not a function"),
        ("age," * 1001, "limit of 1,000"),
        ("spline(age, 50):spline(income, 50):spline(days(day), 50)", "limit for one term"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_pointed_at(terms, message):
    with pytest.raises(UsageError) as caught:
        train(saved(FRAME), terms=terms)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("race=whte", "'whte' is not a level of 'race'. Did you mean 'white'?"),
        ("rase=white", "Did you mean 'race'?"),
        ("smoke=1", "use --categorical"),
        ("white", "must be COL=LEVEL"),
    ],
)
def test_a_wrong_reference_is_named(reference, message):
    with pytest.raises(UsageError) as caught:
        train(FRAME, reference=reference)
    assert message in str(caught.value)


def test_references_may_be_listed_and_hold_commas():
    frame = FRAME.replace({"white": "white, British"})
    model = train(frame, terms="month(day)", reference="race=white, British,plan=pro,day=Mar")
    assert {"race=white, British", "plan=pro", "month(day)=Mar"}.isdisjoint(model.coefficients)
    assert {"race=black", "plan=basic", "month(day)=Jan"} <= model.coefficients.keys()


WORDS = "age race day smoke ( ) ) , , : * ` 2 -1 1e400 log( poly( spline( month( offset( days("


@settings(max_examples=150)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=8).map("".join))
def test_any_text_gives_a_model_or_a_clean_error(terms):
    try:
        assert train(FRAME, terms=terms).fit.converged
    except LogregError as error:
        assert str(error)
