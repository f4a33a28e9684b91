"""Terms, dates and styled numbers in both exports."""

import ast
import json
import shutil
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from export.engines import (
    ENGINES,
    assert_no_score,
    assert_same,
    exported,
    read,
    select,
    typed_by_duckdb,
    write,
)

import logreg_cli
from logreg_cli.export.python import export_python
from logreg_cli.export.sql import export_sql

CASES = Path(__file__).with_name("cases")
PARTS = "year(d), days(d), month(d), weekday(d), hour(d)"
TERMS = "log(a), log1p(b), poly(c, 3), spline(e, 3), month(d), days(d), a:b, g:h, g:c, g:h:b"
_random = np.random.default_rng(0)
MOMENTS = [
    *(datetime(2000, 2, 29), datetime(1969, 12, 31, 23, 59), datetime(2068, 3, 1, 12)),
    *(datetime(1969, 1, 1) + timedelta(minutes=int(m)) for m in _random.integers(5e7, size=57)),
]


def labelled(classes="ab", **columns):
    rows = len(next(iter(columns.values())))
    return columns | {"y": np.random.default_rng(1).choice(list(classes), rows).tolist()}


def for_terms(seed, classes="ab"):
    random = np.random.default_rng(seed)
    numbers = {name: random.uniform(0.1, 3 + seed, 60).round(3).tolist() for name in "abceo"}
    levels = {name: random.choice(["p", "q", "r"][: 2 + seed], 60).tolist() for name in "gh"}
    columns = numbers | levels | {"d": [str(moment) for moment in MOMENTS]}
    for row, cells in enumerate(columns.values()):
        cells[row] = ""
    return labelled(classes, **columns)


@pytest.mark.parametrize(
    ("classes", "terms"), [("ab", f"{TERMS}, offset(log(o))"), ("abc", TERMS)], ids=["2", "3"]
)
def test_every_kind_of_term(classes, terms):
    model = logreg_cli.train(write("old.tsv", for_terms(0, classes)), terms=terms)
    path = write("new.tsv", for_terms(1, classes))
    assert_same(model, path)
    assert_same(model, path, typed_by_duckdb(path))
    assert_no_score(model, read(path)[-2:].assign(a=["0", "1"], b=["1", "-1"]))
    assert export_sql(model.saved, "data").replace("\n", "").isprintable()


@pytest.mark.parametrize("engine", ENGINES)
def test_a_table_in_a_schema(engine):
    frame = pd.DataFrame({"g": list("ppqqq")})
    model = logreg_cli.train(frame, [0, 1, 1, 1, 0])
    _, rows = select(engine, export_sql(model.saved, "my shop.sales"), frame, "sales", "my shop")
    assert {type(row[1]) for row in rows} == {float}
    np.testing.assert_allclose([row[1:] for row in rows], model.predict_proba(frame), atol=1e-9)


def dated(*forms):
    cells = [moment.strftime(form) for form in forms for moment in MOMENTS]
    return write("dates.tsv", labelled(d=[*cells, "", "NA", "\\N"]))


@pytest.mark.parametrize(
    "forms",
    [
        ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y/%m/%d %H:%M+02:00", "%Y%m%d", "%Y%m%d %H:%M"],
        ["%d/%m/%Y %H:%M", "%d.%m.%y", "%d-%b-%y", "%a, %d %b %Y %H:%M:%S SAMT", "%Y-%b-%d"],
        ["%m/%d/%y %I:%M %p", "%B %d, %Y, %I:%M:%S\u202f%p UTC", "%A %d %B %Y", "%m-%d-%Y"],
    ],
    ids=["year first", "day first", "month first"],
)
def test_dates_as_text(forms):
    model = logreg_cli.train(dated(*forms), terms=PARTS, missing_indicator=True)
    others = ["1900-03-01", "1066-10-14 9:05", "1 Jan 2100 1:05pm", "June 3 1815", "9999-12-31"]
    assert_same(model, write("new.tsv", {"d": [*read("dates.tsv")["d"], *others]}))


def test_typed_dates():
    model = logreg_cli.train(dated("%d/%m/%Y %H:%M"), terms=PARTS)
    moments = pd.Series([*MOMENTS, datetime(1901, 5, 6, 7), None])
    days = moments.dt.strftime("%Y%m%d")
    for typed, text in [(moments, moments), (moments.dt.date, days), (days.astype(float), days)]:
        pd.DataFrame({"d": text, "y": "a"}).to_csv("new.tsv", sep="\t", index=False)
        assert_same(model, "new.tsv", pd.DataFrame({"d": typed}))


def test_a_bad_date_never_gets_a_score():
    model = logreg_cli.train(dated("%Y-%m-%d"), terms="month(d)")
    bad = [
        "2023-02-29", "1900-02-29", "2024-04-31", "2024-13-01", "2024-00-10", "0000-01-01",
        "2024-01", "2024", "soon", "01/02/2024", "5 Foo 2024", "5th Jan 2024", "5 Jan 202",
        "2024-01-05 or so", "2024-01-05x", "2024-01-05 24:00", "2024-01-05 10:60",
        "2024-01-05 10:30:61", "2024-01-05 10", "2024-01-05 10:30 or later", "1700000000",
        "2024-01-" + "9" * 30, "2024-01-05 ab:cd", "-2024-01-05",
    ]  # fmt: skip
    assert_no_score(model, pd.DataFrame({"d": bad}))


def test_a_bad_number_never_gets_a_score():
    bad = ["1e", "e5", "1e+", "+-5", "--5", "1.2.3", "1.2.3e4", "1e5e5", "1e2.5", "-", "-.", "5-"]
    bad += ["(5", "5)", "(-5)", "12 34", "1 2 345", "0 123", "1.5 000", "1$2", "0x10", "1e200"]
    for style, own in [("{:.2f}", ["1,234"]), ("${:,.2f}", ["$", "$1,2,3", "1,23.5", "$5%"])]:
        cells = [style.format(value) for value in np.linspace(-3000, 3000, 20)]
        model = logreg_cli.train(write("old.tsv", labelled(x=cells)))
        assert_no_score(model, pd.DataFrame({"x": bad + own}))


def test_a_bare_number_is_no_percent():
    model = logreg_cli.train(write("old.tsv", labelled(x=[f"{i}%" for i in range(20)])))
    assert_no_score(model, pd.DataFrame({"x": ["0.16", "16"]}))


def test_numpy_text_is_text():
    model = logreg_cli.train(write("old.tsv", labelled(x=[f"{i}.500,5" for i in range(1, 20)])))
    _, predict_proba = exported(model)
    assert predict_proba({"x": np.str_("3.500")}) == predict_proba({"x": 3500})


def test_a_query_too_wide_for_a_database_is_refused():
    columns = {f"x{i}": ["1%", "2%", "4%", "3%"] for i in range(700)}
    model = logreg_cli.train(write("old.tsv", columns | {"y": [0, 1, 1, 0]}))
    with pytest.raises(logreg_cli.UsageError, match="2,000 columns in one step"):
        export_sql(model.saved, "data")


def test_the_script_runs_on_the_oldest_python():
    python = shutil.which("python3.10")
    if not python or subprocess.run([python, "-V"], capture_output=True).returncode:
        python = sys.executable
    model = logreg_cli.train(write("old.tsv", for_terms(0)), terms=TERMS, impute="model")
    source = export_python(model.saved)
    ast.parse(source, feature_version=(3, 10))
    Path("score.py").write_text(source, "utf-8")
    output = subprocess.check_output([python, "-I", "-S", "score.py", "old.tsv"], text=True)
    found = np.loadtxt(output.splitlines(), skiprows=1, usecols=(1, 2))
    np.testing.assert_allclose(found, model.predict_proba("old.tsv"), rtol=0, atol=1e-9)


def trained_on(case):
    files = json.loads((CASES / case / "expected.json").read_text())["settings"]
    return {CASES / case / n: logreg_cli.train(CASES / case / n, **own) for n, own in files.items()}


def test_postgres_null():
    (text, model), (csv, twin) = trained_on("postgres-null").items()
    assert model.coefficients == twin.coefficients
    assert_same(model, text)
    assert_same(model, text, typed_by_duckdb(csv))


def test_typed_values_in_exports():
    for path, model in trained_on("typed-values-in-exports").items():
        assert_same(model, path, pd.read_csv(path))
        assert_same(model, path, typed_by_duckdb(path))
