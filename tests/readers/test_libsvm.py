"""LIBSVM files are told from tables, and read as scikit-learn reads them."""

import gzip
import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_svmlight_file
from sklearn.linear_model import LogisticRegression

from logreg_cli import DataError, LogregWarning, train
from logreg_cli.options.settings import Settings
from logreg_cli.readers import bulk, libsvm
from logreg_cli.readers.files import File
from logreg_cli.readers.layout import Expected
from logreg_cli.readers.sources import open_sources
from logreg_cli.table.roles import holds_pairs

pytestmark = pytest.mark.filterwarnings("ignore::logreg_cli.LogregWarning")


@pytest.fixture(params=["by line", "in bulk"])
def either_parser(request, monkeypatch):
    if request.param == "in bulk":
        monkeypatch.setattr(libsvm, "PIECE_BYTES", 300)
        monkeypatch.setattr(libsvm, "BULK_BYTES", 0)


def lines(labels=("-1", "+1"), first=1, density=0.5):
    random = np.random.default_rng(0)
    x = random.normal(size=(120, 6)).round(3) * (random.random((120, 6)) < density)
    x[[0, 17, -1]] *= density == 1
    y = (x @ random.normal(size=(6, len(labels))) + random.gumbel(size=(120, len(labels)))).argmax(
        1
    )
    return [
        " ".join([labels[label], *(f"{j + first}:{v}" for j, v in enumerate(row) if v)])
        for label, row in zip(y, x, strict=True)
    ]


def write(rows, name="a.svm"):
    Path(name).write_bytes("".join(f"{row}\n" for row in rows).encode())
    return name


def peer(rows):
    x, y = load_svmlight_file(io.BytesIO("\n".join(rows).encode()))
    return x, LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(x, y)


def expected(rows, first=1):
    fit = peer(rows)[1]
    named = {f"x{j + first}": weight for j, weight in enumerate(fit.coef_[0])}
    return pytest.approx({"intercept": fit.intercept_[0], **named}, abs=1e-5)


def after_label(row, change):
    label, *pairs = row.split()
    return " ".join([label, *change(pairs)])


FORMS = {
    "plain": "\n".join,
    "CRLF": lambda rows: "\r\n".join(rows) + "\r\n",
    "CR": "\r".join,
    "BOM": lambda rows: "\ufeff" + "\n".join(rows),
    "BOM and comment": lambda rows: "\ufeff# made at 12:30\n" + "\n".join(rows),
    "blank lines": lambda rows: "\n" + "\n \n\n".join(rows) + "\n" * 900,
    "comments": lambda rows: "# a, b\n#\n" + " # 9:9 é\n".join(rows) + "#qid:1",
    "tabs": lambda rows: "\n".join(rows).replace(" ", "\t"),
    "tab after label": lambda rows: "\n".join(row.replace(" ", "\t", 1) for row in rows),
    "spaces": lambda rows: " \n ".join(rows).replace(" ", "  "),
    "qid": lambda rows: "\n".join(after_label(row, lambda p: ["qid:4", *p]) for row in rows),
    "unsorted": lambda rows: "\n".join(after_label(row, reversed) for row in rows),
    "zeros": lambda rows: "\n".join(f"{row} 77:0" for row in rows),
    "no label": lambda rows: "\n".join([*rows[:9], "1:5 2:5", *rows[9:]]),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(either_parser, form):
    Path("a.svm").write_bytes(FORMS[form](lines()).encode())
    assert train("a.svm").coefficients == expected(lines())


@pytest.mark.parametrize("first", [0, 1, 1_999_999_995])
@pytest.mark.parametrize("density", [0.5, 1])
def test_coefficients_have_the_files_indices(either_parser, first, density):
    model = train(write(lines(first=first, density=density)))
    assert model.coefficients == expected(lines(density=density), first)


def test_gzip_shards_and_pipes(logreg):
    rows = lines()
    Path("b.gz").write_bytes(gzip.compress("\n".join(rows[50:-1]).encode()))
    shards = [write(rows[:50]), "b.gz", write([], "empty"), write(rows[-1:], "no-pairs")]
    assert train(shards).coefficients == expected(rows)
    piped = logreg.json("train", "-", "-o", "m.json", stdin="\n".join(rows))
    assert piped["coefficients"] == expected(rows)


@pytest.mark.parametrize("labels", [("ham", "spam"), ("a", "b", "quiz"), tuple("01234")])
def test_labels(either_parser, labels):
    x, fit = peer(lines("01234"[: len(labels)]))
    model = train(write(lines(labels)))
    assert model.classes == list(labels)
    assert model.predict_proba("a.svm") == pytest.approx(fit.predict_proba(x), abs=1e-5)


def test_new_rows_need_no_label(either_parser):
    rows = [row for row in lines() if ":" in row]
    model, (x, fit) = train(write(rows)), peer(rows)
    write(row.partition(" ")[2] for row in rows)
    assert model.predict_proba("a.svm") == pytest.approx(fit.predict_proba(x), abs=1e-5)


@pytest.mark.parametrize("row", ["1", "1\t2:1", "2:1", "1 2:30", "1 qid:3"])
def test_a_sparse_model_takes_a_single_row(row):
    model = train(write(lines()))
    value = float(row.partition("2:")[2] or 0)
    score = model.coefficients["intercept"] + value * model.coefficients["x2"]
    assert model.predict_proba(write([row]))[:, 1] == pytest.approx([1 / (1 + np.exp(-score))])


def test_qid_is_a_group():
    rows = [
        after_label(row, lambda p, i=i: [f"qid:{i // 30}", *p]) for i, row in enumerate(lines())
    ]
    assert train(write(rows), group="qid", holdout=0.3).fit.rows in (60, 90)


BAD = ["3", "3:", ":3", "a:1", "7:x", "7:nan", "7:inf", "7:1e200", "7:1:1", "-7:1", "7.5:1"]
BAD += ["7:1,5", "2000000001:1", "9" * 30 + ":1", "8:2", "-1:0", "qid:1"]


@pytest.mark.parametrize("pair", BAD)
@pytest.mark.parametrize("line", [3, 100])
def test_a_bad_pair_gets_its_line(either_parser, pair, line):
    rows = ["# remark", "", *lines()]
    rows[line - 1] += f" 8:1 {pair}"
    with pytest.raises(DataError, match=rf"line {line}\b.*{pair[:20]}"):
        train(write(rows))


@pytest.mark.parametrize("pair", ["9" * 200_000 + ":1", "7:" + "9" * 200_000 + "x"], ids=["i", "v"])
def test_endless_digits_are_refused_at_once(pair):
    with pytest.raises(DataError, match="line 121"):
        train(write([*lines(), f"1 {pair}"]))


def test_several_labels_are_refused():
    with pytest.raises(DataError, match=r"line 121.*list of labels"):
        train(write([*lines(), "1,2 3:1"]))


INDICES = ["0", "1", "2", "30", "007", "+4", "-0", "-1", "", "1.0", "1e1", "2000000001", "٣", "1_0"]
VALUES = ["1", "-.5", "+2.", "1e-3", "1E+2", "1e-400", "1e151", "0.1234567890123456789", "", "."]
VALUES += ["nan", "inf", "1e", "1d2", "0x1", "1,5", '"1"', "1:1", "--1", "1\0", "e1", "-", "1f"]
ODD = st.tuples(st.sampled_from(INDICES), st.sampled_from(VALUES)).map(":".join)
GOOD = st.builds("{}:{!r}".format, st.integers(0, 40), st.floats(-1e9, 1e9))
GAP = st.sampled_from([" ", " ", " ", " ", "  ", "\t", "\f", "\v", "\xa0", ""])
ROW = st.lists(st.tuples(GAP, GOOD | GOOD | ODD).map("".join), max_size=3).map("".join)


def check_parsers_agree(texts):
    rows = [text.encode().rstrip() for text in texts]
    if (pairs := bulk.read_pairs(rows)) and libsvm._are_sound(pairs):
        piece = libsvm.LibsvmPiece(File(write(["1 1:1"]), None), 0, 6)
        starts, indices, values = pairs
        for row, start, stop in zip(rows, starts[:-1], starts[1:], strict=True):
            found = zip(indices[start:stop], values[start:stop], strict=True)
            assert list(found) == list(piece._row(row, 0).items())
        return True
    return False


@settings(max_examples=400)
@given(st.lists(ROW, max_size=3))
@example(["1:1 : -1:0", "2"])
def test_the_parsers_agree(texts):
    check_parsers_agree(texts)


def test_the_parsers_agree_on_each_odd_pair():
    taken = [check_parsers_agree([f"{index}:{value}"]) for index in INDICES for value in VALUES]
    assert 30 <= sum(taken) < len(taken)


@pytest.mark.parametrize(
    "text",
    [
        "y time\n1 12:30\n0 9:15",
        "1 12:30\n0 09:15\n1 23:59",
        "12:30 yes\n9:15 no\n9:45 no",
        "1\t1:40\n0\t1:160",
        "y titre\n1 1:40\n0 1:160",
        "titre\n1:40\n1:160",
        "1\t1:23.45\n0\t1:05.10",
        "1,1:40\n0,1:160",
        "1 1:40 1:80\n0 1:160 1:20",
        "1\t1:40\t1:80\t1:20\t1:640\n0\t1:160\t1:20\t1:20\t1:40",
        "1\t8:30\t12:00\t13:00\t17:15\n0\t9:00\t12:30\t13:10\t18:00",
        "3.5,yes,2024-01-05 12:30\n2.5,no,2024-01-06 13:45",
        "3.5,yes,titre 1:160\n2.5,no,titre 1:320",
        "ham\tsee you at 12:30\nspam\twin 2:1 now",
    ],
)
def test_times_and_titres_are_tables(text):
    assert not holds_pairs(open_sources([write([text])], Settings(), Expected(()))[0])


@pytest.mark.parametrize(
    "text", ["1 1:25 2:40\n0 1:31 2:18", "1 3:1\n0 12:1", "1\t1:0.5\t2:1.5\n0\t1:-1\t2:0.25"]
)
def test_small_files_are_libsvm(text):
    assert holds_pairs(open_sources([write([text])], Settings(), Expected(()))[0])


def test_kinds_are_not_mixed():
    sparse, table = write(lines()), write(["a,y", "1,1", "2,-1", "3,1"], "t.csv")
    with pytest.raises(DataError, match="shards of one kind"):
        train([sparse, table])
    for trained, new in ((sparse, table), (table, sparse)):
        with pytest.raises(DataError, match="rows of the same kind"):
            train(trained).predict(new)


def test_unseen_indices(either_parser):
    model = train(write(lines()))
    usual = model.predict_proba("a.svm")
    write(row + " 9:2 500:1 600:0" * (i in (70, 110)) for i, row in enumerate(lines()))
    with pytest.warns(LogregWarning, match="Skipped 4 values"):
        assert model.predict_proba("a.svm") == pytest.approx(usual)
    with pytest.raises(DataError, match=r"line 71\b"):
        model.predict("a.svm", strict=True)


def test_heart_scale(reference):
    assert train(reference / "heart_scale").fit.objective == pytest.approx(94.6552242173, abs=1e-8)
