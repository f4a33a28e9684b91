"""Text columns, against scikit-learn's vectorisers and exact reasoning."""

import io
import json
import subprocess
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from dask_processes import running
from drawn import BUDGET, EXACT, peer, saved
from scipy.special import logit
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

from logreg_cli import load, multitest, train
from logreg_cli.errors import DataError
from logreg_cli.export.python import export_python
from logreg_cli.readers.words import words_of
from logreg_cli.terms.words import Words

pytestmark = pytest.mark.filterwarnings("ignore::logreg_cli.errors.LogregWarning")


def reviews(rows=200, seed=0, classes=2):
    """Words of Zipf's law, one that hints at the class, and one that no other row has."""
    random = np.random.default_rng(seed)
    y = random.integers(classes, size=rows)
    hints = np.where(random.random(rows) < 0.75, y, random.integers(classes, size=rows))
    texts = []
    for row, hint in enumerate(hints):
        words = [f"w{n % 150}" for n in random.zipf(1.4, random.integers(4, 10))]
        texts.append(" ".join(random.permutation([*words, f"hint{hint}", f"only{seed}r{row}"])))
    return pd.DataFrame({"t": texts, "y": y})


def pairs(text):
    words = text.split()
    return words + [f"{a} {b}" for a, b in pairwise(words)]


def runs(text):
    padded = [f"_{word}_" for word in text.split()]
    return [w[i : i + n] for w in padded for n in (2, 3) for i in range(len(w) - n + 1)]


def tf_idf(old, new=None, analyser=str.split, least=2):
    """scikit-learn's, with a last column that counts the other words."""
    counter = CountVectorizer(analyzer=analyser, min_df=least).fit(old)
    idf = TfidfTransformer().fit(counter.transform(old)).idf_
    texts = old if new is None else new
    counts = counter.transform(texts).toarray()
    rest = [len(analyser(text)) for text in texts] - counts.sum(axis=1)
    names = [*counter.get_feature_names_out(), "(rare)"]
    return pd.DataFrame(normalize(np.c_[counts * idf, rest]), columns=names)


def term_of(model):
    return next(term for term in model.schema.terms if isinstance(term, Words))


def exported(model, frame):
    exec(export_python(model.saved), names := {"__name__": "exported"})
    return np.array([[*names["predict_proba"](row).values()] for row in frame.to_dict("records")])


def same(expected, tolerance=1e-9):
    return pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(
    ("terms", "analyser", "stem"),
    [("words(t)", str.split, "t"), ("words(t, 2)", pairs, "t"), ("chars(t, 3)", runs, "chars(t)")],
)
def test_the_fit_is_that_of_scikit_learn(terms, analyser, stem, classes):
    old, new = reviews(classes=classes), reviews(30, 1, classes)
    model, x = train(old, terms=terms, l2=0.5), tf_idf(old.t, analyser=analyser)
    objective, expected, _ = peer(x, old.y, l2=0.5)
    assert term_of(model).names == [f"{stem}={name}" for name in x]
    assert model.predict_proba(old) == same(expected, 1e-5)
    assert model.fit.objective == pytest.approx(objective, rel=1e-8)
    assert exported(model, new) == same(model.predict_proba(new))


def test_new_rows_take_the_training_idf_and_unseen_words_are_rare():
    old, new = reviews(), reviews(30, 1)
    model, x = train(old, l2=1), tf_idf(old.t, new.t)
    weights = model.coefficients
    expected = weights["intercept"] + x.to_numpy() @ [weights[f"t={name}"] for name in x]
    assert logit(model.predict_proba(new)[:, 1]) == same(expected)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don\u2019t STOP, 'now'... £5!?", "don't stop now £ 5 ! ?"),
        ("यह फ़िल्म अच्छी है।", "यह फ़िल्म अच्छी है"),
        ("فِيلم رائع، جدا", "فِيلم رائع جدا"),
        ("很好吃。ok", "很 好 吃 很好 好吃 ok"),
        ("ｽｼが", "ス シ が スシ シが"),
        ("ดีมาก", "ด ี ม า ก ดี ีม มา าก"),
        ("good👍🏽👍 \u2764\ufe0flove", "good 👍 👍 \u2764 love"),
        ("\uff26\uff55\uff4c\uff4c \ufb01ne cafe\u0301 Straße", "full fine café strasse"),
        ("a\0b\tc\nd\u00a0e\ud800f", "ab c d e f"),
        ("x" * 50 + " " + "é" * 50, "x" * 40 + " " + "é" * 40),
        ("... ' --", ""),
    ],
    ids=range(11),
)
def test_what_a_word_is(text, words):
    assert words_of(text) == words.split()


ODD = [
    "यह फ़िल्म अच्छी है।",
    "فِيلم رائع، جدا",
    "很好吃。ok 寿司がすき",
    "ดีมาก 👍🏽 \u2764\ufe0flove",
    "\uff26ull \ufb01ne \u00a8 \ufdfa a \u0301b",
    "nul\0 in\0side \0",
    "two  spaces\u00a0and\ta\nbreak ",
    'a "quote" \\ (rare) `tick` {brace}',
    "...",
    " N/A ",
    "",
    None,
]


@pytest.mark.parametrize("bulk", [False, True])
@pytest.mark.parametrize("terms", ["words(t)", "words(t, 3)", "chars(t)", "chars(t, 8)"])
def test_any_script_is_saved_and_exported(terms, bulk, monkeypatch):
    if bulk:
        monkeypatch.setattr("logreg_cli.table.bags._BULK_CHARACTERS", 0)
    frame = reviews(60)
    frame.loc[: 3 * len(ODD) - 1, "t"] = ODD * 3
    train(frame, terms=terms, l2=0.1).save("model.json")
    model = load("model.json")
    assert len(set(names := term_of(model).names)) == len(names)
    assert model.evaluate(frame)["log_loss"] == same(-model.fit.log_likelihood / len(frame))
    assert exported(model, frame) == same(model.predict_proba(frame))


@pytest.mark.parametrize("bulk", [False, True])
@pytest.mark.parametrize("terms", [None, "words(t, 2)", "chars(t)"])
def test_lone_surrogates_from_python(terms, bulk, monkeypatch):
    if bulk:
        monkeypatch.setattr("logreg_cli.table.bags._BULK_CHARACTERS", 0)
    frame = reviews(2500 if terms is None else 60)
    frame["t"] = pd.Series([f"{text} cut\ud83d" for text in frame.t], dtype=object)
    train(frame, terms=terms, l2=1).save("model.json")
    model = load("model.json")
    assert exported(model, frame[:20]) == same(model.predict_proba(frame[:20]))


@pytest.mark.parametrize("terms", ["words(t)", "words(t, 2)", "chars(t)"])
def test_missing_texts_are_empty(terms, small_blocks):
    frame = reviews(400)
    frame.loc[:299, "t"] = ["", "NA", "no comment"] * 100  # whole blocks of them
    model = train(saved(frame), terms=terms, na="t=no comment", l2=1)
    frame.loc[:299, "t"] = ""
    assert model.coefficients == same(train(frame, terms=terms, l2=1).coefficients, 1e-6)
    gaps = pd.DataFrame({"t": ["", None, "?", "No Comment"]})
    for found in (model.predict_proba(gaps), exported(model, gaps), model.predict_proba(gaps[1:2])):
        assert logit(found[:, 1]) == same(model.coefficients["intercept"])


def test_texts_that_share_no_word_are_refused():
    frame = reviews(40).assign(t=[" ".join(f"a{i}b{j}" for j in range(6)) for i in range(40)])
    for terms in (None, "words(t)"):
        with pytest.raises(DataError, match="no usable feature"):
            train(frame, terms=terms)


@pytest.mark.parametrize("terms", [None, "words(t, 2)", "chars(t)"])
def test_every_source_gives_one_model(terms, request, monkeypatch):
    frame = reviews()
    frame.loc[::9, "t"], frame.loc[1::9, "t"], frame.loc[2::30, "t"] = None, ODD[2], 'a "b",\nc'
    expected = same(train(frame, terms=terms, l2=1).coefficients, 1e-6)
    frame.to_parquet("table.parquet", row_group_size=30)
    frame.to_excel("table.xlsx", index=False)
    frame.to_csv("table.csv", index=False)
    for source in (saved(frame), "table.csv", "table.parquet", "table.xlsx"):
        assert train(source, terms=terms, l2=1).coefficients == expected
    request.getfixturevalue("small_blocks")
    monkeypatch.setattr("logreg_cli.table.bags._BULK_CHARACTERS", 0)
    assert train("table.tsv", terms=terms, l2=1).coefficients == expected


def mixed():
    frame, random = reviews(), np.random.default_rng(5)
    return frame.assign(
        u=reviews(seed=1).t,
        x=random.normal(size=200) + frame.y,
        a=random.choice(["p", "q"], 200),
        b=random.choice(["r", "s", "t"], 200),
    )[["t", "x", "a", "u", "b", "y"]]


@pytest.mark.parametrize("solver", EXACT + BUDGET)
def test_two_texts_beside_numbers_categories_and_a_cross(solver):
    frame = mixed()
    levels = pd.get_dummies(frame[["a", "b"]].assign(ab=frame.a + frame.b), dtype=float)
    number = (frame.x - frame.x.mean()) / frame.x.std(ddof=0)
    x = np.c_[number, levels, tf_idf(frame.t), tf_idf(frame.u, analyser=pairs)]
    model = train(frame, terms="words(t), a*b, words(u, 2)", l2=2, solver=solver)
    best = peer(x, frame.y, l2=2)[0]
    assert model.fit.objective == pytest.approx(best, rel=1e-8 if solver in EXACT else 5e-3)
    assert exported(model, frame[:20]) == same(model.predict_proba(frame[:20]))


@pytest.mark.parametrize("classes", [2, 3])
def test_l1_keeps_the_words_that_scikit_learn_keeps(classes):
    frame = reviews(classes=classes)
    objective, expected, _ = peer(tf_idf(frame.t), frame.y, l1=1, l2=0)
    model = train(frame, l1=1, l2=0)
    assert model.fit.objective == pytest.approx(objective, rel=1e-7)
    assert model.predict_proba(frame) == same(expected, 1e-4)


def test_the_penalty_is_tuned_unless_it_is_given():
    frame = reviews()
    assert train(frame).fit.l2 == train(frame, l2="auto").fit.l2 != 1
    assert train(frame, l2=3).fit.l2 == 3
    lasso = train(frame, l1="auto").coefficients
    assert lasso["t=hint1"] > 0 > lasso["t=hint0"]
    assert np.mean([weight == 0 for weight in lasso.values()]) > 0.5


def test_text_is_used_only_if_named_or_alone():
    frame = mixed()
    assert not [term for term in train(frame).terms if "words" in term]
    assert set(train(frame, features="x,t", l2=1).terms) == {"x", "words(t)"}
    assert train(frame, ignore="x,a,b", l2=1).terms == ["words(t)", "words(u)"]


def test_counts_and_trials_are_as_repeated_rows():
    frame = reviews().assign(n=np.arange(200) % 4)
    repeated = frame.loc[frame.index.repeat(frame.n), ["t", "y"]]
    expected = same(train(repeated, terms="words(t)", l2=1).coefficients, 1e-6)
    assert train(frame, target="y", weight="n", l2=1).coefficients == expected
    counted = frame.assign(y=frame.y * frame.n)[frame.n > 0]
    assert train(counted, target="y", trials="n", l2=1).coefficients == expected


def test_sampling_weights_leave_the_vocabulary_alone():
    frame, weight = reviews(), np.random.default_rng(0).uniform(0.1, 9, 200)
    model = train(frame.assign(w=weight), target="y", weight="w", l2=1)
    expected = peer(tf_idf(frame.t), frame.y, weight / weight.mean())[1]
    assert model.predict_proba(frame) == same(expected, 1e-5)


def test_held_out_rows_add_no_word():
    frame = reviews()
    frame["t"] += [f" twin{row // 2}" for row in range(200)]
    term = term_of(train(frame, holdout=0.5, l2=1))
    twins = [n for word, n in zip(term.vocabulary, term.rows, strict=True) if "twin" in word]
    assert term.texts == 100
    assert set(twins) == {2}
    assert 10 < len(twins) < 40  # a quarter of the pairs are whole


def test_each_fold_learns_its_own_vocabulary(monkeypatch):
    learned, spelled = [], Words._spelled

    def watched(term, details):
        learned.append(own := spelled(term, details))
        return own

    monkeypatch.setattr(Words, "_spelled", watched)
    result = multitest(reviews(), runs=1, l2=1)["results"][0]
    folds = [term for term in learned if term.texts < 200]
    assert len({term.vocabulary for term in folds}) == 5
    assert sum(term.texts for term in folds) == 4 * 200
    assert result["mean_log_loss"] < 0.6
    assert multitest(reviews(), runs=1)["results"][0]["mean_log_loss"] < 0.6


@pytest.mark.parametrize("terms", [None, "words(t, 2)"])
def test_no_word_of_one_row_is_saved(terms):
    frame = reviews()
    frame.loc[0, "t"] = "only only only"
    train(frame, terms=terms, l2=1).save("first.json")
    train(reviews(seed=1), resume="first.json").save("second.json")
    for name in ("first.json", "second.json"):
        assert "only" not in Path(name).read_text("utf-8")


def test_min_count_raises_the_bar():
    frame = reviews()
    found = term_of(train(frame, min_count=6, l2=1)).vocabulary
    assert [*found, "(rare)"] == list(tf_idf(frame.t, least=6))


@pytest.mark.parametrize("most", [5, 20, 60, 90])  # all but the last need a second count
def test_a_bounded_vocabulary_has_the_commonest_words_in_any_order(most, monkeypatch, request):
    monkeypatch.setattr("logreg_cli.limits.WORDS", most)
    frame = reviews()
    rows = Counter(word for text in frame.t for word in set(text.split()))
    model = train(frame, l2=1)
    term = term_of(model)
    assert 0 < len(term.vocabulary) <= most
    kept = {word: n for word, n in rows.items() if n >= min(term.rows)}
    assert dict(zip(term.vocabulary, term.rows, strict=True)) == kept
    request.getfixturevalue("small_blocks")
    for order in (frame, frame.sort_values("t")):
        assert train(saved(order), l2=1).coefficients == same(model.coefficients, 1e-6)


def test_disk_and_cluster_give_the_same_model(monkeypatch, tmp_path):
    monkeypatch.setattr("logreg_cli.readers.text.PIECE_BYTES", 8000)
    path, settings = tmp_path / saved(mixed()), {"terms": "words(t, 2), chars(u, 3)", "l2": 1}
    expected = same(train(path, **settings).coefficients)
    with running(tmp_path, 1) as dask:
        assert train(path, cluster=dask.address, **settings).coefficients == expected
    monkeypatch.setattr("logreg_cli.runtime.local.Machine.admit", lambda *_: False)
    assert train(path, **settings).coefficients == expected


def test_a_memory_budget_gives_the_same_model(logreg):
    frame = reviews()
    logreg("train", saved(frame), "--memory", "400MB", "-o", "model.json")
    assert load("model.json").coefficients == same(train(frame).coefficients, 1e-6)


def test_resuming_keeps_the_vocabulary_and_says_so(logreg):
    old, new, test = reviews(), reviews(seed=1), reviews(500, 2)
    new["t"] += " novel"
    (first := train(old)).save("first.json")
    done = logreg("train", saved(new), "--resume", "first.json", "-o", "second.json")
    assert "keeps the vocabulary of 'words(t)'" in " ".join(done.stderr.split())
    second = load("second.json")
    assert term_of(second).vocabulary == term_of(first).vocabulary
    assert second.fit.l2 == first.fit.l2
    assert second.evaluate(test)["log_loss"] < first.evaluate(test)["log_loss"]


def test_reasons_are_the_rows_own_words(logreg):
    old, new = reviews(), reviews(20, 1)
    (model := train(old, l2=1)).save("model.json")
    new.loc[0, "t"] = ""
    text = logreg("predict", "model.json", saved(new), "--explain", 12).stdout
    found, x = pd.read_csv(io.StringIO(text), sep="\t"), tf_idf(old.t, new.t).add_prefix("t=")
    for row in range(len(new)):
        names, sizes = (found.filter(like=like).loc[row] for like in ("reason", "contribution"))
        given = {n: size for n, size in zip(names, sizes, strict=True) if pd.notna(n)}
        assert given == same({n: v * model.coefficients[n] for n, v in x.loc[row].items() if v})
        assert list(given.values()) == sorted(given.values(), key=abs, reverse=True)


def test_inspect_shows_words(logreg):
    train(reviews(), l2=1).save("model.json")
    assert "t=hint1" in logreg("inspect", "model.json", "--plot", "words.png").stdout
    assert Path("words.png").stat().st_size


def test_the_python_export_runs_alone_and_sql_refuses(logreg):
    frame = mixed()
    (model := train(frame, terms="words(t, 2), chars(u)", l2=1)).save("model.json")
    frame.loc[:3, "t"] = ODD[:4]
    Path("scorer.py").write_text(export_python(model.saved), "utf-8")
    text = subprocess.check_output([sys.executable, "-I", "-S", "scorer.py", saved(frame)])
    found = pd.read_csv(io.BytesIO(text), sep="\t")
    assert found[["p_0", "p_1"]].to_numpy() == same(model.predict_proba(frame))
    refusal = logreg("export", "model.json", "--to", "sql", code=2).stderr
    assert "words(t, 2)" in " ".join(refusal.split())


@pytest.mark.parametrize(
    "damage",
    [
        {"unit": "lines"},
        {"longest": 0},
        {"longest": 10**9},
        {"texts": 1},
        {"texts": 10**30},
        {"column": "other"},
        {"vocabulary": []},
        {"vocabulary": ["a", "a"]},
        {"vocabulary": ["a", 1]},
        {"vocabulary": ["a", "(rare)"]},
        {"rows": [2]},
        {"rows": [2, -1]},
        {"moments": ""},
        {"moments": "/" * 64},
        {"candidates": "AAAA"},
    ],
    ids=str,
)
def test_a_damaged_model_is_refused(damage):
    frame = pd.DataFrame({"t": ["a", "b", "a b"] * 4, "y": [0, 1] * 6})
    train(frame, terms="words(t)", l2=1).save("model.json")
    content = json.loads(Path("model.json").read_text("utf-8"))
    next(term for term in content["schema"]["terms"] if "vocabulary" in term).update(damage)
    Path("model.json").write_text(json.dumps(content), "utf-8")
    with pytest.raises(DataError):
        load("model.json").predict_proba(frame)


def raw(line, texts, labels, header=""):
    rows = enumerate(zip(texts, labels, strict=True))
    lines = [line.format(i=i, t=t, y=("ham", "spam")[y]) + "\n" for i, (t, y) in rows]
    Path("raw.tsv").write_text(header + "".join(lines), "utf-8")
    return "raw.tsv"


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize(
    ("line", "header", "target"),
    [
        ("{y}\t{t}", "", 1),
        ("{t}\t{y}", "", None),
        ("{y}\t{t}", "kind\tmessage\n", 1),
        ("{i}\t{t}\t{y}", "id\tmessage\tkind\n", None),
    ],
)
def test_raw_files_with_stray_quotes(line, header, target, large, request):
    frame, forms = reviews(), ["{}", '"{}', "{}", '{}"', '"{}",', '"{}"', "{}"]
    expected = train(frame, l2=1).fit.objective
    if large:
        request.getfixturevalue("small_blocks")
    texts = [forms[row % 7].format(text) for row, text in enumerate(frame.t)]
    model = train(raw(line, texts, frame.y, header), target=target, l2=1)
    assert model.fit.objective == pytest.approx(expected)


@pytest.mark.parametrize("rows", [30, 400])
@pytest.mark.parametrize(
    ("words", "space"),
    [
        ("送餐 速度 味道 服务 包装 今天 这家 真的 感觉 有点", ""),
        ("a so it is the was not very we you", " "),
    ],
)
def test_short_texts_are_used_where_there_is_nothing_else(words, space, rows):
    random = np.random.default_rng(0)
    y = random.integers(2, size=rows)
    texts = [space.join(random.choice(words.split(), 4)) for _ in y]
    for own in (texts, texts[: -rows // 5] + ["ok"] * (rows // 5)):
        assert train(raw("{y}\t{t}", own, y), target=1, l2=1).terms == ["words(x2)"]


def test_phrases_that_repeat_stay_a_category():
    frame = reviews().assign(t=[f"head of unit {row % 8}" for row in range(200)])
    assert train(frame).terms == ["t"]


def test_names_and_codes_are_not_taken_for_short_texts():
    names = [f"First{row % 20} Last{row // 20}" for row in range(200)]
    for column in ({"name": names}, {"t": names}, {"t": [f"AB-{row}-C" for row in range(200)]}):
        with pytest.raises(DataError, match="no usable feature"):
            train(pd.DataFrame(column | {"y": reviews().y}))


@pytest.mark.parametrize("header", ["", "kind\tmessage\n"])
def test_a_text_taken_for_the_label_points_to_the_first_column(header):
    frame = reviews()
    with pytest.raises(DataError, match=r"looks like free text.*--target 1"):
        train(raw("{y}\t{t}", frame.t, frame.y, header))


def test_the_sms_collection(reference):
    model = train(reference / "sms.train.tsv", target=1)
    assert model.evaluate(reference / "sms.test.tsv")["log_loss"] <= 0.0566


@pytest.mark.parametrize(
    "texts",
    [["awful bad, the film", "great fun, the film"], ["awful film", "great film"], ["bad; so, so"]],
)
def test_a_file_of_one_text_a_line_is_not_cut_at_its_commas_or_spaces(tmp_path, texts):
    lines = [
        f"{y}\t{word} it was, the film number {i}"
        for i in range(30)
        for y, word in [("neg", "awful bad"), ("pos", "great fun")]
    ]
    (tmp_path / "t.tsv").write_text("\n".join(lines))
    model = train(tmp_path / "t.tsv", target="1", l2=0.1)
    expected = model.predict_proba({"x2": texts})
    forms = {"bare.txt": texts, "labelled.csv": [f'pos,"{text}"' for text in texts]}
    for name, rows in forms.items():
        (tmp_path / name).write_text("\n".join(rows))
        assert model.predict_proba(tmp_path / name) == pytest.approx(expected)


def test_a_column_that_is_ignored_but_named_in_a_term_is_reported():
    table = {"t": ["a b", "a c", "b c", "c a"], "x": [1, 2, 4, 3], "y": [0, 1, 0, 1]}
    model = train(table, terms="words(t)", ignore="t", l2=1)
    assert any("'t' is in --ignore" in note for note in model.training.warnings)
