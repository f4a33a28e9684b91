"""A value means the same on every path: text, Parquet, workbook, frames, SQL and Python."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from export.engines import ENGINES, assert_same, read, select, typed_by_duckdb, write

import logreg_cli
from logreg_cli.export.sql import export_sql

ROWS = 120
SETTINGS = {
    "id": "key",
    "weight": "count",
    "group": "site",
    "categorical": ["code", "padded"],
    "na": ["-999.9", "stock=-1", "shop=gone"],
    "min_count": 3,
    "missing_indicator": True,
}
SWAP_MARKS = str.maketrans(".,", ",.")


def columns():
    """Each column as a file holds it, and what another program would make of some."""
    random = np.random.default_rng(0)

    def some(*cells):
        return random.permutation(np.resize(cells, ROWS)).tolist()

    def styled(style):
        values = random.integers(-4_000_000, 4_000_000, ROWS) / 4 / random.choice([1, 1000], ROWS)
        return ["", *map(style, values[1:].tolist())], [np.nan, *values[1:].round(2)]

    def in_brackets(text):
        return f"({text.replace('-', '')})" if "-" in text else text

    def spaced(separator):
        return lambda value: f"{np.round(value, 2):,.2f}".replace(",", separator)

    grouped = spaced(",")
    amounts = {
        "grouped": styled(grouped),
        "spaces": styled(spaced(" ")),
        "swiss": styled(spaced("'")),
        "brackets": styled(lambda value: in_brackets(spaced("")(value))),
        "dollars": styled(lambda value: in_brackets("$" + grouped(value))),
        "euros": styled(lambda value: grouped(value).translate(SWAP_MARKS) + "\xa0€"),
        "commas": styled(lambda value: spaced("")(value).translate(SWAP_MARKS)),
        "french": styled(lambda value: spaced("\u202f")(value).translate(SWAP_MARKS)),
    }
    text = {name: cells for name, (cells, _) in amounts.items()} | {
        "key": [f"{row:04}" for row in range(ROWS)],
        "count": some("1", "2", "3"),
        "site": some(*map(str, range(20))),
        "size": some("1.5", "-2", "3e-2", "7", "", "NA", "-1"),
        "dumped": some("1.25", "4", "9", "\\N"),
        "depth": some("0.5", "1.25", "8", "-999.9"),
        "stock": some("0", "3", "12", "-1"),
        "share": some("16%", "2.5%", "-4%", "(3%)", "0", ""),
        "member": some("True", "False", ""),
        "active": some("t", "f"),
        "code": some("0", "1", "2", "10", ""),
        "padded": some("01", "1", "2", "x"),
        "region": some("NA", "EU", "APAC"),
        "colour": some("red", "blue", "", "\\N"),
        "country": some("NA", "DE", ""),
        "gene": some("AA", "Aa", "aa"),
        "shop": [*some("north", "south", "gone")[4:], "kiosk", "van", "stall", "web"],
        "y": some("0", "1"),
    }
    return text, {name: values for name, (_, values) in amounts.items()}


def test_the_same_rows_agree_on_every_path(request):
    text, amounts = columns()
    path = write("rows.tsv", text)
    model = logreg_cli.train(path, **SETTINGS)
    expected = model.predict_proba(path)
    named = "padded=01 padded=1 region=NA country=NA gene=Aa gene=aa shop=(rare) shop=(missing)"
    assert {*named.split(), *amounts, "share", "member", "active"} <= set(model.coefficients)

    by_pandas = pd.read_csv(path, sep="\t", dtype={"key": str})
    by_pandas["country"] = text["country"]  # pandas erases NA: see the last test
    assert by_pandas["code"].dtype == float and by_pandas["region"].isna().any()
    typed = by_pandas.assign(**amounts, region=text["region"])
    typed = typed.astype({"depth": "float32", "y": float, "count": float, "site": float})
    typed.to_parquet("rows.parquet")
    typed.to_excel("rows.xlsx", index=False, engine="xlsxwriter")
    by_duckdb = typed_by_duckdb(path)
    tables = {
        "Parquet": "rows.parquet",
        "workbook": "rows.xlsx",
        "pandas": typed,
        "pandas as text": read(path),
        "polars": pl.from_pandas(typed),
        "polars as text": pl.DataFrame(text),
        "DuckDB": by_duckdb,
        "large text": path,
    }
    for name, table in tables.items():
        if name == "large text":
            request.getfixturevalue("small_blocks")
        own = logreg_cli.train(table, **SETTINGS)
        assert own.classes == model.classes, name
        assert own.coefficients == pytest.approx(model.coefficients, abs=1e-9), name
        for found in (model.predict_proba(table), own.predict_proba(path)):
            np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9, err_msg=name)

    respelled = read(path).assign(
        code=[code and f"{code}.000" for code in text["code"]],
        colour=[colour or "NA" for colour in text["colour"]],
    )
    for frame in (read(path), respelled, by_pandas, typed, by_duckdb):
        np.testing.assert_allclose(model.predict_proba(frame), expected, rtol=0, atol=1e-9)
        assert_same(model, path, frame)
    for engine in ENGINES:
        _, rows = select(engine, export_sql(model.saved, "data"), read(path))
        assert [row[0] for row in rows] == text["key"]


@pytest.mark.parametrize("words", [("t", "f"), ("T", "F"), ("t", "f", "")])
def test_t_and_f_are_one_boolean_whether_as_text_or_typed(words):
    labels = np.resize(["stays", "stays", "leaves", "stays", "leaves", "leaves", "stays"], ROWS)
    path = write("rows.tsv", {"active": np.resize(words, ROWS), "y": labels})
    typed = typed_by_duckdb(path)
    assert "bool" in str(typed["active"].dtype)
    models = [logreg_cli.train(table) for table in (path, typed)]
    assert models[0].coefficients == pytest.approx(models[1].coefficients)
    for model in models:
        np.testing.assert_allclose(model.predict_proba(typed), models[0].predict_proba(path))
        assert_same(model, path, typed)
        assert_same(model, path)
    assert {"active=t", "active=T"} & set(logreg_cli.train(path, categorical="active").coefficients)


def test_na_beside_blanks_is_a_level_that_pandas_erases_by_default():
    labels = [1, 0, 0, 1, 1, 0, 0, 0, 1] * 10
    path = write("rows.tsv", {"country": ["NA", "DE", ""] * 30, "y": labels})
    other = write("other.tsv", {"country": ["", "DE", ""] * 30, "y": labels})
    erased = pd.read_csv(path, sep="\t")
    assert erased.equals(pd.read_csv(other, sep="\t"))  # so it can score as only one of the two

    model = logreg_cli.train(path)
    assert not np.allclose(model.predict_proba(path), model.predict_proba(other))
    np.testing.assert_allclose(model.predict_proba(erased), model.predict_proba(other))
    kept = pd.read_csv(path, sep="\t", keep_default_na=False, na_values=[""])
    np.testing.assert_allclose(model.predict_proba(kept), model.predict_proba(path))

    as_gap = logreg_cli.train(path, na="NA")
    np.testing.assert_allclose(as_gap.predict_proba(erased), as_gap.predict_proba(path))
