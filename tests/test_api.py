"""The Python interface, on paths, arrays and data frames."""

import copy
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import logreg_cli
from logreg_cli import DataError, FitError, LogregWarning, UsageError, train

random = np.random.default_rng(0)
X = random.normal(size=(80, 3)).round(2)
Y = (X[:, 0] + random.logistic(size=80) > 0).astype(int)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])
COLUMNS = {
    "real": [None if i % 7 == 0 else value for i, value in enumerate(X[:, 0].tolist())],
    "whole": [None if i % 9 == 0 else i % 13 for i in range(80)],
    "flag": [None if i % 11 == 0 else i % 3 == 0 for i in range(80)],
    "colour": [("red", "green", None, "blue")[i % 4] for i in range(80)],
    "code": [(10, 20, None, 30, 20)[i % 5] for i in range(80)],
    "label": [("no", "yes")[y] for y in Y],
}
FORMS = {
    "path": lambda: Path("table.csv"),
    "dict": lambda: copy.deepcopy(COLUMNS),
    "pandas": lambda: pd.DataFrame(COLUMNS, index=range(80, 0, -1)),
    "pandas objects": lambda: pd.DataFrame(COLUMNS, dtype=object).fillna(pd.NA),
    "pandas nullable": lambda: pd.DataFrame(COLUMNS).convert_dtypes(),
    "pandas categories": lambda: pd.DataFrame(COLUMNS).astype(
        dict.fromkeys(["colour", "code", "label"], "category")
    ),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "arrow": lambda: pytest.importorskip("pyarrow").table(COLUMNS),
    "polars lazy": lambda: pl.LazyFrame(COLUMNS),
    "polars NaN": lambda: pl.DataFrame(COLUMNS).cast({"code": float}).fill_null(float("nan")),
    "polars narrow": lambda: pl.DataFrame(COLUMNS).cast(
        {"colour": pl.Categorical, "label": pl.Enum(["yes", "no"]), "whole": pl.UInt8}
    ),
}


@pytest.fixture
def expected():
    pl.DataFrame(COLUMNS).write_csv("table.csv")
    return train("table.csv", categorical="code")


def test_the_command_gives_the_same_model(logreg, expected):
    logreg("train", "table.csv", "--categorical", "code", "-o", "command.json")
    expected.save(Path("python.json"))
    assert Path("python.json").read_bytes() == Path("command.json").read_bytes()
    printed = logreg.json("evaluate", "python.json", "table.csv")
    assert logreg_cli.load("command.json").evaluate("table.csv") | {"gates": []} == printed


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_gives_the_same_model(form, expected):
    data = FORMS[form]()
    model = train(data, categorical="code")
    assert model.coefficients == pytest.approx(expected.coefficients, abs=1e-12)
    assert_allclose(expected.predict_proba(data), model.predict_proba("table.csv"), atol=1e-12)
    assert_array_equal(expected.predict(data), model.predict("table.csv"))
    assert model.evaluate(data)["auc"] == pytest.approx(expected.evaluate("table.csv")["auc"])


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        pd.DataFrame,
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        *(lambda x, t=t: x.astype(t) for t in ("f2", "f4", "g", ">f8", "i2", "O", "U")),
    ],
)
def test_every_form_of_an_array_gives_the_same_model(convert):
    whole = (X * 100).round()
    model, expected = train(convert(whole), Y), train(np.column_stack([whole, Y]))
    assert list(model.coefficients) == ["intercept", "x1", "x2", "x3"]
    assert model.coefficients == pytest.approx(expected.coefficients, abs=1e-12)
    assert_allclose(model.predict_proba(convert(whole)), expected.predict_proba(whole))


def test_integers_of_any_size():
    model = train([[int(100 * value) << 200] for value in X[:, 0]], Y)
    assert model.fit.objective == pytest.approx(train(np.trunc(100 * X[:, :1]), Y).fit.objective)


def test_masked_values_are_missing():
    masked = np.ma.masked_greater(X, 1)
    expected = train(masked.filled(np.nan), Y).coefficients
    assert train(masked, Y).coefficients == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        (Y, "i"),
        (Y.tolist(), "i"),
        (Y[:, None], "i"),
        (pd.Series(Y, dtype="Int64"), "i"),
        (pd.Categorical(Y), "i"),
        (pl.Series(Y), "i"),
        (Y * 0.5, "f"),
        (Y > 0, "b"),
        ((Y > 0).tolist(), "b"),
        (np.array(["bad", "good"])[Y], "U"),
    ],
)
def test_predictions_have_the_type_of_the_labels(labels, kind):
    train(X, labels).save("model.json")
    predicted = logreg_cli.load("model.json").predict(X)
    assert predicted.dtype.kind == kind
    assert_array_equal(predicted == np.ravel(labels), train(X, Y).predict(X) == Y)


@pytest.mark.parametrize("wrap", [np.asfortranarray, np.array, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("width", [1, 3])
def test_inputs_are_never_modified(wrap, width):
    data, labels = wrap(X[:, :width].copy()), Y.copy()
    model = train(data, labels, na=X[0, 0])
    model.predict(data)
    model.evaluate(data, labels)
    assert_array_equal(np.asarray(data), X[:, :width])
    assert_array_equal(labels, Y)


def test_columns_are_matched_by_name():
    model = train(FRAME, Y)
    shuffled = FRAME[["c", "a", "b"]].assign(extra="text")
    assert_array_equal(model.predict_proba(shuffled), model.predict_proba(X))


@pytest.mark.parametrize("features", [X, FRAME])
def test_labels_may_come_apart_wherever_training_had_them(features):
    table = pd.concat([pd.Series(Y, name="outcome"), FRAME], axis=1)
    model = train(table, target="outcome")
    assert model.evaluate(features, Y) == model.evaluate(table)


def test_a_table_in_many_pieces(monkeypatch):
    expected = train(X, Y)
    monkeypatch.setattr("logreg_cli.readers.piece.PIECE_CELLS", 1)
    monkeypatch.setattr("logreg_cli.readers.piece._LEAST_ROWS", 7)
    assert_allclose(train(X, Y).predict_proba(X), expected.predict_proba(X), atol=1e-12)
    with pytest.raises(DataError, match="row 31, column 'x2': 'inf'"):
        expected.predict(np.where(np.arange(240).reshape(80, 3) == 91, np.inf, X))


def test_settings_are_python_values():
    model = train(FRAME, Y, features=FRAME.columns[:2], class_weight={0: 1, 1: 3}, test=(FRAME, Y))
    assert list(model.coefficients) == ["intercept", "a", "b"]
    assert model.training.test["log_loss"] == model.evaluate(FRAME, Y)["log_loss"]
    assert_array_equal(model.predict(FRAME, threshold=0.9), model.predict_proba(FRAME)[:, 1] > 0.9)


def test_the_other_entry_points():
    Path("job.yaml").write_text("data: iris\nl2: 3\n")
    model = pickle.loads(pickle.dumps(train(config=Path("job.yaml"))))
    assert (model.fit.l2, model.predict_proba("iris").shape) == (3, (150, 3))
    assert repr(model) == "<Model of 'species': 'setosa', 'versicolor', 'virginica'>"
    assert logreg_cli.inspect(train(X, Y, l2=0))["terms"][1]["p_value"] < 0.01
    assert len(logreg_cli.multitest(X, Y, runs=2)["results"][0]["error_rates"]) == 2
    resumed = train(FRAME[40:], Y[40:], resume=train(FRAME[:40], pd.Series(Y[:40], name="won")))
    assert resumed.fit.total_weight == 80


def test_notices_are_warnings_at_the_callers_line(expected, capfd):
    new = pd.DataFrame(COLUMNS).assign(colour="pink")
    for call in (expected.predict, expected.predict_proba, expected.evaluate):
        with pytest.warns(LogregWarning, match="unseen level") as caught:
            call(new)
        assert caught[0].filename == __file__
        with pytest.raises(DataError, match="row 1, column 'colour'"):
            call(new, strict=True)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: train(None), UsageError, "No data was given"),
        (lambda: train([], config="book-gd"), UsageError, "No data was given"),
        (lambda: train(X, Y).predict([]), UsageError, "No data was given"),
        (lambda: train("iris", Y), UsageError, "table in memory"),
        (lambda: train(FRAME, "a"), UsageError, "use target"),
        (lambda: train(FRAME, Y, target="a"), UsageError, "labels and target"),
        (lambda: train(X, Y, l3=1), UsageError, "'l3' is not a setting"),
        (lambda: train(X, Y, l2=-1), UsageError, "at least 0"),
        (lambda: train(X, Y, folds=3), UsageError, "train does not take the setting 'folds'"),
        (lambda: train(X, Y).predict(X, l2=0), UsageError, "predict does not take"),
        (lambda: train(X, Y[1:]), DataError, "80 rows but 79 labels"),
        (lambda: train(X, X), DataError, r"one column, but its shape is \(80, 3\)"),
        (lambda: train(X[:, 0], Y), DataError, r"its shape is \(80,\)"),
        (lambda: train(FRAME["a"], Y), DataError, r"its shape is \(80,\)"),
        (lambda: train(X[None]), DataError, r"its shape is \(1, 80, 3\)"),
        (lambda: train([[1, 2], [3]]), DataError, "rows and columns"),
        (lambda: train({"a": [1, 2], "y": [1]}), DataError, "Cannot use the data"),
        (lambda: train(FRAME[:0]), DataError, "no rows"),
        (lambda: train(FRAME[["a", "a"]], Y), DataError, "'a'"),
        (lambda: train(FRAME, FRAME["a"]), DataError, "the labels' name too"),
        (lambda: train(scipy.sparse.csr_array(X * 1j), Y), DataError, "real numbers"),
        (lambda: train(X, Y).predict(X[:, :2]), DataError, "2 columns"),
        (lambda: train(FRAME, Y).predict(FRAME[["a", "b"]]), DataError, "no column 'c'"),
        (lambda: train(FRAME, Y).predict(FRAME.assign(b="?!")), DataError, "row 1, column 'b'"),
        (lambda: logreg_cli.load("absent.json"), DataError, "absent.json"),
        (lambda: train(X, X[:, 0] > 0, l2=0), FitError, "separat"),
    ],
)
def test_mistakes_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_type_checker_sees_the_interface():
    pytest.importorskip("mypy")
    Path("user.py").write_text(
        "import logreg_cli\n"
        "model: logreg_cli.Model = logreg_cli.train('iris', l2=2)\n"
        "classes: list[str] = logreg_cli.load('model.json').classes\n"
        "wrong: int = model.classes\n"
        "logreg_cli.trian('iris')\n"
    )
    # Other libraries are skipped, as reading their types takes far longer.
    Path("mypy.ini").write_text(
        "[mypy]\nfollow_imports = skip\nfollow_imports_for_stubs = True\n"
        "[mypy-logreg_cli,logreg_cli.api,logreg_cli.model.model]\nfollow_imports = silent\n"
    )
    root = Path(logreg_cli.__file__).parent
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", "--no-site-packages", "user.py"],
        env=os.environ | {"MYPYPATH": str(root.parent)},
        capture_output=True,
        text=True,
    )
    assert [line[:9] for line in checked.stdout.splitlines()[:-1]] == ["user.py:4", "user.py:5"]
    assert (root / "py.typed").exists()


def test_a_mapping_may_list_several_missing_tokens():
    table = {"a": [1, 9, 3, 2, 5, 7], "y": [0, 1, 0, 1, 1, 0]}
    assert logreg_cli.train(table, na={"a": [9, 2]}).schema.numbers[0].missing == 2


def test_one_row_may_be_a_dict_or_a_series(expected):
    table = pd.DataFrame(COLUMNS)
    whole, records = expected.predict_proba(table), table.to_dict("records")
    assert_array_equal(expected.predict_proba(records), whole)
    assert_allclose(expected.predict_proba(tuple(records[:2])), whole[:2])
    for row in (0, 1, 2):
        for form in (records[row], table.iloc[row], table.iloc[row][::-1]):
            assert_allclose(expected.predict_proba(form), whole[[row]])
    sparing = [{k: v[row] for k, v in COLUMNS.items() if v[row] is not None} for row in range(80)]
    assert_array_equal(expected.predict(sparing), expected.predict(table))
    assert train(sparing[1:], categorical="code").fit.rows == 79
    with pytest.raises(DataError, match="no column 'whole'"):
        expected.predict({"real": 1.0})


def test_a_series_is_a_row_or_the_only_column():
    model, lone = train(X, Y), train(FRAME[["a"]], Y)
    assert_allclose(model.predict_proba(pd.DataFrame(X).iloc[3]), model.predict_proba(X[3:4]))
    for column in (FRAME["a"], pl.Series(X[:, 0])):
        assert_array_equal(lone.predict_proba(column), lone.predict_proba(FRAME))
    assert_allclose(lone.predict_proba(FRAME.iloc[3]), lone.predict_proba(FRAME[3:4]))


@pytest.mark.parametrize("weights", [np.arange(80) % 4, (1 + np.arange(80) % 4) / 3])
@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_weights_may_be_an_array(form, weights):
    x = np.column_stack([X, np.ones(80)])
    table = pd.DataFrame(x).add_prefix("c").assign(w=weights, y=Y)
    named = train(table, weight="w", l2=0)
    model = train(form(x), Y, weight=weights.tolist(), l2=0, test=(form(x), Y))
    model.save("model.json")
    model = logreg_cli.load("model.json")
    assert_allclose(model.predict_proba(form(x)), named.predict_proba(table))
    assert_allclose(*([*own.fit.std_errors["1"].values()] for own in (model, named)))
    weighted = model.evaluate(form(x), Y, weight=pd.Series(weights))
    assert weighted["auc_ci"] == pytest.approx(named.evaluate(table)["auc_ci"])
    assert model.evaluate(form(x), Y)["rows"] == 80
    resumed = train(form(x), Y, weight=weights, resume=model)
    expected = train(table, weight="w", resume=named)
    assert_allclose(resumed.predict_proba(form(x)), expected.predict_proba(table))


def test_an_array_of_weights_beside_a_label_in_the_table():
    counts = 1 + np.arange(80) % 3
    expected = list(train(X.repeat(counts, 0), Y.repeat(counts)).coefficients.values())
    for model in (
        train(np.column_stack([X, Y]), weight=counts),
        train(np.column_stack([Y, X]), weight=counts, target=1),
        train(X, Y, weight=counts, names="a,b,c,won"),
    ):
        assert_allclose(list(model.coefficients.values()), expected)
    table = FRAME.assign(w=counts, y=Y)
    ours = logreg_cli.multitest(X, Y, weight=counts, runs=1)["results"][0]["error_rates"]
    assert ours == logreg_cli.multitest(table, weight="w", runs=1)["results"][0]["error_rates"]
    with pytest.raises(DataError, match="80 rows but 79 weights"):
        train(X, Y, weight=counts[1:])
    with pytest.raises(UsageError, match="name the column of weights"):
        train("iris", weight=counts)


def test_a_list_of_texts_is_rows_and_a_list_of_files_is_not():
    texts = [("bad film", "good film")[y] + f" {i % 5}" for i, y in enumerate(Y)]
    model, expected = train(texts, Y), train({"text": texts}, Y, terms="words(text)")
    assert model.coefficients == expected.coefficients
    assert model.evaluate(texts, Y)["accuracy"] == 1
    for form in (list, tuple, np.array, pd.Series, pl.Series):
        assert model.predict(form(["good", "so bad"])).tolist() == [1, 0]
    Path("new.csv").write_text("text\ngood\ngood film\n")
    assert model.predict(["new.csv", "new.csv"]).tolist() == [1] * 4
    with pytest.raises(DataError, match=r"mistyped\.csv"):
        model.predict(["mistyped.csv"])
    with pytest.raises(UsageError, match="texts or paths"):
        model.predict(["new.csv", "good"])
    with pytest.raises(UsageError, match="table in memory"):
        train(["new.csv", "new.csv"], [0, 1])
