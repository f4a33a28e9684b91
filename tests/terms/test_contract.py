"""What every kind of term must do, whichever way its model is made or used."""

import io
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from drawn import BUDGET, EXACT, peer, saved
from examples import EVERY, EXAMPLES, people, people_for
from scipy.special import logit
from sklearn.datasets import dump_svmlight_file

from logreg_cli import load, multitest, train
from logreg_cli.errors import UsageError
from logreg_cli.export.python import export_python
from logreg_cli.export.sql import export_sql
from logreg_cli.terms import FUNCTIONS, KINDS, kind_named

every_example = pytest.mark.parametrize(("kind", "terms"), EVERY)
APART = ("spline", "date number", "words", "indexed")
ALL = ", ".join(own[0] for kind, own in EXAMPLES.items() if kind not in APART)
ALL += ", spline(visits, 2), days(day), plan:income"


def same(expected, tolerance=1e-9):
    return pytest.approx(expected, abs=tolerance)


def assert_sql_gives(expected, query, frame):
    with closing(sqlite3.connect(":memory:")) as base:
        frame.to_sql("data", base, index=False)
        assert np.array(base.execute(query).fetchall())[:, 1:].astype(float) == expected
    with duckdb.connect() as base:
        base.from_df(frame).create("data")
        assert base.execute(query).df().iloc[:, 1:].to_numpy() == expected


def test_every_kind_has_an_example_and_every_function_a_line_in_the_manual():
    assert EXAMPLES.keys() == KINDS.keys()
    page = (Path(__file__).parents[2] / "docs" / "terms.md").read_text("utf-8")
    assert [name for name in FUNCTIONS if f"`{name}(" not in page] == []


@every_example
@pytest.mark.parametrize(
    ("classes", "settings"),
    [(2, {"l2": 0}), (2, {"intercept": False, "scale": False}), (3, {"reference": "race=white"})],
    ids=["plain", "no intercept", "three classes"],
)
def test_encoded_saved_and_exported_agree(kind, terms, classes, settings, request):
    classes = 2 if kind == "offset" else classes
    # Words would tune the penalty, on folds that follow the order of the rows.
    penalty = {"l2": 1} if kind == "words" else {}
    settings = penalty | settings | {"terms": terms, "missing_indicator": True}
    old, new = people_for(kind, 700, 0, classes, 0.1), people_for(kind, 60, 1, classes, 0.2)
    new.loc[:3, "race"], new.loc[2:5, "age"] = "unheard of", [5, 120, 18, 90]
    model = train(old, **settings)
    assert any(isinstance(term, kind_named(kind)) for term in model.schema.terms)
    expected = same(model.predict_proba(new))
    assert model.evaluate(old)["log_loss"] == same(-model.fit.log_likelihood / len(old))

    model.save("first.json")
    load("first.json").save("second.json")
    assert Path("first.json").read_bytes() == Path("second.json").read_bytes()
    assert load("first.json").predict_proba(new) == expected

    exec(export_python(model.saved), names := {"__name__": "exported"})
    rows = new.to_dict("records")
    assert np.array([[*names["predict_proba"](row).values()] for row in rows]) == expected
    if kind == "words":
        with pytest.raises(UsageError, match="note"):
            export_sql(model.saved, "data")
    else:
        assert_sql_gives(expected, export_sql(model.saved, "data"), new)

    request.getfixturevalue("small_blocks")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("logreg_cli.readers.text.PIECE_BYTES", 9000)
        in_blocks = train(saved(old.sort_values("y")), **settings)
    assert in_blocks.predict_proba(saved(new)) == same(model.predict_proba(new), 1e-7)
    assert model.predict_proba(saved(new)) == expected


@pytest.mark.parametrize("classes", [2, 3])
def test_indexed_values_are_saved_and_refused_by_the_exports(classes):
    frame = people(classes=classes)
    x = frame[["smoke", "visits", "income"]].to_numpy()
    dump_svmlight_file(x, frame.y, "people.svm")
    model = train("people.svm")
    assert [type(term) for term in model.schema.terms] == [kind_named("indexed")]
    model.save("first.json")
    load("first.json").save("second.json")
    assert Path("first.json").read_bytes() == Path("second.json").read_bytes()
    assert load("first.json").predict_proba("people.svm") == same(peer(x, frame.y)[1], 1e-6)
    with pytest.raises(UsageError):
        export_python(model.saved)
    with pytest.raises(UsageError):
        export_sql(model.saved, "data")


@pytest.mark.parametrize("solver", EXACT + BUDGET)
def test_every_solver_finds_the_same_optimum(solver):
    frame = people(gaps=0.05)
    best = train(frame, terms=ALL, l2=10, solver="newton").fit.objective
    found = train(frame, terms=ALL, l2=10, solver=solver).fit.objective
    assert found == pytest.approx(best, rel=1e-9 if solver in EXACT else 5e-3)


@pytest.mark.parametrize(
    "settings",
    [
        {"l1": 2},
        {"l1": "auto"},
        {"l2": "auto", "threshold": "f1"},
        {"firth": True},
        {"impute": "model"},
    ],
    ids=str,
)
def test_the_disk_gives_the_same_model(settings, monkeypatch):
    path = saved(people(gaps=0.05))
    monkeypatch.setattr("logreg_cli.readers.text.PIECE_BYTES", 12_000)
    expected = train(path, terms=ALL, **settings)
    monkeypatch.setattr("logreg_cli.runtime.local.Machine.admit", lambda *_: False)
    assert train(path, terms=ALL, **settings).predict_proba(path) == same(
        expected.predict_proba(path)
    )


@every_example
@pytest.mark.parametrize("l2", [0, 1])
def test_a_resumed_model_is_near_one_fit(kind, terms, l2):
    frame = people_for(kind, 3000, gaps=0.05)
    frame.loc[(frame.index >= 1500) & (frame.index % 4 == 0), "race"] = "asian"
    train(frame[:1500], terms=terms, l2=l2).save("first.json")
    train(frame[1500:], resume="first.json").save("second.json")
    found, expected = (
        model.predict_proba(frame)
        for model in (load("second.json"), train(frame, terms=terms, l2=l2))
    )
    assert np.abs(found - expected).mean() < 0.005


def test_the_terms_that_a_model_lists_train_it_again():
    frame = people(gaps=0.05).rename(columns={"visits": "visits `a` year"})
    model = train(frame, terms=ALL.replace("visits", "`visits ``a`` year`"))
    assert train(frame, terms=model.terms).coefficients == same(model.coefficients)


def test_contributions_add_up_to_the_log_odds(logreg):
    frame = people(gaps=0.05)
    model = train(frame, terms=ALL)
    model.save("model.json")
    text = logreg("predict", "model.json", saved(frame), "--explain", 99).stdout
    found = pd.read_csv(io.StringIO(text), sep="\t")
    odds = logit(found.p_1.to_numpy())
    assert found.filter(like="contribution").sum(axis=1).to_numpy() == same(odds - odds.mean())
    reasons = set(found.filter(like="reason").to_numpy().ravel())
    assert {"spline(visits, 2)", "race=black:plan=pro", "month(day)=Jan", "age:smoke"} <= reasons


def test_each_fold_learns_its_own_knots(monkeypatch):
    knots, learned = [], kind_named("spline").learned

    def watched(term, summary):
        knots.append((own := learned(term, summary)).knots)
        return own

    monkeypatch.setattr(kind_named("spline"), "learned", watched)
    curved, straight = (multitest(people(), runs=1, terms=t) for t in ("spline(age, 3)", "age"))
    assert len(set(knots)) == 1 + 5
    assert curved["results"][0]["mean_log_loss"] < straight["results"][0]["mean_log_loss"] - 0.02
