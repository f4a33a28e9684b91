"""Exported SQL and Python must give what `predict` gives."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from export.engines import ENGINES, assert_same, exported, read, select, write

import logreg_cli
from logreg_cli.export.sql import export_sql

AWKWARD = [
    "it's", 'say "hi"', "two\nlines", "tab\there", "a -- b", "/* c", "d */", "back\\", "\\n", "x;y",
    "'); DROP TABLE data; --", '"""', "{0} %s", "$1 :a ?", "école", "Straße", "名前", "select",
]  # fmt: skip
ALIASES = [
    "t",
    "n0",
    "c0",
    "m0",
    "v0",
    "w0",
    "s0",
    "s1",
    "e0",
    "e1",
    "id0",
    "highest",
    "data",
    "prediction",
]


def mixed(seed, classes=("no", "yes"), rows=150):
    random = np.random.default_rng(seed)

    def sometimes(values, *tokens):
        return [random.choice(tokens) if random.random() < 0.2 else str(v) for v in values]

    x, group = random.normal(size=rows), random.integers(3, size=rows)
    score = x + group + random.logistic(size=rows)
    return {
        "x": sometimes(x, "", "?", "NA", "nan", " N/A ", "#N/A"),
        "count": sometimes(random.poisson(4, rows), "-9", "-9.00"),
        "time": [str(1_700_000_000_000 + int(v)) for v in 1e4 * (x + random.normal(size=rows))],
        "member": sometimes(random.choice(["true", "FALSE", "True", "0"], rows), ""),
        "city": sometimes(np.array(["New York", "oslo", "Lima"])[group], "", "?", "-9.00", "Gone"),
        "code": sometimes(random.choice(["2", "a", "A", "b", "c"], rows), "", "-9.0", "GONE"),
        "y": [classes[k] for k in score.argsort().argsort() * len(classes) // rows],
    }


@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        (("no", "yes"), {}),
        (("no", "yes"), {"na": "-9,gone", "missing_indicator": True}),
        (("no", "yes"), {"positive": "no", "threshold": 0.3, "fill": 2}),
        (("0", "1"), {"threshold": "f1", "l2": 0, "na": "-9,gone"}),
        (("0", "1"), {"intercept": False, "ignore": "time", "l1": 2, "impute": "drop"}),
        (("a", "b", "c"), {"na": "-9,gone", "missing_indicator": True}),
        (("2", "10", "33", "4"), {"l2": 0, "ignore": "city"}),
    ],
)
def test_the_whole_preparation_is_exported(classes, settings):
    model = logreg_cli.train(write("old.tsv", mixed(0, classes)), categorical="code", **settings)
    new = mixed(1, classes)
    new["city"][:6] = [
        "Quito",
        "NEW YORK",
        " new" + " " * 20 + "york ",
        "New\xa0York",
        "\tOslo",
        "x",
    ]
    new["code"][:5] = ["7", " a ", "02", "B", "A\n"]
    new["member"][:4] = ["yes", "F", " 1.0", "na"]
    new["x"][:5] = ["+1", " 2.5 ", "1E-3", ".5", "\t"]
    assert_same(model, write("new.tsv", new))


@pytest.mark.parametrize("backend", [{}, {"dtype_backend": "numpy_nullable"}])
def test_typed_tables(backend):
    columns = mixed(2)
    columns["x"] = [value if value[-1:].isdigit() else "" for value in columns["x"]]
    columns["member"] = ["true", "false", "false", "", "true"] * 30
    columns["code"] = ["1", "2", "", "10", "1", "-9"] * 25
    columns["time"] = [value + "123456" for value in columns["time"]]
    path = write("typed.tsv", columns)
    model = logreg_cli.train(path, categorical="code", na="-9", missing_indicator=True)
    assert_same(model, path, pd.read_csv(path, sep="\t", **backend))


def test_python_takes_the_values_of_numpy_and_pandas():
    model = logreg_cli.train(write("old.tsv", mixed(0)), categorical="code")
    _, predict_proba = exported(model)
    text = {"x": "", "count": "3", "time": "", "member": "true", "city": "", "code": "2"}
    typed = [pd.NA, np.int8(3), None, np.True_, np.float32("nan"), np.float32(2)]
    assert predict_proba(dict(zip(text, typed, strict=True))) == predict_proba(text)
    assert predict_proba(text | {"city": pd.NA}) == predict_proba(text)


@pytest.mark.parametrize("engine", ENGINES)
def test_yes_and_no_that_a_database_made_boolean(engine):
    path = write("a.tsv", {"smokes": ["yes", "no", "no"] * 4, "y": [1, 0, 1, 1, 0, 0] * 2})
    frame = pd.DataFrame({"smokes": [True, False, False] * 4})
    assert_same(logreg_cli.train(path), path, frame, [engine])


@pytest.mark.parametrize("name", ["adult", "titanic", "iris"])
def test_reference_tables(reference, name):
    model = logreg_cli.train(reference / f"{name}.tsv", missing_indicator=True)
    path = write("some.tsv", read(reference / f"{name}.tsv")[:2000].to_dict("list"))
    assert_same(model, path)
    assert_same(model, path, pd.read_csv(path, sep="\t"), ENGINES)


@pytest.mark.parametrize("classes", [("a", "b"), ("a", "b", "c")])
def test_extreme_scores(classes):
    columns = mixed(0, classes)
    model = logreg_cli.train(write("old.tsv", columns))
    columns["x"][:8] = ["1e140", "-1e140", "1e6", "-1e6", "800", "-800", "40", "1e-320"]
    assert_same(model, write("new.tsv", columns))


@pytest.mark.parametrize(
    ("numbers", "levels", "classes"), [(300, 2, 2), (2, 2500, 2), (20, 5, 12), (1, 2, 100)]
)
def test_large_models(numbers, levels, classes):
    random, rows = np.random.default_rng(0), max(levels, 300)
    columns = {f"x{i}": random.normal(size=rows).round(3).tolist() for i in range(numbers)}
    columns["level"] = [f"v{i % levels}" for i in range(rows)]
    columns["y"] = [f"k{i % classes}" for i in random.permutation(rows)]
    model = logreg_cli.train(write("old.tsv", columns), categorical=["level", "y"])
    assert_same(model, write("new.tsv", {name: own[-20:] for name, own in columns.items()}))


@pytest.mark.parametrize("as_typed", [False, True])
def test_awkward_names_and_levels_stay_text(as_typed):
    random, names = np.random.default_rng(0), AWKWARD + ALIASES
    columns = {
        name: (random.choice(AWKWARD, 120) if i % 3 == 0 else random.normal(size=120)).tolist()
        for i, name in enumerate(names)
    }
    columns["y"] = random.choice(AWKWARD[:3], 120).tolist()
    model = logreg_cli.train(columns, categorical=names[::3] * as_typed, na=["o'clock"])
    assert {*model.schema.plan.numbers, *model.schema.plan.texts} == set(names)
    columns[names[0]][:4] = ["ÉCOLE", "STRASSE", "TWO  LINES", "e\u0301cole"]
    assert_same(model, pd.DataFrame(columns), pd.DataFrame(columns))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("table", ['my "table"; --', "cleaned", "t"])
def test_ids_and_the_table_name(engine, table):
    frame = pd.DataFrame({"e1": list("abcd"), "o'id": [4, 3, 2, 1], "x": [0.1, 0.5, 0.3, 0.9]})
    model = logreg_cli.train(frame, [0, 0, 1, 1], id=["e1", "o'id"])
    names, rows = select(engine, export_sql(model.saved, table), frame, table)
    assert names == ["e1", "o'id", "prediction", "p_0", "p_1"]
    assert [row[:2] for row in rows] == [("a", 4), ("b", 3), ("c", 2), ("d", 1)]
    np.testing.assert_allclose([row[3:] for row in rows], model.predict_proba(frame), atol=1e-9)


@pytest.mark.parametrize("classes", [("a", "b"), ("a", "b", "c")])
@pytest.mark.parametrize(
    ("column", "cell"), [("x", "-"), ("x", "12 kg"), ("x", "inf"), ("member", "maybe")]
)
def test_a_bad_cell_never_gets_a_score(classes, column, cell):
    model = logreg_cli.train(write("old.tsv", mixed(0, classes)))
    row = read("old.tsv")[:1].assign(**{column: cell})
    query, nothing = export_sql(model.saved, "data"), [(None,) * (1 + len(classes))]
    assert [select(engine, query, row)[1] for engine in ENGINES] == [nothing] * len(ENGINES)
    with pytest.raises(ValueError, match=f"{column}.*{cell}"):
        exported(model)[0](row.iloc[0].to_dict())


@pytest.mark.parametrize("method", ["similar", "model"])
def test_learned_imputation_goes_to_python_only(method):
    model = logreg_cli.train(write("old.tsv", mixed(0)), impute=method, na="-9")
    new = mixed(1)
    for name in ("x", "count", "time", "member"):
        new[name][0] = ""
    assert_same(model, write("new.tsv", new), engines=["python"])
    with pytest.raises(logreg_cli.UsageError, match=f"--impute {method} .* --to python"):
        export_sql(model.saved, "data")


@pytest.mark.parametrize(
    ("names", "complaint"),
    [(["age", "Age"], "'age'"), (["a\0b"], r"'a\\x00b'"), (map(str, range(1001)), "1,000 columns")],
)
def test_what_sql_cannot_hold_is_refused(names, complaint):
    model = logreg_cli.train({name: [0.5, 1.5, 2.5, 0.7] for name in names}, [0, 1, 1, 0])
    with pytest.raises(logreg_cli.UsageError, match=complaint):
        export_sql(model.saved, "data")


def test_the_command_and_the_script(logreg):
    columns = {"key": ['a"b', "c\td", '"e', "é"] * 30} | mixed(0, ("n\to", "yes"), 120)
    logreg_cli.train(write("a.tsv", columns), id="key").save("m.json")
    expected = read(io.StringIO(logreg("predict", "m.json", "a.tsv").stdout))
    logreg("export", "m.json", "--to", "python", "-o", "score.py")
    query = logreg("export", "m.json", "--to", "sql", "--table", "people").stdout

    def script(text):  # -I -S: nothing but the standard library can be imported
        command = [sys.executable, "-I", "-S", "score.py"]
        return subprocess.run(command, input=text, capture_output=True, encoding="utf-8")

    text = Path("a.tsv").read_text(encoding="utf-8")
    names, rows = select("sqlite", query, read("a.tsv"), "people")
    for found in (
        read(io.StringIO(script(text + "\n \n").stdout)),
        pd.DataFrame(rows, None, names),
    ):
        assert list(found) == list(expected)
        assert found.values[:, :2].tolist() == expected.values[:, :2].tolist()
        np.testing.assert_allclose(*(f.values[:, 2:].astype(float) for f in (found, expected)))
    assert script(text + "short\trow\n").stderr.startswith("Line 122: the number of fields")
    assert script(text.replace("key", "other", 1)).stdout.startswith("prediction\t")
